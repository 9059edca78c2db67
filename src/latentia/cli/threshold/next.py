"""`latentia threshold next`."""

from argparse import ArgumentParser
from inspect import signature
from typing import Any

from latentia.cli.output import seed_for_people, tell
from latentia.cli.reading import add_reading_options
from latentia.cli.threshold.fit import add_task_options, read_priors
from latentia.errors import require
lazy from latentia.cli.threshold.stream import serve_trials
lazy from latentia.results import long_table, plain_text
lazy from latentia.threshold import Design, LevelDesign, Staircase
lazy from latentia.threshold.design.session import Session


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument(
        "--stream",
        action="store_true",
        help="keep running: answer each line `STIMULUS RESPONSE [TIME]` on standard input with "
        "the next stimulus, and append the trial to FILE",
    )
    parser.add_argument(
        "--estimate", action="store_true", help="also give the running estimate, on standard error"
    )
    add = parser.add_argument_group("durations").add_argument
    add("--shortest", type=float, metavar="X", help="the shortest duration to show")
    add("--longest", type=float, metavar="X", help="the longest duration to show")
    add("--frame-rate", type=float, metavar="X", help="propose whole frames, X to a unit of time")
    add("--window", type=float, metavar="X", help="with --stream: when waiting for a response ends")

    add = parser.add_argument_group("levels").add_argument
    add("--lowest", type=float, metavar="X", help="the lowest level to show")
    add("--highest", type=float, metavar="X", help="the highest level to show")
    add("--falling", action="store_true", help="yes or correct becomes rarer as the level rises")
    add("--curve", choices=["weibull", "normal", "logistic"], help="default: as in `threshold fit`")

    add = parser.add_argument_group(
        "a staircase of levels, in place of Bayesian placement"
    ).add_argument
    add("--step", type=float, nargs="+", metavar="X", help="its size, or one for each reversal")
    add("--start", type=float, metavar="X", help="default: the easiest level")
    add("--down", type=int, metavar="N", help="yeses in a row for a harder level; default: 2")
    add("--up", type=int, metavar="N", help="noes in a row for an easier level; default: 1")
    add("--reversals", type=int, metavar="N", help="print `done` after this many")

    add = parser.add_argument_group("design").add_argument
    add(
        "--goal",
        choices=["reaction", "threshold", "slope"],
        help="default: reaction (both medians) for durations, threshold for levels",
    )
    add("--allowed", type=float, nargs="+", metavar="X", help="propose only these stimuli")
    add("--catch-rate", type=float, metavar="P", help="the share of trials proposed as 0")
    add(
        "--precision",
        type=float,
        metavar="X",
        help="print `done` once within ± this: a share such as 0.1, or on a linear axis a level",
    )
    add("--seed", type=int, metavar="N", help="mixes the trials; default: a new one")
    add_task_options(parser)
    add_reading_options(parser, "threshold", files="*")
    parser.set_defaults(handler=_next)


def _next(
    files: list[str] | None = None,
    stream: bool = False,
    estimate: bool = False,
    seed: int | None = None,
    window: float | None = None,
    **options: Any,
) -> None:
    require(stream or files, "Give the FILE of the trials so far, or --stream.")
    require(stream or window is None, "--window goes with --stream. Give the file a window column.")
    with seed_for_people(seed) as used:
        design = _design(used, options)
        if not stream:
            tell(*design.resume(files or [], **options))
    if stream:
        require(
            not options, f"--stream keeps a file of its own. Leave out --{next(iter(options), '')}."
        )
        require(len(files or ()) < 2, "--stream appends to one FILE.")
        serve_trials(design, files[0] if files else None, window)
    if estimate:
        tell(plain_text(long_table([({}, design.estimate().values())])))
    if not stream:
        if not estimate and (advice := design.advice()):
            tell(advice)
        print("done" if design.finished else design.propose())


def _design(seed: int, options: dict[str, Any]) -> Session:
    """Make the design that the options describe, and leave those for reading among them."""
    kinds: dict[str, Any] = {"durations": Design, "levels": LevelDesign, "a staircase": Staircase}
    limits = {"shortest", "longest", "lowest", "highest"} & set(options)
    require(
        limits in ({"shortest", "longest"}, {"lowest", "highest"}),
        "Give --shortest and --longest for durations, or --lowest and --highest for levels.",
    )
    kind = "durations" if "shortest" in limits else "a staircase" if "step" in options else "levels"
    if "prior" in options:
        read_priors(options)
    if kind == "durations" and options.get("alternatives", 0) > 1:
        options.setdefault("guess_rate", 1 / options.pop("alternatives"))
    settings = {n: options.pop(n) for n in signature(kinds[kind]).parameters if n in options}
    for name in options:
        require(
            not any(name in signature(other).parameters for other in kinds.values()),
            f"--{name.replace('_', '-')} does not go with {kind}. Leave it out.",
        )
    return kinds[kind](seed=seed, **settings)
