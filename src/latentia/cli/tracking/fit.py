"""`latentia tracking fit`."""

from argparse import ArgumentParser, ArgumentTypeError, HelpFormatter
from textwrap import fill
from typing import Any

from latentia import tracking
from latentia.cli.output import add_output_options, present
from latentia.cli.reading import add_reading_options
lazy from latentia.tracking.observers.models import describe_models


class HelpWithModels(HelpFormatter):
    """Ends a command's help with the models, which are looked up only when help is asked for."""

    def format_help(self) -> str:
        return f"{super().format_help()}\n{fill(describe_models(), 78, break_on_hyphens=False)}\n"


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.formatter_class = HelpWithModels
    add = parser.add_argument
    add(
        "--model",
        action="append",
        metavar="BELIEF[+RULE]",
        help="see below; repeat to compare, or give `all`",
    )
    add("--cross-validate", action="store_true", help="also score each session, held out")
    add_parameter_option(
        parser, "fix a parameter; NAME=LOW:HIGH sets its range, NAME=A,B,C its grid"
    )
    add("--grid", choices=["wide", "thesis"], help="of the step-hold model; default: wide")
    add(
        "--target",
        choices=["estimate", "choice", "probability"],
        help="the column to fit; default: the slider or the choices, whichever the data have",
    )
    add("--recovery", type=int, metavar="N", help="people simulated from each compared model")
    add("--seed", type=int, help="default: 0")
    add_study_options(parser)
    add_output_options(
        parser,
        "people, population, contrasts, effects, reliability, trials, predictions, ties, errors, "
        "steps, comparison, winners, recovery",
    )
    parser.set_defaults(handler=_fit)


def add_study_options(parser: ArgumentParser) -> None:
    """Add the options that `fit` and `score` share."""
    add = parser.add_argument
    add(
        "--estimate-timing",
        choices=["after", "before"],
        help="whether the slider was recorded after (default) or before its row's outcome",
    )
    add(
        "--effects", metavar="FORMULA", help='such as "light * group + age"; default: --by, crossed'
    )
    add_reading_options(parser, "tracking")


def add_parameter_option(parser: ArgumentParser, summary: str) -> None:
    """Add `--set`, which gives `parameters` as a list of pairs."""
    parser.add_argument(
        "--set",
        dest="parameters",
        action="append",
        type=_restriction,
        metavar="NAME=VALUE",
        help=summary,
    )


def _restriction(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        if ":" in value:
            return name, tuple(map(float, value.split(":")))
        return name, list(map(float, value.split(","))) if "," in value else float(value)
    except ValueError:
        raise ArgumentTypeError(
            f"expected a name and a number, as in lag=0, not {text!r}"
        ) from None


def _fit(files: list[str], parameters: Any = (), **options: Any) -> None:
    present(tracking.fit, files, parameters=dict(parameters), **options)
