"""A comparison's result as JSON and in words. The words are made from the JSON, so they cannot disagree."""

import json
import re
from pathlib import Path
from typing import Any

from referee.output.grids import flatten
from referee.records.export import SCHEMA
from referee.records.match import FORFEIT_KINDS
from referee.stats.comparison import Board, ComparisonResult
from referee.text import command_for, count


def keeping_sign(value: float) -> float:
    """To two decimals, or more if it would round to 0: the side of 0 that a limit is on is the verdict."""
    return round(value, 2) or float(f"{value:.1g}") + 0.0


def board_data(board: Board, folder: Path | None) -> dict[str, Any]:
    deal = board.costliest_deal
    where = ["--seat", board.seat, *(["--deal", deal.number] if deal else [])]
    return {
        "board": board.number,
        "seat": board.seat,
        "difference": keeping_sign(board.difference),
        "new_match": board.new_match,
        "old_match": board.old_match,
        "deal": deal.number if deal else None,
        "deal_difference": keeping_sign(deal.difference) if deal else None,
        "parted": (deal or board).first_difference._asdict(),
        "first_parted": board.first_difference._asdict(),
        "forfeit_at": board.forfeit_at,
        "replay_new": folder and command_for("replay", folder, "--match", board.new_match, *where),
        "replay_old": folder and command_for("replay", folder, "--match", board.old_match, *where),
    }


def summary(result: ComparisonResult) -> dict[str, Any]:
    comparison = result.comparison
    test, question = comparison.test, comparison.question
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
        "new": result.new,
        "old": result.old,
        "field": list(dict.fromkeys(re.sub(r"#\d+$", "", name) for name in result.field)),
        "table_size": result.players,
        "new_forfeits": {kind: comparison.new_forfeits[kind] for kind in FORFEIT_KINDS},
        "old_forfeits": {kind: comparison.old_forfeits[kind] for kind in FORFEIT_KINDS},
        "boards_parted": comparison.boards_parted,
        "boards_strayed": comparison.boards_strayed,
        "by": comparison.by,
        "played": result.played,
        "settled": comparison.is_settled,
        "require": question.require,
        "margin": question.margin if question.require == "no-worse" else None,
        "requirement_met": comparison.requirement_met,
        "requirement_refuted": comparison.requirement_refuted if question.require else None,
        "precision": question.precision,
        "strict": question.strict,
        "forfeit_problem": comparison.forfeit_problem,
        "field_forfeits": comparison.field_forfeits,
    }


def verdict_data(result: ComparisonResult, folder: Path | None) -> dict[str, Any]:
    boards = [board_data(board, folder) for board in result.comparison.worst_boards]
    return {**summary(result), "worst_boards": boards}


def is_within_margin(data: dict[str, Any]) -> bool:
    """Whether it passes only for its margin. To call it worse as well would read as a contradiction."""
    return bool(data["requirement_met"]) and data["verdict"] != "better" and not data["identical"]


def sentence(data: dict[str, Any]) -> str:
    new, old, matches = data["new"], data["old"], count(data["matches"], "match")
    if not data["matches"]:
        return f"{new} and {old} have not both played the first board yet, so there is nothing to judge."
    figures = f"{data['difference']:+} {data['measure']} per match"
    if data["low"] is not None:
        figures += f" (95% interval {data['low']:+} to {data['high']:+})"
    if data["identical"]:
        clauses = [f"{new} and {old} play identically: they never differed in a move in {matches}"]
    elif is_within_margin(data):
        claim = f"{new} is no worse than {old}, within a margin of {data['margin']:g}"
        clauses = [f"Requirement met: {claim}, after {matches}: {figures}"]
    elif data["verdict"] == "undecided":
        clauses = [f"{new} against {old} is undecided after {matches}: {figures}"]
    else:
        clauses = [f"{new} is {data['verdict']} than {old} after {matches}: {figures}"]
    *others, last = data["field"]
    field = f"{', '.join(others)} and {last}" if others else last
    clauses[0] += f", at a table of {data['table_size']} against {field}"
    for name, forfeits in ((new, data["new_forfeits"]), (old, data["old_forfeits"])):
        if kinds := [f"{times} {kind}" for kind, times in forfeits.items() if times]:
            clauses.append(f"{name} forfeited {count(sum(forfeits.values()), 'match')} ({', '.join(kinds)})")
    return "; ".join(clauses) + "."


def requirement_sentence(data: dict[str, Any]) -> str | None:
    if data["require"] is None or is_within_margin(data):
        return None
    new, old, met = data["new"], data["old"], data["requirement_met"]
    if data["strict"] and any(data["new_forfeits"].values()) and not met:
        return f"Requirement not met: {new} forfeited, and --strict allows no forfeit."
    if data["forfeit_problem"] == "most":
        return f"Requirement not met: {new} forfeited more than half of its matches."
    claim = f"{new} is better than {old}."
    if data["require"] == "no-worse" and data["forfeit_problem"]:
        claim += f" It has to be better, because it forfeited more matches than {old}."
    elif data["require"] == "no-worse":
        claim = f"{new} is no worse than {old} (a margin of {data['margin']:g} per match)."
    if met:
        return f"Requirement met: {claim}"
    finding = "rule out that" if data["requirement_refuted"] else "so far cannot tell whether"
    return f"Requirement not met: the matches {finding} {claim}"


def describe_board(board: dict[str, Any], data: dict[str, Any]) -> str:
    """One of `worst_boards`, in words."""
    at, seat, *moves = board["parted"].values()
    new_did, old_did = ("forfeited" if move is None else f"chose {move}" for move in moves)
    if seat == board["seat"]:
        what = f"{data['new']} {new_did} and {data['old']} {old_did}"
    else:
        what = f"the field's seat {seat} {new_did} against {data['new']} and {old_did} against {data['old']}"
    cost = f"{board['difference']:+} {data['measure']}"
    cost += f", {board['deal_difference']:+} in deal {board['deal']}" if board["deal"] else ""
    later = f" {data['new']} forfeited at move {board['forfeit_at']}."
    return f"Board {board['board']}: {cost}. At move {at}, {what}." + (
        "" if board["forfeit_at"] in (None, at) else later
    )


def remarks(data: dict[str, Any]) -> list[str]:
    lines = []
    if data["field_forfeits"]:
        lines.append(
            f"The field had {count(data['field_forfeits'], 'forfeit')}. In those seats, the two played "
            "against a stand-in that always makes the first legal move."
        )
    if data["boards_strayed"]:
        lines.append(
            f"On {count(data['boards_strayed'], 'board')} a bot of the field was the first to differ. "
            "The test holds, but is quicker with a field that takes its randomness from the match's seed."
        )
    if data["boards_parted"]:
        lines.append(
            f"They played differently on {data['boards_parted']:,} of {count(data['matches'] // 2, 'board')}."
        )
    if (
        data["precision"]
        and data["low"] is not None
        and data["high"] - data["low"] > data["precision"] + 0.01
    ):
        lines.append(f"The interval is still wider than the precision asked for, {data['precision']:g}.")
    return lines


def csv_row(data: dict[str, Any]) -> dict[str, Any]:
    """The summary as one CSV row, with true and false spelled as in JSON."""
    data = data | {"field": " ".join(data["field"])}
    row = flatten({key: value for key, value in data.items() if key != "schema"})
    return {key: json.dumps(value) if isinstance(value, bool) else value for key, value in row.items()}
