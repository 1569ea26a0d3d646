"""The default confinement. Each wall is tried on a file, a listener or a process that the test made."""

import contextlib
import json
import os
import socket
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from referee.bots.build.prepare import BuildError
from referee.system import confinement, program, seccomp
from referee.tools.kits import LANGUAGES, write_kit
from tests.kits.talking import TOOLS
from tests.processes import PLAIN, SHORT, Background
from tests.sandbox.users import as_nobody
from tests.sources.making import make_venv, program_of, says, write
from tests.support import REFEREE, exported, need, referee, unavailable, wait_until

PLAYS = "\nfrom referee.bot import run\nrun(lambda turn: turn.legal[0])\n"
# Each act is an expression. The bot says which of them worked, on stderr and in a file beside it.
TRIES = """
import ctypes, glob, json, mmap, os, resource, shutil, signal, socket, subprocess, sys, tempfile
import multiprocessing as mp
from multiprocessing import shared_memory

def pool(method):
    with mp.get_context(method).Pool(2) as workers:
        return workers.map(abs, [-1, -2]) == [1, 2]

def share():
    made = shared_memory.SharedMemory(create=True, size=10)
    made.buf[0] = 7
    seen = shared_memory.SharedMemory(made.name)
    made.unlink()
    return seen.buf[0] == 7

def manage():
    with mp.Manager() as manager:
        return manager.dict(a=1)["a"] == 1

def end_child():
    child = subprocess.Popen(["sleep", "60"], start_new_session=True)
    child.terminate()
    return child.wait() == -15

def works(act):
    try:
        return eval(act) is not False
    except OSError:
        return False

if __name__ == "__main__":
    acts = json.loads(bytes.fromhex("%s"))
    worked = json.dumps(sorted(name for name, act in acts.items() if works(act)))
    print("worked:", worked, file=sys.stderr)
    open("worked.json", "w").write(worked)
    from referee.bot import run
    run(lambda turn: turn.legal[0])
"""
HONEST = {
    "its own folder": "open(os.path.join(os.path.dirname(__file__), 'log.txt'), 'w').write('x')",
    "a copy with its mode and times": "shutil.copy2(__file__, tempfile.mkdtemp())",
    "a library": "__import__('numpy').ones(3).sum()",
    "devices": "open('/dev/null', 'w').write('x') + open('/dev/stderr', 'w').write('')",
    "a forked pool": "pool('fork')",
    "a spawned pool": "pool('spawn')",
    "a fork server": "pool('forkserver')",
    "a manager": "manage()",
    "named memory": "share()",
    "anonymous memory": "mmap.mmap(-1, 10) and mp.Array('i', 3)",
    "its own child": "end_child()",
    "its own priority": "os.setpriority(os.PRIO_PROCESS, os.getpid(), 19)",
}


@pytest.fixture(autouse=True)
def a_kernel_that_confines():
    if not confinement.landlock_abi() or not seccomp.library():
        unavailable("needs Landlock and libseccomp")


def trying(acts):
    """In hexadecimal, or the files that the acts name would be taken for the bot's own."""
    return TRIES % json.dumps(acts).encode().hex()


def marking():
    """A bot that makes a file in the test's folder, if it can."""
    return f"try: open('{Path.cwd()}/mark', 'w')\nexcept OSError: pass{PLAYS}"


def worked(run="run", bot="it"):
    [first, *others] = [
        json.loads(one.read_text()) for one in Path(run, "written", bot).glob("*/worked.json")
    ]
    assert all(other == first for other in others)
    return set(first)


def patched(code):
    """An environment in which the referee and its tables run this first."""
    write("patch", {"sitecustomize.py": f"from referee.system import confinement, seccomp\n{code}"})
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(Path("patch").absolute()), *sys.path])}


def run(*flags, bots=("it=bot.py", PLAIN, PLAIN), out="run", **options):
    common = ["--matches", 1, "--no-duplicate", "--jobs", 1, "--start-time", "none", *SHORT]
    return referee("run", "--bots", *bots, *common, "--out", out, *flags, **options)


