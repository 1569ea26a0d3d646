"""Who plays next in a league whose bots come and go. No I/O."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from referee.records.match import SeatResult

# Starting processes is dear, but a newcomer or a removal waits for the sittings under way.
MAX_SITTING_MATCHES = 24
MAX_SITTING_SECONDS = 10.0
SLOW_SECONDS_A_MATCH = 2.0  # of a bot's own thinking


class Matchmaker:
    """Counts a match from when it is booked, so that two tables do not both go to the same need."""

    def __init__(self, players: int, matches_a_bot: int, chance: random.Random | None = None) -> None:
        self.matches: Counter[int] = Counter()
        self._players = players
        self._quota = matches_a_bot
        self._longest = max(1, min(MAX_SITTING_MATCHES, matches_a_bot // 8))
        self._chance = chance or random.Random()
        self._meetings: Counter[tuple[int, int]] = Counter()
        self._seconds_per_match: dict[int, float] = {}
        self._is_slow: dict[int, bool] = {}

    def recall(self, results: Iterable[SeatResult]) -> int:
        """Count the stored matches. Gives the highest board among them."""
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

    def note_pace(self, bots: Iterable[int], seconds_a_match: float) -> None:
        for bot in bots:
            self._seconds_per_match[bot] = max(seconds_a_match, 1e-3)

    def note_thinking(self, results: Iterable[SeatResult]) -> None:
        for result in results:
            self._is_slow[result.bot] = result.micros > SLOW_SECONDS_A_MATCH * 1e6

    def owed(self, field: Collection[int]) -> int:
        """The fewest matches that could bring every bot up to its quota."""
        short = [max(0, self._quota - self.matches[bot]) for bot in field]
        return max([math.ceil(sum(short) / self._players), *short])

    def next_sitting(
        self, field: Collection[int], left: int | None = None, seated: Collection[int] = ()
    ) -> tuple[list[int], int] | None:
        """Book some bots for a number of matches: of the `left` that are wanted, or else toward the quota."""
        if len(field) < self._players or (self.owed(field) if left is None else left) <= 0:
            return None
        # A slow bot has the fewest matches for hours. At every table, it would hold all to its pace.
        others = [bot for bot in field if not (bot in seated and self._is_slow.get(bot))]
        if left is None and len(others) >= self._players and self.owed(others):
            field = others
        bots = self._choose(field)
        # Shorter toward the end, so that the bots finish level.
        to_go = self._quota - self.matches[bots[0]] if left is None else left * self._players // len(field)
        pace = max(self._seconds_per_match.get(bot, MAX_SITTING_SECONDS) for bot in bots)
        length = max(1, min(self._longest, to_go // 4, math.ceil(MAX_SITTING_SECONDS / pace)))
        self.book(bots, length)
        return bots, length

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
