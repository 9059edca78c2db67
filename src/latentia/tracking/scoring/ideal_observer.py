"""Choosing the ideal observer that suits the data, or the one that the user describes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.errors import require, require_choice, require_count
from latentia.tracking.data.runs import Runs
from latentia.tracking.scoring.ideal_filters import (
    change_point_filter,
    opening_levels,
    problem_filter,
)
from latentia.tracking.scoring.step_measures import step_starts, true_probability
from latentia.tracking.sequences.problems import (
    BLOCK,
    PROBLEMS,
    Problem,
    problem_type,
)

IDEALS = ("auto", *PROBLEMS, "change-point", "none")
_SAME_LEVEL = 1e-6  # allows for probabilities stored in single precision
_FEWEST_STEPS = 3  # that must fit a problem before data are taken to come from it
_CHANGE_POINT = "change-point"


class IdealObserver(NamedTuple):
    """An ideal observer: what it knows, in words, and its estimates for (outcome, bounds)."""

    knows: str
    follow: Callable[[Floats, Integers], Floats]


@dataclass(frozen=True)
class IdealOptions:
    """The user's choice of ideal observer; `score` describes the options."""

    ideal: str = "auto"
    levels: Sequence[float] | None = None
    lengths: Sequence[int] | None = None
    largest_step: float | None = None
    hazard: float | None = None
    limits: Sequence[float] | None = None
    grid: int | None = None

    def __post_init__(self) -> None:
        require_choice("ideal observer", self.ideal, IDEALS)
        of_problem, of_hazard = self._describes_problem, self._describes_hazard
        require(
            not (of_problem and (of_hazard or self.ideal == _CHANGE_POINT))
            and not (of_hazard and self.ideal in PROBLEMS),
            "Lengths and a largest step describe a problem like Robinson's; a hazard, limits and a "
            "grid describe the change-point observer. Give one kind.",
        )
        require(
            self.hazard is None or 0 < self.hazard <= 0.5,
            "The hazard is a chance per flash, above 0 and at most 0.5.",
        )
        require(
            self.limits is None
            or (len(self.limits) == 2 and 0 <= self.limits[0] < self.limits[1] <= 1),
            "Give two limits from 0 to 1, the lower one first.",
        )
        if self.grid is not None:
            require_count("grid", self.grid, 1001, least=2)

    @property
    def _describes_problem(self) -> bool:
        return self.lengths is not None or self.largest_step is not None

    @property
    def _describes_hazard(self) -> bool:
        return any(option is not None for option in (self.hazard, self.limits, self.grid))

    def follow(self, runs: Runs) -> tuple[Floats, str]:
        """Return the ideal estimates for one group, and what the observer behind them knows.

        Whatever the options leave open comes from this group's own probabilities, so that its
        score does not depend on who else is in the data.
        """
        problems, series = self._problems, _series(runs)
        kinds = [_first_match(problems, *run) for run in series]
        if self.ideal in PROBLEMS or self._describes_problem:
            name = next(iter(problems))
            require(
                None not in kinds,
                f"The probabilities in the data do not follow the {name}: its levels, steps or "
                "lengths differ. Correct those options, or use `--ideal change-point`.",
            )
        elif None in kinds or sum(len(length) for _, length in series) < _FEWEST_STEPS:
            kinds = [None] * len(kinds)

        estimate, sizes, knowledge = np.empty(len(runs.outcome)), np.diff(runs.bounds), []
        for kind in set(kinds):
            chosen = np.array([each == kind for each in kinds])
            observer = self._observer(problems, kind, list(compress(series, chosen)))
            rows, bounds = np.repeat(chosen, sizes), np.append(0, sizes[chosen].cumsum())
            estimate[rows] = observer.follow(runs.outcome[rows], bounds)
            knowledge.append(observer.knows)
        return estimate, "; ".join(sorted(knowledge))

    @cached_property
    def _problems(self) -> dict[str, Problem]:
        """The problems that the runs might come from."""
        if self.ideal == _CHANGE_POINT or self._describes_hazard:
            return {}
        if self._describes_problem:
            base = self.ideal if self.ideal in PROBLEMS else "large"
            own = problem_type(base, "random", BLOCK, self.levels, self.lengths, self.largest_step)
            return {"problem you described": own}
        if self.levels is not None and self.ideal not in PROBLEMS:
            return {}
        return {
            f"{name}-step problem{suffix}": problem_type(name, flashes, levels=self.levels)
            for name in ([self.ideal] if self.ideal in PROBLEMS else PROBLEMS)
            for flashes, suffix in (("random", ""), ("constrained", " in blocks of 17"))
        }

    def _observer(
        self, problems: dict[str, Problem], kind: str | None, series: list[tuple[Floats, Integers]]
    ) -> IdealObserver:
        if kind is not None:
            problem = problems[kind]
            firsts = _level_numbers(problem, np.array([level[0] for level, _ in series]))
            from_half = bool(opening_levels(problem)[firsts].all())
            return IdealObserver(
                f"the {kind}", partial(problem_filter, problem=problem, from_half=from_half)
            )

        changes = sum(len(length) - 1 for _, length in series)
        chances = sum(int(length.sum()) - 1 for _, length in series)
        hazard = self.hazard or min(max(changes, 1) / max(chances, 1), 0.5)
        levels = self._levels(np.concatenate([level for level, _ in series]))
        span = f"from {levels.min():.2g} to {levels.max():.2g}"
        return IdealObserver(
            f"a hazard of {hazard:.3g} and probabilities {span}",
            partial(change_point_filter, hazard=hazard, levels=levels, always_moves=True),
        )

    def _levels(self, seen: Floats) -> Floats:
        if self.levels is not None:
            return np.unique(self.levels)
        # Rounding outwards, since the values seen fall short of the design's limits.
        low, high = math.floor(seen.min() * 10 + 1e-6) / 10, math.ceil(seen.max() * 10 - 1e-6) / 10
        if self.limits is not None:
            low, high = self.limits
        elif np.ptp(seen) == 0:
            low, high = 0, 1
        if self.grid is None:
            return np.linspace(low, high, 51)
        points = np.linspace(0, 1, self.grid)
        points = points[(points > low - _SAME_LEVEL) & (points < high + _SAME_LEVEL)]
        require(len(points) > 1, "Under two points of the grid lie within the limits. Raise it.")
        return points


def _series(runs: Runs) -> list[tuple[Floats, Integers]]:
    """Return each run's probabilities and their lengths."""
    start = step_starts(runs)
    cuts = np.searchsorted(start, runs.bounds[1:-1])
    length = np.diff(start, append=len(runs.outcome))
    levels = true_probability(runs)[start]
    return list(zip(np.split(levels, cuts), np.split(length, cuts), strict=True))


def _level_numbers(problem: Problem, probability: Floats) -> Integers:
    return np.searchsorted(np.array(problem.levels[:-1]) + _SAME_LEVEL, probability)


def _first_match(problems: dict[str, Problem], probability: Floats, length: Integers) -> str | None:
    """Name the problem that could have produced a run, whose last step may be cut short."""
    for name, problem in problems.items():
        if not set(length[:-1].tolist()) <= set(problem.lengths) or length[-1] > max(
            problem.lengths
        ):
            continue
        level = _level_numbers(problem, probability)
        on_levels = np.abs(np.take(problem.levels, level) - probability).max() <= _SAME_LEVEL
        if on_levels and problem.neighbours()[level[:-1], level[1:]].all():
            return name
    return None
