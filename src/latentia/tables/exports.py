"""Reading back what `latentia export` wrote, in any version, as CSV or BIDS.

An export is known by its columns, so that a file which was copied or loaded alone reads the same.
"""

import csv
import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from latentia.arrays import Mask
from latentia.tables.cells import Cells, as_strings, comparable, distinct, label, listing
from latentia.tables.formats.content import read_bytes
from latentia.tables.roles.layout import CHOICE_EXPORT
from latentia.tables.roles.parts import Part
from latentia.tables.table import Table

_SIGNATURES = (
    {"onset_error", "dropped_frames", "asked", "wait", "lag"},
    {"onset_error", "dropped_frames", "touched", "resumed", "complete"},
    CHOICE_EXPORT,
)
_IN_SECONDS = ("duration", "time", "window", "asked", "wait")


def is_export(part: Part) -> bool:
    """Tell whether a table has the columns that only an export has."""
    return any(names.issubset(part.header.names) for names in _SIGNATURES)


def read_back(table: Table) -> None:
    """Give exported rows their units and conditions, and keep only those that count."""
    exported = np.array(list(map(is_export, table.parts)))
    if not exported.any():
        return
    for part in filter(is_export, table.parts):
        part.units |= {role: "s" for role, name in part.names.items() if name in _IN_SECONDS}
        part.origin = part.origin._replace(apart=(*part.origin.apart, "condition"))
    options = table.reading
    if exported.all() and "subject" in table and not options.labels:  # the server kept them apart
        table.reading = replace(options, labels="keep")
        table.cells["subject"] = _still_distinct(table.cells["subject"])
    named = {name.casefold() for name in (*options.by, *(c.column for c in options.where))}
    other = exported[table.part] & ~np.isin(_column(table, "status"), ["", "counted"])
    if "status" not in named and not other.all():
        table.leave_out(other, "of practice, or early, missed or interrupted")


def mark_unfinished(table: Table) -> None:
    """Say who did not reach the end of the experiment, or of a run."""
    exported = np.array(list(map(is_export, table.parts)))[table.part]
    if not exported.any() or "subject" not in table:
        return
    subject = as_strings(table.cells["subject"])

    def people(rows: Mask) -> list[str]:
        return [label(name) for name in distinct(subject[exported & rows])[1]]

    finished = _column(table, "finished")
    listed = set().union(*map(_unfinished_in, {_participants(part) for part in table.parts}))
    if quit := people((finished == "0") | ((finished == "") & np.isin(subject, list(listed)))):
        where = "finished=1" if "0" in finished else repr(f"subject!={','.join(quit)}")
        table.notices.append(
            f"Not finished: {listing(quit)}. To leave out their trials, give --where {where}."
        )
    if cut := people(_column(table, "complete") == "0"):
        table.notices.append(
            f"A run of {listing(cut)} stopped early; --where complete=1 leaves such runs out."
        )


def lag_taken_off(table: Table) -> float:
    """Return the longest lag, in seconds, that an export has already taken off its times."""
    if not any(map(is_export, table.parts)):
        return 0.0
    lags = map(comparable, distinct(_column(table, "lag"))[1])
    return max((lag for lag in lags if isinstance(lag, float)), default=0.0)


def choice_axis(table: Table) -> str | None:
    """Return the axis of the levels if all the data are from the two-choice task."""
    if not all(CHOICE_EXPORT.issubset(part.header.names) for part in table.parts):
        return None
    return "log" if (_column(table, "axis") == "log").all() else "linear"


def _column(table: Table, name: str) -> Cells:
    return as_strings(table.unused(name))


def _still_distinct(subjects: Cells) -> Cells:
    """Number ids that differ only in their spaces, which version 1 allowed."""
    codes, written = distinct(subjects)
    names = list(map(label, written))
    earlier = [names[:index].count(name) for index, name in enumerate(names)]
    told = [f"{w} ({n + 1})" if n else w for w, n in zip(written, earlier, strict=True)]
    return np.array(told, dtype=object)[codes]


def _participants(part: Part) -> Path | None:
    if not isinstance(path := part.origin.content, Path):
        return None
    roots = [p.parent for p in path.absolute().parents if p.name == part.origin.subject]
    return roots[0] / "participants.tsv" if roots else path.with_name("participants.csv")


def _unfinished_in(path: Path | None) -> set[str]:
    """Version 1 says who finished only in its table of participants."""
    with suppress(ValueError, csv.Error):  # it is absent, or no longer as it was written
        if path:
            lines = io.StringIO(read_bytes(path, path.name).decode("utf-8-sig"), newline="")
            rows = csv.DictReader(lines, delimiter="\t" if path.suffix == ".tsv" else ",")
            quit = (row for row in rows if row.get("finished") == "0")
            return {row.get("participant_id") or row.get("subject", "") for row in quit}
    return set()
