"""The posterior density of one group's parameters, and its mode."""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.inference.compiled import inner_kernel, vector_kernel
from latentia.inference.priors import Priors
from latentia.threshold.data.trials import Trials
from latentia.threshold.model import likelihood
from latentia.threshold.model.landmarks import Landmarks, overlap
from latentia.threshold.model.parameters import (
    CONSTANT_SPREAD,
    DISPERSION,
    GUESS,
    LAPSE,
    MEDIAN,
    REACTION,
    SPREAD,
    STRAY,
    WIDTH,
    Assumptions,
    Parametrisation,
)
from latentia.threshold.model.priors import SLIP_CORRELATION, priors_for
from latentia.threshold.model.rows import NO, YES, packed, stray_span, with_times_merged

_STEP_LENGTHS = np.array([1.4, 1.0, 0.6, 0.3, 0.1, 0.02])  # tried along each Newton step
_BINS_IN_THE_OVERLAP = 2
_ERRORS_BELOW = 2.5  # standard errors from the mode to the least plausible value
_NO_CHANCES = np.empty((0, 0))


class ScaledPrior(NamedTuple):
    """Priors in the model's unit. `whitening` turns distances from `centre` into scores."""

    centre: Floats
    whitening: Floats
    freedom: Floats


class Mode(NamedTuple):
    """The values at a maximum of the posterior, and the log density and information there."""

    values: Floats
    density: float
    information: Floats


def parametrised(
    trials: Trials, assumptions: Assumptions, falling: bool = False
) -> tuple[Parametrisation, Priors]:
    """Choose the free parameters, the unit and the priors that suit these trials."""
    marks = Landmarks.of(trials, assumptions, falling)
    blocked = assumptions.overdispersion and trials.blocked
    origin, unit = (
        (marks.threshold, marks.span) if assumptions.axis == "linear" else (0, marks.threshold)
    )
    scale = Parametrisation(assumptions, bool(trials.timed.any()), blocked, origin, unit)
    return scale, priors_for(scale, marks)


