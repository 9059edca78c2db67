"""What the data cannot support. Each check returns its reason, or nothing."""

import numpy as np

from latentia.results import Estimate, rounded
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.evidence import AT_CHANCE, STRONG, Evidence
from latentia.threshold.model.landmarks import Landmarks, graded
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.model.posterior import Posterior

FEWEST_TRIALS = 12
NO_DEPENDENCE = "there is no evidence that responses depend on the stimulus"
SWAPPED = (
    "yes responses fall with duration. Are yes and no swapped? Set --yes. If they should fall, "
    "give --axis log"
)

_LEVEL_THAT_SHOWS_SD = 0.85
# A fixed ladder that shows no slope leaves an interval about as wide as itself. An adaptive run
# shows little slope either, but has closed in on a small part of the range that it tried.
_CLOSED_IN = 1 / 3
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


def no_dependence(median: Estimate, marks: Landmarks, found: Evidence, known: Assumptions) -> str:
    """Check that responses depend on the stimulus, unless an adaptive run could not show it."""
    # A prior on the median takes a curve for granted, so only evidence against one counts.
    needed = AT_CHANCE if known.prior_of("threshold_median") else STRONG
    shown = (found.falling if found.falls else found.rising) >= needed
    return "" if shown or closed_in(median, marks, known.axis) else NO_DEPENDENCE


def closed_in(estimate: Estimate, marks: Landmarks, axis: str) -> bool:
    """Whether an interval is a small part of the tested range."""
    return _share_of_range(estimate, marks, axis) < _CLOSED_IN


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


def unsupported_width(trials: Trials, posterior: Posterior, sd: Estimate) -> str:
    """Check that the trials, and not only the prior, show how wide the curve is."""
    known: Assumptions = posterior.scale.assumptions
    sign = -1 if posterior.falling else 1
    level = 0.5 + sign * (_LEVEL_THAT_SHOWS_SD - 0.5)
    stimuli = sign * trials.stimulus
    if np.median(sign * posterior.threshold_at(level)) > stimuli.max():
        enough = "long enough" if known.axis == "duration" else "easy enough"
        return f"no trial was {enough} to show the threshold's SD"
    yeses, noes = stimuli[trials.yes > 0], stimuli[trials.yes < trials.count]
    if not posterior.scale.timed and noes.max() < yeses.min():
        return "responses switch from all no to all yes, so the stimuli are too far apart"
    if sd.high > 20 * sd.value:
        return "the trials cannot tell the threshold's SD from lapses"
    return ""


def window_is_tight(trials: Trials, threshold: float) -> bool:
    """Whether the window closes so soon after the threshold that many responses must miss it."""
    return bool(np.mean(trials.window < 2 * threshold) > 0.5)


def _share_of_range(estimate: Estimate, marks: Landmarks, axis: str) -> float:
    ends = np.array([estimate.low, estimate.high, marks.lowest, marks.highest])
    low, high, lowest, highest = ends if axis == "linear" else np.log(ends.clip(1e-300))
    return float((high - low) / (highest - lowest))
