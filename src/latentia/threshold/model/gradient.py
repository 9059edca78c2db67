"""The gradient of the log likelihood, by running its steps backwards.

`by` is a second `Workspace`, which holds the log likelihood's derivative by each array of the
first.
"""

import math

from latentia.arrays import Floats, Integers, Mask
from latentia.inference.compiled import inner_kernel, vector_kernel
from latentia.threshold.model.curves import (
    ADDITIVE,
    LEVELS,
    LOGARITHMIC,
    LOWER_SD,
    MIDDLE,
    UPPER_SD,
)
from latentia.threshold.model.distributions import CORNERS, floor_depth, half_width
from latentia.threshold.model.likelihood import (
    ALL_IN_TIME,
    DENSITY,
    IN_TIME,
    OFFSET,
    SLOPE,
    SMALLEST,
    Workspace,
    beta_binomial,
    fill_convolution,
    integral,
    log_likelihood,
    sum_needed,
    table_layout,
    tabulated,
)
from latentia.threshold.model.parameters import (
    CORRELATION,
    DISPERSION,
    GUESS,
    LAPSE,
    MEDIAN,
    REACTION,
    SHAPE,
    SKEW,
    STRAY,
    WIDTH,
    Form,
)
from latentia.threshold.model.rows import NO, STIMULUS, STRAY_TERM, TIME, WINDOW, YES

_NUDGE = 1e-5  # for the steps that are cheap enough to differentiate numerically


@vector_kernel
def fill_cells(
    form: Form,
    values: Floats,
    data: Floats,
    bounds: Integers,
    falling: Mask,
    cells: Integers,
    work: Workspace,
    by: Workspace,
    totals: Floats,
    gradients: Floats,
) -> None:
    """Fill in some cells' log likelihoods by chain and cell, and `gradients` unless it is empty.

    `data` is each cell's rows, flattened in turn.
    """
    for cell in cells:
        rows = data[bounds[cell] : bounds[cell + 1]].reshape((STRAY_TERM + 1, -1))
        for chain in range(len(values)):
            totals[chain, cell] = log_likelihood(
                form, values[chain, cell], rows, falling[cell], work
            )
            if len(gradients):
                _gradient(form, rows, falling[cell], work, by, gradients[chain, cell])


@inner_kernel
def _gradient(
    form: Form, rows: Floats, falling: bool, work: Workspace, by: Workspace, out: Floats
) -> None:
    by.parameters[:], by.quantiles[:] = 0.0, 0.0
    _through_slips(rows, work, by)
    if work.parameters[REACTION] > 0:
        _through_times(rows, work, by)
    else:
        for i in range(rows.shape[1]):
            by.noticed[i] = -by.answered[i] if falling else by.answered[i]
    _through_reached(work.quantiles, rows[STIMULUS], by.noticed, by.quantiles)
    _through_quantiles(form, falling, work, by)
    for i in range(len(out)):
        column, low, high = form.free[i], form.lows[i], form.highs[i]
        value = work.parameters[column]
        out[i] = by.parameters[column] * (1.0 if math.isinf(low) else value - low)
        if not math.isinf(high):
            out[i] *= (high - value) / (high - low)
        if not math.isfinite(out[i]):
            out[i] = 0.0


@inner_kernel
def _through_slips(rows: Floats, work: Workspace, by: Workspace) -> None:
    guess, stray, dispersion = (
        work.parameters[GUESS],
        work.parameters[STRAY],
        work.parameters[DISPERSION],
    )
    attentive = 1 - guess - work.parameters[LAPSE]
    by_guess = by_attentive = by_stray = 0.0
    for i in range(rows.shape[1]):
        yes, no, chance = rows[YES, i], rows[NO, i], work.chance[i]
        if dispersion > 0:
            height, step = beta_binomial(yes, no, chance, dispersion), 1e-3 * chance * (1 - chance)
            by_chance = (beta_binomial(yes, no, chance + step, dispersion) - height) / (
                step + SMALLEST
            )
            wider = beta_binomial(yes, no, chance, dispersion * 1.001)
            by.parameters[DISPERSION] += (wider - height) / (dispersion * 0.001)
        else:
            likelihood = chance if yes else 1 - chance
            by_chance = (yes - no) / likelihood if likelihood > SMALLEST else 0.0
        strayed = work.noticed[i] * rows[STRAY_TERM, i]
        by_guess += by_chance * rows[STRAY_TERM, i]
        by_attentive += by_chance * ((1 - stray) * work.answered[i] + stray * strayed)
        by_stray += by_chance * attentive * (strayed - work.answered[i])
        by.answered[i] = by_chance * attentive * (1 - stray)
        by.noticed[i] = by_chance * attentive * stray * rows[STRAY_TERM, i]
    by.parameters[GUESS], by.parameters[LAPSE] = by_guess - by_attentive, -by_attentive
    by.parameters[STRAY] = by_stray


