"""One file, sheet or DataFrame as columns with roles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from latentia.arrays import Integers
from latentia.errors import DataError
from latentia.tables.cells import (
    Cells,
    as_strings,
    distinct,
    is_missing,
    listing,
    numbered,
    quoted,
    word,
)
from latentia.tables.formats import grids_in
from latentia.tables.formats.content import read_bytes
from latentia.tables.formats.grid import Grid
from latentia.tables.options import Reading
from latentia.tables.roles import margins
from latentia.tables.roles.header import Header
from latentia.tables.roles.layout import Layout
from latentia.tables.roles.names import is_common, parse_name
from latentia.tables.roles.search import Found, find_tables
from latentia.tables.roles.sections import Section, read_sections
from latentia.tables.sources import Input

JOINED = "joined_file"
"""A column that every table has: 1, and one more after each repeat of the header."""

IDENTITIES = ("subject", "session", "run")


@dataclass
class Part:
    """The rows under one header.

    Attributes
    ----------
    row
        The rows' numbers, as a spreadsheet shows them.
    cells, names, units
        The columns in use. Keys are roles, and `by:NAME`, `where:NAME` and `other:NAME`.
    unused
        By name, a function that returns each other column that could hold labels.
    problems
        By key, the error for each column that is needed or was named, and is absent.
    continues
        Whether it follows another part in the same file.
    """

    name: str
    origin: Input
    header: Header
    row: Integers
    continues: bool
    cells: dict[str, Cells] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    unused: dict[str, Callable[[], Cells]] = field(default_factory=dict)
    problems: dict[str, DataError] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def read_parts(item: Input, layout: Layout, reading: Reading) -> Iterator[Part]:
    """Yield the table in an input, or one for each sheet asked for and each file joined in it."""
    implied = {**item.columns, JOINED: "1"}
    read_header = partial(Header, layout=layout, reading=reading, implied=list(implied))

    def own_columns(header: Header) -> set[int]:
        indices = chain.from_iterable(_wanted(header, layout, reading).values())
        return {index for index in indices if index < header.width}

    if isinstance(item.content, pd.DataFrame):
        grids = [Grid("", item.content)]
    else:
        grids = list(grids_in(read_bytes(item.content, item.name), item.name))
    tables = find_tables(grids, item.name, read_header, reading.sheet)
    for found in tables:
        origin = item
        if len(tables) > 1:
            origin = item._replace(
                subject=f"{item.subject} {found.grid.title}".strip(), is_sheet=True
            )
        if not found.header.complete:
            problems = _problems(found, found.header, layout, reading)
            yield Part(found.place, origin, found.header, np.arange(0), False, problems=problems)
            continue
        units: dict[str, str] = {}
        sections = chain(read_sections(found, read_header, own_columns), [None])
        for number, (section, following) in enumerate(pairwise(sections), 1):
            assert section
            part = Part(found.place, origin, section.header, section.row, number > 1)
            for index, value in enumerate((implied | {JOINED: str(number)}).values()):
                constant = np.broadcast_to(np.array(value, dtype=object), len(section.row))
                section.columns[section.header.width + index] = constant
            if found.grid.note:
                part.notices.append(f"{found.place}: {found.grid.note}")
            part.problems = _problems(found, section.header, layout, reading)
            _fill(part, section, _wanted(section.header, layout, reading), layout)
            _check_unnamed(part, section, reading)
            titles = margins.next_titles(found.above, section.last) if following else 0
            if number > 1 and section.header.names == found.header.names:
                part.units = dict(units)  # a row of units need not be repeated with the header
            _trim(part, section, titles, layout)
            units = units if number > 1 else part.units
            yield part


def _wanted(header: Header, layout: Layout, reading: Reading) -> dict[str, list[int]]:
    """Return the candidate columns of each role, and of each name in `--by` and `--where`."""
    roles = header.roles()
    wanted = dict(roles)
    for option, names in (("by", reading.by), ("where", [c.column for c in reading.where])):
        for name in names:
            role = name.casefold()
            in_role = roles.get(role, [])
            named = in_role if role in reading.column else []
            wanted[f"{option}:{name}"] = named or header.called(name) or in_role
    if layout.keep_others:
        taken = set(chain.from_iterable(roles.values()))
        others = (i for i in range(header.width) if header.names[i] and i not in taken)
        wanted |= {f"other:{header.names[i]}": [i] for i in others}
    return wanted


def _problems(
    found: Found, header: Header, layout: Layout, reading: Reading
) -> dict[str, DataError]:
    problems = header.problems(found.place)
    for key, indices in _wanted(header, layout, reading).items():
        option, _, name = key.partition(":")
        if not indices and name.casefold() not in ("subject", "session"):  # a file's name has them
            problems[key] = header.absent(found.place, name, f"--{option}")
    return {key: DataError(f"{error} {found.grid.note}".strip()) for key, error in problems.items()}


def _fill(part: Part, section: Section, wanted: dict[str, list[int]], layout: Layout) -> None:
    """Give each role its one column. Several candidates are fine if they say the same."""
    header, columns = section.header, section.columns
    for key, indices in wanted.items():
        filled = [i for i in indices if len(indices) == 1 or (columns[i] != "").any()] or indices
        if not filled:
            continue
        first = filled[0]
        if not all(
            np.array_equal(as_strings(columns[first]), as_strings(columns[i])) for i in filled[1:]
        ):
            problem = f"{part.name}: {_rivals([header.names[i] for i in filled], key)}"
            if key not in layout.dispensable:
                raise DataError(problem)
            part.notices.append(f"{problem} Until then none is used.")
            continue
        part.cells[key], part.names[key] = columns[first], header.title(first)
        part.units[key] = parse_name(header.names[first]).unit or part.origin.units.get(
            header.names[first], ""
        )
    if part.names.get("subject", "").casefold() == "id" and _numbers_rows(part.cells["subject"]):
        del part.cells["subject"], part.names["subject"]
    used = {i for key in wanted if not key.startswith(("where:", "other:")) for i in wanted[key]}
    others = section.labels | {index: cells.view for index, cells in columns.items()}
    for index in sorted(others.keys() - used):
        part.unused.setdefault(header.title(index), others[index])


def _rivals(names: list[str], key: str) -> str:
    option, _, name = key.rpartition(":")
    problem = f"the columns {listing(names)} could each be"
    if len(set(names)) < len(names):
        return f"{problem} {name}. Rename or delete all but one."
    if option:
        return f"{problem} {quoted(name)}. Spell the name exactly."
    return f"{problem} the {key}. Choose one with --column {key}=NAME."


def _numbers_rows(cells: Cells) -> bool:
    """Tell a database's row identifier from a subject's."""
    return len(cells) >= 10 and len(pd.unique(cells)) == len(cells)


def _trim(part: Part, section: Section, titles: int, layout: Layout) -> None:
    """Leave out the rows that are no trials, and take any units from them."""
    needed = section.header.form.needed
    values = {k: cells for k, cells in part.cells.items() if ":" not in k and k not in IDENTITIES}
    described, units = margins.descriptions(values, needed)
    part.units |= units
    for role, names in layout.names.items():
        if role in part.units and not (names.any_unit or is_common(part.units[role])):
            part.units[role] = ""
    end = len(part.row) - titles
    counting = [values[role][:end] for role in (needed[0], "trial") if role in values]
    summary = margins.summaries(counting, section.last[: len(section.last) - titles], end)
    for rows, kind in ((part.row[:described], "description"), (part.row[:end][summary], "summary")):
        if len(rows):
            part.notices.append(
                f"Left out {numbered('row', rows.tolist())} of {part.name}: a {kind}."
            )
    if described or titles or summary.any():
        keep = np.flatnonzero(~summary[described:]) + described
        part.row = part.row[keep]
        part.cells = {key: cells[keep] for key, cells in part.cells.items()}
        part.unused = {name: partial(_rows_of, get, keep) for name, get in part.unused.items()}


def _rows_of(column: Callable[[], Cells], rows: Integers) -> Cells:
    return column()[rows]


def _check_unnamed(part: Part, section: Section, reading: Reading) -> None:
    """Point out columns with data and no name, and refuse those that continue the responses."""
    header = section.header
    if not header.named:
        return
    for role in header.form.needed[1:] or header.form.needed:
        index = header.candidates[role][0]
        if index + 1 not in section.unnamed or reading.column.get(role, "").isdecimal():
            continue
        own = {"0", "1", *map(word, distinct(section.columns[index])[1])}
        beside = distinct(section.labels[index + 1]())[1] if index + 1 in section.labels else ["?"]
        summed = header.names[index].endswith("_raw")
        if summed or all(is_missing(w) or w in own for w in map(word, beside)):
            raise DataError(
                f"{part.name}: column {quoted(header.names[index])} seems to go on in the unnamed "
                f"columns from number {index + 2}, one for each repetition. "
                + (
                    "This is PsychoPy's summary. Use its file with one row a trial, or give the "
                    f"mean with --column proportion={header.names[index][:-4]}_mean."
                    if summed
                    else "Put each trial in a row of its own, or name those columns."
                )
            )
    # A first column without a name numbers the rows, unless it has few enough values to be labels.
    numbering = 0 not in section.labels or len(pd.unique(section.labels[0]())) == len(section.row)
    if unnamed := [i + 1 for i in sorted(section.unnamed) if i or not numbering]:
        part.notices.append(
            f"{part.name} has data without a name in {numbered('column', unnamed)}, which is not "
            f"used. An option can name a column by its number, as in --by {unnamed[0]}."
        )
