"""Fitting a random rule by the likelihood of each response, given the one before."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from itertools import product

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.tracking.fitting.folds import NO_FOLD, Folds
from latentia.tracking.fitting.levenberg_marquardt import (
    Derivatives,
    Objective,
    Values,
    held,
    minimise,
    perturbed,
    replaced,
)
from latentia.tracking.observers.models import Model
from latentia.tracking.observers.parameters import Parameter
from latentia.tracking.observers.rules.rule import RandomRule
from latentia.tracking.observers.slider import Slider

_TOLERANCE = 0.005  # in log likelihood
_CANDIDATES = 3  # beliefs and lags that pass from the screen to a full fit
_MOST_RESTARTS = 20


class Likelihood:
    """Fits one model to one group, as often as there are folds to leave out. It is a `Search`."""

    def __init__(self, model: Model, folds: Folds) -> None:
        assert isinstance(model.rule, RandomRule)
        self._model, self._rule, self._folds = model, model.rule, folds
        self._belief = lru_cache(8)(partial(model.belief.series, folds.flashes))
        self._first = len(model.belief.parameters)
        self.rows = folds.training_moves(NO_FOLD)
        # A binary response has no variance or tails that the model could have wrong.
        self.nearly_quadratic = model.rule.response == "choice"
        self.visited: list[tuple[Values, float]] = []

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
        values, loss = self._climb(objective, parameters, (values, loss), tried, _TOLERANCE)
        if left_out == NO_FOLD:
            self.visited += fits
            # On nearly noiseless data one minimisation can run out of steps.
            for _ in range(_MOST_RESTARTS):
                before = loss
                values, loss = minimise(objective, parameters, values, _TOLERANCE / 5)
                if not loss < before - _TOLERANCE:
                    break
        return values

    def log_likelihood(self, values: Values, fold: int = NO_FOLD) -> tuple[float, int]:
        """Return the log likelihood of one fold, or of all, and the number of responses in it."""
        rows = self.rows if fold == NO_FOLD else self.rows[self._folds.fold[self.rows] == fold]
        return -self._objective(rows, self._slider, values)[0], len(rows)

    def refit(self, start: Values, places: set[int], tolerance: float) -> tuple[Values, float]:
        """Return the best values near `start` with some parameters held, and their loss."""
        parameters = held(self._model.parameters, places)
        objective = partial(self._objective, self.rows, self._slider)
        fit = minimise(objective, parameters, start, tolerance)
        return self._climb(objective, parameters, fit, {self._discrete(start)}, tolerance, 1)

    def loss(self, values: Values) -> float:
        """Return minus the log likelihood."""
        return -self.log_likelihood(values)[0]

    def terms(self, values: Values) -> Floats:
        """Return minus the log likelihood of each response."""
        return -self._likelihood(self.rows, self._slider, values)[1][0]

    def scores(self, terms: Floats, derivatives: Floats) -> tuple[Floats, Floats]:
        """Return each row's gradient of the loss, and their outer product as its Hessian."""
        return derivatives, derivatives @ derivatives.T

    def differences(self, terms: Floats, others: Floats) -> Floats:
        """Return each row's rise in loss."""
        return others - terms

    def best_grid_points(self) -> list[tuple[Values, float]]:
        """Return nothing, since the screen of beliefs gives no true likelihoods."""
        return []

    @cached_property
    def _slider(self) -> Slider:
        return self._folds.slider()

    def _climb(
        self,
        objective: Objective,
        parameters: Sequence[Parameter],
        fit: tuple[Values, float],
        tried: set[Values],
        tolerance: float,
        breadth: int = 2,
    ) -> tuple[Values, float]:
        """Move to better neighbours in the parameters without a gradient, while there are any."""
        for share in (0.5, 0.1):
            while fresh := self._neighbours(parameters, fit[0], share, tried):
                # Only the best few neighbours are worth minimising from.
                ranked = sorted(fresh, key=lambda near: objective(near)[0])[:breadth]
                fits = [minimise(objective, parameters, near, tolerance) for near in ranked]
                nearby = min(fits, key=lambda each: each[1])
                if not nearby[1] < fit[1]:
                    break
                fit = nearby
        return fit

    def _training_objective(self, left_out: int) -> Objective:
        rows = self._folds.training_moves(left_out)
        return partial(self._objective, rows, self._folds.slider(left_out))

    def _delayed(self, of_belief: Sequence[float], lag: float, rows: Integers) -> Floats:
        return self._folds.flashes.delayed(self._belief(tuple(of_belief)), lag).take(rows)

    def _likelihood(self, rows: Integers, slider: Slider, values: Values) -> tuple[Floats, Floats]:
        """Return the belief behind each response, and the rows of the rule's `likelihood`."""
        of_belief, of_rule, lag = self._model.split(values)
        belief = self._delayed(of_belief, lag, rows)
        responses = self._folds.before[rows], self._folds.target[rows]
        return belief, self._rule.likelihood(belief, *responses, of_rule, *slider)

    def _objective(
        self, rows: Integers, slider: Slider, values: Values
    ) -> tuple[float, Derivatives]:
        parameters = self._model.parameters
        of_belief, _, lag = self._model.split(values)
        belief, terms = self._likelihood(rows, slider, values)

        def derivatives(places: Sequence[int]) -> tuple[Floats, Floats]:
            scores = np.empty((len(places), len(rows)))
            for row, place in enumerate(places):
                value, distance = perturbed(parameters[place], values[place])
                if place < self._first:
                    other = replaced(values, place, value)[: self._first]
                    change = self._delayed(other, lag, rows) - belief
                    scores[row] = terms[-1] * change / distance
                else:
                    scores[row] = terms[1 + place - self._first] * (
                        (value - values[place]) / distance
                    )
            return -scores.sum(axis=1), scores @ scores.T

        diverged = math.isnan(self._belief(tuple(of_belief)).sum())
        return math.inf if diverged else -float(terms[0].sum()), derivatives

    @cached_property
    def _screen(self) -> tuple[list[tuple[Values, Values]], Floats]:
        """Return every start of the belief and any lag, with each fold's sums under it."""
        model, rows = self._model, self.rows
        beliefs = product(*(p.starts for p in model.parameters[: self._first]))
        lags = list(zip(model.parameters[-1].starts)) if self._rule.lag else [()]
        cells: list[tuple[Values, Values]] = list(product(beliefs, lags))
        data = self._folds.before[rows], self._folds.target[rows], self._folds.fold[rows]
        sums = [
            self._rule.summarise(
                self._delayed(of_belief, lag[0] if lag else model.fixed_lag, rows),
                *data,
                self._folds.count,
            )
            for of_belief, lag in cells
        ]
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
                for p in self._model.parameters[self._first :][: len(self._rule.parameters)]
            ]
            of_belief, lag = cells[cell]
            options = [(*of_belief, *of_rule, *lag) for of_rule in product(*axes)]
            starts.append(min(options, key=lambda option: objective(option)[0]))
        return starts

    def _discrete(self, values: Values) -> Values:
        pairs = zip(self._model.parameters, values, strict=True)
        return tuple(value for parameter, value in pairs if parameter.search != "gradient")

    def _neighbours(
        self, parameters: Sequence[Parameter], values: Values, share: float, tried: set[Values]
    ) -> list[Values]:
        """Return the untried points next to `values` in its discrete parameters, and log them."""
        pairs = zip(parameters, values, strict=True)
        nearby = product(*(parameter.around(value, share) for parameter, value in pairs))
        fresh = [near for near in nearby if self._discrete(near) not in tried]
        tried.update(map(self._discrete, fresh))
        return fresh
