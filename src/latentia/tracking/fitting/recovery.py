"""Model recovery: whether these data could tell the compared models apart at all."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from latentia.inference.parallel import parallel_map
from latentia.tracking.fitting.comparison import Cases
from latentia.tracking.fitting.estimation import heldout_losses
from latentia.tracking.fitting.fitted_model import Case
from latentia.tracking.fitting.folds import NO_FOLD, Folds

_FITS = 200  # aimed at for each simulated model, when the user names no number


def recovery(groups: Sequence[Cases], people: int | None, seed: int) -> pd.DataFrame:
    """Simulate people from each fitted model, and count which model then predicts them best.

    Each is fitted to two thirds of the folds and scored on the rest, as `comparison` ranks. A rule
    with no noise of its own gets the person's residuals, shifted in time to keep their size and
    their correlation.
    """
    names = list(groups[0])
    models = [case.model for case in groups[0].values()]
    if people is None:
        people = int(np.clip(_FITS // len(names), 3, 20))
    jobs = []
    for name in names:
        fitted = [group[name] for group in groups if group[name].fit.values is not None]
        order = np.random.default_rng(seed).permutation(len(fitted))
        jobs += [(fitted[order[i % len(fitted)]], i) for i in range(people if fitted else 0)]

    def chosen(job: tuple[Case, int]) -> str:
        folds = _simulated(job[0], np.random.default_rng([seed, job[1]]))
        errors, losses = np.array([heldout_losses(model, folds, 1, seed) for model in models]).T
        errors[np.isnan(errors) | (np.isfinite(losses) & (losses > losses.min()))] = math.inf
        return names[int(errors.argmin())] if math.isfinite(errors.min()) else ""

    counts = pd.DataFrame(0, index=names, columns=names)
    for (case, _), name in zip(jobs, parallel_map(chosen, jobs, "Model recovery"), strict=True):
        if name:
            counts.loc[case.model.name, name] += 1
    totals = counts.sum(axis=1)
    return counts.div(totals, axis=0).assign(n=totals).reset_index(names="simulated")


def _simulated(case: Case, rng: np.random.Generator) -> Folds:
    folds = case.folds
    path = case.model.paths(folds.flashes, case.values, folds.slider(), 1, rng)[0]
    known = folds.fold != NO_FOLD
    if not case.model.random:
        residuals = (folds.target - path)[known]
        # Their mean, or clipping the sum, would add an offset or limits that the model lacks.
        shift = int(len(residuals) * rng.uniform(0.1, 0.9))
        path[known] += np.roll(residuals - residuals.mean(), shift)
    simulated = folds.with_target(path, case.model.rule.response)
    return simulated.regrouped((folds.fold[known] % 3 == 1).astype(np.int64))
