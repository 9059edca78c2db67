"""The default fit away from the standard test, and on people who break its assumptions.

Usage: python benchmarks/threshold_robustness.py [--only WORD...] [--repeats N]

Simulated people have a median threshold of 1 and, unless a case says otherwise, a gamma threshold
with an SD of 0.4, a log-normal reaction time of 0.5, and 320 trials of the paper's design.
`flagged` is the share whose fit warns of misfit or drift, or withholds the reaction time.
"""

from functools import partial

import numpy as np
from population import log_normal_sd
from repeats import chosen, options, repeated

from latentia import threshold
from latentia.errors import DataError

USUAL = {"family": "gamma", "threshold_median": 1, "relative_sd": 0.4, "reaction_median": 0.5}
USUAL |= {"trials": 320, "shortest": 0.05, "longest": 8}
DIFFUSION = {"family": "inverse-gaussian"}
DEPARTURES = {
    "no departure": {},
    "correlation 0.5": {"reaction_correlation": 0.5},
    "correlation -0.5": {"reaction_correlation": -0.5},
    "reaction log SD 0.08": {"reaction_sd": 0.5 * log_normal_sd(0.08)},
    "reaction log SD 0.4": {"reaction_sd": 0.5 * log_normal_sd(0.4)},
    "5% lapses and false alarms": {"lapse_rate": 0.05, "guess_rate": 0.05},
    "a window that cuts a quarter": {"window": 1.8},
    "a diffusion": DIFFUSION,
    "a diffusion whose noise runs on for 0.3": DIFFUSION | {"noise_persistence": 0.3},
    "persistence of 0.1": {"persistence": 0.1},
    "10% guesses timed like responses": {"guess_rate": 0.1, "guess_timing": "response"},
    "an offset that cues 30% of misses": {"offset_cue": 0.3},
    "a threshold that falls by 30%": {"drift": -0.3},
}
CASES = {
    **DEPARTURES,
    **{
        f"reaction design, {name}": case | {"design": "reaction"}
        for name, case in DEPARTURES.items()
        if name.startswith(("correlation", "reaction"))
    },
    "wide threshold": {"family": "lognormal", "relative_sd": 1.3},
    "reaction time 0.1": {"reaction_median": 0.1},
    "reaction time 15": {"reaction_median": 15},
    "2,000 trials": {"trials": 2000},
    **{
        f"SD of a {family} of {sd}": {
            "family": family,
            "relative_sd": sd,
            "design": "reaction",
            "longest": 16,
        }
        for family in ("log-logistic", "shifted-gamma", "inverse-gaussian")
        for sd in (0.25, 0.5)
    },
}


def errors(estimates, truths):
    row = {}
    for word, name in ("R", "reaction_median"), ("T", "threshold_median"), ("SD", "threshold_sd"):
        _, value, low, high, *_ = estimates[name]
        error = value / truths[name] - 1
        row |= {
            f"{word} bias": error,
            f"{word} RMS": error**2,
            f"{word} covered": low <= truths[name] <= high,
        }
    return row


def session(case, seed):
    trials = threshold.simulate(seed=seed, **USUAL | case)
    try:
        fit = threshold.fit(trials)
    except DataError:  # a question, such as whether the task is forced choice
        return {"withheld": True, "flagged": True}
    row = errors(
        fit.groups[0].fit.estimates,
        trials.filter(like="true_").iloc[0].rename(lambda name: name[5:]),
    )
    withheld = np.isnan(row["R bias"])
    return row | {"withheld": withheld, "flagged": withheld or bool(fit.warnings())}


def stopped_early(seed):
    rng, design = np.random.default_rng(seed), threshold.Design(0.05, 8, seed=seed, precision=0.12)
    while not design.finished and len(design) < 800:
        duration, needed = design.next_duration(), rng.lognormal(0, 0.35)
        design.record(duration, needed < duration, needed + 0.5 * rng.lognormal(0, 0.2))
    truths = {"reaction_median": 0.5, "threshold_median": 1, "threshold_sd": log_normal_sd(0.35)}
    return errors(design.estimate(), truths) | {"trials": len(design)}


def main():
    given = options(__doc__, repeats=200)
    cases = {name: partial(session, case) for name, case in CASES.items()}
    cases = chosen(cases | {"stopped at ±12%": stopped_early}, given)
    for name, case in cases.items():
        means = repeated(case, name, given).astype(float).mean()
        means[means.index.str.endswith("RMS")] **= 0.5
        print(name, *(f"{key} {value:.3f}" for key, value in means.items()), sep="; ", flush=True)


if __name__ == "__main__":
    main()
