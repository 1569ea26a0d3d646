"""Small leagues for tests, made through the referee's own API where its commands are not the subject."""

import contextlib
import dataclasses
import io
import json
import zipfile
from collections import Counter
from pathlib import Path
from unittest import mock

from referee.cli.main import dispatch
from referee.games import find_game
from referee.league import final, service, uploads
from referee.league.entries import LeagueLimits
from referee.league.host import hosting
from referee.records.settings import Limits, Settings
from referee.runs.driver import ExecutorOptions
from referee.runs.plain.kind import ScheduledMatches
from referee.runs.result import standings_of
from referee.store.reader import Store
from tests.support import BOTS
from tests.web.sites import random_match

SEED = "the league's secret seed"
PLAIN = (BOTS / "plain.py").read_text()
PATIENT = Limits(move_ms=30_000, start_ms=60_000)


def bot(source):
    """One file that has all of plain.py, and runs `source` in place of its main."""
    return (PLAIN.partition('if __name__ == "__main__":')[0] + source + "\n").encode()


GOOD = bot("play()")
BROKEN = bot("print('Loading model...', flush=True)\nplay()")


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def new_league(teams="", *, sandbox=False, python=None, **limits):
    """Tables of 3 and matches of one short deal. Each of `teams` has a good entry, of its own source."""
    kind = find_game("oh-well")
    rules = kind.read_rules({"hand_sizes": "2"}, None)
    settings = Settings(kind.name, rules, 3, SEED, PATIENT, python=python, sandbox=sandbox)
    league = service.create(Path("league"), settings, LeagueLimits(**limits))
    for team in teams:
        enter(league, team, bot(f"play()  # {team}"))
    return league


def enter(league, team, source=GOOD):
    """As if it had passed its check, which takes a second that most tests can do without."""
    entry = league.receive(team, "bot.py", source, may_be_new=True)
    entry = league.set_status(entry, "passed", (), uploads.unpack(league, entry, league.folder)[0])
    return entry


def table(folder="league"):
    """Matches played, by (team, version)."""
    with Store(Path(folder)) as store:
        return {(row.entrant.name, row.entrant.version): row.matches for row in standings_of(store).rows}


def matches(folder="league"):
    with Store(Path(folder)) as store:
        return list(store.matches())


def matches_by_bot(folder="league"):
    with Store(Path(folder)) as store:
        return Counter(result.bot for result in store.seat_results())


def command(line, *more, status=0):
    """Run a command in this process. Returns what it printed, on stdout and on stderr."""
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        exit_status = dispatch([*line.split(), *map(str, more)])
    assert exit_status == status, out.getvalue() + err.getvalue()
    return out.getvalue(), err.getvalue()


def statuses():
    teams = json.loads(command("league status league --format json")[0])["teams"]
    return {team["team"]: team for team in teams}


def play_at_random(league, more, **changes):
    """Matches of the first three bots in play, with no bot processes. Returns their boards."""
    with hosting(league) as store:
        seats = tuple(entry.id for entry in league.in_play())[:3]
        boards = league.take_boards(more)
        for number, board in enumerate(boards, store.last_number() + 1):
            store.add(
                dataclasses.replace(random_match(store.settings, board, seats), number=number, **changes)
            )
        store.commit()
    return boards


def no_probes():
    """Copies are then found by their contents alone."""
    return mock.patch("referee.tools.audit.plagiarism.CopyAudit.compare_choices")


def final_at_random(league, out="final"):
    """A finished final, with no bot processes."""
    with no_probes(), final.begin_final(league, 3, out, ExecutorOptions(1), print) as run:
        store = run.store
        for fixture in ScheduledMatches(store).unplayed:
            store.add(random_match(store.settings, fixture.number, fixture.seats))
        store.commit()
        final.Final().finish(store)


def write(name, content=GOOD):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name
