"""Threshold distributions to simulate, each given by its median and SD."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import stats
lazy from scipy.optimize import brentq
lazy from scipy.special import gammaincinv, ndtr, ndtri
lazy from scipy.stats import invgauss

from latentia.arrays import Floats
from latentia.errors import require, require_choice

# The paper's six (section 4.2); others that no fit assumes; and those of a linear axis.
FAMILIES = ("weibull", "lognormal", "truncated-normal", "gamma", "triangular", "uniform")
OTHER_FAMILIES = ("log-logistic", "shifted-gamma", "inverse-gaussian")
LEVEL_FAMILIES = ("normal", "logistic", "weibull")

PAPER_SHAPE = 2.5  # the Weibull's k in the paper's design and in step one of its fit

_LN2 = math.log(2)
_NARROWEST = 1e-3  # SD over median, as are the limits below
_SYMMETRIC_TRIANGLE = 1 / math.sqrt(6)
_WIDEST = {
    "shifted-gamma": (5.0, "wider distributions are not supported"),
    "truncated-normal": (1.43, "with more of it cut off it only nears an exponential distribution"),
    "triangular": (1 / (3 * math.sqrt(2) - 3), "its peak and lower end are then both at zero"),
    "uniform": (1 / math.sqrt(3), "a wider one would reach below zero"),
}
_WIDEST_OTHERWISE = (10.0, "wider distributions are not supported")


@dataclass(frozen=True)
class Distribution:
    """A distribution of positive times. A pair that the family cannot have is refused.

    Attributes
    ----------
    family
        One of `FAMILIES` or `OTHER_FAMILIES`. The shifted gamma starts at half its median.
    median, sd
        The paper's m_c and s_c.
    """

    family: str
    median: float
    sd: float

    def __post_init__(self) -> None:
        require_choice("family", self.family, FAMILIES + OTHER_FAMILIES)
        require(0 < self.median < math.inf, f"A median must be above 0, not {self.median:g}.")
        refused = f"No {self.family} distribution has median {self.median:g} and SD {self.sd:g}"
        require(
            self.sd / self.median >= _NARROWEST,
            f"{refused}: the SD must be at least {_NARROWEST:g} times the median.",
        )
        widest, reason = _WIDEST.get(self.family, _WIDEST_OTHERWISE)
        require(
            self.sd / self.median <= widest,
            f"{refused}: the SD can be at most {widest:.3g} times the median, since {reason}. "
            "Lower the SD or choose another family.",
        )

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Return `count` independent values."""
        shape, start, scale = _parameters(self.family, self.sd / self.median)
        match self.family:
            case "weibull":
                standard = rng.weibull(shape, count)
            case "lognormal":
                standard = rng.lognormal(0, shape, count)
            case "truncated-normal":
                standard = -ndtri((1 - rng.random(count)) * ndtr(-shape))
            case "gamma" | "shifted-gamma":
                standard = rng.standard_gamma(shape, count)
            case "triangular":
                standard = rng.triangular(0, shape, 1, count)
            case "log-logistic":
                standard = np.exp(rng.logistic(0, 1 / shape, count))
            case "inverse-gaussian":
                standard = rng.wald(shape, 1, count)
            case _:
                standard = rng.random(count)
        return np.maximum(self.median * (start + scale * standard), 0)

    def density(self, time: ArrayLike) -> Floats:
        """Return the probability density at these times."""
        return self._frozen().pdf(time)

    def cdf(self, time: ArrayLike) -> Floats:
        """Return the probability of a value below these times."""
        return self._frozen().cdf(time)

    def distance_to_bound(self) -> float:
        """Return that of the diffusion, with unit noise, behind an inverse Gaussian."""
        return math.sqrt(self.median * _parameters(self.family, self.sd / self.median)[2])

    def _frozen(self) -> Any:
        shape, start, scale = _parameters(self.family, self.sd / self.median)
        standard, shapes = {
            "weibull": (stats.weibull_min, [shape]),
            "lognormal": (stats.lognorm, [shape]),
            "truncated-normal": (stats.truncnorm, [shape, math.inf]),
            "gamma": (stats.gamma, [shape]),
            "triangular": (stats.triang, [shape]),
            "uniform": (stats.uniform, []),
            "log-logistic": (stats.fisk, [shape]),
            "shifted-gamma": (stats.gamma, [shape]),
            "inverse-gaussian": (stats.invgauss, [shape]),
        }[self.family]
        return standard(*shapes, loc=self.median * start, scale=self.median * scale)


