"""One group's runs, as scoring and fitting take them."""

from dataclasses import dataclass, field, replace

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.errors import require_choice
from latentia.results import Labels


@dataclass(frozen=True, eq=False)
class Runs:
    """Unbroken sequences of flashes, laid end to end.

    Attributes
    ----------
    outcome
        0 or 1 for each flash; NaN where it is missing.
    estimate
        The slider after that flash, from 0 to 1; NaN where it is missing.
    probability
        The true probability of a 1, or None if the data do not give it.
    bounds
        Run i covers rows `bounds[i]` up to `bounds[i + 1]`.
    labels
        What names each run within its group: its session and run, and its subject when pooled.
    session
        For each run, the index of its session, counted from 0.
    choice
        The prediction made before that flash, 0 or 1; NaN where it is missing. None unless the
        data were read for their choices.
    trial
        The trial numbers, or None unless every row has one.
    """

    outcome: Floats
    estimate: Floats
    probability: Floats | None
    bounds: Integers
    labels: tuple[Labels, ...]
    session: Integers
    choice: Floats | None = field(default=None, kw_only=True)
    trial: Floats | None = field(default=None, kw_only=True)

    @property
    def run(self) -> Integers:
        """For each flash, the index of its run."""
        return np.repeat(np.arange(len(self.labels)), np.diff(self.bounds))


def aligned(runs: Runs, estimate_timing: str) -> Runs:
    """Return runs whose estimates follow their row's outcome, given when they were recorded."""
    require_choice("estimate timing", estimate_timing, ["after", "before"])
    if estimate_timing == "after":
        return runs
    estimate = np.roll(runs.estimate, -1)
    estimate[runs.bounds[1:] - 1] = np.nan
    return replace(runs, estimate=estimate)
