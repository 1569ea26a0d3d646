"""`referee league`."""

import argparse
import csv
import datetime
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import trio

from referee.cli import options, progress
from referee.cli.main import INTERRUPTED
from referee.cli.progress import say
from referee.errors import BadInput, HostFault
from referee.league import final, registry, store_sync
from referee.league.entries import MEBIBYTE, LeagueLimits, in_words, now
from referee.league.host import open_host, say_on_stderr
from referee.league.registry import League
from referee.play.signals import obey_signals
from referee.runs.plain import ScheduledMatches
from referee.runs.run import ExecutorOptions, Run
from referee.store.reader import Store
from referee.text import count, printable

USUAL_GROWTH = LeagueLimits().unpacked_bytes // LeagueLimits().upload_bytes
LARGEST_UPLOAD_MIB = 1024  # an upload is held in memory


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, act: Callable[[argparse.Namespace], int], summary: str) -> argparse.ArgumentParser:
        child: argparse.ArgumentParser = actions.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        child.add_argument("folder", type=Path, metavar="DIR", help="the league's folder")
        child.set_defaults(act=act)
        return child

    _add_create_options(action("create", _create, "make a league, in a new folder"))
    invite = action("invite", _invite, "print a new token for each team, as CSV")
    invite.add_argument("teams", nargs="+", metavar="TEAM", help="a known team's old token stops working")
    remove = action("remove", _remove, "take a team out of the table, keeping its matches")
    remove.add_argument("team", metavar="TEAM")
    play = action("play", _play, "check waiting entries and play more matches, with no server")
    play.add_argument(
        "--more", type=options.positive, metavar="N", help="default: until each bot has its --matches-a-bot"
    )
    options.add_run_options(play)
    close = action("close", _close, "stop uploads, now or at a given time")
    close.add_argument("--at", metavar="TIME", help="2031-05-04T17:00 (local, or add Z or +02:00), or never")
    last = action("final", _final, "play each team's last good entry in a run of its own")
    last.add_argument("--matches", type=options.positive, metavar="N", help="in all; rounded up to be fair")
    last.add_argument("--out", metavar="DIR", help="default: a new folder under results/")
    last.add_argument(
        "--skip-unchecked", action="store_true", help="pass over entries that this machine cannot check"
    )
    options.add_run_options(last)


def _add_create_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--table-size", type=options.positive, metavar="N", help="default: 4")
    parser.add_argument("--no-sandbox", action="store_true", help="run entries unconfined, as you")
    usual, group = LeagueLimits(), parser.add_argument_group("the league's limits")
    for flag, default, summary in (
        ("--matches-a-bot", usual.matches_a_bot, "after which play idles"),
        ("--uploads-an-hour", usual.uploads_an_hour, "for each team"),
        ("--max-files", usual.files, "in a zip"),
    ):
        summary += f" (default: {default})"
        group.add_argument(flag, type=options.positive, default=default, metavar="N", help=summary)
    upload = f"{usual.upload_bytes // MEBIBYTE}M"
    group.add_argument("--max-upload", type=_size, default=upload, metavar="SIZE", help=f"default: {upload}")
    group.add_argument(
        "--max-unpacked", type=_size, metavar="SIZE", help=f"default: {USUAL_GROWTH} times --max-upload"
    )
    options.add_match_options(parser)


def _size(text: str) -> int:
    mebibytes = options.size(text)
    if mebibytes is None:
        raise argparse.ArgumentTypeError("a league needs a limit here; write a size such as 20M")
    return mebibytes * MEBIBYTE


def _time(text: str) -> datetime.datetime | None:
    if text.lower() == "never":
        return None
    try:
        moment = datetime.datetime.fromisoformat(text.strip()).astimezone(datetime.UTC)
    except (ValueError, OverflowError, OSError):
        moment = None
    # A bare date is refused, as some would mean its start and others its end.
    if moment is None or ":" not in text or not 2000 <= moment.year < 3000:
        raise BadInput(
            f"{text!r} is not a date and time; write 2031-05-04T17:00 for local time, or add Z or +02:00"
        )
    return moment


def execute(args: argparse.Namespace) -> int:
    status: int = args.act(args)
    return status


def _command(action: str, folder: Path, *rest: object) -> str:
    return progress.command_for("league", Path(action), folder, *rest)


def _create(args: argparse.Namespace) -> int:
    if args.sandbox and args.no_sandbox:
        raise BadInput(
            "Pass --sandbox or --no-sandbox, not both. A league has the sandbox unless told not to."
        )
    if args.max_upload > LARGEST_UPLOAD_MIB * MEBIBYTE:
        raise BadInput(f"--max-upload can be at most {LARGEST_UPLOAD_MIB}M, as an upload is held in memory.")
    args.sandbox = not args.no_sandbox
    game = options.game_from(args)
    settings = options.settings_from(args, game, args.table_size or options.usual_table_size(game))
    unpacked = args.max_unpacked or USUAL_GROWTH * args.max_upload
    limits = LeagueLimits(args.max_upload, unpacked, args.max_files, args.uploads_an_hour, args.matches_a_bot)
    registry.create(args.folder, settings, limits)
    print(printable(f"Made a league of {game.title}, at tables of {settings.players}, in {args.folder}"))
    print(f"Seed hash: {settings.seed_hash}")
    print(f"Next: {_command('invite', args.folder)} TEAM... > tokens.csv")
    print(f"Then: {progress.command_for('serve', args.folder)}")
    if args.seed is not None:
        say(
            "Whoever guesses the seed can work out every hand, and its hash is public. Keep it hard to guess."
        )
    if args.no_sandbox:
        say("There is no sandbox: an entry can read and do all that you can. Take code only from friends.")
        return 0
    from referee.sandbox.bubblewrap import require_sandbox

    try:
        require_sandbox()
    except HostFault as error:
        say_on_stderr(f"The league will not play on this machine as it is. {error}")
    return 0


