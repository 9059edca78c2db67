"""The `[threshold]` section of a settings file. Times are in seconds."""

from typing import Literal, Self

from pydantic import Field, model_validator

from latentia.errors import require
from latentia.experiments.tasks.task import Section

MOST_TRIALS = 10_000  # in one run


class Condition(Section):
    """A stimulus whose evidence rises from nothing to `strength` in `ramp` seconds."""

    name: str = Field(default="main", min_length=1, max_length=64)
    stimulus: Literal["patch", "tone"] = "patch"
    ramp: float = Field(default=4.0, gt=0)
    strength: float = Field(default=0.6, gt=0, le=1)
    orientation: float = 45.0
    frequency: float = Field(default=1000.0, ge=100, le=10_000)


class Threshold(Section):
    """The threshold task. `trials` counts each condition's."""

    shortest: float = Field(gt=0)
    longest: float = Field(gt=0, le=60)
    trials: int = Field(default=80, ge=1)
    practice: int = Field(default=4, ge=0, le=100)
    goal: Literal["reaction", "threshold"] = "reaction"
    catch_rate: float = Field(default=0.1, ge=0, le=0.5)
    precision: float | None = Field(default=None, gt=0, lt=1)
    min_wait: float = Field(default=1.0, ge=0.2)
    max_wait: float = Field(default=3.0, le=60)
    response_window: float = Field(default=3.0, ge=1, le=60)
    rest_every: int = Field(default=40, ge=1)
    rest: float = Field(default=10.0, ge=0, le=3600)
    lag: float = Field(default=0.0, ge=0, le=0.5)
    conditions: list[Condition] = Field(default=[Condition()], min_length=1, max_length=20)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.shortest < self.longest, "shortest must be less than longest")
        require(self.min_wait < self.max_wait, "min_wait must be less than max_wait")
        names = {condition.name.strip().casefold() for condition in self.conditions}
        require(len(names) == len(self.conditions), "give each condition its own name")
        require(
            self.trials * len(names) <= MOST_TRIALS,
            f"a run holds at most {MOST_TRIALS:,} trials over all its conditions",
        )
        return self
