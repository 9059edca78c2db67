"""The options of every function that reads data."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, TypedDict

import numpy as np

from latentia.arrays import Mask
from latentia.errors import require, require_choice
from latentia.tables.cells import Cells, comparable, distinct, is_missing, text, word
from latentia.tables.roles.names import SECONDS


class ReadOptions(TypedDict, total=False):
    """How to read a table. Each key is the command-line option of the same name.

    Attributes
    ----------
    column
        The column that takes a role, as `{"time": "key.rt"}` or `"time=key.rt"`, or its number
        from 1. An empty name leaves the role unfilled.
    yes
        The response or outcome values that mean yes; every other value means no.
    blank
        What a blank response means: `"no"`, or `"skip"` to leave its row out.
    where
        Conditions that a row must meet, as `"block>1"` or `{"phase": "test"}`.
    by
        Columns that split each subject's data further.
    pool
        Whether to merge the subjects.
    merge
        Columns whose values may be merged: one that looks like people or runs, or BIDS tasks.
    labels
        `"merge"` or `"keep"`, for labels such as `01` and `1` that differ only in spelling.
    missing
        The codes for a missing value, such as -999, or `"none"`. By default they are recognised.
    sheet
        A sheet or variable, by name or number from 1, or `"all"`.
    decimal
        `"comma"` or `"point"`, for numbers such as 1,250 that can be read both ways.
    duration_unit, time_unit
        `"s"`, `"ms"`, `"us"`, `"min"` or `"frames"`. Times take the unit of durations.
    frames
        Durations are in frames, at this rate in Hz.
    slider
        The two ends of the scale of estimates.
    """

    column: Mapping[str, str | int | None] | Sequence[str] | None
    yes: str | float | Sequence[str | float] | None
    blank: str | None
    where: Mapping[str, Any] | Sequence[str] | None
    by: Sequence[str] | None
    pool: bool
    merge: Sequence[str] | None
    labels: str | None
    missing: str | float | Sequence[str | float] | None
    sheet: str | int | None
    decimal: str | None
    duration_unit: str | None
    time_unit: str | None
    frames: float | None
    slider: Sequence[float] | None


_CONDITION = re.compile(r"(.+?)(==|!=|<=|>=|=|<|>)(.*)", re.DOTALL)
_ORDERINGS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Condition(NamedTuple):
    """One `--where`. A row meets `=` when its cell is any of the values."""

    column: str
    relation: str
    values: tuple[str, ...]

    @classmethod
    def parse(cls, written: str) -> Condition:
        """Read `COLUMN=A,B`, `COLUMN!=A` or an ordering such as `COLUMN>=2`."""
        parts = _CONDITION.fullmatch(written)
        require(parts, f"Cannot read --where {written!r}. Write it like phase=test or 'block>1'.")
        assert parts
        column, relation, value = (part.strip() for part in parts.groups())
        if relation in _ORDERINGS:
            require(
                isinstance(comparable(value), float),
                f"--where {written!r} needs a number after {relation}. "
                "Give each condition its own --where.",
            )
            return cls(column, relation, (value,))
        values = tuple(part.strip().strip("'\"") for part in value.split(","))
        return cls(column, "!=" if relation == "!=" else "=", values)

    def holds(self, cells: Cells) -> Mask:
        """Tell which cells meet the condition."""
        codes, texts = distinct(cells)
        words = [word(cell) for cell in texts]
        if self.relation in _ORDERINGS:
            compare, limit = _ORDERINGS[self.relation], float(comparable(self.values[0]))
            # Padded numbers such as subject 007 have an order, although they do not equal 7.
            numbers = (float(w) if w.isdecimal() else comparable(w) for w in words)
            met = [isinstance(number, float) and compare(number, limit) for number in numbers]
        else:
            wanted = {comparable(word(value)) for value in (*self.values, ",".join(self.values))}
            found = (comparable(w) in wanted or ("" in wanted and is_missing(w)) for w in words)
            met = [hit == (self.relation == "=") for hit in found]
        return np.array(met, dtype=bool)[codes]

    def __str__(self) -> str:
        return f"{self.column}{self.relation}{','.join(self.values)}"


@dataclass(frozen=True)
class Reading:
    """`ReadOptions`, checked and in one form each."""

    column: Mapping[str, str]
    yes: tuple[str, ...]
    where: tuple[Condition, ...]
    by: tuple[str, ...]
    slider: tuple[float, ...]
    merge: tuple[str, ...]
    missing: tuple[str, ...]
    labels: str | None = None
    blank: str | None = None
    pool: bool = False
    sheet: str | None = None
    decimal: str | None = None
    duration_unit: str | None = None
    time_unit: str | None = None
    frames: float | None = None

    @classmethod
    def check(cls, options: Mapping[str, Any], roles: Iterable[str]) -> Reading:
        """Refuse unknown or invalid options, given the `roles` that a column can take."""
        for name in options:
            require_choice("option", name, ReadOptions.__annotations__)
        given = {name: value for name, value in options.items() if value is not None}
        for name, valid in (
            ("blank", ("no", "skip")),
            ("decimal", ("comma", "point")),
            ("labels", ("merge", "keep")),
            ("duration_unit", (*SECONDS, "frames")),
            ("time_unit", (*SECONDS, "frames")),
        ):
            if name in given:
                require_choice(f"--{name.replace('_', '-')}", given[name], valid)
        if "frames" in given:
            require(
                _is_finite(given["frames"]) and given["frames"] > 0,
                "--frames takes the display's rate in Hz, such as 60.",
            )
            require(
                given.get("duration_unit", "frames") == "frames",
                "Give --frames or --duration-unit, not both.",
            )
        slider = tuple(_several(given.get("slider", ())))
        require(
            not slider
            or (len(slider) == 2 and all(map(_is_finite, slider)) and slider[0] != slider[1]),
            "--slider takes the two ends of the scale, such as 0 100.",
        )
        given.update(
            column=_columns(given.get("column", {}), list(roles)),
            where=_conditions(given.get("where", ())),
            slider=tuple(map(float, slider)),
            sheet=text(given.get("sheet")) or None,
        )
        for name in ("yes", "by", "merge", "missing"):
            given[name] = tuple(dict.fromkeys(map(text, _several(given.get(name, ())))))
        return cls(**given)

    def settings(self) -> dict[str, Any]:
        """Return the options that were given, as JSON-ready values."""
        plain = {**vars(self), "where": tuple(map(str, self.where))}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in plain.items() if v}


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _columns(given: Any, roles: list[str]) -> dict[str, str]:
    if isinstance(given, Mapping):
        given = [f"{role}={text(name)}" for role, name in given.items()]
    columns: dict[str, str] = {}
    for written in _several(given):
        role, equals, name = (part.strip() for part in str(written).partition("="))
        require(equals, f"Cannot read --column {written!r}. Write ROLE=NAME, like subject=ID.")
        role = role.lower()
        require_choice("--column role", role, roles)
        require(columns.setdefault(role, name) == name, f"--column names {role} twice. Keep one.")
    return columns


def _conditions(given: Any) -> tuple[Condition, ...]:
    if isinstance(given, Mapping):
        return tuple(
            Condition(str(name), "=", tuple(map(text, _several(values))))
            for name, values in given.items()
        )
    return tuple(Condition.parse(str(written)) for written in _several(given))
