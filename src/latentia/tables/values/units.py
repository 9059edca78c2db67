"""Units of time, as headers and options state them."""

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Integers
from latentia.errors import DataError
from latentia.tables.cells import quoted
from latentia.tables.roles.names import SECONDS
from latentia.tables.table import Table


def stated_units(table: Table, role: str, option: str) -> list[str]:
    """Return a column's unit in each file, from its header or the `option`; "" if neither says."""
    given = getattr(table.reading, option)
    flag = f"--{option.replace('_', '-')} {given}"
    if option == "duration_unit" and table.reading.frames:
        given, flag = "frames", "--frames"
    for part in table.parts:
        if given and (stated := part.units.get(role)) and stated != given:
            raise DataError(
                f"{part.name}: column {quoted(part.names[role])} is in {stated}, which disagrees "
                f"with {flag}. Drop the option, or correct the header."
            )
    return [part.units.get(role) or given or "" for part in table.parts]


def common_unit(table: Table, role: str, units: list[str], option: str) -> str:
    """Return the one unit that a column takes across files: the first that is stated."""
    present = [unit for unit, part in zip(units, table.parts, strict=True) if role in part.names]
    stated = list(dict.fromkeys(filter(None, present)))
    if len(stated) > 1 and not set(present) <= set(SECONDS):
        found = " and ".join(unit or "no unit" for unit in sorted(set(present)))
        raise DataError(
            f"The files give the {role} in {found}. "
            "State a unit of time in every header, or analyse them apart."
        )
    if stated and not all(present):
        bare = next(p for p, u in zip(table.parts, units, strict=True) if role in p.names and not u)
        remedy = (
            "--frames HZ" if stated[0] == "frames" else f"--{option.replace('_', '-')} {stated[0]}"
        )
        raise DataError(
            f"{bare.name}: column {quoted(bare.names[role])} states no unit, while other files "
            f"have {stated[0]}. If it is the same, say so with {remedy}; if not, put it in the "
            "header, as in 'RT (ms)'."
        )
    if len(stated) > 1:
        table.notices.append(f"The files give the {role} in {' and '.join(stated)}.")
    return stated[0] if stated else ""


def convert(table: Table, values: Floats, units: list[str], target: str) -> Floats:
    """Express each file's values in the `target` unit; those with no unit stay as they are."""
    if set(units) <= {"", target}:
        return values
    per_second = {unit: 1 / seconds for unit, seconds in SECONDS.items()}
    if table.reading.frames:
        per_second["frames"] = table.reading.frames
    if lacking := sorted({*units, target} - {"", *per_second}):
        raise DataError(
            f"{table.name} has a column in {lacking[0]}, which cannot be compared with the others. "
            "Give the display's rate with --frames HZ, or ignore times with --column time=."
        )
    rates = np.array([per_second[unit or target] for unit in units])
    return values * per_second[target] / rates[table.part]


def change_of_scale(values: Floats, sitting: Integers, factor: float) -> tuple[int, int] | None:
    """Return a typical row of each kind, if some values are `factor` times the size of the others.

    The two kinds are whole sittings, or else lie either side of a wide gap.
    """
    rows = np.flatnonzero(np.isfinite(values) & (values != 0))
    size = np.abs(values[rows])
    if not len(rows) or size.max() < factor * size.min():
        return None
    medians = pd.Series(size).groupby(sitting[rows]).transform("median").to_numpy()
    for sizes, gap, fewest in ((medians, factor, 1), (size, factor / 10, 3)):
        steps = np.unique(sizes)
        if len(steps) < 2 * fewest:
            continue
        ratios = (steps[1:] / steps[:-1])[fewest - 1 : len(steps) - fewest]
        small = sizes <= steps[ratios.argmax() + fewest - 1]
        low, high = (
            rows[side][np.argsort(size[side])[side.sum() // 2]] for side in (small, ~small)
        )
        common = min(small.sum(), (~small).sum()) >= max(5, len(rows) / 10 * (fewest > 1))
        if common and ratios.max() >= gap and abs(values[high] / values[low]) >= factor:
            return int(low), int(high)
    return None
