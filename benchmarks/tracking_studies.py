"""Whether the contrasts of a tracking study hold, and what a study costs.

python benchmarks/tracking_studies.py DATA_FOLDER [--only WORD] [--repeats N] [--seed N]
"""

import argparse
import resource
from pathlib import Path

import numpy as np
import pandas as pd
from commands import command
from scipy.signal import lfilter

from latentia import tracking


def contrasts(result):
    return result.table("contrasts").dropna(subset="low").set_index("quantity")


def report(title, misses):
    shares = pd.DataFrame(misses).astype(float)
    print(f"{title}: {np.nanmean(shares):.1%} of intervals miss", flush=True)
    print("  " + ", ".join(f"{name} {share:.0%}" for name, share in shares.mean().items()))


def random_halves(analysis, alike, path, repeats, rng):
    """Split each person's sessions at random: in the same way for all, or in their own."""
    table, misses = pd.read_csv(path), []
    people, sessions = table["subject"].max(), table["session"].max()
    for _ in range(repeats):
        order = rng.random((1 if alike else people, sessions)).argsort(axis=1)
        halves = np.broadcast_to(order % 2, (people, sessions))
        halved = table.assign(half=halves[table["subject"] - 1, table["session"] - 1])
        rows = contrasts(analysis(halved, by=["half"]))
        rows = rows[~rows.index.str.endswith("_ratio")]
        misses.append((rows["low"] > 0) | (rows["high"] < 0))
    report(f"{analysis.__name__}, {'the same' if alike else 'own'} random halves", misses)


def fits_in_own_halves(*arguments):
    random_halves(tracking.fit, False, *arguments)


def fits_in_same_halves(*arguments):
    random_halves(tracking.fit, True, *arguments)


def scores_in_own_halves(*arguments):
    random_halves(tracking.score, False, *arguments)


def simulated_study(rng, people=16):
    """Condition b has 1.3 times the power, a third of the sessions and twice the noise."""
    parts = []
    for person in range(people):
        own = np.exp(np.log([0.06, 0.7, 0.5]) + rng.normal(0, [0.7, 0.35, 0.5]))
        for condition, sessions, power, noise in (("a", 12, 1, 0.025), ("b", 4, 1.3, 0.05)):
            hazard, weight, lag = own * np.exp(rng.normal(0, 0.1, 3))
            values = {"hazard": hazard, "power": weight * power, "lag": lag}
            design = {"problem": "hazard", "trials": 75, "sessions": sessions}
            seed = int(rng.integers(2**32))
            runs = tracking.simulate(None, "change-point+delayed", values, seed=seed, **design)
            errors = lfilter([noise], [1, -0.85], rng.standard_normal(len(runs)))
            estimate = (runs["estimate"] + errors).clip(0, 1)
            parts.append(runs.assign(subject=person, condition=condition, estimate=estimate))
    return pd.concat(parts)


def simulated_effects(path, repeats, rng):
    truth, misses = pd.Series({"hazard_ratio": 1, "power_ratio": 1.3, "lag": 0}), []
    for _ in range(repeats):
        rows = contrasts(tracking.fit(simulated_study(rng), by=["condition"])).loc[truth.index]
        misses.append(~truth.between(rows["low"], rows["high"]))
    report("fit, simulated conditions that differ in power, noise and length", misses)


def cost(path, repeats, rng):
    for name in ("fit", "score"):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command("tracking", name, path)()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"tracking {name}, 96 people, population included: {seconds:.1f} CPU s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="run the checks with this in their name")
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    foucault = options.data / "foucault2024" / "tracking.csv.gz"
    halved = fits_in_own_halves, fits_in_same_halves, scores_in_own_halves
    for check in (cost, simulated_effects, *halved):
        if options.only in check.__name__:
            check(foucault, options.repeats, np.random.default_rng(options.seed))
