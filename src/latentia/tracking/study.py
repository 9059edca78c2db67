"""What fits and scores share of a study: its formula, its population model, and its tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from latentia.errors import LimitError
from latentia.inference.population import Formula, PopulationFit
from latentia.inference.population.fixed_effects import FixedEffects
from latentia.results import Estimate, Labels, long_table
from latentia.tables import ReadOptions

STUDY_TABLES = ("people", "population", "contrasts", "effects")


def parse_effects(effects: str | None, reading: ReadOptions) -> Formula | None:
    """Read a formula, and add its columns to those that the reader splits by."""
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
    def of(cls, groups: int, fit: Callable[[], PopulationFit]) -> "Study":
        """Fit the model, if this many groups with estimates allow it."""
        if groups < 2:
            return cls(None, "needs estimates from two groups or more")
        try:
            return cls(fit())
        except LimitError as error:  # each group's own results still stand
            return cls(None, str(error))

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

    def effects_in_words(self, words: dict[str, str]) -> str:
        """State the effects on the quantities that `words` names, if the study has any."""
        known = self.fit is not None and self.fit.effects["value"].notna().any()
        return self.fit.headline(words) if self.fit and known else ""


def _within_study(own: pd.DataFrame, people: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Replace each row that the study estimates. `n` stays the group's own."""
    index = [*keys, "quantity"]
    table, found = own.set_index(index), people.set_index(index).drop(columns="n")
    shared = table.index.intersection(found.index)
    table.loc[shared, found.columns] = found.loc[shared]
    return table.reset_index()
