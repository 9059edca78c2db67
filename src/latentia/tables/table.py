"""The rows of every input as one table that remembers where each came from."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from latentia.arrays import Integers, Mask
from latentia.errors import DataError
from latentia.results import Labels
from latentia.tables.cells import (
    Cells,
    as_strings,
    counted,
    distinct,
    label,
    listing,
    quoted,
    spelling,
    text,
)
from latentia.tables.dataset import Dataset
from latentia.tables.factors import Factor
from latentia.tables.options import Condition, Reading, ReadOptions
from latentia.tables.roles.joining import read_study
from latentia.tables.roles.layout import Layout
from latentia.tables.roles.names import parse_name
from latentia.tables.roles.parts import IDENTITIES, JOINED, Part
from latentia.tables.sources import Input, Source, inputs


class Table:
    """The columns in use, by role. `select` applies `--where`.

    Attributes
    ----------
    cells
        Each column, keyed as in `Part`. It is blank where a file lacks it.
    part, row
        For each row, its index into `parts` and its number there.
    ignored
        The roles that have a column, which the analysis does not use.
    """

    def __init__(self, source: Source, layout: Layout, options: ReadOptions) -> None:
        self.layout, self.reading = layout, Reading.check(options, layout.names)
        found, self.notices = inputs(source)
        self._paths = [str(item.content) for item in found if isinstance(item.content, Path)]
        self.parts, account = read_study(self._wanted(found), layout, self.reading)
        self.notices[:0] = account
        self.part = np.repeat(np.arange(len(self.parts)), [len(p.row) for p in self.parts])
        self.row = np.concatenate([part.row for part in self.parts])
        self.needed = max((part.header.form.needed for part in self.parts), key=len)
        keys = dict.fromkeys(key for part in self.parts for key in part.cells)
        self.cells = {k: _joined(self.parts, [p.cells.get(k) for p in self.parts]) for k in keys}
        for part in self.parts:
            part.cells = {}
        self.ignored: set[str] = set()
        self._index = np.arange(len(self.row))
        self._left_out: list[str] = []
        if self.reading.missing:
            for role in self.cells.keys() & layout.names.keys() - {*IDENTITIES, "trial"}:
                self.empty(role, Condition(role, "=", self.reading.missing).holds(self.cells[role]))

    def _wanted(self, found: list[Input]) -> list[Input]:
        """Apply `--where` to BIDS names, since the files of other tasks have other columns."""
        for condition in self.reading.where:
            values = [item.columns.get(condition.column) for item in found]
            met = condition.holds(np.array([value or "" for value in values], dtype=object))
            if None not in values and met.any() and not met.all():
                self.notices.append(
                    f"Left out {counted((~met).sum(), 'file')} by --where {condition}."
                )
                found = [item for item, kept in zip(found, met, strict=True) if kept]
        return found

    def __len__(self) -> int:
        return len(self.row)

    def __contains__(self, role: str) -> bool:
        return role in self.cells

    @property
    def name(self) -> str:
        """What to call the whole input in a message."""
        return "The input" if self.several_files else self.parts[0].name

    @cached_property
    def several_files(self) -> bool:
        """Whether the rows come from more than one file or sheet."""
        return not all(part.continues for part in self.parts[1:])

    @property
    def file(self) -> Integers:
        """For each row, a number for its file or sheet, which may have several parts."""
        return np.cumsum([not part.continues for part in self.parts])[self.part] - 1

    def unused(self, name: str) -> Cells:
        """Return a column that has no role. It is blank where it has too many values to be kept."""
        pieces = [part.unused[name]() if name in part.unused else None for part in self.parts]
        return _joined(self.parts, pieces)[self._index]

    def unused_columns(self, names: Iterable[str] = ()) -> dict[str, Factor]:
        """Return the columns that have no role, and several values that could be labels."""
        found = {}
        for name in names or dict.fromkeys(name for part in self.parts for name in part.unused):
            if name == JOINED and not any(part.continues for part in self.parts):
                continue
            cells = self.unused(name)
            if 1 < len(pd.unique(cells)) <= max(len(cells) / 2, 10):
                found[name] = Factor.of(cells)
        return found

    def merges(self, name: str) -> bool:
        """Tell whether `--merge` names a column."""
        return any(parse_name(name).key == parse_name(own).key for own in self.reading.merge)

    def spans(self) -> Iterator[tuple[Part, slice]]:
        """Yield each file that has rows, with those rows."""
        bounds = np.searchsorted(self.part, np.arange(len(self.parts) + 1)).tolist()
        for part, (start, stop) in zip(self.parts, pairwise(bounds), strict=True):
            if stop > start:
                yield part, slice(start, stop)

    def column_for(self, option: str, name: str) -> Cells:
        """Return the column that `--by` or `--where` names."""
        for key in (f"{option}:{name}", name.casefold()):
            if key in self:
                return self.cells[key]
        raise DataError(f"{self.name} has no column {quoted(name)} for --{option}. Check the name.")

    def role_of(self, option: str, name: str) -> str:
        """Return the role of the column that `--by` or `--where` names, or "" if it has none."""
        names = self.parts[0].names
        if (column := names.get(f"{option}:{name}")) is None:
            return name.casefold()
        return next((key for key, own in names.items() if own == column and ":" not in key), "")

    def empty(self, role: str, rows: Mask) -> None:
        """Blank some cells of a column."""
        cells = self.cells[role]
        self.cells[role] = np.where(rows, "" if cells.dtype == object else np.nan, cells)

    def leave_out(self, rows: Mask, reason: str) -> None:
        """Drop rows and say so; `reason` completes "Left out 3 rows"."""
        if not rows.any():
            return
        self._left_out.append(f"{counted(rows.sum(), 'row')} {reason}")
        self.notices.append(f"Left out {self._left_out[-1]} ({self.example(rows)}).")
        keep = ~rows
        self.part, self.row, self._index = self.part[keep], self.row[keep], self._index[keep]
        self.cells = {key: cells[keep] for key, cells in self.cells.items()}

    def place(self, index: int) -> str:
        """Name the file and row of a row."""
        return f"{self.parts[self.part[index]].name}, row {self.row[index]}"

    def example(self, rows: Mask) -> str:
        """Point to the first of some rows."""
        first = int(rows.argmax())
        place = self.place(first) if self.several_files else f"row {self.row[first]}"
        return f"first: {place}" if rows.sum() > 1 else place

    def refuse(self, rows: Mask, role: str, problem: str) -> None:
        """Stop at the first of `rows`, if any; `problem` follows the cell and ends in a remedy."""
        if rows.any():
            self.refuse_cell(int(rows.argmax()), role, problem, int(rows.sum()) - 1)

    def refuse_cell(self, index: int, role: str, problem: str, others: int = 0) -> NoReturn:
        """Stop at one cell, naming its file, row and column."""
        column = self.parts[self.part[index]].names.get(role, role)
        cell = text(self.cells[role][index])
        raise DataError(
            f"{self.place(index)}, column {quoted(column)}: "
            f"{quoted(cell) if cell.strip() else 'an empty cell'} {problem}"
            + (f" The same goes for {counted(others, 'more row')}." if others else "")
        )

    def require_rows(self) -> None:
        """Refuse a table with no rows left, saying where they went."""
        if not len(self):
            cause = "only column names. Add the trials under them"
            if self._left_out:
                cause = f"only {' and '.join(self._left_out)}. Check --column and --where"
            raise DataError(f"{self.name} has no trials, {cause}.")

    def dataset[Data](
        self, groups: Sequence[tuple[Labels, Data]], unit: str = "", lag: float = 0.0
    ) -> Dataset[Data]:
        """Return the groups with the account of how they were read."""
        used = {part.name for part, _ in self.spans()}
        if self.several_files and (unused := [p.name for p in self.parts if p.name not in used]):
            self.notices.append(f"No trials came from {listing([Path(n).name for n in unused])}.")
        return Dataset(
            tuple(groups),
            tuple(dict.fromkeys(self.notices)),
            tuple(self._paths),
            self.reading.settings(),
            unit,
            {
                role: parse_name(name).text
                for part in reversed(self.parts)
                for role, name in part.names.items()
                if ":" not in role and role not in self.ignored
            },
            lag,
        )

    def meets(self, condition: Condition) -> Mask:
        """Tell which rows meet a `--where`; refuse one that none does."""
        cells = self.column_for("where", condition.column)
        if self.reading.labels == "merge" and condition.relation in ("=", "!="):
            wanted = set(map(spelling, condition.values))
            alike = (cell for cell in distinct(cells)[1] if spelling(label(cell)) in wanted)
            condition = condition._replace(values=tuple(dict.fromkeys((*condition.values, *alike))))
        met = condition.holds(cells)
        if len(met) and not met.any():
            raise DataError(
                f"{self.name} has no row with {condition}. Change --where; that column "
                f"holds {listing(distinct(cells)[1])}."
            )
        return met

    def select(self, spare: str | None = None) -> None:
        """Leave out the rows that fail `--where`, except those marked in the column `spare`."""
        for condition in self.reading.where:
            met = self.meets(condition)
            if met.all() and condition.column not in self.parts[0].origin.columns:
                self.notices.append(f"--where {condition} leaves out no rows.")
            self.leave_out(~(met | self.cells[spare] if spare else met), f"by --where {condition}")


def _joined(parts: list[Part], found: list[Cells | None]) -> Cells:
    columns = [
        np.full(len(part.row), "", dtype=object) if cells is None else cells
        for part, cells in zip(parts, found, strict=True)
    ]
    if len({column.dtype for column in columns}) > 1:
        columns = [as_strings(column) for column in columns]
    return np.concatenate(columns)
