"""The one loop that plays and stores matches, for every kind of run."""

from collections.abc import Callable

import trio

from referee.records.match import MatchRecord
from referee.runs.source import MatchSource
from referee.store.writer import StoreWriter
from referee.tables.executor import Executor
from referee.tables.orders import Sitting, TableTime

TICK_SECONDS = 0.25


async def play_matches(
    source: MatchSource, executor: Executor, store: StoreWriter, on_match: Callable[[MatchRecord], None]
) -> None:
    """Keep the tables busy until the source is settled, or has no more. What was played is stored."""
    store.settings.unchanged_game()
    under_way = 0
    freed = trio.Event()

    async def play(sitting: Sitting) -> None:
        nonlocal under_way
        began, played, failed = trio.current_time(), 0, False

        def deliver(report: MatchRecord | TableTime) -> None:
            nonlocal played
            if isinstance(report, TableTime):
                return source.note_table_time(sitting, report)
            played += 1
            record = source.numbered(report)
            store.add(record)
            source.hear(record)
            on_match(record)
            if source.is_settled():
                nursery.cancel_scope.cancel()

        try:
            await executor.play(sitting, deliver)
        except Exception:
            failed = True
            raise
        finally:
            source.end_sitting(sitting, played, trio.current_time() - began, failed=failed)
        under_way -= 1
        freed.set()

    async def keep_storing() -> None:
        while True:
            await trio.sleep(TICK_SECONDS)
            await trio.to_thread.run_sync(store.commit)  # a slow disk must not starve the tables
            await source.refresh()

    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_storing)
            while True:
                freed, was_idle = trio.Event(), not under_way
                while under_way < source.tables(executor) and (
                    sitting := await source.next_sitting(executor)
                ):
                    under_way, was_idle = under_way + 1, False
                    nursery.start_soon(play, sitting)
                if was_idle:
                    break
                with trio.move_on_after(TICK_SECONDS):  # a table or a bot may come meanwhile
                    await freed.wait()
            nursery.cancel_scope.cancel()
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(store.commit)
