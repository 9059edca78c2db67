"""Writing output: whole or not at all, never over the user's files, and with text kept as text."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

lazy import pandas as pd

from latentia.errors import OutputError

FilePath = str | os.PathLike[str]

# Beside the files that it lists. Each line is the format's number, a kind and a fingerprint.
_LEDGER = ".latentia-outputs"
_LEDGER_FORMAT = 1
# Version 0.1.0 kept no ledger, so its reports are known by their footer.
_REPORT_FOOTER = re.compile(rb"<p>Made by Latentia 0\.1\.0: <code>.*</html>\s*\Z", re.DOTALL)

# A spreadsheet evaluates a cell that starts with one of these, unless it is a plain number.
_FORMULA = re.compile(r"^(?![+-]?\d*\.?\d+(?:[eE][+-]?\d+)?$)(?=\s*[=+\-@]|[\t\r])")


def write_whole(path: FilePath, content: str | bytes, private: bool = False) -> Path:
    """Write a file so that a failure leaves the old content, or nothing, in its place.

    A `private` file is never open to the computer's other users, even while it is written.
    """
    target = Path(path)
    data = _encoded(content)
    try:
        if target.is_dir():
            raise OutputError(f"Cannot write {target}: it is a folder. Give a file name.")
        partial = target.with_name(f".{secrets.token_hex(8)}.partial")
        if target.exists() and not target.is_file():  # a device or pipe must not be replaced
            target.write_bytes(data)
            return target
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.touch(0o600 if private else 0o666, exist_ok=False)
            with partial.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot write {target}: {error.strerror}.") from error
    except ValueError as error:
        raise OutputError(f"Cannot write {target}: this system cannot spell the name.") from error
    return target


def write_output(
    path: FilePath,
    content: str | bytes,
    kind: str,
    inputs: Iterable[FilePath] = (),
    private: bool = False,
) -> Path:
    """Write a command's output, replacing only its own earlier output of the same `kind`."""
    target, data = Path(path), _encoded(content)
    protect_user_file(target, kind, inputs, data)
    write_whole(target, data, private)
    # Without the ledger a later command only refuses more, so a failure here loses nothing.
    with suppress(OSError):
        entry = _entry(target, kind, hashlib.sha256(data).digest())
        if target.is_file() and entry not in _ledger(target):
            with target.with_name(_LEDGER).open("ab") as ledger:
                ledger.write(entry + b"\n")
    return target


def protect_user_file(
    path: FilePath, kind: str, inputs: Iterable[FilePath] = (), content: bytes | None = None
) -> None:
    """Refuse a path if writing output of this `kind` there would lose something of the user's.

    Nothing is lost with an empty file, one that has the new `content` already, or one that
    `write_output` wrote and nobody has changed.
    """
    target = Path(path)
    try:
        protect_inputs(target, inputs)
        if not target.is_file() or not target.stat().st_size:
            return
        with target.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").digest()
            stream.seek(max(0, stream.tell() - 100_000))
            ending = stream.read()
        ledger = _ledger(target)
    except OSError as error:
        raise OutputError(f"Cannot write {target}: {error.strerror}.") from error
    if not (
        _entry(target, kind, digest) in ledger
        or (content is not None and hashlib.sha256(content).digest() == digest)
        or (kind == "report" and _REPORT_FOOTER.search(ending))
    ):
        raise OutputError(
            f"{target} exists, and is not an earlier {kind} as Latentia wrote it. Choose another "
            "name, or delete the file if you want it replaced."
        )


def _entry(target: Path, kind: str, digest: bytes) -> bytes:
    fingerprint = hashlib.sha256(os.fsencode(target.name) + digest).hexdigest()
    return f"{_LEDGER_FORMAT}\t{kind}\t{fingerprint}".encode()


def _ledger(target: Path) -> list[bytes]:
    ledger = target.with_name(_LEDGER)
    return ledger.read_bytes().splitlines() if ledger.exists() else []


def _encoded(content: str | bytes) -> bytes:
    # A file's name, quoted in a report, need not be valid text.
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def protect_inputs(output: FilePath, inputs: Iterable[FilePath]) -> None:
    """Refuse an output path that is one of the inputs, under any spelling or link."""
    target = Path(output)
    if target.exists() and any(Path(p).exists() and target.samefile(p) for p in inputs):
        raise OutputError(f"{target} is an input and would be overwritten. Choose another name.")


def csv_text(table: pd.DataFrame, separator: str = ",", missing: str = "") -> str:
    """Return a table as CSV at full precision; text that looks like a formula gets a leading '."""
    safe = table.copy()
    for name in table.select_dtypes(include=["object", "string", "category"]):
        cells = table[name].astype(object)
        safe[name] = cells.map({cell: _as_text(cell) for cell in cells.dropna().unique()})
    header = [_as_text(name) for name in table.columns]
    return safe.to_csv(
        index=False, header=header, sep=separator, na_rep=missing, lineterminator="\n"
    )


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
