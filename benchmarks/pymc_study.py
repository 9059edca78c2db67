"""A study's effects and cost beside PyMC with nutpie.

Usage: python benchmarks/pymc_study.py DATA [--seed N]

The simulated study has 30 people in two conditions of 100 trials, on a normal curve. Agreement is
judged on the same model and priors in both tools. Cost is judged against a smaller model in PyMC,
as a lab would write it: normal effects on the median and the width, and one lapse rate a person.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import arviz
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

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


def indices(counts):
    """Return each row's person and cell, and its condition as -1 or 1."""
    person, cell, condition = (
        counts.groupby(by).ngroup().to_numpy() for by in (KEYS[0], KEYS, KEYS[1])
    )
    return person, cell, 2 * condition - 1


def matching_model(counts, priors):
    person, cell, side = indices(counts)
    values = {}
    with pm.Model() as model:
        for name, prior in priors.items():
            freedom = min(prior.freedom, 1e6)
            mean = pm.StudentT(f"{name} mean", nu=freedom, mu=prior.centre, sigma=prior.scale)
            half = pm.StudentT(f"{name} half", nu=freedom, sigma=prior.scale / 2**0.5)
            pm.Deterministic(name, 2 * half)
            value = mean + half * side
            for what, index, share in ("person", person, 1), ("cell", cell, INTERACTION_SCALE):
                sd = pm.HalfNormal(f"{name} {what} SD", share * prior.between)
                value += (
                    sd * pm.StudentT(f"{name} {what}", nu=FREEDOM, shape=len(set(index)))[index]
                )
            values[name] = value
        score = (counts.level.to_numpy() - values["threshold_median"]) / np.exp(
            values["threshold_width"]
        )
        guess, lapse = (
            priors[name].link.high * pm.math.sigmoid(values[name])
            for name in ("guess_rate", "lapse_rate")
        )
        chance = guess + (1 - guess - lapse) * pm.math.invprobit(score)
        pm.Binomial("yes", counts.trials.to_numpy(), chance, observed=counts.yes.to_numpy())
    return model


def plain_model(counts):
    person, _, side = indices(counts)
    values = {}
    with pm.Model() as model:
        for name in "threshold_median", "threshold_width":
            level, effect = (
                pm.Normal(term, 0, 2)
                + pm.HalfNormal(f"{term} SD", 1) * pm.Normal(f"{term} z", shape=30)[person]
                for term in (f"{name} mean", name)
            )
            values[name] = level + effect * side / 2
        lapse = pm.Beta("lapse", 1, 30, shape=30)[person]
        score = (counts.level.to_numpy() - values["threshold_median"]) / np.exp(
            values["threshold_width"]
        )
        chance = lapse + (1 - 2 * lapse) * pm.math.invprobit(score)
        pm.Binomial("yes", counts.trials.to_numpy(), chance, observed=counts.yes.to_numpy())
    return model


def sampled(compiled, seed, **settings):
    return nutpie.sample(compiled, chains=4, seed=seed, progress_bar=False, **settings).posterior


def agreement(name, counts, seed):
    fit = threshold.fit(counts, by="condition", overdispersion=False, seed=seed)
    model = matching_model(counts, fit.study.fitted.priors)
    peer = sampled(nutpie.compile_pymc_model(model), seed, draws=1000, target_accept=0.9)
    effects = fit.table("effects").set_index("quantity").value
    ours = effects["threshold_median"], np.log(effects["threshold_sd_ratio"])
    for parameter, value in zip(("threshold_median", "threshold_width"), ours, strict=True):
        draws = peer[parameter].to_numpy()
        print(
            f"{name}, effect on {parameter}: {value:.3f}, PyMC {np.median(draws):.3f}; they differ "
            f"by {abs(value - np.median(draws)) / draws.std():.2f} posterior SDs",
            flush=True,
        )


def cpu_seconds(job):
    start = time.process_time()
    return job(), time.process_time() - start


def cost(trials, seed):
    threshold.fit(trials[trials.subject < 3], by="condition").table("effects")
    effects, ours = cpu_seconds(lambda: threshold.fit(trials, by="condition").table("effects"))
    print(f"Latentia: {ours:.2f} CPU s, least ESS {effects.ess.min():.0f}")
    forms = {"trials": trials.assign(yes=trials.response, trials=1), "counts": counted(trials)}
    for form, rows in forms.items():
        compiled, compiling = cpu_seconds(partial(nutpie.compile_pymc_model, plain_model(rows)))
        peer, sampling = cpu_seconds(partial(sampled, compiled, seed, tune=400, draws=500))
        means = [
            n + part for n in ("threshold_median", "threshold_width") for part in ("", " mean")
        ]
        least = min(float(arviz.ess(peer[name].to_numpy())) for name in means)
        print(
            f"PyMC on {form}: {compiling:.1f} s to compile, {sampling:.1f} s to sample, least ESS "
            f"{least:.0f}. Ratios {(compiling + sampling) / ours:.1f} and {sampling / ours:.1f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    trials = simulated(given.seed)
    cost(trials, given.seed)
    agreement("simulated", counted(trials), given.seed)
    tactile = pd.read_csv(given.data / "tactile-speed" / "counts.csv").eval(
        "trials = faster + slower"
    )
    names = {"vibration": "condition", "speed": "level", "faster": "yes"}
    agreement("tactile speed", tactile.rename(columns=names).drop(columns="slower"), given.seed)


if __name__ == "__main__":
    main()
