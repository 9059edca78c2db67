"""What every adaptive design has: its history, its running fit, and a rule for stopping."""

import math
import secrets
from collections.abc import Callable, Sequence
from functools import cache
from typing import Unpack

import numpy as np

from latentia.arrays import Floats
from latentia.errors import DataError, require, require_seed
from latentia.results import Estimate
from latentia.tables import ReadOptions, Source
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.joint import fit_joint
from latentia.threshold.model.parameters import Assumptions
lazy from latentia.threshold.data.reading import read_trials

_FEWEST_BEFORE_STOPPING = {"duration": 60, "linear": 30, "log": 30}
_BLOCK = 64
_STOPPING_STRIDE = 10  # looking at every trial would stop on the luckiest one


class Session:
    """A design is its settings, seed and history: equal histories give equal proposals."""

    def __init__(
        self, known: Assumptions, seed: int | None, catch_rate: float, precision: float | None
    ) -> None:
        require_seed(0 if seed is None else seed)
        require(0 <= catch_rate < 1, "catch_rate is a share of trials, from 0 to below 1.")
        if known.axis == "linear":
            require(
                precision is None or precision > 0, "precision is above 0, in the levels' unit."
            )
        else:
            require(precision is None or 0 < precision < 1, "precision is a share, such as 0.1.")
        self.seed = secrets.randbelow(2**31) if seed is None else seed
        self.catch_rate, self.precision = catch_rate, precision
        self._known, self._goals = known, ["threshold_median"]
        self._history: list[tuple[float, float, float, float]] = []
        self._columns = np.empty((4, 0))
        self._verdict = 0, False
        self._drawn: tuple[int, list[list[float]]] = -1, []
        if precision:
            _load_fit()

    def __len__(self) -> int:
        return len(self._history)

    def __bool__(self) -> bool:
        return True

    def propose(self) -> float:
        """Return the stimulus to show next. Asking again before `record` gives the same one."""
        raise NotImplementedError

    def record(self, stimulus: float, response: bool, /) -> None:
        """Add a trial."""
        raise NotImplementedError

    def advice(self) -> str:
        """Say whether a limit of the design seems to be in the way. This is quick."""
        return ""

    def resume(self, source: Source, **reading: Unpack[ReadOptions]) -> tuple[str, ...]:
        """Record the trials in one person's file or DataFrame, and return the reader's notices."""
        dataset = read_trials(source, allow_empty=True, **reading)
        if len(dataset.groups) > 1:
            raise DataError(
                f"A design follows one person in one condition, but there are "
                f"{len(dataset.groups)} here. Pick one with --where."
            )
        timed = self._known.axis == "duration"
        if timed and "level" in dataset.columns:
            raise DataError(
                "These trials have levels. Give --lowest and --highest for their design."
            )
        for _, trials in dataset.groups:
            if trials.blocked:
                raise DataError("A design resumes from one row a trial, not from counts.")
            columns = trials.stimulus, trials.yes, trials.time, trials.window
            for row in np.transpose(columns[: 4 if timed else 2]).tolist():
                self.record(*row)
        return dataset.notices

    def estimate(self) -> dict[str, Estimate]:
        """Return the running estimates with 95% intervals, as `threshold.fit` would give them.

        What the trials cannot show has no value and a note, which also says if a limit of the
        design is in the way. This takes up to a tenth of a second.
        """
        estimates, advice = fit_joint(self._trials(), self._known).estimates, self.advice()
        for name, estimate in estimates.items():
            if advice and math.isnan(estimate.value) and name.startswith("threshold"):
                estimates[name] = estimate._replace(note=f"{estimate.note}. {advice}")
        return estimates

    @property
    def finished(self) -> bool:
        """Whether `precision` has been reached. It is judged at every tenth trial."""
        if self._verdict[0] != self.last_judged:
            self._verdict = self.last_judged, self.judge()()
        return self._verdict[1]

    def judge(self) -> Callable[[], bool]:
        """Return the work behind `finished`, which may then run while more trials are recorded."""
        known, precision, count = self._known, self.precision, self.last_judged
        if precision is None or count < _FEWEST_BEFORE_STOPPING[known.axis]:
            return lambda: False
        trials = self._trials()[:count]

        def precise() -> bool:
            estimates = fit_joint(trials, known).estimates
            return all(
                goal.high - goal.low
                <= 2 * precision * (1 if known.axis == "linear" else goal.value)
                for goal in (estimates[name] for name in self._goals)
            )

        return precise

    @property
    def last_judged(self) -> int:
        """The number of trials on which `finished` rests."""
        return len(self) - len(self) % _STOPPING_STRIDE

    def _noise(self) -> list[float]:
        """Return the next trial's two uniform draws and its normal one."""
        block, place = divmod(len(self), _BLOCK)
        if self._drawn[0] != block:  # seeding a generator for each trial is slow
            rng = np.random.default_rng([self.seed, block])
            self._drawn = (
                block,
                np.c_[rng.random((_BLOCK, 2)), rng.standard_normal(_BLOCK)].tolist(),
            )
        return self._drawn[1][place]

    def _add(self, stimulus: float, response: bool, time: float, window: float) -> None:
        if response not in (0, 1):
            raise DataError(f"A response must be True or False, not {response!r}.")
        self._history.append((stimulus, float(response), time, window))

    def _trials(self) -> Trials:
        fresh = np.array(self._history[self._columns.shape[1] :], float).reshape(-1, 4)
        self._columns = np.hstack([self._columns, fresh.T])
        return Trials.single(*self._columns)


def within(allowed: Sequence[float] | Floats, low: float, high: float) -> Floats:
    """Return the allowed stimuli that lie in a design's range, ascending."""
    choices = np.unique(np.array(allowed, float))
    choices = choices[(choices >= low) & (choices <= high)]
    require(len(choices) > 1, f"Fewer than two allowed stimuli lie from {low:g} to {high:g}.")
    return choices


@cache
def _load_fit() -> None:
    """Run a small fit, so that no trial waits for compilation or an import."""
    stimulus = np.tile([1.0, 2, 3, 4], 6)
    fit_joint(Trials.single(stimulus, stimulus + np.arange(24) % 3 > 3.5), Assumptions())
