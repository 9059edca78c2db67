"""Columns of cells as yes or no."""

import math

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.errors import DataError
from latentia.tables.cells import comparable, distinct, is_missing, listing, word
from latentia.tables.table import Table
from latentia.tables.values.codes import is_code

_YES: frozenset[str | float] = frozenset(
    [1.0, "yes", "y", "true", "t", "seen", "detected", "ja", "oui", "wahr", "vrai"]
)
_NO = frozenset(
    [0.0, "no", "n", "false", "f", "unseen", "not seen", "nein", "non", "falsch", "faux"]
)


def yes_or_no(table: Table, role: str, under_way: bool = False) -> Floats:
    """Return a column as 1 and 0, NaN where it is blank, by `--yes` and `--blank no`.

    A `--yes` value that never occurs is taken for a slip, unless the session is `under_way`.
    """
    codes, words = _words(table, role)
    chosen = {_meaning(word(value)) for value in table.reading.yes}
    blank = 0.0 if table.reading.blank == "no" else math.nan
    meanings = [_meaning(value) for value in words]
    present = [w for w in dict.fromkeys(words) if not is_missing(w)]
    values = np.array(
        [
            1.0 if meaning in (chosen or _YES) else blank if is_missing(value) else 0.0
            for value, meaning in zip(words, meanings, strict=True)
        ]
    )
    unknown = np.array([m not in _YES | _NO and not is_missing(str(m)) for m in meanings], bool)
    if not chosen:
        table.refuse(
            unknown[codes],
            role,
            f"is neither yes nor no; the column holds {listing(present)}. Correct the cell, or "
            "say which value means yes with --yes VALUE.",
        )
    elif (
        chosen.isdisjoint(meanings) and not under_way and not _NO.issuperset(map(_meaning, present))
    ):
        raise DataError(
            f"{table.name} has no {role} equal to --yes {listing(list(table.reading.yes))}. "
            f"Choose from {listing(present)}."
        )
    elif chosen:
        noes = [w for w in present if _meaning(w) not in chosen]
        table.notices.append(
            f"As {role}, {listing(list(table.reading.yes))} is yes"
            + (f"; no is {listing(noes)}." if noes else ".")
        )
    return values[codes]


def two_options(table: Table, role: str) -> Floats:
    """Return choices as 1 and 0, NaN where none was made, in the outcomes' codes or as 0 and 1."""
    codes, words = _words(table, role)
    present = {_meaning(w): w for w in words if not is_missing(w)}
    chosen = {_meaning(word(value)) for value in table.reading.yes}
    plain = present.keys() <= _YES | _NO
    if not chosen or (plain and len(present) == 2 and chosen.isdisjoint(present)):
        chosen, unclear = set(_YES), not plain
    else:
        unclear = len(present.keys() - chosen) > 1
    if unclear:
        raise DataError(
            f"{table.name}: a {role} is one of two options, but column "
            f"{listing([table.parts[0].names[role]])} holds {listing(list(present.values()))}. "
            "Say which one predicts a 1 with --yes VALUE, and empty the cells of missed trials. "
            "If it holds probabilities, name it with --column estimate=NAME."
        )
    return np.array([math.nan if is_missing(w) else _meaning(w) in chosen for w in words], float)[
        codes
    ]


def _words(table: Table, role: str) -> tuple[Integers, list[str]]:
    """Return a column's distinct words. Beside two answers, a code such as -999 is blank."""
    codes, texts = distinct(table.cells[role])
    words = [word(cell) for cell in texts]
    # A shorter code may be a key's, or one of the two answers.
    marks = {w for w in words if is_code(comparable(w)) and abs(float(comparable(w)) + 1) > 97}
    marks -= {"99", *table.reading.yes}
    answers = {_meaning(w) for w in words if not is_missing(w) and w not in marks}
    if marks and len(answers) > 1 and not table.reading.missing:
        table.notices.append(f"Took {listing(sorted(marks))} for a blank {role}.")
        words = ["" if w in marks else w for w in words]
    return codes, words


def _meaning(value: str) -> str | float:
    return " " if value in ("space", "{space}") else comparable(value)
