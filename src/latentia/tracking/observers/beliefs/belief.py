"""What every belief is, built in or not: a filter and its parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from latentia.arrays import Floats
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.observers.parameters import Parameter


@dataclass(frozen=True)
class Belief:
    """A named filter, called as `filter(outcomes, bounds, *values)`, and its parameters."""

    name: str
    filter: Callable[..., Floats]
    parameters: tuple[Parameter, ...]

    def series(self, flashes: Flashes, values: Sequence[float]) -> Floats:
        """Return the belief after each flash, with the extra row that `Flashes` describes."""
        return flashes.carried(self.filter(flashes.seen, flashes.seen_bounds, *map(float, values)))
