import io
import shutil
import zipfile
from pathlib import Path

import pytest

from referee.league.course.importing import import_download
from referee.league.entries import now
from tests.league.leagues import GOOD, command, new_league, statuses, table, write, zipped

ROSTER = {
    "j1123": {"First name": "Élève", "Last name": "Un", "ID": "1001"},
    "k77": {"Student": "Three, Student", "ID": "1003"},
    "twin1": {"Student": "Same Name"},
    "twin2": {"Student": "Same Name"},
    "blue": {},
    "dark-blue": {"github_username": "Navy"},
}


@pytest.fixture
def league():
    league = new_league(uploads_per_hour=1)
    league.invite_roster(ROSTER)
    return league


def outcomes(league, *names):
    for name in names:
        write(f"download/{name}")
    return [
        result.team if result.outcome == "new" else result.outcome
        for result in import_download(league, Path("download"), dry_run=True)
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
        (["anyname_1003_55502_bot.py", "anyname_1003_55503_brain.py"], ["k77"]),
        (["threestudent_9999_55502_bot.py"], ["unmatched"]),
        (["samename_7_55502_bot.py"], ["ambiguous"]),
        (["cardbot-k77/bot.py"], ["k77"]),
        (["all/cardbot-k77/bot.py", "all/cardbot-navy/bot.py"], ["k77", "dark-blue"]),
        (["cardbot-dark-blue/bot.py"], ["ambiguous"]),
        (
            ["cardbot-dark-blue/bot.py", "cardbot-k77/bot.py", "cardbot-pale-blue/bot.py"],
            ["dark-blue", "k77", "unmatched"],
        ),
        (["Student Three_1_assignsubmission_onlinetext/a.html", "x_1001_link.html"], 2 * ["refused"]),
        (["blue.py", "k77/bot.py", "notes.txt"], ["blue", "k77", "unmatched"]),
    ],
    ids=range(15),
)
def test_each_submission_finds_its_team_or_is_listed(league, names, expected):
    assert outcomes(league, *names) == expected
    assert league.entries() == [] and len(league.teams()) == len(ROSTER)


def test_group_work_is_entered_once_for_the_group():
    league = new_league()
    write("groups.csv", b"name,canvas_user_id,group_name\nA B,11,Red-1\nC D,12,Red-1\nE F,13,Blue\n")
    assert "members of one team" in command("league invite league --from groups.csv --column group_name")[1]
    assert league.team("Red-1").details == {"name": "A B; C D", "canvas_user_id": "11; 12"}
    moodle = {f"Red-1-{name}_assignsubmission_file/bot.py": GOOD for name in ("A B_1", "C D_2")}
    write("moodle.zip", zipped(moodle))
    assert "1 new, 1 unchanged" in command("league import league moodle.zip --no-wait")[0]
    write("differ.zip", zipped({name: name for name in moodle}))
    assert "2 ambiguous" in command("league import league differ.zip --no-wait")[0]
    write("canvas.zip", zipped({"red1_12_500_bot.py": "another"}))
    assert "for Red-1" in command("league import league canvas.zip --dry-run")[0]


def test_a_link_in_one_students_work_stops_only_that_student(league):
    write("all/cardbot-k77/bot.py")
    write("all/cardbot-blue/README")
    Path("all/cardbot-blue/bot.py").symlink_to("../cardbot-k77/bot.py")
    results = import_download(league, Path(shutil.make_archive("all", "gztar", "all")), dry_run=True)
    assert {result.team: result.outcome for result in results} == {"blue": "refused", "k77": "new"}


def test_a_group_members_work_finds_that_member(league):
    league.invite_roster({"twin1": {"Groups": "Lab A"}, "twin2": {"Groups": "Lab B"}})
    assert outcomes(league, "Lab B-Same Name_1_assignsubmission_file/bot.py") == ["twin2"]


def test_canvas_numbers_go_unless_the_source_uses_them_and_each_is_listed(league):
    files = {"all\\x_1003_1_bot-1.py": "open('weights-10.json')", "all\\x_1003_2_weights-10.json": "1"}
    write("all.zip", zipped(files))
    assert "(bot-1.py is taken as bot.py)" in command("league import league all.zip --no-wait")[0]
    [entry] = league.entries()
    assert zipfile.ZipFile(league.upload_path(entry)).namelist() == ["bot.py", "weights-10.json"]


def test_a_zip_is_entered_once_even_after_the_closing_time(league):
    league.close_at(now())
    files = {"x_LATE_1003_1_bot-2.py": GOOD, "x_LATE_1003_2_brain.py": GOOD, "y_1001_3_bot-1.py": GOOD}
    write("all.zip", zipped(files))
    assert "for k77 (marked late;" in command("league import league all.zip --no-wait")[0]
    assert "2 unchanged" in command("league import league all.zip --no-wait")[0]
    late, punctual = league.entries()
    assert zipfile.ZipFile(io.BytesIO(league.upload_path(late).read_bytes())).namelist() == [
        "bot.py",
        "brain.py",
    ]
    assert (punctual.filename, punctual.marked_late, late.marked_late) == ("bot.py", False, True)
    assert league.contenders() == [late, punctual] and statuses()["k77"]["marked_late"]


def test_a_link_in_a_students_repository_reads_nothing(league):
    write("download/cardbot-k77/bot.py")
    Path("download/cardbot-k77/seed").symlink_to("../../league/run.sqlite")
    Path("download/blue.py").symlink_to("../league/run.sqlite")
    assert [result.outcome for result in import_download(league, Path("download"))] == 2 * ["refused"]
    assert league.entries() == [] and "link" in statuses()["k77"]["problems"][0]


@pytest.mark.slow
def test_an_imported_entry_is_checked_and_plays(league):
    write("download/cardbot-k77/bot.py")
    write("download/cardbot-k77/.git/HEAD")
    command("league import league download")
    assert table() == {("k77", 1): 0}
