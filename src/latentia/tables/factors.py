"""Columns of labels as codes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Integers
from latentia.tables.cells import Cells, comparable, distinct, label


class Factor(NamedTuple):
    """A column of labels: row i has `levels[codes[i]]`."""

    codes: Integers
    levels: list[str]

    @classmethod
    def of(cls, cells: Cells) -> Factor:
        """Code a column's labels in the order in which they first appear."""
        codes, texts = distinct(cells)
        merged, levels = distinct(np.array([label(cell) for cell in texts], dtype=object))
        return cls(merged[codes], levels)

    def at(self, row: int) -> str:
        """Return one row's label."""
        return self.levels[self.codes[row]]

    def ranks(self) -> Integers:
        """Return codes in numeric order if every label is a number, else as they appear."""
        values = [float(v) if v.isdecimal() else comparable(v) for v in self.levels]
        if all(isinstance(value, float) for value in values):
            return np.argsort(np.argsort(values, kind="stable"))[self.codes]
        return self.codes


def combined(rows: int, *codes: Integers) -> Integers:
    """Code each combination of some codes, in the order in which they first appear."""
    together = np.zeros(rows, dtype=np.intp)
    for column in codes:
        together = pd.factorize(together * (column.max(initial=0) + 1) + column)[0]
    return together


def repeated(within: Integers, trial: Floats) -> tuple[int, int] | None:
    """Return the first row whose trial number recurs `within` its code, and the earlier row."""
    order = np.lexsort((trial, within))
    same = (np.diff(within[order]) == 0) & (np.diff(trial[order]) == 0)
    if not same.any():
        return None
    first = np.flatnonzero(same)[order[1:][same].argmin()]
    return int(order[first + 1]), int(order[first])
