"""A study's effects and cost beside PyMC with nutpie.

Usage: python benchmarks/pymc_study.py DATA [--seed N] [--repeats N]

The simulated study has 30 people in two conditions of 100 trials, on a normal curve. Agreement is
judged on the same model and priors in both tools. Cost is judged against a smaller model in PyMC,
as a lab would write it: normal effects on the median and the width, and one lapse rate a person.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from older_python import call

from latentia import threshold
from latentia.inference.population.random_effects import FREEDOM, INTERACTION_SCALE

KEYS = ["subject", "condition"]


def simulated(seed):
    rng, levels, cells = np.random.default_rng(seed), np.linspace(-3, 3, 10), []
    for subject in range(30):
        own, effect = rng.normal([0, 0], [0.5, 0.25]), rng.normal([0.3, 0.15], [0.15, 0.1])
        lapse = rng.uniform(0, 0.04)
        for condition, side in ("a", -0.5), ("b", 0.5):
            median, log_width = own + side * effect
            needed = rng.normal(median, np.exp(log_width), (10, len(levels)))
            yes = np.where(rng.random(needed.shape) < 2 * lapse, needed < median, needed < levels)
            rows = {"level": np.tile(levels, 10), "response": yes.ravel().astype(int)}
            cells.append(pd.DataFrame({"subject": subject, "condition": condition, **rows}))
    return pd.concat(cells)


def counted(trials):
    return trials.groupby([*KEYS, "level"]).response.agg(yes="sum", trials="size").reset_index()


def agreement(name, counts, seed):
    fit = threshold.fit(counts, by="condition", overdispersion=False, seed=seed)
    priors = {
        name: {key: float(getattr(prior, key)) for key in ("centre", "scale", "freedom", "between")}
        | {"highest": prior.link.high}
        for name, prior in fit.study.in_users_unit(fit.study.fitted.priors).items()
    }
    peer = call(
        "hierarchy.effects", counts.to_dict("list"), priors, FREEDOM, INTERACTION_SCALE, seed
    )
    effects = fit.table("effects").set_index("quantity").value
    ours = effects["threshold_median"], np.log(effects["threshold_sd_ratio"])
    for (parameter, (median, sd)), value in zip(peer.items(), ours, strict=True):
        print(
            f"{name}, effect on {parameter}: {value:.3f}, PyMC {median:.3f}; they differ "
            f"by {abs(value - median) / sd:.2f} posterior SDs",
            flush=True,
        )


def cost(trials, seed):
    threshold.fit(trials[trials.subject < 3], by="condition").table("effects")
    start = time.process_time()
    effects = threshold.fit(trials, by="condition").table("effects")
    ours = time.process_time() - start
    print(f"Latentia: {ours:.2f} CPU s, least ESS {effects.ess.min():.0f}")
    forms = {"trials": trials.assign(yes=trials.response, trials=1), "counts": counted(trials)}
    for form, rows in forms.items():
        compiling, sampling, least = call("hierarchy.cost", rows.to_dict("list"), seed)
        print(
            f"PyMC on {form}: {compiling:.1f} s to compile, {sampling:.1f} s to sample, least ESS "
            f"{least:.0f}. Ratios {(compiling + sampling) / ours:.1f} and {sampling / ours:.1f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=5, help="studies to time")
    given = parser.parse_args()
    for seed in range(given.seed, given.seed + given.repeats):
        cost(simulated(seed), seed)
    agreement("simulated", counted(simulated(given.seed)), given.seed)
    tactile = pd.read_csv(given.data / "tactile-speed" / "counts.csv").eval(
        "trials = faster + slower"
    )
    names = {"vibration": "condition", "speed": "level", "faster": "yes"}
    agreement("tactile speed", tactile.rename(columns=names).drop(columns="slower"), given.seed)


if __name__ == "__main__":
    main()
