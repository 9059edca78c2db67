"""Mistakes in response times: their unit, their origin, or what was declared of them.

Each check returns its reason, or nothing. None depends on the order of the rows.
"""

from dataclasses import replace

import numpy as np

from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.diagnostics import rank_trend
from latentia.threshold.model.density import Model
from latentia.threshold.model.landmarks import Landmarks
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.model.posterior import Posterior

FEWEST_TIMES = 8

# Milliseconds against seconds give a ratio above 500; a 3 ms gap answered in 400 ms gives 130.
_LARGEST_TIME_RATIO, _SMALLEST_TIME_RATIO = 250, 0.25
_OVERWHELMING = 7.0  # a log likelihood ratio

_NOT_FROM_ONSET = "so they cannot have been measured from stimulus onset"
_SET_UNITS = "Are they in another unit? Say so with --duration-unit and --time-unit"


def missing_times(trials: Trials) -> str:
    """Check that there are enough times to fit one group alone."""
    count = int((trials.timed & (trials.stimulus > 0)).sum())
    if count < FEWEST_TIMES:
        few = f"too few response times: {count}, and at least {FEWEST_TIMES} are needed"
        return few if count else "no response times"
    return ""


def mistaken_times(trials: Trials, known: Assumptions) -> str:
    """Check the times before any fit."""
    if known.forced_choice and trials.timed.any():
        return "in forced choice, the times of lucky guesses hide those of detections"
    if missing_times(trials):
        return ""
    times = np.sort(trials.time[trials.timed & (trials.stimulus > 0)])
    early, typical = times[len(times) // 10], times[len(times) // 2]
    if np.mean(times <= 0) > 0.2:
        return f"{np.mean(times <= 0):.0%} of the times are zero or negative, {_NOT_FROM_ONSET}"
    if np.mean(times == typical) > 0.9:
        return f"nearly all times are the same, {_NOT_FROM_ONSET}"
    ratio = typical / Landmarks.of(trials, known).threshold
    # A session's clock runs evenly from near zero; a slow response is never that much faster.
    if ratio > 10 and early < typical / 3:
        return f"the times are spread like the readings of a session's clock, {_NOT_FROM_ONSET}"
    if ratio > _LARGEST_TIME_RATIO:
        return f"the times are about {ratio:,.0f} times the threshold. {_SET_UNITS}"
    if ratio < _SMALLEST_TIME_RATIO:
        return f"the times are far shorter than the threshold, {_NOT_FROM_ONSET}. {_SET_UNITS}"
    if np.mean(trials.time[trials.timed] > trials.window[trials.timed]) > 0.9:
        return "the times lie beyond the response window. Is it in the same unit?"
    return ""


def better_explanation(trials: Trials, known: Assumptions, peak: float) -> str:
    """Check whether another reading of the times fits far better than the declared one."""
    rivals = {}
    if np.isfinite(trials.stimulus).all():
        rivals[f"the times fit better if counted from the stimulus's end, {_NOT_FROM_ONSET}"] = (
            replace(
                trials, time=trials.time + trials.stimulus, window=trials.window + trials.stimulus
            )
        )
    if known.constant_reaction:
        rivals["reaction times vary, so they are not constant. Use --reaction random"] = trials
    varying = replace(known, constant_reaction=False)
    peaks = {fault: Model.of(rival, varying).mode(12).density for fault, rival in rivals.items()}
    peaks[""] = peak + _OVERWHELMING
    return max(peaks, key=peaks.__getitem__)


def times_follow_duration(trials: Trials, posterior: Posterior) -> tuple[str, str]:
    """Check for times that grow, and for times that shrink, more than the fit allows.

    The first come from a task that the model does not describe; the second only from misfit.
    """
    timed = trials[trials.timed & (trials.stimulus > 0)]
    trend, z = rank_trend(timed.stimulus, posterior.time_ranks(timed))
    fault = (
        "the times {} with duration, unlike a threshold plus a reaction time. Were they measured "
        "from stimulus onset, with responses allowed at once?"
    ) * (abs(z) > 4.5 and abs(trend) > 0.2)
    return (fault.format("keep growing"), "") if z > 0 else ("", fault.format("shrink"))


def unsupported_reaction(posterior: Posterior) -> str:
    """Check that the times have narrowed the reaction time."""
    values = posterior.thinned(200).quantities()
    if np.median(values["stray_rate"]) > 0.25:
        return f"over a quarter of the times fit no threshold plus reaction time, {_NOT_FROM_ONSET}"
    low, middle = np.quantile(values["reaction_median"], [0.025, 0.5])
    if low < middle / 4:
        return (
            "the reaction time cannot be told from zero. Collect more trials, and check that "
            "times were measured from stimulus onset"
        )
    return ""
