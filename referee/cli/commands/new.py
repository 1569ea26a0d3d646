"""`referee new`: write a starter kit, and say what to try next."""

import argparse
import shlex
from pathlib import Path

from referee.text import printable_lines
from referee.tools.kits import LANGUAGES, find_kit, write_kit


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--lang", default="python", metavar="LANGUAGE", help=f"{', '.join(LANGUAGES)} (default: python)"
    )


def execute(args: argparse.Namespace) -> int:
    kit = find_kit(args.lang)
    write_kit(kit.language, args.folder)
    # A bare name that begins with a dash would be read as a flag.
    bot = shlex.quote(f"./{args.folder}" if str(args.folder).startswith("-") else str(args.folder))
    print(
        printable_lines(
            f"Wrote a {kit.title} bot. Its strategy is in {args.folder / kit.strategy}. Try it:\n"
            f"  referee check {bot}\n"
            f"  referee run --bots {bot} sample:heuristic sample:random"
        )
    )
    return 0
