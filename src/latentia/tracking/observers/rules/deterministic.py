"""The response rules without noise."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.errors import require
from latentia.inference.compiled import kernel
from latentia.tracking.observers.parameters import Parameter, Restriction
from latentia.tracking.observers.rules.rule import GAIN, LAG, DeterministicRule
from latentia.tracking.sequences.problems import SLACK, START


def _direct(belief: Floats, bounds: Integers, values: Floats) -> Floats:
    return belief[:, None]


@kernel
def _smoothed(belief: Floats, bounds: Integers, values: Floats) -> Floats:
    """Close part of the gap to a rescaled belief at each flash, and show it within limits."""
    smoothing, catch_up, gain, offset = values[0], values[1], values[2], values[3]
    floor, ceiling = values[4], values[5]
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
def _step_hold(belief: Floats, bounds: Integers, values: Floats) -> Floats:
    """Equations 4.51 to 4.54, with the response at n including flash n."""
    criterion, fraction = values[0], values[1]
    responses = np.empty((len(belief), len(fraction)))
    responses[-1] = START
    for run in range(len(bounds) - 1):
        for t in range(bounds[run], bounds[run + 1]):
            aim, before, now = belief[t], responses[t - 1 if t > bounds[run] else -1], responses[t]
            for s in range(len(fraction)):
                gap = aim - before[s]
                now[s] = before[s] + fraction[s] * gap * (abs(gap) > criterion[s] + SLACK)
    return responses


def _require_ordered_limits(parameters: Mapping[str, Parameter]) -> None:
    low, high = parameters["floor"].low, parameters["ceiling"].high
    require(low <= high, "The floor is above the ceiling.")


_SMOOTH_LAG = replace(LAG, starts=(0, 2.5, 6.5), search="gradient", whole=False, blends=True)

DIRECT = DeterministicRule("direct", (), None, _direct)
DELAYED = DeterministicRule("delayed", (), replace(_SMOOTH_LAG, starts=(0, 0.5, 1.5, 4.5)), _direct)

SMOOTHED = DeterministicRule(
    "smoothed",
    (
        Parameter(
            "smoothing",
            0.5,
            0,
            0.995,
            (0, 0.5, 0.8, 0.95),
            meaning="the share of a small gap that is left open after each flash",
        ),
        Parameter(
            "catch_up",
            0,
            0,
            3,
            (0, 0.5, 1.5),
            (0, 100),
            meaning="how much faster a large gap is closed",
        ),
        GAIN,
        Parameter("offset", 0, -0.5, 0.5, (0,), (-1, 1), meaning="a constant added to the slider"),
        Parameter(
            "floor", 0, 0, 0.5, (0.1,), inactive_at=0, meaning="the lowest position that is used"
        ),
        Parameter(
            "ceiling", 1, 0.5, 1, (0.9,), inactive_at=1, meaning="the highest position that is used"
        ),
    ),
    _SMOOTH_LAG,
    _smoothed,
    check=_require_ordered_limits,
)

_CRITERIA = (0, 0.02, 0.05, 0.08, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4)
_FRACTIONS = (0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.9)

STEP_HOLD = DeterministicRule(
    "step-hold",
    (
        Parameter(
            "criterion",
            0.12,
            0,
            0.5,
            _CRITERIA,
            search="grid",
            meaning="the gap that it takes to move",
        ),
        Parameter(
            "fraction",
            0.6,
            0.005,
            1,
            (*_FRACTIONS, 1),
            (0, 2),
            "grid",
            log=True,
            meaning="the share of the gap that a move closes",
        ),
    ),
    LAG,
    _step_hold,
    discontinuous=True,
)

# The grid of the thesis, p. 56: 3,024 sets of k1 to k4.
THESIS_GRID: dict[str, Restriction] = {
    "criterion": [0.02, 0.05, 0.08, 0.12, 0.15, 0.2],
    "fraction": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.9],
    "window": [1, 2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 28],
    "lag": [-2, -1, 0, 1, 2, 4],
}
