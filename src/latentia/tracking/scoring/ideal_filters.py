"""The best estimates that the flashes allow, to someone who knows how they were generated."""

import math

import numpy as np
from numpy.typing import ArrayLike

from latentia.arrays import Floats, Integers
from latentia.errors import LimitError, require
from latentia.inference.compiled import vector_kernel
from latentia.tracking.observers.beliefs.built_in import change_point_on_levels
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.sequences.problems import START, Problem

MOST_STATES = 20_000  # levels times the longest length


def change_point_filter(
    outcome: Floats,
    bounds: Integers,
    hazard: float,
    levels: ArrayLike,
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
    redraw = hazard * (len(grid) / (len(grid) - 1) if always_moves else 1)
    flashes = Flashes(outcome, bounds)
    beliefs = change_point_on_levels(flashes.seen, flashes.seen_bounds, redraw, 1.0, grid)[0]
    return flashes.carried(beliefs)[:-1]


def problem_filter(
    outcome: Floats, bounds: Integers, problem: Problem, from_half: bool = True
) -> Floats:
    """Return the posterior mean after each flash, knowing the levels, transitions and lengths.

    It takes each neighbour and each length as equally likely, and flashes as independent. It does
    not count the balls left in a shuffled population, so it is not a strict bound on such flashes.

    Parameters
    ----------
    outcome, bounds
        As in `Runs`. At a missing outcome time passes, but nothing is learnt.
    from_half
        Whether runs open as `Problem.draw` opens them. Otherwise they open with any transition.
    """
    levels, joined = np.array(problem.levels), problem.neighbours()
    if len(levels) * max(problem.lengths) > MOST_STATES:
        raise LimitError(
            f"The ideal observer takes levels × longest length up to {MOST_STATES:,}. "
            "Use `--ideal change-point` for this problem."
        )
    opening = opening_levels(problem) if from_half else joined.sum(axis=0)
    ending = np.bincount(problem.lengths)[1:]
    hazard = ending / ending[::-1].cumsum()[::-1]
    onward = joined / joined.sum(axis=1, keepdims=True)
    return _semi_markov(outcome, bounds, levels, onward, hazard, opening / opening.sum())


@vector_kernel
def _semi_markov(
    outcome: Floats,
    bounds: Integers,
    levels: Floats,
    onward: Floats,
    hazard: Floats,
    opening: Floats,
) -> Floats:
    """Filter over (level, age). `hazard[a]` is the chance of a step after a + 1 flashes."""
    count, ages = len(levels), len(hazard)
    estimate = np.empty(len(outcome))
    old, new = np.empty((count, ages + 1)), np.empty((count, ages + 1))
    leaving = np.empty(count)
    for run in range(len(bounds) - 1):
        for i in range(count):
            for a in range(ages):
                old[i, a] = 0.0
            old[i, 0] = opening[i]
        scale = 1.0
        for t in range(bounds[run], bounds[run + 1]):
            total, moment = 0.0, 0.0
            for i in range(count):
                likelihood = levels[i] if outcome[t] == 1 else 1 - levels[i]
                # The floor keeps the filter alive when data contradict a level of 0 or 1.
                factor = scale * (1.0 if math.isnan(outcome[t]) else max(likelihood, 1e-9))
                here, later = old[i], new[i, 1:]
                mass, ended = 0.0, 0.0
                for a in range(ages):
                    weight = here[a] * factor
                    mass += weight
                    ended += weight * hazard[a]
                    later[a] = weight * (1 - hazard[a])
                leaving[i] = ended
                total += mass
                moment += mass * levels[i]
            estimate[t], scale = moment / total, 1 / total
            for j in range(count):
                arriving = 0.0
                for i in range(count):
                    arriving += leaving[i] * onward[i, j]
                new[j, 0] = arriving
            old, new = new, old
    return estimate


def opening_levels(problem: Problem) -> Floats:
    """Mark the levels at which a drawn run can begin."""
    first = problem.first_level
    is_half = problem.levels[first] == START
    return (problem.neighbours() if is_half else np.eye(len(problem.levels)))[first].astype(float)
