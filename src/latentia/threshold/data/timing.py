"""The durations, response times and windows of a threshold table, in one unit."""

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Integers
from latentia.errors import DataError
from latentia.tables.cells import counted, quoted, text
from latentia.tables.exports import is_export
from latentia.tables.roles.names import SECONDS
from latentia.tables.table import Table
from latentia.tables.values.codes import stray_codes, without_codes
from latentia.tables.values.numbers import numbers
from latentia.tables.values.units import change_of_scale, common_unit, convert, stated_units

# Beyond these ratios of typical time to typical duration, the two hardly share a unit.
_PLAUSIBLE_RATIOS = (1 / 10, 200)
_FASTEST_TYPICAL_SECONDS, _SLOWEST_TYPICAL_SECONDS = 0.02, 10
# Seconds and milliseconds are 1,000 apart, and people and conditions seldom more than 5.
_ANOTHER_UNIT = 200


def timing(
    table: Table, duration: Floats, yes: Floats, sitting: Integers
) -> tuple[Floats, Floats, Floats, str]:
    """Return durations, times and windows in the unit of the durations, and that unit."""
    time = _times(table, yes)
    duration_units = stated_units(table, "duration", "duration_unit")
    time_units = stated_units(table, "time", "time_unit")
    duration_unit = common_unit(table, "duration", duration_units, "duration_unit")
    timed = ~np.isnan(time)
    time_unit = common_unit(table, "time", time_units, "time_unit") if timed.any() else ""
    unit = duration_unit or time_unit
    ended = np.isfinite(duration)
    compared = timed & ended if (timed & ended).any() else ended
    if rate := table.reading.frames:
        if timed.any() and not time_unit:
            time_unit = _unit_beside_frames(table, duration[compared] / rate, time[timed])
            time_units = [time_unit] * len(time_units)
        unit = time_unit if time_unit in SECONDS else "s"
        table.notices.append(f"Converted durations from frames at {rate:g} Hz to {unit}.")
    elif unit == "frames" and timed.any() and time_unit != duration_unit:
        bare = "time" if duration_unit == "frames" else "duration"
        role = "duration" if duration_unit == "frames" else "time"
        framed = next(part.names[role] for part in table.parts if role in part.names)
        raise DataError(
            f"{table.name}: column {quoted(framed)} is in frames, and the {bare} is not. Give the "
            f"display's rate with --frames HZ. If both are in frames, give --{bare}-unit frames."
        )
    duration = convert(table, duration, duration_units, unit)
    _check_one_unit(table, "duration", duration, sitting)
    if timed.any():
        time = convert(table, time, time_units, unit)
        _check_one_unit(table, "time", time, sitting)
        if time_unit not in ("", unit):
            table.notices.append(f"Converted times from {time_unit} to {unit}, as the durations.")
        if bool(duration_unit) != bool(time_unit):
            _check_assumed_unit(table, duration[compared], time[timed], unit, bool(time_unit))
    return duration, time, _windows(table, time_units, unit), unit


def response_times(table: Table) -> Floats:
    """Return the column of times, with NaN for a code such as -999."""
    time = numbers(table, "time")
    return without_codes(table, "time", time, stray_codes(table, time, margin=2, piled=True))


def _unit_beside_frames(table: Table, seconds: Floats, time: Floats) -> str:
    """Return the one unit in which the times could be a person's, given the true durations."""
    typical = float(np.median(np.abs(time)))
    slowest = _SLOWEST_TYPICAL_SECONDS + (2 * np.median(seconds) if len(seconds) else 0)
    # From 10 to 100 they could also be frames.
    if not (_FASTEST_TYPICAL_SECONDS <= typical <= slowest or 100 <= typical <= 1000 * slowest):
        raise DataError(
            f"{table.name}: the time column states no unit, and a typical time is {typical:.4g}. "
            "Give its unit with --time-unit s, --time-unit ms or --time-unit frames."
        )
    unit = "s" if typical <= slowest else "ms"
    table.notices.append(f"Took times to be in {unit}; if not, give --time-unit.")
    return unit


def _check_one_unit(table: Table, role: str, values: Floats, sitting: Integers) -> None:
    if getattr(table.reading, f"{role}_unit") or all(map(is_export, table.parts)):
        return
    if rows := change_of_scale(values, sitting, _ANOTHER_UNIT):
        table.refuse_cell(
            rows[1],
            role,
            f"seems to be in another unit than {quoted(text(table.cells[role][rows[0]]))} at "
            f"{table.place(rows[0])}. Put them in one unit, or in files whose headers state it, "
            f"as in '{role} (ms)'. If they do share a unit, name it with --{role}-unit.",
        )


def _times(table: Table, yes: Floats) -> Floats:
    if "time" not in table:
        return np.full(len(table), np.nan)
    # Whatever marks the time of a no, such as "timeout", is never used.
    if ignored := (pd.to_numeric(table.cells["time"][yes == 0], errors="coerce") > 0).sum():
        table.notices.append(f"Ignored the time of {counted(ignored, 'trial')} without a yes.")
    table.empty("time", yes == 0)
    time = response_times(table)
    time[time == 0] = np.nan  # what E-Prime and others write when they have no time
    if (untimed := (yes == 1) & np.isnan(time)).any():
        table.notices.append(
            f"Kept {counted(untimed.sum(), 'yes response')} with no time "
            f"({table.example(untimed)})."
        )
    return time


def _check_assumed_unit(
    table: Table, duration: Floats, time: Floats, unit: str, time_stated: bool
) -> None:
    """Where only one of the two states a unit, let the other share it if their sizes agree."""
    bare = "duration" if time_stated else "time"
    typical_duration = float(np.median(duration)) if len(duration) else 0.0
    typical_time = float(np.median(np.abs(time)))
    low, high = (ratio * typical_duration for ratio in _PLAUSIBLE_RATIOS)
    low = max(low, _FASTEST_TYPICAL_SECONDS / SECONDS.get(unit, np.inf))
    if typical_duration > 0 and not low <= typical_time <= high:
        raise DataError(
            f"{table.name}: the {bare} column states no unit, and {unit} does not seem to fit: a "
            f"typical duration would be {typical_duration:.4g} and a typical time "
            f"{typical_time:.4g}. Give its unit with --{bare}-unit s or --{bare}-unit ms."
        )
    table.notices.append(f"Took {bare}s to be in {unit} too; if not, give --{bare}-unit.")


def _windows(table: Table, time_units: list[str], unit: str) -> Floats:
    if "window" not in table:
        return np.full(len(table), np.inf)
    window = numbers(table, "window", infinite=True)
    window = without_codes(table, "window", window, stray_codes(table, window, margin=10))
    table.refuse(
        window <= 0, "window", "is not a time after onset. Empty the cell if waiting never ended."
    )
    units = [p.units.get("window") or u for p, u in zip(table.parts, time_units, strict=True)]
    if unit:
        window = convert(table, window, units, unit)
    elif stated := next(
        (part.units["window"] for part in table.parts if part.units.get("window")), ""
    ):
        table.notices.append(f"Took durations and times to be in {stated}, like the window.")
    return np.where(np.isnan(window), np.inf, window)
