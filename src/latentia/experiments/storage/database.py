"""The SQLite file as a file: opening it, owning it, and leaving it whole."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

lazy from filelock import FileLock, Timeout

from latentia.errors import DataError, OutputError
from latentia.experiments.storage import schema

LONGEST_WAIT = 30  # seconds for another connection to finish


@contextmanager
def sole_server(path: Path) -> Iterator[None]:
    """Keep every other server off a database. The lock ends with the process, however that ends."""
    whole = path.resolve()
    if not whole.parent.is_dir():
        raise OutputError(f"Cannot create {path}: its folder does not exist.")
    file = whole.with_name(f".{whole.name}.lock")
    lock = FileLock(file, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise OutputError(
            f"Another `latentia serve` is using {path}. Use the links that it printed, or stop it."
        ) from error
    except OSError as error:
        raise OutputError(f"Cannot write beside {path}: {error.strerror}.") from error
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()
        lock.release()


@contextmanager
def for_reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection that sees one moment. An older file is read through a migrated copy."""
    with _connected(path) as connection, closing(_connect("")) as copy:
        if _version(connection, path) < schema.VERSION:
            connection.backup(copy)
            schema.migrate(copy)
            connection = copy
        connection.execute("BEGIN")
        yield connection


@contextmanager
def for_writing(path: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Yield a connection to the migrated file, and afterwards leave all the data in that file."""
    if create and not path.exists():
        try:
            path.touch(mode=0o600)  # it holds the secrets in the links
        except OSError as error:
            raise OutputError(f"Cannot create {path}: {error.strerror}.") from error
    with _connected(path) as connection:
        empty = not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        version = 0 if create and empty else _version(connection, path)
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
        )
        if version < schema.VERSION:
            if not _leave_wal_mode(connection):
                raise OutputError(
                    f"{path} must be upgraded, but another program has it open. Stop that first."
                )
            schema.migrate(connection)
        connection.execute("PRAGMA journal_mode = WAL")  # readers never block a commit
        try:
            yield connection
        finally:
            with suppress(sqlite3.Error):  # on a full disk the data stay safe in the -wal file
                checkpoint(connection, LONGEST_WAIT)
                _leave_wal_mode(connection)


def checkpoint(connection: sqlite3.Connection, wait: float = 0) -> bool:
    """Move all commits into the file itself, and tell whether readers let that finish."""
    with _waiting(connection, wait):
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _leave_wal_mode(connection: sqlite3.Connection) -> bool:
    """Succeed only if no other connection is open. The file can then be read from any medium."""
    with _waiting(connection, 0):
        try:
            connection.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            return False
    return True


@contextmanager
def _waiting(connection: sqlite3.Connection, seconds: float) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout = {1000 * seconds:.0f}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {1000 * LONGEST_WAIT}")


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise DataError(f"There is no database at {path}. Run `latentia serve` first.")
    try:
        with closing(_connect(path)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise DataError(f"Cannot use {path} as a database: {error}.") from error


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(
        path, timeout=LONGEST_WAIT, isolation_level=None, check_same_thread=False
    )


def _version(connection: sqlite3.Connection, path: Path) -> int:
    if connection.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION:
        raise DataError(f"{path} is not a Latentia database. Choose another file.")
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if version > schema.VERSION:
        raise DataError(
            f"{path} has schema version {version}, and this Latentia reads up to "
            f"{schema.VERSION}. Upgrade Latentia."
        )
    return version
