"""A cluster as an `Executor`, on the client.

What a worker lacks must never become a bot's forfeit, so a bot shakes hands on each worker before it
plays there. One that starts elsewhere is kept off that worker; one that starts nowhere is to blame.
"""

import contextlib
import functools
import os
import secrets
import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import trio

from referee.bots.build.job import ENVIRONMENT_DEFAULTS
from referee.bots.build.prepare import settle_versions
from referee.bots.snapshots import places
from referee.bots.stored import pack
from referee.errors import HostFault
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.settings import Settings
from referee.tables.cluster import orders
from referee.tables.cluster.link import POLL_SECONDS, Link
from referee.tables.executor import MAX_DEATHS
from referee.tables.orders import Deliver, Sitting, TableTime
from referee.text import count, printable_lines

PATIENCE_SECONDS = 2.0  # for the slower workers to answer, before play begins
# A bot that fails on this many machines, and has started on none, is not tried on the rest.
ENOUGH_MACHINES = 5
MAX_REASONS_LISTED = 5
_GO_ON = "Any matches played are stored: go on with `referee resume` or `referee league play`, and --cluster."


@dataclass
class _Bot:
    """What is known of one bot's files and variables, whatever it is called."""

    has_started: bool = False
    refusals: dict[str, orders.Refused] = field(default_factory=dict)  # by worker
    blame: str | None = None
    upload: Any = None
    uploading: trio.Lock = field(default_factory=trio.Lock)


