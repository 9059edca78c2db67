"""Comparing fitted models: by held-out error, and by whether they can be told apart at all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from latentia.inference.intervals import mean_interval
from latentia.inference.parallel import parallel_map
from latentia.tracking.fitting.fitted_model import FittedModel, heldout_error
from latentia.tracking.fitting.folds import NO_FOLD, Folds

Fits = Mapping[str, FittedModel]  # one group's, by model

_RECOVERY_FITS = 200  # aimed at for each simulated model, when the user names no number


def ranking(groups: Sequence[Fits], subjects: Sequence[str]) -> pd.DataFrame:
    """Rank models by mean held-out error, over the groups in which all could be scored.

    `excess` is the mean difference from the first. Its interval is over subjects, or over folds
    when there is only one group.
    """
    errors = pd.DataFrame([{name: _heldout(o) for name, o in g.items()} for g in groups])
    unscored = list(errors.columns[errors.isna().all()])
    errors = errors.drop(columns=unscored).dropna()
    rows: list[tuple[object, ...]] = []
    if not errors.empty:
        people = errors.groupby(np.array(subjects)[errors.index]).mean()
        order = people.mean().sort_values(kind="stable").index
        wins = errors.idxmin(axis=1).value_counts()
        for name in order:
            excess = mean_interval((people[name] - people[order[0]]).to_numpy())
            if len(errors) == 1:
                excess = _excess(*(groups[errors.index[0]][key] for key in (name, order[0])))
            excess = (0.0, math.nan, math.nan) if name == order[0] else excess
            rows.append((name, people[name].mean(), *excess, wins.get(name, 0), len(errors)))
    rows += [(name, *[math.nan] * 4, 0, 0) for name in unscored]
    columns = ["model", "heldout_mse", "excess", "low", "high", "best_for", "n"]
    return pd.DataFrame(rows, columns=columns)


def winner(fits: Fits) -> dict[str, object]:
    """Return one group's best model, and the runner-up's excess with its interval over folds."""
    order = sorted((o for o in fits.values() if o.fold_errors is not None), key=_heldout)
    names = [fit.model.name for fit in order] + ["", ""]
    excess = _excess(order[1], order[0]) if len(order) > 1 else (math.nan,) * 3
    return {
        "best": names[0],
        "heldout_mse": _heldout(order[0]) if order else math.nan,
        "runner_up": names[1],
        **dict(zip(["excess", "low", "high"], excess, strict=True)),
    }


def recovery(groups: Sequence[Fits], people: int | None, seed: int) -> pd.DataFrame:
    """Simulate people from each fitted model, and count which model then predicts them best.

    Each is fitted to two thirds of the folds and scored on the rest. A rule with no noise of its
    own gets the person's residuals, shifted in time to keep their size and slowness.
    """
    names = list(groups[0])
    models = [fit.model for fit in groups[0].values()]
    if people is None:
        people = int(np.clip(_RECOVERY_FITS // len(names), 3, 20))
    jobs = []
    for name in names:
        fitted = [group[name] for group in groups if group[name].values is not None]
        order = np.random.default_rng(seed).permutation(len(fitted))
        jobs += [(fitted[order[i % len(fitted)]], i) for i in range(people if fitted else 0)]

    def chosen(job: tuple[FittedModel, int]) -> str:
        folds = _simulated(job[0], np.random.default_rng([seed, job[1]]))
        errors = [heldout_error(model, folds, 1, seed) for model in models]
        return names[int(np.argmin(errors))] if math.isfinite(min(errors)) else ""

    counts = pd.DataFrame(0, index=names, columns=names)
    for (fit, _), name in zip(jobs, parallel_map(chosen, jobs, "Model recovery"), strict=True):
        if name:
            counts.loc[fit.model.name, name] += 1
    totals = counts.sum(axis=1)
    return counts.div(totals, axis=0).assign(n=totals).reset_index(names="simulated")


def _simulated(fit: FittedModel, rng: np.random.Generator) -> Folds:
    folds, slider = fit.folds, fit.folds.slider()
    assert fit.values is not None
    path = fit.model.paths(folds.flashes, fit.values, slider, 1, rng)[0]
    known = folds.fold != NO_FOLD
    if not fit.model.random:
        residuals = (folds.target - path)[known]
        # Their mean, or clipping the sum, would add an offset or limits that the model lacks.
        shift = int(len(residuals) * rng.uniform(0.1, 0.9))
        path[known] += np.roll(residuals - residuals.mean(), shift)
    fold = np.where(known, folds.fold % 3 == 1, NO_FOLD)
    return replace(folds, target=np.where(known, path, np.nan), fold=fold, count=2)


def _heldout(fit: FittedModel) -> float:
    return fit.estimates["heldout_mse"].value


def _excess(worse: FittedModel, better: FittedModel) -> tuple[float, float, float]:
    assert worse.fold_errors is not None and better.fold_errors is not None
    sizes = worse.folds.sizes()
    return mean_interval((worse.fold_errors - better.fold_errors) * sizes / sizes.mean())
