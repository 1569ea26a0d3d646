"""Bringing a SQLite file of an older format up to date."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from referee.errors import BadInput

# The first item holds the statements that make format 2 from format 1, the next format 3, and so on.
Migrations = Sequence[Sequence[str]]


def migrate(db: sqlite3.Connection, path: Path, migrations: Migrations) -> None:
    """Change the file itself, wholly or not at all."""
    if _pending(db, path, migrations):
        with db:
            db.execute("BEGIN IMMEDIATE")
            run_pending(db, path, migrations)  # another process may have come first


def run_pending(db: sqlite3.Connection, path: Path, migrations: Migrations) -> None:
    """The same, as part of the caller's transaction."""
    if statements := _pending(db, path, migrations):
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(migrations) + 1}")


def migrate_in_memory(
    db: sqlite3.Connection, path: Path, migrations: Migrations, tables: Sequence[str]
) -> None:
    """Leave the file alone. This connection sees migrated copies of `tables`, which are all that change."""
    if statements := _pending(db, path, migrations):
        db.execute("PRAGMA temp_store = MEMORY")
        with db:
            for table in tables:
                db.execute(f"CREATE TEMP TABLE {table} AS SELECT * FROM main.{table}")
            for statement in statements:
                db.execute(statement)


def _pending(db: sqlite3.Connection, path: Path, migrations: Migrations) -> list[str]:
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found > (newest := len(migrations) + 1):
        raise BadInput(f"{path} has format {found}, and this referee reads up to {newest}. Upgrade referee.")
    return [statement for step in migrations[found - 1 :] for statement in step]
