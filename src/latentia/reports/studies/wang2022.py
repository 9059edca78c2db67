"""The report of `reproduce wang2022`: the paper's figures, redrawn from new simulations."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from latentia.reports.page import PRINT_DPI, Chart, Page, Section
from latentia.reports.studies.run import MARKERS, trials_axis
from latentia.reports.style import BLUE, COLOURS, GREY, INK, VERMILION, log_scale, panels
from latentia.studies.engine.summary import readable
from latentia.studies.papers.wang2022 import MEDIAN, REACTION, SDS, TRIALS, WangResult
from latentia.threshold.model.families import FAMILIES, Distribution

_UNIT = "paper's units"
_SHOWN_TRIALS = (80, 320)
_ERRORS = {"threshold_rms": "median threshold", "reaction_rms": "reaction time"}


class _DrawnOnce(Chart):
    """The report and the figure files share one drawing, which costs a third of the study."""

    @lru_cache(maxsize=16)  # noqa: B019
    def image(self, format: str, dpi: int = PRINT_DPI) -> bytes:
        return super().image(format, dpi)


@lru_cache(maxsize=1)
def page(result: WangResult) -> Page:
    """Lay out the verdicts, the figures under the paper's numbers, and the table."""
    results, estimates = result.table("results"), result.study.table("estimates")
    estimates = estimates[(estimates.threshold_sd == "1") & estimates.trials.isin(_SHOWN_TRIALS)]
    findings, count = result.findings(), len(result.table("conclusions"))
    halves = FAMILIES[:3], FAMILIES[3:]

    def figure(number: int, caption: str, draw: Callable[..., Figure], *data: object) -> Chart:
        return _DrawnOnce(
            f"figure-{number:02}", f"Figure {number}. {caption}", partial(draw, *data)
        )

    def errors(first: int, column: str, theory: str) -> list[Chart]:
        return [
            figure(
                first,
                f"RMS error of the {_ERRORS[column]} in simulated runs, for each family and SD. "
                f"With f the threshold's density at its median, dotted lines are {theory}.",
                _errors_by_sd,
                results,
                column,
            ),
            figure(
                first + 1,
                "The same errors, with the families side by side.",
                _errors_by_family,
                results,
                column,
            ),
        ]

    histograms = "Inferred median thresholds in simulated runs with SD 1. The line is the truth."
    scatters = "Inferred reaction time and SD in simulated runs with SD 1. The cross is the truth."
    sections = [
        Section("The paper's conclusions", findings[:count]),
        Section(
            "The simulated people",
            [
                f"Times are in the paper's units: the median threshold is {MEDIAN:g} and the "
                f"reaction time {REACTION:g}. Each trial is placed at the posterior median of the "
                "median threshold, from a log-uniform prior between 0.1 and 8; the paper gives "
                "neither, so both are Latentia's choice. Shorter runs are the first trials of the "
                "longest. The paper's own figures were not available to compare with.",
                figure(3, "The threshold's density, given that it was reached.", _conditional),
                figure(5, "The 23 threshold distributions, all with median 2.", _densities),
            ],
        ),
        Section(
            "The median threshold",
            [
                *(figure(6 + i, histograms, _histograms, estimates, halves[i]) for i in (0, 1)),
                *errors(
                    8,
                    "threshold_rms",
                    "1/(2f√N), which an SD far from that of k = 2.5 does not reach",
                ),
            ],
        ),
        Section(
            "The reaction time and the SD",
            [
                *(figure(10 + i, scatters, _scatters, estimates, halves[i]) for i in (0, 1)),
                *errors(12, "reaction_rms", "√2/(Nf)"),
            ],
        ),
        Section("RMS errors", [results]),
    ]
    if result.extended is not None:
        sections.insert(1, _closing_questions(result, findings[count:]))
    return Page("Wang et al. (2022), reproduced by simulation", sections)


def _closing_questions(result: WangResult, answers: Sequence[str]) -> Section:
    extended = result.table("extended")
    medians = extended[extended.parameter.str.endswith("_median")]
    return Section(
        "The paper's closing questions",
        [
            f"This part is smaller than the paper's study: {medians.repeats.iloc[0]} simulated "
            "people in each condition, from six families with SDs 0.5 and 1, at N = 80 and 320. "
            "Errors are relative to the true value.",
            *answers,
            Chart(
                "placed-durations",
                "Where each design put its trials, in simulated runs of 320.",
                partial(_placed, result.placed),
            ),
            readable(medians),
        ],
    )


def _conditional() -> Figure:
    figure, axes = panels(1, 2, 2.8, sharey=True)
    threshold, time = Distribution("weibull", MEDIAN, 1), np.linspace(0, 5, 501)
    for panel, duration, side in zip(axes, (1.4, 2.8), ("below", "above"), strict=True):
        density = threshold.density(time)
        given = np.where(time <= duration, density / threshold.cdf(duration), 0)
        panel.plot(time, density, color=GREY, label="all trials")
        panel.fill_between(time, given, color=BLUE, alpha=0.4, label="trials with a response")
        mean = np.average(time, weights=given)
        panel.axvline(mean, color=VERMILION, linestyle="--", label="their mean")
        panel.set(title=f"Duration {duration:g}, {side} the median", xlabel=f"Threshold ({_UNIT})")
    axes[0].set_ylabel("Density")
    axes[1].legend()
    return figure


