"""Accuracy of scoring: the ideal observers' errors, and how often intervals cover.

python benchmarks/tracking_scores.py [DATA_FOLDER] [--seed N]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from latentia import tracking


def ideal_errors(seed):
    print("RMS error of the observer that knows the problem, on 200 simulated problems")
    for problem in ("large", "small"):
        for flashes in ("random", "independent"):
            table = tracking.generate(problem, flashes, seed=seed, runs=200).assign(estimate=0.5)
            values = tracking.score(table).table("efficiency").set_index("quantity")["value"]
            print(f"  {problem}, {flashes} flashes: {values['ideal_rmse']:.4f}")


def coverage(seed):
    """Simulate one observer many times; the truth is the value over all those runs together."""
    designs = {"large": {}, "small": {}, "hazard": {"trials": 75, "sessions": 15}}
    columns = {}
    for problem, design in designs.items():
        flashes = tracking.generate(problem, seed=seed, subjects=500, **design)
        runs = tracking.simulate(flashes, "stochastic-hold", seed=seed)
        pooled = tracking.score(runs, pool=True)
        results = [tracking.score(runs, horizon=pooled.horizon), pooled]
        each, together = (
            pd.concat(result.table(name) for name in ("measures", "survival", "efficiency"))
            for result in results
        )
        each = each.dropna(subset="low").reset_index(drop=True)
        truth = each["quantity"].map(together.set_index("quantity")["value"])
        covers = truth.between(each["low"], each["high"])
        columns[problem] = covers.groupby(each["quantity"], sort=False).mean()
    print("\nCoverage of 95% intervals, over 500 simulated people")
    print(pd.DataFrame(columns).round(3).to_string())


def public(folder):
    path = folder / "foucault2024" / "tracking.csv.gz"
    result = tracking.score(path, hazard=0.05, limits=(0.1, 0.9), grid=20)
    print("\nFoucault & Meyniel (2024): the population")
    print(result.table("population").round(4).to_string(index=False))
    gap = result.table("flashes")["ideal_estimate"] - pd.read_csv(path)["ideal_estimate"]
    print(f"Largest difference from their ideal observer: {np.abs(gap).max():.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    ideal_errors(options.seed)
    coverage(options.seed)
    if options.data:
        public(options.data)
