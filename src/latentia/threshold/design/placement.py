"""Where the next trial teaches most about both medians: a Bayesian A-optimal design.

The model is fitted to the trials so far. Each candidate duration then has a Fisher information,
and the shares of the coming trials are chosen to minimise the predicted relative variances.
"""

import numpy as np

from latentia.arrays import Floats
from latentia.threshold.model.curves import LEVELS
from latentia.threshold.model.density import Model
from latentia.threshold.model.posterior import Posterior
from latentia.threshold.model.sampling import find_mode, nudged

# The threshold's levels at which trials may be placed.
_CANDIDATES = np.array([0.07, 0.16, 0.3, 0.42, 0.5, 0.6, 0.75, 0.88, 0.96, 0.995])
_TIMES = 20  # at which each candidate's density of response times is evaluated
_CLIMBS = 4
_REWEIGHTINGS = 12

# How much each quantity's relative variance counts. The reaction time is the hardest to measure,
# and the SD counts enough to keep it measurable.
_IMPORTANCE = {"reaction_median": 1.0, "threshold_median": 0.4, "threshold_sd": 0.02}


def best_mixture(model: Model, shortest: float, longest: float) -> tuple[Floats, Floats]:
    """Return candidate durations, and the share of the coming trials that each should get."""
    scores, _, information = find_mode(model, _CLIMBS)
    points, sizes = nudged(model, scores)
    nearby = Posterior(model, model.draws(points))
    durations = np.interp(_CANDIDATES, LEVELS, nearby.draws.quantiles[0])
    durations = np.clip(durations, shortest / model.unit, longest / model.unit)

    values = nearby.quantities()
    goals = np.array([np.log(values[q]) * w**0.5 for q, w in _IMPORTANCE.items() if q in values])
    gradients = (goals[:, 1:] - goals[:, :1]).T / sizes[:, None]

    # Planning for as many trials again keeps the design from chasing one trial's gain.
    gains = model.weights.sum() * _information(nearby, durations, sizes)
    shares = np.full(len(durations), 1 / len(durations))
    for _ in range(_REWEIGHTINGS):
        expected = information + (shares @ gains.reshape(len(shares), -1)).reshape(gains.shape[1:])
        leverage = np.linalg.solve(expected, gradients)
        shares *= ((gains @ leverage) * leverage).sum(axis=(1, 2)) + 1e-300
        shares /= shares.sum()
    return durations * model.unit, shares


def _information(nearby: Posterior, durations: Floats, sizes: Floats) -> Floats:
    """Return the Fisher information of one trial of each duration, from nudged draws."""
    model, draws = nearby.model, nearby.draws
    # Column 0 is a no; the others are a yes at evenly spaced times, or one yes without a time.
    outcomes = 1 + (_TIMES if model.timed else 1)
    times, widths = np.full((2, len(durations), outcomes), [[[np.nan]], [[1.0]]])
    if model.timed:
        first = draws.quantiles[0, 3] + draws.corners[0, 1]
        widths[:, 1:] = np.abs(durations[:, None] + draws.corners[0, -3] - first) / _TIMES
        times[:, 1:] = first + widths[:, 1:] * (np.arange(_TIMES) + 0.5)
    responses = np.tile(np.sign(np.arange(float(outcomes))), len(durations))
    never = np.full(times.size, np.inf)
    rows = model.rows(np.repeat(durations, outcomes), responses, times.ravel(), never)
    roots = np.sqrt(model.likelihoods(draws, rows) * widths.ravel())
    slopes = (2 * (roots[1:] - roots[0]) / sizes[:, None]).reshape(len(sizes), -1, outcomes)
    return slopes.transpose(1, 0, 2) @ slopes.transpose(1, 2, 0)