@inner_kernel
def _through_times(rows: Floats, work: Workspace, by: Workspace) -> None:
    quantiles, sums, table, by_sums, by_table = (
        work.quantiles,
        work.convolution,
        work.table,
        by.convolution,
        by.table,
    )
    origin, size, cells = table_layout(quantiles, rows[STIMULUS, -1])
    first, last, slope = sums[OFFSET, 0] - origin, sums[OFFSET, -1] - origin, sums[SLOPE, 0]
    by_sums[:], by_table[:cells] = 0.0, 0.0
    by_shift = by_stretch = 0.0  # of the table's grid, in cells and about its origin
    by_top = 0.0  # as the cut of trials that outlast every threshold
    for i in range(rows.shape[1]):
        cut = max(min(rows[STIMULUS, i], quantiles[-1]) - origin, 0.0)
        weights, moment = sum_needed(rows[TIME, i], rows[WINDOW, i], cut, first, last, slope)
        if weights == ALL_IN_TIME:
            by.noticed[i] += by.answered[i]
        elif weights >= 0:
            if not work.answered[i]:
                continue
            cell, part, level = tabulated(table, cut / size, size)
            by_log = by.answered[i] * work.answered[i]
            by.noticed[i] += by_log / work.noticed[i]
            by_rise = -by_log / (level * size)
            by_table[cell, 1] += by_rise
            by_table[cell, 2] += by_rise * 2 * part
            by_table[cell, 3] += by_rise * 3 * part * part
            by_cut = by_rise * (2 * table[cell, 2] + 6 * part * table[cell, 3])
            by_answered, by_places = by.answered[i] * work.noticed[i] / level, 0.0
            for j in range(CORNERS):
                place = (sums[OFFSET, j] + (slope * moment - origin)) / size
                if place <= 0:  # nor does any later corner reach the table
                    break
                cell, part, beyond, value, rise = integral(table, place, cut / size)
                by_value = by_answered * sums[weights, j]
                by_sums[weights, j] += by_answered * value
                by_sums[OFFSET, j] += by_value * rise / size
                by_places += by_value * rise
                by_cut += by_value * beyond * (2 * table[cell, 2] + 6 * part * table[cell, 3])
                by_stretch += by_value * (value - rise * place)
                by_table[cell, 0] += by_value
                by_table[cell, 1] += by_value * (part + beyond)
                by_table[cell, 2] += by_value * part * (part + 2 * beyond)
                by_table[cell, 3] += by_value * part * part * (part + 3 * beyond)
            by_sums[SLOPE, 0] += by_places * moment / size
            by_shift -= by_places + by_cut
            by_stretch -= by_cut * cut / size
            by_top += by_cut / size * (rows[STIMULUS, i] > quantiles[-1])

    by_level, by_total = by.grid[1], 0.0
    by_level[: cells + 1] = 0.0
    for k in range(cells - 1, -1, -1):
        linear, square, cube = by_table[k, 1] / 2, by_table[k, 2] / 2, by_table[k, 3] / 6
        if k:
            by_level[k - 1] += size * (linear - square + cube + by_total / 6)
        by_level[k] += size * (linear + square - 2 * cube + 4 * by_total / 6)
        by_level[k + 1] += size * (cube + by_total / 6)
        by_total += by_table[k, 0]
    _through_reached(quantiles, work.grid[0, : cells + 1], by_level, by.quantiles)
    for k in range(len(quantiles)):  # moving the grid one way moves the quantiles the other
        by_shift -= by.quantiles[k] * size
        by_stretch -= by.quantiles[k] * (quantiles[k] - origin)
    # The grid keeps an edge at the median, and its cells are a share of the width below that.
    by_stretch -= by_shift * (quantiles[MIDDLE] - origin) / size
    by_width = by_stretch / (quantiles[MIDDLE] - quantiles[LOWER_SD])
    by.quantiles[MIDDLE] += by_shift / size + by_width
    by.quantiles[LOWER_SD] -= by_width
    by.quantiles[-1] += by_top
    _through_corners(work, by)


