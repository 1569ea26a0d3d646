import csv
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, strategies

from referee.errors import BadInput
from referee.league.course.roster import read_roster
from referee.league.service import League
from tests.league.leagues import command, enter, final_at_random, new_league, statuses, write

ROWS = [("Login", "Name", "ID"), ("j1123", "Élève Un", "0041"), ("jl123", "=Student Two", "0042")]
TEAMS = {login: {"Name": name, "ID": number} for login, name, number in ROWS[1:]}


def saved(delimiter=",", ending="\n", above="", below="", rows=ROWS):
    return above + "".join(delimiter.join(row) + ending for row in rows) + below


def read(content, column=None):
    return read_roster(Path(write("roster.csv", content)), column, None, [])


def teams_in(content, column=None):
    return {student.listed: student.details for student in read(content, column).students.values()}


@pytest.mark.parametrize(
    "content",
    [
        saved(";", "\r\n", "Spring contest;;\r\n;;\r\n", ";;\r\n").encode("utf-8-sig"),
        saved("\t", "\r\n").encode("utf-16"),
        saved(",", "\r"),
        saved(";", above="sep=;\n"),
        saved(", ", above="Course:,Cards 101\n\n", below="Total,,2\n"),
        saved().replace("0041", '="0041"').replace("=Student", "'=Student").replace("É", "E\u0301"),
        saved(rows=[("", *row, "") for row in ROWS]),
        saved(rows=[ROWS[0], ("    Points Possible", "", ""), *ROWS[1:], ROWS[1]]),
    ],
    ids=range(8),
)
def test_a_roster_reads_the_same_however_it_was_saved(content):
    assert teams_in(content) == TEAMS


@pytest.mark.parametrize(
    ("content", "column", "teams"),
    [
        (saved(below="k77,No Number,\n"), " id ", ["0041", "0042", "No Number"]),
        ("Spring\nteam\nred\nsalt;pepper\nblue\n", "team", ["red", "salt;pepper", "blue"]),
        (
            "Name,ID\nTotal Recall,1\n#1 Fans,2\nTotal,3\nLast,4\n",
            None,
            ["Total Recall", "#1 Fans", "Total", "Last"],
        ),
        ("OrgDefinedId,Username,End-of-Line Indicator\n#1001,#ab12,#\n", "Username", ["ab12"]),
        ("First name,Last name,ID number\nAnn,Ash,1\nAnn,Birch,2\n", None, ["Ann Ash", "Ann Birch"]),
        ("First name,Login\nAnn,ab12\n", None, ["ab12"]),
        ("Name,ID\nAnn Ash,1\nAnn Ash,2\n", None, ["Ann Ash", "Ann Ash (2)"]),
        ("Name,Group\nA A,Red\nB B,red\nC C,Default group\nD D,\n", "Group", ["Red", "Red", "C C", "D D"]),
        (f"LastName,FirstName,ID,SIS Login ID\nAsh,Ann,1,a\nStudent,Test,2,{40 * 'f'}\n", None, ["Ash Ann"]),
        ('Name,Comments\nAnn,"good,\nwork"\nBo,\n', None, ["Ann", "Bo"]),
        (
            "team,city\nŽluťoučký kůň,Děčín\nŠťastná čísla,Třebíč\n".encode("cp1250"),
            None,
            ["Žluťoučký kůň", "Šťastná čísla"],
        ),
    ],
    ids=range(11),
)
def test_every_student_gets_a_team(content, column, teams):
    new_league()
    assert [team for team, _ in invited(content, *(["--column", column] if column else []))] == teams


@pytest.mark.parametrize(
    ("content", "column", "words"),
    [
        (saved(rows=ROWS[1:]), None, "line 1 .* may be the headings"),
        ("red\nblue\n", None, "may be the headings"),
        (saved(), "Email", "Its headings are: Login, Name, ID"),
        (saved(below="J1123,Someone Else,0043\n"), None, "lines 2 and 4 may be one"),
        ("Bots\nAces\nThe A Team\nSpades\n", None, "line 1 .* may be the headings"),
        ("Bots\nTeam\nSpades\n", None, "line 1 .* may be the headings"),
        ('team,name\nred,"Ann\nblue,Bo\n', None, "line 2 opens a quotation mark"),
        ('team,name\nred,"Ann\nblue,Bo"\ngreen,Cy', None, "line 2 opens a quotation mark"),
        ('team,name\nred,"Ann\nblue,"Bo"\n', None, "line 2 opens a quotation mark"),
        ("Name,ID\nAnn,1\nBirch, Bo,2\n", None, "line 3 .* more cells"),
        ("First name,City\nAnn,Oslo\n", None, "only a part of a name"),
        ("Name,ID,Group\nAnn,1,Red\nAnn,1,Blue\n", "Group", "lines 2 and 3"),
        (saved(rows=ROWS[:1]), None, "lists nobody"),
        (b"PK\x03\x04", None, "save it as CSV"),
        ("", None, "it is empty"),
    ],
    ids=range(15),
)
def test_an_unclear_roster_is_refused_with_the_cause(content, column, words):
    with pytest.raises(BadInput, match=words):
        read(content, column)


def test_any_bytes_give_teams_or_a_refusal():
    pieces = [b",", b";", b"\n", b"\r", b'"', b"\0", b"\xff", b"team", b"a1", b" ", b"#", b"column 1", b"\t"]

    @given(strategies.lists(strategies.sampled_from(pieces)), strategies.sampled_from([None, "team", "#"]))
    def try_one(parts, column):
        try:
            assert read(b"".join(parts), column).students
        except BadInput as error:
            assert str(error).isprintable()

    try_one()


