"""The figure of a study, for either paradigm: each person's estimates beside the effects."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from latentia.inference.population import PopulationFit
from latentia.reports.style import COLOURS, GREY, INK, panels
from latentia.results import Labels

_MOST_EFFECTS = 8
_MOST_LINES = 60  # beyond this, people's lines are drawn fainter

CAPTION = (
    "Small points are people's own fits, joined within a person. Large points are the typical "
    "person of the population model, with 95% intervals, as are the effects."
)


def study_figure(
    fit: PopulationFit,
    own: pd.DataFrame,
    titles: Mapping[str, str],
    overview: Callable[[Axes], None] | None = None,
) -> Figure:
    """Draw a row for each quantity in `titles`; `own` is the long table of single fits.

    `overview` draws a panel of the paradigm's own to the left of all rows.
    """
    known = fit.population.dropna(subset="value")["quantity"].tolist()
    titles = {name: title for name, title in titles.items() if name in known}
    compares = bool(fit.effects["value"].notna().any())
    widths = [1.5] * bool(overview) + [0.8 + 0.1 * min(len(fit.conditions), 8)] + [0.9] * compares
    rows, columns = max(len(titles), 1), len(widths)
    figure, axes = panels(rows, columns, 3.4 if rows == 1 else 2.3, width_ratios=widths)
    if overview:
        spanning = figure.add_subplot(axes[0].get_gridspec()[:, 0])  # type: ignore[index]
        for unused in axes[::columns]:
            unused.remove()
        overview(spanning)
    for row, (name, title) in enumerate(titles.items()):
        first = row * columns + bool(overview)
        _people(axes[first], fit, own[own["quantity"] == name], name)
        axes[first].set_ylabel(title)
        if compares:
            _effects(axes[first + 1], fit.effects, name)
    return figure


def condition_name(condition: Labels) -> str:
    """Name a condition briefly."""
    return ", ".join(condition.values()) or "all"


def colour_of(condition: int) -> str:
    """Return the colour of a condition, by its number."""
    return COLOURS[condition % len(COLOURS)]


def _people(axes: Axes, fit: PopulationFit, own: pd.DataFrame, name: str) -> None:
    factors = list(fit.conditions[0])
    places = {tuple(condition.values()): place for place, condition in enumerate(fit.conditions)}
    own = own.assign(place=[places.get(tuple(row)) for row in own[factors].to_numpy()])
    people = own.dropna(subset=["value", "place"]).sort_values("place")
    groups = list(people.groupby("subject")) if "subject" in people else [("", people)]
    opacity = min(0.6, 0.6 * (_MOST_LINES / max(len(groups), 1)) ** 0.5)
    points = []
    for jitter, (_, rows) in zip(np.linspace(-0.07, 0.07, len(groups)), groups, strict=True):
        points += [
            np.column_stack([rows["place"] + jitter, rows["value"]]),
            np.full((1, 2), np.nan),
        ]
    if points:
        x, y = np.vstack(points).T
        axes.plot(x, y, "o-", color=GREY, linewidth=0.6, markersize=2.5, alpha=opacity)
    typical = fit.population[fit.population["quantity"] == name]
    for place, row in enumerate(typical.itertuples()):
        beside = place + (-0.22 if 2 * place < len(places) - 1 else 0.22)
        axes.plot([beside, beside], [row.low, row.high], color=colour_of(place), linewidth=2)
        axes.plot(beside, row.value, "o", color=colour_of(place), markersize=6)
    names = [condition_name(condition)[:24] for condition in fit.conditions]
    slanted = sum(map(len, names)) > 24
    axes.set_xticks(
        range(len(names)), names, rotation=30 * slanted, ha="right" if slanted else "center"
    )
    axes.set(xlim=(-0.5, len(names) - 0.5), xlabel=", ".join(factors))


def _effects(axes: Axes, effects: pd.DataFrame, name: str) -> None:
    ratios = effects[effects["quantity"] == f"{name}_ratio"]
    rows = (ratios if len(ratios) else effects[effects["quantity"] == name])[:_MOST_EFFECTS]
    axes.axvline(1 if len(ratios) else 0, color=GREY, linewidth=0.8)
    for place, row in enumerate(rows.itertuples()):
        axes.plot([row.low, row.high], [place, place], color=INK, linewidth=2)
        axes.plot(row.value, place, "o", color=INK, markersize=6)
        label = row.comparison if row.term in row.comparison else f"{row.term}: {row.comparison}"
        axes.text(
            0,
            place - 0.22,
            label[:44],
            size=8,
            transform=axes.get_yaxis_transform(),
            backgroundcolor="white",
        )
    axes.set(
        ylim=(len(rows) - 0.5, -0.7), yticks=[], xlabel="Ratio" if len(ratios) else "Difference"
    )
    axes.margins(x=0.15)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.spines["left"].set_visible(False)
