"""Rough values read off the trials without a fit. They set the model's unit and its start."""

import math
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.parameters import Assumptions


class Landmarks(NamedTuple):
    """In the user's unit.

    Attributes
    ----------
    threshold
        The stimulus that has as many trials on one side as went unnoticed.
    lowest, highest
        The tested range, without catch trials and stimuli that stayed on.
    time, time_spread
        The median response time and a rough SD; NaN without times.
    """

    threshold: float
    lowest: float
    highest: float
    time: float
    time_spread: float

    @property
    def span(self) -> float:
        """The width of the tested range."""
        return self.highest - self.lowest

    @classmethod
    def of(cls, trials: Trials, known: Assumptions, falling: bool = False) -> Landmarks:
        shown = graded(trials, known.axis)
        order = np.argsort(shown.stimulus, kind="stable")
        stimulus, counts = shown.stimulus[order], np.cumsum(shown.count[order])
        stimulus = stimulus if len(stimulus) else _NONE
        unnoticed = (shown.size - shown.yes.sum()) / (1 - (known.guess_rate or 0))
        middle = np.searchsorted(counts[:-1], shown.size - unnoticed if falling else unnoticed)
        times = np.sort(np.abs(trials.time[trials.timed]))
        early, time, late = times[np.arange(1, 10, 4) * len(times) // 10] if len(times) else _NONE
        found = stimulus[middle], stimulus[0], stimulus[-1], time or math.nan, (late - early) / 2.5
        return cls(*map(float, found))


_NONE = np.full(3, math.nan)


def graded(trials: Trials, axis: str) -> Trials:
    """Return the trials that lie on the axis: neither catch trials nor stimuli that stayed on."""
    return trials[np.isfinite(trials.stimulus) & ((trials.stimulus > 0) | (axis == "linear"))]


def overlap(stimulus: Floats, trials: Trials, threshold: float, falling: bool) -> float:
    """Return how near the threshold responses are still mixed, which bounds the curve's width."""
    distance = (threshold - stimulus) if falling else (stimulus - threshold)
    contrary = np.where(distance > 0, trials.count - trials.yes, trials.yes) > 0
    apart = (distance != 0) & np.isfinite(distance)
    mixed = np.sort(np.abs(distance[contrary & apart]))
    if len(mixed) < 4:
        return float(np.abs(distance[apart]).min(initial=1.0))
    return float(mixed[len(mixed) // 4])
