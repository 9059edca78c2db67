"""The paper's method, withheld where the joint fit would refuse on sight of the data."""

import numpy as np

from latentia.errors import DataError
from latentia.results import Estimate
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation import time_checks, withholding
from latentia.threshold.estimation.evidence import evidence
from latentia.threshold.estimation.two_step import TwoStepFit, fit_two_step
from latentia.threshold.model.families import PAPER_SHAPE
from latentia.threshold.model.parameters import Assumptions


def checked_two_step(trials: Trials) -> TwoStepFit:
    """Fit one group."""
    if np.isinf(trials.stimulus).any():
        raise DataError("The two-step method takes no stimulus that stays on. Use --method joint.")
    known, fitted = Assumptions(), fit_two_step(trials)
    doubted = list(fitted.estimates)
    fault = withholding.unusable_responses(trials) or _flat_or_falling(trials, known)
    if not fault and trials.timed.any():
        fault = time_checks.mistaken_times(trials, known) or time_checks.missing_times(trials)
        doubted = doubted[1:]
    if not fault:
        return fitted
    withheld = {name: Estimate(name, n=fitted.estimates[name].n, note=fault) for name in doubted}
    estimates = fitted.estimates | withheld
    return TwoStepFit(estimates, estimates["threshold_median"].value, PAPER_SHAPE)


def _flat_or_falling(trials: Trials, known: Assumptions) -> str:
    found = evidence(trials, known)
    return withholding.SWAPPED if found.falls else withholding.no_dependence(trials, found, known)
