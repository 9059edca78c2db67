"""What the population model asks of a paradigm, and the normal approximations that guide it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from latentia.arrays import Floats


class Quadratic(NamedTuple):
    """Each cell's log likelihood as about linear·x − x·precision·x / 2, which may have no peak."""

    linear: Floats
    precision: Floats

    @classmethod
    def about(cls, values: Floats, gradient: Floats, precision: Floats) -> "Quadratic":
        """Return the quadratics that have this gradient at `values`."""
        return cls(gradient + np.einsum("cij,cj->ci", precision, values), precision)


class Likelihood(Protocol):
    """The likelihood of every cell's data, as a function of that cell's unbounded parameters."""

    def log_likelihoods(self, values: Floats, gradients: Floats | None = None) -> Floats:
        """Take values by chain, cell and parameter; return a log likelihood by chain and cell.

        If `gradients` is given, fill it in. They need not be exact, as they only guide proposals.
        """
        ...

    def approximation(self) -> tuple[Floats, Quadratic]:
        """Return plausible values for each cell, and rough quadratics. They affect only speed."""
        ...


@dataclass(frozen=True, eq=False)
class NormalLikelihood:
    """Each cell's estimates on their links' scales, with their covariance matrix.

    An estimate that is NaN, or whose variance is not finite, says nothing about its parameter.
    """

    estimates: Floats
    covariances: Floats

    def approximation(self) -> tuple[Floats, Quadratic]:
        variances = np.einsum("cii->ci", self.covariances)
        known = np.isfinite(self.estimates) & np.isfinite(variances)
        pairs, identity = known[:, :, None] & known[:, None], np.eye(known.shape[1])
        # An error of exactly zero would leave the sampler no room to move.
        floor = identity * (1e-10 + 1e-8 * np.where(known, variances, 0)[:, None])
        precision = np.linalg.inv(np.where(pairs, self.covariances, identity) + floor) * pairs
        typical = np.where(known, self.estimates, 0).sum(0) / np.maximum(known.sum(0), 1)
        values = np.where(known, self.estimates, typical)
        return values, Quadratic.about(values, np.zeros_like(values), precision)


def refitted(quadratic: Quadratic, values: Floats, gradients: Floats) -> Quadratic:
    """Fit each cell's quadratic to the gradients met; both run by visit, cell and parameter."""
    count, _, size = values.shape
    centre, slope = values.mean(axis=0), gradients.mean(axis=0)
    deviations, changes = (
        (values - centre).transpose(1, 0, 2),
        (gradients - slope).transpose(1, 0, 2),
    )
    # In each cell's whitened coordinates; the old quadratic counts as one visit for each parameter.
    covariance = deviations.mT @ deviations / count
    root = np.linalg.cholesky(covariance * (1 + 1e-6 * np.eye(size)) + 1e-16 * np.eye(size))
    whitening = np.linalg.inv(root)
    total = size * root.mT @ quadratic.precision @ root - whitening @ deviations.mT @ changes @ root
    sizes, axes = np.linalg.eigh((total + total.mT) / (2 * (count + size)))
    axes = whitening.mT @ axes
    return Quadratic.about(centre, slope, (axes * sizes.clip(0)[:, None]) @ axes.mT)
