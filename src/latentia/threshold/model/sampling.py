"""Drawing from one group's posterior, by Metropolis chains that start around its mode.

Proposals are Crank-Nicolson moves about a Student's t, which is refitted to all chains while they
warm up. Such moves can be long where the posterior is close to that t.
"""

import math

import numpy as np

from latentia.arrays import Floats
from latentia.inference.compiled import inner_kernel, vector_kernel
from latentia.threshold.model.density import Mode, Model, ScaledPrior, log_prior
from latentia.threshold.model.likelihood import Workspace, log_likelihood
from latentia.threshold.model.parameters import Form

_FREEDOM = 8  # of the Student's t that proposals leave unchanged
_ROUNDS = 5  # of warm-up
_ACCEPTANCE = 0.3
_OVERREACH = 1.25  # a t no wider than the draws so far would never find the tails


class Chains:
    """Chains that warm up when they are made, and can then be run for as long as is needed."""

    def __init__(
        self, model: Model, mode: Mode, count: int, warm_up: int, rng: np.random.Generator
    ) -> None:
        self._model, self._rng, self._step = model, rng, 0.6
        self._centre, self._covariance = mode.values, np.linalg.inv(mode.information)
        self._root, size = np.linalg.cholesky(self._covariance), len(mode.values)
        self._values = self._centre + rng.standard_normal((count, size)) @ self._root.T
        self._values[~np.isfinite(model.log_density(self._values))] = self._centre
        self.density = model.log_density(self._values)
        history = np.empty((count, 0, size))
        for _ in range(_ROUNDS):
            walk = self.run(warm_up // _ROUNDS)
            history = np.hstack([history[:, history.shape[1] // 4 :], walk])
            self.adapt(history, walk.shape[1])

    def adapt(self, history: Floats, latest: int = 0) -> None:
        """Fit the proposals to the chains' `history`, and their length to its `latest` steps."""
        count, _, size = history.shape
        accepted = np.mean(np.diff(history[:, -latest:, 0]) != 0)
        self._step = min(1.0, self._step * math.exp(2 * (accepted - _ACCEPTANCE)))
        # A chain this far below the rest is in a mode that holds none of the posterior.
        lost = self.density < np.sort(self.density)[count // 2] - 6 - size / 2
        if lost.any():
            donors = self._rng.choice(np.flatnonzero(~lost), lost.sum())
            for part in self._values, self.density, history:
                part[lost] = part[donors]
        # The chains count by the moves that they made, against the covariance so far.
        pooled = history.reshape(-1, size)
        mean, worth = pooled.mean(axis=0), len(pooled) * accepted * self._step**2 / 2
        trust, deviations = worth / (worth + 4 * size), pooled - mean
        self._covariance += trust * (deviations.T @ deviations / len(pooled) - self._covariance)
        self._centre = self._centre + trust**0.5 * (mean - self._centre)
        self._root = np.linalg.cholesky(self._covariance) * _OVERREACH

    def run(self, steps: int) -> Floats:
        """Advance every chain, and return the values by chain, step and parameter."""
        model, rng, (count, size) = self._model, self._rng, self._values.shape
        lengths = np.minimum(self._step * (0.3 + 1.5 * rng.random((count, steps))), 1.0)
        mixing = 2 * rng.standard_gamma((size + _FREEDOM) / 2, (count, steps))
        bars = -rng.standard_exponential((count, steps))
        walk = rng.standard_normal((count, steps, size))
        white = np.linalg.solve(self._root, (self._values - self._centre).T).T.astype(
            float, order="C"
        )
        target = model.scale.form, model.rows, model.falling, model.prior, model.work
        _walk(*target, self._centre, self._root, white, self.density, lengths, mixing, bars, walk)
        self._values = walk[:, -1].copy()
        return walk


@vector_kernel
def _walk(
    form: Form,
    rows: Floats,
    falling: bool,
    prior: ScaledPrior,
    work: Workspace,
    centre: Floats,
    root: Floats,
    white: Floats,
    density: Floats,
    lengths: Floats,
    mixing: Floats,
    bars: Floats,
    walk: Floats,
) -> None:
    """Replace the normal noise in `walk` by each step's values. `white` is each chain's start."""
    size = len(centre)
    values, proposed, tried = np.empty(size), np.empty(size), np.empty(size)
    for chain in range(len(white)):
        radius = _colour(centre, root, white[chain], values)
        for step in range(walk.shape[1]):
            length = lengths[chain, step]
            memory, kick = (
                math.sqrt(1 - length**2),
                length * math.sqrt(radius / mixing[chain, step]),
            )
            for i in range(size):
                proposed[i] = memory * white[chain, i] + kick * walk[chain, step, i]
            new_radius = _colour(centre, root, proposed, tried)
            new_density = log_likelihood(form, tried, rows, falling, work) + log_prior(prior, tried)
            correction = (size + _FREEDOM) / 2 * math.log(new_radius / radius)
            if bars[chain, step] < new_density - density[chain] + correction:
                radius, density[chain] = new_radius, new_density
                for i in range(size):
                    white[chain, i], values[i] = proposed[i], tried[i]
            for i in range(size):
                walk[chain, step, i] = values[i]


@inner_kernel
def _colour(centre: Floats, root: Floats, white: Floats, out: Floats) -> float:
    """Fill in the values of whitened coordinates; return their squared length plus the freedom."""
    radius = float(_FREEDOM)
    for i in range(len(centre)):
        total = centre[i]
        for j in range(i + 1):
            total += root[i, j] * white[j]
        out[i] = total
        radius += white[i] ** 2
    return radius
