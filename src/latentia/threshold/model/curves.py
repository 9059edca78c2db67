"""Threshold distributions, as their quantiles at fixed levels.

Working with quantiles lets one grid serve narrow, wide and bounded distributions alike.
"""

from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats

CURVES = ("flexible", "weibull", "lognormal", "normal", "logistic")

_EVEN = np.linspace(-1, 1, 49)
SCORES = 3.0 * _EVEN + 1.8 * _EVEN**5  # normal scores, closest together where the mass is
LEVELS = np.array([NormalDist().cdf(score) for score in SCORES])
LEVELS[[0, -1]] = 0.0, 1.0
LOWER_SD, MIDDLE, UPPER_SD = 16, 24, 32  # the nodes at scores of about -1, 0 and 1

# How a quantile follows from the median m and its distance d: m exp(d), m (1 + d) or m + d.
LOGARITHMIC, RELATIVE, ADDITIVE = range(3)

SHAPE_TERMS = 4


class Curve(NamedTuple):
    """A family of quantile functions with a median, a width and possibly a shape.

    Attributes
    ----------
    gaps
        The distance between neighbouring quantiles, before scaling to the width.
    bends
        For each shape parameter, what it adds to the logarithm of each gap.
    geometry
        `LOGARITHMIC`, `RELATIVE` or `ADDITIVE`.
    """

    gaps: Floats
    bends: Floats
    geometry: int


@cache
def curve(name: str, axis: str = "duration") -> Curve:
    """Return one of `CURVES` on the `duration`, `log` or `linear` axis.

    On a level axis a curve is a function of that axis: `logistic` on the log axis is logistic in
    log level, and `weibull` on the linear axis takes the levels as logarithms, as decibels are.
    """
    geometry = ADDITIVE if axis == "linear" else LOGARITHMIC
    if name == "flexible":
        return Curve(*_flexible(), geometry)
    if axis == "duration" and name in ("normal", "logistic"):
        geometry = RELATIVE
    levels = np.array([NormalDist().cdf(score) for score in SCORES])
    quantiles = {
        "weibull": np.log(-np.log1p(-levels)),
        "logistic": np.log(levels / (1 - levels)),
    }.get(name, SCORES)
    return Curve(np.diff(quantiles), np.zeros((0, len(SCORES) - 1)), geometry)


def _flexible() -> tuple[Floats, Floats]:
    """Put a Gaussian process on the log slope of the log-normal's quantile function.

    A tilt of -0.33 is a Weibull and +0.4 a shifted exponential; a bow of -0.5 has bounded support
    and +0.1 log-logistic tails. Both level off in the far tails, which no trial shows. The upper
    one levels off sooner, as it would otherwise decide the SD: it ends as a log-normal's does.
    """
    middle = (SCORES[1:] + SCORES[:-1]) / 2
    reach = np.where(middle > 0, 2.5, 3.5)
    score = reach * np.tanh(middle / reach)
    tilt, bow = score, score**2
    ripple = np.exp(-0.5 * (score[:, None] - score) ** 2)
    covariance = 0.28**2 * np.outer(tilt, tilt) + 0.14**2 * np.outer(bow, bow) + 0.15**2 * ripple
    # The width sets the mean slope, so the shape parameters need not.
    weight = np.diff(LEVELS)
    centring = np.eye(len(weight)) - weight
    covariance = centring @ covariance @ centring.T
    root = np.sqrt(weight)
    variances, vectors = np.linalg.eigh(covariance * np.outer(root, root))
    leading = vectors[:, -SHAPE_TERMS:] * root[:, None] / np.sqrt(variances[-SHAPE_TERMS:])
    bends = (covariance @ leading).T[::-1]
    bends *= np.sign(bends[:, -1:])  # an eigenvector's sign differs between machines
    return np.diff(SCORES) * np.exp(-0.03 * tilt - 0.08 * bow), np.ascontiguousarray(bends)
