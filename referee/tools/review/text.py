"""A review as text."""

from collections.abc import Callable, Iterator
from itertools import groupby

from referee.output.grids import Column, lay_out, wrap
from referee.records.review import Finding, Pattern, Patterns, Review, share
from referee.text import count, printable


def render_review(review: Review, replay_command: Callable[[Finding], str]) -> str:
    version = "" if review.version is None else f", version {review.version}"
    scope = count(review.matches, "match") if review.match is None else f"match {review.match}"
    sections = [wrap(f"Review of {review.bot}{version}: {scope}")]
    sections += _patterns(review.patterns, review.matches)
    sections += _costliest(review, replay_command)
    return "\n\n".join(sections)


def _patterns(patterns: Patterns, matches: int) -> Iterator[str]:
    latest = f" in its latest {count(patterns.matches, 'match')}" if patterns.matches < matches else ""
    if patterns.rows:
        yield f"Patterns{latest}. Its opponents, the field, are in brackets."
        for heading, rows in groupby(patterns.rows, lambda row: row.by):
            yield _pattern_table(heading, list(rows))
        yield wrap(f"Clearest weakness: {patterns.weakness or 'none stands out from luck in these matches.'}")
    elif patterns.statistics:
        yield f"Patterns{latest}. The field is its opponents."
        columns = [Column("per match", list(map(printable, patterns.statistics)), "left")]
        for side in ("bot", "field"):
            means = [by_side[side] for by_side in patterns.statistics.values()]
            columns.append(Column(side, ["-" if mean is None else f"{mean:.2f}" for mean in means]))
        yield lay_out(columns, "simple")


def _pattern_table(heading: str, rows: list[Pattern]) -> str:
    columns = [
        Column(printable(heading).rjust(16), [str(row.value) for row in rows]),
        Column("cases", [f"{sum(row.bot.values()):,}" for row in rows]),
    ]
    for outcome in rows[0].bot:
        cells = [f"{share(row.bot, outcome):>4} {f'({share(row.field, outcome)})':>6}" for row in rows]
        columns.append(Column(printable(outcome).rjust(12), cells))
    return lay_out(columns, "simple")


def _costliest(review: Review, replay_command: Callable[[Finding], str]) -> Iterator[str]:
    if review.play_outs is None:
        yield f"Its decisions were not reviewed: {review.game} has no tracker to sample positions with."
        return
    reviewed = count(review.decisions, "decision") + " with a choice"
    more = (
        ""
        if review.complete
        else " Time ran out, with the latest matches done first. For more, raise --time."
    )
    if review.costliest:
        yield wrap(f"Costliest of {reviewed}.{more}")
    else:
        yield wrap(f"No move was clearly worse than another, in {reviewed}.{more}")
    for number, finding in enumerate(review.costliest, 1):
        verdict = (
            f"{number:>2}. Match {finding.match}, move {finding.at}: it chose {finding.move}. "
            f"{finding.better} is better by {finding.cost:.2f} points "
            f"({finding.low:.2f} to {finding.high:.2f})."
        )
        lines = [printable(verdict), *(wrap(line, "    ") for line in finding.position)]
        yield "\n".join([*lines, f"    {replay_command(finding)}"])
    if review.bias:
        yield wrap(
            f"Costs that are not clearly above {review.bias:.2f} points are left out: the play-outs can put "
            "as large a gap between two moves that differ only in name."
        )
    if review.decisions:
        yield wrap(
            f"Costs are estimates, with 95% intervals. Each move was played out by {review.play_outs} in "
            "every seat, on positions that fit what the bot had seen. A bot that plays on differently may "
            "have a good reason for its move."
        )
