"""`referee table`."""

import argparse
import json
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

from referee.output.standings import further_tables, render
from referee.output.standings_data import to_csv, to_data
from referee.runs import options
from referee.runs.standings import standings_of, statistics_of
from referee.store.folders import find_run
from referee.store.reader import Store


class OwnResult(NamedTuple):
    """What a kind of run shows in place of the standings."""

    data: dict[str, Any]  # is added to their JSON
    text: Callable[[str], str]  # in a format
    last_match: int | None = None  # that counts


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    add = parser.add_argument
    add("--head-to-head", action="store_true", help="how often each bot finished ahead of each other")
    add("--stats", action="store_true", help="the game's own figures, and move times")
    add("--exclude", action="append", default=[], metavar="BOT", help="leave this bot out; repeatable")
    options.add_format(parser)


def execute(args: argparse.Namespace) -> int:
    with Store(find_run(args.folder)) as store:
        text = table_of(store, args.format, args.exclude, head_to_head=args.head_to_head, stats=args.stats)
    print(text)
    return 0


def table_of(
    store: Store,
    format: str,
    exclude: Collection[str] = (),
    *,
    head_to_head: bool = False,
    stats: bool = False,
) -> str:
    own = _own_result(store, exclude)
    last = own.last_match if own else None
    standings = standings_of(store, exclude, last)
    statistics = statistics_of(store, last) if stats else None
    if own is None:
        return render(standings, format, head_to_head=head_to_head, statistics=statistics)
    if store.plan.kind == "compare" and own.data["verdict"] != "undecided":
        standings = standings.with_pair_separated(own.data["new"], own.data["old"])
    if format == "json":
        return json.dumps(to_data(standings, head_to_head, statistics) | own.data, allow_nan=False)
    if format != "csv":
        return "\n\n".join([*further_tables(standings, format, head_to_head, statistics), own.text(format)])
    if store.plan.kind == "compare":  # programs already read the standings from this CSV
        return to_csv(standings, head_to_head, statistics, verdicts={own.data["new"]: own.data["verdict"]})
    return to_csv(standings, head_to_head, statistics) if head_to_head or stats else own.text(format)


def _own_result(store: Store, exclude: Collection[str]) -> OwnResult | None:
    """Each kind is imported only when it is needed, as some bring in the whole engine."""
    match store.plan.kind:
        case "compare":
            from referee.runs.compare.judging import comparison_of
            from referee.runs.compare.text import render_verdict, verdict_data

            verdict = comparison_of(store, history=False)
            return OwnResult(
                verdict_data(verdict, store.folder),
                lambda format: render_verdict(verdict, store.folder, format),
                verdict.comparison.matches,
            )
        case "gauntlet":
            from referee.runs.gauntlet.matches import gauntlet_of
            from referee.runs.gauntlet.text import gauntlet_data, render_gauntlet

            gauntlet = gauntlet_of(store, exclude)
            return OwnResult(gauntlet_data(gauntlet), lambda format: render_gauntlet(gauntlet, format))
        case "grade":
            from referee.cli.league.grade import grading_text
            from referee.runs.grade.matches import grading_of
            from referee.runs.grade.text import grading_data

            grading = grading_of(store)
            grading = replace(grading, teams=[team for team in grading.teams if team.team not in exclude])
            return OwnResult(grading_data(grading), lambda format: grading_text(grading, format))
        case "tune":
            from referee.runs.tune.matches import tuning_of
            from referee.runs.tune.text import render_tuning, tuning_data

            tuning = tuning_of(store, history=False)
            return OwnResult(
                tuning_data(tuning, store.folder), lambda format: render_tuning(tuning, store.folder, format)
            )
    return None
