"""The workers as the client knows them: who gets a sitting, and what follows when one fails.

The client, not Dask, picks the worker, as only it knows who is fit and who shares whose cores.
A worker's lack must never become a bot's forfeit, so a bot shakes hands on each worker before it
plays there. One that starts elsewhere is kept off that worker; one that starts nowhere is to blame.
"""

import asyncio
import contextlib
import os
import secrets
import sys
from collections import Counter, defaultdict
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from referee import __version__
from referee.build.launching import ENVIRONMENT_DEFAULTS as BOT_VARIABLES
from referee.cluster import orders
from referee.cluster.link import Link, TaskFailed, WorkerLost
from referee.errors import HostFault
from referee.play.executor import MAX_DEATHS, Deliver
from referee.records.entrant import Entrant
from referee.records.match import Fixture, MatchRecord
from referee.records.settings import Settings
from referee.sources.shipping import pack
from referee.text import count, printable_lines

POLL_SECONDS = 0.5
PATIENCE_SECONDS = 2.0
# A bot that fails on this many machines, and has started on none, is not tried on the rest.
ENOUGH_MACHINES = 5
MAX_REASONS_LISTED = 5
_GO_ON = "Any matches played are stored: go on with `referee resume` or `referee league play`, and --cluster."


@dataclass(eq=False)
class Worker:
    address: str
    threads: int
    machine: orders.Machine | None = None  # None until it has passed its probe
    unfit: str | None = None
    busy: int = 0
    calls: set[asyncio.Task[None]] = field(default_factory=set)

    def __str__(self) -> str:
        return f"Worker {self.address}" + (f" on {self.machine.name}" if self.machine else "")


@dataclass
class Bot:
    """What is known of one bot's files, whatever it is called."""

    started_on: set[Worker] = field(default_factory=set)
    refusals: dict[Worker, orders.Refused] = field(default_factory=dict)
    mentioned: set[Worker] = field(default_factory=set)
    broken: str | None = None
    upload: object = None
    uploading: asyncio.Lock = field(default_factory=asyncio.Lock)