@inner_kernel
def _through_corners(work: Workspace, by: Workspace) -> None:
    parameters, threshold_sd, nudged = work.parameters, half_width(work.quantiles), by.nudged
    for j in range(CORNERS):
        by.parameters[MEDIAN] += by.convolution[OFFSET, j] * (1 - work.convolution[SLOPE, 0])
    for column in range(REACTION, CORRELATION + 1):
        kept = parameters[column]
        step = _NUDGE * (1 - kept**2 if column >= SKEW else kept)
        parameters[column] += step
        fill_convolution(parameters, threshold_sd, by.density, nudged)
        parameters[column], change = kept, 0.0
        for row in range(4):
            for j in range(CORNERS):
                change += by.convolution[row, j] * (nudged[row, j] - work.convolution[row, j])
        by.parameters[column] = change / step
    # Stretching R and the threshold's SD together leaves k alone, and stretches R0's corners.
    by_stretch = 0.0
    for j in range(CORNERS):
        by_stretch -= 2 * by.convolution[DENSITY, j] * work.convolution[DENSITY, j]
        by_stretch -= by.convolution[IN_TIME, j] * work.convolution[IN_TIME, j]
        by_stretch -= by.convolution[OFFSET, j] * work.density[0, j] * work.convolution[SLOPE, 0]
    by_sd = (by_stretch - by.parameters[REACTION] * parameters[REACTION]) / threshold_sd
    by.quantiles[UPPER_SD] += by_sd / 2
    by.quantiles[LOWER_SD] -= by_sd / 2


@inner_kernel
def _through_reached(
    quantiles: Floats, stimuli: Floats, by_level: Floats, by_quantiles: Floats
) -> None:
    k = 0
    for i in range(len(stimuli)):
        if quantiles[0] < stimuli[i] <= quantiles[-1]:
            while stimuli[i] > quantiles[k + 1]:
                k += 1
            narrowness = 1 / (quantiles[k + 1] - quantiles[k])
            pull = by_level[i] * (LEVELS[k + 1] - LEVELS[k]) * narrowness
            part = (stimuli[i] - quantiles[k]) * narrowness
            by_quantiles[k] -= pull * (1 - part)
            by_quantiles[k + 1] -= pull * part


@inner_kernel
def _through_quantiles(form: Form, falling: bool, work: Workspace, by: Workspace) -> None:
    median, width, count = work.parameters[MEDIAN], work.parameters[WIDTH], len(form.gaps)
    above_floor = median + floor_depth(form, work.parameters)
    by_median = by_floor = by_shift = by_stretch = 0.0
    for k in range(count + 1):
        by_quantile, distance = by.quantiles[k], work.distances[k]
        growth = 1.0
        if form.geometry == LOGARITHMIC:
            growth += (work.quantiles[k] - median) / above_floor
            by_floor += by_quantile * (growth - 1 - growth * distance * median / above_floor)
        by_median += by_quantile * (1.0 if form.geometry == ADDITIVE else 1 + growth * distance)
        by.distances[k] = by_quantile * (1.0 if form.geometry == ADDITIVE else growth * median)
        by_shift += by.distances[k]
        by_stretch += by.distances[k] * distance
    by.parameters[MEDIAN] += by_median + by_floor
    by.parameters[REACTION] += by_floor if above_floor > median else 0.0
    by.parameters[WIDTH] = by_stretch / width
    if len(form.bends):
        # A wider gap pushes all later quantiles out; the median and the width are then restored.
        by.distances[MIDDLE] -= by_shift
        by.distances[UPPER_SD] -= by_stretch / (2 * width)
        by.distances[LOWER_SD] += by_stretch / (2 * width)
        by_later = 0.0
        for k in range(count - 1, -1, -1):
            by_later += by.distances[k + 1]
            by_gap = by_later * (work.distances[k + 1] - work.distances[k])
            for term in range(len(form.bends)):
                by.parameters[SHAPE + term] += (
                    by_gap * form.bends[term, count - 1 - k if falling else k]
                )
