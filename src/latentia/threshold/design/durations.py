"""Choosing each trial's duration from the trials so far."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from latentia.arrays import Floats
from latentia.errors import DataError, require, require_choice
from latentia.threshold.data.trials import Trials
from latentia.threshold.design.placement import STAGES, Mixture, best_mixture
from latentia.threshold.design.quest import Quest
from latentia.threshold.design.session import Session, within
from latentia.threshold.estimation.time_checks import missing_times
from latentia.threshold.estimation.withholding import window_is_tight
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.model.priors import GivenPrior, given_priors

GOALS = ("reaction", "threshold")

_OPENING = 12  # trials that only look for the threshold
_MEMORY = 400  # placement fits the latest trials, which bounds its cost and follows any drift
_JITTER = 0.04  # SD of log duration


class Design(Session):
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
        their values: 0.1 asks for ±10%. It is judged at every tenth trial from the 60th.
    prior
        What is known beforehand, as in `threshold.fit`.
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
        prior: GivenPrior | None = None,
    ) -> None:
        require_choice("goal", goal, GOALS)
        known = Assumptions(guess_rate=guess_rate, lapse_rate=lapse_rate)
        known = replace(known, prior=given_priors(prior, known))
        super().__init__(known, seed, catch_rate, precision)
        median = known.prior_of("threshold_median")
        self._quest = Quest(shortest, longest, guess_rate or 0.0, lapse_rate or 0.0, median)
        self.shortest, self.longest, self.goal = float(shortest), float(longest), goal
        self._uses_times = goal == "reaction" and not known.forced_choice
        self._goals += ["reaction_median"] * self._uses_times
        self._choices = _choices(self.shortest, self.longest, frame_rate, allowed)
        self._plans: dict[int, tuple[Iterator[Mixture | None], list[Mixture | None]]] = {}
        _load_kernels(goal)

    def propose(self) -> float:
        return self.next_duration()

    def next_duration(self) -> float:
        """Return the duration to show next. Asking again before `record` gives the same one."""
        duration = self._quest.quantile(0.5)
        if self.goal == "reaction" or self.catch_rate:
            catch, choice, jitter = self._noise()
            if catch < self.catch_rate:
                return 0.0
            if self.goal == "reaction":
                duration = self._for_both_medians(duration, choice, jitter)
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
            The duration really shown, which need not be the one proposed; `inf` if it stayed on.
        response
            Whether the person responded.
        time
            From stimulus onset to the response, in the unit of the durations.
        window
            How long after onset a response would still have counted.
        """
        if not duration >= 0:
            raise DataError(f"A duration must be 0 or more, not {duration}.")
        if time is None or not response:
            time = math.nan
        if math.isinf(time) or not window > 0:
            raise DataError("A time must be finite, and a window above 0.")
        self._add(duration, response, time, window)
        self._quest.record(min(duration, window), response and not time > window)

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

    def _for_both_medians(self, median: float, choice: float, jitter: float) -> float:
        # A plan takes one stage at each trial, so that no trial waits for a whole one.
        self._advance(_last_plan(len(self)), len(self))
        mixture = self._advance(_last_plan(len(self) - STAGES + 1), len(self))
        if mixture is None:
            return median * math.exp(3 * _JITTER * jitter)
        chosen = mixture.durations[mixture.shares.cumsum()[:-1].searchsorted(choice)]
        return float(chosen * math.exp(_JITTER * jitter))

    def _advance(self, count: int, now: int) -> Mixture | None:
        """Run the stages that are due of the plan from the first `count` trials."""
        if count not in self._plans:
            self._plans = dict(list(self._plans.items())[-2:]) | {count: (self._stages(count), [])}
        stages, done = self._plans[count]
        while len(done) < min(now - count + 1, STAGES):
            done.append(next(stages, None))
        return done[-1] if done else None

    def _stages(self, count: int) -> Iterator[Mixture | None]:
        recent = self._trials()[max(count - _MEMORY, 0) : count].censored()
        shown = recent.yes[(recent.stimulus > 0) & np.isfinite(recent.stimulus)]
        if len(shown) >= _OPENING and 3 <= shown.sum() <= len(shown) - 3:
            if not self._uses_times or missing_times(recent):
                recent = recent.without_times()
            yield from best_mixture(recent, self._known, self.shortest, self.longest)


@cache
def _last_plan(trials: int) -> int:
    """Plans are made whenever the trials have grown by a fifth, since fewer hardly change one."""
    count = 0
    while (following := count + max(STAGES, min(count, _MEMORY) // 5)) <= trials:
        count = following
    return count


def _choices(
    shortest: float, longest: float, frame_rate: float | None, allowed: Sequence[float] | None
) -> Floats | None:
    """Return the durations that may be proposed, or None if any may."""
    if frame_rate is None and allowed is None:
        return None
    require(frame_rate is None or allowed is None, "Give frame_rate or allowed, not both.")
    if frame_rate is not None:
        require(0 < frame_rate * longest < 1e6, "frame_rate is frames in one unit of time.")
        return within(np.arange(1, int(longest * frame_rate) + 2) / frame_rate, shortest, longest)
    return within(np.asarray(allowed), shortest, longest)


@cache
def _load_kernels(goal: str) -> None:
    """Run everything that a trial will, so that no trial waits for compilation or an import."""
    quest = Quest(1, 2)
    quest.record(quest.quantile(0.5), True)
    if goal == "reaction":
        duration = np.linspace(1, 2, 8)
        responses = duration > 1.4
        trials = Trials.single(duration, responses, np.where(responses, duration + 0.5, np.nan))
        list(best_mixture(trials, Assumptions(), 1, 2))
    np.random.default_rng(0)
