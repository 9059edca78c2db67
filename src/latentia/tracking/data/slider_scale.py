"""A slider's positions from 0 to 1, with the outcomes as a check on their scale."""

import numpy as np

from latentia.arrays import Floats, Integers, Mask
from latentia.errors import DataError
from latentia.tables.cells import quoted
from latentia.tables.table import Table
from latentia.tables.values.numbers import numbers_or_percentages
from latentia.tables.values.proportions import proportions

_REMEDY = "Correct it, or give the ends of the scale with --slider LOW HIGH."
_FEWEST_FLASHES = 30


def slider_positions(table: Table, outcome: Floats, run: Integers) -> Floats:
    """Return the estimates. Ask where the scale that they were read on does not fit them."""
    estimate, assumed = proportions(table, "estimate", run, _REMEDY, table.reading.slider)
    assumed &= ~np.isnan(estimate)
    if assumed.any():
        _check_top(table, estimate, outcome, assumed, run)
    if assumed.any() or np.ptp(table.reading.slider or [0]) >= 10:
        _check_fractions(table, estimate, outcome)
    return estimate


def _check_top(table: Table, estimate: Floats, outcome: Floats, rows: Mask, run: Integers) -> None:
    """Ask if a slider that seemed to end at 100 may end lower, in all runs or in one."""
    highest = int(np.where(rows, estimate, -1).argmax())
    judged = rows & ~np.isnan(outcome)
    low = (
        judged.sum() >= _FEWEST_FLASHES and estimate[judged].mean() < 0.75 * outcome[judged].mean()
    )
    if estimate[highest] <= (0.8 if low else 0.5):
        table.refuse_cell(
            highest,
            "estimate",
            "is the highest estimate, so the slider may not run to 100. Give its ends with "
            "--slider LOW HIGH, such as --slider 0 100.",
        )
    flashes, above_half, shortfall, moves = (
        np.bincount(run, np.where(judged, values, 0))[run]
        for values in (1, estimate > 0.5, outcome - 2 * estimate, np.diff(estimate, prepend=0) != 0)
    )
    # Even doubled, these estimates would fall short of how often the outcome came.
    squeezed = judged & (flashes >= _FEWEST_FLASHES) & (above_half == 0) & (moves > 2)
    squeezed &= shortfall > flashes / 10
    if squeezed.any():
        table.refuse_cell(
            int(np.where(squeezed, estimate, -1).argmax()),
            "estimate",
            "is the highest estimate of its run, which seems to have a shorter scale than others. "
            "Put the runs on one scale. If they have one, give it with --slider LOW HIGH.",
        )


def _check_fractions(table: Table, estimate: Floats, outcome: Floats) -> None:
    """Refuse values from 0 to 1 amid a longer scale, after outcomes that rule out so little."""
    if not ((estimate > 0) & (estimate < 0.1)).any():
        return
    written = numbers_or_percentages(table, "estimate")[0]
    odd = (written > 0) & (written < 1) & (estimate < np.minimum(written / 5, 0.1))
    if odd.sum() >= _FEWEST_FLASHES and np.nansum(outcome[odd]) > odd.sum() / 4:
        table.refuse(
            odd, "estimate", "seems to be on a scale from 0 to 1, unlike others. Use one scale."
        )


def ask_if_choices(table: Table, estimate: Floats) -> None:
    """Refuse estimates that may be choices, or may have been taken in place of choices."""
    part = table.parts[0]
    name = quoted(part.names["estimate"])
    rivals = set(part.header.candidates["choice"]) - set(part.header.candidates["estimate"])
    if (
        rivals
        and part.header.is_vague("estimate")
        and any("choice" in form.needed for form in table.layout.forms)
    ):
        choice = quoted(part.header.names[min(rivals)])
        raise DataError(
            f"{table.name} has the columns {name} and {choice}. Fit a slider with "
            f"--column estimate={name}, or choices with --column choice={choice}."
        )
    if table.reading.slider or ((estimate > 0) & (estimate < 1)).any():
        return
    if np.nanmax(numbers_or_percentages(table, "estimate")[0]) == 1:
        raise DataError(
            f"{table.name}: column {name} holds only zeros and ones. If they are choices, each "
            f"made before its row's outcome, use `tracking fit` with --column choice={name}. If "
            "they are the ends of a slider, give --slider 0 1."
        )
