"""Kaplan-Meier summaries of detection and convergence, which keep the steps that ran out."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from latentia.arrays import Floats, Integers
from latentia.inference.intervals import Z95
from latentia.results import Estimate
from latentia.tracking.sequences.problems import SLACK

EVENTS = ("detection", "convergence")


@dataclass(frozen=True, eq=False)
class Survival:
    """How many steps were still waiting at flash 1, 2, ..., and how many ended their wait there."""

    event: str
    waiting: Integers
    ended: Integers
    longest: int

    @classmethod
    def of(cls, steps: pd.DataFrame, event: str) -> Survival:
        """Count `detection` or `convergence`; a step without one is censored at its end."""
        time = steps[event].to_numpy()
        time, missed = time[~np.isnan(time)], steps[f"no_{event}"].to_numpy() == 1
        leaving = np.bincount(np.append(time, steps["watched"].to_numpy()[missed]).astype(int))
        ended = np.bincount(time.astype(int), minlength=len(leaving))
        return cls(event, leaving[::-1].cumsum()[::-1][1:], ended[1:], steps["watched"].max())

    @property
    def count(self) -> int:
        return int(self.waiting.max(initial=0))

    def curve(self) -> Floats:
        """Return the estimated share of steps still waiting after each flash."""
        return np.cumprod(1 - self.ended / self.waiting, dtype=np.float64)

    def median(self) -> Estimate:
        """Return the first flash by which half have ended, with a log-log Greenwood interval."""
        name, curve = f"{self.event}_median", self.curve()
        if math.isnan(median := _half_way(curve)):
            return Estimate(name, n=self.count, note=f"under half of steps reach {self.event}")
        between = (curve > 0) & (curve < 1)
        spread = np.zeros_like(curve)
        spread[between] = (
            Z95 * np.sqrt(self._greenwood().cumsum()[between]) / -np.log(curve[between])
        )
        low = _half_way(curve ** np.exp(spread))
        high = _half_way(np.where(curve > 0, curve ** np.exp(-spread), 1))
        if math.isnan(high):
            return Estimate(name, median, n=self.count, note="too few steps for an interval")
        return Estimate(name, median, low, high, self.count)

    def restricted_mean(self, horizon: int) -> Estimate:
        """Return the mean wait when any wait beyond `horizon` flashes counts as `horizon`."""
        name, curve = f"{self.event}_restricted_mean", self.curve()
        if not self.count or (self.longest < horizon - 1 and curve[-1] > 0):
            note = f"no step is followed for {horizon} flashes; lower the horizon"
            return Estimate(name, n=self.count, note=note)
        # Past the last step still waiting, the curve is taken to stay level.
        level = curve[-1] * max(0, horizon - 1 - len(curve))
        area_after = curve[: horizon - 1][::-1].cumsum()[::-1] + level
        mean = 1 + float(area_after.max(initial=0))
        error = math.sqrt(area_after**2 @ self._greenwood()[: horizon - 1])
        estimate = Estimate(name, mean, n=self.count, note=f"up to {horizon} flashes")
        if not error:
            return estimate
        # Waits are skewed, so the interval is symmetric in their logarithm.
        factor = math.exp(stdtrit(self.count - 1, 0.975) * error / mean)
        return estimate._replace(low=max(1, mean / factor), high=min(horizon, mean * factor))

    def _greenwood(self) -> Floats:
        left = self.waiting - self.ended
        return np.where(left > 0, self.ended / (self.waiting * np.maximum(left, 1)), 0)


def usual_horizon(lengths: pd.Series) -> int:
    """Return the length that a quarter of the steps reach."""
    return int(np.quantile(lengths, 0.75, method="lower"))


def _half_way(curve: Floats) -> float:
    reached = np.flatnonzero(curve <= 0.5 + SLACK)
    return float(reached[0] + 1) if len(reached) else math.nan
