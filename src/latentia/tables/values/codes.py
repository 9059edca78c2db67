"""Numbers such as -999 that stand for a missing value."""

import re

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Mask
from latentia.tables.cells import counted, text
from latentia.tables.table import Table

_CODE = re.compile(r"-?(?:9{2,}[5-9]?(?:\.9+)?|8{3,}|7{3,})|-(?:1|9|77|88|10{3,})")


def is_code(value: object) -> bool:
    """Tell a number that labs use for a missing value."""
    return bool(_CODE.fullmatch(text(value)))


def stray_codes(table: Table, values: Floats, margin: float, piled: bool = False) -> Mask:
    """Mark codes that are `margin` times as far out as any real value on their side of zero.

    With `piled`, also mark one that is far commoner than any real value. Nothing is marked once
    the user has listed the codes.
    """
    marked = np.zeros(len(values), dtype=bool)
    if table.reading.missing:
        return marked
    round_ones = values[(np.abs(values) >= 1) & (np.round(values, 2) == values)]
    codes = [value for value in pd.unique(round_ones).tolist() if is_code(value)]
    real = values[np.isfinite(values) & ~np.isin(values, codes)] if codes else values
    for code in codes:
        own = values == code
        farthest = (real * np.sign(code)).max(initial=0)
        stray = abs(code) > margin * farthest and (code < 0 or farthest > 0)
        if piled and not stray and own.sum() >= 5 and len(real):
            stray = own.sum() > 4 * np.unique(real, return_counts=True)[1].max()
        marked |= own & stray
    return marked


def without_codes(table: Table, role: str, values: Floats, marked: Mask) -> Floats:
    """Make the `marked` values missing, and say so."""
    if marked.any():
        codes = " and ".join(map(text, np.unique(values[marked]).tolist()))
        table.notices.append(
            f"Took {codes} for a missing {role} in {counted(marked.sum(), 'row')} "
            f"({table.example(marked)}). If it is a real one, give --missing none."
        )
    return np.where(marked, np.nan, values)
