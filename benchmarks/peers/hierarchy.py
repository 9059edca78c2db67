"""A study of normal curves in PyMC, sampled by nutpie. Tables arrive as lists by column."""

import time
from types import SimpleNamespace

import arviz
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

KEYS = ["subject", "condition"]
EFFECTS = "threshold_median", "threshold_width"


def indices(counts):
    """Return each row's person and cell, and its condition as -1 or 1."""
    person, cell, condition = (
        counts.groupby(by).ngroup().to_numpy() for by in (KEYS[0], KEYS, KEYS[1])
    )
    return person, cell, 2 * condition - 1


def matching_model(counts, priors, effects_freedom, interaction_scale):
    person, cell, side = indices(counts)
    values = {}
    with pm.Model() as model:
        for name, prior in priors.items():
            freedom = min(prior.freedom, 1e6)
            mean = pm.StudentT(f"{name} mean", nu=freedom, mu=prior.centre, sigma=prior.scale)
            half = pm.StudentT(f"{name} half", nu=freedom, sigma=prior.scale / 2**0.5)
            pm.Deterministic(name, 2 * half)
            value = mean + half * side
            for what, index, share in ("person", person, 1), ("cell", cell, interaction_scale):
                sd = pm.HalfNormal(f"{name} {what} SD", share * prior.between)
                value += (
                    sd
                    * pm.StudentT(f"{name} {what}", nu=effects_freedom, shape=len(set(index)))[
                        index
                    ]
                )
            values[name] = value
        score = (counts.level.to_numpy() - values["threshold_median"]) / np.exp(
            values["threshold_width"]
        )
        guess, lapse = (
            priors[name].highest * pm.math.sigmoid(values[name])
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


def effects(counts, priors, effects_freedom, interaction_scale, seed):
    """Return the posterior median and SD of each effect, under Latentia's model and priors."""
    priors = {name: SimpleNamespace(**prior) for name, prior in priors.items()}
    model = matching_model(pd.DataFrame(counts), priors, effects_freedom, interaction_scale)
    posterior = sampled(nutpie.compile_pymc_model(model), seed, draws=1000, target_accept=0.9)
    draws = {name: posterior[name].to_numpy() for name in EFFECTS}
    return {name: (float(np.median(own)), float(own.std())) for name, own in draws.items()}


def cost(counts, seed):
    """Return the plain model's CPU seconds to compile and to sample, and its means' least ESS."""
    model, start = plain_model(pd.DataFrame(counts)), time.process_time()
    compiled, ready = nutpie.compile_pymc_model(model), time.process_time()
    posterior, done = sampled(compiled, seed, tune=400, draws=500), time.process_time()
    means = [name + part for name in EFFECTS for part in ("", " mean")]
    return (
        ready - start,
        done - ready,
        min(float(arviz.ess(posterior[n].to_numpy())) for n in means),
    )
