"""The tables that are computed from the measures of each step."""

import math

import numpy as np
import pandas as pd

from latentia.arrays import Integers
from latentia.results import long_table
from latentia.tracking.scoring.cell_means import Cells, across_subjects, average_measures
from latentia.tracking.scoring.step_measures import MEASURES, true_probability
from latentia.tracking.scoring.survival import EVENTS, Survival, usual_horizon
from latentia.tracking.sequences.problems import START
lazy from latentia.tracking.scoring.result import Scores

_MOST_VALUES = 20  # of a breakdown; more are put in bins of 0.1
_DRIFTS = "the probability changes at nearly every flash, so there are no steps"
_BOUNDED = ["value", "low", "high"]


def _cells(scores: Scores, steps: pd.DataFrame, *keys: str) -> Cells:
    return Cells(steps, ["group", *keys], "person" if _pooled(scores) else None)


def _pooled(scores: Scores) -> bool:
    return bool(scores.steps["person"].any())


def _subjects(scores: Scores) -> Integers:
    """Return the number of each group's subject."""
    return pd.factorize(np.array([labels.get("subject", "") for labels, _ in scores.groups]))[0]


def own_horizons(scores: Scores) -> Integers:
    """Return, for each group, the usual horizon of its subject's steps."""
    subject = _subjects(scores)
    lengths = scores.steps["length"].groupby(subject[scores.steps["group"]])
    return lengths.agg(usual_horizon).to_numpy()[subject]


def measures(scores: Scores) -> pd.DataFrame:
    """Return the means of Robinson's nine measures over each group's steps."""
    table = average_measures(_cells(scores, scores.steps), scores.steps, scores.settings["average"])
    return _withhold(table, table["group"].isin(scores.drifting), _DRIFTS)


def survival(scores: Scores, horizon: int | None) -> pd.DataFrame:
    """Return the Kaplan-Meier summaries. Without a horizon, each subject's steps set their own."""
    rows, horizons = [], own_horizons(scores)
    for group, steps in scores.steps.groupby("group"):
        curves = [Survival.of(steps, event) for event in EVENTS]
        longest = horizon or int(horizons[group])
        estimates = [e for c in curves for e in (c.median(), c.restricted_mean(longest))]
        rows.append(({"group": group}, estimates))
    table = long_table(rows)
    if _pooled(scores):  # Greenwood's variance would take one person's steps as independent
        table[["low", "high"]] = math.nan
    return _withhold(table, table["group"].isin(scores.drifting), _DRIFTS)


def efficiency(scores: Scores) -> pd.DataFrame:
    """Return the ideal observer's squared error as a share of the person's, on the same flashes."""
    sums = []
    for (_, runs), (ideal, _), (_, start) in zip(
        scores.groups, scores.ideal, scores.steps.groupby("group")["start"], strict=True
    ):
        responses = np.array([runs.estimate, ideal, np.full(len(ideal), START)])
        squares = np.where(np.isnan(runs.estimate), 0, (responses - true_probability(runs)) ** 2)
        sums.append(np.add.reduceat(squares, start.to_numpy(), axis=1))
    scored = scores.steps["scored"].to_numpy(float)
    own, best, idle = np.where(scored > 0, np.hstack(sums), np.nan)
    cells = _cells(scores, scores.steps)
    table = cells.stack(
        {
            "overall_rmse": cells.root(own, scored),
            "ideal_rmse": cells.root(best, scored),
            "efficiency": cells.ratio(best, own),
        }
    )
    group, compares = table["group"].to_numpy(), table["quantity"] != "overall_rmse"
    knows = np.array([f"the ideal observer knows {text}" for _, text in scores.ideal])[group]
    table["note"] = table["note"].mask(compares & table["value"].notna(), knows)
    table.loc[table["value"].isna() & (table["n"] > 0), "note"] = "the slider has no error"
    misled = (cells.ratio(best - idle)["value"] > 0).to_numpy()[group]
    why = "the ideal observer does worse than a slider left at 0.5; check how outcomes are coded"
    table = _withhold(table, compares & misled, why)
    return _withhold(table, compares & table["group"].isin(scores.drifting), _DRIFTS)


