"""The register's tables. A change to them needs a migration, and a fixture of the old format."""

FILE_NAME = "league.sqlite"
APPLICATION_ID = 0x5245464C  # "REFL"

# A new register is made in format 1 and then migrated, so each column is defined once.
FORMAT_1 = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;

-- One row. Times, here and below, are seconds since 1970.
CREATE TABLE league (
    limits TEXT NOT NULL,  -- JSON
    closes_at REAL,
    boards_dealt INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE teams (
    name TEXT PRIMARY KEY,
    token_sha256 BLOB UNIQUE,  -- NULL for a removed team, and for one that only the organiser submits for
    removed INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE entries (
    id INTEGER PRIMARY KEY, team TEXT NOT NULL, version INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'waiting', received REAL NOT NULL,
    filename TEXT NOT NULL, size INTEGER NOT NULL, sha256 TEXT NOT NULL, upload TEXT NOT NULL,
    bot_sha256 TEXT, delayed INTEGER NOT NULL DEFAULT 0,
    steps TEXT NOT NULL DEFAULT '[]',  -- JSON
    UNIQUE (team, version)
);
CREATE INDEX entries_by_status ON entries (status, team, version, received);
"""

MIGRATIONS = [
    [
        """UPDATE league SET limits = replace(replace(limits,
        'uploads_an_hour', 'uploads_per_hour'), 'matches_a_bot', 'matches_per_bot')""",
        "ALTER TABLE league ADD COLUMN seed_hash TEXT",  # of the store that this register belongs with
        "ALTER TABLE league ADD COLUMN fingerprint TEXT",  # of the files that last dealt boards
        "ALTER TABLE league ADD COLUMN bot_limits TEXT",  # JSON: limits and python, once they have changed
        "ALTER TABLE league ADD COLUMN limits_number INTEGER NOT NULL DEFAULT 0",  # counts those changes
        "ALTER TABLE league ADD COLUMN anonymous INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE league ADD COLUMN final TEXT",  # the folder, in the league's, of a published final
        "ALTER TABLE teams ADD COLUMN invited_as TEXT",  # its first name, which is the roster's
        "ALTER TABLE teams ADD COLUMN details TEXT",  # JSON: the roster's other columns; NULL if in none
        "ALTER TABLE teams ADD COLUMN extended_to REAL",
        "ALTER TABLE teams ADD COLUMN alias TEXT",
        "UPDATE teams SET invited_as = name",
        "ALTER TABLE entries ADD COLUMN precedence INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE entries ADD COLUMN checked_under INTEGER NOT NULL DEFAULT 0",  # a limits_number
        "ALTER TABLE entries ADD COLUMN imported INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE entries ADD COLUMN marked_late INTEGER NOT NULL DEFAULT 0",
        "UPDATE entries SET precedence = version",
        # A host asks several times a second who plays and who needs a check. This answers both alone.
        "DROP INDEX entries_by_status",
        """CREATE INDEX entries_by_status
        ON entries (status, team, precedence, received, imported, checked_under)""",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, team TEXT, text TEXT NOT NULL
        )""",
        "CREATE INDEX events_by_team ON events (team, kind)",
        "CREATE INDEX events_by_kind ON events (kind)",
    ]
]
