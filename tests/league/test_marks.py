"""What becomes of a grading: marks in a course system's sheet, and each team's own verdict."""

import csv
import io
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given, strategies

from referee.errors import BadInput
from referee.league.course.sheets import read_sheet
from referee.runs.verify import NotVerified
from referee.web.pages import NoSuchPage, Site
from tests.league.leagues import command, enter, write
from tests.league.test_grade import BASELINES, GRADE, bidder, gradebook, quick  # noqa: F401

ROSTER = """Name,ID,Email,Group
Ann Ash,1,ann@example.org,ace
Bo Birch,2,bo@example.org,ace
Cy Cedar,3,cy@example.org,copy
Di Dogwood,4,di@example.org,poor
Éva Elm,5,eva@example.org,
"""
CANVAS = """Student,ID,Essay (501),Card bot (502)\r
    Points Possible,,10.00,100.00\r
"Birch, Bo",2,"7.00",{}\r
"Ash, Ann",1,,{}\r
"Cedar, Cy",3,8.50,{}\r
"Dogwood, Di",4,,{}\r
"Elm, Éva",5,,{}\r
"""
MOODLE = """\ufeffIdentifier;"Full name";"Email address";Grade;"Feedback comments"
"Participant 71";"Bo Birch";bo@example.org;{};"two
lines; with ""a"" quote"
"Participant 72";"Ann Ash";ann@example.org;{};
"Participant 73";"Cy Cedar";cy@example.org;{};
"Participant 74";"Di Dogwood";di@example.org;{};
"Participant 75";"Éva Elm";eva@example.org;{};"""
MARKS = "league marks league grades --into sheet.csv --mark pass=60 B=87.5 --out marked.csv --column"


@pytest.fixture
def league(quick):  # noqa: F811
    league = quick(ace="sharp", copy="timid", poor="rash")
    command("league invite league --column Group --from", write("roster.csv", ROSTER))
    enter(league, "copy", Path("timid.py").read_bytes())
    command(f"{GRADE} {BASELINES}")
    return league


def test_one_column_is_filled_and_no_other_byte_changes(league):
    league.rename("ace", "Aces")
    for sheet, column, encoding in ((CANVAS, "Card bot (502)", "utf-16"), (MOODLE, "grade", "utf-8")):
        write("sheet.csv", sheet.format("", "", '"1"', "", "").encode(encoding))
        printed = command(MARKS, column)[0]
        assert Path("marked.csv").read_bytes() == sheet.format(87.5, 87.5, 60, 0, 0).encode(encoding)
    assert (
        "(Éva Elm) gets 0 (no entry)" in printed
        and "(Cy Cedar) may have handed in a copy of B (baseline)" in printed
    )
    assert gradebook()["copy"]["copy_of"] == "B (baseline), by its contents"


def test_whoever_cannot_be_placed_is_listed_and_keeps_their_cell(league):
    enter(league, "poor", bidder("sharp"))
    sheet = "Name,ID,Mark\nAnn Ash,9,x\nBo Birch,2{}\nDi Dogwood,4,y\n"
    write("sheet.csv", sheet.format(""))
    printed = command(MARKS, "Mark", status=1)[0]
    assert Path("marked.csv").read_text() == sheet.format(",87.5")
    for words in (
        "(Ann Ash) is not in the roster",
        "(Di Dogwood) has an entry that is not",
        "Cy Cedar has no row",
    ):
        assert words in printed
    for line, words in (
        (MARKS + " ID", "says who"),
        (MARKS.replace("B=87.5", "") + " Mark", "a mark for each"),
    ):
        with pytest.raises(BadInput, match=words):
            command(line)


def test_each_team_gets_its_own_verdict_and_no_page_shows_cards(league):
    command("league publish league grades")
    assert league.grade_of("ace")["reached"] == "B" and league.grade_of("Éva Elm") == {"status": "no entry"}
    assert league.grade_of("poor")["baselines"]["B"]["verdict"] == "worse"
    with pytest.raises(NoSuchPage, match="No cards"):
        Site(Path("grades")).replay(1)
    command("report grades --out site --replays all")
    assert Path("site/index.html").exists() and not Path("site/matches/1.html").exists()
    command("league close league")
    command(f"{GRADE} --public")
    assert Site(Path("grades")).replay(1)


def test_an_altered_grading_gives_no_grades(league):
    before = gradebook()
    with sqlite3.connect("grades/run.sqlite") as db:
        db.execute("""UPDATE meta SET value = replace(value, '"worse"', '"better"') WHERE key = 'plan'""")
    db.close()
    write("sheet.csv", "ID,Mark\n4,\n")
    for line in (f"{MARKS} Mark", "league publish league grades", GRADE, "resume grades"):
        with pytest.raises(NotVerified):
            command(line)
    assert gradebook() == before and not Path("marked.csv").exists() and league.grade_of("poor") is None


def test_a_grading_takes_no_entry_once_the_limits_have_changed(league):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("referee.league.service.League.check", lambda *given: [])
        command("league set league --move-time 1s")
    with pytest.raises(BadInput, match=r"limits have changed.*new folder"):
        command(GRADE)


def test_filling_a_cell_changes_that_cell_of_any_sheet():
    cell = strategies.text('a1 ,;"\n', max_size=5)

    @given(strategies.lists(strategies.tuples(cell, cell, cell), min_size=1, max_size=4))
    def try_one(cells):
        rows = [["ID", "before", "mark", "after"], *([str(at), *its] for at, its in enumerate(cells))]
        csv.writer(text := io.StringIO()).writerows(rows)
        sheet = read_sheet(Path(write("sheet.csv", text.getvalue())), "mark")
        filled = sheet.with_cells("mark", {row.line: "1,5" for row in sheet.rows})
        expected = [rows[0], *([*row[:2], "1,5", row[3]] for row in rows[1:])]
        assert list(csv.reader(io.StringIO(filled.decode(), newline=""))) == expected

    try_one()