class ClusterExecutor:
    """Making one waits until a worker is fit to play. `jobs` caps the tables in all."""

    sitting_seconds = 3.0

    def __init__(self, address: str, settings: Settings, folder: Path, jobs: int | None) -> None:
        self._address = address
        self._settings = settings
        self._folder = folder
        self._jobs = jobs
        self._run = secrets.token_hex(8)
        # These can change how a bot plays, so they are what a local run would give it.
        inherited = {} if settings.sandbox else os.environ
        self._environment = {name: inherited.get(name, value) for name, value in ENVIRONMENT_DEFAULTS.items()}
        self._bots: defaultdict[object, _Bot] = defaultdict(_Bot)
        self._said: set[str] = set()
        self._link = link = Link(address, settings)
        try:
            patience = time.monotonic() + PATIENCE_SECONDS
            while (
                link.threads.keys() - link.findings.keys() and time.monotonic() < patience
            ) or not self._usable_workers({}):
                time.sleep(0.02)
                # A league connects from a thread, which Ctrl-C reaches only in this way.
                with contextlib.suppress(RuntimeError):  # this is no thread of trio's
                    trio.from_thread.check_cancelled()
        except BaseException:
            self.close()
            raise

    @functools.cached_property
    def _hidden(self) -> list[str]:
        return [str(self._folder.absolute()), *places(self._folder)]

    @property
    def tables(self) -> int:
        offered: Counter[orders.Machine] = Counter()
        for worker, threads in self._link.threads.items():
            if isinstance(machine := self._link.findings.get(worker), orders.Machine):
                offered[machine] += threads
        tables = sum(min(len(machine.cores), threads) for machine, threads in offered.items())
        return min(tables, self._jobs or tables)

    async def try_bot(self, entrant: Entrant) -> str | None:
        await self.play(Sitting({entrant.id: entrant}, []), lambda report: None)
        return self._bots[entrant.identity].blame

    async def play(self, sitting: Sitting, deliver: Deliver) -> None:
        left = {fixture.number: fixture for fixture in sitting.fixtures}
        bots = {bot: self._bots[entrant.identity] for bot, entrant in sitting.entrants.items()}
        answer: orders.Answer | None = None
        losses = 0

        def tick_off(report: MatchRecord | TableTime) -> None:
            nonlocal losses
            if isinstance(report, TableTime) or left.pop(report.number, None) is not None:
                losses = 0
                deliver(report)

        while losses < MAX_DEATHS:
            workers = self._usable_workers(bots)
            if not workers:
                await trio.sleep(POLL_SECONDS)
                continue
            files = {}
            if isinstance(answer, orders.NeedsFiles):
                workers = [answer.worker]
                files = {bot: await self._upload(answer.worker, sitting.entrants[bot]) for bot in answer.bots}
            rest = replace(sitting, fixtures=list(left.values()))
            blamed = {number for number, bot in bots.items() if bot.blame}
            order = orders.Order(self._run, self._settings, self._environment, self._hidden, rest, blamed)
            match answer := await self._link.ask(workers, order, files, tick_off):
                case None | orders.NeedsFiles():
                    losses += answer is None or bool(files)
                case orders.Unfit():
                    self._link.findings[answer.worker] = answer.reason
                case orders.Refused():
                    bots[answer.bot].refusals[answer.worker] = answer
                case _:
                    return self._note_started(sitting.entrants.values())
        raise HostFault(
            f"A sitting lost its worker {MAX_DEATHS} times in a row. "
            "Look in the workers' logs for what kills them, such as a lack of memory."
        )

    async def _upload(self, worker: str, entrant: Entrant) -> Any:
        bot = self._bots[entrant.identity]
        async with bot.uploading:
            # An upload is lost with the last worker that had it.
            if bot.upload is None or bot.upload.status != "finished":
                bot.upload = await trio.to_thread.run_sync(
                    lambda: self._link.upload(worker, self._packed(entrant)), abandon_on_cancel=True
                )
            return bot.upload

    def _packed(self, entrant: Entrant) -> bytes:
        if self._settings.install:
            settle_versions(entrant, self._folder, self._settings.python)
        return pack(entrant, self._folder)

    def _note_started(self, entrants: Collection[Entrant]) -> None:
        for entrant in entrants:
            if not (bot := self._bots[entrant.identity]).blame:
                bot.has_started = True
                for worker, refusal in bot.refusals.items():
                    goes_on = f"gets no match of {entrant.name}, and the others go on"
                    self._say_once(f"{self._named(worker)} {goes_on}. {refusal.reason}")

    def _usable_workers(self, bots: dict[int, _Bot]) -> list[str]:
        """An empty cluster may yet gain a worker. One whose workers are all unfit needs a person."""
        if self._link.is_lost:
            raise HostFault(f"Lost the Dask scheduler at {self._address}. No bot forfeits for it.\n{_GO_ON}")
        found = {worker: self._link.findings.get(worker) for worker in self._link.threads}
        for machine in found.values():
            if isinstance(machine, orders.Machine) and machine.warning:
                self._say_once(f"{machine.name}: {machine.warning}")
        unfit = {worker: reason for worker, reason in found.items() if isinstance(reason, str)}
        reasons = dict(unfit)
        for bot in bots.values():
            self._blame_if_it_starts_nowhere(bot, found.keys() - unfit.keys())
            for worker, refusal in bot.refusals.items():
                if worker in found and (refusal.surely_the_host or not bot.blame):
                    reasons[worker] = refusal.reason
        if found and reasons.keys() == found.keys():
            lines = [f"{self._named(worker)}: {why}" for worker, why in reasons.items()][:MAX_REASONS_LISTED]
            if len(reasons) > len(lines):
                lines.append(f"The same or the like holds for {count(len(reasons) - len(lines), 'other')}.")
            heading = "No worker of the cluster can play this. No bot forfeits for it."
            raise HostFault("\n".join([heading, printable_lines("\n".join(lines), "  "), _GO_ON]))
        usable = [worker for worker, finding in found.items() if finding and worker not in reasons]
        if not found:
            self._say_once(f"Waiting for a worker, as the cluster has none. Try: dask worker {self._address}")
        elif not usable:
            self._say_once(f"Waiting for a worker of {self._address} to answer.")
        for worker, reason in unfit.items() if usable else ():
            self._say_once(f"Worker {worker} is left out, and the others go on. {reason}")
        return usable

    def _blame_if_it_starts_nowhere(self, bot: _Bot, workers: set[str]) -> None:
        failed = [refusal for refusal in bot.refusals.values() if not refusal.surely_the_host]
        machines = {self._link.findings.get(refusal.worker) for refusal in failed}
        has_tried_enough = len(machines) >= ENOUGH_MACHINES or workers <= bot.refusals.keys()
        if failed and has_tried_enough and not bot.has_started:
            bot.blame = f"{self._named(failed[0].worker)}: {failed[0].reason}"

    def _named(self, worker: str) -> str:
        machine = self._link.findings.get(worker)
        return f"Worker {worker}" + (f" on {machine.name}" if isinstance(machine, orders.Machine) else "")

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            print(printable_lines(text), file=sys.stderr, flush=True)

    async def finish(self) -> None:
        """A worker sends its bots away by itself, once they have been idle for a while."""

    def signal_tables(self, number: signal.Signals) -> None:
        """Workers finish their sittings while the client is stopped, and the matches wait for it."""

    def close(self) -> None:
        self._link.close()
