"""What this machine offers a league's bots: languages, and Python's packages."""

import contextlib
import re
import subprocess
from dataclasses import dataclass

from referee.bots.build.toolchains import MissingToolchain
from referee.bots.languages import LANGUAGES
from referee.bots.languages.python.interpreters import find_python, packages_of


@dataclass(frozen=True)
class Environment:
    languages: dict[str, str]  # each one's tool and its version, such as "node 22.1.0"
    packages: dict[str, str]  # each one's version


def probe(python: str | None) -> Environment:
    """List the installed languages and packages. This starts each tool, so keep the answer."""
    languages = {}
    with contextlib.suppress(MissingToolchain):
        languages["Python"] = f"python {find_python(python).version}"
    for language in sorted(LANGUAGES, key=lambda language: language.title):
        for first in language.tools[:1] if language.title else ():
            if found := first.find_if_installed():
                version = re.search(r"\d+(\.\d+)+", _output([found.path, first.version_flag]))
                languages[language.title] = f"{first.name} {version[0]}" if version else first.name
    return Environment(languages, python_packages(python))


def python_packages(python: str | None) -> dict[str, str]:
    try:
        return dict(sorted(packages_of(find_python(python).package_folders).items()))
    except MissingToolchain:
        return {}


def _output(command: list[str]) -> str:
    try:
        done = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return ""
    return (done.stdout or done.stderr).decode(errors="replace")
