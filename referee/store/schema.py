"""The store's tables. A change to them needs a migration, and a fixture of the new format."""

FILE_NAME = "run.sqlite"
# In a new folder until its store is there, so that what a kill leaves is known to be ours.
STARTING = ".referee-starting"
APPLICATION_ID = 0x52454645  # "REFE"
# A reader copies these to migrate them in memory, so a migration may change no others.
SMALL_TABLES = ("meta", "bots")
MIGRATIONS = [
    [
        "ALTER TABLE bots ADD COLUMN variables TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE bots ADD COLUMN git_commit TEXT",
        "ALTER TABLE bots ADD COLUMN alias TEXT",
        """UPDATE meta SET value = '"final"' WHERE key = 'kind'
        AND (SELECT json_extract(value, '$.forgiving') FROM meta WHERE key = 'plan')""",
        "UPDATE meta SET value = json_remove(value, '$.forgiving') WHERE key = 'plan'",
    ],
    [
        "UPDATE meta SET value = json_remove(value, '$.forfeit_is_worst') WHERE key = 'plan'",
    ],
]
FORMAT = len(MIGRATIONS) + 1

SCHEMA = f"""
-- A match is about 2 KB, so the usual 4 KB page would often be half empty.
PRAGMA page_size = 16384;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};

-- Values are JSON. A league whose limits have changed has `earlier_settings`: [[last match, settings], ...].
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE bots (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, spec TEXT NOT NULL,
    path TEXT NOT NULL, sha256 TEXT NOT NULL, version INTEGER, retired INTEGER NOT NULL DEFAULT 0,
    variables TEXT NOT NULL DEFAULT '[]',  -- JSON: [[name, value], ...]
    git_commit TEXT, alias TEXT
);

CREATE TABLE matches (
    number INTEGER PRIMARY KEY,
    digest BLOB NOT NULL,
    play BLOB NOT NULL  -- zlib of the msgpack array [moves, movers, micros, first_ids]
);

-- Up to `forfeit`, these are a SeatResult, so standings need not open `matches`.
CREATE TABLE seats (
    match INTEGER NOT NULL, seat INTEGER NOT NULL, board INTEGER NOT NULL, bot INTEGER NOT NULL,
    place INTEGER NOT NULL, score INTEGER NOT NULL, moves INTEGER NOT NULL, micros INTEGER NOT NULL,
    slowest_micros INTEGER NOT NULL, forfeit INTEGER NOT NULL, statistics TEXT NOT NULL,
    PRIMARY KEY (match, seat)
) WITHOUT ROWID;
CREATE INDEX seats_by_bot ON seats (bot, match);

CREATE TABLE forfeits (
    match INTEGER NOT NULL, seat INTEGER NOT NULL, kind TEXT NOT NULL, at INTEGER NOT NULL,
    detail TEXT NOT NULL, exit_status INTEGER, wall_ms REAL, charged_ms REAL,
    PRIMARY KEY (match, seat)
) WITHOUT ROWID;

-- What is the authors' own. No digest covers it, so a published copy can leave it out.
CREATE TABLE remarks (
    match INTEGER PRIMARY KEY,
    remarks BLOB NOT NULL  -- zlib of the msgpack array [logs, [[move index, note], ...]]
);
"""
