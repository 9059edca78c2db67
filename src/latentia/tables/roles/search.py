"""Finding the trials in a file: the sheet or variable, the separator, and the header's row."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

import pandas as pd

from latentia.errors import DataError
from latentia.tables import limits
from latentia.tables.cells import is_number, listing, quoted, text
from latentia.tables.formats.delimited import SEPARATORS
from latentia.tables.formats.grid import TITLE_ROWS, Grid, NotATable
from latentia.tables.formats.nested import TOP
from latentia.tables.roles.header import Header

HeaderReader = Callable[..., Header]


class Found(NamedTuple):
    """A table: its trials start at the row with the index `start`, below the rows `above`."""

    place: str
    grid: Grid
    header: Header
    start: int = 0
    above: tuple[list[str], ...] = ()


def find_tables(
    grids: Iterable[Grid], name: str, read_header: HeaderReader, sheet: str | None
) -> list[Found]:
    """Return the tables that `sheet` names, or else the only one that has the columns needed."""
    rivals = {title: list(same) for title, same in groupby(grids, lambda grid: grid.title)}
    found = []
    for title in _chosen(list(rivals), sheet, name):
        place = f"{name}, {quoted(title)}" if len(rivals) > 1 and title != TOP else name
        if best := _best(rivals[title], place, read_header):
            found.append(best)
    if not found:
        raise NotATable(f"{name} is empty, or holds no table. It needs a row for each trial.")
    complete = [table for table in found if table.header.complete]
    if sheet is not None and complete:
        return found
    # Positions fit any table, so they are meant for one that has no names.
    complete = [table for table in complete if not table.header.named] or complete
    if len(complete) > 1:
        raise DataError(
            f"{name} has trials in {listing([table.grid.title for table in complete])}. "
            "Choose one with --sheet NAME, or read each with --sheet all."
        )
    if complete:
        return complete
    best = max(found, key=lambda table: table.header.likeness)
    if others := [table.grid.title for table in found if table is not best]:
        note = f"{best.grid.note} The file also holds {listing(others)}; --sheet NAME chooses one."
        best = best._replace(grid=best.grid._replace(note=note.strip()))
    return [best]


def _chosen(titles: list[str], sheet: str | None, name: str) -> list[str]:
    if sheet is None or titles in ([""], [TOP]):
        return titles
    if named := [t for t in titles if t.strip().casefold() == sheet.strip().casefold()]:
        return named
    if sheet == "all":
        return titles
    if sheet.isdecimal() and 1 <= int(sheet) <= len(titles):
        return [titles[int(sheet) - 1]]
    raise DataError(f"{name} has no sheet {quoted(sheet)}. Give --sheet one of {listing(titles)}.")


def _best(rivals: list[Grid], place: str, read_header: HeaderReader) -> Found | None:
    found = []
    for grid in rivals:
        if table := _locate(grid, place, read_header):
            header = table.header
            if header.complete and header.named and header.width > 1:
                return table
            found.append(table)
    return max(found, key=_merit, default=None)


def _merit(table: Found) -> tuple[object, ...]:
    return table.header.likeness, table.header.width > 1, -SEPARATORS.find(table.grid.separator)


def _locate(grid: Grid, place: str, read_header: HeaderReader) -> Found | None:
    if isinstance(frame := grid.content, pd.DataFrame):
        limits.ROWS.check(len(frame), place)
        if levels := [n for n in frame.index.names if n is not None and n not in frame.columns]:
            frame = frame.reset_index(levels)
        grid = grid._replace(content=frame, names=[text(name) for name in frame.columns.tolist()])
    if grid.names is not None:
        limits.COLUMNS.check(len(grid.names), place)
        header = read_header(grid.names, shared=grid.shared)
        return Found(place, grid, header) if grid.names else None
    seen: list[list[str]] = []
    best: Found | None = None
    for row in _first_rows(grid, place):
        seen.append(row)
        header = read_header(row)
        if any(row) and (best is None or header.likeness > best.header.likeness):
            best = Found(place, grid, header, len(seen), tuple(seen))
        if (bare := _by_position(row, read_header)) and _is_trial(row, bare, grid, place):
            if best and best.header.complete and best.start < len(seen):
                break
            width = max(map(len, islice(_first_rows(grid, place), len(seen) - 1, None)))
            return Found(place, grid, read_header([""] * width), len(seen) - 1)
        if best and best.header.complete and len(seen) > best.start + 2:
            break
    if best is None or not any(best.header.names[: best.header.width]):
        return None
    # A title that mentions the columns, split at its spaces, has no rows of its width under it.
    under = next(filter(None, seen[best.start :]), None)
    aligned = under is None or len(under) - best.header.width in (0, 1)
    return best if aligned or grid.separator != " " else None


def _first_rows(grid: Grid, place: str) -> Iterator[list[str]]:
    for row in islice(grid.preview() if grid.preview else grid.content(0), TITLE_ROWS):
        limits.COLUMNS.check(len(row), place)
        yield [text(cell) for cell in row]


def _by_position(row: list[str], read_header: HeaderReader) -> Header | None:
    """Return a header without names, if positions give it every column that is needed."""
    if len(row) > 2 and row == [str(number) for number in range(len(row))]:
        return None  # the names that pandas gives to columns that have none
    header = read_header([""] * len(row))
    return header if header.complete else None


def _is_trial(row: list[str], header: Header, grid: Grid, place: str) -> bool:
    """Tell a trial from a row of names: it has a number, or a word that other rows have too."""
    columns = [header.candidates[role][0] for role in header.form.needed]
    if any(is_number(row[index]) for index in columns if index < len(row)):
        return True
    first = columns[0]
    others = (other for other in _first_rows(grid, place) if other != row)
    return bool(row[first]) and any(other[first : first + 1] == [row[first]] for other in others)
