"""The built-in beliefs. To add one, write its filter here under `@_belief`.

A filter takes outcomes without gaps and the bounds of their runs, starts every run at 0.5, and
returns the belief after each outcome.
"""

import math
from collections.abc import Callable

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.compiled import kernel, vector_kernel
from latentia.tracking.observers.beliefs.belief import Belief
from latentia.tracking.observers.parameters import Parameter

BELIEFS: dict[str, Belief] = {}

_Filter = Callable[..., Floats]

_LEVELS = (np.arange(32) + 0.5) / 32
_POSITIVE = (1e-9, 1e6)
_WINDOWS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, 35, 45, 60, 80, 120, 200)


def _belief(name: str, *parameters: Parameter) -> Callable[[_Filter], _Filter]:
    def register(function: _Filter) -> _Filter:
        BELIEFS[name] = Belief(name, function, parameters)
        return function

    return register


def _on_log_scale(
    name: str,
    default: float,
    low: float,
    high: float,
    starts: int,
    allowed: tuple[float, float] = _POSITIVE,
) -> Parameter:
    return Parameter(name, default, low, high, (), allowed, log=True).spread(starts)


_HAZARD = _on_log_scale("hazard", 0.02, 1e-5, 0.9, 8, (1e-12, 1))
_OMEGA = Parameter("omega", -3, -12, 2, (), (-50, 10))


@_belief("geometric", _on_log_scale("rate", 0.1, 0.001, 1, 20, (0, 1)))
@kernel
def geometric(outcomes: Floats, bounds: Integers, rate: float) -> Floats:
    """The delta rule. Robinson's r is 1 - `rate`."""
    beliefs = np.empty(len(outcomes))
    for run in range(len(bounds) - 1):
        belief = 0.5
        for t in range(bounds[run], bounds[run + 1]):
            belief += rate * (outcomes[t] - belief)
            beliefs[t] = belief
    return beliefs


@_belief(
    "window", Parameter("window", 12, 1, 200, _WINDOWS, (1, 1e6), "grid", whole=True, log=True)
)
@kernel
def window(outcomes: Floats, bounds: Integers, length: float) -> Floats:
    """The mean of the last `length` outcomes (k3, equation 4.50), with 0.5 before the first."""
    beliefs = np.empty(len(outcomes))
    for run in range(len(bounds) - 1):
        total = 0.5 * length
        for t in range(bounds[run], bounds[run + 1]):
            oldest = t - int(length)
            total += outcomes[t] - (outcomes[oldest] if oldest >= bounds[run] else 0.5)
            beliefs[t] = total / length
    return beliefs


@_belief(
    "pearce-hall",
    _on_log_scale("first_rate", 0.1, 0.001, 1, 8, (0, 1)),
    _on_log_scale("weight", 0.01, 1e-5, 1, 5, (0, 1)),
)
@kernel
def pearce_hall(outcomes: Floats, bounds: Integers, first_rate: float, weight: float) -> Floats:
    """A delta rule whose rate moves towards the size of each error, once that error is used."""
    beliefs = np.empty(len(outcomes))
    for run in range(len(bounds) - 1):
        belief, rate = 0.5, first_rate
        for t in range(bounds[run], bounds[run + 1]):
            error = outcomes[t] - belief
            belief += rate * error
            rate += weight * (abs(error) - rate)
            beliefs[t] = belief
    return beliefs


@_belief("change-point", _HAZARD, _on_log_scale("power", 1, 0.05, 12, 6, (0, 50)))
def change_point(outcomes: Floats, bounds: Integers, hazard: float, power: float) -> Floats:
    """The Bayesian filter for changes at a constant hazard, with its likelihood to a `power`."""
    return change_point_on_levels(outcomes, bounds, hazard, power, _LEVELS)


@vector_kernel
def change_point_on_levels(
    outcomes: Floats, bounds: Integers, hazard: float, power: float, levels: Floats
) -> Floats:
    """The posterior mean over `levels`, any of which is drawn afresh with probability `hazard`."""
    count = len(levels)
    beliefs, weights = np.empty(len(outcomes)), np.empty(count)
    likelihood = np.empty((2, count))
    for i in range(count):
        likelihood[0, i], likelihood[1, i] = (1 - levels[i]) ** power, levels[i] ** power
    for run in range(len(bounds) - 1):
        weights[:] = 1.0
        total = float(count)
        for t in range(bounds[run], bounds[run + 1]):
            kept, fresh, seen = (1 - hazard) / total, hazard / count, int(outcomes[t])
            total, moment = 0.0, 0.0
            for i in range(count):
                weight = (kept * weights[i] + fresh) * likelihood[seen, i]
                weights[i] = weight
                total += weight
                moment += weight * levels[i]
            beliefs[t] = moment / total
    return beliefs


