"""A fitted model's expected responses, with 95% bands."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from latentia.arrays import Floats, Integers
from latentia.errors import require
from latentia.inference.parallel import parallel_map
from latentia.results import group_name
from latentia.tracking.data.reading import read_sequences
from latentia.tracking.fitting.dependence import LEAST_FREEDOM, nested_clusters
from latentia.tracking.fitting.estimation import search_for
from latentia.tracking.fitting.fitted_model import Case
from latentia.tracking.fitting.folds import MOST_FOLDS, NO_FOLD
from latentia.tracking.fitting.tables import flash_rows, stacked
from latentia.tracking.observers.flashes import Flashes
lazy from latentia.tables import ReadOptions, Source
lazy from latentia.tracking.fitting.result import TrackingFit


def predict_fitted(fit: TrackingFit, model: str) -> pd.DataFrame:
    """Predict the flashes that each group saw."""

    def rows(case: Case) -> pd.DataFrame:
        band = _with_band(case, case.folds.flashes, case.prediction())
        return flash_rows(case, fit.settings["target"], band)

    return stacked(fit, parallel_map(rows, _usable(fit, model), "Predicting"))


def predict_new(fit: TrackingFit, model: str, source: Source, reading: ReadOptions) -> pd.DataFrame:
    """Predict other flashes. A group takes the rows with its labels, where the table has any."""
    table, data = read_sequences(source, **reading)
    flashes = Flashes(table["outcome"].to_numpy(float), data.groups[0][1].bounds)
    table["flash"] = flashes.numbers()
    shared = [key for key in fit.groups[0].labels if key in table]
    text = table[shared].astype(str).to_numpy()

    def rows(case: Case) -> pd.DataFrame | None:
        own = (text == np.array([case.labels[key] for key in shared], object)).all(axis=1)
        if not own.any():
            return None
        touched, runs = flashes.runs_with(own)
        band = {name: series[own[touched]] for name, series in _with_band(case, runs).items()}
        chosen = table[own].assign(**case.labels, **band)
        return chosen[[*case.labels, *chosen.columns.drop(list(case.labels))]]

    cases = _usable(fit, model)
    parts = [part for part in parallel_map(rows, cases, "Predicting") if part is not None]
    require(
        parts or not cases,
        f"No fitted group is {group_name(dict(zip(shared, text[0], strict=True)))}. Leave out "
        f"the column {' and '.join(shared)} to get every group's prediction.",
    )
    return stacked(fit, parts)


def _usable(fit: TrackingFit, model: str) -> list[Case]:
    return [case for case in fit.fitted(model) if case.fit.beats_mean]


def _with_band(case: Case, flashes: Flashes, centre: Floats | None = None) -> dict[str, Floats]:
    """Return the expected response, and a band for the uncertainty of the parameters.

    The band is the jackknife's, which holds even where parameters trade against each other. The
    jackknife misses parameters that change in jumps, so with those the band also covers the
    predictions at the ends of each parameter's interval.
    """
    slider = case.folds.slider()

    def predictions(sets: list[tuple[float, ...]]) -> Floats:
        return np.array([case.model.predict(flashes, each, slider, case.seed) for each in sets])

    assert case.fit.extremes is not None
    extremes = [] if case.model.smooth else case.fit.extremes.tolist()
    ends = predictions([case.values, *map(tuple, extremes)])
    below, above = ends[0] - np.fmin.reduce(ends), np.fmax.reduce(ends) - ends[0]
    # Few sessions can agree by chance, so the band is the widest that any level of clusters gives.
    for cluster in nested_clusters(case.runs, case.folds.training(NO_FOLD)):
        if len(refits := _jackknife(case, cluster)) > 1:
            error = np.sqrt((len(refits) - 1) * predictions(refits).var(axis=0))
            margin = stdtrit(max(len(refits) - 1, LEAST_FREEDOM), 0.975) * error
            below, above = np.fmax(below, margin), np.fmax(above, margin)
    centre = ends[0] if centre is None else centre
    low, high = np.minimum((centre - below).clip(0), centre), np.minimum(centre + above, 1)
    return {"prediction": centre, "low": low, "high": np.maximum(high, centre)}


def _jackknife(case: Case, cluster: Integers) -> list[tuple[float, ...]]:
    """Return the values fitted without each cluster of rows."""
    folds = case.folds.regrouped(cluster % MOST_FOLDS)
    search = search_for(case.model, folds)
    return [values for fold in range(folds.count) if (values := search.best(fold)) is not None]
