"""A lab's threshold data, as each group's trials."""

from itertools import pairwise
from typing import Unpack

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Integers, Mask
from latentia.errors import DataError, require
from latentia.tables import Dataset, ReadOptions, Source
from latentia.tables.cells import blank, counted
from latentia.tables.grouping import (
    Factor,
    blocks,
    combined,
    grouping,
    identities,
    repeated,
    split,
    trial_numbers,
)
from latentia.tables.headers import (
    SECONDS,
    SESSION,
    SUBJECT,
    TRIAL,
    Form,
    Layout,
    Names,
    name_and_unit,
)
from latentia.tables.proportions import proportions
from latentia.tables.table import Table
from latentia.tables.units import common_unit, convert, stated_units
from latentia.tables.values import numbers, numbers_or_percentages, yes_or_no
from latentia.threshold.data.trials import Trials

_LAYOUT = Layout(
    {
        "subject": SUBJECT,
        "session": SESSION,
        "trial": TRIAL,
        "duration": Names(
            "duration dur stimulus_duration stim_duration stim_dur target_duration "
            "exposure_duration exposure_time presentation_time presentation_duration",
            "exposure gap gap_duration frames n_frames",
        ),
        "level": Names(
            "level stimulus_level stim_level signal_level intensity stimulus_intensity "
            "stim_intensity stimulus_strength stim_strength",
            "contrast stimulus_contrast stim_contrast target_contrast signed_contrast coherence "
            "motion_coherence coh luminance amplitude strength snr orientation tilt disparity "
            "concentration",
            any_unit=True,
        ),
        "response": Names(
            "response resp answer seen detected", "yes yes_no detection responded correct accuracy"
        ),
        "yes": Names("yes n_yes num_yes yes_count n_seen n_detected n_correct", "hits"),
        "no": Names("no n_no num_no no_count n_incorrect", "misses"),
        "proportion": Names(
            "proportion prop proportion_yes prop_yes p_yes percent_yes pct_yes %yes percent_seen "
            "proportion_correct prop_correct p_correct percent_correct %correct percent percentage"
        ),
        "trials": Names("trials n_trials num_trials n_total total_trials", "n total count"),
        "time": Names("time rt reaction_time response_time resp_time latency response_latency"),
        "window": Names("window response_window", "deadline response_deadline"),
    },
    tuple(
        Form((axis, *needed), ("subject", "session", *optional))
        for axis in ("duration", "level")
        for needed, optional in (
            (("yes", "trials"), ()),
            (("yes", "no"), ()),
            (("response",), ("trial", "time", "window")),
            (("proportion", "trials"), ()),
            (("time",), ("trial", "window")),
        )
    ),
)

# Beyond these ratios of typical time to typical duration, the two hardly share a unit.
_PLAUSIBLE_RATIOS = (1 / 10, 200)
_FASTEST_TYPICAL_SECONDS = 0.02
_MOST_TRIALS_IN_A_ROW = 10**9


def read_trials(
    source: Source, allow_empty: bool = False, **reading: Unpack[ReadOptions]
) -> Dataset[Trials]:
    """Read trials or counts: at levels, or at durations with times in the same unit.

    Parameters
    ----------
    source
        A DataFrame, a file, a folder or a wildcard, or several.
    allow_empty
        Read a session that is under way. It may have no trials yet, which gives one empty group,
        and its responses may all be alike.
    **reading
        See `ReadOptions`.
    """
    table = Table(source, _LAYOUT, reading)
    require(not table.reading.slider, "--slider is for tracking data. Leave it out.")
    table.select()
    axis = table.needed[0]
    table.leave_out(blank(table.cells[axis]), f"with no {axis}")
    if axis not in (*table.reading.column, "level") and "_events.tsv" in table.parts[0].name:
        table.notices.append(
            "In BIDS, duration is how long any event lasted. If the duration that you varied is "
            "another column, name it with --column duration=NAME."
        )
    if "trials" in table or "no" in table:
        yes, count = _counts(table)
    elif "response" in table:
        yes, count = _responses(table, allow_empty), np.ones(len(table))
    else:
        yes, count = _implied_responses(table, allow_empty), np.ones(len(table))
    if not allow_empty:
        table.require_rows()
    stimulus, time, window, unit = _levels(table) if axis == "level" else _durations(table, yes)
    trials = Trials(stimulus, yes, count, time, window)
    known = identities(table)
    factors = grouping(table, known.get("subject"))
    groups = split(factors, _order(table, trials, known, factors))
    return table.dataset([(labels, trials[rows]) for labels, rows in groups], unit)


