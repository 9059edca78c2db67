"""The section on the whole study, in the reports of fits and of scores."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from latentia.inference.population.study import Study
from latentia.reports import population
from latentia.reports.page import Chart, Part, Section


def study_sections(
    study: Study, own: pd.DataFrame, titles: Mapping[str, str], evidence: str
) -> list[Section]:
    """Lay out the figure, tables and methods; `evidence` says what the model takes from a group."""
    fit = study.fit
    if fit is None:
        return []
    parts: list[Part] = []
    if fit.population.dropna(subset="value")["quantity"].isin(titles).any():
        draw = partial(population.study_figure, fit, own, titles)
        parts.append(Chart("study", population.CAPTION, draw))
    for title, table in fit.overview():
        parts += [f"{title}:", table]
    parts += [
        f"{fit.methods()} {evidence} The priors of the typical values were:",
        fit.priors.table(),
    ]
    return [Section("The study", parts)]
