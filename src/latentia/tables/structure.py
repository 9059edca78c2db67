"""Columns that no option named, and that may yet tell people, sessions or runs apart."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NoReturn

import numpy as np

from latentia.arrays import Floats, Integers, Mask
from latentia.errors import DataError
from latentia.tables.cells import comparable, is_missing, listing, quoted, word
from latentia.tables.factors import Factor, combined
from latentia.tables.roles.names import parse_name, words_of
from latentia.tables.roles.parts import JOINED
from latentia.tables.table import Table


class Kind(Enum):
    """What a column's name, or else its values, say that it holds."""

    PERSON = auto()
    SITTING = auto()
    BLOCK = auto()
    DETAIL = auto()
    UNKNOWN = auto()


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(f"{each}s?".replace("*s?", ".*") for each in words.split()))


# Words only spare a question or make it certain. A column that has none is judged by its rows.
_COUNTER = _any_of("n nr no num number nummer id idx ind index i code name label this uid count")
_PERSON = _any_of(
    "sub subj* suj* sj sbj participant* ppt pp ppn pid sid vp vpn versuchsperson* proband* "
    "teilnehmer* proefpersoon observer listener person patient animal rat monkey user worker "
    "initial respondent volunteer"
)
_SITTING = _any_of("ses sess* sitting sitzung* run seq sequence game round episode day visit")
_BLOCK = _any_of(
    "block* blk bloc bloque cond condition* bedingung* phase stage part task stair* track ladder "
    "loop rep repeat repetition durchgang practice training mode date time timestamp"
)
_DETAIL = _any_of(
    "true stim* target* tar cue prime* mask* probe* image img word sound tone screen trial* "
    "resp* answer key button correct* corr acc accuracy error feedback reward score conf "
    "confidence rating pas reversal step direction side location position pos eye ear hand "
    "colour color size speed freq* contrast noise level dur* soa isi iti delay frame onset type "
    "catch valid* prob* hazard volatility state change constraint status version"
)
_PLAIN_VALUES = _any_of(
    "left right up down high low medium easy hard short long fast slow on off true false yes no "
    "pre post practice test main control baseline present absent red green blue same different "
    r"correct incorrect hit miss .*\.(png|jpe?g|bmp|wav|mp[34])"
)
_FEWEST_IN_A_STRETCH, _LONG_STRETCH = 5, 30


def kind_of(name: str, values: list[str]) -> Kind:
    """Judge a column by the words of its name, and failing that by its distinct `values`."""
    kind = _kind_by_name(name)
    return Kind.DETAIL if kind is Kind.UNKNOWN and _are_measures(values) else kind


@lru_cache(maxsize=4096)
def _kind_by_name(name: str) -> Kind:
    every = words_of(parse_name(name).text)
    words = [each for each in every if not _COUNTER.fullmatch(each)]
    if every == ["name"] or (words and all(map(_PERSON.fullmatch, words))):
        return Kind.PERSON
    if words and all(map(_SITTING.fullmatch, words)):
        return Kind.SITTING
    if words == ["part"] and "id" in every:
        return Kind.UNKNOWN
    if name == JOINED or any(_BLOCK.fullmatch(w) or _SITTING.fullmatch(w) for w in words):
        return Kind.BLOCK
    if parse_name(name).unit or any(map(_DETAIL.fullmatch, words)):
        return Kind.DETAIL
    return Kind.UNKNOWN


def _are_measures(values: list[str]) -> bool:
    """Tell values that name nobody: fractions, negative numbers, or words such as left."""
    meanings = [comparable(w) for w in map(word, values[:50]) if not is_missing(w)]
    numbers = [value for value in meanings if isinstance(value, float)]
    if len(numbers) == len(meanings):
        doses = 0 in numbers and max(numbers) >= 2 * len(values)  # people count on from 0
        return doses or any(number < 0 or not number.is_integer() for number in numbers)
    return sum(bool(_PLAIN_VALUES.fullmatch(str(value))) for value in meanings) > len(meanings) / 2


