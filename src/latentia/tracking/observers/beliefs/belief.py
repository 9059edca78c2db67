"""What every belief is, built in or not: a filter and its parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from latentia.arrays import Floats
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.observers.parameters import Parameter


@dataclass(frozen=True)
class Belief:
    """A named filter, called as `filter(outcomes, bounds, *values)`, and its parameters.

    Attributes
    ----------
    states
        What else the filter tracks. If it names any, it returns them as rows under the belief.
    function
        The user's function behind it, unless it is built in.
    """

    name: str
    filter: Callable[..., Floats]
    parameters: tuple[Parameter, ...]
    states: tuple[str, ...] = ()
    function: Callable[..., ArrayLike] | None = None

    def series(self, flashes: Flashes, values: Sequence[float]) -> Floats:
        """Return the belief after each flash, with the extra row that `Flashes` describes."""
        return flashes.carried(self._rows(flashes, values)[0])

    def other_states(self, flashes: Flashes, values: Sequence[float]) -> dict[str, Floats]:
        """Return each of the `states` after each flash; NaN where the outcome is missing."""
        rows = np.full((len(self.states), flashes.size), np.nan)
        rows[:, ~np.isnan(flashes.outcome)] = self._rows(flashes, values)[1:]
        return dict(zip(self.states, rows, strict=True))

    def _rows(self, flashes: Flashes, values: Sequence[float]) -> Floats:
        rows = self.filter(flashes.seen, flashes.seen_bounds, *map(float, values))
        return rows if self.states else rows[None]
