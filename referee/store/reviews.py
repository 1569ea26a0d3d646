"""Reviews saved in a run's folder, one file per bot. They can be made again, so none is precious."""

import contextlib
import json
from dataclasses import asdict
from pathlib import Path

import msgspec

from referee.records.review import Review
from referee.system.files import atomic_write

SCHEMA = 1


def review_json(review: Review) -> str:
    return json.dumps({"schema": SCHEMA, **asdict(review)}, indent=2)


def save_review(folder: Path, review: Review) -> Path | None:
    """Where it went. None if the folder cannot be written, or one match would replace a whole run."""
    path = _path(folder, review.bot_id)
    if review.match is not None and (saved := saved_review(folder, review.bot_id)) and saved.match is None:
        return None
    try:
        path.parent.mkdir(exist_ok=True)
        with atomic_write(path) as draft:
            draft.write_text(review_json(review) + "\n")
    except OSError:
        return None
    return path


def saved_review(folder: Path, bot_id: int) -> Review | None:
    """This bot's saved review. None if it has none, or the file is damaged. Its text is untrusted."""
    with contextlib.suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
        review = msgspec.json.decode(_path(folder, bot_id).read_bytes(), type=Review)
        return review if review.bot_id == bot_id else None
    return None


def reviews_changed_at(folder: Path) -> int:
    """A number that changes whenever a review is saved. 0 if none ever was."""
    try:
        return _path(folder, 0).parent.stat().st_mtime_ns
    except OSError:
        return 0


def _path(folder: Path, bot_id: int) -> Path:
    # By id: a name may not be a file's name, and a league's versions share theirs.
    return folder / "reviews" / f"bot-{bot_id}.json"
