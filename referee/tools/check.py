"""Testing one bot, step by step, at the same tables and on the same clock as a run."""

import contextlib
import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any, Literal

from referee.bots import notes
from referee.bots.size_limits import SizeLimits
from referee.bots.spec import resolve_bots
from referee.bots.stored import pack, unpack
from referee.games import Game, Luck, RuleError
from referee.records import messages
from referee.records.entrant import Entrant
from referee.records.match import Fixture
from referee.records.settings import Settings
from referee.system.program import Program
from referee.tables.bot_process import MEBIBYTE
from referee.tables.match import Match, Occupant
from referee.tables.player import DEFAULT_EXIT_SECONDS
from referee.tables.sitting import build
from referee.tables.table import Table
from referee.tables.wire import BotFault
from referee.text import count, printable, printable_lines
from referee.tools.check_seats import CheckedPlayer, Opponent, Peaks, PlayerSentUnknownKeys
from referee.tools.scratch import scratch_folder

# Fixed, so that a league's verdict on a bot can be had again at home.
SEED = "referee check"
LOG_LINES = 15
PLAY_SECONDS = 20.0
# In one process: short games are played many times over, to reach their rarer decisions.
FEWEST_MATCHES, MOST_MATCHES, MOVES_WANTED = 3, 30, 500
PATIENCE_IN_PLAY_TIMES = 3

BUILDS, STARTS, HANDSHAKE = "builds", "starts", "handshake"
SEVERAL = "several matches in one process"
UNKNOWN = "ignores unknown keys and types"
EXITS = "exits at end of input"

Status = Literal["pass", "fail", "skip"]


@dataclass(frozen=True)
class Step:
    number: int
    name: str
    status: Status
    detail: str  # printable, in one line or several


@dataclass
class Report:
    bot: str
    steps: list[Step] = field(default_factory=list)
    peaks: Peaks = field(default_factory=Peaks)

    @property
    def passed(self) -> bool:
        return all(step.status == "pass" for step in self.steps)

    @property
    def slowest_move_ms(self) -> float | None:
        return None if self.peaks.move_micros is None else self.peaks.move_micros / 1000

    @property
    def peak_memory_mb(self) -> float | None:
        return None if self.peaks.memory_bytes is None else round(self.peaks.memory_bytes / MEBIBYTE, 1)

    def to_json(self) -> dict[str, Any]:
        return {
            "schema": 1,
            "bot": self.bot,
            "passed": self.passed,
            "steps": [dataclasses.asdict(step) for step in self.steps],
            "slowest_move_ms": self.slowest_move_ms,
            "peak_memory_mb": self.peak_memory_mb,
        }


def table_sizes(game: Game) -> list[int]:
    """The table sizes that these rules allow."""
    sizes = []
    for players in range(game.min_players, game.max_players + 1):
        with contextlib.suppress(RuleError):
            game.check_players(players)
            sizes.append(players)
    return sizes


def log_tail(log: str) -> str:
    """A bot's last lines, printable and indented."""
    return "\n".join(f"  {printable(line, 300)}" for line in log.expandtabs(4).splitlines()[-LOG_LINES:])


async def check(
    table: Table,
    spec: str,
    settings: Settings,
    sizes: Sequence[int],
    play_seconds: float,
    folder: Path | None = None,
    as_entry: SizeLimits | None = None,
) -> Report:
    """A table's job, which sends the report so far after each step.

    `settings.players` is one of `sizes`, and is the size for the steps that need only one. The snapshot is
    kept in `folder`. With `as_entry`, a league's limits, the bot has only what an upload would take along.
    """

    def take(folder: Path) -> tuple[Entrant, Path]:
        portable = settings.sandbox or bool(as_entry)
        [entrant] = resolve_bots([spec], folder, portable=portable, trust=settings.trust, limits=as_entry)
        if as_entry:
            return unpack(pack(entrant, folder), entrant, folder / "sent"), folder / "sent"
        return entrant, folder

    with scratch_folder(settings) as scratch:
        with notes.collected() as records:
            entrant, folder = await table.run_blocking(lambda: take(folder or scratch))
            program = await build(table, entrant, folder, settings)
        checker = _Checker(table, Report(entrant.name), settings, sizes, play_seconds)
        remarks = "\n".join(record.getMessage() for record in records)
        if not isinstance(program, Program):
            checker.conclude("fail", f"{program}\n{remarks}")
        elif any(record.levelno >= logging.ERROR for record in records):
            checker.conclude("fail", remarks)
        else:
            checker.conclude("pass", remarks)
            await checker.examine(program)
            table.pool.stop_playing()
        checker.skip_the_rest()
    return checker.report


class _Failed(Exception):
    """A failed step's message, and the bot's log."""

    def __init__(self, detail: str, log: str) -> None:
        self.detail = detail
        self.log = log


