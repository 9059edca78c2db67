"""The paper's adaptive design: each trial at the posterior median of the threshold's median.

The posterior lives on a grid that is even in log duration, so a trial's likelihood is a slice of
one table. Only the cells that hold any mass are updated on each trial. Now and then the whole
grid is brought up to date, in logarithms, so that no cell is lost for good and nothing underflows.
"""

import math
from functools import lru_cache

import numpy as np

from latentia.arrays import Floats
from latentia.errors import require
from latentia.inference.compiled import kernel
from latentia.inference.priors import Prior
from latentia.threshold.model.families import PAPER_SHAPE

_STEP = 0.005  # of the grid; the posterior's SD is 0.006 after 10,000 trials
_MARGIN = 800  # cells beyond the range, past which a duration makes the response certain
# If a slip were impossible, one early lapse would misplace trials for hundreds more.
_LEAST_SLIP_RATE = 0.01
_NEGLIGIBLE = -20.0  # log of a cell's mass, relative to the largest
_FEWEST_BETWEEN = 12.0  # trials between scheduled updates of the whole grid
_SPILLING = 1e-6  # share of the mass in an edge cell at which the cells beyond it count again

# The fields of the state that kernels keep between trials.
_ORIGIN, _FIRST, _END, _TOTAL, _TRIALS, _DUE, _LOWEST_PENDING, _HIGHEST_PENDING = range(8)


class Quest:
    """A posterior over the median threshold, from a log-uniform prior and a Weibull with k = 2.5.

    Parameters
    ----------
    shortest, longest
        The range of the prior, and so of every quantile.
    guess_rate, lapse_rate
        The share of yeses at no duration and of noes at any; each is taken as at least 1%.
    prior
        Of the median, in place of the log-uniform one.
    """

    def __init__(
        self,
        shortest: float,
        longest: float,
        guess_rate: float = 0.0,
        lapse_rate: float = 0.0,
        prior: Prior | None = None,
    ) -> None:
        require(
            0 < shortest < longest < math.inf,
            f"Durations need 0 < shortest < longest, not {shortest:g} and {longest:g}.",
        )
        require(
            guess_rate >= 0 and lapse_rate >= 0 and guess_rate + lapse_rate < 0.98,
            "The guess and lapse rates must be 0 or more, and add up to less than 0.98.",
        )
        self.shortest, self.longest = float(shortest), float(longest)
        low, high = math.log(shortest), math.log(longest)
        cells = round((high - low) / _STEP) | 1
        self._likelihood = _likelihood_table(
            cells, max(guess_rate, _LEAST_SLIP_RATE), max(lapse_rate, _LEAST_SLIP_RATE)
        )
        self._posterior = np.zeros((2, cells))  # as mass, and as a logarithm that lags behind
        self._posterior[0] = 1
        self._pending = np.zeros((2, cells + 2 * _MARGIN))  # noes and yeses that it lags by
        origin = (low + high - cells * _STEP) / 2
        if prior:
            self._posterior[1] = prior.log_density(origin + (np.arange(cells) + 0.5) * _STEP)
            self._posterior[0] = np.exp(self._posterior[1] - self._posterior[1].max())
        total = self._posterior[0].sum() if prior else cells
        self._state = np.array([origin, 0, cells, total, 0, _FEWEST_BETWEEN, math.inf, 0])

    def record(self, duration: float, response: bool) -> None:
        """Update the posterior with one trial. A catch trial says nothing about the median."""
        if duration > 0:
            _record(
                self._likelihood,
                self._posterior,
                self._pending,
                self._state,
                float(duration),
                bool(response),
            )

    def quantile(self, p: float) -> float:
        """Return the duration below which the median lies with probability `p`."""
        duration = _quantile(self._posterior, self._state, float(p))
        return min(max(duration, self.shortest), self.longest)

    def run(self, thresholds: Floats) -> Floats:
        """Place and record a trial for each of a simulated person's thresholds.

        Returns the durations, which equal those from `quantile(0.5)` and `record` in turn.
        """
        durations = np.empty(len(thresholds))
        arrays = self._likelihood, self._posterior, self._pending, self._state
        _run(*arrays, self.shortest, self.longest, thresholds, durations)
        return durations


