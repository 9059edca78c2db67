"""How well the observer models predict people, and recover simulated ones.

python benchmarks/observers.py DATA_FOLDER [--seed N] [--baseline]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from speed_observers import scipy_cross_validation

from latentia import tracking

RECOVERED = (
    {"criterion": 0.12, "fraction": 0.6, "window": 12, "lag": 1},
    {"criterion": 0.05, "fraction": 0.2, "window": 8, "lag": 0},
)
NOISES = (
    {"move_sd": 0.05, "criterion_sd": 0.03, "attention": 0.5},
    {"move_sd": 0.12, "criterion_sd": 0.05, "attention": 0.25},
)
BEST = "change-point+smoothed"
DIRECT = ["geometric", "pearce-hall", "change-point", "reduced-bayesian", "volatile-kalman", "hgf"]


def heldout(source, model, **options):
    table = tracking.fit(source, model, cross_validate=True, **options).table()
    return table.query("quantity == 'heldout_mse'").groupby("model")["value"].mean()


def real_people(table):
    print("Held-out MSE on Foucault and Meyniel's data (best published: 0.01414)")
    for model in ("geometric", "step-hold", "change-point+delayed", BEST):
        print(f"  {model}: {heldout(table, model).iloc[0]:.6f}")
    steps = tracking.fit(table, "stochastic-hold").table("steps")
    close = (steps["still"] - steps["model_still"]).abs() <= 0.05
    print(f"Stochastic hold's share of still trials within 5 points: {close.mean():.1%} of people")


def recovery(seed, people=200):
    for noise in NOISES:
        for truth in RECOVERED:
            runs = tracking.simulate(
                None, "stochastic-hold", truth | noise, seed=seed, resolution=0.01, subjects=people
            )
            print(f"Recovery of {truth} with {noise}")
            table = tracking.fit(runs, "stochastic-hold").table()
            for name, true in truth.items():
                rows = table[table["quantity"] == name]
                close = (abs(rows["value"] - true) <= 0.2 * true).mean()
                covered = ((rows["low"] <= true) & (true <= rows["high"])).mean()
                print(f"  {name}: within 20% in {close:.1%}, covered in {covered:.1%}")


def self_paced_person(index, rng):
    """Ten sessions of 1,000 trials with a change about every 200, and a mostly still slider."""
    belief, values = [
        ("geometric", {"rate": rng.uniform(0.02, 0.15)}),
        ("change-point", {"hazard": 10 ** rng.uniform(-3, -1.3), "power": rng.uniform(0.4, 2)}),
        ("two-stage", {"doubt": rng.uniform(0.5, 2)}),
        ("window", {"window": int(rng.integers(10, 60))}),
    ][index % 4]
    values |= {
        "criterion": rng.uniform(0.03, 0.2),
        "criterion_sd": 0.06,
        "attention": rng.uniform(0.04, 0.25),
        "fraction": rng.uniform(0.5, 1),
        "move_sd": rng.uniform(0.03, 0.08),
        "gain": rng.uniform(0.7, 1.3),
        "lag": int(rng.integers(2)),
    }
    design = {
        "problem": "hazard",
        "hazard": 0.005,
        "trials": 1000,
        "sessions": 10,
        "limits": (0, 1),
    }
    seed = int(rng.integers(2**32))
    runs = tracking.simulate(
        None, f"{belief}+stochastic-hold", values, seed=seed, resolution=0.01, **design
    )
    return runs.assign(subject=index + 1)


def self_paced(seed, people=24):
    rng = np.random.default_rng(seed)
    runs = pd.concat([self_paced_person(index, rng) for index in range(people)])
    direct, ours = heldout(runs, DIRECT), heldout(runs, BEST).iloc[0]
    print(
        f"Simulated self-paced people, still on {(runs['estimate'].diff() == 0).mean():.0%} of "
        f"trials: {BEST} {ours:.5f}, {1 - ours / direct.min():.0%} below the best direct "
        f"model ({direct.idxmin()}, {direct.min():.5f})"
    )


def against_scipy(table):
    ours = lambda: heldout(table, BEST).iloc[0]  # noqa: E731
    for name, job in {"Latentia": ours, "SciPy": lambda: scipy_cross_validation(table)}.items():
        start = time.process_time()
        print(f"{name}: held-out MSE {job():.5f} in {time.process_time() - start:.1f} CPU seconds")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--baseline", action="store_true", help="only time all people against SciPy"
    )
    options = parser.parse_args()
    foucault = pd.read_csv(options.data / "foucault2024" / "tracking.csv.gz")
    if options.baseline:
        against_scipy(foucault)
    else:
        real_people(foucault)
        recovery(options.seed)
        self_paced(options.seed)
