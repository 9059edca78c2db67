"""Split-half reliability: whether a parameter puts people in the same order twice."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from latentia.arrays import Floats
from latentia.inference.intervals import Z95
from latentia.inference.parallel import parallel_map
from latentia.results import Estimate, Labels
from latentia.tracking.fitting.estimation import search_for, why_unfittable
from latentia.tracking.fitting.fitted_model import Case
from latentia.tracking.fitting.folds import NO_FOLD

FEWEST_PEOPLE = 10

_POOR = 0.5  # the usual mark below which reliability is called poor


def condition_of(case: Case, covariates: Collection[str]) -> Labels:
    """Return a case's labels without those that describe the person."""
    return {k: text for k, text in case.labels.items() if k != "subject" and k not in covariates}


def reliability(
    cases: Sequence[Case], covariates: Collection[str]
) -> list[tuple[Labels, list[Estimate]]]:
    """Correlate each free parameter between two halves of the data, by condition and model.

    The halves are the odd and the even sessions, or else the two halves of the only session.
    """
    members: dict[tuple[tuple[str, str], ...], list[Floats]] = {}
    models = {case.model.name: case.model for case in cases}
    for case, halves in zip(cases, parallel_map(_halves, cases, "Reliability"), strict=True):
        condition = tuple(condition_of(case, covariates).items())
        members.setdefault(condition, []).extend([] if halves is None else [halves])
    tables: list[tuple[Labels, list[Estimate]]] = []
    for condition, people in members.items():
        parameters = models[dict(condition)["model"]].parameters
        rows = [
            _correlation(p.name, np.reshape([halves[:, place] for halves in people], (-1, 2)))
            for place, p in enumerate(parameters)
            if p.free
        ]
        tables.append((dict(condition), rows))
    return tables


def _halves(case: Case) -> Floats | None:
    """Return the values fitted to each half, or None if either cannot be fitted."""
    fold = case.folds.fold[case.folds.fold != NO_FOLD]
    half = fold % 2 if case.folds.by_session else np.arange(len(fold)) * 2 // len(fold)
    folds = case.folds.regrouped(half)
    if not case.fit.beats_mean or any(why_unfittable(case.model, folds, h) for h in (0, 1)):
        return None
    search = search_for(case.model, folds)
    fits = [search.best(left_out) for left_out in (0, 1)]
    return None if None in fits else np.array(fits)


def _correlation(name: str, pairs: Floats) -> Estimate:
    """Return Spearman's correlation, with Bonett and Wright's interval."""
    count = len(pairs)
    if count < FEWEST_PEOPLE:
        return Estimate(name, n=count, note=f"needs {FEWEST_PEOPLE} people with both halves fitted")
    if np.ptp(pairs, axis=0).min() == 0:
        return Estimate(name, n=count, note="everyone has the same value")
    value = float(np.corrcoef(pd.DataFrame(pairs).rank().T)[0, 1])
    centre = math.atanh(min(max(value, -1 + 1e-12), 1 - 1e-12))
    margin = Z95 * math.sqrt((1 + value**2 / 2) / (count - 3))
    note = "too low to compare people by" if value < _POOR else ""
    return Estimate(
        name, value, math.tanh(centre - margin), math.tanh(centre + margin), count, note
    )
