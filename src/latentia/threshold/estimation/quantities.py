"""Which quantities a fit reports, and their draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from latentia.arrays import Floats
from latentia.errors import require
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.model.posterior import Posterior

OF_TIMES = ("reaction_median", "reaction_sd", "reaction_correlation")
OF_WIDTH = ("threshold_sd", "jnd", "slope", "weber_fraction")


@dataclass(frozen=True)
class Questions:
    """What is asked besides the usual quantities; `threshold.fit` describes each."""

    percentiles: tuple[float, ...] = ()
    correct: tuple[float, ...] = ()
    standard: float | None = None

    @classmethod
    def checked(
        cls, percentiles: Sequence[float], correct: Sequence[float], standard: float | None
    ) -> Questions:
        """Take a user's values, or refuse them."""
        lists = [
            tuple(dict.fromkeys(np.ravel(p).astype(float).tolist())) for p in (percentiles, correct)
        ]
        for name, percents in zip(("percentiles", "correct"), lists, strict=True):
            require(
                all(1 <= p <= 99 for p in percents),
                f"{name} takes percentages from 1 to 99, such as 75.",
            )
        require(
            standard is None or 0 < abs(standard) < math.inf, "standard is a level other than 0."
        )
        return cls(lists[0], lists[1], standard)

    @property
    def points(self) -> list[str]:
        """The names of the further points on the curve."""
        percentiles = [f"threshold_p{percent:g}" for percent in self.percentiles]
        return percentiles + [f"threshold_at_{percent:g}" for percent in self.correct]

    def names(self, known: Assumptions, timed: bool, blocked: bool) -> list[str]:
        """Return every quantity's name, in the order of the table."""
        middle = (
            ["reaction_median", "reaction_sd"] if known.axis == "duration" else ["jnd", "slope"]
        )
        return [
            *("threshold_median", "threshold_sd", *middle, "lapse_rate", "guess_rate"),
            *["reaction_correlation"] * (timed and not known.constant_reaction),
            *["overdispersion"] * blocked,
            *["weber_fraction"] * (self.standard is not None),
            *self.points,
        ]

    def draws(self, posterior: Posterior) -> dict[str, Floats]:
        """Return the draws of each quantity that this posterior estimates."""
        scale, values = posterior.scale, posterior.quantities()
        if self.standard is not None:
            values["weber_fraction"] = posterior.jnd() / abs(self.standard)
        points = [posterior.threshold_at(percent / 100) for percent in self.percentiles]
        points += [posterior.stimulus_for(percent / 100) for percent in self.correct]
        values.update(zip(self.points, points, strict=True))
        names = self.names(scale.assumptions, scale.timed, scale.blocked)
        return {n: values[n] for n in names if n in values and n not in fixed(scale.assumptions)}

    def positive(self, axis: str) -> list[str]:
        """Return the quantities for which a ratio makes sense."""
        places = ["threshold_median", *self.points] if axis != "linear" else []
        return [*places, "threshold_sd", "jnd", "weber_fraction", "reaction_median", "reaction_sd"]


def fixed(known: Assumptions) -> dict[str, tuple[float, str]]:
    """Return the value and the note of each quantity that is not estimated."""
    rates = {"lapse_rate": known.lapse_rate, "guess_rate": known.guess_rate}
    found = {name: (rate, "fixed") for name, rate in rates.items() if rate is not None}
    return found | ({"reaction_sd": (0.0, "declared constant")} if known.constant_reaction else {})
