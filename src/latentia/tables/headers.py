"""Column names: their units, and which column takes which role."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from latentia.errors import DataError
from latentia.tables.cells import label, listing, quoted

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0}

UNITS = {
    spelling: unit
    for unit, spellings in {
        "s": "s sec secs second seconds",
        "ms": "ms msec msecs millisecond milliseconds",
        "us": "us μs usec microseconds",
        "min": "min mins minutes",
        "frames": "frame frames",
        "%": "% pct percent 0-100 0-100%",
        "": "0/1 1/0 0-1 y/n yes/no",
    }.items()
    for spelling in spellings.split()
}

# `RT (ms)` and `RT [ms]`; `rt_ms` and `RT in ms`. `duration_min` is a minimum, not minutes.
_BRACKETED = re.compile(r"(.+?)\s*[(\[]\s*(?:in )?([^()\[\]]+?)\.?\s*[)\]]")
_SUFFIXED = re.compile(r"(.+?)(?:[\s_]in)?(?:[\s_./,-]+|(?=%))(?!min$|frame$)([^\s_./,-]+)\.?")
_ANY_UNITS = UNITS | {
    spelling.casefold(): unit
    for unit, spellings in {
        **{unit: unit for unit in ("dB", "Hz", "kHz", "mm", "cm", "mA", "cpd", "arcmin", "arcsec")},
        "deg": "deg degs degrees dva °",
        "rad": "rad radians",
        "px": "px pixels",
        "cm/s": "cm/s cm_s",
        "deg/s": "deg/s deg_s",
        "cd/m²": "cd/m2 cd/m² cd_m2 cdm2",
    }.items()
    for spelling in spellings.split()
}
_ANY_SUFFIX = re.compile(
    r"(.+?)(?:[\s_]in)?(?:[\s_./,-]+|(?=[%°])|(?<=[a-z])(?=[A-Z]\w))(?!min$|frame$)"
    rf"(?i:({'|'.join(map(re.escape, _ANY_UNITS))}))\.?"
)
_PUNCTUATION = re.compile(r"[\s_.\-?:#*\"'\ufeff]+")
_LONGEST_NAME = 200


@lru_cache(maxsize=4096)
def split_name(name: str) -> tuple[str, str]:
    """Return a column's name without case or punctuation, and the unit that it states."""
    if len(name) > _LONGEST_NAME:
        return name, ""
    words = re.sub(r"(?<=[a-z])(?=Ms$|Sec$|Frames$)", " ", name.strip())
    plain = unicodedata.normalize("NFKC", words).casefold().replace("–", "-")
    parts = _BRACKETED.fullmatch(plain) or _SUFFIXED.fullmatch(plain)
    if parts and parts[2] in UNITS and parts[1] not in ("n", "num"):
        return _PUNCTUATION.sub("", parts[1]), UNITS[parts[2]]
    return _PUNCTUATION.sub("", plain), ""


@lru_cache(maxsize=4096)
def name_and_unit(name: str) -> tuple[str, str]:
    """Part a name, as written, from a unit of any kind: in brackets, or a known last word."""
    if len(name) > _LONGEST_NAME:
        return name, ""
    parts = _BRACKETED.fullmatch(name) or _ANY_SUFFIX.fullmatch(name)
    if not parts or parts[1].casefold() in ("n", "num"):
        return name, ""
    return parts[1], _ANY_UNITS.get(parts[2].casefold(), parts[2])


class Names(NamedTuple):
    """The column names that suggest a role, separated by spaces.

    The `fallback` names are vaguer, and count only where none of the `usual` ones is present.
    With `any_unit`, a name may be followed by a unit other than one of time.
    """

    usual: str
    fallback: str = ""
    any_unit: bool = False


class Form(NamedTuple):
    """One set of columns that an analysis can work from."""

    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()


SUBJECT = Names(
    "subject participant subject_id participant_id subj subj_id sub sub_id subject_nr "
    "subject_number subject_no subject_num subject_code subject_name participant_number "
    "participant_no participant_nr participant_code participant_private_id ppt pp pid",
    "observer person id prolific_pid prolific_id worker_id animal",
)
SESSION = Names("session session_number session_nr session_no session_num sess ses", "session_id")
TRIAL = Names(
    "trial trial_number trial_nr trial_no trial_num trial_n", "trial_index trial_idx flash"
)
# Within these, trials are often numbered afresh.
BLOCKS = Names("block block_number block_nr block_no block_num run condition staircase phase task")


