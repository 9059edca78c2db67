"""`latentia export`."""

from argparse import ArgumentParser
from typing import Any

from latentia.cli.output import tell
lazy from latentia.experiments.export.contents import export


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("path", metavar="EXPERIMENT.toml", help="the settings or .sqlite file")
    parser.add_argument("--format", choices=["csv", "bids"], help="default: csv")
    parser.add_argument(
        "--out", metavar="DIR", help="default: EXPERIMENT-csv or EXPERIMENT-bids, beside the file"
    )
    parser.add_argument(
        "--private",
        metavar="FILE.csv",
        help="where ids, codes and pay go; default: EXPERIMENT-private.csv, beside the database",
    )
    parser.add_argument(
        "--keep-ids",
        action="store_true",
        help="use participants' own ids in place of pseudonyms; the export is then not for sharing",
    )
    parser.set_defaults(handler=_export)


def _export(path: str, **options: Any) -> None:
    folder, notices = export(path, **options)
    tell(*notices)
    for file in sorted(folder.glob("trials*.csv")) or [folder]:
        print(file)
