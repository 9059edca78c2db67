"""Speed of simulating, of the study engine, of planning, and of reproducing Wang et al."""

from itertools import count
from pathlib import Path

import numpy as np
from commands import command

from latentia import studies, threshold
from latentia.studies.papers import wang2022
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.two_step import fit_two_step

EXAMPLES = Path(__file__).parents[1] / "examples"


def jobs(seed, folder, data):
    folder = Path(folder)
    for subjects, trials in (1, 160), (500, 1000):
        size = f"{subjects} x {trials} trials"
        options = {"subjects": subjects, "trials": trials, "seed": seed}
        yield f"threshold.simulate, {size}", lambda o=options: threshold.simulate(**o), None, None
        flags = [word for name, value in options.items() for word in (f"--{name}", value)]
        yield f"threshold simulate, {size}", command("threshold", "simulate", *flags), None, None

    for trials in 320, 10_000:
        table = threshold.simulate(trials=trials, reaction="constant", seed=seed)
        rows = Trials.single(*(table[c].to_numpy() for c in ("duration", "response", "time")))
        yield f"two-step fit, {trials} trials", lambda r=rows: fit_two_step(r), None, None

    small = {"paradigm": "threshold", "repeats": 100, "trials": 320, "methods": "two-step"}
    yield "studies.run, 100 two-step fits", lambda: studies.run(small | {"seed": seed}), None, None
    runs = count()

    def example(name):
        return lambda: command("study", "run", EXAMPLES / name, "--out", folder / f"{next(runs)}")()

    for name in "threshold_study.toml", "observer_recovery.toml":
        yield f"study run {name}", example(name), None, None
    yield "threshold plan", command("threshold", "plan", "--seed", seed), None, None

    def quest_places(trials):
        from psychopy.contrib.quest import QuestObject

        for thresholds in np.random.default_rng(seed).weibull(2.5, (trials // 320, 320)) * 2.3:
            quest = QuestObject(np.log10(1.5), 0.5, 0.5, 2.5, 0.0, 0.0, grain=0.01, range=4)
            for needed in np.log10(thresholds):
                level = quest.mean()
                quest.update(level, int(needed < level))

    # The target is 1/100 of QUEST's time for all the paper's trials, so QUEST places 1/100 of them.
    yield (
        "reproduce wang2022 on one core, against QUEST placing 1/100 of its trials",
        command("reproduce", "wang2022", "--out", folder / "wang", "--seed", seed, "--workers", 1),
        lambda: quest_places(23 * wang2022.REPEATS * sum(wang2022.TRIALS) // 100),
        1,
    )
    yield (
        "wang2022's simulations on two cores, against one",
        lambda: wang2022.reproduce(seed, workers=2),
        lambda: wang2022.reproduce(seed, workers=1),
        1.7,
    )
