"""Text whose cells are parted by a separator."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from latentia.errors import DataError
from latentia.tables import limits
from latentia.tables.formats.content import encoding_of
from latentia.tables.formats.grid import TITLE_ROWS, Grid, NotATable, Row

# Tabs and semicolons win a tie, so that a lone column of decimal commas stays one column.
SEPARATORS = "\t;,| "


def delimited_grids(data: bytes, name: str) -> Iterator[Grid]:
    """Yield the text as split by each separator that occurs in it, the likeliest first."""
    _check_size(data, name)
    encoding = encoding_of(data, name)
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES.most))

    def lines(separator: str) -> Iterator[str]:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
        return map(str.strip, stream) if separator == " " else stream

    def preview(separator: str) -> Iterator[Row]:
        return _split(lines(separator), separator, name)

    def rows(separator: str, first: int) -> Iterator[Row]:
        # Titles may hold stray quotes. In the table, one would swallow the rows after it.
        body = lines(separator)
        for _ in islice(_split(body, separator, name), first):
            pass
        return _split(body, separator, name, first + 1, strict=True)

    start = "".join(islice(lines(""), TITLE_ROWS))
    if re.search(r"[\x00-\x08]", start[:200].rstrip("\0")) and start[:200].count("\0") != 1:
        raise NotATable(f"{name} is not a table of text. Export it as CSV in UTF-8.")
    for mark in sorted(SEPARATORS, key=lambda mark: (mark in "| ", -start.count(mark))):
        if mark in start or mark == "\t":
            yield Grid("", partial(rows, mark), separator=mark, preview=partial(preview, mark))


def _check_size(data: bytes, name: str) -> None:
    limits.ROWS.check(max(data.count(b"\n"), data.count(b"\r")) - TITLE_ROWS, name)
    start, most = 0, limits.LINE_BYTES.most
    while len(data) - start > most:
        end = max(data.rfind(mark, start, start + most + 1) for mark in (b"\n", b"\r"))
        limits.LINE_BYTES.check((len(data) if end < 0 else end) - start, name)
        start = end + 1


def _split(
    lines: Iterator[str], separator: str, name: str, number: int = 1, strict: bool = False
) -> Iterator[list[str]]:
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
            yield row
            number += 1
    except csv.Error as error:
        raise DataError(
            f'{name}, row {number}: a quotation mark (") is not closed where its cell ends. '
            "Close it or remove it."
        ) from error
