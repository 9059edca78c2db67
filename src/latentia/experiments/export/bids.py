"""An experiment's data in the Brain Imaging Data Structure, as behavioural events."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from latentia.experiments.export.collection import Person, describe
from latentia.experiments.tasks import TASKS
from latentia.files import csv_text
from latentia.version import __version__

_README = """\
{title}

Behavioural data from a {task} task that Latentia {version} ran in a web browser. Each events file
holds one row a {row}, and its sidecar describes the columns. Onsets count from the first row of
each file. Analyse the rows whose status is "counted". The settings are in code/export.json, and
code/notices.txt says what to know before an analysis.
"""
_PARTICIPANTS = {
    "finished": "1 if the participant reached the end.",
    "counted": "Trials or flashes that count.",
    "late_onsets": "Onsets more than one frame from their target.",
    "dropped_frames": "Frames that the browser missed.",
    "interruptions": "Pauses and reloads during a trial or run.",
    "browser": "The name and version of the browser.",
    "refresh_rate": "The screen's measured refresh rate, in Hz.",
    "timer_resolution": "The browser clock's smallest step, in seconds.",
    "settings": "The version of the settings, as numbered in code/export.json.",
    "seed": "The run's seed, in hexadecimal.",
}


def bids_files(people: Sequence[Person], title: str, task: str, keep_ids: bool) -> dict[str, str]:
    """Return the text of each file of the data set by its path."""
    columns = {"original_id": "The id that the participant had."} if keep_ids else {}
    columns |= _PARTICIPANTS
    participants = pd.DataFrame(
        [{"participant_id": f"sub-{_label(p)}", "original_id": p.name} | p.facts() for p in people],
        columns=["participant_id", *columns],
    )
    files = {
        "README": _README.format(title=title, task=task, version=__version__, row=TASKS[task].row),
        "dataset_description.json": _json(
            {
                "Name": title,
                "BIDSVersion": "1.10.0",
                "DatasetType": "raw",
                "GeneratedBy": [{"Name": "Latentia", "Version": __version__}],
            }
        ),
        "participants.tsv": _tsv(participants.convert_dtypes()),
        "participants.json": _json({k: {"Description": v} for k, v in columns.items()}),
    }
    for person in people:
        for entities, rows in person.task.recordings(person.rows):
            stem = _stem({"sub": _label(person)} | entities)
            first = ["onset", "duration"]
            events = rows[[*first, *rows.columns.drop([*first, "subject"])]]
            onset = (events["onset"] - events["onset"].iloc[0]).round(6)
            files[f"{stem}_events.tsv"] = _tsv(events.assign(onset=onset))
            files[f"{stem}_events.json"] = _json(
                {
                    "TaskName": entities["task"],
                    "StimulusPresentation": {
                        "SoftwareName": "Latentia",
                        "SoftwareVersion": person.run.version,
                    },
                    **describe(events.columns, person.task.columns),
                }
            )
    return files


def _label(person: Person) -> str:
    """Return letters and digits that never depend on who else is in the export."""
    return person.name if person.name.isascii() and person.name.isalnum() else person.run.pseudonym


def _stem(entities: dict[str, str]) -> str:
    """Return a file's path without its suffix, such as `sub-1/beh/sub-1_task-threshold`."""
    pairs = {key: f"{key}-{value}" for key, value in entities.items()}
    folders = [pairs[key] for key in ("sub", "ses") if key in pairs]
    return "/".join([*folders, "beh", "_".join(pairs.values())])


def _tsv(table: pd.DataFrame) -> str:
    return csv_text(table, separator="\t", missing="n/a")


def _json(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=1) + "\n"
