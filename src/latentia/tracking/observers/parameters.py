"""A model's parameters: their ranges, where a search starts, and the user's restrictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from latentia.errors import require

# A number fixes a parameter, a tuple (low, high) frees it, and a list gives the values to try.
Restriction = float | Sequence[float]

_AT_AN_END = 1e-4  # of a range


@dataclass(frozen=True)
class Parameter:
    """One parameter of a belief or of a response rule.

    Attributes
    ----------
    default
        The value that a simulation uses when given none.
    low, high
        The range that a fit searches.
    starts
        Its values in the exhaustive search.
    allowed
        The widest range in which it has a meaning.
    search
        How the best start is refined: along the `gradient`, on an ever finer `grid`, or not at all.
    whole
        Whether it counts flashes.
    log
        Whether it is searched on a logarithmic scale.
    inactive_at
        For a floor or a ceiling, the value at which it has no effect.
    meaning
        What it measures, in words for a report.
    blends
        Whether a value between two whole numbers blends their responses. A blend is smoother than
        either, so the error can have a minimum between each two.
    """

    name: str
    default: float
    low: float
    high: float
    starts: tuple[float, ...]
    allowed: tuple[float, float] = (0.0, 1.0)
    search: Literal["gradient", "grid", "none"] = "gradient"
    whole: bool = False
    log: bool = False
    inactive_at: float | None = None
    meaning: str = ""
    blends: bool = False

    @property
    def free(self) -> bool:
        """Whether a fit has more than one value to choose from."""
        return self.low < self.high

    def cannot_pass(self, upper: bool) -> bool:
        """Tell whether an end of the range is a value in its own right, such as a lag of 0."""
        end = self.high if upper else self.low
        return end == self.allowed[int(upper)] or (end == 0 and not upper)

    def position(self, value: float) -> float:
        """Return where `value` lies in the range, from 0 to 1."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def reaches_ends(self, low: float, high: float) -> tuple[bool, bool]:
        """Tell whether an interval reaches the lower and the upper end of the range."""
        return self.position(low) < _AT_AN_END, self.position(high) > 1 - _AT_AN_END

    def unbounded(self, value: float) -> float:
        """Return a value on the scale where its error is closest to normal: its log, or itself."""
        return math.log(value) if self.log else value

    def value(self, position: float) -> float:
        """Invert `position`, keeping within the range."""
        if not 0 < position < 1:
            return self.low if position <= 0 else self.high
        if self.log:
            value = self.low * (self.high / self.low) ** position
        else:
            value = self.low + position * (self.high - self.low)
        return round(value) if self.whole else value

    def next_blend(self, value: float, side: int) -> float | None:
        """Return the middle of the next span between whole numbers, if it has its own minimum."""
        middle = math.floor(value) + side + 0.5
        searched = self.blends and self.search == "gradient"
        return middle if searched and self.low < middle < self.high else None

    def spread(self, count: int) -> Parameter:
        """Return the parameter with `count` starts from one end of its range to the other."""
        return replace(self, starts=tuple(sorted({*map(self.value, np.linspace(0, 1, count))})))

    def around(self, value: float, share: float, reach: int = 1) -> list[float]:
        """Return a finer grid about `value`, spaced by a `share` of the gap between starts."""
        if self.search != "grid":
            return [value]
        here = self.position(value)
        starts = [self.position(start) for start in self.starts]
        spans = zip(starts, starts[2:], strict=False)
        gap = min(((b - a) / 2 for a, b in spans if a < here < b), default=1 / len(starts))
        values = {self.value(here + k * share * gap) for k in range(-reach, reach + 1) if k}
        if self.whole:
            values |= {max(value - 1, self.low), min(value + 1, self.high)}
        return sorted(values | {value})

    def checked(self, value: Any) -> float:
        """Return a user's value as a number, or refuse it."""
        low, high = self.allowed
        require(
            isinstance(value, int | float | np.integer | np.floating)
            and low <= float(value) <= high
            and math.isfinite(value)
            and not (self.whole and value % 1),
            f"{self.name} must be a {'whole ' * self.whole}number from {low:g} to {high:g}, "
            f"not {value!r}.",
        )
        return float(value)

    def restricted(self, given: Restriction) -> Parameter:
        """Return the parameter fixed, freed within a range, or limited to a list of values."""
        if isinstance(given, tuple):
            ends = [self.checked(end) for end in given]
            require(
                len(ends) == 2 and ends[0] < ends[1],
                f"A range for {self.name} needs a low and a higher end, not {given!r}.",
            )
            ranged = replace(self, low=ends[0], high=ends[1], log=self.log and ends[0] > 0)
            if self.search == "none":
                ranged = replace(ranged, search="grid")
            return ranged.spread(max(len(self.starts), 3))
        listed = given if isinstance(given, list | range | np.ndarray) else [given]
        values = tuple(sorted({self.checked(value) for value in listed}))
        require(values, f"The list of values for {self.name} is empty.")
        log = self.log and values[0] > 0
        return replace(self, low=values[0], high=values[-1], starts=values, search="none", log=log)
