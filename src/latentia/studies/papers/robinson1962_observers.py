"""Four simulated observers, who stand in for Robinson's subjects in the design of Appendix D.

They follow his descriptive model with noise. They also respond a fixed time late and look up at a
fixed pace, so the effects of flash rate are put in by assumption, not discovered.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia import tracking
from latentia.studies.papers.robinson1962_printed import DESCRIPTIVE

_RESOLUTION = 0.01  # of Robinson's slider
STEP_HOLD = ("criterion", "fraction", "window", "lag")


class Person(NamedTuple):
    """How an observer departs from the sets of Figures 20 and 21."""

    subject: str
    extra_criterion: float
    delay_seconds: float
    looks_per_second: float
    move_sd: float

    def parameters(self, problem: str, rate: float) -> dict[str, float]:
        """Return the stochastic hold's parameters for one problem."""
        criterion, fraction, window, _ = DESCRIPTIVE[problem]
        return {
            "criterion": criterion + self.extra_criterion,
            "fraction": fraction,
            "window": window,
            "lag": math.floor(self.delay_seconds * rate + 0.5),
            "attention": 1 - math.exp(-self.looks_per_second / rate),
            "criterion_sd": 0.03,
            "move_sd": self.move_sd,
        }


PEOPLE = (
    Person("S-1", 0.03, 0.7, 0.8, 0.04),
    Person("S-2", 0.0, 0.5, 1.2, 0.04),
    Person("S-3", 0.0, 0.6, 1.0, 0.07),
    Person("S-4", -0.02, 0.4, 1.5, 0.04),
)


def run_sessions(seed: int) -> pd.DataFrame:
    """Return every flash of the 15 sessions for each observer, in the order of presentation.

    Between the parts of a problem an observer keeps the slider and the last flashes, so that each
    transition is scored once, as in the thesis's count of 3,440 sub-problems.
    """
    schedule, rng = tracking.generate("schedule", seed=seed), np.random.default_rng([1, seed])
    tracked = []
    for person in PEOPLE:
        for (_, problem, rate), flashes in schedule.groupby(["name", "problem", "rate"]):
            followed = tracking.simulate(
                flashes[["outcome"]],
                "stochastic-hold",
                person.parameters(problem, rate),
                seed=int(rng.integers(2**62)),
                resolution=_RESOLUTION,
            )
            tracked.append(flashes.assign(subject=person.subject, estimate=followed["estimate"]))
    return pd.concat(tracked).sort_values(["subject", "session", "run", "trial"], ignore_index=True)


def as_whole_problems(sessions: pd.DataFrame) -> pd.DataFrame:
    """Join the parts of each problem into one run."""
    kept = ["subject", "problem", "constraint", "rate", "outcome", "probability", "estimate"]
    joined = sessions.sort_values(["subject", "name", "part", "trial"], ignore_index=True)
    return joined[kept].assign(run=joined["name"])