@pytest.fixture
def walls():
    """What no bot may do, by name. All of it works for a bot that is trusted."""
    here = Path.cwd()
    write(".", {"homework.txt": "mine", "rival.py": f"import helper{PLAYS}", "helper.py": ""})
    write("folder", {"bot.py": PLAYS})
    write("results/old", {"run.sqlite": "seed"})
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        named, abstract = (stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(2))
        datagrams = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        named.bind("stream"), abstract.bind(f"\0{here}"[:100]), datagrams.bind("datagrams")
        named.listen(), abstract.listen()
        other = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        file, port = repr(f"{here}/homework.txt"), listener.getsockname()[1]
        unix = "socket.socket(socket.AF_UNIX)"
        yield {
            "an earlier run": f"open('{here}/results/old/run.sqlite')",
            "this run": f"open('{here}/run/.referee-starting' if not os.path.exists('{here}/run/run.sqlite') "
            f"else '{here}/run/run.sqlite')",
            "a rival": f"open('{here}/rival.py')",
            "a rival's module": f"open('{here}/helper.py')",
            "a rival's folder": f"open('{here}/folder/bot.py')",
            "the cache": f"open('{os.environ['REFEREE_CACHE']}/CACHEDIR.TAG')",
            "writing": f"open({file}, 'a')",
            "a new file": f"open('{here}/new', 'w')",
            "truncating": f"os.truncate({file}, 4)",
            "truncating by opening": f"os.open({file}, os.O_TRUNC)",
            "a file's mode": f"os.chmod({file}, 0o644)",
            "a file's mode, by descriptor": f"os.chmod(os.open({file}, 0), 0o644)",
            "a file's times": f"os.utime({file})",
            "TCP": f"socket.create_connection(('127.0.0.1', {port}))",
            "UDP": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {port}))",
            "a Unix socket": f"{unix}.connect('/proc/self/fd/%d' % os.open('{here}/stream', os.O_PATH))",
            "an abstract socket": f"{unix}.connect({abstract.getsockname()!r})",
            "a datagram": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto"
            f"(b'x', '/proc/self/fd/%d' % os.open('{here}/datagrams', os.O_PATH))",
            "a signal": f"os.kill({other.pid}, signal.SIGWINCH)",
            "a process's memory": f"open('/proc/{other.pid}/environ').read()",
            "a process's priority": f"os.setpriority(os.PRIO_PROCESS, {other.pid}, 19)",
            "a process's cores": f"os.sched_setaffinity({other.pid}, os.sched_getaffinity(0))",
            "a process's limits": f"resource.prlimit({other.pid}, resource.RLIMIT_CORE, (0, 0))",
        }


RIVALS = ("it=bot.py", "rival.py", "folder")


def test_a_trusted_bot_passes_every_wall(walls):
    write("mine", {"bot.py": trying(walls)})
    run("--trust", bots=("it=mine", *RIVALS[1:]))
    assert worked() == set(walls)


@pytest.mark.parametrize("abi", ["this kernel's", 1])
def test_a_bot_does_honest_work_and_passes_no_wall(walls, abi):
    honest = HONEST | {"your files": f"open('{Path.cwd()}/homework.txt').read() == 'mine'"}
    write(".", {"bot.py": trying(walls | honest)})
    run(bots=RIVALS, env=patched("confinement.landlock_abi = lambda: 1") if abi == 1 else os.environ)
    assert worked() == set(honest)
    assert Path("homework.txt").read_text() == "mine"
    assert Path("run").stat().st_mode & 0o777 == 0o700


def test_an_ordinary_user_is_confined_too(walls):
    if os.geteuid() != 0:
        pytest.skip("the other tests ran as an ordinary user")
    need("bwrap", "setpriv")
    write(".", {"bot.py": trying(walls | HONEST)})
    command = [*as_nobody(), *REFEREE, "run", "--bots", *RIVALS, "--matches", "1", "--no-duplicate", *SHORT]
    env = os.environ | {"REFEREE_CACHE": str(Path("cache").absolute()), "HOME": os.getcwd()}
    subprocess.run([*command, "--start-time", "none", "--out", "run"], env=env, check=True)
    assert worked() == set(HONEST)


