"""Threshold distributions, as their quantiles at fixed levels.

Working with quantiles lets one grid serve narrow, wide and bounded distributions alike.
"""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from latentia.arrays import Floats

CURVES = ("flexible", "weibull", "lognormal", "normal", "logistic")

_EVEN = np.linspace(-1, 1, 49)
SCORES = 3.0 * _EVEN + 1.8 * _EVEN**5  # normal scores, closest together where the mass is
LEVELS = np.array([NormalDist().cdf(score) for score in SCORES])
LEVELS[[0, -1]] = 0.0, 1.0

_SHAPE_TERMS = 5


@dataclass(frozen=True)
class Curve:
    """A family of quantile functions with a median, a width and possibly a shape.

    Attributes
    ----------
    gaps
        The distance between neighbouring quantiles, before scaling to the width.
    bends
        For each shape parameter, what it adds to the logarithm of each gap.
    logarithmic
        Whether the gaps are in log duration.
    """

    gaps: Floats
    bends: Floats
    logarithmic: bool


@cache
def curve(name: str) -> Curve:
    """Return one of `CURVES`."""
    if name == "flexible":
        return _flexible()
    levels = np.array([NormalDist().cdf(score) for score in SCORES])
    quantiles = {
        "weibull": np.log(-np.log1p(-levels)),
        "logistic": np.log(levels / (1 - levels)),
    }.get(name, SCORES)
    rigid = np.zeros((0, len(SCORES) - 1))
    return Curve(np.diff(quantiles), rigid, name in ("weibull", "lognormal"))


def _flexible() -> Curve:
    """Put a Gaussian process on the log slope of the log-normal's quantile function.

    A tilt of -0.33 is a Weibull and +0.4 a shifted exponential; a bow of -0.5 has bounded support
    and +0.1 log-logistic tails. Both level off in the far tails, which no trial shows.
    """
    middle = (SCORES[1:] + SCORES[:-1]) / 2
    score = 3.5 * np.tanh(middle / 3.5)
    tilt, bow = score, score**2
    ripple = np.exp(-0.5 * (score[:, None] - score) ** 2)
    covariance = 0.28**2 * np.outer(tilt, tilt) + 0.14**2 * np.outer(bow, bow) + 0.15**2 * ripple
    # The width sets the mean slope, so the shape parameters need not.
    weight = np.diff(LEVELS)
    centring = np.eye(len(weight)) - weight
    covariance = centring @ covariance @ centring.T
    root = np.sqrt(weight)
    variances, vectors = np.linalg.eigh(covariance * np.outer(root, root))
    leading = vectors[:, -_SHAPE_TERMS:] * root[:, None] / np.sqrt(variances[-_SHAPE_TERMS:])
    bends = (covariance @ leading).T
    bends *= np.sign(bends[:, -1:])  # an eigenvector's sign differs between machines
    typical = np.diff(SCORES) * np.exp(-0.13 * tilt - 0.08 * bow)
    return Curve(typical, np.ascontiguousarray(bends), logarithmic=True)
