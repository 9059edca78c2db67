"""One repeat of a threshold study: draw a person, run the design, and fit."""

from dataclasses import dataclass
from itertools import chain
from math import nan

import numpy as np

from latentia.studies.engine.cells import Fit, Outcome
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.two_step import QUANTITIES, two_step_values
from latentia.threshold.fitting import fit_trials
from latentia.threshold.simulation.people import Population
from latentia.threshold.simulation.sessions import DesignSettings, run_trials

METHODS = ("joint", "joint-constant", "responses-only", "two-step")

_JOINT = (*QUANTITIES, "reaction_sd", "lapse_rate", "guess_rate")


@dataclass(frozen=True)
class ThresholdScenario:
    """A population under a design. Shorter sessions are the first trials of the longest."""

    population: Population
    design: DesignSettings

    def __call__(
        self, rng: np.random.Generator, counts: tuple[int, ...], methods: tuple[str, ...]
    ) -> Outcome:
        person = self.population.draw(rng)
        trials = run_trials(person, self.design, max(counts), rng)
        by_method = [self._fits(trials, counts, method) for method in methods]
        return person.truth(), chain.from_iterable(zip(*by_method, strict=True))

    def parameters(self, methods: tuple[str, ...]) -> tuple[str, ...]:
        """Return what any of the methods estimates."""
        return QUANTITIES if methods == ("two-step",) else _JOINT

    def seconds(self, counts: tuple[int, ...], methods: tuple[str, ...]) -> float:
        """Return the rough cost of one repeat."""
        placing = max(counts) * (1e-3 if self.design.design == "reaction" else 1e-7)
        two_step = 8e-5 + sum(counts) * 3e-8
        return placing + sum(two_step if m == "two-step" else 0.1 * len(counts) for m in methods)

    def _fits(self, trials: Trials, counts: tuple[int, ...], method: str) -> list[Fit]:
        if method != "two-step":
            return [_joint(trials[:n], method, self.design.known_guess_rate) for n in counts]
        return [
            {name: (value, nan, nan) for name, value in zip(QUANTITIES, values, strict=True)}
            for values in two_step_values(trials, counts)
        ]


def _joint(trials: Trials, method: str, guess_rate: float | None) -> Fit:
    reaction = "constant" if method == "joint-constant" else "random"
    unasked = ["reaction_sd"] if method != "joint" else []
    if method == "responses-only":
        trials = Trials.single(trials.stimulus, trials.yes)
        unasked.append("reaction_median")
    if guess_rate is not None:
        unasked.append("guess_rate")
    estimates = fit_trials(trials, reaction=reaction, guess_rate=guess_rate).estimates
    return {name: (e.value, e.low, e.high) for name, e in estimates.items() if name not in unasked}
