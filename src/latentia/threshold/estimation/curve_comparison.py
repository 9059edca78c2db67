"""Which curve predicts a group's responses best, leaving out one trial at a time."""

import math
from dataclasses import replace

import numpy as np

from latentia.arrays import Floats
from latentia.inference.intervals import Z95
from latentia.results import Estimate
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.joint import fit_joint
from latentia.threshold.model.curves import CURVES
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.model.posterior import Posterior


def compare_curves(trials: Trials, known: Assumptions, seed: int) -> dict[str, list[Estimate]]:
    """Return each curve's expected log predictive density, and its distance from the best one's.

    Only the responses count, and each trial of a block is left out alone.
    """
    trials = trials.without_times()
    weights, scores = np.r_[trials.yes, trials.count - trials.yes], {}
    for name in CURVES:
        if name != "lognormal" or known.axis == "duration":  # on a level axis it is `normal`
            assumed = replace(known, curve=name, overdispersion=False)
            if posterior := fit_joint(trials, assumed, seed=seed).posterior:
                scores[name] = leave_one_out(trials, posterior)
    order = sorted(scores, key=lambda name: -scores[name] @ weights)
    return {
        name: [
            _total("elpd_loo", scores[name], weights),
            _total("elpd_difference", scores[name] - scores[order[0]], weights),
        ]
        for name in order
    }


def leave_one_out(trials: Trials, posterior: Posterior) -> Floats:
    """Return the log predictive chance of a left-out yes on each row, then of a left-out no.

    The importance weights are truncated (Ionides 2008), so that one draw cannot decide a score.
    """
    stimuli, row = np.unique(trials.stimulus, return_inverse=True)
    chance = posterior.chance_of_yes(stimuli).clip(1e-12, 1 - 1e-12)
    likelihood = np.hstack([chance, 1 - chance])
    ratios = np.minimum(1 / likelihood, math.sqrt(len(chance)) * (1 / likelihood).mean(axis=0))
    return np.log((ratios * likelihood).sum(axis=0) / ratios.sum(axis=0))[
        np.r_[row, row + len(stimuli)]
    ]


def _total(name: str, scores: Floats, weights: Floats) -> Estimate:
    total, size = float(scores @ weights), weights.sum()
    margin = Z95 * math.sqrt((scores - total / size) ** 2 @ weights)
    return Estimate(name, total, total - margin, total + margin, int(size))
