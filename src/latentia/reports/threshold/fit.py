"""The report of `threshold fit`."""

from collections.abc import Callable
from functools import partial, update_wrapper

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from latentia.reports import population
from latentia.reports.gallery import MOST_PANELS, Panel, gallery
from latentia.reports.page import Chart, Page, Part, Section
from latentia.reports.style import COLOURS, log_scale, panels
from latentia.reports.threshold import methods
from latentia.reports.threshold import panels as threshold_panels
from latentia.results import side_by_side
from latentia.threshold.data.trials import Trials
from latentia.threshold.display import main_quantities
from latentia.threshold.estimation.study import ThresholdStudy
from latentia.threshold.model.landmarks import graded
from latentia.threshold.result import Group, ThresholdFit

_MOST_VECTOR_PANELS = 12
_MOST_CURVES = 40  # of single people, behind the population's


def page(result: ThresholdFit) -> Page:
    """Lay out the estimates, the fits over the data, the checks and a methods paragraph."""
    unit = result.unit or "unit of the data"
    duration, time = _stimulus_label(result), f"Time from onset ({unit})"
    chart, timed = partial(_chart, result), result.assumptions.axis == "duration"
    sections = [Section(title or "Estimates", [table]) for title, table in result.overview()]
    if len(result.groups) > 1:
        caption = "Each group's own estimates, with 95% intervals where the method has them."
        forest = Chart("medians", caption, partial(_medians, result))
        own = [Section(sections[0].title, [*sections[0].parts, forest])]
        own += [section for section in sections if section.title == "Notes"]
        sections = [*_study(result), *reversed(sections[len(own) :]), *own]

    def told(panel: Callable[..., Panel | None]) -> Callable[[Group], Panel | None]:
        return update_wrapper(partial(panel, known=result.assumptions), panel)

    parts: dict[str, list[Part]] = {
        "Responses": chart(
            told(threshold_panels.curve),
            duration,
            _share_label(result),
            "The fitted curve, lapses and guesses included, over responses grouped by stimulus.",
        )
        + chart(
            told(threshold_panels.sequence),
            "Trial",
            duration,
            "The trials in the order of the run.",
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
            "shape is assumed. A nearly constant reaction time is a vertical line. "
            + methods.REACTION_TIME,
        )
        * timed,
        "Goodness of fit and drift": _checks(result)
        + chart(
            threshold_panels.drift,
            "Trial",
            "Observed less predicted (SE)",
            "Running means over a fifth of the trials. A line that stays outside the band shows "
            "learning or fatigue.",
        ),
        "Methods": list(methods.paragraphs(result)),
    }
    sections += [Section(title, content) for title, content in parts.items() if content]
    return Page(
        "Threshold and reaction time" if timed else f"Threshold in {result.stimulus}", sections
    )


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
    flagged, checks = table[table["note"] != ""], table["quantity"].str.endswith(("_p", "_drift"))
    return [
        "A p value below 0.01 means that the model misdescribes the responses or the times. A "
        "drift is the correlation of the residuals with trial order. By chance alone, about one "
        f"check in a hundred is flagged; here {len(flagged)} of {checks.sum()} are. "
        "R-hat (r_hat) and the effective sample size (ess) describe the sampling of the medians.",
        *([flagged] if len(flagged) else []),
        side_by_side(table, digits=3),
    ]


def _study(result: ThresholdFit) -> list[Section]:
    study = result.study
    if not study.has_values:
        return []
    curves = partial(_curves, result, study) if study.scale else None
    caption = (
        "Curves are each condition's typical person, with 95% bands, over people's own. "
        * bool(curves)
    )
    draw = partial(population.study_figure, study.fitted, result.table(), _titles(result), curves)
    return [Section("The study", [Chart("study", caption + population.CAPTION, draw)])]


