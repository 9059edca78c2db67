"""The joint model of one group's trials: its parameters, their priors and the posterior density.

Every parameter is a transform of a score with a standard normal prior, and every length is in
units of the group's rough threshold, so nothing depends on the unit of time.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.threshold.data.trials import Trials
from latentia.threshold.model import likelihood as kernels
from latentia.threshold.model.curves import LEVELS, curve
from latentia.threshold.model.likelihood import (
    DISPERSION,
    GUESS,
    LAPSE,
    MEDIAN,
    REACTION,
    SHAPE,
    SKEW,
    SPREAD,
    STRAY,
    WIDTH,
)

_RATES = slice(GUESS, STRAY + 1)
# Guesses, lapses and stray times all come from inattention, so their priors are correlated.
_SLIPS_TOGETHER = np.linalg.cholesky(0.5 + 0.5 * np.eye(3)).T
_CONSTANT_SPREAD = 3e-4  # no spread at all would leave the density without corners
_MOST_CELLS = 2_000_000  # likelihoods held at once

# The prior on the reaction time is 1 / (R + this) times a very wide normal: it prefers no ratio to
# the threshold, yet does not pile up at zero.
_NEGLIGIBLE_REACTION = 0.05
_REACTION_STEP = 30.0  # spreads of the observed times to one score


@dataclass(frozen=True)
class Assumptions:
    """What is taken as known. A rate of None is estimated."""

    curve: str = "flexible"
    constant_reaction: bool = False
    guess_rate: float | None = None
    lapse_rate: float | None = None
    overdispersion: bool = True


class Draws(NamedTuple):
    """Parameter rows, each with its threshold's quantiles and its reaction time's density."""

    parameters: Floats
    quantiles: Floats
    corners: Floats
    heights: Floats

    def take(self, rows: slice) -> "Draws":
        """Return some of the rows."""
        return Draws(*(np.ascontiguousarray(part[rows]) for part in self))


def rough_threshold(trials: Trials, guess_rate: float | None = None) -> float:
    """Return the duration that has as many trials below it as went unnoticed."""
    shown = trials.stimulus > 0
    duration, count = trials.stimulus[shown], trials.count[shown]
    order = np.argsort(duration, kind="stable")
    unnoticed = (count.sum() - trials.yes[shown].sum()) / (1 - (guess_rate or 0))
    return float(duration[order[np.searchsorted(np.cumsum(count[order])[:-1], unnoticed)]])


def _sharp_reaction(times: Floats, durations: Floats) -> float:
    """Return the least R that puts the fewest times outside R to R + duration (equation 26)."""
    edges = np.sort(times - durations)
    outside = np.searchsorted(np.sort(times), edges) - np.searchsorted(edges, edges, "right")
    return max(float(edges[outside.argmin()]), 0.0)


class Model:
    """The posterior density for one group. Without times it is a psychometric function's."""

    def __init__(self, trials: Trials, assumptions: Assumptions) -> None:
        self.assumptions = assumptions
        self.curve = curve(assumptions.curve)
        self.unit = rough_threshold(trials, assumptions.guess_rate)
        times = self.scaled(trials.time[trials.timed])
        self.timed = len(times) > 0
        self.blocked = assumptions.overdispersion and bool((trials.count > 1).any())
        self._stray_span = self._time_spread = self._first_reaction = 1.0
        if self.timed:
            early, typical, late = np.sort(np.abs(times))[np.arange(1, 10, 4) * len(times) // 10]
            self._stray_span = 1.5 * max(late, 1.0)
            self._time_spread = max(late - early, 0.1) / 2.5
            self._first_reaction = max(typical - 0.75, 0.3 * typical, 0.01)
        self._pack(trials)

        free = np.ones(SHAPE + len(self.curve.bends), bool)
        free[GUESS] = assumptions.guess_rate is None
        free[LAPSE] = assumptions.lapse_rate is None
        free[[STRAY, REACTION]] = self.timed
        free[[SPREAD, SKEW]] = self.timed and not assumptions.constant_reaction
        free[DISPERSION] = self.blocked
        self.free = np.flatnonzero(free)
        self._columns = len(free)

        # What is known of each score apart from the slopes of the likelihood.
        self.precision = np.ones(len(self.free))
        if self.timed and assumptions.constant_reaction:
            # The evidence is an edge, which has no slope: R lies just above the latest response.
            gap = 2 * self._time_spread / len(times)
            edge = _sharp_reaction(times, self.scaled(trials.stimulus[trials.timed]))
            self._first_reaction = edge * (1 + 3 * _CONSTANT_SPREAD) + gap
            self.precision[self.free == REACTION] = (_REACTION_STEP * len(times)) ** 2

    def scaled(self, lengths: Floats) -> Floats:
        """Convert to the model's unit, rounding away the digits that depend on the user's."""
        return np.round(lengths / self.unit, 9)

    def draws(self, scores: Floats) -> Draws:
        """Turn rows of scores, one column for each free parameter, into distributions."""
        count = len(scores)
        parameters = self._parameters(scores)
        draws = Draws(
            parameters,
            np.empty((count, len(LEVELS))),
            np.zeros((count, kernels.CORNERS)),
            np.zeros((count, kernels.CORNERS)),
        )
        shape = self.curve
        kernels.distributions(parameters, shape.gaps, shape.bends, shape.logarithmic, *draws[1:])
        return draws

    def rows(self, duration: Floats, response: Floats, time: Floats, window: Floats) -> Floats:
        """Lay out data in the model's unit as the kernel takes them."""
        # Stray times are even up to a span, then thin out slowly enough to allow any absurd one.
        span = self._stray_span
        density = 0.8 / span / np.maximum(np.abs(time) / span, 1.0) ** 5
        density = np.maximum(density, 1e-6 / span)
        in_time = 0.8 * np.minimum(window / span, 1) + 0.2 - 0.2 / np.maximum(window / span, 1) ** 4
        stray = np.where(np.isnan(time), in_time, density)
        return np.array([duration, response, time, window, stray])

    def likelihoods(self, draws: Draws, rows: Floats) -> Floats:
        """Return the likelihood of each of `rows`, sorted by duration, under each draw."""
        out = np.empty((len(draws.parameters), rows.shape[1]))
        parameters, quantiles, corners, heights = draws
        kernels.row_likelihoods(parameters, quantiles, LEVELS, corners, heights, rows, out)
        return out

    def chance(
        self,
        draws: Draws,
        duration: Floats,
        by: Floats | float = np.inf,
        time: Floats | None = None,
    ) -> Floats:
        """Return each draw's chance of a yes `by` some time, or its density at `time`.

        Lengths are in the user's unit, and durations may come in any order.
        """
        order = np.argsort(duration)
        columns = np.broadcast_arrays(duration, np.nan if time is None else time, by)
        duration, moment, by = (self.scaled(column[order]) for column in columns)
        rows = self.rows(duration, np.ones(len(order)), moment, np.maximum(by, 0))
        chances = self.likelihoods(draws, rows)[:, np.argsort(order)]
        return chances if time is None else chances / self.unit

    def log_terms(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the log likelihood of each distinct row of data, and the log prior."""
        draws = self.draws(scores)
        terms = self.likelihoods(draws, self._rows)
        if self.blocked:
            terms = self._block_terms(terms, draws.parameters[:, DISPERSION, None])
        else:
            np.log(terms, out=terms)
        prior = -0.5 * np.einsum("ij,ij->i", scores, scores)
        if self.timed:
            reaction = draws.parameters[:, REACTION]
            prior -= np.log(np.abs(reaction) + _NEGLIGIBLE_REACTION)
            prior[reaction <= 0] = -np.inf
        return terms, prior

    def log_density(self, scores: Floats) -> Floats:
        """Return the log posterior density of each row of scores, up to a constant."""
        if len(scores) > 1 and len(scores) * len(self.weights) > _MOST_CELLS:
            return np.concatenate([self.log_density(half) for half in np.array_split(scores, 2)])
        terms, prior = self.log_terms(scores)
        return terms @ self.weights + prior

    def _pack(self, trials: Trials) -> None:
        """Keep each distinct row once, sorted, with the number of times that it occurs."""
        duration, time = self.scaled(trials.stimulus), self.scaled(trials.time)
        window = self.scaled(trials.window)
        if self.blocked:
            order = np.lexsort((trials.yes, trials.count, duration))
            self._blocks = trials[order]
            self.weights = np.ones(len(order))
            self._rows = self.rows(duration[order], self.weights, time[order], window[order])
            return
        # Without a time, a duration matters to no more than one part in a thousand.
        mantissa, exponent = np.frexp(duration)
        duration = np.where(
            trials.timed, duration, np.ldexp(np.round(mantissa * 2048), exponent - 11)
        )
        weights = np.concatenate([trials.yes, trials.count - trials.yes])
        columns = np.tile([duration, np.ones(len(time)), time, window], 2)
        columns[1, len(time) :] = 0
        columns, weights = columns[:, weights > 0], weights[weights > 0]
        order = np.lexsort(columns[::-1])
        columns = columns.take(order, axis=1)
        bits = columns.view(np.int64)  # unlike NaN, its bits equal themselves
        first = np.flatnonzero(np.append(True, (bits[:, 1:] != bits[:, :-1]).any(axis=0)))
        self.weights = np.add.reduceat(weights[order], first)
        self._rows = self.rows(*columns[:, first])

    def _parameters(self, scores: Floats) -> Floats:
        known = self.assumptions
        values = np.zeros((len(scores), self._columns))
        values[:, self.free] = np.clip(scores, -12, 12)
        values[:, MEDIAN] = np.exp(1.5 * values[:, MEDIAN])
        values[:, WIDTH] = 0.4 * np.exp(0.7 * values[:, WIDTH])
        # Each rate is exactly zero with chance 0.3, under 0.03 with chance 0.85, and below a half.
        growth = np.expm1(np.maximum(values[:, _RATES] @ _SLIPS_TOGETHER + 0.5, 0))
        values[:, _RATES] = -0.49 * np.expm1(-0.016 * growth)
        if known.guess_rate is not None:
            values[:, GUESS] = known.guess_rate
            values[:, LAPSE] *= min(1.0, 2 * (1 - known.guess_rate))
        if known.lapse_rate is not None:
            values[:, LAPSE] = known.lapse_rate
        if self.blocked:
            values[:, DISPERSION] = np.tanh(0.08 * np.maximum(values[:, DISPERSION] + 1, 0.02)) ** 2
        if not self.timed:
            return values
        step = _REACTION_STEP * self._time_spread
        values[:, REACTION] = self._first_reaction + step * values[:, REACTION]
        if known.constant_reaction:
            values[:, SPREAD] = _CONSTANT_SPREAD
            return values
        # Simple reaction times have a log-scale spread near 0.18 and a skew near 0.3. The lowest
        # twelfth of the prior falls away to a nearly constant reaction time.
        score = values[:, SPREAD]
        spread = 0.18 * np.exp(0.3 * score) / (1 + np.exp(-4 * (score + 1.4)))
        values[:, SPREAD] = spread + 1e-3
        values[:, SKEW] = np.tanh(0.3 + 0.2 * values[:, SKEW])
        return values

    def _block_terms(self, chance: Floats, dispersion: Floats) -> Floats:
        """Beta-binomial log likelihoods; `dispersion` is the correlation within a block."""
        from scipy.special import betaln

        firmness = 1 / np.minimum(dispersion, 0.99) - 1
        for_yes, for_no = firmness * chance, firmness * np.maximum(1 - chance, 1e-12)
        yes, no = self._blocks.yes, self._blocks.count - self._blocks.yes
        return betaln(for_yes + yes, for_no + no) - betaln(for_yes, for_no)
