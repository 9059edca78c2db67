"""Fitting a random rule by the likelihood of each response, given the one before."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import product

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.tracking.fitting.folds import NO_FOLD, Folds
from latentia.tracking.fitting.levenberg_marquardt import (
    Derivatives,
    Objective,
    Values,
    minimise,
    perturbed,
    replaced,
)
from latentia.tracking.observers.models import Model
from latentia.tracking.observers.parameters import Parameter
from latentia.tracking.observers.rules.rule import RandomRule
from latentia.tracking.observers.slider import Slider

_DROP = 1.9207  # in log likelihood, at the ends of a 95% interval
_TOLERANCE = 0.005  # in log likelihood
_CANDIDATES = 3  # beliefs and lags that pass from the screen to a full fit
_MOST_NEIGHBOURS = 200


class Likelihood:
    """Fits one model to one group, as often as there are folds to leave out."""

    def __init__(self, model: Model, folds: Folds) -> None:
        assert isinstance(model.rule, RandomRule)
        self._model, self._rule, self._folds = model, model.rule, folds
        self._before = folds.previous()
        self._paired = ~np.isnan(self._before + folds.target)
        self._belief = lru_cache(8)(partial(model.belief.series, folds.flashes))
        self._first = len(model.belief.parameters)

    def best(self, left_out: int = NO_FOLD) -> Values | None:
        """Return the likeliest values without one fold, or None if nothing can be fitted."""
        parameters = self._model.parameters
        objective = self._training_objective(left_out)
        starts = self._starts(objective, left_out)
        fits = [minimise(objective, parameters, start, _TOLERANCE) for start in starts]
        values, loss = min(fits, key=lambda fit: fit[1], default=((), math.inf))
        if not math.isfinite(loss):
            return None
        tried = {self._discrete(fit[0]) for fit in fits}
        for share in (0.5, 0.1):
            while fresh := self._neighbours(values, share, tried):
                # Only the two best neighbours are worth minimising from.
                ranked = sorted(fresh, key=lambda near: objective(near)[0])[:2]
                fits = [minimise(objective, parameters, near, _TOLERANCE) for near in ranked]
                nearby, nearby_loss = min(fits, key=lambda fit: fit[1])
                if not nearby_loss < loss:
                    break
                values, loss = nearby, nearby_loss
        return values

    def score(self, values: Values, fold: int = NO_FOLD) -> tuple[float, int]:
        """Return the log likelihood of one fold, or of all, and the number of responses in it."""
        rows = np.flatnonzero(self._paired & ((self._folds.fold == fold) | (fold == NO_FOLD)))
        return -self._objective(rows, self._folds.slider(), values)[0], len(rows)

    def intervals(self, values: Values) -> tuple[Values, dict[str, tuple[float, float]]]:
        """Return 95% profile-likelihood intervals, after the likeliest values met on the way."""
        parameters, objective = self._model.parameters, self._training_objective(NO_FOLD)

        def converged(start: Values) -> tuple[Values, float]:
            # On nearly noiseless data one minimisation can run out of steps.
            fit, loss = minimise(objective, parameters, start, _TOLERANCE / 5), math.inf
            for _ in range(20):
                if not fit[1] < loss - _TOLERANCE:
                    break
                fit, loss = minimise(objective, parameters, fit[0], _TOLERANCE / 5), fit[1]
            return fit

        fits, tried = [converged(values)], {self._discrete(values)}
        for member, loss in fits:  # grows as the neighbours of plausible fits are tried
            if loss < min(fit[1] for fit in fits) + _DROP and len(tried) < _MOST_NEIGHBOURS:
                fits += map(converged, self._neighbours(member, 0.1, tried))
        fits.sort(key=lambda fit: fit[1])
        limit = fits[0][1] + _DROP
        plausible = [fit for fit in fits if fit[1] < limit]
        intervals = {}
        for place, parameter in enumerate(parameters):
            ends = [member[place] for member, _ in plausible]
            if parameter.search == "gradient":
                ends += [
                    _profile_end(objective, parameters, *fit, place, side, limit)
                    for fit in plausible[:3]
                    for side in (-1, 1)
                ]
            elif not (parameter.whole and parameter.search == "grid"):
                continue
            elif len(tried) >= _MOST_NEIGHBOURS:  # the plausible region has no visible end
                ends = [parameter.low, parameter.high]
            intervals[parameter.name] = (min(ends), max(ends))
        return fits[0][0], intervals

    def _training_objective(self, left_out: int) -> Objective:
        rows = self._folds.training_moves(left_out)
        return partial(self._objective, rows, self._folds.slider(left_out))

    def _aim(self, values: Sequence[float], rows: Integers) -> Floats:
        belief = self._belief(tuple(values[: self._first]))
        return self._folds.flashes.delayed(belief, values[-1]).take(rows)

    def _objective(
        self, rows: Integers, slider: Slider, values: Values
    ) -> tuple[float, Derivatives]:
        parameters = self._model.parameters
        of_belief, of_rule, _ = self._model.split(values)
        aim, responses = self._aim(values, rows), (self._before[rows], self._folds.target[rows])
        terms = self._rule.likelihood(aim, *responses, of_rule, *slider)

        def derivatives(places: Sequence[int]) -> tuple[Floats, Floats]:
            scores = np.empty((len(places), len(rows)))
            for row, place in enumerate(places):
                value, distance = perturbed(parameters[place], values[place])
                if place < self._first:
                    change = self._aim(replaced(values, place, value), rows) - aim
                    scores[row] = terms[-1] * change / distance
                else:
                    scores[row] = terms[1 + place - self._first] * (
                        (value - values[place]) / distance
                    )
            return -scores.sum(axis=1), scores @ scores.T

        diverged = math.isnan(self._belief(tuple(of_belief)).sum())
        return math.inf if diverged else -float(terms[0].sum()), derivatives

    @cached_property
    def _screen(self) -> tuple[list[Values], Floats]:
        """Return every start of belief and lag, with each fold's sums under it."""
        parameters, rows = self._model.parameters, np.flatnonzero(self._paired)
        cells = list(product(*(p.starts for p in (*parameters[: self._first], parameters[-1]))))
        responses = self._before[rows], self._folds.target[rows]
        folds = self._folds.fold[rows], self._folds.count
        sums = [self._rule.summarise(self._aim(cell, rows), *responses, *folds) for cell in cells]
        return cells, np.stack(sums, axis=1)

    def _starts(self, objective: Objective, left_out: int) -> list[Values]:
        """Return a start for each of the beliefs and lags that the rule's screen ranks highest."""
        cells, by_fold = self._screen
        score, guesses = self._rule.guess(self._folds.total(by_fold, left_out))
        starts = []
        for cell in np.argsort(-score, kind="stable")[:_CANDIDATES]:
            if not np.isfinite(score[cell]):
                break
            axes = [
                np.clip(guesses[p.name][cell], p.low, p.high).tolist()
                if p.name in guesses and p.search == "gradient"
                else p.starts
                for p in self._model.parameters[self._first : -1]
            ]
            options = [(*cells[cell][:-1], *rule, cells[cell][-1]) for rule in product(*axes)]
            starts.append(min(options, key=lambda option: objective(option)[0]))
        return starts

    def _discrete(self, values: Values) -> Values:
        pairs = zip(self._model.parameters, values, strict=True)
        return tuple(value for parameter, value in pairs if parameter.search != "gradient")

    def _neighbours(self, values: Values, share: float, tried: set[Values]) -> list[Values]:
        """Return the untried points next to `values` in its discrete parameters, and log them."""
        pairs = zip(self._model.parameters, values, strict=True)
        nearby = product(*(parameter.around(value, share) for parameter, value in pairs))
        fresh = [near for near in nearby if self._discrete(near) not in tried]
        tried.update(map(self._discrete, fresh))
        return fresh


