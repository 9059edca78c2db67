"""Bias, coverage, power and cost of the study's model, on simulated studies.

Usage: python benchmarks/population.py DATA [--only WORD...] [--repeats N] [--short]

Unless a case says otherwise, everyone does two conditions of 80 trials of the paper's design. A
withheld value counts against coverage. `--short` stops the chains at the least effective sample
size that is reported, 100, which is quicker and adds a little noise to each interval.
"""

import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from repeats import chosen, options, repeated

from latentia import studies, threshold
from latentia.inference.population import stopping

PEOPLE = {"family": "gamma", "relative_sd": 0.35, "reaction_median": 1, "trials": 80, "longest": 16}
SPREADS = {
    "between_sd": 0.25,
    "reaction_between_sd": 0.15,
    "effect_sd": 0.0707,
    "reaction_effect_sd": 0.0424,
}


def log_normal_sd(log_sd):
    return np.sqrt(np.expm1(log_sd**2)) * np.exp(log_sd**2 / 2)


EFFECTS = {"difference": 0.2, "reaction_difference": 0.1}
CASES = {
    "spread": {
        "subjects": 30,
        "reaction_sd": log_normal_sd(0.15),
        "second": {"reaction_sd": log_normal_sd(0.38)},
    },
    "shape": {
        "subjects": 16,
        "family": "uniform",
        "second": {"family": "log-logistic"},
        "real": True,
    },
    "width": {"subjects": 16, "relative_sd": 0.25, "second": {"relative_sd": 0.5}, "real": True},
    "lapses": {"subjects": 16, "second": {"lapse_rate": 0.06}, "real": True},
    "4 people": {"subjects": 4, **EFFECTS, "real": True},
    "12 people": {"subjects": 12, **EFFECTS, "real": True},
    "60 people": {"subjects": 60, **EFFECTS},
    "60 without times": {"subjects": 60, "difference": 0.2, "untimed": True},
    "odd people": {"subjects": 12, **EFFECTS, "odd": True},
}


def sampled(repeat, short, seed):
    if short:
        stopping.WANTED = stopping.USABLE
    return repeat(seed)


def compared(table, truths, **labels):
    table = table.set_index("quantity")
    return [
        {
            "what": name,
            "error": row.value / truth - 1,
            "covered": row.low <= truth <= row.high,
            "ess": row.ess,
            **labels,
        }
        for name, truth in truths.items()
        for row in [table.loc[name]]
    ]


def two_conditions(case, data, seed):
    case = PEOPLE | SPREADS | case
    if case.pop("real", False):
        case["reaction_file"] = Path(data, "simple-reaction-times", "reaction-times.csv")
    odd, untimed = case.pop("odd", False), case.pop("untimed", False)
    trials = threshold.simulate(seed=seed, **case)
    if odd:  # one more flips a coin, and another is slowed and blinded by the second condition
        rng, coin = np.random.default_rng(seed), trials[trials.subject == 1].assign(subject=98)
        coin["response"] = rng.integers(2, size=len(coin))
        coin["time"] = np.where(coin.response, rng.uniform(0.3, 6, len(coin)), np.nan)
        far = threshold.simulate(
            seed=seed + 1, **case | {"subjects": 1, "difference": 3, "reaction_difference": 2}
        )
        trials = pd.concat([trials, coin, far.assign(subject=99)])
    start = time.process_time()
    fit = threshold.fit(trials, by="condition", ignore_times=untimed)
    contrasts, seconds = fit.table("contrasts"), time.process_time() - start
    truths = {
        "threshold_median_ratio": 1 + case.get("difference", 0),
        "reaction_median_ratio": 1 + case.get("reaction_difference", 0),
    }
    if untimed:
        return compared(
            contrasts, {"threshold_median_ratio": 1 + case["difference"]}, seconds=seconds
        )
    if "reaction_sd" in case:
        truths["reaction_sd_ratio"] = case["second"]["reaction_sd"] / case["reaction_sd"]
    rows = compared(contrasts, truths, seconds=seconds)
    people = fit.table("people").query("quantity == 'reaction_median'")
    own = trials.groupby(["subject", "condition"])["true_reaction_median"].first().to_numpy()
    rows += [
        {
            "what": "each person's reaction time",
            "error": row.value / truth - 1,
            "covered": row.low <= truth <= row.high,
        }
        for row, truth in zip(people.itertuples(), own, strict=True)
        if int(row.subject) < 98
    ]
    return rows