def invited(content, *options):
    printed = command("league invite league --from", write("roster.csv", content), *options)[0]
    return [(row["team"], row["token"]) for row in csv.DictReader(printed.splitlines())]


def invite(content, *options):
    return dict(invited(content, *options))


def test_a_longer_roster_adds_the_new_team_and_prints_every_token_again():
    league = new_league()
    tokens = invite(saved())
    league.rename("j1123", "Sharks")
    league.remove("jl123")
    again = invite(saved(below="k77,Late Comer,0043\nSharks,Someone Else,0044\n").replace("j1123", "J1123"))
    assert list(again) == ["Sharks", "k77", "Sharks (sharks)"] and again["Sharks"] == tokens["j1123"]
    assert statuses()["jl123"]["status"] == "removed" and statuses()["Sharks"]["details"] == TEAMS["j1123"]
    assert command("league invite league")[0].split()[:2] == ["team,token", f"Sharks,{tokens['j1123']}"]


def test_the_tokens_come_with_names_and_addresses_for_a_mail_merge():
    new_league()
    write("roster.csv", "ID,Name,Email,Group\n1,Ann Ash,ann@example.org,Red\n2,Bo Birch,bo@example.org,Red\n")
    headings, ann, bo = csv.reader(
        command("league invite league --from roster.csv --column Group")[0].splitlines()
    )
    assert headings == ["team", "token", "Name", "Email"] and bo == [*ann[:2], "Bo Birch", "bo@example.org"]


@pytest.mark.parametrize(
    ("later", "team"),
    [
        ("Name,ID,Email\nAnn Married,1,new@example.org", "ab12"),
        ("Full name,Email address\nAsh Ann,ANN@example.org", "ab12"),
        ("Student,SIS Login ID\nSomeone,ab12", "ab12"),
        ('Identifier,Full name\nParticipant 7,"Ash, Ann"', "ab12"),
        ("Name,ID,Login\nAnn Ash,2,cd34", "cd34"),
        ("Name,Student number\nBo Birch,1", "Bo Birch"),
    ],
    ids=range(6),
)
def test_a_later_roster_knows_a_student_by_any_id_and_remembers_the_column(later, team):
    new_league()
    invite("Name,ID,Login,Email\nAnn Ash,1,ab12,ann@example.org", "--column", "Login")
    assert list(invite(later)) == [team]


@pytest.mark.parametrize(
    ("later", "words"),
    [
        ("Name,ID,Email\nBo Birch,2,ann@example.org", "line 2 could be Ann Ash"),
        ("Name\n\x1b[2J", "line 2: The team"),
    ],
)
def test_a_roster_with_an_unclear_row_changes_nothing(later, words):
    league = new_league()
    invite("Name,ID,Email\nAnn Ash,1,ann@example.org")
    with pytest.raises(BadInput, match=words):
        invite(later)
    assert [team.details for team in league.teams()] == [{"ID": "1", "Email": "ann@example.org"}]


def test_students_move_with_their_groups_and_stand_for_their_teams():
    league = new_league()
    roster = "Name,ID,Group\nAnn Ash,1,Red\nBo Birch,2,{}\nCy Cedar,3,\n"
    invite(roster.format("Red"))
    assert list(invite(roster.format("Red"), "--column", "Group")) == ["Red", "Cy Cedar"]
    assert list(invite("Name,ID\nAnn Ash,1\n")) == ["Red"] == [league.team("1").name]
    assert "Red has until" in command("league extend league --until 2031-05-04", "birch, bo")[0]
    with pytest.raises(BadInput, match="not alone"):
        league.remove("2")
    assert list(invite(roster.format(""))) == ["Red", "Bo Birch", "Cy Cedar"]
    assert [team.name for team in league.teams() if not team.removed] == ["Cy Cedar", "Red", "Bo Birch"]


def test_a_roster_makes_a_league_anonymous_unless_its_organiser_has_chosen():
    league = new_league()
    invite(saved())
    assert league.is_anonymous
    for chosen in (
        "create one --no-sandbox --no-anonymous",
        "create two --no-sandbox",
        "set two --no-anonymous",
    ):
        command(f"league {chosen}")
    for folder in ("one", "two"):
        command(f"league invite {folder} --from roster.csv")
        assert not League(Path(folder)).is_anonymous


def test_behind_aliases_ids_do_not_follow_the_order_of_the_teams():
    league = new_league()
    teams = invite("team\n" + "\n".join(f"t{number}" for number in range(14)))
    firsts = [league.receive(team, "bot.py", b"#").id for team in teams]
    assert firsts != sorted(firsts) and league.receive("t0", "bot.py", b"#").id > firsts[0]


def test_a_files_name_is_no_team_and_logins_may_look_alike():
    league = new_league()
    with pytest.raises(BadInput, match=r"--from roster\.csv"):
        command("league invite league roster.csv")
    command("league invite league j1123 jl123")
    assert [team.name for team in league.teams()] == ["j1123", "jl123"]


def test_with_a_roster_a_mistyped_name_makes_no_team():
    league = new_league()
    invite(saved())
    for name in ("j1124", "Élève Unn"):
        with pytest.raises(BadInput, match="Did you mean j1123"):
            command("submit sample:random --no-wait --to league --name", name)
    assert "j1123, version 1" in command("submit sample:random --no-wait --to league --name", "Élève Un")[0]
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
