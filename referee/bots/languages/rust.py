"""Rust: Cargo if the project has it, and else rustc."""

import itertools
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from referee.bots.build.commands import listed_in_rule
from referee.bots.build.toolchains import Toolchain
from referee.bots.file_kinds import Listing, programs_in, read_toml, source_text
from referee.bots.languages.base import Language
from referee.bots.snapshots import copy_listing, hash_listing

if TYPE_CHECKING:
    from referee.bots.build.job import Job

RUSTC = Toolchain("rustc", "rustc", locate=("--print", "sysroot"))
_RUSTC_FLAGS = ("--edition=2021", "--crate-name=bot")
_CARGO_BUILD = ("cargo", "build", "--release", "--offline", "--target-dir", "target")
_CONFIGS = (".cargo/config.toml", ".cargo/config")
_DIRECTORY = re.compile(r"""^([ \t]*directory[ \t]*=[ \t]*)["'](?:\./)?(.*?)/?["']""", re.MULTILINE)
_VENDOR = "Send the crates with the bot: run `cargo vendor`, and put what it prints in .cargo/config.toml."


class Rust(Language):
    title, suffixes = "Rust", (".rs",)
    tools = (RUSTC, Toolchain("cargo", "cargo", beside=RUSTC))
    main = r"\bfn\s+main\s*\("
    tooling = r"(build|compile|install|setup|test)\.rs"
    variables = ("RUSTFLAGS",)

    def project_file(self, files: Listing) -> str | None:
        return "Cargo.toml" if "Cargo.toml" in files else None

    def runs_from_above(self, entry: str, folder: str, files: Listing) -> bool:
        return "Cargo.toml" in files and (
            f"{folder}/Cargo.toml" not in files or "workspace" in read_toml(files["Cargo.toml"])
        )

    def imports(self, path: Path, entry: Path) -> Iterable[Path]:
        listing = [*_RUSTC_FLAGS, "--emit=dep-info=/dev/stdout", str(path)]
        return listed_in_rule(RUSTC, listing, entry.parent) if path == entry else ()

    def fetch(self, job: "Job") -> Path | None:
        """A folder of crates, at a path that stays the same from edit to edit, as Cargo's reuse needs."""
        if job.alone or "Cargo.toml" not in job.files or not (job.manifest.build or self.needs_build(job)):
            return None
        if own := _DIRECTORY.search(_config(job)):
            inside = {name: path for name, path in job.files.items() if name.startswith(own[2] + "/")}
            crates = {name.removeprefix(own[2] + "/"): path for name, path in inside.items()}
            return job.once(hash_listing(crates), lambda folder: _copy_crates(crates, folder / "vendor"))
        outline = _outline(job)
        manifests = {name: read_toml(job.files[name]) for name in outline if not name.endswith(".rs")}
        if all("path" in one for table in manifests.values() for one in _wanted(table)):
            return None
        if any(_leads_elsewhere(name, table) for name, table in manifests.items()):
            job.refuse("A crate from a git address, another registry or another folder", _VENDOR)
            return None

        def download(folder: Path, versions: str | None) -> str:
            copy_listing(outline | ({"Cargo.lock": versions} if versions else {}), folder / "outline")
            manifest = str(folder / "outline" / "Cargo.toml")
            vendor = ["cargo", "vendor", "--respect-source-config", "--manifest-path", manifest]
            job.download([*vendor, str(folder / "vendor")], folder, {"CARGO_NET_RETRY": "1"})
            return (folder / "outline" / "Cargo.lock").read_text()

        return job.fetch(self, outline, download, _VENDOR)

    def needs_build(self, job: "Job") -> bool:
        return job.language is self or ("target/" in str(job.manifest.run) and "Cargo.toml" in job.files)

    def ingredients(self, job: "Job") -> object:
        """Cargo reads the settings in each folder above the one that it builds in."""
        found = (folder / name for folder in job.cache.parents for name in _CONFIGS)
        return [] if job.sandbox else [source_text(path) for path in found if os.path.isfile(path)]

    def set_up(self, job: "Job") -> None:
        """Start from a build of the crates alone, which all versions of the bot share."""
        if (packages := job.packages.get(self)) is None:
            return
        vendor, outline = json.dumps(str(packages / "vendor")), _outline(job)
        config = _DIRECTORY.sub(lambda line: line[1] + vendor, _config(job))
        if vendor not in config:
            config = re.sub(r"(?ms)^\[source\b.*?(?=^\[|\Z)", "", config)
            config += f'\n[source.crates-io]\nreplace-with = "own"\n[source.own]\ndirectory = {vendor}\n'
        settings = {next((name for name in _CONFIGS[::-1] if name in job.files), _CONFIGS[0]): config}
        if (lock := packages / "outline" / "Cargo.lock").exists():
            settings["Cargo.lock"] = lock.read_text()

        def build_crates(folder: Path) -> None:
            copy_listing(outline | settings, folder)
            job.try_to_run(_CARGO_BUILD, folder)

        crates = job.once([outline, settings, job.ingredients()], build_crates)
        if (target := crates / "target").is_dir() and not target.is_symlink():
            shutil.copytree(target, job.cwd / "target", symlinks=True, dirs_exist_ok=True)
        copy_listing(settings, job.cwd)
        for name in outline:  # or Cargo would keep what it made of the outline's empty sources
            os.utime(job.cwd / name)

    def environment(self, job: "Job", root: Path) -> dict[str, str]:
        if not job.workspace:
            return {}
        return {"CARGO_NET_OFFLINE": "true", "CARGO_HOME": str(job.workspace / "tmp" / "cargo")}

    def build(self, job: "Job") -> list[str]:
        def by_cargo() -> list[str]:
            job.run(_CARGO_BUILD)
            if job.manifest.run is not None:
                return []
            made = [
                path
                for path in programs_in(job.cwd)
                if path.match("target/release/*") or path.match("target/*/release/*")
            ]
            package = read_toml(job.files["Cargo.toml"]).get("package", {})
            own = [path for path in made if path.name == package.get("default-run", package.get("name"))]
            [program] = job.one_program(own or made)
            os.replace(program, job.out / "bot")
            shutil.rmtree(job.cwd / "target", ignore_errors=True)
            return [str(job.out / "bot")]

        def by_rustc() -> list[str]:
            job.run(
                ["rustc", "-C", "opt-level=3", *_RUSTC_FLAGS, "-o", str(job.out / "bot"), f"./{job.entry}"]
            )
            return [str(job.out / "bot")]

        if job.alone or "Cargo.toml" not in job.files:
            return by_rustc()
        return job.first_of("Cargo.toml", by_cargo, by_rustc) if job.entry.endswith(".rs") else by_cargo()