@lru_cache(maxsize=16)
def _likelihood_table(cells: int, guess_rate: float, lapse_rate: float) -> Floats:
    """Return P(no), P(yes) and their logarithms, by how far the median lies above the duration."""
    reach = cells + _MARGIN
    log_ratio = np.minimum(np.arange(reach, -reach - 1, -1) * _STEP, 10)
    noticed = 1 - np.exp2(-np.exp(PAPER_SHAPE * log_ratio))
    yes = guess_rate + (1 - guess_rate - lapse_rate) * noticed
    return np.array([1 - yes, yes, np.log1p(-yes), np.log(yes)])


@kernel
def _record(
    likelihood: Floats,
    posterior: Floats,
    pending: Floats,
    state: Floats,
    duration: float,
    response: bool,
) -> None:
    cells, slots = posterior.shape[1], pending.shape[1]
    slot = int(min(max((math.log(duration) - state[_ORIGIN]) / _STEP + _MARGIN, 0), slots - 1))
    answer = 1 if response else 0
    pending[answer, slot] += 1
    state[_LOWEST_PENDING] = min(state[_LOWEST_PENDING], slot)
    state[_HIGHEST_PENDING] = max(state[_HIGHEST_PENDING], slot)
    first, end = int(state[_FIRST]), int(state[_END])
    # Unsigned indices spare the loop a test for negative ones, and slices their reference counts.
    shift = np.uint64(slots - slot)
    scale, total = 1 / state[_TOTAL], 0.0
    for at in range(np.uint64(first), np.uint64(end)):
        posterior[0, at] *= likelihood[answer, at + shift] * scale
        total += posterior[0, at]
    state[_TOTAL] = total
    state[_TRIALS] += 1
    edge = max(posterior[0, first] * (first > 0), posterior[0, end - 1] * (end < cells))
    if state[_TRIALS] >= state[_DUE] or edge > _SPILLING * total:
        _catch_up(likelihood, posterior, pending, state)


@kernel
def _catch_up(likelihood: Floats, posterior: Floats, pending: Floats, state: Floats) -> None:
    """Add the pending trials to the whole log posterior, and find the cells that hold mass."""
    cells, slots = posterior.shape[1], pending.shape[1]
    logs = posterior[1]
    for answer in range(2):
        for slot in range(int(state[_LOWEST_PENDING]), int(state[_HIGHEST_PENDING]) + 1):
            count = pending[answer, slot]
            if count > 0:
                pending[answer, slot] = 0
                log_chance = likelihood[2 + answer, slots - slot :]
                for cell in range(cells):
                    logs[cell] += count * log_chance[cell]
    peak = logs[0]
    for cell in range(cells):
        peak = max(peak, logs[cell])
    first, end = 0, cells
    while first + 1 < cells and logs[first] < peak + _NEGLIGIBLE > logs[first + 1]:
        first += 1
    while end > 1 and logs[end - 1] < peak + _NEGLIGIBLE > logs[end - 2]:
        end -= 1
    total = 0.0
    for cell in range(first, end):
        posterior[0, cell] = math.exp(logs[cell] - peak)
        total += posterior[0, cell]
    state[_FIRST], state[_END], state[_TOTAL] = first, end, total
    state[_DUE] = state[_TRIALS] + max(_FEWEST_BETWEEN, state[_TRIALS] // 2)
    state[_LOWEST_PENDING], state[_HIGHEST_PENDING] = math.inf, 0


@kernel
def _quantile(posterior: Floats, state: Floats, p: float) -> float:
    cell, last = int(state[_FIRST]), int(state[_END]) - 1
    left = p * state[_TOTAL]
    while cell < last and posterior[0, cell] <= left:
        left -= posterior[0, cell]
        cell += 1
    within = left / posterior[0, cell] if left < posterior[0, cell] else 1.0
    return math.exp(state[_ORIGIN] + (cell + within) * _STEP)


@kernel
def _run(
    likelihood: Floats,
    posterior: Floats,
    pending: Floats,
    state: Floats,
    shortest: float,
    longest: float,
    thresholds: Floats,
    durations: Floats,
) -> None:
    for trial in range(len(thresholds)):
        duration = min(max(_quantile(posterior, state, 0.5), shortest), longest)
        durations[trial] = duration
        _record(likelihood, posterior, pending, state, duration, thresholds[trial] < duration)
