"""The files around a lone file that are part of it: what it imports, includes or names in a string."""

import os
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from referee.bots.excludes import is_generated, is_never_a_bots
from referee.bots.file_kinds import Listing, head, leads_inside
from referee.bots.languages import language_of, language_of_file
from referee.bots.notes import log
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import list_bot, sizes_of
from referee.errors import BadInput
from referee.text import printable

FOLDERS_ABOVE = 2  # as far as a bot may reach


def gather(
    entry: Path, values: Iterable[str], others: Collection[Path], limits: SizeLimits, *, portable: bool
) -> tuple[Path, Listing]:
    """The folder that the snapshot begins at, and its files. `values` are those of the bot's variables.

    `others` are the run's other bots. A `portable` bot may be a stranger's, and gets no data from above.
    """
    language = language_of_file(entry)
    top = language.top_of(entry) if language else entry.parent
    reach = min(top, entry.parents[: FOLDERS_ABOVE + 1][-1], key=lambda folder: len(folder.parts))
    places = {place for other in others for place in (other, other.resolve())}
    rivals = {place for place in places if not entry.resolve().is_relative_to(place.resolve())}
    found, seen = [entry], {entry}

    def add(path: Path, *, is_code: bool) -> None:
        if path in seen or not path.is_relative_to(reach) or entry.is_relative_to(path):
            return
        seen.add(path)
        steps = [step for step in (path, *path.parents) if not entry.is_relative_to(step)]
        if path in rivals and is_code:
            words = "Note: %s does not get %s, another bot of this run. Put what they share in a third file."
            log.warning(words, printable(entry.name), printable(path.name))
        if not os.path.exists(path) or any(
            is_never_a_bots(s.name) or is_generated(s) or s in rivals for s in steps
        ):
            return
        if portable and not leads_inside(path, reach if is_code else top):
            name = printable(os.path.relpath(path, entry.parent), 80)
            raise BadInput(f"it names {name}, which lies outside its folder. Give a folder that holds both.")
        if path.is_dir():
            inside = list_bot(path, limits, links_may_leave=not portable)
            new = [path / name for name in inside if path / name not in seen]
            found.extend(file for file in new or [path] if not any(map(file.is_relative_to, rivals)))
            seen.update(new)
        elif path.is_file():
            found.append(path)

    for path in named_by(values, [entry.parent]) if language else _named_in_program(entry):
        add(path, is_code=False)
    for source in found:
        is_part = language and (source == entry or source.suffix in language.parts)
        reader = language if is_part else language_of(source)
        if reader and "node_modules" not in source.parts and source.is_file() and b"\0" not in head(source):
            for path in reader.imports(source, entry):
                add(Path(os.path.normpath(path)), is_code=True)
            for path in named_by(reader.strings(source), {source.parent, entry.parent}):
                add(path, is_code=False)
    top = Path(os.path.commonpath([top, *(path.parent for path in found)]))
    files = {f"{path.relative_to(top)}{'/' * path.is_dir()}": path for path in found}
    limits.check(sizes_of(files))
    return top, dict(sorted(files.items()))


def named_by(texts: Iterable[str], folders: Collection[Path]) -> Iterator[Path]:
    """What these strings of a source name, seen from these folders."""
    for text in set(texts):
        name = text.removeprefix("*/").lstrip("/")  # as in f"{HERE}/weights.json"
        if not 0 < len(name) <= 200 or not name.isprintable():
            continue
        is_pattern = "*" in name and "**" not in name and re.search(r"\w\w", name) and re.search("[./]", name)
        for folder in folders:
            for path in folder.glob(name) if is_pattern else [folder / name]:
                if os.path.exists(path) and not (is_pattern and language_of(path)):
                    yield Path(os.path.normpath(path))


def _named_in_program(program: Path) -> list[Path]:
    """The files beside a compiled program whose names are in it. Its strings need not end in anything."""
    if zipfile.is_zipfile(program):
        with zipfile.ZipFile(program) as archive:
            data = b"\0".join(archive.open(member).read(1 << 16) for member in archive.infolist()[:2000])
    else:
        data = program.read_bytes()
    words = b"\0".join(re.findall(rb"[\w./ -]{4,}", data))
    beside = (
        path for path in program.parent.glob("????*") if path.suffix in (".jar", "") or not language_of(path)
    )
    return [path for path in beside if os.fsencode(path.name + "/" * path.is_dir()) in words]
