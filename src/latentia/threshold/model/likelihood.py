"""The joint likelihood of responses and times, compiled.

A yes at time t on a trial of duration eta has density ∫ f(u) g(t − u) du over u < eta, where f is
the density of the threshold and g that of the reaction time. Here g is piecewise linear, so
integrating by parts twice turns the integral into a sum over g's corners. The sum stays exact
whether the reaction time is far wider or far narrower than the threshold.
"""

import math

import numpy as np

from latentia.arrays import Floats
from latentia.inference.compiled import vector_kernel

# Columns of a row of parameters. Those of the curve's shape follow.
MEDIAN, WIDTH, GUESS, LAPSE, STRAY, REACTION, SPREAD, SKEW, DISPERSION, SHAPE = range(10)

# Columns of a row of data. STRAY_TERM is the density of a stray response at the row's time or,
# on a row without a time, the chance of one before the window closes.
DURATION, RESPONSE, TIME, WINDOW, STRAY_TERM = range(5)

_CORNER_SCORES = 0.5 * np.arange(-6, 8)
_CORNER_MASSES = np.exp(-0.5 * _CORNER_SCORES**2)
_CORNER_MASSES[[0, -1]] = 0.0
_CORNER_MASSES /= _CORNER_MASSES.sum()
_CORNER_SKEWS = np.tanh(_CORNER_SCORES / 2)
_MIDDLE = 6
CORNERS = len(_CORNER_SCORES)

_CELLS_A_WIDTH, _MOST_CELLS = 10, 1024
_SMALLEST = 1e-12


@vector_kernel
def _threshold_quantiles(
    parameters: Floats, gaps: Floats, bends: Floats, logarithmic: bool, out: Floats
) -> None:
    out[0] = 0.0
    for k in range(len(gaps)):
        bend = 0.0
        for term in range(len(bends)):
            bend += parameters[SHAPE + term] * bends[term, k]
        out[k + 1] = out[k] + (gaps[k] * math.exp(bend) if len(bends) else gaps[k])
    middle, step = len(gaps) // 2, len(gaps) // 6  # `step` nodes make about one SD
    centre = out[middle]
    scale = 2 * parameters[WIDTH] / (out[middle + step] - out[middle - step])
    for k in range(len(out)):
        distance = (out[k] - centre) * scale
        ratio = math.exp(min(distance, 30.0)) if logarithmic else 1 + distance
        out[k] = parameters[MEDIAN] * ratio


@vector_kernel
def _reaction_corners(parameters: Floats, corners: Floats, heights: Floats) -> None:
    """Fill in the corners of the reaction time's density, a log-normal with extra skew."""
    for j in range(CORNERS):
        skewed = _CORNER_SCORES[j] * math.exp(parameters[SKEW] * _CORNER_SKEWS[j])
        corners[j] = math.exp(min(parameters[SPREAD] * skewed, 30.0))
    heights[0] = heights[CORNERS - 1] = 0.0
    below = 0.0
    for j in range(1, CORNERS - 1):
        heights[j] = 2 * _CORNER_MASSES[j] / (corners[j + 1] - corners[j - 1])
        if j <= _MIDDLE:
            below += (heights[j] + heights[j - 1]) / 2 * (corners[j] - corners[j - 1])
    scale = parameters[REACTION] / (1 + (0.5 - below) / heights[_MIDDLE])
    for j in range(CORNERS):
        corners[j] *= scale
        heights[j] /= scale


@vector_kernel
def distributions(
    parameters: Floats,
    gaps: Floats,
    bends: Floats,
    logarithmic: bool,
    quantiles: Floats,
    corners: Floats,
    heights: Floats,
) -> None:
    """Fill in the threshold's quantiles and the reaction time's density for each parameter row."""
    for p in range(len(parameters)):
        _threshold_quantiles(parameters[p], gaps, bends, logarithmic, quantiles[p])
        if parameters[p, REACTION] > 0:
            _reaction_corners(parameters[p], corners[p], heights[p])


@vector_kernel
def _reached(quantiles: Floats, levels: Floats, durations: Floats, out: Floats) -> None:
    """Fill in the threshold's distribution function at ascending durations."""
    last = len(levels) - 1
    k = -1
    edge, start, level, slope = quantiles[0], 0.0, 0.0, 0.0
    for i in range(len(durations)):
        while durations[i] > edge:
            k += 1
            start, level = edge, levels[k]
            edge = quantiles[k + 1] if k < last else math.inf
            slope = (levels[k + 1] - level) / (edge - start) if k < last else 0.0
        out[i] = level + slope * (durations[i] - start)


