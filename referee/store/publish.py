"""A copy of a run that anyone may have: its matches, and nothing that is an author's or the host's own."""

import contextlib
import dataclasses
import json
import sqlite3
from collections.abc import Collection
from pathlib import Path

from referee.store.database import explained
from referee.store.reader import Store
from referee.store.schema import FILE_NAME, SCHEMA


def publish(store: Store, folder: Path, private_plan: Collection[str] = ()) -> None:
    """The seed goes with it, as `verify` needs that, so publish only a run that will play no more.

    Rows are copied into a new file, since what is deleted from an old one lingers in its free pages.
    Digests are copied too, not made again, so an altered match stays as plain as it was.
    """
    meta = {
        "kind": store.kind,
        "settings": dataclasses.replace(store.settings, python=None).to_data(),
        "plan": {key: value for key, value in store.plan.items() if key not in private_plan},
        "created": store.created,
    }
    folder.mkdir(exist_ok=True)
    draft = folder / f"{FILE_NAME}.new"
    draft.unlink(missing_ok=True)
    with explained(draft), contextlib.closing(sqlite3.connect(draft.absolute().as_uri(), uri=True)) as db:
        db.execute("PRAGMA journal_mode = OFF")
        db.executescript(SCHEMA)
        db.execute("ATTACH ? AS original", [f"{store.path.absolute().as_uri()}?mode=ro"])
        with db:
            db.executemany("INSERT INTO meta VALUES (?, ?)", [(k, json.dumps(v)) for k, v in meta.items()])
            db.execute("INSERT INTO meta SELECT * FROM original.meta WHERE key = 'referee'")
            db.execute(
                "INSERT INTO bots (id, name, kind, spec, path, sha256, version, retired) "
                "SELECT id, name, 'folder', name, 'bots/' || sha256, sha256, version, retired "
                "FROM original.bots"
            )
            for table in ("matches", "seats", "forfeits"):
                db.execute(f"INSERT INTO {table} SELECT * FROM original.{table}")
    draft.replace(folder / FILE_NAME)
