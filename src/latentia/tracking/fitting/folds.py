"""What a model is fitted to, divided into the parts that cross-validation leaves out."""

from dataclasses import dataclass, replace

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.tracking.data.reading import RunParts
from latentia.tracking.data.runs import Runs
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.observers.rules.choice import NO_CHOICE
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
        The slider, the choices or the true probability; NaN where it is missing.
    before
        The target one flash earlier. Where that is unknown it is NaN, or for choices `NO_CHOICE`.
    fold
        The fold of each row, from 0 to `count` - 1, or `NO_FOLD` where the target is missing.
    """

    flashes: Flashes
    target: Floats
    before: Floats
    fold: Integers
    count: int
    by_session: bool

    @classmethod
    def of(cls, runs: Runs, response: str = "estimate") -> Folds:
        """Make each session a fold, or else cut the only session into blocks in time."""
        target = getattr(runs, response)
        known = ~np.isnan(target)
        session = runs.session[runs.run][known]
        sessions, index = np.unique(session, return_inverse=True)
        by_session = len(sessions) > 1
        fold = np.full(len(target), NO_FOLD, np.int64)
        fold[known] = (
            index % MOST_FOLDS
            if by_session
            else np.arange(len(index)) * BLOCKS // max(len(index), 1)
        )
        flashes = Flashes(runs.outcome, runs.bounds)
        # A choice in another group's part of the run still pulls on the next one.
        whole = runs.every_choice if isinstance(runs, RunParts) and response == "choice" else None
        before = _previous(flashes, target if whole is None else whole, response)
        return cls(flashes, target, before, fold, int(fold.max()) + 1, by_session)

    def with_target(self, target: Floats, response: str) -> Folds:
        """Return the same folds with other responses, of which only the known rows are kept."""
        target = np.where(self.fold == NO_FOLD, np.nan, target)
        return replace(self, target=target, before=_previous(self.flashes, target, response))

    def regrouped(self, fold: Integers) -> Folds:
        """Return the same data in other folds, given one for each row that has a target."""
        every = self.fold.copy()
        every[every != NO_FOLD] = fold
        return replace(self, fold=every, count=int(every.max()) + 1)

    def training(self, left_out: int) -> Integers:
        """Return the rows to learn from; `NO_FOLD` leaves none out."""
        return np.flatnonzero((self.fold != NO_FOLD) & (self.fold != left_out))

    def training_moves(self, left_out: int) -> Integers:
        """Return the rows to learn from whose previous response may be learnt from too."""
        rows = self.training(left_out)
        earlier = np.r_[self.fold, NO_FOLD][self.flashes.rows(1)[rows]]
        return rows[~np.isnan(self.before[rows]) & ((earlier != left_out) | (left_out == NO_FOLD))]

    def total(self, by_fold: Floats, left_out: int) -> Floats:
        """Sum an array over its first axis, of folds, without the one left out."""
        kept = np.arange(self.count) != left_out
        return by_fold.sum(axis=0, where=kept.reshape(-1, *[1] * (by_fold.ndim - 1)))

    def sizes(self) -> Integers:
        """Return the number of rows in each fold."""
        return np.bincount(self.fold[self.fold != NO_FOLD])

    def slider(self, left_out: int = NO_FOLD) -> Slider:
        """Return the slider's ends and step, as the rows to learn from show them."""
        return Slider.seen_in(self.target[self.training(left_out)])


def _previous(flashes: Flashes, target: Floats, response: str) -> Floats:
    before = flashes.delayed(np.r_[target, np.nan], 1)
    return np.nan_to_num(before, nan=NO_CHOICE) if response == "choice" else before
