"""The database's tables. A new file is made as version 1 and then migrated, like an old one."""

import json
import re
import sqlite3

from latentia.experiments.identity import identity, pseudonyms

APPLICATION = 0x4C544E41  # "LTNA", which tells this file from other SQLite files

_VERSION_1 = f"""
PRAGMA application_id = {APPLICATION};
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE settings (id INTEGER PRIMARY KEY, body TEXT NOT NULL UNIQUE);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, subject TEXT NOT NULL UNIQUE,
    link TEXT NOT NULL, code TEXT NOT NULL, created REAL NOT NULL, seen REAL, finished REAL,
    settings INTEGER REFERENCES settings, seed INTEGER, version TEXT, tab TEXT, device TEXT,
    size INTEGER NOT NULL DEFAULT 0, place INTEGER NOT NULL DEFAULT 0,
    saved INTEGER NOT NULL DEFAULT 0, trials INTEGER NOT NULL DEFAULT 0,
    late INTEGER NOT NULL DEFAULT 0, dropped INTEGER NOT NULL DEFAULT 0,
    interrupted INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE plans (run INTEGER PRIMARY KEY REFERENCES runs, body TEXT NOT NULL);
CREATE TABLE records (
    run INTEGER NOT NULL REFERENCES runs, position INTEGER NOT NULL, kind TEXT NOT NULL,
    number INTEGER, received REAL NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (run, position), UNIQUE (run, number)
) WITHOUT ROWID
"""

_VERSION_2 = """
ALTER TABLE runs ADD identity TEXT;
ALTER TABLE runs ADD pseudonym TEXT;
ALTER TABLE runs ADD consented REAL;
ALTER TABLE runs ADD stopped TEXT;
ALTER TABLE runs ADD active REAL;
ALTER TABLE runs ADD presented REAL;
ALTER TABLE runs ADD page_open INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD between_sessions INTEGER NOT NULL DEFAULT 0;
CREATE UNIQUE INDEX identities ON runs (identity);
CREATE UNIQUE INDEX pseudonyms ON runs (pseudonym);
CREATE TABLE departures (
    digest TEXT PRIMARY KEY, link TEXT NOT NULL, reason TEXT NOT NULL, at REAL NOT NULL
);
UPDATE runs SET
    consented = (SELECT min(received) FROM records WHERE run = id AND kind = 'consent'),
    active = (SELECT max(received) FROM records WHERE run = id),
    presented = (SELECT received FROM records WHERE run = id AND number = trials - 1),
    stopped = CASE json_extract(device, '$.passed') WHEN 0 THEN 'failed check' END;
INSERT INTO facts SELECT 'runs made', count(*) FROM runs;
INSERT INTO facts SELECT 'general made', count(*) FROM runs WHERE link = 'general';
INSERT INTO facts SELECT 'preview made', count(*) FROM runs WHERE link = 'preview'
"""


def _create(connection: sqlite3.Connection) -> None:
    _execute(connection, _VERSION_1)


def _add_identities_and_states(connection: sqlite3.Connection) -> None:
    _execute(connection, _VERSION_2)
    runs = connection.execute("SELECT id, key, subject, link FROM runs ORDER BY id").fetchall()
    for run, key, subject, link in runs:
        numbered = link == "preview" or (link == "general" and re.fullmatch(r"P\d{3,}", subject))
        for name in [subject] if numbered else pseudonyms(key):
            query = "UPDATE OR IGNORE runs SET pseudonym = ? WHERE id = ?"
            if connection.execute(query, [name, run]).rowcount:
                break
        # Version 1 let two spellings of one id in. Both runs stay, and the id leads to the first.
        query = "UPDATE OR IGNORE runs SET identity = ? WHERE id = ?"
        connection.execute(query, [identity(subject), run])
    for number, body in connection.execute("SELECT * FROM settings").fetchall():
        settings = json.loads(body)
        if section := settings["threshold"]:
            if any(condition["stimulus"] == "patch" for condition in section["conditions"]):
                section["update_rate"] = 0  # these runs saw new noise on every frame
            query = "UPDATE settings SET body = ? WHERE id = ?"
            connection.execute(query, [json.dumps(settings), number])


_MIGRATIONS = (_create, _add_identities_and_states)
VERSION = len(_MIGRATIONS)


def migrate(connection: sqlite3.Connection) -> None:
    """Bring an empty or older database up to `VERSION`, wholly or not at all."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        [version] = connection.execute("PRAGMA user_version").fetchone()
        for step in _MIGRATIONS[version:]:
            step(connection)
        connection.execute(f"PRAGMA user_version = {VERSION}")


def _execute(connection: sqlite3.Connection, script: str) -> None:
    for statement in script.split(";"):  # `executescript` would commit halfway
        connection.execute(statement)
