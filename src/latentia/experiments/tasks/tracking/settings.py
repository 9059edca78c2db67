"""The `[tracking]` section of a settings file. Times are in seconds."""

from typing import Literal, Self

from pydantic import Field, model_validator

from latentia.errors import require
from latentia.experiments.tasks.task import Section


class Block(Section):
    """One unbroken sequence of flashes: a whole problem, or its first `length` flashes."""

    problem: Literal["large", "small", "hazard"] = "large"
    flashes: Literal["random", "constrained", "independent"] | None = None
    rate: float = Field(default=2.0, ge=0.5, le=8)
    length: int | None = Field(default=None, ge=1, le=20_000)
    practice: bool = False
    session: int = Field(default=1, ge=1)


class Tracking(Section):
    """The tracking task: either a `preset` or a list of `blocks`."""

    preset: Literal["robinson1962"] | None = None
    blocks: list[Block] = Field(default=[], max_length=100)
    same_sequences: bool = False
    flash_duration: float = Field(default=0.02, gt=0)
    rest: float = Field(default=30.0, ge=0, le=3600)
    masking_noise: bool = False
    pay_per_minute: float = Field(default=0.0, ge=0)
    currency: str = "$"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(
            bool(self.preset) != bool(self.blocks),
            'give either preset = "robinson1962" or one or more [[tracking.blocks]]',
        )
        longest = 0.5 / max((block.rate for block in self.blocks), default=8)
        require(
            self.flash_duration <= longest,
            f"flash_duration may be at most {longest:g} s at this rate, to leave a dark gap",
        )
        sessions = [block.session for block in self.blocks]
        require(sessions == sorted(sessions), "list the blocks in the order of their sessions")
        return self
