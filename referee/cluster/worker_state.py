"""What a worker keeps for one run between its sittings: a folder, the bots' files and warm tables.

A client may vanish without a word, so all of that goes by itself once it has lain idle for a while.
Only the packed bots and their builds stay, in the cache.
"""

import contextlib
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from referee.build import cache
from referee.build.prepare import BuildError
from referee.cluster.orders import Sitting
from referee.errors import BadInput
from referee.play.executor import LocalExecutor
from referee.records.entrant import Entrant
from referee.records.settings import Settings
from referee.sources.shipping import unpack
from referee.system.files import atomic_write
from referee.system.program import Program

IDLE_SECONDS = 10.0


class WorkerExecutor(LocalExecutor):
    """One table, whose bots get the client's hash seed and thread counts in place of Dask's."""

    def __init__(self, settings: Settings, folder: Path, environment: Mapping[str, str]) -> None:
        super().__init__(settings, folder, 1)
        self._environment = environment

    async def program_of(self, entrant: Entrant) -> Program | BuildError:
        program = await super().program_of(entrant)
        if isinstance(program, BuildError):
            return program
        return replace(program, env={**program.env, **self._environment, **dict(entrant.variables)})


class WorkerState:
    """Shared by the worker's threads."""

    def __init__(self, order: Sitting, scratch: Path) -> None:
        self.entrants: dict[Entrant, Entrant] = {}  # the client's, and the same with this machine's paths
        self.sittings = 0
        self.expiry: threading.Timer | None = None
        self._settings = order.settings
        self._environment = order.environment
        self._folder = Path(tempfile.mkdtemp(prefix="referee-", dir=scratch))
        self._unpacking = threading.Lock()
        self._warm: list[WorkerExecutor] = []

    def unpack(self, entrants: Sequence[Entrant], files: Mapping[int, bytes]) -> list[Entrant]:
        """Gives those whose files are neither in `files` nor in the cache."""
        for entrant in entrants:
            if entrant not in self.entrants:
                with self._unpacking:
                    self._unpack(entrant, files.get(entrant.id))
        return [entrant for entrant in entrants if entrant not in self.entrants]

    def _unpack(self, entrant: Entrant, data: bytes | None) -> None:
        if entrant in self.entrants:
            return
        # A lone file's name says what language it is in, and is not part of its hash.
        kept = cache.cache_root() / "shipped" / f"{cache.key(entrant.sha256, Path(entrant.path).name)}.zip"
        if data is None:
            with contextlib.suppress(FileNotFoundError, BadInput):  # a damaged one is asked for again
                self.entrants[entrant] = unpack(kept.read_bytes(), entrant, self._folder)
            return
        self.entrants[entrant] = unpack(data, entrant, self._folder)
        kept.parent.mkdir(exist_ok=True)
        with atomic_write(kept) as draft:
            draft.write_bytes(data)

    @contextlib.contextmanager
    def executor(self) -> Iterator[WorkerExecutor]:
        try:
            executor = self._warm.pop()
        except IndexError:
            executor = WorkerExecutor(self._settings, self._folder, self._environment)
        try:
            yield executor
        except BaseException:
            executor.close()
            raise
        self._warm.append(executor)

    def close(self) -> None:
        for executor in self._warm:
            executor.close()
        shutil.rmtree(self._folder, ignore_errors=True)


_stays: dict[str, WorkerState] = {}
_lock = threading.Lock()


@contextlib.contextmanager
def staying(order: Sitting, scratch: Path) -> Iterator[WorkerState]:
    with _lock:
        if order.run not in _stays:
            _stays[order.run] = WorkerState(order, scratch)
        stay = _stays[order.run]
        stay.sittings += 1
        if stay.expiry:
            stay.expiry.cancel()
            stay.expiry = None
    try:
        yield stay
    finally:
        with _lock:
            stay.sittings -= 1
            if not stay.sittings:
                stay.expiry = threading.Timer(IDLE_SECONDS, _expire, [order.run, stay])
                stay.expiry.daemon = True
                stay.expiry.start()


def _expire(run: str, stay: WorkerState) -> None:
    with _lock:
        if stay.expiry is not threading.current_thread():  # a sitting came just as the time ran out
            return
        del _stays[run]
    stay.close()
