"""Fitting one model to one group, and scoring it on what it has not seen."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import entr

from latentia.arrays import Floats
from latentia.results import Estimate
from latentia.tracking.data.runs import Runs
from latentia.tracking.fitting.dependence import nested_clusters
from latentia.tracking.fitting.fitted_model import FittedModel, predict_fold
from latentia.tracking.fitting.folds import NO_FOLD, Folds
from latentia.tracking.fitting.least_squares import LeastSquares
from latentia.tracking.fitting.levenberg_marquardt import Values
from latentia.tracking.fitting.maximum_likelihood import Likelihood
from latentia.tracking.fitting.profile_intervals import Intervals, profile_intervals
from latentia.tracking.observers.beliefs.own import require_causal
from latentia.tracking.observers.models import Model
from latentia.tracking.observers.parameters import Parameter

UNDETERMINED = "not determined by the data"
NO_BETTER = "the model does no better than the mean of the responses"

_FEWEST = 5  # responses for each free parameter, and changes of response for a likelihood
_LEAST_STILL_SHARE = 0.05  # of flashes without a move
_MOST_TIES = 10  # listed


def fit_model(
    model: Model, runs: Runs, folds: Folds, cross_validate: bool, seed: int, warning: str = ""
) -> FittedModel:
    """Fit a model; a `warning` about the data is repeated beside its error."""
    count = len(folds.training(NO_FOLD))
    scores = ["mse", *["log_likelihood"] * model.random]
    heldout = [f"heldout_{name}" for name in scores if cross_validate]
    reason = why_unfittable(model, folds, NO_FOLD)
    if not reason:
        require_causal(model.belief, folds.flashes, model.split(model.defaults)[0])
        search = search_for(model, folds)
        best = search.best()
    if reason or best is None:
        note = reason or "the belief diverges at every value tried"
        names = model.names + scores + heldout
        return FittedModel({name: Estimate(name, n=count, note=note) for name in names})

    intervals = profile_intervals(
        search, model.parameters, best, nested_clusters(runs, search.rows)
    )
    values = intervals.values
    require_causal(model.belief, folds.flashes, model.split(values)[0])
    residuals = model.predict(folds.flashes, values, folds.slider(), seed) - folds.target
    mse = float(np.nanmean(residuals**2))
    beats_mean = _beats_mean(model, folds, search, values, mse)
    rows = _parameter_rows(model, folds, intervals, beats_mean)

    others, ties = 0, [values]
    if isinstance(search, LeastSquares) and not model.smooth:
        others, ties = search.ties(values, _MOST_TIES)
    notes = [warning, "" if beats_mean else NO_BETTER, f"near-ties: {others}" if others else ""]
    rows.append(Estimate("mse", mse, n=count, note="; ".join(filter(None, notes))))
    if isinstance(search, Likelihood):
        rows.append(_mean_likelihood("log_likelihood", *search.log_likelihood(values)))
    too_little = "too little is left to fit once a part is held out"
    rows += [Estimate(name, n=count, note=too_little) for name in heldout]
    fitted = FittedModel(
        estimates={row.quantity: row for row in rows},
        values=np.array(values),
        beats_mean=beats_mean,
        baseline=_baseline(model, folds),
        effective_count=_effective_count(residuals, folds),
        covariance=intervals.covariance,
        extremes=intervals.extremes,
        ties=np.array(ties),
    )
    return _cross_validated(fitted, model, folds, search, seed) if cross_validate else fitted


def search_for(model: Model, folds: Folds) -> LeastSquares | Likelihood:
    """Return the way of fitting that suits the model's rule."""
    return Likelihood(model, folds) if model.random else LeastSquares(model, folds)


def heldout_losses(model: Model, folds: Folds, left_out: int, seed: int) -> tuple[float, float]:
    """Fit without one fold; return its mean squared error, and minus its log likelihood.

    Either is infinite where the model has none.
    """
    if why_unfittable(model, folds, left_out):
        return math.inf, math.inf
    search = search_for(model, folds)
    if (values := search.best(left_out)) is None:
        return math.inf, math.inf
    error = _fold_error(model, folds, values, left_out, seed)
    if isinstance(search, Likelihood):
        return error, -search.log_likelihood(values, left_out)[0]
    return error, math.inf


def why_unfittable(model: Model, folds: Folds, left_out: int) -> str:
    """Return why the data cannot determine the model, if they cannot."""
    rows = folds.training(left_out)
    target = folds.target[rows]
    needed = _FEWEST * max(1, sum(p.free for p in model.parameters))
    if len(rows) < needed:
        return f"{len(rows)} values are too few to fit; this model needs {needed}"
    if not len(folds.flashes.seen):
        return "every outcome is missing"
    run = np.searchsorted(folds.flashes.bounds, rows, side="right")
    if not np.diff(target)[np.diff(run) == 0].any():
        if model.rule.response == "choice":
            return "the choice never changes within a run"
        return "the slider, or the probability if that is fitted, never moves within a run"
    if model.random and (changes := (abs(target - folds.before[rows]) > 0).sum()) < _FEWEST:
        return f"{changes} changes between consecutive responses are too few to fit"
    return ""


