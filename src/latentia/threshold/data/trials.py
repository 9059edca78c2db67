"""One group's trials, as the fits take them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from latentia.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Trials:
    """Rows in the order in which they were run; a row is one trial or one block of counts.

    Attributes
    ----------
    stimulus
        Its level, or how long it lasted (the paper's eta). A duration is zero on a catch trial,
        and infinite if the stimulus stayed on.
    yes, count
        The yes responses among the row's trials. `count` is 1 for single trials.
    time
        From stimulus onset to the response. NaN on a no, and on a yes without a time.
    window
        When waiting for a response ended; infinite where it never did.
    """

    stimulus: Floats
    yes: Floats
    count: Floats
    time: Floats
    window: Floats

    @classmethod
    def single(
        cls,
        stimulus: Floats,
        response: NDArray[np.generic],
        time: Floats | None = None,
        window: Floats | None = None,
    ) -> Trials:
        """Build from one row a trial."""
        rows = len(stimulus)
        return cls(
            stimulus,
            response.astype(np.float64),
            np.ones(rows),
            np.full(rows, np.nan) if time is None else time,
            np.full(rows, np.inf) if window is None else window,
        )

    @classmethod
    def joined(cls, groups: Iterable[Trials]) -> Trials:
        """Lay groups end to end."""
        return cls(
            *map(np.concatenate, zip(*(vars(group).values() for group in groups), strict=True))
        )

    def without_times(self) -> Trials:
        """Return the responses alone."""
        return replace(self, time=np.full(len(self.time), np.nan))

    def censored(self) -> Trials:
        """Count a response after the window as missed, as it is on trials where none was kept."""
        late = self.time > self.window
        return replace(
            self, yes=np.where(late, 0, self.yes), time=np.where(late, np.nan, self.time)
        )

    def __getitem__(self, rows: slice | NDArray[np.generic]) -> Trials:
        return Trials(*(column[rows] for column in vars(self).values()))

    @property
    def size(self) -> int:
        """The number of trials."""
        return int(self.count.sum())

    @property
    def timed(self) -> Mask:
        """Which rows have a response time."""
        return ~np.isnan(self.time)

    @property
    def blocked(self) -> bool:
        """Whether some rows are blocks of counts."""
        return bool((self.count > 1).any())
