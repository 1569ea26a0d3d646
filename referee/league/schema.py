"""The tables that a league has in its run.sqlite, beside those of every run.

They are part of the store's format, so a change needs a migration, and a fixture of the old format.
Times are seconds since 1970.
"""

TABLES = """
TABLE league (  -- one row
    limits TEXT NOT NULL,  -- JSON
    closes_at REAL,
    boards_dealt INTEGER NOT NULL DEFAULT 0,
    fingerprint TEXT,  -- of the files that last dealt boards
    bot_limits TEXT,  -- JSON: the settings that `league set` chose, once it has
    limits_number INTEGER NOT NULL DEFAULT 0,  -- counts those changes
    anonymous INTEGER,  -- NULL until the organiser chooses, or a roster is read
    final TEXT,  -- the folder, in the league's, of a published final
    roster_column TEXT  -- the heading that last named the teams
);
TABLE teams (
    name TEXT PRIMARY KEY,
    invited_as TEXT NOT NULL,  -- its first name
    removed INTEGER NOT NULL DEFAULT 0,
    in_roster INTEGER NOT NULL DEFAULT 0,  -- it has students, or has had
    extended_to REAL,
    alias TEXT,
    grade TEXT  -- JSON: its own part of the published grading
);
TABLE students (
    id INTEGER PRIMARY KEY, team TEXT NOT NULL, heading TEXT NOT NULL, listed TEXT NOT NULL,
    details TEXT NOT NULL  -- JSON
);
TABLE tokens (
    sha256 BLOB PRIMARY KEY, team TEXT NOT NULL,
    token TEXT  -- NULL if an earlier release gave it out
);
TABLE entries (
    arrival INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,  -- once it has played, also its id in `bots`
    team TEXT NOT NULL, version INTEGER NOT NULL, precedence INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'waiting', received REAL NOT NULL,
    filename TEXT NOT NULL, size INTEGER NOT NULL, sha256 TEXT NOT NULL, upload TEXT NOT NULL,
    bot_sha256 TEXT, delayed INTEGER NOT NULL DEFAULT 0,
    steps TEXT NOT NULL DEFAULT '[]',  -- JSON
    checked_under INTEGER NOT NULL DEFAULT 0,  -- a limits_number
    imported INTEGER NOT NULL DEFAULT 0, marked_late INTEGER NOT NULL DEFAULT 0,
    downloaded REAL,  -- when the download that it was imported from was saved
    UNIQUE (team, version)
);
TABLE events (id INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, team TEXT, text TEXT NOT NULL)
"""
INDEXES = [
    # A host asks several times a second who plays and who needs a check. This answers both alone.
    "entries_by_status ON entries (status, team, precedence, received, imported, checked_under, id)",
    "events_by_team ON events (team, kind)",
    "tokens_by_team ON tokens (team)",
]


def statements(*, temporary: bool = False) -> list[str]:
    create = "CREATE TEMP" if temporary else "CREATE"
    tables = [f"{create} {table}" for table in TABLES.split(";\n")]
    return tables + [f"CREATE INDEX {index}" for index in INDEXES]
