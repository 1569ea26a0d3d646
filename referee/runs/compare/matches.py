"""A run that compares two bots. Match 2k - 1 is NEW on board k, and match 2k is OLD in its place."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from referee.games import Luck
from referee.records.entrant import Entrant
from referee.records.match import Fixture, MatchRecord
from referee.records.settings import Settings
from referee.runs.compare import ComparePlan
from referee.runs.compare.judging import Judge, judge_of
from referee.runs.source import MatchSource
from referee.store.reader import Store
from referee.store.writer import StoreWriter

DEFAULT_FIELD = "sample:heuristic"


def full_field(field: Sequence[str], players: int) -> list[str]:
    """A short field is repeated, to fill the other seats."""
    return list(itertools.islice(itertools.cycle(field or [DEFAULT_FIELD]), max(len(field), players - 1)))


def fixtures_in_one_seat(
    settings: Settings, bots: Sequence[int], field: Sequence[Entrant], boards: Iterable[int], after: int = 0
) -> Iterator[Fixture]:
    """On each board, each bot in turn takes the same seat among the same opponents.

    `verify` checks stored runs against this, so it must never change.
    """
    field = sorted(field, key=lambda entrant: entrant.name)
    numbers = itertools.count(after + 1)
    for board in boards:
        # By lot and not in turn: the test needs every board to have the same expected difference.
        luck = Luck(settings.seed, board)
        seat = luck.below(settings.players, "compare: seat")
        others = [entrant.id for entrant in luck.shuffled(field, "compare: field")[: settings.players - 1]]
        for bot in bots:
            yield Fixture(next(numbers), board, (*others[:seat], bot, *others[seat:]))


def paired_fixtures(settings: Settings, entrants: Sequence[Entrant]) -> Iterator[Fixture]:
    """The endless schedule. The entrants are NEW, OLD and the field."""
    new, old, *field = entrants
    return fixtures_in_one_seat(settings, [new.id, old.id], field, itertools.count(1))


class PairedMatches(MatchSource):
    def __init__(self, store: Store, kept_judge: Callable[[Store], Judge]) -> None:
        super().__init__(store)
        self.total -= self.total % 2
        self._kept_judge = kept_judge

    @cached_property
    def judge(self) -> Judge:
        return self._kept_judge(self.store)

    def fixtures(self) -> Iterator[Fixture]:
        return paired_fixtures(self.store.settings, self.store.entrants())

    def field(self) -> list[int]:
        return list(self.store.names())[2:]

    def hear(self, record: MatchRecord) -> None:
        self.judge.hear(record)

    def is_settled(self) -> bool:
        return self.judge.comparison.is_settled

    def is_over(self) -> bool:
        return self.judge.is_over

    def complete_to(self) -> int:
        return self.judge.last_judged

    def save(self) -> None:
        assert isinstance(self.store, StoreWriter)
        self.store.commit()
        plan = self.store.plan_as(ComparePlan)
        self.store.set_plan(replace(plan, judged=tuple(self.judge.comparison.boards)))

    def result_fault(self) -> str | None:
        stored = self.store.plan_as(ComparePlan).judged
        if stored and stored != tuple(judge_of(self.store, afresh=True).comparison.boards[: len(stored)]):
            return "The comparison's result was altered: its matches give another."
        return None
