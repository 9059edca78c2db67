"""The model's parameters: their names, which of them are free, and their scales."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from latentia.arrays import Floats, Integers
from latentia.errors import require, require_count
from latentia.inference.compiled import inner_kernel
from latentia.inference.priors import LINEAR, LOG, LOGIT, Link, Prior, Priors
from latentia.threshold.model.curves import ADDITIVE, SHAPE_TERMS, curve

# Columns of a row of parameters. Those of the curve's shape follow.
MEDIAN, WIDTH, GUESS, LAPSE, STRAY = range(5)
REACTION, SPREAD, SKEW, CORRELATION, DISPERSION, SHAPE = range(5, 11)
NAMES = (
    "threshold_median",
    "threshold_width",
    "guess_rate",
    "lapse_rate",
    "stray_rate",
    "reaction_median",
    "reaction_spread",
    "reaction_skew",
    "reaction_correlation",
    "overdispersion",
    *(f"threshold_shape_{term + 1}" for term in range(SHAPE_TERMS)),
)
COLUMNS = len(NAMES)

CONSTANT_SPREAD = 3e-4  # no spread at all would leave the density without corners
_HIGHEST_RATE = 0.5


@dataclass(frozen=True)
class Assumptions:
    """What is taken as known. A rate of None is estimated, and `prior` replaces default priors."""

    curve: str | None = None
    constant_reaction: bool = False
    guess_rate: float | None = None
    lapse_rate: float | None = None
    overdispersion: bool = True
    axis: str = "duration"
    prior: Priors | None = None
    alternatives: int | None = None

    @property
    def forced_choice(self) -> bool:
        """Whether it was declared, or a known guess rate is too high to come from false alarms."""
        return (self.alternatives or 1) > 1 or (self.guess_rate or 0) >= 0.2

    def prior_of(self, name: str) -> Prior | None:
        """Return the user's prior of a parameter, if there is one."""
        return self.prior.get(name) if self.prior else None

    def curve_for(self, timed: bool) -> str:
        """Return the chosen curve, or else the usual one for such data."""
        if self.curve or timed:
            return self.curve or "flexible"
        return "normal" if self.axis == "linear" and not self.forced_choice else "weibull"

    def link(self, column: int) -> Link:
        """Return the scale on which a parameter is sampled and has its prior."""
        if column == MEDIAN:
            return LINEAR if self.axis == "linear" else LOG
        if column in (GUESS, LAPSE, STRAY):
            known = (self.guess_rate or 0) if column == LAPSE else 0
            return Link(0.0, min(_HIGHEST_RATE, 0.8 * (1 - known)))
        if column in (SKEW, CORRELATION):
            return Link(-1.0, 1.0)
        return LOGIT if column == DISPERSION else LINEAR if column >= SHAPE else LOG


def guess_rate_of(
    alternatives: int | None, guess_rate: float | None, lapse_rate: float | None
) -> float | None:
    """Check a user's known rates, and return the guess rate: their own, or the chance level."""
    if alternatives is not None:
        require_count("number of alternatives", alternatives, 1000)
        require(
            alternatives == 1 or guess_rate is None, "Give alternatives or guess_rate, not both."
        )
        guess_rate = guess_rate if alternatives == 1 else 1 / alternatives
    guess, lapse = guess_rate or 0.0, lapse_rate or 0.0
    require(
        0 <= guess < 0.9 and 0 <= lapse < 0.5 and guess + lapse < 0.9,
        "guess_rate and lapse_rate are shares of trials, such as 0.5 and 0.02.",
    )
    return guess_rate


class Form(NamedTuple):
    """A `Parametrisation` as kernels take it.

    Attributes
    ----------
    free, lows, highs
        The columns that are estimated, and the ends of their links.
    fixed
        A row of parameters, which gives the values of the others.
    """

    free: Integers
    lows: Floats
    highs: Floats
    fixed: Floats
    gaps: Floats
    bends: Floats
    geometry: int


@dataclass(frozen=True, eq=False)
class Parametrisation:
    """How rows of unbounded values, one for each free parameter, describe a person.

    The model measures the stimulus from `origin` and in `unit`s, which come from the data, so
    nothing depends on the user's unit.
    """

    assumptions: Assumptions
    timed: bool
    blocked: bool
    origin: float
    unit: float

    @cached_property
    def form(self) -> Form:
        known = self.assumptions
        shape = curve(known.curve_for(self.timed), known.axis)
        free = np.arange(COLUMNS) < SHAPE + len(shape.bends)
        free[GUESS], free[LAPSE] = known.guess_rate is None, known.lapse_rate is None
        free[[STRAY, REACTION]] = self.timed
        free[[SPREAD, SKEW, CORRELATION]] = self.timed and not known.constant_reaction
        free[DISPERSION] = self.blocked
        columns = np.flatnonzero(free)
        lows, highs = np.array([known.link(column) for column in columns.tolist()]).T.copy()
        fixed = np.zeros(COLUMNS)
        fixed[[GUESS, LAPSE, SPREAD]] = (
            known.guess_rate or 0,
            known.lapse_rate or 0,
            CONSTANT_SPREAD,
        )
        return Form(columns, lows, highs, fixed, *shape)

    @property
    def names(self) -> list[str]:
        """The names of the free parameters."""
        return [NAMES[column] for column in self.form.free]

    def scaled(self, lengths: ArrayLike) -> Floats:
        """Convert to the model's unit, rounding away the digits that depend on the user's."""
        return np.round((np.asarray(lengths) - self.origin) / self.unit, 8)

    def unscaled(self, lengths: Floats) -> Floats:
        """Convert back to the user's unit."""
        return self.origin + self.unit * lengths

    def to_users_unit(self) -> tuple[Floats, Floats]:
        """Return the offset and factor that take each unbounded value to the user's unit."""
        offset, factor = np.zeros(COLUMNS), np.ones(COLUMNS)
        if self.form.geometry == ADDITIVE:
            offset[MEDIAN], factor[MEDIAN] = self.origin, self.unit
            offset[WIDTH] = math.log(self.unit)
        else:
            offset[[MEDIAN, REACTION]] = math.log(self.unit)
        return offset[self.form.free], factor[self.form.free]


@inner_kernel
def fill_parameters(form: Form, values: Floats, out: Floats) -> None:
    """Turn unbounded values into a whole row of parameters, as `Link.bounded` would."""
    for column in range(COLUMNS):
        out[column] = form.fixed[column]
    for i in range(len(values)):
        low, high = form.lows[i], form.highs[i]
        if math.isinf(low):
            value = values[i]
        elif math.isinf(high):
            value = math.exp(min(max(values[i], -25.0), 25.0))
        else:
            value = low + (high - low) / (1 + math.exp(-min(max(values[i], -15.0), 15.0)))
        out[form.free[i]] = value
    out[SPREAD] = max(out[SPREAD], CONSTANT_SPREAD)
