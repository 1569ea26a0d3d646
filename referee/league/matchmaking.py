"""Who plays next in a league whose bots come and go. No I/O."""

import itertools
import math
import random
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from referee.records.match import SeatResult

# A line-up plays a few matches in a row, in case the tables cannot keep every bot's process waiting.
MAX_REPEATS = 4
# A bot is slow if it alone holds a table for longer than this many usual matches take.
SLOW_IN_USUAL_MATCHES = 2
NEVER_SLOW_SECONDS = 0.05
# A short delay may be only a busy machine, so it is forgiven after some times its own length.
SHORT_DELAY_SECONDS = 1.0
FORGIVEN_AFTER = 4


class Matchmaker:
    """Counts a match from when it is booked, so that two tables do not both go to the same need."""

    def __init__(self, players: int, matches_per_bot: int, chance: random.Random | None = None) -> None:
        self.matches: Counter[int] = Counter()
        self._players = players
        self.quota = matches_per_bot
        self._chance = chance or random.Random()
        self._meetings: Counter[tuple[int, int]] = Counter()
        self._seconds_held: dict[int, float] = {}
        self._forgiven_at: dict[int, float] = {}

    @property
    def _longest(self) -> int:
        return max(1, min(MAX_REPEATS, self.quota // 8))

    def recall(self, results: Iterable[SeatResult]) -> int:
        """Count the stored matches. Returns the highest board among them."""
        last_board = 0
        for (_, board), seats in itertools.groupby(results, lambda result: (result.match, result.board)):
            self.book([result.bot for result in seats], 1)
            last_board = max(last_board, board)
        return last_board

    def book(self, bots: Sequence[int], matches: int) -> None:
        """A negative number gives back matches that were not played after all."""
        for bot in bots:
            self.matches[bot] += matches
        for pair in itertools.permutations(bots, 2):
            self._meetings[pair[0], pair[1]] += matches

    def note_table_time(self, seconds_by_bot: Mapping[int, float], now: float) -> None:
        """Note how long each bot held its table in a match. One quick match does not undo a slow one."""
        for bot, seconds in seconds_by_bot.items():
            self._seconds_held[bot] = held = max(seconds, self._seconds_held.get(bot, 0) / 2)
            self._forgiven_at[bot] = now + FORGIVEN_AFTER * held if held < SHORT_DELAY_SECONDS else math.inf

    def slow_bots(self, field: Iterable[int], now: float) -> set[int]:
        held = {bot: self._seconds_held[bot] for bot in field if bot in self._seconds_held}
        usual_match = self._players * statistics.median_low(held.values() or [0])
        longest = max(NEVER_SLOW_SECONDS, SLOW_IN_USUAL_MATCHES * usual_match)
        return {bot for bot, seconds in held.items() if seconds > longest and now < self._forgiven_at[bot]}

    def matches_needed(self, field: Collection[int]) -> int:
        """The fewest matches that could bring every bot up to its quota."""
        short = [max(0, self.quota - self.matches[bot]) for bot in field]
        return max([math.ceil(sum(short) / self._players), *short])

    def line_ups(self, field: Collection[int], most: int, left: int | None = None) -> list[list[int]]:
        """The bots of each of the next matches: of the `left` that are wanted, or else toward the quota.

        They are not booked.
        """
        chosen: list[list[int]] = []
        most = most if left is None else min(most, left)
        while (
            len(chosen) < most
            and len(field) >= self._players
            and (left is not None or self.matches_needed(field))
        ):
            bots = self._choose(field)
            # Fewer repeats toward the end, so that the bots finish level.
            if left is None:
                to_go = self.quota - self.matches[bots[0]]
            else:
                to_go = (left - len(chosen)) * self._players // len(field)
            repeats = max(1, min(self._longest, to_go // 4, most - len(chosen)))
            self.book(bots, repeats)
            chosen += [bots] * repeats
        for bots in chosen:
            self.book(bots, -1)
        return chosen

    def _choose(self, field: Collection[int]) -> list[int]:
        waiting = self._chance.sample(sorted(field), len(field))
        chosen: list[int] = []

        def met(bot: int) -> int:
            return sum(self._meetings[bot, other] for other in chosen)

        # Newcomers who met only each other would have ratings that say nothing about the rest.
        # So where some bots are well ahead in matches, half of the table is theirs.
        fewest = min(self.matches[bot] for bot in field)
        veterans = [bot for bot in waiting if self.matches[bot] > fewest + 2 * self._longest]
        for_veterans = min(len(veterans), self._players // 2)
        while len(chosen) < self._players:
            veterans = [bot for bot in veterans if bot not in chosen]
            if veterans and (len(chosen) >= self._players - for_veterans or len(veterans) == len(waiting)):
                bot = min(veterans, key=lambda bot: (met(bot), self.matches[bot]))
            else:
                bot = min(waiting, key=lambda bot: (self.matches[bot], met(bot)))
            waiting.remove(bot)
            chosen.append(bot)
        return chosen
