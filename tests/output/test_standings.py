import csv
import io
import json
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from wcwidth import wcswidth

from referee.errors import BadInput
from referee.runs.options import FORMATS
from referee.stats.ranking import build_standings
from referee.text import printable
from tests.stats.results import entrants, in_order, render, results, standings

PLAIN_NAMES = ["007", "1e5", "a|b", "Ну ладно", "麻雀", 'say "a,b"', "<b>*x*</b>", "[a](b)", "a\\|b", "&amp;"]
FORMULAS = ["=SUM(A1)", "+1", "-1", "@a", " =1"]
CONTROLS = ["\x1b[31mred", "two\nlines", "\u202eflip", "\t=1"]
NAMES = PLAIN_NAMES + FORMULAS + CONTROLS


def table_of(names):
    """They finish in the order given, but for one match."""
    bots = range(len(names))
    return standings(names, [in_order(*bots)] * 5 + [in_order(*reversed(bots))])


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_json_has_the_public_shape():
    data = json.loads(render(standings("ab", [in_order(0, 1)] * 3 + [in_order(1, 0)]), "json"))
    first = data["standings"][0]
    assert first.pop("rating_low") < first.pop("rating") < first.pop("rating_high")
    assert first == {
        "rank": 1,
        "bot": "a",
        "sha256": "0" * 64,
        "matches": 4,
        "wins": 3,
        "mean_place": 1.25,
        "mean_score": 87.5,
        "mean_move_ms": 0.5,
        "forfeits": {"timeout": 0, "illegal": 0, "protocol": 0, "crash": 0, "resources": 0},
    }
    assert [data[key] for key in ("schema", "game", "matches", "decisions")] == [1, "game", 4, 80]
    (gap,) = data["not_separated"]
    assert gap["bots"] == ["a", "b"] and gap["low"] < 0 < gap["high"] and gap["more_matches"] > 0


@pytest.mark.parametrize("version", [None, 3])
def test_csv_holds_what_json_does(version):
    table = build_standings("game", entrants("abc", version), results([in_order(0, 1), in_order(1, 0)] * 2))
    options = {"statistics": {0: {"draws": 7}}}
    rows = json.loads(render(table, "json", **options))["standings"]
    for row, line in zip(rows, csv_rows(render(table, "csv", **options)), strict=True):
        for group in ("forfeits", "stats"):
            row.update({f"{group}_{name}": value for name, value in row.pop(group).items()})
        assert line == {key: "" if value is None else str(value) for key, value in row.items()}
        assert row.get("version", "absent") == (version or "absent")


def test_names_stay_text_in_json():
    text = render(table_of(NAMES), "json")
    assert text.isprintable()
    assert [row["bot"] for row in json.loads(text)["standings"]] == NAMES


def test_names_stay_text_in_csv():
    text = render(table_of([*NAMES, "a;=1"]), "csv")
    expected = [*PLAIN_NAMES, *(f"'{name}" for name in FORMULAS), *map(printable, CONTROLS), "a;'=1"]
    assert [row["bot"] for row in csv_rows(text)] == expected
    assert '1,"007",' in text
    pairs = csv_rows(render(table_of(["=a", "=b"]), "csv", head_to_head=True))
    assert pairs[0] == {
        "bot": "'=a",
        "opponent": "'=b",
        "matches": "6",
        "ahead": "5",
        "tied": "0",
        "behind": "1",
    }


def test_names_stay_text_in_markdown():
    text = render(table_of(NAMES), "markdown", head_to_head=True, statistics={0: {"<i>|": 1}})
    tokens = MarkdownIt().enable("table").parse(text)
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in cells for child in children} == {"text"}
    shown = [children[0].content for children in cells]
    for name in NAMES:
        assert shown.count(printable(name).strip()) == 3


def test_names_stay_text_in_a_terminal():
    text = render(table_of(NAMES), "table")
    assert text.replace("\n", "").isprintable()
    lines = text.splitlines()[: 2 + len(NAMES)]
    for name, line in zip(NAMES, lines[2:], strict=True):
        assert f"  {printable(name).strip()}  " in line
    assert len(set(map(wcswidth, lines))) == 1


@pytest.mark.parametrize("names", [["x" * 300, "麻" * 200, "\x1b" * 90], [f"team{n}" for n in range(40)]])
def test_every_line_fits_100_columns_and_no_name_is_cut_short(names):
    statistics = {0: {f"figure {number}" * number: 10**9 for number in range(1, 12)}}
    text = render(table_of(names), "table", head_to_head=True, statistics=statistics)
    assert max(map(wcswidth, text.splitlines())) <= 100
    assert text.split("\n\n")[0].count("麻") == "".join(names).count("麻")
    assert f"#{len(names)}" in text


def test_the_table_says_who_is_too_close_to_call():
    matches = [in_order(0, 1, 2)] * 22 + [in_order(0, 2, 1)] * 18
    table = standings(["top", "mid", "low"], matches)
    _, notes = render(table, "table").split("\n\nToo close to call:\n")
    assert notes == "  mid and low"


def test_two_copies_are_called_so():
    first, second = entrants("ab")
    played = list(results([in_order(0, 1)] * 12 + [in_order(1, 0)] * 8))

    def note(copy):
        return render(build_standings("game", [first, copy], played), "table").splitlines()[-1]

    copy = replace(second, sha256=first.sha256)
    assert note(copy) == "  a and b: they have the same code"
    assert note(replace(copy, variables=(("DEPTH", "2"),))) == "  a and b"


def test_a_bot_that_forfeited_every_match_shows_no_rank():
    seats = results([{0: 1, 1: 3, 2: 3}] * 4)
    crashed = (
        seat._replace(forfeit=1) if seat.bot == 1 or seat.match + seat.bot > 3 else seat for seat in seats
    )
    lines = render(build_standings("game", entrants("abc"), crashed), "table").splitlines()[2:5]
    assert [line.split()[:2] for line in lines] == [["1", "a"], ["-", "b"], ["2", "c"]]


def test_head_to_head_counts_a_tie_as_a_half():
    table = standings("abc", [in_order(0, 1)] * 3 + [{0: 1, 1: 1}, in_order(1, 0)])
    grid = render(table, "table", head_to_head=True).splitlines()[-3:]
    assert [line.split()[1:] for line in grid] == [
        ["a", "-", "70%", "-"],
        ["b", "30%", "-", "-"],
        ["c", *"---"],
    ]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("matches", [[], [in_order(0, 1)], [in_order(0, 1)] * 9, [{0: 1, 1: 1}] * 9])
@pytest.mark.parametrize("exclude", [[], [0], [0, 1]])
def test_thin_results_print_no_nonsense(format, matches, exclude):
    text = render(standings("xy", matches, exclude=exclude), format, statistics={}).lower()
    assert text and not any(word in text for word in ("nan", "inf", "none", "-0 ", "-0.0,", "+/- 0 "))


def test_one_csv_cannot_hold_two_tables():
    with pytest.raises(BadInput, match="one at a time"):
        render(table_of("ab"), "csv", head_to_head=True, statistics={})
