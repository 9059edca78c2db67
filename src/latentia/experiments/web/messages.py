"""The requests that pages may send."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from latentia.errors import require
from latentia.experiments.records import Count, Device, Event, Message, Record
from latentia.experiments.tasks import TASKS

LONGEST_BATCH = 200  # records

if TYPE_CHECKING:
    _AnyRecord = Record
else:
    _KINDS = [Event, Device, *(task.Record for task in TASKS.values())]
    _AnyRecord = Annotated[reduce(or_, _KINDS), Field(discriminator="kind")]


def _participant_id(text: str) -> str:
    name = text.strip()
    require(
        0 < len(name) <= 64 and name.isprintable(),
        "a participant id has 1 to 64 printable characters",
    )
    return name


_Subject = Annotated[str, AfterValidator(_participant_id)]
_Secret = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class Join(Message):
    """A request for a new run. The page picks the key, so that a repeat finds the same run."""

    code: str
    key: _Secret
    subject: _Subject | None = None


class Claim(Message):
    """A tab's request to be the only one that may write to a run."""

    key: _Secret
    tab: _Secret


class Batch(Claim):
    """Records in order, from position `first` of the run's log."""

    first: Count
    records: list[_AnyRecord] = Field(max_length=LONGEST_BATCH)
    next: bool = False  # whether to answer with the next step


class Invitation(Message):
    """The researcher's request for personal links."""

    subjects: list[_Subject] = Field(min_length=1, max_length=500)
