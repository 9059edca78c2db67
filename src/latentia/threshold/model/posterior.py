"""A posterior's quantities, distributions and predictions, in the user's unit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.threshold.data.trials import Trials
from latentia.threshold.model import likelihood
from latentia.threshold.model.curves import LEVELS, MIDDLE
from latentia.threshold.model.distributions import CORNERS, fill_distributions
from latentia.threshold.model.parameters import (
    COLUMNS,
    DISPERSION,
    GUESS,
    LAPSE,
    MEDIAN,
    REACTION,
    STRAY,
    Parametrisation,
)
from latentia.threshold.model.rows import lay_out

_MASSES = np.diff(LEVELS)
_NEGLIGIBLE_RATE = 0.0005  # one that rounds to 0.000 is given as 0, which no logit reaches


class Distributions(NamedTuple):
    """For each draw, in the model's unit: what `distributions.py` describes."""

    parameters: Floats
    quantiles: Floats
    corners: Floats
    heights: Floats
    couplings: Floats


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws of unbounded values. Each method returns one row, or one value, for each draw."""

    scale: Parametrisation
    values: Floats
    falling: bool = False
    stray_span: float = 3.0

    @cached_property
    def distributions(self) -> Distributions:
        count = len(self.values)
        sizes = COLUMNS, len(LEVELS), CORNERS, CORNERS
        parts = Distributions._make([*(np.zeros((count, size)) for size in sizes), np.ones(count)])
        fill_distributions(self.scale.form, self.values, self.falling, *parts)
        return parts

    def thinned(self, count: int) -> Posterior:
        """Keep about `count` draws, spread over all chains."""
        return replace(self, values=self.values[:: max(len(self.values) // count, 1)].copy())

    def quantities(self) -> dict[str, Floats]:
        """Return the draws of each quantity."""
        parameters, quantiles, corners, heights, couplings = self.distributions
        unit, from_median = self.scale.unit, quantiles - parameters[:, MEDIAN, None]
        lower, upper = from_median[:, :-1], from_median[:, 1:]
        mean = (lower + upper) @ _MASSES / 2
        sd = np.sqrt((lower * (lower + upper) + upper**2) @ _MASSES / 3 - mean**2)
        values = {
            "threshold_median": self.scale.unscaled(parameters[:, MEDIAN]),
            "threshold_sd": sd * unit,
        }
        if self.scale.timed:
            tied = (couplings - 1) * sd
            total = np.sqrt(_variance(corners - parameters[:, REACTION, None], heights) + tied**2)
            values["reaction_median"] = parameters[:, REACTION] * unit
            values["reaction_sd"], values["reaction_correlation"] = total * unit, tied / total
            values["stray_rate"] = parameters[:, STRAY]
        elif self.scale.assumptions.axis != "duration":
            rise = (LEVELS[MIDDLE + 1] - LEVELS[MIDDLE - 1]) * (-1 if self.falling else 1)
            rise *= 1 - parameters[:, GUESS] - parameters[:, LAPSE]
            values["jnd"] = self.jnd()
            values["slope"] = rise / (quantiles[:, MIDDLE + 1] - quantiles[:, MIDDLE - 1]) / unit
        rates = parameters[:, [LAPSE, GUESS]].T
        values["lapse_rate"], values["guess_rate"] = rates * (rates >= _NEGLIGIBLE_RATE)
        if self.scale.blocked:
            values["overdispersion"] = parameters[:, DISPERSION]
        return values

    def threshold_at(self, level: Floats | float) -> Floats:
        """Return the threshold's quantile at a level from 0 to 1, or at one for each draw."""
        place = np.interp(level, LEVELS, np.arange(len(LEVELS)))
        cell, draw = np.minimum(place, len(LEVELS) - 2).astype(int), np.arange(len(self.values))
        below, above = (self.distributions.quantiles[draw, cell + side] for side in (0, 1))
        return self.scale.unscaled(below + (place - cell) * (above - below))

    def jnd(self) -> Floats:
        """Return half the distance between the threshold's quartiles."""
        return (self.threshold_at(0.75) - self.threshold_at(0.25)) / 2

    def stimulus_for(self, share: float) -> Floats:
        """Return where this share of responses is yes. It is infinite if that is never so."""
        guess, lapse = self.distributions.parameters[:, [GUESS, LAPSE]].T
        level = (share - guess) / (1 - guess - lapse)
        level = 1 - level if self.falling else level
        beyond = np.where(level > 0.5, np.inf, self.scale.assumptions.link(MEDIAN).low)
        return np.where((level > 0) & (level < 1), self.threshold_at(level), beyond)

    def threshold_density(self, stimuli: Floats) -> Floats:
        """Return the threshold's density at these stimuli."""
        quantiles = self.scale.unscaled(self.distributions.quantiles)
        middles = (quantiles[:, 1:] + quantiles[:, :-1]) / 2
        at = np.broadcast_to(stimuli, (len(middles), len(stimuli)))
        return _resampled(at, middles, _MASSES / (np.diff(quantiles) + 1e-300))

    def reaction_density(self, times: Floats) -> Floats:
        """Return the reaction time's density at these times, over all thresholds."""
        parameters, _, corners, heights, couplings = self.distributions
        unit, median = self.scale.unit, parameters[:, MEDIAN] * self.scale.unit
        levels = (np.arange(16) + 0.5) / 16
        shifts = np.array([(couplings - 1) * (self.threshold_at(p) - median) for p in levels]).T
        shifted = times - shifts[:, :, None]
        return _resampled(shifted, corners * unit, heights / unit).mean(axis=1)

    def chance_of_yes(self, stimuli: Floats, by: Floats | float = np.inf) -> Floats:
        """Return the chance of a yes, lapses and guesses included, `by` a time after onset."""
        return self._chances(stimuli, np.nan, by)

    def time_density(self, stimuli: Floats, times: Floats) -> Floats:
        """Return the density of a yes at each time, on a trial with the matching stimulus."""
        return self._chances(stimuli, times, np.inf) / self.scale.unit

    def time_ranks(self, timed: Trials) -> Floats:
        """Return each time's rank in its predicted distribution; a good fit spreads them evenly."""
        few = self.thinned(16)
        earlier = few.chance_of_yes(timed.stimulus, timed.time).mean(axis=0)
        ever = few.chance_of_yes(timed.stimulus, timed.window).mean(axis=0)
        return np.clip(earlier / np.maximum(ever, 1e-12), 0, 1)

    def _chances(self, stimuli: Floats, times: Floats | float, by: Floats | float) -> Floats:
        order, ones = np.argsort(stimuli), np.ones(len(stimuli))
        stimulus, time, window = (
            self.scale.scaled((ones * c)[order]) for c in (stimuli, times, by)
        )
        window = np.maximum(window, 0) if self.scale.timed else ones * np.inf
        rows = lay_out(stimulus, ones, 0 * ones, time, window, self.stray_span)
        out, work = np.empty((len(self.values), len(order))), likelihood.workspace(len(order))
        likelihood.fill_chances(self.scale.form, self.values, rows, self.falling, work, out)
        return out[:, np.argsort(order)]


def _variance(corners: Floats, heights: Floats) -> Floats:
    """Return the variance of densities that are sums of triangles, one at each inner corner."""
    left, peak, right = corners[:, :-2], corners[:, 1:-1], corners[:, 2:]
    masses, means = heights[:, 1:-1] * (right - left) / 2, (left + peak + right) / 3
    inner = ((right - left) ** 2 - (peak - left) * (right - peak)) / 18
    return ((means**2 + inner) * masses).sum(axis=1) - (means * masses).sum(axis=1) ** 2


def _resampled(at: Floats, places: Floats, heights: Floats) -> Floats:
    """Interpolate each draw's density at that draw's points."""
    return np.array([np.interp(*draw, 0, 0) for draw in zip(at, places, heights, strict=True)])
