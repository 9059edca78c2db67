"""What the data cannot support. Each check returns its reason, or nothing."""

import numpy as np

from latentia.results import Estimate, rounded
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.evidence import AT_CHANCE, DECISIVE, STRONG, Evidence
from latentia.threshold.model.landmarks import Landmarks, graded
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.model.posterior import Posterior

FEWEST_TRIALS = 12
NO_DEPENDENCE = "there is no evidence that responses depend on the stimulus"
SWAPPED = (
    "yes responses fall with duration. Are yes and no swapped? Set --yes. If they should fall, "
    "give --axis log"
)

_LEVEL_THAT_SHOWS_SD, _FEW_EASY_TRIALS = 0.85, 5
_CLOSED_IN = 0.2  # of the tested range, for the middle half of the trials; even spacing gives 0.5
_FEWEST_STEPS, _MOSTLY = 10, 0.9
_NOT_NARROWED = 3  # tested ranges, which is over half of what a linear axis's prior allows


def unusable_responses(trials: Trials, axis: str = "duration") -> str:
    """Check that there is something to fit."""
    shown, noun = graded(trials, axis), "duration" if axis == "duration" else "level"
    if shown.size < FEWEST_TRIALS:
        kind = "a stimulus" if np.isfinite(trials.stimulus).all() else "a stimulus that ended"
        return f"too few trials: {shown.size} with {kind}, and at least {FEWEST_TRIALS} are needed"
    yeses = shown.yes.sum()
    for others, answer, side in (shown.size - yeses, "yes", "below"), (yeses, "no", "above"):
        if others < 2:
            share = "every response" if others == 0 else "every response but one"
            where = side if axis == "duration" else "outside"
            return f"{share} was {answer}, so the threshold lies {where} the tested range"
    return f"only one {noun} was tested" if np.ptp(shown.stimulus) == 0 else ""


def no_dependence(trials: Trials, found: Evidence, known: Assumptions) -> str:
    """Check that responses depend on the stimulus.

    An adaptive yes/no run stays where half are yes, so it shows little slope in anyone. Each
    sign of such a run lowers the evidence needed, as does a prior that takes a curve for granted.
    """
    shown = graded(trials, known.axis)
    signs = 0
    if not (known.forced_choice or shown.blocked):
        signs = _follows_responses(shown) + _closed_in(shown, known.axis)
    # The paper's design of durations never probes the slope, as designs of levels do.
    needed = (STRONG, AT_CHANCE if known.axis == "duration" else 0, -DECISIVE)[signs]
    if known.prior_of("threshold_median"):
        needed = min(needed, AT_CHANCE)
    return "" if (found.falling if found.falls else found.rising) >= needed else NO_DEPENDENCE


def _follows_responses(trials: Trials) -> bool:
    """Whether the stimulus steps one way after a yes, and the other way after a no."""
    steps = np.sign(np.diff(trials.stimulus)) * (2 * trials.yes[:-1] - 1)
    count = np.count_nonzero(steps)
    return bool(count >= _FEWEST_STEPS and abs(steps.sum()) > _MOSTLY * count)


def _closed_in(trials: Trials, axis: str) -> bool:
    """Whether half of the trials lie in a small part of the tested range."""
    places = np.sort(trials.stimulus if axis == "linear" else np.log(trials.stimulus))
    middle = places[3 * len(places) // 4] - places[len(places) // 4]
    return bool(0 < middle < _CLOSED_IN * np.ptp(places))


def unlocated(estimate: Estimate, marks: Landmarks, axis: str) -> str:
    """Check a point of the curve against the tested range."""
    tested = f"the tested range, {rounded(marks.lowest)} to {rounded(marks.highest)}"
    if not np.isfinite([estimate.low, estimate.high]).all() or (
        axis != "linear" and estimate.low <= 0
    ):
        return "with these lapses and guesses, responses may never reach that share"
    outside = not marks.lowest <= estimate.value <= marks.highest
    overlaps = estimate.low < marks.highest and estimate.high > marks.lowest
    share = _share_of_range(estimate, marks, axis)
    if outside and not (overlaps and share < 1):
        return (
            f"the threshold lies {'below' if estimate.value < marks.lowest else 'above'} {tested}"
        )
    return f"the trials hardly narrow the threshold: its interval is far wider than {tested}" * (
        share > _NOT_NARROWED
    )


def unsupported_width(trials: Trials, posterior: Posterior, sd: Estimate, easy: int) -> str:
    """Check that the trials, and not only the prior, show how wide the curve is."""
    known: Assumptions = posterior.scale.assumptions
    stimuli = trials.stimulus * (-1 if posterior.falling else 1)
    if not easy:
        enough = "long enough" if known.axis == "duration" else "easy enough"
        return f"no trial was {enough} to show the threshold's SD"
    yeses, noes = stimuli[trials.yes > 0], stimuli[trials.yes < trials.count]
    if not posterior.scale.timed and noes.max() < yeses.min():
        return "responses switch from all no to all yes, so the stimuli are too far apart"
    if sd.high > 20 * sd.value:
        return "the trials cannot tell the threshold's SD from lapses"
    return ""


def assumed_width(easy: int) -> str:
    """Check that more than a few trials saw the curve's top. If not, its SD still has a value."""
    few = easy < _FEW_EASY_TRIALS
    return "few trials reached the top of the curve, so this rests on its assumed shape" * few


def easy_trials(trials: Trials, posterior: Posterior) -> int:
    """Count the trials that reached the top of the curve."""
    sign = -1 if posterior.falling else 1
    level = np.median(posterior.threshold_at(0.5 + sign * (_LEVEL_THAT_SHOWS_SD - 0.5)))
    return int(trials.count[sign * trials.stimulus >= sign * level].sum())


def window_is_tight(trials: Trials, threshold: float) -> bool:
    """Whether the window closes so soon after the threshold that many responses must miss it."""
    return bool(np.mean(trials.window < 2 * threshold) > 0.5)


def _share_of_range(estimate: Estimate, marks: Landmarks, axis: str) -> float:
    ends = np.array([estimate.low, estimate.high, marks.lowest, marks.highest])
    low, high, lowest, highest = ends if axis == "linear" else np.log(ends.clip(1e-300))
    return float((high - low) / (highest - lowest))
