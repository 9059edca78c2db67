"""A row of column names: which column takes which role."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache

from latentia.errors import DataError
from latentia.tables.cells import label, listing, quoted
from latentia.tables.options import Reading
from latentia.tables.roles.layout import CHOICE_EXPORT, Form, Layout, Names
from latentia.tables.roles.names import parse_name

# A lone `rt` beside a workspace's vectors is what its last trial left, not every trial's time.
_FOR_MANY_ROWS = ("subject", "session", "run", "window", "trials")
_UNNAMED = re.compile(r"Unnamed: \d+")  # as pandas saves a column that it read without a name


class Header:
    """A row of column names, seen in the light of a layout and the user's options.

    Columns are known by their index. Those from `width` on are `implied` by the file's name or
    build, and hold one value each. `shared` is as in `Grid`.
    """

    def __init__(
        self,
        names: Sequence[str],
        layout: Layout,
        reading: Reading,
        implied: Sequence[str] = (),
        shared: Collection[str] = (),
    ) -> None:
        self.width = len(names)
        self.names = ["" if _UNNAMED.fullmatch(n) else label(n) for n in (*names, *implied)]
        self._layout, self._chosen = layout, reading.column
        self._parsed = [parse_name(name) for name in self.names]
        self._by_key: dict[str, list[int]] = {}
        for index, name in enumerate(self._parsed):
            if name.key:
                self._by_key.setdefault(name.key, []).append(index)
        self._shared = {i for i, name in enumerate(names) if name in shared} if shared else set()
        named = {role: self.called(name) if name else [] for role, name in self._chosen.items()}
        self._taken = {index for indices in named.values() for index in indices}
        self._splitting = {index for name in reading.by for index in self.called(name)}
        self.candidates = {
            role: named[role] if role in named else self._suggested(role, names)
            for role, names in layout.names.items()
        }
        if CHOICE_EXPORT.issubset(self.names) and "duration" in layout.names.keys() - named:
            self.candidates["duration"] = []
        for role in {form.needed[0] for form in layout.forms}:
            self.candidates[role] = [i for i in self.candidates[role] if i not in self._shared]

    def called(self, name: str) -> list[int]:
        """Return the columns with this name, spelt so or in any style, or at this position."""
        wanted = label(name)
        sought = parse_name(wanted)
        alike = [
            i for i in self._by_key.get(sought.key, []) if sought.unit in ("", self._parsed[i].unit)
        ]
        position = int(wanted) if wanted.isdecimal() and len(wanted) < 9 else 0
        return (
            self._likeliest([i for i in alike if self.names[i] == wanted])
            or self._likeliest([i for i in alike if self._parsed[i].common])
            or alike
            or [i for i, own in enumerate(self.names) if own == wanted]
            or ([position - 1] if 1 <= position <= self.width else [])
        )

    def _suggested(self, role: str, names: Names) -> list[int]:
        barred = self._taken | (self._splitting if names.any_unit else set())
        if role not in _FOR_MANY_ROWS:
            barred = barred | self._shared
        for tier in (names.usual, names.fallback):
            found = {i for key in _keys(tier) for i in self._by_key.get(key, ())} - barred
            if fitting := [i for i in sorted(found) if names.any_unit or self._parsed[i].common]:
                return self._likeliest(fitting)
        return []

    def _likeliest(self, indices: list[int]) -> list[int]:
        """Prefer the file's own columns to implied ones."""
        return [index for index in indices if index < self.width] or indices

    def is_vague(self, role: str) -> bool:
        """Tell whether a role's column was taken for want of one with a clearer name."""
        keys = {self._parsed[index].key for index in self.candidates[role]}
        return role not in self._chosen and keys.isdisjoint(_keys(self._layout.names[role].usual))

    def title(self, index: int) -> str:
        """Return what to call a column: its name, or else its position."""
        return self.names[index] or str(index + 1)

    @cached_property
    def form(self) -> Form:
        """The form that has the roles the user named and, among those, lacks the fewest."""
        named = {role for role, name in self._chosen.items() if name}
        return min(
            self._layout.forms,
            key=lambda form: (len(named - {*form.needed, *form.optional}), len(self.lacks(form))),
        )

    @property
    def complete(self) -> bool:
        """Whether every needed role has a column."""
        return not self.lacks(self.form)

    @property
    def named(self) -> bool:
        """Whether any column has a name that is not a number."""
        return self.likeness[-1] > 0

    @cached_property
    def likeness(self) -> tuple[bool, int, int]:
        """How much this row looks like the header, for comparison with other rows."""
        roles = sum(map(bool, self.candidates.values()))
        own = {
            name.key for i, name in enumerate(self._parsed[: self.width]) if i not in self._shared
        }
        return self.complete, roles, sum(key[:1].isalpha() for key in own)

    def roles(self) -> dict[str, list[int]]:
        """Return the candidates for each role of the form that has any."""
        used = (*self.form.needed, *self.form.optional)
        return {role: self.candidates[role] for role in used if self.candidates[role]}

    def lacks(self, form: Form) -> list[str]:
        """Return the roles that a form needs and no column takes."""
        return [role for role in form.needed if not self.candidates[role]]

    def problems(self, place: str) -> dict[str, DataError]:
        """Return the error for each role that is needed or was named, and cannot be filled."""
        found = {}
        for role, name in self._chosen.items():
            if name and not self.candidates[role]:
                found[role] = self.absent(place, name, f"--column {role}")
        if lacking := self.lacks(self.form):
            blank = "NAME" if self.named else "NUMBER"
            error = DataError(
                f"{place} has no {' or '.join(lacking)} column. {self._inventory(lacking[0])} Name "
                f"the right one with {' '.join(f'--column {role}={blank}' for role in lacking)}. "
                f"{self._layout.names[lacking[0]].otherwise}".strip()
            )
            found |= {role: error for role in lacking if role not in found}
        for role, name in self._chosen.items():
            if name and not found and role not in self.roles():
                raise DataError(
                    f"{place}: --column {role} does not go with {' and '.join(self.form.needed)} "
                    "columns. Leave one of them out."
                )
        return found

    def absent(self, place: str, name: str, option: str) -> DataError:
        """Return the error for an option that names a column that is not there."""
        return DataError(
            f"{place} has no column {quoted(name)} for {option}. {self._inventory(name)}"
        )

    def _inventory(self, sought: str) -> str:
        if not self.named:
            columns = self.width - len(self._shared)
            return f"It has no row of column names, so its columns go by number, 1 to {columns}."
        present = [name for name in self.names[: self.width] if name]
        lowered = {name.lower(): name for name in present}
        if (same := lowered.get(sought.lower())) and self.names.index(same) in self._shared:
            return f"Its {quoted(same)} is one value, not one for each trial."
        near = get_close_matches(sought.lower(), lowered, n=1, cutoff=0.7)
        hint = f" Did you mean {quoted(lowered[near[0]])}?" if near else ""
        return f"Its columns are {listing(present, 20)}.{hint}"


@lru_cache
def _keys(names: str) -> tuple[str, ...]:
    return tuple(parse_name(name).key for name in names.split())
