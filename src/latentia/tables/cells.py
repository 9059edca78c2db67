"""What the text of one cell says."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.arrays import Integers, Mask

Cells = NDArray[Any]
"""A column: strings, or numbers where a DataFrame held them so."""

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "none", "null", "undefined", ".", "-", "–"]
)

_FIRST_ENTRY = re.compile(r"""\[[\s\[]*(?:np\.\w+\()?(?:u?'([^']*)'|"([^"]*)"|([^,\])]*))""")
# How a CSV file keeps a spreadsheet from evaluating text: '=1+1, or ="007".
_PROTECTED = re.compile(r"""'([=+\-@].*)|="([^"]*)\"""", re.DOTALL)
_INVISIBLE = re.compile(r"[\0\ufeff\u200b]|\x1b\[[\d;]*m")
_PLAIN_NUMBER = re.compile(r"[+-]?(?:0|[1-9]\d*)?(?:[.,]\d+)?(?:e[+-]?\d+)?")
_ANY_NUMBER = re.compile(r"[+\-−]?(?:[.,]?\d[\d.,' ]*(?:e[+-]?\d+)?|inf(?:inity)?|∞) ?%?")
_DECIMAL = re.compile(r"([+-]?)(?=[.,]?\d)(\d*)(?:[.,](\d*))?")
_PADDING = re.compile(r"(?<=[^\W\d])[ _-]+(?=\d)0*(?=\d)|(?<![\d.,])0+(?=\d)")


def text(value: object) -> str:
    """Write a value from a workbook, JSON or a DataFrame as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def label(cell: str) -> str:
    """Return a name such as a subject's: with plain spaces, and otherwise as it was written."""
    trimmed = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", cell)).split())
    protected = _PROTECTED.fullmatch(trimmed)
    return protected[1] or protected[2] if protected else trimmed


def word(cell: str) -> str:
    """Return a value in lower case; of a list such as `['7', '9']`, the first entry."""
    if cell == " ":
        return " "  # how jsPsych records the space bar
    trimmed = label(cell)
    if trimmed.endswith("]") and (entry := _FIRST_ENTRY.match(trimmed)):
        trimmed = entry[entry.lastindex or 0]
    return unicodedata.normalize("NFKC", trimmed).casefold()


def is_missing(value: str) -> bool:
    """Tell whether a `word` stands for no value."""
    return value.strip() in MISSING


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, in any country's spelling."""
    return bool(_ANY_NUMBER.fullmatch(word(cell)))


def spelling(name: str) -> str:
    """Return what labels such as `P01` and `p1`, or `2` and `2.0`, have in common."""
    plain = name.casefold()
    if number := _DECIMAL.fullmatch(plain):
        return f"{number[1].strip('+')}{number[2].lstrip('0')}.{(number[3] or '').rstrip('0')}"
    return _PADDING.sub("", plain)


def comparable(value: str) -> str | float:
    """Return a `word` in a form in which 7 equals 7.0, but not 007."""
    if _PLAIN_NUMBER.fullmatch(value):
        try:
            return float(value.replace(",", "."))
        except ValueError:
            return value
    return value


def distinct(cells: Cells) -> tuple[Integers, list[str]]:
    """Return each cell's index into the column's distinct texts, and those texts."""
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    return codes, values.tolist() if cells.dtype == object else [text(v) for v in values.tolist()]


def as_strings(cells: Cells) -> Cells:
    """Return a column as strings, with equal ones shared to save memory."""
    codes, values = distinct(cells)
    return np.array(values, dtype=object)[codes]


def blank(cells: Cells) -> Mask:
    """Tell which cells hold no value."""
    if cells.dtype != object:
        return np.isnan(cells)
    codes, values = distinct(cells)
    # Nothing that ends in a digit is missing, which spares most cells a closer look.
    missing = [not value[-1:].isdigit() and is_missing(word(value)) for value in values]
    return np.array(missing, dtype=bool)[codes]


def listing(values: list[str], most: int = 8) -> str:
    """Quote the first few values for a message."""
    shown = ", ".join(quoted(value) for value in values[:most])
    return f"{shown} and {len(values) - most:,} more" if len(values) > most else shown


def quoted(value: str) -> str:
    """Quote a cell for a message: short, and with control characters made harmless."""
    return repr(value if len(value) <= 60 else f"{value[:57]}...")


def numbered(noun: str, numbers: Sequence[int], most: int = 8) -> str:
    """Write `row 2` or `rows 2, 5`."""
    shown = ", ".join(map(str, numbers[:most])) + (" and others" if len(numbers) > most else "")
    return f"{noun}{'' if len(numbers) == 1 else 's'} {shown}"


def counted(amount: int | np.integer, noun: str) -> str:
    """Write `1 row` or `2 rows`."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
