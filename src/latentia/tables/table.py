"""The rows of every input as one table that remembers where each came from."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NoReturn, TypeVar

import numpy as np
from tqdm import tqdm

from latentia.arrays import Mask
from latentia.errors import DataError
from latentia.results import Labels
from latentia.tables import limits
from latentia.tables.cells import Cells, as_strings, counted, distinct, listing, quoted, text
from latentia.tables.dataset import Dataset
from latentia.tables.extraction import Part, extract
from latentia.tables.headers import Layout, name_and_unit
from latentia.tables.options import Condition, Reading, ReadOptions
from latentia.tables.sources import Input, Source, inputs

_Data = TypeVar("_Data")


class Table:
    """The columns in use, by role. `select` applies `--where`.

    Attributes
    ----------
    cells
        Each column, keyed as in `Part`. It is blank where a file lacks it.
    part, row
        For each row, its index into `parts` and its number there.
    """

    def __init__(self, source: Source, layout: Layout, options: ReadOptions) -> None:
        self.reading = Reading.check(options, layout.names)
        self.parts = _read_parts(inputs(source), layout, self.reading)
        self.part = np.repeat(np.arange(len(self.parts)), [len(p.row) for p in self.parts])
        self.row = np.concatenate([part.row for part in self.parts])
        self.notices = _account(self.parts, layout)
        self.needed = self.parts[0].needed
        for part in self.parts:
            _label_from_name(part, self.notices)
        keys = dict.fromkeys(key for part in self.parts for key in part.cells)
        self.cells = {key: _joined(self.parts, key) for key in keys}
        for part in self.parts:
            part.cells = {}
        self.unused: set[str] = set()
        self._left_out: list[str] = []

    def __len__(self) -> int:
        return len(self.row)

    def __contains__(self, role: str) -> bool:
        return role in self.cells

    @property
    def name(self) -> str:
        """What to call the whole input in a message."""
        return self.parts[0].name if len(self.parts) == 1 else "The input"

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
        self.part, self.row = self.part[keep], self.row[keep]
        self.cells = {key: cells[keep] for key, cells in self.cells.items()}

    def place(self, index: int) -> str:
        """Name the file and row of a row."""
        return f"{self.parts[self.part[index]].name}, row {self.row[index]}"

    def example(self, rows: Mask) -> str:
        """Point to the first of some rows."""
        first = int(rows.argmax())
        place = self.place(first) if len(self.parts) > 1 else f"row {self.row[first]}"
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

    def dataset(self, groups: Sequence[tuple[Labels, _Data]], unit: str = "") -> Dataset[_Data]:
        """Return the groups with the account of how they were read."""
        used = set(self.part.tolist()) if len(self.parts) > 1 else {0}
        if unused := [part.name for i, part in enumerate(self.parts) if i not in used]:
            self.notices.append(f"No trials came from {listing(unused)}.")
        paths = [p.origin.name for p in self.parts if p.origin.is_file]
        return Dataset(
            tuple(groups),
            tuple(dict.fromkeys(self.notices)),
            tuple(dict.fromkeys(paths)),
            self.reading.settings(),
            unit,
            {
                role: name_and_unit(name)[0]
                for part in reversed(self.parts)
                for role, name in part.names.items()
                if ":" not in role and role not in self.unused
            },
        )

    def meets(self, condition: Condition) -> Mask:
        """Tell which rows meet a `--where`; refuse one that none does."""
        cells = self.column_for("where", condition.column)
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
            if met.all():
                self.notices.append(f"--where {condition} leaves out no rows.")
            self.leave_out(~(met | self.cells[spare] if spare else met), f"by --where {condition}")


def _read_parts(found: list[Input], layout: Layout, reading: Reading) -> list[Part]:
    parts: list[Part] = []
    rows = 0
    if len(found) > 1:
        found = tqdm(found, "Reading", unit=" files", delay=2, leave=False, disable=None)
    for item in found:
        for part in extract(item, layout, reading):
            rows += len(part.row)
            limits.ROWS.check(rows, "The input")
            parts.append(part)
            if part.needed != parts[0].needed:
                raise DataError(
                    f"{parts[0].name} has {' and '.join(parts[0].needed)} columns, but {part.name} "
                    f"has {' and '.join(part.needed)}. Name them alike, or analyse them apart."
                )
    return parts


def _account(parts: list[Part], layout: Layout) -> list[str]:
    """Say which column took which role, once for all the files that agree."""
    alike: dict[str, list[Part]] = {}
    for part in parts:
        roles = ", ".join(
            role if part.names[role] == role else f"{role} from {quoted(part.names[role])}"
            for role in layout.names
            if role in part.names
        )
        alike.setdefault(roles, []).append(part)
    return [
        f"Read {counted(sum(len(part.row) for part in same), 'row')} of {same[0].name}"
        + (f" and {counted(len(same) - 1, 'other')}" if len(same) > 1 else "")
        + f": {roles}."
        for roles, same in alike.items()
    ] + [notice for part in parts for notice in part.notices]


def _label_from_name(part: Part, notices: list[str]) -> None:
    """Where a file has no subject or session of its own, use the one that its name gives."""
    for role, implied in (("subject", part.origin.subject), ("session", part.origin.session)):
        if role in part.cells and not any(value.strip() for value in distinct(part.cells[role])[1]):
            del part.cells[role], part.names[role]
            notices.append(f"The {role} column of {part.name} is empty, so it is not used.")
        if implied and role not in part.cells:
            part.cells[role] = np.full(len(part.row), implied, dtype=object)
            notices.append(
                f"The {role} is the name of the file or sheet, where no column gives it."
            )


def _joined(parts: list[Part], key: str) -> Cells:
    columns = [part.cells.get(key, np.full(len(part.row), "", dtype=object)) for part in parts]
    if len({column.dtype for column in columns}) > 1:
        columns = [as_strings(column) for column in columns]
    return np.concatenate(columns)
