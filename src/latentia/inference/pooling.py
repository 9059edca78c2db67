"""Combining people's estimates into one for the population that they come from."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_RELATIVE_SDS = np.geomspace(1e-3, 1e6, 450)


class Pooled(NamedTuple):
    """A population mean with its 95% interval, and the SD of the true values between people."""

    mean: float
    low: float
    high: float
    between_sd: float


def population(values: ArrayLike, errors: ArrayLike) -> Pooled:
    """Return the random-effects mean of two or more estimates with these standard errors.

    The SD between people is integrated out under its reference prior, because plugging in an
    estimate of it gives intervals that are too short when errors differ. With errors of zero this
    is the ordinary t interval of a mean.
    """
    from scipy.special import ndtr

    y, variances = np.asarray(values, float), np.asarray(errors, float) ** 2
    scale = math.sqrt(y.var() + variances.min()) or 1e-100
    between = scale * _RELATIVE_SDS
    weights = 1 / (variances / scale**2 + _RELATIVE_SDS[:, None] ** 2)
    total = weights.sum(axis=1)
    means, errors_of_mean = weights @ y / total, scale / np.sqrt(total)
    scatter = (weights * ((y - means[:, None]) / scale) ** 2).sum(axis=1)
    log_mass = (np.log(weights).sum(axis=1) - np.log(total) - scatter) / 2
    log_mass += np.log((weights**2).sum(axis=1)) / 2 + 2 * np.log(_RELATIVE_SDS)
    mass = np.exp(log_mass - log_mass.max())
    mass /= mass.sum()

    mean = float(mass @ means)
    margins = (mass @ errors_of_mean**-1) ** -1 * np.geomspace(1, 100, 200)[:, None]
    inside = ndtr((mean + margins - means) / errors_of_mean)
    inside -= ndtr((mean - margins - means) / errors_of_mean)
    margin = float(np.interp(0.95, inside @ mass, margins[:, 0]))
    typical = float(np.interp(0.5, np.cumsum(mass) - mass / 2, between))
    return Pooled(mean, mean - margin, mean + margin, typical)
