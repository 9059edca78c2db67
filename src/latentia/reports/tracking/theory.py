"""The report of `tracking theory`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from latentia.reports.page import Chart, Page, Section
from latentia.reports.style import BLUE, GREY, VERMILION, log_scale, panels
from latentia.tracking.linear_theory.closed_forms import Geometric, Window
from latentia.tracking.linear_theory.theory import Theory

_METHODS = (
    "Method thesis uses Robinson's closed forms, which assume independent flashes and a memory "
    "shorter than a sub-problem. Method exact sums the expected error flash by flash for the kind "
    "of flashes chosen. After one step, detection and convergence are the times at which the mean "
    "response crosses the band, and the finite error allows for one shuffled population."
)
_ERRORS = (
    "Error against memory; dots mark the models in the table. A geometric model is placed at the "
    "window with the same noise, (1 + r) / (1 − r)."
)
_RESPONSES = "The mean response to one step; the convergence band is shaded."


def page(result: Theory) -> Page:
    """Lay out the models' errors against their memory, and their responses to a step."""
    tables = [part for title, table in result.overview() for part in (f"{title}:", table)]
    charts = [
        Chart("error-by-memory", _ERRORS, partial(error_curves, result)),
        Chart("step-response", _RESPONSES, partial(_responses, result)),
    ]
    sections = [Section("Models", [_METHODS, *tables]), Section("Figures", charts)]
    return Page("Probability tracking: the linear models", sections)


def error_curves(result: Theory) -> Figure:
    """Draw each problem's RMS error against the length of a model's memory."""
    analyses = [each for each in result.analyses if each.expectation]
    figure, axes = panels(1, len(analyses), 3.4, sharey=True)
    for plot, each in zip(axes, analyses, strict=True):
        assert each.expectation
        longest = 5 * max(each.exact[1][0].value, 4)
        sizes = np.unique(np.geomspace(max(1, longest / 40), longest, 24).round())
        families = ((Geometric.like_window, BLUE), (Window, VERMILION))
        for (family, colour), (best, mse) in zip(families, each.exact, strict=True):
            models = [family(size) for size in sizes]
            exact = [each.expectation.mse(model) for model in models]
            thesis = [model.mse(each.constants) for model in models]
            plot.plot(sizes, np.sqrt(exact), color=colour, label=f"{best.name}, exact")
            plot.plot(sizes, np.sqrt(thesis), "--", color=colour, label=f"{best.name}, thesis")
            plot.plot(1 / best.noise, np.sqrt(mse), "o", color=colour)
        log_scale(plot, "x")
        plot.set(title=f"{each.name.capitalize()} problem", xlabel="Memory (flashes)")
    axes[0].set_ylim(bottom=0)
    axes[0].set_ylabel("RMS error (probability)")
    axes[0].legend(loc="lower left", ncols=2)
    return figure


def _responses(result: Theory) -> Figure:
    figure, axes = panels(1, len(result.analyses))
    band = result.settings["band"]
    for plot, each in zip(axes, result.analyses, strict=True):
        flashes = np.linspace(0, each.length, 200)
        plot.axhspan(each.step - band, each.step + band, color=GREY, alpha=0.2, linewidth=0)
        for model in each.thesis:
            label = f"{model.parameter} {model.value:.3g}"
            plot.plot(flashes, each.step * (1 - model.left(flashes)), label=label)
        plot.set(title=f"{each.name.capitalize()} problem", xlabel="Flashes since the step")
        plot.legend(loc="lower right")
    axes[0].set_ylabel("Change in response (probability)")
    return figure