def _baseline(model: Model, folds: Folds) -> float:
    target = folds.target[folds.training(NO_FOLD)]
    if model.rule.response == "choice":
        return -float(entr(target.mean()) + entr(1 - target.mean()))
    return float(target.var())


def _beats_mean(
    model: Model, folds: Folds, search: LeastSquares | Likelihood, values: Values, mse: float
) -> bool:
    """Compare the model with the mean response by Akaike's criterion."""
    count, extra = len(folds.training(NO_FOLD)), sum(p.free for p in model.parameters) - 1
    if model.rule.response == "choice":
        return -search.loss(values) - extra > count * _baseline(model, folds)
    return mse * math.exp(2 * extra / count) < _baseline(model, folds)


def _effective_count(residuals: Floats, folds: Folds) -> float:
    """Allow for the correlation between neighbouring residuals, as in an autoregression."""
    earlier = folds.flashes.delayed(np.r_[residuals, np.nan], 1)
    correlation = np.nansum(residuals * earlier) / max(np.nansum(residuals**2), 1e-300)
    kept = (1 - max(correlation, 0)) / (1 + max(correlation, 0))
    return max(float(np.isfinite(residuals).sum() * kept), 1.0)


def _parameter_rows(
    model: Model, folds: Folds, intervals: Intervals, beats_mean: bool
) -> list[Estimate]:
    count, moves = len(folds.training(NO_FOLD)), folds.target - folds.before
    restless = (moves == 0).sum() < _LEAST_STILL_SHARE * np.isfinite(moves).sum()
    rows = []
    for p, value, low, high in zip(model.parameters, *intervals[:3], strict=True):
        notes = [_bound_note(p, value), _interval_note(p, low, high)] if p.free else ["fixed"]
        if model.random and p.name == "criterion" and restless:
            notes.append("the slider hardly ever rests, and any jitter would hide the criterion")
        row = Estimate(p.name, value, low, high, count, "; ".join(filter(None, notes)))
        rows.append(row if beats_mean or not p.free else Estimate(p.name, n=count, note=NO_BETTER))
    return rows


def _bound_note(parameter: Parameter, value: float) -> str:
    if parameter.inactive_at == value:
        return "no limit"
    at_low, at_high = parameter.reaches_ends(value, value)
    if (at_low or at_high) and not parameter.cannot_pass(upper=at_high):
        return f"on the {'upper' if at_high else 'lower'} bound of its range"
    return ""


def _interval_note(parameter: Parameter, low: float, high: float) -> str:
    """Say if the interval ends only because the range does."""
    at_low, at_high = parameter.reaches_ends(low, high)
    if at_low and at_high:
        return UNDETERMINED
    if at_low and not parameter.cannot_pass(upper=False):
        return f"{UNDETERMINED}, which give only an upper limit"
    if at_high and not parameter.cannot_pass(upper=True):
        return f"{UNDETERMINED}, which give only a lower limit"
    return ""


def _cross_validated(
    fitted: FittedModel, model: Model, folds: Folds, search: LeastSquares | Likelihood, seed: int
) -> FittedModel:
    fits = []
    for fold in range(folds.count):
        # Each fold's search starts afresh: a start from the full fit would have seen the fold.
        if len(folds.training(fold)) < _FEWEST or (values := search.best(fold)) is None:
            return fitted
        fits.append(values)
    errors = np.array([_fold_error(model, folds, v, fold, seed) for fold, v in enumerate(fits)])
    sizes, likelihoods = folds.sizes(), None
    rows = [Estimate("heldout_mse", float(np.average(errors, weights=sizes)), n=int(sizes.sum()))]
    if isinstance(search, Likelihood):
        sums = np.array([search.log_likelihood(v, fold) for fold, v in enumerate(fits)])
        rows.append(_mean_likelihood("heldout_log_likelihood", *sums.sum(axis=0)))
        likelihoods = sums[:, 0]
    return replace(
        fitted,
        estimates=fitted.estimates | {row.quantity: row for row in rows},
        fold_values=np.array(fits),
        fold_errors=errors,
        fold_likelihoods=likelihoods,
    )


def _fold_error(model: Model, folds: Folds, values: Values, fold: int, seed: int) -> float:
    rows, expected = predict_fold(model, folds, values, fold, seed)
    return float(np.mean((expected - folds.target[rows])[folds.fold[rows] == fold] ** 2))


def _mean_likelihood(name: str, total: float, count: float) -> Estimate:
    return Estimate(name, total / count, n=int(count), note="mean, given the previous response")
