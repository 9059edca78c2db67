"""Which rows of a tracking table form one unbroken run, and in what order."""

import numpy as np

from latentia.arrays import Floats, Integers, Mask
from latentia.tables.cells import blank, counted, quoted
from latentia.tables.factors import Factor, combined, repeated
from latentia.tables.structure import splits
from latentia.tables.table import Table

UNSCORED = "kept:unscored"

_WITHIN_RUNS = ("trial", "outcome", "estimate", "choice", "probability")


def select_flashes(table: Table) -> None:
    """Apply `--where` without closing gaps in a run, since the person saw those flashes.

    Flashes that it takes from inside a run, or by their trial number or values, stay in the table,
    marked in the column `UNSCORED`.
    """
    conditions = table.reading.where
    answer = next((role for role in ("estimate", "choice") if role in table.needed), None)
    if not conditions or not answer or not len(table):
        table.select()
        return
    unmet = np.array([~table.meets(condition) for condition in conditions])
    within = np.array([table.role_of("where", c.column) in _WITHIN_RUNS for c in conditions])
    kept = ~unmet.any(axis=0)
    keys = [Factor.of(table.cells[r]).codes for r in ("subject", "session", "run") if r in table]
    run = combined(len(table), table.file, *keys)
    row = np.arange(len(table))
    first, last = np.full(run.max() + 1, len(table)), np.full(run.max() + 1, -1)
    np.minimum.at(first, run[kept], row[kept])
    np.maximum.at(last, run[kept], row[kept])
    inside = (first[run] < row) & (row < last[run]) & ~blank(table.cells[answer])
    by_value = (last[run] >= 0) & ~unmet[~within].any(axis=0)
    seen = ~kept & (inside | by_value) & ~blank(table.cells["outcome"])
    if "trial" in table:  # a second row with a flash's number is not another flash
        numbered = combined(len(table), run, Factor.of(table.cells["trial"]).codes)
        seen &= np.bincount(numbered, kept | seen)[numbered] == 1
    if seen.any():
        table.notices.append(
            f"--where takes {counted(seen.sum(), 'row')} out of runs that stay "
            f"({table.example(seen)}). Their outcomes count as seen, and their {answer}s are not "
            "used. If they are separate runs, name their column with --column run=NAME."
        )
    table.cells[UNSCORED] = seen
    table.select(spare=UNSCORED)


def _add_files(table: Table, known: dict[str, Factor]) -> None:
    """Make each file a session, or else a run, where it would otherwise run on from another."""
    if not table.several_files:
        return
    codes = [factor.codes for factor in known.values()]
    spanning = combined(len(table), *codes, table.file).max() > combined(len(table), *codes).max()
    free = [role for role in ("session", "run") if role not in known]
    if spanning and free:
        known[free[0]] = Factor(table.file, [p.name for p in table.parts if not p.continues])
        table.notices.append(f"Each file is a {free[0]} of its own.")


def sequence(
    table: Table, known: dict[str, Factor], factors: dict[str, Factor], trial: Floats | None
) -> tuple[Integers, Integers]:
    """Return each row's run, and the order that lays the runs end to end.

    `known` holds the subject, session and run, and gains the file where that is needed. The
    `factors` of `--by` also tell runs apart if trials are numbered afresh within them.
    """
    _add_files(table, known)
    for role in ("session", "run"):
        if role in known and "" in known[role].levels:
            _refuse_unlabelled(table, role, known[role])
    keys = [known[role].ranks() for role in ("run", "session", "subject") if role in known]
    run = combined(len(table), *keys)
    if trial is None:
        _refuse_broken_runs(table, known, run)
        return run, np.lexsort((np.arange(len(table)), *keys))
    if repeated(run, trial):
        run = combined(len(table), run, *(factor.codes for factor in factors.values()))
        if table.reading.merge and repeated(run, trial):  # one sequence, counted afresh in parts
            return run, np.lexsort((np.arange(len(table)), run, *keys))
        _refuse_repeats(table, run, trial)
    order = np.lexsort((trial, run, *keys))
    within = np.diff(run[order]) == 0
    steps = np.diff(trial[order])
    gaps: Mask = np.zeros(len(table), dtype=bool)
    gaps[order[1:]] = within & (steps > steps[within].min(initial=np.inf))
    if gaps.any():
        table.notices.append(
            f"Trial numbers skip in {counted(gaps.sum(), 'place')} ({table.example(gaps)}); "
            "the flashes on either side are taken as consecutive."
        )
    if (within & (np.diff(order) < 0)).any():
        table.notices.append("Sorted the rows by trial number.")
    return run, order


def _refuse_repeats(table: Table, run: Integers, trial: Floats) -> None:
    if rows := repeated(run, trial):
        settling = (
            quoted(split.name)
            for split in splits(table, run)
            if not repeated(combined(len(run), run, split.factor.codes), trial)
        )
        table.refuse_cell(
            rows[0],
            "trial",
            f"repeats the trial number at {table.place(rows[1])}, within one run. Name the column "
            f"that tells runs apart with --column run={next(settling, 'NAME')}, or take the rows "
            "as one sequence with --column trial=.",
        )


def _refuse_unlabelled(table: Table, role: str, factor: Factor) -> None:
    unlabelled = factor.codes == factor.levels.index("")
    in_labelled_file = np.bincount(table.part, ~unlabelled)[table.part] > 0
    table.refuse(
        unlabelled & in_labelled_file,
        role,
        f"leaves a flash without a {role}. Fill it in, or leave such rows out with "
        f"--where '{role}!='.",
    )


def _refuse_broken_runs(table: Table, known: dict[str, Factor], run: Integers) -> None:
    """Without trial numbers, a run that resumes after another has no certain order."""
    role = next((role for role in ("run", "session") if role in table), None)
    if role is None:
        return
    rows = np.arange(len(run))
    if "subject" in known:
        rows = np.argsort(known["subject"].codes, kind="stable")
    starts = rows[np.flatnonzero(np.diff(run[rows], prepend=-1))]
    if again := repeated(run[starts], np.zeros(len(starts))):
        table.refuse_cell(
            int(starts[again[0]]),
            role,
            f"resumes after another {role}. Give each {role} a name of its own, or name the "
            "trial numbers with --column trial=NAME.",
        )
