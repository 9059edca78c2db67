"""Rank-normalised R-hat and bulk effective sample size (Vehtari et al. 2021)."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtri

from latentia.arrays import Floats


class Convergence(NamedTuple):
    """How far chains agree (1 if fully), and how many independent draws they are worth."""

    r_hat: float
    ess: float


def convergence(draws: Floats) -> Convergence:
    """Judge one quantity's draws, one chain a row. One that never varies has converged."""
    if draws.min() == draws.max():
        return Convergence(1.0, float(_split(draws).size))
    scores = _bulk_and_tails(draws)
    return Convergence(_r_hat(scores), _effective_size(scores[0]))


def r_hat(draws: Floats) -> float:
    """Return the R-hat of `convergence` alone."""
    return _r_hat(_bulk_and_tails(draws))


def worst(checks: list[Convergence]) -> Convergence:
    """Return the largest R-hat with the smallest effective sample size."""
    return Convergence(max(c.r_hat for c in checks), min(c.ess for c in checks))


def _split(draws: Floats) -> Floats:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _bulk_and_tails(draws: Floats) -> Floats:
    """Return the normal scores of the split chains, and of their distances from the median."""
    split = _split(draws)
    flat, scores = split.ravel(), np.empty((2, split.size))
    ordered = _fill_normal_scores(flat, scores[0])
    median = (ordered[flat.size // 2 - 1] + ordered[flat.size // 2]) / 2
    _fill_normal_scores(np.abs(flat - median), scores[1])
    return scores.reshape(2, *split.shape)


def _fill_normal_scores(values: Floats, out: Floats) -> Floats:
    """Tied values share their mean rank. Returns the values in order."""
    order = values.argsort()
    ordered = values[order]
    edges = np.concatenate([[0], (ordered[1:] != ordered[:-1]).nonzero()[0] + 1, [len(values)]])
    first, after = edges[:-1], edges[1:]
    out[order] = _scores_of_half_ranks(len(values))[first + after - 1].repeat(after - first)
    return ordered


@lru_cache(maxsize=8)
def _scores_of_half_ranks(count: int) -> Floats:
    return ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


def _r_hat(sets: Floats) -> float:
    """Return the largest of several sets of chains."""
    _, count, length = sets.shape
    means = sets.sum(axis=2) / length
    within = ((sets - means[..., None]) ** 2).sum(axis=(1, 2)) / (count * (length - 1))
    between = (means**2).sum(axis=1) - means.sum(axis=1) ** 2 / count
    return max(
        math.sqrt((length - 1) / length + b / w) if w > 1e-20 else math.inf if b > 1e-9 else 1.0
        for w, b in zip(within.tolist(), (between / (count - 1)).tolist(), strict=True)
    )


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
