"""Scores as people read them: a headline and a few rounded tables."""

import math
from collections.abc import Sequence

import pandas as pd

from latentia.results import side_by_side
from latentia.tracking.scoring.learning_rate import OFFSET
from latentia.tracking.scoring.step_measures import MEASURES
lazy from latentia.tracking.scoring.result import Scores

MAIN_MEASURES = {
    "detection_restricted_mean": "the wait for detection",
    "convergence_restricted_mean": "the wait for convergence",
    "rmse": "the RMS error",
    "efficiency": "efficiency",
}

_SHOWN_OFFSETS = (0, 1, 2, 3, 4, 6, 8, 12, 20)


def headline(scores: Scores) -> str:
    """State any effects, and how the typical person followed the steps."""
    mean, count = _typical(scores), len(scores.groups)
    if math.isnan(mean["rmse"]):
        return f"No step could be scored: {scores.measures['note'].iloc[MEASURES.index('rmse')]}."
    what = "subjects" if scores.conditions.max() == 0 else "groups"
    opening = f"Across {count:,} {what}, the typical" if count > 1 else "The"
    clauses = []
    for event, verb in (("detection", "moved towards"), ("convergence", "reached")):
        if not math.isnan(missed := mean[f"no_{event}"]):
            wait = "" if math.isnan(mean[event]) else f" (after {mean[event]:.1f} flashes)"
            clauses.append(f"{verb} the new probability on {1 - missed:.0%} of steps{wait}")
    sentence = f"{opening} slider {' and '.join(clauses)}. " if clauses else ""
    sentence += f"The RMS error per step was {mean['rmse']:.3f}."
    if not math.isnan(efficiency := mean.get("efficiency", math.nan)):
        sentence += f" Efficiency against the ideal observer was {efficiency:.0%}."
    return f"{scores.study.effects_in_words(MAIN_MEASURES)} {sentence}".strip()


def _typical(scores: Scores) -> pd.Series:
    """Return the population's values, averaged over conditions, or else means over all steps."""
    own = scores.comparable
    steps = own["n"].where(own["value"].notna(), 0)
    sums = (
        pd.DataFrame({"total": own["value"] * steps, "steps": steps}).groupby(own["quantity"]).sum()
    )
    typical = scores.table("population").groupby("quantity")["value"].mean(skipna=False)
    return typical.reindex(sums.index).fillna(sums["total"] / sums["steps"])


def overview(scores: Scores) -> Sequence[tuple[str, pd.DataFrame]]:
    """Return each group's scores, then the study's tables and the learning rate."""
    of_study = scores.study.overview()
    return [*own_tables(scores), *of_study, *_learning(scores)]


def own_tables(scores: Scores) -> list[tuple[str, pd.DataFrame]]:
    """Return one group's scores in full, or several groups' side by side."""
    tables = {"Measures": scores.measures, "Counting the steps that ran out": scores.survival}
    if scores.ideal_options.ideal != "none":
        tables["Against the ideal observer"] = scores.efficiency
    if len(scores.groups) == 1:
        return [(title, scores.labelled(table)) for title, table in tables.items()]
    efficiency = [table[table["quantity"] == "efficiency"] for table in tables.values()]
    each = pd.concat([scores.measures, *efficiency]).assign(low=math.nan)
    blocks = [("Each group", side_by_side(scores.labelled(each)))]
    if len(withheld := each[each["value"].isna()]):
        blocks.append(("Left empty", scores.labelled(withheld[["group", "quantity", "note"]])))
    return blocks


def _learning(scores: Scores) -> list[tuple[str, pd.DataFrame]]:
    rates = scores.learning_curves
    rates = rates[rates[OFFSET].isin(_SHOWN_OFFSETS)]
    wide = rates.assign(quantity=rates[OFFSET].astype(str), low=math.nan).drop(columns=OFFSET)
    title = "Measured learning rate, by flashes after a change"
    return [(title, side_by_side(wide, 2))] if len(rates) else []
