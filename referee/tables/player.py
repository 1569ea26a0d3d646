"""A bot's side of the protocol, across matches and across the processes that play them."""

import signal
from collections.abc import Callable

import msgpack
import trio

from referee.games import Event, View
from referee.records import messages
from referee.records.messages import Message, TimeBank
from referee.records.settings import Settings
from referee.system.program import Program, with_advice
from referee.tables import wire
from referee.tables.bot_process import BotProcess, require_pinned
from referee.tables.exchange import Exchange
from referee.tables.wire import BotFault

# With no start limit a bot may load for ever, but may not hold up the run by refusing to leave.
DEFAULT_EXIT_SECONDS = 10.0


class Player:
    """After a BotFault, call `stop`. The next `begin` then starts a new process.

    `program` is a BotFault for a bot that could not be built, which forfeits every match.
    """

    def __init__(self, program: Program | BotFault, settings: Settings) -> None:
        self.process: BotProcess | None = None
        self.next_id = 0  # until its process has answered `hello`
        self.micros = 0  # charged for the last move
        self.note: str | None = None  # left with the last move
        self._counted_to = 1
        self._program = program
        self._settings = settings
        self._bank = TimeBank(settings.limits)
        # `referee check` wraps this, to add unknown keys and types.
        self.pack: Callable[[Message], bytes] = msgpack.Packer().pack

    @property
    def is_running(self) -> bool:
        return self.process is not None

    async def launch(self) -> None:
        """Start a process and shake hands."""
        program, limits = self._program, self._settings.limits
        self.next_id = 0
        self._counted_to = 1
        if isinstance(program, BotFault):
            raise BotFault(program.kind, program.detail)
        require_pinned(program)
        try:
            self.process = BotProcess(program, self._settings)
            await self.process.wait_for_sandbox()
            self._exchange = Exchange(self.process, min(limits.move_ms or 1000, limits.start_ms or 1000))
            await self.get_ready(messages.hello(self._settings))
            self.next_id = 1
        finally:
            # Again, as it may have been saved while it loaded. A half-saved file is no forfeit either.
            require_pinned(program)

    async def get_ready(self, message: Message) -> None:
        reply = self._exchange.ask(self.pack(message))
        if reply is None:
            reply = await self._exchange.wait(self._settings.limits.start_ms)
        wire.read_ready(reply)

    async def begin(self, start: Message) -> None:
        """Get ready for a match."""
        self._bank = TimeBank(self._settings.limits)
        if self.process is not None:
            try:
                return await self.get_ready(start)
            except BotFault as fault:
                if fault.kind != "crash":
                    raise
                self.stop()  # one that dies between matches is just restarted
        await self.launch()
        await self.get_ready(start)

    def ask(self, events: list[Event], view: View, legal: list[str]) -> str | None:
        """Its move, if that comes at once. Otherwise call `wait_for_move`."""
        turn_id = self.next_id
        reply = self._exchange.ask(self.pack(messages.turn(turn_id, self._bank.time_ms, events, view, legal)))
        return None if reply is None else self._accept(reply)

    async def wait_for_move(self) -> str:
        move = self._accept(await self._exchange.wait(self._bank.time_ms))
        self._bank.spend(self.micros)  # a move that came at once is too quick to touch the bank
        return move

    def _accept(self, reply: Message) -> str:
        move, self.note = wire.read_move(reply, self.next_id)
        self.next_id += 1
        self.micros = self._exchange.micros
        return move

    def tell(self, message: Message) -> None:
        self._exchange.tell(self.pack(message))

    def take_move_count(self) -> int:
        """The moves that its process has made since this was last called."""
        counted, self._counted_to = self._counted_to, max(1, self.next_id)
        return self._counted_to - counted

    def take_log(self) -> str:
        return self.process.take_log() if self.process else ""

    async def leave(self) -> bool:
        """End its input, and say whether it then exited in time. Call `stop` afterwards."""
        if self.process is None:
            return True
        start_ms = self._settings.limits.start_ms
        seconds = DEFAULT_EXIT_SECONDS if start_ms is None else start_ms / 1000
        self.process.pauser.resume()
        with trio.move_on_after(seconds) as sending:
            await self._exchange.flush()
        self.process.end_input()
        return await self.process.exits_within(0 if sending.cancelled_caught else seconds)

    def stop(self) -> tuple[int | None, str]:
        """Kill its process, if it has one. Gives the exit status and the rest of the log."""
        process, self.process = self.process, None
        if process is None:
            return None, ""
        process.close()
        status, log = process.exit_status(), process.take_log()
        has_failed = status is not None and (status > 0 or status == -signal.SIGABRT)
        if has_failed and isinstance(self._program, Program):
            log = with_advice(log, self._program.advice)
        return status, log