@dataclass(frozen=True)
class LevelDistribution:
    """A distribution on a linear axis. `weibull` takes levels as logarithms, as decibels are."""

    family: str
    median: float
    sd: float

    def __post_init__(self) -> None:
        require_choice("family on a linear axis", self.family, LEVEL_FAMILIES)
        require(
            math.isfinite(self.median) and 0 < self.sd < math.inf,
            "Give a finite median, and an SD above 0.",
        )

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Return `count` independent values."""
        if self.family == "normal":
            return rng.normal(self.median, self.sd, count)
        if self.family == "logistic":
            return rng.logistic(self.median, self.sd * math.sqrt(3) / math.pi, count)
        standard = np.log(rng.standard_exponential(count) / _LN2)
        return self.median + self.sd * math.sqrt(6) / math.pi * standard


def weibull_relative_sd(shape: float) -> float:
    """Return the SD over the median of a Weibull distribution with shape k (equation 25)."""
    log_mean = math.lgamma(1 + 1 / shape)
    excess = math.expm1(math.lgamma(1 + 2 / shape) - 2 * log_mean)
    return math.exp(log_mean) * math.sqrt(excess) / _LN2 ** (1 / shape)


@lru_cache(maxsize=256)
def _parameters(family: str, sd: float) -> tuple[float, float, float]:
    """Return the shape, location and scale that give a median of 1 and this SD."""
    if family == "uniform":
        return math.nan, 1 - math.sqrt(3) * sd, 2 * math.sqrt(3) * sd
    if family == "lognormal":
        return math.sqrt(math.log((1 + math.sqrt(1 + 4 * sd**2)) / 2)), 0, 1
    if family == "triangular" and sd <= _SYMMETRIC_TRIANGLE:
        return 0.5, 1 - math.sqrt(6) * sd, 2 * math.sqrt(6) * sd

    if family == "shifted-gamma":
        shape, _, scale = _parameters("gamma", 2 * sd)
        return shape, 0.5, scale / 2

    moments, lowest, highest = _SOLVED[family]
    shape = brentq(lambda s: moments(s)[1] / moments(s)[0] - sd, lowest, highest, xtol=1e-14)
    scale = 1 / moments(shape)[0]
    return shape, -shape * scale if family == "truncated-normal" else 0, scale


def _weibull(shape: float) -> tuple[float, float]:
    median = _LN2 ** (1 / shape)
    return median, median * weibull_relative_sd(shape)


def _truncated_normal(cut: float) -> tuple[float, float]:
    """Equations 41 and 42, measured from the cut (the paper's alpha)."""
    kept = ndtr(-cut)
    hazard = math.exp(-(cut**2) / 2) / math.sqrt(2 * math.pi) / kept
    return -ndtri(kept / 2) - cut, math.sqrt(1 + cut * hazard - hazard**2)


def _gamma(shape: float) -> tuple[float, float]:
    """Equations 48 and 49; the median inverts at half of Gamma(k), which 48 misprints."""
    return gammaincinv(shape, 0.5), math.sqrt(shape)


def _triangular(peak: float) -> tuple[float, float]:
    """Equations 54 and 55, from 0 to 1."""
    return 1 - math.sqrt((1 - peak) / 2), math.sqrt((1 + peak**2 - peak) / 18)


def _log_logistic(shape: float) -> tuple[float, float]:
    angle = math.pi / shape
    return 1.0, math.sqrt(2 * angle / math.sin(2 * angle) - (angle / math.sin(angle)) ** 2)


def _inverse_gaussian(mean: float) -> tuple[float, float]:
    return float(invgauss.median(mean)), mean**1.5


# The median and SD at unit scale as a function of the shape, and the shapes to search.
_SOLVED: dict[str, tuple[Callable[[float], tuple[float, float]], float, float]] = {
    "weibull": (_weibull, 0.3, 1e4),
    "truncated-normal": (_truncated_normal, -2e3, 20),
    "gamma": (_gamma, 0.1, 1e7),
    "log-logistic": (_log_logistic, 2.0001, 1e4),
    "inverse-gaussian": (_inverse_gaussian, 5e-7, 50),
    "triangular": (_triangular, -1e-9, 0.5 + 1e-9),
}
