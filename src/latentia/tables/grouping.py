"""Splitting rows into people and conditions, each in the order in which it was run."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Integers
from latentia.errors import DataError
from latentia.results import Estimate, Labels
from latentia.tables import limits
from latentia.tables.cells import Cells, as_strings, comparable, distinct, label, listing, quoted
from latentia.tables.table import Table
from latentia.tables.values import numbers

_RESULT_COLUMNS = (*Estimate._fields, "model", "method")


class Factor(NamedTuple):
    """A column of labels: row i has `levels[codes[i]]`."""

    codes: Integers
    levels: list[str]

    @classmethod
    def of(cls, cells: Cells) -> "Factor":
        """Code a column's labels in the order in which they first appear."""
        codes, texts = distinct(cells)
        merged, levels = distinct(np.array([label(cell) for cell in texts], dtype=object))
        return cls(merged[codes], levels)

    def at(self, row: int) -> str:
        """Return one row's label."""
        return self.levels[self.codes[row]]

    def ranks(self) -> Integers:
        """Return codes in numeric order if every label is a number, else as they appear."""
        values = [float(v) if v.isdecimal() else comparable(v) for v in self.levels]
        if all(isinstance(value, float) for value in values):
            return np.argsort(np.argsort(values, kind="stable"))[self.codes]
        return self.codes


def combined(rows: int, *codes: Integers) -> Integers:
    """Code each combination of some codes, in the order in which they first appear."""
    together = np.zeros(rows, dtype=np.intp)
    for column in codes:
        together = pd.factorize(together * (column.max(initial=0) + 1) + column)[0]
    return together


def identities(table: Table) -> dict[str, Factor]:
    """Return the subject, session and run of each row, as far as the data give them."""
    factors = {
        role: Factor.of(table.cells[role])
        for role in ("subject", "session", "run")
        if role in table
    }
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


def _check_files(table: Table, subject: Factor) -> None:
    """Refuse a file that is a copy of another, and point out people who span files."""
    seen: dict[int, str] = {}
    files: Counter[int] = Counter()
    for part, rows in table.spans():
        files.update(set(subject.codes[rows].tolist()))
        roles = sorted(key for key in table.cells if ":" not in key or key.startswith("by:"))
        content = hash(tuple(tuple(as_strings(table.cells[key][rows])) for key in roles))
        if rows.stop - rows.start >= 20 and seen.setdefault(content, part.name) != part.name:
            raise DataError(
                f"{seen[content]} and {part.name} hold the same trials of the same subject, "
                "which would count twice. Leave one out."
            )
    if spread := [subject.levels[code] for code, count in files.items() if count > 1]:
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


def repeated(within: Integers, trial: Floats) -> tuple[int, int] | None:
    """Return the first row whose trial number recurs `within` its code, and the earlier row."""
    order = np.lexsort((trial, within))
    same = (np.diff(within[order]) == 0) & (np.diff(trial[order]) == 0)
    if not same.any():
        return None
    first = np.flatnonzero(same)[order[1:][same].argmin()]
    return int(order[first + 1]), int(order[first])


def blocks(table: Table) -> dict[str, Factor]:
    """Return the columns, such as `block`, within which trials may be numbered afresh."""
    return {
        key.removeprefix("block:"): Factor.of(cells)
        for key, cells in table.cells.items()
        if key.startswith("block:")
    }


def grouping(table: Table, subject: Factor | None) -> dict[str, Factor]:
    """Return the columns that tell groups apart: the subject unless pooled, and `--by`."""
    factors = {"subject": subject} if subject and not table.reading.pool else {}
    for name in table.reading.by:
        if subject and table.role_of("by", name) == "subject":
            factors["subject"] = subject
            continue
        key = f"by_{name}" if name in _RESULT_COLUMNS else name
        if key != name:
            table.notices.append(f"Results have their own {name!r}, so yours is called {key!r}.")
        factors[key] = Factor.of(table.column_for("by", name))
    for name, factor in factors.items():
        spellings = Counter(level.casefold() for level in factor.levels)
        if alike := [level for level in factor.levels if spellings[level.casefold()] > 1]:
            table.notices.append(
                f"In {quoted(name)}, {listing(alike)} differ only in case and are kept apart."
            )
    return factors


def split(factors: dict[str, Factor], order: Integers) -> Iterator[tuple[Labels, Integers]]:
    """Yield each group's labels and its rows, which keep the given `order`."""
    codes = combined(len(order), *(factor.codes for factor in factors.values()))
    limits.GROUPS.check(int(codes.max(initial=0)) + 1, "The input")
    ordered = order[np.argsort(codes[order], kind="stable")]
    for rows in np.split(ordered, np.cumsum(np.bincount(codes))[:-1]):
        yield {name: factor.at(rows[0]) for name, factor in factors.items() if len(rows)}, rows
