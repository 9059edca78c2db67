"""`latentia remove`."""

import sys
from argparse import ArgumentParser

from latentia.cli.output import tell
from latentia.errors import require
lazy from latentia.experiments.storage.removal import remove_run


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("path", metavar="EXPERIMENT.toml", help="the settings or .sqlite file")
    parser.add_argument("name", metavar="ID", help="the participant's id or pseudonym")
    parser.add_argument("--yes", action="store_true", help="do not ask for confirmation")
    parser.set_defaults(handler=_remove)


def _remove(path: str, name: str, yes: bool = False) -> None:
    def confirm(description: str) -> bool:
        if yes:
            return True
        tell(f"This deletes {description} and cannot be undone. Type yes to go on:")
        return bool(sys.stdin) and sys.stdin.readline().strip().casefold() == "yes"

    removed = remove_run(path, name, confirm)
    require(removed, "Nothing was removed. To confirm, type yes or give --yes.")
    tell(f"Removed {name}. Export again, and delete any other copy of their data.")
