"""The joint likelihood of responses and times, compiled.

A yes at time t on a trial of duration eta has density ∫ f(u) g(t − u) du over u < eta, where f is
the density of the threshold and g that of the reaction time. Here g is piecewise linear, so
integrating by parts twice turns the integral into a sum over g's corners. The sum stays exact
whether the reaction time is far wider or far narrower than the threshold.
"""

import math
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.inference.compiled import inlined_kernel, inner_kernel, vector_kernel
from latentia.threshold.model.curves import LEVELS, LOWER_SD, MIDDLE
from latentia.threshold.model.distributions import (
    CORNERS,
    half_width,
    reaction_density,
    threshold_quantiles,
)
from latentia.threshold.model.parameters import (
    COLUMNS,
    DISPERSION,
    GUESS,
    LAPSE,
    MEDIAN,
    REACTION,
    STRAY,
    Form,
    fill_parameters,
)
from latentia.threshold.model.rows import NO, STIMULUS, STRAY_TERM, TIME, WINDOW, YES

SMALLEST = 1e-12  # of a likelihood
MOST_CELLS = 1024
_CELLS_A_WIDTH = 6
_LARGEST_WEIGHT = 1e14  # in the sum over corners; with more, it would be mostly rounding error
_NODES = len(LEVELS)

# The rows of `Workspace.convolution`. The threshold behind a time t at a corner is
# OFFSET + SLOPE × t, and the sum over corners takes one of the two rows of weights.
DENSITY, IN_TIME, OFFSET, SLOPE = range(4)
NO_SUM, ALL_IN_TIME = -1, -2  # what `sum_needed` says of other rows of data


class Workspace(NamedTuple):
    """Arrays that each evaluation overwrites, and that its gradient then reads.

    Attributes
    ----------
    grid, table
        The thresholds at which `_tabulate` reads the distribution function, and what it writes.
    noticed, answered, chance
        For each row of data: the chance that the threshold is reached; the chance that it then
        gives a response in time, or that response's density; and the same with all slips.
    """

    parameters: Floats
    distances: Floats
    quantiles: Floats
    density: Floats
    convolution: Floats
    nudged: Floats
    grid: Floats
    table: Floats
    noticed: Floats
    answered: Floats
    chance: Floats


def workspace(rows: int) -> Workspace:
    """Return a workspace for up to this many rows of data."""
    of_model = COLUMNS, _NODES, _NODES, (2, CORNERS), (4, CORNERS), (4, CORNERS)
    of_table = (2, MOST_CELLS + 6), (MOST_CELLS + 6, 4)
    return Workspace(*(np.zeros(size) for size in (*of_model, *of_table, rows, rows, rows)))


@inner_kernel
def log_likelihood(
    form: Form, values: Floats, rows: Floats, falling: bool, work: Workspace
) -> float:
    """Return the log likelihood of one group's `rows` under one row of unbounded values."""
    parameters, noticed, chance, count = work.parameters, work.noticed, work.chance, rows.shape[1]
    fill_parameters(form, values, parameters)
    threshold_quantiles(form, parameters, falling, work.distances, work.quantiles)
    _reached(work.quantiles, rows[STIMULUS], noticed)
    guess, stray = parameters[GUESS], parameters[STRAY]
    attentive = 1 - guess - parameters[LAPSE]
    if parameters[REACTION] > 0:
        _convolve(rows, work)
        for weight in work.convolution[DENSITY]:
            if abs(weight) > _LARGEST_WEIGHT:
                return -math.inf
        for i in range(count):
            chance[i] = attentive * (1 - stray) * work.answered[i]
            chance[i] += (guess + attentive * stray * noticed[i]) * rows[STRAY_TERM, i]
    else:
        for i in range(count):
            noticed[i] = work.answered[i] = 1 - noticed[i] if falling else noticed[i]
            chance[i] = guess + attentive * noticed[i]

    total, product = 0.0, 1.0  # rows of few trials share one logarithm, which is the slow part
    for i in range(count):
        yes, no = rows[YES, i], rows[NO, i]
        likelihood = max(chance[i] if yes else 1 - chance[i], SMALLEST)
        if parameters[DISPERSION] > 0:
            total += beta_binomial(yes, no, chance[i], parameters[DISPERSION])
        elif yes + no > 15:
            total += (yes + no) * math.log(likelihood)
        else:
            product *= likelihood if yes + no == 1 else _power(likelihood, int(yes + no))
            if not 1e-100 < product < 1e100:
                total, product = total + math.log(product), 1.0
    total += math.log(product)
    return total if total == total else -math.inf


