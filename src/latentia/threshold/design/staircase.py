"""Transformed up-down staircases (Levitt 1971)."""

import math
from collections.abc import Sequence

import numpy as np

from latentia.errors import require, require_count
from latentia.results import Estimate
from latentia.threshold.design.levels import LevelSession
from latentia.threshold.model.parameters import Assumptions, guess_rate_of


class Staircase(LevelSession):
    """An up-down rule: ask for `next_level()`, show it, and `record` what happened.

    It settles where a step down is as likely as one up: at 70.7% yes or correct for `down=2`, and
    79.4% for `down=3`. Each step starts from the level really shown.

    Parameters
    ----------
    lowest, highest
        No proposal leaves this range.
    start
        The first level; by default the easiest.
    step
        Its size, or one for each reversal so far, the last of which stays. On the log axis it is a
        factor, such as 1.26.
    down, up
        The yeses in a row that make the task harder, and the noes in a row that make it easier.
    reversals
        `finished` turns true after this many.
    alternatives, axis, falling, catch_rate, seed
        As in `LevelDesign`.
    """

    def __init__(
        self,
        lowest: float,
        highest: float,
        *,
        step: float | Sequence[float],
        start: float | None = None,
        down: int = 2,
        up: int = 1,
        reversals: int | None = None,
        alternatives: int | None = None,
        axis: str = "linear",
        falling: bool = False,
        catch_rate: float = 0.0,
        seed: int | None = None,
    ) -> None:
        guess_rate = guess_rate_of(alternatives, None, None)
        known = Assumptions(guess_rate=guess_rate, axis=axis, alternatives=alternatives)
        super().__init__(lowest, highest, known, seed, catch_rate)
        self._steps = np.ravel(step).astype(float).tolist()
        least = 1 if axis == "log" else 0
        require(
            self._steps and all(least < size < math.inf for size in self._steps),
            f"A step must be above {least}"
            + ", since on the log axis it is a factor" * least
            + ".",
        )
        for what, count in (
            ("number down", down),
            ("number up", up),
            ("number of reversals", reversals or 1),
        ):
            require_count(what, count, 1000)
        self._next = float((lowest if falling else highest) if start is None else start)
        require(
            lowest <= self._next <= highest and math.isfinite(self._next),
            "start must be a level from lowest to highest.",
        )
        self._needed, self._easier = {True: down, False: up}, -1 if falling else 1
        self._most_reversals, self._streak = reversals, (True, 0)
        self._last_move: bool | None = None
        self.reversals: list[float] = []

    @property
    def finished(self) -> bool:
        """Whether there have been `reversals` reversals."""
        return len(self.reversals) >= (self._most_reversals or math.inf)

    def estimate(self) -> dict[str, Estimate]:
        """Return the fit's estimates, and the customary `reversal_mean`.

        That is the mean of the last even number of reversals, without the first two or any
        before the step took its last size. On the log axis it is a geometric mean.
        """
        settled = self.reversals[max(2, len(self._steps) - 1) :]
        used, link = settled[len(settled) % 2 :], self._known.link(0)
        mean = Estimate("reversal_mean", note="too few reversals")
        if used:
            mean = Estimate(
                mean.quantity, float(link.bounded(link.unbounded(used).mean())), n=len(used)
            )
        return super().estimate() | {mean.quantity: mean}

    def _level(self) -> float:
        return self._next

    def _learn(self, level: float, response: bool) -> None:
        count = 1 + self._streak[1] * (self._streak[0] == response)
        self._streak = response, count % self._needed[response]
        if count == self._needed[response]:
            if self._last_move not in (None, response):
                self.reversals.append(level)
            self._last_move = response
            size = self._steps[min(len(self.reversals), len(self._steps) - 1)]
            way = -self._easier if response else self._easier
            level = level * size**way if self.axis == "log" else level + size * way
        self._next = min(max(float(f"{level:.12g}"), self.lowest), self.highest)
