"""Where the next trial teaches most about both medians: a Bayesian A-optimal design.

The model is fitted to the trials so far. Each candidate duration then has a Fisher information,
and the shares of the coming trials are chosen to minimise the predicted relative variances.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.curves import LEVELS
from latentia.threshold.model.density import Model
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.model.posterior import Posterior

STAGES = 3

# The threshold's levels at which trials may be placed.
_CANDIDATES = np.array([0.07, 0.16, 0.3, 0.42, 0.5, 0.6, 0.75, 0.88, 0.96, 0.995])
_TIMES = 20  # at which each candidate's density of response times is evaluated
_REWEIGHTINGS = 12

# How much each quantity's relative variance counts. The reaction time is the hardest to measure,
# and the SD counts enough to keep it measurable.
_IMPORTANCE = {"reaction_median": 1.0, "threshold_median": 0.25, "threshold_sd": 0.02}


class Mixture(NamedTuple):
    """Candidate durations, and the share of the coming trials that each should get."""

    durations: Floats
    shares: Floats


def best_mixture(
    trials: Trials, known: Assumptions, shortest: float, longest: float
) -> Iterator[Mixture | None]:
    """Work in `STAGES` of about equal cost, and yield the mixture after the last."""
    trials = replace(trials, stimulus=np.minimum(trials.stimulus, trials.window))
    model = Model.of(trials, replace(known, curve="flexible"))
    start = model.start()
    yield None
    peak, _, information = model.mode(iterations=3, start=start)
    yield None
    points, sizes = model.nudged(peak)
    nearby = Posterior(model.scale, points, stray_span=model.stray_span)
    window = trials.window[-1]
    durations = np.interp(_CANDIDATES, LEVELS, nearby.distributions.quantiles[0]) * model.scale.unit
    durations = np.clip(durations, shortest, max(min(longest, window), shortest))

    values = nearby.quantities()
    goals = np.array([np.log(values[q]) * w**0.5 for q, w in _IMPORTANCE.items() if q in values])
    gradients = (goals[:, 1:] - goals[:, :1]).T / sizes[:, None]

    # Planning for as many trials again keeps the design from chasing one trial's gain.
    gains = trials.size * _information(nearby, durations, window, sizes)
    shares = np.full(len(durations), 1 / len(durations))
    for _ in range(_REWEIGHTINGS):
        expected = information + (shares @ gains.reshape(len(shares), -1)).reshape(gains.shape[1:])
        leverage = np.linalg.solve(expected, gradients)
        shares *= ((gains @ leverage) * leverage).sum(axis=(1, 2)) + 1e-300
        shares /= shares.sum()
    yield Mixture(durations, shares)


def _information(nearby: Posterior, durations: Floats, window: float, sizes: Floats) -> Floats:
    """Return the Fisher information of one trial of each duration, from nudged draws."""
    yes = nearby.chance_of_yes(durations, window)[..., None]
    if nearby.scale.timed:  # a yes is then one of many outcomes, at evenly spaced times
        _, quantiles, corners, _, _ = nearby.distributions
        first = (quantiles[0, 3] + corners[0, 1]) * nearby.scale.unit
        last = np.minimum(durations + corners[0, -3] * nearby.scale.unit, window)
        widths = np.abs(last - first)[:, None] / _TIMES
        times = first + widths * (np.arange(_TIMES) + 0.5)
        densities = nearby.time_density(np.repeat(durations, _TIMES), times.ravel())
        outcomes = np.concatenate([1 - yes, densities.reshape(-1, *times.shape) * widths], axis=2)
    else:
        outcomes = np.concatenate([1 - yes, yes], axis=2)
    roots = np.sqrt(outcomes.clip(1e-12))
    slopes = 2 * (roots[1:] - roots[0]) / sizes[:, None, None]
    return slopes.transpose(1, 0, 2) @ slopes.transpose(1, 2, 0)
