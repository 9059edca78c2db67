"""What the database holds: each run's settings, seed, plan and log, and who has departed."""

import hashlib
import json
import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Self

from latentia.errors import SettingsError
from latentia.experiments.identity import identity, pseudonyms
from latentia.experiments.records import Device, Presented, Record
from latentia.experiments.settings import Experiment
from latentia.experiments.storage import database
from latentia.experiments.storage.run import Run
from latentia.experiments.tasks import TASKS
from latentia.experiments.tasks.task import Task
from latentia.version import __version__


class Store:
    """One connection to the file, for one thread at a time."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path
        self._settings: dict[int | None, Experiment] = {}

    @classmethod
    @contextmanager
    def reading(cls, path: Path) -> Iterator[Self]:
        """Open a database as it is at this moment, without changing it."""
        with database.for_reading(path) as connection:
            yield cls(connection, path)

    @classmethod
    @contextmanager
    def writing(cls, path: Path, create: bool = False) -> Iterator[Self]:
        """Open a database, and migrate it if it is older."""
        with database.for_writing(path, create) as connection:
            yield cls(connection, path)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit all that is done inside, or none of it."""
        self.connection.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def settle(self, wait: float = 0) -> bool:
        """Make the file itself whole and free of removed runs; tell whether that is finished."""
        if self.fact("removed bytes"):
            self.connection.execute("VACUUM")  # pages keep stale copies of rows that once moved
            self.set_fact("removed bytes", "")
        return database.checkpoint(self.connection, wait)

    def fact(self, name: str) -> str:
        """Return one of the experiment's facts, such as its `title`; empty if it is not set."""
        return self._value("SELECT value FROM facts WHERE name = ?", name) or ""

    def set_fact(self, name: str, value: str) -> None:
        """Set one of the experiment's facts."""
        self.connection.execute("REPLACE INTO facts VALUES (?, ?)", [name, value])

    def adopt(self, experiment: Experiment, new_links: bool = False) -> int:
        """Register the settings for new runs, make the links' secrets, and return their number."""
        task = experiment.task.name
        with self.transaction():
            if self._value("SELECT count(*) FROM runs") and self.fact("task") != task:
                raise SettingsError(
                    f"{self.path} holds {self.fact('task')} data. For a {task} experiment, rename "
                    "the settings file or set database under [server]."
                )
            self.set_fact("task", task)
            self.set_fact("title", experiment.title)
            for name, size in (("token", 24), ("join", 12), ("id", 8)):
                if not self.fact(name) or (new_links and name != "id"):
                    self.set_fact(name, secrets.token_hex(size))
            body = experiment.for_run()
            for number, earlier in self.versions().items():
                if earlier.for_run() == body:
                    return number
            self.connection.execute("INSERT INTO settings (body) VALUES (?)", [body])
            return self._value("SELECT max(id) FROM settings")

    def versions(self) -> dict[int, Experiment]:
        """Return every version of the settings by its number."""
        numbers = self.connection.execute("SELECT id FROM settings ORDER BY id").fetchall()
        return {number: self.settings(number) for (number,) in numbers}

    def settings(self, number: int | None) -> Experiment:
        """Return one version of the settings."""
        if number not in self._settings:
            body = self._value("SELECT body FROM settings WHERE id = ?", number)
            self._settings[number] = Experiment.model_validate_json(body)
        return self._settings[number]

    def runs(self) -> list[Run]:
        """Return every run, oldest first."""
        return [Run(*row) for row in self.connection.execute("SELECT * FROM runs ORDER BY id")]

    def find(self, **unique: str | int) -> Run | None:
        """Return the run with this value of a unique column, such as `id` or `key`."""
        [(column, value)] = unique.items()
        row = self.connection.execute(f"SELECT * FROM runs WHERE {column} = ?", [value]).fetchone()
        return Run(*row) if row else None

    def named(self, name: str) -> Run | None:
        """Return the run that has this id, in any spelling, or this pseudonym."""
        return (
            self.find(subject=name)
            or self.find(identity=identity(name))
            or self.find(pseudonym=identity(name).upper())
        )

    def arrivals_since(self, moment: float) -> int:
        """Count those who have agreed or declined at the general link since a moment."""
        return self._value(
            "SELECT (SELECT count(*) FROM runs WHERE link = 'general' AND created > ?1)"
            " + (SELECT count(*) FROM departures WHERE link = 'general' AND at > ?1)",
            moment,
        )

    def add_run(self, link: str, subject: str | None = None, key: str | None = None) -> Run:
        """Add a run. Without a subject it gets a number that nobody has had."""
        key = key or secrets.token_hex(16)
        prefix = "preview" if link == "preview" else "P"
        numbers = (f"{prefix}{self._next(f'{link} made'):03d}" for _ in count())
        pseudonym = next(n for n in (pseudonyms(key) if subject else numbers) if not self.named(n))
        subject = subject or pseudonym
        code = f"C{secrets.token_hex(4).upper()}"
        names = [subject, identity(subject), pseudonym]
        self.connection.execute(
            "INSERT INTO runs (id, key, link, code, created, subject, identity, pseudonym)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [self._next("runs made"), key, link, code, time.time(), *names],
        )
        return Run(*self.connection.execute("SELECT * FROM runs WHERE key = ?", [key]).fetchone())

    def assign(self, run: Run, settings: int, seed: int, task: Task) -> Run:
        """Give a run its settings, seed and plan."""
        self.connection.execute("REPLACE INTO plans VALUES (?, ?)", [run.id, json.dumps(task.plan)])
        return self.update(run, settings=settings, seed=seed, size=task.size, version=__version__)

    def update(self, run: Run, **values: Any) -> Run:
        """Set some of a run's columns, and return the run as it is then."""
        columns = ", ".join(f"{name} = ?" for name in values)
        self.connection.execute(
            f"UPDATE runs SET {columns} WHERE id = ?", [*values.values(), run.id]
        )
        return replace(run, **values)

    def append(self, run: Run, records: Sequence[Record], **values: Any) -> Run:
        """Add records to the end of a run's log, update its tallies and state, and set `values`."""
        now = time.time()
        self.connection.executemany(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)",
            [
                (run.id, position, r.kind, getattr(r, "number", None), now, r.model_dump_json())
                for position, r in enumerate(records, run.saved)
            ],
        )
        latest: dict[str, object] = {"seen": now}
        for record in records:
            latest["active"] = now
            if isinstance(record, Device):
                latest["device"] = record.model_dump_json()
                latest["stopped"] = None if record.passed else "failed check"
            elif isinstance(record, Presented):
                latest |= {"presented": now, "stopped": None}
            elif record.kind == "consent":
                latest |= {"consented": now, "stopped": None}
            elif record.kind == "left":
                latest["stopped"] = "left"
        trials = [record for record in records if isinstance(record, Presented)]
        return self.update(
            run,
            **latest,
            **values,
            saved=run.saved + len(records),
            trials=run.trials + len(trials),
            late=run.late + sum(trial.late for trial in trials),
            dropped=run.dropped + sum(trial.dropped for trial in trials),
            interrupted=run.interrupted + sum(trial.interrupted for trial in trials),
        )

    def clear_log(self, run: Run) -> None:
        """Delete a run's records, and shut out the tab that might still send some."""
        self.connection.execute("DELETE FROM records WHERE run = ?", [run.id])
        self.update(run, saved=0, tab=None, device=None, consented=None)

    def remove(self, run: Run, reason: str) -> None:
        """Delete all that is stored of a run. `settle` then clears its bytes from the file."""
        for table, column in (("records", "run"), ("plans", "run"), ("runs", "id")):
            self.connection.execute(f"DELETE FROM {table} WHERE {column} = ?", [run.id])
        self.retire(run.key, run.link, reason)
        self.set_fact("removed bytes", "1")

    def retire(self, key: str, link: str, reason: str) -> None:
        """Note that a key opens no run any more. Only its digest is kept, with no id."""
        self.connection.execute(
            "INSERT INTO departures VALUES (?, ?, ?, ?)", [_digest(key), link, reason, time.time()]
        )

    def departure(self, key: str) -> str | None:
        """Return why a key was retired: `declined`, `withdrew`, `removed` or `moved`."""
        return self._value("SELECT reason FROM departures WHERE digest = ?", _digest(key))

    def departures(self) -> list[tuple[str, float]]:
        """Return the reason and moment of each participant of whom nothing else is stored."""
        return self.connection.execute(
            "SELECT reason, at FROM departures WHERE link != 'preview' AND reason != 'moved'"
            " ORDER BY at"
        ).fetchall()

    def task(self, run: Run) -> Task:
        """Return a run's task at its beginning, whatever the settings file now says."""
        assert run.seed is not None
        plan = json.loads(self._value("SELECT body FROM plans WHERE run = ?", run.id))
        return self.settings(run.settings).start_task(run.seed, plan)

    def trials(self, run: Run, start: int = 0) -> list[Any]:
        """Return a run's flashes or trials, from number `start` on."""
        parse = TASKS[self.fact("task")].Record.model_validate_json
        query = "SELECT body FROM records WHERE run = ? AND number >= ? ORDER BY number"
        return [parse(body) for (body,) in self.connection.execute(query, [run.id, start])]

    def events(self, run: Run) -> list[dict[str, Any]]:
        """Return a run's consent, checks and pauses, with when each was `received`."""
        rows = self.connection.execute(
            "SELECT body, received FROM records WHERE run = ? AND number IS NULL ORDER BY position",
            [run.id],
        )
        return [json.loads(body) | {"received": received} for body, received in rows]

    def _next(self, counter: str) -> int:
        number = int(self.fact(counter)) + 1
        self.set_fact(counter, str(number))
        return number

    def _value(self, query: str, *parameters: object) -> Any:
        row = self.connection.execute(query, parameters).fetchone()
        return row and row[0]


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
