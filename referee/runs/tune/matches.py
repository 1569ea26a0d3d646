"""A run that tunes a bot's variables, in stages. All the candidates of a stage play the same fresh boards.

The probes try each variable at both ends of its range. Then come the rounds of the search, and last a
comparison of the best values with the start. Entrant 0 is the start: the bot as it was named, with any
START that was given. The field follows it. Candidates are stored as entrants when their stage begins, so
the store alone says how far the search has come.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import trio

from referee.bots.manifest import MAX_NAME
from referee.bots.syntax import with_variables
from referee.errors import BadInput
from referee.games import Luck
from referee.records.entrant import Entrant
from referee.records.match import FORFEIT_KINDS, Fixture, MatchRecord
from referee.records.settings import Settings
from referee.runs.compare.judging import Judge
from referee.runs.compare.matches import fixtures_in_one_seat
from referee.runs.source import MatchSource
from referee.runs.tune import TunePlan
from referee.runs.tune.cma import Parameter, Search, Values
from referee.runs.tune.result import Candidate, FinishedRound, TuningResult, always_forfeited, changes_no_move
from referee.runs.tune.text import values_text
from referee.stats.comparison import Comparison, default_by
from referee.store.database import decoding
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.tables.executor import Executor
from referee.tables.orders import Sitting
from referee.text import count, printable

START = 0
MOST_PROBE_BOARDS = 20


def plan_tuning(
    settings: Settings, parameters: Sequence[Parameter], opponents: int, matches: int
) -> TunePlan:
    """Share the matches out: up to a tenth for the probes, a fifth for the last comparison."""
    probes = 1 + 2 * len(parameters)
    probe_boards = min(MOST_PROBE_BOARDS, max(2, matches // 10 // probes))
    population = max(8, 4 + int(3 * math.log(len(parameters))))
    boards = (matches * 4 // 5 - probes * probe_boards) // population
    if boards < 1:
        least = math.ceil((2 * probes + population) * 5 / 4)
        raise BadInput(
            f"--max-matches must be at least {least} to tune {count(len(parameters), 'variable')}. "
            "A useful search takes a few thousand."
        )
    rounds = int(math.sqrt(1.4 * boards))  # more matches buy both more rounds and less noise in each
    return TunePlan(
        matches=matches,
        parameters=[parameter._asdict() for parameter in parameters],
        opponents=opponents,
        probe_boards=probe_boards,
        rounds=rounds,
        population=population,
        round_boards=boards // rounds,
        by=default_by(settings),
    )


class Stage(NamedTuple):
    bots: Sequence[int]  # the candidates' entrant ids
    boards: range
    after: int  # the number of the match before its first

    @property
    def last(self) -> int:
        return self.after + len(self.bots) * len(self.boards)


def stages_of(plan: TunePlan) -> list[Stage]:
    """The probes, each round, and the comparison. `verify` checks stored runs by this: never change it."""
    ids = itertools.count(1 + plan.opponents)
    probes = [START, *itertools.islice(ids, 2 * len(plan.parameters))]
    stages = [Stage(probes, range(1, 1 + plan.probe_boards), 0)]

    def add(bots: Sequence[int], boards: int) -> None:
        board = stages[-1].boards.stop
        stages.append(Stage(bots, range(board, board + boards), stages[-1].last))

    for _ in range(plan.rounds):
        add(list(itertools.islice(ids, plan.population)), plan.round_boards)
    add([next(ids), START], (plan.matches - stages[-1].last) // 2)
    return stages


class Progress:
    """How far a stored tuning run has come. `catch_up` reads the stages that have finished since."""

    def __init__(self, store: Store) -> None:
        self.store, self.plan = store, store.plan_as(TunePlan)
        with decoding(store.path):
            self.parameters = [Parameter(**parameter) for parameter in self.plan.parameters]
            self.start = self.values_of(store.entrants()[START])
            self.stages = stages_of(self.plan)
            comparison = Comparison.of(store.settings, self.plan.by)
        last, field = self.stages[-1], range(1, 1 + self.plan.opponents)
        self.judge = Judge(comparison, last.bots[0], START, field, last.last - last.after, last.after)
        self.finished: list[list[Candidate]] = []  # by stage, except the comparison
        self.ignored: list[str] = []
        self.catch_up()

    @property
    def stage(self) -> Stage:
        """The one under way."""
        return self.stages[len(self.finished)]

    @property
    def is_confirming(self) -> bool:
        return len(self.finished) == len(self.stages) - 1

    @property
    def is_pointless(self) -> bool:
        """Whether the probes show that there is nothing to search."""
        are_all_ignored = len(self.ignored) == len(self.parameters)
        return bool(self.finished) and (are_all_ignored or always_forfeited(self.finished[0]))

    @property
    def complete_to(self) -> int:
        """The last match that has been used. All before it are stored."""
        return self.judge.last_judged if self.is_confirming else self.stage.after

    def catch_up(self) -> None:
        with decoding(self.store.path):
            while not self.is_confirming and (candidates := self._read(self.stage)):
                if not self.finished:
                    self.ignored = self._find_ignored(self.stage)
                self.finished.append(candidates)
        if self.is_confirming:
            self.judge.catch_up(self.store)

    def estimates(self) -> list[Values]:
        """The best values as they seemed at the start, and after each round."""
        searched = self._search().estimates() if len(self.finished) > 1 else [{}]
        return [self.start | values for values in searched]

    def next_candidates(self) -> list[Values]:
        """The values for each bot of the stage under way, except the start."""
        start = self.start
        if not self.finished:
            return [start | {name: end} for name, low, high, _ in self.parameters for end in (low, high)]
        if self.is_confirming:
            return self.estimates()[-1:]
        seed = Luck(self.store.settings.seed, self.stage.boards.start).below(2**32, "tune: candidates")
        return [start | values for values in self._search().candidates(seed)]

    def values_of(self, entrant: Entrant) -> Values:
        """Without the variables that it leaves unset."""
        given = dict(entrant.variables)
        return {name: type(low)(float(given[name])) for name, low, *_ in self.parameters if name in given}

    def _search(self) -> Search:
        searched = [parameter for parameter in self.parameters if parameter.name not in self.ignored]
        rounds = [[(one.values, one.score) for one in candidates] for candidates in self.finished[1:]]
        return Search(searched, self.plan.population, rounds)

    def _read(self, stage: Stage) -> list[Candidate] | None:
        """The stage's candidates with their scores, or None unless all its matches are stored."""
        players = self.store.settings.players
        rows = list(self.store.seat_results(stage.after + 1, stage.last))
        if len(rows) < players * (stage.last - stage.after):
            return None
        entrants = {entrant.id: entrant for entrant in self.store.entrants()}
        margin = self.judge.comparison.match_margin
        leads = dict.fromkeys(stage.bots, 0)
        for first in range(0, len(rows), players):
            seats = rows[first : first + players]
            seat = next(seat for seat, row in enumerate(seats) if row.bot in leads)
            scores, places = [row.score for row in seats], [row.place for row in seats]
            leads[seats[seat].bot] += margin(scores, places, seat, bool(seats[seat].forfeit))
        return [
            Candidate(
                self.values_of(entrants[bot]),
                lead / (players - 1) / len(stage.boards),
                len(stage.boards),
                [
                    (row.match, FORFEIT_KINDS[row.forfeit - 1])
                    for row in rows
                    if row.bot == bot and row.forfeit
                ],
            )
            for bot, lead in leads.items()
        ]

    def _find_ignored(self, probes: Stage) -> list[str]:
        def against_start(position: int) -> Iterator[tuple[MatchRecord, MatchRecord, int]]:
            for number in range(1, probes.last + 1, len(probes.bots)):
                start = self.store.match(number)
                for end in (1, 2):
                    yield self.store.match(number + 2 * position + end), start, start.seats.index(START)

        names = (parameter.name for parameter in self.parameters)
        return [name for position, name in enumerate(names) if changes_no_move(against_start(position))]


