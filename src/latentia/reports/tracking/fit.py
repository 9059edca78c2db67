"""The report of `tracking fit`."""

from functools import partial

import pandas as pd

from latentia.reports.page import Chart, Page, Section
from latentia.reports.tracking import fit_figures as figures
from latentia.tracking.fitting import summary, tables
from latentia.tracking.fitting.result import TrackingFit

_Parts = list[str | pd.DataFrame | Chart]


def page(result: TrackingFit) -> Page:
    """Lay out the fitted models; the best one is shown in most detail."""
    best = result.models[0]
    sections = [_estimates(result)]
    if any(result.fitted(best)):
        if len(result.models) > 1:
            sections += [_comparison(result), *_recovery(result)]
        if not result.normative:
            sections.append(_steps(result))
        sections += _errors(result, best)
        # Many people's panels would push everything else far down the page.
        sections.insert(len(sections) if len(result.groups) > 12 else 0, _traces(result, best))
    return Page("Observer models", sections)


def _traces(result: TrackingFit, best: str) -> Section:
    caption = (
        f"The {best} model runs free: it sees the outcomes and never the slider. Each panel shows "
        "the start of a group's data; a gap separates runs."
    )
    draw = partial(figures.traces, result, best)
    chart = Chart("model-against-person", caption, draw, dense=len(result.groups) > 12)
    return Section(f"Model against {'probability' if result.normative else 'person'}", [chart])


def _estimates(result: TrackingFit) -> Section:
    parts: _Parts = [
        "mse is the mean squared error of the free-running model, on a scale from 0 to 1; "
        "heldout_mse is the same for data that the fit has not seen. A log likelihood is of each "
        "estimate given the one before, so it cannot be compared with them. Brackets hold 95% "
        "intervals. A star marks a value on a bound of its range: the best may lie beyond it."
    ]
    if len(result.groups) > 1:
        population = result.table("population")
        parts += [
            "Across groups: the mean with its 95% interval, and the median.",
            population[population["model"].isin(summary.leading(result))],
        ]
    for name in summary.leading(result):
        parts += [f"The {name} model:", summary.parameters(result, name)]
    if len(result.models) > len(summary.leading(result)):
        parts.append("The other models' parameters are in the output of --format csv.")
    return Section("Parameters", parts)


def _comparison(result: TrackingFit) -> Section:
    over = "subjects" if len(result.groups) > 1 else "held-out parts"
    caption = f"Each model's held-out error above the best one's, with 95% intervals over {over}."
    return Section(
        "Comparison",
        [
            "A model with a gain, an offset and limits can follow how a person uses the slider, "
            "which favours it over a direct one whatever its belief. To compare beliefs, give them "
            "the same rule.",
            Chart("comparison", caption, partial(figures.comparison, result.table("comparison"))),
            result.table("comparison"),
            "Each group's best model, and the runner-up's excess over held-out parts:",
            result.table("winners"),
        ],
    )


def _recovery(result: TrackingFit) -> list[Section]:
    if result.normative or result.settings["recovery"] == 0:
        return []
    matrix = result.table("recovery")
    caption = (
        f"Each row is up to {matrix['n'].max()} people simulated from one fitted model, on the "
        "same outcomes. Cells give the share for whom each model predicts a held-out third best."
    )
    advice = (
        "Where the diagonal is weak, these data cannot tell the models apart, and winning the "
        "comparison says little about how a person thinks."
    )
    chart = Chart("recovery", caption, partial(figures.recovery, matrix))
    return [Section("Model recovery", [chart, advice])]


def _steps(result: TrackingFit) -> Section:
    # Only a hold can look like a real staircase, so the best one is shown even if it ranks low.
    holds = [name for name in result.models if name.endswith("stochastic-hold")]
    names = [n for n in dict.fromkeys(summary.leading(result) + holds[:1]) if any(result.fitted(n))]
    caption = (
        "Real steps against those of each model, simulated on the same outcomes and slider. A "
        "model can have a small error and still move far more often than the person."
    )
    chart = Chart("steps", caption, partial(figures.steps, result, names))
    legend = (
        "The share of flashes with no move, and the median width (flashes) and height of steps:"
    )
    return Section("Steps", [chart, legend, tables.steps(result, names)])


def _errors(result: TrackingFit, best: str) -> list[Section]:
    sections = []
    errors = tables.errors(result, [best])
    if errors["model_mse"].notna().any():
        text = (
            "Against the true probability, subject_mse = model_mse + mse + cross_term (Robinson's "
            "equation 4.60). The correlation (4.61) is near 0 if the model holds all of the "
            "person's error that depends on the flashes."
        )
        sections.append(Section("Where the error comes from", [text, errors]))
    ties = tables.ties(result, [best])
    if len(ties) > len(errors):
        text = (
            "The best points on the search grid whose error is within 1% of its lowest. The data "
            "hardly choose among them; Robinson preferred the one with the smallest correlation."
        )
        sections.append(Section("Near-ties", [text, ties]))
    return sections
