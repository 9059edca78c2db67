"""Choosing each trial's duration from the trials so far."""

import math
import secrets
from collections.abc import Sequence
from functools import cache
from typing import Unpack

import numpy as np

from latentia.arrays import Floats
from latentia.errors import DataError, require, require_choice, require_seed
from latentia.results import Estimate
from latentia.tables import ReadOptions, Source
from latentia.threshold.data.trials import Trials
from latentia.threshold.design.placement import best_mixture
from latentia.threshold.design.quest import Quest
from latentia.threshold.estimation.joint import fit_joint
from latentia.threshold.estimation.withholding import (
    FEWEST_TIMES,
    is_forced_choice,
    window_is_tight,
)
from latentia.threshold.model.density import Assumptions, Model

GOALS = ("reaction", "threshold")

_OPENING = 15  # trials that only look for the threshold
_MEMORY = 400  # placement fits the latest trials, which bounds its cost and follows any drift
_PLANNING_STRIDE = 3  # trials between fits; one trial hardly changes the best mixture
_JITTER = 0.04  # SD of log duration
_FEWEST_BEFORE_STOPPING = 60
_STOPPING_STRIDE = 10  # looking at every trial would stop on the luckiest one


class Design:
    """An adaptive design: ask for `next_duration()`, show it, and `record` what happened.

    Its state is its settings, seed and history, so equal histories give equal proposals.

    Parameters
    ----------
    shortest, longest
        No proposal leaves this range, except a catch trial's 0.
    seed
        Mixes the trials. By default one is drawn, and kept in `seed`.
    goal
        `reaction` measures the median threshold, the median reaction time and the threshold's SD.
        `threshold` is the design of Wang et al. 2022, which aims at the median threshold alone.
    frame_rate
        Frames in one unit of time. Proposals are then whole frames.
    allowed
        The only durations that may be proposed.
    catch_rate
        The share of trials without a stimulus, proposed as a duration of 0.
    guess_rate, lapse_rate
        Where they are known, as the guess rate is in forced choice. Otherwise they are estimated.
    precision
        `finished` turns true once the goal's medians have 95% intervals within this share of
        their values: 0.1 asks for ±10%.
    """

    def __init__(
        self,
        shortest: float,
        longest: float,
        *,
        seed: int | None = None,
        goal: str = "reaction",
        frame_rate: float | None = None,
        allowed: Sequence[float] | None = None,
        catch_rate: float = 0.0,
        guess_rate: float | None = None,
        lapse_rate: float | None = None,
        precision: float | None = None,
    ) -> None:
        require_choice("goal", goal, GOALS)
        require_seed(0 if seed is None else seed)
        require(0 <= catch_rate < 1, "catch_rate is a share of trials, from 0 to below 1.")
        require(precision is None or 0 < precision < 1, "precision is a share, such as 0.1.")
        self._quest = Quest(shortest, longest, guess_rate or 0.0, lapse_rate or 0.0)
        self.shortest, self.longest = float(shortest), float(longest)
        self.seed = secrets.randbelow(2**31) if seed is None else seed
        self.goal, self.catch_rate, self.precision = goal, catch_rate, precision
        self._assumptions = Assumptions(guess_rate=guess_rate, lapse_rate=lapse_rate)
        self._uses_times = goal == "reaction" and not is_forced_choice(guess_rate)
        self._choices = _choices(self.shortest, self.longest, frame_rate, allowed)
        self._history: list[tuple[float, float, float, float]] = []
        self._columns = np.empty((4, 0))
        self._fits: dict[int, dict[str, Estimate]] = {}
        self._plan: tuple[int, tuple[Floats, Floats] | None] = 0, None
        _load_kernels(goal)

    def __len__(self) -> int:
        return len(self._history)

    def __bool__(self) -> bool:
        return True

    def next_duration(self) -> float:
        """Return the duration to show next. Asking again before `record` gives the same one."""
        duration = self._quest.quantile(0.5)
        if self.goal == "reaction" or self.catch_rate:
            rng = np.random.default_rng([self.seed, len(self)])
            if rng.random() < self.catch_rate:
                return 0.0
            if self.goal == "reaction":
                duration = self._for_both_medians(duration, rng)
        if self._choices is not None:
            return float(self._choices[np.abs(np.log(self._choices / duration)).argmin()])
        return min(max(duration, self.shortest), self.longest)

    def record(
        self,
        duration: float,
        response: bool,
        time: float | None = None,
        window: float = math.inf,
    ) -> None:
        """Add a trial.

        Parameters
        ----------
        duration
            The duration really shown, which need not be the one proposed.
        response
            Whether the person responded.
        time
            From stimulus onset to the response, in the unit of the durations.
        window
            How long after onset a response would still have counted.
        """
        if not 0 <= duration < math.inf:
            raise DataError(f"A duration must be finite and 0 or more, not {duration!r}.")
        if response not in (0, 1):
            raise DataError(f"A response must be True or False, not {response!r}.")
        if time is None or not response:
            time = math.nan
        if math.isinf(time) or not window > 0:
            raise DataError("A time must be finite, and a window above 0.")
        self._quest.record(duration, response)
        self._history.append((duration, float(response), time, window))

    def resume(self, source: Source, **reading: Unpack[ReadOptions]) -> tuple[str, ...]:
        """Record the trials in one person's file or DataFrame, and return the reader's notices."""
        from latentia.threshold.data.reading import read_trials

        dataset = read_trials(source, allow_empty=True, **reading)
        if len(dataset.groups) > 1:
            raise DataError(
                f"A design follows one person in one condition, but there are "
                f"{len(dataset.groups)} here. Pick one with --where."
            )
        for _, trials in dataset.groups:
            if (trials.count != 1).any():
                raise DataError("A design resumes from one row a trial, not from counts.")
            for row in zip(trials.stimulus, trials.yes, trials.time, trials.window, strict=True):
                self.record(*row)
        return dataset.notices

    def estimate(self) -> dict[str, Estimate]:
        """Return the running estimates with 95% intervals, as `threshold.fit` would give them.

        What the trials cannot show has no value and a note, which also says if `shortest` or
        `longest` is in the way. This takes about a tenth of a second.
        """
        estimates, advice = dict(self._fit(len(self))), self.advice()
        for name, estimate in estimates.items():
            if advice and math.isnan(estimate.value) and name.startswith("threshold"):
                estimates[name] = estimate._replace(note=f"{estimate.note}. {advice}")
        return estimates

    def advice(self) -> str:
        """Say whether `shortest`, `longest` or the window seems to be in the way. This is quick."""
        if len(self) < _OPENING:
            return ""
        trials = self._trials()
        if window_is_tight(trials, self._quest.quantile(0.1)):
            return "Many responses seem to come too late: keep the response window open longer."
        if self._quest.quantile(0.1) > 0.8 * self.longest:
            return f"The threshold seems to lie near or above {self.longest:g}: raise `longest`."
        if self._quest.quantile(0.9) < 1.25 * self.shortest:
            return f"The threshold seems to lie near or below {self.shortest:g}: lower `shortest`."
        capped = trials.yes[trials.stimulus > 0.95 * self.longest]
        if self.goal == "reaction" and len(capped) >= 10 and capped.mean() < 0.8:
            return "Even the longest trials are often missed, which hides the SD: raise `longest`."
        return ""

    @property
    def finished(self) -> bool:
        """Whether `precision` has been reached. It is judged every tenth trial from the 60th."""
        count = len(self) - len(self) % _STOPPING_STRIDE
        if self.precision is None or count < _FEWEST_BEFORE_STOPPING:
            return False
        estimates = self._fit(count)
        goals = ["threshold_median"] + ["reaction_median"] * self._uses_times
        return all(
            estimates[name].high - estimates[name].low <= 2 * self.precision * estimates[name].value
            for name in goals
        )

    def _fit(self, count: int) -> dict[str, Estimate]:
        if count not in self._fits:
            self._fits[count] = fit_joint(self._trials()[:count], self._assumptions).estimates
        return self._fits[count]

    def _trials(self) -> Trials:
        fresh = np.array(self._history[self._columns.shape[1] :], float).reshape(-1, 4)
        self._columns = np.hstack([self._columns, fresh.T])
        return Trials.single(*self._columns)

    def _for_both_medians(self, median: float, rng: np.random.Generator) -> float:
        count = len(self) - len(self) % _PLANNING_STRIDE
        if self._plan[0] != count:
            self._plan = count, self._mixture(self._trials()[max(count - _MEMORY, 0) : count])
        if self._plan[1] is None:
            return median * math.exp(3 * _JITTER * rng.standard_normal())
        durations, shares = self._plan[1]
        chosen = durations[np.searchsorted(np.cumsum(shares)[:-1], rng.random())]
        return float(chosen * math.exp(_JITTER * rng.standard_normal()))

    def _mixture(self, recent: Trials) -> tuple[Floats, Floats] | None:
        """Return durations and their shares, or None while the threshold is still being sought."""
        shown = recent.yes[recent.stimulus > 0]
        if len(shown) < _OPENING or not 3 <= shown.sum() <= len(shown) - 3:
            return None
        if not self._uses_times or recent.timed.sum() < FEWEST_TIMES:
            recent = Trials.single(recent.stimulus, recent.yes)
        return best_mixture(Model(recent, self._assumptions), self.shortest, self.longest)


def _choices(
    shortest: float, longest: float, frame_rate: float | None, allowed: Sequence[float] | None
) -> Floats | None:
    """Return the durations that may be proposed, or None if any may."""
    if frame_rate is None and allowed is None:
        return None
    require(frame_rate is None or allowed is None, "Give frame_rate or allowed, not both.")
    if frame_rate is not None:
        require(0 < frame_rate * longest < 1e6, "frame_rate is frames in one unit of time.")
        choices = np.arange(1, int(longest * frame_rate) + 2) / frame_rate
    else:
        choices = np.array(allowed, float)
    choices = choices[(choices >= shortest) & (choices <= longest)]
    require(len(choices) > 1, "Fewer than two possible durations lie from shortest to longest.")
    return choices


@cache
def _load_kernels(goal: str) -> None:
    """Run everything that a trial will, so that no trial waits for compilation or an import."""
    quest = Quest(1, 2)
    quest.record(quest.quantile(0.5), True)
    if goal == "reaction":
        duration = np.linspace(1, 2, 8)
        responses = duration > 1.4
        trials = Trials.single(duration, responses, np.where(responses, duration + 0.5, np.nan))
        best_mixture(Model(trials, Assumptions()), 1, 2)
    np.random.default_rng(0)
