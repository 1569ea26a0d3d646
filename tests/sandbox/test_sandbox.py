import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy
import psutil
import pytest

from referee.bots.build import commands
from referee.bots.build.prepare import BuildError
from referee.errors import HostFault
from referee.runs.options import find_python
from referee.system.sandbox.bubblewrap import (
    compiled_filter,
    cure_for,
    exit_status,
    kernel_memory,
    require_sandbox,
    spawn_sandbox,
)
from tests.sandbox.users import as_nobody
from tests.sources.making import (
    FIRST_LEGAL,
    SHORT_MATCH,
    make_venv,
    need_sandbox,
    output_of,
    program_of,
    says,
    write,
    write_zip,
)
from tests.support import BOTS, REFEREE, ROOT, exported, need, referee, wait_until

SECRET = "decoy-7f3a"


@pytest.fixture(autouse=True)
def a_working_sandbox():
    need_sandbox()


@pytest.mark.parametrize("who", ["no sandbox", "this user", "an ordinary user"])
@pytest.mark.slow
def test_each_wall(who):
    """With no sandbox every attempt must succeed, or its failing in one would show nothing."""
    if who == "an ordinary user" and os.geteuid() != 0:
        pytest.skip("this user is one")
    here = Path.cwd()
    decoys = {"home": "home/diary", "cache": "cache/builds/other", "rival": "rival/bot.py"}
    write(
        ".",
        {
            **dict.fromkeys(decoys.values(), FIRST_LEGAL),
            "bot/bot.py": (BOTS / "tries_the_walls.py").read_text(),
        },
    )
    write("compiled", {"bot.toml": 'build = "cp a.py b.py"\nrun = "python b.py"', "a.py": FIRST_LEGAL})
    environment = os.environ | {"HOME": f"{here}/home", "REFEREE_CACHE": f"{here}/cache", "DECOY": SECRET}
    flags = ["--trust" if who == "no sandbox" else "--sandbox"]
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen(["sh", "-c", "read line", "decoy"], stdin=subprocess.PIPE) as decoy,
    ):
        targets = {"port": listener.getsockname()[1], "pid": decoy.pid, "sandboxed": "--sandbox" in flags}
        targets["files"] = {name: f"{here}/{path}" for name, path in decoys.items()}
        targets["files"] |= {"sources": f"{here}/compiled/a.py", "store": f"{here}/out/run.sqlite"}
        write("bot", {"targets.json": json.dumps(targets)})
        command = [*REFEREE, "run", "--bots", "bot", "rival", "compiled", "--matches", "1", "--out", "out"]
        prefix = as_nobody() if who == "an ordinary user" else []
        subprocess.run([*prefix, *command, "--strict", *flags, *SHORT_MATCH], env=environment, check=True)
    [note] = {line["note"] for line in exported("out", "--decisions") if line["bot"] == "bot"}
    assert json.loads(note) == {"lacks": [], "unexpected": [], "tried": 22}


def test_secrets_stay_hidden_inside_a_toolchain(monkeypatch):
    packages = make_venv("python").resolve()
    monkeypatch.setenv("HOME", str(packages / "home"))
    monkeypatch.setenv("REFEREE_CACHE", str(packages / "cache"))
    secrets = ["home/diary", "cache/other", "results/1/run.sqlite", "results/2/run.sqlite", "rival.py"]
    write(packages, dict.fromkeys([*secrets, "library.py", "../../../beside"], SECRET))
    run = packages / "results/2"
    program_of(packages / "rival.py", run=run)
    write(".", {"a.sh": f"cd {Path.cwd()} && grep -rls {SECRET} python --exclude=a.sh"})
    assert says("a.sh", sandbox=True, python="python", run=run) == str(
        (packages / "library.py").relative_to(Path.cwd())
    )


