"""What tasks made of separate trials share: conditions, stimuli, practice, rests and repeats."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, JsonValue, field_validator, model_validator

from latentia.errors import require, suggestion
from latentia.experiments.identity import identity
from latentia.experiments.records import Count, Presented, Refusal, Span, not_due
from latentia.experiments.tasks.task import Column, Plan, Section, Task

MOST_TRIALS = 10_000  # in one run
_MOST_ATTEMPTS = 20  # at each slot, on average; this bounds a run's size
_LONGEST_WINDOW = 121  # seconds; the most that any settings allow
_GAP = 0.6  # seconds between trials, as on the page

COLUMNS = {
    "trial": Column("The attempt within the run, from 1."),
    "condition": Column("The name of the condition."),
    "stimulus": Column("A built-in stimulus, or the name of the researcher's file."),
    "wait": Column("From the start of the trial to the onset.", "s"),
    "lag": Column("The device's lag, which has been taken off every time already.", "s"),
}


class BaseCondition(Section):
    """A stimulus under a name. Its `lag`, if given, replaces that of the whole section."""

    built_in: ClassVar[tuple[str, ...]]

    name: str = Field(default="main", min_length=1, max_length=64)
    stimulus: str
    options: dict[str, JsonValue] = Field(default={})
    lag: float | None = Field(default=None, ge=0, le=0.5)

    @field_validator("stimulus")
    @classmethod
    def _known(cls, name: str) -> str:
        require(
            name in cls.built_in or name.endswith((".js", ".mjs")),
            f"Name a built-in stimulus or a .js file. {suggestion(name, cls.built_in)}",
        )
        return name

    @model_validator(mode="after")
    def _usable_options(self) -> Self:
        require(
            not self.options or self.stimulus not in self.built_in,
            "options are for a stimulus file of your own",
        )
        return self

    def stimulus_options(self) -> dict[str, Any]:
        """Return what the stimulus module is given as `options`."""
        return dict(self.options)


class BaseSettings(Section):
    """The settings of a task made of separate trials. `trials` counts each condition's.

    Each task adds `longest`, the longest duration of its stimulus.
    """

    trials: int = Field(default=80, ge=1)
    practice: int = Field(default=4, ge=0, le=100)
    precision: float | None = Field(default=None, gt=0, lt=1)
    min_wait: float = Field(default=1.0, ge=0.2)
    max_wait: float = Field(default=3.0, le=60)
    response_window: float = Field(default=3.0, ge=1, le=60)
    rest_every: int = Field(default=40, ge=1)
    rest: float = Field(default=10.0, ge=0, le=3600)
    lag: float = Field(default=0.0, ge=0, le=0.5)
    update_rate: float = Field(default=30.0, ge=0, le=500)
    conditions: Sequence[BaseCondition]

    @model_validator(mode="after")
    def _consistent_trials(self) -> Self:
        require(self.min_wait < self.max_wait, "min_wait must be less than max_wait")
        require(not 0 < self.update_rate < 5, "update_rate is at least 5, or 0 for every frame")
        require(
            self.trials * len(self.conditions) <= MOST_TRIALS,
            f"a run holds at most {MOST_TRIALS:,} trials over all its conditions",
        )
        names = {identity(condition.name) for condition in self.conditions}
        require(len(names) == len(self.conditions), "give each condition its own name")
        return self


class Attempt(Presented):
    """One attempt at a slot of the plan. `time` is negative for a press before the onset."""

    slot: Count
    wait: Span
    window: float = Field(ge=1, le=10**5)
    time: float | None = Field(ge=-(10**5), le=10**5)


class InterleavedTask(Task):
    """A run of slots. Each condition has its own design, and a spoilt attempt is repeated."""

    row = "trial"
    too_soon = "Too soon. Wait until you notice it."

    def __init__(self, settings: Any, seed: int, plan: Plan | None = None) -> None:
        self.settings = settings
        self.plan = plan or _draw_plan(settings, seed)
        self.size = len(self.plan)
        self._seed = seed
        self._attempts = self._place = self._counted = 0
        self._rest_due = False
        self._feedback = ""

    @abstractmethod
    def _design(self, condition: Any, seed: int) -> Any:
        """Return a new design, which tells whether it has `finished`."""

    @abstractmethod
    def _teach(self, design: Any, record: Any) -> None:
        """Tell a design of a counted attempt."""

    @abstractmethod
    def _trial(self, condition: Any, design: Any, practice: bool) -> dict[str, Any]:
        """Return what the page must know of the next trial, with its `duration`."""

    @abstractmethod
    def _verdict(self, record: Any, status: str) -> str:
        """Return the feedback on an attempt that was neither early nor interrupted."""

    @abstractmethod
    def _trial_seconds(self) -> float:
        """Return the usual time from a trial's onset to its end."""

    @cached_property
    def _designs(self) -> list[Any]:
        rng = np.random.default_rng([self._seed, 1])
        return [self._design(each, int(rng.integers(2**31))) for each in self.settings.conditions]

    @staticmethod
    def stimulus_files(settings: BaseSettings) -> list[str]:
        """Return the stimuli that are not built in."""
        return [c.stimulus for c in settings.conditions if c.stimulus not in c.built_in]

    def warning(self) -> str | None:
        """Warn of flicker, unless there are only tones."""
        if all(condition.stimulus == "tone" for condition in self.settings.conditions):
            return None
        return "A small part of the screen will flicker or move quickly."

    def session_minutes(self) -> list[float]:
        """Return the length of the one session."""
        settings = self.settings
        spread = settings.max_wait - settings.min_wait
        wait = settings.min_wait + spread * (1 / 3 - 1 / np.expm1(3))  # the mean of `_wait`
        rests = (self.size - settings.practice - 1) // settings.rest_every * settings.rest
        return [float(self.size * (_GAP + wait + self._trial_seconds()) + rests) / 60]

    def presentation(self) -> dict[str, Any]:
        """Return the timing, and each condition's stimulus."""
        timing = self.settings.model_dump(include={"response_window", "rest", "update_rate"})
        conditions = [
            {"stimulus": condition.stimulus, "options": condition.stimulus_options()}
            for condition in self.settings.conditions
        ]
        return timing | {"conditions": conditions}

    def condition(self, record: Attempt) -> Any:
        """Return the settings of an attempt's condition."""
        return self.settings.conditions[self.plan[record.slot]["condition"]]

    def lag(self, record: Attempt) -> float:
        """Return the device's lag for an attempt's stimulus."""
        own = self.condition(record).lag
        return self.settings.lag if own is None else own

    def status(self, record: Any) -> str:
        """Say whether an attempt is `early`, `interrupted`, `practice` or `counted`."""
        if record.time is not None and record.time <= self.lag(record):
            return "early"
        # Such times come only from a page that froze or is faulty, and would spoil every analysis.
        wild = record.duration > self.settings.longest + 1 or record.window > _LONGEST_WINDOW
        if record.interrupted or wild:
            return "interrupted"
        return "practice" if self.plan[record.slot]["practice"] else "counted"

    def place_after(self, record: Any, place: int) -> int:
        """Return the first slot that is still open once this attempt is stored."""
        in_time = max(record.duration, record.time or 0) <= record.window
        if record.slot != place or place >= self.size or not in_time:
            raise not_due()
        if record.number >= _MOST_ATTEMPTS * (self.size + 10):
            raise Refusal(422, "Too many trials had to be repeated. Please tell the researcher.")
        return place + self._fills_its_slot(record)

    def _fills_its_slot(self, record: Attempt) -> bool:
        return self.status(record) in ("practice", "counted")

    def take(self, record: Attempt) -> None:
        """Learn of the next stored attempt."""
        status = self.status(record)
        if counted := status == "counted":
            self._teach(self._designs[self.plan[record.slot]["condition"]], record)
        self._place = record.slot + self._fills_its_slot(record)
        self._attempts += 1
        self._counted += counted
        self._rest_due = counted and self._counted % self.settings.rest_every == 0
        if record.interrupted or status == "interrupted":
            self._feedback = ""
        elif status == "early":
            self._feedback = self.too_soon
        else:
            self._feedback = self._verdict(record, status)

    def step(self) -> dict[str, Any]:
        """Return the next trial or else the end, with the feedback on the last attempt."""
        for slot in range(self._place, self.size):
            practice, index = self.plan[slot]["practice"], self.plan[slot]["condition"]
            design = self._designs[index]
            if practice or not design.finished:
                return {
                    "kind": "trial",
                    "feedback": self._feedback,
                    "number": self._attempts,
                    "place": slot,
                    "size": self.size,
                    "practice": practice,
                    "practice_over": 0 < slot == self.settings.practice,
                    "rest": self._rest_due,
                    "condition": index,
                    "wait": self._wait(),
                    **self._trial(self.settings.conditions[index], design, practice),
                }
        return {"kind": "done", "feedback": self._feedback, "place": self.size}

    def _wait(self) -> float:
        """Draw from a truncated exponential, so that waiting says little of when onset is due."""
        spread = self.settings.max_wait - self.settings.min_wait
        chance = np.random.default_rng([self._seed, 2, self._attempts]).random()
        return float(self.settings.min_wait - spread / 3 * np.log1p(chance * np.expm1(-3)))

    def _rows(self, records: Sequence[Attempt], **columns: Any) -> pd.DataFrame:
        """Return one row an attempt, with a task's own `columns` after the condition."""
        conditions = [self.condition(record) for record in records]
        return pd.DataFrame(
            {
                "trial": [record.number + 1 for record in records],
                "condition": [condition.name for condition in conditions],
                **columns,
                "status": [self.status(record) for record in records],
                "stimulus": [PurePath(condition.stimulus).name for condition in conditions],
                "wait": [record.wait for record in records],
                "lag": [self.lag(record) for record in records],
                "onset": [record.onset for record in records],
                "onset_error": [record.onset - record.target for record in records],
                "dropped_frames": [record.dropped for record in records],
            }
        )

    def _time(self, record: Attempt) -> float:
        """Return the response time less the lag; NaN without a response."""
        return np.nan if record.time is None else record.time - self.lag(record)


def _draw_plan(settings: BaseSettings, seed: int) -> Plan:
    """Shuffle the conditions two rounds at a time: unpredictable, yet balanced if cut short."""
    conditions = len(settings.conditions)
    slots = np.arange(settings.trials * conditions)
    chance = np.random.default_rng([seed, 0]).random(len(slots))
    order = np.lexsort((chance, slots // (2 * conditions))) % conditions
    return [
        *({"condition": n % conditions, "practice": True} for n in range(settings.practice)),
        *({"condition": n, "practice": False} for n in order.tolist()),
    ]
