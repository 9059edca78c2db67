"""Figures 2 to 28 of Robinson's thesis, drawn from simulated observers."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from latentia.reports.page import Chart
from latentia.reports.style import BLUE, COLOURS, GREEN, GREY, INK, PURPLE, VERMILION, panels
from latentia.reports.tracking.score import AXIS_LABELS
from latentia.studies.papers.robinson1962 import Reproduction, step_hold
from latentia.studies.papers.robinson1962_observers import as_whole_problems
from latentia.studies.papers.robinson1962_printed import DESCRIPTIVE, NORMATIVE
from latentia.tracking.scoring.step_measures import BAND, MEASURES, SHARES
from latentia.tracking.sequences.schedule import RATES

_LABELS = AXIS_LABELS | {"rate": "Flash rate (per second)"}
_NAMES = {
    "no_detection": "steps without detection",
    "no_convergence": "steps without convergence",
    "initial_convergence": "initial convergence",
    "rmse": "RMS error over the whole sub-problem",
    "rmse_converged": "RMS error after convergence",
    "mean_error_converged": "mean error after convergence",
    "false_alarm_rate": "false alarms",
    "step_size": "step size",
    "rate": "flash rate",
    "subject": "observer",
}
_PROBLEM_LOOKS = {"large": ("-", "o"), "small": ("--", "s")}
_SHOWN = 250  # flashes in Figures 20 and 21
_REFERENCE_WINDOW = 17.3  # of the curve in Figure 16


class Layout(NamedTuple):
    """A measure, a panel for each of `across`, and a line for each value of `lines`."""

    measure: str
    across: tuple[str, ...]
    lines: str | None = None


_BOTH = ("step_size", "rate")
LAYOUTS = {
    3: Layout("detection", ("step_size",), "rate"),
    4: Layout("no_detection", _BOTH),
    5: Layout("detection", ("probability",), "constraint"),
    6: Layout("detection", _BOTH, "constraint"),
    7: Layout("convergence", ("step_size",), "rate"),
    8: Layout("no_convergence", _BOTH),
    9: Layout("initial_convergence", _BOTH),
    10: Layout("convergence", ("probability",), "constraint"),
    11: Layout("convergence", _BOTH, "constraint"),
    12: Layout("rmse", ("rate",)),
    13: Layout("mean_error_converged", ("probability",)),
    14: Layout("rmse_converged", ("step_size",), "constraint"),
    15: Layout("rmse_converged", ("rate",), "constraint"),
    16: Layout("rmse_converged", ("probability",), "constraint"),
    17: Layout("false_alarm_rate", ("step_size",), "constraint"),
    18: Layout("false_alarm_rate", ("rate",), "constraint"),
    19: Layout("false_alarm_rate", ("probability",), "constraint"),
    22: Layout("detection", ("step_size",), "subject"),
    23: Layout("detection", ("rate",), "subject"),
    24: Layout("convergence", ("step_size",), "subject"),
    25: Layout("convergence", ("rate",), "subject"),
    26: Layout("rmse", ("rate",), "subject"),
    27: Layout("rmse_converged", ("rate",), "subject"),
    28: Layout("false_alarm_rate", ("rate",), "subject"),
}


def thesis_figures(result: Reproduction) -> dict[int, Chart]:
    """Return each figure under its number in the thesis."""
    steps = result.table("steps").astype({"rate": float})
    shown = as_whole_problems(result.sessions).query(
        "subject == 'S-2' and constraint == 'random' and rate == 1"
    )
    own = steps.query("subject == 'S-2' and constraint == 'random' and rate == 1")
    figures = {2: ("a typical response to a sub-problem", partial(_typical, shown, own))}
    for number, problem in ((20, "large"), (21, "small")):
        title = f"two models and an observer on a {problem}-step problem, at 1 flash a second"
        figures[number] = (title, partial(_traces, shown[shown["problem"] == problem], problem))
    for number, layout in LAYOUTS.items():
        names = [
            _NAMES.get(name, name)
            for name in (layout.measure, *layout.across, layout.lines)
            if name
        ]
        factors = " and ".join(filter(None, [", ".join(names[1:-1]), names[-1]]))
        figures[number] = (f"{names[0]} by {factors}", partial(_breakdown, steps, layout))

    def chart(number: int) -> Chart:
        title, draw = figures[number]

        def labelled() -> Figure:
            figure = draw()
            figure.suptitle(f"Figure {number}, simulated: {title}", x=0.01, ha="left", size=10)
            return figure

        caption = f"After Figure {number} of the thesis. Simulated observers, not people."
        return Chart(f"figure-{number:02}", caption, labelled)

    return {number: chart(number) for number in sorted(figures)}


def _breakdown(steps: pd.DataFrame, layout: Layout) -> Figure:
    figure, axes = panels(1, len(layout.across), 3.1, sharey=True)
    series = list(steps.groupby(layout.lines)) if layout.lines else [("", steps)]
    timing = layout.measure in MEASURES[:5]
    # As in the thesis, the two problems are kept apart where people treated them differently.
    apart = [x == "step_size" or (x == "probability" and timing) for x in layout.across]
    for plot, x, separate in zip(axes, layout.across, apart, strict=True):
        for colour, (_, rows) in zip(COLOURS, series, strict=False):
            for problem, part in rows.groupby("problem") if separate else [("", rows)]:
                means = part.groupby(x)[layout.measure].mean()
                line, marker = _PROBLEM_LOOKS.get(problem, ("-", "D"))
                plot.plot(means, linestyle=line, marker=marker, color=colour, markersize=3.5)
        plot.set_xlabel(_LABELS[x])
        if x == "rate":
            plot.set_xscale("log", base=2)
            plot.set_xticks(RATES, [f"{rate:g}" for rate in RATES])

    unit = " a second" if layout.lines == "rate" else ""
    keys = [
        Line2D([], [], color=colour, label=f"{value:g}{unit}" if unit else value)
        for colour, (value, _) in zip(COLOURS, series, strict=False)
        if layout.lines
    ]
    if any(apart):
        keys += [
            Line2D([], [], color=GREY, ls=line, marker=marker, ms=3.5, label=f"{name} steps")
            for name, (line, marker) in _PROBLEM_LOOKS.items()
        ]
    keys += _reference(axes[0], layout)
    if keys:
        axes[-1].legend(handles=keys, loc="center left", bbox_to_anchor=(1, 0.5))
    axes[0].set_ylabel(_LABELS[layout.measure])
    if layout.measure != "mean_error_converged":
        top = axes[0].get_ylim()[1] * 1.05
        axes[0].set_ylim(-0.02 * top if layout.measure in SHARES else 0, top)
    return figure


def _reference(plot: Axes, layout: Layout) -> list[Line2D]:
    """Add the line that the thesis draws for comparison, if any; return it for the legend."""
    if layout.measure == "mean_error_converged":
        plot.axhline(0, color=GREY, linewidth=0.6)
    if (layout.measure, layout.across) != ("rmse_converged", ("probability",)):
        return []
    p = np.linspace(0, 1, 101)
    label = f"mean of {_REFERENCE_WINDOW} flashes"
    return plot.plot(p, np.sqrt(p * (1 - p) / _REFERENCE_WINDOW), ":", color=INK, label=label)


def _typical(flashes: pd.DataFrame, steps: pd.DataFrame) -> Figure:
    """Draw a step on which detection, convergence and false alarms can all be seen."""
    large = steps[(steps["problem"] == "large") & (steps["step"] > 1)]
    clear = (large["convergence"] > large["detection"]) & (large["false_alarm_rate"] > 0)
    usual = (large["convergence"] - large["convergence"].median()).abs()
    step = large.loc[(usual + 100 * ~clear + 50 * (large["step_size"] < 0.3)).idxmin()]
    flash = np.arange(-7, step["length"] + 1)
    rows = flashes[flashes["problem"] == "large"].iloc[flash + step["first_flash"] - 2]
    slider, level = pd.Series(rows["estimate"].to_numpy(), flash), step["probability"]
    inside = (slider - level).abs().round(6) <= BAND
    alarms = slider[~inside & inside.shift(fill_value=False) & (flash > step["convergence"])]

    figure, (plot,) = panels(height=3.2)
    plot.fill_between([0, flash[-1]], level - BAND, level + BAND, color=GREY, alpha=0.25, lw=0)
    plot.step(flash, rows["probability"], color=INK, linewidth=1, label="True probability")
    plot.step(flash, slider, where="post", color=BLUE, label="Slider")
    for event, marker, colour in (("detection", "^", VERMILION), ("convergence", "s", GREEN)):
        plot.plot(slider.reindex([step[event]]), marker, color=colour, label=event.capitalize())
    plot.plot(alarms, "X", color=PURPLE, label="False alarm")
    plot.set(xlabel="Flashes since the step", ylabel="Probability", ylim=(-0.02, 1.02))
    plot.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def _traces(flashes: pd.DataFrame, problem: str) -> Figure:
    shown = flashes.head(_SHOWN)
    responses = {
        f"{name} model, k1 to k4 = {values}": step_hold(shown, values)
        for name, values in (
            ("Normative", NORMATIVE[problem]),
            ("Descriptive", DESCRIPTIVE[problem]),
        )
    }
    responses["Simulated observer S-2"] = shown
    figure, axes = panels(3, 1, 1.6, sharex=True)
    flash = np.arange(1, len(shown) + 1)
    for plot, (title, tracked) in zip(axes, responses.items(), strict=True):
        plot.step(flash, shown["probability"], color=INK, linewidth=1, label="True probability")
        plot.step(flash, tracked["estimate"], where="post", color=BLUE, label="Response")
        plot.set(title=title, ylabel="Probability", ylim=(-0.02, 1.02))
    axes[1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    axes[-1].set_xlabel("Flash")
    return figure