def _durations(table: Table, yes: Floats) -> tuple[Floats, Floats, Floats, str]:
    duration = numbers(table, "duration", infinite=True)
    table.refuse(
        duration < 0,
        "duration",
        "is negative. Correct it; a catch trial lasts 0. If these are not durations, name the "
        "column with --column level=NAME.",
    )
    return _in_one_unit(table, duration, _times(table, yes))


def _levels(table: Table) -> tuple[Floats, Floats, Floats, str]:
    """Return levels as they were written, with no times or windows, and their unit."""
    level, percent = numbers_or_percentages(table, "level")
    if percent.any():
        table.refuse(~percent & (level != 0), "level", "has no % sign, unlike others. Add it.")
    units = {name_and_unit(part.names["level"])[1] for part in table.parts}
    if len(units) > 1:
        raise DataError(
            f"The files give the level in {' and '.join(sorted(u or 'no unit' for u in units))}. "
            "Put them in one unit with one header, or analyse them apart."
        )
    options = table.reading
    if "time" in table:
        table.notices.append("Response times are ignored, since the stimulus is a level.")
    if options.frames or options.duration_unit or options.time_unit:
        table.notices.append("Units of time are not applied to levels.")
    table.unused |= {"time", "window"} - {*table.needed}
    unit = "%" if percent.any() else units.pop()
    return level, np.full(len(table), np.nan), np.full(len(table), np.inf), unit


def _responses(table: Table, under_way: bool) -> Floats:
    yes = yes_or_no(table, "response", under_way)
    missing = np.isnan(yes)
    if table.reading.blank is None:
        table.refuse(
            missing,
            "response",
            "could mean no, or a missing response. Count such rows as no with --blank no, or "
            "leave them out with --blank skip.",
        )
    table.leave_out(missing, "with no response")
    return yes[~missing]


def _implied_responses(table: Table, under_way: bool) -> Floats:
    yes = numbers(table, "time") > 0
    if table.reading.yes or (len(yes) and yes.all() and not under_way):
        cause = "--yes needs one" if table.reading.yes else "every trial has a time"
        raise DataError(
            f"{table.name} has no response column, and {cause}. "
            "Name it with --column response=NAME."
        )
    table.notices.append(
        "There is no response column, so a trial with a time above 0 is a yes "
        f"({yes.sum():,} of {len(yes):,})."
    )
    return yes.astype(np.float64)


def _counts(table: Table) -> tuple[Floats, Floats]:
    """Return yes responses and trials, from a table that sums up each duration."""
    require(not table.reading.yes, "--yes is for single responses, not counts. Leave it out.")
    part, other = table.needed[1:]
    if table.reading.blank == "skip":
        table.leave_out(blank(table.cells[part]) | blank(table.cells[other]), "with no count")
    if other == "trials":
        table.leave_out(numbers(table, "trials") == 0, "with 0 trials")
    else:
        table.leave_out((numbers(table, "yes") == 0) & (numbers(table, "no") == 0), "with 0 trials")
    count = numbers(table, other)
    table.refuse(~_is_count(count), other, "is not a count. Give a whole number, up to a billion.")
    if part == "proportion":
        yes = np.round(count * proportions(table, part, None, "Correct it, or write it as 5%."))
    elif other == "no":
        yes = numbers(table, "yes")
    else:
        yes, percent = numbers_or_percentages(table, "yes")
        percent |= np.array([file.units["yes"] == "%" for file in table.parts])[table.part]
        yes = np.where(percent, np.round(yes * count / 100), yes)
    if table.reading.blank == "no":
        yes = np.nan_to_num(yes)
    if other == "no":
        count = count + yes
    table.refuse(
        ~(_is_count(yes) & (yes <= count)),
        part,
        "is not a count of yes responses. Give a whole number from 0 to the row's trials, or "
        "name a column of shares with --column proportion=NAME.",
    )
    return yes, count


def _is_count(values: Floats) -> Mask:
    return (values >= 0) & (values <= _MOST_TRIALS_IN_A_ROW) & (values == np.round(values))


