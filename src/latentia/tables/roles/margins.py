"""Rows above and below the trials that are no trials: units, descriptions and summaries."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from latentia.arrays import Mask
from latentia.tables.cells import Cells, is_missing, is_number, label, text, word
from latentia.tables.roles.names import known_unit, parse_name

_MOST_DESCRIPTIONS = 3
_AVERAGE = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|avg|median|summe|gesamt|mittelwert|moyenne):?"
)
_SPREAD = re.compile(
    r"(s\.?d\.?|st(an)?d(ard)?\.? ?(dev(iation)?|err(or)?)?|stdev|sem|variance)[.:]?"
)
# These could also be a person, a condition or a response.
_SHORT = re.compile(r"(m|n|se|var|count|min(imum)?|max(imum)?|range|mode):?")


def descriptions(columns: Mapping[str, Cells], needed: Sequence[str]) -> tuple[int, dict[str, str]]:
    """Count the first rows that hold units or longer names, and return the units that they give.

    `columns` are those that hold values, not labels.
    """
    units: dict[str, str] = {}
    count = 0
    for row in zip(*(cells[:_MOST_DESCRIPTIONS] for cells in columns.values()), strict=True):
        cells = {role: label(text(cell)) for role, cell in zip(columns, row, strict=True)}
        filled = {role: cell for role, cell in cells.items() if not is_missing(word(cell))}
        stated = {role: unit for role, cell in filled.items() if (unit := _unit(cell))}
        if any(map(is_number, filled.values())):
            break
        # Words that recur further down, such as left and right, are a trial's.
        once = all(
            role in filled and (columns[role][:1000] == columns[role][count]).sum() == 1
            for role in needed
        )
        if not stated and not (once and len(filled) > 1 and _numbers_follow(columns, needed)):
            break
        units |= stated
        count += 1
    return count, units


def _unit(cell: str) -> str:
    return known_unit(cell.strip("()[]").removeprefix("in ")) or parse_name(cell).unit


def _numbers_follow(columns: Mapping[str, Cells], needed: Sequence[str]) -> bool:
    return any(is_number(text(cell)) for role in needed for cell in columns[role][:20])


def summaries(numbered: Sequence[Cells], last: list[list[str]], rows: int) -> Mask:
    """Mark rows such as `Mean` and `SD`: among the `last`, or anywhere in `numbered` columns."""
    marked = np.zeros(rows, dtype=bool)
    for cells in numbered:
        if cells.dtype == object:
            words = {c: word(c) for c in pd.unique(cells) if not c[-1:].isdigit()}
            for cell in (
                c for c, w in words.items() if _AVERAGE.fullmatch(w) or _SPREAD.fullmatch(w)
            ):
                marked |= cells == cell
    if closing := _closing([word(next(filter(None, row))) for row in last[1:]]):
        marked[-closing:] = True
    return marked


def _closing(labels: list[str]) -> int:
    """Count the last rows that each have a word of their own, from the first that sums up."""
    count = 0
    for name in reversed(labels):
        if is_number(name) or labels.count(name) > 1:  # a trial, or a person called Max
            break
        count += 1
    tail = labels[len(labels) - count :]
    if not any(map(_AVERAGE.fullmatch, tail)):
        return 0
    kinds = (_AVERAGE, _SPREAD, _SHORT)
    return count - next(i for i, name in enumerate(tail) if any(k.fullmatch(name) for k in kinds))


def next_titles(above: Sequence[list[str]], last: list[list[str]]) -> int:
    """Count the `last` rows of a section that are the next file's titles, like those `above`."""
    shape = [size for row in above[:-1] if (size := sum(map(bool, row))) and row[0][:1] != "#"]
    ending = [sum(map(bool, row)) for row in last[-len(shape) :]]
    wordy = all(not is_number(next(filter(None, row))) for row in last[-len(shape) :])
    return len(shape) if shape == ending and wordy else 0
