"""Rank-normalised R-hat and bulk effective sample size (Vehtari et al. 2021)."""

from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats


class Convergence(NamedTuple):
    """How far chains agree (1 if fully), and how many independent draws they are worth."""

    r_hat: float
    ess: float


def convergence(draws: Floats) -> Convergence:
    """Judge one quantity's draws, one chain a row. One that never varies has converged."""
    half = draws.shape[1] // 2
    split = np.vstack([draws[:, :half], draws[:, -half:]])
    if split.min() == split.max():
        return Convergence(1.0, float(split.size))
    bulk = _normal_scores(split)
    tails = _normal_scores(np.abs(split - np.median(split)))
    return Convergence(max(_r_hat(bulk), _r_hat(tails)), _effective_size(bulk))


def worst(checks: list[Convergence]) -> Convergence:
    """Return the largest R-hat with the smallest effective sample size."""
    return Convergence(max(c.r_hat for c in checks), min(c.ess for c in checks))


def _normal_scores(draws: Floats) -> Floats:
    from scipy.special import ndtri

    _, place, ties = np.unique(draws, return_inverse=True, return_counts=True)
    ranks = np.cumsum(ties) - (ties - 1) / 2
    return ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))[place].reshape(draws.shape)


def _r_hat(chains: Floats) -> float:
    length = chains.shape[1]
    within, between = chains.var(axis=1, ddof=1).mean(), chains.mean(axis=1).var(ddof=1)
    if within < 1e-20:  # no chain moved
        return np.inf if between > 1e-20 else 1.0
    return float(np.sqrt((length - 1) / length + between / within))


def _effective_size(chains: Floats) -> float:
    """Sum the autocorrelations by Geyer's initial monotone sequence."""
    length, means = chains.shape[1], chains.mean(axis=1, keepdims=True)
    padded = 1 << (2 * length - 1).bit_length()
    power = np.abs(np.fft.rfft(chains - means, padded)) ** 2
    covariance = np.fft.irfft(power.mean(axis=0))[:length] / length
    within = covariance[0] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[0] + means.var(ddof=1))
    correlation[0] = 1
    pairs = correlation[: (length - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    count = int(np.append(pairs[:-1] <= 0, True).argmax())
    time = 2 * np.minimum.accumulate(pairs[:count]).sum() - 1 + max(correlation[2 * count], 0)
    return float(chains.size / max(time, 1 / np.log10(chains.size)))
