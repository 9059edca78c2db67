"""A study's population model where it has one, and its tables either way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from latentia.errors import LimitError, require
from latentia.inference.population.fixed_effects import FixedEffects
from latentia.inference.population.formula import Formula
from latentia.inference.population.result import PopulationFit
from latentia.results import Estimate, Labels, long_table

STUDY_TABLES = ("people", "population", "contrasts", "effects")


def parse_effects(effects: str | None, reading: Any) -> Formula | None:
    """Read a formula, and add its columns to `by` among the reader's options."""
    if effects is None:
        return None
    formula = Formula.parse(effects)
    reading["by"] = formula.columns(reading.get("by"))
    return formula


def covariates_of(labels: Sequence[Labels], formula: Formula | None) -> list[str]:
    """Return the columns that a formula takes as numbers, and that so make no conditions."""
    return list(FixedEffects(tuple(labels), formula).covariates) if formula else []


def conditions_of(labels: Sequence[Labels]) -> list[Labels]:
    """Return the distinct labels that are left once the subject is taken out."""
    apart = ({key: text for key, text in each.items() if key != "subject"} for each in labels)
    return list({tuple(condition.items()): condition for condition in apart}.values())


@dataclass(frozen=True, eq=False)
class Study:
    """A fitted population model, or the reason why there is none."""

    fit: PopulationFit | None
    reason: str = ""

    @classmethod
    def of(cls, groups: int, fit: Callable[[], PopulationFit]) -> Self:
        """Fit the model, if this many groups with estimates allow it."""
        if groups < 2:
            return cls(None, "needs estimates from two groups or more")
        try:
            return cls(fit())
        except LimitError as error:  # each group's own results still stand
            return cls(None, str(error))

    @property
    def has_values(self) -> bool:
        """Whether there is a model, and its values are not all withheld."""
        return self.fit is not None and bool(self.fit.population["value"].notna().any())

    @property
    def fitted(self) -> PopulationFit:
        """The model, for what cannot do without one."""
        reason = self.reason or "its values are withheld"
        require(self.has_values, f"This needs the study's model, and there is none: {reason}.")
        assert self.fit is not None
        return self.fit

    @property
    def notices(self) -> tuple[str, ...]:
        """What the reader should know of the model."""
        return self.fit.notices if self.fit else ()

    def table(self, name: str, own: pd.DataFrame) -> pd.DataFrame:
        """Return one of `STUDY_TABLES`, given the long table of each group's own results."""
        keys = list(own.columns[: own.columns.get_loc("quantity")])
        if name == "people":
            return own if self.fit is None else _within_study(own, self.fit.people, keys)
        if self.fit is not None:
            return getattr(self.fit, name).copy()
        conditions = conditions_of(own[keys].to_dict("records") or [{}])
        rows = [Estimate(quantity, note=self.reason) for quantity in own["quantity"].unique()]
        return long_table((condition, rows) for condition in conditions)

    def overview(self) -> list[tuple[str, pd.DataFrame]]:
        """Return the titled tables that people see."""
        return self.fit.overview() if self.fit else []

    def effects_in_words(self, words: Mapping[str, str]) -> str:
        """State the effects on the quantities that `words` names, if the study has any."""
        known = self.fit is not None and self.fit.effects["value"].notna().any()
        return self.fit.headline(words) if self.fit and known else ""

    def draws(self) -> pd.DataFrame:
        """Return draws of each condition's typical person, with a column for each parameter."""
        fit, parts = self.fitted, []
        for condition, values in zip(fit.conditions, fit.typical_values, strict=True):
            chain, draw = np.indices(values.shape[:2]).reshape(2, -1)
            named = zip(fit.priors.items(), values.reshape(len(chain), -1).T, strict=True)
            columns = {name: prior.link.bounded(own) for (name, prior), own in named}
            parts.append(pd.DataFrame({**condition, "chain": chain, "draw": draw, **columns}))
        return without_withheld(pd.concat(parts, ignore_index=True), fit.population)


def without_withheld(draws: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Empty the draws of each quantity that has no value in this long table."""
    keys = list(draws.columns[: draws.columns.get_loc("chain")])
    for _, row in table[table["value"].isna() & table["quantity"].isin(draws)].iterrows():
        draws.loc[(draws[keys] == row[keys]).all(axis=1), row["quantity"]] = np.nan
    return draws


def _within_study(own: pd.DataFrame, people: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Replace each row that the study estimates. `n` stays the group's own."""
    index = [*keys, "quantity"]
    table, found = own.set_index(index), people.set_index(index).drop(columns="n")
    shared = table.index.intersection(found.index)
    table.loc[shared, found.columns] = found.loc[shared]
    return table.reset_index()
