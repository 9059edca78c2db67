"""Asking about unused columns that may tell a tracking table's people or runs apart."""

import numpy as np
lazy from scipy.special import chdtrc

from latentia.arrays import Floats, Integers
from latentia.tables.cells import quoted
from latentia.tables.factors import Factor, combined
from latentia.tables.roles.parts import JOINED
from latentia.tables.structure import Kind, Split, maybe_people, splits
from latentia.tables.table import Table

_MIDDLE = 0.5
_CHANCE = 0.05


def ask_about_columns(
    table: Table,
    columns: dict[str, Floats],
    known: dict[str, Factor],
    factors: dict[str, Factor],
    trial: Floats | None,
) -> None:
    """Stop where people would be merged, or separate runs be taken as one sequence."""
    by = [factor.codes for factor in factors.values()]
    one_sequence = table.reading.column.get("run") == ""
    for split in maybe_people(table, combined(len(table), table.file, *by)):
        unknown = split.kind is Kind.UNKNOWN and not (one_sequence or split.same_in_each_whole)
        if split.kind is Kind.PERSON or (
            unknown and split.in_long_stretches() and not split.counts_on(trial)
        ):
            split.ask(
                table,
                "different people or runs",
                "For people give --column subject={0}, for runs --column "
                + ("session" if "run" in known else "run")
                + "={0}, and for conditions --by {0}.",
            )
    if one_sequence:
        return
    run = combined(len(table), table.file, *by, *(factor.codes for factor in known.values()))
    for split in splits(table, run):
        if split.kind is Kind.DETAIL or not split.in_stretches():
            continue
        in_a_run = "run" in known or split.kind is Kind.BLOCK
        unbroken = in_a_run if trial is None else split.counts_on(trial)
        if split.kind is Kind.SITTING or not unbroken or _slider_returns(split, columns):
            finer = "session" in known or (split.kind is Kind.BLOCK and "run" not in known)
            role = "run" if finer else "session"
            split.ask(
                table,
                "separate runs",
                f"If the sequence starts afresh in each, give --column {role}={{0}}"
                + (", and for people --column subject={0}." if split.name == JOINED else "."),
            )
        if trial is None and split.name != JOINED and "run" not in known:
            table.notices.append(
                f"The sequence is taken to run on across column {quoted(split.name)}. If it "
                f"starts afresh, give --column run={quoted(split.name)}."
            )


def _slider_returns(split: Split, columns: dict[str, Floats]) -> bool:
    """Tell whether each stretch's first estimate starts from the middle, not from the last one."""
    if "estimate" not in columns:
        return False
    estimate, outcome = columns["estimate"][split.rows], columns["outcome"][split.rows]
    before = np.roll(estimate, 1)
    known = ~np.isnan(estimate + outcome + before)
    inner = known & (np.diff(split.piece, prepend=-1) == 0)
    first = split.starts[known[split.starts]]
    error = (outcome - before)[inner]
    if not len(first) or not error.any():
        return False
    rate = error @ (estimate - before)[inner] / (error @ error)

    def misfit(rows: Integers, start: Floats | float) -> Floats:
        return (estimate[rows] - start - rate * (outcome[rows] - start)) ** 2

    usual = np.sort(misfit(np.flatnonzero(inner), before[inner]))
    carried_on = misfit(first, before[first])
    if misfit(first, _MIDDLE).sum() >= carried_on.sum():
        return False
    # Fisher's method, on how rare such a jump is within the stretches.
    rarity = (len(usual) - np.searchsorted(usual, carried_on) + 1) / (len(usual) + 1)
    return bool(chdtrc(2 * len(first), -2 * np.log(rarity).sum()) < _CHANCE)