@vector_kernel
def _tabulate(quantiles: Floats, levels: Floats, longest: float, table: Floats) -> float:
    """Tabulate the integral of the distribution function in even cells, and return their size.

    The cells start one below the lowest quantile. Within cell k the integral is a cubic in the
    fraction of the cell, with the coefficients in column k of `table`. A spline keeps the density
    continuous; with steps in it, a sharp reaction time makes the posterior too rough to explore.
    """
    middle, step = len(levels) // 2, len(levels) // 6
    span = max(min(quantiles[-1], longest) - quantiles[0], _SMALLEST)
    size = max((quantiles[middle] - quantiles[middle - step]) / _CELLS_A_WIDTH, span / _MOST_CELLS)
    cells = int(span / size) + 3
    for k in range(cells + 1):
        table[0, k] = quantiles[0] + (k - 0.5) * size
    _reached(quantiles, levels, table[0, : cells + 1], table[1])
    total = before = 0.0
    for k in range(cells):
        here, after = table[1, k] * size, table[1, k + 1] * size
        table[0, k] = total
        table[1, k] = (before + here) / 2
        table[2, k] = (here - before) / 2
        table[3, k] = (before - 2 * here + after) / 6
        total += (before + 4 * here + after) / 6
        before = here
    return size


@vector_kernel
def _integral(table: Floats, place: float, cut: float, slope: float) -> float:
    """Integrate the distribution function, held level beyond `cut`, up to `place` (in cells)."""
    inside = min(max(place, 0.0), cut)
    cell = np.uint64(np.int64(inside))
    fraction = inside - np.int64(inside)
    curved = table[2, cell] + fraction * table[3, cell]
    within = table[0, cell] + fraction * (table[1, cell] + fraction * curved)
    return within + slope * max(place - cut, 0.0)


@vector_kernel
def row_likelihoods(
    parameters: Floats,
    quantiles: Floats,
    levels: Floats,
    corners: Floats,
    heights: Floats,
    rows: Floats,
    out: Floats,
) -> None:
    """Fill in the likelihood of each row of data (sorted by duration) under each parameter row.

    `rows` holds one column of the data in each of its own rows.
    """
    table = np.empty((4, _MOST_CELLS + 6))
    kinks, shifts = np.empty(CORNERS), np.empty(CORNERS)
    durations = rows[DURATION]
    for p in range(len(parameters)):
        guess, stray = parameters[p, GUESS], parameters[p, STRAY]
        attentive = 1 - guess - parameters[p, LAPSE]
        likelihood = out[p]
        _reached(quantiles[p], levels, durations, likelihood)
        if not parameters[p, REACTION] > 0:
            for i in range(len(durations)):
                yes = guess + attentive * likelihood[i]
                likelihood[i] = max(yes if rows[RESPONSE, i] else 1 - yes, _SMALLEST)
            continue

        size = _tabulate(quantiles[p], levels, durations[-1], table)
        origin, end = quantiles[p, 0] - size, quantiles[p, -1]
        before = 0.0
        for j in range(CORNERS):
            after = 0.0
            if j + 1 < CORNERS:
                after = (heights[p, j + 1] - heights[p, j]) / (corners[p, j + 1] - corners[p, j])
            kinks[j], before = after - before, after
            shifts[j] = (corners[p, j] + origin) / size

        for i in range(len(durations)):
            noticed, time, window = likelihood[i], rows[TIME, i], rows[WINDOW, i]
            untimed = math.isnan(time)
            term = noticed
            if not untimed or window < durations[i] + corners[p, CORNERS - 1]:
                cut = min(durations[i], end) - origin
                cut = cut / size if cut > 0 else 0.0
                cell, part = int(cut), cut - int(cut)
                slope = table[1, cell] + part * (2 * table[2, cell] + 3 * part * table[3, cell])
                term = 0.0
                if untimed:  # the chance of answering before the window closes
                    upper = _integral(table, window / size - shifts[0], cut, slope)
                    for j in range(1, CORNERS):
                        lower = _integral(table, window / size - shifts[j], cut, slope)
                        term += (heights[p, j - 1] + heights[p, j]) / 2 * (upper - lower)
                        upper = lower
                elif shifts[0] < time / size < cut + shifts[CORNERS - 1]:
                    for j in range(CORNERS):
                        term += kinks[j] * _integral(table, time / size - shifts[j], cut, slope)
            yes = attentive * (1 - stray) * max(term, 0.0)
            yes += (guess + attentive * stray * noticed) * rows[STRAY_TERM, i]
            likelihood[i] = max(yes if rows[RESPONSE, i] else 1 - yes, _SMALLEST)
