"""`referee audit`."""

import argparse
import json
from pathlib import Path

from referee.output.blocks import as_text
from referee.output.standings import standings_blocks
from referee.runs import options
from referee.runs.kind import kind_of
from referee.runs.progress import progress_bar, say
from referee.store.folders import find_run
from referee.store.reader import Store
from referee.system.resources import available_cores
from referee.text import command_for, count, printable
from referee.tools.audit.help import HelpAudit
from referee.tools.audit.plagiarism import CopyAudit
from referee.tools.audit.text import copies_text, help_text


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    add = parser.add_argument
    add("--format", choices=("table", "json"), default="table")
    add("--no-run", action="store_true", help="start no bot: look for copies by their contents alone")
    add("--export", type=Path, metavar="FOLDER", help="only write each bot's files, for MOSS or JPlag")
    add("--jobs", type=options.positive, metavar="N", help="bots to run at once (default: one per core)")


def execute(args: argparse.Namespace) -> int:
    with Store(find_run(args.folder)) as store:
        copies = CopyAudit.of(store)
        if args.export is not None:
            print(printable(f"Wrote {count(copies.export(args.export), 'folder')} into {args.export}"))
            for name, reason in copies.unchecked.items():
                say(printable(f"{name} is left out: {reason}."))
            return 0
        copies.compare_contents()
        can_differ = not kind_of(store).is_one_program and len(copies.unchecked) < len(copies.entrants)
        runs_bots = can_differ and not args.no_run
        if runs_bots:
            outside = "unconfined" if store.settings.trust else "confined"
            where = "in the sandbox" if store.settings.sandbox else outside
            say(f"Asking {count(len(copies.entrants), 'bot')} the same questions, {where}, as in the run.")
            with progress_bar(copies.bots_to_run, counted=False) as bar:
                copies.compare_choices(args.jobs or available_cores(), bar.update)
        help = HelpAudit(store)
    data = {
        "schema": 1,
        "matches": help.matches,
        "pairs_tested": help.pairs_tested,
        "collusion": help.leads,
        "copies": copies.leads,
        "ran_bots": runs_bots,
        "unchecked": [{"bot": name, "reason": reason} for name, reason in copies.unchecked.items()],
    }
    if args.format == "json":
        print(json.dumps(data))
        return 0
    print(help_text(data, lambda match: command_for("replay", store.folder, "--match", match)), end="\n\n")
    if suspects := list(dict.fromkeys(lead["helper"] for lead in help.leads)):
        print(printable(f"The table without {', '.join(suspects)}, or any match that a suspect played in:"))
        print(as_text(standings_blocks(help.standings_without(*suspects))), end="\n\n")
    print(copies_text(data))
    if help.leads or copies.leads:
        print("\nThese are leads, not proof. Watch the matches and read the code before you act.")
    return 0
