"""Go: `go build` of the entry point's package."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from referee.bots.build.commands import ask_about_source
from referee.bots.build.toolchains import Toolchain, ask
from referee.bots.file_kinds import Listing, source_text
from referee.bots.languages.base import Language
from referee.bots.snapshots import copy_listing

if TYPE_CHECKING:
    from referee.bots.build.job import Job

GO = Toolchain(
    "go",
    "golang",
    locate=("env", "GOROOT"),
    version_flag="version",
    parts=("pkg", "src", "VERSION", "go.env"),
)
_LOCAL = {"GOWORK": "off", "GOTOOLCHAIN": "local", "GOVCS": "*:off"}
_OFFLINE = {**_LOCAL, "GOENV": "off", "GOPROXY": "off", "GOSUMDB": "off"}
_CACHE = "tmp/go"
_USUAL_PACKAGES = "bufio container/heap encoding/binary encoding/json flag fmt log math/rand sort time"
_LIST_FILES = (
    "{{if not .Standard}}{{$in := .Dir}}{{range .GoFiles}}{{$in}}/{{.}}\n{{end}}"
    "{{range .EmbedFiles}}{{$in}}/{{.}}\n{{end}}{{with .Module}}{{.GoMod}}\n{{.Dir}}/go.sum\n{{end}}{{end}}"
)


class Go(Language):
    title, suffixes, tools = "Go", (".go",), (GO,)
    main = r"^func\s+main\s*\("
    tooling = r".*_(test|windows)\.go"

    def has_main(self, path: Path) -> bool:
        is_a_tool = re.search(r"^//go:build (ignore|tools|windows)\s*$", source_text(path), re.MULTILINE)
        return super().has_main(path) and not is_a_tool

    def may_start_below(self, files: Listing) -> bool:
        return "go.mod" in files

    def imports(self, path: Path, entry: Path) -> Iterator[Path]:
        if path == entry:
            parts = [other for other in entry.parent.glob("*.go") if not Language.has_main(self, other)]
            yield from (part for part in parts if not part.name.endswith("_test.go"))
            listed = ask_about_source(GO, ["list", "-e", "-deps", "-f", _LIST_FILES], entry.parent, _OFFLINE)
            found = map(Path, listed.splitlines())
            yield from (file for file in found if file.suffix != ".go" or file.parent != entry.parent)
            # With no go.mod, Go lists nothing.
            embedded = re.findall(r"^//go:embed (.+)", "\n".join(map(source_text, [entry, *parts])), re.M)
            yield from (
                file
                for name in re.findall(r"[\w*][\w*./-]*", " ".join(embedded))
                for file in entry.parent.glob(name)
            )

    def fetch(self, job: "Job") -> Path | None:
        """go.mod settles every version by itself, so there is nothing more to store."""
        modules = {name: path for name, path in job.files.items() if path.name in ("go.mod", "go.sum")}
        if "go.mod" not in modules or "vendor/modules.txt" in job.files or not _required(job):
            return None

        def download(folder: Path, versions: str | None) -> str:
            copy_listing(modules, folder / "outline")
            # "direct" would fetch from whichever address a module's name spells.
            proxies = [
                one for one in re.split("[,|]", ask([GO.find().path, "env", "GOPROXY"])) if one != "direct"
            ]
            env = {**_LOCAL, "GOPROXY": ",".join(proxies) or "off", "GONOPROXY": "none"}
            env |= {"GOMODCACHE": str(folder / "modules"), "GOFLAGS": "-mod=mod -modcacherw"}
            job.download(["go", "mod", "download", "all"], folder, env, cwd=folder / "outline")
            return ""

        declared = {name: source_text(path) for name, path in modules.items()}
        return job.fetch(self, declared, download, "Send the modules with the bot: run `go mod vendor`.")

    def environment(self, job: "Job", root: Path) -> dict[str, str]:
        packages = job.packages.get(self)
        env = {**_OFFLINE, "GOMODCACHE": str(packages / "modules"), "GOFLAGS": "-mod=mod"} if packages else {}
        return {**_OFFLINE, **env, "GOCACHE": str(job.workspace / _CACHE)} if job.workspace else env

    def set_up(self, job: "Job") -> None:
        """Start from a build of the libraries alone. No bot may write to a cache that another reads."""
        if not any(name.endswith(".go") for name in job.files) or not GO.find_if_installed():
            return
        packages, wanted = job.packages.get(self), _USUAL_PACKAGES.split()
        if packages:
            names = {
                text
                for name, path in job.files.items()
                if name.endswith(".go")
                for text in self.strings(path)
            }
            wanted += sorted(name for name in names if name.startswith(_required(job)))

        def build_libraries(folder: Path) -> None:
            if packages:
                copy_listing({"go.mod": packages / "outline" / "go.mod"}, folder)
            job.try_to_run(["go", "build", *wanted], folder)

        libraries = job.once([GO.find().version, job.sandbox, packages, wanted], build_libraries)
        job.readable.append(str(libraries))
        for path in libraries.glob(f"{_CACHE}/??/*"):
            link = job.folder / path.relative_to(libraries)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)

    def build(self, job: "Job") -> list[str]:
        package = os.path.dirname(job.entry)
        for name in job.others(".go", programs=True):
            if os.path.dirname(name[2:]) == package and self.has_main(job.files[name[2:]]):
                (job.cwd / name).unlink()  # another program
        # With no go.mod, the language is that of the Go at hand.
        has_module = job.find("go.mod") is not None
        job.run(
            [
                *(() if has_module else ("env", "GO111MODULE=off")),
                "go",
                "build",
                "-buildvcs=false",
                "-o",
                str(job.out / "bot"),
                f"./{package}",
            ]
        )
        return [str(job.out / "bot")]


def _required(job: "Job") -> tuple[str, ...]:
    """The modules that go.mod requires, but for those that it replaces with a folder."""
    text = source_text(job.files["go.mod"])
    local = re.findall(r"(\S+)(?: v\S+)? => \.", text)
    named = re.findall(r"^(?:require)?[ \t]*(\w\S*)[ \t]+v\d", text, re.MULTILINE)
    return tuple(name for name in named if name not in local)
