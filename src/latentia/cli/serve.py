"""`latentia serve`."""

from argparse import ArgumentParser
from typing import Any

from latentia.cli.output import tell
lazy from latentia.experiments.settings import write_starter
lazy from latentia.experiments.web.server import serve


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("path", metavar="EXPERIMENT.toml", help="the settings file")
    parser.add_argument("--port", type=int, metavar="N", help="default: 8000; 0 takes a free one")
    parser.add_argument(
        "--new-links", action="store_true", help="replace the general and the researcher's link"
    )
    parser.add_argument(
        "--starter",
        metavar="TASK",
        help="do not serve: write EXPERIMENT.toml for a task: threshold, tracking or choice",
    )
    parser.set_defaults(handler=_serve)


def _serve(path: str, starter: str | None = None, **options: Any) -> None:
    if starter:
        tell(f"Wrote {write_starter(starter, path)}. Edit it, then run `latentia serve {path}`.")
    else:
        serve(path, **options)
