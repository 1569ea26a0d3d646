"""A run's pages as files that open from disk."""

import contextlib
import itertools
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from referee.errors import BadInput
from referee.runs.kind import kind_of
from referee.store.reader import PublicStore, Store
from referee.tools.kits import LANGUAGES
from referee.web import documents
from referee.web.links import TABLE, file_of, paged
from referee.web.pages import PAGE_SIZE, STATIC, OnDisk, Site
from referee.web.snapshot import Snapshot, take_snapshot

MANIFEST = ".referee-report"  # lists the report's files, so that a later one replaces those alone
FEWEST_LIST_PAGES = 2


def write_report(folder: Path, out: Path, most_replays: int | None, on_replay: Callable[[], object]) -> int:
    """Write the pages, and return the number of replays. `most_replays` of None is all of them."""
    earlier = _earlier_files(out)
    with PublicStore(folder) as store:
        kind = kind_of(store)
        snapshot, is_secret = take_snapshot(store, kind), kind.why_cards_are_hidden(store)
        replays = set() if is_secret else choose_replays(store, snapshot, most_replays)
    listed = len(snapshot.numbers) if most_replays is None else most_replays
    site = Site(folder, OnDisk(replays, max(FEWEST_LIST_PAGES, math.ceil(listed / PAGE_SIZE))))

    # Written to a draft folder first, so a failure leaves an earlier report whole.
    with _draft_within(out) as draft:
        written = set()
        for name, content in _files(site, snapshot, sorted(replays), on_replay):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content.encode() if isinstance(content, str) else content)
            written.add(name)
        _replace(out, draft, earlier, written)
    return len(replays)


def choose_replays(store: Store, snapshot: Snapshot, most: int | None) -> set[int]:
    """Worst deals and findings, then each bot's latest forfeit and latest match, then the latest."""
    bots = [row.entrant.id for row in snapshot.standings.rows]
    found = (finding.match for review in snapshot.reviews.values() for finding in review.costliest)
    wanted = itertools.chain(
        snapshot.result.linked_matches,
        filter(set(snapshot.numbers).__contains__, found),
        (number for bot in bots for number, _ in store.forfeits_of(bot, 1)),
        (result.match for bot in bots for result in store.results_of(bot, limit=1)),
        reversed(snapshot.numbers),
    )
    return set(itertools.islice(dict.fromkeys(wanted), most))


def _files(
    site: Site, snapshot: Snapshot, replays: list[int], on_replay: Callable[[], object]
) -> Iterator[tuple[str, str | bytes]]:
    for path in STATIC.iterdir():
        yield f"static/{path.name}", path.read_bytes()
    for language in LANGUAGES:
        yield f"kits/{language}.zip", documents.kit_zip(language, site.settings)
    for format, text in snapshot.files.items():
        yield f"table.{format}", text
    for name in documents.sources(site.game.name):
        yield file_of(f"docs/{name}"), site.document(name)
    yield file_of(TABLE), site.first_page(snapshot)
    if site.kind.is_ranked:
        yield file_of("head-to-head"), site.head_to_head(snapshot)
    yield file_of("write-a-bot"), site.write_a_bot()
    for page in range(1, site.page_count(snapshot) + 1):
        yield file_of(paged("matches", page)), site.matches(snapshot, page)
    for number in replays:
        yield file_of(f"matches/{number}"), site.replay(number)
        on_replay()
    for bot in snapshot.entrants:
        for page in range(1, site.page_count(snapshot, bot) + 1):
            yield file_of(paged(f"bots/{bot}", page)), site.bot(snapshot, bot, page)


def _earlier_files(out: Path) -> set[str]:
    if not out.exists():
        return set()
    if not out.is_dir():
        raise BadInput(f"{out} is a file, and a report needs a folder. Name another with --out.")
    if (out / MANIFEST).is_file():
        names = (out / MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
        return {name for name in names if name.isprintable() and _lies_within(out, name)}
    # Hidden entries may stay: a fresh checkout for static hosting has a `.git`.
    if any(not entry.name.startswith(".") for entry in out.iterdir()):
        raise BadInput(
            f"{out} is neither empty nor an earlier report, and nothing is overwritten. Name a new folder."
        )
    return set()


def _lies_within(out: Path, name: str) -> bool:
    return out.resolve() in (out / name).resolve().parents


@contextlib.contextmanager
def _draft_within(out: Path) -> Iterator[Path]:
    made = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=out))
    except (PermissionError, NotADirectoryError, FileNotFoundError, FileExistsError) as error:
        raise BadInput(f"Cannot write in {out}: {error.strerror}. Name another folder with --out.") from None
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if made and not any(out.iterdir()):
            out.rmdir()


def _replace(out: Path, draft: Path, earlier: set[str], written: set[str]) -> None:
    for name in sorted(written - earlier):
        if os.path.lexists(out / name) or not _lies_within(out, name):
            raise BadInput(f"{out / name} is not from the earlier report. Move it, or name a new folder.")
    (out / MANIFEST).write_text("\n".join(sorted(earlier | written)) + "\n", encoding="utf-8")
    for name in written:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(draft / name, out / name)
    for name in earlier - written:
        (out / name).unlink(missing_ok=True)
    (out / MANIFEST).write_text("\n".join(sorted(written)) + "\n", encoding="utf-8")
