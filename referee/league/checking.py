"""Giving entries their verdicts, each by the steps of `referee check`, in a table process.

Any process may do so. A lock on the entry, which the kernel drops if its holder dies, keeps two from
checking the same one, and tells a check that is under way from one that a kill cut short.
"""

import contextlib
import dataclasses
import functools
import math
import shutil
import traceback
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import trio

from referee.bots.build.cache import use_cache_of
from referee.bots.snapshots import keep_folder
from referee.errors import BadInput, HostFault, RefereeError, errors_in
from referee.league import uploads
from referee.league.entries import Entry
from referee.league.register import Register
from referee.records.settings import Settings
from referee.system.locks import file_lock_when_free
from referee.system.resources import available_cores
from referee.tables.table import Table
from referee.tables.table_process import TableProcess, run_in_spare_table
from referee.tools import check
from referee.tools.check import Step

CHECKS = "checks"
POLL_SECONDS = 0.2
# `referee check` bounds its own build and play. This is for a league with no start limit.
MAX_CHECK_MINUTES = 30
MAX_DETAIL_CHARACTERS = 16_000
# Our own bugs too. If a stranger's entry could cause one and end the server, it would do so again at
# every restart.
FAULTS = Exception
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60.0


def describe_error(error: BaseException) -> str:
    """The error, or each in a group, as text for the organiser."""
    return "\n".join(
        str(one)
        if isinstance(one, RefereeError | OSError)
        else f"This is a bug in referee; please report it.\n{''.join(traceback.format_exception(one))}"
        for one in errors_in(error)
    )


class Backoff:
    """Says when to try again: at once at first, then after a wait that doubles with each failure."""

    def __init__(self) -> None:
        self.failures = 0
        self._due_at = -math.inf

    def is_due(self) -> bool:
        return trio.current_time() >= self._due_at

    def fail(self) -> None:
        wait = FIRST_WAIT_SECONDS * 2 ** min(self.failures, 10)
        self._due_at = trio.current_time() + min(wait, LONGEST_WAIT_SECONDS)
        self.failures += 1


async def check_entry(league: Register, entry: Entry, spare: list[TableProcess] | None = None) -> Entry:
    """Check an entry, unless another process just has. After a host fault, it waits again."""
    async with _locked_scratch(league, entry) as scratch:
        latest: Entry | None = await trio.to_thread.run_sync(league.entry, entry.id)
        entry = latest or entry
        if entry.is_decided:
            return entry
        try:
            await trio.to_thread.run_sync(league.set_status, entry, "checking")
            settings = await trio.to_thread.run_sync(league.settings)
            steps, sha256 = await _examine(league, settings, entry, scratch, spare)
        except BaseException as error:
            put_back = functools.partial(
                league.set_status, entry, "waiting", delayed=isinstance(error, FAULTS)
            )
            with trio.CancelScope(shield=True), contextlib.suppress(FAULTS):
                await trio.to_thread.run_sync(put_back)
            raise
        with trio.CancelScope(shield=True):
            entry = await trio.to_thread.run_sync(
                league.set_status, entry, "passed" if sha256 else "failed", steps, sha256
            )
    return entry


@contextlib.asynccontextmanager
async def _locked_scratch(league: Register, entry: Entry) -> AsyncIterator[Path]:
    """Lock the entry and give a scratch folder, so that an entry that fails leaves nothing but its upload."""
    scratch = league.folder.resolve() / CHECKS / str(entry.id)
    scratch.parent.mkdir(exist_ok=True)
    async with file_lock_when_free(scratch.with_suffix(".lock")):
        try:
            yield scratch
        finally:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(functools.partial(shutil.rmtree, scratch, ignore_errors=True))


async def _examine(
    league: Register, settings: Settings, entry: Entry, scratch: Path, spare: list[TableProcess] | None
) -> tuple[list[Step], str | None]:
    """The steps, and the bot's hash if it passed them."""
    with trio.move_on_after(MAX_CHECK_MINUTES * 60):
        return await run_in_spare_table(
            spare, _unpack_and_check, league.folder.resolve(), settings, entry, scratch
        )
    return [Step(1, "finishes", "fail", f"It was stopped after {MAX_CHECK_MINUTES} minutes.")], None