def _densities() -> Figure:
    figure, axes = panels(2, 3, 2.4, sharex=True, sharey=True)
    time = np.linspace(0.001, 6, 600)
    for panel, family in zip(axes, FAMILIES, strict=True):
        for sd in SDS[:-1] if family == "uniform" else SDS:
            panel.plot(time, Distribution(family, MEDIAN, sd).density(time), label=f"SD {sd:g}")
        panel.set_title(family)
    axes[0].legend()
    return _labelled(figure, f"Threshold ({_UNIT})", "Density")


def _runs(
    estimates: pd.DataFrame, families: Sequence[str]
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """Return a panel for each family and number of trials, with a row of values for each run."""
    figure, axes = panels(3, 2, 2.0, sharex=True, sharey=True)
    filled = []
    for index, panel in enumerate(axes):
        family, trials = families[index // 2], _SHOWN_TRIALS[index % 2]
        rows = estimates[(estimates.family == family) & (estimates.trials == trials)]
        panel.set_title(f"{family}, N = {trials}")
        filled.append((panel, rows.pivot(index="repeat", columns="parameter", values="value")))
    return figure, filled


def _histograms(estimates: pd.DataFrame, families: Sequence[str]) -> Figure:
    figure, filled = _runs(estimates, families)
    medians = estimates.value[estimates.parameter == "threshold_median"].dropna()
    edges = np.histogram_bin_edges(medians, 50)
    for panel, runs in filled:
        panel.stairs(np.histogram(runs.threshold_median.dropna(), edges)[0], edges, fill=True)
        panel.axvline(MEDIAN, color=VERMILION)
    return _labelled(figure, f"Inferred median threshold ({_UNIT})", "Runs")


def _scatters(estimates: pd.DataFrame, families: Sequence[str]) -> Figure:
    figure, filled = _runs(estimates, families)
    for panel, runs in filled:
        x, y = runs.reaction_median, runs.threshold_sd
        panel.plot(x, y, ".", markersize=4, markeredgewidth=0, alpha=0.4, rasterized=True)
        panel.plot(REACTION, 1, "+", color=VERMILION, markersize=12, markeredgewidth=2)
    return _labelled(figure, f"Inferred reaction time ({_UNIT})", f"Inferred SD ({_UNIT})")


def _errors_by_sd(results: pd.DataFrame, column: str) -> Figure:
    figure, axes = panels(2, 3, 2.8, sharex=True, sharey=True)
    trials = np.array(TRIALS)
    for panel, (family, rows) in zip(axes, results.groupby("family", sort=False), strict=True):
        for (sd, curve), colour, marker in zip(rows.groupby("sd"), COLOURS, MARKERS, strict=False):
            density = Distribution(family, MEDIAN, sd).density(MEDIAN)
            theory = 0.5 / np.sqrt(trials) if column == "threshold_rms" else np.sqrt(2) / trials
            panel.plot(trials, theory / density, ":", color=INK, linewidth=0.8)
            panel.plot(trials, curve[column], color=colour, marker=marker, ms=4, label=f"SD {sd:g}")
        panel.set_title(family)
    return _error_axes(figure, axes[0], column)


def _errors_by_family(results: pd.DataFrame, column: str) -> Figure:
    figure, axes = panels(1, 2, 3.6, sharex=True, sharey=True)
    for panel, sd in zip(axes, (1, 0.5), strict=True):
        for family, marker in zip(FAMILIES, MARKERS, strict=False):
            curve = results[(results.family == family) & (results.sd == sd)]
            panel.plot(curve.trials, curve[column], marker=marker, markersize=4, label=family)
        panel.set_title(f"SD {sd:g}")
    return _error_axes(figure, axes[0], column)


def _error_axes(figure: Figure, shared: Axes, column: str) -> Figure:
    trials_axis(shared, TRIALS)
    log_scale(shared, "y")
    shared.yaxis.set_minor_locator(NullLocator())
    figure.legend(*shared.get_legend_handles_labels(), loc="outside upper right", ncols=6)
    return _labelled(figure, "Trials, N", f"RMS error of the {_ERRORS[column]} ({_UNIT})")


def _placed(placed: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 2, 2.8, sharex=True)
    edges = np.geomspace(placed.min().min(), placed.max().max(), 50)
    titles = {"threshold": "The paper's design", "reaction": "The design for both medians"}
    for panel, (design, title) in zip(axes, titles.items(), strict=True):
        panel.stairs(np.histogram(placed[design], edges)[0] / len(placed), edges, fill=True)
        panel.set_title(title)
    log_scale(axes[0], "x")
    return _labelled(figure, "Duration over the true median threshold", "Share of trials")


def _labelled(figure: Figure, xlabel: str, ylabel: str) -> Figure:
    figure.supxlabel(xlabel, size="medium")
    figure.supylabel(ylabel, size="medium")
    return figure
