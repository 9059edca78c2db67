"""What reading gives an analysis: the data of each group, and an account of what was done."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from latentia.results import Labels


@dataclass(frozen=True)
class Dataset[Data]:
    """Validated data, split into groups.

    Attributes
    ----------
    groups
        Each group's labels (`subject` and the `by` columns, as text) with its data.
    notices
        Which column took which role, and which rows were left out.
    sources
        The files that were read.
    settings
        The reading options that were given, as JSON-ready values.
    unit
        The unit of durations and times, or of levels, where a header or an option gave one.
    columns
        For each role in use, its column's name as written, without the unit.
    lag
        The device lag, in seconds, that an export has already taken off its times.
    choice_axis
        The axis of an export of the two-choice task; None for any other data.
    """

    groups: tuple[tuple[Labels, Data], ...]
    notices: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    unit: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    lag: float = 0.0
    choice_axis: str | None = None
