"""How one simulated person responds, including the ways in which people break the model."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats, Mask
from latentia.errors import require, require_choice
from latentia.threshold.model.families import Distribution, LevelDistribution


@dataclass(frozen=True, kw_only=True)
class Departures:
    """Ways of responding that the plain model of independent T and R leaves out.

    Attributes
    ----------
    reaction_correlation
        Between the normal scores of T and R, from trial to trial.
    persistence
        Evidence goes on arriving for this long after the stimulus ends.
    noise_persistence
        With the `inverse-gaussian` family T is a diffusion's time to its bound. Its noise runs on
        for this long after the stimulus ends, and may still reach the bound.
    guess_timing
        `even` up to twice a typical response time, or timed like a real `response`.
    offset_cue
        The share of missed stimuli that are noticed as they end.
    drift
        The share by which the threshold changes from the first trial to the last.
    """

    reaction_correlation: float = 0.0
    persistence: float = 0.0
    noise_persistence: float = 0.0
    guess_timing: str = "even"
    offset_cue: float = 0.0
    drift: float = 0.0

    def __post_init__(self) -> None:
        require(-1 < self.reaction_correlation < 1, "reaction_correlation lies between -1 and 1.")
        for name in "persistence", "noise_persistence":
            require(0 <= getattr(self, name) < math.inf, f"{name} must be 0 or more.")
        require_choice("guess timing", self.guess_timing, ["even", "response"])
        require(0 <= self.offset_cue <= 1, "offset_cue is a share, from 0 to 1.")
        require(-1 < self.drift < 10, "drift is a share above -1: -0.2 means 20% lower at the end.")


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

    threshold: Distribution | LevelDistribution
    reaction_median: float
    reaction_sd: float = 0.0
    recorded: Floats | None = None
    lapse_rate: float = 0.0
    guess_rate: float = 0.0
    departures: Departures = Departures()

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

    def draw(self, rng: np.random.Generator, count: int, window: float = math.inf) -> Dispositions:
        """Draw all that decides the responses of `count` trials, whatever is then shown."""
        departs, threshold = self.departures, self.threshold.draw(rng, count)
        reaction = self._reaction_times(rng, count)
        if correlation := departs.reaction_correlation:
            scores = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], count)
            ranks = scores.argsort(axis=0).argsort(axis=0)
            threshold, reaction = np.sort(threshold)[ranks[:, 0]], np.sort(reaction)[ranks[:, 1]]
        if departs.drift:
            threshold *= (1 + departs.drift) ** np.linspace(-0.5, 0.5, count)
        needed, time = threshold.copy(), threshold + reaction
        if departs.persistence:
            needed = np.maximum(needed - departs.persistence, 1e-300)
        if self.lapse_rate or self.guess_rate:
            chance = rng.random(count)
            guessed = chance < self.guess_rate
            needed[chance >= 1 - self.lapse_rate] = np.inf
            needed[guessed] = -np.inf
            latest = min(window, 2 * (self.threshold.median + self.reaction_median))
            if departs.guess_timing == "even":
                time[guessed] = latest * (1 - rng.random(guessed.sum()))
        afterwards = None
        if departs.offset_cue or departs.noise_persistence:
            cued = rng.random(count) < departs.offset_cue
            afterwards = _Afterwards(
                self, threshold, reaction, cued, rng.standard_normal((count, 4))
            )
        return Dispositions(needed, time, window, afterwards)

    def _reaction_times(self, rng: np.random.Generator, count: int) -> Floats:
        if self.recorded is not None:
            return self.reaction_median * rng.choice(self.recorded, count)
        if self.reaction_sd == 0:
            return np.full(count, self.reaction_median)
        return Distribution("lognormal", self.reaction_median, self.reaction_sd).draw(rng, count)


class _Afterwards(NamedTuple):
    """What may still bring a response once a stimulus has ended unnoticed."""

    person: Person
    threshold: Floats
    reaction: Floats
    cued: Mask
    noise: Floats

    def time(self, trial: int, duration: float) -> float:
        if self.cued[trial]:
            return duration + self.reaction[trial]
        distribution, runs_on = self.person.threshold, self.person.departures.noise_persistence
        if not runs_on or not isinstance(distribution, Distribution):
            return math.nan
        # Given its first passage at T, a diffusion's distance to the bound is the length of a
        # three-dimensional Brownian bridge. Without drift, it covers a distance x in (x / z)².
        left, bridge = 1 - duration / self.threshold[trial], self.noise[trial, :3].copy()
        bridge *= math.sqrt(duration * left)
        bridge[0] += left * distribution.distance_to_bound()
        wait = bridge @ bridge / self.noise[trial, 3] ** 2
        return duration + wait + self.reaction[trial] if wait < runs_on else math.nan


class Dispositions(NamedTuple):
    """For each trial: the stimulus above which there is a response, and that response's time."""

    needed: Floats
    time: Floats
    window: float
    afterwards: _Afterwards | None

    def respond(self, trial: int, stimulus: float) -> float:
        """Return the time of the response to a stimulus; NaN if there is none within the window."""
        time, needed = math.nan, self.needed[trial]
        if needed < stimulus:
            time = self.time[trial]
        elif self.afterwards and stimulus > 0 and needed < math.inf:
            time = self.afterwards.time(trial, stimulus)
        return float(time) if time <= self.window else math.nan

    def needed_in_time(self) -> Floats:
        """Return the stimulus that gives a response within the window, where nothing else does."""
        return np.where(self.time > self.window, np.inf, self.needed)