@pytest.mark.parametrize("sent_as", ["folder", "zip"])
@pytest.mark.parametrize(
    "files",
    [
        {"bot": "#!{here}/tools/bin/sh\ncat {here}/tools/bin/secret"},
        {"bot.toml": 'run = ["{here}/tools/bin/cat", "{here}/tools/bin/secret"]'},
        {"bot.toml": 'build = "touch {here}/escaped; ln -s {here}/tools/bin/secret a"\nrun = "./a"'},
        {"bot.toml": 'build = "cd ..; rm -r bot; ln -s {here}/tools/bin bot"\nrun = "cat secret"'},
        {"bot.toml": 'build = "cp {here}/tools/bin/secret ."\nrun = "cat secret"'},
        {"bot.c": '#include "{here}/tools/bin/secret"\nint main(void) {{}}'},
        {
            "bot.py": "",
            ".venv/pyvenv.cfg": "home = {here}/tools/bin",
            ".venv/bin/python": "touch {here}/escaped",
        },
    ],
)
def test_nothing_in_an_upload_widens_the_sandbox(files, sent_as):
    need("cc")
    write("tools/bin", {"secret": f"#!/bin/echo {SECRET}\n{SECRET}"})
    for tool in ("sh", "cat"):
        shutil.copy(shutil.which(tool), "tools/bin")
    files = {name: text.format(here=Path.cwd()) for name, text in files.items()}
    upload = write("bot", files) if sent_as == "folder" else write_zip("bot.zip", files)
    try:
        words = says(upload, sandbox=True)
    except BuildError as error:
        words = str(error)
    assert SECRET not in words
    assert not Path("escaped").exists()


def test_a_folders_own_packages_are_lent_but_not_through_a_link():
    write("bot", {"bot.py": "import library"})
    packages = make_venv("bot/.venv", library="print('hello')")
    assert says("bot", sandbox=True) == "hello"
    packages.symlink_to(packages.rename("outside").resolve())
    with pytest.raises(BuildError, match="no packages of its own"):
        program_of("bot", sandbox=True)


def test_a_single_file_goes_alone_whatever_the_umask():
    write(".", {"a.py": "import os\nprint(os.listdir())", "beside": ""})
    umask = os.umask(0o077)
    try:
        assert says("a.py", sandbox=True) == "['a.py']"
    finally:
        os.umask(umask)


@pytest.mark.parametrize(
    ("build", "seconds", "words"),
    [
        ("sleep 60 & sleep 60", 0.2, "limit of 0.2 s"),
        ("head -c 9000000 /dev/zero > a; head -c 9000000 /dev/zero > b", 60, "No space left"),
        ("python -c 'import time; x = 100_000_000 * chr(1); time.sleep(60)'", 50, "64 MiB of memory"),
    ],
)
def test_a_builds_limits(build, seconds, words, monkeypatch):
    monkeypatch.setattr(commands, "BUILD_SPACE_MB", 10)
    monkeypatch.setattr(commands, "BUILD_MEMORY_MB", 64)
    write("bot", {"bot.toml": f'build = "{build}"\nrun = "true"'})
    with pytest.raises(BuildError, match=words):
        program_of("bot", sandbox=True, build_seconds=seconds)


def test_a_build_may_write_a_file_as_large_as_its_space(monkeypatch):
    monkeypatch.setattr(commands, "BUILD_SPACE_MB", 10)
    write("bot", {"bot.toml": """build = "bash -c 'ulimit -f > kib'"\nrun = "cat kib\""""})
    assert says("bot", sandbox=True) == str(10 * 1024)


def old_bubblewrap(monkeypatch):
    """One that says that it is 0.6, and has no --size."""
    script = f"""#!/bin/bash
        [ "$1" = --size ] && echo "bwrap: Unknown option --size" >&2 && exit 1
        grep -qa -e --size "/proc/self/fd/$2" && exit 1
        exec {shutil.which("bwrap")} "$@"
    """
    write("old", {"bwrap": script}).joinpath("bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}/old:{os.environ['PATH']}")


@pytest.mark.parametrize("host", ["this one", "bubblewrap 0.6", "no memfd_create"])
def test_what_a_bot_writes_beside_itself_is_scratch(host, monkeypatch):
    if host == "bubblewrap 0.6":
        old_bubblewrap(monkeypatch)
    if host == "no memfd_create":
        monkeypatch.delattr(os, "memfd_create", raising=False)
        compiled_filter.cache_clear()
    script = 'cd "$(dirname "$0")"; echo more >> logs/a; cat logs/a; wc -c < weights\n'
    script += "head -c 40M /dev/zero > a && echo fits; head -c 30M /dev/zero 2>&- > /tmp/b || echo full"
    program = program_of(
        write("bot", {"bot.sh": script, "logs/a": "old ", "weights": bytes(9 << 20)}), sandbox=True
    )
    for _ in range(2):
        assert output_of(program, sandbox=True).split() == ["old", "more", str(9 << 20), "fits", "full"]


def install_tools(monkeypatch, folder, scripts):
    for name, script in scripts.items():
        write(folder, {name: f"#!/bin/sh\n{script}"}).joinpath(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path(folder).resolve()}/bin:{os.environ['PATH']}")


