import csv
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, strategies

from referee.errors import BadInput
from referee.league.course.roster import read_roster
from tests.league.leagues import command, enter, final_at_random, new_league, statuses, write

ROWS = [("Login", "Name", "ID"), ("j1123", "Élève Un", "0041"), ("jl123", "=Student Two", "0042")]
TEAMS = {login: {"Name": name, "ID": number} for login, name, number in ROWS[1:]}


def saved(delimiter=",", ending="\n", above="", below="", rows=ROWS):
    return above + "".join(delimiter.join(row) + ending for row in rows) + below


def read(content, column=None):
    return read_roster(Path(write("roster.csv", content)), column)


@pytest.mark.parametrize(
    "content",
    [
        saved(";", "\r\n", "Spring contest;;\r\n;;\r\n", ";;\r\n").encode("utf-8-sig"),
        saved("\t", "\r\n").encode("utf-16"),
        saved(",", "\r").encode("cp1252"),
        saved(";", above="sep=;\n"),
        saved(", ", above="Course:,Cards 101\n\n", below="Total,,2\n"),
        saved().replace("0041", '="0041"').replace("=Student", "'=Student").replace("É", "E\u0301"),
        saved(rows=[("", *row, "") for row in ROWS]),
        saved(rows=[ROWS[0], ("    Points Possible", "", ""), *ROWS[1:], ROWS[1]]),
    ],
    ids=range(8),
)
def test_a_roster_reads_the_same_however_it_was_saved(content):
    assert read(content).teams == TEAMS


def test_any_column_can_name_the_teams_and_one_column_is_enough():
    roster = read(saved(below="k77,No Number,\n"), " id ")
    assert list(roster.teams) == ["0041", "0042"] and "Line 4 (k77)" in roster.notes[0]
    assert list(read("Spring\nteam\nred\nsalt;pepper\nblue\n").teams) == ["red", "salt;pepper", "blue"]


@pytest.mark.parametrize(
    ("content", "column", "words"),
    [
        (saved(rows=ROWS[1:]), None, "line 1 .* may be the headings or a team"),
        ("red\nblue\n", None, "may be the headings or a team"),
        (saved(), "Email", "Its headings are: Login, Name, ID"),
        (saved(below="J1123,Someone Else,0043\n"), None, "lines 2 and 4 both have"),
        (saved(below="\x1b[2J,x,y\n"), None, "line 4: The team name"),
        (saved(rows=ROWS[:1]), None, "lists nobody"),
        (b"PK\x03\x04", None, "save it as CSV"),
        ("", None, "it is empty"),
    ],
    ids=range(8),
)
def test_an_unclear_roster_is_refused_with_the_cause(content, column, words):
    with pytest.raises(BadInput, match=words):
        read(content, column)


def test_any_bytes_give_teams_or_a_refusal():
    pieces = [b",", b";", b"\n", b"\r", b'"', b"\0", b"\xff", b"team", b"a1", b" ", b"#", b"column 1", b"\t"]

    @given(strategies.lists(strategies.sampled_from(pieces)), strategies.sampled_from([None, "team", "#"]))
    def try_one(parts, column):
        try:
            assert all(name.isprintable() for name in read(b"".join(parts), column).teams)
        except BadInput as error:
            assert str(error).isprintable()

    try_one()


def invite(content):
    printed = command("league invite league --from", write("roster.csv", content))[0]
    return {row["team"]: row["token"] for row in csv.DictReader(printed.splitlines())}


def test_a_longer_roster_adds_the_new_team_alone():
    league = new_league()
    tokens = invite(saved())
    league.rename("j1123", "Sharks")
    league.remove("jl123")
    assert list(invite(saved(below="k77,Late Comer,0043\n").replace("j1123", "J1123"))) == ["k77"]
    assert league.team_for(tokens["j1123"]) == "Sharks"
    assert {name: team["status"] for name, team in statuses().items()} == {
        **{"Sharks": "no entry", "jl123": "removed", "k77": "no entry"}
    }
    with pytest.raises(BadInput, match='already a team "Sharks"'):
        invite(saved(below="Sharks,Someone Else,0044\n"))
    assert statuses()["Sharks"]["details"] == TEAMS["j1123"]


def test_a_files_name_is_no_team_and_logins_may_look_alike():
    league = new_league()
    with pytest.raises(BadInput, match=r"--from roster\.csv"):
        command("league invite league roster.csv")
    command("league invite league j1123 jl123")
    assert [team.name for team in league.teams()] == ["j1123", "jl123"]


def test_with_a_roster_a_mistyped_name_makes_no_team():
    league = new_league()
    invite(saved())
    for name in ("j1124", "J1123", "Élève Un"):
        with pytest.raises(BadInput, match="Did you mean j1123"):
            command("submit sample:random --no-wait --to league --name", name)
    assert "a new team" in command("submit sample:random --no-wait --to league --name house")[1]
    assert [team.name for team in league.teams()] == ["j1123", "jl123", "house"]


def test_the_gradebook_has_the_rosters_columns_as_text_and_the_public_copy_has_none():
    league = new_league("ab")
    invite(saved().replace("ID", "Status"))
    enter(league, "j1123")
    final_at_random(league)
    text = Path("final/gradebook.csv").read_text(encoding="utf-8")
    rows = {row["team"]: row for row in csv.DictReader(text.removeprefix("\ufeff").splitlines())}
    assert text.startswith("\ufeffteam,")
    assert [rows["j1123"][key] for key in ("status", "Name", "roster_Status")] == [
        "played",
        "Élève Un",
        "0041",
    ]
    assert rows["jl123"]["Name"] == "'=Student Two"
    *_, last = openpyxl.load_workbook("final/gradebook.xlsx").active
    assert [(cell.data_type, cell.value) for cell in last][-2:] == [("s", "=Student Two"), ("s", "0042")]
    assert b"Student Two" not in Path("final/public/run.sqlite").read_bytes()