class WorkerPool:
    """Lives in one asyncio loop. Only `tables` may be read from outside it."""

    def __init__(self, address: str, settings: Settings, folder: Path) -> None:
        self.tables = 0
        self._address = address
        self._settings = settings
        self._folder = folder
        self._run = secrets.token_hex(8)
        # These can change how a bot plays, so they are what a local run would give it.
        inherited = {} if settings.sandbox else os.environ
        self._environment = {name: inherited.get(name, value) for name, value in BOT_VARIABLES.items()}
        self._workers: dict[str, Worker] = {}
        self._bots: defaultdict[tuple[str, str], Bot] = defaultdict(Bot)
        self._busy: Counter[orders.Machine] = Counter()
        self._mentioned: set[Worker] = set()
        self._changed = asyncio.Event()
        self._chores: set[asyncio.Task[None]] = set()
        self._opened = False
        self._waiting_said = False
        self._fault: Exception | None = None

    async def open(self) -> None:
        self._link = await Link.open(self._address)
        self._opened = True
        await self._take_attendance()
        probes = set(self._chores)
        self._begin(self._keep_attendance())
        if probes:
            await asyncio.wait(probes, timeout=PATIENCE_SECONDS)
        while not self.tables:
            self._require_a_usable_worker([])
            self._say_waiting()
            await self._changed.wait()

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        if self._opened:
            await self._link.close()

    async def try_bot(self, entrant: Entrant) -> str | None:
        bot = self._bot(entrant)
        if not bot.started_on and not bot.broken:
            await self.play([entrant], [], lambda record: None)
        return bot.broken

    async def play(self, entrants: list[Entrant], fixtures: list[Fixture], deliver: Deliver) -> None:
        left = {fixture.number: fixture for fixture in fixtures}
        losses = 0

        def tick_off(record: MatchRecord) -> None:
            nonlocal losses
            if left.pop(record.number, None):
                losses = 0
                deliver(record)

        def unfinished() -> bool:
            bots = map(self._bot, entrants)
            return bool(left) if fixtures else not all(bot.started_on or bot.broken for bot in bots)

        while unfinished():
            if self._blame(entrants):
                continue
            self._require_a_usable_worker(entrants)
            worker = self._free_worker(entrants)
            if worker is None:
                await self._changed.wait()
                continue
            machine = worker.machine
            assert machine
            worker.busy += 1
            self._busy[machine] += 1
            try:
                await self._while_present(worker, self._sit(worker, entrants, list(left.values()), tick_off))
            except TaskFailed as error:
                self._set_aside(worker, str(error))
            except WorkerLost:
                losses += 1
                if losses >= MAX_DEATHS:
                    raise HostFault(
                        f"A sitting lost its worker {MAX_DEATHS} times in a row, last {worker.address}. "
                        "Look in the workers' logs for what kills them, such as a lack of memory."
                    ) from None
                await asyncio.sleep(2 * POLL_SECONDS)  # time to learn that it has gone
            finally:
                worker.busy -= 1
                self._busy[machine] -= 1
                self._note_change()

    async def _sit(
        self, worker: Worker, entrants: list[Entrant], fixtures: list[Fixture], deliver: Deliver
    ) -> None:
        wanted: list[Entrant] = []
        answered = False

        def hear(message: object) -> None:
            nonlocal answered
            answered |= isinstance(message, orders.Played | orders.Refused | orders.Unfit)
            match message:
                case MatchRecord():
                    deliver(message)
                case orders.NeedsFiles():
                    wanted[:] = message.entrants
                case orders.Started():
                    self._bot(message.entrant).started_on.add(worker)
                    self._mention_refusals(message.entrant)
                case orders.Refused():
                    self._bot(message.entrant).refusals[worker] = message
                    self._mention_refusals(message.entrant)
                case orders.Unfit():
                    self._set_aside(worker, message.reason)

        untried = [e for e in entrants if worker not in self._bot(e).started_on and not self._bot(e).broken]
        order = orders.Sitting(self._run, self._settings, self._environment, entrants, untried, fixtures)
        await self._link.ask(worker.address, order, {}, hear)
        if wanted:
            files = {entrant.id: await self._upload(worker, entrant) for entrant in wanted}
            await self._link.ask(worker.address, order, files, hear)
        if not answered:  # it is closing down
            raise WorkerLost

    async def _upload(self, worker: Worker, entrant: Entrant) -> object:
        bot = self._bot(entrant)
        async with bot.uploading:
            if not self._link.still_holds(bot.upload):
                data = await asyncio.to_thread(pack, entrant, self._folder)
                bot.upload = await self._link.upload(worker.address, data)
            return bot.upload

    def _bot(self, entrant: Entrant) -> Bot:
        return self._bots[entrant.sha256, entrant.path]

    def _candidates(self, entrants: Sequence[Entrant]) -> list[Worker]:
        """Those not known to be unable to seat these bots, surveyed yet or not."""
        refusing = {
            worker
            for bot in map(self._bot, entrants)
            for worker, refusal in bot.refusals.items()
            if refusal.surely_the_host or not bot.broken
        }
        return [worker for worker in self._workers.values() if not worker.unfit and worker not in refusing]

    def _free_worker(self, entrants: Sequence[Entrant]) -> Worker | None:
        free = [
            worker
            for worker in self._candidates(entrants)
            if worker.machine
            and worker.busy < worker.threads
            and self._busy[worker.machine] < worker.machine.cores
        ]
        return min(free, key=lambda worker: worker.busy / worker.threads, default=None)

    def _blame(self, entrants: Sequence[Entrant]) -> bool:
        """Whether one of these bots has now failed widely enough for that to be its own fault."""
        for entrant in entrants:
            bot = self._bot(entrant)
            if bot.started_on or bot.broken:
                continue
            failed = [worker for worker, refusal in bot.refusals.items() if not refusal.surely_the_host]
            machines = {worker.machine for worker in failed}
            if len(machines) >= ENOUGH_MACHINES or (failed and not self._candidates([entrant])):
                bot.broken = f"{failed[0]}: {bot.refusals[failed[0]].reason}"
                return True
        return False

    def _require_a_usable_worker(self, entrants: Sequence[Entrant]) -> None:
        """An empty cluster may yet gain a worker. One whose workers are all unfit needs a person."""
        if self._fault:
            raise self._fault
        if not self._workers:
            self._say_waiting()
        elif not self._candidates(entrants):
            reasons = {worker: worker.unfit for worker in self._workers.values()}
            for bot in map(self._bot, entrants):
                for worker in reasons.keys() & bot.refusals.keys():
                    reasons[worker] = bot.refusals[worker].reason
            lines = [f"{worker}: {reason}" for worker, reason in reasons.items()][:MAX_REASONS_LISTED]
            if len(reasons) > len(lines):
                lines.append(f"The same or the like holds for {count(len(reasons) - len(lines), 'other')}.")
            heading = "No worker of the cluster can play this. No bot forfeits for it."
            raise HostFault("\n".join([heading, printable_lines("\n".join(lines), "  "), _GO_ON]))

    async def _keep_attendance(self) -> None:
        while not self._fault:
            await asyncio.sleep(POLL_SECONDS)
            await self._take_attendance()

    async def _take_attendance(self) -> None:
        present = await self._link.workers()
        if present is None:
            present = {}
            self._fault = HostFault(
                f"Lost the Dask scheduler at {self._address}. No bot forfeits for it.\n{_GO_ON}"
            )
        elif present.keys() == self._workers.keys():
            return
        for address in self._workers.keys() - present.keys():
            for call in self._workers.pop(address).calls:
                call.cancel()
        for address, threads in present.items():
            if address not in self._workers:
                self._workers[address] = Worker(address, threads)
                self._begin(self._admit(self._workers[address]))
        self._recount()

    async def _admit(self, worker: Worker) -> None:
        def hear(message: object) -> None:
            if isinstance(message, orders.Machine):
                worker.machine = message
                self._recount()
            elif isinstance(message, orders.Unfit):
                self._set_aside(worker, message.reason)

        async def probe() -> None:
            version = await self._link.version_on(worker.address)
            if version == __version__:
                await self._link.ask(worker.address, orders.Probe(self._settings), {}, hear)
            else:
                self._set_aside(worker, f"It has referee {version}, and this is {__version__}. {cure}")

        cure = f"Install referee {__version__} there, then restart it."
        while self._workers.get(worker.address) is worker and not (worker.machine or worker.unfit):
            try:
                await self._while_present(worker, probe())
            except TaskFailed as error:
                self._set_aside(worker, f"It cannot load the referee ({error}). {cure}")
            except WorkerLost:
                await asyncio.sleep(POLL_SECONDS)

    async def _while_present(self, worker: Worker, work: Coroutine[Any, Any, None]) -> None:
        """Dask would hold a task for a worker that has gone for ever, in case it came back."""
        call = asyncio.create_task(work)
        worker.calls.add(call)
        try:
            await asyncio.wait([call])
        finally:
            worker.calls.remove(call)
            call.cancel()
        if call.cancelled():
            raise WorkerLost
        call.result()

    def _begin(self, work: Coroutine[Any, Any, None]) -> None:
        def finish(chore: asyncio.Task[None]) -> None:
            self._chores.remove(chore)
            if not chore.cancelled() and isinstance(error := chore.exception(), Exception):
                self._fault = error
                self._note_change()

        chore = asyncio.create_task(work)
        self._chores.add(chore)
        chore.add_done_callback(finish)

    def _set_aside(self, worker: Worker, reason: str) -> None:
        worker.unfit = reason
        self._recount()

    def _recount(self) -> None:
        threads: Counter[orders.Machine] = Counter()
        for worker in self._workers.values():
            if worker.machine and not worker.unfit:
                threads[worker.machine] += worker.threads
        self.tables = sum(min(machine.cores, offered) for machine, offered in threads.items())
        if self.tables:  # otherwise the error that follows names them all
            self._waiting_said = False
            for worker in self._workers.values():
                if worker.unfit and worker not in self._mentioned:
                    self._mentioned.add(worker)
                    _say(f"{worker} is left out, and the others go on. {worker.unfit}")
        self._note_change()

    def _mention_refusals(self, entrant: Entrant) -> None:
        bot = self._bot(entrant)
        for worker, refusal in bot.refusals.items():
            if bot.started_on and worker not in bot.mentioned:
                bot.mentioned.add(worker)
                _say(f"{worker} gets no match of {entrant.name}, and the others go on. {refusal.reason}")

    def _say_waiting(self) -> None:
        if not self._waiting_said:
            self._waiting_said = True
            _say(
                f"Waiting for a worker of {self._address} to answer. They may be busy with other work."
                if self._workers
                else f"Waiting for a worker, as the cluster has none. Try: dask worker {self._address}"
            )

    def _note_change(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


def _say(text: str) -> None:
    with contextlib.suppress(OSError):
        print(printable_lines(text), file=sys.stderr, flush=True)
