"""A table as a file holds it, before any column has a meaning."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from latentia.errors import DataError

Row = Sequence[Any]

TITLE_ROWS = 200


class Grid(NamedTuple):
    """One way to see a table in a file.

    Attributes
    ----------
    title
        The sheet or variable. Grids with one title are rival readings of the same content.
    content
        A DataFrame, or a function that yields the rows from a given index on.
    names
        The columns' names, unless they have to be sought among the rows.
    separator
        What parts the cells, if they come from text.
    preview
        Yields the first rows where `content` would stumble over the titles above a table.
    shared
        The names of columns that repeat one value given for many rows, such as a subject's.
    length
        The number of rows, where that is known before they are read.
    note
        What the user should know if this is the reading that is used.
    """

    title: str
    content: pd.DataFrame | Callable[[int], Iterator[Row]]
    names: Sequence[str] | None = None
    separator: str = ""
    preview: Callable[[], Iterator[Row]] | None = None
    shared: frozenset[str] = frozenset()
    length: int = 0
    note: str = ""


class NotATable(DataError):
    """A file is empty, or of a kind that cannot be read. Among other files it is left out."""
