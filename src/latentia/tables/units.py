"""Units of time, as headers and options state them."""

import numpy as np

from latentia.arrays import Floats
from latentia.errors import DataError
from latentia.tables.cells import quoted
from latentia.tables.headers import SECONDS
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
