"""`remove`: deleting a run from the command line, with or without a running server."""

from collections.abc import Callable
from time import time

from latentia.errors import DataError, OutputError
from latentia.experiments.settings import database_of
from latentia.experiments.storage.database import LONGEST_WAIT
from latentia.experiments.storage.store import Store
from latentia.files import FilePath


def remove_run(path: FilePath, name: str, confirm: Callable[[str], bool]) -> bool:
    """Delete the run with this id or pseudonym for good, if `confirm(description)` agrees."""
    database = database_of(path)
    with Store.reading(database) as store:
        run = store.named(name)
        if run is None:
            raise DataError(
                f"{database} has no run called {name!r}. Give an id or a pseudonym from the "
                "researcher's page or an export."
            )
    alias = "" if run.pseudonym == run.subject else f"{run.pseudonym} in exports, "
    if not confirm(f"{run.subject} ({alias}{run.state(time())}, {run.trials:,} trials)"):
        return False
    with Store.writing(database) as store:
        with store.transaction():
            if current := store.find(id=run.id):
                store.remove(current, "removed")
        if not store.settle(LONGEST_WAIT):
            raise OutputError(
                f"The run is removed, but its bytes stay in {database} until the other program "
                "that is reading that file has closed it."
            )
    return True
