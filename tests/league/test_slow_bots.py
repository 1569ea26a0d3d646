"""A league's share of its tables for a slow bot, in the real loop, with pretend tables on a mock clock."""

import pytest
import trio
import trio.testing

from referee.league.host import hosting
from referee.league.matches import LeagueMatches
from referee.records.match import MatchRecord
from referee.runs.loop import play_matches
from referee.tables.orders import TableTime
from tests.league.leagues import new_league
from tests.runs.in_process import ONE_DEAL

MATCH_SECONDS = 0.1
SLOW = 1  # the first team's entry


class PretendTables:
    sitting_seconds = 0.5

    def __init__(self, tables, held_by_slow):
        self.tables, self.held_by_slow = tables, held_by_slow
        self.begun = []

    async def play(self, sitting, deliver):
        began = trio.current_time()
        for fixture in sitting.fixtures:
            self.begun.append((trio.current_time(), fixture))
            held = dict.fromkeys(fixture.seats, MATCH_SECONDS / 10)
            await trio.sleep(MATCH_SECONDS)
            for _ in range(round(2 * self.held_by_slow()) if SLOW in held else 0):
                await trio.sleep(0.5)
                held[SLOW] += 0.5
                deliver(TableTime(held))
            deliver(MatchRecord(*fixture, *[[]] * 8, {}, []))
            deliver(TableTime(held))
            if trio.current_time() - began > sitting.seconds:
                break


class NoStore:
    settings = ONE_DEAL

    def add(self, record):
        pass

    def commit(self):
        pass


@pytest.fixture
def host(monkeypatch):
    async def at_once(work, *arguments):  # a mock clock would run on while a thread works
        return work(*arguments)

    monkeypatch.setattr(trio.to_thread, "run_sync", at_once)
    league = new_league("abcdefgh", matches_per_bot=1_000_000)

    def host(tables, seconds, meanwhile=trio.sleep_forever):
        async def main():
            await source.refresh()
            with trio.move_on_after(seconds):
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(meanwhile)
                    await play_matches(source, tables, NoStore(), lambda record: None)

        with hosting(league) as store:
            source = LeagueMatches(league, store)
            trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))
        return tables.begun

    host.league = league
    return host


@pytest.mark.parametrize(
    ("tables", "held_by_slow"),
    [
        pytest.param(2, lambda: 9, id="always"),
        pytest.param(2, lambda: 60 if trio.current_time() > 2 else 0, id="quick at first"),
        pytest.param(2, lambda: 0.5, id="a little"),
        pytest.param(1, lambda: 2, id="one table"),
    ],
)
def test_the_others_keep_two_fifths_of_their_pace(host, tables, held_by_slow):
    begun = host(PretendTables(tables, held_by_slow), 30)
    late = [fixture for moment, fixture in begun if moment > 5]
    assert len(late) >= 0.4 * tables * 25 / MATCH_SECONDS
    assert sum(SLOW in fixture.seats for _, fixture in begun) >= 3, "the slow bot plays too"
    assert len({fixture.board for _, fixture in begun}) == len(begun)


class TablesThatStick(PretendTables):
    """Each bot of `turns` holds every table for good, from its moment on, and is noticed 2 s later."""

    def __init__(self, turns):
        super().__init__(2, lambda: 0)
        self.turns = turns

    async def play(self, sitting, deliver):
        slow = [bot for bot in sitting.entrants if trio.current_time() >= self.turns.get(bot, 99)]
        while slow:
            await trio.sleep(2)
            deliver(TableTime(dict.fromkeys(slow, trio.current_time())))
        await super().play(sitting, deliver)


def test_a_second_slow_bot_does_not_take_the_spare_tables_for_good(host):
    begun = host(TablesThatStick({2: 1, 3: 8}), 25)
    assert sum(moment > 15 for moment, _ in begun) >= 0.4 * 2 * 10 / MATCH_SECONDS


def test_a_removed_bot_leaves_after_its_current_match(host):
    async def remove():
        await trio.sleep(4)
        host.league.remove("a")

    begun = host(PretendTables(2, lambda: 3), 12, remove)
    assert 3 < max(moment for moment, fixture in begun if SLOW in fixture.seats) < 4.5