def _config(job: "Job") -> str:
    return next((source_text(job.files[name]) for name in _CONFIGS[::-1] if name in job.files), "")


def _outline(job: "Job") -> dict[str, str]:
    """The project with its sources emptied: enough to fetch and build its crates, and none of its code."""
    crates = tuple(
        f"{os.path.dirname(name)}/" for name in job.files if name.endswith("/.cargo-checksum.json")
    )
    own = {name: path for name, path in job.files.items() if not name.startswith(crates)}
    texts = {
        name: source_text(path) for name, path in own.items() if path.name in ("Cargo.toml", "Cargo.lock")
    }
    named = "\n".join(["main.rs lib.rs build.rs", *texts.values()])
    sources = (name for name in own if name.endswith(".rs"))
    roots = (
        name
        for name in sources
        if own[name].name in named or re.search(r"\b(bin|tests|benches|examples)/", name)
    )
    return texts | dict.fromkeys(roots, "fn main() {}")


def _wanted(table: dict[str, Any], within: str = "") -> Iterator[dict[str, Any]]:
    """Each dependency that a Cargo.toml has, in whichever table."""
    for key, value in table.items():
        if within.endswith(("dependencies", "replace", "patch/")):
            if not isinstance(value, dict) or "workspace" not in value or len(value) > 1:
                yield value if isinstance(value, dict) else {}
        elif isinstance(value, dict):
            yield from _wanted(value, "patch/" if within == "patch" else key)


def _leads_elsewhere(name: str, table: dict[str, Any]) -> bool:
    """Whether this Cargo.toml or Cargo.lock could make Cargo fetch from any place but the host's index."""
    texts = re.findall(r'"((?:[^"\\]|\\.)*)"', json.dumps(table, default=str))
    paths = (os.path.normpath(os.path.join(os.path.dirname(name), text)) for text in texts)
    sources = (text for key, text in itertools.pairwise(texts) if key == "source")
    return (
        any({"git", "registry", "registry-index"} & one.keys() for one in _wanted(table))
        or any(
            not re.fullmatch(r"registry\+https://[\w.]+/rust-lang/crates[.]io-index", one) for one in sources
        )
        or any(
            path.startswith("..") or (path[0] == "/" and os.path.exists(f"{path}/Cargo.toml"))
            for path in paths
        )
    )


def _copy_crates(crates: Listing, target: Path) -> None:
    copy_listing(crates, target)
    for path in target.glob("*/.cargo-checksum.json"):  # it lists files that no snapshot has, such as .github
        path.write_text(re.sub(r'"files":\s*\{[^}]*\}', '"files":{}', source_text(path)))
