"""A lab's threshold data, as each group's trials."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from latentia.arrays import Floats, Integers, Mask
from latentia.errors import DataError, require
from latentia.tables import Dataset, ReadOptions, Source
from latentia.tables.cells import blank, quoted, text
from latentia.tables.exports import (
    choice_axis,
    is_export,
    lag_taken_off,
    mark_unfinished,
    read_back,
)
from latentia.tables.factors import combined
from latentia.tables.grouping import grouping, identities, split
from latentia.tables.roles.layout import SESSION, SUBJECT, TRIAL, Form, Layout, Names
from latentia.tables.table import Table
from latentia.tables.values.answers import yes_or_no
from latentia.tables.values.codes import stray_codes
from latentia.tables.values.numbers import numbers, numbers_or_percentages
from latentia.tables.values.proportions import proportions
from latentia.tables.values.units import change_of_scale
from latentia.threshold.data.sittings import order_of
from latentia.threshold.data.timing import response_times, timing
from latentia.threshold.data.trials import Trials

_LAYOUT = Layout(
    {
        "subject": SUBJECT,
        "session": SESSION,
        "trial": TRIAL,
        "duration": Names(
            "duration dur stimulus_duration stim_duration stim_dur target_duration "
            "exposure_duration exposure_time presentation_time presentation_duration",
            "exposure gap gap_duration frames n_frames num_frames",
            otherwise="If you varied something else, name it with --column level=NAME.",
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
    unwritten="time",
)

_MOST_TRIALS_IN_A_ROW = 10**9
_PERCENT_OR_SHARE = 50
_FEWEST_PADDING = 5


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
    read_back(table)
    table.select()
    mark_unfinished(table)
    axis = table.needed[0]
    table.leave_out(blank(table.cells[axis]), f"with no {axis}")
    if "trials" in table or "no" in table:
        yes, count = _counts(table)
    elif "response" in table:
        yes, count = _responses(table, allow_empty), np.ones(len(table))
    else:
        yes, count = _implied_responses(table, allow_empty), np.ones(len(table))
    if not allow_empty:
        table.require_rows()
    known = identities(table)
    factors = grouping(table, known.get("subject"))
    sitting = combined(len(table), table.part, *(factor.codes for factor in known.values()))
    if axis == "level":
        stimulus, unit = _levels(table, sitting)
        time, window = np.full(len(table), np.nan), np.full(len(table), np.inf)
    else:
        stimulus, time, window, unit = timing(table, _durations(table), yes, sitting)
    trials = Trials(stimulus, yes, count, time, window)
    _ask_about_padding(table, trials)
    groups = split(factors, order_of(table, trials, known, factors, allow_empty))
    grouped = [(labels, trials[rows]) for labels, rows in groups]
    dataset = table.dataset(grouped, unit, lag_taken_off(table))
    return replace(dataset, choice_axis=choice_axis(table))


def _durations(table: Table) -> Floats:
    duration = numbers(table, "duration", infinite=True)
    _ask_about_codes(table, "duration", duration)
    table.refuse(
        duration < 0,
        "duration",
        "is negative. Correct it; a catch trial lasts 0, and a stimulus that stayed on lasts inf. "
        "If these are not durations, name the column with --column level=NAME.",
    )
    header = table.parts[0].header
    if "duration" not in table.reading.column:
        if "_events.tsv" in table.parts[0].name and not is_export(table.parts[0]):
            table.notices.append(
                "In BIDS, duration is how long any event lasted. If the duration that you varied "
                "is another column, name it with --column duration=NAME."
            )
        if (levels := header.candidates["level"]) and len(set(duration[:1000])) == 1:
            name = quoted(header.names[levels[0]])
            table.notices.append(f"The duration never changes. Did you mean --column level={name}?")
    return duration


def _levels(table: Table, sitting: Integers) -> tuple[Floats, str]:
    """Return levels as they were written, and their unit."""
    level, percent = numbers_or_percentages(table, "level")
    _ask_about_codes(table, "level", level)
    if percent.any():
        table.refuse(~percent & (level != 0), "level", "has no % sign, unlike others. Add it.")
    units = {part.units["level"] for part in table.parts}
    if len(units) > 1:
        raise DataError(
            f"The files give the level in {' and '.join(sorted(u or 'no unit' for u in units))}. "
            "Put them in one unit with one header, or analyse them apart."
        )
    if rows := change_of_scale(level, sitting, _PERCENT_OR_SHARE):
        table.notices.append(
            f"Check that the levels share a unit: {level[rows[0]]:g} at {table.place(rows[0])} and "
            f"{level[rows[1]]:g} at {table.place(rows[1])} are each typical of some trials."
        )
    options = table.reading
    if "time" in table:
        table.notices.append("Response times are ignored, since the stimulus is a level.")
    if options.frames or options.duration_unit or options.time_unit:
        table.notices.append("Units of time are not applied to levels.")
    table.ignored |= {"time", "window"} - {*table.needed}
    return level, "%" if percent.any() else units.pop()


def _ask_about_codes(table: Table, role: str, stimulus: Floats) -> None:
    """A stray -999 may be a missing stimulus, none at all, or one that stayed on."""
    codes = stray_codes(table, stimulus, margin=10) & (np.abs(stimulus) >= 99)
    if codes.any():
        table.refuse(
            codes,
            role,
            "looks like a code. Leave such rows out with --missing "
            f"{text(stimulus[codes][0])}, or keep it as a {role} with --missing none.",
        )


def _ask_about_padding(table: Table, trials: Trials) -> None:
    """A matrix that was made in advance still ends in zeros if its session stopped early."""
    for part, rows in table.spans():
        if table.reading.missing or (part.header.named and ".mat" not in part.name.lower()):
            continue
        used = np.flatnonzero((trials.stimulus[rows] != 0) | (trials.yes[rows] != 0))
        if len(used) and (first := rows.start + used[-1] + 1) + _FEWEST_PADDING <= rows.stop:
            table.refuse_cell(
                first,
                table.needed[0],
                f"starts {rows.stop - first} closing rows of zeros, which may never have been run. "
                "Delete them, or keep them as trials with --missing none.",
            )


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
    yes = response_times(table) > 0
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
        shares = proportions(table, part, table.part, "Correct it, or write it as 5%.")
        yes = np.round(count * shares.values)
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
