import io
import os
import shutil
import zipfile
from pathlib import Path

import pytest

from referee.league.course.importing import import_download
from referee.league.entries import now
from referee.league.status import team_rows
from tests.league.kills import killed_at
from tests.league.leagues import GOOD, command, enter, new_league, statuses, table, write, zipped

ROSTER = """Login,First name,Last name,ID,github_username
j1123,Élève,Un,1001,
k77,Student,Three,1003,
twin1,Same,Name,,
twin2,Same,Name,,
blue,,,,
dark-blue,,,,Navy
"""


def invite(roster, *options):
    command("league invite league --from", write("roster.csv", roster), *options)


@pytest.fixture
def league():
    league = new_league(uploads_per_hour=1)
    invite(ROSTER)
    return league


def outcomes(league, *names):
    for name in names:
        write(f"download/{name}")
    return [
        result.team if result.outcome == "new" else result.outcome
        for result in sorted(
            import_download(league, Path("download"), {}, dry_run=True), key=lambda one: one.label
        )
    ]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Élève Un_4411_assignsubmission_file/bot.py"], ["j1123"]),
        (["Un E\u0301le\u0300ve_4411_assignsubmission_file_bot.py"], ["j1123"]),
        (
            ["Student Three_1_assignsubmission_file_/a.py", "Student Three_1_assignsubmission_onlinetext_/a"],
            ["k77"],
        ),
        (["Same Name_1_assignsubmission_file/bot.py"], ["ambiguous"]),
        (
            ["Student Three_1_assignsubmission_file/a.py", "Student Three_2_assignsubmission_file/a.py"],
            2 * ["ambiguous"],
        ),
        (["Nobody Enrolled_1003_assignsubmission_file/blue.py"], ["unmatched"]),
        (["threestudent_1003_55502_bot.py", "threestudent_1003_55503_brain.py"], ["k77"]),
        (["threestudent_9999_55502_bot.py"], ["unmatched"]),
        (["samename_7_55502_bot.py"], ["ambiguous"]),
        (["cardbot-k77/bot.py"], ["k77"]),
        (["all/cardbot-k77/bot.py", "all/cardbot-navy/bot.py"], ["k77", "dark-blue"]),
        (["cardbot-dark-blue/bot.py"], ["ambiguous"]),
        (
            ["cardbot-dark-blue/bot.py", "cardbot-k77/bot.py", "cardbot-pale-blue/bot.py"],
            ["dark-blue", "k77", "unmatched"],
        ),
        (["Student Three_1_assignsubmission_onlinetext/a.html", "uneleve_1001_link.html"], 2 * ["refused"]),
        (["blue.py", "k77/bot.py", "notes.txt"], ["blue", "k77", "unmatched"]),
    ],
    ids=range(15),
)
def test_each_submission_finds_its_team_or_is_listed(league, names, expected):
    assert outcomes(league, *names) == expected
    assert league.entries() == [] and len(league.teams()) == 6


def test_group_work_is_entered_once_for_the_group():
    league = new_league()
    write("groups.csv", b"name,canvas_user_id,group_name\nA B,11,Red-1\nC D,12,Red-1\nE F,13,Blue\n")
    command("league invite league --from groups.csv --column group_name")
    assert league.team("Red-1").details == {"name": "A B; C D", "canvas_user_id": "11; 12"}
    moodle = {f"Red-1-{name}_assignsubmission_file/bot.py": GOOD for name in ("A B_1", "C D_2")}
    write("moodle.zip", zipped(moodle))
    command("league import league moodle.zip --no-wait")
    assert [entry.team for entry in league.entries()] == ["Red-1"]
    write("differ.zip", zipped({name: name for name in moodle}))
    assert "2 ambiguous" in command("league import league differ.zip --no-wait", status=1)[0]
    write("canvas.zip", zipped({"red1_12_500_bot.py": "another"}))
    assert "for Red-1" in command("league import league canvas.zip --dry-run")[0]


def test_a_link_in_one_students_work_stops_only_that_student(league):
    write("all/cardbot-k77/bot.py")
    write("all/cardbot-blue/README")
    Path("all/cardbot-blue/bot.py").symlink_to("../cardbot-k77/bot.py")
    results = import_download(league, Path(shutil.make_archive("all", "gztar", "all")), {}, dry_run=True)
    assert {result.team: result.outcome for result in results} == {"blue": "refused", "k77": "new"}


def test_a_group_members_work_finds_that_member(league):
    invite("Login,Groups\ntwin1,Lab A\ntwin2,Lab B\n")
    assert outcomes(league, "Lab B-Same Name_1_assignsubmission_file/bot.py") == ["twin2"]


def test_canvas_numbers_go_unless_the_source_uses_them_and_each_is_listed(league):
    files = {
        "all\\three_1003_1_bot-1.py": "open('weights-10.json')",
        "all\\three_1003_2_weights-10.json": "1",
    }
    write("all.zip", zipped(files))
    assert "(bot-1.py is taken as bot.py)" in command("league import league all.zip --no-wait")[0]
    [entry] = league.entries()
    assert zipfile.ZipFile(league.upload_path(entry)).namelist() == ["bot.py", "weights-10.json"]


