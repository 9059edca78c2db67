"""`latentia threshold simulate`."""

from argparse import ArgumentParser
from typing import Any

from latentia.cli.output import write_data
lazy from latentia.threshold.simulation.table import simulate


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("--subjects", type=int, metavar="N", help="default: 1")
    parser.add_argument("--trials", type=int, metavar="N", help="for each subject; default: 160")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--out", metavar="FILE.csv", help="default: standard output")
    add_people_options(parser, ranges=True)
    add_design_options(parser, default="threshold")
    _add_study_options(parser)
    parser.set_defaults(handler=_simulate)


def add_people_options(parser: ArgumentParser, ranges: bool) -> None:
    """Add the options that describe simulated people; `ranges` lets numbers differ among them."""
    group = parser.add_argument_group(
        "people", "Two numbers, LOW HIGH, make a value differ between people." if ranges else None
    )
    group.add_argument(
        "--family",
        metavar="NAME",
        help="weibull (default), lognormal, truncated-normal, gamma, triangular, uniform, "
        "log-logistic, shifted-gamma or inverse-gaussian; on a linear axis normal, logistic or "
        "weibull",
    )
    group.add_argument("--axis", choices=["linear", "log"], help="levels in place of durations")
    group.add_argument("--alternatives", type=int, metavar="N", help="makes the task forced choice")
    for name, meaning in {
        "--threshold-median": "default: 2",
        "--threshold-sd": "the SD from trial to trial",
        "--relative-sd": "or that SD over the median; default: 0.25",
        "--reaction-median": "the median reaction time",
        "--reaction-ratio": "or that median over the median threshold; default: 0.5",
        "--reaction-sd": "default: 0.22 times the median reaction time",
    }.items():
        group.add_argument(
            name, type=float, nargs="+" if ranges else None, metavar="X", help=meaning
        )
    group.add_argument("--reaction", choices=["random", "constant"], help="default: random")
    group.add_argument(
        "--reaction-file", metavar="FILE", help="resample real reaction times (rt, by subject)"
    )
    group.add_argument("--lapse-rate", type=float, metavar="P", help="default: 0")
    group.add_argument("--guess-rate", type=float, metavar="P", help="false alarms; default: 0")

    group = parser.add_argument_group("people who break the model")
    for name, meaning in {
        "--reaction-correlation": "of threshold and reaction time, from trial to trial",
        "--persistence": "how long evidence outlasts the stimulus",
        "--noise-persistence": "how long the noise of an inverse-gaussian diffusion does",
        "--offset-cue": "the share of missed stimuli that are noticed as they end",
        "--drift": "the share by which the threshold changes over the session",
    }.items():
        group.add_argument(name, type=float, metavar="X", help=meaning)
    group.add_argument("--guess-timing", choices=["even", "response"], help="default: even")


def add_design_options(parser: ArgumentParser, default: str) -> None:
    """Add the options that describe a simulated design."""
    group = parser.add_argument_group("design")
    group.add_argument(
        "--design",
        choices=["threshold", "reaction", "slope", "staircase", "ladder"],
        help=f"an adaptive design's goal, an up-down rule, or fixed rungs; default: {default}",
    )
    group.add_argument("--shortest", type=float, metavar="X", help="default: 1/20 of the median")
    group.add_argument("--longest", type=float, metavar="X", help="default: 4 times the median")
    group.add_argument("--durations", type=float, nargs="+", metavar="X", help="a ladder's rungs")
    group.add_argument("--lowest", type=float, metavar="X", help="the same limits, for levels")
    group.add_argument("--highest", type=float, metavar="X")
    group.add_argument("--levels", type=float, nargs="+", metavar="X", help="a ladder's levels")
    group.add_argument("--step", type=float, metavar="X", help="a staircase's; default: half an SD")
    group.add_argument("--down", type=int, metavar="N", help="yeses for a step down; default: 2")
    group.add_argument("--catch-rate", type=float, metavar="P", help="trials without a stimulus")
    group.add_argument("--window", type=float, metavar="X", help="later responses count as no")


def _add_study_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "two conditions", "Numbers are shares, or on a linear axis in the levels' unit."
    )
    group.add_argument("--conditions", nargs=2, metavar="NAME", help="default: a b")
    for name, meaning in {
        "difference": "of the second condition's median {}",
        "between-sd": "how much people's median {}s differ",
        "effect-sd": "how much people differ in the difference of their {}s",
    }.items():
        for prefix, what in ("", "threshold"), ("reaction-", "reaction time"):
            group.add_argument(
                f"--{prefix}{name}", type=float, metavar="X", help=meaning.format(what)
            )
    group.add_argument(
        "--unpaired", dest="paired", action="store_false", help="two separate groups"
    )


def _simulate(out: str | None = None, **options: Any) -> None:
    inputs = [options["reaction_file"]] if "reaction_file" in options else []
    write_data(simulate(**options), out, inputs)
