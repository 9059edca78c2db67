"""`latentia export`."""

from argparse import ArgumentParser
from typing import Any

from latentia.cli.output import tell


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("path", metavar="EXPERIMENT.toml", help="the settings or .sqlite file")
    parser.add_argument("--format", choices=["csv", "bids"], help="default: csv")
    parser.add_argument(
        "--out", metavar="DIR", help="default: EXPERIMENT-csv or EXPERIMENT-bids, beside the file"
    )
    parser.set_defaults(handler=_export)


def _export(path: str, **options: Any) -> None:
    from latentia.experiments.export.contents import export

    folder, notices = export(path, **options)
    tell(*notices)
    for file in sorted(folder.glob("trials*.csv")) or [folder]:
        print(file)
