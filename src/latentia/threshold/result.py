"""What `threshold.fit` returns."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from latentia.results import Estimate, Labels, Result, long_table, rounded, side_by_side
from latentia.threshold import comparison
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.diagnostics import diagnose
from latentia.threshold.estimation.joint import JointFit
from latentia.threshold.estimation.two_step import TwoStepFit
from latentia.threshold.model.posterior import Posterior

_MEDIANS = {"threshold_median": "threshold", "reaction_median": "reaction time"}


@dataclass(frozen=True, eq=False)
class Group:
    """One person in one condition: their labels, trials and fit."""

    labels: Labels
    trials: Trials
    fit: JointFit | TwoStepFit

    @property
    def posterior(self) -> Posterior | None:
        """The joint fit's posterior, unless everything is withheld."""
        return self.fit.posterior if isinstance(self.fit, JointFit) else None

    @property
    def timed_posterior(self) -> Posterior | None:
        """The posterior, if times went into it."""
        return self.posterior if self.posterior and self.posterior.model.timed else None

    @property
    def seen(self) -> Trials:
        """The trials as the fit took them: late responses censored, unusable times dropped."""
        return self.fit.trials if isinstance(self.fit, JointFit) else self.trials


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ThresholdFit(Result):
    """Tables: `estimates` (the default), `population`, `contrasts` and `diagnostics`."""

    command = "threshold fit"

    groups: tuple[Group, ...]
    unit: str = ""

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        return {
            "estimates": lambda: self._labelled([(k, e.values()) for k, e in self._estimates]),
            "population": lambda: self._labelled(self._populations),
            "contrasts": lambda: self._labelled(comparison.contrasts(self._estimates)),
            "diagnostics": lambda: self._labelled(self._diagnostics),
        }

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        table = self.table().drop(columns="method")
        if len(self.groups) == 1:
            return [("", table)]
        measured = table.groupby("quantity")["value"].transform("count") > 0
        shown = [("Estimates [95% interval]", side_by_side(table[measured | ~measured.any()]))]
        if len(notes := self.notes()):
            shown.append(("Notes", notes))
        for name, title in (
            ("population", "Population (geometric mean over people)"),
            ("contrasts", "Contrasts (second condition less, or over, the first)"),
        ):
            summary = (
                self.table(name).drop(columns="method", errors="ignore").dropna(subset="value")
            )
            if len(summary):
                shown.append((title, summary))
        return shown

    def notes(self) -> pd.DataFrame:
        """Return each distinct note once, with the quantities and groups that it concerns."""
        concerns: dict[tuple[str, str], list[str]] = {}
        for labels, estimates in self._estimates:
            for note in dict.fromkeys(e.note for e in estimates.values() if e.note):
                names = [name for name, e in estimates.items() if e.note == note]
                which = "all" if len(names) == len(estimates) else ", ".join(names)
                concerns.setdefault((which, note), []).append("/".join(labels.values()))
        rows = [
            (which, "all" if len(who) == len(self.groups) else _first_few(who), note)
            for (which, note), who in concerns.items()
        ]
        return pd.DataFrame(rows, columns=["quantities", "groups", "note"])

    def headline(self) -> str:
        estimates = [e for _, e in self._estimates]
        fitted = sum(not math.isnan(e["threshold_median"].value) for e in estimates)
        if not fitted:
            return f"No threshold could be estimated: {estimates[0]['threshold_median'].note}."
        if len(estimates) == 1:
            sentence = self._medians(estimates[0], "The")
            reaction = estimates[0]["reaction_median"]
            if math.isnan(reaction.value) and self.groups[0].trials.timed.any():
                sentence += f" There is no reaction time: {reaction.note}."
            return sentence
        sentence = f"A threshold was estimated for {fitted} of {len(estimates)} groups."
        if len(self._populations) <= 4:
            for labels, summary in self._populations:
                where = f"In {', '.join(labels.values())}, the" if labels else "The"
                sentence += " " + self._medians(
                    {e.quantity: e for e in summary}, f"{where} typical"
                )
        return sentence.rstrip()

    def _medians(self, estimates: Mapping[str, Estimate], opening: str) -> str:
        clauses = []
        for name, words in _MEDIANS.items():
            _, value, low, high, *_ = estimates[name]
            if not math.isnan(value):
                clause = f"median {words} is {rounded(value, 3)} {self.unit}".rstrip()
                if not math.isnan(low):
                    clause += f" (95% interval {rounded(low, 3)} to {rounded(high, 3)})"
                clauses.append(clause)
        return f"{opening} {', and the '.join(clauses)}." if clauses else ""

    def _labelled(self, rows: Sequence[tuple[Labels, Iterable[Estimate]]]) -> pd.DataFrame:
        return long_table(({**labels, "method": self.settings["method"]}, e) for labels, e in rows)

    @property
    def _estimates(self) -> comparison.Fits:
        return [(group.labels, group.fit.estimates) for group in self.groups]

    @cached_property
    def _populations(self) -> comparison.Rows:
        return comparison.populations(self._estimates)

    @cached_property
    def _diagnostics(self) -> comparison.Rows:
        return [
            (group.labels, diagnose(group.seen, group.posterior))
            for group in self.groups
            if group.posterior
        ]


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
