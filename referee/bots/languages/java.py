"""Java: `javac` with the bot's own jars, or a jar as it is."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from referee.bots.build.toolchains import Toolchain
from referee.bots.file_kinds import Listing, source_text, unix_text
from referee.bots.languages.base import Language
from referee.system.program import OWN_TEMPORARY
from referee.system.sandbox.mounts import SCRATCH

if TYPE_CHECKING:
    from referee.bots.build.job import Job

JAVA = Toolchain("java", "default-jdk", version_flag="-version")
# The JVM logs to stdout unless told otherwise.
_QUIET = ("-Xlog:disable", "-Xlog:all=warning:stderr", "-XX:+DisplayVMOutputToStderr", "-XX:-UsePerfData")
# Left alone, it sizes its heap and its collector's threads by the host, not by the bot's needs.
_SMALL = ("-XX:+UseSerialGC", "-Xms32m", "-XX:MaxNewSize=128m", "-XX:MinHeapFreeRatio=20")
_JAVAC = ("javac", "-J-XX:+UseSerialGC", "-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-proc:none")
# A top-level class is one with no indent.
_CLASS = re.compile(r"^(public )?(?:final |abstract )?(?:class|record|enum|interface) +(\w+)", re.MULTILINE)
_TEST = re.compile(r"^[ \t]*import (?:static )?org\.(?:junit|testng)", re.MULTILINE)
_JARS = "Put the jars that it needs in its folder, or send one jar that holds everything."


class Jar(Language):
    suffixes, interpreter, tools = (".jar",), ("java", "-jar"), (JAVA,)
    tooling = r"(gradle|maven)-wrapper\.jar"


class Java(Language):
    title, suffixes = "Java", (".java",)
    tools = (Toolchain("javac", "default-jdk", version_flag="-version"), JAVA, Toolchain("mvn", "maven"))
    main = r"\bvoid\s+main\s*\("
    tooling = r"src/test/(java|kotlin|resources)/.*"
    variables = ("JAVA_HOME",)

    def is_tooling(self, name: str, files: Listing) -> bool:
        return super().is_tooling(name, files) or bool(_TEST.search(source_text(files[name])))

    def may_start_below(self, files: Listing) -> bool:
        return True

    def stored_name(self, path: Path) -> str:
        public = [name for is_public, name in _CLASS.findall(source_text(path)) if is_public]
        return f"{public[0]}.java" if public and len(public[0].encode()) < 200 else path.name

    def imports(self, path: Path, entry: Path) -> Iterator[Path]:
        """A class is in the file of its name. javac could list them, but only by compiling them."""
        for word in set(re.findall(r"\w[\w.]*\*?", source_text(path))):
            yield from (path.parent / f"{name}.java" for name in word.split("."))
            if word.endswith(".*") or (word[0].islower() and "." in word):
                yield from entry.parent.glob(word.replace(".", "/") + ".java")

    def build(self, job: "Job") -> list[str]:
        job.advice.append(("does not exist|cannot find symbol", _JARS))
        sources = [f"./{job.entry}", *job.others(".java", programs=not job.alone)]
        if job.alone:
            renamed = (job.cwd / job.entry).with_name(self.stored_name(job.files[job.entry]))
            sources[0] = str((job.cwd / job.entry).rename(renamed))
        for path in (job.cwd / name for name in sources if not (job.cwd / name).is_symlink()):
            path.write_bytes(unix_text(path.read_bytes()))  # javac cannot read a BOM
        classes = [str(job.out), *job.others(".jar", programs=True)]
        job.run([*_JAVAC, "-cp", os.pathsep.join(classes), "-d", str(job.out), *sources])
        tree, is_maven, _ = f"./{job.entry}".partition("/main/java/")
        resources = f"{tree}/main/resources" if is_maven else "resources"
        return ["java", "-cp", os.pathsep.join([*classes, ".", resources]), self._main_class(job)]

    def _main_class(self, job: "Job") -> str:
        text = source_text(job.files[job.entry])
        package = re.search(r"^[ \t]*package\s+([\w.]+)\s*;", text, re.MULTILINE)
        before = _CLASS.findall(re.split(self.main, text)[0])
        return (f"{package[1]}." if package else "") + (before[-1][1] if before else Path(job.entry).stem)

    def environment(self, job: "Job", root: Path) -> dict[str, str]:
        # Java looks for its home in /etc/passwd.
        return {"MAVEN_OPTS": f"-Duser.home={SCRATCH}"} if job.sandbox and job.workspace else {}

    def command(self, job: "Job", words: list[str], folder: Path) -> list[str] | None:
        if words[0] != "java":
            return None
        is_tuned = any(word.startswith("-X") for word in words)
        # It does not read TMPDIR.
        temporary = [] if job.sandbox or job.trust else [f"-Djava.io.tmpdir={OWN_TEMPORARY}"]
        return [JAVA.find().path, *_QUIET, *temporary, *(() if is_tuned else _SMALL), *words[1:]]
