"""How often simulated coin flippers get a threshold, and ordinary adaptive runs lose a median.

Usage: python benchmarks/withholding.py DATA [--only WORD...] [--repeats N]
"""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from repeats import chosen, options, repeated

from latentia import threshold
from latentia.errors import DataError
from latentia.threshold.model.families import FAMILIES

LADDERS = {"±1%": (0.99, 1.01), "±20%": (0.8, 1.2), "a range of 16": (0.25, 4)}


def medians(trials):
    try:
        return threshold.fit(trials).table().set_index("quantity").value.notna()
    except DataError:  # a question is no answer
        return pd.Series({"threshold_median": False, "reaction_median": False})


def coin_flipper(stimuli, count, timed, seed):
    rng = np.random.default_rng(seed)
    yes = rng.random(count) < 0.5
    times = np.where(yes & timed, rng.lognormal(0.4, 0.3, count), np.nan)
    if stimuli in LADDERS:
        durations = rng.permutation(np.resize(np.geomspace(*LADDERS[stimuli], 7), count))
    else:
        design, durations = threshold.Design(0.05, 8, goal=stimuli, seed=seed), []
        for response, time in zip(yes, times, strict=True):
            durations.append(design.next_duration())
            design.record(durations[-1], response, time)
    trials = pd.DataFrame({"duration": durations, "response": yes.astype(int), "time": times})
    return {
        "answered": medians(trials if timed else trials.drop(columns="time"))["threshold_median"]
    }


def ordinary(data, design, seed):
    trials = threshold.simulate(
        family=FAMILIES[seed % 6],
        relative_sd=(0.25, 0.5)[seed // 6 % 2],
        threshold_median=(1, 4),
        reaction_ratio=(0.25, 1),
        reaction_file=Path(data, "simple-reaction-times", "reaction-times.csv"),
        design=design,
        shortest=0.1,
        longest=16,
        trials=320,
        seed=seed,
    )
    return {"answered": medians(trials)[["threshold_median", "reaction_median"]].all()}


def main():
    given = options(__doc__, repeats=2000, data=True)
    coins = {
        f"coin on {stimuli}, {count} trials, {'with' if timed else 'no'} times": partial(
            coin_flipper, stimuli, count, timed
        )
        for stimuli, count, timed in product(
            [*LADDERS, "reaction", "threshold"], (70, 320), (False, True)
        )
    }
    for name, repeat in chosen(coins, given).items():
        answered = repeated(repeat, name, given, given.repeats // 10).answered
        print(f"{name}: {answered.sum()} of {len(answered)} get a threshold", flush=True)
    runs = {
        f"ordinary, {design} design": partial(ordinary, given.data, design)
        for design in ("threshold", "reaction")
    }
    for name, repeat in chosen(runs, given).items():
        answered = repeated(repeat, name, given).answered
        lost = answered.index[~answered].tolist()
        print(f"{name}: {len(lost)} of {len(answered)} lose a median {lost[:9]}", flush=True)


if __name__ == "__main__":
    main()
