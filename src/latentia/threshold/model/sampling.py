"""Finding a model's posterior mode, and drawing from the posterior around it."""

from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.threshold.model.density import Model
from latentia.threshold.model.likelihood import MEDIAN, REACTION

_STRIDES = np.array([1.4, 1.0, 0.6, 0.3, 0.1, 0.02])
_FREEDOM = 10  # of the Student's t that proposals leave unchanged


class Mode(NamedTuple):
    """The scores at a maximum of the posterior, and the log density and information there."""

    scores: Floats
    density: float
    information: Floats


class Sample(NamedTuple):
    """Rows of scores drawn from the posterior, a high log density, and the medians' R-hat."""

    scores: Floats
    peak: float
    disagreement: float


def nudged(model: Model, scores: Floats) -> tuple[Floats, Floats]:
    """Return `scores` followed by a copy nudged along each axis, and the sizes of the nudges."""
    # The nudges are wide enough to step over the corners of the piecewise densities.
    sizes = np.where(model.free == MEDIAN, 0.004, np.where(model.free == REACTION, 0.0007, 0.03))
    return np.vstack([scores, scores + np.diag(sizes)]), sizes


def find_mode(model: Model, iterations: int = 25) -> Mode:
    """Climb from the centre of the prior, with the rows' outer products as the curvature."""
    scores = np.zeros(len(model.free))
    for _ in range(iterations):
        points, sizes = nudged(model, scores)
        terms, prior = model.log_terms(points)
        slopes = (terms[1:] - terms[0]) / sizes[:, None]
        information = (slopes * model.weights) @ slopes.T + np.diag(model.precision)
        gradient = slopes @ model.weights + (prior[1:] - prior[0]) / sizes
        tried = scores + _STRIDES[:, None] * np.linalg.solve(information, gradient)
        density, reached = terms[0] @ model.weights + prior[0], model.log_density(tried)
        gain = reached.max() - density
        if gain > 0:
            scores, density = tried[reached.argmax()], reached.max()
        if gain < 0.02:
            break
    return Mode(scores, density, information)


def draw(model: Model, mode: Mode, chains: int, steps: int, rng: np.random.Generator) -> Sample:
    """Run Metropolis chains side by side, and keep the last two thirds of their steps.

    Proposals are Crank-Nicolson moves about a Student's t, which is refitted to all chains during
    the first third. Such moves can be long where the posterior is close to that t.
    """
    centre, covariance = mode.scores, np.linalg.inv(mode.information).astype(float)
    size = len(centre)
    scores = centre + rng.standard_normal((chains, size)) @ np.linalg.cholesky(covariance).T
    density = model.log_density(scores)
    scores[~np.isfinite(density)] = centre
    density = model.log_density(scores)

    rounds, stride = 6, 0.6
    history = np.empty((0, chains, size))
    for _ in range(rounds):
        walk, accepted = _walk(
            model, scores, density, centre, covariance, stride, steps // (3 * rounds), rng
        )
        stride = min(1.0, stride * np.exp(2 * (accepted - 0.3)))
        history = np.concatenate([history[len(history) // 3 :], walk])
        # A chain this far below the rest is in a mode that holds none of the posterior.
        lost = density < np.median(density) - 6 - size / 2
        donors = rng.choice(np.flatnonzero(~lost), lost.sum())
        scores[lost], density[lost] = scores[donors], density[donors]
        history[:, lost] = history[:, donors]
        pooled = history.reshape(-1, size)
        centre, covariance = pooled.mean(axis=0), 0.9 * np.cov(pooled.T) + 0.1 * covariance
    walk, _ = _walk(model, scores, density, centre, covariance, stride, 2 * steps // 3, rng)
    medians = walk[:, :, np.isin(model.free, [MEDIAN, REACTION])]
    within = medians.var(axis=0).mean(axis=0) + 1e-300
    disagreement = np.sqrt(medians.var(axis=(0, 1)) / within).max()
    return Sample(walk.reshape(-1, size), max(mode.density, density.max()), disagreement)


def _walk(
    model: Model,
    scores: Floats,
    density: Floats,
    centre: Floats,
    covariance: Floats,
    stride: float,
    steps: int,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """Advance `scores` and `density` in place; return every state and the share of moves made."""
    chains, size = scores.shape
    root = np.linalg.cholesky(covariance)
    power = (size + _FREEDOM) / 2
    strides = np.minimum(stride * np.exp(0.5 * rng.standard_normal((steps, chains, 1))), 1.0)
    memory = np.sqrt(1 - strides**2)
    kicks = rng.standard_normal((steps, chains, size)) * strides
    kicks /= np.sqrt(2 * rng.standard_gamma(power, (steps, chains, 1)))
    bars = -rng.standard_exponential((steps, chains))

    white = np.linalg.solve(root, (scores - centre).T).T
    radius = _FREEDOM + np.einsum("ij,ij->i", white, white)
    walk, moves = np.empty((steps, chains, size)), 0
    for step in range(steps):
        proposed = memory[step] * white + np.sqrt(radius)[:, None] * kicks[step]
        new_radius = _FREEDOM + np.einsum("ij,ij->i", proposed, proposed)
        new_density = model.log_density(centre + proposed @ root.T)
        moved = bars[step] < new_density - density + power * np.log(new_radius / radius)
        np.copyto(white, proposed, where=moved[:, None])
        np.copyto(radius, new_radius, where=moved)
        np.copyto(density, new_density, where=moved)
        walk[step] = white
        moves += int(np.count_nonzero(moved))
    walk = centre + walk @ root.T
    scores[:] = walk[-1]
    return walk, moves / (steps * chains)
