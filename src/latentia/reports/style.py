"""The look that all figures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
lazy from matplotlib import pyplot

from latentia.errors import require

# Okabe and Ito's colours, which people with colour-vision deficiencies can tell apart.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, INK, GREY = "#CC79A7", "#56B4E9", "#222222", "#8C8C8C"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY)

WIDTH = 9.6  # inches

RC: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "latentia",
    "text.parse_math": False,  # a subject called $x$ stays text
}


class Canvas:
    """Where a figure goes when it is plotted for a user: on their axes, or else through pyplot."""

    def __init__(self, given: list[Axes]) -> None:
        self._given = given
        self._made: Any = None

    def panels(
        self, rows: int, columns: int, height: float, options: dict[str, Any]
    ) -> tuple[Figure, list[Axes]]:
        """Return the given axes if there is one for each panel, or else divide the only one."""
        if len(self._given) == rows * columns:
            return self._given[0].figure, self._given  # type: ignore[return-value]
        require(
            len(self._given) < 2,
            f"This figure has {rows * columns} panels. Give one Axes, or one for each.",
        )
        if self._given:
            parent, place = self._given[0].figure, self._given[0].get_subplotspec()
            require(place, "This figure has several panels. Give an Axes that `subplots` made.")
            self._given[0].remove()
            self._made = parent.add_subfigure(place)  # type: ignore[arg-type]
        else:
            self._made = pyplot.figure(figsize=(WIDTH, height * rows), layout="constrained")
        return self._made, list(self._made.subplots(rows, columns, squeeze=False, **options).flat)

    def axes(self) -> list[Axes]:
        """Return the axes that were drawn on."""
        return [each for each in (self._made.axes if self._made else self._given) if each.figure]


_CANVAS: ContextVar[Canvas | None] = ContextVar("canvas", default=None)


@contextmanager
def drawing_on(canvas: Canvas) -> Iterator[None]:
    """Make `panels` draw on this canvas, so that no figure needs to know where it goes."""
    token = _CANVAS.set(canvas)
    try:
        yield
    finally:
        _CANVAS.reset(token)


def is_for_a_user() -> bool:
    """Whether the figure being drawn will be handed over, and so needs ordinary axes."""
    return _CANVAS.get() is not None


def panels(
    rows: int = 1, columns: int = 1, height: float = 3.0, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Return a page-wide figure and its axes; `height` is that of one row, in inches."""
    if canvas := _CANVAS.get():
        return canvas.panels(rows, columns, height, options)
    figure = Figure(figsize=(WIDTH, height * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def log_scale(axes: Axes, which: str) -> None:
    """Make the `x` axis, the `y` axis or both (`xy`) logarithmic, with plain numbers."""
    for name in which:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())
