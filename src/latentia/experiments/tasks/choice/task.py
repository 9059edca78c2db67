"""The two-choice task on the server: the next level and answer, the scoring, and its rows."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from latentia.experiments.records import not_due
from latentia.experiments.tasks.choice.settings import Choice, Condition
from latentia.experiments.tasks.interleaved import COLUMNS, Attempt, InterleavedTask
from latentia.experiments.tasks.task import Column
from latentia.results import Result
lazy from latentia import threshold
lazy from latentia.threshold import LevelDesign

_ALTERNATIVES = 2
_MOST_MISSED = 3  # in a row; then the page asks whether anybody is there
_USUAL_RESPONSE = 0.3  # seconds after the stimulus has ended
_COLUMNS = COLUMNS | {
    "level": Column("The level of the stimulus, such as the coherence of motion."),
    "response": Column("1 if the choice was correct, else 0."),
    "correct_answer": Column("0 for the first answer (left), 1 for the second (right)."),
    "chosen": Column("The answer that the participant gave."),
    "alternatives": Column("How many answers there were to choose from."),
    "axis": Column("Whether levels were spaced on a linear or a log axis."),
    "duration": Column("How long the stimulus was really shown.", "s"),
    "choice_time": Column("From onset to the choice, less the lag.", "s"),
    "status": Column("counted, practice, early, missed (no choice in time) or interrupted."),
}


class Decision(Attempt):
    """An attempt at choosing the `answer` that a stimulus at this `level` stood for."""

    kind: Literal["choice"]
    level: float
    answer: Literal[0, 1]
    chosen: Literal[0, 1] | None

    @property
    def correct(self) -> bool:
        """Whether the right answer was chosen."""
        return self.chosen == self.answer


class ChoiceTask(InterleavedTask):
    """One run of the two-choice task. A trial without a choice is repeated with a new answer."""

    name, Settings, Record, columns = "choice", Choice, Decision, _COLUMNS
    too_soon = "Too soon. Wait until it has begun."
    settings: Choice

    _missed = 0  # attempts in a row

    def rehearse(self) -> None:
        """Make a design, which compiles every kernel that it needs."""
        self._design(self.settings.conditions[0], seed=0)

    def presentation(self) -> dict[str, Any]:
        """Add whether every trial has feedback, and the level of the examples."""
        return super().presentation() | self.settings.model_dump(include={"feedback", "highest"})

    def status(self, record: Decision) -> str:
        """Tell also whether an attempt was `missed`."""
        status = super().status(record)
        return "missed" if record.chosen is None and status != "interrupted" else status

    def place_after(self, record: Decision, place: int) -> int:
        """Refuse also a level or an answer that the page was never given."""
        possible = self.settings.lowest <= record.level <= self.settings.highest
        timed = (record.time is None) == (record.chosen is None)
        if not (possible and timed and record.answer == self._answer(record.number)):
            raise not_due()
        return super().place_after(record, place)

    def take(self, record: Attempt) -> None:
        """Learn of the next stored attempt."""
        super().take(record)
        self._missed = self._missed + 1 if record.time is None and not record.interrupted else 0

    def _design(self, condition: Condition, seed: int) -> LevelDesign:
        options = self.settings.model_dump(include={"lowest", "highest", "axis", "precision"})
        return LevelDesign(alternatives=_ALTERNATIVES, seed=seed, **options)

    def _teach(self, design: LevelDesign, record: Decision) -> None:
        design.record(record.level, record.correct)

    def _trial(self, condition: Condition, design: LevelDesign, practice: bool) -> dict[str, Any]:
        return {
            "duration": self.settings.duration,
            "level": self.settings.highest if practice else design.next_level(),
            "answer": self._answer(self._attempts),
            "unattended": self._missed > 0 and self._missed % _MOST_MISSED == 0,
        }

    def _answer(self, attempt: int) -> int:
        """Toss a fair coin. A balanced order would let people predict the answer."""
        return int(np.random.default_rng([self._seed, 3, attempt]).integers(_ALTERNATIVES))

    def _verdict(self, record: Decision, status: str) -> str:
        if status == "missed":
            return "Too late. If you are unsure, guess."
        if status == "practice" or self.settings.feedback:
            return "Correct." if record.correct else "That was the wrong answer."
        return ""

    def _trial_seconds(self) -> float:
        reading = 1.2 if self.settings.feedback else 0  # as on the page
        return self.settings.duration + _USUAL_RESPONSE + reading

    def table(self, records: Sequence[Decision]) -> pd.DataFrame:
        """Return one row a stored attempt."""
        scores = [None if record.chosen is None else int(record.correct) for record in records]
        return self._rows(
            records,
            level=[record.level for record in records],
            response=pd.array(scores, "Int64"),
            correct_answer=[record.answer for record in records],
            chosen=pd.array([record.chosen for record in records], "Int64"),
            alternatives=_ALTERNATIVES,
            axis=self.settings.axis,
            duration=[record.duration for record in records],
            choice_time=[self._time(record) for record in records],
        )

    def plot(self, records: Sequence[Decision]) -> dict[str, Any]:
        """Return the researcher's live plot of the levels."""
        counted = [record for record in records if self.status(record) == "counted"]
        series = [
            ("correct", "dots", [(r.number + 1, r.level) for r in counted if r.correct]),
            ("wrong", "rings", [(r.number + 1, r.level) for r in counted if not r.correct]),
        ]
        span = {"bottom": min(0, self.settings.lowest), "top": self.settings.highest}
        return {"x": "trial", "y": "level", "series": series, **span}

    def analysis(self) -> dict[str, Any]:
        """Ask for a forced-choice fit that keeps the conditions apart."""
        options = {"by": ["condition"], "alternatives": _ALTERNATIVES, "axis": self.settings.axis}
        return {"command": "threshold fit", **options}

    def analyse(self, counted: pd.DataFrame) -> Result:
        """Fit each condition. The rows tell the reader their axis and alternatives."""
        return threshold.fit(counted)