def _curves(result: ThresholdFit, study: ThresholdStudy, axes: Axes) -> None:
    known = result.assumptions
    typical = [study.typical(index).thinned(400) for index in range(len(study.fitted.conditions))]
    tested = graded(Trials.joined(group.trials for group in result.groups), known.axis).stimulus
    low, high = np.quantile(tested, [0.005, 0.995])
    # Adaptive runs open with a few trials far from the curves.
    ends = np.array([[np.median(each.threshold_at(p)) for p in (0.003, 0.997)] for each in typical])
    margin = 0.35 * np.ptp(np.log(ends) if known.axis == "log" else ends)
    if known.axis == "log":
        x = np.geomspace(
            max(low, ends.min() / np.exp(margin)), min(high, ends.max() * np.exp(margin)), 120
        )
        log_scale(axes, "x")
    else:
        x = np.linspace(max(low, ends.min() - margin), min(high, ends.max() + margin), 120)
    for index, (condition, posterior) in enumerate(
        zip(study.fitted.conditions, typical, strict=True)
    ):
        colour = population.colour_of(index)
        own = [g.posterior for g in result.groups if condition.items() <= g.labels.items()]
        for person in [each for each in own if each][:_MOST_CURVES]:
            axes.plot(
                x,
                person.thinned(30).chance_of_yes(x).mean(axis=0),
                color=colour,
                linewidth=0.5,
                alpha=0.3,
            )
        below, middle, above = np.quantile(posterior.chance_of_yes(x), [0.025, 0.5, 0.975], axis=0)
        axes.fill_between(x, below, above, color=colour, alpha=0.25, linewidth=0)
        axes.plot(
            x,
            middle,
            color=colour,
            linewidth=2.2,
            label=population.condition_name(condition),
            zorder=3,
        )
    axes.set(xlabel=_stimulus_label(result), ylabel=_share_label(result), xlim=x[[0, -1]])
    axes.set_ylim(max((known.guess_rate or 0) * known.forced_choice - 0.1, -0.02), 1.02)
    if len(typical) > 1:
        axes.legend(
            title=", ".join(study.fitted.conditions[0]),
            loc="upper right" if study.falling else "upper left",
        )


def _medians(result: ThresholdFit) -> Figure:
    groups = result.groups[:MOST_PANELS]
    titles = _titles(result)
    shown = [n for n in titles if any(not np.isnan(g.fit.estimates[n].value) for g in groups)]
    figure, axes = panels(1, len(shown) or 1, height=0.9 + 0.15 * len(groups), sharey=True)
    rows = np.arange(len(groups))
    for plot, quantity, colour in zip(axes, shown, COLOURS, strict=False):
        value, low, high = np.transpose([group.fit.estimates[quantity][1:4] for group in groups])
        plot.hlines(rows, low, high, color=colour)
        plot.plot(value, rows, "o", color=colour, markersize=4)
        plot.set(xlabel=titles[quantity], ylim=(len(groups) - 0.4, -0.6))
        plot.grid(axis="x", alpha=0.3)
    names = [", ".join(group.labels.values())[-40:] for group in groups]
    axes[0].set_yticks(rows, names, size=8)
    return figure


def _titles(result: ThresholdFit) -> dict[str, str]:
    brief = {"point of subjective equality": "PSE", "just-noticeable difference": "JND"}
    titles = {}
    for name, words in main_quantities(result).items():
        for long, short in brief.items():
            words = words.replace(long, short)
        titles[name] = _with_unit(words, result.unit)
    return titles


def _stimulus_label(result: ThresholdFit) -> str:
    return _with_unit(
        result.stimulus + " plus persistence" * bool(result.settings["persistence"]), result.unit
    )


def _share_label(result: ThresholdFit) -> str:
    return "Share correct" if result.assumptions.forced_choice else "Share of yes responses"


def _with_unit(words: str, unit: str) -> str:
    return words[:1].upper() + words[1:] + f" ({unit})" * bool(unit)