def _profile_end(
    objective: Objective,
    parameters: Sequence[Parameter],
    values: Values,
    loss: float,
    place: int,
    side: int,
    limit: float,
) -> float:
    """Move one parameter to a `side`, refitting the rest, until the loss reaches `limit`."""
    parameter = parameters[place]
    others = [replace(p, search="none") if p is parameter else p for p in parameters]
    centre = parameter.position(values[place])
    room = 1 - centre if side > 0 else centre
    # The root of the rise in loss is nearly linear in the distance, so secants find it quickly.
    wanted, inside, outside = math.sqrt(limit - loss), (0.0, 0.0), None
    distance = min(0.01, room)
    for _ in range(16):
        start = replaced(values, place, parameter.value(centre + side * distance))
        refitted, profile = minimise(objective, others, start, _TOLERANCE)
        rise = math.sqrt(min(max(profile - loss, 0), 1e4))
        if abs(rise - wanted) < 0.02 or (rise < wanted and distance >= room):
            break
        if rise < wanted:
            inside, values = (distance, rise), refitted
        else:
            outside = (distance, rise)
        if outside is None:
            distance = min(distance * min(1.05 * wanted / max(rise, 1e-9), 4), room)
        else:
            part = (wanted - inside[1]) / (outside[1] - inside[1])
            distance = inside[0] + min(max(part, 0.1), 0.95) * (outside[0] - inside[0])
    return parameter.value(centre + side * distance if distance < room else side)
