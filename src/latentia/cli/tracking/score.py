"""`latentia tracking score`."""

from argparse import ArgumentParser
from typing import Any

from latentia import tracking
from latentia.cli.output import add_output_options, present
from latentia.cli.tracking.fit import add_study_options


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    add = parser.add_argument
    add("--band", type=float, help="criterion for detection and convergence; default: 0.05")
    add(
        "--average",
        choices=["steps", "flashes"],
        help="what counts equally in the errors and false alarms; default: steps",
    )
    add(
        "--horizon",
        type=int,
        metavar="N",
        help="longest wait in Kaplan-Meier means; default: the steps' upper quartile of length",
    )
    add("--seed", type=int, help="of the study's model; default: 0")
    add_study_options(parser)

    add = parser.add_argument_group("the ideal observer, for efficiency").add_argument
    add(
        "--ideal",
        choices=["auto", "large", "small", "change-point", "none"],
        help="default: auto, which is Robinson's problem if the data follow one, else change-point",
    )
    add("--levels", type=float, nargs="+", metavar="P", help="your design's probabilities")
    add("--lengths", type=int, nargs="+", metavar="N", help="your design's flashes between steps")
    add("--largest-step", type=float, metavar="SIZE", help="your design's largest step")
    add("--hazard", type=float, help="chance of a change at each flash; default: each group's own")
    add(
        "--limits",
        type=float,
        nargs=2,
        metavar="P",
        help="of probability; default: each group's own",
    )
    add("--grid", type=int, metavar="N", help="use N points from 0 to 1, those within the limits")
    add_output_options(
        parser,
        "people, population, contrasts, effects, efficiency, survival, learning_rate, step_size, "
        "probability, direction, steps, flashes",
    )
    parser.set_defaults(handler=_score)


def _score(files: list[str], **options: Any) -> None:
    present(tracking.score, files, **options)
