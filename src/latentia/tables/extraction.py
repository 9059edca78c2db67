"""Taking the columns in use out of one file or DataFrame."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from operator import itemgetter

import numpy as np
import pandas as pd
from tqdm import tqdm

from latentia.arrays import Integers
from latentia.errors import DataError
from latentia.tables import limits
from latentia.tables.cells import Cells, as_strings, counted, label, listing, quoted, text, word
from latentia.tables.grids import Grid, HeaderReader, Row, delimited_grid
from latentia.tables.headers import BLOCKS, UNITS, Header, Layout, split_name
from latentia.tables.options import Reading
from latentia.tables.records import is_json, json_grid
from latentia.tables.sources import Input, read_bytes

_CHUNK_CELLS = 100_000
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?")


@dataclass
class Part:
    """The columns in use of one file, sheet or DataFrame.

    `cells`, `names` and `units` are keyed by role, and by `by:NAME`, `where:NAME`,
    `block:NAME` and `other:NAME` for the other columns kept.
    `row` numbers the rows as a spreadsheet would.
    """

    name: str
    origin: Input
    needed: tuple[str, ...]
    row: Integers
    cells: dict[str, Cells] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def extract(item: Input, layout: Layout, reading: Reading) -> Iterator[Part]:
    """Yield the table in an input, or one for each sheet that was asked for."""
    read_header = partial(Header, layout=layout, chosen=reading.column)
    if isinstance(item.content, pd.DataFrame):
        frame = item.content
        limits.ROWS.check(len(frame), item.name)
        limits.COLUMNS.check(frame.shape[1], item.name)
        if levels := [n for n in frame.index.names if n is not None and n not in frame.columns]:
            frame = frame.reset_index(levels)
        header = read_header([text(name) for name in frame.columns.tolist()])
        wanted = _wanted(header, item.name, layout, reading)
        columns = {i: _frame_column(frame.iloc[:, i]) for i in set().union(*wanted.values())}
        part = Part(item.name, item, header.form.needed, np.arange(1, len(frame) + 1))
        yield _fill(part, header, wanted, columns, layout)
        return
    grids = _grids(read_bytes(item.content, item.name), item.name, read_header, reading.sheet)
    if not grids:
        raise DataError(f"{item.name} is empty. It needs a row of column names, then the trials.")
    for grid in grids:
        wanted = _wanted(grid.header, grid.name, layout, reading)
        row, columns, notices = _collect(grid, sorted(set().union(*wanted.values())))
        origin = item
        if len(grids) > 1:
            origin = item._replace(subject=f"{item.subject} {grid.sheet}".strip())
        part = Part(grid.name, origin, grid.header.form.needed, row, notices=notices)
        yield _fill(part, grid.header, wanted, columns, layout)


def _grids(data: bytes, name: str, read_header: HeaderReader, sheet: str | None) -> list[Grid]:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from latentia.tables.workbooks import workbook_grids

        return workbook_grids(data, name, read_header, sheet)
    grid = (json_grid if is_json(data, name) else delimited_grid)(data, name, read_header)
    return [grid] if grid else []


def _wanted(header: Header, place: str, layout: Layout, reading: Reading) -> dict[str, list[int]]:
    """Return the candidate columns of each role, and of each name in `--by` and `--where`."""
    roles = header.roles(place)
    wanted = dict(roles)
    for option, names in (("by", reading.by), ("where", [c.column for c in reading.where])):
        for name in names:
            role = name.casefold()
            in_role = roles.get(role, [])
            found = (
                in_role if role in reading.column and in_role else header.called(name) or in_role
            )
            if found:
                wanted[f"{option}:{name}"] = found
            elif role not in ("subject", "session"):  # which a file's name may supply
                raise header.absent(place, name, f"--{option}")
    taken = set().union(*roles.values())
    if layout.keep_others:
        others = ((i, name) for i, name in enumerate(header.names) if name and i not in taken)
        wanted |= {f"other:{name}": [i] for i, name in others}
    if "trial" in roles:
        wanted |= {f"block:{header.names[i]}": [i] for i in header.suggested(BLOCKS, taken)}
    return wanted


def _frame_column(column: pd.Series) -> Cells:
    if column.dtype == np.float32:  # widened by way of its digits, so that 0.1 stays 0.1
        return column.to_numpy().astype(str).astype(np.float64)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.to_numpy()
    return np.array([text(cell) for cell in column.tolist()], dtype=object)


def _collect(grid: Grid, indices: list[int]) -> tuple[Integers, dict[int, Cells], list[str]]:
    """Read a few rows at a time, so that unused columns never fill the memory."""
    width = len(grid.header.names)
    pieces: dict[int, list[Cells]] = {i: [np.empty(0, dtype=object)] for i in indices}
    filled: list[bool] = []
    last: list[Row] = []
    for chunk in _chunks(grid):
        if set(map(len, chunk)) != {width}:
            start = grid.first_row + len(filled)
            chunk = [_fitted(row, width, grid.name, n) for n, row in enumerate(chunk, start)]
        has_content: Callable[[Row], bool] = any if grid.all_text else _has_content
        filled += map(has_content, chunk)
        limits.ROWS.check(len(filled), grid.name)
        last = (last + list(filter(has_content, chunk)))[-2:]
        for index, column in pieces.items():
            values = map(itemgetter(index), chunk)
            strings = values if grid.all_text else map(text, values)
            column.append(as_strings(np.fromiter(strings, object, len(chunk))))
    columns = {index: np.concatenate(column) for index, column in pieces.items()}
    keep = np.array(filled, dtype=bool)
    notices = []
    if _ends_in_summary(last):
        position = np.flatnonzero(keep)[-1]
        keep[position] = False
        notices.append(f"Left out row {grid.first_row + position} of {grid.name}, a summary.")
    repeats = keep.copy()
    for index, cells in columns.items():
        name = grid.header.names[index]
        repeats[repeats] = [cell.strip(" \ufeff") == name for cell in cells[repeats]]
    if repeats.any():
        keep &= ~repeats
        notices.append(f"Left out {counted(repeats.sum(), 'repeated header')} in {grid.name}.")
    kept = {index: cells[keep] for index, cells in columns.items()}
    return grid.first_row + np.flatnonzero(keep), kept, notices


def _chunks(grid: Grid) -> Iterator[list[Row]]:
    size = max(1, _CHUNK_CELLS // len(grid.header.names))
    with tqdm(desc="Reading", unit=" rows", delay=2, leave=False, disable=None) as progress:
        while chunk := list(islice(grid.rows, size)):
            progress.update(len(chunk))
            yield chunk


def _has_content(row: Row) -> bool:
    return any(cell is not None and cell != "" for cell in row)


def _fitted(row: Row, width: int, name: str, number: int) -> Row:
    if len(row) == 1 and text(row[0]).startswith(("#", "\x1a")):  # a comment, or DOS's end mark
        row = []
    if any(text(cell).strip() for cell in row[width:]):
        raise DataError(
            f"{name}, row {number}: there are {len(row)} cells under {width} column names. Put "
            "quotes around cells that hold the separator, such as decimal commas, or name "
            "every column."
        )
    return [*row[:width], *[""] * (width - len(row))]


def _ends_in_summary(last: Sequence[Row]) -> bool:
    if len(last) < 2:
        return False
    index, cell = next((i, text(cell)) for i, cell in enumerate(last[1]) if text(cell))
    return bool(_SUMMARY.fullmatch(word(cell))) and cell != last[0][index]


def _fill(
    part: Part,
    header: Header,
    wanted: dict[str, list[int]],
    columns: dict[int, Cells],
    layout: Layout,
) -> Part:
    """Give each role its one column. Several candidates are fine if they say the same."""
    for key, indices in wanted.items():
        filled = [i for i in indices if len(indices) == 1 or (columns[i] != "").any()] or indices
        first = filled[0]
        if not all(
            np.array_equal(as_strings(columns[first]), as_strings(columns[i])) for i in filled[1:]
        ):
            names = [header.names[i] for i in filled]
            problem = f"{part.name}: the columns {listing(names)} could each be"
            if len(set(names)) < len(names):
                problem += f" {key.rpartition(':')[2]}. Rename or delete all but one."
            elif key in layout.names:
                problem += f" the {key}. Choose one with --column {key}=NAME."
            else:
                problem += f" {quoted(key.partition(':')[2])}. Spell the name exactly."
            if key not in layout.dispensable:
                raise DataError(problem)
            part.notices.append(f"{problem} Until then none is used.")
            continue
        part.cells[key] = columns[first]
        part.names[key] = header.names[first]
        part.units[key] = split_name(header.names[first])[1]
    if part.names.get("subject", "").casefold() == "id" and _numbers_rows(part.cells["subject"]):
        del part.cells["subject"], part.names["subject"]
    _take_units_row(part, layout)
    return part


def _numbers_rows(cells: Cells) -> bool:
    """Tell a database's row identifier from a subject's."""
    return len(cells) >= 10 and len(pd.unique(cells)) == len(cells)


def _take_units_row(part: Part, layout: Layout) -> None:
    """Read a first row such as `,s,,ms` as part of the header."""
    if not len(part.row):
        return
    first = {
        role: label(text(cells[0])).strip("()[]").casefold()
        for role, cells in part.cells.items()
        if role in layout.names and role not in ("subject", "session", "run")
    }
    units = {role: UNITS[cell] for role, cell in first.items() if UNITS.get(cell)}
    if units and not any(re.fullmatch(r"[\d.,]+", cell) for cell in first.values()):
        part.units |= units
        part.notices.append(f"Read row {part.row[0]} of {part.name} as units.")
        part.row = part.row[1:]
        part.cells = {key: cells[1:] for key, cells in part.cells.items()}