def _times(table: Table, yes: Floats) -> Floats:
    if "time" not in table:
        return np.full(len(table), np.nan)
    # Whatever marks the time of a no, such as "timeout", is never used.
    if ignored := (pd.to_numeric(table.cells["time"][yes == 0], errors="coerce") > 0).sum():
        table.notices.append(f"Ignored the time of {counted(ignored, 'trial')} without a yes.")
    table.empty("time", yes == 0)
    time = numbers(table, "time")
    time[time == 0] = np.nan  # what E-Prime and others write when they have no time
    if (untimed := (yes == 1) & np.isnan(time)).any():
        table.notices.append(
            f"Kept {counted(untimed.sum(), 'yes response')} with no time "
            f"({table.example(untimed)})."
        )
    return time


def _in_one_unit(
    table: Table, duration: Floats, time: Floats
) -> tuple[Floats, Floats, Floats, str]:
    """Return durations, times and windows in the unit of the durations, and that unit."""
    duration_units = stated_units(table, "duration", "duration_unit")
    time_units = stated_units(table, "time", "time_unit")
    duration_unit = common_unit(table, "duration", duration_units, "duration_unit")
    timed = ~np.isnan(time)
    time_unit = common_unit(table, "time", time_units, "time_unit") if timed.any() else ""
    unit = duration_unit or time_unit
    if table.reading.frames:
        unit = time_unit if time_unit in SECONDS else "s"
        table.notices.append(
            f"Converted durations from frames at {table.reading.frames:g} Hz to {unit}."
        )
    elif unit == "frames" and timed.any() and time_unit != duration_unit:
        raise DataError(
            f"{table.name} has only one of duration and time in frames. Give the display's rate "
            "with --frames HZ, or ignore the times with --column time=."
        )
    duration = convert(table, duration, duration_units, unit)
    if timed.any():
        time = convert(table, time, time_units, unit)
        if time_unit not in ("", unit):
            table.notices.append(f"Converted times from {time_unit} to {unit}, as the durations.")
        if bool(duration_unit) != bool(time_unit):
            ended = np.isfinite(duration)
            sample = timed & ended if (timed & ended).any() else ended
            _check_assumed_unit(table, duration[sample], time[timed], unit, bool(time_unit))
    return duration, time, _windows(table, time_units, unit), unit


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


def _order(
    table: Table, trials: Trials, known: dict[str, Factor], factors: dict[str, Factor]
) -> Integers:
    """Put rows in the order of their sessions and trial numbers, where those settle it."""
    as_given = np.arange(len(table))
    trial = trial_numbers(table)
    if trial is None:
        return as_given
    sitting = [factor.ranks() for factor in known.values()] + [table.part]
    if not repeated(combined(len(table), *sitting), trial):
        return np.lexsort((trial, *reversed(sitting)))
    apart = [factor.codes for factor in (*factors.values(), *blocks(table).values())]
    if rows := repeated(combined(len(table), *sitting, *apart), trial):
        if "subject" in known and _counted_afresh(combined(len(table), *sitting), trial, trials):
            table.notices.append(
                f"Trial numbers start again within a subject ({table.place(rows[0])}). The parts "
                "are taken as that person's blocks, in the order of the rows."
            )
            return as_given
        table.refuse_cell(
            rows[0],
            "trial",
            f"repeats the trial number of row {table.row[rows[1]]}. If people or sessions differ, "
            "name their column with --column subject=NAME or --column session=NAME. If each row "
            "is a trial of its own, ignore the numbers with --column trial=.",
        )
    return as_given


def _counted_afresh(sitting: Integers, trial: Floats, trials: Trials) -> bool:
    """Tell blocks that each count from the start from rows that were copied or misnumbered."""
    order = np.argsort(sitting, kind="stable")
    same = np.diff(sitting[order]) == 0
    starts = np.flatnonzero(~same | (np.diff(trial[order]) <= 0)) + 1
    rows = np.c_[sitting, trial, trials.stimulus, trials.yes, trials.time][order]
    stretches = np.split(rows, starts)
    restarts = all(
        after[0, 1] < np.median(before[:, 1]) or after[0, 1] == before[0, 1] < after[-1, 1]
        for before, after in pairwise(stretches)
        if before[0, 0] == after[0, 0]
    )
    return restarts and len({stretch.tobytes() for stretch in stretches}) == len(stretches)
