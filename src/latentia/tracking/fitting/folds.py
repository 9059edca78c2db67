"""What a model is fitted to, divided into the parts that cross-validation leaves out."""

from dataclasses import dataclass

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.tracking.data.runs import Runs
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.observers.slider import Slider

BLOCKS = 5  # in time, where there is only one session
MOST_FOLDS = 30  # further sessions are left out several at a time
NO_FOLD = -1


@dataclass(frozen=True, eq=False)
class Folds:
    """One group's flashes and the series to predict.

    Attributes
    ----------
    target
        The slider, or the true probability; NaN where it is missing.
    fold
        The fold of each row, from 0 to `count` - 1, or `NO_FOLD` where the target is missing.
    """

    flashes: Flashes
    target: Floats
    fold: Integers
    count: int
    by_session: bool

    @classmethod
    def of(cls, runs: Runs, target: Floats) -> "Folds":
        """Make each session a fold, or else cut the only session into blocks in time."""
        known = ~np.isnan(target)
        session = np.repeat(runs.session, np.diff(runs.bounds))[known]
        sessions, index = np.unique(session, return_inverse=True)
        by_session = len(sessions) > 1
        fold = np.full(len(target), NO_FOLD, np.int64)
        fold[known] = (
            index % MOST_FOLDS
            if by_session
            else np.arange(len(index)) * BLOCKS // max(len(index), 1)
        )
        return cls(
            Flashes(runs.outcome, runs.bounds), target, fold, int(fold.max()) + 1, by_session
        )

    def training(self, left_out: int) -> Integers:
        """Return the rows to learn from; `NO_FOLD` leaves none out."""
        return np.flatnonzero((self.fold != NO_FOLD) & (self.fold != left_out))

    def training_moves(self, left_out: int) -> Integers:
        """Return the rows to learn from whose previous estimate may be learnt from too."""
        rows = self.training(left_out)
        before = np.r_[self.fold, NO_FOLD][self.flashes.rows(1)[rows]]
        return rows[(before != NO_FOLD) & (before != left_out)]

    def total(self, by_fold: Floats, left_out: int) -> Floats:
        """Sum an array over its first axis, of folds, without the one left out."""
        kept = np.arange(self.count) != left_out
        return by_fold.sum(axis=0, where=kept.reshape(-1, *[1] * (by_fold.ndim - 1)))

    def runs_of(self, fold: int) -> tuple[Integers, Flashes]:
        """Return the rows and flashes of the whole runs that a fold touches."""
        bounds = self.flashes.bounds
        touched, lengths = np.add.reduceat(self.fold == fold, bounds[:-1]) > 0, np.diff(bounds)
        rows = np.flatnonzero(np.repeat(touched, lengths))
        return rows, Flashes(self.flashes.outcome[rows], np.r_[0, lengths[touched].cumsum()])

    def sizes(self) -> Integers:
        """Return the number of rows in each fold."""
        return np.bincount(self.fold[self.fold != NO_FOLD])

    def previous(self) -> Floats:
        """Return the target one flash earlier; NaN at the start of a run."""
        return self.flashes.delayed(np.r_[self.target, np.nan], 1)

    def slider(self, left_out: int = NO_FOLD) -> Slider:
        """Return the slider's ends and step, as the rows to learn from show them."""
        return Slider.seen_in(self.target[self.training(left_out)])
