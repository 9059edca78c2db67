"""The populations that simulated people are drawn from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.errors import DataError, require, require_choice
from latentia.files import FilePath
from latentia.threshold.model.families import Distribution, LevelDistribution
from latentia.threshold.model.parameters import guess_rate_of
from latentia.threshold.simulation.responses import Departures, Person
lazy from latentia.tables import read_numbers

TYPICAL_REACTION_SPREAD = 0.22  # SD over median of one person's simple reaction times

_FEWEST_RECORDED = 10  # reaction times of one real person


class Range(NamedTuple):
    """A value that differs between people, from `low` to `high`."""

    low: float
    high: float

    def draw(self, rng: np.random.Generator) -> float:
        """Draw log-uniformly, or uniformly from a range that is not above zero throughout."""
        return self.at(rng.random())

    def at(self, share: float, evenly: bool = False) -> float:
        """Return the value that this share of draws lie below; `evenly` forgoes the logarithm."""
        if evenly or self.low <= 0:
            return self.low + (self.high - self.low) * share
        return self.low * (self.high / self.low) ** share


Value = float | Range


@dataclass(frozen=True, kw_only=True)
class Population(Departures):
    """People of one family. Each number is shared by all, or a `Range` that each draws from.

    Attributes
    ----------
    axis, alternatives
        `duration`, or the `linear` or `log` axis of levels; and the choices in forced choice.
    threshold_sd, relative_sd
        The threshold's SD, itself or over the median (default: 0.25 times the median; on the
        linear axis, 1).
    reaction_median, reaction_ratio
        The median reaction time, itself or over the median threshold (default: half of that).
    reaction
        `random` (log-normal, or resampled from `recorded`) or `constant`.
    reaction_sd
        Of a log-normal reaction time (default: 0.22 times its median).
    recorded
        Real people's reaction times, from `read_reaction_times`. Each simulated person resamples
        those of one real person, rescaled to their own median.
    """

    family: str = "weibull"
    threshold_median: Value = 2.0
    threshold_sd: Value | None = None
    relative_sd: Value | None = None
    reaction: str = "random"
    reaction_median: Value | None = None
    reaction_ratio: Value | None = None
    reaction_sd: Value | None = None
    recorded: tuple[Floats, ...] = ()
    lapse_rate: float = 0.0
    guess_rate: float = 0.0
    axis: str = "duration"
    alternatives: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("axis", self.axis, ["duration", "linear", "log"])
        require(
            self.axis == "duration"
            or self._departures() == Departures(drift=self.drift * (self.axis == "log")),
            "Those ways of responding are for durations, not levels. Leave them out.",
        )
        require(
            self.axis != "linear" or self.relative_sd is None,
            "On a linear axis, give threshold_sd.",
        )
        require(
            not self.noise_persistence or self.family == "inverse-gaussian",
            "noise_persistence belongs to a diffusion. Choose the family inverse-gaussian.",
        )
        require_choice("reaction", self.reaction, ["random", "constant"])
        for one, other in ("threshold_sd", "relative_sd"), ("reaction_median", "reaction_ratio"):
            require(
                getattr(self, one) is None or getattr(self, other) is None,
                f"Give {one} or {other}, not both.",
            )
        for name in _VARYING:
            value = getattr(self, name)
            if value is not None and not (name == "reaction_sd" and value == 0):
                low, high = limits(value)
                signed = name == "threshold_median" and self.axis == "linear"
                require(
                    (-math.inf if signed else 0) < low <= high < math.inf,
                    f"{name} must be above 0, and a range must run from low to high.",
                )
        require(
            self.reaction == "random" or not (self.reaction_sd or self.recorded),
            "A constant reaction time takes neither reaction_sd nor reaction_file.",
        )
        require(
            self.reaction_sd is None or not self.recorded,
            "Give reaction_sd or reaction_file, not both: resampled times keep their own spread.",
        )
        require(
            self.lapse_rate >= 0 and self.guess_rate >= 0 and self.lapse_rate + self.guessing < 1,
            "lapse_rate and guess_rate are shares of trials: 0 or more, and below 1 together.",
        )
        # Refuse now what only an unlucky draw would reveal.
        for median in limits(self.threshold_median):
            for spread in limits(self.threshold_sd or self.relative_sd or _RELATIVE_SD):
                self._distribution(median, spread * (1 if self.threshold_sd else abs(median) or 1))

    @property
    def guessing(self) -> float:
        """The guess rate: the chance level in forced choice."""
        if (self.alternatives or 1) == 1:
            return self.guess_rate
        return guess_rate_of(self.alternatives, self.guess_rate or None, None) or 0.0

    def draw(self, rng: np.random.Generator) -> Person:
        """Return one person."""
        return self._person(rng.random, rng.integers)

    def typical(self) -> Person:
        """Return the person in the middle of every range."""
        return self._person(lambda: 0.5, lambda _: 0)

    def shifted(self, person: Person, threshold: float, reaction: float) -> Person:
        """Add to the logarithms of a person's lengths, or on a linear axis to their median."""
        median, sd, slowing = person.threshold.median, person.threshold.sd, math.exp(reaction)
        moved = (
            (median + threshold, sd)
            if self.axis == "linear"
            else (median * math.exp(threshold), sd * math.exp(threshold))
        )
        return replace(
            person,
            threshold=self._distribution(*moved),
            reaction_median=person.reaction_median * slowing,
            reaction_sd=person.reaction_sd * slowing,
        )

    def _person(self, uniform: Callable[[], float], pick: Callable[[int], Any]) -> Person:
        def drawn(value: Value, evenly: bool = False) -> float:
            return value.at(uniform(), evenly) if isinstance(value, Range) else float(value)

        def itself_or_share(itself: Value | None, share: Value, whole: float) -> float:
            return drawn(share) * whole if itself is None else drawn(itself)

        linear = self.axis == "linear"
        median = drawn(self.threshold_median, evenly=linear)
        unit = 1 / _RELATIVE_SD if linear else median
        sd = itself_or_share(self.threshold_sd, self.relative_sd or _RELATIVE_SD, unit)
        delay = itself_or_share(self.reaction_median, self.reaction_ratio or 0.5, unit)
        recorded = self.recorded[pick(len(self.recorded))] if self.recorded else None
        if recorded is not None:
            spread = delay * float(recorded.std())
        elif self.reaction == "random":
            spread = itself_or_share(self.reaction_sd, TYPICAL_REACTION_SPREAD, delay)
        else:
            spread = 0.0
        rates = self.lapse_rate, self.guessing
        return Person(
            self._distribution(median, sd), delay, spread, recorded, *rates, self._departures()
        )

    def _distribution(self, median: float, sd: float) -> Distribution | LevelDistribution:
        return (LevelDistribution if self.axis == "linear" else Distribution)(
            self.family, median, sd
        )

    def _departures(self) -> Departures:
        return Departures(**{f.name: getattr(self, f.name) for f in fields(Departures)})


_RELATIVE_SD = 0.25
_VARYING = (
    "threshold_median",
    "threshold_sd",
    "relative_sd",
    "reaction_median",
    "reaction_ratio",
    "reaction_sd",
)


def limits(value: Value) -> tuple[float, float]:
    """Return the lowest and the highest that a value can be."""
    return value if isinstance(value, Range) else (value, value)


def read_reaction_times(path: FilePath) -> tuple[Floats, ...]:
    """Read each subject's simple reaction times, and scale them to a median of 1."""
    dataset = read_numbers(path, "rt", ("reaction_time", "response_time", "time", "latency"))
    people = [times[np.isfinite(times)] for _, times in dataset.groups]
    if any((times <= 0).any() for times in people):
        raise DataError(f"{path} holds reaction times of 0 or less. Remove those rows.")
    if min(map(len, people)) < _FEWEST_RECORDED:
        raise DataError(
            f"{path} has a subject with fewer than {_FEWEST_RECORDED} reaction times, which is "
            "too few to resample. Remove that subject."
        )
    return tuple(times / np.median(times) for times in people)
