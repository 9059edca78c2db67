"""Drawing one of a report's figures in a notebook, or on the user's own axes."""

from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes

from latentia.errors import require, require_choice
from latentia.reports import page_of
from latentia.reports.style import RC, Canvas, drawing_on
from latentia.results import Result


def figure_names(result: Result) -> list[str]:
    """Return the name of each figure in a result's report."""
    return [chart.name for chart in page_of(result).charts()]


def plot(result: Result, name: str | None, ax: Axes | Sequence[Axes] | None) -> Axes | list[Axes]:
    """See `Result.plot`."""
    charts = {chart.name: chart for chart in page_of(result).charts()}
    require(charts, "This result has no figure.")
    require_choice("figure", name or next(iter(charts)), charts)
    canvas = Canvas([] if ax is None else list(np.ravel(np.array(ax, object))))
    with rc_context(RC), drawing_on(canvas):
        charts[name or next(iter(charts))].draw()
    axes = canvas.axes()
    return axes[0] if len(axes) == 1 else axes
