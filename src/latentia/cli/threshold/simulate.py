"""`latentia threshold simulate`."""

from argparse import ArgumentParser
from typing import Any

from latentia.cli.output import write_data


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("--subjects", type=int, metavar="N", help="default: 1")
    parser.add_argument("--trials", type=int, metavar="N", help="for each subject; default: 160")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--out", metavar="FILE.csv", help="default: standard output")
    add_people_options(parser, ranges=True)
    add_design_options(parser, default="threshold")
    parser.set_defaults(handler=_simulate)


def add_people_options(parser: ArgumentParser, ranges: bool) -> None:
    """Add the options that describe simulated people; `ranges` lets numbers differ among them."""
    group = parser.add_argument_group(
        "people", "Two numbers, LOW HIGH, make a value differ between people." if ranges else None
    )
    group.add_argument(
        "--family",
        metavar="NAME",
        help="weibull (default), lognormal, truncated-normal, gamma, triangular or uniform",
    )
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


def add_design_options(parser: ArgumentParser, default: str) -> None:
    """Add the options that describe a simulated design."""
    group = parser.add_argument_group("design")
    group.add_argument(
        "--design",
        choices=["threshold", "reaction", "ladder"],
        help=f"adaptive for the threshold or for both medians, or fixed; default: {default}",
    )
    group.add_argument("--shortest", type=float, metavar="X", help="default: 1/20 of the median")
    group.add_argument("--longest", type=float, metavar="X", help="default: 4 times the median")
    group.add_argument("--durations", type=float, nargs="+", metavar="X", help="a ladder's rungs")
    group.add_argument("--catch-rate", type=float, metavar="P", help="trials without a stimulus")
    group.add_argument("--window", type=float, metavar="X", help="later responses count as no")


def _simulate(out: str | None = None, **options: Any) -> None:
    from latentia.threshold.simulation.sessions import simulate

    inputs = [options["reaction_file"]] if "reaction_file" in options else []
    write_data(simulate(**options), out, inputs)
