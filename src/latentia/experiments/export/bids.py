"""An experiment's data in the Brain Imaging Data Structure, as behavioural events."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import pandas as pd

from latentia import __version__
from latentia.experiments.export.collection import Person, describe
from latentia.files import csv_text

_README = """\
{title}

Behavioural data from a {task} task that Latentia {version} ran in a web browser. Each events file
holds one row a {row}, and its sidecar describes the columns. Onsets count from the first row of
each file. Analyse the rows whose status is "counted". The original participant ids are in
participants.tsv, and the settings are in code/export.json.
"""
_PARTICIPANTS = {
    "original_id": "The id that the participant had in the experiment.",
    "finished": "1 if the participant reached the end.",
    "counted": "Trials or flashes that count.",
    "late_onsets": "Onsets more than one frame from their target.",
    "dropped_frames": "Frames that the browser missed.",
    "interruptions": "Pauses and reloads during a trial or run.",
    "refresh_rate": "The screen's measured refresh rate, in Hz.",
    "timer_resolution": "The browser clock's smallest step, in seconds.",
    "settings": "The version of the settings, as numbered in code/export.json.",
    "seed": "The run's seed, in hexadecimal.",
}


def labels(names: Iterable[str]) -> dict[str, str]:
    """Give each name a label of letters and digits, distinct even where file names ignore case."""
    chosen: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        stem = re.sub(r"[^A-Za-z0-9]", "", name) or "x"
        options = (stem if n == 1 else f"{stem}x{n}" for n in count(1))
        chosen[name] = next(label for label in options if label.lower() not in taken)
        taken.add(chosen[name].lower())
    return chosen


def bids_files(people: Sequence[Person], title: str) -> dict[str, str]:
    """Return the text of each file of the data set by its path."""
    people = [person for person in people if person.run.trials]
    label = labels(person.run.subject for person in people)
    task = people[0].task
    participants = pd.DataFrame([person.facts() for person in people]).convert_dtypes()
    participants["original_id"] = participants["subject"]
    participants["participant_id"] = "sub-" + participants["subject"].map(label)
    files = {
        "README": _README.format(title=title, task=task.name, version=__version__, row=task.row),
        "dataset_description.json": _json(
            {
                "Name": title,
                "BIDSVersion": "1.10.0",
                "DatasetType": "raw",
                "GeneratedBy": [{"Name": "Latentia", "Version": __version__}],
            }
        ),
        "participants.tsv": _tsv(participants[["participant_id", *_PARTICIPANTS]]),
        "participants.json": _json({k: {"Description": v} for k, v in _PARTICIPANTS.items()}),
    }
    for person in people:
        for entities, rows in person.task.recordings(person.rows):
            stem = _stem({"sub": label[person.run.subject]} | entities)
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
                    **describe(events.columns),
                }
            )
    return files


def _stem(entities: dict[str, str]) -> str:
    """Return a file's path without its suffix, such as `sub-1/beh/sub-1_task-threshold`."""
    pairs = {key: f"{key}-{value}" for key, value in entities.items()}
    folders = [pairs[key] for key in ("sub", "ses") if key in pairs]
    return "/".join([*folders, "beh", "_".join(pairs.values())])


def _tsv(table: pd.DataFrame) -> str:
    return csv_text(table, separator="\t", missing="n/a")


def _json(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=1) + "\n"
