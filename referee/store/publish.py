"""A copy of a run that anyone may have: its matches, and nothing that is an author's or the host's own."""

import dataclasses
from pathlib import Path

from referee.records.entrant import Entrant
from referee.store.plans import Plan
from referee.store.reader import Store
from referee.store.writer import new_store

PUBLIC = "public"  # its folder, in the run's


def publish(store: Store, folder: Path, plan: Plan) -> None:
    """The seed goes with it, as `verify` needs that, so publish only a run that will play no more.

    `plan` is the run's plan without its private parts. Rows are copied into a new file, since what is
    deleted from an old one lingers in its free pages. A bot with an alias goes by that alone. Only a
    match that has its stored digest gets a new one for the aliases, so an altered match stays plain.
    """
    settings = dataclasses.replace(store.settings, python=None)
    entrants = [
        dataclasses.replace(entrant, kind="folder", spec=entrant.name, path=f"bots/{entrant.sha256}")
        for entrant in map(Entrant.in_public, store.entrants())
    ]
    aliases = {entrant.id: entrant.alias for entrant in store.entrants() if entrant.alias is not None}
    folder.mkdir(exist_ok=True)
    with new_store(folder, settings, entrants, plan) as db:
        db.execute("ATTACH ? AS original", [f"{store.path.absolute().as_uri()}?mode=ro"])
        db.execute("REPLACE INTO meta SELECT * FROM original.meta WHERE key IN ('created', 'referee')")
        db.execute("UPDATE bots SET retired = 1 WHERE id IN (SELECT id FROM original.bots WHERE retired)")
        for table in ("matches", "seats", "forfeits"):
            db.execute(f"INSERT INTO {table} SELECT * FROM original.{table}")
        db.executemany(
            "UPDATE matches SET digest = ? WHERE number = ?", store.digests_after_renaming(aliases)
        )
