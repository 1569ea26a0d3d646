"""Runs on a real Dask cluster. Dask is slow to start, so tests share one."""

import contextlib
import dataclasses
import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import distributed
import psutil
import pytest
import trio

from referee import __version__
from referee.bots.spec import resolve_bots
from referee.errors import BadInput, HostFault
from referee.games import load_game
from referee.records.match import Fixture
from referee.records.settings import Limits, Settings
from referee.runs.driver import ExecutorOptions, open_executor
from referee.runs.grade.matches import grading_of
from referee.store.reader import Store
from referee.system.resources import available_cores
from referee.tables.cluster import link
from referee.tables.cluster.executor import ClusterExecutor
from referee.tables.orders import Sitting
from tests.build.index import index  # noqa: F401
from tests.cluster.dask_cluster import Cluster, tls_environment
from tests.support import BOTS, REFEREE, exported, need, referee, wait_until, without_times

pytestmark = pytest.mark.slow

SEED = "a-seed-that-stays-secret"
SHORT = ["--rule", "hand_sizes=3", "--seed", SEED, "--move-time", "none", "--start-time", "none"]
SETTINGS = Settings("oh-well", load_game(hand_sizes=[3]).rules, 3, SEED, Limits(None, 0, None))
PLAIN = (BOTS / "plain.py").read_text().partition("if __name__")[0]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_worker("one", threads=2, nanny=True)  # a nanny sets Dask's own variables
        cluster.add_worker("two", threads=2)
        cluster.wait_for("one", "two")
        with distributed.Client(cluster.address, set_as_default=False) as cluster.client:
            cluster.workers = {w["name"]: at for at, w in cluster.client.scheduler_info()["workers"].items()}
            yield cluster


@pytest.fixture(autouse=True)
def wait_for_every_worker(monkeypatch):
    """Or, on a loaded machine, an executor could begin with only the quicker of the two."""
    monkeypatch.setattr("referee.tables.cluster.executor.PATIENCE_SECONDS", 120)


@contextlib.contextmanager
def altered(cluster, names, change):
    """Make these workers into other machines for a while. `change` gives a patcher of unittest's."""
    workers = [cluster.workers[name] for name in names]
    setup = "import os, sys, referee, referee.tables.cluster.worker; from unittest.mock import patch; "
    cluster.client.run(exec, f"{setup}sys.alteration = {change}; sys.alteration.start()", {}, workers=workers)
    try:
        yield
    finally:
        cluster.client.run(exec, "import sys; sys.alteration.stop()", {}, workers=workers)


def write_bot(path, body="play()"):
    path = Path(path).absolute()
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"{PLAIN}\nimport sys, time\n{body}\n")
    return path


def write_gated_bot(path):
    """While the file `gate` exists, a process hangs in its second match, and leaves its id in `held`."""
    gate, held = Path("gate").absolute(), Path("held").absolute()
    gate.touch()
    held.mkdir()
    return write_bot(
        path,
        f"""ended = []
def wait(turn):
    if ended and os.path.exists({str(gate)!r}):
        open(f"{held}/{{os.getpid()}}", "w").close()
        while os.path.exists({str(gate)!r}):
            time.sleep(0.02)
    return move(turn)
play(wait, on_end=lambda: ended.append(1))""",
    )


def held_processes():
    """Once a gated bot hangs: the bots at its table, and the table."""
    pids = wait_until(lambda: [int(name) for name in os.listdir("held")], 120)
    tables = [psutil.Process(pid).parent() for pid in pids]
    return [*tables, *(bot for table in tables for bot in table.children())]


def are_gone(processes):
    def is_gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


