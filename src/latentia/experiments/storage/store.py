"""The SQLite file: each run's settings, seed and plan, and its log, which only ever grows."""

import json
import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from latentia import __version__
from latentia.errors import DataError, OutputError, SettingsError
from latentia.experiments.records import Device, Presented, Record
from latentia.experiments.settings import Experiment
from latentia.experiments.tasks import TASKS
from latentia.experiments.tasks.task import Plan, Task

SCHEMA_VERSION = 1
_APPLICATION = 0x4C544E41  # "LTNA", which tells this file from other SQLite files

_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {SCHEMA_VERSION};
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
) WITHOUT ROWID;
COMMIT;
"""


@dataclass(frozen=True)
class Run:
    """One participant's way through the experiment: a row of `runs`."""

    id: int
    key: str  # the secret in the personal link
    subject: str
    link: str  # general, personal or preview
    code: str
    created: float
    seen: float | None
    finished: float | None
    settings: int | None  # fixed, with the seed and plan, by the first record
    seed: int | None
    version: str | None
    tab: str | None  # the only tab that may write
    device: str | None
    size: int  # flashes or slots in the plan
    place: int  # how many of them are behind
    saved: int  # records of any kind
    trials: int
    late: int
    dropped: int
    interrupted: int


class Store:
    """One connection to the file, for one thread at a time."""

    def __init__(self, path: Path, create: bool = False) -> None:
        self.path = path
        if create and not path.exists():
            try:
                path.touch(mode=0o600)  # it holds the secrets in the links
            except OSError as error:
                raise OutputError(f"Cannot create {path}: {error.strerror}.") from error
        if not path.is_file():
            raise DataError(f"There is no database at {path}. Run `latentia serve` first.")
        try:
            self.connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._prepare(create)
        except sqlite3.Error as error:
            raise DataError(f"Cannot open {path} as a database: {error}.") from error

    def _prepare(self, create: bool) -> None:
        if create and not self._value("SELECT count(*) FROM sqlite_master"):
            self.connection.execute("PRAGMA journal_mode = WAL")  # readers never block a commit
            self.connection.executescript(_SCHEMA)
        if self._value("PRAGMA application_id") != _APPLICATION:
            raise DataError(f"{self.path} is not a Latentia database. Choose another file.")
        if (version := self._value("PRAGMA user_version")) != SCHEMA_VERSION:
            raise DataError(
                f"{self.path} has schema version {version}, and this Latentia reads version "
                f"{SCHEMA_VERSION}. Use the version of Latentia that wrote it."
            )
        self.connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")

    def close(self) -> None:
        """Close the connection."""
        self.connection.close()

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """Commit all that is done inside, or none of it; reads see one moment."""
        self.connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with self.connection:
            yield

    def adopt(self, experiment: Experiment, new_links: bool = False) -> int:
        """Register the settings for new runs, make the links' secrets, and return their id."""
        with self.transaction():
            if (
                self._value("SELECT count(*) FROM runs")
                and self.fact("task") != experiment.task.name
            ):
                raise SettingsError(
                    f"{self.path} holds {self.fact('task')} data. For a {experiment.task.name} "
                    "experiment, rename the settings file or set database under [server]."
                )
            self.connection.executemany(
                "REPLACE INTO facts VALUES (?, ?)",
                [("task", experiment.task.name), ("title", experiment.title)],
            )
            self.connection.executemany(
                f"INSERT OR {'REPLACE' if new_links else 'IGNORE'} INTO facts VALUES (?, ?)",
                [("token", secrets.token_hex(24)), ("join", secrets.token_hex(12))],
            )
            self.connection.execute(
                "INSERT OR IGNORE INTO facts VALUES ('id', ?)", [secrets.token_hex(8)]
            )
            body = experiment.for_run()
            self.connection.execute("INSERT OR IGNORE INTO settings (body) VALUES (?)", [body])
            return self._value("SELECT id FROM settings WHERE body = ?", body)

    def fact(self, name: str) -> str:
        """Return the experiment's `id`, `task` or `title`, or the `token` or `join` secret."""
        return self._value("SELECT value FROM facts WHERE name = ?", name)

    def runs(self) -> list[Run]:
        """Return every run, oldest first."""
        return [Run(*row) for row in self.connection.execute("SELECT * FROM runs ORDER BY id")]

    def find(self, **identity: str | int) -> Run | None:
        """Return the run with this `id`, `key` or `subject`."""
        [(column, value)] = identity.items()
        row = self.connection.execute(f"SELECT * FROM runs WHERE {column} = ?", [value]).fetchone()
        return Run(*row) if row else None

    def joined_since(self, moment: float) -> int:
        """Count the runs that the general link has started since a moment."""
        return self._value(
            "SELECT count(*) FROM runs WHERE link = 'general' AND created > ?", moment
        )

    def add_run(self, link: str, subject: str | None = None, key: str | None = None) -> str:
        """Add a run and return its key. Without a subject it gets the next free number."""
        if subject is None:
            first = self._value("SELECT count(*) + 1 FROM runs WHERE link = ?", link)
            names = (f"{'preview' if link == 'preview' else 'P'}{n:03d}" for n in count(first))
            subject = next(name for name in names if not self.find(subject=name))
        key = key or secrets.token_hex(16)
        self.connection.execute(
            "INSERT INTO runs (key, subject, link, code, created) VALUES (?, ?, ?, ?, ?)",
            [key, subject, link, f"C{secrets.token_hex(4).upper()}", time.time()],
        )
        return key

    def assign(self, run: Run, settings: int, seed: int, plan: Plan, size: int) -> None:
        """Give a run its settings, seed and plan."""
        self.connection.execute("REPLACE INTO plans VALUES (?, ?)", [run.id, json.dumps(plan)])
        self.update(run, settings=settings, seed=seed, size=size, version=__version__)

    def update(self, run: Run, **values: object) -> None:
        """Set some of a run's columns."""
        columns = ", ".join(f"{name} = ?" for name in values)
        self.connection.execute(
            f"UPDATE runs SET {columns} WHERE id = ?", [*values.values(), run.id]
        )

    def append(self, run: Run, records: Sequence[Record], place: int) -> None:
        """Add records to the end of a run's log, and bring its tallies up to date."""
        now = time.time()
        self.connection.executemany(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)",
            [
                (run.id, position, r.kind, getattr(r, "number", None), now, r.model_dump_json())
                for position, r in enumerate(records, run.saved)
            ],
        )
        trials = [record for record in records if isinstance(record, Presented)]
        devices = [record.model_dump_json() for record in records if isinstance(record, Device)]
        self.update(
            run,
            seen=now,
            place=place,
            device=devices[-1] if devices else run.device,
            saved=run.saved + len(records),
            trials=run.trials + len(trials),
            late=run.late + sum(trial.late for trial in trials),
            dropped=run.dropped + sum(trial.dropped for trial in trials),
            interrupted=run.interrupted + sum(trial.interrupted for trial in trials),
        )

    def settings(self, run: Run) -> Experiment:
        """Return the settings that a run began with."""
        body = self._value("SELECT body FROM settings WHERE id = ?", run.settings)
        return Experiment.model_validate_json(body)

    def task(self, run: Run) -> Task:
        """Return a run's task at its beginning, whatever the settings file now says."""
        assert run.seed is not None
        plan = json.loads(self._value("SELECT body FROM plans WHERE run = ?", run.id))
        return self.settings(run).start_task(run.seed, plan)

    def trials(self, run: Run, start: int = 0) -> list[Any]:
        """Return a run's flashes or trials, from number `start` on."""
        parse = TASKS[self.fact("task")].Record.model_validate_json
        query = "SELECT body FROM records WHERE run = ? AND number >= ? ORDER BY number"
        return [parse(body) for (body,) in self.connection.execute(query, [run.id, start])]

    def events(self, run: Run) -> list[dict[str, Any]]:
        """Return a run's other records: consent, checks and pauses."""
        query = "SELECT body FROM records WHERE run = ? AND number IS NULL ORDER BY position"
        return [json.loads(body) for (body,) in self.connection.execute(query, [run.id])]

    def _value(self, query: str, *parameters: object) -> Any:
        return self.connection.execute(query, parameters).fetchone()[0]
