"""The result of `tracking.fit`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from latentia.errors import require, require_choice
from latentia.inference.population import Formula
from latentia.inference.population.study import STUDY_TABLES, Study, covariates_of
from latentia.results import Labels, Result, for_arviz, long_table
from latentia.tracking.data.runs import Runs
from latentia.tracking.fitting import comparison, prediction, summary, tables
from latentia.tracking.fitting.fitted_model import Case, FittedModel
from latentia.tracking.fitting.folds import Folds
from latentia.tracking.fitting.recovery import recovery
from latentia.tracking.fitting.reliability import reliability
from latentia.tracking.fitting.study import fit_study, limits
from latentia.tracking.observers.beliefs.own import BeliefFunction, own_belief
from latentia.tracking.observers.models import Model, ModelRecord
lazy from latentia.tables import ReadOptions, Source


@dataclass(frozen=True, eq=False)
class FittedGroup:
    """One group's data, with each fitted model by name."""

    labels: Labels
    runs: Runs
    fits: Mapping[str, FittedModel]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TrackingFit(Result):
    """Observer models fitted to each group.

    Its tables are `estimates` (the default), `people`, `population`, `contrasts`, `effects`,
    `reliability`, `trials`, `predictions`, `ties`, `errors` and `steps`. Several models add
    `comparison`, `winners` and `recovery`.
    """

    command: ClassVar[str] = "tracking fit"
    never_saved: ClassVar[tuple[str, ...]] = ("own_beliefs",)

    groups: tuple[FittedGroup, ...]
    records: tuple[ModelRecord, ...]  # in the order in which the models were given
    formula: Formula | None = None  # by default the conditions, fully crossed
    own_beliefs: Mapping[str, BeliefFunction] = field(default_factory=dict)

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        return {
            "estimates": lambda: self.estimates,
            **{name: partial(tables.of_study, self, name) for name in STUDY_TABLES},
            "reliability": lambda: self.reliability(self.models),
            "trials": partial(tables.trials, self),
            "predictions": partial(tables.predictions, self),
            "ties": lambda: tables.ties(self, self.models),
            "errors": lambda: tables.errors(self, self.models),
            "steps": lambda: tables.steps(self, self.models),
            "comparison": lambda: self.ranking,
            "winners": lambda: comparison.winners(self._compared()),
            "recovery": lambda: self._recovery,
        }

    def headline(self) -> str:
        return summary.headline(self)

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        return summary.overview(self)

    def warnings(self) -> tuple[str, ...]:
        # A table of single fits does not wait for a study's model.
        return tuple(dict.fromkeys(n for study in self._studies.values() for n in study.notices))

    def study(self, model: str | None = None) -> Study:
        """Return the population model of one observer model, by default the best."""
        name = self._chosen(model)
        if name not in self._studies:
            self._studies[name] = fit_study(self.fitted(name), self.formula, self.seed or 0)
        return self._studies[name]

    def predict(
        self,
        flashes: Source | Sequence[float] | np.ndarray | pd.Series | None = None,
        *,
        model: str | None = None,
        **reading: Unpack[ReadOptions],
    ) -> pd.DataFrame:
        """Return each group's expected response at each flash, with a 95% band.

        The model runs free: it sees the outcomes and never the responses.

        Parameters
        ----------
        flashes
            Other flashes to predict: a DataFrame or files with an `outcome` column, or one run's
            outcomes as a list. If they have a `subject` or a `by` column, each group predicts its
            own rows, and otherwise all of them. By default each group's own data are predicted,
            after cross-validation from the fit that held them out.
        model
            One of the fitted models; by default the best.
        **reading
            How to read `flashes`; see `ReadOptions`.

        Returns
        -------
        One row for each group and flash. `prediction` is the slider, or the chance of choosing 1.
        `low` and `high` show the uncertainty of the parameters, not the scatter of single
        responses. Groups that the model does not describe are left out.
        """
        model = self._chosen(model)
        if flashes is None:
            require(not reading, "Reading options apply to new flashes. Give those too.")
            return prediction.predict_fitted(self, model)
        if isinstance(flashes, list | tuple | np.ndarray | pd.Series) and all(
            each is None or each is pd.NA or isinstance(each, Real | np.bool_) for each in flashes
        ):
            require(len(flashes), "Give one outcome or more.")
            # A row with nothing but a missing outcome would be left out as blank.
            outcomes = pd.array(list(flashes), "Float64")
            flashes = pd.DataFrame({"outcome": outcomes, "estimate": 0.5})
        return prediction.predict_new(self, model, flashes, reading)

    def draws(self, model: str | None = None) -> pd.DataFrame:
        """Return posterior draws of each condition's typical person, by default of the best model.

        A row is a condition, `chain` and `draw`, and a column a parameter. `model` names one of
        the fitted models. The draws come from the study's model, so they need two groups or more;
        a person's own fit is by least squares or maximum likelihood, and has none.
        """
        draws = self.study(model).draws()
        for parameter in self.definitions[self._chosen(model)].parameters:
            if parameter.name in draws:
                draws[parameter.name] = draws[parameter.name].clip(*limits(parameter))
        return draws

    def to_arviz(self, model: str | None = None) -> Any:
        """Return `draws` as an xarray Dataset for ArviZ, with each label as a dimension."""
        return for_arviz(self.draws(model))

    def with_beliefs(self, *functions: BeliefFunction) -> TrackingFit:
        """Return a loaded fit with your own belief functions, which a saved file never holds.

        Estimates, the study's tables and the comparison need none. Predictions, regressors and
        the report run the model again. A function that has changed since the fit is refused.
        """
        given = {own_belief(function).name: function for function in functions}
        for name in given:
            require_choice("belief", name, {r.belief for r in self.records if not r.built_in})
        whole = replace(self, own_beliefs={**self.own_beliefs, **given})
        for case in whole.fitted(*(r.name for r in self.records if r.belief in given)):
            require(
                case.is_reproduced(),
                f"The function {case.model.belief.name} is not the one that was fitted: it gives "
                "other beliefs. Give the original, or fit again.",
            )
        vars(whole).update(self._computed())
        return whole

    def worth_keeping(self) -> Mapping[str, Any]:
        self.study()
        return self._computed()

    @cached_property
    def models(self) -> list[str]:
        """The names of the models, best first."""
        names = [record.name for record in self.records]
        return names if len(names) == 1 else list(self.ranking["model"].unique())

    @cached_property
    def definitions(self) -> dict[str, Model]:
        """Each model by name, as it was fitted."""
        return {record.name: record.model(self.own_beliefs) for record in self.records}

    @cached_property
    def cases(self) -> list[dict[str, Case]]:
        """For each group, its data with each model and fit, by the model's name."""
        cases = []
        for group in self.groups:
            data = group.runs, Folds.of(group.runs, self.settings["target"])
            cases.append(
                {
                    name: Case(
                        {**group.labels, "model": name},
                        *data,
                        model,
                        group.fits[name],
                        self.seed or 0,
                    )
                    for name, model in self.definitions.items()
                }
            )
        return cases

    @cached_property
    def covariates(self) -> list[str]:
        """The columns that the formula takes as numbers."""
        return covariates_of([group.labels for group in self.groups], self.formula)

    def fitted(self, *models: str) -> list[Case]:
        """Return the cases of these models that could be fitted."""
        every = (case for cases in self.cases for name, case in cases.items() if name in models)
        return [case for case in every if case.fit.values is not None]

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The default table."""
        return long_table(
            ({**group.labels, "model": name}, fit.estimates.values())
            for group in self.groups
            for name, fit in group.fits.items()
        )

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The table `comparison`."""
        return comparison.ranking(self._compared())

    def reliability(self, models: Sequence[str]) -> pd.DataFrame:
        """Return the table `reliability` for these models."""
        for name in models:
            if name not in self._reliabilities:
                self._reliabilities[name] = long_table(
                    reliability(self.fitted(name), self.covariates)
                )
        return pd.concat([self._reliabilities[name] for name in models], ignore_index=True)

    @cached_property
    def _studies(self) -> dict[str, Study]:
        return {}

    @cached_property
    def _reliabilities(self) -> dict[str, pd.DataFrame]:
        return {}

    def _computed(self) -> dict[str, Any]:
        slow = ("_studies", "_reliabilities", "_recovery")
        return {name: vars(self)[name].copy() for name in slow if name in vars(self)}

    def _chosen(self, model: str | None) -> str:
        name = self.models[0] if model is None else model
        require_choice("fitted model", name, self.models)
        return name

    def _compared(self) -> list[dict[str, Case]]:
        require(
            len(self.records) > 1,
            "This table compares models. Give --model more than once, or --model all.",
        )
        return self.cases

    @cached_property
    def _recovery(self) -> pd.DataFrame:
        require(
            self.settings["target"] != "probability",
            "Recovery simulates people. Leave out --target probability.",
        )
        return recovery(self._compared(), self.settings["recovery"], self.seed or 0)
