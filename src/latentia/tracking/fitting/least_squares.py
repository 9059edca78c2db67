"""Fitting a free-running model by least squares: an exhaustive search, then a refined one."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from itertools import product

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.compiled import kernel
from latentia.tracking.fitting.folds import NO_FOLD, Folds
from latentia.tracking.fitting.levenberg_marquardt import (
    Derivatives,
    Objective,
    Values,
    gradient_places,
    held,
    minimise,
    perturbed,
    replaced,
)
from latentia.tracking.observers.models import Model
from latentia.tracking.observers.parameters import Parameter
from latentia.tracking.observers.rules.rule import DeterministicRule

Axes = Sequence[Sequence[float]]

_TIE = 0.01  # a grid point whose error is within this share of the best is a near-tie
# Responses held at once: few enough to stay in the cache, but more where runs are long.
_USUAL_CELLS, _MOST_CELLS = 250_000, 2_000_000
_HALVINGS, _FINE_HALVINGS = (1, 2, 3, 4, 5), (2, 3, 3, 4, 5, 6)  # of the grid's spacing
_PROFILE_HALVINGS = (0, 1, 2, 4)
_DENSE_POINTS = 64  # values of each of a rule's parameters in the dense search
# Belief and smoothing can stand in for each other, which makes local minima. They predict equally
# well, so only the fit that is reported pays for several starts.
_STARTS = 4
_STEPS_APART = 4  # grid steps between those starts
_WORTH_TRYING = 0.1  # a neighbouring lag that adds more to the error than this share is not tried
_TOLERANCE = 5e-5  # relative


class LeastSquares:
    """Fits one model to one group, as often as there are folds to leave out. It is a `Search`."""

    def __init__(self, model: Model, folds: Folds) -> None:
        assert isinstance(model.rule, DeterministicRule)
        self._model, self._folds, self._flashes = model, folds, folds.flashes
        self._respond, self._discontinuous = model.rule.respond, model.rule.discontinuous
        self._belief = lru_cache(max(4, _USUAL_CELLS // folds.flashes.size))(
            partial(model.belief.series, folds.flashes)
        )
        self._kept_grid = lru_cache(16)(self.grid)  # folds often search the same dense grid
        self._axes = [parameter.starts for parameter in model.parameters]
        self.rows = folds.training(NO_FOLD)
        self.nearly_quadratic = True
        self.visited: list[tuple[Values, float]] = []

    def best(self, left_out: int = NO_FOLD) -> Values | None:
        """Return the best values without one fold, or None if the belief always diverges."""
        errors = self._folds.total(self._exhaustive, left_out)
        values, loss = _lowest(self._axes, errors)
        if not math.isfinite(loss):
            return None
        parameters = self._model.parameters
        objective = partial(self._objective, self._folds.training(left_out))
        if free := len(gradient_places(parameters)):
            starts = _distant_cells(errors, _STARTS if left_out == NO_FOLD and free > 1 else 1)
            fits = [
                minimise(objective, parameters, _grid_point(self._axes, cell), _TOLERANCE * loss)
                for cell in starts
            ]
            values, loss = min(fits, key=lambda fit: fit[1])
            self.visited += fits if left_out == NO_FOLD else []
            values, loss = self._best_blend(objective, values, loss)
        if any(parameter.search == "grid" for parameter in parameters):
            refined, refined_loss = self._refine(values, loss, left_out, _HALVINGS, parameters)
            if self._discontinuous:
                dense = self._refine(
                    *self._dense_search(refined, left_out), left_out, _FINE_HALVINGS, parameters
                )
                refined = dense[0] if dense[1] < refined_loss else refined
            if free and refined != values:
                refined, _ = minimise(objective, parameters, refined, _TOLERANCE * loss)
            values = refined
        for place, parameter in enumerate(parameters):
            if parameter.inactive_at is not None and parameter.search == "gradient":
                # A limit that is never reached could be anywhere beyond, so it is lifted.
                lifted = replaced(values, place, parameter.value(parameter.inactive_at))
                values = lifted if objective(lifted)[0] <= objective(values)[0] else values
        return values

    def refit(self, start: Values, places: set[int], tolerance: float) -> tuple[Values, float]:
        """Return the best values near `start` with some parameters held, and their loss."""
        parameters = held(self._model.parameters, places)
        objective = partial(self._objective, self.rows)
        values, loss = minimise(objective, parameters, start, tolerance)
        if any(parameter.search == "grid" for parameter in parameters):
            refined, loss = self._refine(values, loss, NO_FOLD, _PROFILE_HALVINGS, parameters)
            if refined != values:
                values, loss = minimise(objective, parameters, refined, tolerance)
        return values, loss

    def loss(self, values: Values) -> float:
        """Return the sum of squared errors."""
        return self._objective(self.rows, values)[0]

    def terms(self, values: Values) -> Floats:
        """Return the residual of each row with a target."""
        of_belief, of_rule, lag = self._model.split(values)
        response = self._respond(self._belief(of_belief), self._flashes.bounds, of_rule[:, None])
        return (self._flashes.delayed(response[:, 0], lag) - self._folds.target).take(self.rows)

    def scores(self, terms: Floats, derivatives: Floats) -> tuple[Floats, Floats]:
        """Return each row's gradient of the loss, and the Gauss-Newton Hessian."""
        return 2 * derivatives * terms, 2 * derivatives @ derivatives.T

    def differences(self, terms: Floats, others: Floats) -> Floats:
        """Return the part of each row's rise in loss that chance decides."""
        return 2 * terms * (others - terms)

    def best_grid_points(self) -> list[tuple[Values, float]]:
        """Return the exhaustive grid's best point at each value of each parameter."""
        errors = self._exhaustive.sum(axis=0)
        cells = np.argsort(errors, axis=None, kind="stable")
        best = {
            int(cell)
            for index in np.unravel_index(cells, errors.shape)
            for cell in cells[np.unique(index, return_index=True)[1]]
        }
        return [(_grid_point(self._axes, cell), float(errors.flat[cell])) for cell in sorted(best)]

    def ties(self, values: Values, most: int) -> tuple[int, list[Values]]:
        """Count the grid's other points that nearly tie with a fit, and list the best after it."""
        errors = self._exhaustive.sum(axis=0)
        near = np.flatnonzero(errors <= self.loss(values) * (1 + _TIE) + 1e-12)
        lowest = near[np.argsort(errors.flat[near], kind="stable")[:most]]
        points = [_grid_point(self._axes, cell) for cell in lowest]
        others = [point for point in points if point != values]
        return len(near) - (values in points), [values, *others][:most]

    def grid(self, axes: Axes) -> Floats:
        """Return the squared error in each fold for every combination of the values in `axes`."""
        folds, flashes = self._folds, self._flashes
        first = len(self._model.belief.parameters)
        last = first + len(self._model.rule.parameters)
        beliefs = list(product(*axes[:first]))
        rules = np.array(list(product(*axes[first:last])), np.float64).T
        lags = axes[last] if self._model.rule.lag else [0]
        errors = np.empty((folds.count, len(beliefs), rules.shape[1], len(lags)))
        width = max(1, _USUAL_CELLS // flashes.size, min(64, _MOST_CELLS // flashes.size))
        rows = np.array([flashes.rows(math.floor(lag)) for lag in lags])
        scored = folds.target, folds.fold, folds.count
        for start in range(0, rules.shape[1], width):
            sets = np.ascontiguousarray(rules[:, start : start + width])
            for i, of_belief in enumerate(beliefs):
                belief = self._belief(of_belief)
                responses = self._respond(belief, flashes.bounds, sets)
                own = errors[:, i, start : start + width]
                own[:] = _squared_errors(responses, rows, *scored).transpose(0, 2, 1)
                for j, lag in enumerate(lags):
                    if lag % 1:
                        late, unmoved = flashes.delayed(responses, lag), flashes.rows(0)[None]
                        own[:, :, j] = _squared_errors(late, unmoved, *scored)[:, 0]
                del responses  # the next belief's then reuse this memory, which is in the cache
                if math.isnan(belief.sum()):
                    errors[:, i] = math.inf
        return errors.reshape(folds.count, *map(len, axes))

    @cached_property
    def _exhaustive(self) -> Floats:
        return self.grid(self._axes)

    def _best_blend(
        self, objective: Objective, values: Values, loss: float
    ) -> tuple[Values, float]:
        """Move on to the minima at neighbouring lags, while they are lower."""
        parameters = self._model.parameters
        for side in (-1, 1):
            while (lag := parameters[-1].next_blend(values[-1], side)) is not None:
                start = (*values[:-1], lag)
                if objective(start)[0] > loss * (1 + _WORTH_TRYING):
                    break
                nearby, nearby_loss = minimise(objective, parameters, start, _TOLERANCE * loss)
                if not nearby_loss < loss * (1 - _TOLERANCE):
                    break
                values, loss = nearby, nearby_loss
        return values, loss

    def _dense_search(self, values: Values, left_out: int) -> tuple[Values, float]:
        """Search a rule's whole range densely, near the best belief and lag.

        One different decision to move changes all that follows, so the true minimum is narrow,
        and a coarse grid prefers a broad one with too small a criterion and fraction.
        """
        parameters = self._model.parameters[:-1]
        first = len(self._model.belief.parameters)
        beliefs = [
            p.around(value, 0) if p.whole else [value]
            for p, value in zip(parameters[:first], values, strict=False)
        ]
        dense = [
            p.spread(_DENSE_POINTS).starts if p.search == "grid" else p.starts
            for p in parameters[first:]
        ]
        found = []
        for belief in product(*beliefs):
            axes = (*zip(belief), *dense, (values[-1],))
            found.append(_lowest(axes, self._folds.total(self._kept_grid(axes), left_out)))
        best = min(found, key=lambda each: each[1])
        if any(parameter.search != "grid" for parameter in parameters[first:]):
            return best
        centre = self._from_moves(best[0], left_out)
        for reach in (np.linspace(-1, 1, 48), np.linspace(-0.5, 0.5, 64)):
            near = (centre[0] + 0.025 * reach, centre[1] * (1 + 0.12 * reach))
            dense = [
                tuple(each.clip(p.low, p.high).tolist())
                for p, each in zip(parameters[first:], near, strict=True)
            ]
            axes = (*zip(best[0][:first]), *dense, (values[-1],))
            found.append(_lowest(axes, self._folds.total(self.grid(axes), left_out)))
            centre = found[-1][0][first:-1]
        return min(found, key=lambda each: each[1])

    def _from_moves(self, values: Values, left_out: int) -> Values:
        """Return the criterion and fraction that best explain each move from the last position."""
        of_belief, _, lag = self._model.split(values)
        rows = self._folds.training_moves(left_out)
        before = self._folds.before[rows]
        gap = self._flashes.delayed(self._belief(of_belief), lag)[rows] - before
        order = np.argsort(-abs(gap))
        gap, move = gap[order], (self._folds.target[rows] - before)[order]
        # Entry i regresses moves on the gaps down to the i-th largest; the first is for no moves.
        products, squares = np.r_[0, np.cumsum(gap * move)], np.r_[0, np.cumsum(gap**2)] + 1e-12
        last = int(np.argmax(products * abs(products) / squares))
        criterion, fraction = np.r_[abs(gap), 0][last], products[last] / squares[last]
        # Noise puts some holds among those gaps, and they would shrink the fraction.
        moved = (abs(gap) > criterion) & (move * gap > 0.6 * fraction * gap**2)
        if moved.any():
            fraction = np.median(move[moved] / gap[moved])
        return criterion, fraction

    def _refine(
        self,
        values: Values,
        loss: float,
        left_out: int,
        halvings: Sequence[int],
        parameters: Sequence[Parameter],
    ) -> tuple[Values, float]:
        """Search ever finer grids around the best values so far."""
        first = len(self._model.belief.parameters)
        searched = None
        for halving in halvings:
            # A rule's values run side by side, so they are cheap enough to try more of.
            axes = [
                p.around(value, 0.5**halving, 1 if place < first or p.whole else 2)
                for place, (p, value) in enumerate(zip(parameters, values, strict=True))
            ]
            if axes != searched:
                searched = axes
                nearby, nearby_loss = _lowest(axes, self._folds.total(self.grid(axes), left_out))
                if nearby_loss < loss * (1 - 1e-12):
                    values, loss = nearby, nearby_loss
        return values, loss

    def _objective(self, rows: Integers, values: Values) -> tuple[float, Derivatives]:
        model, flashes = self._model, self._flashes

        of_belief, of_rule, lag = model.split(values)
        first, belief = len(of_belief), self._belief(of_belief)
        response = self._respond(belief, flashes.bounds, of_rule[:, None])[:, 0]
        residual = (flashes.delayed(response, lag) - self._folds.target).take(rows)

        def derivatives(places: Sequence[int]) -> tuple[Floats, Floats]:
            # Column i is the response with parameter i perturbed; the rule's run side by side.
            steps = [perturbed(model.parameters[place], values[place]) for place in places]
            sets = np.repeat(of_rule[:, None], len(places), axis=1)
            for i, (place, (value, _)) in enumerate(zip(places, steps, strict=True)):
                if 0 <= place - first < len(of_rule):
                    sets[place - first, i] = value
            columns = np.empty((len(response), len(places)))
            columns[:] = self._respond(belief, flashes.bounds, sets)
            for i, (place, (value, _)) in enumerate(zip(places, steps, strict=True)):
                if place < first:
                    other = self._belief(replaced(values, place, value)[:first])
                    columns[:, i] = self._respond(other, flashes.bounds, of_rule[:, None])[:, 0]
            columns = flashes.delayed(columns, lag)
            if places[-1] >= first + len(of_rule):
                columns[:, -1] = flashes.delayed(response, steps[-1][0])
            columns -= flashes.delayed(response, lag)[:, None]
            jacobian, distances = columns.take(rows, axis=0), np.array(steps)[:, 1]
            curvature = jacobian.T @ jacobian / np.outer(distances, distances)
            return 2 * (residual @ jacobian) / distances, 2 * curvature

        return math.inf if math.isnan(belief.sum()) else float(residual @ residual), derivatives


def _lowest(axes: Axes, errors: Floats) -> tuple[Values, float]:
    cell = int(errors.argmin())
    return _grid_point(axes, cell), float(errors.flat[cell])


def _distant_cells(errors: Floats, count: int) -> list[int]:
    """Return the lowest cell of the grid, then the lowest that is far from those before."""
    cells, remaining = [int(errors.argmin())], errors
    for _ in range(count - 1):
        centre = np.unravel_index(cells[-1], errors.shape)
        steps = abs(np.indices(errors.shape).T - np.array(centre)).sum(axis=-1).T
        remaining = np.where(steps < _STEPS_APART, math.inf, remaining)
        cells.append(int(remaining.argmin()))
    return cells


def _grid_point(axes: Axes, cell: int) -> Values:
    index = np.unravel_index(cell, [len(axis) for axis in axes])
    return tuple(float(axis[int(i)]) for axis, i in zip(axes, index, strict=True))


@kernel
def _squared_errors(
    responses: Floats, rows: Integers, target: Floats, fold: Integers, count: int
) -> Floats:
    """Sum by fold, lag and setting. `rows` has the response's row for each lag and flash."""
    errors, t = np.zeros((count, len(rows), responses.shape[1])), 0
    while t < len(target):
        own = fold[t]
        if own == NO_FOLD:
            t += 1
        elif t + 3 < len(target) and own == fold[t + 1] == fold[t + 2] == fold[t + 3]:
            # Starting the inner loop costs more than running it, so it takes four rows at once.
            w, x, y, z = target[t], target[t + 1], target[t + 2], target[t + 3]
            for lag in range(len(rows)):
                a, b, c, d = rows[lag, t], rows[lag, t + 1], rows[lag, t + 2], rows[lag, t + 3]
                for s in range(responses.shape[1]):
                    first = (responses[a, s] - w) ** 2 + (responses[b, s] - x) ** 2
                    second = (responses[c, s] - y) ** 2 + (responses[d, s] - z) ** 2
                    errors[own, lag, s] += first + second
            t += 4
        else:
            for lag in range(len(rows)):
                for s in range(responses.shape[1]):
                    errors[own, lag, s] += (responses[rows[lag, t], s] - target[t]) ** 2
            t += 1
    return errors
