"""One repeat of a tracking study: draw an observer, let it track, and fit."""

import hashlib
import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentia import tracking
from latentia.errors import require, require_choice
from latentia.studies.engine.cells import CHOSEN, Fit, Outcome
from latentia.threshold.simulation.people import Range, Value, limits
from latentia.tracking.observers.beliefs.own import BeliefFunction
from latentia.tracking.observers.models import Model, ModelName, find_belief, find_model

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
    beliefs
        The user's own functions, by the names that the study gives them.
    model_recovery
        Whether the methods are compared too, to see how often the true model wins.
    """

    model: str
    values: Mapping[str, Value]
    recording: Mapping[str, Any]
    problem: Mapping[str, Any]
    beliefs: Mapping[str, BeliefFunction] = field(default_factory=dict)
    model_recovery: bool = False

    def __post_init__(self) -> None:
        parameters = {p.name: p for p in self._find(self.model).parameters}
        for name, value in self.values.items():
            require_choice(f"parameter of {self.model}:", name, parameters)
            low, high = map(parameters[name].checked, limits(value))
            require(low <= high, f"The range of {name} must run from low to high.")
        tracking.generate(**self.problem)  # refuses bad options before any work starts

    def require_usable(self, methods: tuple[str, ...]) -> None:
        """Refuse methods that could not be fitted to these observers, or would recover nothing."""
        true = self._find(self.model)
        fitted = [true if method == SAME_MODEL else self._fitted(method) for method in methods]
        for method, model in zip(methods, fitted, strict=True):
            require(
                model.rule.response == true.rule.response,
                f"Of {self.model} and {method}, one describes a slider and the other choices.",
            )
            require(
                self.model_recovery or model is true or set(model.names) & set(true.names),
                f"The method {method} shares no parameter with {self.model}, so it recovers "
                "nothing. To see which of them wins, set model_recovery = true.",
            )
        names = {model.name for model in fitted}
        require(
            not self.model_recovery or (true.name in names and 1 < len(names) == len(methods)),
            f"Model recovery needs two or more different methods, and {self.model} among them.",
        )

    def __call__(
        self, rng: np.random.Generator, counts: tuple[int, ...], methods: tuple[str, ...]
    ) -> Outcome:
        truth = {}
        for parameter in self._find(self.model).parameters:
            value = self.values.get(parameter.name, parameter.default)
            if isinstance(value, Range):
                value = value.draw(rng)
            truth[parameter.name] = round(value) if parameter.whole else value
        seed = int(rng.integers(2**31))
        flashes = self._flashes(max(counts), seed)
        runs = tracking.simulate(
            flashes, self._name(self.model), truth, seed=seed, **self.recording
        )
        fits = (fit for count in counts for fit in self._fits(runs[:count], methods))
        return truth | {CHOSEN: 0.0}, fits

    def parameters(self, methods: tuple[str, ...]) -> tuple[str, ...]:
        """Return the observers' parameters, which any fitted model of the same name recovers."""
        return (*self._find(self.model).names, *[CHOSEN] * self.model_recovery)

    def seconds(self, counts: tuple[int, ...], methods: tuple[str, ...]) -> float:
        """Return the rough cost of one repeat."""
        return len(methods) * (0.03 * len(counts) + 5e-5 * sum(counts))

    def _flashes(self, count: int, seed: int) -> pd.DataFrame:
        flashes, sessions = tracking.generate(seed=seed, **self.problem), 1
        while len(flashes) < count:
            sessions = -(-sessions * count // len(flashes))
            flashes = tracking.generate(seed=seed, sessions=sessions, **self.problem)
        return flashes[:count]

    def _fits(self, runs: pd.DataFrame, methods: tuple[str, ...]) -> Iterator[Fit]:
        named = [self.model if method == SAME_MODEL else method for method in methods]
        if not self.model_recovery:
            yield from (_by_quantity(tracking.fit(runs, self._name(n)).table()) for n in named)
            return
        result = tracking.fit(runs, [self._name(name) for name in named])
        table, best = result.table(), result.table("comparison").iloc[0]
        for model in result.settings["model"]:
            chosen = float(model == best["model"]) if best["n"] else math.nan
            own = _by_quantity(table[table["model"] == model])
            yield {**own, CHOSEN: (chosen, math.nan, math.nan)}

    def _name(self, name: str) -> ModelName:
        """Return what `tracking` takes for a model's name. A study is data, and names no code."""
        require(
            ".py:" not in name,
            f"A study file cannot run code, so it cannot name {name!r}. Name only the function "
            "there, and add --belief FILE.py:FUNCTION to the command.",
        )
        belief, _, rule = name.partition("+")
        if belief not in self.beliefs:
            return name
        return (self.beliefs[belief], rule) if rule else self.beliefs[belief]

    def _find(self, name: str) -> Model:
        return find_model(self._name(name))

    def _fitted(self, method: str) -> Model:
        return find_model(self._name(method), self._find(self.model).rule.response)


def own_beliefs(
    given: Sequence[str | BeliefFunction],
) -> tuple[dict[str, BeliefFunction], list[str]]:
    """Return the user's beliefs by name, and hashes that change when their code does."""
    functions, hashes = {}, []
    for each in given:
        belief = find_belief(each)
        require(belief.function, f"Give --belief as FILE.py:FUNCTION, not {each!r}.")
        require(belief.name not in functions, f"Two beliefs are called {belief.name}.")
        assert belief.function
        functions[belief.name] = belief.function
        hashes.append(f"{belief.name} {hashlib.sha256(_code(each)).hexdigest()}")
    return functions, hashes


def _code(belief: str | BeliefFunction) -> bytes:
    if isinstance(belief, str):
        return Path(belief.rpartition(":")[0]).read_bytes()
    try:
        return inspect.getsource(belief).encode()
    except OSError, TypeError:  # typed at a prompt, or not a plain function
        code = getattr(belief, "__code__", None)
        return (code.co_code if code else b"") + str(inspect.signature(belief)).encode()


def _by_quantity(table: pd.DataFrame) -> Fit:
    return {row.quantity: (row.value, row.low, row.high) for row in table.itertuples()}
