"""Self-contained HTML reports, and their figures as files."""

from importlib import import_module
from pathlib import Path

from latentia.errors import require_choice
from latentia.files import FilePath, write_output
from latentia.reports.page import Page, render
from latentia.results import Result

__all__ = ["report_html", "save_figures", "write_report"]

# The module that lays out each command's result. Importing all would load both paradigms.
_LAYOUTS = {
    "threshold fit": "threshold.fit",
    "threshold plan": "studies.plan",
    "tracking fit": "tracking.fit",
    "tracking score": "tracking.score",
    "tracking theory": "tracking.theory",
    "study run": "studies.run",
    "reproduce wang2022": "studies.wang2022",
    "reproduce robinson1962": "studies.robinson1962",
}


def report_html(result: Result, about: str = "") -> str:
    """Return the report of any result as one HTML page, whose title may say whom it is `about`."""
    return render(page_of(result), result, about)


def write_report(result: Result, path: FilePath) -> Path:
    """Write the report of any result to one HTML file."""
    return write_output(path, report_html(result), "report", result.sources)


def save_figures(result: Result, folder: FilePath, format: str = "svg") -> list[Path]:
    """Save each figure of the report in `folder`, as `svg`, `pdf` or `png`."""
    require_choice("figure format", format, ["svg", "pdf", "png"])
    charts = {Path(folder, f"{chart.name}.{format}"): chart for chart in page_of(result).charts()}
    return [write_output(p, c.image(format), "figure", result.sources) for p, c in charts.items()]


def page_of(result: Result) -> Page:
    """Lay out a result's report, without drawing its figures."""
    return import_module(f"{__name__}.{_LAYOUTS[result.command]}").page(result)
