"""`latentia study`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from latentia.cli.output import add_output_options, present, tell
lazy from latentia.studies.running import run


def configure(parser: ArgumentParser) -> None:
    """Add the group's commands."""
    summary = "cross simulated people, designs, trial counts and methods"
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    run = commands.add_parser("run", help=summary, description=summary)
    run.add_argument("study", metavar="STUDY.toml")
    run.add_argument(
        "--out",
        metavar="DIR",
        help="for results.csv and the progress to resume from; default: STUDY-results",
    )
    run.add_argument("--restart", action="store_true", help="discard the progress in that folder")
    run.add_argument(
        "--belief",
        dest="beliefs",
        action="append",
        metavar="FILE.py:FUNCTION",
        help="a belief of your own, which the study names by its function; may be repeated",
    )
    add_worker_options(run)
    add_output_options(
        run, "cells, overall, estimates, recovery, or a key of the people such as family"
    )
    run.set_defaults(handler=_run)


def add_worker_options(parser: ArgumentParser) -> None:
    """Add the options that say where simulations run."""
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead")


def _run(study: str, out: str | None = None, **options: Any) -> None:
    folder = Path(out or f"{Path(study).stem}-results")
    present(run, study, out=folder, **options)
    tell(f"Wrote {folder / 'results.csv'}.")
