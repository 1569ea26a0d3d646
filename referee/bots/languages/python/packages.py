"""The packages that a Python bot declares, installed by uv: wheels only, by name, from the host's index."""

import configparser
import logging
import os
import posixpath
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from referee.bots.file_kinds import read_toml, source_text
from referee.bots.languages.base import Language
from referee.bots.languages.python import modules
from referee.bots.languages.python.interpreters import find_python, normal_name, packages_of
from referee.errors import BadInput
from referee.text import decode

if TYPE_CHECKING:
    from referee.bots.build.job import Job

_BY_NAME = re.compile(
    r"\w[\w.-]*(?<!\.whl)(?<!\.zip)(?<!\.gz) *(\[[\w, .-]*\])? *([(<>=!~][\w<>=!~.*+,() ]*)?(;[^\n@#]*)?"
)
_INLINE = re.compile(r"^# /// script\s*\n((?:#.*\n)+?)# ///", re.MULTILINE)
_PIP_OPTIONS = ("index-url", "extra-index-url", "find-links", "trusted-host", "no-index")
_SEND = "Put a pure-Python package in the bot's folder."


def fetch(language: Language, job: "Job") -> Path | None:
    words = [job.entry, *re.split(r"[\s'\",()]+", str(job.manifest.run))]
    scripts = {name: path for name, path in job.files.items() if name.endswith(".py")}
    entry = next((scripts[name] for word in words if (name := word.removeprefix("./")) in scripts), None)

    def is_needed() -> bool:
        installed = find_python(job.python).package_folders
        return any(modules.missing(one, installed) for one in ([entry] if entry else scripts.values()))

    try:
        return _install(language, job, entry) if scripts and (not job.python or is_needed()) else None
    except BadInput as error:
        if is_needed():
            raise
        job.notes.append((logging.WARNING, f"it plays on the packages that its Python has, since {error}"))
        return None


def _install(language: Language, job: "Job", entry: Path | None) -> Path | None:
    wanted = []
    for line in _declared(job, entry):
        if re.match(r"(?i)referee(?![\w.-])", line):  # it is lent, and the index's is a stranger's
            continue
        if _BY_NAME.fullmatch(line):
            wanted.append(line)
        else:
            job.refuse(line, _SEND)
    if set(wanted) <= {"msgpack"}:
        return None
    python, locked, index = find_python(job.python), _locked(job), _hosts_index()

    def download(folder: Path, versions: str | None) -> str:
        import uv

        (folder / "wanted.txt").write_text(versions or "\n".join(wanted))
        (folder / "locked.txt").write_text("\n".join(locked))
        install = [uv.find_uv_bin(), "pip", "install", "--quiet", "--only-binary", ":all:", "--no-sources"]
        install += ["--python", python.path, "--target", str(folder / "site-packages"), "--compile-bytecode"]
        install += ["-r", str(folder / "wanted.txt"), "-c", str(folder / "locked.txt"), *index]
        env = {"UV_CACHE_DIR": str(folder / "tmp"), "UV_HTTP_RETRIES": "1", "UV_NATIVE_TLS": "1"}
        job.download(install, folder, env)
        return "\n".join(
            f"{name}=={version}" for name, version in sorted(packages_of([f"{folder}/site-packages"]).items())
        )

    return job.fetch(language, [wanted, locked, python.version, index], download, _SEND)


def _declared(job: "Job", entry: Path | None) -> Iterator[str]:
    if entry and (inline := _INLINE.search(source_text(entry))):
        yield from _strings(read_toml(entry, re.sub(r"(?m)^# ?", "", inline[1])), "dependencies")
        return
    names = ["requirements.txt"]
    for name in names:
        text = decode(path.read_bytes()[: 1 << 20]) if (path := job.find(name)) else ""
        for line in re.sub(r"\\\r?\n", " ", text).splitlines():
            line = re.sub(r"(^|\s)(#|--hash).*", "", line).strip()
            if included := re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line):
                inner = posixpath.normpath(posixpath.join(posixpath.dirname(name), included[1]))
                names += [inner] if inner not in names else []
            elif line and not re.fullmatch(r"(-e )?\./?(\[.*\])?", line):  # the bot itself
                yield line
    if path := job.find("pyproject.toml"):
        project = read_toml(path)
        elsewhere = {normal_name(name) for name in _strings(project, "tool", "uv", "sources")}
        poetry = [name for name in _strings(project, "tool", "poetry", "dependencies") if name != "python"]
        for line in [*_strings(project, "project", "dependencies"), *poetry]:
            is_elsewhere = normal_name(re.split(r"[^\w.-]", line)[0]) in elsewhere
            yield f"{line} from tool.uv.sources" if is_elsewhere else line


def _strings(table: Any, *keys: str) -> list[str]:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return [str(item).strip() for item in table] if isinstance(table, list | dict) else []


def _locked(job: "Job") -> list[str]:
    """The versions in its own lock file, where that has only one of a package."""
    path = job.find("uv.lock") or job.find("poetry.lock")
    pins = re.findall(
        r'^name = "(\w[\w.-]*)"\r?\nversion = "([\w.+!]+)"', source_text(path) if path else "", re.M
    )
    times = Counter(name for name, _ in pins)
    return [f"{name}=={version}" for name, version in pins if times[name] == 1]


def _hosts_index() -> list[str]:
    """The options that make uv use pip's index, unless the host has told uv itself of one."""
    own = os.environ.get("XDG_CONFIG_HOME", os.path.expanduser("~/.config"))
    has_settings = os.path.exists(f"{own}/uv/uv.toml") or os.path.exists("/etc/uv/uv.toml")
    if has_settings or {"UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_CONFIG_FILE"} & os.environ.keys():
        return []
    folders = ("/etc/xdg/pip", "/etc", os.path.expanduser("~/.pip"), f"{own}/pip", sys.prefix)
    chosen, pip = os.environ.get("PIP_CONFIG_FILE", ""), configparser.RawConfigParser(strict=False)
    pip.read([] if chosen == os.devnull else [*(f"{folder}/pip.conf" for folder in folders), chosen])
    options = ["--index-strategy=unsafe-best-match"]  # as pip looks at all of them
    for name in _PIP_OPTIONS:
        stored = pip.get("install", name, fallback=pip.get("global", name, fallback=""))
        for value in os.environ.get(f"PIP_{name.upper().replace('-', '_')}", stored).split():
            options += (
                [f"--{name}={value}"]
                if name != "no-index"
                else ["--no-index"] * (value.lower() in ("1", "true", "yes"))
            )
    return options
