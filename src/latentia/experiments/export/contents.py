"""`export`: an experiment's data as CSV that the analyses read, or as BIDS."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from latentia.errors import DataError, OutputError, require_choice
from latentia.experiments.export.bids import bids_files
from latentia.experiments.export.collection import Person, collect_run, describe
from latentia.experiments.export.folder import sealed, write_folder
from latentia.experiments.export.notices import notices
from latentia.experiments.export.tables import csv_files, private_table
from latentia.experiments.settings import database_of
from latentia.experiments.storage.store import Store
from latentia.files import FilePath, protect_user_file, write_output
from latentia.inference.parallel import with_progress
from latentia.version import __version__

EXPORT_FORMAT = 2

_OWN_FOLDERS = {"csv": "", "bids": "code/"}  # for the manifest and the notices
_TRIALS = re.compile(r"trials.*\.csv|sub-.*_task-(?!practice_).*events\.tsv")
_PRIVATE = "list of participants"


class Export(NamedTuple):
    """The text of each file for sharing, of the private table, and the notices."""

    files: dict[str, str]
    private: str
    notices: list[str]


def export(
    path: FilePath,
    out: FilePath | None = None,
    format: str = "csv",
    keep_ids: bool = False,
    private: FilePath | None = None,
) -> tuple[Path, list[str]]:
    """Write an experiment's data into a folder, and return the folder and any notices.

    Parameters
    ----------
    path
        The settings file, or the `.sqlite` file itself. The server may be running.
    out
        A folder that is new, or holds an unedited export; by default `NAME-csv` or `NAME-bids`
        beside `path`.
    format
        `csv` or `bids`.
    keep_ids
        Put participants' own ids, codes and pay in the folder, which is then not for sharing.
    private
        The file for ids, codes and pay; by default `NAME-private.csv` beside the database.
    """
    require_choice("format", format, _OWN_FOLDERS)
    source, database = Path(path), database_of(path)
    folder = Path(out) if out else source.with_name(f"{source.stem}-{format}")
    key = Path(private) if private else database.with_name(f"{database.stem}-private.csv")
    made = export_files(database, format, keep_ids)
    try:
        protect_user_file(key, _PRIVATE, [source, database], made.private.encode())
    except OutputError as error:
        raise OutputError(f"{error} The option for its name is --private.") from error
    told = made.notices + write_folder(folder, made.files, f"{_OWN_FOLDERS[format]}export.json")
    try:
        write_output(key, made.private, _PRIVATE, private=True)
    except OutputError as error:  # the database may lie in a read-only archive
        if private:
            raise
        return folder, [*told, f"{error} For ids, codes and pay, name a file with --private."]
    return folder, [*told, f"Ids, codes and pay are in {key}. Do not share that file."]


def export_files(database: Path, format: str, keep_ids: bool = False) -> Export:
    """Return an export. Previews, and people who never agreed to take part, are left out."""
    with Store.reading(database) as store:
        runs = [run for run in store.runs() if run.link != "preview"]
        agreed = [run for run in runs if run.consented or run.trials]
        people = [
            collect_run(store, run, run.subject if keep_ids and run.identity else run.pseudonym)
            for run in with_progress(agreed, "Reading", len(agreed))
        ]
        departures = Counter(reason for reason, _ in store.departures())
        departures.update(run.stopped for run in runs if run.stopped == "declined")
        facts = {name: store.fact(name) for name in ("title", "id", "task")}
    begun = [person for person in people if person.run.trials]
    # After a removal even an empty export is made, because it replaces one that held those data.
    if not begun and not departures.keys() - {"declined"}:
        raise DataError("There are no participant's trials yet. Previews are not exported.")
    if format == "csv":
        files = csv_files(people, keep_ids)
    else:
        files = bids_files(begun, facts["title"], facts["task"], keep_ids)
    told = notices(people, departures)
    if keep_ids:
        told.append("This export holds participants' own ids. Do not share it.")
    own = _OWN_FOLDERS[format]
    files[f"{own}notices.txt"] = "".join(f"{notice}\n" for notice in told)
    manifest = {
        "format": EXPORT_FORMAT,
        "latentia": __version__,
        "experiment": facts["id"],
        "task": facts["task"],
        "analysis": {
            "files": sorted(name for name in files if _TRIALS.fullmatch(name)),
            "unit": "s",
            "lag_taken_off": True,
            **({"where": {"status": "counted"}} if format == "bids" else {}),
            **(begun[-1].task.analysis() if begun else {}),
        },
        "columns": describe(begun[0].rows.columns, begun[0].task.columns) if begun else {},
        "settings": {person.run.settings: _shared_settings(person) for person in people},
    }
    files[f"{own}export.json"] = sealed(manifest, f"{own}export.json", files)
    return Export(files, private_table(runs, people), told)


def _shared_settings(person: Person) -> dict[str, Any]:
    settings = json.loads(person.experiment.for_run())
    del settings["completion"]  # whoever knows a fixed code can claim the pay
    return settings