@dataclass(frozen=True)
class Split:
    """An unused column, in the rows that would otherwise be taken as one person or run.

    Attributes
    ----------
    rows
        The rows of the wholes in which it has several values, one whole after another.
    whole, piece
        For each of those rows, a code for its whole, and one for its whole and value.
    """

    name: str
    kind: Kind
    factor: Factor
    rows: Integers
    whole: Integers
    piece: Integers

    @property
    def starts(self) -> Integers:
        """Where in `rows` the value changes within a whole."""
        return np.flatnonzero((np.diff(self.piece) != 0) & (np.diff(self.whole) == 0)) + 1

    def in_stretches(self, weight: Floats | None = None) -> bool:
        """Tell whether each value has one long stretch of rows, as when files are joined."""
        sizes = np.bincount(self.piece, None if weight is None else weight[self.rows])
        once = np.count_nonzero(np.diff(self.piece)) + 1 == len(sizes)
        return bool(once and np.median(sizes) >= _FEWEST_IN_A_STRETCH)

    def in_long_stretches(self, weight: Floats | None = None) -> bool:
        """Like `in_stretches`, but a value may return, as a person does on another day."""
        stretch = np.cumsum(np.diff(self.piece, prepend=self.piece[0]) != 0)
        return self.in_stretches(weight) or bool(np.median(np.bincount(stretch)) >= _LONG_STRETCH)

    def counts_on(self, trial: Floats | None) -> bool:
        """Tell whether trial numbers rise from each stretch to the next, as in one sitting."""
        if trial is None:
            return False
        return bool((trial[self.rows[self.starts]] > trial[self.rows[self.starts - 1]]).all())

    @property
    def same_in_each_whole(self) -> bool:
        """Whether several wholes have the very same values, as they would have of a condition."""
        wholes, values = len(np.unique(self.whole)), len(np.unique(self.factor.codes[self.rows]))
        return wholes > 1 and self.piece.max() + 1 == wholes * values

    def ask(self, table: Table, meaning: str, remedy: str) -> NoReturn:
        """Stop, since the column may hold `meaning`. `remedy` has {} for the column's name."""
        name = self.name if re.fullmatch(r"[\w.]+", self.name) else quoted(self.name)
        values = [self.factor.levels[code] for code in dict.fromkeys(self.factor.codes[self.rows])]
        start = self.rows[self.starts[0]]
        what = f"column {quoted(self.name)} ({listing(values, 4)})"
        if self.name == JOINED:
            what = f"the header is repeated above row {table.row[start]}, and the parts"
        raise DataError(
            f"{table.parts[table.part[start]].name}: {what} may hold {meaning}, which would be "
            f"merged. {remedy.format(name)} To merge them, give --merge {name}."
        )


def splits(
    table: Table, whole: Integers, among: Mask | None = None, names: Sequence[str] = ()
) -> Iterator[Split]:
    """Yield the unused columns that vary within a `whole`: the likeliest to be labels first.

    `among` restricts the rows, and `names` the columns.
    """
    if (among is not None and not among.any()) or not (columns := table.unused_columns(names)):
        return
    order = np.argsort(whole, kind="stable")
    if among is not None:
        order = order[among[order]]
    merged = [factor.codes[order] for name, factor in columns.items() if table.merges(name)]
    # What changes only with a column that the user merged, such as an age, is settled too.
    settled = combined(len(order), whole[order], *merged)
    found = []
    for name, factor in columns.items():
        kind = kind_of(name, factor.levels)
        blank = np.array([not level for level in factor.levels])[factor.codes[order]]
        if blank.all() or (blank.mean() > 0.1 and kind is not Kind.PERSON):
            continue
        # A label may be written only where it changes.
        source = np.maximum.accumulate(np.where(blank, blank.argmin(), np.arange(len(order))))
        codes = factor.codes[order][source]
        if combined(len(order), settled, codes).max() == settled.max():
            continue
        changes = (np.diff(codes) != 0) & (np.diff(whole[order]) == 0)
        varied = np.isin(whole[order], whole[order[1:][changes]])
        rows = order[varied]
        piece = combined(len(rows), whole[rows], codes[varied])
        if piece.max() + 1 <= len(rows) / 2 or kind in (Kind.BLOCK, Kind.SITTING):
            found.append(Split(name, kind, factor, rows, whole[rows], piece))
    yield from sorted(found, key=lambda split: (split.kind is not Kind.PERSON, -split.piece.max()))


def maybe_people(table: Table, whole: Integers) -> Iterator[Split]:
    """Yield the columns that could tell apart the people in a `whole`, and that nothing rules out.

    Beside a subject column, which a rig may leave at its default, only a plain name counts.
    """
    yield from splits(table, whole, unnamed_people(table))
    if table.reading.pool or "subject" in table.reading.column:
        return
    every = dict.fromkeys(name for part in table.parts for name in part.unused)
    plain = [n for n in every if n.casefold() != "name" and _kind_by_name(n) is Kind.PERSON]
    if plain:
        yield from filter(Split.in_stretches, splits(table, whole, names=plain))


def unnamed_people(table: Table) -> Mask:
    """Tell which rows could be several people's: no column, option or BIDS name says whose."""
    if table.reading.pool or table.reading.column.get("subject") == "":
        return np.zeros(len(table), dtype=bool)
    unnamed = ["subject" not in p.names and not p.origin.one_person for p in table.parts]
    return np.array(unnamed)[table.part]
