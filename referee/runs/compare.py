"""A run that compares two bots. Match 2k - 1 is NEW on board k, and match 2k is OLD in its place."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from referee.games import Luck
from referee.records.entrant import Entrant
from referee.records.match import Fixture, MatchRecord
from referee.records.replay import Replay
from referee.records.settings import Settings
from referee.runs.source import MatchSource
from referee.standings.comparison import Board, Comparison
from referee.store import plans
from referee.store.database import decoding
from referee.store.reader import NoSuchMatch, Store

DEFAULT_FIELD = "sample:heuristic"


def line_up(new: str, old: str, field: Sequence[str], players: int) -> list[str]:
    """The run's bots, in the order that `paired_fixtures` expects. A short field is repeated."""
    opponents = max(len(field), players - 1)
    return [new, old, *itertools.islice(itertools.cycle(field or [DEFAULT_FIELD]), opponents)]


def paired_fixtures(settings: Settings, entrants: Sequence[Entrant]) -> Iterator[Fixture]:
    """Without end. `referee verify` holds stored runs to it, so it never changes."""
    new, old, *field = entrants
    field.sort(key=lambda entrant: entrant.name)
    for board in itertools.count(1):
        # By lot and not in turn: the test needs every board to have the same expected difference.
        luck = Luck(settings.seed, board)
        seat = luck.below(settings.players, "compare: seat")
        others = [entrant.id for entrant in luck.shuffled(field, "compare: field")[: settings.players - 1]]
        for number, entrant in enumerate((new, old), start=2 * board - 1):
            yield Fixture(number, board, (*others[:seat], entrant.id, *others[seat:]))


class PairedMatches(MatchSource):
    """It judges boards in order and up to the first gap, so finishing order cannot matter."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.total -= self.total % 2
        assert isinstance(store.plan, plans.ComparePlan)
        self.new, self.old, *_ = store.entrants()
        settings = store.settings
        score_range = settings.load_game().score_range(settings.players)
        self._comparison = Comparison(settings.players, score_range, store.plan.identical_after)
        self._unjudged: dict[int, MatchRecord] = {}

    def fixtures(self) -> Iterator[Fixture]:
        return paired_fixtures(self.store.settings, self.store.entrants())

    def hear(self, record: MatchRecord) -> None:
        self._unjudged[record.number] = record

    def is_settled(self) -> bool:
        return self.judge().is_settled

    def is_over(self) -> bool:
        return self.is_settled() or self._comparison.matches == self.total

    def judge(self) -> Comparison:
        """The comparison, brought up to date."""
        comparison = self._comparison
        with contextlib.suppress(NoSuchMatch), decoding(self.store.path):
            while not comparison.is_settled and comparison.matches < self.total:
                # OLD's match is the likelier to be missing, and finding that out is cheap.
                old, new = (self._match(comparison.matches + ahead) for ahead in (2, 1))
                for record in (old, new):
                    self._unjudged.pop(record.number, None)
                comparison.add(new, old, new.seats.index(self.new.id))
        return comparison

    def _match(self, number: int) -> MatchRecord:
        return self._unjudged.get(number) or self.store.match(number)

    def section_of_first_difference(self, board: Board) -> str | None:
        """The heading, such as "Deal 3", under which a replay shows the move where the matches parted."""
        record, names = self.store.match(board.new_match), self.store.names()
        replay = Replay(self.store.settings, record)
        events_before = [len(replay.state.events) for _ in replay.steps()]
        events, seated = replay.state.seen_by(board.seat), [names[bot] for bot in record.seats]

        def headings(told: int) -> list[str]:
            lines = replay.game.narrate(events[:told], seated)
            return [line[2:].partition(":")[0] for line in lines if line.startswith("# ")]

        so_far = headings(events_before[board.first_difference.at])
        return so_far[-1] if so_far and len(headings(len(events))) > 1 else None