@_belief("reduced-bayesian", _HAZARD.spread(16))
@kernel
def reduced_bayesian(outcomes: Floats, bounds: Integers, hazard: float) -> Floats:
    """A delta rule whose rate follows the chance of a change and the expected run length."""
    beliefs = np.empty(len(outcomes))
    for run in range(len(bounds) - 1):
        belief, length = 0.5, 1.0
        for t in range(bounds[run], bounds[run + 1]):
            likelihood = belief if outcomes[t] else 1 - belief
            change = 0.5 * hazard / (0.5 * hazard + (1 - hazard) * likelihood)
            belief += (1 + change * length) / (length + 1) * (outcomes[t] - belief)
            length = (length + 1) * (1 - change) + change
            beliefs[t] = belief
    return beliefs


@_belief(
    "mixture",
    _HAZARD.spread(4),
    _on_log_scale("shortest", 2, 0.5, 60, 4),
    _on_log_scale("ratio", 4, 1, 16, 3, (1, 1000)),
)
@kernel
def mixture(
    outcomes: Floats, bounds: Integers, hazard: float, shortest: float, ratio: float
) -> Floats:
    """Three delta rules, for run lengths a `ratio` apart, weighted by each length's posterior."""
    middle, longest = shortest * ratio, shortest * ratio**2
    # Weight passes to the next length after as many flashes, on average, as separate the two.
    ageing, maturing = 1 / max(middle - shortest, 1.0), 1 / max(longest - middle, 1.0)
    beliefs = np.empty(len(outcomes))
    for run in range(len(bounds) - 1):
        fast = medium = slow = 0.5
        young, grown, old = 1.0, 0.0, 0.0
        for t in range(bounds[run], bounds[run + 1]):
            x = outcomes[t]
            old = (1 - hazard) * (old + maturing * grown) * (1 - abs(x - slow))
            grown = (1 - hazard) * ((1 - maturing) * grown + ageing * young) * (1 - abs(x - medium))
            young = (hazard + (1 - hazard) * (1 - ageing) * young) * (1 - abs(x - fast))
            scale = 1 / (young + grown + old)
            young, grown, old = young * scale, grown * scale, old * scale
            fast += (x - fast) / (shortest + 2)  # a uniform prior counts as two flashes
            medium += (x - medium) / (middle + 2)
            slow += (x - slow) / (longest + 2)
            beliefs[t] = young * fast + grown * medium + old * slow
    return beliefs


@_belief(
    "volatile-kalman",
    _on_log_scale("volatility_rate", 0.1, 0.001, 0.99, 3, (0, 1)),
    _on_log_scale("first_volatility", 0.1, 1e-5, 10, 5),
    _on_log_scale("noise", 0.2, 1e-4, 10, 4),
)
@kernel
def volatile_kalman(
    outcomes: Floats,
    bounds: Integers,
    volatility_rate: float,
    first_volatility: float,
    noise: float,
) -> Floats:
    """Piray and Daw's (2020) binary filter, with their lambda, v0 and omega."""
    beliefs = np.empty(len(outcomes))
    for run in range(len(bounds) - 1):
        belief, mean, variance, volatility = 0.5, 0.0, noise, first_volatility
        for t in range(bounds[run], bounds[run + 1]):
            predicted = variance + volatility
            kept = noise / (predicted + noise)
            step = math.sqrt(predicted) * (outcomes[t] - belief)
            squared_change = step**2 + variance + kept * predicted - 2 * kept * variance
            volatility += volatility_rate * (squared_change - volatility)
            mean, variance = mean + step, kept * predicted
            belief = beliefs[t] = 1 / (1 + math.exp(-mean))
    return beliefs


@_belief("hgf", _OMEGA.spread(8))
@kernel
def hgf(outcomes: Floats, bounds: Integers, omega: float) -> Floats:
    """The two-level binary hierarchical Gaussian filter, from mean 0 and precision 1."""
    beliefs = np.empty(len(outcomes))
    drift = math.exp(omega)
    for run in range(len(bounds) - 1):
        belief, mean, variance = 0.5, 0.0, 1.0
        for t in range(bounds[run], bounds[run + 1]):
            predicted = variance + drift
            variance = predicted / (1 + predicted * belief * (1 - belief))
            mean += variance * (outcomes[t] - belief)
            belief = beliefs[t] = 1 / (1 + math.exp(-mean))
    return beliefs