@dataclass(frozen=True)
class Layout:
    """The columns that an analysis reads.

    Attributes
    ----------
    names
        What each role's column is usually called.
    forms
        The sets of roles that will do, the preferred one first.
    dispensable
        Roles that stay unfilled, rather than stop the reading, when two columns could take them.
    keep_others
        Whether to keep the columns that have no role.
    """

    names: Mapping[str, Names]
    forms: tuple[Form, ...]
    dispensable: tuple[str, ...] = ()
    keep_others: bool = False


class Header:
    """A row of column names, seen in the light of a layout and the user's `--column`."""

    def __init__(self, names: Sequence[str], layout: Layout, chosen: Mapping[str, str]) -> None:
        self.names = [label(name) for name in names]
        self._layout, self._chosen = layout, chosen
        self._by_key: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            self._by_key.setdefault(split_name(name)[0], []).append(index)
        self._by_key.pop("", None)
        self._by_bare_key: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            self._by_bare_key.setdefault(split_name(name_and_unit(name)[0])[0], []).append(index)
        named = {role: self.called(name) if name else [] for role, name in chosen.items()}
        taken = {index for indices in named.values() for index in indices}
        self.candidates = {
            role: named[role] if role in named else self.suggested(names, taken)
            for role, names in layout.names.items()
        }

    def called(self, name: str) -> list[int]:
        """Return the columns with this name: spelt exactly so, or else in any style."""
        wanted = label(name)
        key, unit = split_name(wanted)
        alike = [i for i in self._by_key.get(key, []) if unit in ("", split_name(self.names[i])[1])]
        bare = self._by_bare_key.get(key, []) if key and not unit else []
        return [i for i, own in enumerate(self.names) if own == wanted] or alike or bare

    def suggested(self, names: Names, taken: set[int]) -> list[int]:
        """Return the columns, other than those `taken`, that have one of these names."""
        by_key = self._by_bare_key if names.any_unit else self._by_key
        for tier in (names.usual, names.fallback):
            found = {i for key in _keys(tier) for i in by_key.get(key, ())} - taken
            if found:
                return sorted(found)
        return []

    @property
    def form(self) -> Form:
        """The form that has the roles the user named and, among those, lacks the fewest."""
        named = {role for role, name in self._chosen.items() if name}
        return min(
            self._layout.forms,
            key=lambda form: (len(named - {*form.needed, *form.optional}), len(self._lacks(form))),
        )

    @property
    def complete(self) -> bool:
        """Whether every needed role has a column."""
        return not self._lacks(self.form)

    @property
    def likeness(self) -> tuple[bool, int, int]:
        """How much this row looks like the header, for comparison with other rows."""
        roles = sum(map(bool, self.candidates.values()))
        return self.complete, roles, sum(key[0].isalpha() for key in self._by_key)

    def roles(self, place: str) -> dict[str, list[int]]:
        """Return the candidates for each role in use, or refuse a header that lacks one."""
        for role, name in self._chosen.items():
            if name and not self.candidates[role]:
                raise self.absent(place, name, f"--column {role}")
        form = self.form
        if lacking := self._lacks(form):
            remedy = " ".join(f"--column {role}=NAME" for role in lacking)
            if lacking[0] == "duration":
                remedy += "; if you varied something else, use --column level=NAME"
            raise DataError(
                f"{place} has no {' or '.join(lacking)} column. {self._inventory(lacking[0])} "
                f"Name the right one with {remedy}."
            )
        used = (*form.needed, *form.optional)
        for role, name in self._chosen.items():
            if name and role not in used:
                raise DataError(
                    f"{place}: --column {role} does not go with {' and '.join(form.needed)} "
                    "columns. Leave one of them out."
                )
        return {role: self.candidates[role] for role in used if self.candidates[role]}

    def absent(self, place: str, name: str, option: str) -> DataError:
        """Return the error for an option that names a column that is not there."""
        return DataError(
            f"{place} has no column {quoted(name)} for {option}. {self._inventory(name)}"
        )

    def _lacks(self, form: Form) -> list[str]:
        return [role for role in form.needed if not self.candidates[role]]

    def _inventory(self, sought: str) -> str:
        present = [name for name in self.names if name]
        if not any(key[0].isalpha() for key in self._by_key):
            return "It has no row of column names; add one above the data."
        lowered = {name.lower(): name for name in present}
        near = get_close_matches(sought.lower(), lowered, n=1, cutoff=0.7)
        hint = f" Did you mean {quoted(lowered[near[0]])}?" if near else ""
        return f"Its columns are {listing(present, 20)}.{hint}"


@lru_cache
def _keys(names: str) -> tuple[str, ...]:
    return tuple(split_name(name)[0] for name in names.split())
