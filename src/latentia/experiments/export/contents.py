"""`export`: an experiment's data as CSV that the analyses read, or as BIDS."""

import json
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from latentia import __version__
from latentia.errors import DataError, require_choice
from latentia.experiments.export.bids import bids_files, labels
from latentia.experiments.export.collection import EXPORT_FORMAT, Person, collect_run, describe
from latentia.experiments.export.folder import sealed, write_folder
from latentia.experiments.settings import load_experiment
from latentia.experiments.storage.store import Store
from latentia.files import FilePath, csv_text
from latentia.inference.parallel import with_progress

_MANIFESTS = {"csv": "export.json", "bids": "code/export.json"}
_TRIALS = re.compile(r"trials.*\.csv|sub-.*_task-(?!practice_).*_?events\.tsv")


class Export(NamedTuple):
    """The text of each file by its name, and what the researcher should know."""

    files: dict[str, str]
    notices: list[str]


def export(
    path: FilePath, out: FilePath | None = None, format: str = "csv"
) -> tuple[Path, list[str]]:
    """Write an experiment's data into a folder, and return the folder and any notices.

    Parameters
    ----------
    path
        The settings file, or the `.sqlite` file itself. The server may be running.
    out
        A folder that is new, empty or an earlier export; by default `NAME-csv` or `NAME-bids`
        beside `path`.
    format
        `csv` or `bids`.
    """
    require_choice("format", format, _MANIFESTS)
    source = Path(path)
    database = source if source.suffix == ".sqlite" else load_experiment(source)[1]
    folder = Path(out) if out else source.with_name(f"{source.stem}-{format}")
    files, notices = export_files(database, format)
    return folder, notices + write_folder(folder, files, _MANIFESTS[format])


def export_files(database: Path, format: str) -> Export:
    """Return the files of an export. Previews, and links that nobody used, are left out."""
    with closing(Store(database)) as store, store.transaction(write=False):
        runs = [run for run in store.runs() if run.saved and run.link != "preview"]
        people = [collect_run(store, run) for run in with_progress(runs, "Reading", len(runs))]
        title, identity = store.fact("title"), store.fact("id")
    if not any(person.run.trials for person in people):
        raise DataError(f"{database} holds no participant's trials yet; previews are not exported.")
    files = _csv_files(people) if format == "csv" else bids_files(people, title)
    manifest = {
        "format": EXPORT_FORMAT,
        "latentia": __version__,
        "experiment": identity,
        "task": people[0].task.name,
        "analysis": {
            "files": sorted(name for name in files if _TRIALS.fullmatch(name)),
            "unit": "s",
            "lag_taken_off": True,
            **({"where": {"status": "counted"}} if format == "bids" else {}),
            **people[0].task.analysis(),
        },
        "columns": describe(max((person.rows.columns for person in people), key=len)),
        "settings": {p.run.settings: json.loads(p.experiment.for_run()) for p in people},
    }
    files[_MANIFESTS[format]] = sealed(manifest, _MANIFESTS[format], files)
    return Export(files, _notices(people))


def _csv_files(people: Sequence[Person]) -> dict[str, str]:
    rows = pd.concat([person.rows for person in people if person.run.trials], ignore_index=True)
    counted = rows[rows["status"] == "counted"].drop(columns="status")
    tables = {"trials.csv": counted}
    if "condition" in counted and counted["condition"].nunique() > 1:
        # In one file, a fit with no options would pool the conditions.
        names = labels(counted["condition"].unique())
        tables = {f"trials-{names[n]}.csv": part for n, part in counted.groupby("condition")}
    events = [{"subject": p.run.subject, **event} for p in people for event in p.events]
    log = pd.DataFrame(events).convert_dtypes()
    log["at"] = pd.to_datetime(log["at"], unit="s", utc=True).dt.round("ms") if events else None
    tables |= {
        "excluded.csv": rows[rows["status"] != "counted"],
        "participants.csv": pd.DataFrame([person.facts() for person in people]).convert_dtypes(),
        "log.csv": log,
    }
    return {name: csv_text(table) for name, table in tables.items()}


def _notices(people: Sequence[Person]) -> list[str]:
    statuses = pd.concat([person.rows["status"] for person in people]).value_counts()
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    notices = [f"Participants: {len(people)}. Trials: {counts}."]
    concerns = {
        "Not finished": [p for p in people if not p.run.finished],
        "Over 5% of onsets more than a frame late": [
            p for p in people if p.run.late > 0.05 * p.run.trials
        ],
    }
    for person in people:
        for concern in person.task.concerns(person.counted) if person.run.trials else []:
            concerns.setdefault(concern, []).append(person)
    for concern, some in concerns.items():
        if some:
            names = ", ".join(person.run.subject for person in some[:10])
            notices.append(f"{concern}: {names}{' and others' if len(some) > 10 else ''}.")
    if (versions := len({person.run.settings for person in people})) > 1:
        notices.append(
            f"The settings were edited: runs used {versions} versions. See the settings column of "
            "the participants' table, and export.json."
        )
    return notices