@contextlib.contextmanager
def running(*arguments):
    with open("stderr", "w") as stderr:
        client = subprocess.Popen([*REFEREE, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=stderr)
    try:
        yield client
    finally:
        client.kill()
        client.wait()


def said():
    text = Path("stderr").read_text()
    assert "Traceback" not in text, text
    return text


def stored(folder):
    with Store(Path(folder)) as store:
        return store.count()


def executor_on(cluster, settings=SETTINGS, jobs=None):
    return contextlib.closing(ClusterExecutor(cluster.address, settings, Path.cwd(), jobs))


def three_of(bot):
    return resolve_bots([str(bot)] * 3, Path.cwd(), portable=True)


def play(executors, entrants, sittings=1, matches=1):
    """That many sittings at once in each executor."""
    records, numbers = [], itertools.count(1)

    async def play_all():
        async with trio.open_nursery() as nursery:
            for executor in executors * sittings:
                fixtures = [Fixture(n, n, (0, 1, 2)) for n in itertools.islice(numbers, matches)]
                nursery.start_soon(
                    executor.play, Sitting(dict(enumerate(entrants)), fixtures), records.append
                )

    trio.run(play_all)
    assert sorted(record.number for record in records) == list(range(1, next(numbers)))
    return records


def forfeits(records):
    return [forfeit for record in records for forfeit in record.forfeits]


def test_matches_equal_a_local_runs_and_the_seed_stays_secret(cluster):
    by_hash = write_bot("by_hash.py", "play(lambda turn: move(turn, move=min(turn['legal'], key=hash)))")
    write_bot("built/source.py", "play(lambda turn: move(turn, move=turn['legal'][-1]))")
    Path("built/bot.toml").write_text('build = "cp source.py made.py"\nrun = "python made.py"\n')
    options = ["--bots", by_hash, "built", "sample:random", "--matches", 6, *SHORT]
    referee("run", *options, "--out", "here")
    referee("run", *options, "--out", "there", "--cluster", cluster.address)

    matches = without_times(exported("there"))
    assert matches == without_times(exported("here"))
    assert len(matches) == 6 and not any(match["forfeits"] for match in matches)
    assert list(cluster.folder.glob("*/cache/builds/*/bot/made.py"))
    on_show = [*map(cluster.log, ["scheduler", "one", "two"]), cluster.client.get_events()]
    transitions = cluster.client.run_on_scheduler(lambda dask_scheduler: str(dask_scheduler.transition_log))
    assert "referee-sitting-" in transitions
    assert SEED not in f"{on_show}{transitions}"


def test_bots_get_the_clients_variables_and_not_dasks(cluster, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    names = ["PYTHONHASHSEED", "OMP_NUM_THREADS", "MALLOC_TRIM_THRESHOLD_"]
    bot = write_bot("env.py", f"play(lambda turn: move(turn, note=str([*map(os.getenv, {names})])))")
    with (
        altered(cluster, ["two"], "patch('referee.__version__', 'left out')"),
        executor_on(cluster) as executor,
    ):
        [record] = play([executor], three_of(bot))
    assert set(record.notes.values()) == {"['0', '3', None]"}


def test_files_travel_once_even_across_runs(cluster):
    def uploads():
        events = cluster.client.get_events("all")
        return sum(isinstance(event, dict) and event.get("action") == "scatter" for _, event in events)

    entrants = three_of(write_bot("traveller.py", "play()  # new to both workers"))
    before = uploads()
    for _ in range(2):
        with executor_on(cluster) as executor:
            assert not forfeits(play([executor], entrants, sittings=2))
    assert uploads() - before == 1


def test_two_clients_and_two_workers_share_one_machines_cores(cluster):
    bot = write_bot(
        "slow.py", "play(lambda turn: (time.sleep(0.02), move(turn, note=str(time.monotonic())))[1])"
    )
    one_core = "patch('referee.tables.cluster.worker.available_cores', lambda: 1)"
    with (
        altered(cluster, ["one", "two"], one_core),
        executor_on(cluster) as first,
        executor_on(cluster) as second,
    ):
        assert first.tables == second.tables == 1
        records = play([first, second], three_of(bot), sittings=2)
    spans = sorted(sorted(map(float, record.notes.values())) for record in records)
    assert all(earlier[-1] < later[0] for earlier, later in itertools.pairwise(spans))


def test_jobs_caps_the_tables(cluster):
    with executor_on(cluster) as whole, executor_on(cluster, jobs=1) as capped:
        assert whole.tables == min(4, available_cores())
        assert capped.tables == 1


def test_tables_stay_warm_but_not_for_ever(cluster):
    entrants = three_of(write_bot("child.py", "play(lambda turn: move(turn, note=str(os.getppid())))"))
    with (
        altered(cluster, ["two"], "patch('referee.__version__', 'left out')"),
        executor_on(cluster) as executor,
    ):
        [first] = play([executor], entrants)
        with altered(cluster, ["one"], "patch('referee.tables.cluster.worker.IDLE_SECONDS', 0.1)"):
            [second] = play([executor], entrants)
        assert first.notes[0] == second.notes[0]
        wait_until(lambda: not psutil.pid_exists(int(first.notes[0])))
        assert not forfeits(play([executor], entrants))


def test_a_task_that_runs_twice_delivers_each_match_once(cluster):
    twice = (
        "patch('referee.tables.cluster.worker.carry_out', lambda *given, "
        "once=referee.tables.cluster.worker.carry_out: once(*given) or once(*given))"
    )
    with altered(cluster, ["one", "two"], twice), executor_on(cluster) as executor:
        assert len(play([executor], three_of(write_bot("plain.py")), matches=3)) == 3


def test_a_worker_confines_its_bots_and_hides_the_clients_files(cluster):
    here = Path.cwd()
    tries = f"""
def opens(name, mode):
    try:
        return bool(open(os.path.join({str(here)!r}, name[::-1]), mode))
    except PermissionError:
        return False
names = [("eton", "r"), ("eton", "w"), ("etilqs.nur/tuo", "r"), ("yp.lavir", "r")]
play(lambda turn: move(turn, note=str([opens(*one) for one in names])))"""
    Path("note").touch()
    bots = [write_bot("prying.py", tries), write_bot("rival.py"), "sample:random"]
    referee("run", "--bots", *bots, "--matches", 1, "--out", "out", "--cluster", cluster.address, *SHORT)
    notes = {move["note"] for match in exported("out") for move in match["moves"] if "note" in move}
    assert notes == {"[True, False, False, False]"}


def test_limits_and_the_sandbox_hold_on_a_worker(cluster):
    need("bwrap")
    secret = cluster.folder / "scheduler.json"
    prying = write_bot("prying.py", f"play(lambda turn: move(turn, note=str(os.path.exists('{secret}'))))")
    greedy = write_bot("greedy.py", "play(lambda turn: (b'x' * (200 << 20), time.sleep(60)))")
    settings = dataclasses.replace(SETTINGS, sandbox=True, limits=Limits(None, 0, None, 100))
    with executor_on(cluster, settings) as executor:
        [record] = play(
            [executor], resolve_bots([str(prying), str(prying), str(greedy)], Path.cwd(), portable=True)
        )
    assert set(record.notes.values()) == {"False"}
    assert [(forfeit.seat, forfeit.kind) for forfeit in record.forfeits] == [(2, "resources")]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("patch('referee.__version__', '0.0.1')", f"It has referee 0.0.1, and this is {__version__}"),
        ("patch.dict(sys.modules, referee=None)", "It cannot load the referee (ModuleNotFoundError"),
        ("patch.dict('referee.games.registry.BUILT_IN', clear=True)", "There is no game 'oh-well'"),
        ("patch.dict(os.environ, PATH='')", "sandbox needs"),
    ],
)
def test_a_cluster_of_unfit_workers_is_a_host_fault_that_names_them(cluster, change, reason):
    with altered(cluster, ["one", "two"], change), pytest.raises(HostFault) as fault:
        executor_on(cluster, dataclasses.replace(SETTINGS, sandbox=True))
    for address in cluster.workers.values():
        assert any(address in line and reason in line for line in str(fault.value).splitlines())
    assert SEED not in cluster.log("one") + cluster.log("two") + cluster.log("scheduler")