def test_a_jdk_laid_out_as_by_conda(monkeypatch):
    write("conda", {"conda-meta/history": "", "lib/libz.so": "hello"})
    java = f"cat {Path.cwd()}/conda/lib/libz.so"
    install_tools(monkeypatch, "conda", {"lib/jvm/bin/java": java, "lib/jvm/bin/javac": ""})
    Path("conda/bin").mkdir()
    for name in ("java", "javac"):
        os.symlink(f"../lib/jvm/bin/{name}", f"conda/bin/{name}")
    assert says(write("bot", {"Main.java": "void main() {}"}), sandbox=True) == "hello"


def test_gos_standard_library_is_compiled_once_and_no_build_can_change_it(monkeypatch):
    go = f"""case "$*" in
        "env GOROOT") echo {Path.cwd()}/go;;
        "build bufio"*) mkdir -p "$GOCACHE/00"; echo compiled $(date +%N) > "$GOCACHE/00/fmt";;
        *) (echo changed > "$GOCACHE/00/fmt") 2>&-; cat "$GOCACHE/00/fmt" > seen;;
    esac"""
    install_tools(monkeypatch, write("go", {"src/fmt/print.go": ""}), {"bin/go": go})
    manifest = 'build = "go build ."\nrun = "cat seen"'
    [seen] = {says(write(name, {"bot.toml": manifest, "a.go": name}), sandbox=True) for name in "ab"}
    assert seen.startswith("compiled")


def test_python_may_be_given_as_a_virtual_environments_folder():
    make_venv("contest", offered="print('hello')")
    python = find_python("contest", on_this_machine=True)
    assert says(write("bot", {"bot.py": "import offered"}), sandbox=True, python=python) == "hello"


def test_a_low_limit_on_open_files_is_passed_on_or_named():
    def under(limit):
        command = ["sh", "-c", f'ulimit -n {limit} && exec "$@"', "sh", sys.executable, "-c"]
        script = "from referee.system.sandbox.bubblewrap import require_sandbox; require_sandbox()"
        return subprocess.run([*command, script], capture_output=True, text=True, cwd=ROOT).stderr

    assert under(100) == ""
    assert "ulimit -n" in under(16)


def test_a_refused_change_of_user_is_explained():
    assert "ordinary user" in cure_for("setpriv: setresuid failed: Operation not permitted")
    assert "namespaces" not in cure_for("setpriv: setresuid failed: Operation not permitted")


def test_one_signal_pauses_all_of_a_bot_and_one_kills_it():
    source = "import os, socket, time\npairs = [socket.socketpair() for _ in range(20)]\nos.fork()\n"
    source += "for n in range(1000): open(f'/tmp/{n}', 'w')\nprint(flush=True)\ntime.sleep(60)"
    program = program_of(write("bot", {"bot.py": source}), sandbox=True)
    read_end, write_end = os.pipe()
    starting = spawn_sandbox(program, None, read_end, write_end, write_end)
    process, group = starting.process, starting.wait()
    with process, open(read_end, "rb") as lines, open(write_end):
        try:
            assert lines.readline() == lines.readline() == b"\n"
            assert kernel_memory(group) >= 1000 * 1024 + 40 * 256 * 1024
            family = psutil.Process(process.pid).children(recursive=True)
            assert [os.getpgid(member.pid) for member in family] == [group] * 3
            os.killpg(group, signal.SIGSTOP)
            wait_until(lambda: all(member.status() == psutil.STATUS_STOPPED for member in family))
        finally:
            os.killpg(group, signal.SIGKILL)
    assert exit_status(process.returncode) == -signal.SIGKILL
    wait_until(lambda: not any(member.is_running() for member in family))


def folder_of(fault):
    return write(
        fault, {"bot.py": (BOTS / f"{fault}.py").read_text(), "plain.py": (BOTS / "plain.py").read_text()}
    )


@pytest.mark.slow
def test_every_kind_of_forfeit():
    kinds = {"spins": "timeout", "illegal": "illegal", "stray_text": "protocol", "grows": "resources"}
    kinds |= {"segfaults": "crash", "closes_stdout": "crash"}
    # A fair clock takes waiting for a core off, so a second is enough on a loaded machine.
    limits = ["--memory", "64M", "--move-time", "1s"]
    referee(
        "run",
        "--sandbox",
        "--bots",
        *map(folder_of, kinds),
        "--matches",
        1,
        "--out",
        "out",
        *SHORT_MATCH,
        *limits,
    )
    [match] = exported("out")
    forfeits = {match["seats"][forfeit["seat"]]: forfeit for forfeit in match["forfeits"]}
    assert {bot: forfeit["kind"] for bot, forfeit in forfeits.items()} == kinds
    assert "SIGSEGV" in forfeits["segfaults"]["detail"]


