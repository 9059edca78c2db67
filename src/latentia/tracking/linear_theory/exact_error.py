"""A linear model's expected error on given series of steps, without the thesis's approximations.

The closed forms assume independent flashes and a memory much shorter than a sub-problem. Here the
mean and variance of the response are summed flash by flash, so neither is needed.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
lazy from scipy.optimize import minimize_scalar

from latentia.errors import LimitError
from latentia.tracking.linear_theory.closed_forms import Constants, Geometric, LinearModel, Window
from latentia.tracking.sequences.problems import (
    START,
    Hazard,
    Problem,
    Steps,
    draw_flashes,
    populations,
)

MOST_FLASHES = 1_000_000
# Robinson's problems differ only in their order, so far fewer flashes average that out.
_FLASHES = {Problem: 50_000, Hazard: 400_000}
_MOST_RUNS = 4000
_NEGLIGIBLE = 1e-4  # of a step, left in the response


class Expectation:
    """Series drawn from one design, on which any linear model can be evaluated."""

    def __init__(self, design: Problem | Hazard, flashes: str, block: int, seed: int) -> None:
        if design.trials > MOST_FLASHES:
            raise LimitError(
                f"A run of this design has {design.trials:,.0f} flashes, and theory takes at most "
                f"{MOST_FLASHES:,}. Use fewer levels or shorter runs."
            )
        rng = np.random.default_rng(seed)
        count = min(math.ceil(_FLASHES[type(design)] / design.trials), _MOST_RUNS)
        self.series: list[Steps] = [design.draw(rng) for _ in range(count)]
        sizes = np.array([steps.length.sum() for steps in self.series])
        remaining = sizes[:, None] - np.arange(sizes.max())  # in the run, counting this flash
        self._shown = remaining > 0
        self._remaining = remaining[self._shown]

        steps = Steps(*map(np.concatenate, zip(*self.series, strict=True)))
        self._truth = expected = np.repeat(steps.probability, steps.length)
        self._first = self._size = np.zeros(0, np.int64)
        if flashes != "independent":
            population = populations(steps, flashes, block)
            self._size = np.bincount(population)
            self._first = self._size.cumsum() - self._size
            ones = np.bincount(population, draw_flashes(steps, flashes, rng, block))
            expected = (ones / self._size)[population]
        self._variance = expected * (1 - expected)
        laid_out = np.zeros(self._shown.shape)
        laid_out[self._shown] = expected - START
        self._padded = next_fast_len(2 * int(sizes.max()), real=True)
        self._spectrum = rfft(laid_out, self._padded)

    def constants(self) -> Constants:
        """Return k and v as they came out in these series, for one run."""
        before = np.concatenate([np.append(START, s.probability[:-1]) for s in self.series])
        after = np.concatenate([steps.probability for steps in self.series])
        total = Constants.of_steps(before, after, len(self._truth))
        runs = len(self.series)
        return total._replace(steps=total.steps / runs, flashes=total.flashes / runs)

    def mse(self, model: LinearModel) -> float:
        """Return the mean over flashes of the expected squared error; each run starts at 0.5."""
        longest = self._shown.shape[1]
        left = model.left(np.arange(longest + 1.0))
        weights = -np.diff(left)
        response = irfft(self._spectrum * rfft(weights, self._padded), self._padded)
        bias = START + response[:, :longest][self._shown] - self._truth
        squared = np.append(0, np.cumsum(weights**2))
        total = bias @ bias + self._variance @ squared[self._remaining]

        # Two flashes of one population have covariance -p(1 - p) / (size - 1): Appendix C.
        for size in np.unique(self._size[self._size > 1]):
            first = self._first[self._size == size]
            flash = np.arange(1, min(longest, size + math.ceil(model.time_to(_NEGLIGIBLE))) + 1)
            since_end = np.maximum(flash - size, 0)
            pairs = (left[since_end] - left[flash]) ** 2 - (squared[flash] - squared[since_end])
            summed = pairs.cumsum()[np.minimum(self._remaining[first], len(flash)) - 1]
            total -= self._variance[first] @ summed / (size - 1)
        return max(0.0, float(total)) / len(self._truth)

    def best_geometric(self) -> Geometric:
        """Return the geometric model of least expected error."""
        memory = self._best_memory(Geometric.like_window, 1e-3)
        return Geometric.like_window(memory)

    def best_window(self) -> Window:
        """Return the whole-numbered window of least expected error."""
        size = self._best_memory(Window, 1e-2)
        near = range(max(1, round(size) - 1), round(size) + 2)
        return min(map(Window, near), key=self.mse)

    def _best_memory(self, model: Callable[[float], LinearModel], tolerance: float) -> float:
        # With short sub-problems the error can have a second minimum, so scan before refining.
        scan = np.linspace(0, math.log(10 * max(self._shown.shape[1], 100)), 12)
        best = int(np.argmin([self.mse(model(math.exp(x))) for x in scan]))
        found = minimize_scalar(
            lambda x: self.mse(model(math.exp(x))),
            bounds=(scan[max(best - 1, 0)], scan[min(best + 1, len(scan) - 1)]),
            options={"xatol": tolerance},
        )
        return math.exp(found.x)
