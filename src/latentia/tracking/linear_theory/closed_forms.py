"""Closed forms for Robinson's two linear models (Chapter IV and Appendix C)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.tracking.sequences.problems import Problem


class Constants(NamedTuple):
    """What equations 4.29 and 4.47 need to know of a problem."""

    steps: float  # S
    flashes: float  # T
    change: float  # k, the sum of squared steps over T
    variance: float  # v, the mean of p(1 - p) over sub-problems
    mean_step: float
    rms_step: float

    @classmethod
    def of(cls, problems: Sequence[Problem]) -> Constants:
        """Return the constants of one problem, or of several taken together."""
        before, after = np.hstack([problem.transitions() for problem in problems])
        return cls.of_steps(before, after, sum(problem.trials for problem in problems))

    @classmethod
    def of_steps(cls, before: Floats, after: Floats, flashes: float) -> Constants:
        """Return the constants of any steps, which last `flashes` in all."""
        step = np.abs(after - before)
        return cls(
            len(step),
            flashes,
            float(step @ step / flashes),
            float(np.mean(after * (1 - after))),
            float(step.mean()),
            math.sqrt(np.mean(step**2)),
        )


class LinearModel(ABC):
    """A response that is a fixed weighted sum of the flashes so far (4.1)."""

    name: ClassVar[str]
    parameter: ClassVar[str]

    @property
    @abstractmethod
    def value(self) -> float:
        """The value of the model's one parameter."""

    @property
    @abstractmethod
    def noise(self) -> float:
        """The sum of squared weights, W: the share of a flash's variance left in the response."""

    @property
    @abstractmethod
    def transient(self) -> float:
        """The summed squared error of the mean response after a step of 1, B."""

    @abstractmethod
    def left(self, flashes: Floats) -> Floats:
        """Return the share of a step that the mean response has yet to cover (4.10, 4.33)."""

    @abstractmethod
    def time_to(self, left: float) -> float:
        """Return the real-valued number of flashes after which the share `left` remains."""

    @abstractmethod
    def transient_after(self, left: float) -> float:
        """Return B for what remains, taken as a step of 1, once the share `left` remains."""

    @abstractmethod
    def step_mse(self, step: float, old: float, new: float, length: float) -> float:
        """Return the mean squared error over one sub-problem (4.23, 4.41).

        `old` and `new` are the variance of a flash before and after the step.
        """

    def mse(self, problem: Constants) -> float:
        """Return the mean squared error over a problem of independent flashes (4.29, 4.47)."""
        return problem.change * self.transient + problem.variance * self.noise

    def finite_noise(self, population: float) -> float:
        """Return W for flashes drawn without replacement from one population (Appendix C)."""
        return (population * self.noise - 1) / (population - 1)


@dataclass(frozen=True)
class Geometric(LinearModel):
    """Weights that fall by `ratio` (r) with each flash; the delta rule with rate 1 - r."""

    name = "geometric"
    parameter = "ratio"

    ratio: float

    @classmethod
    def best(cls, problem: Constants) -> Geometric:
        """Return the model of least mean squared error (4.31)."""
        if problem.variance == 0:
            return cls(0.0)
        x = 1 + problem.change / (2 * problem.variance)
        return cls(x - math.sqrt(x * x - 1))

    @classmethod
    def like_window(cls, size: float) -> Geometric:
        """Return the model that is as noisy as a window of this size."""
        return cls((size - 1) / (size + 1))

    @property
    def value(self) -> float:
        return self.ratio

    @property
    def noise(self) -> float:
        return (1 - self.ratio) / (1 + self.ratio)

    @property
    def transient(self) -> float:
        return self.ratio**2 / (1 - self.ratio**2)

    def left(self, flashes: Floats) -> Floats:
        return self.ratio**flashes

    def time_to(self, left: float) -> float:
        return math.log(left) / math.log(self.ratio) if self.ratio else 0.0

    def transient_after(self, left: float) -> float:
        return self.transient

    def step_mse(self, step: float, old: float, new: float, length: float) -> float:
        share = self.transient / length
        return step**2 * share + self.noise * (new - share * (new - old))


@dataclass(frozen=True)
class Window(LinearModel):
    """The mean of the last `size` (N) flashes: Robinson's constant weighting."""

    name = "window"
    parameter = "window"

    size: float

    @classmethod
    def best(cls, problem: Constants) -> Window:
        """Return the model of least mean squared error (4.49); its size need not be whole."""
        return cls(max(1.0, math.sqrt(3 * problem.variance / problem.change + 0.5)))

    @property
    def value(self) -> float:
        return float(self.size)

    @property
    def noise(self) -> float:
        return 1 / self.size

    @property
    def transient(self) -> float:
        return (self.size - 1) * (2 * self.size - 1) / (6 * self.size)  # N/3 - 1/2 + 1/6N

    def left(self, flashes: Floats) -> Floats:
        return np.maximum(0, 1 - flashes / self.size)

    def time_to(self, left: float) -> float:
        return self.size * (1 - left)

    def transient_after(self, left: float) -> float:
        return Window(max(1.0, self.size * left)).transient

    def step_mse(self, step: float, old: float, new: float, length: float) -> float:
        change = (1 - self.size) * (new - old) / (2 * self.size)
        return (step**2 * self.transient + change) / length + new / self.size


def step_response(
    model: LinearModel, step: float, length: float, variance: float, band: float
) -> dict[str, float]:
    """Return a row of Table II, with NaN for what the formulas cannot give.

    Detection and convergence are the times at which the mean response crosses, not the mean of
    the times at which a noisy one does.
    """
    detection = model.time_to(1 - band / step) if step > band else math.nan
    convergence = model.time_to(band / step) if step > band else math.nan
    tail = math.nan
    if convergence < length - 1:
        tail = band**2 * model.transient_after(band / step) / (length - convergence)
    finite = model.finite_noise(length) if length * model.noise >= 1 and length > 1 else math.nan
    return {
        "detection": detection,
        "convergence": convergence,
        "step_rmse": math.sqrt(model.step_mse(step, variance, variance, length)),
        "rmse_converged": math.sqrt(variance * model.noise + tail),
        "rmse_converged_finite": math.sqrt(variance * finite + tail),
    }
