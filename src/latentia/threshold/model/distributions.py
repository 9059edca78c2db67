"""From a row of parameters to the distributions of the threshold T and the reaction time R.

The two are tied by R = R0 + (k − 1)(T − median T), where R0 is independent of T. The median, spread
and skew are R0's, and the correlation decides k. So R's median is that at the median threshold.
"""

import math

import numpy as np

from latentia.arrays import Floats
from latentia.inference.compiled import inner_kernel, vector_kernel
from latentia.threshold.model.curves import ADDITIVE, LOGARITHMIC, LOWER_SD, UPPER_SD
from latentia.threshold.model.parameters import (
    CORRELATION,
    MEDIAN,
    REACTION,
    SHAPE,
    SKEW,
    SPREAD,
    WIDTH,
    Form,
    fill_parameters,
)

# Corners lie at normal scores. Those in the tails are far out, since a density that ended abruptly
# would make every late response an obstacle to the samplers.
_CORNER_SCORES = np.array([-4.2, -2.75, -1.85, -1.15, -0.55, 0, 0.55, 1.15, 1.85, 2.6, 3.5, 5.0])
_CORNER_MASSES = np.exp(-0.5 * _CORNER_SCORES**2) * np.gradient(_CORNER_SCORES)
_CORNER_MASSES[[0, -1]] = 0.0
_CORNER_MASSES /= _CORNER_MASSES.sum()
_CORNER_SCORES *= 0.940  # straight lines between corners would otherwise widen the density
_CORNER_SKEWS = np.tanh(_CORNER_SCORES / 2)
_MIDDLE = 5
CORNERS = len(_CORNER_SCORES)

# k stays within a factor of 3 of 1. Near 0, times would not follow the threshold at all, which is
# the model's premise; left free, k goes there to excuse responses that ignored the stimulus.
_LOG_MOST_COUPLING = math.log(3)


@inner_kernel
def threshold_quantiles(
    form: Form, parameters: Floats, falling: bool, distances: Floats, out: Floats
) -> None:
    """Fill in the threshold's ascending quantiles, and their `distances` as `Curve` has them.

    A `falling` curve has the mirrored shape.
    """
    count, gaps = len(form.gaps), out
    for k in range(count):
        gaps[k] = 0.0 if len(form.bends) else form.gaps[k]
    if len(form.bends):
        for term in range(len(form.bends)):
            for k in range(count):
                gaps[k] += parameters[SHAPE + term] * form.bends[term, k]
        for k in range(count):
            gaps[k] = form.gaps[k] * _exp(gaps[k])
    distances[0] = total = 0.0
    for k in range(count):
        total += gaps[count - 1 - k if falling else k]
        distances[k + 1] = total
    centre, scale = distances[count // 2], parameters[WIDTH] / half_width(distances)
    for k in range(count + 1):
        distances[k] = (distances[k] - centre) * scale
    median = parameters[MEDIAN]
    if form.geometry == LOGARITHMIC:
        above_floor = median + floor_depth(form, parameters)
        for k in range(count + 1):
            out[k] = median + above_floor * (_exp(distances[k] * (median / above_floor)) - 1)
    else:
        for k in range(count + 1):
            out[k] = median + distances[k] * (1.0 if form.geometry == ADDITIVE else median)


@inner_kernel
def floor_depth(form: Form, parameters: Floats) -> float:
    """Return how far below zero the threshold may lie.

    A flexible threshold need only leave the response after the onset. One below zero gives a
    response that needed no stimulus and yet is timed like the others, as fast people's often are.
    """
    return parameters[REACTION] if len(form.bends) else 0.0


@inner_kernel
def half_width(quantiles: Floats) -> float:
    """Return half the distance between the 16th and 84th percentiles, which is about one SD."""
    return (quantiles[UPPER_SD] - quantiles[LOWER_SD]) / 2


@inner_kernel
def reaction_density(
    parameters: Floats, threshold_sd: float, corners: Floats, heights: Floats
) -> float:
    """Fill in the corners of R0's density, a log-normal with extra skew, and return k."""
    spread, correlation = parameters[SPREAD], parameters[CORRELATION]
    # While k is near 1, this gives about the parameter's correlation.
    reaction_sd = spread * parameters[REACTION]
    share = reaction_sd / math.sqrt(reaction_sd**2 + threshold_sd**2)
    unlimited = share * correlation / math.sqrt(1 - correlation**2)
    coupling = _exp(unlimited / math.sqrt(1 + (unlimited / _LOG_MOST_COUPLING) ** 2))
    for j in range(CORNERS):
        corners[j] = _exp(spread * _CORNER_SCORES[j] * _exp(parameters[SKEW] * _CORNER_SKEWS[j]))
    heights[0] = heights[CORNERS - 1] = 0.0
    for j in range(1, CORNERS - 1):
        heights[j] = 2 * _CORNER_MASSES[j] / (corners[j + 1] - corners[j - 1])
    below = 0.0
    for j in range(1, _MIDDLE + 1):
        below += (heights[j] + heights[j - 1]) / 2 * (corners[j] - corners[j - 1])
    scale = parameters[REACTION] / (1 + (0.5 - below) / heights[_MIDDLE])
    for j in range(CORNERS):
        corners[j] *= scale
        heights[j] /= scale
    return coupling


@vector_kernel
def fill_distributions(
    form: Form,
    values: Floats,
    falling: bool,
    parameters: Floats,
    quantiles: Floats,
    corners: Floats,
    heights: Floats,
    couplings: Floats,
) -> None:
    """Fill in one row of each output for each row of unbounded `values`."""
    distances = np.empty(quantiles.shape[1])
    for p in range(len(values)):
        fill_parameters(form, values[p], parameters[p])
        threshold_quantiles(form, parameters[p], falling, distances, quantiles[p])
        if parameters[p, REACTION] > 0:
            couplings[p] = reaction_density(
                parameters[p], half_width(quantiles[p]), corners[p], heights[p]
            )


@inner_kernel
def _exp(x: float) -> float:
    """Return exp(x) to nine digits within ±25, and the value at the nearer limit beyond.

    Numba's own exp cannot use vector instructions, and took a third of a fit's time.
    """
    r = min(max(x, -25.0), 25.0) / 64
    tail = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r / 362880)))
    value = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * tail))))
    for _ in range(6):
        value *= value
    return value
