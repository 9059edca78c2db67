"""The paper's two-step fit (equations 17 to 26), which assumes a constant reaction time.

The Newton solvers are written out because the paper's study makes 138,000 fits. SciPy's optimisers
take about a millisecond a fit, which is over ten times the whole study's cost.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.compiled import kernel
from latentia.results import Estimate
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.families import PAPER_SHAPE, weibull_relative_sd

QUANTITIES = ("threshold_median", "threshold_sd", "reaction_median")

_LN2 = math.log(2)
_STEEPEST = 200.0  # the largest k tried; one time alone has a likelihood that grows with k
_FEWEST_TIMES = 3
_FURTHEST_REACH = 1.25  # how far beyond the tested durations a median may be extrapolated
_NEAR = 1.35  # a duration within this factor of the median counts as placed at it
_TOLERANCE = 1e-5  # of a Newton step; what remains after that step is about its square
_LARGEST_EXPONENT = 40.0

# What the kernels write for each fit. `_LOWEST` and `_HIGHEST` are the ends of equation 26.
_MEDIAN, _DELAY, _SHAPE, _OUTCOME, _USED, _TIMED, _SHORTEST, _LONGEST, _LOWEST, _HIGHEST = range(10)

# How a fit ended. From `_NO_TIMES` on it has a median, and from `_NO_DELAY` on also a shape.
_NO_STIMULUS, _ALL_YES, _ALL_NO, _OUTSIDE = range(4)
_NO_TIMES, _FEW_TIMES, _NOT_FROM_ONSET, _VARYING, _OTHER_UNIT = range(4, 9)
_NO_DELAY, _NO_PEAK, _FITTED = range(9, 12)
_REASONS = {
    _NO_STIMULUS: "no trial had a duration above zero",
    _ALL_YES: "every response was yes, so the threshold lies below these durations",
    _ALL_NO: "every response was no, so the threshold lies above these durations",
    _OUTSIDE: "the threshold lies outside the tested range, {shortest:g} to {longest:g}",
    _NO_TIMES: "no response times",
    _FEW_TIMES: f"fewer than {_FEWEST_TIMES} response times",
    _NOT_FROM_ONSET: "a time is not above zero; measure times from onset",
    _VARYING: "reaction times vary: one was at least {lowest:.3g} and another at most "
    "{highest:.3g}, so no constant one fits (equation 26); use the joint method",
    _OTHER_UNIT: "times seem to be in another unit than durations",
    _NO_DELAY: "the best fit has no reaction time at all",
    _NO_PEAK: "assumes a constant reaction time; the likelihood has no peak, so this is the "
    "lower end of equation 26",
    _FITTED: "assumes a constant reaction time",
}


@dataclass(frozen=True)
class TwoStepFit:
    """The estimates, which have no intervals, and the fitted Weibull.

    Attributes
    ----------
    estimates
        Of the `QUANTITIES`.
    median
        The paper's m_c; NaN where it is withheld.
    shape
        The k of step two, or step one's 2.5 where there was no step two.
    """

    estimates: dict[str, Estimate]
    median: float
    shape: float


def fit_two_step(trials: Trials) -> TwoStepFit:
    """Fit the median to the responses, and then the reaction time and the SD to the times."""
    (found,) = _fits(trials, [len(trials.stimulus)])
    median, sd, delay = _values(found)
    outcome, used, shape = int(found[_OUTCOME]), int(found[_USED]), found[_SHAPE]
    shortest, longest, lowest, highest = found[_SHORTEST:]
    reason = _REASONS[outcome].format(
        shortest=shortest, longest=longest, lowest=lowest, highest=highest
    )
    near = (trials.stimulus >= median / _NEAR) & (trials.stimulus <= median * _NEAR)
    cautions = {
        "durations do not cluster at the median, so the fixed shape can bias it": (
            trials.count[near].sum() < used * 2 / 3
        ),
        "just outside the tested range": not shortest <= median <= longest,
        f"{trials.size - used} catch trials left out": used < trials.size,
    }
    of_median = "; ".join(caution for caution, applies in cautions.items() if applies)
    of_sd = "right only for a Weibull threshold" + "; k is on its bound of 1" * (shape == 1)
    if math.isnan(sd):
        of_sd = reason if outcome < _NO_DELAY else "the times show no spread"
    timed = int(found[_TIMED])
    estimates = (
        Estimate(QUANTITIES[0], median, n=used, note=reason if math.isnan(median) else of_median),
        Estimate(QUANTITIES[1], sd, n=timed, note=of_sd),
        Estimate(QUANTITIES[2], delay, n=timed, note=reason),
    )
    return TwoStepFit({estimate.quantity: estimate for estimate in estimates}, median, shape)


def two_step_values(trials: Trials, counts: Sequence[int]) -> list[tuple[float, float, float]]:
    """Return the values alone that `fit_two_step` gives on each count of first rows."""
    return [_values(found) for found in _fits(trials, counts)]


def _fits(trials: Trials, counts: Sequence[int]) -> list[list[float]]:
    found = np.zeros((len(counts), _HIGHEST + 1))
    columns = trials.stimulus, trials.yes, trials.count, trials.time
    work = np.empty((3, len(trials.stimulus) + 1))
    _fit_first_rows(*columns, np.array(counts, np.int64), work, found)
    return found.tolist()


def _values(found: list[float]) -> tuple[float, float, float]:
    median, delay, shape, outcome = found[:_USED]
    spread = outcome >= _NO_DELAY and shape < _STEEPEST
    return (
        median if outcome >= _NO_TIMES else math.nan,
        median * weibull_relative_sd(shape) if spread else math.nan,
        delay if outcome > _NO_DELAY else math.nan,
    )


@kernel
def _fit_first_rows(
    duration: Floats,
    yes: Floats,
    count: Floats,
    time: Floats,
    counts: Integers,
    work: Floats,
    found: Floats,
) -> None:
    for fit in range(len(counts)):
        shown, out = duration[: counts[fit]], found[fit]
        out[_SHAPE] = PAPER_SHAPE
        out[_OUTCOME] = _step_one(shown, yes, count, work, out)
        if out[_OUTCOME] == _FITTED:
            out[_OUTCOME] = _step_two(shown, yes, time, work, out)


@kernel
def _step_one(duration: Floats, yes: Floats, count: Floats, work: Floats, out: Floats) -> int:
    """Maximise equation 17."""
    yeses, used, shortest, longest = 0.0, 0.0, math.inf, 0.0
    for row in range(len(duration)):
        if duration[row] > 0 and count[row] > 0:
            yeses += yes[row]
            used += count[row]
            shortest, longest = min(shortest, duration[row]), max(longest, duration[row])
    out[_USED], out[_SHORTEST], out[_LONGEST] = used, shortest, longest
    if yeses == 0 or yeses == used:
        return _NO_STIMULUS if used == 0 else _ALL_NO if yeses == 0 else _ALL_YES

    # A trial's hazard is rate * dose. The score is convex and falling in the rate, so Newton's
    # method climbs to the root from any rate below it.
    doses, weights = work[0], work[1]
    kept, dose_of_yeses, dose_of_noes = 0, 0.0, 0.0
    for row in range(len(duration)):
        if duration[row] > 0:
            ratio = duration[row] / longest
            dose = max(ratio * ratio * math.sqrt(ratio), 1e-150)
            dose_of_noes += (count[row] - yes[row]) * dose
            dose_of_yeses += yes[row] * dose
            doses[kept], weights[kept] = dose, yes[row]
            kept += yes[row] > 0
    rate = yeses / (dose_of_noes + dose_of_yeses / 2)
    for _ in range(200):
        score = slope = 0.0
        for row in range(kept):
            hazard = min(rate * doses[row], _LARGEST_EXPONENT)
            share = hazard / math.expm1(hazard)
            score += weights[row] * share
            slope += weights[row] * share * (1 - share - hazard)
        of_noes = rate * dose_of_noes
        step = (score - of_noes) / (of_noes - slope)
        rate *= 1 + step
        if abs(step) < _TOLERANCE:
            break
    median = out[_MEDIAN] = longest * (_LN2 / rate) ** (1 / PAPER_SHAPE)
    reached = shortest / _FURTHEST_REACH <= median <= longest * _FURTHEST_REACH
    return _FITTED if reached else _OUTSIDE


@kernel
def _step_two(duration: Floats, yes: Floats, time: Floats, work: Floats, out: Floats) -> int:
    """Maximise equation 23 within equation 26."""
    median, timed = out[_MEDIAN], 0
    for row in range(len(duration)):
        work[0, timed], work[1, timed] = duration[row], time[row]
        timed += (duration[row] > 0) & (yes[row] > 0) & (time[row] == time[row])
    shown, taken = work[0, :timed], work[1, :timed]
    lowest, highest, latest = 0.0, math.inf, 0.0
    for row in range(timed):
        lowest = max(lowest, taken[row] - shown[row])
        highest, latest = min(highest, taken[row]), max(latest, taken[row])
    out[_TIMED], out[_LOWEST], out[_HIGHEST] = timed, lowest, highest
    if timed < _FEWEST_TIMES:
        return _FEW_TIMES if timed else _NO_TIMES
    if lowest >= highest:
        return _VARYING if highest > 0 else _NOT_FROM_ONSET
    if lowest == 0 and latest < median / 10:
        return _OTHER_UNIT

    for row in range(timed):
        shown[row], taken[row] = math.log(shown[row] / median), taken[row] / median
    outcome, lowest, highest = _FITTED, lowest / median, highest / median
    delay, shape = _best_delay_and_shape(shown, taken, work[2], lowest, highest)
    if shape == 1:
        outcome = _NO_PEAK
        delay, shape = _best_delay_and_shape(shown, taken, work[2], lowest, lowest)
    out[_DELAY], out[_SHAPE] = delay * median, shape
    return outcome if delay > 0 else _NO_DELAY


@kernel
def _best_delay_and_shape(
    log_duration: Floats, time: Floats, log_threshold: Floats, lowest: float, highest: float
) -> tuple[float, float]:
    """Maximise equation 23 over `lowest` <= R <= `highest` and k >= 1, in units of the median.

    For each k the likelihood is concave in R, so this climbs the profile in k. That profile also
    rises to k = 1 and R = `highest`, on its way to the singularity at k < 1. That corner is no
    estimate, as taking it doubles the error on uniform thresholds. A k of 1 says that there is no
    other peak.
    """
    mean = 0.0
    for row in range(len(time)):
        log_threshold[row] = math.log(time[row] - lowest)
        mean += (log_duration[row] - log_threshold[row]) / len(time)
    # Below the median the mean log gap between threshold and duration is about 1.2 / k.
    shape = min(max(1.2 / max(mean, 1e-9), 2.0), 12.0)
    below, above, delay, visited = 1.0, 2 * _STEEPEST, lowest, math.nan
    last_score = 0.0
    for _ in range(100):
        score, slope, pull = _shape_score(log_duration, time, log_threshold, delay, shape)
        if (pull > 0 and highest > lowest) or delay > lowest:
            delay = _best_delay(time, log_threshold, shape, lowest, highest)
            score, slope, _ = _shape_score(log_duration, time, log_threshold, delay, shape)
            secant = (score - last_score) / (shape - visited)
            if secant < 0:  # R moves with k, which flattens the profile
                slope = secant
        visited, last_score = shape, score
        if score > 0:
            below = shape
        else:
            above = shape
        following = shape - score / slope
        if abs(following - shape) < _TOLERANCE * shape:
            shape = min(max(following, 1.0), _STEEPEST)
            break
        if not (below < following < above and slope < 0):
            following = math.sqrt(below * above)
        shape = min(following, _STEEPEST)
        if below >= _STEEPEST or above < 1 + 1e-6:
            break
    if above < 1 + 1e-6:
        return highest, 1.0
    if delay > lowest:
        delay = _best_delay(time, log_threshold, shape, lowest, highest)
    return delay, shape


@kernel
def _shape_score(
    log_duration: Floats, time: Floats, log_threshold: Floats, delay: float, shape: float
) -> tuple[float, float, float]:
    """Return the first and second derivatives of equation 23 in k, and the first in R."""
    score, slope, pull = len(time) / shape, -len(time) / shape**2, 0.0
    for row in range(len(time)):
        felt, shown = log_threshold[row], log_duration[row]
        hazard = _hazard(shape * felt)
        reached = min(max(_hazard(shape * shown), 1e-15), _LARGEST_EXPONENT)
        share = reached / math.expm1(reached)
        score += felt * (1 - hazard) - shown * share
        slope -= felt * felt * hazard + shown * shown * share * (1 - share - reached)
        pull += (shape * hazard - shape + 1) / (time[row] - delay)
    return score, slope, pull


@kernel
def _hazard(exponent: float) -> float:
    return _LN2 * math.exp(min(exponent, _LARGEST_EXPONENT))


@kernel
def _best_delay(
    time: Floats, log_threshold: Floats, shape: float, lowest: float, highest: float
) -> float:
    """Return the best R for this k, and leave the log thresholds that it implies."""
    below, above, delay = lowest, highest, lowest
    for _ in range(100):
        pull, slope = 0.0, 0.0
        for row in range(len(time)):
            threshold = time[row] - delay
            log_threshold[row] = math.log(threshold)
            hazard = _hazard(shape * log_threshold[row])
            pull += (shape * hazard - shape + 1) / threshold
            slope -= (shape - 1) * (shape * hazard + 1) / threshold**2
        if pull > 0:
            below = delay
        else:
            above = delay
        following = delay - pull / slope
        if above - below <= 1e-12 * highest or abs(following - delay) < 1e-9 * (highest - delay):
            break
        delay = following if below < following < above else (below + above) / 2
    return delay
