"""An observer model: a belief joined to a response rule."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from latentia.arrays import Floats
from latentia.errors import LimitError, require, require_choice
from latentia.tracking.observers.beliefs.belief import Belief
from latentia.tracking.observers.beliefs.built_in import BELIEFS
from latentia.tracking.observers.beliefs.own import BeliefFunction, load_function, own_belief
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.observers.parameters import Parameter, Restriction
from latentia.tracking.observers.rules import RULES
from latentia.tracking.observers.rules.rule import DeterministicRule, RandomRule, Rule
from latentia.tracking.observers.slider import Slider

ModelName = str | BeliefFunction | tuple[str | BeliefFunction, str]

RECOMMENDED = "change-point+smoothed"
_SHORT_NAMES = {
    "recommended": RECOMMENDED,
    "step-hold": "window+step-hold",
    "stochastic-hold": "window+stochastic-hold",
}
MOST_GRID_POINTS = 1_000_000
_PATHS = 200  # simulations whose mean is a random model's prediction
_MOST_DRAWS = 1_000_000  # held in memory at once


@dataclass(frozen=True)
class Model:
    """A model's `parameters` are its belief's, then its rule's, then any lag."""

    name: str
    belief: Belief
    rule: Rule
    parameters: tuple[Parameter, ...]

    @property
    def names(self) -> list[str]:
        """The names of the parameters, in order."""
        return [parameter.name for parameter in self.parameters]

    @property
    def random(self) -> bool:
        """Whether the same outcomes can give different responses."""
        return isinstance(self.rule, RandomRule)

    def split(self, values: Sequence[float]) -> tuple[Sequence[float], Floats, float]:
        """Divide values into the belief's, the rule's and the lag."""
        first = len(self.belief.parameters)
        last = first + len(self.rule.parameters)
        lag = values[last] if self.rule.lag else 0.0
        return values[:first], np.array(values[first:last], np.float64), lag

    def restricted(self, restrictions: Mapping[str, Restriction]) -> "Model":
        """Return the model with the user's restrictions on those parameters that it has."""
        parameters = [
            p.restricted(restrictions[p.name]) if p.name in restrictions else p
            for p in self.parameters
        ]
        if isinstance(self.rule, DeterministicRule) and self.rule.check:
            self.rule.check(dict(zip(self.names, parameters, strict=True)))
        if (size := math.prod(len(p.starts) for p in parameters)) > MOST_GRID_POINTS:
            raise LimitError(
                f"The grid of {self.name} has {size:,} points; the limit is {MOST_GRID_POINTS:,}. "
                "List fewer values, or fix some parameters."
            )
        return replace(self, parameters=tuple(parameters))

    def paths(
        self,
        flashes: Flashes,
        values: Sequence[float],
        slider: Slider,
        count: int,
        rng: np.random.Generator,
    ) -> Floats:
        """Run free through the flashes; return `count` rows if the rule is random, else one."""
        of_belief, of_rule, lag = self.split(values)
        belief = self.belief.series(flashes, of_belief)
        paths = self.rule.paths(belief, flashes, of_rule, lag, slider, count, rng)
        return np.where(np.isnan(belief[:-1]), np.nan, paths)

    def predict(
        self, flashes: Flashes, values: Sequence[float], slider: Slider, seed: int
    ) -> Floats:
        """Return the expected slider from the outcomes alone; NaN where the belief diverges."""
        rng = np.random.default_rng(seed)
        count = int(np.clip(_MOST_DRAWS // flashes.size, 10, _PATHS))
        return self.paths(flashes, values, slider, count, rng).mean(axis=0)


def describe_models() -> str:
    """List the names that a model can be given by, for a command's help."""
    short = ", ".join(f"{name} is {full}" for name, full in _SHORT_NAMES.items())
    return (
        f"Beliefs: {', '.join(BELIEFS)}, or FILE.py:FUNCTION. Rules: {', '.join(RULES)}. "
        f"As a whole model, {short}."
    )


def find_model(name: ModelName) -> Model:
    """Look up `BELIEF[+RULE]`. The belief may be a function, or `FILE.py:FUNCTION`."""
    if isinstance(name, str):
        first, plus, rule_name = _SHORT_NAMES.get(name, name).rpartition("+")
        name = (first, rule_name) if plus and ".py:" not in rule_name else (name, "direct")
    pair = name if isinstance(name, tuple) else (name, "direct")
    require(len(pair) == 2, "Give a model as a name, a function, or a pair (belief, rule).")
    belief = _find_belief(pair[0])
    require_choice("response rule", pair[1], RULES)
    rule = RULES[pair[1]]
    own = belief.parameters
    if isinstance(rule, DeterministicRule) and rule.discontinuous:
        own = tuple(replace(p, search="grid") if p.search == "gradient" else p for p in own)
    parameters = (*own, *rule.parameters, *([rule.lag] if rule.lag else []))
    full = belief.name if rule.name == "direct" else f"{belief.name}+{rule.name}"
    model = Model(
        rule.name if _SHORT_NAMES.get(rule.name) == full else full, belief, rule, parameters
    )
    require(
        len(set(model.names)) == len(parameters),
        f"The belief {belief.name} and the rule {rule.name} share a parameter's name. Rename it.",
    )
    return model


def find_models(names: ModelName | list[ModelName]) -> list[Model]:
    """Look up each model once; `all` stands for every belief with every rule."""
    is_pair = isinstance(names, tuple) and len(names) == 2 and callable(names[0])
    listed: list[Any] = list(names) if isinstance(names, list | tuple) and not is_pair else [names]
    every: list[ModelName] = [(belief, rule) for belief in BELIEFS for rule in RULES]
    found: dict[str, tuple[object, Model]] = {}
    for name in (each for given in listed for each in (every if given == "all" else [given])):
        model = find_model(name)
        origin = model.belief if model.belief in BELIEFS.values() else name
        require(
            found.setdefault(model.name, (origin, model))[0] == origin,
            f"Two different models are called {model.name}. Rename one of the functions.",
        )
    require(found, "Name at least one model.")
    return [model for _, model in found.values()]


def _find_belief(name: str | BeliefFunction) -> Belief:
    if callable(name):
        return own_belief(name)
    file, marker, function = str(name).rpartition(".py:")
    if not marker:
        require_choice("model", name, BELIEFS | _SHORT_NAMES)
        require(name in BELIEFS, f"{name} already has a response rule. Use BELIEF+RULE.")
        return BELIEFS[name]
    return own_belief(load_function(Path(f"{file}.py"), function))
