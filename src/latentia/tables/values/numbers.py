"""Columns of cells as numbers."""

import math
import re
from contextlib import suppress

import numpy as np

from latentia.arrays import Floats, Mask
from latentia.tables.cells import Cells, distinct, is_missing, word
from latentia.tables.table import Table

_THOUSANDS = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}\{mark}\d{{3}}") for mark in ",."}
_GROUPED = {
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{marks}'\u2019\s]\d{{3}})+(?:\{decimal}\d+)?")
    for decimal, marks in ((".", ","), (",", "."))
}
_DECIMAL_COMMA = re.compile(r"[+-]?[\d.'\s]*,\d+(?:e[+-]?\d+)?\s*%?")
_MARKS = {"comma": ",", "point": "."}


def numbers(table: Table, role: str, infinite: bool = False) -> Floats:
    """Return a column as numbers, NaN where it is blank; refuse any other cell."""
    values, percent = numbers_or_percentages(table, role, infinite)
    table.refuse(percent, role, f"is a percentage. Give the {role} as a plain number.")
    return values


def numbers_or_percentages(table: Table, role: str, infinite: bool = False) -> tuple[Floats, Mask]:
    """Return a column as numbers, and which of them were followed by a percent sign."""
    cells = table.cells[role]
    values = np.empty(len(cells))
    percent, bad = np.zeros((2, len(cells)), dtype=bool)
    for _, rows in table.spans():
        plain = _plain(cells[rows], table.reading.decimal)
        if plain is not None:
            values[rows] = plain
            continue
        codes, texts = distinct(cells[rows])
        words = [word(cell) for cell in texts]
        bare = [w.removesuffix("%").strip().replace("−", "-") for w in words]
        mark = _MARKS.get(table.reading.decimal or "") or _decimal_mark(table, role, rows, bare)
        parsed = np.array([_number(value, mark) for value in bare])
        values[rows] = parsed[codes]
        percent[rows] = np.array([w.endswith("%") for w in words])[codes]
        bad[rows] = (np.isnan(parsed) & ~np.array([is_missing(w) for w in words]))[codes]
    table.refuse(
        bad if infinite else bad | np.isinf(values),
        role,
        f"is not a number. Correct or empty the cell, or name another column with "
        f"--column {role}=NAME.",
    )
    return values, percent


def _plain(cells: Cells, decimal: str | None) -> Floats | None:
    """Convert a column in one step, unless it needs a closer look."""
    if cells.dtype != object:
        return cells.astype(np.float64)
    if decimal != "comma":
        with suppress(ValueError):
            values = np.where(cells == "", "nan", cells).astype(np.float64)
            if not (((values >= 100) & (values < 1000)).any() and (values < 100).any()):
                return values
    return None


def _number(value: str, mark: str) -> float:
    if _GROUPED[mark].fullmatch(value):
        value = re.sub(rf"[^\d+\-{mark}]", "", value)
    try:
        return float(value.replace(",", ".").replace("∞", "inf"))
    except ValueError:
        return math.nan


def _decimal_mark(table: Table, role: str, rows: slice, values: list[str]) -> str:
    """Work out a file's decimal mark, or refuse if a cell such as 1,250 stays open."""
    mark = "."
    if any(map(_shows_decimal_comma, values)):
        mark = ","
        settled = all(_GROUPED[","].fullmatch(value) for value in values if "." in value[:-1])
        doubtful = [] if settled else list(filter(_THOUSANDS["."].fullmatch, values))
    elif doubtful := list(filter(_THOUSANDS[","].fullmatch, values)):
        if any("," in value and "." in value for value in values):
            return "."
        others = (cells[rows] for key, cells in table.cells.items() if ":" not in key)
        if any(_shows_decimal_comma(word(v)) for cells in others for v in distinct(cells)[1]):
            return ","
    else:
        # 850, 990 and 1.250 together are probably 1250, written with a point for thousands.
        whole = [int(value) for value in values if value.isdecimal() and len(value) < 20]
        pointed = [value for value in values if "." in value[:-1]]
        if (
            any(100 <= number < 999 for number in whole)  # 999 often marks a missing value
            and max(whole) < 1000
            and all(_THOUSANDS["."].fullmatch(value) and float(value) < 100 for value in pointed)
        ):
            doubtful = pointed
    if doubtful:
        codes, _ = distinct(table.cells[role][rows])
        table.refuse_cell(
            rows.start + int(np.argmax(codes == values.index(doubtful[0]))),
            role,
            "could have a decimal mark or a thousands separator. Say which mark is the decimal "
            "one with --decimal comma or --decimal point.",
        )
    return mark


def _shows_decimal_comma(value: str) -> bool:
    return (
        "," in value
        and bool(_DECIMAL_COMMA.fullmatch(value))
        and not _THOUSANDS[","].fullmatch(value)
    )
