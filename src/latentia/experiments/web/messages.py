"""The requests that pages may send."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from latentia.experiments.records import Count, Device, Event, Message, Record
from latentia.experiments.tasks import TASKS

LONGEST_BATCH = 200  # records

if TYPE_CHECKING:
    _AnyRecord = Record
else:
    _KINDS = [Event, Device, *(task.Record for task in TASKS.values())]
    _AnyRecord = Annotated[reduce(or_, _KINDS), Field(discriminator="kind")]

_Secret = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class Arrival(Message):
    """A visit to the general link, with its `query` and the keys that this browser has had."""

    query: str
    keys: list[_Secret] = Field(default=[], max_length=1000)


class Join(Message):
    """A request for a new run. The page picks the key, so that a repeat finds the same run."""

    code: str
    key: _Secret
    subject: str | None = None


class Departure(Message):
    """A participant declines or withdraws. Before any run exists, `code` is the general link's."""

    key: _Secret
    reason: Literal["declined", "withdrew"]
    code: str = ""


class Claim(Message):
    """A tab's request to be the only one that may write to a run."""

    key: _Secret
    tab: _Secret


class Batch(Claim):
    """Records in order, from position `first` of the run's log."""

    first: Count
    records: list[_AnyRecord] = Field(max_length=LONGEST_BATCH)
    next: bool = False  # whether to answer with the next step
    closing: bool = False  # whether the page is going away


class Invitation(Message):
    """The researcher's request for personal links: the lines as they were pasted."""

    subjects: list[str]


class Removal(Message):
    """The researcher's request to delete a run."""

    run: Count


class Recruitment(Message):
    """The researcher opens or closes the general link to new participants."""

    open: bool
