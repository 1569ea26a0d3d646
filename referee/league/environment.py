"""What this machine offers a league's bots: languages, and Python's packages."""

import contextlib
import importlib.metadata
import re
import subprocess
from dataclasses import dataclass

from referee.bots.build.toolchains import MissingToolchain, find_python, find_tool

_TOOLS = {
    "C": ("cc", "--version"),
    "C++": ("c++", "--version"),
    "Go": ("go", "version"),
    "Java": ("javac", "-version"),
    "JavaScript": ("node", "--version"),
    "Perl": ("perl", "--version"),
    "Ruby": ("ruby", "--version"),
    "Rust": ("rustc", "--version"),
    "Shell": ("bash", "--version"),
}


@dataclass(frozen=True)
class Environment:
    languages: dict[str, str]  # each one's tool and its version, such as "node 22.1.0"
    packages: dict[str, str]  # each one's version


def probe(python: str | None) -> Environment:
    """List the installed languages and packages. This starts each tool, so keep the answer."""
    languages, packages = {}, {}
    with contextlib.suppress(MissingToolchain):
        tool = find_python(python)
        languages["Python"] = f"python {tool.version}"
        installed = importlib.metadata.distributions(path=list(tool.package_folders))
        packages = {package.name: package.version for package in installed if package.name}
    for language, (name, flag) in _TOOLS.items():
        try:
            version = re.search(r"\d+(\.\d+)+", _output([find_tool(name).path, flag]))
        except MissingToolchain:
            continue
        languages[language] = f"{name} {version[0]}" if version else name
    return Environment(languages, dict(sorted(packages.items(), key=lambda item: item[0].casefold())))


def _output(command: list[str]) -> str:
    try:
        done = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return ""
    return (done.stdout or done.stderr).decode(errors="replace")
