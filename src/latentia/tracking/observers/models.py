"""An observer model: a belief joined to a response rule."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from latentia.arrays import Floats
from latentia.errors import LimitError, SettingsError, require, require_choice
from latentia.tracking.observers.beliefs.belief import Belief
from latentia.tracking.observers.beliefs.built_in import BELIEFS
from latentia.tracking.observers.beliefs.own import BeliefFunction, load_function, own_belief
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.observers.parameters import Parameter, Restriction
from latentia.tracking.observers.rules import RULES
from latentia.tracking.observers.rules.rule import DeterministicRule, RandomRule, Rule
from latentia.tracking.observers.slider import Slider

ModelName = str | BeliefFunction | tuple[str | BeliefFunction, str]

DEFAULT_MODELS = {"estimate": "change-point+delayed", "choice": "geometric+choice"}
_PLAIN_RULES = {"estimate": "direct", "choice": "choice"}  # for a belief that is named alone
_SHORT_NAMES = {
    "recommended": DEFAULT_MODELS["estimate"],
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
    def defaults(self) -> list[float]:
        """The default of each parameter, moved into its range."""
        return [min(max(p.default, p.low), p.high) for p in self.parameters]

    @property
    def smooth(self) -> bool:
        """Whether every free parameter is refined along a gradient, and so leaves the grid."""
        return all(p.search == "gradient" for p in self.parameters if p.free)

    @property
    def random(self) -> bool:
        """Whether the same outcomes can give different responses."""
        return isinstance(self.rule, RandomRule)

    @property
    def fixed_lag(self) -> float:
        """The lag of a rule that has none to fit. A choice comes before its row's outcome."""
        return float(self.rule.response == "choice")

    def split(self, values: Sequence[float]) -> tuple[Sequence[float], Floats, float]:
        """Divide values into the belief's, the rule's and the lag."""
        first = len(self.belief.parameters)
        last = first + len(self.rule.parameters)
        lag = values[last] if self.rule.lag else self.fixed_lag
        return values[:first], np.array(values[first:last], np.float64), lag

    def restricted(self, restrictions: Mapping[str, Restriction]) -> Model:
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
        """Return the expected response from the outcomes alone; NaN where the belief diverges."""
        if isinstance(self.rule, RandomRule) and self.rule.mean:
            of_belief, of_rule, lag = self.split(values)
            belief = flashes.delayed(self.belief.series(flashes, of_belief), lag)
            return self.rule.mean(belief, flashes.bounds, of_rule)
        rng = np.random.default_rng(seed)
        count = int(np.clip(_MOST_DRAWS // flashes.size, 10, _PATHS))
        return self.paths(flashes, values, slider, count, rng).mean(axis=0)


@dataclass(frozen=True)
class ModelRecord:
    """A model as plain names and numbers, from which it can be made again."""

    name: str
    belief: str
    built_in: bool
    rule: str
    parameters: tuple[Parameter, ...]

    @classmethod
    def of(cls, model: Model) -> ModelRecord:
        """Describe a model."""
        built_in = model.belief.function is None
        return cls(model.name, model.belief.name, built_in, model.rule.name, model.parameters)

    def model(self, own_beliefs: Mapping[str, BeliefFunction]) -> Model:
        """Make the model again. One whose function is absent is refused only when it is run."""
        rule = RULES[self.rule]
        own = self.parameters[: len(self.parameters) - len(rule.parameters) - bool(rule.lag)]
        if self.built_in:
            belief = BELIEFS[self.belief]
        elif self.belief in own_beliefs:
            belief, names = own_belief(own_beliefs[self.belief]), [p.name for p in own]
            require(
                [p.name for p in belief.parameters] == names,
                f"The function {self.belief} was fitted with the parameters {names}. Give it.",
            )
        else:
            belief = Belief(self.belief, self._refuse, own)
        return Model(self.name, belief, rule, self.parameters)

    def _refuse(self, *arguments: object) -> Floats:
        raise SettingsError(
            f"This needs your function {self.belief}, which is not stored with a result. Give it "
            f"back with fit = fit.with_beliefs({self.belief})."
        )


def describe_models() -> str:
    """List the names that a model can be given by, for a command's help."""
    short = ", ".join(f"{name} is {full}" for name, full in _SHORT_NAMES.items() if name in RULES)
    return (
        f"Beliefs: {', '.join(BELIEFS)}, or FILE.py:FUNCTION. Rules: {', '.join(RULES)}. "
        f"As a whole model, {short}. For choices, a belief alone gets the rule choice. "
        f"A fit's default is {DEFAULT_MODELS['estimate']}, or {DEFAULT_MODELS['choice']}."
    )


def find_model(name: ModelName, response: str = "estimate") -> Model:
    """Look up `BELIEF[+RULE]`. The belief may be a function, or `FILE.py:FUNCTION`.

    A belief alone gets the plain rule for the `response`, which is `estimate` or `choice`.
    """
    pair = _belief_and_rule(name)
    belief, rule = find_belief(pair[0]), RULES[pair[1] or _PLAIN_RULES[response]]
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


def listed_names(names: ModelName | Sequence[ModelName]) -> list[ModelName]:
    """Return one name or several as a list. A pair that starts with a function is one name."""
    is_pair = isinstance(names, tuple) and len(names) == 2 and callable(names[0])
    listed: list[Any] = list(names) if isinstance(names, list | tuple) and not is_pair else [names]
    require(listed, "Name at least one model.")
    return listed


def responses_named(names: Sequence[ModelName]) -> set[str]:
    """Return the responses that the rules in these names describe, if they name any rule."""
    return {RULES[rule].response for _, rule in map(_belief_and_rule, names) if rule}


def find_models(names: Sequence[ModelName], response: str) -> list[Model]:
    """Look up each model once; `all` stands for every belief with every rule for the response."""
    rules = [name for name, rule in RULES.items() if rule.response == response]
    every: list[ModelName] = [(belief, rule) for belief in BELIEFS for rule in rules]
    found: dict[str, Model] = {}
    origins: dict[str, object] = {}
    for name in (each for given in names for each in (every if given == "all" else [given])):
        model = find_model(name, response)
        origin = _belief_and_rule(name)[0]
        require(
            origins.setdefault(model.belief.name, origin) == origin,
            f"Two different beliefs are called {model.belief.name}. Rename one of the functions.",
        )
        found.setdefault(model.name, model)
    return list(found.values())


def _belief_and_rule(name: ModelName) -> tuple[str | BeliefFunction, str]:
    """Split a model's name. The rule is empty if the name gives none."""
    if isinstance(name, str):
        first, plus, rule = _SHORT_NAMES.get(name, name).rpartition("+")
        if not plus or ".py:" in rule:
            return name, ""
        name = first, rule
    if not isinstance(name, tuple):
        return name, ""
    require(len(name) == 2, "Give a model as a name, a function, or a pair (belief, rule).")
    require_choice("response rule", name[1], RULES)
    return name


def find_belief(name: str | BeliefFunction) -> Belief:
    """Look up a belief by its name, or make one of a function or of `FILE.py:FUNCTION`."""
    if callable(name):
        return own_belief(name)
    file, marker, function = str(name).rpartition(".py:")
    if not marker:
        require_choice("model", name, BELIEFS | _SHORT_NAMES)
        require(name in BELIEFS, f"{name} already has a response rule. Use BELIEF+RULE.")
        return BELIEFS[name]
    return own_belief(load_function(Path(f"{file}.py"), function))