@_belief("hgf3", _OMEGA.spread(10), Parameter("omega3", -6, -12, 1, (-10, -5, -2), (-50, 10)))
@kernel
def hgf3(outcomes: Floats, bounds: Integers, omega: float, omega3: float) -> Floats:
    """The three-level filter, with kappa 1. It gives NaN once a precision stops being positive."""
    beliefs = np.empty(len(outcomes))
    drift3 = math.exp(omega3)
    for run in range(len(bounds) - 1):
        belief, mean, variance, mean3, variance3 = 0.5, 0.0, 1.0, 0.0, 1.0
        for t in range(bounds[run], bounds[run + 1]):
            drift = math.exp(mean3 + omega)
            predicted = variance + drift
            variance = predicted / (1 + predicted * belief * (1 - belief))
            step = variance * (outcomes[t] - belief)
            share, surprise = drift / predicted, (variance + step**2) / predicted - 1
            precision3 = 1 / (variance3 + drift3) + share / 2 * (share + (2 * share - 1) * surprise)
            variance3 = 1 / precision3 if precision3 > 0 else math.nan
            mean3 += variance3 * share * surprise / 2
            mean += step
            belief = beliefs[t] = 1 / (1 + math.exp(-mean))
    return beliefs


@_belief(
    "two-stage",
    Parameter("doubt", 0.82, 0.02, 10, (), _POSITIVE, "grid", log=True).spread(6),
    Parameter("odds", 4, 0.02, 200, (), _POSITIVE, "grid", log=True).spread(5),
)
@kernel
def two_stage(outcomes: Floats, bounds: Integers, doubt: float, odds: float) -> Floats:
    """Hold until n KL(frequency, belief) passes `doubt`, then add or revise a change point.

    A change point is added, or the last one kept, if its posterior odds pass `odds`. The chance
    of a change is learnt from the number found so far.
    """
    size = len(outcomes)
    beliefs, changes = np.empty(size), np.empty(size + 1, np.int64)
    ones, log_factorial = np.zeros(size + 1, np.int64), np.zeros(size + 2)
    for t in range(size):
        ones[t + 1] = ones[t] + int(outcomes[t])
        log_factorial[t + 2] = log_factorial[t + 1] + math.log(t + 2)
    for run in range(len(bounds) - 1):
        belief, found = 0.5, 0
        changes[0] = bounds[run]
        for stop in range(bounds[run] + 1, bounds[run + 1] + 1):
            count, hits = stop - changes[found], ones[stop] - ones[changes[found]]
            divergence = 0.0
            if hits > 0:
                divergence += hits * math.log(hits / (count * belief))
            if hits < count:
                divergence += (count - hits) * math.log((count - hits) / (count * (1 - belief)))
            if divergence > doubt:
                needed = odds * (stop - bounds[run] - found + 0.5) / (found + 0.5)
                for _ in range(2 if found else 1):
                    place, support = _best_split(ones, log_factorial, changes[found], stop)
                    found += 1
                    changes[found] = place
                    if support > needed:
                        break
                    found -= 2  # look again from the change point before
                else:
                    found += 1
                start = changes[found]
                belief = (ones[stop] - ones[start] + 1) / (stop - start + 2)
            beliefs[stop - 1] = belief
    return beliefs


@kernel
def _best_split(ones: Integers, log_factorial: Floats, start: int, stop: int) -> tuple[int, float]:
    """Return the likeliest change point, and the sum of all places' Bayes factors against none."""
    unbroken = _log_evidence(log_factorial, ones[stop] - ones[start], stop - start)
    place, best, total = start, 0.0, 0.0
    for split in range(start + 1, stop):
        before = _log_evidence(log_factorial, ones[split] - ones[start], split - start)
        after = _log_evidence(log_factorial, ones[stop] - ones[split], stop - split)
        factor = math.exp(before + after - unbroken)
        total += factor
        if factor > best:
            place, best = split, factor
    return place, total


@kernel
def _log_evidence(log_factorial: Floats, hits: int, count: int) -> float:
    return log_factorial[hits] + log_factorial[count - hits] - log_factorial[count + 1]
