"""Problems: which probabilities follow each other, for how long, and the flashes they produce."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any, NamedTuple, TypedDict

import numpy as np

from latentia.arrays import Floats, Integers, Mask
from latentia.errors import require, require_choice, require_count

FLASHES = ("random", "constrained", "independent")
BLOCK = 17  # flashes in each population of a constrained problem
START = 0.5  # where the probability and the slider are taken to be before a run
SLACK = 1e-9  # makes a difference of exactly 0.05 or 0.64 count, whatever floating point does
MOST_LEVELS = 101
LONGEST = 100_000


class Steps(NamedTuple):
    """A series of sub-problems: each one's probability, and its length in flashes."""

    probability: Floats
    length: Integers


@dataclass(frozen=True)
class Problem:
    """A type of problem, as in Robinson's Appendix B.

    Attributes
    ----------
    levels
        The probabilities, in rising order.
    largest_step
        A transition joins each ordered pair of levels that are at most this far apart.
    lengths
        The numbers of flashes that a sub-problem may last, used equally often.
    """

    levels: tuple[float, ...]
    largest_step: float
    lengths: tuple[int, ...]

    def __post_init__(self) -> None:
        require(
            2 <= len(set(self.levels)) == len(self.levels) <= MOST_LEVELS,
            f"Give from 2 to {MOST_LEVELS} levels, each of them once.",
        )
        require(
            all(0 <= level <= 1 for level in self.levels),
            "Levels are probabilities from 0 to 1: write 0.18 for 18%.",
        )
        require(self.lengths, "Give at least one length.")
        for length in self.lengths:
            require_count("length", length, LONGEST)
        widest = max(high - low for low, high in pairwise(self.levels))
        require(
            widest <= self.largest_step + SLACK,
            f"A largest step of {self.largest_step:g} cannot cross the gap of {widest:g} between "
            "two levels. Raise it, or add a level.",
        )

    @property
    def trials(self) -> float:
        """The flashes that all transitions take, T."""
        return float(self.neighbours().sum() * np.mean(self.lengths))

    @property
    def first_level(self) -> int:
        """The number of the level nearest to 0.5, where a series starts and ends."""
        return int(np.argmin(np.abs(np.subtract(self.levels, START))))

    def neighbours(self) -> Mask:
        """Return whether level i may step to level j."""
        gap = np.abs(np.subtract.outer(self.levels, self.levels))
        return (gap > 0) & (gap <= self.largest_step + SLACK)

    def transitions(self) -> tuple[Floats, Floats]:
        """Return the probability before and after every transition."""
        before, after = np.nonzero(self.neighbours())
        return np.take(self.levels, before), np.take(self.levels, after)

    def in_blocks(self, block: int = BLOCK) -> Problem:
        """Return this type with each length moved to the nearest multiple of `block`."""
        return replace(self, lengths=tuple(block * max(1, round(m / block)) for m in self.lengths))

    def draw(self, rng: np.random.Generator) -> Steps:
        """Draw a series that uses every transition once; all such series are equally likely.

        The first flash already belongs to a step away from 0.5. Where 0.5 is no level, a lead-in
        at the nearest one comes first, so that no transition is lost.
        """
        path = _circuit(self.neighbours(), self.first_level, rng)
        if self.levels[self.first_level] == START:
            path = path[1:]
        return Steps(np.take(self.levels, path), _balanced(self.lengths, len(path), rng))


