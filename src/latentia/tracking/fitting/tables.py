"""The tables that are computed from a tracking fit."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from latentia.arrays import Floats
from latentia.errors import require
from latentia.inference.intervals import mean_interval
from latentia.tracking.data.runs import Runs
from latentia.tracking.fitting import comparison
from latentia.tracking.fitting.fitted_model import FittedModel
from latentia.tracking.fitting.slider_steps import slider_steps

if TYPE_CHECKING:
    from latentia.tracking.fitting.result import TrackingFit


def decomposition(
    target: Floats, prediction: Floats, probability: Floats | None
) -> dict[str, float]:
    """Split the subject's squared error as in equations 4.58 to 4.61.

    `subject_mse` = `model_mse` + `mse` + `cross_term`. The `correlation` is near 0 if the model
    holds all of the subject's error that depends on the flashes.
    """
    terms: dict[str, Any] = dict.fromkeys(
        ["subject_mse", "model_mse", "mse", "cross_term", "correlation"], math.nan
    )
    residual = target - prediction
    own = np.zeros(len(target)) if probability is None else prediction - probability
    known = ~np.isnan(residual + own)
    if known.any():
        residual, own = residual[known], own[known]
        terms["mse"] = np.mean(residual**2)
    if known.any() and probability is not None:
        terms["subject_mse"], terms["model_mse"] = np.mean((own + residual) ** 2), np.mean(own**2)
        terms["cross_term"] = 2 * np.mean(own * residual)
        if (scale := math.sqrt(terms["model_mse"] * terms["mse"])) > 1e-12:
            terms["correlation"] = terms["cross_term"] / 2 / scale
    return terms


def population(fit: "TrackingFit") -> pd.DataFrame:
    keys = [*(key for key in fit.groups[0].labels if key != "subject"), "model", "quantity"]
    allowed = {
        (name, parameter.name): parameter.allowed
        for name, each in fit.groups[0].fits.items()
        for parameter in each.model.parameters
    }
    rows = []
    for labels, each in fit.estimates.groupby(keys, sort=False):
        values = each["value"].dropna()
        summary = mean_interval(values.to_numpy())
        possible = allowed.get(labels[-2:], (0 if "mse" in labels[-1] else -math.inf, math.inf))
        on_bound = each["note"].str.contains("bound of").sum()
        note = f"{on_bound} on a bound" if on_bound else ""
        median = values.median() if len(values) else math.nan
        rows.append((*labels, *np.clip(summary, *possible), median, len(values), note))
    return pd.DataFrame(rows, columns=[*keys, "value", "low", "high", "median", "n", "note"])


def ties(fit: "TrackingFit", models: Sequence[str]) -> pd.DataFrame:
    """Return the best points on the grid that nearly tie, as in Robinson's Table I."""
    rows = [
        {**labels, **dict(zip(each.model.names, values, strict=True))}
        | _decompose(fit, runs, each, values)
        for labels, runs, each in fit.fitted(*models)
        for values in each.ties
    ]
    table = _frame(fit, rows)
    errors = [name for name in ("mse", "model_mse", "cross_term", "correlation") if rows]
    return table[[*table.columns.drop([*errors, "subject_mse"], errors="ignore"), *errors]]


def errors(fit: "TrackingFit", models: Sequence[str]) -> pd.DataFrame:
    """Return the `decomposition` of each fit's error."""
    return _frame(
        fit,
        [{**labels, **_decompose(fit, runs, each)} for labels, runs, each in fit.fitted(*models)],
    )


def _decompose(
    fit: "TrackingFit", runs: Runs, each: FittedModel, values: tuple[float, ...] | None = None
) -> dict[str, float]:
    truth = None if fit.normative else runs.probability
    return decomposition(each.folds.target, each.prediction(fit.seed or 0, values), truth)


def steps(fit: "TrackingFit", models: Sequence[str]) -> pd.DataFrame:
    """Return the real and simulated share of still flashes, step width and step height."""
    require(not fit.normative, "Steps describe the slider. Leave out --target probability.")
    rows = []
    for labels, _, each in fit.fitted(*models):
        real, simulated = (side.summary() for side in slider_steps(each, fit.seed or 0))
        pairs = [{name: real[name], f"model_{name}": simulated[name]} for name in real]
        rows.append({**labels, **pairs[0], **pairs[1], **pairs[2]})
    return _frame(fit, rows)


def predictions(fit: "TrackingFit") -> pd.DataFrame:
    parts = []
    for labels, runs, each in fit.fitted(*fit.models):
        lengths = np.diff(runs.bounds)
        places = pd.DataFrame([{**labels, **run} for run in runs.labels])
        columns = {
            "flash": np.arange(lengths.sum()) - np.repeat(runs.bounds[:-1], lengths) + 1,
            "outcome": runs.outcome,
            fit.settings["target"]: each.folds.target,
            "prediction": each.prediction(fit.seed or 0),
        }
        parts.append(places.loc[places.index.repeat(lengths)].assign(**columns))
    return pd.concat(parts, ignore_index=True) if parts else _frame(fit, [])


def _frame(fit: "TrackingFit", rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*fit.groups[0].labels, "model"])


def winners(fit: "TrackingFit") -> pd.DataFrame:
    pairs = zip(fit.groups, fit.compared(), strict=True)
    return pd.DataFrame([{**group.labels, **comparison.winner(each)} for group, each in pairs])