def mixed_design(seed):
    """Light varies within people and the group between them. The groups differ in size and age."""
    rng, cells = np.random.default_rng(seed), []
    slopes = {
        "light": (0.2, 0.05),
        "group": (0.15, 0.1),
        "light:group": (0.1, 0.0),
        "age": (0.004, 0.006),
    }
    for subject in range(20):
        patient = subject >= 12
        age, own = round(rng.normal(40 + 8 * patient, 12)), rng.normal(0, [0.25, 0.15])
        for dim in False, True:
            terms = np.array([dim - 0.5, patient - 0.5, (dim - 0.5) * (patient - 0.5), age - 40])
            median, reaction = np.exp(
                own + rng.normal(0, [0.05, 0.03]) + terms @ list(slopes.values())
            )
            person = PEOPLE | {"threshold_median": 2 * median, "reaction_median": reaction}
            trials = threshold.simulate(seed=int(rng.integers(2**31)), **person)
            cells.append(
                trials.assign(
                    subject=subject,
                    light=["bright", "dim"][dim],
                    group=["control", "patient"][patient],
                    age=age,
                )
            )
    start = time.process_time()
    effects = threshold.fit(pd.concat(cells), effects="light * group + age").table("effects")
    rows = []
    for term, logs in slopes.items():
        truths = dict(
            zip(["threshold_median_ratio", "reaction_median_ratio"], np.exp(logs), strict=True)
        )
        found = compared(effects[effects.term == term], truths, seconds=time.process_time() - start)
        rows += [row | {"what": f"{term}: {row['what']}"} for row in found]
    return rows


POWER = {
    "power, paired": (10, {"difference": 0.1, "paired": True, "design": "threshold"}),
    "power, reaction design": (8, {"difference": 0.12, "paired": True, "design": "reaction"}),
    "power, two groups": (10, {"difference": 0.35, "paired": False, "design": "threshold"}),
}


def power(name, given):
    people, case = POWER[name]
    person = {key: PEOPLE[key] for key in ("family", "relative_sd", "reaction_median", "longest")}
    asked = {"difference": case["difference"], "between_sd": 0.25, "effect_sd": 0.07}
    plan = studies.plan(trials=[80], repeats=10, design=case["design"], **asked, **person)
    shared = np.sqrt(0.25**2 - 0.07**2 / 2)
    spreads = {"between_sd": shared, "effect_sd": 0.07, "difference": case["difference"]}
    truth = PEOPLE | case | spreads | {f"reaction_{key}": value for key, value in spreads.items()}

    def detected(seed):
        fit = threshold.fit(threshold.simulate(subjects=people, seed=seed, **truth), by="condition")
        return (fit.table("contrasts").set_index("quantity").low > 0).to_dict()

    found = repeated(partial(sampled, detected, given.short), name, given).mean()
    for median in "threshold_median", "reaction_median":
        planned = plan.power(people, 80, paired=case["paired"], parameter=median)
        print(
            f"{name}, {people} people, {median}: planned {planned:.0%}, found {found[median]:.0%}",
            flush=True,
        )


def main():
    given = options(__doc__, repeats=100, data=True, short=True)
    cases = {name: partial(two_conditions, case, given.data) for name, case in CASES.items()}
    for name, repeat in chosen(cases | {"2 x 2 with a covariate": mixed_design}, given).items():
        summary = (
            repeated(partial(sampled, repeat, given.short), name, given)
            .groupby("what", sort=False)
            .agg(
                bias=("error", "mean"),
                rms_error=("error", lambda errors: np.sqrt((errors**2).mean())),
                coverage=("covered", "mean"),
                withheld=("error", lambda errors: errors.isna().mean()),
                least_ess=("ess", "min"),
                cpu_seconds=("seconds", "median"),
            )
        )
        print(f"{name}\n{summary.round(3).to_string()}\n", flush=True)
    for name in chosen(POWER, given):
        power(name, given)


if __name__ == "__main__":
    main()
