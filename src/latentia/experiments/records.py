"""What a run's log holds. Times are in seconds; moments count from 1970 on the page's clock."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from latentia.errors import LatentiaError


class Refusal(LatentiaError):
    """A request that is turned down, with its HTTP status and words for the person who sent it."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def not_due() -> Refusal:
    """Return the refusal of a record that is not the next one of its run."""
    return Refusal(422, "This page is out of step with the server. Please reload it.")


Count = Annotated[int, Field(ge=0, le=10**7)]
Span = Annotated[float, Field(ge=0, le=10**5)]
Moment = Annotated[float, Field(ge=0, le=10**10)]


class Message(BaseModel):
    """Anything that a page sends."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Event(Message):
    """Something that happened between trials."""

    kind: Literal[
        "consent",
        "instructed",
        "left",
        # The causes of a pause:
        "hidden",
        "blur",
        "escape",
        "button",
        "resized",
        "sound",
        "unsaved",
    ]
    at: Moment


class Device(Message):
    """The outcome of the check at the start of each visit."""

    kind: Literal["device"]
    at: Moment
    passed: bool
    refresh_rate: Span
    dropped_share: float = Field(ge=0, le=1)
    timer_resolution: Span
    isolated: bool
    width: Count
    height: Count
    pixel_ratio: Span
    volume_checked: bool  # the volume was set, and the beeps were counted rightly
    sound_failed: bool = False
    audio_clock: Literal["reported", "estimated"] | None = None
    browser: str | None = Field(default=None, pattern=r"^[A-Za-z][\w .,]{0,63}$")
    touch: bool | None = None


class Presented(Message):
    """A trial or a flash. Each task adds a `kind` and fields of its own."""

    kind: str
    number: Count  # counts a run's flashes or trials from 0
    target: Moment
    onset: Moment
    duration: Span
    frame: float = Field(gt=0, le=10)
    dropped: Count
    interrupted: bool

    @property
    def late(self) -> bool:
        """Whether the onset missed its target by more than a frame."""
        return abs(self.onset - self.target) > self.frame


Record = Event | Device | Presented
