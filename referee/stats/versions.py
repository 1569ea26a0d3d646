"""Ratings for a league's replaced versions, on one scale with those that replaced them.

The table leaves out every match against a replaced version, and often those are all the matches that another
replaced version has. So this is a second fit, over the versions together.
"""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from referee.records.entrant import Entrant
from referee.stats.ranking import Standings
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
    bots = [ids[at] for at in fit.rated]
    if not bots:
        return {}
    is_base = np.array([bot not in retired for bot in bots])
    is_base |= not is_base.any()  # until one in play has a match
    weights = is_base / is_base.sum()
    contrasts = np.eye(len(bots)) - weights
    # As in the table, a version that is cut off from most of those bots has no interval.
    is_linked = np.bincount(fit.islands, weights)[fit.islands] > 0.5
    figures = zip(bots, contrasts @ fit.ratings, fit.noise(contrasts), is_linked, strict=True)
    return {
        bot: VersionRating(float(rating), noise.margin() if noise and linked else None)
        for bot, rating, noise, linked in figures
    }