class Model:
    """One group's likelihood and priors. Without times it is a psychometric function."""

    def __init__(
        self, trials: Trials, scale: Parametrisation, priors: Priors, falling: bool = False
    ) -> None:
        self.scale, self.priors, self.falling = scale, priors, falling
        self.prior = _scaled_prior(scale, priors)
        self._trials, self._marks = trials, Landmarks.of(trials, scale.assumptions, falling)
        self._threshold = float(np.nan_to_num(scale.scaled(self._marks.threshold), nan=1.0))
        self._overlap = overlap(scale.scaled(trials.stimulus), trials, self._threshold, falling)
        self.stray_span = stray_span(scale.scaled(trials.time[trials.timed]))
        self.rows = packed(trials, scale, self.stray_span, self._overlap / _BINS_IN_THE_OVERLAP)
        self.work = likelihood.workspace(self.rows.shape[1])
        self._place = {column: place for place, column in enumerate(scale.form.free.tolist())}
        self._time_spread = max(0.04, float(scale.scaled(self._marks.time_spread)))

    @classmethod
    def of(cls, trials: Trials, assumptions: Assumptions, falling: bool = False) -> Model:
        """Return the model of a group that is fitted alone."""
        return cls(trials, *parametrised(trials, assumptions, falling), falling)

    def log_likelihood(self, values: Floats, chances: Floats = _NO_CHANCES) -> Floats:
        """Return the log likelihood of each row of values; `chances` gets each row of data's."""
        form = self.scale.form
        return likelihood.fill_chances(form, values, self.rows, self.falling, self.work, chances)

    def log_density(self, values: Floats) -> Floats:
        """Return the log posterior density of each row of values, up to a constant."""
        return self.log_likelihood(values) + _log_priors(self.prior, values)

    def nudged(self, values: Floats) -> tuple[Floats, Floats]:
        """Return `values` followed by a copy nudged along each axis, and the nudges' sizes."""
        # The nudges are wide enough to step over the corners of the piecewise densities.
        sizes = np.full(len(values), 0.02)
        sizes[MEDIAN] *= min(math.exp(values[WIDTH]), 1.0)
        if self._trials.timed.any():
            place = self._place[REACTION]
            sizes[place] *= min(self._time_spread * math.exp(-values[place]), 1.0)
        return np.vstack([values, values + np.diag(sizes)]), sizes

    def slopes(self, values: Floats) -> tuple[float, Floats, Floats]:
        """Return the log likelihood, its gradient and the information in the rows' slopes."""
        points, sizes = self.nudged(values)
        chances = np.empty((len(points), self.rows.shape[1]))
        totals = self.log_likelihood(points, chances)
        yes, no = self.rows[YES], self.rows[NO]
        if self.scale.blocked:  # Fisher's information, since a few blocks' slopes say too little
            place = self._place[DISPERSION]
            dispersion = self.scale.assumptions.link(DISPERSION).bounded(values[place]) ** 2
            terms = 2 * np.arcsin(np.sqrt(chances.clip(0, 1)))
            weights = (yes + no) / (1 + (yes + no - 1) * dispersion)
        else:
            terms = np.log(np.maximum(np.where(yes > 0, chances, 1 - chances), 1e-12))
            weights = yes + no
        scores = (terms[1:] - terms[0]) / sizes[:, None]
        information = (scores * weights) @ scores.T
        if self.scale.blocked:
            information[place, place] = 2 * ((1 - weights / (yes + no)) ** 2).sum()
        elif self.scale.assumptions.constant_reaction and (count := self._trials.timed.sum()):
            # The evidence is an edge, which has no slope: R lies just above the latest response.
            place = self._place[REACTION]
            information[place, place] += (count * math.exp(values[place]) / self._time_spread) ** 2
        return float(totals[0]), (totals[1:] - totals[0]) / sizes, information

    def mode(self, iterations: int = 25, start: Floats | None = None) -> Mode:
        """Climb by Fisher scoring, by default from `start()`."""
        values, (centre, whitening, freedom) = self.start() if start is None else start, self.prior
        for _ in range(iterations):
            density, gradient, information = self.slopes(values)
            density += _log_priors(self.prior, values[None])[0]
            scores = whitening @ (values - centre)
            precision = whitening.T * (1 + 1 / freedom) / (1 + scores**2 / freedom)
            information += precision @ whitening
            step = np.linalg.solve(information, gradient - precision @ scores)
            tried = values + _STEP_LENGTHS[:, None] * step / max(1.0, np.abs(step).max() / 2)
            reached = self.log_density(tried)
            gain = reached.max() - density
            if gain > 0:
                values, density = tried[reached.argmax()], reached.max()
            if gain < 0.02:
                break
        return Mode(values, density, information)

    def coarsened(self, mode: Mode) -> Model:
        """Return the model with those timed trials merged that no plausible values tell apart.

        The finest detail in the density of times is the reaction time's rise, two SDs below its
        median. With n^¼ bins to that for n times, the error is a small share of a standard error.
        """
        if SPREAD not in self._place:
            return self
        covariance = np.linalg.inv(mode.information)

        def least_product(*columns: int) -> float:
            places = [self._place[column] for column in columns]
            error = math.sqrt(covariance[np.ix_(places, places)].sum())
            return math.exp(max(mode.values[places].sum() - _ERRORS_BELOW * error, -20))

        bins = max(int(self._trials.timed.sum()), 1) ** 0.25
        narrowing = math.exp(-2 * min(math.exp(mode.values[self._place[SPREAD]]), 5))
        of_times = least_product(REACTION, SPREAD) * narrowing / bins
        of_stimuli = min(least_product(MEDIAN, WIDTH) / bins, of_times)
        coarse = copy(self)
        coarse.rows = with_times_merged(self.rows, self.stray_span, of_stimuli, of_times)
        return coarse

    def start(self) -> Floats:
        """Return the best of rough guesses with several widths, and with few or many slips."""
        known = self.scale.assumptions
        guesses = np.tile(self.prior.centre, (2, 4, 1))
        guesses[..., MEDIAN] = known.link(MEDIAN).unbounded(self._threshold)
        width = self._overlap / (1 if known.axis == "linear" else self._threshold)
        guesses[:, 1:, WIDTH] = np.log(width * np.array([0.5, 2, 6]))
        for column in {GUESS, LAPSE} & set(self._place):
            guesses[1, :, self._place[column]] = known.link(column).unbounded(0.05)
        if self._trials.timed.any():
            guesses[..., self._place[REACTION]] = math.log(self._rough_reaction())
            guesses[1, :, self._place[STRAY]] = known.link(STRAY).unbounded(0.05)
        guesses = guesses.reshape(-1, len(self._place))
        return guesses[self.log_density(guesses).argmax()]

    def _rough_reaction(self) -> float:
        timed = self._trials[self._trials.timed]
        if self.scale.assumptions.constant_reaction:
            times = self.scale.scaled(timed.time)
            edge = _sharp_reaction(times, self.scale.scaled(timed.stimulus))
            return edge * (1 + 3 * CONSTANT_SPREAD) + 2 * self._time_spread / len(times)
        typical = float(np.nan_to_num(self.scale.scaled(self._marks.time)))
        return max(typical - 0.75 * self._threshold, 0.3 * typical, 0.01)


def _sharp_reaction(times: Floats, durations: Floats) -> float:
    """Return the least R that puts the fewest times outside R to R + duration (equation 26)."""
    edges = np.sort(times - durations)
    outside = np.searchsorted(np.sort(times), edges) - np.searchsorted(edges, edges, "right")
    return max(float(edges[outside.argmin()]), 0.0)


def _scaled_prior(scale: Parametrisation, priors: Priors) -> ScaledPrior:
    offset, factor = scale.to_users_unit()
    centre, spread, freedom = np.array([(p.centre, p.scale, p.freedom) for p in priors.values()]).T
    slip = (scale.form.free >= GUESS) & (scale.form.free <= STRAY)
    correlation = np.maximum(SLIP_CORRELATION * np.outer(slip, slip), np.eye(len(slip)))
    whitening = np.linalg.inv(np.linalg.cholesky(correlation)) / np.round(spread / factor, 8)
    return ScaledPrior(np.round((centre - offset) / factor, 8), whitening, freedom.copy())


@inner_kernel
def log_prior(prior: ScaledPrior, values: Floats) -> float:
    """Return the log prior density of one row of values, up to a constant."""
    total = 0.0
    for i in range(len(values)):
        score, freedom = 0.0, prior.freedom[i]
        for j in range(i + 1):
            score += prior.whitening[i, j] * (values[j] - prior.centre[j])
        if math.isinf(freedom):
            total -= score**2 / 2
        else:
            total -= (freedom + 1) / 2 * math.log(1 + score**2 / freedom)
    return total


@vector_kernel
def _log_priors(prior: ScaledPrior, values: Floats) -> Floats:
    totals = np.empty(len(values))
    for p in range(len(values)):
        totals[p] = log_prior(prior, values[p])
    return totals
