"""`referee debug`."""

import argparse
import dataclasses
import sys
from pathlib import Path
from typing import NamedTuple

from referee.errors import BadInput
from referee.records.entrant import Entrant
from referee.records.match import Forfeit
from referee.records.settings import Limits, Settings
from referee.records.story import FORFEIT_WORDS
from referee.runs import options
from referee.runs.progress import wrapped
from referee.store.folders import find_run
from referee.store.reader import Store
from referee.system.program import Program
from referee.tables.table import Table
from referee.tables.table_process import run_for_command
from referee.text import count, printable
from referee.tools import debug
from referee.tools.debug import Ending, Input
from referee.tools.scratch import scratch_folder
from referee.tools.traffic import Traffic, compact


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_folder(parser)
    add("--match", type=options.positive, metavar="N", help="its number, from 1")
    add("--seat", type=int, metavar="S", help="from 0")
    add("--bot", metavar="BOT", help="the bot to feed (default: the one that held the seat)")
    add("--write", metavar="FILE", help="write the seat's bytes to FILE, or - for stdout, and start no bot")
    add("--input", metavar="FILE", help="feed --bot the bytes in such a file, in place of a run's")
    add("--quiet", action="store_true", help="show only the message at which it stops")
    add("--all", action="store_true", help="go on past each move that differs, and list them all")
    add("--python", metavar="PATH", help="the interpreter for a Python bot (default: the run's)")
    add("--sandbox", action=argparse.BooleanOptionalAction, help="use the sandbox (default: as in the run)")
    add("--trust", action=argparse.BooleanOptionalAction, help="do not confine it (default: as in the run)")


def execute(args: argparse.Namespace) -> int:
    if args.input is None:
        _debug_a_seat(args)
    else:
        _debug_a_file(args)
    return 0


def _debug_a_seat(args: argparse.Namespace) -> None:
    if args.match is None or args.seat is None:
        raise BadInput("referee debug needs --match N and --seat S, or else --input FILE and --bot BOT.")
    with Store(find_run(args.folder)) as store:
        stored, record, run = store.settings_of(args.match), store.match(args.match), store.folder.absolute()
        options.require_seat(args.seat, stored.players)
        entrant = next(entrant for entrant in store.entrants() if entrant.id == record.seats[args.seat])
    if args.write is not None:
        if args.bot is not None:
            raise BadInput("--write starts no bot. Leave out --bot, or --write.")
        return _write(args.write, debug.seat_bytes(stored, record, args.seat))
    inputs, settings = list(debug.seat_inputs(stored, record, args.seat)), _overridden(stored, args)
    what = f"what seat {args.seat} was sent in match {record.number}"
    ending, was_late, differences = run_for_command(
        _feed, _Way(args.bot, args.quiet, args.all), (entrant, run), what, settings, inputs, terminal=True
    )
    if ending.kind == "illegal":
        assert ending.sent.at is not None and ending.move is not None
        why = debug.explain_illegal(stored, record, ending.sent.at, printable(ending.move, 60))
        ending = dataclasses.replace(ending, detail=why)
    forfeit = next((forfeit for forfeit in record.forfeits if forfeit.seat == args.seat), None)
    if differences:
        _say(f"It differs from the record at {len(differences):,} of its {count(ending.moves, 'move')}:")
        print("\n".join(map(printable, differences)))
        _say("After each, it was told that the recorded move had been played.")
    if not differences or ending.kind != "finished":
        _say(*_verdict(ending, forfeit, was_late, is_reused=record.first_ids[args.seat] > 1))
    return None


def _debug_a_file(args: argparse.Namespace) -> None:
    if args.bot is None or {args.folder, args.match, args.seat, args.write} != {None}:
        raise BadInput("--input needs --bot BOT, and goes with none of DIR, --match, --seat and --write.")
    try:
        with open(args.input, "rb") as file:
            inputs = debug.read_inputs(file.read(debug.MAX_INPUT_BYTES + 1))
    except OSError as error:
        raise BadInput(f"Cannot read {args.input}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise BadInput(
            f"{args.input} does not hold a seat's bytes: {error}. `referee debug --write` makes such a file."
        ) from None
    settings = _overridden(Settings("", {}, 0, "", _limits_in(inputs[0])), args)
    what = f"the {count(len(inputs), 'message')} in {args.input}"
    ending, was_late, _ = run_for_command(
        _feed, _Way(args.bot, args.quiet, args.all), None, what, settings, inputs, terminal=True
    )
    if ending.kind == "finished":
        late = ", the last one too late" if was_late else ""
        _say(
            f"It made {count(ending.moves, 'legal move')}{late}. The file has no moves to compare them with."
        )
    else:
        _say(_failure(ending))


