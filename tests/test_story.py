import re

import pytest

from benchmarks import boards
from referee.errors import BadInput
from referee.games import load_game
from referee.records.replay import Replay
from referee.records.settings import Settings
from referee.records.story import deal_span, story

NAMES = ["a", "b", "c", "d"]
SMARTMATCH = Settings("smartmatch", load_game("smartmatch").rules, 4, "story")


def played(settings):
    return boards.play(settings, boards.load_bot(), 1)[0]


def numbered(lines):
    return {int(line[:4]): line[5:] for line in lines if re.fullmatch(r" *\d+", line[:4])}


@pytest.mark.parametrize("names", [NAMES, [name * 20 for name in NAMES]])
def test_a_line_begins_with_the_index_of_its_first_move(names):
    record = played(boards.OH_WELL)
    lines = story(boards.OH_WELL, record, names, None, deal=2)
    assert numbered(lines).keys() >= set(range(56, 112, 4))
    for at, line in numbered(lines).items():
        first_move = re.search(r"\b([a-d]+) (\w+)", line).groups()
        assert first_move == (names[record.movers[at]], record.moves[at])
    assert max(map(len, lines[1:])) <= 100


def test_smartmatch_moves_are_numbered_too():
    record = played(SMARTMATCH)
    lines = story(SMARTMATCH, record, NAMES, None, deal=1)
    assert len(numbered(lines)) > len(record.moves) / 2
    for at, line in numbered(lines).items():
        assert line.startswith(NAMES[record.movers[at]])


def test_the_deals_together_are_the_whole_story_and_keep_their_notes():
    record = played(boards.OH_WELL)
    record.notes.update({55: "last of deal 1", 56: "first of deal 2"})
    count = len(Replay(boards.OH_WELL, record).finish().parts())
    deals = [story(boards.OH_WELL, record, NAMES, None, deal)[2:] for deal in range(1, count + 1)]
    told = [line for deal in deals for line in deal]
    assert story(boards.OH_WELL, record, NAMES, None)[2 : 2 + len(told)] == told
    assert deals[1][1].startswith("Deal 2:")
    assert "last of deal 1" in "".join(deals[0]) and "first of deal 2" in "".join(deals[1])
    assert deal_span(boards.OH_WELL, record, 2).moves == range(56, 112)
    with pytest.raises(BadInput, match=f"no deal 99. It had {count} deals"):
        story(boards.OH_WELL, record, NAMES, None, 99)