@inlined_kernel
def _power(base: float, exponent: int) -> float:
    """Raise to a power below 16, without a loop."""
    square = base * base
    low = (base if exponent & 1 else 1.0) * (square if exponent & 2 else 1.0)
    fourth = square * square
    return low * (fourth if exponent & 4 else 1.0) * (fourth * fourth if exponent & 8 else 1.0)


@vector_kernel
def fill_chances(
    form: Form, values: Floats, rows: Floats, falling: bool, work: Workspace, out: Floats
) -> Floats:
    """Return the log likelihood of each row of `values`. `out`, unless empty, gets its chances."""
    totals = np.empty(len(values))
    for p in range(len(values)):
        totals[p] = log_likelihood(form, values[p], rows, falling, work)
        for i in range(out.shape[1]):
            out[p, i] = work.chance[i]
    return totals


@inner_kernel
def beta_binomial(yes: float, no: float, chance: float, overdispersion: float) -> float:
    """`overdispersion` is the SD of a block's rate, over its largest possible value."""
    concentration = 1 / min(max(overdispersion, 1e-3), 0.99) ** 2 - 1
    rate = min(max(chance, SMALLEST), 1 - SMALLEST)
    total = math.lgamma(concentration) - math.lgamma(concentration + yes + no)
    for count, weight in (yes, concentration * rate), (no, concentration * (1 - rate)):
        if count:
            total += math.lgamma(weight + count) - math.lgamma(weight)
    return total


@inner_kernel
def fill_convolution(parameters: Floats, threshold_sd: float, density: Floats, out: Floats) -> None:
    """Describe the sum over R0's corners, for a response at m + k (T − m) + R0."""
    corners, heights, median = density[0], density[1], parameters[MEDIAN]
    coupling = reaction_density(parameters, threshold_sd, corners, heights)
    slope_before = height_before = 0.0
    for j in range(CORNERS):
        slope = height = 0.0
        if j + 1 < CORNERS:
            slope = (heights[j + 1] - heights[j]) / (corners[j + 1] - corners[j])
            height = (heights[j + 1] + heights[j]) / 2
        out[DENSITY, j] = coupling * (slope - slope_before)
        out[IN_TIME, j] = coupling * (height - height_before)
        out[OFFSET, j], out[SLOPE, j] = median - (corners[j] + median) / coupling, 1 / coupling
        slope_before, height_before = slope, height


@inlined_kernel
def table_layout(quantiles: Floats, longest: float) -> tuple[float, float, int]:
    """Return the start of the table's first cell, the cells' size, and their number."""
    span = max(min(quantiles[-1], longest) - quantiles[0], SMALLEST)
    size = max((quantiles[MIDDLE] - quantiles[LOWER_SD]) / _CELLS_A_WIDTH, span / MOST_CELLS)
    # With the median on a cell's edge, the grid does not swing about with the far tail.
    below = quantiles[0] - size - (quantiles[0] - quantiles[MIDDLE]) % size
    return below, size, int(span / size) + 4


@inlined_kernel
def sum_needed(
    time: float, window: float, cut: float, first: float, last: float, slope: float
) -> tuple[int, float]:
    """Return which weights a row of data takes, and at what moment.

    `first` and `last` are the outer corners' offsets and `cut` is the stimulus, both measured
    from the table's start.
    """
    if math.isnan(time):
        return IN_TIME if last + slope * window < cut else ALL_IN_TIME, window
    return DENSITY if first + slope * time > 0 and last + slope * time < cut else NO_SUM, time


