"""Beliefs: how an observer turns outcomes into a probability."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from latentia.arrays import Floats, Integers
from latentia.errors import SettingsError, require
from latentia.tracking.observers import filters
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.observers.parameters import Parameter

BeliefFunction = Callable[..., ArrayLike]

_LEVELS = (np.arange(32) + 0.5) / 32
_POSITIVE = (1e-9, 1e6)
_OWN_STARTS = 100  # settings of a user's belief in the exhaustive search


@dataclass(frozen=True)
class Belief:
    """A named filter, called as `filter(outcomes, bounds, *values)`, and its parameters."""

    name: str
    filter: Callable[..., Floats]
    parameters: tuple[Parameter, ...]

    def series(self, flashes: Flashes, values: Sequence[float]) -> Floats:
        """Return the belief after each flash, with the extra row that `Flashes` describes."""
        return flashes.carried(self.filter(flashes.seen, flashes.seen_bounds, *map(float, values)))


def change_point_filter(
    outcome: Floats,
    bounds: Integers,
    hazard: float,
    levels: ArrayLike = _LEVELS,
    always_moves: bool = False,
) -> Floats:
    """Return the ideal observer's estimate after each flash, for changes at a constant hazard.

    Parameters
    ----------
    outcome, bounds
        As in `Runs`. A missing outcome leaves the estimate as it was.
    hazard
        The chance of a change before each flash.
    levels
        The probabilities among which a change chooses, all equally likely.
    always_moves
        Whether a change never redraws the current level.
    """
    grid = np.array(levels, np.float64)
    require(
        grid.ndim == 1 and len(grid) > 1 and ((grid >= 0) & (grid <= 1)).all(),
        "Give at least two levels, each from 0 to 1.",
    )
    redraw = _HAZARD.checked(hazard) * (len(grid) / (len(grid) - 1) if always_moves else 1)
    flashes = Flashes(outcome, bounds)
    beliefs = filters.change_point(flashes.seen, flashes.seen_bounds, redraw, 1.0, grid)
    return flashes.carried(beliefs)[:-1]


def own_belief(function: BeliefFunction) -> Belief:
    """Make a belief of `function(outcomes, name=(low, high), ...)`.

    The function gets one run's outcomes and returns the belief after each. A range as a default
    frees that parameter (a range of two ints, in whole numbers), and a number fixes it.
    """
    name = getattr(function, "__name__", type(function).__name__)
    arguments = list(inspect.signature(function).parameters.values())[1:]
    free = sum(isinstance(argument.default, tuple) for argument in arguments)
    count = min(25, max(3, round(_OWN_STARTS ** (1 / max(free, 1)))))
    parameters = tuple(_own_parameter(name, a.name, a.default, count) for a in arguments)

    def each_run(outcomes: Floats, bounds: Integers, *values: float) -> Floats:
        settings = {
            p.name: int(v) if p.whole else v for p, v in zip(parameters, values, strict=True)
        }
        beliefs = np.empty(len(outcomes))
        for start, stop in pairwise(bounds):
            if stop > start:
                beliefs[start:stop] = _own_run(function, name, outcomes[start:stop], settings)
        return np.where(np.isfinite(beliefs), beliefs, np.nan)

    return Belief(name, each_run, parameters)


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
        search="finer" if whole else "gradient",
        whole=whole,
        log=0 < 20 * low <= high,
    )
    return parameter.chosen(ends if len(ends) == 2 else low)


def _own_run(
    function: BeliefFunction, name: str, outcomes: Floats, settings: dict[str, float]
) -> Floats:
    try:
        beliefs = np.asarray(function(outcomes.copy(), **settings), np.float64)
    except Exception as error:
        raise SettingsError(f"The belief {name} failed with {settings}: {error!r}.") from error
    require(
        beliefs.shape == outcomes.shape,
        f"The belief {name} must return one number for each of a run's {len(outcomes)} outcomes, "
        f"but returned an array of shape {beliefs.shape}.",
    )
    return beliefs


def _change_point(outcomes: Floats, bounds: Integers, hazard: float, power: float) -> Floats:
    return filters.change_point(outcomes, bounds, hazard, power, _LEVELS)


def _ratio(
    name: str,
    default: float,
    low: float,
    high: float,
    starts: int,
    allowed: tuple[float, float] = _POSITIVE,
) -> Parameter:
    return Parameter(name, default, low, high, (), allowed, log=True).spread(starts)


_HAZARD = _ratio("hazard", 0.02, 1e-5, 0.9, 8, (1e-12, 1))
_WINDOWS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, 35, 45, 60, 80, 120, 200)
_OMEGA = Parameter("omega", -3, -12, 2, (), (-50, 10))
_DOUBT = Parameter("doubt", 0.82, 0.02, 10, (), _POSITIVE, "finer", log=True)
_ODDS = Parameter("odds", 4, 0.02, 200, (), _POSITIVE, "finer", log=True)

BELIEFS = {
    belief.name: belief
    for belief in (
        Belief("geometric", filters.geometric, (_ratio("rate", 0.1, 0.001, 1, 20, (0, 1)),)),
        Belief(
            "window",
            filters.window,
            (Parameter("window", 12, 1, 200, _WINDOWS, (1, 1e6), "finer", whole=True, log=True),),
        ),
        Belief(
            "pearce-hall",
            filters.pearce_hall,
            (
                _ratio("first_rate", 0.1, 0.001, 1, 8, (0, 1)),
                _ratio("weight", 0.01, 1e-5, 1, 5, (0, 1)),
            ),
        ),
        Belief("change-point", _change_point, (_HAZARD, _ratio("power", 1, 0.05, 12, 6, (0, 50)))),
        Belief("reduced-bayesian", filters.reduced_bayesian, (_HAZARD.spread(16),)),
        Belief(
            "mixture",
            filters.mixture,
            (
                _HAZARD.spread(4),
                _ratio("shortest", 2, 0.5, 60, 4),
                _ratio("ratio", 4, 1, 16, 3, (1, 1000)),
            ),
        ),
        Belief(
            "volatile-kalman",
            filters.volatile_kalman,
            (
                _ratio("volatility_rate", 0.1, 0.001, 0.99, 3, (0, 1)),
                _ratio("first_volatility", 0.1, 1e-5, 10, 5),
                _ratio("noise", 0.2, 1e-4, 10, 4),
            ),
        ),
        Belief("hgf", filters.hgf, (_OMEGA.spread(8),)),
        Belief(
            "hgf3",
            filters.hgf3,
            (_OMEGA.spread(10), Parameter("omega3", -6, -12, 1, (-10, -5, -2), (-50, 10))),
        ),
        Belief("two-stage", filters.two_stage, (_DOUBT.spread(6), _ODDS.spread(5))),
    )
}
