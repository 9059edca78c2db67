"""`latentia threshold plan`."""

from argparse import ArgumentParser
from typing import Any

from latentia.cli.output import add_output_options, present
from latentia.cli.reading import add_reading_options
from latentia.cli.study import add_worker_options
from latentia.cli.threshold.simulate import add_design_options, add_people_options
lazy from latentia.studies.planning.plan import plan


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.epilog = "FILE is an optional pilot, whose fit supplies whatever is not assumed."
    question = parser.add_argument_group(
        "question", "Sizes are shares (0.1 means 10%), or on a linear axis in the levels' unit."
    )
    for name, meaning in {
        "--precision": "the wanted ± of 95%% of estimates; default: 0.1",
        "--difference": "the difference between two conditions to detect",
        "--power": "default: 0.8",
        "--alpha": "two-sided; default: 0.05",
        "--between-sd": "how much people's medians differ; default: the pilot's, or 0.25",
        "--correlation": "of people's medians between conditions; default: the pilot's, or 0.5",
        "--effect-sd": "or how much people differ in the difference",
    }.items():
        question.add_argument(name, type=float, metavar="SHARE", help=meaning)
    add_people_options(parser, ranges=False)
    add_design_options(parser, default="reaction with the joint fit, else threshold")
    add = parser.add_argument_group("simulation").add_argument
    add("--method", help="joint (default), joint-constant, responses-only or two-step")
    add("--trials", type=int, nargs="+", metavar="N", help="default: 40 80 160 320 640")
    add("--repeats", type=int, metavar="N", help="simulated sessions; default: 100")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_worker_options(parser)
    add_reading_options(parser, "threshold", files="*")
    add_output_options(parser, "errors")
    parser.set_defaults(handler=_plan)


def _plan(files: list[str] | None = None, **options: Any) -> None:
    present(plan, files or None, **options)
