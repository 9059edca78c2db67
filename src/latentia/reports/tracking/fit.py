"""The report of `tracking fit`."""

from functools import partial

import pandas as pd

from latentia.reports.page import Chart, Page, Part, Section
from latentia.reports.tracking import fit_figures as figures
from latentia.reports.tracking.study import study_sections
from latentia.tracking.fitting import summary, tables
from latentia.tracking.fitting.result import TrackingFit

_FEW_GROUPS = 12  # more panels than this would push everything else far down the page


def page(result: TrackingFit) -> Page:
    """Lay out the fitted models; the best one is shown in most detail."""
    best = result.models[0]
    sections = [_estimates(result)]
    if result.fitted(best):
        if summary.has_reliability(result):
            sections.append(_reliability(result))
        if len(result.models) > 1:
            sections += [_comparison(result), *_recovery(result)]
        if result.settings["target"] == "estimate":
            sections += [_steps(result), *_errors(result, best)]
        sections += _ties(result, best)
        place = len(sections) if len(result.groups) > _FEW_GROUPS else 0
        sections.insert(place, _traces(result, best))
        sections[:0] = _study(result, best)
    return Page("Observer models", sections)


def _study(result: TrackingFit, best: str) -> list[Section]:
    evidence = (
        f"Each group entered through its own estimates under the {best} model, as a split "
        "normal likelihood that matches both ends of their cluster-robust profile intervals."
    )
    titles = {name: name.replace("_", " ").capitalize() for name in summary.main_parameters(result)}
    own = result.estimates[result.estimates["model"] == best]
    return study_sections(result.study(), own, titles, evidence)


def _traces(result: TrackingFit, best: str) -> Section:
    caption = f"The {best} model runs free: it sees the outcomes and never the responses. "
    if result.settings["cross_validate"]:
        caption += "Each part is predicted by a fit that held it out. "
    caption += "Each panel shows the start of a group's data, and a gap separates runs."
    draw = partial(figures.traces, result, best)
    chart = Chart("model-against-person", caption, draw, dense=len(result.groups) > _FEW_GROUPS)
    against = "probability" if result.settings["target"] == "probability" else "person"
    return Section(f"Model against {against}", [chart])


def _estimates(result: TrackingFit) -> Section:
    parts: list[Part] = [
        "Brackets hold 95% intervals, which allow for errors that persist from flash to flash and "
        "for differences between sessions. A question mark means that the data do not determine a "
        "value: its interval runs to an end of the range that was searched. A star marks a value "
        "on such an end.",
        "mse is the mean squared error of the free-running model, on a scale from 0 to 1, and "
        "heldout_mse is the same for data that the fit has not seen. A log likelihood is of each "
        "response given the one before, so it cannot be compared with them.",
    ]
    for name in summary.leading(result):
        parameters = result.definitions[name].parameters
        meanings = [(p.name, p.meaning, f"{p.low:g} to {p.high:g}") for p in parameters if p.free]
        parts.append(f"The {name} model:")
        if meanings:
            parts.append(pd.DataFrame(meanings, columns=["parameter", "meaning", "range"]))
        parts.append(summary.parameters(result, name))
    if len(result.models) > len(summary.leading(result)):
        parts.append("The other models' parameters are in the output of --format csv.")
    return Section("Parameters", parts)


def _reliability(result: TrackingFit) -> Section:
    text = (
        "Each person was fitted twice, to the odd and to the even sessions, or to the two halves "
        "of a single session. The value is Spearman's correlation between the two, across people. "
        "It is low if the parameter is poorly measured, or if people hardly differ in it. The "
        "estimates above use twice as much data, and so are somewhat more reliable."
    )
    return Section("Reliability", [text, result.reliability(summary.leading(result))])


def _comparison(result: TrackingFit) -> Section:
    over = "subjects" if len(result.groups) > 1 else "held-out parts"
    parts: list[Part] = []
    if result.settings["target"] != "choice":
        parts.append(
            "A model with a gain, an offset and limits can follow how a person uses the slider, "
            "which favours it over a direct one whatever its belief. To compare beliefs, give them "
            "the same rule. Models with a likelihood are ranked among themselves by it, and only "
            "the best of them is compared with the others by its error."
        )
    for place, (score, rows) in enumerate(result.ranking.groupby("ranked_by", sort=False)):
        caption = f"The models by {score}, with 95% intervals over {over}."
        name = "comparison-by-likelihood" if place else "comparison"
        parts += [Chart(name, caption, partial(figures.comparison, rows)), rows]
    if result.ranking["frequency"].notna().any():
        parts.append(
            "People may differ in their model. frequency is the estimated share of people for whom "
            "each holds. protected_exceedance is the probability that it is the commonest, "
            "allowing for the chance that all are equally common."
        )
    parts += ["Each group's best model, and the runner-up's excess:", result.table("winners")]
    return Section("Comparison", parts)


def _recovery(result: TrackingFit) -> list[Section]:
    if result.settings["target"] == "probability" or result.settings["recovery"] == 0:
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
    # Only a random rule can move like a person, so the best one is shown even if it ranks low.
    holds = [name for name in result.models if result.definitions[name].random]
    names = [n for n in dict.fromkeys(summary.leading(result) + holds[:1]) if result.fitted(n)]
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
    errors = tables.errors(result, [best])
    text = (
        "Against the true probability, subject_mse = model_mse + mse + cross_term (Robinson's "
        "equation 4.60). The correlation (4.61) is near 0 if the model holds all of the "
        "person's error that depends on the flashes."
    )
    known = errors["model_mse"].notna().any()
    return [Section("Where the error comes from", [text, errors])] if known else []


def _ties(result: TrackingFit, best: str) -> list[Section]:
    if not any(c.fit.ties is not None and len(c.fit.ties) > 1 for c in result.fitted(best)):
        return []
    text = (
        "Each group's fit, and then the best points on the search grid whose error is within 1% "
        "of it. The data hardly choose among them; Robinson preferred the one with the smallest "
        "correlation."
    )
    return [Section("Near-ties", [text, tables.ties(result, [best])])]
