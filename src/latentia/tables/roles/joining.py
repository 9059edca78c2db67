"""The files of a study together: which can be used, and an account of how each was read."""

from collections import Counter
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from latentia.errors import DataError
from latentia.tables import limits
from latentia.tables.cells import counted, distinct, quoted
from latentia.tables.formats.grid import NotATable
from latentia.tables.options import Reading
from latentia.tables.roles.layout import Form, Layout
from latentia.tables.roles.parts import Part, read_parts
from latentia.tables.sources import Input


def read_study(
    found: list[Input], layout: Layout, reading: Reading
) -> tuple[list[Part], list[str]]:
    """Return the parts that hold trials, and the notices about all of them."""
    parts, unread = _read_each(found, layout, reading)
    complete = [part for part in parts if part.header.complete]
    if not complete:
        closest = max(parts, key=lambda part: part.header.likeness, default=None)
        raise next(iter(closest.problems.values())) if closest else unread[0]
    notices = [f"Left out a file: {error}" for error in unread]
    first = complete[0]
    for part in complete:
        if (own := part.header.form.needed) != first.header.form.needed:
            raise DataError(
                f"{first.name} has {' and '.join(first.header.form.needed)} columns, but "
                f"{part.name} has {' and '.join(own)}. Name them alike, or analyse them apart."
            )
    present = {key for part in complete for key in part.cells}
    usable = []
    for part in parts:
        if not part.header.complete:
            usable += _rescued(part, complete, layout, reading, notices)
            continue
        usable.append(part)
        for key, error in part.problems.items():
            if key not in present or (key.startswith("by:") and len(part.row)):
                raise error
            notices.append(f"{part.name} has no {key.rpartition(':')[2]} column, unlike others.")
    notices = _account(usable, layout) + notices
    for part in usable:
        _label_from_name(part, notices)
    return usable, notices


def _read_each(
    found: list[Input], layout: Layout, reading: Reading
) -> tuple[list[Part], list[NotATable]]:
    parts: list[Part] = []
    unread = []
    rows = 0
    if len(found) > 1:
        found = tqdm(found, "Reading", unit=" files", delay=2, leave=False, disable=None)
    for item in found:
        try:
            for part in read_parts(item, layout, reading):
                parts.append(part)
                rows += len(part.row)
                limits.ROWS.check(rows, "The input")
                limits.SECTIONS.check(len(parts), "The input")
        except NotATable as error:
            unread.append(error)
    return parts, unread


def _rescued(
    part: Part, complete: list[Part], layout: Layout, reading: Reading, notices: list[str]
) -> list[Part]:
    """Deal with a file that lacks a needed column which the others have.

    It is refused if the column might be there under another name.
    """
    header, form = part.header, complete[0].header.form
    lacking = header.lacks(form)
    known = {name for other in complete for name in other.header.names}
    nothing_new = header.named and known.issuperset(header.names)
    if nothing_new and lacking == [layout.unwritten] and not part.origin.is_sheet:
        notices.append(f"{part.name} has no {layout.unwritten} column, unlike others.")
        rest = Form(tuple(role for role in form.needed if role not in lacking), form.optional)
        column = {**reading.column, layout.unwritten: ""}
        return list(
            read_parts(part.origin, replace(layout, forms=(rest,)), replace(reading, column=column))
        )
    widths = {other.header.width for other in complete}
    if nothing_new or (len(lacking) == len(form.needed) and header.width not in widths):
        notices.append(f"Left out {part.name}, which has no {' or '.join(lacking)} column.")
        return []
    raise next(iter(part.problems.values()))


def _account(parts: list[Part], layout: Layout) -> list[str]:
    """Say which column took which role, once for all the files that agree."""
    alike: dict[str, list[Part]] = {}
    for part in parts:
        roles = ", ".join(
            role if part.names[role] == role else f"{role} from {quoted(part.names[role])}"
            for role in layout.names
            if role in part.names
        )
        alike.setdefault(roles, []).append(part)
    notices = []
    for roles, same in alike.items():
        first, *others = dict.fromkeys(part.name for part in same)
        notices.append(
            f"Read {counted(sum(len(part.row) for part in same), 'row')} of {first}"
            + (f" and {counted(len(others), 'other')}" if others else "")
            + f": {roles}."
        )
    for name, count in Counter(part.name for part in parts if part.continues).items():
        notices.append(f"Left out {counted(count, 'repeated header')} in {name}.")
    return notices + [notice for part in parts for notice in part.notices]


def _label_from_name(part: Part, notices: list[str]) -> None:
    """Where a file has no subject or session of its own, use the one that its name gives."""
    for role, implied in (("subject", part.origin.subject), ("session", part.origin.session)):
        if role in part.cells and not any(value.strip() for value in distinct(part.cells[role])[1]):
            del part.cells[role], part.names[role]
            notices.append(f"The {role} column of {part.name} is empty, so it is not used.")
        if implied and role not in part.cells:
            part.cells[role] = np.full(len(part.row), implied, dtype=object)
            notices.append(
                f"The {role} is the name of the file or sheet, where no column gives it."
            )
