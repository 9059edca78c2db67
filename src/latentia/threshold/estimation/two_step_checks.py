"""The paper's method, withheld where the joint fit would refuse on sight of the data."""

import numpy as np

from latentia.errors import DataError
from latentia.results import Estimate
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation import time_checks, withholding
from latentia.threshold.estimation.evidence import STRONG, evidence
from latentia.threshold.estimation.two_step import TwoStepFit, fit_two_step
from latentia.threshold.model.families import PAPER_SHAPE
from latentia.threshold.model.landmarks import Landmarks
from latentia.threshold.model.parameters import Assumptions


def checked_two_step(trials: Trials) -> TwoStepFit:
    """Fit one group."""
    if np.isinf(trials.stimulus).any():
        raise DataError("The two-step method takes no stimulus that stays on. Use --method joint.")
    known, fitted = Assumptions(), fit_two_step(trials)
    doubted = list(fitted.estimates)
    fault = withholding.unusable_responses(trials) or _flat_or_falling(trials, fitted, known)
    if not fault and trials.timed.any():
        fault = time_checks.mistaken_times(trials, known) or time_checks.missing_times(trials)
        doubted = doubted[1:]
    if not fault:
        return fitted
    withheld = {name: Estimate(name, n=fitted.estimates[name].n, note=fault) for name in doubted}
    estimates = fitted.estimates | withheld
    return TwoStepFit(estimates, estimates["threshold_median"].value, PAPER_SHAPE)


def _flat_or_falling(trials: Trials, fitted: TwoStepFit, known: Assumptions) -> str:
    found = evidence(trials, known)
    if found.falls:
        return withholding.SWAPPED
    # The method has no interval; the middle half of the trials shows where a run has closed in.
    ordered = np.sort(np.repeat(trials.stimulus, trials.count.clip(0, 100).astype(int)))
    middle = Estimate("", fitted.median, *ordered[[len(ordered) // 4, 3 * len(ordered) // 4]])
    closed_in = withholding.closed_in(middle, Landmarks.of(trials, known), known.axis)
    return withholding.NO_DEPENDENCE if found.rising < STRONG and not closed_in else ""
