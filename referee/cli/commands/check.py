"""`referee check`."""

import argparse
import dataclasses
import json
import sys

from referee.bots.notes import listed
from referee.bots.size_limits import SizeLimits
from referee.cli.steps import step_text
from referee.errors import BadInput, HostFault
from referee.records.settings import Limits, Settings
from referee.runs import options
from referee.store.folders import find_run
from referee.store.reader import Store
from referee.tables.table_process import run_for_command
from referee.text import count, printable
from referee.tools.check import PLAY_SECONDS, SEED, Report, check, table_sizes

NEAR_THE_LIMIT = 0.8


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bot", metavar="BOT", help="a file, folder, zip, tar or quoted command")
    add("--table-size", type=options.positive, metavar="N", help="default: each that the rules allow")
    add("--like", metavar="DIR|URL", help="take the match options from this run or league, or its server")
    add(
        "--play-time",
        type=_play_time,
        default=PLAY_SECONDS,
        metavar="TIME",
        help="cut a slow bot's matches short, to play for about this long in all (default: %(default)gs)",
    )
    add("--format", choices=("text", "json"), default="text")
    options.add_match_options(parser)


def _play_time(text: str) -> float:
    milliseconds = options.duration(text)
    if milliseconds == 0:
        raise argparse.ArgumentTypeError("a check needs some time to play; for whole matches, write none")
    return float("inf") if milliseconds is None else milliseconds / 1000


def execute(args: argparse.Namespace) -> int:
    stored, as_entry = (None, None) if args.like is None else _settings_like(args)
    game = stored.load_game() if stored else options.game_from(args)
    # If the rules allow no size, the smallest is tried, for its error.
    sizes = [args.table_size] if args.table_size else table_sizes(game) or [game.min_players]
    usual = stored.players if stored else options.usual_table_size(game)
    players = min(sizes, key=lambda size: abs(size - usual))
    game.check_players(players)
    settings = stored or options.settings_from(args, game, players)
    settings = dataclasses.replace(settings, players=players, seed=args.seed or SEED)

    def show_step(report: Report) -> None:
        if args.format == "text":
            if len(report.steps) == 1:
                confined = ", in the sandbox" if settings.sandbox else ""
                print(f"Checking {printable(report.bot)} at {game.title}{confined}")
            step = report.steps[-1]
            print(step_text(step.number, step.name, step.status, step.detail), flush=True)

    report = run_for_command(
        check, args.bot, settings, sizes, args.play_time, None, as_entry, on_message=show_step
    )
    print(json.dumps(report.to_json()) if args.format == "json" else _summary(report, settings.limits))
    return 0 if report.passed else 1


def _settings_like(args: argparse.Namespace) -> tuple[Settings, SizeLimits | None]:
    """The settings and, if they are a league's, the most that an entry may hold."""
    match_options = argparse.ArgumentParser()
    options.add_match_options(match_options)
    for name, default in vars(match_options.parse_args([])).items():
        if getattr(args, name) != default:
            flag = "--" + name.replace("_", "-")
            raise BadInput(f"--like takes the match options from {args.like}. Leave out {flag}, or --like.")
    from referee.league import client, database, register, uploads

    if client.is_address(address := client.with_scheme(args.like)):
        settings, most = _settings_of_server(address)
        args.table_size = args.table_size or settings.players
        return settings, most
    if database.is_league(folder := find_run(args.like)):
        league = register.Register(folder)
        return league.settings(), uploads.size_limits(league.limits)
    with Store(folder) as store:
        return store.settings, None


def _settings_of_server(address: str) -> tuple[Settings, SizeLimits]:
    from referee.bots.languages.python.interpreters import python_like
    from referee.league.client import Server
    from referee.system.sandbox.bubblewrap import require_sandbox

    settings, league, notes = Server(address).settings(SEED)
    python, absent = python_like(league.packages)
    settings = dataclasses.replace(settings, python=python)
    if absent:
        notes.append(f"The league's Python has packages that this check lacks: {listed(absent, 20)}.")
    try:
        if settings.sandbox:
            require_sandbox()
    except HostFault:
        settings = dataclasses.replace(settings, sandbox=False)
        notes.append("The league runs bots in a sandbox. This machine has none, so the check runs without.")
    limits = " ".join(f"{flag} {value}" for flag, value in settings.limits.as_options().items())
    print(*notes, f"The league's limits: {limits}", sep="\n", file=sys.stderr, flush=True)
    return settings, league.most


def _summary(report: Report, limits: Limits) -> str:
    lines = [""]
    if report.slowest_move_ms is not None:
        bank = f", with a bank of {limits.bank_ms:,} ms" if limits.move_ms and limits.bank_ms else ""
        lines.append(f"Slowest move: {_against(report.slowest_move_ms, limits.move_ms, 'ms', bank)}")
    if report.peak_memory_mb is not None:
        lines.append(f"Peak memory:  {_against(report.peak_memory_mb, limits.memory_mb, 'MiB')}")
    failed = sum(step.status == "fail" for step in report.steps)
    outcome = f"failed {count(failed, 'step')}" if failed else f"passed all {len(report.steps)} steps"
    return "\n".join([*lines, f"{printable(report.bot)} {outcome}."])


def _against(used: float, limit: int | None, unit: str, reserve: str = "") -> str:
    if limit is None:
        return f"{used:,.1f} {unit}, with no limit"
    remark = reserve or (", which leaves little room" if NEAR_THE_LIMIT * limit < used <= limit else "")
    return f"{used:,.1f} {unit} of {limit:,} {unit}{remark}"
