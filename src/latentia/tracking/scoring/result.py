"""The result of `tracking score`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd

from latentia.arrays import Floats, Integers
from latentia.errors import require
from latentia.inference.population import Formula
from latentia.inference.population.study import STUDY_TABLES, Study, covariates_of
from latentia.results import Labels, Result, for_arviz
from latentia.tracking.data.runs import Runs
from latentia.tracking.scoring import summary, tables
from latentia.tracking.scoring.ideal_observer import IdealOptions
from latentia.tracking.scoring.learning_rate import OFFSET, learning_rates
from latentia.tracking.scoring.study import fit_study
from latentia.tracking.scoring.survival import usual_horizon

BREAKDOWNS = ("step_size", "probability", "direction")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Scores(Result):
    """Each group's scores, and the study's population model, which is fitted on first use.

    Its tables are `measures` (the default), `people`, `population`, `contrasts`, `effects`,
    `efficiency`, `survival`, `step_size`, `probability`, `direction`, `learning_rate`, `steps` and
    `flashes`.
    """

    command = "tracking score"

    groups: tuple[tuple[Labels, Runs], ...]
    steps: pd.DataFrame  # of `measure_steps`, with the number of each `group` and `person` in it
    drifting: tuple[int, ...]  # the groups whose probability has no steps
    ideal_options: IdealOptions
    formula: Formula | None = None  # by default the conditions, fully crossed

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        return {
            "measures": lambda: self.labelled(self.measures),
            **{name: partial(self._of_study, name) for name in STUDY_TABLES},
            "efficiency": lambda: self.labelled(self.efficiency),
            "survival": lambda: self.labelled(self.survival),
            **{name: partial(self._own_breakdown, name) for name in BREAKDOWNS},
            "learning_rate": lambda: self.labelled(self._learning_rates),
            "steps": partial(tables.steps, self),
            "flashes": partial(tables.flashes, self),
        }

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The labels of each group, one row a group."""
        return pd.DataFrame([dict(labels) for labels, _ in self.groups], range(len(self.groups)))

    @cached_property
    def personal(self) -> list[str]:
        """The labels that describe a person and not a condition: the subject, and covariates."""
        return ["subject", *covariates_of([labels for labels, _ in self.groups], self.formula)]

    @cached_property
    def conditions(self) -> Integers:
        """For each group, the number of its condition."""
        others = self.labels.drop(columns=self.personal, errors="ignore").assign(**{"": 0})
        return others.groupby(list(others), sort=False).ngroup().to_numpy()

    @property
    def several_subjects(self) -> bool:
        """Whether some condition has more than one group to average."""
        return bool(self.conditions.max() + 1 < len(self.groups))

    @cached_property
    def ideal(self) -> list[tuple[Floats, str]]:
        """For each group, the ideal observer's estimates and what that observer knows."""
        require(self.ideal_options.ideal != "none", "Efficiency needs an ideal observer.")
        return [self.ideal_options.follow(runs) for _, runs in self.groups]

    @cached_property
    def horizon(self) -> int:
        """The longest wait in the restricted means that compare people."""
        return self.settings["horizon"] or usual_horizon(self.steps["length"])

    @cached_property
    def comparable(self) -> pd.DataFrame:
        """Each group's values that a study compares, with one horizon for all.

        Medians are left out: the slowest people have none, and the rest would mislead.
        """
        waits = tables.survival(self, self.horizon)
        parts = [self.measures, waits[~waits["quantity"].str.endswith("median")]]
        if self.ideal_options.ideal != "none":
            parts.append(self.efficiency)
        return pd.concat(parts).sort_values("group", kind="stable", ignore_index=True)

    @cached_property
    def study(self) -> Study:
        """The population model, which is fitted on first use."""
        labels = [labels for labels, _ in self.groups]
        return fit_study(labels, self.comparable, self.formula, self.seed or 0)

    def breakdown(self, name: str) -> pd.DataFrame:
        """Return each condition's measures at each `step_size`, `probability` or `direction`.

        With several subjects these are means over subjects, with intervals to match.
        """
        table = tables.breakdown(self, name, alike=True)
        return (
            tables.over_subjects(self, table, name)
            if self.several_subjects
            else self.labelled(table)
        )

    @cached_property
    def learning_curves(self) -> pd.DataFrame:
        """Each condition's learning rate around changes, as a mean over any several subjects."""
        if self.several_subjects and len(self._learning_rates):
            return tables.over_subjects(self, self._learning_rates, OFFSET)
        return self.labelled(self._learning_rates)

    def draws(self) -> pd.DataFrame:
        """Return posterior draws of each condition's typical person, with a column a measure.

        The draws come from the study's model, so they need two groups or more.
        """
        return self.study.draws()

    def to_arviz(self) -> Any:
        """Return `draws` as an xarray Dataset for ArviZ, with each label as a dimension."""
        return for_arviz(self.draws())

    def worth_keeping(self) -> Mapping[str, Any]:
        return {"study": self.study}

    def headline(self) -> str:
        return summary.headline(self)

    def warnings(self) -> tuple[str, ...]:
        # A table of single groups does not wait for the study's model.
        return self.study.notices if "study" in vars(self) else ()

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        return summary.overview(self)

    @cached_property
    def measures(self) -> pd.DataFrame:
        """Robinson's nine measures. Here and below, a `group` column holds each group's number."""
        return tables.measures(self)

    @cached_property
    def survival(self) -> pd.DataFrame:
        """The Kaplan-Meier summaries of detection and convergence."""
        return tables.survival(self, self.settings["horizon"])

    @cached_property
    def efficiency(self) -> pd.DataFrame:
        """The errors of the person and of the ideal observer, and their ratio."""
        return tables.efficiency(self)

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """Replace the number of each row's group by its labels."""
        labels = self.labels.iloc[table["group"]]
        return tables.beside(labels, table.drop(columns="group"))

    @cached_property
    def _learning_rates(self) -> pd.DataFrame:
        return learning_rates([runs for _, runs in self.groups], self.steps, self.drifting)

    def _of_study(self, name: str) -> pd.DataFrame:
        return self.study.table(name, self.labelled(self.comparable))

    def _own_breakdown(self, name: str) -> pd.DataFrame:
        return self.labelled(tables.breakdown(self, name))
