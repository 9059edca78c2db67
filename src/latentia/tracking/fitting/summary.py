"""A tracking fit as people read it: a headline and a few rounded tables."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from latentia.results import rounded, side_by_side
from latentia.tracking.fitting.comparison import LIKELIHOOD
from latentia.tracking.fitting.estimation import UNDETERMINED
from latentia.tracking.fitting.reliability import FEWEST_PEOPLE, condition_of
lazy from latentia.tracking.fitting.result import TrackingFit

MARKS = {"*": "on a bound of its range", "?": UNDETERMINED}

# Notes that a display shows with a mark, or that would repeat on every row.
_ROUTINE = re.compile(rf"on the \w+ bound of|{UNDETERMINED}|no limit|mean, given|fixed")
_MOST_SHOWN = 4  # models in a display, and parameters in a headline
_TARGETS = {
    "estimate": ("follows", "the slider"),
    "choice": ("predicts", "the choices"),
    "probability": ("follows", "the true probability"),
}


def leading(fit: TrackingFit) -> list[str]:
    """Return the few best models, which displays show in detail."""
    return fit.models[:_MOST_SHOWN]


def main_parameters(fit: TrackingFit) -> list[str]:
    """Return the best model's first few free parameters, for a study's headline and figure."""
    return [p.name for p in fit.definitions[fit.models[0]].parameters if p.free][:_MOST_SHOWN]


def parameters(fit: TrackingFit, model: str) -> pd.DataFrame:
    """Return one model's estimates for display, one row a group."""
    rows = fit.estimates[fit.estimates["model"] == model]
    marked = side_by_side(rows.drop(columns="model"))
    for quantity, each in rows.groupby("quantity", sort=False):
        cases = [each["note"].str.contains(text) for text in (UNDETERMINED, "bound of")]
        marked[quantity] += np.select(cases, ["?", "*"], "")
    notes = [
        [part for note in own for part in note.split("; ") if part and not _ROUTINE.match(part)]
        for own in rows["note"].to_numpy().reshape(len(marked), -1)
    ]
    return marked.assign(note=["; ".join(dict.fromkeys(own)) for own in notes])


def has_reliability(fit: TrackingFit) -> bool:
    """Tell whether some condition has enough people for a split-half correlation."""
    sizes = Counter(
        tuple(condition_of(case, fit.covariates).items()) for case in fit.fitted(fit.models[0])
    )
    return (
        max(sizes.values(), default=0) >= FEWEST_PEOPLE and fit.settings["target"] != "probability"
    )


def headline(fit: TrackingFit) -> str:
    """State any effects, and say how well the best model describes the responses."""
    best, count = fit.models[0], len(fit.groups)
    verb, what = _TARGETS[fit.settings["target"]]
    fits = [case.fit for case in fit.fitted(best)]
    if not fits:
        return f"No model could be fitted: {fit.estimates['note'].iloc[0]}."
    scores = fit.estimates.query("model == @best").groupby("quantity")["value"].mean()
    baseline = sum(each.baseline for each in fits) / len(fits)
    failures = sum(not each.beats_mean for each in fits)
    over = f", on average over {len(fits)} groups" if len(fits) > 1 else ""
    of_choices = fit.settings["target"] == "choice"
    score, label = ("log_likelihood", "log likelihood") if of_choices else ("mse", "squared error")
    figure = f"a mean {label} of {rounded(scores[score])}"
    if not math.isnan(heldout := scores.get(f"heldout_{score}", math.nan)):
        figure += f" ({rounded(heldout)} on held-out data)"
    sign = -1 if of_choices else 1
    if np.fmax(sign * scores[score], sign * heldout) >= sign * baseline or failures == len(fits):
        text = f"The {best} model describes {what} no better than a constant does: it has {figure}"
        text += f"{over}, and a constant has {rounded(baseline)}."
    else:
        text = f"The {best} model {verb} {what} with {figure}{over}."
        text += f" A constant would have {rounded(baseline)}."
        if failures:
            text += f" For {failures} of the groups it does no better than a constant."
    if len(fit.models) > 1 and not math.isnan((second := fit.ranking.iloc[1])["excess"]):
        by = "likelihood" if second["ranked_by"] == LIKELIHOOD else "error"
        verdict = "clearly" if second["low"] > 0 else "but not clearly"
        text += f" By held-out {by} it is the best of {len(fit.models)}, {verdict} ahead of "
        text += f"{second['model']}."
    if len(fits) < count:
        text += f" {count - len(fits)} of the {count} groups could not be fitted."
    names = {name: f"the {name.replace('_', ' ')}" for name in main_parameters(fit)}
    return f"{fit.study().effects_in_words(names)} {text}".strip()


def overview(fit: TrackingFit) -> Sequence[tuple[str, pd.DataFrame]]:
    """Return each leading model's estimates, then what holds across people and models."""
    blocks = []
    for name in leading(fit):
        table = parameters(fit, name)
        cells = table[list(fit.groups[0].fits[name].estimates)].to_numpy().ravel()
        used = [f"{m} {text}" for m, text in MARKS.items() if any(c.endswith(m) for c in cells)]
        blocks.append((name + (f" ({'; '.join(used)})" if used else ""), table))
    if study := fit.study().fit:
        named = f" ({fit.models[0]})" * (len(fit.models) > 1)
        blocks += [(title + named, table) for title, table in study.overview()]
    if has_reliability(fit):
        title = "Reliability: the rank correlation between halves of each person's data"
        blocks.append((title, fit.reliability(leading(fit))))
    if len(fit.models) > 1:
        blocks.append(("Models by their held-out scores", fit.ranking))
    return blocks