@inlined_kernel
def integral(table: Floats, place: float, cut: float) -> tuple[int, float, float, float, float]:
    """Integrate the distribution function, held level beyond `cut`, up to `place` (in cells).

    Returns the last cell reached, the fraction of it, the distance beyond the cut, the integral
    and its slope.
    """
    inside, beyond = min(max(place, 0.0), cut), max(place - cut, 0.0)
    cell, part = np.uint64(np.int64(inside)), inside - np.int64(inside)
    value = table[cell, 0] + part * (
        table[cell, 1] + part * (table[cell, 2] + part * table[cell, 3])
    )
    slope = table[cell, 1] + part * (2 * table[cell, 2] + 3 * part * table[cell, 3])
    return cell, part, beyond, value + slope * beyond, slope  # type: ignore[return-value]


@inlined_kernel
def tabulated(table: Floats, place: float, size: float) -> tuple[int, float, float]:
    """Return the cell at `place`, the fraction of it, and the table's distribution function there.

    Smoothing leaves this a little off the true one, so each sum is rescaled. Otherwise a yes and a
    no could add up to more than 1, and many trials at one duration would favour a shape for that.
    """
    cell, part, _, _, slope = integral(table, place, place)
    return cell, part, max(slope / size, 1e-300)


@inner_kernel
def _convolve(rows: Floats, work: Workspace) -> None:
    quantiles, sums, table = work.quantiles, work.convolution, work.table
    fill_convolution(work.parameters, half_width(quantiles), work.density, sums)
    origin, size, cells = table_layout(quantiles, rows[STIMULUS, -1])
    _tabulate(quantiles, origin, size, cells, work.grid, table)
    first, last, slope = sums[OFFSET, 0] - origin, sums[OFFSET, -1] - origin, sums[SLOPE, 0]
    for i in range(rows.shape[1]):
        cut = max(min(rows[STIMULUS, i], quantiles[-1]) - origin, 0.0)
        weights, moment = sum_needed(rows[TIME, i], rows[WINDOW, i], cut, first, last, slope)
        total = work.noticed[i] if weights == ALL_IN_TIME else 0.0
        if weights >= 0:
            for j in range(CORNERS):
                place = (sums[OFFSET, j] + (slope * moment - origin)) / size
                total += sums[weights, j] * integral(table, place, cut / size)[3]
            total *= work.noticed[i] / tabulated(table, cut / size, size)[2]
        work.answered[i] = total if total > 0 else 0.0


@inner_kernel
def _reached(quantiles: Floats, stimuli: Floats, out: Floats) -> None:
    """Fill in the threshold's distribution function at ascending stimuli."""
    k, edge, start, level, slope = -1, quantiles[0], 0.0, 0.0, 0.0
    for i in range(len(stimuli)):
        if stimuli[i] > edge:
            k += 1
            while k < _NODES - 1 and stimuli[i] > quantiles[k + 1]:
                k += 1
            start, level = quantiles[k], LEVELS[k]
            edge = quantiles[k + 1] if k < _NODES - 1 else math.inf
            slope = (LEVELS[k + 1] - level) / (edge - start) if k < _NODES - 1 else 0.0
        out[i] = level + slope * (stimuli[i] - start) if slope else level


@inner_kernel
def _tabulate(
    quantiles: Floats, origin: float, size: float, cells: int, grid: Floats, table: Floats
) -> None:
    """Tabulate the integral of the distribution function in even cells.

    Within cell k the integral is a cubic in the fraction of the cell, with the coefficients in
    row k of `table`. A spline keeps the density continuous; with steps in it, a sharp reaction
    time makes the posterior too rough to explore.
    """
    for k in range(cells + 1):
        grid[0, k] = origin + (k + 0.5) * size
    _reached(quantiles, grid[0, : cells + 1], grid[1])
    total = before = 0.0
    for k in range(cells):
        here, after = grid[1, k] * size, grid[1, k + 1] * size
        table[k, 0] = total
        table[k, 1] = (before + here) / 2
        table[k, 2] = (here - before) / 2
        table[k, 3] = (before - 2 * here + after) / 6
        total += (before + 4 * here + after) / 6
        before = here
