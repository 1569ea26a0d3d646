"""JavaScript and TypeScript: npm for the packages and the `build` script, and Node to play."""

import json
import logging
import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from referee.bots.build.commands import BuildError
from referee.bots.build.toolchains import Toolchain
from referee.bots.file_kinds import Listing, source_text
from referee.bots.languages.base import Language

if TYPE_CHECKING:
    from referee.bots.build.job import Job

NODE = Toolchain("node", "nodejs", other_names=("nodejs",), locate=("-p", "process.execPath"))
_NAME = r"(?:@\w[\w.-]*/)?\w[\w.-]*"
# A range, a tag or another package's name. npm takes all else for a path or an address.
_FROM_THE_REGISTRY = re.compile(rf"(?:npm:{_NAME}@?)?(?!\.|.*\.(?:tgz|tar|gz)$)[\w.*^~<>=| +-]*")
_NEEDS = ("dependencies", "optionalDependencies", "peerDependencies")
_LOCKED_FACTS = ("name", "version", "integrity", "os", "cpu", "libc", "optional", "peerDependenciesMeta")
_NPM_INSTALL = (
    "npm install --ignore-scripts --no-bin-links --no-audit --no-fund --no-update-notifier --package-lock "
    "--git=false --fetch-retries=1 --fetch-retry-mintimeout=500"
)
_USUAL_OUTPUTS = [
    f"{folder}/{name}.js" for folder in ("dist", "build", "out") for name in ("bot", "main", "index")
]
_SEND = "Run `npm install`, and send node_modules with the bot."
_NOT_BUILT = (
    "its build script was not run, as no packages are installed here. Send node_modules too, or name the "
    "built file as `run` in a bot.toml."
)