@dataclass(frozen=True)
class Hazard:
    """A type of problem in which the probability may be redrawn before any flash.

    Attributes
    ----------
    hazard
        The chance of a change at each flash, once a sub-problem has lasted `shortest` flashes.
    trials
        The flashes in a run.
    limits
        New probabilities are uniform between these, unless `levels` lists them.
    smallest_step
        A change is at least this large.
    """

    hazard: float = 0.05
    trials: int = 1000
    limits: Sequence[float] = (0.1, 0.9)
    levels: Sequence[float] | None = None
    shortest: int = 1
    smallest_step: float = 0.0

    def __post_init__(self) -> None:
        require(0 < self.hazard <= 1, "The hazard is a chance per flash, above 0 and at most 1.")
        require_count("number of trials", self.trials)
        require_count("shortest length", self.shortest, LONGEST)
        values = np.array(self.limits if self.levels is None else self.levels, float)
        require(
            ((values >= 0) & (values <= 1)).all() and len(set(values)) >= 2,
            "Limits and levels are two or more different probabilities from 0 to 1.",
        )
        require(
            len(self.limits) == 2 and self.limits[0] < self.limits[1],
            "Give two limits, the lower one first.",
        )
        if self.levels is None:
            room = np.ptp(values) / 2 - SLACK
        else:
            room = np.abs(np.subtract.outer(values, values)).max(axis=1).min() + SLACK
        require(
            0 <= self.smallest_step <= room,
            f"The smallest step must be from 0 to under {room:.3g}, or some probability would "
            "have nowhere to go.",
        )

    def draw(self, rng: np.random.Generator) -> Steps:
        """Draw one run's series."""
        waits = np.minimum(rng.geometric(self.hazard, self.trials), self.trials)
        ends = np.cumsum(waits + self.shortest - 1)
        ends = np.append(ends[ends < self.trials], self.trials)
        low, high = self.limits
        level = rng.uniform(low, high) if self.levels is None else rng.choice(self.levels)
        probability = [float(level)]
        for chance in rng.random(len(ends) - 1):
            probability.append(self._after(probability[-1], chance))
        return Steps(np.array(probability), np.diff(ends, prepend=0))

    def _after(self, level: float, chance: float) -> float:
        """Turn a uniform `chance` into a probability far enough from `level`."""
        if self.levels is not None:
            far = [p for p in self.levels if p != level]
            far = [p for p in far if abs(p - level) >= self.smallest_step - SLACK]
            return far[int(chance * len(far))]
        low, high = self.limits
        below = max(0.0, level - self.smallest_step - low)
        above = max(0.0, high - level - self.smallest_step)
        place = chance * (below + above)
        return low + place if place < below else high - (place - below)


PROBLEMS = {
    "large": Problem((0.02, 0.18, 0.34, 0.5, 0.66, 0.82, 0.98), 0.64, (35, 51, 74, 89)),
    "small": Problem(
        (0.08, 0.14, 0.26, 0.32, 0.44, 0.5, 0.56, 0.68, 0.74, 0.86, 0.92), 0.24, (42, 54, 66, 78)
    ),
}


_OPTIONS = {
    **dict.fromkeys(PROBLEMS, ("levels", "lengths", "largest_step")),
    "hazard": tuple(field.name for field in fields(Hazard)),
}


def problem_type(
    name: str,
    flashes: str = "random",
    block: int = BLOCK,
    levels: Sequence[float] | None = None,
    lengths: Sequence[int] | None = None,
    largest_step: float | None = None,
) -> Problem:
    """Return one of Robinson's types, with whatever the user has replaced.

    His lengths become multiples of `block` for constrained flashes; the user's own are kept.
    The user's own levels are all joined to each other, unless `largest_step` is given.
    """
    base = PROBLEMS[name].in_blocks(block) if flashes == "constrained" else PROBLEMS[name]
    if largest_step is None:
        largest_step = base.largest_step if levels is None else 1.0
    return Problem(
        base.levels if levels is None else tuple(sorted(map(float, levels))),
        largest_step,
        base.lengths if lengths is None else tuple(sorted(lengths)),
    )


class DesignOptions(TypedDict, total=False):
    """What describes a design of the user's own. Each key is also a command-line option.

    Attributes
    ----------
    levels
        The probabilities that occur. They replace Robinson's, or a hazard's `limits`.
    lengths
        For `large` and `small`: the numbers of flashes between steps.
    largest_step
        For `large` and `small`: only levels at most this far apart follow each other.
    hazard
        For `hazard`, like the rest: the chance of a change at each flash; by default 0.05.
    trials
        The flashes in a run; by default 1,000.
    limits
        The lowest and highest probability, between which new ones are uniform; by default 0.1, 0.9.
    shortest
        The fewest flashes between changes; by default 1.
    smallest_step
        The smallest change that is drawn; by default 0.
    """

    levels: Sequence[float] | None
    lengths: Sequence[int] | None
    largest_step: float | None
    hazard: float | None
    trials: int | None
    limits: Sequence[float] | None
    shortest: int | None
    smallest_step: float | None


