"""Columns on a scale from 0 to 1, however the file writes that scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats, Integers, Mask
from latentia.tables.roles.names import SCALE
from latentia.tables.table import Table
from latentia.tables.values.codes import stray_codes, without_codes
from latentia.tables.values.numbers import numbers_or_percentages

_ROUNDING = 1e-6
# A scale that reaches no higher may as well be a rating from 1 to 7 or 0 to 10.
_HIGHEST_RATING = 10
_FEWEST_FRACTIONS = 5


class Proportions(NamedTuple):
    """Values from 0 to 1, and which were taken to be out of 100 though nothing said so."""

    values: Floats
    assumed: Mask


def proportions(
    table: Table, role: str, sitting: Integers, remedy: str, ends: Sequence[float] = ()
) -> Proportions:
    """Read a column whose scale has these `ends`, those in its header, or 0 and 1 or 100.

    Each `sitting`, which lies within one file, may have its own of the last two.
    """
    values, percent = numbers_or_percentages(table, role)
    units = [part.units.get(role, "") for part in table.parts]
    stated = [ends or _ends(unit) for unit in units]
    low, high = np.array([pair or (0, 1) for pair in stated], dtype=float)[table.part].T
    unstated = np.array([not pair for pair in stated])[table.part]
    high[percent & unstated] = 100
    unstated &= ~percent
    scaled = (values - low) / (high - low)
    codes = stray_codes(table, values, margin=2) & ((scaled < 0) | (scaled > 1))
    codes &= ~(unstated & (values == 99) & (np.nanmax(values[~codes], initial=0) > 1))
    values = without_codes(table, role, values, codes)
    assumed = unstated & _out_of_100(table, role, np.where(unstated, values, np.nan), sitting)
    high[assumed] = 100
    if not ends and (high == 100).any():
        rest = unstated & ~assumed
        table.notices.append(
            f"Read the {role} as a percentage, from 0 to 100"
            + (f", but from 0 to 1 in some runs ({table.example(rest)})." if rest.any() else ".")
        )
    values = (values - low) / (high - low)
    outside = (values < -_ROUNDING) | (values > 1 + _ROUNDING)
    scale = f"{low[outside.argmax()]:g} to {high[outside.argmax()]:g}" if outside.any() else ""
    table.refuse(outside, role, f"is not on a scale from {scale}. {remedy}")
    return Proportions(values.clip(0, 1), assumed)


def _ends(unit: str) -> tuple[float, ...]:
    scale = SCALE.fullmatch("0-100" if unit == "%" else unit)
    return tuple(map(float, scale.groups())) if scale and scale[1] != scale[2] else ()


def _out_of_100(table: Table, role: str, values: Floats, sitting: Integers) -> Mask:
    """Tell a scale up to 100 from a slip or two on a scale up to 1."""
    if not (values > _HIGHEST_RATING).any():
        return np.zeros(len(values), dtype=bool)
    fraction = (values > 0) & (values < 1)
    above, far, within, fractions = (
        np.bincount(sitting, kind)[sitting]
        for kind in (values > 1, values > _HIGHEST_RATING, (values > 0) & (values <= 1), fraction)
    )
    in_such_a_file = np.bincount(table.file, (above >= within) & (far > above / 20))[table.file] > 0
    up_to_1 = (fractions > 0) & (above <= within / 10)
    table.refuse(
        in_such_a_file & up_to_1 & fraction & (fractions < _FEWEST_FRACTIONS),
        role,
        "may be on a scale from 0 to 1, while others reach up to 100. Put all on one scale, or in "
        "separate files.",
    )
    return in_such_a_file & ~up_to_1