class JavaScript(Language):
    title, suffixes, interpreter = "JavaScript", (".js", ".mjs", ".cjs"), ("node",)
    tools = (NODE, Toolchain("npm", "npm", beside=NODE))
    is_for_scripts = True
    tooling = r"(referee|build|esbuild)\.[cm]?js|.*\.(config|test|spec)\.[cm]?js"

    def project_file(self, files: Listing) -> str | None:
        return "package.json" if {"build", "start"} & _scripts(files).keys() else None

    def runs_from_above(self, entry: str, folder: str, files: Listing) -> bool:
        return f"{folder}/package.json" not in files and "build" in _scripts(files)

    def imports(self, path: Path, entry: Path) -> Iterator[Path]:
        """Node cannot list imports without running them, but each is a string."""
        texts = set(self.strings(path))
        yield from (
            path.parent / (text + end) for text in texts if text[0] == "." for end in (".js", ".json")
        )
        names = {found[0] for text in texts if (found := re.match(_NAME, text))}
        for folder in entry.parents[:3]:
            if names.intersection(_names_in(folder / "node_modules")):
                yield folder / "node_modules"
            if os.path.isfile(folder / "package.json"):
                yield from (folder / "package.json", folder / "package-lock.json")
                break

    def fetch(self, job: "Job") -> Path | None:
        wanted, locked = _wanted(job), _sanitized(job.find("package-lock.json"))
        if not _lacking(job, wanted, locked):
            return None
        for name in [name for name, spec in wanted.items() if not _is_by_name(name, spec)]:
            job.refuse(f"{name} from {wanted.pop(name)}", _SEND)

        def download(folder: Path, versions: str | None) -> str:
            lock = {
                "lockfileVersion": 3,
                "packages": {"": {}, **(json.loads(versions) if versions else locked)},
            }
            (folder / "package.json").write_text(json.dumps({"dependencies": wanted}))
            (folder / "package-lock.json").write_text(json.dumps(lock))
            install = [*_NPM_INSTALL.split(), "--cache", str(folder / "tmp")]
            # Versions are chosen with addresses forbidden. The index itself may keep its files anywhere.
            no_addresses = {"npm_config_allow_git": "none", "npm_config_allow_remote": "none"}
            job.download([*install, "--package-lock-only"], folder, no_addresses, cwd=folder)
            job.download(install, folder, {}, cwd=folder)
            return json.dumps(_sanitized(folder / "package-lock.json"))

        return job.fetch(self, [wanted, locked], download, _SEND) if wanted else None

    def needs_build(self, job: "Job") -> bool:
        needs_links = (
            self in job.packages or _own_packages(job.files) or job.find("node_modules/.modules.yaml")
        )
        return job.uses(self) and bool(needs_links or _has_build(job) or job.entry == "package.json")

    def set_up(self, job: "Job") -> None:
        """Make node_modules as an install would. A snapshot has copies where the original had links."""
        modules = job.cwd / "node_modules"
        hoisted = modules / ".pnpm" / "node_modules"
        inner = {name: hoisted / name for name in _names_in(hoisted) if not (modules / name).exists()}
        if packages := job.packages.get(self):
            for name in _names_in(packages / "node_modules"):
                _link(modules / name, str(packages / "node_modules" / name))
        for name, path in (
            inner | {name: job.cwd / at for name, at in _own_packages(job.files).items()}
        ).items():
            _link(modules / name, os.path.relpath(path, (modules / name).parent))
        for name in _names_in(modules):
            for program, file in _programs(_read(modules / name / "package.json")).items():
                if re.fullmatch(_NAME, program):
                    _link(modules / ".bin" / posixpath.basename(program), f"../{name}/{file}")

    def environment(self, job: "Job", root: Path) -> dict[str, str]:
        env = {"PATH": str(root / job.top / "node_modules" / ".bin")}
        if job.workspace:
            settings = {"offline": "true", "update_notifier": "false", "cache": str(job.workspace / "tmp")}
            return env | {f"npm_config_{name}": value for name, value in settings.items()}
        # Or Node would follow a link out of the working copy, and look for packages above its target.
        options = f"--preserve-symlinks {'' if job.sandbox else os.environ.get('NODE_OPTIONS', '')}"
        return {} if job.is_in_place else env | {"NODE_OPTIONS": options}

    def build(self, job: "Job") -> list[str]:
        if _has_build(job) and not job.install and _lacking(job, _wanted(job), {}):
            # What an earlier release let into a league plays on, but `check` passes no more of it.
            job.notes += [(logging.ERROR, _NOT_BUILT)] if job.language is self else []
        elif _has_build(job):
            for pattern in ("*.tsbuildinfo", "dist/*.tsbuildinfo", "dist/**/*js"):
                for stale in filter(Path.is_file, list(job.cwd.glob(pattern))):
                    stale.unlink()
            is_source = not any(
                re.match(r"(dist|build|out)/|(?!node_modules/).*\.[cm]?ts$", name) for name in job.files
            )
            if is_source and job.entry != "package.json":  # nothing stale could play in its place
                return job.first_of("build script", lambda: self._by_script(job), list)
            return self._by_script(job)
        elif job.entry != "package.json":
            return []
        return self._start(job)

    def _by_script(self, job: "Job") -> list[str]:
        job.run(["npm", "run", "build"])
        return self._start(job)

    def _start(self, job: "Job") -> list[str]:
        if job.language is not self:
            return []
        package, start = _read(job.files["package.json"]), str(_scripts(job.files).get("start", ""))
        # An entry point that was found further down may be the build's input, or an old output.
        named = [job.entry] * ("/" not in job.entry) + re.findall(r"\bnode (\S+)$", start)
        for name in [*named, package.get("main"), *_programs(package).values(), *_USUAL_OUTPUTS, job.entry]:
            if isinstance(name, str) and name.endswith(self.suffixes) and (job.cwd / name).is_file():
                return ["node", posixpath.join(".", name)]
        if not start:
            raise BuildError(
                'cannot tell what starts it. Say so in package.json, as in "main": "dist/bot.js".'
            )
        return ["/bin/sh", "-c", start]


def _read(path: Path | None) -> dict[str, Any]:
    try:
        found = json.loads(source_text(path)) if path and os.path.isfile(path) else {}
    except (ValueError, RecursionError):  # Node or npm says what is wrong, if it matters
        return {}
    return found if isinstance(found, dict) else {}


