"""The `[threshold]` section of a settings file. Times are in seconds."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from latentia.errors import require
from latentia.experiments.tasks.interleaved import BaseCondition, BaseSettings


class Condition(BaseCondition):
    """A stimulus whose evidence rises from nothing to `strength` in `ramp` seconds."""

    built_in = ("patch", "tone", "motion")

    stimulus: str = "patch"
    ramp: float = Field(default=4.0, gt=0)
    strength: float = Field(default=0.6, gt=0, le=1)
    orientation: float = 45.0
    frequency: float = Field(default=1000.0, ge=100, le=10_000)

    def stimulus_options(self) -> dict[str, Any]:
        """Return the options, which for a built-in stimulus are settings of the condition."""
        return {"orientation": self.orientation, "frequency": self.frequency} | self.options


class Threshold(BaseSettings):
    """The threshold task."""

    shortest: float = Field(gt=0)
    longest: float = Field(gt=0, le=60)
    goal: Literal["reaction", "threshold"] = "reaction"
    catch_rate: float = Field(default=0.1, ge=0, le=0.5)
    conditions: list[Condition] = Field(default=[Condition()], min_length=1, max_length=20)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.shortest < self.longest, "shortest must be less than longest")
        return self
