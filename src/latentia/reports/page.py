"""The parts of a report, and turning them into HTML."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib import rc_context
from matplotlib.figure import Figure

from latentia.reports.style import RC
from latentia.results import Result, as_text
from latentia.version import __version__

_LONGEST_OPEN_TABLE = 30  # rows
_LONGEST_UNBROKEN = 31  # characters in a cell; a longer one wraps
_PAPER_WIDTH = 105  # characters of a table, in the widest usual font, on A4 or US Letter
_CELL_MARGIN = 2  # characters
PRINT_DPI, _SCREEN_DPI = 200, 110
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@dataclass(frozen=True)
class Chart:
    """A figure, drawn on demand. `name` is its file name; a `dense` one is embedded as a PNG."""

    name: str
    caption: str
    draw: Callable[[], Figure]
    dense: bool = False

    def image(self, format: str, dpi: int = PRINT_DPI) -> bytes:
        """Draw the figure as `svg`, `pdf` or `png`."""
        stream = io.BytesIO()
        with rc_context(RC), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            self.draw().savefig(stream, format=format, dpi=dpi, metadata=_UNDATED[format])
        return stream.getvalue()

    def address(self) -> str:
        """Return the figure as a data URL, so that the page needs no other file."""
        image = self.image("png", _SCREEN_DPI) if self.dense else self.image("svg")
        media = "png" if self.dense else "svg+xml"
        return f"data:image/{media};base64,{base64.b64encode(image).decode()}"


type Part = str | pd.DataFrame | Chart


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs (plain text), tables and charts, in the order given."""

    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Page:
    """A report. The result's headline, notices and settings are added around the sections."""

    title: str
    sections: Sequence[Section]

    def charts(self) -> Iterator[Chart]:
        """Yield every chart on the page."""
        return (p for section in self.sections for p in section.parts if isinstance(p, Chart))


def _for_paper(text: pd.DataFrame) -> list[pd.DataFrame]:
    """Split a table into parts that fit a page, each with the columns that name the rows."""
    widths = [
        _CELL_MARGIN + min(_LONGEST_UNBROKEN, max(map(len, [str(name), *column])))
        for name, column in text.items()
    ]
    most = sum(total < _PAPER_WIDTH / 2 for total in accumulate(widths))
    names = next((n for n in range(1, most) if not text.iloc[:, :n].duplicated().any()), most)
    parts = [list(range(names))]
    for column in range(names, len(widths)):
        if sum(widths[each] for each in [*parts[-1], column]) > _PAPER_WIDTH:
            parts.append(list(range(names)))
        parts[-1].append(column)
    return [text.iloc[:, part] for part in parts]


def render(page: Page, result: Result, about: str = "") -> str:
    """Return the page as HTML."""
    templates = Environment(
        loader=PackageLoader("latentia.reports"), autoescape=True, trim_blocks=True
    )
    templates.tests["chart"] = lambda part: isinstance(part, Chart)
    return templates.get_template("report.html").render(
        title=f"{page.title} ({about})" if about else page.title,
        page=page,
        result=result,
        version=__version__,
        as_text=as_text,
        for_paper=_for_paper,
        longest_unbroken=_LONGEST_UNBROKEN,
        longest_open_table=_LONGEST_OPEN_TABLE,
    )