def find_design(
    name: str, flashes: str, block: int, options: Mapping[str, Any]
) -> Problem | Hazard:
    """Return the design `large`, `small` or `hazard`, refusing an option of another design."""
    require_choice("problem", name, _OPTIONS)
    require_choice("kind of flashes", flashes, FLASHES)
    require_count("block", block, LONGEST)
    given = {option: value for option, value in options.items() if value is not None}
    for option in given:
        owners = " or ".join(kind for kind, known in _OPTIONS.items() if option in known)
        require(
            option in _OPTIONS[name] or not owners,
            f"The option {option!r} belongs to the problem {owners}, not {name}.",
        )
        require_choice("option", option, _OPTIONS[name])
    return Hazard(**given) if name == "hazard" else problem_type(name, flashes, block, **given)


def usual_flashes(name: str) -> str:
    """Return the kind of flashes that goes with a design, unless the user chooses another."""
    return "independent" if name == "hazard" else "random"


def draw_flashes(
    steps: Steps, flashes: str, rng: np.random.Generator, block: int = BLOCK
) -> Integers:
    """Draw the outcomes of a series.

    `random` shuffles one population for each sub-problem, holding the nearest whole number of
    ones. `constrained` shuffles one for each `block` flashes, carrying the remainder over, so
    that 0.02 does not become 0. `independent` tosses a coin for each flash.
    """
    probability = np.repeat(steps.probability, steps.length)
    if flashes == "independent":
        return (rng.random(len(probability)) < probability).astype(np.int64)
    age = _ages(steps)
    half = np.repeat(0.5 + rng.choice([-SLACK, SLACK], len(steps.length)), steps.length)
    evenly = np.floor(probability * (age + 1) + half) - np.floor(probability * age + half)
    population = populations(steps, flashes, block)
    return evenly[np.lexsort((rng.random(len(age)), population))].astype(np.int64)


def populations(steps: Steps, flashes: str, block: int = BLOCK) -> Integers:
    """Return, for each random or constrained flash, the number of its population, from 0."""
    age = _ages(steps)
    return np.cumsum(age % block == 0 if flashes == "constrained" else age == 0) - 1


def _ages(steps: Steps) -> Integers:
    starts = steps.length.cumsum() - steps.length
    return np.arange(steps.length.sum()) - np.repeat(starts, steps.length)


def _circuit(neighbours: Mask, first: int, rng: np.random.Generator) -> list[int]:
    """Walk every edge once, from `first` and back, without ever getting stuck.

    By the BEST theorem, circuits correspond one to one to a spanning tree of last exits together
    with an order of the other exits. The tree comes from a random walk (Aldous and Broder).
    """
    exits = [rng.permutation(np.flatnonzero(row)).tolist() for row in neighbours]
    last_exit = {first: first}
    here = first
    while len(last_exit) < len(exits):
        there = exits[here][rng.integers(len(exits[here]))]
        last_exit.setdefault(there, here)
        here = there
    for level, last in last_exit.items():
        if level != first:
            exits[level].remove(last)
            exits[level].insert(0, last)
    path = [first]
    while exits[path[-1]]:
        path.append(exits[path[-1]].pop())
    return path


def _balanced(lengths: Sequence[int], count: int, rng: np.random.Generator) -> Integers:
    """Use each length equally often; extras come as short-long pairs, which keeps the mean."""
    kinds = len(lengths)
    pairs = [(i, kinds - 1 - i) for i in rng.permutation(kinds // 2)]
    extras = np.array(pairs, np.int64).ravel()[: count % kinds]
    chosen = np.concatenate([np.tile(np.arange(kinds), count // kinds), extras])
    return np.take(np.array(lengths, np.int64), rng.permutation(chosen))
