"""How well a joint fit describes its trials, and whether the person drifted."""

import math

import numpy as np
lazy from scipy.special import chdtrc, kolmogorov

from latentia.arrays import Floats, Integers
from latentia.inference.intervals import Z95
from latentia.results import Estimate
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.parameters import DISPERSION
from latentia.threshold.model.posterior import Posterior

_DOUBTFUL = 0.01


def stimulus_bins(trials: Trials, most: int = 8) -> tuple[Integers, Floats, Floats, Floats]:
    """Group rows by stimulus; return each row's bin, and each bin's stimulus, yeses and trials."""
    levels, level = np.unique(trials.stimulus, return_inverse=True)
    if len(levels) > 2 * most:
        sizes = np.bincount(level, trials.count)
        bins = min(most, max(3, trials.size // 15))
        merged = (np.cumsum(sizes) - sizes / 2) * bins // trials.size + 1
        merged[0] *= levels[0] != 0  # catch trials keep a bin of their own,
        merged[-1] += np.isinf(levels[-1])  # and so do stimuli that stayed on
        level = np.unique(merged, return_inverse=True)[1][level]
    columns = trials.stimulus * trials.count, trials.yes, trials.count
    total, yeses, count = (np.bincount(level, column).astype(float) for column in columns)
    return level, total / count, yeses, count


def rank_trend(x: Floats, y: Floats) -> tuple[float, float]:
    """Return the correlation of `y` with the ranks of `x`, and its z score."""
    _, level, sizes = np.unique(x, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(sizes) - (sizes + len(x)) / 2)[level]
    deviations = y - y.mean()
    scale = math.sqrt((ranks @ ranks) * (deviations @ deviations))
    correlation = float(ranks @ deviations / scale) if scale else 0.0
    return correlation, correlation * math.sqrt(len(x))


def expected_yeses(trials: Trials, posterior: Posterior) -> Floats:
    """Return the fitted chance of a yes on each row."""
    return posterior.thinned(24).chance_of_yes(trials.stimulus, trials.window).mean(axis=0)


def diagnose(trials: Trials, posterior: Posterior) -> list[Estimate]:
    """Return p values of goodness of fit, and correlations of the residuals with trial order.

    The p values ignore that parameters were fitted, which makes them a little too large.
    """
    chance = expected_yeses(trials, posterior)
    level, _, yeses, count = stimulus_bins(trials)
    expected = np.bincount(level, chance * trials.count)
    # Half a response in the variance keeps one slip in a nearly certain bin from deciding.
    correlation = np.median(posterior.distributions.parameters[:, DISPERSION]) ** 2
    inflation = np.bincount(level, trials.count * (1 + (trials.count - 1) * correlation)) / count
    variance = expected * (1 - expected / count) * inflation + 0.5
    misfit = ((yeses - expected) ** 2 / variance).sum()
    found = [_fit("response", chdtrc(max(len(count) - 1, 1), misfit), trials.size)]
    if (trials.count == 1).all():
        found.append(
            _drift(
                "response_drift", trials.yes - chance, "yes responses grew", "yes responses fell"
            )
        )
    if posterior.scale.timed:
        ranks = posterior.time_ranks(trials[trials.timed])
        size = len(ranks)
        gap = np.abs(np.sort(ranks) - (np.arange(size) + 0.5) / size).max() + 0.5 / size
        found.append(_fit("time", kolmogorov(gap * math.sqrt(size)), size))
        found.append(_drift("time_drift", ranks, "times grew", "times fell"))
    return found


def noted(estimates: dict[str, Estimate], checks: list[Estimate]) -> dict[str, Estimate]:
    """Add each failed check to the note of every value that it puts in doubt, which is all."""
    failed = [check.note for check in checks if check.note]
    return {
        name: row._replace(note="; ".join(filter(None, [row.note, *failed])))
        if row.low < row.high
        else row
        for name, row in estimates.items()
    }


def _fit(what: str, p: float, n: int) -> Estimate:
    note = f"the model fits the {what}s poorly" if p < _DOUBTFUL else ""
    return Estimate(f"{what}_fit_p", float(p), n=n, note=note)


def _drift(name: str, residuals: Floats, rising: str, falling: str) -> Estimate:
    size = len(residuals)
    trend, z = rank_trend(np.arange(size, dtype=float), residuals)
    centre, margin = math.atanh(trend * (1 - 1e-12)), Z95 / math.sqrt(size - 3)
    note = f"{rising if z > 0 else falling} over the trials" if abs(z) > 2.6 else ""
    return Estimate(name, trend, math.tanh(centre - margin), math.tanh(centre + margin), size, note)
