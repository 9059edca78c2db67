"""The report of `study run`."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import cycle
from math import ceil
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from latentia.reports.page import Chart, Page, Section
from latentia.reports.style import COLOURS, GREY, panels
from latentia.studies.engine.summary import StudyResult, readable

MARKERS = "osD^vPX"

_MEASURES = {
    "rms_error": "RMS error",
    "bias": "Bias",
    "coverage": "Coverage of 95% intervals",
    "withheld": "Withheld",
}
_MOST_SERIES = 12
_MOST_KINDS = 40
_Looks = Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]


def page(result: StudyResult) -> Page:
    """Lay out the overall summary, each parameter's figures, and every cell."""
    overall, cells = result.summary(), result.table("cells")
    estimates = result.table("estimates")
    estimates = estimates[estimates.trials == estimates.trials.max()]
    keys = [*result.unpooled_keys, "method"]
    sections = [
        Section(
            "All kinds of people together",
            [
                "All data are simulated. Bias and RMS error are taken among the estimates that "
                "were given, and coverage among those with an interval. ± is one Monte Carlo "
                "error; bars in the figures span two. Errors in % are relative to the true value.",
                readable(overall),
            ],
        )
    ]
    if "recovery" in result.tables():
        text = "For people simulated from each model, the share for whom each method's model won."
        sections.append(Section("Model recovery", [text, result.table("recovery")]))
    for name, rows in overall.groupby("parameter", sort=False):
        own = cells[(cells.parameter == name) & (cells.trials == cells.trials.max())]
        most = f"after {cells.trials.max():,} trials"
        charts = [
            Chart(
                f"{name}-by-trials",
                f"{name} in all simulated people, by the number of trials."
                + _first(_MOST_SERIES, rows.groupby(keys).ngroups, "designs and methods"),
                partial(_by_trials, rows, keys),
            )
        ]
        if (kinds := own.groupby(result.people_keys).ngroups) > 1:
            caption = f"{name} for each kind of simulated people, {most}."
            caption += _first(_MOST_KINDS, kinds, "kinds")
            draw = partial(_by_people, own, result.people_keys, keys)
            charts.append(Chart(f"{name}-by-people", caption, draw))
        pairs = estimates[(estimates.parameter == name) & estimates.value.notna()]
        if pairs.truth.nunique() > kinds:
            caption = f"Estimated against true {name}, one point a simulated person, {most}."
            charts.append(Chart(f"{name}-recovery", caption, partial(_recovery, pairs, keys)))
        sections.append(Section(name, charts))
    if len(cells) > len(overall):
        sections.append(Section("Each cell", [readable(cells)]))
    return Page(result.settings["title"] or "Simulation study", sections)


def trials_axis(axes: Axes, counts: Iterable[int]) -> None:
    """Make the x axis logarithmic, with a tick at each count of trials, or at some of many."""
    ticks = sorted(set(counts))
    ticks = ticks[:: ceil(len(ticks) / 7)]
    axes.set_xscale("log")
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())


def _first(limit: int, count: int, what: str) -> str:
    return f" The first {limit} of {count} {what} are drawn." if count > limit else ""


def _names(rows: pd.DataFrame, keys: list[str]) -> pd.Series:
    """Name each row by its keys; a number needs its key beside it, and a word does not."""

    def named(key: str, label: str) -> str:
        return (
            label if label[:1].isalpha() and key not in ("design", "method") else f"{key} {label}"
        )

    return pd.Series(
        [
            ", ".join(named(key, label) for key, label in zip(keys, row, strict=True) if label)
            for row in rows[keys].itertuples(index=False)
        ],
        rows.index,
    )


def _series(rows: pd.DataFrame, keys: list[str]) -> _Looks:
    groups = list(rows.groupby(_names(rows, keys), sort=False))[:_MOST_SERIES]
    for (name, group), colour, marker in zip(groups, cycle(COLOURS), cycle(MARKERS), strict=False):
        yield name, group, {"color": colour, "marker": marker, "markersize": 4}


def _measures(rows: pd.DataFrame) -> list[str]:
    return [name for name in _MEASURES if name != "coverage" or rows.coverage.notna().any()]


def _dress(figure: Figure, axes: list[Axes], rows: pd.DataFrame, along: str) -> Figure:
    """Title a row of panels, one a measure, whose values run `along` x or y."""
    errors = " or ".join(rows.errors.unique())
    for panel, measure in zip(axes, _measures(rows), strict=True):
        title, share = _MEASURES[measure], measure in ("coverage", "withheld")
        panel.set_title(title if share else f"{title} ({errors})")
        rule = panel.axhline if along == "y" else panel.axvline
        rule(0.95 if measure == "coverage" else 0, color=GREY, linewidth=0.8, zorder=0)
        axis = getattr(panel, f"{along}axis")
        axis.get_major_locator().set_params(nbins=4 if along == "x" else 6)
        if share or errors == "relative":
            axis.set_major_formatter(PercentFormatter(1))
        if share:
            low, high = axis.get_view_interval()
            panel.set(**{f"{along}lim": (max(low, -0.02 * high), min(high, 1.005))})
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
    return figure


def _by_trials(rows: pd.DataFrame, keys: list[str]) -> Figure:
    figure, axes = panels(1, len(_measures(rows)), 3.1, sharex=True)
    for name, curve, look in _series(rows, keys):
        for panel, measure in zip(axes, _measures(rows), strict=True):
            bars = 2 * curve[f"{measure}_mc_error"].fillna(0)
            panel.errorbar(curve.trials, curve[measure], bars, label=name, **look)
    trials_axis(axes[0], rows.trials)
    figure.supxlabel("Trials", size="medium")
    return _dress(figure, axes, rows, "y")


def _by_people(rows: pd.DataFrame, people: list[str], keys: list[str]) -> Figure:
    place, kinds = pd.factorize(_names(rows, people))
    rows, kinds = rows.assign(place=place)[place < _MOST_KINDS], kinds[:_MOST_KINDS]
    series = list(_series(rows, keys))
    height = 1.2 + len(kinds) * (0.16 + 0.04 * len(series))
    figure, axes = panels(1, len(_measures(rows)), height, sharey=True)
    for index, (name, points, look) in enumerate(series):
        y = points.place + 0.7 * ((index + 0.5) / len(series) - 0.5)
        for panel, measure in zip(axes, _measures(rows), strict=True):
            bars = 2 * points[f"{measure}_mc_error"].fillna(0)
            panel.errorbar(points[measure], y, xerr=bars, linestyle="", label=name, **look)
    axes[0].set_yticks(range(len(kinds)), [kind[:50] for kind in kinds])
    axes[0].set_ylim(len(kinds) - 0.5, -0.5)
    return _dress(figure, axes, rows, "x")


def _recovery(pairs: pd.DataFrame, keys: list[str]) -> Figure:
    series = list(_series(pairs, keys))
    columns = min(len(series), 3)
    figure, axes = panels(ceil(len(series) / columns), columns, 3.0, sharex=True, sharey=True)
    ends = pairs.truth.agg(["min", "max"])
    for panel, (name, points, _) in zip(axes, series, strict=False):
        panel.plot(ends, ends, color=GREY, linewidth=0.8)
        panel.plot(points.truth, points.value, ".", markeredgewidth=0, alpha=0.5, rasterized=True)
        panel.set(title=name, xlabel="True value")
    for panel in axes[::columns]:
        panel.set_ylabel("Estimate")
    for panel in axes[len(series) :]:
        panel.set_visible(False)
    return figure
