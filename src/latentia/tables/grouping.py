"""Splitting rows into people and conditions, each in the order in which it was run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.errors import DataError
from latentia.results import Estimate, Labels
from latentia.tables import limits
from latentia.tables.cells import (
    Cells,
    as_strings,
    distinct,
    listing,
    quoted,
    spelling,
)
from latentia.tables.exports import is_export
from latentia.tables.factors import Factor, combined, repeated
from latentia.tables.roles.parts import IDENTITIES
from latentia.tables.table import Table
from latentia.tables.values.numbers import numbers

_RESULT_COLUMNS = (*Estimate._fields, "model", "method", "term", "comparison", "chain", "draw")


def identities(table: Table) -> dict[str, Factor]:
    """Return the subject, session and run of each row, as far as the data give them."""
    factors: dict[str, Factor] = {}
    for role in IDENTITIES:
        if role in table:
            column = next((part.names[role] for part in table.parts if role in part.names), role)
            factors[role] = _labels(table, column, table.cells[role], factors.get("subject"))
    if subject := factors.get("subject"):
        if "" in subject.levels:
            table.refuse(
                subject.codes == subject.levels.index(""),
                "subject",
                "leaves a trial without a subject. Fill it in, or leave such rows out with "
                "--where 'subject!='.",
            )
        if len(table.parts) > 1:
            _check_files(table, subject)
    return factors


def _labels(table: Table, name: str, cells: Cells, within: Factor | None = None) -> Factor:
    """Code a column. Labels that differ only in spelling, `within` one subject, are asked about."""
    factor = Factor.of(cells)
    same, spellings = distinct(np.array(list(map(spelling, factor.levels)), dtype=object))
    if len(spellings) == len(factor.levels) or table.reading.labels == "keep":
        return factor
    if table.reading.labels == "merge":
        first = np.unique(same, return_index=True)[1]
        return Factor(same[factor.codes], [factor.levels[code] for code in first])
    subject = [within.codes] if within else []
    firsts = np.unique(combined(len(cells), *subject, factor.codes), return_index=True)[1]
    alike = combined(len(cells), *subject, same[factor.codes])[firsts]
    if pair := repeated(alike, np.zeros(len(alike))):
        later, earlier = firsts[list(pair)]
        raise DataError(
            f"{table.place(later)}, column {quoted(name)}: {quoted(factor.at(later))} may be the "
            f"same as {quoted(factor.at(earlier))} at {table.place(earlier)}. Join such labels "
            "with --labels merge, or keep them apart with --labels keep."
        )
    return factor


def _check_files(table: Table, subject: Factor) -> None:
    """Refuse a file that is a copy of another, and point out people who span files."""
    seen: dict[int, int] = {}
    files: dict[int, set[str]] = defaultdict(set)
    roles = sorted(key for key in table.cells if ":" not in key or key.startswith("by:"))
    for part, rows in table.spans():
        if "subject" in part.names and not is_export(part):
            for code in set(subject.codes[rows].tolist()):
                files[code].add(part.name)
        columns = (tuple(as_strings(table.cells[key][rows])) for key in roles)
        content = hash((*columns, *part.origin.columns.values()))
        if rows.stop - rows.start >= 20 and seen.setdefault(content, rows.start) != rows.start:
            raise DataError(
                f"{table.place(seen[content])} and {table.place(rows.start)} start the same trials "
                "of the same subject, which would count twice. Leave one out."
            )
    if spread := [subject.levels[code] for code, names in files.items() if len(names) > 1]:
        table.notices.append(
            f"Joined several files for subject {listing(spread)}. If each file is another "
            "person, give --column subject= to use the files' names."
        )


def trial_numbers(table: Table) -> Floats | None:
    """Return the trial numbers, or None unless every row has one."""
    if "trial" not in table or not len(table):
        return None
    try:
        values = numbers(table, "trial")
    except DataError:
        values = np.array([np.nan])
    if np.isnan(values).any():
        table.notices.append("Not every row has a trial number, so rows keep their order.")
        return None
    return values


def grouping(table: Table, subject: Factor | None) -> dict[str, Factor]:
    """Return the columns that tell groups apart: the subject unless pooled, and `--by`."""
    factors = {"subject": subject} if subject and not table.reading.pool else {}
    _keep_tasks_apart(table)
    for name in table.reading.by:
        if subject and table.role_of("by", name) == "subject":
            factors["subject"] = subject
            continue
        key = f"by_{name}" if name in _RESULT_COLUMNS else name
        if key != name:
            table.notices.append(f"Results have their own {name!r}, so yours is called {key!r}.")
        factors[key] = _labels(table, name, table.column_for("by", name))
    return factors


def _keep_tasks_apart(table: Table) -> None:
    """Add to `--by` the columns that the format itself keeps apart, such as a BIDS task."""
    for name in dict.fromkeys(name for part in table.parts for name in part.origin.apart):
        if not table.merges(name) and (factor := table.unused_columns([name]).get(name)):
            table.cells[f"by:{name}"] = np.array(factor.levels, dtype=object)[factor.codes]
            table.reading = replace(table.reading, by=(*table.reading.by, name))
            table.notices.append(
                f"Each {name} is analysed apart: {listing(factor.levels)}. To pool them, give "
                f"--merge {name}."
            )


def split(factors: dict[str, Factor], order: Integers) -> Iterator[tuple[Labels, Integers]]:
    """Yield each group's labels and its rows, which keep the given `order`."""
    codes = combined(len(order), *(factor.codes for factor in factors.values()))
    limits.GROUPS.check(int(codes.max(initial=0)) + 1, "The input")
    ordered = order[np.argsort(codes[order], kind="stable")]
    for rows in np.split(ordered, np.cumsum(np.bincount(codes))[:-1]):
        yield {name: factor.at(rows[0]) for name, factor in factors.items() if len(rows)}, rows