def test_one_unfit_worker_is_named_and_left_out(cluster, capsys):
    with altered(cluster, ["one"], "patch('referee.__version__', '0.0.1')"), executor_on(cluster) as executor:
        assert not forfeits(play([executor], three_of(write_bot("plain.py")), sittings=2))
    assert f"Worker {cluster.workers['one']} is left out" in capsys.readouterr().err


def test_a_toolchain_that_every_worker_lacks_is_a_host_fault(cluster):
    Path("bot.c").write_text("int main(void) { return 0; }")
    with altered(cluster, ["one", "two"], "patch.dict(os.environ, PATH='')"):
        done = referee("run", "--bots", *["bot.c"] * 3, "--cluster", cluster.address, status=3)
    assert "bot needs cc" in done.stderr
    assert all(address in done.stderr for address in cluster.workers.values())


@pytest.mark.parametrize("lacking", ["one", "two"])
def test_a_bot_plays_only_where_it_starts(cluster, capsys, lacking):
    entrants = three_of(write_bot("needy.py", "assert 'LACKING' not in os.environ\nplay()"))
    with (
        altered(cluster, [lacking], "patch.dict(os.environ, LACKING='a library')"),
        executor_on(cluster) as executor,
    ):
        assert not forfeits(play([executor], entrants, sittings=2))
        if executor.tables > 1:  # or the lacking worker may never be asked
            assert cluster.workers[lacking] in capsys.readouterr().err


