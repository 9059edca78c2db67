"""What the data cannot support. Each check returns its reason, or nothing."""

import math
from dataclasses import replace

import numpy as np

from latentia.arrays import Floats
from latentia.results import Estimate
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.density import Assumptions, Model, rough_threshold
from latentia.threshold.model.posterior import Posterior
from latentia.threshold.model.sampling import find_mode

FEWEST_TRIALS = 12
FEWEST_TIMES = 8
_FEWEST_OF_A_KIND = 2
_LEVEL_THAT_SHOWS_SD = 0.85

# Milliseconds against seconds give a ratio above 500; a 3 ms gap answered in 400 ms gives 130.
_LARGEST_TIME_RATIO, _SMALLEST_TIME_RATIO = 250, 0.25
_DECISIVE = 7.0  # a log likelihood ratio

_NOT_FROM_ONSET = "so they cannot have been measured from stimulus onset"
_SET_UNITS = "Are they in another unit? Say so with --duration-unit and --time-unit"


def rank_trend(x: Floats, y: Floats, weights: Floats | None = None) -> tuple[float, float]:
    """Return the correlation of `y` with the ranks of `x`, and its z score."""
    weights = np.ones(len(x)) if weights is None else weights
    _, level = np.unique(x, return_inverse=True)
    sizes = np.bincount(level, weights)
    ranks = (np.cumsum(sizes) - (sizes + sizes.sum()) / 2)[level]
    deviations = y - np.average(y, weights=weights)
    scale = math.sqrt((weights @ ranks**2) * (weights @ deviations**2))
    correlation = float(weights @ (ranks * deviations) / scale) if scale else 0.0
    return correlation, correlation * math.sqrt(weights.sum())


def unusable_responses(trials: Trials) -> str:
    """Check the responses before any fit."""
    shown = trials[trials.stimulus > 0]
    yeses, noes = shown.yes.sum(), shown.size - shown.yes.sum()
    if shown.size < FEWEST_TRIALS:
        return (
            f"too few trials: {shown.size} with a stimulus, and at least {FEWEST_TRIALS} are needed"
        )
    for others, answer, side in (noes, "yes", "below"), (yeses, "no", "above"):
        if others < _FEWEST_OF_A_KIND:
            share = "every response" if others == 0 else "every response but one"
            return f"{share} was {answer}, so the threshold lies {side} the tested range"
    if shown.stimulus.min() == shown.stimulus.max():
        return "only one duration was tested"
    durations = np.tile(shown.stimulus, 2)
    responses = np.repeat([1.0, 0.0], len(shown.stimulus))
    trend, z = rank_trend(durations, responses, np.r_[shown.yes, shown.count - shown.yes])
    # An adaptive run keeps to so narrow a band that responses barely rise across it.
    short, long = np.quantile(
        shown.stimulus, [0.15, 0.85], weights=shown.count, method="inverted_cdf"
    )
    spread_out = long > 1.8 * short
    if z < (-2 if spread_out else -3) and trend < -0.1:
        return "yes responses fall with duration. Are yes and no swapped? Set --yes"
    if z < 1 and spread_out:
        return "yes responses do not rise with duration, so no threshold lies in the tested range"
    return ""


def is_forced_choice(guess_rate: float | None) -> bool:
    """Whether a known guess rate is too high to come from false alarms."""
    return guess_rate is not None and guess_rate >= 0.2


def unusable_times(trials: Trials, guess_rate: float | None) -> str:
    """Check the times before any fit."""
    timed = trials[trials.timed & (trials.stimulus > 0)]
    times = timed.time
    if not len(times):
        return "no response times"
    if is_forced_choice(guess_rate):
        return "in forced choice, the times of lucky guesses hide those of detections"
    if len(times) < FEWEST_TIMES:
        return f"too few response times: {len(times)}, and at least {FEWEST_TIMES} are needed"
    if np.mean(times <= 0) > 0.2:
        return f"{np.mean(times <= 0):.0%} of the times are zero or negative, {_NOT_FROM_ONSET}"
    if np.mean(times == np.sort(times)[len(times) // 2]) > 0.9:
        return f"nearly all times are the same, {_NOT_FROM_ONSET}"
    ratio = np.median(times) / rough_threshold(trials, guess_rate)
    if ratio > 10 and np.mean(np.diff(times) > 0) > 0.9:
        return f"the times grow from trial to trial like a clock, {_NOT_FROM_ONSET}"
    if ratio > _LARGEST_TIME_RATIO:
        return f"the times are about {ratio:,.0f} times the threshold. {_SET_UNITS}"
    if ratio < _SMALLEST_TIME_RATIO:
        return f"the times are far shorter than the threshold, {_NOT_FROM_ONSET}. {_SET_UNITS}"
    return ""


def unusable_sd(trials: Trials, posterior: Posterior, sd: Estimate) -> str:
    """Check that the trials, and not only the prior, show the threshold's SD."""
    longest = trials.stimulus.max()
    if np.median(posterior.threshold_at(_LEVEL_THAT_SHOWS_SD)) > longest:
        return "no trial was long enough to show the threshold's SD"
    if sd.high > 20 * sd.value:
        return "too few trials were long enough to tell the threshold's SD from lapses"
    yeses, noes = trials.stimulus[trials.yes > 0], trials.stimulus[trials.yes < trials.count]
    if not posterior.model.timed and noes.max() < yeses.min():
        return "responses switch from all no to all yes, so the durations are too far apart"
    return ""


def window_is_tight(trials: Trials, threshold: float) -> bool:
    """Whether the window closes so soon after the threshold that many responses must miss it."""
    return bool(np.mean(trials.window < 2 * threshold) > 0.5)


def better_explanation(trials: Trials, assumptions: Assumptions, peak: float) -> str:
    """Check whether another reading of the times fits decisively better than the declared one."""
    varying = replace(assumptions, constant_reaction=False)
    rivals = {
        f"the times fit better if counted from the stimulus's end, {_NOT_FROM_ONSET}": replace(
            trials, time=trials.time + trials.stimulus, window=trials.window + trials.stimulus
        )
    }
    if assumptions.constant_reaction:
        rivals["reaction times vary, so they are not constant. Use --reaction random"] = trials
    peaks = {fault: find_mode(Model(rival, varying)).density for fault, rival in rivals.items()}
    fault = max(peaks, key=peaks.__getitem__)
    return fault if peaks[fault] > peak + _DECISIVE else ""


def misfitting_times(trials: Trials, posterior: Posterior) -> str:
    """Check the fit for times that no threshold plus reaction time could have produced."""
    values = posterior.thinned(200).quantities()
    timed = trials[trials.timed & (trials.stimulus > 0)]
    trend, z = rank_trend(timed.stimulus, posterior.time_ranks(timed))
    if abs(z) > 4.5 and abs(trend) > 0.2:
        way = "keep growing" if z > 0 else "shrink"
        return (
            f"the times {way} with duration, unlike a threshold plus a reaction time. Were they "
            "measured from stimulus onset, with responses allowed at once?"
        )
    if np.median(values["stray_rate"]) > 0.25:
        return f"over a quarter of the times fit no threshold plus reaction time, {_NOT_FROM_ONSET}"
    low, middle = np.quantile(values["reaction_median"], [0.025, 0.5])
    if low < 0.15 * middle:
        return (
            "the reaction time cannot be told from zero. Collect more trials, and check that "
            "times were measured from stimulus onset"
        )
    return ""
