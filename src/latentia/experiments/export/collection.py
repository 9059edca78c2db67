"""Stored runs as tables, and what each column means."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from latentia.experiments.settings import Experiment
from latentia.experiments.storage.run import Run
from latentia.experiments.storage.store import Store
from latentia.experiments.tasks.task import Column, Task

_COLUMNS = {
    "subject": Column("The participant's number or pseudonym, unless the ids were kept."),
    "finished": Column("1 throughout if the participant reached the end of the experiment."),
    "onset": Column("Counted from the first onset of the participant or the BIDS file.", "s"),
    "onset_error": Column("The onset less its target.", "s"),
    "dropped_frames": Column("Frames that the browser missed in the trial or before the next."),
}
_DEVICE = ("browser", "refresh_rate", "timer_resolution", "width", "height", "pixel_ratio")


@dataclass(frozen=True)
class Person:
    """All that is stored of one run. `rows` holds every flash or attempt, with its `status`."""

    name: str  # what the export calls them
    run: Run
    experiment: Experiment
    task: Task
    rows: pd.DataFrame
    events: list[dict[str, Any]]
    pay: float | None
    first_onset: float  # on the page's clock

    @cached_property
    def counted(self) -> pd.DataFrame:
        """The rows that an analysis should see."""
        return self.rows[self.rows["status"] == "counted"].drop(columns="status")

    @property
    def devices(self) -> list[dict[str, Any]]:
        """The check at the start of each visit."""
        return [event for event in self.events if event["kind"] == "device"]

    def facts(self) -> dict[str, Any]:
        """Return what may be shared: state, timing, latest usable device, settings and seed."""
        run = self.run
        device = ([{}, *self.devices] + [each for each in self.devices if each["passed"]])[-1]
        return {
            "subject": self.name,
            "finished": int(bool(run.finished)),
            "state": run.state(time.time()),
            "counted": len(self.counted),
            "late_onsets": run.late,
            "dropped_frames": run.dropped,
            "interruptions": run.interrupted,
            **{name: device.get(name) for name in _DEVICE},
            "settings": run.settings,
            "seed": f"{run.seed:#x}",  # a spreadsheet would round so long a decimal number
            "latentia": run.version,
        }

    def reward(self) -> dict[str, Any]:
        """Return the completion code and the pay, which are private."""
        return {"code": self.run.completion_code(self.experiment), "pay": self.pay}


def collect_run(store: Store, run: Run, name: str) -> Person:
    """Read a run that has a plan."""
    task, records = store.task(run), store.trials(run)
    rows = task.table(records) if records else pd.DataFrame({"status": [], "onset": []})
    rows.insert(0, "subject", name)
    rows["finished"] = int(bool(run.finished))
    first = rows["onset"][:1].sum()
    rows["onset"] -= first
    times = [key for key, column in (_COLUMNS | task.columns).items() if column.unit == "s"]
    rows = rows.round(dict.fromkeys(times, 6))  # no browser's clock is finer
    experiment, pay = store.settings(run.settings), task.pay(records) if task.pays else None
    return Person(name, run, experiment, task, rows, store.events(run), pay, first)


def describe(names: Iterable[str], own: Mapping[str, Column]) -> dict[str, dict[str, str]]:
    """Return the meaning and unit of a task's columns, in the form of a BIDS sidecar."""
    columns = {name: {**_COLUMNS, **own}[name] for name in names}
    return {
        name: {"Description": meaning} | ({"Units": unit} if unit else {})
        for name, (meaning, unit) in columns.items()
    }