async def _unpack_and_check(
    table: Table, folder: Path, settings: Settings, entry: Entry, scratch: Path
) -> tuple[list[Step], str | None]:
    """Unpack and check in a table process, so that the server reads nothing that a team has sent."""
    use_cache_of(folder, scratch)
    try:
        sha256, notes = await table.run_blocking(lambda: uploads.unpack(Register(folder), entry, scratch))
    except BadInput as error:
        return [Step(1, "unpacks", "fail", _for_the_team(str(error), folder))], None
    bot = scratch / "bots" / sha256

    def with_filename(text: str) -> str:
        # The check names a bot after its folder.
        return text.replace(str(bot), entry.filename).replace(sha256, entry.filename)

    settings = dataclasses.replace(settings, seed=check.SEED)
    try:
        report = await check.check(table, str(bot), settings, [settings.players], check.PLAY_SECONDS, scratch)
    except RefereeError as error:
        raise HostFault(with_filename(str(error))) from None
    steps = [
        dataclasses.replace(step, detail=_for_the_team(with_filename(step.detail), folder))
        for step in report.steps
    ]
    if notes:
        detail = "\n".join([*notes, steps[0].detail]).strip()
        steps[0] = dataclasses.replace(steps[0], detail=detail)
    if not report.passed:
        return steps, None
    (folder / "bots").mkdir(exist_ok=True)
    return steps, keep_folder(bot, folder)


def _for_the_team(text: str, folder: Path) -> str:
    """The text without this machine's paths, which are of no use to a team and are private."""
    return text.replace(str(folder), "<league>")[:MAX_DETAIL_CHARACTERS]


class Checker:
    """Checks waiting entries. Teams take turns, one entry at a time, so none can hold up another."""

    def __init__(self, league: Register, say: Callable[[str], None], jobs: int | None = None) -> None:
        self._league = league
        self._say = say
        self._at_once = max(2, min(jobs or available_cores(), available_cores()) // 2)
        self._busy: set[str] = set()
        self._last_turn: dict[str, float] = {}
        self._last_try: dict[int, float] = {}
        self._retries: defaultdict[str, Backoff] = defaultdict(Backoff)
        self._complaints: dict[int, str] = {}

    async def check(self, entry: Entry, spare: list[TableProcess] | None = None) -> Entry | None:
        """Check an entry and report the verdict. After a fault of the host, report that and give None."""
        label = f"{entry.team}, version {entry.version}"
        try:
            checked = await check_entry(self._league, entry, spare)
        except FAULTS as error:
            self._retries[entry.team].fail()
            if self._complaints.get(entry.id) != describe_error(error):
                self._say(f"{label}, is waiting, as this machine could not check it: {describe_error(error)}")
            self._complaints[entry.id] = describe_error(error)
            return None
        failure = checked.failure
        self._say(
            f"{label}, failed its check at: {failure.name}." if failure else f"{label}, passed its check."
        )
        return checked

    async def check_all(self, wanted: Callable[[], list[Entry]]) -> list[Entry]:
        """Try once each entry that `wanted` lists, and return those that the machine could not check.

        It is asked again and again, since an entry in play that fails makes an earlier one need a check.
        """
        turns, tried = trio.CapacityLimiter(self._at_once), set[int]()
        spare: list[TableProcess] = []  # loading one takes as long as a check

        async def check_in_turn(entry: Entry) -> None:
            async with turns:
                await self.check(entry, spare)

        known = await trio.to_thread.run_sync(self._league.teams_of_entries)
        while True:  # uploads that come meanwhile are left out, or this might never end
            waiting = [entry for entry in await trio.to_thread.run_sync(wanted) if entry.id in known]
            if not (untried := [entry for entry in waiting if entry.id not in tried]):
                return waiting
            try:
                async with trio.open_nursery() as nursery:
                    for entry in untried:
                        tried.add(entry.id)
                        nursery.start_soon(check_in_turn, entry)
            finally:
                while spare:
                    spare.pop().close()

    async def keep_checking(self) -> None:
        async with trio.open_nursery() as nursery:
            while True:
                # The host's own round meets any fault of the file too, and tells of it.
                with contextlib.suppress(FAULTS):
                    if len(self._busy) < self._at_once:
                        were_busy = set(self._busy)
                        waiting = await trio.to_thread.run_sync(self._league.unchecked)
                        self._start_some(nursery, were_busy, waiting)
                await trio.sleep(POLL_SECONDS)

    def _start_some(self, nursery: trio.Nursery, were_busy: set[str], waiting: list[Entry]) -> None:
        """`were_busy` is from before `waiting` was read, which may list an entry since decided."""

        def precedence(entry: Entry) -> tuple[float, float]:
            return self._last_turn.get(entry.team, -math.inf), self._last_try.get(entry.id, -math.inf)

        for entry in sorted(waiting, key=precedence):
            is_due = entry.id not in self._last_try or self._retries[entry.team].is_due()
            if is_due and entry.team not in self._busy | were_busy and len(self._busy) < self._at_once:
                self._busy.add(entry.team)
                self._last_turn[entry.team] = self._last_try[entry.id] = trio.current_time()
                nursery.start_soon(self._take_turn, entry)

    async def _take_turn(self, entry: Entry) -> None:
        await self.check(entry)
        self._busy.remove(entry.team)
