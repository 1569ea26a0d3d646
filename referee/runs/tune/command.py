"""`referee tune`."""

import argparse
import math
import re

from referee.bots.syntax import parse_spec, with_variables
from referee.errors import BadInput
from referee.runs import driver, options
from referee.runs.compare.command import add_field_and_limit, settings_and_field
from referee.runs.driver import BotsCannotStart
from referee.runs.tune.cma import Parameter
from referee.runs.tune.matches import START, plan_tuning
from referee.text import printable

DEFAULT_MAX_MATCHES = 3000
LARGEST_VALUE = 1e15  # beyond it, a float no longer holds every whole number


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bot", metavar="BOT", help="it reads each variable from its environment")
    add(
        "--param",
        nargs="+",
        action="extend",
        required=True,
        metavar="NAME=LOW:HIGH[:START]",
        help="a variable to tune; repeatable. 1:8 gives whole numbers, and 1.0:8 any",
    )
    add_field_and_limit(parser, DEFAULT_MAX_MATCHES, "for the search and its check together")
    options.add_out(parser)
    options.add_match_options(parser)
    options.add_run_options(parser)


def read_parameter(text: str, variables: dict[str, str]) -> Parameter:
    """The search begins at START, at the value that the bot was named with, or else in the middle."""

    def refuse(reason: str) -> BadInput:
        return BadInput(f"--param {printable(text, 80)}: {reason}.")

    found = re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)=([^:]+):([^:]+)(?::([^:]+))?", text)
    if not found:
        raise refuse("write NAME=LOW:HIGH or NAME=LOW:HIGH:START, such as DEPTH=1:8:4 or BIAS=-0.5:0.5")
    name, *words = found.groups()
    try:
        low, high = map(float, words[:2])
        start = float(given) if (given := words[2] or variables.get(name)) else None
    except ValueError:
        raise refuse("LOW, HIGH and START must be numbers, such as 3 or 0.25") from None
    if not -LARGEST_VALUE <= low < high <= LARGEST_VALUE:
        raise refuse("LOW must be less than HIGH, and both of them between -1e15 and 1e15")
    if start is not None and not low <= start <= high:
        raise refuse(f"the start, {given}, must be between LOW and HIGH")
    if all(re.fullmatch(r"[+-]?[0-9]+", word.strip()) for word in words[:2]):
        if start is not None and not start.is_integer():
            raise refuse(f"LOW and HIGH are whole, but the start is not. For fractions, write {low}:{high}")
        return Parameter(name, int(low), int(high), math.floor((low + high) / 2 if start is None else start))
    return Parameter(
        name, low, high, Parameter(name, low, high, low).from_share(0.5) if start is None else start
    )


def execute(args: argparse.Namespace) -> int:
    spec = parse_spec(args.bot)
    parameters = [read_parameter(text, dict(spec.variables)) for text in args.param]
    names = [parameter.name for parameter in parameters]
    if twice := [name for name in names if names.count(name) > 1]:
        raise BadInput(f"--param names {twice[0]} twice. Give it once.")
    settings, field = settings_and_field(args)
    plan = plan_tuning(settings, parameters, len(field), args.max_matches)
    # A gain is over the bot as it was named. Its own default may be far better than the range's middle.
    given = {
        one.name: one.start for one, text in zip(parameters, args.param, strict=True) if text.count(":") == 2
    }
    named = with_variables(spec.bot, dict(spec.variables) | given)
    try:
        return driver.start(settings, [f"start={named}", *field], plan, args)
    except BotsCannotStart as error:
        if START not in error.bots:
            raise
        # The user never gave the bot this name.
        cure = "If it needs a variable to be set, give that a START: --param NAME=LOW:HIGH:START."
        raise BadInput(f"{error}\n`start` is {printable(named)}. {cure}") from None