def _table(package: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := package.get(key), dict) else {}


def _scripts(files: Listing) -> dict[str, Any]:
    return _table(_read(files.get("package.json")), "scripts")


def _has_build(job: "Job") -> bool:
    return not job.alone and "build" in _scripts(job.files)


def _programs(package: dict[str, Any]) -> dict[str, Any]:
    return (
        {str(package.get("name")): one}
        if isinstance(one := package.get("bin"), str)
        else _table(package, "bin")
    )


def _declared(files: Listing, folder: str = ".", *, for_a_build: bool = False) -> dict[str, str]:
    package = _read(files.get(posixpath.normpath(f"{folder}/package.json")))
    tables = ("devDependencies",) * for_a_build + ("dependencies",)
    return {name: str(spec) for table in tables for name, spec in _table(package, table).items()}


def _own_packages(files: Listing) -> dict[str, str]:
    """The folder of each workspace and `file:` dependency, by its name."""
    listed = _read(files.get("package.json")).get("workspaces")
    patterns = [posixpath.normpath(str(one)) for one in listed] if isinstance(listed, list) else []
    folders = [
        posixpath.dirname(name)
        for name in files
        if name.endswith("/package.json") and "node_modules/" not in name
    ]
    own = {
        str(_read(files[f"{one}/package.json"]).get("name")): one
        for one in folders
        if any(fnmatchcase(one, p) for p in patterns)
    }
    for name, spec in _declared(files, for_a_build=True).items():
        if (folder := posixpath.normpath(re.sub("^(file|link):", "", spec))) in folders:
            own[name] = folder
    return {name: folder for name, folder in own.items() if re.fullmatch(_NAME, name)}


def _wanted(job: "Job") -> dict[str, str]:
    """What the project and its own packages need from elsewhere."""
    own = _own_packages(job.files)
    wanted: dict[str, str] = {}
    is_built = _has_build(job) or job.entry == "package.json" or job.manifest.build is not None
    for folder in [*own.values(), "."]:
        wanted |= _declared(job.files, folder, for_a_build=is_built)
    if "package.json" not in job.files and (above := job.find("package.json")):
        wanted = _declared({"package.json": above})
    return {name: spec for name, spec in wanted.items() if name not in own}


def _lacking(job: "Job", wanted: dict[str, str], locked: dict[str, Any]) -> bool:
    """Whether the bot's own node_modules lacks one of them, or has another version than it asks for."""
    for name, spec in wanted.items():
        version = _read(job.find(f"node_modules/{name}/package.json")).get("version")
        exact = locked.get(f"node_modules/{name}", {}).get("version", version)
        exact = spec if re.fullmatch(r"\d+\.\d+\.\d+", spec) else exact
        if not version or (version != exact and job.install):
            return True
    return False


def _is_by_name(name: str, spec: object) -> bool:
    return bool(re.fullmatch(_NAME, name) and _FROM_THE_REGISTRY.fullmatch(str(spec)))


def _sanitized(lock: Path | None) -> dict[str, Any]:
    """A lock file's packages, with their versions and checksums but with no address."""
    packages = {}
    for place, facts in _table(_read(lock), "packages").items():
        is_plain = isinstance(facts, dict) and _is_by_name(
            str(facts.get("name", "a")), facts.get("version", ":")
        )
        if is_plain and re.fullmatch(f"(node_modules/{_NAME}/)+", place + "/"):
            needs = {
                key: {n: s for n, s in _table(facts, key).items() if _is_by_name(n, s)} for key in _NEEDS
            }
            packages[place] = {key: facts[key] for key in _LOCKED_FACTS if key in facts} | needs
    return packages


def _names_in(modules: Path) -> list[str]:
    return [str(path.relative_to(modules)) for one in ("[!.@]*", "@*/*") for path in modules.glob(one)]


def _link(link: Path, target: str) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(link, ignore_errors=True)
    link.unlink(missing_ok=True)
    link.symlink_to(target)
