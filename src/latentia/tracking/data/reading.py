"""A lab's tracking data, as each group's runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Unpack

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Integers, Mask
from latentia.errors import DataError, require
from latentia.results import Labels
from latentia.tables import Dataset, ReadOptions, Source, limits
from latentia.tables.cells import blank, comparable, counted, distinct, is_missing, word
from latentia.tables.exports import mark_unfinished, read_back
from latentia.tables.factors import Factor, combined
from latentia.tables.grouping import grouping, identities, split, trial_numbers
from latentia.tables.roles.layout import SESSION, SUBJECT, TRIAL, Form, Layout, Names
from latentia.tables.table import Table
from latentia.tables.values.answers import two_options, yes_or_no
from latentia.tables.values.proportions import proportions
from latentia.tracking.data.hidden_runs import ask_about_columns
from latentia.tracking.data.run_order import UNSCORED, select_flashes, sequence
from latentia.tracking.data.runs import Runs
from latentia.tracking.data.slider_scale import ask_if_choices, slider_positions

Need = Sequence[str | tuple[str, ...]]

_NAMES = {
    "subject": SUBJECT,
    "session": SESSION,
    "run": Names("run run_number run_nr run_no run_num"),
    "trial": TRIAL,
    "outcome": Names("outcome", "observation obs"),
    "estimate": Names(
        "estimate slider probability_estimate estimated_probability slider_value slider_position "
        "slider_response",
        "est response rating",
    ),
    "choice": Names("choice prediction predicted_outcome", "guess bet response"),
    "probability": Names(
        "probability prob true_probability true_prob true_p p_true hidden_probability", "p"
    ),
}


@dataclass(frozen=True, eq=False)
class RunParts(Runs):
    """The whole runs in which a group has only some flashes.

    Elsewhere `estimate` and `choice` are NaN.

    Attributes
    ----------
    slider
        The estimate after every flash, whichever group it belongs to.
    every_choice
        Likewise for choices, where the data have them.
    """

    slider: Floats
    every_choice: Floats | None = None


def read_runs(
    source: Source, need: Need = ("outcome", "estimate"), **reading: Unpack[ReadOptions]
) -> Dataset[Runs]:
    """Read runs of flashes, with estimates and probabilities from 0 to 1.

    Runs are never cut: a group that `by` or `where` gives only part of one gets `RunParts`.

    Parameters
    ----------
    source
        A DataFrame, a file, a folder or a wildcard, or several.
    need
        The columns that must be there; their blank cells are NaN. Without "estimate", estimates
        are NaN if the data have none. Without "probability", it is None unless every row has one.
        Choices are read only if needed. `("outcome", ("estimate", "choice"))` takes whichever the
        data have, and `Dataset.columns` tells which.
    **reading
        See `ReadOptions`.
    """
    table = _table(source, need, reading)
    known = identities(table)
    factors = grouping(table, known.get("subject"))
    columns, run, order = _flashes(table, known, factors)
    groups: list[tuple[Labels, Runs]] = []
    for labels, own, rows in _whole_runs(table, factors, run, order):
        runs = _runs(columns, known, run, rows, named_by_subject="subject" not in factors)
        if UNSCORED in table:
            own = own[~table.cells[UNSCORED][own]]
        if len(own) < len(rows):
            runs = _own_part(runs, np.isin(rows, own))
        groups.append((labels, runs))
    return table.dataset(groups)


def _own_part(runs: Runs, own: Mask) -> RunParts:
    kept = {"estimate": np.where(own, runs.estimate, np.nan)}
    if runs.choice is not None:
        kept["choice"] = np.where(own, runs.choice, np.nan)
    return RunParts(**{**vars(runs), **kept}, slider=runs.estimate, every_choice=runs.choice)


def read_sequences(
    source: Source, **reading: Unpack[ReadOptions]
) -> tuple[pd.DataFrame, Dataset[Runs]]:
    """Read flashes for a simulated observer, keeping the table's other columns.

    Returns
    -------
    The rows in the order of their runs, without any estimates: the columns with a role under the
    role's name, then the others as they were written. Then the same rows as one group of runs.
    """
    table = _table(source, ("outcome",), reading, keep_others=True)
    table.cells.pop("estimate", None)
    known = identities(table)
    columns, run, order = _flashes(table, known, grouping(table, known.get("subject")))
    outcome, probability = columns["outcome"], columns.get("probability")
    kept = {role: np.array(f.levels, dtype=object)[f.codes] for role, f in known.items()}
    if "trial" in table:
        kept["trial"] = table.cells["trial"]
    kept["outcome"] = outcome if np.isnan(outcome).any() else outcome.astype(np.int64)
    if "probability" in table:
        kept["probability"] = table.cells["probability"] if probability is None else probability
    for key, cells in table.cells.items():
        if key.startswith("other:"):
            kept.setdefault(key.removeprefix("other:"), cells)
    frame = pd.DataFrame({name: cells[order] for name, cells in kept.items()})
    return frame, table.dataset([({}, _runs(columns, known, run, order, named_by_subject=True))])


def _runs(
    columns: dict[str, Floats],
    known: dict[str, Factor],
    run: Integers,
    rows: Integers,
    named_by_subject: bool,
) -> Runs:
    own = {role: values[rows] for role, values in columns.items()}
    bounds = np.flatnonzero(np.diff(run[rows], prepend=-1, append=-1))
    starts = rows[bounds[:-1]]
    naming = {r: factor for r, factor in known.items() if r != "subject" or named_by_subject}
    sittings = (factor.codes[starts] for role, factor in known.items() if role != "run")
    return Runs(
        own["outcome"],
        own.get("estimate", np.full(len(rows), np.nan)),
        own.get("probability"),
        bounds.astype(np.int64),
        tuple({role: factor.at(row) for role, factor in naming.items()} for row in starts),
        combined(len(starts), *sittings).astype(np.int64),
        choice=own.get("choice"),
        trial=own.get("trial"),
    )


def _table(source: Source, need: Need, reading: ReadOptions, keep_others: bool = False) -> Table:
    """Return the rows that are flashes."""
    ways = list(product(*([role] if isinstance(role, str) else role for role in need)))
    spare = tuple(r for r in ("estimate", "probability") if not any(r in way for way in ways))
    if "choice" in need:
        spare = tuple(role for role in spare if role != "estimate")
    forms = tuple(Form(way, ("subject", "session", "run", "trial", *spare)) for way in ways)
    table = Table(source, Layout(_NAMES, forms, spare, keep_others=keep_others), reading)
    options = table.reading
    require(
        not (options.duration_unit or options.time_unit or options.frames),
        "Tracking data are counted in flashes and take no unit of time. Leave that option out.",
    )
    read_back(table)
    select_flashes(table)
    mark_unfinished(table)
    empty = np.ones(len(table), dtype=bool)
    for role in ("outcome", "estimate", "choice", "probability"):
        if role in table and empty.any():
            empty[empty] = blank(table.cells[role][empty])
    table.leave_out(empty, "with no outcome or estimate")
    if options.blank == "skip":
        table.leave_out(blank(table.cells["outcome"]), "with no outcome")
    table.require_rows()
    return table


def _flashes(
    table: Table, known: dict[str, Factor], factors: dict[str, Factor]
) -> tuple[dict[str, Floats], Integers, Integers]:
    """Return the values of each role, each row's run, and the order that lays runs end to end."""
    columns = _columns(table, combined(len(table), table.part, *(f.codes for f in known.values())))
    trial = trial_numbers(table)
    ask_about_columns(table, columns, known, factors, trial)
    numbered = columns if trial is None else columns | {"trial": trial}
    return numbered, *sequence(table, known, factors, trial)


