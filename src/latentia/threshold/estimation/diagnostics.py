"""How well a joint fit describes its trials, and whether the person drifted."""

import math

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.intervals import Z95
from latentia.results import Estimate
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.withholding import rank_trend
from latentia.threshold.model.posterior import Posterior

_DOUBTFUL = 0.01


def duration_bins(trials: Trials, most: int = 8) -> tuple[Integers, Floats, Floats, Floats]:
    """Group rows by duration; return each row's bin, and each bin's duration, yeses and trials."""
    levels, level = np.unique(trials.stimulus, return_inverse=True)
    if len(levels) > 2 * most:
        sizes = np.bincount(level, trials.count)
        bins = min(most, max(3, trials.size // 15))
        merged = ((np.cumsum(sizes) - sizes / 2) * bins // trials.size + 1) * (levels > 0)
        level = np.unique(merged, return_inverse=True)[1][level]
    columns = trials.stimulus * trials.count, trials.yes, trials.count
    total, yeses, count = (np.bincount(level, column).astype(float) for column in columns)
    return level, total / count, yeses, count


def expected_yeses(trials: Trials, posterior: Posterior) -> Floats:
    """Return the fitted chance of a yes on each row."""
    return posterior.thinned(24).chance_of_yes(trials.stimulus, trials.window).mean(axis=0)


def diagnose(trials: Trials, posterior: Posterior) -> list[Estimate]:
    """Return p values of goodness of fit, and correlations of the residuals with trial order.

    The p values ignore that parameters were fitted, which makes them a little too large.
    """
    from scipy.special import chdtrc, kolmogorov

    chance = expected_yeses(trials, posterior)
    level, _, yeses, count = duration_bins(trials)
    expected = np.bincount(level, chance * trials.count)
    # Half a response in the variance keeps one slip in a nearly certain bin from deciding.
    misfit = ((yeses - expected) ** 2 / (expected * (1 - expected / count) + 0.5)).sum()
    found = [_fit("response_fit_p", chdtrc(max(len(count) - 1, 1), misfit), trials.size)]
    if (trials.count == 1).all():
        found.append(_drift("response_drift", trials.yes - chance, "yes grew", "yes fell"))
    if posterior.model.timed:
        ranks = posterior.time_ranks(trials[trials.timed])
        size = len(ranks)
        gap = np.abs(np.sort(ranks) - (np.arange(size) + 0.5) / size).max() + 0.5 / size
        found.append(_fit("time_fit_p", kolmogorov(gap * math.sqrt(size)), size))
        found.append(_drift("time_drift", ranks, "times grew", "times fell"))
    return found


def _fit(name: str, p: float, n: int) -> Estimate:
    return Estimate(name, float(p), n=n, note="the model fits poorly" if p < _DOUBTFUL else "")


def _drift(name: str, residuals: Floats, rising: str, falling: str) -> Estimate:
    size = len(residuals)
    trend, z = rank_trend(np.arange(size, dtype=float), residuals)
    centre, margin = math.atanh(trend * (1 - 1e-12)), Z95 / math.sqrt(size - 3)
    note = f"{rising if z > 0 else falling} over the trials" if abs(z) > 2.6 else ""
    return Estimate(name, trend, math.tanh(centre - margin), math.tanh(centre + margin), size, note)
