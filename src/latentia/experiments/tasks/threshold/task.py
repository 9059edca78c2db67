"""The threshold task on the server: the next duration, and its rows."""

from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from latentia.experiments.records import Span
from latentia.experiments.tasks.interleaved import COLUMNS, Attempt, InterleavedTask
from latentia.experiments.tasks.task import Column
from latentia.experiments.tasks.threshold.settings import Condition, Threshold
from latentia.results import Result
lazy from latentia import threshold
lazy from latentia.threshold import Design

_REHEARSED = 40  # trials
_COLUMNS = COLUMNS | {
    "duration": Column("How long the stimulus was really shown; 0 on a catch trial.", "s"),
    "response": Column("1 if the participant responded, else 0."),
    "time": Column("From onset to the response, less the lag.", "s"),
    "window": Column("From onset until responses were no longer taken, less the lag.", "s"),
    "asked": Column("The duration that the design chose.", "s"),
    "status": Column("counted, practice, early (a press before onset and lag) or interrupted."),
}


class Trial(Attempt):
    """An attempt at noticing a stimulus, whose duration the design `asked` for."""

    kind: Literal["trial"]
    asked: Span


class ThresholdTask(InterleavedTask):
    """One run of the threshold task."""

    name, Settings, Record, columns = "threshold", Threshold, Trial, _COLUMNS
    settings: Threshold

    def advice(self) -> list[str]:
        """Point out one lag that is taken off both sounds and pictures."""
        shared = {c.stimulus for c in self.settings.conditions if c.lag is None}
        if not (self.settings.lag and "tone" in shared and len(shared) > 1):
            return []
        return ["Sound and screen lag differently. Give each condition its own measured lag."]

    def rehearse(self) -> None:
        """Take a design through a made-up run, to compile every kernel that a live one needs."""
        design = self._design(self.settings.conditions[0], seed=0)
        middle = self._middle()
        for trial in range(_REHEARSED):
            duration, noticed_at = design.next_duration(), middle * (0.7 + 0.1 * (trial % 7))
            noticed = duration > noticed_at
            design.record(duration, noticed, noticed_at + 0.3 + 0.01 * trial if noticed else None)
        if self.settings.precision:
            design.estimate()

    def _design(self, condition: Condition, seed: int) -> Design:
        options = {"shortest", "longest", "goal", "catch_rate", "precision"}
        return Design(seed=seed, **self.settings.model_dump(include=options))

    def _teach(self, design: Design, record: Trial) -> None:
        time = None if record.time is None else self._time(record)
        design.record(record.duration, time is not None, time, record.window - self.lag(record))

    def _trial(self, condition: Condition, design: Design, practice: bool) -> dict[str, Any]:
        duration = self.settings.longest if practice else design.next_duration()
        return {"duration": duration, "ramp": condition.ramp, "strength": condition.strength}

    def _verdict(self, record: Trial, status: str) -> str:
        if status != "practice":
            return ""
        return "It was there that time." if record.time is None else "Yes, it was there."

    def _middle(self) -> float:
        return (self.settings.shortest * self.settings.longest) ** 0.5

    def _trial_seconds(self) -> float:
        # Half of the trials go unnoticed, and wait out the window.
        return 1.5 * self._middle() + self.settings.response_window / 2

    def table(self, records: Sequence[Trial]) -> pd.DataFrame:
        """Return one row a stored attempt. Times and windows have the device's lag taken off."""
        rows = self._rows(
            records,
            duration=[record.duration for record in records],
            response=[int(record.time is not None) for record in records],
            time=[self._time(record) for record in records],
            window=[record.window - self.lag(record) for record in records],
        )
        rows.insert(rows.columns.get_loc("wait"), "asked", [record.asked for record in records])
        return rows

    def plot(self, records: Sequence[Trial]) -> dict[str, Any]:
        """Return the researcher's live plot of durations and response times."""
        counted = [record for record in records if self.status(record) == "counted"]
        noticed = [record for record in counted if record.time is not None]
        missed = [record for record in counted if record.time is None]
        series = [
            ("duration, noticed", "dots", [(r.number + 1, r.duration) for r in noticed]),
            ("duration, not noticed", "rings", [(r.number + 1, r.duration) for r in missed]),
            ("response time", "crosses", [(r.number + 1, self._time(r)) for r in noticed]),
        ]
        return {"x": "trial", "y": "seconds", "series": series}

    def analysis(self) -> dict[str, Any]:
        """Ask for a fit that keeps the conditions apart."""
        return {"command": "threshold fit", "by": ["condition"]}

    def analyse(self, counted: pd.DataFrame) -> Result:
        """Fit each condition."""
        return threshold.fit(counted, by=["condition"], duration_unit="s", time_unit="s")
