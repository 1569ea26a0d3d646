"""`referee league create`, `set` and `close`."""

import argparse
from dataclasses import asdict, replace
from typing import Any

from referee.cli.league import common
from referee.errors import BadInput, HostFault
from referee.league import service
from referee.league.deadlines import read_deadline
from referee.league.entries import MEBIBYTE, LeagueLimits, now
from referee.league.host import say_on_stderr
from referee.league.service import League
from referee.records.settings import Settings
from referee.runs import options
from referee.runs.progress import say
from referee.text import command_for, count, printable, printable_lines

USUAL_GROWTH = LeagueLimits().unpacked_bytes // LeagueLimits().upload_bytes
LARGEST_UPLOAD_MIB = 1024  # an upload is held in memory
_FIXED = ("--game", "--rule", "--table-size", "--seed")
_INSTALL = "install the packages that entries declare (default: yes, in a new league)"
_ANONYMOUS = "show aliases in public, not names (default: once there is a roster)"


def add_actions(action: common.AddAction) -> None:
    create = action("create", _create, "make a league, in a new folder")
    create.add_argument("--table-size", type=options.positive, metavar="N", help="default: 4")
    create.add_argument(
        "--no-sandbox", action="store_true", help="only confine entries: they can read your files"
    )
    _add_quotas(create, LeagueLimits())
    options.add_match_options(create)

    change = action("set", _set, "change limits, quotas or the bots' Python; with no option, show them")
    change.argument_default = argparse.SUPPRESS
    add = change.add_argument
    add("--move-time", dest="move_ms", type=options.time_limit, metavar="TIME", help="250ms, 2s or none")
    add("--time-bank", dest="bank_ms", type=options.duration, metavar="TIME", help="a match's reserve")
    add("--start-time", dest="start_ms", type=options.time_limit, metavar="TIME", help="to get ready")
    add("--memory", dest="memory_mb", type=options.size, metavar="SIZE", help="a bot, children included")
    add("--python", metavar="PATH", help="the interpreter for Python bots, or `default` for the referee's")
    add(*_FIXED, dest="fixed", help=argparse.SUPPRESS)
    _add_quotas(change, None)

    close = action("close", _close, "stop uploads, now or at a given time")
    close.add_argument(
        "--at", metavar="TIME", help="such as 2031-05-04 17:00, May 4 2031, 17:00 UTC or never"
    )


def _add_quotas(parser: argparse.ArgumentParser, usual: LeagueLimits | None) -> None:
    group = parser.add_argument_group("the league's terms", argument_default=argparse.SUPPRESS)
    for flag, field, summary in (
        ("--matches-per-bot", "matches_per_bot", "after which play idles"),
        ("--uploads-per-hour", "uploads_per_hour", "for each team"),
        ("--max-files", "files", "in a zip or tar"),
    ):
        summary += f" (default: {getattr(usual, field)})" if usual else ""
        group.add_argument(flag, dest=field, type=options.positive, metavar="N", help=summary)
    group.add_argument("--anonymous", action=argparse.BooleanOptionalAction, help=_ANONYMOUS)
    group.add_argument("--install", action=argparse.BooleanOptionalAction, help=_INSTALL)
    sent = "as sent" + (f" (default: {usual.upload_bytes // MEBIBYTE}M)" if usual else "")
    unpacked = f"default: {USUAL_GROWTH} times --max-upload"
    group.add_argument("--max-upload", dest="upload_bytes", type=_size, metavar="SIZE", help=sent)
    group.add_argument("--max-unpacked", dest="unpacked_bytes", type=_size, metavar="SIZE", help=unpacked)


def _size(text: str) -> int:
    mebibytes = options.size(text)
    if mebibytes is None:
        raise argparse.ArgumentTypeError("a league needs a limit here; write a size such as 20M")
    return mebibytes * MEBIBYTE


def _given(args: argparse.Namespace, record: Any) -> dict[str, Any]:
    """The options that were passed for this dataclass's fields."""
    return {field: getattr(args, field) for field in asdict(record) if field in args}


def _quotas_from(args: argparse.Namespace, quotas: LeagueLimits) -> LeagueLimits:
    given = _given(args, quotas)
    if given.get("upload_bytes", 0) > LARGEST_UPLOAD_MIB * MEBIBYTE:
        raise BadInput(f"--max-upload can be at most {LARGEST_UPLOAD_MIB}M, as an upload is held in memory.")
    if "upload_bytes" in given and quotas.unpacked_bytes == USUAL_GROWTH * quotas.upload_bytes:
        given.setdefault("unpacked_bytes", USUAL_GROWTH * given["upload_bytes"])
    return replace(quotas, **given)


