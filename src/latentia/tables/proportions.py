"""Columns on a scale from 0 to 1, however the file writes that scale."""

from collections.abc import Sequence

import numpy as np

from latentia.arrays import Floats
from latentia.tables.grouping import Factor
from latentia.tables.table import Table
from latentia.tables.values import numbers_or_percentages

_ROUNDING = 1e-6
# A scale that reaches no higher may as well be a rating from 1 to 7 or 0 to 10.
_HIGHEST_RATING = 10


def proportions(
    table: Table, role: str, subject: Factor | None, remedy: str, ends: Sequence[float] = ()
) -> Floats:
    """Return a column from 0 to 1. Without the `ends` of its scale, they are 0 and 1 or 100."""
    values, percent = numbers_or_percentages(table, role)
    if ends:
        low, high = ends
        values = (values - low) / (high - low)
        scale = f"{low:g} to {high:g}"
    else:
        for part, rows in table.spans():
            if part.units.get(role) == "%":
                percent[rows] = True
            elif _out_of_100(values[rows][~percent[rows]]):
                percent[rows] = True
                if subject:
                    _check_one_scale(table, role, values, rows, subject)
        if percent.any():
            table.notices.append(f"Read the {role} as a percentage, from 0 to 100.")
        values = np.where(percent, values / 100, values)
        scale = "0 to 100" if percent.all() else "0 to 1"
    outside = (values < -_ROUNDING) | (values > 1 + _ROUNDING)
    table.refuse(outside, role, f"is not on a scale from {scale}. {remedy}")
    return values.clip(0, 1)


def _out_of_100(values: Floats) -> bool:
    """Tell a scale up to 100 from a slip or two on a scale up to 1."""
    above, within = (values > 1).sum(), ((values > 0) & (values <= 1)).sum()
    return bool(above >= within and (values > _HIGHEST_RATING).sum() > above / 20)


def _check_one_scale(table: Table, role: str, values: Floats, rows: slice, subject: Factor) -> None:
    codes, own = subject.codes[rows], values[rows]
    reaches_above = np.bincount(codes, own > 1) > 0
    odd = (own > 0) & (own < 1) & ~reaches_above[codes]
    if odd.any():
        table.refuse_cell(
            rows.start + int(odd.argmax()),
            role,
            "belongs to a subject on a scale from 0 to 1, while others reach up to 100. Put all "
            "on one scale, or in separate files.",
        )