def _described(scores: Scores) -> pd.DataFrame:
    """Return the steps with their place, size and direction, without those of other groups."""
    change = (scores.steps["probability"] - scores.steps["previous"]).round(6)
    direction = np.select([change > 0, change < 0], ["up", "down"], "none")
    by_run = scores.steps.groupby(["group", "run"])
    steps = scores.steps.assign(
        step=by_run.cumcount() + 1,
        first_flash=scores.steps["start"] - by_run["start"].transform("first") + 1,
        step_size=change.abs(),
        direction=direction,
    )
    return steps[(steps["scored"] > 0) | (steps["watched"] == 0)]


def breakdown(scores: Scores, name: str, alike: bool = False) -> pd.DataFrame:
    """Return the measures at each value of a step's property, or in bins where there are many.

    Each subject's own values decide on bins, unless all must be treated `alike`.
    """
    described = _described(scores)
    values = described[name]
    if name != "direction":
        values, subject = values.round(6), _subjects(scores)[described["group"]]
        many = values.groupby(subject * (not alike)).transform("nunique") > _MOST_VALUES
        values = values.mask(
            many, ((np.floor(values * 10 + 1e-6).clip(upper=9) + 0.5) / 10).round(2)
        )
    steps = described.assign(**{name: values})
    return average_measures(_cells(scores, steps, name), steps, scores.settings["average"])


def over_subjects(scores: Scores, table: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Average a table of groups within each condition, and within any other `keys`."""
    first_of_condition = np.unique(scores.conditions, return_index=True)[1][scores.conditions]
    means = across_subjects(
        table.assign(group=first_of_condition[table["group"]]), ["group", *keys]
    )
    return scores.labelled(means).drop(columns=scores.personal, errors="ignore")


def _by_run(scores: Scores, rows: pd.DataFrame) -> pd.DataFrame:
    """Replace the numbers of each row's group and run by their labels."""
    names = pd.DataFrame(
        [{**labels, **run} for labels, runs in scores.groups for run in runs.labels],
        range(sum(len(runs.labels) for _, runs in scores.groups)),
    )
    before = np.cumsum([0, *(len(runs.labels) for _, runs in scores.groups)])
    labels = names.iloc[before[rows["group"]] + rows["run"]]
    return beside(labels, rows.drop(columns=["group", "run"]))


def steps(scores: Scores) -> pd.DataFrame:
    """Return every step with its measures."""
    described = ["step", "first_flash", "length", "previous", "probability", "step_size"]
    return _by_run(scores, _described(scores)[["group", "run", *described, "direction", *MEASURES]])


def flashes(scores: Scores) -> pd.DataFrame:
    """Return every flash with the ideal observer's estimate."""
    parts = []
    for group, ((_, runs), (ideal, _)) in enumerate(zip(scores.groups, scores.ideal, strict=True)):
        run = runs.run
        columns = {
            "group": group,
            "run": run,
            "flash": np.arange(len(run)) - runs.bounds[run] + 1,
            "outcome": runs.outcome,
            "probability": runs.probability,
            "estimate": runs.estimate,
            "ideal_estimate": ideal,
        }
        parts.append(pd.DataFrame(columns))
    return _by_run(scores, pd.concat(parts, ignore_index=True))


def beside(labels: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Join row by row. A column of the user's that has the name of one of ours gets a suffix."""
    renamed = labels.rename(columns={name: f"{name}_group" for name in rows})
    return pd.concat([part.reset_index(drop=True) for part in (renamed, rows)], axis=1)


def _withhold(table: pd.DataFrame, rows: pd.Series, why: str) -> pd.DataFrame:
    table.loc[rows, _BOUNDED] = math.nan
    table.loc[rows, "note"] = why
    return table
