"""All that the server, the store and the export know of a task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import pandas as pd
from pydantic import BaseModel, ConfigDict

from latentia.experiments.records import Presented
from latentia.results import Result

Plan = list[dict[str, Any]]
"""What is drawn for a run in advance, and stored with it: its blocks or its slots."""


class Section(BaseModel):
    """A table of a settings file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)


class Column(NamedTuple):
    """How an export describes a column."""

    meaning: str
    unit: str | None = None


def about(minutes: float) -> str:
    """Put a length of time into words for a participant."""
    if minutes >= 120:
        return f"about {minutes / 60:.0f} hours"
    return f"about {minutes:.0f} minutes" if minutes >= 1.5 else "about a minute"


class Task(ABC):
    """One run of a task. Its folder also holds `page.js`, which presents it, and `starter.toml`.

    Attributes
    ----------
    name
        Of its folder, and of its section in a settings file.
    row
        What one record is called.
    columns
        The meaning of each column that `table` adds, and its unit if it has one.
    size
        How many flashes or slots the plan has. A run's `place` counts those that are behind.
    """

    name: ClassVar[str]
    row: ClassVar[str]
    columns: ClassVar[dict[str, Column]]
    Settings: ClassVar[type[Section]]
    Record: ClassVar[type[Presented]]

    plan: Plan
    size: int
    pays, currency = False, ""

    @abstractmethod
    def __init__(self, settings: Any, seed: int, plan: Plan | None = None) -> None:
        """Begin a run. Without a `plan`, draw one from the seed."""

    @classmethod
    def folder(cls) -> Path:
        """Return the folder that holds the task's files."""
        return Path(__file__).with_name(cls.name)

    @staticmethod
    def shares_seed(settings: Any) -> bool:
        """Tell whether every participant gets the same seed."""
        return False

    @staticmethod
    def stimulus_files(settings: Any) -> list[str]:
        """Return the researcher's own stimulus modules that the settings name."""
        return []

    def advice(self) -> list[str]:
        """Return what the researcher should know about the settings before anyone starts."""
        return []

    def rehearse(self) -> None:
        """Load and compile all that a live run will need."""
        return

    @abstractmethod
    def warning(self) -> str | None:
        """Return the warning about flashing that comes before consent, if one is needed."""

    @abstractmethod
    def session_minutes(self) -> list[float]:
        """Return about how long each session takes."""

    def length(self) -> str:
        """Tell a participant how long it all takes."""
        sessions = self.session_minutes()
        if len(sessions) == 1:
            return f"This takes {about(sessions[0])}."
        return f"There are {len(sessions)} sessions, which take {about(sum(sessions))} in all."

    def is_between_sessions(self, place: int) -> bool:
        """Tell whether a run at this place has finished one session and not begun the next."""
        return False

    @abstractmethod
    def presentation(self) -> dict[str, Any]:
        """Return what the page must know of the settings."""

    @abstractmethod
    def place_after(self, record: Any, place: int) -> int:
        """Return the run's place once a record is stored, or refuse one that is not due."""

    @abstractmethod
    def take(self, record: Any) -> None:
        """Learn of the next stored record."""

    @abstractmethod
    def step(self) -> dict[str, Any]:
        """Return what the page presents next, with its `place`. At the end its `kind` is `done`."""

    def pay(self, records: Sequence[Any]) -> float:
        """Return what these records have earned, in a task that `pays`."""
        return 0

    @abstractmethod
    def plot(self, records: Sequence[Any]) -> dict[str, Any]:
        """Return the researcher's live plot: axes `x` and `y`, and (label, mark, points) series."""

    @abstractmethod
    def table(self, records: Sequence[Any]) -> pd.DataFrame:
        """Return one row a record, with at least `status`, `onset` and `duration`."""

    def recordings(self, rows: pd.DataFrame) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
        """Yield the BIDS entities and the rows of each events file."""
        yield {"task": self.name}, rows

    def concerns(self, counted: pd.DataFrame) -> list[str]:
        """Return what an export should point out about a participant's counted rows."""
        return []

    @abstractmethod
    def analysis(self) -> dict[str, Any]:
        """Return the `command` and the options that an export's rows call for."""

    @abstractmethod
    def analyse(self, counted: pd.DataFrame) -> Result:
        """Return the usual analysis of a participant's counted rows."""
