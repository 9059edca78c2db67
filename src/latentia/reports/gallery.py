"""Small multiples: one panel a person, for any number of people.

Matplotlib spends tens of milliseconds on each set of axes, so all panels are drawn into one, with
one collection for each kind of mark.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from latentia.arrays import Floats
from latentia.reports.style import GREY, WIDTH, is_for_a_user, log_scale
from latentia.reports.style import panels as new_panels

MOST_PANELS = 120  # beyond this a page of panels is no longer read; tables hold every group

# Margins around each panel and the whole figure, in inches.
_LEFT, _RIGHT, _ABOVE, _BELOW, _EDGE = 0.45, 0.14, 0.24, 0.24, 0.3
_TICK = 0.035


@dataclass(frozen=True)
class Mark:
    """How a series looks; its label goes in the legend. `size` is a line's or a marker's width."""

    kind: Literal["line", "points", "band"]
    label: str
    colour: str
    size: float = 1.2
    marker: str = "o"
    opacity: float = 1.0


@dataclass(frozen=True)
class Panel:
    """A titled plot. A series is a mark with x and y; a band's y is the pair (low, high)."""

    title: str
    xlim: tuple[float, float]
    ylim: tuple[float, float]
    series: Sequence[tuple[Mark, ArrayLike, ArrayLike]]
    log_x: bool = False


def gallery(
    panels: Sequence[Panel], xlabel: str, ylabel: str, columns: int = 4, height: float = 1.7
) -> Figure:
    """Draw the first `MOST_PANELS` panels in rows that are `height` inches tall."""
    shown = panels[:MOST_PANELS]
    columns = min(columns, len(shown))
    height *= 2 if len(shown) <= 2 else 1
    if is_for_a_user():
        return _on_axes(shown, xlabel, ylabel, columns, height + 0.5)
    total = ceil(len(shown) / columns) * height + 2 * _EDGE
    width = (WIDTH - _EDGE) / columns
    figure = Figure(figsize=(WIDTH, total))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, total))
    axes.set_axis_off()

    shapes: dict[Mark, list[Floats]] = defaultdict(list)
    rules = []
    size = np.array([width - _LEFT - _RIGHT, height - _ABOVE - _BELOW])
    for index, panel in enumerate(shown):
        row, column = divmod(index, columns)
        corner = np.array(
            [_EDGE + column * width + _LEFT, total - _EDGE - (row + 1) * height + _BELOW]
        )
        rules += _frame(axes, panel, corner, size)
        for mark, x, y in panel.series:
            shapes[mark].append(corner + size * _fractions(panel, mark, x, y))
    axes.add_collection(LineCollection(rules, colors=GREY, linewidths=0.6), autolim=False)
    for order, (mark, parts) in enumerate(shapes.items()):
        _draw(axes, mark, parts, order)

    if len(panels) > len(shown):
        xlabel += f" (the first {len(shown)} of {len(panels)} groups)"
    axes.text((WIDTH + _EDGE) / 2, 0.1, xlabel, ha="center")
    axes.text(0.1, max(total / 2, total - 2.5), ylabel, rotation=90, va="center")
    axes.legend(loc="upper right", ncols=6, borderaxespad=0.1)
    return figure


def _on_axes(
    shown: Sequence[Panel], xlabel: str, ylabel: str, columns: int, height: float
) -> Figure:
    """Draw each panel on axes of its own, in the data's coordinates."""
    figure, grid = new_panels(ceil(len(shown) / columns), columns, height)
    for axes, panel in zip(grid, shown, strict=False):
        for order, (mark, x, y) in enumerate(panel.series):
            _draw(axes, mark, [_outline(mark, x, y)], order)
        if panel.log_x:
            log_scale(axes, "x")
        axes.set(title=panel.title, xlim=panel.xlim, ylim=panel.ylim, xlabel=xlabel, ylabel=ylabel)
    for unused in grid[len(shown) :]:
        unused.remove()
    grid[0].legend(fontsize="small")
    return figure


def _outline(mark: Mark, x: ArrayLike, y: ArrayLike) -> Floats:
    across, up = np.asarray(x, float), np.asarray(y, float)
    if mark.kind == "band":
        across, up = np.r_[across, across[::-1]], np.r_[up[0], up[1][::-1]]
    return np.column_stack([across, up])


def _fractions(panel: Panel, mark: Mark, x: ArrayLike, y: ArrayLike) -> Floats:
    """Place a series within its panel, from 0 to 1; what lies outside is not drawn."""
    across, up = _outline(mark, x, y).T
    low, high = np.array([panel.xlim, panel.ylim], float).T
    if panel.log_x:
        across, low[0], high[0] = np.log(across), np.log(low[0]), np.log(high[0])
    place = (np.column_stack([across, up]) - low) / (high - low)
    if mark.kind == "band":
        return place.clip(0, 1)
    return np.where(np.abs(place - 0.5) <= 0.5 + 1e-9, place, np.nan)


def _frame(
    axes: Axes, panel: Panel, corner: Floats, size: Floats
) -> list[list[tuple[float, float]]]:
    """Write a panel's title and tick labels, and return the lines of its axes."""
    (left, bottom), (right, top) = corner, corner + size
    longest = int(size[0] * 15)
    title = panel.title if len(panel.title) <= longest else f"…{panel.title[-longest:]}"
    axes.text(left, top + 0.05, title, size=8)
    rules = [[(left, top), (left, bottom), (right, bottom)]]
    for fraction, label in (_log_ticks if panel.log_x else _ticks)(panel.xlim, size[0] * 1.3):
        x = left + fraction * size[0]
        rules.append([(x, bottom), (x, bottom - _TICK)])
        axes.text(x, bottom - 0.14, label, size=7, ha="center")
    for fraction, label in _ticks(panel.ylim, size[1] * 1.6):
        y = bottom + fraction * size[1]
        rules.append([(left, y), (left - _TICK, y)])
        axes.text(left - 0.06, y - 0.035, label, size=7, ha="right")
    return rules


def _ticks(limits: tuple[float, float], gaps: float) -> list[tuple[float, str]]:
    low, high = limits
    values = MaxNLocator(round(gaps) + 1, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [((v - low) / (high - low), f"{v:g}") for v in values if low <= v <= high]


def _log_ticks(limits: tuple[float, float], gaps: float) -> list[tuple[float, str]]:
    low, high = np.log10(limits)
    steps = (1, 2, 5) if 2 * (high - low) < gaps else (1, 3) if high - low < gaps else (1,)
    values = [s * 10.0**power for power in range(floor(low), ceil(high)) for s in steps]
    places = ((np.log10(value) - low) / (high - low) for value in values)
    return [(p, f"{value:g}") for p, value in zip(places, values, strict=True) if 0 <= p <= 1]


def _draw(axes: Axes, mark: Mark, parts: list[Floats], order: int) -> None:
    look: dict[str, Any] = {
        "color": mark.colour,
        "label": mark.label,
        "alpha": mark.opacity,
        "zorder": 3 + order,
    }
    if mark.kind == "band":
        axes.add_collection(PolyCollection(parts, linewidths=0, **look), autolim=False)
    elif mark.kind == "line":
        axes.add_collection(LineCollection(parts, linewidths=mark.size, **look), autolim=False)
    else:
        x, y = np.concatenate(parts).T
        axes.plot(x, y, mark.marker, markersize=mark.size, markeredgewidth=0, **look)
