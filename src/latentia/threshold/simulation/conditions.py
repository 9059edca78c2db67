"""Simulated studies of two conditions: how people differ, and what the second condition does."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from latentia.errors import require
from latentia.threshold.simulation.people import Population
from latentia.threshold.simulation.responses import Person


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """Two conditions. Numbers are shares, or SDs of logs; on a linear axis, in the levels' unit.

    Attributes
    ----------
    difference, reaction_difference
        Of the typical median threshold and reaction time: 0.2 makes the second 20% larger.
    between_sd, reaction_between_sd
        How much people's medians differ, in what both conditions share.
    effect_sd, reaction_effect_sd
        How much people differ in those differences.
    paired
        Whether everyone does both conditions; otherwise each has people of its own.
    second
        Any other of the people's settings that the second condition changes.
    """

    difference: float = 0.0
    reaction_difference: float = 0.0
    between_sd: float = 0.0
    reaction_between_sd: float = 0.0
    effect_sd: float = 0.0
    reaction_effect_sd: float = 0.0
    paired: bool = True
    second: Mapping[str, Any] = field(default_factory=dict)

    def populations(self, first: Population) -> tuple[Population, Population]:
        """Check the settings, and return each condition's people before the differences."""
        for name in "between_sd", "reaction_between_sd", "effect_sd", "reaction_effect_sd":
            require(0 <= getattr(self, name) < math.inf, f"{name} must be 0 or more.")
        shares = [self.reaction_difference, *[self.difference] * (first.axis != "linear")]
        require(all(-1 < share < 100 for share in shares), "A difference is a share above -1.")
        return first, replace(first, **self.second)

    def people(
        self, first: Population, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int, Person]]:
        """Yield the subject, the condition and the person; each condition has `count` people."""
        populations = self.populations(first)
        for subject in range(count * (2 - self.paired)):
            seed = rng.integers(2**63)  # gives the same draws from any ranges in both conditions
            shared = rng.normal(0, [self.between_sd, self.reaction_between_sd])
            own = rng.normal(0, [self.effect_sd, self.reaction_effect_sd], (2, 2)) / math.sqrt(2)
            for condition in (0, 1) if self.paired else (subject // count,):
                person = populations[condition].draw(np.random.default_rng(seed))
                shifts = shared + own[condition] + condition * self._shifts(first)
                yield subject + 1, condition, first.shifted(person, *shifts)

    def truth(self, first: Population) -> dict[str, float]:
        """Return the true contrasts between the typical people, as the fit names them."""
        one, other = (population.typical() for population in self.populations(first))
        before, after = one.truth(), first.shifted(other, *self._shifts(first)).truth()
        found = {name: after[name] - before[name] for name in before}
        return found | {f"{n}_ratio": after[n] / before[n] for n in before if before[n] > 0}

    def _shifts(self, first: Population) -> np.ndarray:
        threshold = self.difference if first.axis == "linear" else math.log1p(self.difference)
        return np.array([threshold, math.log1p(self.reaction_difference)])
