"""One model fitted to one group, and scored on what it has not seen."""

import math
from dataclasses import dataclass, field

import numpy as np

from latentia.arrays import Floats
from latentia.results import Estimate
from latentia.tracking.fitting.folds import NO_FOLD, Folds
from latentia.tracking.fitting.least_squares import LeastSquares
from latentia.tracking.fitting.levenberg_marquardt import Values
from latentia.tracking.fitting.maximum_likelihood import Likelihood
from latentia.tracking.observers.models import Model
from latentia.tracking.observers.parameters import Parameter
from latentia.tracking.observers.slider import Slider

_FEWEST = 5  # estimates for each free parameter, and moves for a likelihood
_LEAST_STILL_SHARE = 0.05  # share of flashes without a move
_MOST_TIES = 10  # listed


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A fitted model.

    Attributes
    ----------
    values
        Of the model's parameters; None if the data cannot determine them.
    estimates
        Its rows of the result table, by quantity.
    ties
        The best points on the exhaustive grid that nearly tie.
    fold_errors
        The held-out mean squared error of each fold.
    """

    model: Model
    folds: Folds
    values: Values | None
    estimates: dict[str, Estimate]
    ties: list[Values] = field(default_factory=list)
    fold_errors: Floats | None = None

    def prediction(self, seed: int, values: Values | None = None) -> Floats:
        """Return the free-running slider of the fitted values, or of others."""
        values = self.values if values is None else values
        if values is None:
            return np.full(self.folds.flashes.size, np.nan)
        return self.model.predict(self.folds.flashes, values, self.folds.slider(), seed)


def fit_model(
    model: Model, folds: Folds, cross_validate: bool, seed: int, warning: str = ""
) -> FittedModel:
    """Fit a model; a `warning` about the data is repeated beside its errors."""
    count = len(folds.training(NO_FOLD))
    scores = ["mse", *["log_likelihood"] * model.random]
    scores += [f"heldout_{name}" for name in scores if cross_validate]
    search = _search(model, folds)
    reason = _why_unfittable(model, folds, NO_FOLD)
    values = None if reason else search.best()
    if values is None:
        reason = reason or "the belief diverges at every value tried"
        withheld = {name: Estimate(name, n=count, note=reason) for name in model.names + scores}
        return FittedModel(model, folds, None, withheld)

    intervals: dict[str, tuple[float, float]] = {}
    notes = {}
    if isinstance(search, Likelihood):
        values, intervals = search.intervals(values)
        moves = folds.target - folds.previous()
        if (moves == 0).sum() < _LEAST_STILL_SHARE * np.isfinite(moves).sum():
            notes["criterion"] = (
                "the slider hardly ever rests, and jitter in the recording would hide the criterion"
            )
    rows = []
    for p, value in zip(model.parameters, values, strict=True):
        note = "; ".join(filter(None, [_note(p, value), notes.get(p.name)]))
        rows.append(Estimate(p.name, value, *intervals.get(p.name, (math.nan,) * 2), count, note))
    others, ties = search.ties(_MOST_TIES) if isinstance(search, LeastSquares) else (0, [])
    tied = f"near-ties: {others}" if others else ""
    prediction = model.predict(folds.flashes, values, folds.slider(), seed)
    mse = float(np.nanmean((prediction - folds.target) ** 2))
    rows.append(Estimate("mse", mse, n=count, note="; ".join(filter(None, [warning, tied]))))
    if isinstance(search, Likelihood):
        rows.append(_mean_likelihood("log_likelihood", *search.score(values)))
    fold_errors = None
    if cross_validate:
        heldout, fold_errors = _cross_validate(model, folds, search, seed)
        rows += heldout or [
            Estimate(name, n=count, note="too little is left to fit once a part is held out")
            for name in scores[len(scores) // 2 :]
        ]
    return FittedModel(model, folds, values, {row.quantity: row for row in rows}, ties, fold_errors)


def heldout_error(model: Model, folds: Folds, left_out: int, seed: int) -> float:
    """Fit without one fold, and return its mean squared error; infinite if there is no fit."""
    values = (
        None if _why_unfittable(model, folds, left_out) else _search(model, folds).best(left_out)
    )
    return math.inf if values is None else _fold_error(model, folds, values, left_out, seed)


def _search(model: Model, folds: Folds) -> LeastSquares | Likelihood:
    return Likelihood(model, folds) if model.random else LeastSquares(model, folds)


def _fold_error(model: Model, folds: Folds, values: Values, fold: int, seed: int) -> float:
    rows, flashes = folds.runs_of(fold)
    slider = folds.slider(fold) if model.random else Slider()
    errors = model.predict(flashes, values, slider, seed) - folds.target[rows]
    return float(np.mean(errors[folds.fold[rows] == fold] ** 2))


def _cross_validate(
    model: Model, folds: Folds, search: LeastSquares | Likelihood, seed: int
) -> tuple[list[Estimate], Floats | None]:
    errors, likelihoods = np.empty(folds.count), []
    for fold in range(folds.count):
        # Each fold's search starts afresh: a start from the full fit would have seen the fold.
        too_few = len(folds.training(fold)) < _FEWEST
        if too_few or (values := search.best(fold)) is None:
            return [], None
        errors[fold] = _fold_error(model, folds, values, fold, seed)
        if isinstance(search, Likelihood):
            likelihoods.append(search.score(values, fold))
    sizes = folds.sizes()
    mse = float(np.average(errors, weights=sizes))
    rows = [Estimate("heldout_mse", mse, n=int(sizes.sum()))]
    if likelihoods:
        rows.append(_mean_likelihood("heldout_log_likelihood", *np.sum(likelihoods, axis=0)))
    return rows, errors


def _mean_likelihood(name: str, total: float, count: float) -> Estimate:
    return Estimate(name, total / count, n=int(count), note="mean, given the previous estimate")


def _why_unfittable(model: Model, folds: Folds, left_out: int) -> str:
    """Return why the data cannot determine the model, if they cannot."""
    rows = folds.training(left_out)
    target = folds.target[rows]
    needed = _FEWEST * max(1, sum(p.low < p.high for p in model.parameters))
    if len(rows) < needed:
        return f"{len(rows)} values are too few to fit; this model needs {needed}"
    if not len(folds.flashes.seen):
        return "every outcome is missing"
    run = np.searchsorted(folds.flashes.bounds, rows, side="right")
    if not np.diff(target)[np.diff(run) == 0].any():
        return "the slider, or the probability if that is fitted, never moves within a run"
    if model.random and (moves := (abs(target - folds.previous()[rows]) > 0).sum()) < _FEWEST:
        return f"{moves} moves between consecutive estimates are too few to fit"
    return ""


def _note(parameter: Parameter, value: float) -> str:
    if parameter.low == parameter.high:
        return "fixed"
    if parameter.inactive_at == value:
        return "no limit"
    position = parameter.position(value)
    if not 1e-4 < position < 1 - 1e-4:
        return f"on the {'lower' if position < 0.5 else 'upper'} bound of its range"
    return ""
