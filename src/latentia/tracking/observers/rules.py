"""Response rules: how a belief becomes the position of the slider.

A rule's kernel takes one belief, the bounds of its runs and one column of values for each setting
to try. It returns a column of responses for each setting, with the extra row of `Flashes`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.compiled import kernel
from latentia.tracking.observers.parameters import Choice, Parameter
from latentia.tracking.sequences.problems import SLACK, START


@dataclass(frozen=True)
class Rule:
    """A named rule. Its `lag` (k4) delays the whole response, so no kernel sees it.

    A rule without `respond` is random, and is fitted by likelihood. A rule that `jumps` makes the
    error a step function of every parameter.
    """

    name: str
    respond: Callable[[Floats, Integers, Floats], Floats] | None
    parameters: tuple[Parameter, ...]
    lag: Parameter | None
    jumps: bool = False


def _direct(belief: Floats, bounds: Integers, settings: Floats) -> Floats:
    return belief[:, None]


@kernel
def _smoothed(belief: Floats, bounds: Integers, settings: Floats) -> Floats:
    """Close part of the gap to a rescaled belief at each flash, and show it within limits."""
    smoothing, catch_up, gain, offset = settings[0], settings[1], settings[2], settings[3]
    floor, ceiling = settings[4], settings[5]
    responses, state = np.empty((len(belief), len(gain))), np.empty(len(gain))
    responses[-1] = START
    for run in range(len(bounds) - 1):
        state[:] = START
        for t in range(bounds[run], bounds[run + 1]):
            distance, now = belief[t] - 0.5, responses[t]
            for s in range(len(gain)):
                gap = 0.5 + offset[s] + gain[s] * distance - state[s]
                state[s] += gap * min(1 - smoothing[s] + catch_up[s] * abs(gap), 1.0)
                now[s] = min(max(state[s], floor[s]), ceiling[s])
    return responses


@kernel
def _step_hold(belief: Floats, bounds: Integers, settings: Floats) -> Floats:
    """Equations 4.51 to 4.54, with the response at n including flash n."""
    criterion, fraction = settings[0], settings[1]
    responses = np.empty((len(belief), len(fraction)))
    responses[-1] = START
    for run in range(len(bounds) - 1):
        for t in range(bounds[run], bounds[run + 1]):
            aim, before, now = belief[t], responses[t - 1 if t > bounds[run] else -1], responses[t]
            for s in range(len(fraction)):
                gap = aim - before[s]
                now[s] = before[s] + fraction[s] * gap * (abs(gap) > criterion[s] + SLACK)
    return responses


_CRITERIA = (0, 0.02, 0.05, 0.08, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4)
_FRACTIONS = (
    0.005,
    0.01,
    0.02,
    0.035,
    0.05,
    0.075,
    0.1,
    0.15,
    0.2,
    0.25,
    0.3,
    0.4,
    0.5,
    0.6,
    0.9,
    1,
)
_CRITERION = Parameter("criterion", 0.12, 0, 0.5, _CRITERIA, search="finer")
_FRACTION = Parameter("fraction", 0.6, 0.005, 1, _FRACTIONS, (0, 2), "finer", log=True)
_GAIN = Parameter("gain", 1, -4, 4, (-1, 0.6, 1, 1.6), (-100, 100))
_LAG = Parameter("lag", 0, -2, 12, (-2, -1, 0, 1, 2, 3, 4, 8), (-1000, 1000), "finer", whole=True)

RULES = {
    rule.name: rule
    for rule in (
        Rule("direct", _direct, (), None),
        Rule(
            "smoothed",
            _smoothed,
            (
                Parameter("smoothing", 0.5, 0, 0.995, (0, 0.5, 0.8, 0.95)),
                Parameter("catch_up", 0, 0, 3, (0, 0.5), (0, 100)),
                _GAIN,
                Parameter("offset", 0, -0.5, 0.5, (0,), (-1, 1)),
                Parameter("floor", 0, 0, 0.5, (0.1,)),
                Parameter("ceiling", 1, 0.5, 1, (0.9,)),
            ),
            replace(_LAG, low=-1, starts=(-1, 0, 1, 3), search="gradient", whole=False),
        ),
        Rule("step-hold", _step_hold, (_CRITERION, _FRACTION), _LAG, jumps=True),
        Rule(
            "stochastic-hold",
            None,
            (
                Parameter("criterion", 0.12, 0, 0.8, (0.1,)),
                Parameter("fraction", 0.6, 0, 1.5, (0.4,), (0, 2)),
                Parameter("criterion_sd", 0.03, 0.002, 1, (0.05,), (0, 10), log=True),
                Parameter("attention", 0.5, 0.001, 1, (0.5,)),
                Parameter("move_sd", 0.05, 0.001, 0.5, (0.05,), log=True),
                Parameter("slip_rate", 0, 0, 0.5, (0.1,)),
                replace(_GAIN, starts=(1, -1)),
            ),
            _LAG,
        ),
    )
}

LIMITS = {"floor": 0.0, "ceiling": 1.0}  # where each has no effect

# The grid of the thesis, p. 56: 3,024 sets of k1 to k4.
THESIS_GRID: dict[str, Choice] = {
    "criterion": [0.02, 0.05, 0.08, 0.12, 0.15, 0.2],
    "fraction": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.9],
    "window": [1, 2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 28],
    "lag": [-2, -1, 0, 1, 2, 4],
}
