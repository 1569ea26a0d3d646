from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from referee.games import RuleError, find_game, load_game
from referee.games.smartmatch.cards import paints_for
from tests.games.support import finished
from tests.support import ROOT, referee

DECK = """\
# Our club's deck: 110 kr at most
colors = ["rød", "blå", "grønn"]
amounts = [5, 10, 20, 110, 1000]
bags = ["rød-10"]
dragons = ["skip", "draw"]
"""
CARDS = [
    *("rød-5", "rød-10-bag", "rød-20", "rød-110", "rød-1000"),
    *(f"{color}-{amount}" for color in ("blå", "grønn") for amount in (5, 10, 20, 110, 1000)),
    *("dragon-draw", "dragon-skip"),
]


def read(data):
    data = data.encode() if isinstance(data, str) else data
    return find_game("smartmatch").read_rules({"deck": "club.toml"}, lambda path: data)


@pytest.mark.parametrize(
    "data",
    [
        DECK,
        DECK.encode("utf-8-sig"),
        DECK.encode("utf-16"),
        DECK.encode("cp1252"),
        DECK.replace("\n", "\r\n"),
        DECK.replace("\n", "\r"),
        DECK.upper(),
        DECK.title(),
        DECK.replace("å", "a\u030a"),
        DECK.replace('"skip"', "“skip”").replace(" = ", "\u00a0= "),
        DECK.replace("110, 1000", "110 kr, 1 000 KR"),
        DECK.replace("20, 110, 1000", "20kr, kr 110, kr. 1000,"),
        DECK.replace("20, 110, 1000", '"20,-", "110 kr", "1.000 kr"'),
        DECK.replace("5, 10,", "10, 5,"),
        DECK.replace(", ", ","),
        DECK.replace("rød-10", " Rød 10 kr").replace('"skip"', '"dragon-skip"'),
        DECK.replace("rød-10", "rød-10-bag"),
    ],
    ids=lambda data: "",
)
def test_a_deck_is_read_however_it_was_saved(data):
    assert read(data) == {"deck": "custom", "end": "last", "colors": ["rød", "blå", "grønn"], "cards": CARDS}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (DECK.replace("colors", "colours"), "unknown key 'colours'. Did you mean colors?"),
        (DECK.replace('bags = ["rød-10"]', ""), "lacks the key bags. Write bags = [] for none."),
        (DECK.replace('["rød-10"]', '"rød-10"'), "bags is not a list"),
        (DECK.replace("5, 10, 20, 110, 1000", "10, 20"), "too few cards: 2 players need 11"),
        ('colors=["red"]\namounts=[5]\nbags=["red-5"]\ndragons=["skip"]', "only wild cards"),
        (DECK.replace("5, 10", "5, 5 kr, 10"), "amounts lists 5 twice"),
        (DECK.replace("5, 10", "0, 10"), "the amount '0' is not"),
        (DECK.replace("5, 10", '"2,50 kr", 10'), "the amount '2,50 kr' is not"),
        (DECK.replace("1000]", "1.000]"), "amounts holds 1.0"),
        (DECK.replace("1000]", "1,500 kr]"), "1,500 could be one amount or two"),
        (DECK.replace("1000]", "4294967296]"), "from 1 to 1,000,000"),
        (DECK.replace("1000]", "true]"), "amounts holds True"),
        (DECK.replace("5, 10, 20, 110", ", ".join(map(str, range(1, 40)))), "40 amounts. List 1 to 32."),
        (DECK.replace('"rød", "blå", "grønn"', ""), "0 colors. List 1 to 8."),
        (DECK.replace("blå", "light blue"), "'light blue' is not one word"),
        (DECK.replace("blå", "b" * 17), "up to 16 letters"),
        (DECK.replace("blå", "\\u001b[2J"), "is not one word"),
        (DECK.replace("blå", "dragon"), "a word that moves use"),
        (DECK.replace("rød-10", "rød-15"), "the bag 'rød-15' is on no card"),
        (DECK.replace("skip", "skipp"), "Did you mean skip?"),
        ("colors: red, blue", "is not TOML"),
        ("colors = " + "[" * 5000, "is not TOML"),
        ("", "lacks the key colors"),
        (b"PK\3\4\0\0", "is not TOML"),
        (DECK + "#" * 70_000, "over 64 KiB"),
    ],
    ids=lambda value: value[:30] if len(value) < 60 else "",
)
def test_a_deck_that_cannot_be_played_is_refused_with_the_cause(data, cause):
    with pytest.raises(RuleError) as refusal:
        read(data)
    assert cause in str(refusal.value)
    assert str(refusal.value).isprintable()


# Hypothesis takes seconds to index all of Unicode, which st.text() needs by default.
SYNTAX_AND_LETTERS = "[]{}\"'=,.#-+_\\ \t\r\n\0\x1b019aeZø漢\u202e"


@given(st.integers(0, len(DECK)), st.integers(0, 8), st.text(SYNTAX_AND_LETTERS, max_size=4))
def test_a_damaged_deck_is_refused_or_can_be_played(at, cut, text):
    try:
        rules = read(DECK[:at] + text + DECK[at + cut :])
    except RuleError as refusal:
        assert "deck" in str(refusal)
    else:
        assert 1 in finished(find_game("smartmatch")(rules).deal(2)).result().places


def test_a_deck_must_be_large_enough_for_the_table():
    game = find_game("smartmatch")(read(DECK))
    game.check_players(2)
    with pytest.raises(RuleError, match="3 players need 16 that are not wild, and it has 14"):
        game.check_players(3)


@pytest.mark.parametrize("path", ["simpel", ".", "", "a\0b"])
def test_a_file_that_cannot_be_read_is_refused(path):
    with pytest.raises(RuleError, match="The deck file"):
        load_game("smartmatch", deck=path)


def test_the_deck_in_the_docs_is_the_full_deck():
    text = (ROOT / "docs" / "smartmatch.md").read_text().split("```toml")[1].split("```")[0]
    assert read(text)["cards"] == load_game("smartmatch").rules["cards"]


@pytest.mark.slow
def test_a_runs_replays_outlive_its_deck_file():
    Path("club.toml").write_text(DECK, encoding="utf-8-sig")
    bots = ["sample:random", "sample:heuristic"]
    referee("run", "--game", "smartmatch", "--rule", "deck=club.toml", "--bots", *bots, "--matches", 1)
    Path("club.toml").unlink()
    assert " plays " in (replay := referee("replay", "--match", 1).stdout)
    assert any(card in replay for card in CARDS[:15])


def test_each_colour_of_a_deck_has_its_own_paint():
    colors = ["rød", "red", "mint", "pink", "海", "gul", "x", "y"]
    assert len(set(paints_for(colors).values())) == len(colors)
    assert paints_for(["rød"])["rød"] == paints_for(["red"])["red"]
    game = find_game("smartmatch")(read(DECK))
    assert len({face.paint for seat in game.deal(2).scene().seats for face in seat.hand}) >= 3