class _Checker:
    def __init__(
        self, table: Table, report: Report, settings: Settings, sizes: Sequence[int], play_seconds: float
    ) -> None:
        self.report = report
        self._settings = settings
        self._game = settings.load_game()
        self._sizes = sizes
        self._table = table
        tables = [f"legal play at a table of {size}" for size in sizes]
        self._names = [BUILDS, STARTS, HANDSHAKE, *tables, SEVERAL, UNKNOWN, EXITS]
        self._patience = PATIENCE_IN_PLAY_TIMES * play_seconds
        self._seconds_per_match = play_seconds / (len(sizes) + FEWEST_MATCHES + 1)
        self._boards = 0
        self._logs_shown: dict[str, int] = {}

    def conclude(self, status: Status, detail: str = "", log: str = "") -> None:
        """Record the next step's outcome."""
        number = len(self.report.steps) + 1
        if log.strip():
            shown_at = self._logs_shown.setdefault(tail := log_tail(log), number)
            detail += "\nIts stderr" + (f":\n{tail}" if shown_at == number else f" is as in step {shown_at}.")
        self.report.steps.append(Step(number, self._names[number - 1], status, printable_lines(detail)))
        self._table.send(self.report)

    def skip_the_rest(self) -> None:
        while len(self.report.steps) < len(self._names):
            self.conclude("skip")

    async def examine(self, program: Program) -> None:
        # The author's shell may hide a missing flush that a league's would not.
        self._program = dataclasses.replace(program, env={"PYTHONUNBUFFERED": "", **program.env})
        if not await self._shake_hands():
            return
        playable = [size for size in self._sizes if await self._play(self._seat(size), 1, 1)]
        usual = self._settings.players
        size = min(playable, key=lambda size: abs(size - usual), default=usual)
        if playable:
            reset = 'One process plays many matches: reset at "start", and send no reply to "end".'
            await self._play(self._seat(size), FEWEST_MATCHES, MOST_MATCHES, reset)
            ignore = (
                "This step adds keys, events and messages that a later release might send. "
                "Skip what you do not know, and send no reply to it."
            )
            await self._play(self._seat(size, PlayerSentUnknownKeys), 1, 1, ignore)
        else:
            self.conclude("skip")
            self.conclude("skip")
        await self._end_input(size)

    def _seat(self, size: int, kind: type[CheckedPlayer] = CheckedPlayer) -> CheckedPlayer:
        """Start a new process of the bot, in place of the last."""
        self._table.pool.stop_playing()
        settings = dataclasses.replace(self._settings, players=size)
        self._player = kind(self._program, settings, self.report.peaks, self._patience)
        self._table.pool.playing.append(self._player)
        return self._player

    async def _shake_hands(self) -> bool:
        player, began = self._seat(self._settings.players), monotonic()
        awaited = "hello"
        try:
            await player.launch()
            seconds, awaited = monotonic() - began, "start"
            await player.get_ready(messages.start(Luck(self._settings.seed, 0), 0))
        except BotFault as fault:
            if awaited == "start" or fault.kind not in ("crash", "resources"):
                self.conclude("pass")
            self.conclude("fail", f'Asked to answer "{awaited}", it {fault.detail}.', player.stop()[1])
            return False
        self.conclude("pass")
        self.conclude("pass", f"ready in {seconds * 1000:,.0f} ms")
        return True

    async def _play(self, player: CheckedPlayer, fewest: int, most: int, advice: str = "") -> bool:
        """Play from `fewest` to `most` matches, as the bot's speed allows."""
        matches = moves = 0
        seconds_left, was_cut_short = fewest * self._seconds_per_match, False
        try:
            # Loading is not play, so it comes before the time is shared out.
            await player.launch()
        except BotFault as fault:
            self.conclude(
                "fail",
                f'Asked to answer "hello", it {fault.detail}.\n{advice}'.strip(),
                player.stop()[1],
            )
            return False
        while matches < fewest or (matches < most and moves < MOVES_WANTED and seconds_left > 0):
            began = monotonic()
            player.stop_at = began + seconds_left / max(1, fewest - matches)
            matches += 1
            try:
                await self._play_a_match(player, matches)
            except _Failed as failure:
                self.conclude("fail", f"{failure.detail}\n{advice}".strip(), failure.log)
                return False
            seconds_left -= monotonic() - began
            moves += player.moves
            was_cut_short |= player.was_cut_short
        played = count(moves, "move") + (f" in {matches} matches" if matches > 1 else "")
        self.conclude("pass", played + (", cut short by --play-time" if was_cut_short else ""))
        return True

    async def _play_a_match(self, player: CheckedPlayer, number: int) -> None:
        size = player.settings.players
        self._boards += 1
        seat = self._boards % size
        occupants: list[Occupant] = [Opponent() for _ in range(size)]
        occupants[seat] = player
        has_a_forfeit = number == FEWEST_MATCHES
        if has_a_forfeit:
            occupants[seat - 1] = Opponent(forfeits=True)
        fixture = Fixture(number, self._boards, tuple(range(size)))
        record = await Match(self._game, self._settings.seed, fixture, occupants).play()
        for forfeit in record.forfeits:
            if forfeit.seat == seat:
                when = f"its move {player.moves}" if player.moves else "the start"
                when += f" of match {number}" if number > 1 else ""
                when += " (in which an opponent forfeits)" if has_a_forfeit else ""
                raise _Failed(f"At {when}, in seat {seat}, it {forfeit.detail}.", record.logs[seat])
        if overran := player.measure_memory():
            raise _Failed(f"It {overran.detail}.", record.logs[seat])

    async def _end_input(self, size: int) -> None:
        player = self._player
        # The `end` of a match that was cut short can be more than a pipe holds, and still be unsent.
        if self.report.steps[-1].status != "pass" or player.was_cut_short:
            player = self._seat(size)
            try:
                await player.launch()
            except BotFault as fault:
                return self.conclude("fail", f"Started again, it {fault.detail}.", player.stop()[1])
        has_left = await player.leave()
        status, log = player.stop()
        if has_left:
            return self.conclude("pass", f"with status {status}" if status else "")
        start_ms = self._settings.limits.start_ms
        seconds = DEFAULT_EXIT_SECONDS if start_ms is None else start_ms / 1000
        cure = "Exit when a read gives no bytes, or every run will wait this long for it."
        return self.conclude("fail", f"It was still running {seconds:g} s after its input ended. {cure}", log)
