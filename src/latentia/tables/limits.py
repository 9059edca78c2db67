"""How much input is accepted. Each limit lies far above real use."""

from typing import NamedTuple

from latentia.errors import LimitError


class Limit(NamedTuple):
    """The most there may be of something, and what to do about more."""

    most: int
    what: str
    remedy: str

    def check(self, amount: int, place: str) -> None:
        """Refuse an `amount` over the limit, naming the `place` that has it."""
        if amount > self.most:
            raise LimitError(
                f"{place} is over the limit of {self.most:,} {self.what}. {self.remedy}"
            )


_SPLIT = "Analyse a few people at a time."
_NOT_A_TABLE = "Check that it is a table with one trial a row."

FILE_BYTES = Limit(500_000_000, "bytes", "Split it into one file a person.")
UNPACKED_BYTES = Limit(500_000_000, "bytes once unpacked", "Split it into one file a person.")
JSON_BYTES = Limit(200_000_000, "bytes of JSON", "Split it, or save it as CSV.")
LINE_BYTES = Limit(20_000_000, "bytes in a line", _NOT_A_TABLE)
SHEET_CELLS = Limit(
    20_000_000, "cells in a sheet", "Delete stray cells far from the table, or save it as CSV."
)
TABLE_CELLS = Limit(100_000_000, "cells", "Save only the columns that you need.")
ROWS = Limit(5_000_000, "rows", _SPLIT)
SHARED_ROWS = Limit(20_000_000, "rows", "Give --by a column with fewer values in a run.")
COLUMNS = Limit(20_000, "columns", _NOT_A_TABLE)
FILES = Limit(10_000, "files", _SPLIT)
SECTIONS = Limit(20_000, "files, sheets and repeated headers", _SPLIT)
GROUPS = Limit(10_000, "groups", "Check the subject and --by columns, or narrow it with --where.")
SETTINGS_BYTES = Limit(1_000_000, "bytes", "Check that it is a settings file.")
