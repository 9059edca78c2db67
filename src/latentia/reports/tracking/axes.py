"""Drawing on the user's own axes, or on a new figure."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from latentia.reports.style import panels


def figure_and_axes(ax: Axes | None, height: float = 3.0) -> tuple[Figure, Axes]:
    """Return the given axes with their figure, or else a page-wide figure with one set."""
    if ax is None:
        figure, (ax,) = panels(height=height)
        return figure, ax
    root = ax.figure.figure
    assert isinstance(root, Figure)
    return root, ax
