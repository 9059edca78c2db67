"""The engine behind every simulation study.

A repeat's random stream depends only on the seed, its kind of people and its number, and batches
are summed in a fixed order, so results do not depend on who ran what, or when.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count

from latentia.errors import require
from latentia.files import FilePath, csv_text, protect_inputs, protect_user_file, write_output
from latentia.inference.parallel import with_progress
from latentia.studies.engine.cells import Study
from latentia.studies.engine.store import Store, open_store
from latentia.studies.engine.summary import CellRecords, StudyResult, sums_of
from latentia.studies.engine.workers import Batch, run_locally, run_on_cluster
from latentia.studies.study_file import read_study
from latentia.version import __version__

_WORTH_PROCESSES = 4.0  # seconds of work; a process takes one to start
_MOST_WORKERS = 1024
_KEPT_REPEATS = 1_000  # of each cell, for figures
_KEPT_RECORDS = 2_000_000  # estimates in all


def run(
    study: FilePath | Mapping[str, Any],
    *,
    out: FilePath | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    restart: bool = False,
    beliefs: Sequence[str | Callable[..., Any]] = (),
) -> StudyResult:
    """Run a simulation study.

    Parameters
    ----------
    study
        A study file, or its keys as a mapping.
    out
        A folder for `results.csv` and the progress, from which a later call resumes.
    workers
        How many batches run at once; by default one a core.
    scheduler
        The address of a Dask scheduler to use instead.
    restart
        Discard the progress in `out`.
    beliefs
        Beliefs of your own, as functions or `FILE.py:FUNCTION`, which the study names by function.
    """
    require(
        workers is None or 1 <= workers <= _MOST_WORKERS,
        f"workers must be from 1 to {_MOST_WORKERS}.",
    )
    require(workers is None or scheduler is None, "Give workers or a scheduler, not both.")
    spec = read_study(study, beliefs)
    folder = None if out is None else Path(out)
    if folder:
        protect_inputs(folder / "results.csv", spec.sources)
        if not (folder / "progress.sqlite").exists():  # resuming may give the same table again
            protect_user_file(folder / "results.csv", "table")
    with open_store(folder, spec, restart) as store:
        notices = _run_remaining(spec, store, workers, scheduler)
        cells = _collect(spec, store)
    result = StudyResult(
        cells=cells,
        relative=spec.relative,
        settings=spec.settings,
        seed=spec.seed,
        sources=spec.sources,
        notices=notices,
    )
    if folder:
        write_output(folder / "results.csv", csv_text(result.table("cells")), "table")
    return result


def _batches(study: Study, store: Store) -> Iterator[Batch]:
    number = 0
    for cell, size in zip(study.cells, store.batch_sizes, strict=True):
        for start in range(0, study.repeats, size):
            yield Batch(number, cell, range(start, min(start + size, study.repeats)))
            number += 1


def _run_remaining(
    study: Study, store: Store, workers: int | None, scheduler: str | None
) -> tuple[str, ...]:
    finished = store.finished()
    total = sum(-(-study.repeats // size) for size in store.batch_sizes)
    left = total - len(finished)
    if store.version != __version__:
        require(
            not left,
            f"Latentia {store.version} began this study, and its fits must not be mixed with those "
            f"of {__version__}. Finish it with that version, give another --out, or --restart.",
        )
        return (f"These results were computed by Latentia {store.version}. --restart redoes them.",)
    seconds = study.repeats * sum(cell.seconds for cell in study.cells) * left / total
    workers = min(workers or cpu_count(), left)
    threads = seconds < _WORTH_PROCESSES
    if left:
        remaining = (batch for batch in _batches(study, store) if batch.number not in finished)
        if scheduler is None:
            results = run_locally(remaining, study.seed, workers, threads)
        else:
            results = run_on_cluster(remaining, study.seed, scheduler)
        with closing(results):
            for number, records in with_progress(results, "Simulating (batches)", left):
                store.add(number, records)
    if finished:
        return (f"Resumed: {len(finished):,} of {total:,} batches were already done.",)
    return ()


def _collect(study: Study, store: Store) -> tuple[CellRecords, ...]:
    estimates = sum(int(np.prod(cell.shape()[:-1])) for cell in study.cells)
    most = min(_KEPT_REPEATS, _KEPT_RECORDS // estimates)
    collected = []
    for number, cell, repeats in _batches(study, store):
        records = store.batch(number).reshape(len(repeats), *cell.shape())
        if repeats.start == 0:
            sums, kept = sums_of(records), [records[:most]]
        else:
            sums += sums_of(records)
            if repeats.start < most:
                kept.append(records[: most - repeats.start])
        if repeats.stop == study.repeats:
            collected.append(CellRecords(cell, sums, np.concatenate(kept)))
    return tuple(collected)
