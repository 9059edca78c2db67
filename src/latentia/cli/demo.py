"""`latentia demo`: a simulated study of two conditions in each paradigm."""

from argparse import ArgumentParser
from pathlib import Path

lazy import numpy as np
lazy import pandas as pd
lazy from pandas import DataFrame

from latentia.cli.output import tell, write_data
lazy from latentia import reports, threshold, tracking
lazy from latentia.results import Result

_PEOPLE = 8


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("--out", metavar="DIR", help="for the data and reports; default: demo")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.set_defaults(handler=_demo)


def _demo(out: str = "demo", seed: int = 0) -> None:
    def show(name: str, truth: str, result: Result) -> None:
        print(f"\n{_PEOPLE} simulated people. {truth}\n{result.headline()}", flush=True)
        tell(f"Wrote {reports.write_report(result, Path(out, f'{name}.html'))}.")

    trials, runs = (str(Path(out, f"simulated-{name}.csv")) for name in ("trials", "runs"))
    write_data(_threshold_study(seed), trials)
    write_data(_tracking_study(seed), runs)
    truth = "Dim light truly raises thresholds by 25%, and leaves reaction times alone."
    show("threshold", truth, threshold.fit(trials, by="light"))
    truth = "A second task truly cuts the weight of each outcome (power) by 30%."
    show("tracking-score", truth, tracking.score(runs, by="task"))
    show("tracking-fit", truth, tracking.fit(runs, by="task"))


def _threshold_study(seed: int) -> DataFrame:
    trials = threshold.simulate(
        family="gamma",
        threshold_median=0.4,
        reaction_median=0.25,
        lapse_rate=0.02,
        design="reaction",
        subjects=_PEOPLE,
        trials=160,
        conditions=["bright", "dim"],
        difference=0.25,
        between_sd=0.2,
        reaction_between_sd=0.15,
        effect_sd=0.05,
        reaction_effect_sd=0.05,
        seed=seed,
    )
    names = {"duration": "duration (s)", "time": "time (s)", "condition": "light"}
    return trials.rename(columns=names)


def _tracking_study(seed: int) -> DataFrame:
    rng, parts = np.random.default_rng(seed), []
    for subject in range(1, _PEOPLE + 1):
        hazard, power, lag = rng.lognormal(np.log([0.07, 0.8, 0.5]), [0.5, 0.25, 0.3])
        for task, factor in {"single": 1.0, "dual": 0.7}.items():
            runs = tracking.simulate(
                model="change-point+delayed",
                parameters={"hazard": hazard, "power": power * factor, "lag": lag},
                noise=0.05,
                problem="hazard",
                trials=75,
                sessions=6,
                seed=int(rng.integers(2**31)),
            )
            parts.append(runs.assign(subject=subject, task=task))
    return pd.concat(parts)