def test_a_zip_is_entered_once_even_after_the_closing_time(league):
    league.close_at(now())
    files = {
        "three_LATE_1003_1_bot-2.py": GOOD,
        "three_LATE_1003_2_brain.py": GOOD,
        "un_1001_3_bot-1.py": GOOD,
    }
    write("all.zip", zipped(files))
    assert "for k77 (marked late;" in command("league import league all.zip --no-wait")[0]
    assert "2 unchanged" in command("league import league all.zip --no-wait")[0]
    [late], [punctual] = league.entries_of("k77"), league.entries_of("j1123")
    assert zipfile.ZipFile(io.BytesIO(league.upload_path(late).read_bytes())).namelist() == [
        "bot.py",
        "brain.py",
    ]
    assert (punctual.filename, punctual.marked_late, late.marked_late) == ("bot.py", False, True)
    assert {*league.contenders()} == {late, punctual} and statuses()["k77"]["marked_late"]


def test_a_link_in_a_students_repository_reads_nothing(league):
    write("download/cardbot-k77/bot.py")
    Path("download/cardbot-k77/seed").symlink_to("../../league/run.sqlite")
    Path("download/blue.py").symlink_to("../league/run.sqlite")
    assert [result.outcome for result in import_download(league, Path("download"), {})] == 2 * ["refused"]
    assert league.entries() == [] and "link" in statuses()["k77"]["problems"][0]


@pytest.mark.slow
def test_an_imported_entry_is_checked_and_plays(league):
    write("download/cardbot-k77/bot.py")
    write("download/cardbot-k77/.git/HEAD")
    command("league import league download --no-wait")  # as a kill before the checks leaves it
    assert "1 unchanged" in command("league import league download")[0]
    assert table() == {("k77", 1): 0}


GROUPS = """Identifier,Full name,ID,Group
Participant 2,Ann Ash,7,Red
Participant 3,Bo Birch,1002,team_7
Participant 4,Cy Cedar,1003,team_7
Participant 5,Di Dogwood,1004,Default group
"""


@pytest.mark.parametrize(
    ("column", "name", "expected"),
    [
        ("Group", "Red_3_assignsubmission_file/bot.py", "Red"),
        ("Group", "team 7_2_assignsubmission_file/bot.py", "team_7"),
        ("Group", "Green_2_assignsubmission_file/bot.py", "unmatched"),
        ("Group", "Default group_assignsubmission_file/bot.py", "unmatched"),
        ("Group", "Participant_5_assignsubmission_file/bot.py", "Di Dogwood"),
        ("Group", "team_7_1002_601_bot.py", "team_7"),
        ("Group", "team_7_LATE_1003_601_bot.py", "team_7"),
        ("Group", "red_1002_601_bot.py", "ambiguous"),
        ("Full name", "team_7_1002_601_bot.py", "ambiguous"),
        ("Full name", "sharks_1002_601_bot.py", "ambiguous"),
        ("Full name", "team 7_2_assignsubmission_file/bot.py", "ambiguous"),
    ],
)
def test_a_groups_work_goes_to_that_group_or_to_nobody(column, name, expected):
    league = new_league()
    invite(GROUPS, "--column", column)
    assert outcomes(league, name) == [expected]


def test_a_ninth_upload_to_canvas_gets_its_names_back(league):
    uuid = "0b9f3c1e-7a52-4c11-9d0e-5f6a7b8c9d0e"
    outcomes(league, f"three_1003_1_bot-{uuid}.py", "three_1003_2_brain-7.py", "three_1003_3_data-2031.txt")
    command("league import league download --no-wait")
    [entry] = league.entries()
    assert zipfile.ZipFile(league.upload_path(entry)).namelist() == ["bot.py", "brain.py", "data-2031.txt"]


def test_a_removed_team_makes_nothing_ambiguous(league):
    league.remove("twin1")
    assert outcomes(league, "Same Name_1_assignsubmission_file/bot.py") == ["twin2"]


def test_imported_work_never_replaces_what_may_be_newer(league):
    own = enter(league, "k77")
    for download, age in (("new", 0), ("old", 1000)):
        for team in ("k77", "blue"):
            write(f"{download}/{team}.py", f"# {download}")
        os.utime(download, (2000 - age, 2000 - age))
        printed = command(f"league import league {download} --no-wait", status=1)[0]
        assert "conflict   k77.py for k77 (version 1 may be newer" in printed
    assert "conflict   blue.py" in printed and "referee league use league blue 2" in printed
    for entry in league.unchecked():
        league.set_status(entry, "passed", (), own.bot_sha256)
    assert table().keys() == {("k77", 1), ("blue", 1)}
    received = {row["team"]: row["received"] for row in team_rows(league)[0]}
    assert received["k77"] and received["blue"] is None


def test_the_advice_for_unmatched_work_holds_after_the_closing_time(league):
    league.close_at(now())
    write("all.zip", zipped({"Nick Name_9_assignsubmission_file/bot.py": GOOD}))
    advice = command("league import league all.zip", status=1)[1]
    assert "referee league import league all.zip --assign 'Nick Name_9' TEAM" in advice
    command("league import league all.zip --no-wait --assign", "Nick Name_9", "1003")
    assert [entry.team for entry in league.contenders()] == ["k77"]


def test_a_killed_import_leaves_no_source_outside_the_league(league):
    write("all.zip", zipped({"k77.py": GOOD}))
    Path("temporary").mkdir()
    environment = {**os.environ, "TMPDIR": os.path.abspath("temporary")}
    killed_at("referee.league.uploads.kept", "league", "import", "league", "all.zip", env=environment)
    assert os.listdir("temporary") == []
    assert "1 new" in command("league import league all.zip --no-wait")[0]
    assert not Path("league/import").exists()
