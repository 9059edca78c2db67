"""The report of `threshold plan`."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from latentia.reports.page import Chart, Page, Section
from latentia.reports.studies.run import MARKERS, trials_axis
from latentia.reports.style import GREY, VERMILION, panels
from latentia.studies.engine.summary import readable
from latentia.studies.planning.result import Plan

_PEOPLE = {
    "people_for_precision": "for the mean's precision",
    "people_paired": "for the difference, paired",
    "people_per_group": "for the difference, in each of two groups",
}


def page(result: Plan) -> Page:
    """Lay out the curves, the tables, and what the plan assumes."""
    (_, trials), (_, by_trials) = result.overview()
    plan, errors = result.table(), result.table("errors")
    precision = result.settings["precision"]
    bands = "Bands are 95% Monte Carlo intervals."
    one = Chart(
        "precision-by-trials",
        f"The range that holds 95% of one simulated person's errors. {bands}",
        partial(_precision, plan, precision, result.linear),
    )
    many = Chart(
        "people-by-trials",
        "Where a curve is flat, people differ by more than the error of measurement, and more "
        f"trials no longer save people. {bands}",
        partial(_people, plan),
    )
    return Page(
        "Plan for a threshold study",
        [
            Section("How many trials", [one, trials]),
            Section("How many people", [many, by_trials]),
            Section(
                "Assumptions",
                [result.notices[-1], readable(errors[errors.parameter.isin(plan.parameter)])],
            ),
        ],
    )


def _panels(plan: pd.DataFrame, ylabel: str) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    groups = list(plan.groupby("parameter", sort=False))
    figure, axes = panels(1, len(groups), 3.4)
    for panel, (name, rows) in zip(axes, groups, strict=True):
        panel.set(title=name, xlabel="Trials for each person and condition", ylabel=ylabel)
        trials_axis(panel, rows.trials[rows.trials != ""].astype(int))
    return figure, [(panel, rows) for panel, (_, rows) in zip(axes, groups, strict=True)]


def _curve(panel: Axes, rows: pd.DataFrame, label: str, marker: str) -> None:
    trials = rows.trials.astype(int)
    (line,) = panel.plot(trials, rows.value, marker=marker, markersize=4, label=label)
    panel.fill_between(trials, rows.low, rows.high, color=line.get_color(), alpha=0.2, linewidth=0)


def _precision(plan: pd.DataFrame, wanted: float | None, linear: bool) -> Figure:
    figure, filled = _panels(plan, "Precision (±)" if linear else "Precision (± of the true value)")
    for panel, rows in filled:
        _curve(panel, rows[rows.quantity == "precision"], "simulated", "o")
        if wanted:
            needed = rows.value[rows.quantity == "trials_for_precision"].dropna()
            panel.axhline(wanted, color=GREY, linestyle="--", label="wanted")
            for count in needed:
                panel.plot(count, wanted, "D", color=VERMILION, label=f"{count:.0f} trials")
        if not linear:
            panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.set_ylim(bottom=0)
        panel.legend()
    return figure


def _people(plan: pd.DataFrame) -> Figure:
    figure, filled = _panels(plan, "People")
    for panel, rows in filled:
        for (quantity, label), marker in zip(_PEOPLE.items(), MARKERS, strict=False):
            if (rows.quantity == quantity).any():
                _curve(panel, rows[rows.quantity == quantity], label, marker)
        panel.set_ylim(0, 1.05 * panel.get_ylim()[1])
    figure.legend(*filled[0][0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
    return figure
