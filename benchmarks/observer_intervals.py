"""Whether observers' intervals hold: between halves of real people's data, and in simulations.

python benchmarks/observer_intervals.py DATA_FOLDER [--only WORD] [--people N] [--seed N]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from latentia import tracking

HALVED = [None, "geometric", "hgf", "stochastic-hold", "window", "step-hold", "two-stage"]
CHOOSERS = {
    "geometric+choice": {"rate": (0.05, 0.4), "inverse_temperature": (1, 3)},
    "geometric+value-choice": {"rate": (0.05, 0.4), "inverse_temperature": (2, 6)},
    "hgf+choice": {"omega": (-4, -1), "inverse_temperature": (1, 3)},
}
HABITS = {"bias": (-0.5, 0.5), "stickiness": (0, 1)}


def halves(data, people, seed):
    """Fit odd and even sessions apart.

    Two estimates agree if their difference is within the root sum of squares of their margins: the
    margins that face each other, or half of each interval's width.
    """
    table = pd.read_csv(data / "foucault2024" / "tracking.csv.gz")
    for model in [*HALVED, "change-point+smoothed"]:
        odd, even = (
            tracking.fit(rows, model)
            .table()
            .dropna(subset="low")
            .set_index(["quantity", "subject"])
            for _, rows in table.groupby(table["session"] % 2)
        )
        odd, even = odd.align(even, join="inner", axis=0)
        gap = odd["value"] - even["value"]
        facing = np.where(
            gap > 0,
            np.hypot(odd["value"] - odd["low"], even["high"] - even["value"]),
            np.hypot(odd["high"] - odd["value"], even["value"] - even["low"]),
        )
        widths = np.hypot(odd["high"] - odd["low"], even["high"] - even["low"]) / 2
        agreement = pd.DataFrame({"facing": gap.abs() <= facing, "widths": gap.abs() <= widths})
        summary = agreement.groupby("quantity", sort=False).mean()
        summary["people"] = gap.groupby("quantity").size()
        summary["spearman"] = [
            odd.loc[name, "value"].corr(even.loc[name, "value"], method="spearman")
            for name in summary.index
        ]
        print(f"\n{odd['model'].iloc[0]}, odd against even sessions\n{summary.round(3)}")


def report_coverage(title, fit, truths):
    table = fit.table().set_index(["subject", "quantity"])
    truth = pd.DataFrame(truths, index=[str(i) for i in range(len(truths))]).stack()
    rows = table.loc[truth.index]
    covered = truth.between(rows["low"], rows["high"]).groupby(level=1, sort=False).mean()
    print(f"{title}: " + ", ".join(f"{name} {share:.1%}" for name, share in covered.items()))


def choices(data, people, seed):
    rng = np.random.default_rng(seed)
    for model, ranges in CHOOSERS.items():
        truths = [
            {name: rng.uniform(*ends) for name, ends in (ranges | HABITS).items()}
            for _ in range(people)
        ]
        design = {"problem": "hazard", "hazard": 0.03, "trials": 400}
        runs = pd.concat(
            tracking.simulate(None, model, truth, seed=int(rng.integers(2**32)), **design).assign(
                subject=person
            )
            for person, truth in enumerate(truths)
        )
        report_coverage(f"{model}, 400 choices", tracking.fit(runs, model), truths)


def unsteady(data, people, seed):
    """People whose errors persist, and whose rate differs between sessions by a factor of 1.2."""
    rng = np.random.default_rng(seed)
    for sessions in (1, 2, 3, 5, 12):
        parts, design = [], {"problem": "hazard", "trials": 1200 // sessions}
        for person, session in np.ndindex(people, sessions):
            rate = 0.15 * 1.2 ** (rng.standard_normal() * (sessions > 1))
            options = {"seed": int(rng.integers(2**32)), **design}
            run = tracking.simulate(None, "geometric", {"rate": rate}, **options)
            errors = lfilter([0.04], [1, -0.85], rng.standard_normal(len(run)))
            estimate = (run["estimate"] + errors).clip(0, 1)
            parts.append(run.assign(subject=person, session=session, estimate=estimate))
        fit = tracking.fit(pd.concat(parts), "geometric")
        report_coverage(f"unsteady, {sessions} sessions", fit, [{"rate": 0.15}] * people)
        bands = fit.predict(parts[0][["outcome"]].head(60))
        true = tracking.simulate(parts[0][["outcome"]].head(60), "geometric", {"rate": 0.15})
        inside = pd.Series(np.tile(true["estimate"], people)).between(bands["low"], bands["high"])
        print(f"  bands of predict: {inside.mean():.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="halves, choices or unsteady")
    parser.add_argument("--people", type=int, default=500, help="in each simulation")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for check in (halves, choices, unsteady):
        if options.only in check.__name__:
            check(options.data, options.people, options.seed)
