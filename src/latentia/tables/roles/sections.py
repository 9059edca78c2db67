"""Reading the rows under a header into columns. A second header starts another section."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from operator import itemgetter

import numpy as np
import pandas as pd
from tqdm import tqdm

from latentia.arrays import Integers
from latentia.errors import DataError
from latentia.tables import limits
from latentia.tables.cells import Cells, as_strings, distinct, text
from latentia.tables.formats.grid import TITLE_ROWS, Row
from latentia.tables.roles.header import Header
from latentia.tables.roles.search import Found, HeaderReader

_CHUNK_CELLS, _FEWEST_ROWS = 100_000, 200
_LAST_ROWS = 20


@dataclass
class Section:
    """The rows under one header, without empty ones.

    Attributes
    ----------
    row
        Each row's number, as a spreadsheet shows it.
    columns
        The columns that were asked for, by index.
    labels
        For each other column with few enough values to be labels, a function that returns it.
    unnamed
        The other columns that hold data and have no name.
    last
        The last rows, whole.
    """

    header: Header
    row: Integers
    columns: dict[int, Cells]
    labels: dict[int, Callable[[], Cells]]
    unnamed: set[int] = field(default_factory=set)
    last: list[list[str]] = field(default_factory=list)


def read_sections(
    found: Found, read_header: HeaderReader, wanted: Callable[[Header], Collection[int]]
) -> Iterator[Section]:
    """Yield each section, with the columns that `wanted` picks from its header."""
    if isinstance(found.grid.content, pd.DataFrame):
        yield _frame_section(found.grid.content, found.header, wanted(found.header))
        return
    limits.ROWS.check(found.grid.length, found.place)
    header = found.header
    body = _Body(found, header, wanted(header), found.start + 1)
    for chunk in _chunks(found):
        start = 0
        for index in _like_the_header(chunk, found):
            header = read_header([text(cell) for cell in chunk[index]])
            if header.complete and header.named and (body.filled or index > start):
                body.add(chunk[start:index])
                yield body.section()
                body, start = _Body(found, header, wanted(header), body.next_row + 1), index + 1
        body.add(chunk[start:])
    yield body.section()


def _like_the_header(chunk: list[Row], found: Found) -> list[int]:
    """Return the rows that repeat the name of a needed column."""
    if not found.above:
        return []
    header = found.header
    columns = (header.candidates[role][0] for role in header.form.needed)
    written = [found.above[-1][index] for index in columns if index < header.width]
    names = {style(n) for n in written if n for style in (str, str.lower, str.upper, str.title)}
    rows = chunk if found.grid.separator else (map(str, row) for row in chunk)
    return [index for index, row in enumerate(rows) if not names.isdisjoint(row)]


def _frame_section(frame: pd.DataFrame, header: Header, wanted: Collection[int]) -> Section:
    def column(index: int) -> Cells:
        cells = frame.iloc[:, index]
        if cells.dtype == np.float32:  # widened by way of its digits, so that 0.1 stays 0.1
            return cells.to_numpy().astype(str).astype(np.float64)
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf":
            return cells.to_numpy()
        if cells.dtype == object:
            return np.array([text(cell) for cell in cells.tolist()], dtype=object)
        codes, values = cells.factorize(use_na_sentinel=False)
        return np.array([text(cell) for cell in values.tolist()], dtype=object)[codes]

    others = [index for index in range(header.width) if index not in wanted]
    return Section(
        header,
        np.arange(1, len(frame) + 1),
        {index: column(index) for index in wanted},
        {index: partial(column, index) for index in others},
        {i for i in others if not header.names[i] and frame.iloc[:, i].notna().any()},
    )


def _chunks(found: Found) -> Iterator[list[Row]]:
    """Yield a few rows at a time, so that unused columns never fill the memory."""
    rows = found.grid.content(found.start)
    if found.grid.separator and found.above:
        rows = _without_row_names(rows, found.header.width)
    size = max(_FEWEST_ROWS, _CHUNK_CELLS // found.header.width)
    with tqdm(desc="Reading", unit=" rows", delay=2, leave=False, disable=None) as progress:
        while chunk := list(islice(rows, size)):
            progress.update(len(chunk))
            yield chunk


def _without_row_names(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """Drop the first cell of each row where R's `write.table` gave it no heading."""
    start = list(islice(rows, TITLE_ROWS))
    filled = [row for row in start if any(map(str.strip, row))]
    named = (
        all(len(row) == width + 1 for row in filled)
        and any(row[-1].strip() for row in filled)
        and len({row[0] for row in filled}) == len(filled)
    )
    rows = chain(start, rows)
    return (row[1:] for row in rows) if named else rows


