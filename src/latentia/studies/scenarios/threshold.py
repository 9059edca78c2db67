"""One repeat of a threshold study: draw a person or a whole experiment, run it, and fit."""

from dataclasses import dataclass, replace
from itertools import chain
from math import nan

import numpy as np

from latentia.errors import require, require_choice, require_count
from latentia.studies.engine.cells import Fit, Outcome
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.joint import JointFit, fit_joint
from latentia.threshold.estimation.quantities import Questions, fixed
from latentia.threshold.estimation.study import fit_study
from latentia.threshold.estimation.two_step import QUANTITIES, two_step_values
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.simulation.conditions import Conditions
from latentia.threshold.simulation.people import Population
from latentia.threshold.simulation.sessions import DesignSettings, run_trials

METHODS = ("joint", "joint-constant", "responses-only", "two-step")

_RATES = ("lapse_rate", "guess_rate")
_MOST_SUBJECTS = 2000


@dataclass(frozen=True)
class ThresholdScenario:
    """A population under a design. Shorter sessions are the first trials of the longest.

    `rough` fits are those of `fit_joint`: good enough for errors, but not for coverage.
    """

    population: Population
    design: DesignSettings
    rough: bool = False

    def __call__(
        self, rng: np.random.Generator, counts: tuple[int, ...], methods: tuple[str, ...]
    ) -> Outcome:
        person = self.population.draw(rng)
        trials = run_trials(person, self.design, max(counts), rng)
        by_method = [self._fits(trials, counts, method) for method in methods]
        return person.truth(), chain.from_iterable(zip(*by_method, strict=True))

    def require_usable(self, methods: tuple[str, ...]) -> None:
        """Refuse a method that this scenario cannot use."""
        for method in methods:
            require_choice("method", method, METHODS)
            require(
                self.population.axis == "duration" or method in ("joint", "responses-only"),
                f"The method {method} is for durations, not levels.",
            )

    def parameters(self, methods: tuple[str, ...]) -> tuple[str, ...]:
        """Return what any of the methods estimates."""
        if self.population.axis != "duration":
            return "threshold_median", "threshold_sd", *_RATES
        return QUANTITIES if methods == ("two-step",) else (*QUANTITIES, "reaction_sd", *_RATES)

    def seconds(self, counts: tuple[int, ...], methods: tuple[str, ...]) -> float:
        """Return the rough cost of one repeat."""
        timed = self.population.axis == "duration"
        placing = max(counts) * (2e-4 if self.design.design == "reaction" or not timed else 1e-7)
        two_step, joint = 8e-5 + sum(counts) * 3e-8, 0.05 if timed and not self.rough else 0.01
        return placing + sum(two_step if m == "two-step" else joint * len(counts) for m in methods)

    def assumptions(self, method: str) -> Assumptions:
        """Return what a method's fit is told."""
        return replace(self.design.known, constant_reaction=method == "joint-constant")

    def fit(self, trials: Trials, method: str) -> JointFit:
        """Fit one session by any method but the two-step one."""
        seen = trials.without_times() if method == "responses-only" else trials
        return fit_joint(seen, self.assumptions(method), rough=self.rough)

    def _fits(self, trials: Trials, counts: tuple[int, ...], method: str) -> list[Fit]:
        if method == "two-step":
            return [
                {name: (value, nan, nan) for name, value in zip(QUANTITIES, values, strict=True)}
                for values in two_step_values(trials, counts)
            ]
        unasked = {*fixed(self.assumptions(method))}
        unasked |= {"reaction_median", "reaction_sd"} if method == "responses-only" else set()
        fits = (self.fit(trials[:count], method).estimates for count in counts)
        return [
            {n: (e.value, e.low, e.high) for n, e in fit.items() if n not in unasked}
            for fit in fits
        ]


@dataclass(frozen=True, kw_only=True)
class ExperimentScenario(ThresholdScenario):
    """A whole experiment of two conditions, whose contrasts come from the population model."""

    conditions: Conditions
    subjects: int

    def __call__(
        self, rng: np.random.Generator, counts: tuple[int, ...], methods: tuple[str, ...]
    ) -> Outcome:
        sessions = [
            (
                {"subject": str(subject), "condition": "ab"[condition]},
                run_trials(person, self.design, max(counts), rng),
            )
            for subject, condition, person in self.conditions.people(
                self.population, self.subjects, rng
            )
        ]
        fits = []
        for count in counts:
            for method in methods:
                groups = [(labels, self.fit(trials[:count], method)) for labels, trials in sessions]
                study = fit_study(groups, self.assumptions(method), Questions(), None, 0)
                rows = study.fit.contrasts.itertuples() if study.fit else ()
                withheld = dict.fromkeys(self.parameters((method,)), (nan, nan, nan))
                found = {row.quantity: (row.value, row.low, row.high) for row in rows}
                fits.append({name: found.get(name, none) for name, none in withheld.items()})
        return self.conditions.truth(self.population), fits

    def require_usable(self, methods: tuple[str, ...]) -> None:
        """Refuse settings or methods that the population model cannot take."""
        require_count("number of subjects", self.subjects, _MOST_SUBJECTS, least=2)
        self.conditions.populations(self.population)
        for method in methods:
            require_choice("method for a whole experiment:", method, ["joint", "responses-only"])

    def parameters(self, methods: tuple[str, ...]) -> tuple[str, ...]:
        """Return the contrasts that any of the methods estimates."""
        names = [
            "threshold_median" + "_ratio" * (self.population.axis != "linear"),
            "threshold_sd_ratio",
        ]
        if self.population.axis == "duration" and "joint" in methods:
            names += ["reaction_median_ratio"]
            names += ["reaction_sd_ratio"] * (self.population.reaction == "random")
        return (*names, "lapse_rate")

    def seconds(self, counts: tuple[int, ...], methods: tuple[str, ...]) -> float:
        """Return the rough cost of one repeat."""
        return 6 * self.subjects * super().seconds(counts, methods)
