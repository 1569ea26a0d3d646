"""A tuning run's result as JSON and in words."""

from collections import Counter
from pathlib import Path
from typing import Any

from referee.records.export import SCHEMA
from referee.runs.compare.text import summary, verdict_data
from referee.runs.tune.cma import Values
from referee.runs.tune.result import TuningResult, always_forfeited, bad_ranges
from referee.text import command_for, count


def values_text(values: Values) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items()) or "its own values"


def tuning_data(result: TuningResult, folder: Path | None) -> dict[str, Any]:
    forfeits = [forfeit for candidate in result.candidates for forfeit in candidate.forfeits]
    return {
        "schema": SCHEMA,
        "best": {parameter.name: result.best.get(parameter.name) for parameter in result.parameters},
        "start": {parameter.name: result.start.get(parameter.name) for parameter in result.parameters},
        "spec": folder and result.spec,
        "matches": result.matches,
        "rounds": len(result.rounds),
        "finished": result.is_over,
        "gained": result.gained,
        "ignored": result.ignored,
        "forfeits": dict(Counter(kind for _, kind in forfeits)),
        "forfeits_at": [found._asdict() for found in bad_ranges(result.parameters, result.candidates)],
        "confirmation": result.confirmation and verdict_data(result.confirmation, folder),
    }


def _as_it_was(result: TuningResult, name: str) -> str:
    return f"at {result.start[name]}" if name in result.start else "unset"


def warnings(result: TuningResult, folder: Path | None = None) -> list[str]:
    """About variables that the bot ignores, and values at which it forfeits. `folder` adds a command."""
    lines = [
        f"The bot seems to ignore {name}: from {low} to {high} it made the same moves on "
        f"{count(result.probe_boards, 'board')}, so {name} was left {_as_it_was(result, name)}. "
        "Check that the bot reads this environment variable."
        for name, low, high, _ in result.parameters
        if name in result.ignored
    ]
    if failed := [candidate for candidate in result.candidates if candidate.forfeits]:
        kinds = Counter(kind for candidate in failed for _, kind in candidate.forfeits)
        listed = ", ".join(f"{times:,} {kind}" for kind, times in kinds.items())
        lines.append(
            f"The bot forfeited {count(kinds.total(), 'match')} ({listed}), at {len(failed):,} of the "
            f"{len(result.candidates):,} sets of values tried, first at {values_text(failed[0].values)}."
        )
        for name, low, high in bad_ranges(result.parameters, result.candidates):
            where = f"{name}={low}" if low == high else f"{name} from {low} to {high}"
            lines[-1] += f" Every set with {where} had a forfeit."
        if folder:
            lines.append(f"See it: {command_for('replay', folder, '--match', failed[0].forfeits[0][0])}")
    return lines


def conclusion(result: TuningResult) -> str:
    if result.confirmation is None:
        if not result.is_over:
            return (
                f"The search has finished {len(result.rounds)} of {count(result.planned_rounds, 'round')}. "
                "These values have not been checked on fresh boards."
            )
        cause = "forfeited every match" if always_forfeited(result.probes) else "ignores every variable"
        return f"Nothing was gained: the bot {cause}, so there was no search."
    data = summary(result.confirmation)
    if result.gained:
        return "The best values are a real gain. Name the tuned bot like this:"
    if not result.is_over:
        return "The check on fresh boards has not finished."
    if data["verdict"] == "worse" or data["identical"]:
        return "Nothing was gained. Keep the start values."
    return "Nothing was gained that these matches can show. Keep the start values, or check for longer."