def test_a_bot_that_starts_nowhere_is_itself_to_blame(cluster):
    plain, broken = write_bot("plain.py"), write_bot("broken.py", "sys.exit('no weights')")
    entrants = resolve_bots([str(plain), str(broken), str(plain)], Path.cwd(), portable=True)
    with executor_on(cluster) as executor:
        [record] = play([executor], entrants)
        problem = trio.run(executor.try_bot, entrants[1])
    assert [(forfeit.seat, forfeit.kind) for forfeit in record.forfeits] == [(1, "crash")]
    assert "broken did not start" in problem and "no weights" in problem


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_no_bot_outlives_the_client(cluster, number, status):
    bots = [write_gated_bot("gated.py"), *[write_bot("plain.py")] * 2]
    options = [
        "--matches",
        50,
        "--no-duplicate",
        "--jobs",
        1,
        "--out",
        "out",
        "--cluster",
        cluster.address,
        *SHORT,
    ]
    with running("run", "--bots", *bots, *options, "--trust") as client:
        held = held_processes()
        client.send_signal(number)
        assert client.wait(60) == status
    wait_until(lambda: are_gone(held))
    assert ("To go on: referee resume" in said()) == (number == signal.SIGINT)


def test_a_match_arrives_while_its_sitting_goes_on(cluster):
    entrants = dict(enumerate(three_of(write_gated_bot("gated.py"))))
    arrived = []

    def open_the_gate(record):
        arrived.append(record.number)
        Path("gate").unlink(missing_ok=True)

    with executor_on(cluster, dataclasses.replace(SETTINGS, trust=True)) as executor:
        trio.run(executor.play, Sitting(entrants, [Fixture(n, n, (0, 1, 2)) for n in (1, 2)]), open_the_gate)
    assert arrived == [1, 2]


def test_a_run_outlives_its_workers_and_its_scheduler(cluster, tmp_path):
    bots = [write_gated_bot("gated.py"), "sample:random", write_bot("plain.py")]
    options = ["--bots", *bots, "--matches", 10, "--no-duplicate", "--trust", *SHORT]
    with (
        Cluster(tmp_path / "frail") as frail,
        running("run", *options, "--out", "out", "--cluster", frail.address) as client,
    ):
        wait_until(lambda: "Waiting for a worker" in said(), 120)
        first = frail.add_worker("first")
        held = held_processes()
        first.kill()
        wait_until(lambda: are_gone(held))
        shutil.rmtree("held")
        os.mkdir("held")

        frail.add_worker("late")
        held = held_processes()
        frail.scheduler.kill()
        assert client.wait(60) == 3
        assert "Lost the Dask scheduler" in said()
        wait_until(lambda: are_gone(held))

    assert 0 < stored("out") < 10
    os.remove("gate")
    referee("resume", "out", "--cluster", cluster.address)
    referee("run", *options, "--out", "here")
    assert without_times(exported("out")) == without_times(exported("here"))


def test_compare_gives_the_local_verdict(cluster):
    options = ["sample:heuristic", "sample:random", "--max-matches", 4, "--format", "json", *SHORT]
    there = referee("compare", *options, "--out", "there", "--cluster", cluster.address)
    here = referee("compare", *options, "--out", "here")
    assert len({re.sub(r'"mean_move_ms": [^,]+', "", done.stdout) for done in (here, there)}) == 1
    assert stored("there") == 4


@pytest.mark.slow
def test_tune_and_a_gauntlet_give_the_local_results(cluster):
    source = "import os\nfrom referee.bot import run\n"
    Path("it.py").write_text(
        f"{source}run(lambda turn: turn.legal[int(os.getenv('N', 0)) % len(turn.legal)])"
    )
    tune = ["tune", "it.py", "--param", "N=0:3", "--max-matches", 20]
    gauntlet = ["run", "--gauntlet", "it.py,N=1", "--bots", "it.py", "sample:random", "--matches", 3]
    for command in ([*tune, *SHORT], [*gauntlet, *SHORT]):
        assert referee(*command, "--cluster", cluster.address).stdout == referee(*command).stdout


