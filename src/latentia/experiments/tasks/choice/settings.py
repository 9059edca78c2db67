"""The `[choice]` section of a settings file. Times are in seconds."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from latentia.errors import require
from latentia.experiments.tasks.interleaved import BaseCondition, BaseSettings


class Condition(BaseCondition):
    """A stimulus that stands for one of two answers."""

    built_in = ("motion", "patch")

    stimulus: str = "motion"
    orientation: float = Field(default=45.0, gt=0, lt=90)

    def stimulus_options(self) -> dict[str, Any]:
        """Return the options, which for a built-in stimulus are settings of the condition."""
        return {"orientation": self.orientation} | self.options


class Choice(BaseSettings):
    """The two-choice task. A higher level is easier."""

    lowest: float
    highest: float
    axis: Literal["linear", "log"] = "log"
    duration: float = Field(default=0.8, gt=0, le=60)
    feedback: bool = False
    precision: float | None = Field(default=None, gt=0)
    min_wait: float = Field(default=0.5, ge=0.2)
    max_wait: float = Field(default=1.0, le=60)
    conditions: list[Condition] = Field(default=[Condition()], min_length=1, max_length=20)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.lowest < self.highest, "lowest must be less than highest")
        require(
            self.lowest > 0 or self.axis == "linear",
            'on a log axis lowest must be above 0; otherwise set axis = "linear"',
        )
        require(
            self.axis == "linear" or (self.precision or 0) < 1,
            "on a log axis precision is a share, such as 0.2",
        )
        require(
            0 <= self.lowest < self.highest <= 1
            or not any(each.stimulus in each.built_in for each in self.conditions),
            "the level of a built-in stimulus is a share from 0 to 1, such as 0.5 for 50%",
        )
        return self

    @property
    def longest(self) -> float:
        """The duration, which is the same on every trial."""
        return self.duration
