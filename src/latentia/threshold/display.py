"""A threshold fit for people to read: its headline, warnings and tables."""

import math
from collections.abc import Sequence

import pandas as pd

from latentia.results import group_name, listed, side_by_side, with_interval
lazy from latentia.threshold.result import ThresholdFit


def main_quantities(fit: ThresholdFit) -> dict[str, str]:
    """Return the quantities that headlines and the study's figure show, in words."""
    known = fit.assumptions
    if known.axis == "duration":
        words = {"threshold_median": "median threshold", "reaction_median": "median reaction time"}
    else:
        signed = known.axis == "linear" and not known.forced_choice
        middle = "point of subjective equality" if signed else "median threshold"
        words = {
            "threshold_median": f"{middle} in {fit.stimulus}",
            "jnd": "just-noticeable difference",
        }
    for percent in fit.questions.correct[:1]:
        answer = "correct" if known.forced_choice else "yes"
        words[f"threshold_at_{percent:g}"] = f"{fit.stimulus} at {percent:g}% {answer}"
    return words


def headline(fit: ThresholdFit) -> str:
    """State the study's effects, or else one person's values."""
    words = {name: f"the {phrase}" for name, phrase in main_quantities(fit).items()}
    estimates = [group.fit.estimates for group in fit.groups]
    fitted = sum(not math.isnan(own["threshold_median"].value) for own in estimates)
    study = fit.study.fit
    of_study = study.headline(words, dict.fromkeys(words, fit.unit)) if study else ""
    if not (fitted or of_study):
        return f"No threshold could be estimated: {estimates[0]['threshold_median'].note}."
    if len(estimates) > 1:
        alone = f"Fitted alone, {fitted} of {len(estimates)} groups have a threshold."
        return (
            f"{of_study} {alone}".strip() if fitted < len(estimates) or not of_study else of_study
        )
    clauses = []
    for name, phrase in words.items():
        if not math.isnan((row := estimates[0][name]).value):
            value, low, high = with_interval(row.value, row.low, row.high)
            interval = f" (95% interval {low} to {high})" * bool(low)
            clauses.append(f"{phrase} is {value} {fit.unit}".rstrip() + interval)
    sentence = f"T{', and '.join(clauses)[1:]}."
    reaction = estimates[0].get("reaction_median")
    if reaction and math.isnan(reaction.value) and fit.groups[0].trials.timed.any():
        sentence += f" There is no reaction time: {reaction.note}."
    return sentence


def warnings(fit: ThresholdFit) -> tuple[str, ...]:
    """Name each failed check of fit or drift, and the groups that failed it."""
    failed: dict[str, list[str]] = {}
    for group in fit.groups:
        for check in group.checks:
            if check.note:
                failed.setdefault(check.note, []).append(group_name(group.labels))
    if len(fit.groups) == 1:
        return tuple(f"{note.capitalize()}, so the intervals may be too narrow." for note in failed)
    chance = "About one group in a hundred fails this check by chance; here"
    return tuple(
        f"{note.capitalize()} for {listed(names)}. {chance} {len(names)} of {len(fit.groups)} did."
        for note, names in failed.items()
    )


def overview(fit: ThresholdFit) -> Sequence[tuple[str, pd.DataFrame]]:
    """Return each group's estimates, their notes, and then the study's tables."""
    table = fit.table().drop(columns="method")
    if len(fit.groups) == 1:
        return [("", table)]
    measured = table.groupby("quantity")["value"].transform("count") > 0
    shown = [
        ("Each group fitted alone [95% interval]", side_by_side(table[measured | ~measured.any()]))
    ]
    if len(notes := _notes(fit)):
        shown.append(("Notes", notes))
    return shown + fit.study.overview()


def _notes(fit: ThresholdFit) -> pd.DataFrame:
    """Return each distinct note once, with the quantities and groups that it concerns."""
    concerns: dict[tuple[str, str], list[str]] = {}
    for group in fit.groups:
        estimates = group.fit.estimates
        for note in dict.fromkeys(e.note for e in estimates.values() if e.note):
            names = [name for name, e in estimates.items() if e.note == note]
            which = "all" if len(names) == len(estimates) else ", ".join(names)
            concerns.setdefault((which, note), []).append("/".join(group.labels.values()))
    rows = [
        (which, "all" if len(who) == len(fit.groups) else listed(who, 4), note)
        for (which, note), who in concerns.items()
    ]
    return pd.DataFrame(rows, columns=["quantities", "groups", "note"])