@pytest.mark.slow
def test_a_bot_does_not_think_on_its_opponents_time():
    slow = "import time\nfrom referee.bot import run\nrun(lambda turn: time.sleep(0.25) or turn.legal[0])"
    ponders = (
        "import threading, time\nfrom referee.bot import run\n"
        "threading.Thread(target=lambda: all(True for _ in iter(int, 1)), daemon=True).start()\n"
        "run(lambda turn: (turn.legal[0], time.process_time()))"
    )
    write(".", {"slow.py": slow, "ponders.py": ponders})
    bots = ["slow.py", "ponders.py", "sample:random"]
    referee("run", "--sandbox", "--bots", *bots, "--matches", 1, "--out", "out", "--strict", *SHORT_MATCH)
    used = [float(line["note"]) for line in exported("out", "--decisions") if line["bot"] == "ponders"]
    assert used[-1] - used[0] < 0.25  # left running, it would have had at least two of the slow moves


def test_no_sandboxed_bot_outlives_a_killed_referee():
    bots = [folder_of("hangs"), "sample:random", "sample:random"]
    with subprocess.Popen([*REFEREE, "run", "--sandbox", "--bots", *bots, *SHORT_MATCH]) as run:

        def family_once_paused():
            try:
                family = psutil.Process(run.pid).children(recursive=True)
                return sum(member.status() == psutil.STATUS_STOPPED for member in family) >= 4 and family
            except psutil.NoSuchProcess:
                return False

        try:
            family = wait_until(family_once_paused, 120)
        finally:
            run.kill()

    def is_dead(member):
        try:
            return member.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_dead, family)))


@pytest.mark.slow
def test_all_six_kits_and_a_numpy_bot_play():
    need("node", "c++", "javac", "rustc", "go")
    packages = make_venv("science")
    for folder in Path(numpy.__file__).parent.parent.glob("numpy*"):
        copy = os.link if folder.stat().st_dev == packages.stat().st_dev else shutil.copy
        shutil.copytree(folder, packages / folder.name, copy_function=copy)
    source = "import numpy\nfrom referee.bot import run\n"
    source += "run(lambda turn: (turn.legal[numpy.eye(1).argmin()], 'science' in numpy.__file__))"
    kits = [ROOT / "sample_bots/kits" / kit for kit in ("python", "javascript", "cpp", "java", "rust", "go")]
    bots = [*kits, write(".", {"net.py": source}) / "net.py"]
    flags = ["--sandbox", "--python", "science/bin/python", "--strict", "--matches", 1, "--out", "out"]
    referee("run", "--bots", *bots, *flags, *SHORT_MATCH, "--jobs", 2)
    decisions = exported("out", "--decisions")
    assert len({line["bot"] for line in decisions}) == 7
    assert {line["note"] for line in decisions if line["bot"] == "net"} == {"True"}


@pytest.mark.parametrize(("tool", "name"), [("ruby", "a.rb"), ("perl", "a.pl")])
def test_other_interpreters_start(tool, name):
    need(tool)
    assert says(write("bot", {name: "print 'hello'"}), sandbox=True).splitlines()[-1] == "hello"


@pytest.mark.parametrize(
    ("bwrap", "words"),
    [(None, "apt install bubblewrap"), ("echo 'bwrap: No permissions' >&2; exit 1", "No permissions")],
)
def test_a_missing_or_refused_bubblewrap_is_named(bwrap, words, monkeypatch):
    if bwrap:
        write(".", {"bwrap": f"#!/bin/sh\n{bwrap}"}).joinpath("bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    with pytest.raises(HostFault, match=words):
        require_sandbox()


def test_there_is_no_silent_fallback():
    environment = os.environ | {"PATH": str(Path.cwd())}
    done = referee("run", "--sandbox", "--bots", *["sample:random"] * 3, status=3, env=environment)
    assert "apt install bubblewrap" in done.stderr


def test_a_sandbox_that_cannot_be_set_up_is_the_hosts_fault():
    program = program_of("sample:random", sandbox=True)
    with pytest.raises(HostFault, match=r"vanished.*build cache"):
        output_of(replace(program, readable=[*program.readable, f"{Path.cwd()}/vanished"]), sandbox=True)
