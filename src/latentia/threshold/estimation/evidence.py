"""Do responses depend on the stimulus at all? Marginal likelihoods of curves and of a coin.

The curves are a fixed grid over the tested range, so this needs no fit and no unit.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.landmarks import graded
from latentia.threshold.model.parameters import Assumptions

STRONG = math.log(10)  # Jeffreys' strong evidence
AT_CHANCE = -math.log(3)  # and his substantial evidence, against a curve
DECISIVE = math.log(100)

_STEPS = 64  # into which the tested range is cut
_MIDDLES = np.linspace(-0.25, 1.25, 61)  # in tested ranges, as are the scales
_SCALES = np.geomspace(0.015, 0.5, 7)
# Guess rate, lapse rate and prior probability.
_SLIPS = np.array([(0.005, 0.005, 0.6), (0.06, 0.06, 0.3), (0.2, 0.02, 0.05), (0.02, 0.2, 0.05)])


class Evidence(NamedTuple):
    """Log Bayes factors of a rising and of a falling curve, over a coin.

    The coin is at chance in forced choice, and otherwise at any one rate.
    """

    rising: float
    falling: float

    @property
    def falls(self) -> bool:
        """Whether the curve clearly falls. A doubtful one is taken to rise."""
        return self.falling > max(self.rising, 0) + STRONG


def evidence(trials: Trials, known: Assumptions) -> Evidence:
    """Weigh the responses of one group."""
    stimuli = graded(trials, known.axis).stimulus
    if not len(stimuli) or stimuli.min() == stimuli.max():
        return Evidence(0.0, 0.0)
    with np.errstate(divide="ignore"):
        place, ends = trials.stimulus, np.array([stimuli.min(), stimuli.max()])
        place, ends = (place, ends) if known.axis == "linear" else (np.log(place), np.log(ends))
    # Catch trials and stimuli that stayed on have a step of their own at either end.
    steps = np.rint(np.clip((place - ends[0]) / (ends[1] - ends[0]) * _STEPS, -1, _STEPS + 1)) + 1
    counts = np.array(
        [
            np.bincount(steps.astype(int), n, _STEPS + 3)
            for n in (trials.yes, trials.count - trials.yes)
        ]
    )
    yeses, noes = counts.sum(axis=1)
    if known.forced_choice and (chance := known.guess_rate):
        coin = yeses * math.log(chance) + noes * math.log(1 - chance)
    else:
        coin = math.lgamma(yeses + 1) + math.lgamma(noes + 1) - math.lgamma(yeses + noes + 2)
    logs, prior = _curves(known.guess_rate if known.forced_choice else None)
    both = np.array([counts.ravel(), counts[:, ::-1].ravel()])
    used = both.any(axis=0)
    by_curve = both[:, used] @ logs[used]
    peak = by_curve.max(axis=1)
    return Evidence(*(np.log(np.exp(by_curve - peak[:, None]) @ prior) + peak - coin).tolist())


def level_off_at_a_half(groups: list[Trials], axis: str) -> bool:
    """Whether responses rise from a floor of one half, as in a choice of two, and not from zero."""
    over_chance, over_yes_no = 0.0, 0.0
    for trials in groups:
        forced = evidence(trials, Assumptions(guess_rate=0.5, axis=axis)).rising
        yeses, size = trials.yes.sum(), trials.size
        any_rate = math.lgamma(yeses + 1) + math.lgamma(size - yeses + 1) - math.lgamma(size + 2)
        if forced > 0:
            rival = max(*evidence(trials, Assumptions(axis=axis)), 0) + any_rate
            over_chance += forced
            over_yes_no += forced + size * math.log(0.5) - rival
    # Timed durations are rarely forced choice, and their design places few trials below a half.
    prior_odds = DECISIVE * (axis == "duration" and any(each.timed.any() for each in groups))
    # Slight leanings of many groups must not add up to a verdict.
    return min(over_chance, over_yes_no) > max(DECISIVE + prior_odds, STRONG * len(groups))


@lru_cache(maxsize=4)
def _curves(guess_rate: float | None) -> tuple[Floats, Floats]:
    """Return each curve's log chance of a yes at every step, then of a no; and its prior."""
    steps = np.r_[-np.inf, np.linspace(0, 1, _STEPS + 1), np.inf]
    noticed = (1 + np.tanh((steps[:, None, None] - _MIDDLES[:, None]) / _SCALES / 2)) / 2
    guess, lapse = _SLIPS[:, 0] if guess_rate is None else guess_rate, _SLIPS[:, 1]
    lapse = lapse * (1 - (guess_rate or 0))
    yes = (guess + (1 - guess - lapse) * noticed[..., None]).reshape(len(steps), -1)
    prior = np.tile(_SLIPS[:, 2], len(_MIDDLES) * len(_SCALES))
    return np.log(np.vstack([yes, 1 - yes])), prior / prior.sum()
