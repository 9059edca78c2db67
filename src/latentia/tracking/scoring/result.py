"""The result of `tracking score`, and its tables."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Integers
from latentia.errors import require
from latentia.results import Labels, Result, long_table, side_by_side
from latentia.tracking.data.runs import Runs
from latentia.tracking.scoring.cell_means import Cells, across_subjects, average_measures
from latentia.tracking.scoring.ideal_observer import Benchmark
from latentia.tracking.scoring.step_measures import MEASURES, true_probability
from latentia.tracking.scoring.survival import EVENTS, Survival
from latentia.tracking.sequences.problems import START

BREAKDOWNS = ("step_size", "probability", "direction")
_MOST_VALUES = 20  # of a breakdown; more are put in bins of 0.1
_DRIFTS = "the probability changes at nearly every flash, so there are no steps"
_BOUNDED = ["value", "low", "high"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Scores(Result):
    """The result of `score`.

    Attributes
    ----------
    groups
        Each group's labels and runs.
    steps
        The rows of `measure_steps`, with the number of their `group` and, within it, `person`.
    drifting
        The groups whose probability has no steps.
    """

    command = "tracking score"

    groups: tuple[tuple[Labels, Runs], ...]
    steps: pd.DataFrame
    drifting: frozenset[int]
    benchmark: Benchmark

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        return {
            "measures": lambda: self._labelled(self._measures),
            "population": lambda: self.population,
            "efficiency": lambda: self._labelled(self._efficiency),
            "survival": lambda: self._labelled(self._survival),
            **{name: partial(self._labelled_breakdown, name) for name in BREAKDOWNS},
            "steps": self._step_table,
            "flashes": self._flash_table,
        }

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The labels of each group, one row a group."""
        return pd.DataFrame([dict(labels) for labels, _ in self.groups], range(len(self.groups)))

    @cached_property
    def conditions(self) -> Integers:
        """For each group, the number of its condition: its labels other than the subject."""
        others = self.labels.drop(columns="subject", errors="ignore").assign(**{"": 0})
        return others.groupby(list(others), sort=False).ngroup().to_numpy()

    @property
    def several_subjects(self) -> bool:
        """Whether some condition has more than one group to average."""
        return bool(self.conditions.max() + 1 < len(self.groups))

    @cached_property
    def ideal(self) -> list[tuple[Floats, str]]:
        """For each group, the ideal observer's estimates and what that observer knows."""
        require(self.benchmark.ideal != "none", "Efficiency needs an ideal observer, not `none`.")
        members = defaultdict(list)
        for group, condition in enumerate(self.conditions):
            members[condition].append(group)
        followed: dict[int, tuple[Floats, str]] = {}
        for groups in members.values():
            answers = self.benchmark.follow([self.groups[group][1] for group in groups])
            followed.update(zip(groups, answers, strict=True))
        return [followed[group] for group in range(len(self.groups))]

    @cached_property
    def population(self) -> pd.DataFrame:
        """Means over subjects, in each condition.

        Medians are left out: the slowest people have none, and a mean of the rest would mislead.
        """
        tables = [
            self._measures,
            self._survival[~self._survival["quantity"].str.endswith("median")],
        ]
        if self.benchmark.ideal != "none":
            tables.append(self._efficiency)
        return self._over_subjects(pd.concat(tables, ignore_index=True))

    def breakdown(self, name: str) -> pd.DataFrame:
        """Return each condition's measures at each `step_size`, `probability` or `direction`.

        With several subjects these are means over subjects, with intervals to match.
        """
        table = self._breakdown(name)
        return self._over_subjects(table, name) if self.several_subjects else self._labelled(table)

    def headline(self) -> str:
        mean = self.population.groupby("quantity")["value"].mean()
        count = len(self.groups)
        if math.isnan(mean["rmse"]):
            return (
                f"No step could be scored: {self._measures['note'].iloc[MEASURES.index('rmse')]}."
            )
        what = "subjects" if self.conditions.max() == 0 else "groups"
        opening = f"On average over {count:,} {what}, the" if count > 1 else "The"
        clauses = []
        for event, verb in (("detection", "moved towards"), ("convergence", "reached")):
            if not math.isnan(missed := mean[f"no_{event}"]):
                wait = "" if math.isnan(mean[event]) else f" (after {mean[event]:.1f} flashes)"
                clauses.append(f"{verb} the new probability on {1 - missed:.0%} of steps{wait}")
        sentence = f"{opening} slider {' and '.join(clauses)}. " if clauses else ""
        sentence += f"The RMS error per step was {mean['rmse']:.3f}."
        if not math.isnan(efficiency := mean.get("efficiency", math.nan)):
            sentence += f" Efficiency against the ideal observer was {efficiency:.0%}."
        return sentence

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        tables = {"Measures": self._measures, "Counting the steps that ran out": self._survival}
        if self.benchmark.ideal != "none":
            tables["Against the ideal observer"] = self._efficiency
        if len(self.groups) == 1:
            return [(title, self._labelled(table)) for title, table in tables.items()]
        efficiency = [table[table["quantity"] == "efficiency"] for table in tables.values()]
        each = pd.concat([self._measures, *efficiency]).assign(low=math.nan)
        blocks = [("Each group", side_by_side(self._labelled(each)))]
        if len(withheld := each[each["value"].isna()]):
            blocks.append(("Left empty", self._labelled(withheld[["group", "quantity", "note"]])))
        if self.several_subjects:
            blocks.append(("Means over subjects, with 95% intervals", self.population))
        return blocks

    def _cells(self, steps: pd.DataFrame, *keys: str) -> Cells:
        return Cells(steps, ["group", *keys], "person" if self._pooled else None)

    @cached_property
    def _pooled(self) -> bool:
        return bool(self.steps["person"].any())

    @cached_property
    def _measures(self) -> pd.DataFrame:
        table = average_measures(self._cells(self.steps), self.steps, self.settings["average"])
        return _withhold(table, table["group"].isin(self.drifting), _DRIFTS)

    @cached_property
    def _survival(self) -> pd.DataFrame:
        rows = []
        for group, steps in self.steps.groupby("group"):
            curves = [Survival.of(steps, event) for event in EVENTS]
            horizon = self.settings["horizon"]
            estimates = [e for c in curves for e in (c.median(), c.restricted_mean(horizon))]
            rows.append(({"group": group}, estimates))
        table = long_table(rows)
        if self._pooled:  # Greenwood's variance would take one person's steps as independent
            table[["low", "high"]] = math.nan
        return _withhold(table, table["group"].isin(self.drifting), _DRIFTS)

    @cached_property
    def _efficiency(self) -> pd.DataFrame:
        """The ideal observer's squared error as a share of the person's, on the same flashes."""
        sums = []
        for (_, runs), (ideal, _), (_, start) in zip(
            self.groups, self.ideal, self.steps.groupby("group")["start"], strict=True
        ):
            responses = np.array([runs.estimate, ideal, np.full(len(ideal), START)])
            squares = np.where(
                np.isnan(runs.estimate), 0, (responses - true_probability(runs)) ** 2
            )
            sums.append(np.add.reduceat(squares, start.to_numpy(), axis=1))
        scored = self.steps["scored"].to_numpy(float)
        own, best, idle = np.where(scored > 0, np.hstack(sums), np.nan)
        cells = self._cells(self.steps)
        table = cells.stack(
            {
                "overall_rmse": cells.root(own, scored),
                "ideal_rmse": cells.root(best, scored),
                "efficiency": cells.ratio(best, own),
            }
        )
        group, compares = table["group"].to_numpy(), table["quantity"] != "overall_rmse"
        knows = np.array([f"the ideal observer knows {text}" for _, text in self.ideal])[group]
        table["note"] = table["note"].mask(compares & table["value"].notna(), knows)
        table.loc[table["value"].isna() & (table["n"] > 0), "note"] = "the slider has no error"
        misled = (cells.ratio(best - idle)["value"] > 0).to_numpy()[group]
        why = (
            "the ideal observer does worse than a slider left at 0.5; check how outcomes are coded"
        )
        table = _withhold(table, compares & misled, why)
        return _withhold(table, compares & table["group"].isin(self.drifting), _DRIFTS)

    @cached_property
    def _described(self) -> pd.DataFrame:
        """The steps with their place, size and direction, without those of other groups."""
        change = (self.steps["probability"] - self.steps["previous"]).round(6)
        direction = np.select([change > 0, change < 0], ["up", "down"], "none")
        by_run = self.steps.groupby(["group", "run"])
        steps = self.steps.assign(
            step=by_run.cumcount() + 1,
            first_flash=self.steps["start"] - by_run["start"].transform("first") + 1,
            step_size=change.abs(),
            direction=direction,
        )
        return steps[(steps["scored"] > 0) | (steps["watched"] == 0)]

    def _breakdown(self, name: str) -> pd.DataFrame:
        values = self._described[name]
        if name != "direction":
            values = values.round(6)
            if values.nunique() > _MOST_VALUES:
                values = ((np.floor(values * 10 + 1e-6).clip(upper=9) + 0.5) / 10).round(2)
        steps = self._described.assign(**{name: values})
        return average_measures(self._cells(steps, name), steps, self.settings["average"])

    def _labelled_breakdown(self, name: str) -> pd.DataFrame:
        return self._labelled(self._breakdown(name))

    def _over_subjects(self, table: pd.DataFrame, *keys: str) -> pd.DataFrame:
        first_of_condition = np.unique(self.conditions, return_index=True)[1][self.conditions]
        means = across_subjects(
            table.assign(group=first_of_condition[table["group"]]), ["group", *keys]
        )
        return self._labelled(means).drop(columns="subject", errors="ignore")

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """Replace the number of each row's group by its labels."""
        labels = self.labels.iloc[table["group"]]
        return _beside(labels, table.drop(columns="group"))

    def _by_run(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Replace the numbers of each row's group and run by their labels."""
        names = pd.DataFrame(
            [{**labels, **run} for labels, runs in self.groups for run in runs.labels],
            range(sum(len(runs.labels) for _, runs in self.groups)),
        )
        before = np.cumsum([0, *(len(runs.labels) for _, runs in self.groups)])
        labels = names.iloc[before[rows["group"]] + rows["run"]]
        return _beside(labels, rows.drop(columns=["group", "run"]))

    def _step_table(self) -> pd.DataFrame:
        described = ["step", "first_flash", "length", "previous", "probability", "step_size"]
        return self._by_run(self._described[["group", "run", *described, "direction", *MEASURES]])

    def _flash_table(self) -> pd.DataFrame:
        parts = []
        for group, ((_, runs), (ideal, _)) in enumerate(zip(self.groups, self.ideal, strict=True)):
            run = np.repeat(np.arange(len(runs.labels)), np.diff(runs.bounds))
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
        return self._by_run(pd.concat(parts, ignore_index=True))


def _beside(labels: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Join row by row. A column of the user's that has the name of one of ours gets a suffix."""
    renamed = labels.rename(columns={name: f"{name}_group" for name in rows})
    return pd.concat([part.reset_index(drop=True) for part in (renamed, rows)], axis=1)


def _withhold(table: pd.DataFrame, rows: pd.Series, why: str) -> pd.DataFrame:
    table.loc[rows, _BOUNDED] = math.nan
    table.loc[rows, "note"] = why
    return table
