"""The default fit away from the standard test: other families, reaction times, ratios and slips.

Usage: python benchmarks/threshold_robustness.py [--people N] [--only WORD]

All people are simulated, from SciPy's distributions, which the product knows nothing of.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from latentia.inference.parallel import parallel_map
from latentia.threshold import Design
from latentia.threshold.data.trials import Trials
from latentia.threshold.fitting import fit_trials


@dataclass(frozen=True)
class Case:
    threshold: object = stats.gamma(7)
    reaction: object = stats.exponnorm(1.5, 6.5)
    ratio: float = 0.5
    slips: float = 0.0
    window: float = np.inf
    goal: str = "threshold"
    trials: int = 320
    precision: float | None = None


CASES = {
    "gamma threshold, ex-Gaussian reaction": Case(),
    "log-logistic threshold": Case(stats.fisk(5)),
    "inverse Gaussian threshold": Case(stats.invgauss(0.2)),
    "shifted exponential threshold": Case(stats.expon(1.2)),
    "left-skewed beta threshold": Case(stats.beta(5, 2)),
    "narrow threshold (SD 0.1)": Case(stats.norm(1, 0.1)),
    "wide threshold (log SD 0.8)": Case(stats.lognorm(0.8)),
    "steady reaction (SD 0.1)": Case(reaction=stats.exponnorm(1, 13)),
    "erratic reaction (SD 0.35)": Case(reaction=stats.exponnorm(2.5, 5.5)),
    "symmetric reaction": Case(reaction=stats.norm(1, 0.18)),
    "ratio 0.1": Case(ratio=0.1),
    "ratio 2": Case(ratio=2),
    "ratio 15": Case(ratio=15),
    "5% lapses and false alarms": Case(slips=0.05),
    "window that cuts a quarter of responses": Case(window=1.8),
    "window that cuts over half": Case(window=1.45),
    "2,000 trials": Case(trials=2000),
    "reaction design": Case(goal="reaction"),
    "reaction design, log-logistic": Case(stats.fisk(5), goal="reaction"),
    "reaction design, 5% slips": Case(slips=0.05, goal="reaction"),
    "reaction design, stopped at ±12%": Case(goal="reaction", trials=600, precision=0.12),
}


def session(case, seed):
    """Return one person's errors and coverage; the true median threshold is 1."""
    rng = np.random.default_rng(seed)
    needed = case.threshold.rvs(size=case.trials, random_state=rng) / case.threshold.median()
    time = (
        needed
        + case.ratio
        * case.reaction.rvs(size=case.trials, random_state=rng)
        / case.reaction.median()
    )
    chance = rng.random(case.trials)
    guessed = chance > 1 - case.slips
    time[guessed] = rng.uniform(0, 3, guessed.sum())
    needed[guessed] = -1
    needed[(chance < case.slips) | (time > case.window)] = np.inf
    design = Design(0.05, 8, goal=case.goal, seed=seed, precision=case.precision)
    shown = []
    while len(shown) < case.trials and not design.finished:
        trial = len(shown)
        shown.append(design.next_duration())
        design.record(shown[-1], needed[trial] < shown[-1], time[trial], case.window)
    count = len(shown)
    yes = needed[:count] < shown
    timed = np.where(yes, time[:count], np.nan)
    fit = fit_trials(Trials.single(np.array(shown), yes, timed, np.full(count, case.window)))
    row = {"trials": count}
    for name, truth in ("reaction", case.ratio), ("threshold", 1):
        _, value, low, high, *_ = fit.estimates[f"{name}_median"]
        error = value / truth - 1
        row |= {f"{name} bias": error, f"{name} RMS": error**2}
        row |= {f"{name} covered": low < truth < high, f"{name} withheld": np.isnan(value)}
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    rows = {}
    for name, case in CASES.items():
        if options.only in name:
            people = parallel_map(
                lambda s, case=case: session(case, s), range(options.people), name
            )
            rows[name] = pd.DataFrame(people).astype(float).mean()
    table = pd.DataFrame(rows).T
    table[["reaction RMS", "threshold RMS"]] **= 0.5
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
