"""`latentia demo`."""

from argparse import ArgumentParser
from pathlib import Path

from latentia.cli.output import tell, write_data

_PEOPLE = 3


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("--out", metavar="DIR", help="for the data and reports; default: demo")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.set_defaults(handler=_demo)


def _demo(out: str = "demo", seed: int = 0) -> None:
    from latentia import reports, threshold, tracking

    trials, runs = (str(Path(out, f"simulated-{name}.csv")) for name in ("trials", "runs"))
    people = threshold.simulate(
        family="gamma",
        threshold_median=0.4,
        reaction_median=0.25,
        lapse_rate=0.02,
        design="reaction",
        subjects=_PEOPLE,
        trials=240,
        seed=seed,
    )
    write_data(people.rename(columns={"duration": "duration (s)", "time": "time (s)"}), trials)
    write_data(tracking.simulate(model="stochastic-hold", subjects=_PEOPLE, seed=seed), runs)
    analyses = {
        "threshold": (threshold.fit(trials), "true threshold 0.4 s, true reaction time 0.25 s"),
        "tracking-score": (tracking.score(runs), "scored against the true probability"),
        "tracking-fit": (tracking.fit(runs), "fitted with the default observer model"),
    }
    for name, (result, about) in analyses.items():
        print(f"\n{_PEOPLE} simulated people, {about}:\n{result.headline()}", flush=True)
        tell(f"Wrote {reports.write_report(result, Path(out, f'{name}.html'))}.")