def tuning_of(progress: Progress) -> TuningResult:
    """A stored tuning run's rounds, its best values so far, and how they compare with the start."""
    store = progress.store
    entrants, plan = {entrant.id: entrant for entrant in store.entrants()}, progress.plan
    with decoding(store.path):
        estimates = progress.estimates()
        chosen = entrants.get(progress.stages[-1].bots[0])
        best = progress.values_of(chosen) if chosen else estimates[-1]
    ends = (stage.last for stage in progress.stages[1:])
    return TuningResult(
        parameters=progress.parameters,
        matches=store.count(),
        is_over=progress.is_pointless or progress.judge.is_over,
        probe_boards=plan.probe_boards,
        probes=progress.finished[0] if progress.finished else [],
        ignored=progress.ignored,
        planned_rounds=plan.rounds,
        rounds=list(map(FinishedRound, ends, progress.finished[1:], estimates[1:])),
        start=progress.start,
        best=best,
        spec=with_variables(entrants[START].spec, dict(entrants[START].variables) | best),
        confirmation=progress.judge.result(store) if chosen else None,
    )


class TuningMatches(MatchSource):
    """It gives out one stage, waits for all its matches, and then chooses the next stage's candidates."""

    def __init__(self, store: Store, progress_of: Callable[[Store], Progress]) -> None:
        super().__init__(store)
        self._progress_of = progress_of
        self._stages: dict[int, str] = {}
        self._queue: deque[Fixture] = deque()
        self._unheard = 0  # matches of this stage
        self._share = 0

    @cached_property
    def progress(self) -> Progress:
        return self._progress_of(self.store)

    def fixtures(self) -> Iterator[Fixture]:
        return itertools.chain.from_iterable(map(self._fixtures_of, stages_of(self.store.plan_as(TunePlan))))

    def is_settled(self) -> bool:
        return self.progress.is_pointless or self.progress.judge.is_over

    def complete_to(self) -> int:
        return self.progress.complete_to

    def field(self) -> range:
        return range(1, 1 + self.progress.plan.opponents)

    def owner(self, bot: int) -> int:
        return bot if bot <= self.progress.plan.opponents else START

    def stage(self) -> str:
        progress, rounds = self.progress, len(self.progress.finished)
        if rounds and rounds not in self._stages:
            best = values_text(progress.estimates()[-1])
            self._stages[rounds] = (
                f"Checking {best} against the start, on fresh boards"
                if progress.is_confirming
                else f"Round {rounds} of {progress.plan.rounds}. Best so far: {best}"
            )
        return self._stages.get(rounds, "Trying each variable at both ends of its range")

    def hear(self, record: MatchRecord) -> None:
        self._unheard -= 1
        if self.progress.is_confirming:
            self.progress.judge.hear(record)

    async def next_sitting(self, executor: Executor) -> Sitting | None:
        if not self._unheard:
            await self._begin_stage()
        # Equal shares, so that no table waits long for another.
        self._share = math.ceil(self._unheard / self.tables(executor))
        return await super().next_sitting(executor)

    def more_fixtures(self, wanted: int) -> list[Fixture]:
        return [self._queue.popleft() for _ in range(min(wanted, self._share, len(self._queue)))]

    async def _begin_stage(self) -> None:
        store, progress = self.store, self.progress
        assert isinstance(store, StoreWriter)
        await trio.to_thread.run_sync(store.commit)
        progress.catch_up()
        if self.is_settled():
            return
        self._add_candidates(store)
        stored = set(store.numbers())
        fixtures = [fixture for fixture in self._fixtures_of(progress.stage) if fixture.number not in stored]
        if not progress.is_confirming:
            # One candidate after another, as the field needs new processes each time that the boards repeat.
            fixtures.sort(key=lambda fixture: max(fixture.seats) if START not in fixture.seats else START)
        self._queue.extend(fixtures)
        self._unheard = len(fixtures)

    def _add_candidates(self, store: StoreWriter) -> None:
        entrants = store.entrants()
        start, names = entrants[START], {entrant.name for entrant in entrants}
        bots = [bot for bot in self.progress.stage.bots if bot != START]
        for bot, values in zip(bots, self.progress.next_candidates(), strict=True):
            if bot < len(entrants):  # it was added before the run was stopped
                continue
            variables = {name: str(value) for name, value in values.items()}
            label = printable(",".join(map("=".join, variables.items())), MAX_NAME - 8)
            label = "best" if self.progress.is_confirming else label
            names.add(name := f"{label}#{bot}" if label in names else label)
            merged = tuple(sorted((dict(start.variables) | variables).items()))
            store.add_entrant(replace(start, id=bot, name=name, variables=merged))

    def _fixtures_of(self, stage: Stage) -> Iterator[Fixture]:
        field = self.store.entrants()[1 : 1 + self.store.plan_as(TunePlan).opponents]
        return fixtures_in_one_seat(self.store.settings, stage.bots, field, stage.boards, stage.after)