def test_a_league_its_final_and_its_grading_play_on_the_cluster(cluster):
    need("bwrap")
    referee("league", "create", "cup", "--game", "smartmatch", "--table-size", 2, "--move-time", "none")
    for team in ("ann", "bob"):
        bot = write_bot(f"{team}.py", f"play(lambda turn: move(turn, note='{team}'))")
        referee("submit", bot, "--to", "cup", "--name", team)
    referee("league", "play", "cup", "--more", 2, "--cluster", cluster.address)
    referee("league", "final", "cup", "--matches", 2, "--out", "final", "--cluster", cluster.address)
    for folder in ("cup", "final"):
        with Store(Path(folder)) as store:
            assert store.count() == 2 and not store.has_forfeits()
            assert set(store.match(1).notes.values()) == {"ann", "bob"}
    baseline = ["--baseline", "pass=sample:random", "--max-matches", 3]
    referee("league", "grade", "cup", *baseline, "--out", "grades", "--cluster", cluster.address)
    with Store(Path("grades")) as store:
        ann, bob = grading_of(store).teams
        assert store.count() == 9 and not store.has_forfeits()
        assert ann.matches == 3 and ann.results == bob.results
    referee("verify", "grades")


def test_waiting_for_a_worker_can_be_cancelled_from_trio(cluster):
    async def connect_as_a_league_does():
        with trio.move_on_after(0.3) as scope:
            await trio.to_thread.run_sync(executor_on, cluster)
        return scope.cancelled_caught

    never_answers = (
        "patch('referee.tables.cluster.worker.probe', lambda *given: __import__('asyncio').sleep(5))"
    )
    with altered(cluster, ["one", "two"], never_answers):
        assert trio.run(connect_as_a_league_does)


def test_tls_comes_from_dasks_own_settings(tmp_path):
    trusted, stranger = tls_environment(tmp_path / "trusted"), tls_environment(tmp_path / "stranger")
    with Cluster(tmp_path / "secure", trusted, "tls") as secure:
        secure.add_worker("one")
        assert secure.address.startswith("tls://")
        run = ["run", "--bots", *["sample:random"] * 3, "--matches", 1, *SHORT, "--cluster", secure.address]
        referee(*run, "--out", "out", env=os.environ | trusted)
        refused = referee(*run, env=os.environ | stranger, status=3)
    assert stored("out") == 1
    assert "distributed.comm.tls" in refused.stderr


@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_scheduler_is_a_host_fault(monkeypatch, listening):
    monkeypatch.setattr(link, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:  # but never answering
            held.listen()
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(HostFault, match=f"Cannot reach a Dask scheduler at {address}"):
            ClusterExecutor(address, SETTINGS, Path.cwd(), None)


@pytest.mark.parametrize(
    "address", ["", "127.0.0.1", "tcp://127.0.0.1:port", "tcp://127.0.0.1:99999", "no://x"]
)
def test_a_malformed_address_is_bad_input(address):
    with pytest.raises(BadInput, match="tcp://HOST:PORT"):
        ClusterExecutor(address, SETTINGS, Path.cwd(), None)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(BadInput, match=r"pip install .*\[cluster\]"):
        open_executor(SETTINGS, Path.cwd(), ExecutorOptions(cluster=""))


def test_a_worker_gets_the_versions_that_the_run_has_stored(index, tmp_path):  # noqa: F811
    index.wheel("word", "1.0", "WORD = 'first'")
    write_bot("mine/bot.py", "import word\nplay(lambda turn: move(turn, note=word.WORD))")
    Path("mine/requirements.txt").write_text("word")
    with Cluster(tmp_path) as own:
        own.add_worker("one", threads=1)
        own.wait_for("one")
        where = ["--cluster", own.address]
        referee("run", "--bots", *["mine"] * 3, "--matches", 1, *SHORT, "--out", "run", *where)
        index.wheel("word", "2.0", "WORD = 'second'")
        shutil.rmtree(os.environ["REFEREE_CACHE"])
        referee("resume", "run", "--matches", 2, *where)
    assert {(line["match"], line["note"]) for line in exported("run", "--decisions")} == {
        (1, "first"),
        (2, "first"),
    }
