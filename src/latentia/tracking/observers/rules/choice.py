"""Softmax rules, for a prediction of the next outcome.

The log odds of choosing 1 are `inverse_temperature` times the evidence, plus `bias`, plus
`stickiness` after a choice of 1 or minus it after a choice of 0. The rules differ in the evidence:
`choice` takes the belief's log odds, and `value-choice` the difference between the two outcomes'
probabilities.
"""

import math
from collections.abc import Callable

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.compiled import kernel
from latentia.tracking.observers.parameters import Parameter
from latentia.tracking.observers.rules.rule import RandomRule
from latentia.tracking.observers.slider import Slider

NO_CHOICE = 0.5  # stands for a previous choice that is unknown, which then pulls neither way

_SUREST = 1e-6  # a belief nearer to 0 or 1 than this counts as this near
_WIDE = (-100, 100)


def _log_odds(belief: Floats) -> tuple[Floats, Floats]:
    kept = belief.clip(_SUREST, 1 - _SUREST)
    return np.log(kept / (1 - kept)), (kept == belief) / (kept * (1 - kept))


def _difference(belief: Floats) -> tuple[Floats, Floats]:
    return 2 * belief - 1, np.full(len(belief), 2.0)


def _softmax_rule(
    name: str, evidence: Callable[[Floats], tuple[Floats, Floats]], default: float
) -> RandomRule:
    """Make a rule from a function that returns the evidence, and its derivative by the belief."""

    def simulate(
        belief: Floats,
        bounds: Integers,
        values: Floats,
        slider: Slider,
        count: int,
        rng: np.random.Generator,
    ) -> Floats:
        return _choices(
            evidence(belief)[0], bounds, values, rng.logistic(size=(count, len(belief)))
        )

    def likelihood(
        belief: Floats, before: Floats, after: Floats, values: Floats, *slider: float
    ) -> Floats:
        return _likelihood(*evidence(belief), before, after, values)

    def summarise(
        belief: Floats, before: Floats, after: Floats, fold: Integers, count: int
    ) -> Floats:
        x = evidence(belief)[0]
        terms = x * (after - 0.5), x * x / 4
        return np.column_stack([np.bincount(fold, term, count) for term in terms])

    def mean(belief: Floats, bounds: Integers, values: Floats) -> Floats:
        return _share_choosing_one(evidence(belief)[0], bounds, values)

    parameters = (
        Parameter(
            "inverse_temperature",
            default,
            0.01,
            100,
            (default,),
            (0, 1e6),
            log=True,
            meaning="how strictly choices follow the belief",
        ),
        Parameter(
            "bias", 0, -5, 5, (0,), _WIDE, meaning="the preference for choosing 1, in log odds"
        ),
        Parameter(
            "stickiness",
            0,
            -5,
            5,
            (0,),
            _WIDE,
            meaning="the preference for repeating the last choice, in log odds",
        ),
    )
    return RandomRule(
        name, parameters, None, simulate, likelihood, summarise, _guess, mean, "choice"
    )


def _guess(sums: Floats) -> tuple[Floats, dict[str, Floats]]:
    """Take one Newton step of the logistic regression on the evidence, from a slope of 0."""
    gradient, curvature = sums.T
    slope = gradient.clip(min=0) / (curvature + 1e-12)
    return slope * gradient / 2, {"inverse_temperature": np.outer(slope, [1, 2])}


@kernel
def _likelihood(
    evidence: Floats, by_belief: Floats, before: Floats, after: Floats, values: Floats
) -> Floats:
    inverse_temperature, bias, stickiness = values
    terms = np.empty((5, len(evidence)))
    for t in range(len(evidence)):
        side, last = 2 * after[t] - 1, 2 * before[t] - 1
        support = side * (inverse_temperature * evidence[t] + bias + stickiness * last)
        small = math.exp(-abs(support))
        residual = side * (small if support > 0 else 1.0) / (1 + small)
        terms[0, t] = min(support, 0.0) - math.log1p(small)
        terms[1, t], terms[2, t], terms[3, t] = residual * evidence[t], residual, residual * last
        terms[4, t] = residual * inverse_temperature * by_belief[t]
    return terms


@kernel
def _choices(evidence: Floats, bounds: Integers, values: Floats, noise: Floats) -> Floats:
    inverse_temperature, bias, stickiness = values
    choices = np.empty(noise.shape)
    for path in range(len(choices)):
        for run in range(len(bounds) - 1):
            choice = NO_CHOICE
            for t in range(bounds[run], bounds[run + 1]):
                log_odds = inverse_temperature * evidence[t] + bias + stickiness * (2 * choice - 1)
                choice = choices[path, t] = 1.0 if log_odds > noise[path, t] else 0.0
    return choices


@kernel
def _share_choosing_one(evidence: Floats, bounds: Integers, values: Floats) -> Floats:
    """Return the chance of each choice being 1, averaged over the choices before it."""
    inverse_temperature, bias, stickiness = values
    shares = np.empty(len(evidence))
    for run in range(len(bounds) - 1):
        share, pull = 0.5, 0.0
        for t in range(bounds[run], bounds[run + 1]):
            log_odds = inverse_temperature * evidence[t] + bias
            after_one = 1 / (1 + math.exp(-log_odds - pull))
            after_zero = 1 / (1 + math.exp(-log_odds + pull))
            share = shares[t] = share * after_one + (1 - share) * after_zero
            pull = stickiness
    return shares


CHOICE = _softmax_rule("choice", _log_odds, 2)
VALUE_CHOICE = _softmax_rule("value-choice", _difference, 4)
