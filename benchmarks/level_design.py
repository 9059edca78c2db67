"""The default design and fit on simulated two-choice observers, beside QUEST+ if installed.

Usage: python benchmarks/level_design.py [--only WORD...] [--repeats N]

Observers are Weibull in decibels, with thresholds from -32 to -8, slopes from 2 to 5 and lapse
rates up to 4%. A pilot's observers have thresholds with an SD of 3 dB.
"""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from repeats import chosen, options, repeated

from latentia import threshold

COUNTS = (40, 60, 120)


class Observer:
    def __init__(self, seed, alike=False):
        self.rng = rng = np.random.default_rng([seed, 40])
        self.threshold = rng.normal(-20, 3) if alike else rng.uniform(-32, -8)
        self.slope, self.lapse_rate = rng.uniform(2, 5), rng.uniform(0, 0.04)
        self.median = median_of(self.threshold, self.slope)

    def correct(self, level):
        unnoticed = np.exp(-(10 ** (self.slope * (level - self.threshold) / 20)))
        return bool(self.rng.random() < 1 - self.lapse_rate - (0.5 - self.lapse_rate) * unnoticed)


def median_of(level, slope):
    return level + 20 / slope * np.log10(np.log(2))


def session(observer, count, **settings):
    design, rows = threshold.LevelDesign(-40, 0, alternatives=2, seed=0, **settings), []
    for _ in range(count):
        level = design.next_level()
        rows.append((level, int(observer.correct(level))))
        design.record(*rows[-1])
    return pd.DataFrame(rows, columns=["level", "response"])


def ours(observer, counts, **settings):
    trials, rows = session(observer, max(counts), **settings), []
    for count in counts:
        found = threshold.fit(trials[:count], alternatives=2, **settings).table().iloc[0]
        covered = found.low <= observer.median <= found.high
        rows.append({"trials": count, "error": found.value - observer.median, "covered": covered})
    return rows


def after_a_pilot(seed):
    """Each pilot of 12 people serves 20 later ones."""
    pilot = [session(Observer(seed * 100 + s, True), 60).assign(subject=s) for s in range(12)]
    prior = threshold.fit(pd.concat(pilot), alternatives=2).population_prior()
    later = (Observer(seed * 100 + s, True) for s in range(12, 32))
    return [
        row for observer in later for row in ours(observer, (30, 35, 40, 45, 50, 60), prior=prior)
    ]


def quest_plus_session(observer, count):
    """Return the error of the median after each of `COUNTS` trials."""
    import questplus

    rows = []
    design = questplus.QuestPlusWeibull(
        intensities=np.arange(-40.0, 1),
        thresholds=np.arange(-40.0, 1),
        slopes=np.arange(2.0, 6),
        lower_asymptotes=[0.5],
        lapse_rates=np.arange(5) / 100,
        responses=["yes", "no"],
        stim_scale="dB",
    )
    for done in range(1, count + 1):
        level = design.next_intensity
        design.update(intensity=level, response="yes" if observer.correct(level) else "no")
        if done in COUNTS:
            found = design.param_estimate
            error = median_of(found["threshold"], found["slope"]) - observer.median
            rows.append({"trials": done, "error": error, "covered": np.nan})
    return rows


def main():
    given = options(__doc__, repeats=1000)
    cases = {
        "default": (lambda seed: ours(Observer(seed), COUNTS), 1),
        "without a pilot": (lambda seed: ours(Observer(seed, True), (60,)), 1),
        "after a pilot": (after_a_pilot, 20),
    }
    if find_spec("questplus"):
        cases["QUEST+"] = lambda seed: quest_plus_session(Observer(seed), max(COUNTS)), 1
    for name, (repeat, each) in chosen(cases, given).items():
        summary = (
            repeated(repeat, name, given, given.repeats // each)
            .groupby("trials")
            .agg(
                rms_error=("error", lambda errors: np.sqrt((errors**2).mean())),
                bias=("error", "mean"),
                coverage=("covered", "mean"),
                withheld=("error", lambda errors: errors.isna().mean()),
            )
        )
        print(f"{name}\n{summary.round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
