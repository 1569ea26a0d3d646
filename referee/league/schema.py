"""The register's tables. A change to them needs a new FORMAT, a migration, and a fixture of the old one."""

FILE_NAME = "league.sqlite"
APPLICATION_ID = 0x5245464C  # "REFL"
FORMAT = 1

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};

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
