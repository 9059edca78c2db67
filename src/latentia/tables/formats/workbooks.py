"""The sheets of xlsx, xls and ods files."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial, reduce
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from latentia.errors import DataError
from latentia.tables import limits
from latentia.tables.formats.grid import Grid, Row

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_ODS_TAG = re.compile(rb"<table:(?:covered-)?(table|table-row|table-cell)(?=[\s/>])([^>]*)>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d{1,18})"')


def workbook_grids(data: bytes, name: str) -> list[Grid]:
    """Return a grid for each sheet, which is loaded once its rows are asked for."""
    with _opening(name):
        is_ods = data.startswith(b"PK") and "content.xml" in _checked_members(data, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))

    @lru_cache(maxsize=1)
    def sheet(title: str) -> CalamineSheet:
        with _opening(name):
            return book.get_sheet_by_name(title, load_merged_cells=not is_ods)

    def rows(title: str, first: int) -> Iterator[Row]:
        return islice(_rows(sheet(title), merges=not is_ods), first, None)

    titles = (s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet)
    return [Grid(title, partial(rows, title)) for title in titles]


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        yield
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise DataError(
            f"{name} is not a workbook that can be opened ({error}). Save it again as xlsx or "
            "CSV, without a password; if it is a zip archive, unpack it."
        ) from error


def _rows(sheet: CalamineSheet, merges: bool) -> Iterator[Row]:
    """Yield a sheet's rows. A cell that is merged downwards counts for each row that it covers."""
    if sheet.start is None:
        return
    starting = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        starting[top].append((left - sheet.start[1], bottom))
    covering: list[tuple[int, int, object]] = []
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows):
        covering = [merge for merge in covering if merge[1] >= number]
        for column, _, value in covering:
            row[column] = value
        covering += [(c, end, row[c]) for c, end in starting.get(number, ()) if 0 <= c < len(row)]
        yield row


def _checked_members(data: bytes, name: str) -> list[str]:
    """List the files in a zipped workbook, refusing one that would take too much memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.UNPACKED_BYTES.check(sum(part.file_size for part in archive.infolist()), name)
        for part in archive.namelist():
            if part.startswith("xl/worksheets/") and part.endswith(".xml"):
                limits.SHEET_CELLS.check(_xlsx_extent(archive.read(part)), name)
            elif part == "content.xml":
                limits.SHEET_CELLS.check(_ods_extent(archive.read(part)), name)
        return archive.namelist()


def _xlsx_extent(sheet: bytes) -> int:
    """Count the cells up to the farthest filled one, since each of them takes memory."""
    columns, last_row = set(), b"0"
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        last_row = cell[2]
    widths = (reduce(lambda n, letter: 26 * n + letter - 64, column, 0) for column in columns)
    return max(widths, default=0) * int(last_row)


def _ods_extent(content: bytes) -> int:
    """Count the same over all sheets of an ods file, in which rows and cells may repeat."""
    total = height = width = row = column = 0
    for tag in _ODS_TAG.finditer(content):
        repeats = int(found[1]) if (found := _ODS_REPEATS.search(tag[2])) else 1
        if tag[1] == b"table":
            total, height, width, row = total + height * width, 0, 0, 0
        elif tag[1] == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value-type" in tag[2]:
                height, width = row, max(width, column)
    return total + height * width
