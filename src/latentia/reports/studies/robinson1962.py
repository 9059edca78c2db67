"""The report of `reproduce robinson1962`."""

import pandas as pd

from latentia.reports.page import Page, Section
from latentia.reports.studies.robinson1962_figures import thesis_figures
from latentia.results import rounded
from latentia.studies.papers.robinson1962 import Reproduction
from latentia.studies.papers.robinson1962_printed import TABLE_II_LENGTH


def page(result: Reproduction) -> Page:
    """Lay out printed beside recomputed numbers, the errata, and the thesis's figures."""
    checks = dict(result.overview())
    figures = thesis_figures(result)
    drawn = f"{result.settings['problems']} simulated problems"
    single = (
        f"A simulated value is a mean over {drawn}. The thesis has one problem, so the tolerance "
        "is two standard deviations between problems, or three for the many rows of Table I."
    )
    parts: dict[str, list[str | pd.DataFrame]] = {
        "Design and optimal models": [
            "These follow from the transitions of Appendix B and equations 4.29 to 4.49. The "
            "tolerance is one unit of the last printed digit.",
            checks["Design"],
            checks["Optimal models"],
        ],
        "Table II": [
            "The linear rows need a sub-problem length that the thesis does not state. They use "
            f"{TABLE_II_LENGTH} flashes, which was chosen to fit them. Their detection and "
            "convergence are crossing times of the mean response, while the other rows score noisy "
            f"responses on the two middle step sizes. {single}",
            "Each cell is printed / recomputed; for the subjects, people / simulated observers.",
            _as_in_the_thesis(checks["Table II"]),
            checks["Table II"],
        ],
        "Normative variation": [
            f"The descriptive model with k1 to k4 set to minimise its own error. {single}",
            checks["Normative variation"],
            f"On the same {drawn}, beside the best set on the thesis's grid, the best linear "
            "models, and an observer who knows the levels, transitions and lengths:",
            result.table("benchmarks"),
        ],
        "Table I": [
            "A model's own error needs no human data, so it can be simulated; where it differs, no "
            f"explanation is known. {single} Each correlation is recomputed from the printed terms "
            "of its row by equation 4.61.",
            checks["Table I"],
            "The same search on the simulated observer S-2, with the best sets and near-ties. "
            "Least squares tends to return a smaller criterion and fraction than a noisy observer "
            "has, so Table I need not show a subject's real ones.",
            result.table("fits"),
        ],
        "Errata": [
            "These were found in an OCR text. A slip is known to be the author's only where other "
            "printed numbers depend on it.",
            result.table("errata"),
        ],
        "The simulated experiment": [
            "Four simulated observers go through the 15 sessions of Appendix D. Each follows the "
            "descriptive model of Figure 20 or 21, with noise in its criterion and its moves. Each "
            "also responds a fixed time late and looks up at a fixed pace. So the effects of rate "
            "and problem type below are assumptions, and no figure is evidence about people.",
            result.table("observers"),
            result.table("schedule"),
        ],
    }
    spans = {
        "Detection (simulated)": range(2, 7),
        "Convergence (simulated)": range(7, 12),
        "Errors and false alarms (simulated)": range(12, 20),
        "Models and an observer (simulated)": range(20, 22),
        "Each observer (simulated)": range(22, 29),
    }
    sections = [Section(title, each) for title, each in parts.items()]
    sections += [Section(title, [figures[n] for n in span]) for title, span in spans.items()]
    return Page("Robinson (1962), reproduced", sections)


def _as_in_the_thesis(checks: pd.DataFrame) -> pd.DataFrame:
    """Lay Table II out with one row a model."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for check in checks.sort_values("problem", kind="stable").itertuples():
        labels = {"problem": check.problem, "model": check.model}
        cell = f"{check.printed:g} / {rounded(check.recomputed, 3)}"
        row = rows.setdefault((check.problem, check.model), labels)
        row[check.quantity.removeprefix("step_")] = cell
    return pd.DataFrame(list(rows.values())).fillna("")
