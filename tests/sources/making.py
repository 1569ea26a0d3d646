"""Making bots' files, and running what `prepare` makes of them."""

import contextlib
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from referee.bots.build.prepare import prepare
from referee.bots.spec import resolve_bots
from referee.errors import HostFault
from referee.system import confinement
from referee.system.program import in_working_copy
from referee.system.sandbox.bubblewrap import require_sandbox, spawn_sandbox
from tests.support import need, unavailable

FIRST_LEGAL = "from referee.bot import run\nrun(lambda turn: turn.legal[0])\n"
SHORT_MATCH = ("--rule", "hand_sizes=3", "--move-time", "20s", "--start-time", "60s", "--jobs", "1")


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder)


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return Path(path)


def write_tar(path, files, compression="gz"):
    with tarfile.open(path, f"w:{compression}") as archive:
        for name, content in files.items():
            member, data = tarfile.TarInfo(name), content.encode() if isinstance(content, str) else content
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return Path(path)


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def make_venv(folder, **modules):
    """A virtual environment with neither the referee nor msgpack in it."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [packages] = Path(folder).glob("lib/python*/site-packages")
    return write(packages, {f"{name}.py": source for name, source in modules.items()})


def program_of(spec, *, python=None, sandbox=False, run="run", trust=False, **options):
    [entrant] = resolve_bots([str(spec)], Path(run), portable=sandbox, trust=trust)
    return prepare(entrant, Path(run), python=python, sandbox=sandbox, trust=trust, **options)


def output_of(program, *, sandbox=False):
    with open(os.devnull) as nothing, tempfile.TemporaryFile("w+") as output:
        if sandbox:
            starting = spawn_sandbox(program, None, nothing.fileno(), output.fileno(), output.fileno())
            starting.wait()
            starting.process.wait()
        else:
            streams = {"stdin": nothing, "stdout": output, "stderr": output}
            with contextlib.ExitStack() as files:
                copy = files.enter_context(in_working_copy(program))
                confinement.start(copy, files, env=os.environ | copy.env, **streams).wait()
        output.seek(0)
        return output.read().strip()


def says(spec, *, sandbox=False, **options):
    return output_of(program_of(spec, sandbox=sandbox, **options), sandbox=sandbox)


def need_sandbox():
    try:
        require_sandbox()
    except HostFault as error:
        unavailable(str(error))


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def commit_all(ignored):
    """Make the current folder a repository with one commit."""
    need("git")
    write(".", {".gitignore": f"results\n{ignored}\n"})
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Begin")
