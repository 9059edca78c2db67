"""A tracking fit as people read it: a headline and a few rounded tables."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from latentia.results import rounded, side_by_side

if TYPE_CHECKING:
    from latentia.tracking.fitting.result import TrackingFit

# Notes that a display shows with a star, or that would repeat on every row.
_ROUTINE = r"on the \w+ bound of its range(; )?|^(no limit|mean, given.*|fixed(; )?)"
_MOST_SHOWN = 4  # models whose parameters people see, best first


def leading(fit: "TrackingFit") -> list[str]:
    """Return the few best models, which displays show in detail."""
    return fit.models[:_MOST_SHOWN]


def parameters(fit: "TrackingFit", model: str) -> pd.DataFrame:
    """Return one model's estimates for display, one row a group."""
    rows = fit.estimates[fit.estimates["model"] == model]
    marked = side_by_side(rows.drop(columns="model"))
    for quantity, each in rows.groupby("quantity", sort=False):
        marked[quantity] += np.where(each["note"].str.contains("bound of"), "*", "")
    notes = rows["note"].str.replace(_ROUTINE, "", regex=True).to_numpy().reshape(len(marked), -1)
    return marked.assign(note=["; ".join(filter(None, dict.fromkeys(own))) for own in notes])


def headline(fit: "TrackingFit") -> str:
    best, count = fit.models[0], len(fit.groups)
    scores = fit.estimates.query("model == @best").groupby("quantity")["value"].mean()
    fitted = sum(1 for _ in fit.fitted(best))
    if not fitted:
        return f"No model could be fitted: {fit.estimates['note'].iloc[0]}."
    what = "the true probability" if fit.normative else "the slider"
    over = f", on average over {fitted} groups" if fitted > 1 else ""
    text = f"The {best} model follows {what} with a mean squared error of "
    text += rounded(scores["mse"])
    if not math.isnan(heldout := scores.get("heldout_mse", math.nan)):
        text += f" ({rounded(heldout)} on held-out data)"
    text += f"{over}."
    if len(fit.models) > 1 and not math.isnan((second := fit.ranking.iloc[1])["excess"]):
        verdict = "clearly" if second["low"] > 0 else "but not clearly"
        text += f" It is the best of {len(fit.models)}, {verdict} ahead of {second['model']}."
    if fitted < count:
        text += f" {count - fitted} of the {count} groups could not be fitted."
    return text


def overview(fit: "TrackingFit") -> Sequence[tuple[str, pd.DataFrame]]:
    blocks = []
    for name in leading(fit):
        table = parameters(fit, name)
        bound = table.map(lambda cell: cell.endswith("*")).any(axis=None)
        blocks.append((name + " (* on a bound of its range)" * bool(bound), table))
    if len(fit.groups) > 1:
        population = fit.table("population")
        blocks.append(("Across groups", population[population["model"].isin(leading(fit))]))
    if len(fit.models) > 1:
        blocks.append(("Models by held-out error", fit.ranking))
    return blocks
