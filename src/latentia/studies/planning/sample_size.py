"""From the error of one person's estimate to the trials and people that a study needs.

Errors, differences and spreads are all relative, and are treated as normal on a log scale.
"""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from latentia.arrays import Floats

MOST_PEOPLE = 100_000
FURTHEST_EXTRAPOLATION = 4  # times the most trials simulated


def trials_needed(counts: Floats, errors: Floats, wanted: float) -> float:
    """Return the trials from which the error stays within `wanted`; NaN if that is out of reach.

    The curve is a power law between simulated counts, and continues its last stretch beyond them.
    An infinite error marks a count that is too small to give estimates.
    """
    if not np.isfinite(errors[-1]):
        return math.nan
    too_large = np.flatnonzero(errors > wanted)
    if len(too_large) == 0:
        return float(counts[0])
    last = too_large[-1]
    if np.isinf(errors[last]):
        return float(counts[last + 1])
    stretch = slice(last, last + 2) if last + 1 < len(counts) else slice(-3, None)
    usable = np.isfinite(errors[stretch])
    if usable.sum() < 2:
        return math.nan
    slope = np.polyfit(np.log(counts[stretch][usable]), np.log(errors[stretch][usable]), 1)[0]
    if last + 1 == len(counts):
        slope = max(slope, -1)  # no estimate here improves faster than 1/N
    growth = math.log(wanted / errors[last]) / slope if slope < 0 else math.inf
    if growth > math.log(FURTHEST_EXTRAPOLATION * counts[-1] / counts[last]):
        return math.nan
    return float(math.ceil(counts[last] * math.exp(growth) - 1e-6))


def people_for_precision(sd: float, half_width: float) -> float:
    """Return the people at which a mean's 95% t interval has this expected half-width."""
    return fewest_people(lambda n: stdtrit(n - 1, 0.975) * sd / math.sqrt(n) <= half_width)


def fewest_people(enough: Callable[[int], bool]) -> float:
    """Return the smallest number of people that is `enough`; NaN if it is past the limit."""
    people = 2 + bisect_left(range(2, MOST_PEOPLE + 1), True, key=enough)
    return float(people) if people <= MOST_PEOPLE else math.nan
