"""The built-in beliefs. To add one, write its filter here under `@_belief`.

A filter takes outcomes without gaps and the bounds of their runs, starts every run at 0.5, and
returns the belief after each outcome. One that names other `states` returns a row for the belief,
and a row for each of those.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.compiled import kernel, vector_kernel
from latentia.tracking.observers.beliefs.belief import Belief
from latentia.tracking.observers.parameters import Parameter

BELIEFS: dict[str, Belief] = {}

_Filter = Callable[..., Floats]

_LEVELS = (np.arange(32) + 0.5) / 32
_POSITIVE = (1e-9, 1e6)
_JEFFREYS = 0.5  # each count of the Beta prior in the two-stage model
_WINDOWS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, 35, 45, 60, 80, 120, 200)


def _belief(
    name: str, *parameters: Parameter, states: tuple[str, ...] = ()
) -> Callable[[_Filter], _Filter]:
    def register(function: _Filter) -> _Filter:
        BELIEFS[name] = Belief(name, function, parameters, states)
        return function

    return register


def _on_log_scale(
    name: str,
    default: float,
    low: float,
    high: float,
    starts: int,
    meaning: str,
    allowed: tuple[float, float] = _POSITIVE,
) -> Parameter:
    return Parameter(name, default, low, high, (), allowed, log=True, meaning=meaning).spread(
        starts
    )


_HAZARD = _on_log_scale(
    "hazard",
    0.02,
    1e-5,
    0.9,
    12,
    "the chance of a change at each flash, as the person seems to assume it",
    (1e-12, 1),
)
_OF_BAYESIANS = ("belief_variance", "change_probability")
_OMEGA = Parameter(
    "omega",
    -3,
    -12,
    2,
    (),
    (-50, 10),
    meaning="the log of the variance by which the log odds are thought to drift each flash",
)


@_belief(
    "geometric",
    _on_log_scale(
        "rate", 0.1, 0.001, 1, 20, "the share of each prediction error that is learnt", (0, 1)
    ),
)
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
    "window",
    Parameter(
        "window",
        12,
        1,
        200,
        _WINDOWS,
        (1, 1e6),
        "grid",
        whole=True,
        log=True,
        meaning="the number of recent outcomes that are averaged",
    ),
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
    _on_log_scale(
        "first_rate", 0.1, 0.001, 1, 8, "the learning rate at the start of a run", (0, 1)
    ),
    _on_log_scale(
        "weight", 0.01, 1e-5, 1, 5, "how far the rate moves towards the size of each error", (0, 1)
    ),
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


@_belief(
    "change-point",
    _HAZARD,
    _on_log_scale(
        "power",
        1,
        0.05,
        12,
        6,
        "the weight given to each outcome: 1 is Bayesian, and less is conservative",
        (0, 50),
    ),
    states=_OF_BAYESIANS,
)
def change_point(outcomes: Floats, bounds: Integers, hazard: float, power: float) -> Floats:
    """The Bayesian filter for changes at a constant hazard, with its likelihood to a `power`."""
    return change_point_on_levels(outcomes, bounds, hazard, power, _LEVELS)


@vector_kernel
def change_point_on_levels(
    outcomes: Floats, bounds: Integers, hazard: float, power: float, levels: Floats
) -> Floats:
    """The posterior mean over `levels`, any of which is drawn afresh with probability `hazard`."""
    count = len(levels)
    states, weights = np.empty((3, len(outcomes))), np.empty(count)
    likelihood = np.empty((2, count))
    for i in range(count):
        likelihood[0, i], likelihood[1, i] = (1 - levels[i]) ** power, levels[i] ** power
    after_change = likelihood[0].sum(), likelihood[1].sum()
    for run in range(len(bounds) - 1):
        weights[:] = 1.0
        total = float(count)
        for t in range(bounds[run], bounds[run + 1]):
            kept, fresh, seen = (1 - hazard) / total, hazard / count, int(outcomes[t])
            total, moment, square = 0.0, 0.0, 0.0
            for i in range(count):
                weight = (kept * weights[i] + fresh) * likelihood[seen, i]
                weights[i] = weight
                total += weight
                moment += weight * levels[i]
                square += weight * levels[i] * levels[i]
            states[0, t] = moment / total
            states[1, t] = square / total - (moment / total) ** 2
            states[2, t] = fresh * after_change[seen] / total
    return states


@_belief("reduced-bayesian", _HAZARD.spread(16), states=_OF_BAYESIANS)
@kernel
def reduced_bayesian(outcomes: Floats, bounds: Integers, hazard: float) -> Floats:
    """A delta rule whose rate follows the chance of a change and the expected run length."""
    states = np.empty((3, len(outcomes)))
    for run in range(len(bounds) - 1):
        belief, length = 0.5, 1.0
        for t in range(bounds[run], bounds[run + 1]):
            likelihood = belief if outcomes[t] else 1 - belief
            change = 0.5 * hazard / (0.5 * hazard + (1 - hazard) * likelihood)
            belief += (1 + change * length) / (length + 1) * (outcomes[t] - belief)
            length = (length + 1) * (1 - change) + change
            states[0, t] = belief
            states[1, t], states[2, t] = belief * (1 - belief) / (length + 1), change
    return states


@_belief(
    "mixture",
    _HAZARD.spread(4),
    _on_log_scale("shortest", 2, 0.5, 60, 4, "the shortest of three run lengths, in flashes"),
    _on_log_scale("ratio", 4, 1, 16, 3, "each run length over the one before", (1, 1000)),
    states=_OF_BAYESIANS,
)
@kernel
def mixture(
    outcomes: Floats, bounds: Integers, hazard: float, shortest: float, ratio: float
) -> Floats:
    """Wilson, Nassar and Gold's (2013) mixture of delta rules, with three nodes.

    Their run lengths are a `ratio` apart, and each is weighted by its posterior.
    """
    middle, longest = shortest * ratio, shortest * ratio**2
    # Weight passes to the next length after as many flashes, on average, as separate the two.
    ageing, maturing = 1 / max(middle - shortest, 1.0), 1 / max(longest - middle, 1.0)
    states = np.empty((3, len(outcomes)))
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
            states[2, t] = hazard * (1 - abs(x - fast)) * scale
            fast += (x - fast) / (shortest + 2)  # a uniform prior counts as two flashes
            medium += (x - medium) / (middle + 2)
            slow += (x - slow) / (longest + 2)
            states[0, t] = young * fast + grown * medium + old * slow
            states[1, t] = -(states[0, t] ** 2) + (
                young * fast * (fast + (1 - fast) / (shortest + 3))
                + grown * medium * (medium + (1 - medium) / (middle + 3))
                + old * slow * (slow + (1 - slow) / (longest + 3))
            )
    return states


@_belief(
    "volatile-kalman",
    _on_log_scale(
        "volatility_rate", 0.1, 0.001, 0.99, 3, "how fast the volatility is updated", (0, 1)
    ),
    _on_log_scale("first_volatility", 0.1, 1e-5, 10, 5, "the volatility at the start of a run"),
    _on_log_scale("noise", 0.2, 1e-4, 10, 4, "the assumed variance of an observation"),
    states=("log_odds_variance", "volatility"),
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
    states = np.empty((3, len(outcomes)))
    for run in range(len(bounds) - 1):
        belief, mean, variance, volatility = 0.5, 0.0, noise, first_volatility
        for t in range(bounds[run], bounds[run + 1]):
            predicted = variance + volatility
            kept = noise / (predicted + noise)
            step = math.sqrt(predicted) * (outcomes[t] - belief)
            squared_change = step**2 + variance + kept * predicted - 2 * kept * variance
            volatility += volatility_rate * (squared_change - volatility)
            mean, variance = mean + step, kept * predicted
            belief = states[0, t] = 1 / (1 + math.exp(-mean))
            states[1, t], states[2, t] = variance, volatility
    return states


@_belief("hgf", _OMEGA.spread(8), states=("log_odds_variance",))
@kernel
def hgf(outcomes: Floats, bounds: Integers, omega: float) -> Floats:
    """The two-level binary hierarchical Gaussian filter, from mean 0 and precision 1."""
    states = np.empty((2, len(outcomes)))
    drift = math.exp(omega)
    for run in range(len(bounds) - 1):
        belief, mean, variance = 0.5, 0.0, 1.0
        for t in range(bounds[run], bounds[run + 1]):
            predicted = variance + drift
            variance = predicted / (1 + predicted * belief * (1 - belief))
            mean += variance * (outcomes[t] - belief)
            belief = states[0, t] = 1 / (1 + math.exp(-mean))
            states[1, t] = variance
    return states


@_belief(
    "hgf3",
    _OMEGA.spread(10),
    Parameter(
        "omega3",
        -6,
        -12,
        1,
        (-10, -5, -2),
        (-50, 10),
        meaning="the same for the drift of the log volatility",
    ),
    states=("log_odds_variance", "volatility"),
)
@kernel
def hgf3(outcomes: Floats, bounds: Integers, omega: float, omega3: float) -> Floats:
    """The three-level filter, with kappa 1. It gives NaN once a precision stops being positive."""
    states = np.empty((3, len(outcomes)))
    drift3 = math.exp(omega3)
    for run in range(len(bounds) - 1):
        belief, mean, variance, mean3, variance3 = 0.5, 0.0, 1.0, 0.0, 1.0
        drift = math.exp(omega)
        for t in range(bounds[run], bounds[run + 1]):
            predicted = variance + drift
            variance = predicted / (1 + predicted * belief * (1 - belief))
            step = variance * (outcomes[t] - belief)
            share, surprise = drift / predicted, (variance + step**2) / predicted - 1
            precision3 = 1 / (variance3 + drift3) + share / 2 * (share + (2 * share - 1) * surprise)
            variance3 = 1 / precision3 if precision3 > 0 else math.nan
            mean3 += variance3 * share * surprise / 2
            mean, drift = mean + step, math.exp(mean3 + omega)
            belief = states[0, t] = 1 / (1 + math.exp(-mean))
            states[1, t], states[2, t] = variance, drift
    return states


@_belief(
    "two-stage",
    replace(
        _on_log_scale("doubt", 0.82, 0.02, 10, 6, "the evidence needed to question the belief"),
        search="grid",
    ),
    replace(
        _on_log_scale("odds", 4, 0.02, 200, 5, "the odds needed to accept a change"), search="grid"
    ),
    states=("change_found", "learnt_hazard"),
)
@kernel
def two_stage(outcomes: Floats, bounds: Integers, doubt: float, odds: float) -> Floats:
    """Gallistel et al.'s (2014) model, whose T1 is `doubt` and T2 is `odds`.

    The belief holds until n KL(frequency, belief) passes `doubt`. A change point is then added if
    its posterior odds pass `odds`. Otherwise the last one is tested again, and moved or dropped.
    """
    size = len(outcomes)
    states, ones = np.zeros((3, size)), np.zeros(size + 1)
    ones[1:] = np.cumsum(outcomes)
    changes = np.empty(size + 1, np.int64)
    when_found = np.empty((size + 1, 2))  # the counts behind the belief as each change was found
    for run in range(len(bounds) - 1):
        hits, misses, found, resting = _JEFFREYS, _JEFFREYS, 0, False
        changes[0], when_found[0, 0], when_found[0, 1] = bounds[run], hits, misses
        for stop in range(bounds[run] + 1, bounds[run + 1] + 1):
            start, seen = changes[found], stop - bounds[run]
            evidence = _divergence(ones[stop] - ones[start], stop - start, hits / (hits + misses))
            if resting or evidence <= doubt:
                resting = False
            else:
                needed = odds * (seen - found) / (found + 2 * _JEFFREYS)
                place, factor = _find_change(outcomes[start:stop], hits, misses)
                added, dropped = factor > needed, False
                resting = added or found > 0  # the authors skip a flash after any such decision
                if added:
                    found += 1
                    changes[found] = start + place
                elif found:
                    start = changes[found - 1]
                    place, factor = _find_change(outcomes[start:stop], _JEFFREYS, _JEFFREYS)
                    changes[found], dropped = start + place, factor < needed
                    found -= dropped
                since = ones[stop] - ones[changes[found]]
                hits = since + (when_found[found, 0] if dropped else 1.0)
                misses = stop - changes[found] - since + (when_found[found, 1] if dropped else 1.0)
                if added:
                    when_found[found, 0], when_found[found, 1] = hits, misses
                    states[1, stop - 1] = 1.0
            states[0, stop - 1] = hits / (hits + misses)
            states[2, stop - 1] = (found + 2 * _JEFFREYS) / (seen + 2 * _JEFFREYS)
    return states


@kernel
def _divergence(hits: float, count: int, belief: float) -> float:
    """Return `count` times the Kullback-Leibler divergence of a frequency from the belief."""
    misses = count - hits
    total = hits * math.log(hits / (count * belief)) if hits else 0.0
    return total + (misses * math.log(misses / (count * (1 - belief))) if misses else 0.0)


@kernel
def _find_change(outcomes: Floats, hits: float, misses: float) -> tuple[int, float]:
    """Return a change's rounded posterior mean place, and the sum of all places' Bayes factors.

    The probability has the prior Beta(`hits`, `misses`) before the change, and Jeffreys's after
    it. A change after the last outcome is no change, so its factor is 1. Each earlier place moves
    one outcome from before the change to after it.
    """
    count, ones = len(outcomes), outcomes.sum()
    hits, misses = hits + ones, misses + count - ones
    later_hits, later_misses = _JEFFREYS, _JEFFREYS
    factor, total, moment, scale = 1.0, 1.0, float(count), 1.0
    for place in range(count - 1, 0, -1):
        x = outcomes[place]
        hits, misses = hits - x, misses - (1 - x)
        factor *= (later_hits if x else later_misses) * (hits + misses)
        factor /= (hits if x else misses) * (later_hits + later_misses)
        later_hits, later_misses = later_hits + x, later_misses + (1 - x)
        total, moment = total + factor, moment + place * factor
        if total > 1e200:  # long runs would overflow
            factor, moment, scale, total = factor / total, moment / total, scale * total, 1.0
    return int(moment / total + 0.5 + 1e-9), total * scale
