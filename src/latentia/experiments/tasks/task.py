"""All that the server, the store and the export know of a task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from pydantic import BaseModel, ConfigDict

from latentia.experiments.records import Presented
from latentia.results import Result

Plan = list[dict[str, Any]]
"""What is drawn for a run in advance, and stored with it: its blocks or its slots."""


class Section(BaseModel):
    """A table of a settings file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)


class Task(ABC):
    """One run of a task. Its folder also holds `page.js`, which presents it, and `starter.toml`.

    Attributes
    ----------
    name
        Of its folder, and of its section in a settings file.
    row
        What one record is called.
    size
        How many flashes or slots the plan has. A run's `place` counts those that are behind.
    """

    name: ClassVar[str]
    row: ClassVar[str]
    Settings: ClassVar[type[Section]]
    Record: ClassVar[type[Presented]]

    plan: Plan
    size: int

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

    def rehearse(self) -> None:
        """Load and compile all that a live run will need."""
        return

    @abstractmethod
    def presentation(self) -> dict[str, Any]:
        """Return what the page must know of the settings."""

    @abstractmethod
    def place_after(self, record: Any, place: int) -> int:
        """Return the run's place once a record is stored, or refuse the record."""

    @abstractmethod
    def take(self, record: Any) -> None:
        """Learn of the next stored record."""

    @abstractmethod
    def step(self) -> dict[str, Any]:
        """Return what the page presents next. At the end its `kind` is `done`."""

    def pay(self, records: Sequence[Any]) -> float | None:
        """Return what these records have earned, if the task pays."""
        return None

    @abstractmethod
    def plot(self, records: Sequence[Any]) -> dict[str, Any]:
        """Return the researcher's live plot of the latest records."""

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
