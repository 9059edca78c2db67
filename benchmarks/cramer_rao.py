"""The Cramér-Rao bound on both medians for people like those of the standard test.

Usage: python benchmarks/cramer_rao.py

The bound assumes more than a fit can: the threshold's family is known, the reaction time is
log-normal, nobody slips, and the best mixture of durations is known from the first trial. Families
with a hard edge have no such bound and are left out.
"""

from itertools import product

import numpy as np
from scipy import signal

from latentia.threshold.model.families import Distribution

STEP, NUDGE = 0.004, 1e-3
TIMES = np.arange(STEP / 2, 8, STEP)
DURATIONS = np.r_[np.arange(0.2, 2, 0.1), 2.5, 4]


def chances(family, logs):
    """Return, for each duration, the chance of a no and of a yes at each time."""
    median, sd, reaction, reaction_sd = np.exp(logs)
    mass = np.diff(Distribution(family, median, sd).cdf(np.arange(len(TIMES) + 1) * STEP))
    reached = mass * (DURATIONS[:, None] > TIMES)
    delay = Distribution("lognormal", reaction, reaction_sd).density(TIMES) * STEP
    yes = signal.fftconvolve(reached, delay[None], axes=1)
    return np.c_[1 - reached.sum(axis=1), yes].clip(1e-14)


def variances(family, sd, ratio):
    """Return one trial's bounds on the variances of the log medians, when their sum is least."""
    logs = np.log([1, sd, ratio, 0.22 * ratio])
    roots = np.sqrt([chances(family, logs + nudge) for nudge in NUDGE * np.eye(5, 4)])
    slopes = 2 * (roots[:4] - roots[4]) / NUDGE
    information = np.einsum("idt,jdt->dij", slopes, slopes)
    shares = np.full(len(DURATIONS), 1 / len(DURATIONS))
    for _ in range(2000):
        medians = np.linalg.inv(np.tensordot(shares, information, 1))[[0, 2]]
        shares *= np.sqrt(np.einsum("ki,dij,kj->d", medians, information, medians))
        shares /= shares.sum()
    return medians[0, 0], medians[1, 2]


people = product(
    ["weibull", "lognormal", "gamma"], [0.25, 0.5], 0.25 * 4 ** np.linspace(0.1, 0.9, 5)
)
mean = np.mean([variances(*person) for person in people], axis=0)
for trials in 80, 320:
    threshold, reaction = np.sqrt(mean / trials)
    print(f"N = {trials}: threshold_median {threshold:.3f}, reaction_median {reaction:.3f}")
