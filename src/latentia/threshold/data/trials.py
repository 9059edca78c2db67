"""One group's trials, as the fits take them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Trials:
    """Rows in the order in which they were run; a row is one trial or one block of counts.

    Attributes
    ----------
    stimulus
        How long the stimulus lasted (the paper's eta), which is zero on a catch trial.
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
    ) -> "Trials":
        """Build from one row a trial."""
        rows = len(stimulus)
        return cls(
            stimulus,
            response.astype(np.float64),
            np.ones(rows),
            np.full(rows, np.nan) if time is None else time,
            np.full(rows, np.inf) if window is None else window,
        )

    def __getitem__(self, rows: slice | NDArray[np.generic]) -> "Trials":
        return Trials(*(column[rows] for column in vars(self).values()))

    @property
    def size(self) -> int:
        """The number of trials."""
        return int(self.count.sum())

    @property
    def timed(self) -> Mask:
        """Which rows have a response time."""
        return ~np.isnan(self.time)
