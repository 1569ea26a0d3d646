"""A grading's result as text, JSON and the gradebook's rows."""

from typing import Any

from referee.output.blocks import Block, Grid
from referee.output.grids import Column, flatten
from referee.output.standings import figure
from referee.records.export import SCHEMA
from referee.records.match import FORFEIT_KINDS
from referee.runs.compare.text import keeping_sign
from referee.runs.grade.result import Grading, PairResult, TeamGrade
from referee.text import count

_FIGURES = ("verdict", "difference", "low", "high", "matches")


def result_data(result: PairResult) -> dict[str, Any]:
    figures = (result.difference, result.low, result.high)
    values = (result.verdict, *(one and keeping_sign(one) for one in figures), result.matches)
    return dict(zip(_FIGURES, values, strict=True)) | {"identical": result.identical}


def team_data(team: TeamGrade) -> dict[str, Any]:
    return {
        "team": team.team,
        "status": team.status,
        "reached": team.reached,
        "version": team.roll["version"],
        "finished": team.is_finished,
        "matches": team.matches,
        "forfeits": {kind: team.forfeits[kind] for kind in FORFEIT_KINDS},
        "baselines": {label: result_data(result) for label, result in team.results.items()},
        "copy_of": team.roll.get("copy_of"),
        "alias": team.roll.get("alias"),
        "details": team.roll.get("details") or {},
    }


def grading_data(grading: Grading) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "finished": grading.is_finished,
        "measure": grading.measure,
        "max_matches": grading.max_matches,
        "played": grading.played,
        "baselines": [
            {"label": one.label, "bot": one.bot.spec, "sha256": one.bot.sha256, "forfeits": one.forfeits}
            for one in grading.baselines
        ],
        "warnings": warnings(grading),
        "teams": list(map(team_data, grading.teams)),
    }


def gradebook_rows(grading: Grading) -> tuple[list[str], list[dict[str, Any]]]:
    """The gradebook's own columns, and its rows. A team with no entry in play has empty cells, not zeros."""
    columns = ["team", "status", "reached", "version", "received", "sha256", "matches", "forfeits"]
    columns += [f"{one.label}_{key}" for one in grading.baselines for key in _FIGURES]
    columns += [f"forfeits_{kind}" for kind in FORFEIT_KINDS]
    rows = []
    for team in grading.teams:
        row, data = dict(team.roll), team_data(team)
        if team.bot:
            row |= flatten(data["baselines"]) | flatten({"forfeits": data["forfeits"]})
            row |= {"reached": team.reached, "sha256": team.bot.sha256, "matches": team.matches}
            row |= {"forfeits": team.forfeits.total(), "status": status_in_words(team)}
        rows.append(row)
    return columns, rows


def status_in_words(team: TeamGrade) -> str:
    return team.status if team.is_finished else "unfinished"


def result_in_words(result: PairResult) -> str:
    if result.identical:
        return "identical"
    data = result_data(result)
    if data["low"] is None:
        return "-"
    return f"{result.verdict} {data['difference']:+g} ({data['low']:+g} to {data['high']:+g})"


def warnings(grading: Grading) -> list[str]:
    lines = [
        f"The baseline {one.label} forfeited {count(one.forfeits, 'time')}, which changes the grades. "
        "Fix it or raise the league's limits, and grade again in a new folder."
        for one in grading.baselines
        if one.forfeits
    ]
    lines += [
        f"{one.team} may be a copy of {one.roll['copy_of']}."
        for one in grading.teams
        if one.roll.get("copy_of")
    ]
    lines += [
        f"The test cannot tell the baselines {one} and {other} apart, so their order may be chance."
        for one, other in grading.too_close
    ]
    return (
        lines if grading.is_finished else [*lines, "This grading is unfinished, so labels may still change."]
    )


def grading_blocks(grading: Grading) -> list[Block]:
    labels = [one.label for one in grading.baselines]
    teams = [team for team in grading.teams if team.bot]
    grid = Grid(
        Column("v", [figure(team.roll["version"]) for team in teams]),
        Column("team", [team.team for team in teams], "left"),
        [
            Column("reached", [(t.reached or "-") if t.is_finished else "unfinished" for t in teams], "left"),
            *(
                Column(f"against {label}", [result_in_words(t.results[label]) for t in teams], "left")
                for label in labels
            ),
            Column("forfeits", [str(team.forfeits.total()) for team in teams]),
        ],
    )
    legend = (
        f"Each entry's difference from each baseline in {grading.measure} per match, with its 95% interval. "
        f"It reaches a label by being better. From the lowest label up: {', '.join(labels)}."
    )
    absent: dict[str, list[str]] = {}
    for team in grading.teams:
        if not team.bot:
            absent.setdefault(team.status, []).append(team.team)
    notes = [f"Not graded ({status}): {', '.join(names)}" for status, names in absent.items()]
    return [legend, grid, *notes, *warnings(grading)]
