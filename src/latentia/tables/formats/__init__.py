"""From a file's bytes to its rows. Nothing here knows what a column means."""

import re
from collections.abc import Iterable

from latentia.tables.formats.delimited import delimited_grids
from latentia.tables.formats.foreign import refuse_foreign
from latentia.tables.formats.grid import Grid
from latentia.tables.formats.nested import json_grids
from latentia.tables.formats.statistics import parquet_grids, r_grids, spss_grids
lazy from latentia.tables.formats.matlab import matlab_grids
lazy from latentia.tables.formats.workbooks import workbook_grids

_JSON = re.compile(rb'(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(?:\[\s*[\[{\]]|\{\s*["}])')
_R = re.compile(rb"RD[XA][23]\r?\n|X\n\0\0\0[\2\3]|A\r?\n[23]\r?\n\d{6}\r?\n")


def grids_in(data: bytes, name: str) -> Iterable[Grid]:
    """Return every table that a file may hold. Its first bytes tell the format."""
    refuse_foreign(data, name)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return workbook_grids(data, name)
    if data.startswith(b"MATLAB 5.0 MAT-file"):
        return matlab_grids(data, name)
    if data.startswith((b"$FL2", b"$FL3")):
        return spss_grids(data, name)
    if data.startswith(b"PAR1\x15"):
        return parquet_grids(data, name)
    if _R.match(data):
        return r_grids(data, name)
    if name.lower().endswith((".json", ".jsonl")) or _JSON.match(data[:1000].replace(b"\0", b"")):
        return json_grids(data, name)
    return delimited_grids(data, name)
