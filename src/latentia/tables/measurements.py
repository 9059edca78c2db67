"""One column of numbers, such as measured reaction times, by subject."""

from collections.abc import Iterable
from typing import Unpack

import numpy as np

from latentia.arrays import Floats
from latentia.tables.cells import blank
from latentia.tables.dataset import Dataset
from latentia.tables.grouping import grouping, identities, split
from latentia.tables.options import ReadOptions
from latentia.tables.roles.layout import SUBJECT, Form, Layout, Names
from latentia.tables.sources import Source
from latentia.tables.table import Table
from latentia.tables.values.codes import stray_codes, without_codes
from latentia.tables.values.numbers import numbers
from latentia.tables.values.units import common_unit, convert, stated_units


def read_numbers(
    source: Source, role: str, synonyms: Iterable[str] = (), **reading: Unpack[ReadOptions]
) -> Dataset[Floats]:
    """Read the column called `role` or one of its `synonyms`, leaving out blank cells."""
    names = Names(" ".join(name.replace(" ", "_") for name in (role, *synonyms)))
    layout = Layout({"subject": SUBJECT, role: names}, (Form((role,), ("subject",)),))
    table = Table(source, layout, reading)
    table.select()
    table.leave_out(blank(table.cells[role]), f"with no {role}")
    values = numbers(table, role)
    values = without_codes(table, role, values, stray_codes(table, values, margin=2))
    table.leave_out(np.isnan(values), f"with no {role}")
    table.require_rows()
    units = stated_units(table, role, "time_unit")
    unit = common_unit(table, role, units, "time_unit")
    values = convert(table, values[~np.isnan(values)], units, unit)
    groups = split(grouping(table, identities(table).get("subject")), np.arange(len(table)))
    return table.dataset([(labels, values[rows]) for labels, rows in groups], unit)
