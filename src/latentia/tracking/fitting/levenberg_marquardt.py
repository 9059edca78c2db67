"""Refining a model's continuous parameters within their ranges, by Levenberg-Marquardt.

SciPy's `least_squares` and L-BFGS-B were tried in its place. A cross-validated fit then took three
to five times as long, which leaves no time for intervals within the speed target, and predicted
held-out sessions worse. `least_squares` also cannot take a likelihood.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from latentia.arrays import Floats
from latentia.inference.compiled import kernel
from latentia.tracking.observers.parameters import Parameter

Values = tuple[float, ...]
# The loss's gradient and curvature by `Parameter.position`, for the parameters at some places.
Derivatives = Callable[[Sequence[int]], tuple[Floats, Floats]]
Objective = Callable[[Values], tuple[float, Derivatives]]

_DIFFERENCE = 1e-6  # of a range, for finite differences
_MOST_STEPS = 100
_LONGEST_STEP = 0.25  # of a range


def gradient_places(parameters: Sequence[Parameter]) -> list[int]:
    """Return the places of the parameters that `minimise` moves."""
    return [place for place, p in enumerate(parameters) if p.search == "gradient"]


def held(parameters: Sequence[Parameter], places: set[int]) -> list[Parameter]:
    """Return the parameters with some that no search may move."""
    return [replace(p, search="none") if i in places else p for i, p in enumerate(parameters)]


def replaced(values: Values, place: int, value: float) -> Values:
    """Return the values with one changed."""
    return (*values[:place], value, *values[place + 1 :])


def perturbed(parameter: Parameter, value: float) -> tuple[float, float]:
    """Return a nearby value within the range, and how far its position is."""
    position = parameter.position(value)
    distance = _DIFFERENCE if position < 1 - _DIFFERENCE else -_DIFFERENCE
    return parameter.value(position + distance), distance


def minimise(
    objective: Objective, parameters: Sequence[Parameter], start: Values, tolerance: float
) -> tuple[Values, float]:
    """Go downhill until a step gains less than `tolerance`; return the values and their loss."""
    places = gradient_places(parameters)
    values, damping = start, 0.01
    loss, derivatives = objective(values)
    if not places or not np.isfinite(loss):
        return values, loss
    position = np.array([parameters[place].position(values[place]) for place in places])
    gradient, curvature = derivatives(places)
    for _ in range(_MOST_STEPS):
        moved, predicted = _damped_step(position, gradient, curvature, damping)
        if not predicted > tolerance / 10:
            break
        trial = list(values)
        for place, coordinate in zip(places, moved.tolist(), strict=True):
            trial[place] = parameters[place].value(coordinate)
        trial_loss, derivatives = objective(tuple(trial))
        gain = loss - trial_loss
        if not gain > 0:
            damping = max(damping, 0.002) * 6
            continue
        values, loss, position = tuple(trial), trial_loss, moved
        if gain < tolerance and predicted < 4 * tolerance:
            break
        damping *= 0.2 if gain > predicted / 2 else 1 if gain > predicted / 4 else 4
        gradient, curvature = derivatives(places)
    return values, loss


@kernel
def _damped_step(
    position: Floats, gradient: Floats, curvature: Floats, damping: float
) -> tuple[Floats, float]:
    """Minimise the damped quadratic model within the unit box; return the point and its gain."""
    size = len(position)
    step, slope = np.zeros(size), gradient.copy()
    largest = 0.0
    for i in range(size):
        largest = max(largest, curvature[i, i])
    # Minimising along one axis at a time respects the box without choosing active bounds.
    for _ in range(300):
        biggest_change = 0.0
        for i in range(size):
            extra = damping * (curvature[i, i] + 1e-4 * largest) + 1e-300
            change = -(slope[i] + extra * step[i]) / (curvature[i, i] + extra)
            change = max(change, -min(position[i], _LONGEST_STEP) - step[i])
            change = min(change, min(1 - position[i], _LONGEST_STEP) - step[i])
            step[i] += change
            for j in range(size):
                slope[j] += curvature[i, j] * change
            biggest_change = max(biggest_change, abs(change))
        if not biggest_change > 1e-6:
            break
    predicted = 0.0
    for i in range(size):
        predicted -= step[i] * (gradient[i] + slope[i]) / 2
        step[i] += position[i]
    return step, predicted
