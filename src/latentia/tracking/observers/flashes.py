"""A sequence of outcomes, prepared once for the many models that will run through it."""

import math

import numpy as np

from latentia.arrays import Floats, Integers, Mask
from latentia.tracking.sequences.problems import START


class Flashes:
    """Runs of outcomes laid end to end, as in `Runs`.

    Series that come from it have one extra row at the end, holding `START`, so that row -1 is
    "before the run began".

    Attributes
    ----------
    seen, seen_bounds
        The outcomes that are not missing, and the bounds of the runs among them.
    """

    def __init__(self, outcome: Floats, bounds: Integers) -> None:
        present = ~np.isnan(outcome)
        counts = np.r_[0, np.cumsum(present)]
        lengths = np.diff(bounds)
        self.outcome, self.size = outcome, len(outcome)
        self.bounds = np.array(bounds, np.int64)
        self.seen = np.array(outcome[present], np.float64)
        self.seen_bounds = counts[bounds].astype(np.int64)
        self._first = np.repeat(bounds[:-1], lengths)
        self._last = np.repeat(bounds[1:] - 1, lengths)
        self._latest_seen = np.r_[
            np.where(counts[1:] > counts[self._first], counts[1:] - 1, -1), -1
        ]
        self._rows: dict[int, Integers] = {}

    def carried(self, beliefs: Floats) -> Floats:
        """Spread the beliefs after each seen outcome over all rows: a gap changes nothing."""
        padded = np.empty(len(beliefs) + 1)
        padded[:-1], padded[-1] = beliefs, START
        return padded if len(beliefs) == self.size else padded[self._latest_seen]

    def numbers(self) -> Integers:
        """Return each flash's number within its run, from 1."""
        return np.arange(self.size) - self._first + 1

    def runs_with(self, chosen: Mask) -> tuple[Integers, Flashes]:
        """Return the rows and flashes of the whole runs that hold any chosen row."""
        touched, lengths = np.add.reduceat(chosen, self.bounds[:-1]) > 0, np.diff(self.bounds)
        rows = np.flatnonzero(np.repeat(touched, lengths))
        return rows, Flashes(self.outcome[rows], np.r_[0, lengths[touched].cumsum()])

    def rows(self, lag: int) -> Integers:
        """Return the row `lag` flashes before each row, without leaving its run."""
        if lag not in self._rows:
            source = np.minimum(np.arange(self.size) - lag, self._last)
            self._rows[lag] = np.where(source < self._first, -1, source)
        return self._rows[lag]

    def delayed(self, series: Floats, lag: float) -> Floats:
        """Return a series `lag` flashes late; a part of a flash blends its two neighbours."""
        whole = math.floor(lag)
        late = series.take(self.rows(whole), axis=0)
        if lag > whole:
            late += (lag - whole) * (series.take(self.rows(whole + 1), axis=0) - late)
        return late