def _columns(table: Table, run: Integers) -> dict[str, Floats]:
    """Return the values of each role. One that is not needed never stops the work."""
    found = {"outcome": _outcomes(table)}
    if "choice" in table:
        found["choice"] = two_options(table, "choice")
    for role in ("estimate", "probability"):
        try:
            if role in table:
                found[role] = _scaled(table, role, found["outcome"], run)
        except DataError as error:
            if role in table.needed or role in table.reading.column:
                raise
            table.notices.append(f"The {role} is not used. {error}")
    for role in table.needed:
        _report_missing(table, role, found[role])
    if "estimate" in table.needed:
        ask_if_choices(table, found["estimate"])
    if "probability" not in table.needed and np.isnan(found.get("probability", 0)).any():
        table.notices.append("The probability is not used, since some flashes lack one.")
        del found["probability"]
    table.ignored |= {"estimate", "probability"} - found.keys()
    return found


def _outcomes(table: Table) -> Floats:
    try:
        return yes_or_no(table, "outcome")
    except DataError as error:
        held = [w for w in map(word, distinct(table.cells["outcome"])[1]) if not is_missing(w)]
        if table.reading.yes or len(set(map(comparable, held))) <= 2:
            raise
        raise DataError(
            f"Outcomes must be binary, such as 0 and 1, and these are not. {error}"
        ) from error


def _scaled(table: Table, role: str, outcome: Floats, run: Integers) -> Floats:
    if role == "probability":
        return proportions(table, role, run, "Correct it.").values
    if UNSCORED in table:
        with suppress(DataError):
            return slider_positions(table, outcome, run)
        table.empty(role, table.cells[UNSCORED])  # --where may be there to exclude the bad cells
    return slider_positions(table, outcome, run)


def _report_missing(table: Table, role: str, values: Floats) -> None:
    missing = np.isnan(values)
    if missing.all():
        table.refuse_cell(
            0, role, f"is all that this column holds. Name another with --column {role}=NAME."
        )
    if UNSCORED in table:
        missing &= ~table.cells[UNSCORED]
    if missing.any():
        table.notices.append(
            f"Kept {counted(missing.sum(), 'row')} with a missing {role} "
            f"({table.example(missing)})."
        )


def _whole_runs(
    table: Table, factors: dict[str, Factor], run: Integers, order: Integers
) -> Iterator[tuple[Labels, Integers, Integers]]:
    """Yield each group's labels, its own rows, and all the rows of the runs that it is in."""
    starts = np.flatnonzero(np.diff(run[order], prepend=-1))
    rows_of = dict(zip(run[order[starts]].tolist(), np.split(order, starts[1:]), strict=True))
    total, cut = 0, False
    for labels, own in split(factors, order):
        if UNSCORED in table and table.cells[UNSCORED][own].all():
            continue
        rows = np.concatenate([rows_of[code] for code in pd.unique(run[own]).tolist()])
        total += len(rows)
        cut |= len(rows) > len(own)
        limits.SHARED_ROWS.check(total, "Repeating each run for every --by group in it")
        yield labels, own, rows
    if cut:
        table.notices.append(
            "--by changes within runs. Each group has its own flashes' estimates, and sees the "
            "outcomes of the whole run. If they are separate runs, give --column run=NAME."
        )
