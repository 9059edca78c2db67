"""The tables that are computed from a tracking fit."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Integers
from latentia.errors import require
from latentia.inference.population.study import conditions_of
from latentia.tracking.data.reading import RunParts
from latentia.tracking.fitting.fitted_model import Case
from latentia.tracking.fitting.regressors import regressors
from latentia.tracking.fitting.slider_steps import slider_steps
from latentia.tracking.fitting.study import mean_scores
lazy from latentia.tracking.fitting.result import TrackingFit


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


def of_study(fit: TrackingFit, name: str) -> pd.DataFrame:
    """Return one of the study's tables, with each model's rows."""
    parts = []
    for model in fit.models:
        own = fit.estimates[fit.estimates["model"] == model].drop(columns="model")
        study, of_person = fit.study(model), own["quantity"].isin(fit.definitions[model].names)
        table = study.table(name, own if name == "people" else own[of_person])
        if name == "population":
            labels = [group.labels for group in fit.groups]
            conditions = study.fit.conditions if study.fit else conditions_of(labels)
            means = mean_scores(own[~of_person], conditions)
            table = pd.concat([table, means], ignore_index=True) if len(table) else means
        table.insert(table.columns.get_loc("quantity"), "model", model)
        parts.append(table)
    return pd.concat(parts, ignore_index=True)


def ties(fit: TrackingFit, models: Sequence[str]) -> pd.DataFrame:
    """Return each fit, and then the grid points that nearly tie with it (Robinson's Table I)."""
    rows = [
        {**case.labels, **dict(zip(case.model.names, values, strict=True))}
        | _decompose(fit, case, values)
        for case in fit.fitted(*models)
        if case.fit.ties is not None and case.fit.beats_mean and not case.model.random
        for values in case.fit.ties
    ]
    table = _frame(fit, rows)
    terms = [name for name in ("mse", "model_mse", "cross_term", "correlation") if rows]
    return table[[*table.columns.drop([*terms, "subject_mse"], errors="ignore"), *terms]]


def errors(fit: TrackingFit, models: Sequence[str]) -> pd.DataFrame:
    """Return the `decomposition` of each fit's error."""
    return _frame(fit, [{**case.labels, **_decompose(fit, case)} for case in fit.fitted(*models)])


def steps(fit: TrackingFit, models: Sequence[str]) -> pd.DataFrame:
    """Return the real and simulated share of still flashes, step width and step height."""
    target = fit.settings["target"]
    require(target == "estimate", f"Steps describe a slider, and this fit is of the {target}.")
    rows = []
    for case in fit.fitted(*models):
        real, simulated = (side.summary() for side in slider_steps(case))
        pairs = [{name: real[name], f"model_{name}": simulated[name]} for name in real]
        rows.append({**case.labels, **pairs[0], **pairs[1], **pairs[2]})
    return _frame(fit, rows)


def predictions(fit: TrackingFit) -> pd.DataFrame:
    """Return each model's expected response at each flash."""
    target, cases = fit.settings["target"], fit.fitted(*fit.models)
    return stacked(fit, [flash_rows(c, target, {"prediction": c.prediction()}) for c in cases])


def trials(fit: TrackingFit) -> pd.DataFrame:
    """Return each model's `regressors`. They are empty for a group that it does not describe."""
    parts = []
    for case in (case for cases in fit.cases for case in cases.values()):
        rows = flash_rows(
            case, fit.settings["target"], regressors(case) if case.fit.beats_mean else {}
        )
        if isinstance(runs := case.runs, RunParts):  # other groups list their own flashes
            whole = runs.slider if runs.every_choice is None else runs.every_choice
            rows = rows[~np.isnan(case.folds.target) | np.isnan(whole)]
        parts.append(rows)
    return stacked(fit, parts)


def flash_rows(case: Case, target: str, series: Mapping[str, Floats]) -> pd.DataFrame:
    """Return a row for each flash: where it stands, its outcome and response, and the series."""
    runs = case.runs
    places = pd.DataFrame([{**case.labels, **run} for run in runs.labels])
    columns: dict[str, Floats | Integers] = {"flash": case.folds.flashes.numbers()}
    if runs.trial is not None:
        columns["trial"] = runs.trial if (runs.trial % 1).any() else runs.trial.astype(np.int64)
    columns |= {"outcome": runs.outcome, target: case.folds.target}
    return places.iloc[runs.run].assign(**columns, **series)


def stacked(fit: TrackingFit, parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Put groups' rows under each other."""
    return pd.concat(parts, ignore_index=True) if parts else _frame(fit, [])


def _decompose(fit: TrackingFit, case: Case, values: Floats | None = None) -> dict[str, float]:
    truth = case.runs.probability if fit.settings["target"] == "estimate" else None
    return decomposition(case.folds.target, case.run_free(values), truth)


def _frame(fit: TrackingFit, rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*fit.groups[0].labels, "model"])
