"""`latentia threshold fit`."""

import re
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from latentia.cli.output import add_output_options, present, tell
from latentia.cli.reading import add_reading_options
from latentia.errors import SettingsError, require
lazy from latentia import threshold

_SHARED_WITH_A_PILOT = (
    "axis",
    "alternatives",
    "curve",
    "guess_rate",
    "lapse_rate",
    "column",
    "yes",
    "blank",
)


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    add = parser.add_argument_group("model").add_argument
    add("--method", choices=["joint", "two-step"], help="default: joint; two-step is the paper's")
    add("--reaction", choices=["random", "constant"], help="default: random")
    add(
        "--curve",
        choices=["flexible", "weibull", "lognormal", "normal", "logistic"],
        help="default: flexible with times, normal for yes/no on a linear axis, else weibull",
    )
    add(
        "--effects", metavar="FORMULA", help='such as "light * group + age"; default: --by, crossed'
    )
    add_task_options(parser)
    add(
        "--percentiles",
        type=float,
        nargs="+",
        action="extend",
        metavar="P",
        help="also give the threshold at these percentiles, such as 75 90",
    )
    add(
        "--correct",
        type=float,
        nargs="+",
        action="extend",
        metavar="PERCENT",
        help="also give the stimulus at which this percentage of responses is yes or correct",
    )
    add("--standard", type=float, metavar="X", help="the standard's level, for the Weber fraction")
    add("--window", type=float, metavar="X", help="when waiting for a response ended")
    add("--lag", type=float, metavar="X", help="a known device lag, taken off every time")
    add("--persistence", type=float, metavar="X", help="how long evidence outlasts the stimulus")
    add("--ignore-times", action="store_true", help="fit the responses alone")
    add(
        "--no-overdispersion",
        dest="overdispersion",
        action="store_false",
        help="treat blocks of counts as binomial",
    )
    add("--seed", type=int, metavar="N", help="of the sampler; default: 0")
    add_reading_options(parser, "threshold")
    add_output_options(
        parser, "people, population, contrasts, effects, diagnostics, priors, curves, sensitivity"
    )
    parser.set_defaults(handler=_fit)


def add_task_options(parser: ArgumentParser) -> None:
    """Add the options that say what is known of the task, to a fit or a design."""
    add = parser.add_argument_group(
        "what is known", "A rate is estimated unless given."
    ).add_argument
    add("--axis", choices=["linear", "log"], help="of levels; default: linear, as for decibels")
    add("--alternatives", type=int, metavar="N", help="in forced choice; 1 declares a yes/no task")
    add("--guess-rate", type=float, metavar="P", help="the share of yeses without a stimulus")
    add("--lapse-rate", type=float, metavar="P", help="the share of noes to the strongest stimulus")
    add(
        "--prior",
        action="append",
        metavar="NAME=LOW:HIGH",
        help="a parameter's 95%% range, such as threshold_median=-26:-14, or the file of a pilot's "
        "trials. May be repeated",
    )


def read_priors(options: dict[str, Any]) -> None:
    """Replace the texts of `--prior` by what the Python interface takes. A later one wins."""
    priors: dict[str, Any] = {}
    for text in options.get("prior", ()):
        if typed := re.fullmatch(r"(\w+)=([^:]+):([^:]+)", text):
            try:
                priors[typed[1]] = float(typed[2]), float(typed[3])
            except ValueError:
                raise SettingsError(f"--prior {text} needs two numbers, as in LOW:HIGH.") from None
        else:
            require(
                "=" not in text or Path(text).exists(), f"Write --prior {text} as NAME=LOW:HIGH."
            )
            shared = {name: options[name] for name in _SHARED_WITH_A_PILOT if name in options}
            pilot = threshold.fit(text, **shared)
            priors |= pilot.population_prior()
            tell(*pilot.notices, *pilot.warnings())
    options["prior"] = priors or None


def _fit(files: list[str], **options: Any) -> None:
    read_priors(options)
    present(threshold.fit, files, **options)
