"""An audit's leads in words."""

from collections.abc import Callable
from typing import Any

from referee.output.grids import wrap
from referee.text import count, printable

_MEASURES = {
    "forfeits": "the forfeits",
    "score": "the scores",
    "place": "the places",
    "gap": "the gap between the two, to the cost",
}


def help_text(data: dict[str, Any], replay_command: Callable[[int], str]) -> str:
    tested = f"{count(data['pairs_tested'], 'pair')} in {count(data['matches'], 'match')}"
    if not data["pairs_tested"]:
        return wrap(
            "Help between entries: not tested. That needs bots that played both with and without each other."
        )
    lines = [f"Help between entries: {_leads(len(data['collusion']))}, from {tested}."]
    for lead in data["collusion"]:
        lines += ["", *(wrap(printable(line), "  ") for line in _help_lines(lead))]
        lines += [f"    {replay_command(match)}" for match in lead["matches"]]
    return "\n".join(lines)


def _help_lines(lead: dict[str, Any]) -> list[str]:
    helper, helped, seen = lead["helper"], lead["helped"], lead["seen_in"]
    version = f" (version {seen['version']})" if seen["version"] else ""
    rows = [row for row in lead["table_without_helper"] if row["bot"] == helped]
    return [
        f"{helper} may be {'working against' if lead['direction'] == 'against' else 'helping'} {helped}.",
        _results(helper, helped, lead["helper_results"]),
        _results(helped, helper, lead["helped_results"]),
        f"The lead is in {_MEASURES[seen['measure']]} of {seen['bot']}{version}: z = {lead['z']}. "
        f"With this many pairs, luck gives that in {_how_often(lead['chance'])} honest leagues.",
        *(f"{helped} has rank {r['rank_before']}, and {r['rank']} without {helper}'s matches." for r in rows),
        "Matches to watch:",
    ]


def _how_often(chance: float) -> str:
    return f"about 1 of {1 / chance:,.0f}" if chance > 1e-6 else "under 1 of a million"


def _results(name: str, other: str, results: dict[str, Any]) -> str:
    def words(of: dict[str, Any]) -> str:
        if not of["matches"]:
            return "no matches"
        forfeits = f" and {count(of['forfeits'], 'forfeit')}" if of["forfeits"] else ""
        return f"{count(of['wins'], 'win')}{forfeits} in {of['matches']:,}, mean score {of['mean_score']}"

    return f"{name} with {other}: {words(results['together'])}. Without: {words(results['apart'])}."


def copies_text(data: dict[str, Any]) -> str:
    lines = []
    for lead in sorted(data["copies"], key=lambda lead: lead["like"] is not None):
        *others, last = lead["bots"]
        bots = f"{', '.join(others)} and {last}" if others else last
        if lead["same"] == "contents" and lead["like"]:
            line = f"{bots} {'are' if others else 'is'} {lead['like']}, unchanged."
        elif lead["same"] == "contents":
            line = f"{bots} have equal contents."
        else:
            how = f"as {lead['like']} does" if lead["like"] else "alike"
            line = f"{bots} chose {how} in {lead['alike']:,} of {lead['positions']:,} positions."
        lines.append(line)
    lines += [
        f"Not compared in full: {bot['bot']}: {bot['reason'].rstrip('.')}." for bot in data["unchecked"]
    ]
    how = "" if data["ran_bots"] else ", by contents alone"
    heading = f"Copies: {_leads(len(data['copies']))}{how}."
    return "\n".join([heading, *(wrap(printable(line), "  ") for line in lines)])


def _leads(number: int) -> str:
    return count(number, "lead") if number else "no leads"
