"""The threshold task on the server: its slots, the next trial, and its rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from latentia.experiments.records import Count, Presented, Refusal, Span
from latentia.experiments.tasks.task import Plan, Task
from latentia.experiments.tasks.threshold.settings import Threshold
from latentia.results import Result

if TYPE_CHECKING:
    from latentia.threshold import Design

_TARGETS = {
    "patch": "a pattern of stripes may slowly appear in the flickering square",
    "tone": "a tone may slowly rise out of the hiss",
}
_INSTRUCTIONS = """\
Each trial begins with a short wait. Then {targets}.

Press the space bar, or touch the screen, as soon as you notice it. Be as quick as you can, but \
do not guess.

Often there will be nothing to notice. Then simply wait, and the next trial will start by itself."""

_MOST_ATTEMPTS = 20  # at each slot, on average; this bounds a run's size
_REHEARSED = 40  # trials


class Trial(Presented):
    """One attempt at a slot of the threshold plan. `time` is negative before onset."""

    kind: Literal["trial"]
    slot: Count
    asked: Span
    wait: Span
    window: float = Field(ge=1, le=10**5)
    time: float | None = Field(ge=-(10**5), le=10**5)


class ThresholdTask(Task):
    """One run of the threshold task. A slot is tried again after an early press or a pause."""

    name, row, Settings, Record = "threshold", "trial", Threshold, Trial

    def __init__(self, settings: Threshold, seed: int, plan: Plan | None = None) -> None:
        self.settings = settings
        self.plan = plan or _draw_plan(settings, seed)
        self.size = len(self.plan)
        self._seed = seed
        self._attempts = self._place = self._counted = 0
        self._rest_due = False

    @cached_property
    def _designs(self) -> list["Design"]:
        rng = np.random.default_rng([self._seed, 1])
        return [_design(self.settings, int(rng.integers(2**31))) for _ in self.settings.conditions]

    def rehearse(self) -> None:
        """Take a design through a made-up run, to compile every kernel that a live one needs."""
        settings = self.settings
        design = _design(settings, seed=0)
        middle = (settings.shortest * settings.longest) ** 0.5
        for trial in range(_REHEARSED):
            duration, noticed_at = design.next_duration(), middle * (0.7 + 0.1 * (trial % 7))
            noticed = duration > noticed_at
            design.record(duration, noticed, noticed_at + 0.3 + 0.01 * trial if noticed else None)
        if settings.precision:
            design.estimate()

    def presentation(self) -> dict[str, Any]:
        """Return what the page must know of the settings."""
        stimuli = sorted({condition.stimulus for condition in self.settings.conditions})
        return {
            "instructions": _INSTRUCTIONS.format(
                targets=", or ".join(_TARGETS[s] for s in stimuli)
            ),
            "sound": "tone" in stimuli,
            "patch": "patch" in stimuli,
            "response_window": self.settings.response_window,
            "rest": self.settings.rest,
        }

    def status(self, record: Trial) -> str:
        """Say whether an attempt is `early`, `interrupted`, `practice` or `counted`."""
        if record.time is not None and record.time <= self.settings.lag:
            return "early"
        if record.interrupted:
            return "interrupted"
        return "practice" if self.plan[record.slot]["practice"] else "counted"

    def place_after(self, record: Trial, place: int) -> int:
        """Return the first slot that is still open once this attempt is stored."""
        if not place <= record.slot < self.size:
            raise Refusal(422, "That record is no part of this run.")
        if record.time is not None and record.time > record.window:
            raise Refusal(422, "A response cannot come after its window has closed.")
        if record.number >= _MOST_ATTEMPTS * (self.size + 10):
            raise Refusal(422, "Too many trials had to be repeated. Please tell the researcher.")
        return record.slot + (self.status(record) in ("practice", "counted"))

    def take(self, record: Trial) -> None:
        """Learn of the next stored attempt. The design is told the duration really shown."""
        counted = self.status(record) == "counted"
        if counted:
            lag = self.settings.lag
            time = None if record.time is None else record.time - lag
            design = self._designs[self.plan[record.slot]["condition"]]
            design.record(record.duration, time is not None, time, record.window - lag)
        self._place = self.place_after(record, self._place)
        self._attempts += 1
        self._counted += counted
        self._rest_due = counted and self._counted % self.settings.rest_every == 0

    def step(self) -> dict[str, Any]:
        """Return the next trial, or else the end."""
        for slot in range(self._place, self.size):
            practice, index = self.plan[slot]["practice"], self.plan[slot]["condition"]
            design = self._designs[index]
            if practice or not design.finished:
                return {
                    "kind": "trial",
                    "number": self._attempts,
                    "slot": slot,
                    "slots": self.size,
                    "practice": practice,
                    "rest": self._rest_due,
                    "duration": self.settings.longest if practice else design.next_duration(),
                    "wait": self._wait(),
                    **self.settings.conditions[index].model_dump(exclude={"name"}),
                }
        return {"kind": "done"}

    def _wait(self) -> float:
        """Draw from a truncated exponential, so that waiting says little of when onset is due."""
        spread = self.settings.max_wait - self.settings.min_wait
        chance = np.random.default_rng([self._seed, 2, self._attempts]).random()
        return float(self.settings.min_wait - spread / 3 * np.log1p(chance * np.expm1(-3)))

    def table(self, records: Sequence[Trial]) -> pd.DataFrame:
        """Return one row a stored attempt. Times and windows have the device's lag taken off."""
        shown = pd.DataFrame([vars(record) for record in records])
        conditions = [self.settings.conditions[self.plan[r.slot]["condition"]] for r in records]
        return pd.DataFrame(
            {
                "trial": shown["number"] + 1,
                "condition": [condition.name for condition in conditions],
                "duration": shown["duration"],
                "response": shown["time"].notna().astype(int),
                "time": shown["time"].astype(float) - self.settings.lag,
                "window": shown["window"] - self.settings.lag,
                "status": [self.status(record) for record in records],
                "stimulus": [condition.stimulus for condition in conditions],
                "asked": shown["asked"],
                "wait": shown["wait"],
                "lag": self.settings.lag,
                "onset": shown["onset"],
                "onset_error": shown["onset"] - shown["target"],
                "dropped_frames": shown["dropped"],
            }
        )

    def plot(self, records: Sequence[Trial]) -> dict[str, Any]:
        """Return the researcher's live plot of durations and response times."""
        counted = [record for record in records if self.status(record) == "counted"]
        series = {
            ("duration, noticed", "dots"): [
                (r.number + 1, r.duration) for r in counted if r.time is not None
            ],
            ("duration, not noticed", "rings"): [
                (r.number + 1, r.duration) for r in counted if r.time is None
            ],
            ("response time", "crosses"): [
                (r.number + 1, r.time - self.settings.lag) for r in counted if r.time is not None
            ],
        }
        return {
            "x": "trial",
            "y": "seconds",
            "series": [
                {"label": label, "mark": mark, "points": points}
                for (label, mark), points in series.items()
            ],
        }

    def analysis(self) -> dict[str, Any]:
        """Ask for a fit that keeps the conditions apart."""
        return {"command": "threshold fit", "by": ["condition"]}

    def analyse(self, counted: pd.DataFrame) -> Result:
        """Fit each condition."""
        from latentia import threshold

        return threshold.fit(counted, by=["condition"])


def _draw_plan(settings: Threshold, seed: int) -> Plan:
    """Shuffle the conditions two rounds at a time: unpredictable, yet balanced if cut short."""
    conditions = len(settings.conditions)
    slots = np.arange(settings.trials * conditions)
    chance = np.random.default_rng([seed, 0]).random(len(slots))
    order = np.lexsort((chance, slots // (2 * conditions))) % conditions
    return [
        *({"condition": n % conditions, "practice": True} for n in range(settings.practice)),
        *({"condition": n, "practice": False} for n in order.tolist()),
    ]


def _design(settings: Threshold, seed: int) -> "Design":
    from latentia.threshold import Design  # a tracking server has no need of Numba

    options = {"shortest", "longest", "goal", "catch_rate", "precision"}
    return Design(seed=seed, **settings.model_dump(include=options))
