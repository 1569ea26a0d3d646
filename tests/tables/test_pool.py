"""Bots that wait at a table between their matches."""

import contextlib
from collections import defaultdict
from pathlib import Path

import psutil
import pytest
import trio

from referee.bots.spec import resolve_bots
from referee.games import load_game
from referee.records.match import Fixture
from referee.records.settings import Limits, Settings
from referee.tables.executor import LocalExecutor
from referee.tables.orders import Sitting
from tests.processes import write_bot
from tests.support import wait_until

TELLS_ITS_ID = """
import os, plain
def on_end():
    with open("ends", "a") as file:
        print(os.getpid(), file=file)
plain.play(lambda turn: plain.move(turn, note=str(os.getpid())), on_end=on_end)
"""


@contextlib.contextmanager
def table_of(bots, *, tables=1, move_ms=30_000):
    """Gives the executor, and a function that plays (board, seats) and gives each match's process ids."""
    limits = Limits(move_ms, 0, 60_000)
    settings = Settings("oh-well", load_game(hand_sizes=[1]).rules, 3, "seed", limits, trust=True)
    entrants = resolve_bots([str(write_bot("bot.py", TELLS_ITS_ID))] * bots, Path.cwd(), portable=False)

    def play(*matches):
        records = []
        fixtures = [Fixture(number, *match) for number, match in enumerate(matches, 1)]
        trio.run(executor.play, Sitting(dict(enumerate(entrants)), fixtures), records.append)
        assert not any(record.forfeits for record in records)
        return [{r.seats[r.movers[at]]: int(note) for at, note in r.notes.items()} for r in records]

    with contextlib.closing(LocalExecutor(settings, Path.cwd(), tables)) as executor:
        yield executor, play


def test_a_process_serves_many_line_ups_but_never_sees_a_board_twice():
    matches = [(1, (0, 1, 2)), (2, (3, 0, 1)), (1, (1, 2, 0)), (2, (0, 1, 3)), (3, (2, 3, 0))]
    with table_of(4) as (executor, play):
        boards_seen = defaultdict(list)
        for (board, _), ids in zip(matches, play(*matches), strict=True):
            for pid in ids.values():
                boards_seen[pid].append(board)
        trio.run(executor.finish)
    assert all(len(boards) == len(set(boards)) for boards in boards_seen.values())
    assert len(boards_seen) == 8
    ends = Path("ends").read_text().split()
    assert sorted(map(int, ends)) == sorted(pid for pid, boards in boards_seen.items() for _ in boards)


@pytest.mark.parametrize("move_ms", [30_000, None])
def test_a_waiting_bot_is_paused_with_or_without_a_clock(move_ms):
    with table_of(3, move_ms=move_ms) as (_, play):
        [ids] = play((1, (0, 1, 2)))
        wait_until(lambda: all(psutil.Process(pid).status() == psutil.STATUS_STOPPED for pid in ids.values()))
        assert play((2, (0, 1, 2))) == [ids]
    assert not any(map(psutil.pid_exists, ids.values()))


def test_without_memory_to_spare_the_least_recently_used_leave():
    with table_of(9, tables=1_000_000) as (_, play):  # so that this table's share is nothing
        first, second, _, again, _ = play(*enumerate([(0, 1, 2), (3, 4, 5), (0, 1, 2), (0, 1, 2), (6, 7, 8)]))
        wait_until(lambda: not any(map(psutil.pid_exists, second.values())))
        assert again == first and all(map(psutil.pid_exists, first.values()))
