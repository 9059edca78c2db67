"""The one result table, and the base of every result: its settings, seed and notices."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from latentia.errors import require, require_choice
from latentia.version import __version__
lazy from latentia.saving import save

JSON_FORMAT = 1

Labels = Mapping[str, str]


class Estimate(NamedTuple):
    """One row of the long table. A withheld quantity has no value and a note that says why."""

    quantity: str
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    n: int = 0
    note: str = ""


def long_table(
    groups: Iterable[tuple[Labels, Iterable[tuple[Any, ...]]]],
    fields: Sequence[str] = Estimate._fields,
) -> pd.DataFrame:
    """Stack each group's estimates under its labels (subject, `--by` columns, model, method)."""
    listed = list(groups)
    keys = list(dict.fromkeys(key for labels, _ in listed for key in labels))
    rows = [
        (*(labels.get(key, "") for key in keys), *estimate)
        for labels, estimates in listed
        for estimate in estimates
    ]
    return pd.DataFrame(rows, columns=[*keys, *fields])


def group_name(labels: Labels) -> str:
    """Name a group for a title or a message."""
    return ", ".join(f"{key} {value}" for key, value in labels.items()) or "all data"


def listed(names: Sequence[str], most: int = 5) -> str:
    """Join names for a notice, counting those beyond the first few."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return "; ".join(names[:most]) + rest


def rounded(value: float, digits: int = 4) -> str:
    """Format a number for people: `digits` significant figures, and no exponent for 12345."""
    if math.isnan(value):
        return ""
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"


def with_interval(value: float, low: float, high: float, digits: int = 3) -> tuple[str, str, str]:
    """Format a value and its interval, with more digits where they would otherwise look alike."""
    if 0 < high - low < abs(value) < math.inf:
        digits = max(digits, min(math.floor(math.log10(abs(value) / (high - low))) + 2, 9))
    return rounded(value, digits), rounded(low, digits), rounded(high, digits)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Round a table for display and drop its empty columns."""
    text = table.map(lambda cell: rounded(cell) if isinstance(cell, float) else str(cell))
    return text.loc[:, (text != "").any()] if len(text) else text


def side_by_side(table: pd.DataFrame, digits: int = 3) -> pd.DataFrame:
    """Turn a long table into one row a group, with cells like `2.01 [1.9, 2.13]`."""
    keys = list(table.columns[: table.columns.get_loc("quantity")])
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for *labels, quantity, value, low, high in table[
        [*keys, "quantity", "value", "low", "high"]
    ].itertuples(index=False):
        middle, start, end = with_interval(value, low, high, digits)
        cell = (middle or "–") + f" [{start}, {end}]" * bool(start)
        rows.setdefault(tuple(labels), dict(zip(keys, labels, strict=True)))[quantity] = cell
    return pd.DataFrame(list(rows.values())).fillna("")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """What an analysis returns.

    Attributes
    ----------
    settings
        The options that produced it, as JSON-ready values.
    seed
        The seed of any randomness in it.
    notices
        What was done to the input, and what the reader should know.
    sources
        The files that were read.
    """

    command: ClassVar[str]

    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    notices: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", _FrozenSettings(self.settings))

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        """Return the builder of each table by name. The first is the default."""
        raise NotImplementedError

    def headline(self) -> str:
        """Return the result in a plain sentence or two."""
        raise NotImplementedError

    def warnings(self) -> tuple[str, ...]:
        """Return what puts the numbers in doubt. Displays and reports show it by the headline."""
        return ()

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        """Return the titled tables that people see, which may add summaries across subjects."""
        return [("", self.table())]

    def table(self, name: str | None = None) -> pd.DataFrame:
        """Return the default table, or the one with this name, as a new DataFrame."""
        builders = self.tables()
        if name is None:
            return next(iter(builders.values()))().copy()
        require_choice("table", name, builders)
        return builders[name]().copy()

    def to_json(self, table: str | None = None) -> str:
        """Return a table with the settings, seed and versions needed to repeat it."""
        rows = self.table(table).replace([math.inf, -math.inf], math.nan)
        document = {
            "format": JSON_FORMAT,
            "latentia": __version__,
            "command": self.command,
            "settings": dict(self.settings),
            "seed": _plain(self.seed),
            "sources": self.sources,
            "notices": [*self.notices, *self.warnings()],
            "table": table or next(iter(self.tables())),
            "rows": rows.astype(object).where(rows.notna(), None).to_dict("records"),
        }
        return json.dumps(document, indent=1, default=str) + "\n"

    def figures(self) -> list[str]:
        """Return the names of the figures that `plot` can draw, which are those of the report."""
        return list(_plotting().figure_names(self))

    def plot(
        self, name: str | None = None, *, ax: Axes | Sequence[Axes] | None = None
    ) -> Axes | list[Axes]:
        """Draw one figure of the report, and return its axes: one, or a list of its panels.

        Parameters
        ----------
        name
            One of `figures()`; by default the first.
        ax
            Where to draw; by default in a new pyplot figure. A figure of several panels takes an
            Axes for each, or divides the place of a single one.
        """
        return _plotting().plot(self, name, ax)

    def save(self, path: str | Path) -> Path:
        """Write a fit or scores, with their data and draws, for `latentia.load` to open."""
        return save(self, path)

    def worth_keeping(self) -> Mapping[str, Any]:
        """Compute and return, by attribute, the slow parts that a saved result should hold."""
        return {}

    def __repr__(self) -> str:
        blocks = [f"{title}\n{plain_text(table)}".strip("\n") for title, table in self.overview()]
        doubts = "\n".join(f"Warning: {_printable(line)}" for line in self.warnings())
        return "\n\n".join(filter(None, [*blocks, doubts, _printable(self.headline())]))

    def _repr_html_(self) -> str:
        lines = self.headline(), *(f"Warning: {line}" for line in self.warnings()), *self.notices
        sentences = [f"<p>{escape(line)}</p>" for line in lines]
        tables = [
            f"<h4>{escape(title)}</h4>{as_text(table).to_html(index=False, border=0)}"
            for title, table in self.overview()
        ]
        return "".join(sentences + tables)


def for_arviz(draws: pd.DataFrame) -> Any:
    """Turn a table of draws into an xarray Dataset, which ArviZ's functions take."""
    require(find_spec("xarray"), "This needs ArviZ: pip install arviz.")
    labels = list(draws.columns[: draws.columns.get_loc("chain")])
    return draws.set_index(["chain", "draw", *labels]).to_xarray()


def _plotting() -> ModuleType:
    # Reports rest on results, so they are found by name, as pandas finds its plotting backend.
    return import_module("latentia.reports.plotting")


def plain_text(table: pd.DataFrame) -> str:
    """Lay a table out in aligned columns for a terminal."""
    text = as_text(table)
    lines = [list(map(_printable, line)) for line in (text.columns, *text.itertuples(index=False))]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines
    )


def _printable(text: object) -> str:
    # Control characters in a label could rewrite the screen.
    return "".join(c if c.isprintable() else " " for c in str(text))


class _FrozenSettings(Mapping[str, Any]):
    """A read-only mapping that, unlike a mapping proxy, can be pickled."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = _plain(settings)

    def __getitem__(self, key: str) -> Any:
        return self._settings[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._settings)

    def __len__(self) -> int:
        return len(self._settings)

    def __repr__(self) -> str:
        return repr(self._settings)


def _plain(value: Any) -> Any:
    """Turn NumPy's values and ranges into what JSON holds."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic | pd.Series) else value
