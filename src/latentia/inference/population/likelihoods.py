"""What the population model asks of a paradigm, and the normal approximations that guide it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from latentia.arrays import Floats, Integers, Mask


class Quadratic(NamedTuple):
    """Each cell's log likelihood as about linear·x − x·precision·x / 2, which may have no peak."""

    linear: Floats
    precision: Floats

    @classmethod
    def about(cls, values: Floats, gradient: Floats, precision: Floats) -> Quadratic:
        """Return the quadratics that have this gradient at `values`."""
        return cls(gradient + np.einsum("cij,cj->ci", precision, values), precision)


class Likelihood(Protocol):
    """The likelihood of every cell's data, as a function of that cell's unbounded parameters."""

    def log_likelihoods(
        self, values: Floats, gradients: Floats | None = None, among: Mask | None = None
    ) -> Floats:
        """Take values by chain, cell and parameter; return a log likelihood by chain and cell.

        If `gradients` is given, fill it in. They need not be exact, as they only guide proposals.
        If `among` is given, only those cells count, and the others may get any finite value.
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


def refitted(
    quadratic: Quadratic, values: Floats, gradients: Floats, alike: Sequence[Integers]
) -> Quadratic:
    """Fit each cell's quadratic to the gradients met; both run by visit, cell and parameter.

    `alike` lists the cells of each condition.
    """
    count, _, size = values.shape
    centre, slope = values.mean(axis=0), gradients.mean(axis=0)
    deviations, changes = (
        (x - mean).transpose(1, 0, 2) for x, mean in ((values, centre), (gradients, slope))
    )
    covariance = deviations.mT @ deviations / count
    root = np.linalg.cholesky(covariance * (1 + 1e-6 * np.eye(size)) + 1e-16 * np.eye(size))
    whitening = np.linalg.inv(root)
    # In each cell's whitened coordinates; the old quadratic counts as one visit for each parameter.
    total = size * root.mT @ quadratic.precision @ root - whitening @ deviations.mT @ changes @ root
    fitted = (total + total.mT) / (2 * (count + size))
    raw, precision = (whitening.mT @ each @ whitening for each in (fitted, _power(fitted, 1)))
    # One person's log likelihood often bends the wrong way where it says little. Proposals cannot
    # follow such bends, but cutting them off stiffens the study's sum, so that is restored.
    for cells in alike:
        common = np.linalg.cholesky((root[cells] @ root[cells].mT).mean(axis=0))
        wanted, found = (
            _power(common.T @ each[cells].sum(axis=0) @ common, 1) + 0.01 * np.eye(size)
            for each in (raw, precision)
        )
        inverse_root = _power(found, -0.5)
        shrink = (
            inverse_root @ _power(inverse_root @ wanted @ inverse_root, 0.5) @ _power(found, 0.5)
        )
        shrink = common @ shrink @ np.linalg.inv(common)
        precision[cells] = shrink.T @ precision[cells] @ shrink
    return Quadratic.about(centre, slope, precision)


def _power(symmetric: Floats, exponent: float) -> Floats:
    """Raise matrices to a power, with negative eigenvalues taken as all but 0."""
    sizes, axes = np.linalg.eigh(symmetric)
    return (axes * sizes.clip(1e-12)[..., None, :] ** exponent) @ axes.mT
