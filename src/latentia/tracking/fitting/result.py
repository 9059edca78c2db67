"""The result of `tracking.fit`, and its tables."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from latentia.arrays import Floats
from latentia.errors import require
from latentia.results import Labels, Result, long_table, rounded, side_by_side
from latentia.tracking.data.runs import Runs
from latentia.tracking.fitting import comparison
from latentia.tracking.fitting.fitted_model import Observer
from latentia.tracking.fitting.staircases import Staircase, staircases

# Notes that a display shows with a star, or that would repeat on every row.
_ROUTINE = r"on the \w+ bound of its range(; )?|^(no limit|mean, given.*|fixed(; )?)"
_MOST_SHOWN = 4  # models whose parameters people see, best first


class FittedGroup(NamedTuple):
    """One group's data, with each fitted model by name."""

    labels: Labels
    runs: Runs
    observers: Mapping[str, Observer]


def decomposition(
    target: Floats, prediction: Floats, probability: Floats | None
) -> dict[str, float]:
    """Split the subject's squared error as in equations 4.58 to 4.61.

    `subject_mse` = `model_mse` + `mse` + `cross_term`. The `correlation` is near 0 if the model
    holds all of the subject's error that depends on the flashes.
    """
    terms: dict[str, Any] = dict.fromkeys(
        ["subject_mse", "model_mse", "mse", "cross_term", "correlation"], math.nan
    )
    residual = target - prediction
    own = np.zeros(len(target)) if probability is None else prediction - probability
    known = ~np.isnan(residual + own)
    if known.any():
        residual, own = residual[known], own[known]
        terms["mse"] = np.mean(residual**2)
    if known.any() and probability is not None:
        terms["subject_mse"], terms["model_mse"] = np.mean((own + residual) ** 2), np.mean(own**2)
        terms["cross_term"] = 2 * np.mean(own * residual)
        if (scale := math.sqrt(terms["model_mse"] * terms["mse"])) > 1e-12:
            terms["correlation"] = terms["cross_term"] / 2 / scale
    return terms


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TrackingFit(Result):
    """Observer models fitted to each group."""

    command: ClassVar[str] = "tracking fit"

    groups: tuple[FittedGroup, ...]

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        return {
            "estimates": lambda: self._estimates,
            "population": self._population,
            "ties": lambda: self.ties(self.models),
            "errors": lambda: self.errors(self.models),
            "steps": lambda: self.steps(self.models),
            "predictions": self._predictions,
            "comparison": lambda: self._ranking,
            "winners": self._winners,
            "recovery": lambda: self._recovery,
        }

    @cached_property
    def models(self) -> list[str]:
        """The names of the models, best first."""
        names = list(self.groups[0].observers)
        return names if len(names) == 1 else list(self._ranking["model"])

    @property
    def leading(self) -> list[str]:
        """The few best models, which displays show in detail."""
        return self.models[:_MOST_SHOWN]

    @property
    def normative(self) -> bool:
        """Whether the models were fitted to the true probability."""
        return bool(self.settings["target"] == "probability")

    def fitted(self, *models: str) -> Iterator[tuple[Labels, Runs, Observer]]:
        """Yield each successful fit, of these models, with the model among its labels."""
        for labels, runs, observers in self.groups:
            for name, observer in observers.items():
                if observer.values is not None and name in models:
                    yield {**labels, "model": name}, runs, observer

    def staircases(self, model: str) -> list[tuple[Staircase, Staircase]]:
        """Return each fitted group's real and simulated steps."""
        return [staircases(observer, self._seed) for _, _, observer in self.fitted(model)]

    def parameters(self, model: str) -> pd.DataFrame:
        """Return one model's estimates for display, one row a group."""
        rows = self._estimates[self._estimates["model"] == model]
        marked = side_by_side(rows.drop(columns="model"))
        for quantity, each in rows.groupby("quantity", sort=False):
            marked[quantity] += np.where(each["note"].str.contains("bound of"), "*", "")
        notes = (
            rows["note"].str.replace(_ROUTINE, "", regex=True).to_numpy().reshape(len(marked), -1)
        )
        return marked.assign(note=["; ".join(filter(None, dict.fromkeys(own))) for own in notes])

    def headline(self) -> str:
        best, count = self.models[0], len(self.groups)
        scores = self._estimates.query("model == @best").groupby("quantity")["value"].mean()
        fitted = sum(1 for _ in self.fitted(best))
        if not fitted:
            return f"No model could be fitted: {self._estimates['note'].iloc[0]}."
        what = "the true probability" if self.normative else "the slider"
        over = f", on average over {fitted} groups" if fitted > 1 else ""
        text = f"The {best} model follows {what} with a mean squared error of "
        text += rounded(scores["mse"])
        if not math.isnan(heldout := scores.get("heldout_mse", math.nan)):
            text += f" ({rounded(heldout)} on held-out data)"
        text += f"{over}."
        if len(self.models) > 1 and not math.isnan((second := self._ranking.iloc[1])["excess"]):
            verdict = "clearly" if second["low"] > 0 else "but not clearly"
            text += f" It is the best of {len(self.models)}, {verdict} ahead of {second['model']}."
        if fitted < count:
            text += f" {count - fitted} of the {count} groups could not be fitted."
        return text

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        blocks = []
        for name in self.leading:
            table = self.parameters(name)
            bound = table.map(lambda cell: cell.endswith("*")).any(axis=None)
            blocks.append((name + " (* on a bound of its range)" * bool(bound), table))
        if len(self.groups) > 1:
            population = self._population()
            blocks.append(("Across groups", population[population["model"].isin(self.leading)]))
        if len(self.models) > 1:
            blocks.append(("Models by held-out error", self._ranking))
        return blocks

    @property
    def _seed(self) -> int:
        return self.seed or 0

    @cached_property
    def _estimates(self) -> pd.DataFrame:
        return long_table(
            ({**labels, "model": name}, observer.estimates.values())
            for labels, _, observers in self.groups
            for name, observer in observers.items()
        )

    def _population(self) -> pd.DataFrame:
        keys = [*(key for key in self.groups[0].labels if key != "subject"), "model", "quantity"]
        allowed = {
            (name, parameter.name): parameter.allowed
            for name, observer in self.groups[0].observers.items()
            for parameter in observer.model.parameters
        }
        rows = []
        for labels, each in self._estimates.groupby(keys, sort=False):
            values = each["value"].dropna()
            summary = comparison.mean_interval(values.to_numpy())
            possible = allowed.get(labels[-2:], (0 if "mse" in labels[-1] else -math.inf, math.inf))
            on_bound = each["note"].str.contains("bound of").sum()
            note = f"{on_bound} on a bound" if on_bound else ""
            median = values.median() if len(values) else math.nan
            rows.append((*labels, *np.clip(summary, *possible), median, len(values), note))
        return pd.DataFrame(rows, columns=[*keys, "value", "low", "high", "median", "n", "note"])

    def ties(self, models: Sequence[str]) -> pd.DataFrame:
        """Return the best settings on the grid that nearly tie, as in Robinson's Table I."""
        rows = [
            {**labels, **dict(zip(observer.model.names, values, strict=True))}
            | self._decompose(runs, observer, values)
            for labels, runs, observer in self.fitted(*models)
            for values in observer.ties
        ]
        table = self._frame(rows)
        errors = [name for name in ("mse", "model_mse", "cross_term", "correlation") if rows]
        return table[[*table.columns.drop([*errors, "subject_mse"], errors="ignore"), *errors]]

    def errors(self, models: Sequence[str]) -> pd.DataFrame:
        """Return the `decomposition` of each fit's error."""
        return self._frame(
            [
                {**labels, **self._decompose(runs, each)}
                for labels, runs, each in self.fitted(*models)
            ]
        )

    def _decompose(
        self, runs: Runs, observer: Observer, values: tuple[float, ...] | None = None
    ) -> dict[str, float]:
        truth = None if self.normative else runs.probability
        return decomposition(observer.folds.target, observer.prediction(self._seed, values), truth)

    def steps(self, models: Sequence[str]) -> pd.DataFrame:
        """Return the real and simulated share of still flashes, step width and step height."""
        require(not self.normative, "Steps describe the slider. Leave out --target probability.")
        rows = []
        for labels, _, observer in self.fitted(*models):
            real, simulated = (each.summary() for each in staircases(observer, self._seed))
            pairs = [{name: real[name], f"model_{name}": simulated[name]} for name in real]
            rows.append({**labels, **pairs[0], **pairs[1], **pairs[2]})
        return self._frame(rows)

    def _predictions(self) -> pd.DataFrame:
        parts = []
        for labels, runs, observer in self.fitted(*self.models):
            lengths = np.diff(runs.bounds)
            places = pd.DataFrame([{**labels, **run} for run in runs.labels])
            columns = {
                "flash": np.arange(lengths.sum()) - np.repeat(runs.bounds[:-1], lengths) + 1,
                "outcome": runs.outcome,
                self.settings["target"]: observer.folds.target,
                "prediction": observer.prediction(self._seed),
            }
            parts.append(places.loc[places.index.repeat(lengths)].assign(**columns))
        return pd.concat(parts, ignore_index=True) if parts else self._frame([])

    def _frame(self, rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
        return (
            pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*self.groups[0].labels, "model"])
        )

    def _compared(self) -> list[comparison.Observers]:
        require(
            len(self.groups[0].observers) > 1,
            "This table compares models. Give --model more than once, or --model all.",
        )
        return [group.observers for group in self.groups]

    @cached_property
    def _ranking(self) -> pd.DataFrame:
        subjects = [g.labels.get("subject", str(i)) for i, g in enumerate(self.groups)]
        return comparison.ranking(self._compared(), subjects)

    def _winners(self) -> pd.DataFrame:
        pairs = zip(self.groups, self._compared(), strict=True)
        return pd.DataFrame([{**group.labels, **comparison.winner(each)} for group, each in pairs])

    @cached_property
    def _recovery(self) -> pd.DataFrame:
        require(not self.normative, "Recovery simulates people. Leave out --target probability.")
        return comparison.recovery(self._compared(), self.settings["recovery"], self._seed)