def _create(args: argparse.Namespace) -> int:
    if args.sandbox and args.no_sandbox:
        raise BadInput(
            "Pass --sandbox or --no-sandbox, not both. A league has the sandbox unless told not to."
        )
    if args.trust:
        raise BadInput("A league always confines its entries. Leave out --trust.")
    args.sandbox = not args.no_sandbox
    game = options.game_from(args)
    settings = options.settings_from(args, game, args.table_size or options.usual_table_size(game))
    settings = replace(settings, install=getattr(args, "install", True))
    service.create(
        args.folder, settings, _quotas_from(args, LeagueLimits()), getattr(args, "anonymous", None)
    )
    print(printable(f"Made a league of {game.title}, at tables of {settings.players}, in {args.folder}"))
    print(f"Seed hash: {settings.seed_hash}")
    print(f"Next: {common.command('invite', args.folder)} TEAM... > tokens.csv   (or --from ROSTER.csv)")
    print(f"Then: {command_for('serve', args.folder)}")
    common.warn_of_network_folder(args.folder)
    if args.seed is not None:
        say(
            "Whoever guesses the seed can work out every hand, and its hash is public. Keep it hard to guess."
        )
    if args.no_sandbox:
        say("There is no sandbox: an entry can read all that you can. Take code only from friends.")
    from referee.system.confinement import check_machine

    try:
        if warning := check_machine(settings):
            say(warning)
    except HostFault as error:
        say(printable_lines(f"The league will not play on this machine as it is. {error}"))
    return 0


def _as_options(settings: Settings, quotas: LeagueLimits, anonymous: bool) -> dict[str, str]:
    return settings.limits.as_options() | {
        "--python": settings.python or "default",
        "--matches-per-bot": str(quotas.matches_per_bot),
        "--uploads-per-hour": str(quotas.uploads_per_hour),
        "--max-files": str(quotas.files),
        "--max-upload": f"{quotas.upload_bytes / MEBIBYTE:g}M",
        "--max-unpacked": f"{quotas.unpacked_bytes / MEBIBYTE:g}M",
        "--install": "yes" if settings.install else "no",
        "--anonymous": "yes" if anonymous else "no",
    }


def _python_from(args: argparse.Namespace, python: str | None) -> str | None:
    from referee.bots.build.toolchains import MissingToolchain
    from referee.bots.languages.python.interpreters import find_python

    if "python" not in args:
        return python
    try:
        return None if args.python == "default" else find_python(args.python).path
    except MissingToolchain as error:
        raise BadInput(f"Nothing was changed: a Python bot {error}") from None


def _set(args: argparse.Namespace) -> int:
    if "fixed" in args:
        raise BadInput(
            "The game, its rules, the table size and the seed cannot change, as the table would then mix "
            "two contests. Make a new league for that."
        )
    league = League(args.folder)
    old, old_quotas, was_anonymous = league.settings(), league.limits, league.is_anonymous
    limits = replace(old.limits, **_given(args, old.limits))
    if limits.bank_ms is None:
        raise BadInput("--time-bank cannot be endless. For no clock, pass --move-time none; for no bank, 0s.")
    install = getattr(args, "install", old.install)
    new = replace(old, limits=limits, python=_python_from(args, old.python), install=install)
    quotas, anonymous = _quotas_from(args, old_quotas), getattr(args, "anonymous", was_anonymous)
    before, after = _as_options(old, old_quotas, was_anonymous), _as_options(new, quotas, anonymous)
    changes = [
        f"{flag} from {before[flag]} to {after[flag]}" for flag in after if before[flag] != after[flag]
    ]
    if not changes and "anonymous" in args:  # the choice must outlast a roster
        changes = [f"--anonymous to stay {after['--anonymous']}"]
    if not changes:
        print("\n".join(printable(f"{flag:<20}{value}") for flag, value in after.items()))
        say("Nothing was changed.")
        return 0
    playing, summary = common.versions_in_play(league), printable(", ".join(changes))
    league.change(new, quotas, anonymous=getattr(args, "anonymous", None), summary=summary)
    print(f"Changed {summary}.", flush=True)
    if anonymous and not was_anonymous:
        say("Reports and public/ folders that were written earlier still have the teams' names.")
    if new != old:
        say("Checking the entries again. If you stop this, the server or the final checks the rest.")
        unchecked = league.check(league.unchecked, say_on_stderr)
        if not common.print_changes_in_play(league, playing) and not unchecked:
            print("The change puts nobody out.")
        if unchecked:
            raise HostFault(f"The change is made, but this machine could not check {unchecked}. See above.")
    return 0


def _close(args: argparse.Namespace) -> int:
    league = League(args.folder)
    # A league that has closed already keeps its deadline.
    moment = min(now(), league.closes_at or now()) if args.at is None else read_deadline(args.at)
    league.close_at(moment)
    print(common.closing_in_words(moment))
    if extended := [team.name for team in league.teams() if team.deadline != moment and not team.removed]:
        print(printable(f"These have an extension past that: {', '.join(extended)}."))
    if late := sum(not entry.in_time for entry in league.entries()):
        say(f"That leaves out {count(late, 'upload')} already received. A later --at brings them back.")
    return 0
