"""A study's cells: one kind of simulated people under one design, and how a repeat is run."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.arrays import Floats
from latentia.results import Labels

FIELDS = ("truth", "value", "low", "high")
CHOSEN = "chosen model"  # recorded like a parameter: 1 for the method that won, 0 for the others

# Given a random stream, trial counts and methods, a scenario simulates one person. It returns
# their true values, and each estimate's value, low and high by count and, within it, by method.
Fit = Mapping[str, tuple[float, float, float]]
Outcome = tuple[Mapping[str, float], Iterable[Fit]]
Scenario = Callable[[np.random.Generator, tuple[int, ...], tuple[str, ...]], Outcome]

_BATCH_SECONDS = 0.25
_ABSENT = (math.nan,) * len(FIELDS)


@dataclass(frozen=True)
class Cell:
    """One kind of people under one design.

    Attributes
    ----------
    people, design
        The settings that tell it from other cells.
    stream
        Cells with the same stream simulate the same people, which makes designs comparable.
    seconds
        A rough cost of one repeat, by which repeats are bundled.
    """

    people: Labels
    design: Labels
    stream: int
    scenario: Scenario
    parameters: tuple[str, ...]
    trials: tuple[int, ...]
    methods: tuple[str, ...]
    seconds: float

    @property
    def batch_size(self) -> int:
        """How many repeats are run and stored together."""
        return max(1, round(_BATCH_SECONDS / self.seconds))

    def shape(self) -> tuple[int, int, int, int]:
        """Return the shape of one repeat's record: trials, methods, parameters and `FIELDS`."""
        return len(self.trials), len(self.methods), len(self.parameters), len(FIELDS)

    def run(self, seed: int, repeats: range) -> Floats:
        """Return a record for each repeat. Its truth is NaN where a method has no such estimate."""
        rows = []
        for repeat in repeats:
            rng = np.random.default_rng([seed, self.stream, repeat])
            truth, fits = self.scenario(rng, self.trials, self.methods)
            rows += [
                (truth[name], *fit[name]) if name in fit else _ABSENT
                for fit in fits
                for name in self.parameters
            ]
        return np.array(rows, np.float64).reshape(len(repeats), *self.shape())


@dataclass(frozen=True)
class Study:
    """Everything that decides a study's results.

    Attributes
    ----------
    relative
        Whether errors are taken relative to each person's true value.
    settings
        The specification, as JSON-ready values.
    digests
        A hash of each data file that the specification names.
    """

    cells: tuple[Cell, ...]
    repeats: int
    seed: int
    relative: bool
    settings: Mapping[str, Any]
    sources: tuple[str, ...] = ()
    digests: tuple[str, ...] = ()