class _Body:
    """A section while its rows come in."""

    def __init__(self, found: Found, header: Header, wanted: Collection[int], first: int) -> None:
        self._place, self._is_text = found.place, bool(found.grid.separator)
        self._header, self.next_row, self.filled = header, first, 0
        self._rows: list[Integers] = [np.empty(0, dtype=np.intp)]
        self._columns = {index: [np.empty(0, dtype=object)] for index in wanted}
        self._labels: dict[int, list[tuple[Integers, list[str]]]] = {
            index: [] for index in range(header.width) if index not in wanted
        }
        self._unnamed: set[int] = set()
        self._last: list[Row] = []

    def add(self, chunk: list[Row]) -> None:
        numbers = np.arange(self.next_row, self.next_row + len(chunk))
        self.next_row += len(chunk)
        limits.ROWS.check(self.next_row - TITLE_ROWS, self._place)
        if set(map(len, chunk)) != {self._header.width}:
            chunk = list(map(self._fitted, chunk, numbers.tolist(), strict=True))
        filled = list(map(any if self._is_text else _has_content, chunk))
        if not all(filled):
            chunk = [row for row, kept in zip(chunk, filled, strict=True) if kept]
        self._rows.append(numbers[np.array(filled, dtype=bool)])
        self.filled += len(chunk)
        self._last = (self._last + chunk[-_LAST_ROWS:])[-_LAST_ROWS:]
        for index, pieces in self._columns.items():
            pieces.append(as_strings(self._cells(chunk, index)))
        for index in list(self._labels):
            codes, values = distinct(self._cells(chunk, index))
            if not self._header.names[index] and any(map(str.strip, values)):
                self._unnamed.add(index)
            if len(values) > max(_FEWEST_ROWS, len(chunk)) // 2:
                del self._labels[index]
            else:
                self._labels[index].append((codes.astype(np.min_scalar_type(len(values))), values))

    def section(self) -> Section:
        return Section(
            self._header,
            np.concatenate(self._rows),
            {index: np.concatenate(pieces) for index, pieces in self._columns.items()},
            {index: partial(_decoded, pieces) for index, pieces in self._labels.items()},
            self._unnamed,
            [[text(cell) for cell in row] for row in self._last],
        )

    def _cells(self, chunk: list[Row], index: int) -> Cells:
        values = map(itemgetter(index), chunk)
        return np.fromiter(values if self._is_text else map(text, values), object, len(chunk))

    def _fitted(self, row: Row, number: int) -> Row:
        width = self._header.width
        if len(row) == 1 and text(row[0]).startswith(("#", "\x1a")):  # a comment, or DOS's end
            row = []
        if any(text(cell).strip() for cell in row[width:]):
            raise DataError(
                f"{self._place}, row {number}: there are {len(row)} cells under {width} column "
                "names. Put quotes around cells that hold the separator, such as decimal commas, "
                "or name every column."
            )
        return [*row[:width], *[""] * (width - len(row))]


def _has_content(row: Row) -> bool:
    return any(map(text, row))


def _decoded(pieces: list[tuple[Integers, list[str]]]) -> Cells:
    return np.concatenate([np.array(values, dtype=object)[codes] for codes, values in pieces])
