"""d′ and the criterion, where catch trials give a false-alarm rate."""

import math
from statistics import NormalDist

import numpy as np

from latentia.inference.intervals import Z95
from latentia.results import Estimate
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.diagnostics import stimulus_bins


def has_catch_trials(trials: Trials) -> bool:
    """Whether the lowest stimulus is 0, and there are others."""
    return bool(trials.stimulus.min() == 0 < trials.stimulus.max())


def overall(trials: Trials) -> list[Estimate]:
    """Compare all trials that have a stimulus with the catch trials."""
    if not has_catch_trials(trials):
        return [Estimate(name, note="no catch trials") for name in ("d_prime", "criterion")]
    shown = trials[trials.stimulus > 0]
    rows = _compared(shown.yes.sum(), shown.size, trials[trials.stimulus == 0])
    return [row._replace(note="over all levels; see the sensitivity table") for row in rows]


def by_stimulus(trials: Trials) -> list[tuple[float, list[Estimate]]]:
    """Compare each stimulus, or each bin of them if there are many, with the catch trials."""
    catches = trials[trials.stimulus == 0]
    _, stimuli, yeses, counts = stimulus_bins(trials[trials.stimulus > 0])
    return [
        (x, _compared(yes, count, catches))
        for x, yes, count in zip(stimuli, yeses, counts, strict=True)
    ]


def _compared(hits: float, count: float, catches: Trials) -> list[Estimate]:
    """Half a response is added to each cell, and the errors are those of the delta method."""
    normal, scores, variance = NormalDist(), [], 0.0
    for yeses, size in (hits, count), (catches.yes.sum(), catches.size):
        rate = (yeses + 0.5) / (size + 1)
        scores.append(normal.inv_cdf(rate))
        variance += rate * (1 - rate) / size / normal.pdf(scores[-1]) ** 2
    margin, n = Z95 * math.sqrt(variance), int(count) + catches.size
    d_prime, criterion = scores[0] - scores[1], -float(np.mean(scores))
    return [
        Estimate("d_prime", d_prime, d_prime - margin, d_prime + margin, n),
        Estimate("criterion", criterion, criterion - margin / 2, criterion + margin / 2, n),
    ]
