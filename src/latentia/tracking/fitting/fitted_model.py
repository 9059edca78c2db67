"""One model fitted to one group: what is kept of it, and running it again."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from latentia.arrays import Floats, Integers
from latentia.results import Estimate, Labels
from latentia.tracking.data.runs import Runs
from latentia.tracking.fitting.folds import Folds
from latentia.tracking.observers.models import Model
from latentia.tracking.observers.slider import Slider


@dataclass(frozen=True, eq=False)
class FittedModel:
    """What a fit found. It holds only numbers and names, so that it can be stored.

    Attributes
    ----------
    estimates
        Its rows of the result table, by quantity.
    values
        Of the model's parameters; None if nothing could be fitted.
    beats_mean
        Whether it describes the responses better than their own mean. If not, the rows of its
        parameters are empty.
    baseline
        The score of that mean: its mean squared error or, for choices, its mean log likelihood.
    effective_count
        The number of independent errors that its residuals are worth.
    covariance, extremes
        As in `Intervals`.
    ties
        Its values, and then the best grid points that nearly tie with them, one row each.
    fold_values
        The values fitted without each fold, one row a fold.
    fold_errors, fold_likelihoods
        Each fold's mean squared error and summed log likelihood under those values.
    """

    estimates: dict[str, Estimate]
    values: Floats | None = None
    beats_mean: bool = False
    baseline: float = math.nan
    effective_count: float = math.nan
    covariance: Floats | None = None
    extremes: Floats | None = None
    ties: Floats | None = None
    fold_values: Floats | None = None
    fold_errors: Floats | None = None
    fold_likelihoods: Floats | None = None


class Case(NamedTuple):
    """A group's data with one model and its fit. The labels end with the model's name."""

    labels: Labels
    runs: Runs
    folds: Folds
    model: Model
    fit: FittedModel
    seed: int

    @property
    def values(self) -> tuple[float, ...]:
        """The fitted values, where there are any."""
        assert self.fit.values is not None
        return tuple(self.fit.values.tolist())

    def run_free(self, values: ArrayLike | None = None) -> Floats:
        """Return the expected response under the fitted values, or under others."""
        chosen = self.values if values is None else tuple(np.asarray(values).tolist())
        return self.model.predict(self.folds.flashes, chosen, self.folds.slider(), self.seed)

    def is_reproduced(self) -> bool:
        """Tell whether running the model again gives the error that the fit found."""
        mse = np.nanmean((self.run_free() - self.folds.target) ** 2)
        return math.isclose(mse, self.fit.estimates["mse"].value, rel_tol=1e-6, abs_tol=1e-12)

    def prediction(self) -> Floats:
        """Return the expected response; after cross-validation, from values that never saw it."""
        if self.fit.fold_values is None:
            return self.run_free()
        prediction = np.full(self.folds.flashes.size, np.nan)
        # A row without a response is in no fold, so any fold's values will do for it.
        for fold, values in enumerate(self.fit.fold_values.tolist()):
            rows, expected = predict_fold(self.model, self.folds, tuple(values), fold, self.seed)
            wanted = (self.folds.fold[rows] == fold) | np.isnan(prediction[rows])
            prediction[rows[wanted]] = expected[wanted]
        unseen = np.isnan(prediction) & np.isnan(self.folds.target)
        return np.where(unseen, self.run_free(), prediction) if unseen.any() else prediction


def predict_fold(
    model: Model, folds: Folds, values: tuple[float, ...], fold: int, seed: int
) -> tuple[Integers, Floats]:
    """Return the rows of the runs that a fold touches, and the expected response in them."""
    rows, flashes = folds.flashes.runs_with(folds.fold == fold)
    slider = folds.slider(fold) if model.random else Slider()
    return rows, model.predict(flashes, values, slider, seed)
