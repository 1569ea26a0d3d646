import contextlib
import hashlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from referee.records.replay import Replay
from referee.store.packing import squeeze, unsqueeze
from referee.store.reader import Store
from tests.support import BOTS, referee

SEED_HASH = hashlib.sha256(b"audit").hexdigest()


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    bots = ["sample:random", "sample:heuristic", BOTS / "illegal.py"]
    referee("run", "--bots", *bots, "--matches", 6, "--seed", "audit", "--out", folder)
    return folder


def alter(honest, statement, *values):
    shutil.copytree(honest, "run")
    with contextlib.closing(sqlite3.connect("run/run.sqlite")) as db, db:
        assert db.execute(statement, values).rowcount > 0
    return referee("verify", "run", status=1).stdout


def test_an_honest_run_verifies_against_its_own_seed_hash_alone(honest):
    assert referee("verify", honest, "--seed-hash", SEED_HASH.upper()).stdout.startswith("Verified 6 matches")
    assert "not the one announced" in referee("verify", honest, "--seed-hash", 64 * "0", status=1).stdout


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("UPDATE seats SET score = score + 1 WHERE match >= 4 AND seat = 0", "4 was altered: its moves give"),
        ("UPDATE seats SET place = 1 WHERE match = 2", "2 was altered: its moves give"),
        ("UPDATE seats SET bot = (bot + 1) % 3 WHERE match = 3", "3 was altered: its board or seating"),
        ("UPDATE seats SET forfeit = 0 WHERE match = 5", "5 was altered: what the table reads"),
        ("UPDATE seats SET score = 'many' WHERE match = 5", "5 was altered"),
        ("DELETE FROM forfeits WHERE match = 5", "5 was altered: move"),
        ("UPDATE forfeits SET detail = 'did nothing' WHERE match = 6", "6 was altered: it does not have its"),
        ("UPDATE matches SET play = x'00' WHERE number = 2", "2 was altered: its record cannot be read"),
        ("DELETE FROM seats WHERE match = 3", "3 was altered"),
        ("UPDATE bots SET name = 'zebra' WHERE name = 'random'", "1 was altered"),
        ("UPDATE meta SET value = replace(value, 'audit', 'other') WHERE key = 'settings'", "1 was altered"),
    ],
)
def test_the_first_altered_match_is_named(honest, statement, finding):
    assert alter(honest, statement).startswith(f"Match {finding}")


def test_an_altered_move_is_found_even_if_it_is_legal(honest):
    with Store(honest) as store:
        record = store.match(3)
        replay = Replay(store.settings, record)
        next(replay.steps())
        other_bid = next(bid for bid in replay.state.legal() if bid != record.moves[0])
    with contextlib.closing(sqlite3.connect(honest / "run.sqlite")) as db:
        play = unsqueeze(db.execute("SELECT play FROM matches WHERE number = 3").fetchone()[0])
    play[0][0] = other_bid
    assert alter(honest, "UPDATE matches SET play = ? WHERE number = 3", squeeze(play)).startswith(
        "Match 3 was"
    )


@pytest.mark.parametrize("number", [2, 6])
def test_a_match_removed_from_a_finished_run_is_missed(honest, number):
    shutil.copytree(honest, "run")
    with contextlib.closing(sqlite3.connect(Path("run/run.sqlite"))) as db, db:
        for table, column in [("matches", "number"), ("seats", "match"), ("forfeits", "match")]:
            db.execute(f"DELETE FROM {table} WHERE {column} = ?", [number])
    assert referee("verify", "run", status=1).stdout.startswith(f"Match {number} was removed")
