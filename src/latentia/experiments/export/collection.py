"""Stored runs as tables, and what each column means."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from latentia.experiments.settings import Experiment
from latentia.experiments.storage.store import Run, Store
from latentia.experiments.tasks.task import Task

EXPORT_FORMAT = 2

_SECONDS = ("duration", "time", "window", "asked", "wait", "lag", "onset", "onset_error")
_MEANINGS = {
    "subject": "The participant's id.",
    "finished": "1 throughout if the participant reached the end of the experiment.",
    "session": "The session; 0 is a preset's practice.",
    "run": "The block within its session; practice blocks are numbered apart.",
    "trial": "The flash within its run, or the attempt within a threshold run, from 1.",
    "status": "counted, practice, early (a press before onset) or interrupted.",
    "onset": "When the stimulus appeared, from the first onset of the participant or BIDS file.",
    "duration": "How long the stimulus or flash was really shown; 0 on a catch trial.",
    "onset_error": "The onset less its target.",
    "dropped_frames": "Frames that the browser missed during the trial or until the next flash.",
    "outcome": "1 for the right light, 0 for the left.",
    "estimate": "The slider, from 0 to 1, as the next flash appeared.",
    "probability": "The true probability of the right light.",
    "problem": "The type of problem: large, small or hazard.",
    "constraint": "How flashes were drawn: random, constrained or independent.",
    "rate": "Flashes a second.",
    "touched": "1 once the slider has been touched in this run.",
    "resumed": "1 on the first flash after a pause or a reload.",
    "interrupted": "1 throughout a run that was paused or reloaded.",
    "complete": "1 throughout a run that reached its last flash.",
    "condition": "The name of the condition.",
    "stimulus": "patch or tone.",
    "response": "1 if a key was pressed, else 0.",
    "time": "From onset to the press, less the lag.",
    "window": "From onset until responses were no longer taken, less the lag.",
    "asked": "The duration that the design chose.",
    "wait": "From the start of the trial to the onset.",
    "lag": "The device's lag, which has been taken off time and window already.",
}


@dataclass(frozen=True)
class Person:
    """All that is stored of one run. `rows` holds every flash or attempt, with its `status`."""

    run: Run
    experiment: Experiment
    task: Task
    rows: pd.DataFrame
    events: list[dict[str, Any]]
    pay: float | None

    @property
    def counted(self) -> pd.DataFrame:
        """The rows that an analysis should see."""
        return self.rows[self.rows["status"] == "counted"].drop(columns="status")

    def facts(self) -> dict[str, Any]:
        """Return the participant's row: their state, settings, seed, timing and latest device."""
        run = self.run
        devices = [event for event in self.events if event["kind"] == "device"]
        device = devices[-1] if devices else {}
        measures = ("refresh_rate", "timer_resolution", "width", "height", "pixel_ratio")
        return {
            "subject": run.subject,
            "finished": int(bool(run.finished)),
            "code": (self.experiment.completion.code or run.code) if run.finished else None,
            "pay": None if self.pay is None else round(self.pay, 2),
            "counted": len(self.counted),
            "late_onsets": run.late,
            "dropped_frames": run.dropped,
            "interruptions": run.interrupted,
            **{name: device.get(name) for name in measures},
            "settings": run.settings,
            "seed": f"{run.seed:#x}",  # a spreadsheet would round so long a decimal number
            "latentia": run.version,
        }


def collect_run(store: Store, run: Run) -> Person:
    """Read a run that has begun."""
    task, records = store.task(run), store.trials(run)
    rows = task.table(records) if records else pd.DataFrame({"status": [], "onset": []})
    rows.insert(0, "subject", run.subject)
    rows["finished"] = int(bool(run.finished))
    rows["onset"] -= rows["onset"][:1].sum()
    rows = rows.round(dict.fromkeys(_SECONDS, 6))  # no browser's clock is finer
    return Person(run, store.settings(run), task, rows, store.events(run), task.pay(records))


def describe(columns: pd.Index) -> dict[str, dict[str, str]]:
    """Return the meaning and unit of each column, in the form of a BIDS sidecar."""
    return {
        name: {"Description": _MEANINGS[name]} | ({"Units": "s"} if name in _SECONDS else {})
        for name in columns
    }
