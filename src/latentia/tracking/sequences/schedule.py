"""Robinson's 15 sessions (Appendix D): which problem, which part of it, and at what rate."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.tracking.sequences.problems import draw_flashes, problem_type

RATES = (0.5, 1.0, 2.0, 4.0, 8.0)  # flashes a second


class Presentation(NamedTuple):
    """One unbroken run. In a name, L and S are large and small; R and C random and constrained."""

    name: str
    rate: float
    part: int = 1

    @property
    def problem(self) -> str:
        return "large" if self.name[0] == "L" else "small"

    @property
    def flashes(self) -> str:
        return "random" if self.name[1] == "R" else "constrained"

    @property
    def parts(self) -> int:
        """Slow problems are divided, so that no run lasts much over 25 minutes."""
        return {0.5: 4, 1.0: 2}.get(self.rate, 1)


SESSIONS = (
    (Presentation("LR1", 2.0), Presentation("LC1", 1.0, 1)),
    (Presentation("SC1", 4.0), Presentation("SR1", 8.0), Presentation("LC2", 0.5, 1)),
    (Presentation("LR2", 1.0, 1), Presentation("SR2", 2.0)),
    (Presentation("LR3", 0.5, 1), Presentation("LR2", 1.0, 2), Presentation("LC5", 8.0)),
    (Presentation("SR3", 4.0), Presentation("LC2", 0.5, 2), Presentation("LR5", 4.0)),
    (Presentation("SC2", 1.0, 1), Presentation("SR4", 1.0, 1)),
    (Presentation("SC3", 0.5, 1), Presentation("SR5", 0.5, 1)),
    (Presentation("LC3", 2.0), Presentation("SR5", 0.5, 2)),
    (Presentation("SC3", 0.5, 2), Presentation("LC4", 4.0), Presentation("LR4", 8.0)),
    (Presentation("SR5", 0.5, 3), Presentation("SR4", 1.0, 2)),
    (Presentation("LC2", 0.5, 3), Presentation("SC4", 8.0), Presentation("SC3", 0.5, 3)),
    (Presentation("SR5", 0.5, 4), Presentation("SC5", 2.0)),
    (Presentation("LC2", 0.5, 4), Presentation("LR3", 0.5, 2), Presentation("LR3", 0.5, 3)),
    (Presentation("SC3", 0.5, 4), Presentation("LC1", 1.0, 2)),
    (Presentation("LR3", 0.5, 4), Presentation("SC2", 1.0, 2)),
)


def draw_schedule(seed: int = 0, person: int = 0) -> pd.DataFrame:
    """Return all 15 sessions for one person, one row a flash.

    The columns are session, run, trial, outcome, probability, problem, constraint, rate, name and
    part. As in Appendix B, there is one series of steps for each problem type and rate, shown
    under both constraints. Parts are cut at the steps that divide a problem most evenly.
    """
    return pd.concat(
        [
            _draw_run(run, seed, person).assign(session=session, run=place)
            for session, runs in enumerate(SESSIONS, 1)
            for place, run in enumerate(runs, 1)
        ],
        ignore_index=True,
    ).pipe(lambda table: table[["session", "run", *table.columns[:-2]]])


def _draw_run(run: Presentation, seed: int, person: int) -> pd.DataFrame:
    series = [seed, person, int(run.problem == "small"), RATES.index(run.rate)]
    steps = problem_type(run.problem, run.flashes).draw(np.random.default_rng(series))
    flash_rng = np.random.default_rng([*series, 1 + int(run.flashes == "constrained")])
    outcome = draw_flashes(steps, run.flashes, flash_rng)
    edges = np.append(0, steps.length.cumsum())
    start, stop = (
        edges[np.argmin(np.abs(edges - edges[-1] * cut / run.parts))]
        for cut in (run.part - 1, run.part)
    )
    return pd.DataFrame(
        {
            "trial": np.arange(1, stop - start + 1),
            "outcome": outcome[start:stop],
            "probability": np.repeat(steps.probability, steps.length)[start:stop],
            "problem": run.problem,
            "constraint": run.flashes,
            "rate": run.rate,
            "name": run.name,
            "part": run.part,
        }
    )
