"""`latentia tracking generate`."""

from argparse import ArgumentParser
from typing import Any

from latentia import tracking
from latentia.cli.output import seed_for_people, write_data


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    add = parser.add_argument
    add(
        "--problem",
        choices=["large", "small", "hazard", "schedule"],
        help="Robinson's large steps (default) or small steps, a constant hazard of change, "
        "or his whole schedule of 15 sessions",
    )
    add(
        "--flashes",
        nargs="+",
        choices=["random", "constrained", "independent"],
        help="default: random, or independent for a hazard; several kinds share the same steps",
    )
    add("--subjects", type=int, metavar="N", help="default: 1")
    add("--sessions", type=int, metavar="N", help="for each subject; default: 1")
    add("--runs", type=int, metavar="N", help="problems in each session; default: 1")
    add("--yoked", action="store_true", help="give every subject the same sequences")
    add("--seed", type=int, help="default: a new one, which is printed; 0 for `simulate`")
    add("--out", metavar="FILE.csv", help="default: standard output")
    add_design_options(parser)
    parser.set_defaults(handler=_generate)


def add_design_options(parser: ArgumentParser) -> None:
    """Add the options that describe a design of the user's own."""
    add = parser.add_argument_group("your own problem").add_argument
    add("--levels", type=float, nargs="+", metavar="P", help="probabilities, from 0 to 1")
    add("--lengths", type=int, nargs="+", metavar="N", help="flashes between steps")
    add("--largest-step", type=float, metavar="SIZE", help="default for your own levels: any")
    add("--block", type=int, metavar="N", help="size of a constrained population; default: 17")

    add = parser.add_argument_group("constant hazard").add_argument
    add("--hazard", type=float, help="chance of a change at each flash; default: 0.05")
    add("--trials", type=int, metavar="N", help="flashes in a run; default: 1000")
    add("--limits", type=float, nargs=2, metavar="P", help="of new probabilities; default: 0.1 0.9")
    add("--shortest", type=int, metavar="N", help="fewest flashes between changes; default: 1")
    add("--smallest-step", type=float, metavar="SIZE", help="default: 0")


def _generate(out: str | None = None, seed: int | None = None, **options: Any) -> None:
    with seed_for_people(seed) as used:
        write_data(tracking.generate(seed=used, **options), out, kind="sequence of flashes")
