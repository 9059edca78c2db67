"""`latentia threshold next`."""

from argparse import ArgumentParser
from inspect import signature
from typing import Any

from latentia.cli.output import seed_for_people, tell
from latentia.cli.reading import add_reading_options
from latentia.cli.threshold.fit import add_rate_options


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    add = parser.add_argument_group("design").add_argument
    add("--shortest", type=float, required=True, metavar="X", help="the shortest duration to show")
    add("--longest", type=float, required=True, metavar="X", help="the longest duration to show")
    add("--goal", choices=["reaction", "threshold"], help="default: reaction, for both medians")
    add("--frame-rate", type=float, metavar="X", help="propose whole frames, X to a unit of time")
    add("--allowed", type=float, nargs="+", metavar="X", help="propose only these durations")
    add("--catch-rate", type=float, metavar="P", help="the share of trials proposed as 0")
    add("--precision", type=float, metavar="P", help="print `done` once within this, such as 0.1")
    add("--estimate", action="store_true", help="also give the running estimate, on standard error")
    add("--seed", type=int, metavar="N", help="mixes the trials; default: a new one")
    add_rate_options(parser)
    add_reading_options(parser, "threshold")
    parser.set_defaults(handler=_next)


def _next(
    files: list[str], estimate: bool = False, seed: int | None = None, **options: Any
) -> None:
    from latentia.results import long_table, plain_text
    from latentia.threshold import Design

    settings = {name: options.pop(name) for name in signature(Design).parameters if name in options}
    with seed_for_people(seed) as used:
        design = Design(seed=used, **settings)
        tell(*design.resume(files, **options))
    if estimate:
        tell(plain_text(long_table([({}, design.estimate().values())])))
    elif advice := design.advice():
        tell(advice)
    print("done" if design.finished else design.next_duration())
