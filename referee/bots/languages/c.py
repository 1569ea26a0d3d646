"""C and C++: CMake or make if the project has them, and else the compiler."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from referee.bots.build.commands import listed_in_rule
from referee.bots.build.toolchains import Toolchain
from referee.bots.file_kinds import Listing, programs_in, source_text
from referee.bots.languages.base import Language
from referee.system.resources import available_cores

if TYPE_CHECKING:
    from referee.bots.build.job import Job

_CPP = (".cpp", ".cc", ".cxx")
_FLAGS = ("-O2", "-pthread", "-I.", "-Iinclude", "-Isrc")
_PROJECTS = ("CMakeLists.txt", "GNUmakefile", "makefile", "Makefile")
_BUILD_TOOLS = (Toolchain("make", "make"), Toolchain("cmake", "cmake", parts=("share/cmake*",)))
_TEST = re.compile(r'^[ \t]*#include [<"](?:gtest/|gmock/|catch2?[/.]|doctest)', re.MULTILINE)


class C(Language):
    title = "C"
    suffixes: tuple[str, ...] = (".c",)
    tools = (Toolchain("cc", "gcc", other_names=("gcc", "clang")), Toolchain("gcc", "gcc"), *_BUILD_TOOLS)
    main = r"^[ \t]*(?:(?:int|void|auto|signed|int32_t)\s+)?main\s*\("
    parts, tooling = (".h", ".hpp", ".hh"), "CMakeFiles/.*"
    variables = (
        *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "CPATH"),
        *("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH"),
    )
    flags: tuple[str, ...] = _FLAGS

    def is_tooling(self, name: str, files: Listing) -> bool:
        return super().is_tooling(name, files) or bool(_TEST.search(source_text(files[name])))

    def project_file(self, files: Listing) -> str | None:
        has_sources = any(name.endswith(self.suffixes) and "node_modules/" not in name for name in files)
        return next((name for name in _PROJECTS if name in files), None) if has_sources else None

    def runs_from_above(self, entry: str, folder: str, files: Listing) -> bool:
        project = self.project_file(files)
        is_named = project is not None and folder in source_text(files[project])
        return is_named or any(name.startswith(("include/", "lib/")) for name in files)

    def imports(self, path: Path, entry: Path) -> Iterator[Path]:
        if path.suffix in self.parts:
            places = (path, entry.with_name(path.name), entry.parent / "src" / path.name)
            yield from (place.with_suffix(suffix) for place in places for suffix in (".c", *_CPP))
        elif path.suffix in (".c", *_CPP):
            listing = ["-MM", "-MG", *(_FLAGS if path.suffix == ".c" else self.flags), str(path)]
            yield from listed_in_rule(self.tools[0], listing, entry.parent)

    def needs_build(self, job: "Job") -> bool:
        """Also for a script or a `run`, which may use what make makes."""
        if job.language and not job.language.interpreter:
            return job.language is self
        is_cpps = self.suffixes != _CPP and Cpp().project_file(job.files)
        return bool(self.project_file(job.files)) and not is_cpps and not job.alone

    def set_up(self, job: "Job") -> None:
        for cache in list(job.root.rglob("CMakeCache.txt")):  # CMake refuses one made at another path
            cache.unlink()
            shutil.rmtree(cache.with_name("CMakeFiles"), ignore_errors=True)

    def environment(self, job: "Job", root: Path) -> dict[str, str]:
        # A snapshot keeps no times, so make could not tell a stale product from a fresh one.
        return {"MAKEFLAGS": "-B"} if job.workspace else {}

    def build(self, job: "Job") -> list[str]:
        project = None if job.alone else self.project_file(job.files)
        if project is None:
            return self._compile(job)

        def by_project() -> list[str]:
            made = self._make(job, project)
            return job.one_program(made) if job.language is self else []

        if job.language is self and job.entry != project:
            return job.first_of(project, by_project, lambda: self._compile(job))
        start = (
            shlex.join(job.manifest.run) if isinstance(job.manifest.run, tuple) else job.manifest.run or ""
        )
        is_unmade = re.match(r"\./|\w+/", start) and start.split()[0].removeprefix("./") not in job.files
        return by_project() if job.language is self or is_unmade else job.first_of(project, by_project, list)

    def _make(self, job: "Job", project: str) -> list[Path]:
        """Run the project's own build, and give the programs that it made."""
        for stale in programs_in(job.root):
            os.utime(stale, (0, 0))
        if project == "CMakeLists.txt":
            job.run(["cmake", "-S", ".", "-B", "build", "-DCMAKE_BUILD_TYPE=Release"])
            job.run(["cmake", "--build", "build", "--parallel", str(min(4, available_cores()))])
        else:
            job.run(["make"])
        return [
            path for path in programs_in(job.root) if path.stat().st_mtime and "CMakeFiles" not in path.parts
        ]

    def _compile(self, job: "Job") -> list[str]:
        compiler, program = self.tools[0].name, str(job.out / "bot")
        parts = job.others(*self.suffixes)
        # C files are compiled apart, as clang refuses a C++ standard for them.
        for file in job.others(".c") if self.suffixes == _CPP else ():
            parts.append(str(job.out / f"{len(parts)}.o"))
            job.run([compiler, *_FLAGS, "-c", "-o", parts[-1], "-x", "c", file])
        job.run([compiler, *self.flags, "-o", program, f"./{job.entry}", *parts, "-lm"])
        return [program]


class Cpp(C):
    title, suffixes, flags = "C++", _CPP, ("-std=gnu++20", *_FLAGS)
    tools = (Toolchain("c++", "g++", other_names=("g++", "clang++")), Toolchain("g++", "g++"), *_BUILD_TOOLS)
