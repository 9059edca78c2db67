"""A belief that the user writes, as a Python function."""

import inspect
import math
import runpy
from collections.abc import Callable, Sequence
from itertools import pairwise, product
from numbers import Integral, Real
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from latentia.arrays import Floats, Integers
from latentia.errors import SettingsError, require, require_choice
from latentia.tracking.observers.beliefs.belief import Belief
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.observers.parameters import Parameter

BeliefFunction = Callable[..., ArrayLike]

_GRID_POINTS = 100  # in the exhaustive search, over all of a belief's parameters
_CUTS = 8  # places in a run from which later outcomes are altered


def load_function(path: Path, name: str) -> BeliefFunction:
    """Run a Python file, and return its function of this name."""
    try:
        defined = runpy.run_path(str(path))
    except Exception as error:
        raise SettingsError(f"Cannot load a belief from {path}: {error!r}.") from error
    functions = [key for key, item in defined.items() if callable(item)]
    require_choice(f"function in {path}:", name, functions)
    return defined[name]


def own_belief(function: BeliefFunction) -> Belief:
    """Make a belief of `function(outcomes, name=(low, high), ...)`.

    The function gets one run's outcomes and returns the belief after each. A range as a default
    frees that parameter (a range of two ints, in whole numbers), and a number fixes it.
    """
    name = getattr(function, "__name__", type(function).__name__)
    arguments = list(inspect.signature(function).parameters.values())[1:]
    free = sum(isinstance(argument.default, tuple) for argument in arguments)
    count = min(25, max(3, round(_GRID_POINTS ** (1 / max(free, 1)))))
    parameters = tuple(_own_parameter(name, a.name, a.default, count) for a in arguments)

    def each_run(outcomes: Floats, bounds: Integers, *values: float) -> Floats:
        named = {p.name: int(v) if p.whole else v for p, v in zip(parameters, values, strict=True)}
        beliefs = np.empty(len(outcomes))
        for start, stop in pairwise(bounds):
            if stop > start:
                beliefs[start:stop] = _own_run(function, name, outcomes[start:stop], named)
        return np.where(np.isfinite(beliefs), beliefs, np.nan)

    return Belief(name, each_run, parameters, function=function)


def require_causal(belief: Belief, flashes: Flashes, values: Sequence[float]) -> None:
    """Refuse a user's belief if, in the longest run, later outcomes change its earlier values."""
    if belief.function is None:
        return
    longest = int(np.diff(flashes.seen_bounds).argmax())
    outcomes = flashes.seen[slice(*flashes.seen_bounds[longest : longest + 2])]
    bounds = np.array([0, len(outcomes)])
    original = belief.filter(outcomes, bounds, *values)
    cuts = sorted({round(c) for c in np.linspace(1, len(outcomes) - 1, _CUTS) if 0 < c < bounds[1]})
    # The first comparison alters nothing, to tell a random function from one that looks ahead.
    for cut, later in [(len(outcomes), 0), *product(cuts, (0, 1))]:
        altered = np.r_[outcomes[:cut], np.full(len(outcomes) - cut, later)]
        again = belief.filter(altered, bounds, *values)
        differs = ~np.isclose(again[:cut], original[:cut], rtol=0, atol=1e-9, equal_nan=True)
        if differs.any():
            raise SettingsError(
                f"The belief {belief.name} gives different values each time it sees the same "
                "outcomes. Take the randomness out of it; noise belongs in the response rule."
                if cut == len(outcomes)
                else f"The belief {belief.name} looks ahead: its value at flash "
                f"{differs.argmax() + 1} changes with the outcomes after flash {cut}. Each value "
                "may use only the outcomes up to its own flash."
            )


def _own_parameter(belief: str, name: str, default: object, count: int) -> Parameter:
    ends = default if isinstance(default, tuple) else (default,)
    require(
        len(ends) in (1, 2) and all(isinstance(end, Real) for end in ends),
        f"In the belief {belief}, give {name} a range to search, as in {name}=(0.01, 1.0), "
        "or a number.",
    )
    low, high = float(ends[0]), float(ends[-1])
    whole = all(isinstance(end, Integral) for end in ends) and ends != (0, 1)
    parameter = Parameter(
        name,
        default=(low + high) // 2 if whole else (low + high) / 2,
        low=low,
        high=high,
        starts=(low,) * count,
        allowed=(-math.inf, math.inf),
        search="grid" if whole else "gradient",
        whole=whole,
        log=0 < 20 * low <= high,
    )
    return parameter.restricted(ends if len(ends) == 2 else low)


def _own_run(
    function: BeliefFunction, name: str, outcomes: Floats, named: dict[str, float]
) -> Floats:
    try:
        beliefs = np.asarray(function(outcomes.copy(), **named), np.float64)
    except Exception as error:
        raise SettingsError(f"The belief {name} failed with {named}: {error!r}.") from error
    require(
        beliefs.shape == outcomes.shape,
        f"The belief {name} must return one number for each of a run's {len(outcomes)} outcomes, "
        f"but returned an array of shape {beliefs.shape}.",
    )
    return beliefs
