"""What `threshold.fit` returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from latentia.errors import require
from latentia.inference.parallel import parallel_map
from latentia.inference.population import Formula
from latentia.inference.population.study import STUDY_TABLES, without_withheld
from latentia.inference.priors import Priors
from latentia.results import Estimate, Labels, Result, for_arviz, long_table
from latentia.threshold import display
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation import sensitivity
from latentia.threshold.estimation.curve_comparison import compare_curves
from latentia.threshold.estimation.joint import JointFit
from latentia.threshold.estimation.quantities import Questions
from latentia.threshold.estimation.study import ThresholdStudy, fit_study, fit_summaries
from latentia.threshold.estimation.two_step import TwoStepFit
from latentia.threshold.model.landmarks import graded
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.model.posterior import Posterior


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
        return self.posterior if self.posterior and self.posterior.scale.timed else None

    @property
    def seen(self) -> Trials:
        """The trials as the fit took them: late responses censored, unusable times dropped."""
        return self.fit.trials if isinstance(self.fit, JointFit) else self.trials

    @property
    def checks(self) -> tuple[Estimate, ...]:
        """The checks of fit, drift and convergence."""
        return self.fit.checks if isinstance(self.fit, JointFit) else ()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ThresholdFit(Result):
    """Each group's own fit, and the study's population model, which is fitted on first use.

    Its tables are `estimates` (the default), `people`, `population`, `contrasts`, `effects`,
    `diagnostics`, `priors`, `curves` and `sensitivity`.

    Attributes
    ----------
    stimulus, unit
        The name of the column of durations or levels, and its unit if that is known.
    """

    command = "threshold fit"

    groups: tuple[Group, ...]
    assumptions: Assumptions
    questions: Questions
    formula: Formula | None = None
    stimulus: str = "duration"
    unit: str = ""

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        return {
            "estimates": lambda: self._long(
                (g.labels, g.fit.estimates.values()) for g in self.groups
            ),
            **{name: partial(self._of_study, name) for name in STUDY_TABLES},
            "diagnostics": lambda: self._long(
                (g.labels, g.checks) for g in self.groups if g.checks
            ),
            "priors": self._priors,
            "curves": lambda: self._curves,
            "sensitivity": self._sensitivity,
        }

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        return display.overview(self)

    def headline(self) -> str:
        return display.headline(self)

    def warnings(self) -> tuple[str, ...]:
        study = vars(self).get("study")  # a table of single fits does not wait for the study's
        return display.warnings(self) + (study.notices if study else ())

    @cached_property
    def study(self) -> ThresholdStudy:
        """The population model, or the reason why there is none."""
        seed = self.seed or 0
        joint = [(g.labels, g.fit) for g in self.groups if isinstance(g.fit, JointFit)]
        if joint and not self.assumptions.constant_reaction:
            return fit_study(joint, self.assumptions, self.questions, self.formula, seed)
        return fit_summaries([(g.labels, g.fit.estimates) for g in self.groups], self.formula, seed)

    def population_prior(self) -> Priors:
        """Return what this study predicts of a new person, as a `prior` for a design or a fit."""
        require(
            len({group.labels.get("subject") for group in self.groups}) > 2,
            "A prior from a pilot needs three people or more, to show how people differ.",
        )
        study = self._curves_of_study()
        return study.in_users_unit(study.fitted.new_person)

    def predict(
        self, stimuli: ArrayLike | None = None, *, population: bool = False
    ) -> pd.DataFrame:
        """Return the chance of a yes, lapses and guesses included, with its 95% band.

        Parameters
        ----------
        stimuli
            Durations or levels; by default 100 across the tested range.
        population
            Give each condition's typical person in place of each group's own fit.
        """
        persistence = self.settings["persistence"]
        if stimuli is None:
            tested = graded(Trials.joined(g.trials for g in self.groups), self.assumptions.axis)
            spaced = np.geomspace if self.assumptions.axis == "log" else np.linspace
            stimuli = spaced(tested.stimulus.min(), tested.stimulus.max(), 100) - persistence
        at = np.ravel(stimuli).astype(float)
        require(
            len(at) and not np.isnan(at).any(), "Give one stimulus or more, all of them numbers."
        )
        parts = []
        for labels, posterior, _ in self._posteriors(population):
            chances = posterior.thinned(600).chance_of_yes(at + persistence * (at > 0))
            value, low, high = np.quantile(chances, [0.5, 0.025, 0.975], axis=0)
            columns = {self.stimulus: at, "value": value, "low": low, "high": high}
            parts.append(pd.DataFrame({**labels, **columns}))
        return pd.concat(parts, ignore_index=True)

    def draws(self, *, population: bool = False) -> pd.DataFrame:
        """Return posterior draws: a row for each group, `chain` and `draw`, a column a quantity.

        With `population`, the rows are each condition's typical person. What a group's table
        withholds is empty here too.
        """
        parts = []
        for labels, posterior, chains in self._posteriors(population):
            chain, draw = np.divmod(
                np.arange(len(posterior.values)), len(posterior.values) // chains
            )
            values = self.questions.draws(posterior.thinned(len(posterior.values)))
            parts.append(pd.DataFrame({**labels, "chain": chain, "draw": draw, **values}))
        table = self.table("population" if population else None)
        return without_withheld(pd.concat(parts, ignore_index=True), table)

    def to_arviz(self, *, population: bool = False) -> Any:
        """Return `draws` as an xarray Dataset for ArviZ, with each label as a dimension."""
        return for_arviz(self.draws(population=population))

    def worth_keeping(self) -> Mapping[str, Any]:
        return {"study": self.study}

    def _posteriors(self, population: bool) -> list[tuple[Labels, Posterior, int]]:
        if population:
            study = self._curves_of_study()
            chains = study.fitted.typical_values.shape[1]
            return [(c, study.typical(i), chains) for i, c in enumerate(study.fitted.conditions)]
        fits = [(g.labels, g.fit) for g in self.groups if isinstance(g.fit, JointFit)]
        found = [(labels, fit.posterior, fit.chains) for labels, fit in fits if fit.posterior]
        require(found, "No group has a posterior: all are withheld, or the method is two-step.")
        return found

    def _curves_of_study(self) -> ThresholdStudy:
        require(
            self.study.scale and self.study.has_values,
            "This needs a population model of the curves: the joint method with a random reaction "
            "time, and thresholds from two people or more.",
        )
        return self.study

    def _long(self, rows: Iterable[tuple[Labels, Iterable[Estimate]]]) -> pd.DataFrame:
        return long_table(({**labels, "method": self.settings["method"]}, e) for labels, e in rows)

    def _of_study(self, name: str) -> pd.DataFrame:
        table = self.study.table(name, self.table().drop(columns="method"))
        table.insert(table.columns.get_loc("quantity"), "method", self.settings["method"])
        return table

    def _priors(self) -> pd.DataFrame:
        fits = [(g.labels, g.fit.priors) for g in self.groups if isinstance(g.fit, JointFit)]
        parts = [priors.table().assign(**labels) for labels, priors in fits if priors]
        require(parts, "No group has priors: all are withheld, or the method is two-step.")
        table = pd.concat(parts, ignore_index=True)
        return table[[*self.groups[0].labels, *table.columns.drop(list(self.groups[0].labels))]]

    @cached_property
    def _curves(self) -> pd.DataFrame:
        def compared(group: Group) -> dict[str, list[Estimate]]:
            return compare_curves(group.seen, self.assumptions, self.seed or 0)

        found = parallel_map(compared, self.groups, "Comparing curves")
        return long_table(
            ({**group.labels, "model": curve}, rows)
            for group, curves in zip(self.groups, found, strict=True)
            for curve, rows in curves.items()
        )

    def _sensitivity(self) -> pd.DataFrame:
        caught = [group for group in self.groups if sensitivity.has_catch_trials(group.trials)]
        require(
            caught and not self.assumptions.forced_choice,
            "d′ and the criterion need a yes/no task with catch trials, at a stimulus of 0.",
        )
        persistence = self.settings["persistence"]
        return long_table(
            ({**group.labels, self.stimulus: f"{stimulus - persistence:.6g}"}, rows)
            for group in caught
            for stimulus, rows in sensitivity.by_stimulus(group.trials)
        )
