"""One repeat of a tracking study: draw an observer, let it track, and fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia import tracking
from latentia.errors import require, require_choice
from latentia.studies.engine.cells import Fit, Outcome
from latentia.threshold.simulation.people import Range, Value, limits
from latentia.tracking.observers.models import Model, find_model

SAME_MODEL = "same"


@dataclass(frozen=True)
class TrackingScenario:
    """Observers of one model on one kind of problem.

    Attributes
    ----------
    values
        The observers' parameters; those left out keep their defaults.
    recording
        The `noise` and `resolution` of `tracking.simulate`.
    problem
        Options of `tracking.generate`. A session is one run of the problem.
    """

    model: str
    values: Mapping[str, Value]
    recording: Mapping[str, float]
    problem: Mapping[str, Any]

    def __post_init__(self) -> None:
        parameters = {p.name: p for p in built_in_model(self.model).parameters}
        for name, value in self.values.items():
            require_choice(f"parameter of {self.model}:", name, parameters)
            low, high = map(parameters[name].checked, limits(value))
            require(low <= high, f"The range of {name} must run from low to high.")
        tracking.generate(**self.problem)  # refuses bad options before any work starts

    def __call__(
        self, rng: np.random.Generator, counts: tuple[int, ...], methods: tuple[str, ...]
    ) -> Outcome:
        truth = {}
        for parameter in find_model(self.model).parameters:
            value = self.values.get(parameter.name, parameter.default)
            if isinstance(value, Range):
                value = value.draw(rng)
            truth[parameter.name] = round(value) if parameter.whole else value
        seed = int(rng.integers(2**31))
        flashes = self._flashes(max(counts), seed)
        runs = tracking.simulate(flashes, self.model, truth, seed=seed, **self.recording)
        return truth, (self._fit(runs[:count], method) for count in counts for method in methods)

    def parameters(self, methods: tuple[str, ...]) -> tuple[str, ...]:
        """Return the observers' parameters, which any fitted model of the same name recovers."""
        return tuple(find_model(self.model).names)

    def seconds(self, counts: tuple[int, ...], methods: tuple[str, ...]) -> float:
        """Return the rough cost of one repeat."""
        return len(methods) * (0.03 * len(counts) + 5e-5 * sum(counts))

    def _flashes(self, count: int, seed: int) -> pd.DataFrame:
        flashes, sessions = tracking.generate(seed=seed, **self.problem), 1
        while len(flashes) < count:
            sessions = -(-sessions * count // len(flashes))
            flashes = tracking.generate(seed=seed, sessions=sessions, **self.problem)
        return flashes[:count]

    def _fit(self, runs: pd.DataFrame, method: str) -> Fit:
        table = tracking.fit(runs, model=self.model if method == SAME_MODEL else method).table()
        return {row.quantity: (row.value, row.low, row.high) for row in table.itertuples()}


def built_in_model(name: str) -> Model:
    """Look up a model. A study file is data, so it may not name Python code to run."""
    require(".py:" not in name, f"A study takes built-in models only, not {name!r}.")
    return find_model(name)
