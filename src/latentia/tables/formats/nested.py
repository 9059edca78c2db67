"""The tables inside nested data: JSON, and the variables that MATLAB and R save."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
import pandas as pd

from latentia.errors import DataError
from latentia.tables import limits
from latentia.tables.cells import listing, text
from latentia.tables.formats.content import encoding_of
from latentia.tables.formats.grid import Grid, Row

Record = dict[str, Any]
Nest = tuple[Record, Any]
"""A value, after the single values that stand beside it and above it, such as a subject."""

TOP = "top level"
_NEXT = re.compile(r"[^\s,]")
_CONTAINERS = (list, dict, np.ndarray, pd.DataFrame)
_DEEPEST = 6


def json_grids(data: bytes, name: str) -> Iterator[Grid]:
    """Yield the tables in JSON or JSON Lines."""
    limits.JSON_BYTES.check(len(data), name)
    limits.ROWS.check(data.count(b"{"), name)
    values = list(_json_values(data.decode(encoding_of(data, name)), name))
    return nested_grids(values[0] if len(values) == 1 else values)


def _json_values(document: str, name: str) -> Iterator[Any]:
    """Yield each top-level value: there is one in JSON, and one a line in JSON Lines."""
    decoder = json.JSONDecoder(strict=False)
    position = 0
    try:
        while start := _NEXT.search(document, position):
            value, position = decoder.raw_decode(document, start.start())
            yield value
    except (ValueError, RecursionError) as error:
        raise DataError(
            f"{name} is not valid JSON: {error}. Mend it or export it again."
        ) from error


def nested_grids(value: Any) -> Iterator[Grid]:
    """Yield whatever could be a table: records, vectors of one length, a matrix or a DataFrame."""
    if _is_matrix(value) and isinstance(value, list):  # as in a sheet, any row may be the header
        return iter([Grid(TOP, lambda first: map(_flat, islice(value, first, None)))])
    return _grids([({}, value)], ())


def _grids(nests: list[Nest], path: tuple[str, ...], names: Sequence[str] = ()) -> Iterator[Grid]:
    title = ".".join(path) or TOP
    if frames := [nest for nest in nests if isinstance(nest[1], pd.DataFrame)]:
        yield _frame_grid(title, frames)
    elif matrices := [nest for nest in nests if _is_matrix(nest[1])]:
        yield _matrix_grid(title, matrices, names)
    elif len(path) < _DEEPEST and (records := list(_records(nests, path))):
        yield from _record_grids(records, path, title)


def _records(nests: list[Nest], path: tuple[str, ...]) -> Iterator[Nest]:
    for shared, value in nests:
        if isinstance(value, dict):
            indexed = all(k.isdecimal() and isinstance(v, dict) for k, v in value.items())
            value = [{"key": key} | item for key, item in value.items()] if indexed else [value]
        for number, item in enumerate(value if isinstance(value, list) else (), 1):
            if isinstance(item, dict):
                yield shared, item
            elif isinstance(item, list):
                numbered = shared | {_index_name(path): number}
                yield from ((numbered, inner) for inner in item if isinstance(inner, dict))


def _index_name(path: tuple[str, ...]) -> str:
    return f"{path[-1] if path else 'entry'}_index"


def _record_grids(records: list[Nest], path: tuple[str, ...], title: str) -> Iterator[Grid]:
    holders: dict[str, list[int]] = defaultdict(list)
    for index, (_, record) in enumerate(records):
        for key, value in record.items():
            if isinstance(value, _CONTAINERS) and len(value):
                holders[key].append(index)
    around: dict[int, Record] = {}
    for index in set(chain.from_iterable(holders.values())):
        shared, record = records[index]
        around[index] = shared | {k: v for k, v in record.items() if not isinstance(v, _CONTAINERS)}
        if len(records) > 1:
            around[index].setdefault(_index_name(path), index + 1)
    yield from _vector_grids(title, [(around[i], _unrolled(records[i][1])) for i in sorted(around)])
    if len(records) > 1 or not (holders or path):
        # A list counts by its first entry, unless the key never holds anything but long lists.
        lists = {
            key
            for key, indices in holders.items()
            if len(indices) == len(records) and min(len(r[key]) for _, r in records) > 1
        }
        yield _flat_grid(title, records, lists if len(records) < 10 else set())
    for key, indices in holders.items():
        nests = [(around[i], records[i][1][key]) for i in indices]
        yield from _grids(nests, (*path, key), _names_beside(records[indices[0]][1], key))


def _unrolled(record: Record) -> Record:
    """Make vectors of matrices that share a shape, such as blocks by trials."""
    matrices = {k: v for k, v in record.items() if isinstance(v, np.ndarray) and _is_matrix(v)}
    for shape, count in Counter(matrix.shape for matrix in matrices.values()).most_common(1):
        if count > 1:
            order: Any = "C" if shape[0] <= shape[1] else "F"
            vectors = {k: v.ravel(order) for k, v in matrices.items() if v.shape == shape}
            return record | vectors | {"row_index": np.arange(min(shape)).repeat(max(shape)) + 1}
    return record


def _flat_grid(title: str, records: list[Nest], without: set[str]) -> Grid:
    own = dict.fromkeys(chain.from_iterable(record for _, record in records))
    keys = [key for key in own if key not in without]
    shared = [key for key in _shared_keys(records) if key not in own]

    def rows(_: int) -> Iterator[Row]:
        return ([*map(record.get, keys), *map(around.get, shared)] for around, record in records)

    return Grid(title, rows, [*keys, *shared], shared=frozenset(shared))


def _shared_keys(nests: list[Nest]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(shared for shared, _ in nests)))


def _vector_grids(title: str, records: list[Nest]) -> Iterator[Grid]:
    """Yield a table for each set of vectors that have the same length in every record."""
    shapes: dict[str, list[tuple[int, Hashable]]] = defaultdict(list)
    for index, (_, record) in enumerate(records):
        for key, value in record.items():
            if _is_vector(value):
                shapes[key].append((index, tuple(value) if isinstance(value, dict) else len(value)))
    alike: dict[Hashable, list[str]] = defaultdict(list)
    for key, shape in shapes.items():
        alike[tuple(shape)].append(key)
    for keys in sorted(alike.values(), key=len, reverse=True):
        others = [key for key in shapes if key not in keys]
        note = f"These have another length, and are not used: {listing(others)}." if others else ""
        nests = [records[index] for index, _ in shapes[keys[0]]]
        yield _columns_grid(title, nests, keys)._replace(note=note)


def _columns_grid(title: str, nests: list[Nest], keys: list[str]) -> Grid:
    shared = [key for key in _shared_keys(nests) if key not in keys]

    def rows(_: int) -> Iterator[Row]:
        for around, record in nests:
            vectors = (v.values() if isinstance(v, dict) else v for v in map(record.get, keys))
            yield from zip(*vectors, *(repeat(around.get(key)) for key in shared), strict=False)

    length = sum(len(record[keys[0]]) for _, record in nests)
    return Grid(title, rows, [*keys, *shared], shared=frozenset(shared), length=length)


def _frame_grid(title: str, nests: list[Nest]) -> Grid:
    shared = {key for key in _shared_keys(nests) if key not in nests[0][1].columns}
    frames = [f.assign(**{k: v for k, v in around.items() if k in shared}) for around, f in nests]
    return Grid(title, pd.concat(frames, ignore_index=True), shared=frozenset(shared))


def _matrix_grid(title: str, nests: list[Nest], names: Sequence[str]) -> Grid:
    """Read matrices with a trial in each row or, if they are wider than long, in each column."""
    first = max((matrix for _, matrix in nests), key=len)
    headed = all(isinstance(cell, str) for cell in first[0])
    height, width = len(first), len(first[0])
    alike = len({len(matrix) for _, matrix in nests}) == 1
    turned = alike and height < width and not headed and len(names) != width
    width = height if turned else width
    own = list(first[0] if headed else names if len(names) == width else [""] * width)
    shared = [key for key in _shared_keys(nests) if key not in own]

    def rows(_: int) -> Iterator[Row]:
        for around, matrix in nests:
            for row in zip(*matrix, strict=False) if turned else islice(matrix, headed, None):
                yield [*islice(chain(row, repeat(None)), width), *map(around.get, shared)]

    note = "It is wider than it is long, so its rows are read as columns." if turned else ""
    length = sum(len(matrix[0] if turned else matrix) for _, matrix in nests)
    return Grid(title, rows, [*own, *shared], shared=frozenset(shared), length=length, note=note)


def _names_beside(record: Record, key: str) -> Sequence[str]:
    """Return the names of a matrix's columns, if one list of words beside it has their number."""
    if not _is_matrix(matrix := record[key]):
        return ()
    found = [
        list(value)
        for name, value in record.items()
        if re.search("name|head|col|label|var|field", name.lower())
        and _is_vector(value)
        and len(value) in (len(matrix), len(matrix[0]))
        and all(isinstance(cell, str) for cell in value)
    ]
    return found[0] if len(found) == 1 else ()


def _is_vector(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1 and value.size > 0
    if not isinstance(value, list | dict) or not value or _is_matrix(value):
        return False
    cells = value.values() if isinstance(value, dict) else value
    return not any(isinstance(cell, dict | pd.DataFrame) for cell in cells)


def _is_matrix(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 2 and value.size > 0
    return (
        isinstance(value, list)
        and all(isinstance(row, list) for row in value)
        and any(len(row) > 1 for row in value)
        and not any(isinstance(cell, dict) for row in value for cell in row[:1])
    )


def _flat(row: Row) -> Row:
    return [text(cell) if isinstance(cell, _CONTAINERS) else cell for cell in row]