def _invite(args: argparse.Namespace) -> int:
    from referee.render.grids import spreadsheet_text

    league = League(args.folder)
    known = {team.name: team for team in league.teams()}
    tokens = league.invite(args.teams)
    rows = [(spreadsheet_text(name), token) for name, token in tokens.items()]
    csv.writer(sys.stdout, lineterminator="\n").writerows([("team", "token"), *rows])
    sys.stdout.flush()
    for team in (known[name] for name in tokens if name in known):
        say(f"{team.name} is back in the league." if team.removed else f"{team.name}'s old token is void.")
    store_sync.refresh(league)
    return 0


def _remove(args: argparse.Namespace) -> int:
    league = League(args.folder)
    name = league.remove(args.team)
    store_sync.refresh(league)
    print(f"{name} has left the table, and its token is void. Its matches are kept.")
    return 0


def _close(args: argparse.Namespace) -> int:
    league = League(args.folder)
    # With no --at, a league that has closed already keeps its deadline.
    moment = min(now(), league.closes_at or now()) if args.at is None else _time(args.at)
    league.close_at(moment)
    store_sync.refresh(league)
    if moment is None:
        print("Uploads are open, with no closing time.")
        return 0
    local = moment.astimezone()
    here = f" ({local:%Y-%m-%d %H:%M:%S} here)" if local.utcoffset() else ""
    print(f"Uploads {'closed' if moment <= now() else 'close'} at {in_words(moment)}{here}.")
    if late := sum(
        entry.received >= moment for team in league.teams() for entry in league.entries_of(team.name)
    ):
        say(f"That leaves out {count(late, 'upload')} already received. A later --at brings them back.")
    return 0


def _teller(args: argparse.Namespace) -> Callable[[str], None]:
    return (lambda text: None) if args.quiet else say_on_stderr


def _print_table(store: Store, format: str) -> None:
    from referee.render.standings import render
    from referee.runs.standings import standings_of

    print(render(standings_of(store), format), flush=True)


def _play(args: argparse.Namespace) -> int:
    finished = trio.run(_host_a_while, League(args.folder), args)
    with Store(args.folder) as store:
        _print_table(store, args.format)
    return 0 if finished else INTERRUPTED


async def _host_a_while(league: League, args: argparse.Namespace) -> bool:
    tell, finished = _teller(args), False
    async with (
        open_host(league, ExecutorOptions(args.jobs, args.cluster), tell) as host,
        trio.open_nursery() as nursery,
    ):
        await nursery.start(obey_signals, host.signal_tables, nursery.cancel_scope)
        total = await host.prepare(args.more)
        if total:
            tell(f"{'' if args.more else 'About '}{count(total, 'match')}, {host.executor.tables} at a time.")
        else:
            quota = count(league.limits.matches_a_bot, "match")
            tell(f"Every bot has played its {quota}. For more, pass --more N.")
        with progress.watching(host.store, total, 0, quiet=args.quiet) as on_match:
            await host.play(on_match)
        finished = True
        nursery.cancel_scope.cancel()
    return finished


def _final(args: argparse.Namespace) -> int:
    league, where = League(args.folder), ExecutorOptions(args.jobs, args.cluster)
    if not league.is_closed:
        say("Uploads are still open (see `referee league close`). Later ones will miss this final.")
    with final.begin_final(
        league, args.matches, args.out, where, _teller(args), skip_unchecked=args.skip_unchecked
    ) as run:
        return play_final(run, args)


def play_final(run: Run, args: argparse.Namespace) -> int:
    """Play what is left of a final, write its results, and give the exit status."""
    store = run.store
    total = final.evened(store.settings, len(store.entrants()), store.plan.matches)
    if total != store.plan.matches:
        store.set_plan(replace(store.plan, matches=total))
        if args.matches:
            _teller(args)(f"Playing {total:,} matches, not {args.matches:,}, so that all play equally often.")
    if not progress.play_in_view(run, ScheduledMatches(store), quiet=args.quiet):
        progress.say_how_to_resume(store)
        return INTERRUPTED
    gradebook, public = final.write_results(store)
    if args.format == "csv":
        print(gradebook.read_text(encoding="utf-8"), end="", flush=True)
    else:
        _print_table(store, args.format)
    _teller(args)(f"\nGradebook: {gradebook}\nTo publish, for anyone to `referee verify`: {public}")
    return 0
