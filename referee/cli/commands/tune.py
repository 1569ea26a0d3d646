"""`referee tune`."""

import argparse
import contextlib
import json
import math
import re
import sys
from dataclasses import replace

from referee.bots.spec import require_unchanged
from referee.bots.syntax import parse_spec, with_variables
from referee.cli.commands.compare import add_field_and_limit, settings_and_field
from referee.errors import INTERRUPTED, BadInput
from referee.records.match import MatchRecord
from referee.runs import options, progress
from referee.runs.run import ExecutorOptions, Run, begin, require_starting
from referee.runs.tune.cma import Parameter
from referee.runs.tune.matches import START, TuningMatches, plan_tuning, tuning_of
from referee.runs.tune.text import render_tuning, tuning_data, values_text
from referee.text import command_for, count, printable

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
    """START is by default the value that the bot was named with, or else the middle of the range."""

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
    variables = dict(spec.variables) | {parameter.name: parameter.start for parameter in parameters}
    start, where = with_variables(spec.bot, variables), ExecutorOptions(args.jobs, args.cluster)
    with contextlib.ExitStack() as held:
        try:
            run = held.enter_context(begin(settings, [f"start={start}", *field], plan, args.out, where))
        except BadInput as error:
            if str(error).startswith("start "):  # the user never gave the bot this name
                raise BadInput(
                    f"{error}\n`start` is {printable(start)}: your bot at its START values."
                ) from None
            raise
        return _play_and_print(run, TuningMatches(run.store), args)


def carry_on(run: Run, args: argparse.Namespace, total: int) -> int:
    """`referee resume`. A new total changes only the comparison at the end."""
    store, so_far = run.store, TuningMatches(run.store).progress
    if so_far.is_pointless or so_far.judge.comparison.is_settled:
        if args.matches:
            progress.say("This tuning run has its result, so --matches adds nothing.")
    elif total != store.plan.matches:
        searched = so_far.stages[-1].after
        if total < searched + 2:
            raise BadInput(
                f"The search alone takes {searched} matches. Give --matches at least {searched + 2}."
            )
        progress.say(
            f"The search keeps its {count(searched, 'match')}. The check gets up to {total - searched:,}."
        )
        store.set_plan(replace(store.plan, matches=total))
    source = TuningMatches(store)
    if not source.is_settled():
        # Not the candidates: one that cannot start just forfeits.
        bots = store.entrants()[: 1 + so_far.plan.opponents]
        for entrant in bots:
            require_unchanged(entrant, store.folder)
        require_starting(run.executor, bots)
    return _play_and_print(run, source, args)


def _play_and_print(run: Run, source: TuningMatches, args: argparse.Namespace) -> int:
    store = run.store
    if not source.is_settled():
        if args.quiet:
            run.play(source, lambda _: None)
        else:
            _play_in_view(run, source)
    run.store.set_plan(
        replace(store.plan, complete_to=max(store.plan.complete_to, source.progress.complete_to))
    )
    result = tuning_of(store, history=False)
    if args.format == "json":
        print(json.dumps(tuning_data(result, store.folder), allow_nan=False), flush=True)
    else:
        print(render_tuning(result, store.folder, args.format), flush=True)
    if not result.is_over:
        progress.say_how_to_resume(store)
        return INTERRUPTED
    if result.confirmation and not result.confirmation.comparison.is_settled and not args.quiet:
        more = command_for("resume", store.folder, "--matches", store.plan.matches + 2000)
        progress.say(f"To check for longer: {more}")
    return 0


def _play_in_view(run: Run, source: TuningMatches) -> None:
    """Play with a progress line for each stage. Of all the candidates' forfeits, show only the first."""
    store, state = run.store, source.progress
    stages_shown, have_forfeited = -1, set[int]()

    def on_match(record: MatchRecord) -> None:
        nonlocal stages_shown
        if stages_shown < len(state.finished):
            stages_shown = len(state.finished)
            bar.write(_stage_line(source), file=sys.stderr)
        for forfeit in record.forfeits:
            bot = record.seats[forfeit.seat]
            if (owner := bot if bot <= state.plan.opponents else START) not in have_forfeited:
                have_forfeited.add(owner)
                bar.write(
                    progress.forfeit_notice(store, record, forfeit, store.names()[bot]), file=sys.stderr
                )
        bar.update()

    progress.announce(store, source.total, run.executor.tables, at_most=True)
    with progress.progress_bar(source.total, store.count()) as bar:
        run.play(source, on_match)
    progress.say("")


def _stage_line(source: TuningMatches) -> str:
    state = source.progress
    if not state.finished:
        return "Trying each variable at both ends of its range"
    best = values_text(state.estimates()[-1])
    if state.is_confirming:
        return f"Checking {best} against the start, on fresh boards"
    return f"Round {len(state.finished)} of {state.plan.rounds}. Best so far: {best}"
