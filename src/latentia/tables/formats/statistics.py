"""The files of SPSS and R, and Parquet, whose libraries are in the `formats` extra."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from latentia.errors import DataError, LatentiaError
from latentia.tables import limits
from latentia.tables.formats.grid import Grid
from latentia.tables.formats.nested import nested_grids


@contextmanager
def library_call(name: str, format: str) -> Iterator[None]:
    """Give one message for an absent library, and for whatever it raises on a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except LatentiaError:
        raise
    except ImportError as error:
        raise DataError(
            f"{name} is in {format}'s format, which needs more libraries. Install them with "
            '`pip install "latentia[formats]"`, or export the file as CSV.'
        ) from error
    except Exception as error:
        raise DataError(
            f"{name} is in {format}'s format, but is damaged or holds something that cannot be "
            f"read ({str(error).strip()[:100]!r}). Save it again, or export it as CSV."
        ) from error


def _check_shape(rows: int, columns: int, name: str) -> None:
    limits.ROWS.check(rows, name)
    limits.COLUMNS.check(columns, name)
    limits.TABLE_CELLS.check(rows * columns, name)


def spss_grids(data: bytes, name: str) -> list[Grid]:
    """Read the codes, not their labels. Values that SPSS counts as missing are blank."""
    with library_call(name, "SPSS"):
        from pyreadstat import read_sav

        about = read_sav(io.BytesIO(data), metadataonly=True)[1]
        columns = len(about.column_names)
        _check_shape(about.number_rows or 0, columns, name)
        most = min(limits.ROWS.most, limits.TABLE_CELLS.most // columns)
        frame = read_sav(io.BytesIO(data), row_limit=most + 1)[0]  # a file need not state its rows
        _check_shape(len(frame), columns, name)
    return [Grid("", frame)]


def parquet_grids(data: bytes, name: str) -> list[Grid]:
    """Read a Parquet file, once its footer has shown that it is within the limits."""
    with library_call(name, "Parquet"):
        from pyarrow.parquet import ParquetFile

        file = ParquetFile(io.BytesIO(data))
        about = file.metadata
        _check_shape(about.num_rows, about.num_columns, name)
        sizes = (about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        limits.UNPACKED_BYTES.check(sum(sizes), name)
        # As dictionaries, long texts that repeat take no more memory than they do in the file.
        file = ParquetFile(io.BytesIO(data), read_dictionary=_text_columns(file))
        return [Grid("", file.read(use_threads=False).to_pandas(use_threads=False))]


def _text_columns(file: Any) -> list[str]:
    return [field.name for field in file.schema_arrow if "string" in str(field.type)[:12]]


def r_grids(data: bytes, name: str) -> Iterator[Grid]:
    """Read the data frames, matrices and lists in an .rds or .RData file."""
    with library_call(name, "R"):
        from rdata import conversion, parser

        def counted(expand: Any) -> Any:
            def checked(state: Any) -> Any:  # R stores 1:n as its length, start and step
                limits.ROWS.check(int(state.value[0]), name)
                return expand(state)

            return checked

        compact = dict(parser.DEFAULT_ALTREP_MAP)
        compact |= {kind: counted(compact[kind]) for kind in compact if b"compact" in kind}
        parsed = parser.parse_data(data, altrep_constructor_dict=compact)
        return nested_grids(_plain(conversion.convert(parsed, default_encoding="utf-8")))


def _plain(value: Any) -> Any:
    """Give R's objects the forms of JSON, in which a vector of one is a single value."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if hasattr(value, "dims") and value.ndim == 2:  # a matrix with names
        return value.to_pandas().reset_index(drop=True)
    if isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray) and value.ndim == 1:
        cells = value.tolist()
        return cells[0] if len(cells) == 1 else cells
    return value
