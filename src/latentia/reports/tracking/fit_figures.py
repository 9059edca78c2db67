"""The figures in the report of `tracking fit`."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from latentia.arrays import Floats
from latentia.reports.gallery import MOST_PANELS, Mark, Panel, gallery
from latentia.reports.style import BLUE, COLOURS, GREY, INK, VERMILION, log_scale, panels
from latentia.results import group_name
from latentia.tracking.fitting.comparison import ERROR, LIKELIHOOD
from latentia.tracking.fitting.result import TrackingFit
from latentia.tracking.fitting.slider_steps import slider_steps

_TRUTH = Mark("line", "true probability", GREY, 0.9)
_RESPONSES = {
    "estimate": Mark("line", "slider", BLUE, 1.0),
    "choice": Mark("points", "choice", BLUE, 2),
}
_EXCESS = {
    ERROR: "Held-out mean squared error above the best model's",
    LIKELIHOOD: "Held-out log likelihood of a response below the best model's",
}
_MODEL = Mark("line", "model", VERMILION, 1.0)
_FLASHES_ACROSS = 900  # that the width of a page shows legibly
_SHAPES = "osD^v"


def traces(result: TrackingFit, model: str) -> Figure:
    """Draw the model over each person's responses and the true probability."""
    cases, target = result.fitted(model), result.settings["target"]
    columns = 1 if len(cases) <= 4 else 2 if len(cases) <= 24 else 3
    shown = []
    for index, case in enumerate(cases):
        runs = case.runs
        count = min(len(runs.outcome), _FLASHES_ACROSS // columns)
        breaks = runs.bounds[(runs.bounds > 0) & (runs.bounds < count)]
        flash = np.insert(np.arange(1.0, count + 1), breaks, np.nan)
        lines = {_TRUTH: runs.probability}
        if target in _RESPONSES:
            lines[_RESPONSES[target]] = case.folds.target
        if index < MOST_PANELS:
            lines[_MODEL] = case.prediction()
        series = [
            (mark, flash, np.insert(line[:count].clip(0, 1), breaks, np.nan))
            for mark, line in lines.items()
            if line is not None
        ]
        title = group_name({key: value for key, value in case.labels.items() if key != "model"})
        shown.append(Panel(title, (0, count), (-0.04, 1.04), series))
    return gallery(shown, "Flash", "Probability", columns, height=1.5)


def comparison(ranking: pd.DataFrame) -> Figure:
    """Draw how much worse each model of one ranking predicts than the best."""
    figure, (axes,) = panels(height=0.9 + 0.22 * len(ranking))
    rows = np.arange(len(ranking))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(rows, ranking["low"], ranking["high"], color=BLUE)
    axes.plot(ranking["excess"], rows, "o", color=BLUE)
    axes.set_yticks(rows, ranking["model"])
    axes.set(xlabel=_EXCESS[ranking["ranked_by"].iloc[0]], ylim=(len(rows) - 0.5, -0.5))
    return figure


def recovery(matrix: pd.DataFrame) -> Figure:
    """Draw how often each model is chosen for people simulated from each."""
    names = list(matrix["simulated"])
    shares = matrix[names].to_numpy(float)
    figure, (axes,) = panels(height=min(3.2 + 0.3 * len(names), 10))
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Chosen model", ylabel="Simulated model")
    if len(names) <= 12:
        for (row, column), share in np.ndenumerate(shares):
            text, colour = (
                "–" if np.isnan(share) else f"{share:.0%}",
                "white" if share > 0.6 else INK,
            )
            axes.text(column, row, text, ha="center", va="center", color=colour)
    else:
        axes.tick_params(labelsize=7)
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.5)
        figure.colorbar(image, ax=axes, label="Share of simulated people", shrink=0.4)
    return figure


def steps(result: TrackingFit, models: Sequence[str]) -> Figure:
    """Draw the share of still flashes, and the distributions of step widths and heights."""
    figure, (still, widths, heights) = panels(columns=3, height=3.6)
    still.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    for name, colour, shape in zip(models, cycle(COLOURS), cycle(_SHAPES)):
        pairs = [slider_steps(case) for case in result.fitted(name)]
        real, simulated = zip(*pairs, strict=True)
        shares = [[each.still for each in side] for side in (real, simulated)]
        still.plot(*shares, shape, color=colour, markersize=4, alpha=0.7, label=name, clip_on=False)
        for axes, field in ((widths, "widths"), (heights, "heights")):
            if name == models[0]:
                _cumulative(axes, [getattr(each, field) for each in real], INK, 2.4)
            _cumulative(axes, [getattr(each, field) for each in simulated], colour, 1.2)
    still.plot([], [], color=INK, linewidth=2.4, label="real slider")
    still.set(
        xlim=(0, 1), ylim=(0, 1), xlabel="Real share of still flashes", ylabel="Simulated share"
    )
    widths.set(xlabel="Step width (flashes)", ylabel="Share of steps up to this", ylim=(0, 1.02))
    heights.set(xlabel="Step height (probability)", xlim=(0, None), ylim=(0, 1.02))
    widths.set_xlim(0.9, max(widths.get_xlim()[1], 5))
    log_scale(widths, "x")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _cumulative(axes: Axes, parts: Sequence[Floats], colour: str, width: float) -> None:
    values = np.concatenate(parts)
    if len(values):
        shares = np.linspace(0, 0.995, 200)
        quantiles = np.quantile(values, shares, method="inverted_cdf")
        axes.plot(quantiles, shares, color=colour, linewidth=width)
