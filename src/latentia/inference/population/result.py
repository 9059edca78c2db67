"""A fitted population model: its tables, and its findings in words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from latentia.arrays import Floats
from latentia.inference.convergence import Convergence
from latentia.inference.population.formula import Formula
from latentia.inference.population.random_effects import FREEDOM
from latentia.inference.priors import Priors
from latentia.results import Labels, group_name, rounded, with_interval

_MOST_IN_A_HEADLINE = 4


@dataclass(frozen=True, eq=False)
class PopulationFit:
    """The four tables of a study, and the draws behind them.

    Attributes
    ----------
    typical_values
        The typical person's unbounded parameters, by condition, chain, draw and parameter.
    new_person
        What the study predicts of one more person, as priors.
    between_sds
        For each parameter, its SD between people and then the part that differs between one
        person's conditions.
    convergence
        The worst among all typical values, contrasts and effects.
    """

    formula: Formula
    conditions: tuple[Labels, ...]
    priors: Priors
    people: pd.DataFrame
    population: pd.DataFrame
    contrasts: pd.DataFrame
    effects: pd.DataFrame
    typical_values: Floats
    new_person: Priors
    between_sds: Floats
    convergence: Convergence
    notices: tuple[str, ...] = ()

    def headline(self, words: Mapping[str, str], units: Mapping[str, str] | None = None) -> str:
        """State the effects or, without any, the typical values.

        `words` names the quantities to state, as in `the median threshold`.
        """
        units, sentences = units or {}, []
        if self.effects.empty or self.effects["value"].isna().all():
            for condition in self.conditions[:_MOST_IN_A_HEADLINE]:
                rows = self.population[
                    (self.population[list(condition)] == dict(condition)).all(axis=1)
                ]
                opening = f"With {group_name(condition)}, in" if condition else "In"
                if clauses := _clauses(rows, words, units, "is"):
                    sentences.append(f"{opening} the typical person {clauses}.")
            return " ".join(sentences)
        groups = list(self.effects.groupby(["term", "comparison"], sort=False))
        for (term, comparison), rows in groups[:_MOST_IN_A_HEADLINE]:
            if ":" in term and " × " in comparison:
                opening, verb = (
                    f"In the interaction of {term.replace(':', ' and ')} ({comparison}),",
                    "changes by",
                )
            elif comparison == f"per unit of {term}":
                opening, verb = f"For each unit of {term},", "changes by"
            else:
                opening, verb = (
                    f"With {term} {comparison.replace(' vs ', ' rather than ', 1)},",
                    "changes by",
                )
            if clauses := _clauses(rows, words, units, verb):
                sentences.append(f"{opening} {clauses}.")
        if len(groups) > _MOST_IN_A_HEADLINE:
            sentences.append(f"The table of effects has {len(groups) - _MOST_IN_A_HEADLINE} more.")
        return " ".join(sentences)

    def overview(self) -> list[tuple[str, pd.DataFrame]]:
        """Return the titled tables that people see, without the rows that have no value."""
        spread = self.population["quantity"].str.endswith("_between_sd")
        tables = {"The typical person": self.population[~spread]}
        # With one factor the effects repeat the contrasts.
        if len(self.formula.terms) > 1 or self.contrasts.empty:
            tables["Effects: differences, and as ratios"] = self.effects
        tables["Contrasts: b vs a is b minus a, and its ratio is b divided by a"] = self.contrasts
        shown = {title: table.dropna(subset="value") for title, table in tables.items()}
        return [(title, table.round({"ess": 0})) for title, table in shown.items() if len(table)]

    def methods(self, priors: Priors | None = None) -> str:
        """Describe the model and the sampling, for a methods paragraph.

        `priors` are the fit's own in the user's unit, where the model has another.
        """
        scales = ", ".join(
            f"{n.replace('_', ' ')} {rounded(p.between, 2)}"
            for n, p in (priors or self.priors).items()
        )
        _, chains, draws, _ = self.typical_values.shape
        fixed = f"the fixed effects {self.formula}" if self.formula.terms else "an intercept"
        return (
            "All people were fitted in one hierarchical model. On its link scale, each parameter "
            f"was the sum of {fixed}, and of Student's t({FREEDOM:g}) random effects of each "
            "person and, where conditions were repeated, of each person in each condition. "
            "Conditions departed from the overall mean on the scale of that mean's prior. The "
            "scales of the random effects had half-normal priors "
            f"({scales}; half as wide for effects within people). {chains} Markov chains of "
            f"{draws} draws reached a rank-normalised R-hat of at most "
            f"{math.ceil(self.convergence.r_hat * 1000) / 1000:.3f} and a bulk effective sample "
            f"size of at least {self.convergence.ess:.0f} for every typical value and effect."
        )


def _clauses(
    rows: pd.DataFrame, words: Mapping[str, str], units: Mapping[str, str], verb: str
) -> str:
    known = {row.quantity: row for row in rows.dropna(subset="value").itertuples()}
    clauses = []
    for name, phrase in words.items():
        if row := known.get(f"{name}_ratio"):
            value, low, high = (
                f"{rounded(100 * (x - 1), 2 + (abs(x - 1) >= 0.995))}%"
                for x in (row.value, row.low, row.high)
            )
        elif row := known.get(name):
            value, low, high = with_interval(row.value, row.low, row.high)
            value = f"{value} {units.get(name, '')}".rstrip()
        else:
            continue
        sign = "+" if verb != "is" and not value.startswith("-") else ""
        clauses.append(f"{phrase} {verb} {sign}{value} (95% interval {low} to {high})")
    return ", and ".join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]]))