def _limits_in(hello: Input) -> Limits:
    given = hello.message.get("limits")
    given = given if isinstance(given, dict) else {}
    start_ms, memory_mb = (given.get(name) for name in ("start_ms", "memory_mb"))
    return Limits(
        start_ms=start_ms if type(start_ms) is int else None,
        memory_mb=memory_mb if type(memory_mb) is int and 0 < memory_mb < 2**31 else None,
    )


def _overridden(settings: Settings, args: argparse.Namespace) -> Settings:
    if args.sandbox and args.trust:
        raise BadInput("Pass --sandbox or --trust, not both.")
    sandbox = settings.sandbox and not args.trust if args.sandbox is None else args.sandbox
    return dataclasses.replace(
        settings,
        python=options.find_python(args.python, on_this_machine=True) or settings.python,
        sandbox=sandbox,
        trust=settings.trust and not sandbox if args.trust is None else args.trust,
    )


def _write(name: str, data: bytes) -> None:
    if name == "-":
        if sys.stdout.isatty():
            raise BadInput("These bytes are not for a terminal. Pipe them to a bot, or name a file.")
        sys.stdout.buffer.write(data)
        return
    path = Path(name)
    try:
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                # Every hello opens with the same map header and type.
                if file.read(12) != data[:12]:
                    raise BadInput(f"{name} holds something else, and is not overwritten. Name a new file.")
        path.write_bytes(data)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        raise BadInput(f"Cannot write {name}: {error.strerror}. Name another file.") from None
    print(
        printable(f"Wrote {count(len(data), 'byte')} to {name}. Give it to a bot as stdin."), file=sys.stderr
    )


_Outcome = tuple[Ending, bool, list[str]]  # how it ended, whether its last answer was late, its other moves


class _Way(NamedTuple):
    bot: str | None
    quiet: bool
    all: bool


async def _feed(
    table: Table,
    way: _Way,
    recorded: tuple[Entrant, Path] | None,
    what: str,
    settings: Settings,
    inputs: list[Input],
) -> _Outcome:
    """Send the inputs to the bot. `recorded` is the bot that held the seat, and its run's folder."""
    traffic, differences = Traffic(quiet=way.quiet), list[str]()

    def find_bot() -> tuple[str, str, Program]:
        if recorded and way.bot is None:
            return recorded[0].name, *debug.recorded_program(*recorded, scratch, settings)
        entrant, program = debug.program_for(str(way.bot), scratch, settings)
        return entrant.name, f"The seat was held by {recorded[0].name}." if recorded else "", program

    def note_difference(sent: Input, move: str) -> None:
        differences.append(f"  move {sent.at}: {compact(move)} where the record has {compact(sent.recorded)}")

    with scratch_folder(settings) as scratch:
        name, remark, program = await table.run_blocking(find_bot)
        _say(f"Feeding {name} {what}, with no clock.", remark)
        ending = await debug.feed(
            table, program, settings, inputs, traffic, note_difference if way.all else None
        )
    traffic.show_held()
    print()
    return ending, traffic.was_late, differences


def _say(*sentences: str) -> None:
    for sentence in filter(None, sentences):
        print(wrapped(printable(sentence)), flush=True)


def _failure(ending: Ending) -> str:
    message = ending.sent.message
    where = f'"{message["type"]}"' if message["type"] != "turn" else f"turn {message['id']}"
    where = where if ending.sent.at is None else f"move {ending.sent.at}"
    return f"It fails at {where}: it {ending.detail}."


def _verdict(ending: Ending, forfeit: Forfeit | None, was_late: bool, *, is_reused: bool) -> list[str]:
    sent, same = ending.sent, count(ending.moves, "move")
    if ending.kind == "differs":
        now, then = compact(ending.move), compact(sent.recorded)
        causes = "a change, a clock or randomness not drawn from the match's seed"
        causes = f"what its process kept from earlier matches, {causes}" if is_reused else causes
        return [
            f"It differs at move {sent.at}, after {same} alike: it plays {now} where the record has {then}.",
            f"If it is the same bot, look for {causes}. To list every difference, pass --all.",
        ]
    if ending.kind != "finished":
        outcome = _failure(ending)
    elif forfeit is None:
        outcome = f"It played as recorded, all {same}."
    elif sent.at is None:
        outcome = "This time it got ready" + (", but too late." if was_late else ".")
    else:
        late = ", but too late" if was_late else ""
        outcome = f"It played as recorded up to move {sent.at}, and there plays {compact(ending.move)}"
        outcome += f", which is legal{late}."
    if forfeit is None:
        return [outcome]
    then = f"In the run, this seat forfeited at move {forfeit.at}: {FORFEIT_WORDS[forfeit.kind]}."
    return [outcome, f"{then} It {forfeit.detail}."]
