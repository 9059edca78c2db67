"""Choosing each trial's level on any stimulus axis, by Bayesian placement.

The posterior lives on a grid of medians and widths. The medians are evenly spaced, so a trial's
likelihood is a slice of one table. The next level is the one whose response is expected to shrink
the posterior variances most.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.errors import DataError, require, require_choice
from latentia.inference.compiled import vector_kernel
from latentia.inference.priors import LOG, Prior
from latentia.threshold.design.session import Session, within
from latentia.threshold.model.curves import CURVES, LEVELS, LOWER_SD, MIDDLE, UPPER_SD, curve
from latentia.threshold.model.parameters import Assumptions, guess_rate_of
from latentia.threshold.model.priors import GivenPrior, given_priors

GOALS = {"threshold": 0.0, "slope": 1.0}  # how much the width's variance counts beside the median's

_PLACES = 401  # of the median and of the levels, across the range
_NARROWEST, _WIDEST = 1 / 200, 1 / 2  # as shares of the range
# On a coarse grid the width would soon seem known, and no trial would go to the slope.
_WIDTH_COUNTS = {"threshold": 11, "slope": 41}
_USUAL_WIDTH = Prior(LOG, math.log(1 / 10), 0.5, 4.0)
_CANDIDATES = 24
# If a slip were impossible, one early lapse would misplace trials for dozens more.
_LEAST_SLIP_RATE = 0.02
_LEAST_MASS = 1e-30  # of a cell, so that none is lost for good


class LevelSession(Session):
    """A design on a level axis."""

    def __init__(
        self,
        lowest: float,
        highest: float,
        known: Assumptions,
        seed: int | None,
        catch_rate: float = 0.0,
        precision: float | None = None,
    ) -> None:
        require_choice("axis", known.axis, ["linear", "log"])
        require(lowest < highest, f"lowest must lie below highest, not {lowest:g} and {highest:g}.")
        require(known.axis == "linear" or lowest > 0, "On a log axis, lowest must be above 0.")
        require(
            known.axis == "log" or not catch_rate,
            "Catch trials have a level of 0, which needs the log axis.",
        )
        super().__init__(known, seed, catch_rate, precision)
        self.lowest, self.highest, self.axis = float(lowest), float(highest), known.axis

    def next_level(self) -> float:
        """Return the level to show next. Asking again before `record` gives the same one."""
        return 0.0 if self.catch_rate and self._noise()[0] < self.catch_rate else self._level()

    def propose(self) -> float:
        return self.next_level()

    def record(self, level: float, response: bool) -> None:
        """Add a trial: the level really shown, and whether the response was yes, or correct."""
        if not math.isfinite(level) or (self.axis == "log" and level < 0):
            also = ", and 0 or more" * (self.axis == "log")
            raise DataError(f"A level must be finite{also}, not {level}.")
        self._add(level, response, math.nan, math.inf)
        if level or self.axis == "linear":
            self._learn(level, bool(response))

    def _level(self) -> float:
        raise NotImplementedError

    def _learn(self, level: float, response: bool) -> None:
        raise NotImplementedError


class LevelDesign(LevelSession):
    """An adaptive design: ask for `next_level()`, show it, and `record` what happened.

    Parameters
    ----------
    lowest, highest
        No proposal leaves this range, except a catch trial's 0.
    alternatives
        The number of choices in a forced-choice task; by default the task is yes/no.
    seed
        Places the catch trials. By default one is drawn, and kept in `seed`.
    goal
        `threshold` measures the median as well as it can, and `slope` the curve's slope too.
    axis, curve, lapse_rate, prior
        As in `threshold.fit`.
    falling
        Whether yes, or correct, responses become rarer as the level rises.
    allowed
        The only levels that may be proposed.
    catch_rate
        On the log axis, the share of trials without a stimulus.
    precision
        `finished` turns true once the median's 95% interval is within ± this: in the levels' unit
        on the linear axis, and as a share on the log axis. It is judged at every tenth trial from
        the 30th.
    """

    def __init__(
        self,
        lowest: float,
        highest: float,
        *,
        alternatives: int | None = None,
        seed: int | None = None,
        goal: str = "threshold",
        axis: str = "linear",
        curve: str | None = None,
        falling: bool = False,
        allowed: Sequence[float] | None = None,
        catch_rate: float = 0.0,
        lapse_rate: float | None = None,
        precision: float | None = None,
        prior: GivenPrior | None = None,
    ) -> None:
        require_choice("goal", goal, GOALS)
        require_choice("curve", curve or "normal", CURVES)
        require(math.isfinite(highest - lowest), "lowest and highest must be finite.")
        guess_rate = guess_rate_of(alternatives, None, lapse_rate)
        known = Assumptions(
            curve, False, guess_rate, lapse_rate, axis=axis, alternatives=alternatives
        )
        known = replace(known, prior=given_priors(prior, known))
        super().__init__(lowest, highest, known, seed, catch_rate, precision)
        self.goal, self._link = goal, known.link(0)
        self._start, end = self._link.unbounded([lowest, highest]).tolist()
        self._step = (end - self._start) / (_PLACES - 1)
        self._choices = None if allowed is None else within(allowed, lowest, highest)
        self._widths = np.geomspace(_NARROWEST, _WIDEST, _WIDTH_COUNTS[goal])
        self._chance = _chance_table(known, falling, self._widths)
        self._mass = self._prior_mass(end - self._start)
        self._places = (
            None if self._choices is None else np.array([self._place(c) for c in self._choices])
        )
        _update(self._mass.copy(), self._chance, 0, True)  # so that no trial waits for compilation
        self._level()

    def advice(self) -> str:
        """Say whether `lowest` or `highest` seems to be in the way. This is quick."""
        by_median, edge = self._mass.sum(axis=0), _PLACES // 20
        if len(self) >= 15 and by_median[:edge].sum() > 0.5:
            return f"The threshold seems to lie near or below {self.lowest:g}: lower `lowest`."
        if len(self) >= 15 and by_median[-edge:].sum() > 0.5:
            return f"The threshold seems to lie near or above {self.highest:g}: raise `highest`."
        return ""

    def _level(self) -> float:
        first, last, reach = _plausible(self._mass, self._widths)
        low, high = max(first - reach, 0), min(last + reach, _PLACES - 1)
        if self._places is None:
            places = low + np.arange(_CANDIDATES) * (high - low) // (_CANDIDATES - 1)
        else:
            start, stop = self._places.searchsorted([low, high]).tolist()
            near = np.arange(max(start - 1, 0), min(stop + 1, len(self._places)))
            near = near[:: len(near) // (2 * _CANDIDATES) + 1]
            places = self._places[near]
        best = _most_informative(
            self._mass, self._chance, places, first, last + 1, GOALS[self.goal]
        )
        if self._choices is not None:
            return float(self._choices[near[best]])
        level = float(self._link.bounded(self._start + places[best] * self._step))
        return min(max(float(f"{level:.10g}"), self.lowest), self.highest)

    def _learn(self, level: float, response: bool) -> None:
        _update(self._mass, self._chance, self._place(level), response)

    def _place(self, level: float) -> int:
        place = ((math.log(level) if self.axis == "log" else level) - self._start) / self._step
        return round(min(max(place, -_PLACES), 2 * _PLACES - 1))

    def _prior_mass(self, span: float) -> Floats:
        logs = np.zeros((len(self._widths), _PLACES))
        if median := self._known.prior_of("threshold_median"):
            logs += median.log_density(self._start + np.arange(_PLACES) * self._step)
        if width := self._known.prior_of("threshold_width"):
            # A prior narrower than the grid's spacing would fall between its widths.
            logs += replace(width, scale=max(width.scale, 0.25)).log_density(
                np.log(self._widths * span)
            )[:, None]
        else:
            logs += _USUAL_WIDTH.log_density(np.log(self._widths))[:, None]
        mass = np.exp(logs - logs.max())
        return mass / mass.sum()


def _chance_table(known: Assumptions, falling: bool, widths: Floats) -> Floats:
    """Return the chance of a yes by width, and by how far the median lies above the level."""
    quantiles = np.append(0, np.cumsum(curve(known.curve_for(timed=False), known.axis).gaps))
    scores = (quantiles - quantiles[MIDDLE]) * 2 / (quantiles[UPPER_SD] - quantiles[LOWER_SD])
    above = np.arange(-2 * _PLACES, 2 * _PLACES) / (_PLACES - 1) / widths[:, None]
    noticed = np.interp(above if falling else -above, scores, LEVELS)
    guess, lapse = (
        max(rate or 0, _LEAST_SLIP_RATE) for rate in (known.guess_rate, known.lapse_rate)
    )
    return guess + (1 - guess - lapse) * noticed


@vector_kernel
def _update(mass: Floats, chance: Floats, place: int, response: bool) -> None:
    total = 0.0
    for width in range(len(mass)):
        row, yes = mass[width], chance[width, 2 * _PLACES - place :]
        for median in range(_PLACES):
            row[median] *= yes[median] if response else 1 - yes[median]
            total += row[median]
    for width in range(len(mass)):
        for median in range(_PLACES):
            mass[width, median] = max(mass[width, median] / total, _LEAST_MASS)


@vector_kernel
def _plausible(mass: Floats, widths: Floats) -> tuple[int, int, int]:
    """Return the first and last medians that hold any mass, and three mean widths, in places."""
    first, last, below, reach = 0, 0, 0.0, 0.0
    for median in range(_PLACES):
        for width in range(len(mass)):
            below += mass[width, median]
            reach += 3 * mass[width, median] * widths[width] * _PLACES
        first += below < 1e-4
        last += below < 1 - 1e-4
    return first, min(last, _PLACES - 1), int(reach)


@vector_kernel
def _most_informative(
    mass: Floats, chance: Floats, places: Integers, first: int, stop: int, slope_weight: float
) -> int:
    """Return the candidate whose response explains most of the posterior variances."""
    held, moment = mass[:, first:stop].copy(), np.empty((len(mass), stop - first))
    total = mean_median = mean_width = median_variance = width_variance = 0.0
    for width in range(len(mass)):
        for median in range(stop - first):
            total += held[width, median]
            mean_median += held[width, median] * median
            mean_width += held[width, median] * width
    mean_median, mean_width = mean_median / total, mean_width / total
    for width in range(len(mass)):
        for median in range(stop - first):
            held[width, median] /= total
            moment[width, median] = held[width, median] * (median - mean_median)
            median_variance += moment[width, median] * (median - mean_median)
            width_variance += held[width, median] * (width - mean_width) ** 2
    best, best_gain = 0, -1.0
    for candidate in range(len(places)):
        yes = with_median = with_width = 0.0
        for width in range(len(mass)):
            row, of_width = chance[width, 2 * _PLACES - places[candidate] + first :], 0.0
            for median in range(stop - first):
                of_width += held[width, median] * row[median]
                with_median += moment[width, median] * row[median]
            yes += of_width
            with_width += of_width * (width - mean_width)
        gain = with_median**2 / (median_variance + 0.1)
        gain += slope_weight * with_width**2 / (width_variance + 0.1)
        if gain / (yes * (1 - yes)) > best_gain:
            best, best_gain = candidate, gain / (yes * (1 - yes))
    return best