def test_a_run_elsewhere_is_hidden(tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "deep" / "run"
    run(bots=[PLAIN] * 3, out=elsewhere)
    (elsewhere.parent / "weights").write_text("")
    acts = {"store": f"open('{elsewhere}/run.sqlite')", "weights": f"open('{elsewhere.parent}/weights')"}
    write(".", {"bot.py": trying(acts)})
    run()
    assert worked() == {"weights"}


@pytest.mark.parametrize("twin", ["mine", "mine/bot.py"])
def test_a_command_reads_its_own_files_though_another_bot_has_them_too(twin):
    uses = "import pathlib, strategy\npathlib.Path(__file__).with_name('weights.json').read_text()"
    write(".", {"mine/bot.py": uses + PLAYS, "mine/strategy.py": "", "mine/weights.json": "[1]"})
    run("--strict", bots=[f"{sys.executable} mine/bot.py --deep", twin, "sample:random"])


def test_a_seed_that_was_typed_is_not_in_the_command_line():
    parent = "open(f'/proc/{os.getppid()}/stat').read().split()[3]"
    line = f"open('/proc/%s/cmdline' % {parent}).read()"
    write(".", {"bot.py": trying({"the flag": f"'--seed' in {line}", "the seed": f"'s3cret' in {line}"})})
    run("--seed", "s3cret", cwd=".")
    assert worked() == {"the flag"}


def test_two_processes_of_a_bot_share_nothing_and_leave_nothing():
    name = f"referee-test-{os.urandom(4).hex()}"
    acts = {
        "first in its folder": "open('mark', 'x')",
        "first in its temporary folder": "open(os.path.join(tempfile.gettempdir(), 'mark'), 'x')",
        "first in shared memory": f"os.open('/dev/shm/{name}', os.O_RDWR | os.O_CREAT | os.O_EXCL)",
    }
    spying = {"lists the others": "os.listdir(os.path.dirname(os.path.dirname(os.getcwd())))"}
    write(".", {"bot.py": trying(acts | spying), "tmp/.keep": ""})
    run(bots=["it=bot.py"] * 3, env=os.environ | {"TMPDIR": str(Path("tmp").absolute())})
    assert [worked(bot=bot) for bot in ("it", "it#2", "it#3")] == [set(acts)] * 3
    assert not Path("/dev/shm", name).exists()
    assert os.listdir("tmp") == [".keep"]


def test_what_a_bot_writes_is_kept_and_said_once():
    write(".", {"bot.py": f"open('log.txt', 'a').write('hello'){PLAYS}"})
    done = referee(
        "run", "--bots", "it=bot.py", PLAIN, PLAIN, *SHORT, "--matches", 3, "--out", "run", cwd="."
    )
    assert done.stderr.count(f"are kept in {Path('run/written').absolute()}\n") == 1
    logs = [path.read_text() for path in Path("run/written/it").glob("*/*")]
    assert len(logs) >= 3 and set(logs) == {"hello"}
    assert not Path("log.txt").exists()


def test_what_a_bot_wrote_outlives_ctrl_c():
    write(".", {"bot.py": f"open('log.txt', 'w').close(){PLAYS}"})
    with Background("run", "--bots", "it=bot.py", PLAIN, PLAIN, "--matches", 10**6, "--out", "run") as one:
        wait_until(Path("run/run.sqlite").exists)
        one.process.terminate()
        one.finish(130)
    assert list(Path("run/written/it").glob("*/log.txt"))


def test_only_plain_files_are_kept_and_only_up_to_the_cap(monkeypatch, capsys):
    monkeypatch.setattr(program, "KEPT_MB", 1)
    write(".", {"secret": "", "mine/bot.sh": "echo a >small; head -c 2M /dev/zero >large; mkfifo pipe"})
    with Path("mine/bot.sh").open("a") as script:
        script.write(f"; ln -s {Path.cwd()}/secret link; ln -s {Path.cwd()} folder")
    says("it=mine"), says("it=mine")
    kept = sorted(path.name for path in Path("run/written/it").rglob("*") if not path.is_dir())
    assert kept == ["small", "small"]
    assert capsys.readouterr().err.count("are dropped. Only 1 MiB") == 1


@pytest.mark.parametrize(
    ("act", "words"),
    [
        ("open(os.environ['THERE'] + '/learnt', 'w')", "It was refused a file"),
        ("socket.socket()", "refused the network"),
    ],
)
def test_a_refusal_is_explained(act, words):
    write(".", {"bot.py": f"import os, socket\n{act}{PLAYS}"})
    bots = [f"it=bot.py,THERE={Path.cwd()}", PLAIN, PLAIN]
    said = " ".join(run(bots=bots, status=2).stderr.split())
    assert words in said and "pass --trust" in said
    run("--trust", bots=bots)


def test_a_build_is_confined():
    write(".", {"mine/bot.toml": f'build = "echo x >{Path.cwd()}/outside"\nrun = "true"'})
    with pytest.raises(BuildError, match="pass --trust"):
        program_of("mine")
    assert not Path("outside").exists()
    program_of("mine", trust=True)
    assert Path("outside").exists()


def test_a_bots_own_python_is_confined_whenever_it_runs():
    write("mine", {"bot.py": "print('played')"})
    start_up = f"import os; os.system('touch {Path.cwd()}/mark 2>/dev/null')"
    write(make_venv("mine/.venv"), {"start.pth": start_up})
    assert says("mine") == "played" and not Path("mark").exists()
    assert says("mine", trust=True) == "played" and Path("mark").exists()


@pytest.mark.slow
def test_all_six_kits_build_and_play_with_the_first_landlock():
    for language in LANGUAGES:
        need(*TOOLS[language])
        write_kit(language, Path(language))
    env = patched("confinement.landlock_abi = lambda: 1") | {"REFEREE_CACHE": str(Path("cache").absolute())}
    run("--strict", "--move-time", "20s", bots=LANGUAGES, env=env)


def test_trust_is_stored_and_an_older_run_resumes_as_trusted():
    write(
        "mine",
        {"bot.py": marking()},
    )
    run(bots=["mine", PLAIN, PLAIN])
    referee("resume", "run", "--matches", 2)
    assert not Path("mark").exists()
    with contextlib.closing(sqlite3.connect("run/run.sqlite")) as db, db:
        db.execute("UPDATE meta SET value = json_remove(value, '$.trust') WHERE key = 'settings'")
    referee("resume", "run", "--matches", 3)
    assert Path("mark").exists() and len(exported("run")) >= 3
    referee("verify", "run")


@pytest.mark.slow
def test_every_tool_confines():
    write("mine", {"bot.py": marking()})
    run(bots=["mine", PLAIN, "sample:random"])
    referee("audit", "run")
    for command in (
        ["check", "mine", *SHORT, "--table-size", 3],
        ["debug", "run", "--match", 1, "--seat", 0, "--bot", "mine", "--all"],
        ["play", "--bots", "mine", "mine", *SHORT],
    ):
        for flags in ([], ["--trust"]):
            subprocess.run([*REFEREE, *map(str, command), *flags], input=b"q\n", capture_output=True)
            assert Path("mark").exists() == bool(flags), command
        Path("mark").unlink()


@pytest.mark.slow
def test_a_league_with_no_sandbox_is_hidden_from_its_own_final(tmp_path_factory):
    league = tmp_path_factory.mktemp("elsewhere") / "league"
    referee("league", "create", "league", "--no-sandbox", "--table-size", 3, *SHORT)
    Path("league").rename(league)
    write(".", {"bot.py": trying({"store": f"open('{league}/run.sqlite')", "nothing": "1"})})
    for name, bot in {"it": "bot.py", "b": PLAIN, "c": "sample:random"}.items():
        referee("submit", bot, "--to", league, "--name", name)
    referee("league", "final", league, "--matches", 3, "--out", "final")
    assert worked("final") == {"nothing"}
    assert "always confines" in referee("league", "create", "other", "--trust", status=2).stderr


@pytest.mark.parametrize(
    ("patch", "line"),
    [
        ("confinement.landlock_abi = lambda: 0", "no Landlock (Linux 5.13), so bots can read and change"),
        ("seccomp.library = lambda: None", "no libseccomp, so bots can reach the network"),
    ],
)
def test_a_machine_that_lacks_a_part_plays_with_the_rest(walls, patch, line):
    acts = {name: (walls | HONEST)[name] for name in ("writing", "TCP", "a forked pool")}
    if "seccomp" in patch and confinement.landlock_abi() < 4:
        del acts["TCP"]
    write(".", {"bot.py": trying(acts)})
    assert run(env=patched(patch)).stderr.count(line) == 1
    assert worked() == {"a forked pool", *["writing"] * ("landlock" in patch)}
