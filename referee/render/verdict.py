"""A comparison's result in every format. The words are made from the JSON, so the two cannot disagree."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from referee.records.export import SCHEMA
from referee.records.match import FORFEIT_KINDS
from referee.render.grids import csv_grid, flatten, markdown_code, markdown_text, wrap
from referee.standings.comparison import Board, Comparison
from referee.text import count, printable


class Loss(NamedTuple):
    """A board that NEW did badly on, with what a person needs to look into it."""

    board: Board
    section: str | None  # of the replay, in which the two matches parted
    replay_new: str
    replay_old: str


def keeping_sign(value: float) -> float:
    """To two decimals, or more if it would round to 0: the side of 0 that a limit is on is the verdict."""
    return round(value, 2) or float(f"{value:.1g}") + 0.0


def loss_data(loss: Loss) -> dict[str, Any]:
    board = loss.board
    return {
        "board": board.number,
        "seat": board.seat,
        "difference": keeping_sign(board.difference),
        "new_match": board.new_match,
        "old_match": board.old_match,
        "parted": board.first_difference._asdict(),
        "replay_new": loss.replay_new,
        "replay_old": loss.replay_old,
    }


def summary(comparison: Comparison, new: str, old: str) -> dict[str, Any]:
    test = comparison.test
    interval = None if comparison.identical else test.interval()
    low, high = map(keeping_sign, interval) if interval else (None, None)
    return {
        "schema": SCHEMA,
        "verdict": test.verdict,
        "identical": comparison.identical,
        "matches": comparison.matches,
        "difference": keeping_sign(test.mean),
        "low": low,
        "high": high,
        "measure": comparison.measure,
        "new": new,
        "old": old,
        "new_forfeits": {kind: comparison.new_forfeits[kind] for kind in FORFEIT_KINDS},
        "old_forfeits": {kind: comparison.old_forfeits[kind] for kind in FORFEIT_KINDS},
        "boards_parted": comparison.boards_parted,
        "boards_strayed": comparison.boards_strayed,
    }


def sentence(data: dict[str, Any]) -> str:
    new, old, matches = data["new"], data["old"], count(data["matches"], "match")
    if not data["matches"]:
        return f"{new} and {old} have not both played the first board yet, so there is nothing to judge."
    figures = f"{data['difference']:+} {data['measure']} a match"
    if data["low"] is not None:
        figures += f" (95% interval {data['low']:+} to {data['high']:+})"
    if data["identical"]:
        clauses = [f"{new} and {old} play identically: they never differed in a move in {matches}"]
    elif data["verdict"] == "undecided":
        clauses = [f"{new} against {old} is undecided after {matches}: {figures}"]
    else:
        clauses = [f"{new} is {data['verdict']} than {old} after {matches}: {figures}"]
    for name, forfeits in ((new, data["new_forfeits"]), (old, data["old_forfeits"])):
        if kinds := [f"{times} {kind}" for kind, times in forfeits.items() if times]:
            clauses.append(f"{name} forfeited {count(sum(forfeits.values()), 'match')} ({', '.join(kinds)})")
    return "; ".join(clauses) + "."


def describe_loss(loss: Loss, data: dict[str, Any]) -> str:
    board, first_difference = loss.board, loss.board.first_difference
    new_did, old_did = ("forfeited" if move is None else f"chose {move}" for move in first_difference[2:])
    where = f"move {first_difference.at}" + (f" ({loss.section})" if loss.section else "")
    if first_difference.seat == board.seat:
        what = f"{data['new']} {new_did} and {data['old']} {old_did}"
    else:
        what = f"the field's seat {first_difference.seat} {new_did} against {data['new']}"
        what += f" and {old_did} against {data['old']}"
    return f"Board {board.number}, {keeping_sign(board.difference):+} {data['measure']}. At {where}, {what}."


def remarks(data: dict[str, Any]) -> list[str]:
    lines = []
    if data["boards_strayed"]:
        lines.append(
            f"On {count(data['boards_strayed'], 'board')} a bot of the field was the first to differ. "
            "The test holds, but is quicker with a field that takes its randomness from the match's seed."
        )
    if data["boards_parted"]:
        lines.append(f"They parted on {data['boards_parted']:,} of {count(data['matches'] // 2, 'board')}.")
    return lines


def render_verdict(comparison: Comparison, new: str, old: str, losses: Sequence[Loss], format: str) -> str:
    data = summary(comparison, new, old)
    if format == "json":
        return json.dumps({**data, "worst_boards": list(map(loss_data, losses))}, allow_nan=False)
    if format == "csv":
        row = flatten({**data, "identical": json.dumps(data["identical"])})
        return csv_grid([key for key in row if key != "schema"], [row])

    heading = f"Where {new} lost most against {old}:"
    if format == "markdown":
        items = [
            f"- {markdown_text(describe_loss(loss, data))}\n"
            f"  - {markdown_code(loss.replay_new)}\n  - {markdown_code(loss.replay_old)}"
            for loss in losses
        ]
        listing = [markdown_text(heading), "\n".join(items)] if losses else []
        return "\n\n".join([*listing, *map(markdown_text, [*remarks(data), sentence(data)])])
    items = [
        f"{wrap(describe_loss(loss, data), '  ')}\n      {loss.replay_new}\n      {loss.replay_old}"
        for loss in losses
    ]
    listing = ["\n".join([wrap(heading), *items, ""])] if losses else []
    return "\n".join([*listing, *map(wrap, remarks(data)), printable(sentence(data))])
