"""Priors as data: each parameter's scale, and a distribution on that scale."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.special import stdtrit

from latentia.arrays import Floats
from latentia.errors import require
from latentia.results import plain_text, rounded


class Link(NamedTuple):
    """Maps a parameter's range onto the real line: as it is, by a logarithm, or by a logit."""

    low: float = -math.inf
    high: float = math.inf

    @property
    def name(self) -> str:
        return "linear" if math.isinf(self.low) else "log" if math.isinf(self.high) else "logit"

    def unbounded(self, value: ArrayLike) -> Floats:
        """Return a value's place on the real line."""
        given = np.asarray(value, float)
        if math.isinf(self.low):
            return given
        return np.log(given - self.low) - (
            0 if math.isinf(self.high) else np.log(self.high - given)
        )

    def bounded(self, place: ArrayLike) -> Floats:
        """Invert `unbounded`."""
        given = np.asarray(place, float)
        if math.isinf(self.low):
            return given
        if math.isinf(self.high):
            return self.low + np.exp(np.minimum(given, 700))
        return self.low + (self.high - self.low) * (1 + np.tanh(given / 2)) / 2


LINEAR, LOG, LOGIT = Link(), Link(0.0), Link(0.0, 1.0)


@dataclass(frozen=True)
class Prior:
    """A normal or Student's t distribution on the scale of `link`.

    Attributes
    ----------
    centre, scale, freedom
        Of one person's value or, in a population model, of the typical value.
    between
        In a population model, the scale of the half-normal prior on each SD between people.
    """

    link: Link
    centre: float
    scale: float
    freedom: float = math.inf
    between: float = 1.0

    def interval(self) -> tuple[float, float]:
        """Return the range that holds 95% of the prior, in the parameter's own unit."""
        reach = self._quantile() * self.scale
        low, high = self.link.bounded([self.centre - reach, self.centre + reach]).tolist()
        return low, high

    def within(self, name: str, low: float, high: float) -> Prior:
        """Return a prior of the same form that puts 95% from `low` to `high`."""
        require(
            self.link.low < low < high < self.link.high,
            f"The prior of {name} needs a low and a higher end, both above "
            f"{self.link.low:g} and below {self.link.high:g}.",
        )
        start, end = self.link.unbounded([low, high]).tolist()
        return replace(self, centre=(start + end) / 2, scale=(end - start) / 2 / self._quantile())

    def log_density(self, places: Floats) -> Floats:
        """Return the log density at places on the link's scale, up to a constant."""
        squares = ((places - self.centre) / self.scale) ** 2
        if math.isinf(self.freedom):
            return -squares / 2
        return -(self.freedom + 1) / 2 * np.log1p(squares / self.freedom)

    def family(self) -> str:
        """Name the distribution, as in `Student's t(4) on the log scale`."""
        shape = "normal" if math.isinf(self.freedom) else f"Student's t({self.freedom:g})"
        return f"{shape} on the {self.link.name} scale"

    def _quantile(self) -> float:
        return float(stdtrit(self.freedom, 0.975))


@dataclass(frozen=True, repr=False)
class Priors(Mapping[str, Prior]):
    """A prior for each parameter, by name. It prints as a table."""

    by_name: Mapping[str, Prior]

    def __getitem__(self, name: str) -> Prior:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def table(self) -> pd.DataFrame:
        """Return each prior's form, its median and 95% range, and its scales on the link."""
        rows = [
            (
                name,
                p.family(),
                float(p.link.bounded(p.centre)),
                *p.interval(),
                p.scale,
                p.between,
            )
            for name, p in self.items()
        ]
        columns = ["parameter", "prior", "median", "low", "high", "scale", "between_scale"]
        return pd.DataFrame(rows, columns=columns)

    def in_words(self) -> str:
        """List the priors for a methods paragraph."""
        return "; ".join(
            f"{row.parameter.replace('_', ' ')}, {row.prior} with 95% from "
            f"{rounded(row.low, 2)} to {rounded(row.high, 2)}"
            for row in self.table().itertuples()
        )

    def __repr__(self) -> str:
        return plain_text(self.table())
