"""Ratings for a league's replaced versions, on one scale with those that replaced them.

The table leaves out every match against a replaced version, and often those are all the matches that another
replaced version has. So this is a second fit, over the versions together.
"""

from collections.abc import Collection, Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from referee.records.entrant import Entrant
from referee.stats.ranking import Standings, measure_noise
from referee.stats.ratings import Fit
from referee.stats.tally import Results, Tally

MOST_VERSIONS = 400  # beside those in play. The fit's memory grows with the square of their number


class VersionRating(NamedTuple):
    rating: float
    margin: float | None  # half its 95% interval

    @property
    def interval(self) -> tuple[float, float] | tuple[None, None]:
        return (None, None) if self.margin is None else (self.rating - self.margin, self.rating + self.margin)


def as_in_the_table(standings: Standings) -> dict[int, VersionRating]:
    """What `rate_versions` would give while no version has been replaced."""
    return {
        row.entrant.id: VersionRating(
            row.rating, None if row.rating_high is None else row.rating_high - row.rating
        )
        for row in standings.rows
        if row.rating is not None
    }


def rate_versions(
    entrants: Sequence[Entrant], retired: Collection[int], results: Results
) -> dict[int, VersionRating]:
    """By bot. As in the table, the bots in play have a mean of 0. Past the limit, each team's oldest go."""
    replaced = sorted((one.name, -(one.version or 0), one.id) for one in entrants if one.id in retired)
    by_age = sorted(
        (age, bot) for _, team in groupby(replaced, lambda one: one[0]) for age, (*_, bot) in enumerate(team)
    )
    ids = [one.id for one in entrants if one.id not in retired] + [bot for _, bot in by_age[:MOST_VERSIONS]]
    fit = Fit(Tally(ids, results))
    ratings = dict(zip((ids[at] for at in fit.rated), fit.ratings.tolist(), strict=True))
    margins, _ = measure_noise(fit, range(len(ratings)))
    zero = fmean([rating for bot, rating in ratings.items() if bot not in retired] or [0])
    return {
        bot: VersionRating(rating - zero, margin)
        for (bot, rating), margin in zip(ratings.items(), margins, strict=True)
    }
