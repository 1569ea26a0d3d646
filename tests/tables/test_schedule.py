import hashlib
import itertools
from collections import Counter

import pytest

from referee.records.entrant import Entrant
from referee.records.settings import Settings
from referee.tables.schedule import default_matches, schedule


def entrants(names):
    return [Entrant(id, name, "sample", name, name, "") for id, name in enumerate(names)]


def fixtures(bots, players, count, duplicate=True):
    settings = Settings("oh-well", {}, players, "seed", duplicate=duplicate)
    return list(itertools.islice(schedule(settings, entrants([f"bot{n:03}" for n in range(bots)])), count))


def spread(counts, keys):
    return max(counts[key] for key in keys) - min(counts[key] for key in keys)


@pytest.mark.parametrize("players", range(2, 8))
def test_in_a_set_every_bot_holds_every_seat(players):
    played = fixtures(players + 2, players, 10 * players)
    assert [fixture.number for fixture in played] == list(range(1, 10 * players + 1))
    for board in range(1, 11):
        seatings = [fixture.seats for fixture in played if fixture.board == board]
        assert len(seatings) == players
        assert len({(seat, bot) for seats in seatings for seat, bot in enumerate(seats)}) == players**2
        assert len({frozenset(seats) for seats in seatings}) == 1


@pytest.mark.parametrize(("bots", "players"), [(3, 3), (4, 4), (5, 5), (6, 6), (7, 7), (6, 4), (10, 4)])
def test_who_sits_after_whom_is_balanced(bots, players):
    sets = fixtures(bots, players, 60, duplicate=False)
    after = Counter((f.seats[seat - 1], f.seats[seat]) for f in sets for seat in range(players))
    assert spread(after, list(itertools.permutations(range(bots), 2))) <= (2 if bots == players else 3)


@pytest.mark.parametrize(("bots", "players", "sets"), [(5, 4, 100), (8, 4, 200), (9, 3, 200), (100, 4, 2500)])
def test_many_bots_play_and_meet_equally(bots, players, sets):
    played, met = Counter(), Counter()
    for fixture in fixtures(bots, players, sets, duplicate=False):
        played.update(fixture.seats)
        met.update(itertools.combinations(sorted(fixture.seats), 2))
        assert spread(played, range(bots)) <= 1
    assert spread(met, list(itertools.combinations(range(bots), 2))) <= 4


def test_the_order_of_the_bots_changes_nothing():
    def seated(names):
        drawn = schedule(Settings("oh-well", {}, 3, "seed"), entrants(names))
        return [[names[bot] for bot in fixture.seats] for fixture in itertools.islice(drawn, 30)]

    assert seated("abcde") == seated("dbeac")


def test_the_schedule_never_changes_as_stored_runs_depend_on_it():
    drawn = [tuple(f) for shape in [(3, 3), (7, 7), (11, 4)] for f in fixtures(*shape, 140)]
    assert hashlib.sha256(repr(drawn).encode()).hexdigest()[:16] == "bb76dd7e51937be6"


@pytest.mark.parametrize(("bots", "players", "matches"), [(3, 3, 60), (7, 7, 63), (5, 4, 80), (100, 4, 1500)])
def test_the_default_is_whole_sets_and_about_sixty_a_bot(bots, players, matches):
    assert default_matches(Settings("oh-well", {}, players, "seed"), bots) == matches
