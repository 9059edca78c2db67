"""Simulated people: how one responds, and the populations that they are drawn from."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.errors import DataError, require, require_choice
from latentia.files import FilePath
from latentia.threshold.model.families import Distribution

TYPICAL_REACTION_SPREAD = 0.22  # SD over median of one person's simple reaction times

_FEWEST_RECORDED = 10  # reaction times of one real person


class Range(NamedTuple):
    """A value that differs between people, from `low` to `high`."""

    low: float
    high: float

    def draw(self, rng: np.random.Generator) -> float:
        """Draw log-uniformly, or uniformly from a range that is not above zero throughout."""
        if self.low <= 0:
            return rng.uniform(self.low, self.high)
        return self.low * (self.high / self.low) ** rng.random()


Value = float | Range


@dataclass(frozen=True)
class Person:
    """A random threshold T and reaction time R. A response comes at T + R if T is reached.

    Attributes
    ----------
    reaction_median, reaction_sd
        R is log-normal, or constant if its SD is 0.
    recorded
        Real reaction times with a median of 1, which replace the log-normal shape.
    lapse_rate, guess_rate
        The shares of trials that end in a no, or in a yes, whatever the stimulus.
    """

    threshold: Distribution
    reaction_median: float
    reaction_sd: float = 0.0
    recorded: Floats | None = None
    lapse_rate: float = 0.0
    guess_rate: float = 0.0

    def truth(self) -> dict[str, float]:
        """Return the true value of each quantity that a fit estimates."""
        return {
            "threshold_median": self.threshold.median,
            "threshold_sd": self.threshold.sd,
            "reaction_median": self.reaction_median,
            "reaction_sd": self.reaction_sd,
            "lapse_rate": self.lapse_rate,
            "guess_rate": self.guess_rate,
        }

    def draw(
        self, rng: np.random.Generator, count: int, window: float = math.inf
    ) -> tuple[Floats, Floats]:
        """Return, for each trial, the duration above which the response is yes, and its time.

        A false alarm comes at any time up to twice that of a typical response. A response later
        than `window` is missed.
        """
        needed = self.threshold.draw(rng, count)
        time = needed + self._reaction_times(rng, count)
        if self.lapse_rate or self.guess_rate:
            chance = rng.random(count)
            guessed = chance < self.guess_rate
            needed[chance >= 1 - self.lapse_rate] = np.inf
            needed[guessed] = -np.inf
            latest = min(window, 2 * (self.threshold.median + self.reaction_median))
            time[guessed] = latest * (1 - rng.random(guessed.sum()))
        needed[time > window] = np.inf
        return needed, time

    def _reaction_times(self, rng: np.random.Generator, count: int) -> Floats | float:
        if self.recorded is not None:
            return self.reaction_median * rng.choice(self.recorded, count)
        if self.reaction_sd == 0:
            return self.reaction_median
        return Distribution("lognormal", self.reaction_median, self.reaction_sd).draw(rng, count)


@dataclass(frozen=True, kw_only=True)
class Population:
    """People of one family. Each number is shared by all, or a `Range` that each draws from.

    Attributes
    ----------
    threshold_sd, relative_sd
        The threshold's SD, itself or over the median (default: 0.25 times the median).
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

    def __post_init__(self) -> None:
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
                require(
                    0 < low <= high < math.inf,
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
            self.lapse_rate >= 0 and self.guess_rate >= 0 and self.lapse_rate + self.guess_rate < 1,
            "lapse_rate and guess_rate are shares of trials: 0 or more, and below 1 together.",
        )
        # Refuse now what only an unlucky draw would reveal.
        for median in limits(self.threshold_median):
            for spread in limits(self.threshold_sd or self.relative_sd or _RELATIVE_SD):
                Distribution(self.family, median, spread * (1 if self.threshold_sd else median))

    def draw(self, rng: np.random.Generator) -> Person:
        """Return one person."""

        def drawn(value: Value) -> float:
            return value.draw(rng) if isinstance(value, Range) else float(value)

        def itself_or_share(itself: Value | None, share: Value, whole: float) -> float:
            return drawn(share) * whole if itself is None else drawn(itself)

        median = drawn(self.threshold_median)
        sd = itself_or_share(self.threshold_sd, self.relative_sd or _RELATIVE_SD, median)
        delay = itself_or_share(self.reaction_median, self.reaction_ratio or 0.5, median)
        recorded = self.recorded[rng.integers(len(self.recorded))] if self.recorded else None
        if recorded is not None:
            spread = delay * float(recorded.std())
        elif self.reaction == "random":
            spread = itself_or_share(self.reaction_sd, TYPICAL_REACTION_SPREAD, delay)
        else:
            spread = 0.0
        threshold = Distribution(self.family, median, sd)
        return Person(threshold, delay, spread, recorded, self.lapse_rate, self.guess_rate)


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
    from latentia.tables import read_numbers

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
