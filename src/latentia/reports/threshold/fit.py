"""The report of `threshold fit`."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from latentia import __version__
from latentia.reports.gallery import MOST_PANELS, Panel, gallery
from latentia.reports.page import Chart, Page, Part, Section
from latentia.reports.style import BLUE, VERMILION, panels
from latentia.reports.threshold import panels as threshold_panels
from latentia.results import side_by_side
from latentia.threshold.result import Group, ThresholdFit

_MOST_VECTOR_PANELS = 12
_CURVES = {
    "flexible": "a flexible",
    "weibull": "a Weibull",
    "lognormal": "a log-normal",
    "normal": "a normal",
    "logistic": "a logistic",
}


def page(result: ThresholdFit) -> Page:
    """Lay out the estimates, the fits over the data, the checks and a methods paragraph."""
    unit = result.unit or "unit of the data"
    duration, time = f"Duration ({unit})", f"Time from onset ({unit})"
    chart = partial(_chart, result)
    sections = [Section(title or "Estimates", [table]) for title, table in result.overview()]
    if len(result.groups) > 1:
        caption = "Each group's medians, with 95% intervals where the method has them."
        forest = Chart("medians", caption, partial(_medians, result, unit))
        sections[0] = Section(sections[0].title, [*sections[0].parts, forest])
    parts: dict[str, list[Part]] = {
        "Responses": chart(
            threshold_panels.curve,
            duration,
            "Share of yes responses",
            "The fitted curve, lapses and guesses included, over responses grouped by duration.",
        )
        + chart(
            threshold_panels.sequence, "Trial", duration, "The trials in the order of the run."
        ),
        "Response times": chart(
            threshold_panels.times,
            duration,
            time,
            "Each response's time against its trial's duration. Absurd times are off the scale.",
        )
        + chart(
            threshold_panels.predicted_times,
            time,
            "Density",
            "The observed response times, and those that the fit predicts for the same trials.",
        ),
        "What the responses hide": chart(
            threshold_panels.distributions,
            f"Threshold or reaction time ({unit})",
            "Density",
            "The inferred distributions with 95% bands. Beyond the longest trial the threshold's "
            "shape is assumed. A nearly constant reaction time is a vertical line.",
        ),
        "Goodness of fit and drift": _checks(result)
        + chart(
            threshold_panels.drift,
            "Trial",
            "Observed less predicted (SE)",
            "Running means over a fifth of the trials. A line that stays outside the band shows "
            "learning or fatigue.",
        ),
        "Methods": [_methods(result)],
    }
    sections += [Section(title, content) for title, content in parts.items() if content]
    return Page("Threshold and reaction time", sections)


def _chart(
    result: ThresholdFit,
    panel: Callable[[Group], Panel | None],
    xlabel: str,
    ylabel: str,
    caption: str,
) -> list[Part]:
    drawn = [p for p in map(panel, result.groups[:MOST_PANELS]) if p is not None]
    if len(result.groups) > MOST_PANELS:
        caption += f" Only the first {MOST_PANELS} groups are drawn."
    columns = 3 if len(drawn) in (3, 5, 6, 9) else 4
    draw = partial(gallery, drawn, xlabel, ylabel, columns, 6.8 / columns)
    name = panel.__name__.replace("_", "-")
    return [Chart(name, caption, draw, dense=len(drawn) > _MOST_VECTOR_PANELS)] if drawn else []


def _checks(result: ThresholdFit) -> list[Part]:
    table = result.table("diagnostics").drop(columns="method", errors="ignore")
    if table.empty:
        return []
    flagged = table[table["note"] != ""]
    return [
        "A p value below 0.01 means that the model misdescribes the responses or the times. A "
        "drift is the correlation of the residuals with trial order. By chance alone, about one "
        f"check in a hundred is flagged; here {len(flagged)} of {len(table)} are.",
        *([flagged] if len(flagged) else []),
        side_by_side(table, digits=2),
    ]


def _medians(result: ThresholdFit, unit: str) -> Figure:
    groups = result.groups[:MOST_PANELS]
    shown = [("threshold_median", "threshold", BLUE)]
    if any(group.fit.estimates["reaction_median"].value > 0 for group in groups):
        shown.append(("reaction_median", "reaction time", VERMILION))
    figure, axes = panels(1, len(shown), height=0.9 + 0.15 * len(groups), sharey=True)
    rows = np.arange(len(groups))
    for plot, (quantity, words, colour) in zip(axes, shown, strict=True):
        value, low, high = np.transpose([group.fit.estimates[quantity][1:4] for group in groups])
        plot.hlines(rows, low, high, color=colour)
        plot.plot(value, rows, "o", color=colour, markersize=4)
        plot.set(xlabel=f"Median {words} ({unit})", ylim=(len(groups) - 0.4, -0.6))
        plot.grid(axis="x", alpha=0.3)
    names = [", ".join(group.labels.values())[-40:] for group in groups]
    axes[0].set_yticks(rows, names, size=8)
    return figure


def _methods(result: ThresholdFit) -> str:
    settings, groups = result.settings, result.groups
    opening = (
        f"We analysed {sum(g.trials.size for g in groups):,} trials with Latentia {__version__}"
    )
    opening += f", fitting each of {len(groups)} groups separately." if len(groups) > 1 else "."
    lag = f" A device lag of {settings['lag']:g} was taken off all times." * bool(settings["lag"])
    if settings["method"] == "two-step":
        return (
            f"{opening} Following Wang et al. (2022, doi:10.4236/jamp.2022.1011220), the median "
            "threshold was the maximum-likelihood estimate from the responses under a Weibull "
            "distribution with shape 2.5. Where times allowed, a constant reaction time and the "
            f"Weibull's shape were then estimated from them by maximum likelihood.{lag}"
        )
    timed = sum(group.timed_posterior is not None for group in groups)
    text = [opening]
    if timed:
        curve = settings["curve"] or "flexible"
        reaction = "a constant" if settings["reaction"] == "constant" else "a skewed random"
        text.append(
            "Extending the model of Wang et al. (2022, doi:10.4236/jamp.2022.1011220), a response "
            "was taken to occur when a random threshold fell short of the stimulus duration, at "
            f"that threshold plus {reaction} reaction time. Responses and times were fitted in one "
            f"likelihood, with {_CURVES[curve]} threshold distribution and a small share of stray "
            f"times.{lag}"
        )
        if any(np.isfinite(group.trials.window).any() for group in groups):
            text.append("Responses later than the response window were treated as censored.")
    if timed < len(groups):
        where = "Where there were no usable times, a" if timed else "A"
        curve = _CURVES[settings["curve"] or "weibull"].split(" ", 1)[1]
        text.append(f"{where} {curve} psychometric function was fitted to the responses.")
        if any(group.posterior and group.posterior.model.blocked for group in groups):
            text.append("Blocks of counts were beta-binomial, to allow for overdispersion.")
    guess, lapse = (
        "estimated" if settings[rate] is None else f"fixed at {settings[rate]:g}"
        for rate in ("guess_rate", "lapse_rate")
    )
    summary = "medians (means for a constant reaction time)"
    text.append(
        f"The guess rate was {guess} and the lapse rate was {lapse}; thresholds refer to the "
        "distribution with both removed. We report posterior "
        f"{summary if timed and settings['reaction'] == 'constant' else 'medians'} and central 95% "
        "credible intervals from Markov chain Monte Carlo, under Latentia's default priors."
    )
    if len(groups) > 1:
        text.append(
            "Population values and contrasts are random-effects means that weigh each person by "
            "their uncertainty."
        )
    return " ".join(text)
