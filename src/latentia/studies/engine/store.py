"""Finished batches of a study, kept on disk so that memory stays flat and a run can resume."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from latentia.arrays import Floats
from latentia.errors import OutputError, SettingsError, require
from latentia.files import FilePath
from latentia.studies.engine.cells import Study
from latentia.version import __version__

_FILE_NAME = "progress.sqlite"
_FORMAT = 1
_WRITER = "version of Latentia"


class Store:
    """Batches by number. Each is written in one transaction, so a kill loses none half-way.

    Attributes
    ----------
    version, batch_sizes
        The Latentia that began the study, and the repeats in a batch of each of its cells.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        query = "SELECT value FROM study WHERE key = ?"
        (written,) = database.execute(query, (_WRITER,)).fetchone()
        self.version, format, sizes = written.split(" ", 2)
        require(
            int(format) <= _FORMAT,
            f"This progress was saved by Latentia {self.version}. Upgrade to open it.",
        )
        self.batch_sizes: list[int] = json.loads(sizes)

    def finished(self) -> set[int]:
        """Return the numbers of the batches that are stored."""
        return {number for (number,) in self._database.execute("SELECT number FROM batches")}

    def add(self, number: int, records: Floats) -> None:
        """Store a batch."""
        with self._database:
            self._database.execute(
                "INSERT INTO batches VALUES (?, ?)", (number, records.astype("<f8").tobytes())
            )

    def batch(self, number: int) -> Floats:
        """Return a batch's records, flattened."""
        query = "SELECT records FROM batches WHERE number = ?"
        return np.frombuffer(self._database.execute(query, (number,)).fetchone()[0], "<f8")


def make_folder(path: FilePath) -> Path:
    """Make a folder for results, so that a bad path is refused before the work and not after."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot make the folder {path}: {error.strerror}.") from error
    return Path(path)


@contextmanager
def open_store(folder: Path | None, study: Study, restart: bool) -> Iterator[Store]:
    """Open the store in `folder`, or a temporary one, for this process alone."""
    path = make_folder(folder) / _FILE_NAME if folder else ""
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            with database:
                database.execute("BEGIN EXCLUSIVE")
                _claim(database, _identity(study), restart, folder)
            yield Store(database)
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise OutputError(f"Another run is writing to {folder}. Let it finish.") from error
        raise OutputError(f"Cannot use {path}: {error}. Choose another folder.") from error


def _identity(study: Study) -> dict[str, str]:
    """Return all that decides the stored numbers. A title or a choice of errors does not."""
    settings = {k: v for k, v in study.settings.items() if k not in ("title", "errors")}
    return {key: json.dumps(value) for key, value in settings.items()} | {
        "seed": str(study.seed),
        "data in reaction_file": " ".join(study.digests),
        _WRITER: f"{__version__} {_FORMAT} {[c.batch_size for c in study.cells]}",
    }


def _claim(
    database: sqlite3.Connection, identity: dict[str, str], restart: bool, folder: Path | None
) -> None:
    database.execute("CREATE TABLE IF NOT EXISTS study (key TEXT PRIMARY KEY, value TEXT)")
    database.execute(
        "CREATE TABLE IF NOT EXISTS batches (number INTEGER PRIMARY KEY, records BLOB)"
    )
    stored = dict(database.execute("SELECT key, value FROM study"))
    if restart or not database.execute("SELECT 1 FROM batches LIMIT 1").fetchone():
        database.execute("DELETE FROM batches")
        database.execute("DELETE FROM study")
        database.executemany("INSERT INTO study VALUES (?, ?)", identity.items())
        return
    keys = [key for key in identity | stored if key != _WRITER]
    if changed := [key for key in keys if identity.get(key) != stored.get(key)]:
        raise SettingsError(
            f"{folder} holds results from a different study specification (it differs in "
            f"{', '.join(changed)}). Give another --out, or discard them with --restart."
        )
