"""Trials laid out as the likelihood takes them: in the model's unit, sorted, and merged."""

import numpy as np

from latentia.arrays import Floats
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.parameters import Parametrisation

# The columns of the data; each is one row of the array. STRAY_TERM is the density of a stray
# response at the row's time or, on a row without a time, the chance of one within the window.
STIMULUS, YES, NO, TIME, WINDOW, STRAY_TERM = range(6)


def stray_span(times: Floats) -> float:
    """Return the time up to which guesses and stray responses fall evenly, in the model's unit."""
    late = np.sort(np.abs(times))[9 * len(times) // 10] if len(times) else 1.0
    return 1.5 * max(float(late), 1.0)


def lay_out(
    stimulus: Floats, yes: Floats, no: Floats, time: Floats, window: Floats, span: float
) -> Floats:
    """Stack columns that are in the model's unit and in ascending order of the stimulus."""
    # Beyond the span, stray times thin out slowly enough to allow any absurd one.
    density = np.maximum(0.8 / np.maximum(np.abs(time) / span, 1.0) ** 5, 1e-6) / span
    in_time = 0.8 * np.minimum(window / span, 1) + 0.2 - 0.2 / np.maximum(window / span, 1) ** 4
    return np.array([stimulus, yes, no, time, window, np.where(np.isnan(time), in_time, density)])


def packed(trials: Trials, scale: Parametrisation, span: float, resolution: float) -> Floats:
    """Lay out a group's trials, in an order that does not depend on theirs.

    Unless they are blocks, untimed trials with the same response become one row at their mean
    where their stimuli lie within `resolution`. That is exact to first order.
    """
    stimulus, time = scale.scaled(trials.stimulus), scale.scaled(trials.time)
    window = scale.scaled(trials.window) if scale.timed else np.full(len(time), np.inf)
    yes, no = trials.yes, trials.count - trials.yes
    if scale.blocked:
        columns = np.array([stimulus, yes, no, time, window])
    else:
        columns = np.tile([stimulus, yes, no, time, window], 2)
        columns[NO, : len(time)] = columns[YES, len(time) :] = 0
        columns = columns[:, columns[YES] + columns[NO] > 0]
        untimed = np.isnan(columns[TIME])
        merged = _merged(columns[:, untimed], resolution, 1.0)
        columns = np.hstack([merged, columns[:, ~untimed]])
    return _in_order(columns, span)


def with_times_merged(rows: Floats, span: float, of_stimuli: float, of_times: float) -> Floats:
    """Merge timed rows as `packed` does the others, within these two resolutions."""
    columns, untimed = rows[:STRAY_TERM], np.isnan(rows[TIME])
    merged = _merged(columns[:, ~untimed], of_stimuli, of_times)
    return _in_order(np.hstack([merged, columns[:, untimed]]), span)


def _in_order(columns: Floats, span: float) -> Floats:
    ordered = columns.take(np.lexsort(columns[::-1]), axis=1)
    return lay_out(ordered[0], ordered[1], ordered[2], ordered[3], ordered[4], span)


def _merged(columns: Floats, of_stimuli: float, of_times: float) -> Floats:
    if not columns.size:
        return columns
    # Catch trials keep a bin of their own, since rounding up leaves only zero at zero.
    bins = np.ceil(columns[STIMULUS] / of_stimuli), np.ceil(np.nan_to_num(columns[TIME]) / of_times)
    keys = np.array([*bins, columns[YES] > 0, columns[WINDOW]])
    order = np.lexsort((columns[STIMULUS], *keys))
    keys, columns = keys[:, order], columns[:, order]
    first = np.flatnonzero(np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)))
    weights, merged = columns[YES] + columns[NO], columns[:, first]
    merged[[YES, NO]] = np.add.reduceat(columns[[YES, NO]], first, axis=1)
    totals = np.add.reduceat(columns[[STIMULUS, TIME]] * weights, first, axis=1)
    merged[[STIMULUS, TIME]] = totals / (merged[YES] + merged[NO])
    return merged
