"""When the chains have run long enough, judged by the rows that would be reported."""

import math
from collections.abc import Collection
from functools import cached_property

from latentia.inference.convergence import Convergence, worst
from latentia.inference.population.fixed_effects import FixedEffects
from latentia.inference.population.run import Run
from latentia.inference.population.summaries import USABLE, Rows, Summaries

# Of every contrast and effect, and of the main typical values.
WANTED = Convergence(r_hat=1.02, ess=400)

_WANTED_OF_PEOPLE = 1.1  # R-hat
_WORTH_WAITING = 3  # times as long, for a minor quantity's effect to go from usable to wanted


class Tables:
    """The rows of a run as it stands. The costly ones are made only once the others will do."""

    def __init__(
        self, summaries: Summaries, fixed: FixedEffects, run: Run, minor: Collection[str]
    ) -> None:
        self._summaries, self._run, self._minor = summaries, run, minor
        self._typical, self.contrasts, self.effects = map(
            summaries.compared, (fixed.typical_values(), fixed.contrasts(), fixed.effects())
        )

    @cached_property
    def population(self) -> Rows:
        """Each condition's typical values, and the SDs between people."""
        return self._summaries.population(self._run.sds())

    @cached_property
    def people(self) -> Rows:
        """Each cell's estimates."""
        return self._summaries.people(self._run.cells(), self.population)

    @property
    def convergence(self) -> Convergence:
        """The worst among all typical values, contrasts and effects."""
        return _worst(self._typical + self.contrasts + self.effects)

    @property
    def usable(self) -> bool:
        """Whether anything may be reported."""
        return max(_shortfall(self.convergence, USABLE), self._of_sds()) <= 1

    def shortfall(self, wait_for_people: bool) -> float:
        """Return about how many times as long the chains must run."""
        compared = self.contrasts + self.effects
        main = _shortfall(_worst(self._typical + compared, self._minor), WANTED)
        # A rate that trades against a tail can be far slower than the rest.
        minor = _shortfall(_worst(compared), WANTED)
        needed = max(
            main, _shortfall(self.convergence, USABLE), minor if minor <= _WORTH_WAITING else 0
        )
        if needed <= 1:
            needed = self._of_sds()
        if needed <= 1 and wait_for_people:
            r_hats = (row.r_hat for _, own in self.people for row in own if row.r_hat > 1)
            needed = (max(r_hats, default=1) - 1) / (_WANTED_OF_PEOPLE - 1)
        return needed

    def _of_sds(self) -> float:
        # An SD of zero gets slower with every person added, so minor ones are not waited for.
        minor = [f"{name}_between_sd" for name in self._minor]
        return _shortfall(_worst(self.population, minor), USABLE)


def _worst(rows: Rows, but: Collection[str] = ()) -> Convergence:
    judged = (r for _, own in rows for r in own if not math.isnan(r.ess) and r.quantity not in but)
    checks = [Convergence(row.r_hat, row.ess) for row in judged]
    return worst(checks or [Convergence(1.0, math.inf)])


def _shortfall(reached: Convergence, wanted: Convergence) -> float:
    return max((reached.r_hat - 1) / (wanted.r_hat - 1), wanted.ess / reached.ess)
