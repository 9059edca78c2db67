"""The textbook 95% intervals."""

import math

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import stdtrit

from latentia.arrays import Floats

Z95 = 1.959963984540054


def wilson_interval(
    share: ArrayLike, count: ArrayLike, quantile: ArrayLike = Z95
) -> tuple[Floats, Floats]:
    """Return Wilson's interval of a share, which has a width even when the share is 0 or 1."""
    observed = np.asarray(share, float)
    with np.errstate(divide="ignore", invalid="ignore"):
        pull = np.square(quantile) / np.asarray(count, float)
        centre = (observed + pull / 2) / (1 + pull)
        margin = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)
    # Rounding must not leave a share of 0 or 1 outside its own interval.
    return np.clip(centre - margin, 0, observed), np.clip(centre + margin, observed, 1)


def mean_interval(values: Floats) -> tuple[float, float, float]:
    """Return the mean with its t interval, which needs two values."""
    mean = float(np.mean(values)) if len(values) else math.nan
    if len(values) < 2:
        return mean, math.nan, math.nan
    margin = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(len(values))
    return mean, mean - margin, mean + margin
