"""Whose trials the rows of a threshold table are, and in what order they were run."""

from itertools import pairwise

import numpy as np
import pandas as pd
lazy from scipy.special import chdtrc

from latentia.arrays import Floats, Integers
from latentia.tables.factors import Factor, combined, repeated
from latentia.tables.grouping import trial_numbers
from latentia.tables.roles.names import words_of
from latentia.tables.roles.parts import JOINED
from latentia.tables.structure import Kind, Split, kind_of, maybe_people, splits, unnamed_people
from latentia.tables.table import Table
from latentia.threshold.data.trials import Trials

# A question stops the work, so chance alone should raise it for one file in a thousand.
_CHANCE = 0.001
_STRATA = 8


def order_of(
    table: Table,
    trials: Trials,
    known: dict[str, Factor],
    factors: dict[str, Factor],
    under_way: bool,
) -> Integers:
    """Put rows in the order of their sessions and trial numbers, where those settle it.

    First ask about any column that may tell people apart. A session that is `under_way` is
    stopped only for a column whose name says so.
    """
    trial = trial_numbers(table)
    whole = combined(len(table), table.file, *(factor.codes for factor in factors.values()))
    for split in maybe_people(table, whole):
        if split.kind is Kind.PERSON or (not under_way and _may_be_people(split, trials, trial)):
            split.ask(
                table,
                "different people",
                "For people give --column subject={0}, and for conditions --by {0}.",
            )
    as_given = np.arange(len(table))
    if trial is None:
        return as_given
    sitting = [factor.ranks() for factor in known.values()] + [table.file]
    if not repeated(combined(len(table), *sitting), trial):
        return np.lexsort((trial, *reversed(sitting)))
    _check_repeats(table, trials, trial, sitting, factors, "subject" in known)
    return as_given


def _may_be_people(split: Split, trials: Trials, trial: Floats | None) -> bool:
    """Tell people from the blocks, conditions and by-products of one person's trials."""
    if split.name == JOINED:
        return (trial is not None and not split.counts_on(trial)) or _curves_differ(split, trials)
    # Online platforms call each visitor's data a run, with an id.
    visitors = split.kind is Kind.SITTING and "id" in words_of(split.name)
    if not (split.kind is Kind.UNKNOWN or visitors) or split.same_in_each_whole:
        return False
    own = trials[split.rows]
    size = np.bincount(split.piece, own.count)
    rate = np.bincount(split.piece, own.yes) / size
    if np.isin(rate, (0, 1)).all() or _cuts_up_one_curve(split.piece, own.stimulus, rate):
        return False
    if split.in_long_stretches(trials.count) and not split.counts_on(trial):
        return True
    # Between people's rows, each has a fair share. A confidence or a flag seldom has.
    shared = bool(size.min() > np.median(size) / 3 and rate.min() > 0.05 and rate.max() < 0.95)
    flag = sorted(split.factor.levels) == ["0", "1"]
    return (split.in_long_stretches() or (shared and not flag)) and _curves_differ(split, trials)


def _cuts_up_one_curve(piece: Integers, stimulus: Floats, rate: Floats) -> bool:
    """Tell a column that only follows the stimulus, such as its rank."""
    ranges = pd.Series(stimulus).groupby(piece).agg(["min", "max"]).sort_values("min")
    low, high = ranges.to_numpy().T
    return bool((low == high).all() or ((low[1:] > high[:-1]).all() and np.ptp(rate) > 0.3))


def _curves_differ(split: Split, trials: Trials) -> bool:
    """Test the pieces' yes rates at like stimuli, as Cochran, Mantel and Haenszel do."""
    own = trials[split.rows]
    rank = np.searchsorted(np.sort(own.stimulus), own.stimulus) * _STRATA // len(own.stimulus)
    stratum = combined(len(rank), split.whole, rank)
    rate = (np.bincount(stratum, own.yes) / np.bincount(stratum, own.count))[stratum]
    excess = np.bincount(split.piece, own.yes - own.count * rate)
    variance = np.bincount(split.piece, own.count * rate * (1 - rate))
    statistic = (excess[variance > 0] ** 2 / variance[variance > 0]).sum()
    return bool(chdtrc(len(excess) - len(np.unique(split.whole)), statistic) < _CHANCE)


def _check_repeats(
    table: Table,
    trials: Trials,
    trial: Floats,
    sitting: list[Integers],
    factors: dict[str, Factor],
    named: bool,
) -> None:
    """Refuse a trial number that recurs, unless blocks or conditions explain it."""
    apart = [factor.codes for factor in factors.values()]
    apart += [
        factor.codes
        for name, factor in table.unused_columns().items()
        if table.merges(name) or kind_of(name, factor.levels) in (Kind.SITTING, Kind.BLOCK)
    ]
    rows = repeated(combined(len(table), *sitting, *apart), trial)
    if not rows:
        return
    one_person = named or not unnamed_people(table).any()
    if one_person and _counted_afresh(combined(len(table), *sitting), trial, trials):
        table.notices.append(
            f"Trial numbers start again within a subject ({table.place(rows[0])}). The parts "
            "are taken as that person's blocks, in the order of the rows."
        )
        return
    settling = (
        split.name
        for split in splits(table, combined(len(table), *sitting, *apart))
        if not repeated(combined(len(table), *sitting, *apart, split.factor.codes), trial)
    )
    name = next(settling, "NAME")
    table.refuse_cell(
        rows[0],
        "trial",
        f"repeats the trial number of row {table.row[rows[1]]}. If people or sessions differ, "
        f"name their column with --column subject={name} or --column session={name}. If each row "
        "is a trial of its own, ignore the numbers with --column trial=.",
    )


def _counted_afresh(sitting: Integers, trial: Floats, trials: Trials) -> bool:
    """Tell blocks that each count from the start from rows that were copied or misnumbered."""
    order = np.argsort(sitting, kind="stable")
    same = np.diff(sitting[order]) == 0
    starts = np.flatnonzero(~same | (np.diff(trial[order]) <= 0)) + 1
    rows = np.c_[sitting, trial, trials.stimulus, trials.yes, trials.time][order]
    stretches = np.split(rows, starts)
    restarts = all(
        after[0, 1] < np.median(before[:, 1]) or after[0, 1] == before[0, 1] < after[-1, 1]
        for before, after in pairwise(stretches)
        if before[0, 0] == after[0, 0]
    )
    return restarts and len({stretch.tobytes() for stretch in stretches}) == len(stretches)
