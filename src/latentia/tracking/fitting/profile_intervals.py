"""95% intervals for any model's parameters, from the profile of its loss.

An interval holds the values at which the loss, with the other parameters refitted, is not clearly
higher than at the estimate.

The threshold of this likelihood-ratio test would be 1.92 for independent responses. It is scaled
for each parameter by the ratio of the cluster-robust (sandwich) variance to the model's own, as Rao
and Scott proposed, and Student's t replaces the normal quantile.

That ratio is measured at the estimate. It can be too small further off, where the loss is rugged or
is the likelihood of a wrong model. There the rise must also pass a second test, like Vuong's,
against its own standard error over the clusters. On the slope of one minimum, the rise over that
error is half of the Wald statistic, so the critical value is halved. At a separate minimum it is
not.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import stdtrit

from latentia.arrays import Floats, Integers
from latentia.inference.intervals import Z95
from latentia.tracking.fitting.dependence import clustered_variance
from latentia.tracking.fitting.levenberg_marquardt import Values, replaced
from latentia.tracking.observers.parameters import Parameter

Point = tuple[Values, float]  # values with their loss

_DIFFERENCE = 1e-5  # of a range, for the derivative by a smooth parameter
_ACCURACY = 0.02  # of an interval's end, as a share of its distance from the estimate
_MOST_STEPS = 12
_MOST_RESTARTS = 3


class Search(Protocol):
    """What intervals need from a way of fitting.

    Attributes
    ----------
    rows
        The rows that the loss sums over.
    visited
        The local minima that `best` has met.
    nearly_quadratic
        Whether, for smooth parameters, the Hessian of `scores` holds even if the model is wrong.
    """

    nearly_quadratic: bool
    rows: Integers
    visited: list[Point]

    def loss(self, values: Values) -> float: ...
    def refit(self, start: Values, places: set[int], tolerance: float) -> Point: ...
    def terms(self, values: Values) -> Floats: ...
    def scores(self, terms: Floats, derivatives: Floats) -> tuple[Floats, Floats]: ...
    def differences(self, terms: Floats, others: Floats) -> Floats: ...
    def best_grid_points(self) -> list[Point]: ...


class Intervals(NamedTuple):
    """The estimates and their uncertainty. Fixed parameters have NaN ends and no variance.

    Attributes
    ----------
    values
        The values that were given, unless the profiles met clearly better ones.
    extremes
        All the parameters' values at each end of each interval, one row an end.
    covariance
        Of the values on the scale of `Parameter.unbounded`. Each SD is the one that reaches the
        further end of its interval.
    """

    values: Values
    low: Floats
    high: Floats
    extremes: Floats
    covariance: Floats


def profile_intervals(
    search: Search, parameters: Sequence[Parameter], values: Values, clusters: list[Integers]
) -> Intervals:
    """Return the intervals about fitted values, given the `nested_clusters` of the rows."""
    profiles = _Profiles(search, parameters, values, clusters)
    for _ in range(_MOST_RESTARTS):
        if (better := profiles.better_values()) is None:
            break
        search.visited.append(profiles.met[0][:2])
        profiles = _Profiles(search, parameters, better, clusters)
    return profiles.intervals()


class _Met(NamedTuple):
    """A point, the standard error of its rise in loss, and whether it is a separate minimum."""

    values: Values
    loss: float
    error: float
    separate: bool


class _Profiles:
    """Follows each free parameter's profile to both ends, keeping every point that it meets."""

    def __init__(
        self,
        search: Search,
        parameters: Sequence[Parameter],
        values: Values,
        clusters: list[Integers],
    ) -> None:
        self._search, self._parameters, self._values = search, parameters, values
        self._free = [place for place, parameter in enumerate(parameters) if parameter.free]
        self._loss, self._terms, self._clusters = (
            search.loss(values),
            search.terms(values),
            clusters,
        )
        self._threshold, self._quantile = np.zeros((2, len(parameters)))
        self._inverse = np.zeros((len(parameters),) * 2)  # of the Hessian, by position
        self._settled: set[int] = set()  # no other value of these fits, so none is tried again
        self.met = [_Met(values, self._loss, 0.0, False)]
        if not self._free:
            return
        self._calibrate()
        smooth = {place for place in self._free if parameters[place].search == "gradient"}
        self._quadratic = search.nearly_quadratic and len(smooth) == len(self._free)
        for point in search.visited:
            self._meet(point, separate=True)
        for point in [] if smooth else search.best_grid_points():
            self._meet(point)
        for place in sorted(self._free, key=smooth.__contains__):
            for side in (-1, 1):
                self._follow(place, side)
                while self._next_blend_fits(place, side):
                    self._follow(place, side)
            if len({self._furthest(place, side).values[place] for side in (-1, 1)}) == 1:
                self._settled.add(place)

    def better_values(self) -> Values | None:
        """Return a point that beats the estimates by about a standard error, if one was met."""
        best = min(self.met, key=lambda each: each.loss)
        margin = min(self._threshold[self._free], default=math.inf) / Z95**2
        return best.values if best.loss < self._loss - margin else None

    def intervals(self) -> Intervals:
        ends = np.full((len(self._parameters), 2), math.nan)
        errors, extremes = np.zeros(len(ends)), []
        for place in self._free:
            parameter = self._parameters[place]
            both = [self._furthest(place, side).values for side in (-1, 1)]
            extremes += both
            ends[place] = [values[place] for values in both]
            if parameter.whole:  # a whole number stands for all that round to it
                ends[place] = (ends[place] + [-0.5, 0.5]).clip(parameter.low, parameter.high)
            centre = parameter.unbounded(self._values[place])
            errors[place] = max(abs(parameter.unbounded(end) - centre) for end in ends[place]) / Z95
        scale = errors / np.sqrt(np.maximum(self._inverse.diagonal(), 1e-300))
        covariance = self._inverse * np.outer(scale, scale)
        rows = np.reshape(extremes, (len(extremes), len(ends)))
        return Intervals(self._values, ends[:, 0], ends[:, 1], rows, covariance)

    def _calibrate(self) -> None:
        """Find each parameter's threshold for the likelihood-ratio test."""
        derivatives = np.nan_to_num([self._derivative(place) for place in self._free])
        scores, hessian = self._search.scores(self._terms, derivatives)
        # The ridge lets parameters with no effect, or with the same effect, be inverted.
        inverse = np.linalg.inv(hessian + np.diag(1e-6 * hessian.diagonal() + 1e-9))
        variance, freedom = clustered_variance(inverse @ scores, self._clusters)
        own = np.einsum("ij,jk,ik->i", inverse, hessian, inverse)
        effective = hessian.diagonal() > 1e-9
        self._quantile[self._free] = quantile = stdtrit(freedom, 0.975)
        threshold = quantile**2 / 2 * variance / np.where(effective, own, 1)
        # A parameter with no effect here may have one further off, so it borrows a threshold.
        threshold[~effective] = threshold[effective].max(initial=0)
        self._threshold[self._free] = np.maximum(threshold, 1e-9 * abs(self._loss) + 1e-12)
        self._inverse[np.ix_(self._free, self._free)] = inverse

    def _derivative(self, place: int) -> Floats:
        """Return the rows' derivatives by a position, or their slope between grid values."""
        parameter, value = self._parameters[place], self._values[place]
        if parameter.search == "gradient":
            here = parameter.position(value)
            around = [parameter.value(here + step) for step in (-_DIFFERENCE, _DIFFERENCE)]
        elif parameter.search == "grid":
            around = parameter.around(value, 1)
        else:
            index = parameter.starts.index(value)
            around = list(parameter.starts[max(index - 1, 0) : index + 2])
        low, high = (self._search.terms(replaced(self._values, place, around[i])) for i in (0, -1))
        return (high - low) / (parameter.position(around[-1]) - parameter.position(around[0]))

    def _furthest(self, place: int, side: int) -> _Met:
        """Return the point met so far that lies furthest to one side within the interval."""
        inside = (each for each in self.met if self._statistic(each, place) <= 1 + _ACCURACY)
        return max(inside, key=lambda each: (side * each.values[place], -each.loss))

    def _meet(self, point: Point, separate: bool = False) -> _Met:
        values, loss = point
        error = 0.0
        if math.isfinite(loss) and (separate or not self._quadratic):
            differences = self._search.differences(self._terms, self._search.terms(values))
            error = math.sqrt(clustered_variance(differences[None], self._clusters)[0][0])
        self.met.append(_Met(values, loss, error, separate))
        return self.met[-1]

    def _refit(self, start: Values, place: int) -> tuple[Values, float]:
        """Return the profile's values with one parameter held, and their `_statistic`."""
        point = self._search.refit(
            start, {place, *self._settled}, _ACCURACY * self._threshold[place] / 2
        )
        met = self._meet(point)
        return met.values, self._statistic(met, place)

    def _statistic(self, met: _Met, place: int) -> float:
        """Return the smaller of the two tests' statistics, each over its critical value."""
        rise = max(met.loss - self._loss, 0)
        critical = self._quantile[place] * met.error / (1 if met.separate else 2)
        return min(
            math.sqrt(rise / self._threshold[place]), rise / critical if critical else 100, 100
        )

    def _next_blend_fits(self, place: int, side: int) -> bool:
        """Look past the ridge at the next whole number, where the profile may come down again."""
        values = self._furthest(place, side).values
        middle = self._parameters[place].next_blend(values[place], side)
        return middle is not None and self._refit(replaced(values, place, middle), place)[1] < 1

    def _follow(self, place: int, side: int) -> None:
        parameter = self._parameters[place]
        start = self._furthest(place, side)
        values = start.values
        if parameter.search == "none":
            beyond = [v for v in parameter.starts[::side] if side * (v - values[place]) > 0]
            for value in beyond:
                values, statistic = self._refit(replaced(values, place, value), place)
                if statistic > 1:
                    break
            return

        centre = parameter.position(self._values[place])

        def distance_of(value: float) -> float:
            return side * (parameter.position(value) - centre)

        # The statistic is nearly linear in the distance, so secants find the end quickly.
        inside, outside = (
            (distance_of(values[place]), min(self._statistic(start, place), 1)),
            (math.inf, 0.0),
        )
        wald = math.sqrt(2 * self._threshold[place] * self._inverse[place, place])
        distance = max(min(wald, 0.25), 1.1 * inside[0])
        for _ in range(_MOST_STEPS):
            value = parameter.value(centre + side * distance)
            if parameter.whole and value == values[place]:
                value = min(max(value + side, parameter.low), parameter.high)
            if value == values[place] or distance_of(value) >= outside[0] * (1 - _ACCURACY / 4):
                if not parameter.whole or abs(value - values[place]) <= 1:
                    break
                value = values[place] + side
            refitted, statistic = self._refit(self._along_trace(values, place, value), place)
            if abs(statistic - 1) < _ACCURACY and not parameter.whole:
                break
            if statistic < 1:
                inside, values = (distance_of(value), statistic), refitted
            else:
                outside = (distance_of(value), statistic)
            if outside[0] == math.inf:
                distance = inside[0] * min(1 / max(statistic, 1e-9), 4)
            else:
                part = (1 - inside[1]) / (outside[1] - inside[1])
                distance = inside[0] + min(max(part, 0.1), 0.98) * (outside[0] - inside[0])

    def _along_trace(self, values: Values, place: int, value: float) -> Values:
        """Change one value, and the smooth others as the Hessian predicts if that is better."""
        parameter, alone = self._parameters[place], replaced(values, place, value)
        shift = parameter.position(value) - parameter.position(values[place])
        slopes = self._inverse[place] / self._inverse[place, place]
        together = tuple(
            p.value(p.position(v) + slope * shift) if p.search == "gradient" and i != place else v
            for i, (p, v, slope) in enumerate(zip(self._parameters, alone, slopes, strict=True))
        )
        return alone if together == alone else min(alone, together, key=self._search.loss)
