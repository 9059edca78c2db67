"""MATLAB's files, up to version 7."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque, mat_struct

from latentia.tables import limits
from latentia.tables.formats.grid import Grid, NotATable
from latentia.tables.formats.nested import nested_grids
from latentia.tables.formats.statistics import library_call

_HEADER_BYTES = 128
_COMPRESSED = 15
_STEP_BYTES = 1 << 14  # which unpack to at most 17 MB
_OBJECTS = (
    "MATLAB objects, such as tables and string arrays, cannot be read. Save a table with "
    "writetable(T, 'data.csv'), and text as char or cellstr."
)


def matlab_grids(data: bytes, name: str) -> Iterator[Grid]:
    """Yield the tables among a file's vectors, matrices, structs and cell arrays."""
    with library_call(name, "MATLAB"):
        _check_size(data, name)
        saved = loadmat(io.BytesIO(data), squeeze_me=True, struct_as_record=False)
        variables = {key: _plain(v) for key, v in saved.items() if not key.startswith("__")}
    has_objects = "__function_workspace__" in saved
    if has_objects and all(value is None for value in variables.values()):
        raise NotATable(f"{name}: {_OBJECTS}")
    for grid in nested_grids(variables):
        yield grid._replace(note=f"{grid.note} {_OBJECTS}".strip()) if has_objects else grid


def _check_size(data: bytes, name: str) -> None:
    """Measure the variables, each of which is compressed on its own."""
    tag = struct.Struct("<II" if data[126:128] == b"IM" else ">II")
    position, total = _HEADER_BYTES, 0
    while position + tag.size <= len(data):
        kind, size = tag.unpack_from(data, position)
        start, position = position + tag.size, min(position + tag.size + size, len(data))
        unpacker = zlib.decompressobj()
        for at in range(start, position, _STEP_BYTES):
            block = data[at : min(at + _STEP_BYTES, position)]
            total += len(unpacker.decompress(block) if kind == _COMPRESSED else block)
            limits.UNPACKED_BYTES.check(total, name)


def _plain(value: Any) -> Any:
    """Turn structs into dictionaries, cell arrays into lists, and `[]` and objects into None."""
    if isinstance(value, mat_struct):
        return {key: _plain(getattr(value, key)) for key in value._fieldnames}
    if isinstance(value, list):
        return list(map(_plain, value))
    if not isinstance(value, np.ndarray):
        return value
    if not value.size or isinstance(value, MatlabOpaque) or value.dtype.names:
        return None
    return _plain(value.tolist()) if value.dtype == object or not value.ndim else value
