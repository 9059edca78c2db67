"""Running batches of repeats on this computer's cores, or on a Dask cluster."""

import os
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from itertools import islice
from typing import Any, NamedTuple

lazy from joblib import Parallel, delayed
lazy from joblib.externals.loky import get_reusable_executor

from latentia.arrays import Floats
from latentia.errors import LatentiaError, SettingsError, require
from latentia.inference.process import ONE_BLAS_THREAD, start_worker
from latentia.studies.engine.cells import Cell
from latentia.version import __version__

_TIMEOUT = 10  # seconds to wait for a scheduler, and for its first worker
_QUEUED = 3  # batches for each thread of a cluster
_RESUME = "Run the command again; a study continues from its saved progress."

_Finished = Generator[tuple[int, Floats]]


class Batch(NamedTuple):
    """Some repeats of one cell."""

    number: int
    cell: Cell
    repeats: range


def run_locally(batches: Iterator[Batch], seed: int, workers: int, threads: bool) -> _Finished:
    """Yield each batch's number and records as it ends.

    This process is one of the workers, so work begins while the others are still starting. With
    `threads` there are no others.
    """
    here = threading.Semaphore()
    others = None
    if workers > 1 and not threads:
        others = _processes(workers - 1)

    def run(batch: Batch) -> tuple[int, Floats]:
        if others is None:
            return _run(batch, seed, __version__)
        if not here.acquire(blocking=False):
            return others.submit(_run, batch, seed, __version__).result()
        try:
            return _run(batch, seed, __version__)
        finally:
            here.release()

    parallel = Parallel(workers, backend="threading", batch_size=1, return_as="generator_unordered")
    try:
        yield from parallel(delayed(run)(batch) for batch in batches)
    except BrokenExecutor as error:
        raise LatentiaError(
            f"A worker was killed, perhaps for lack of memory. {_RESUME}"
        ) from error


def _processes(count: int) -> Any:
    return get_reusable_executor(
        count, initializer=start_worker, initargs=(os.getpid(),), env=ONE_BLAS_THREAD
    )


def run_on_cluster(batches: Iterator[Batch], seed: int, address: str) -> _Finished:
    """Do the same on a Dask cluster. Joblib's backend would bypass a cluster of one thread."""
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        def submitted(count: int) -> list[Any]:
            return [
                client.submit(_run, batch, seed, __version__, pure=False)
                for batch in islice(batches, max(count, 0))
            ]

        try:
            client.wait_for_workers(1, timeout=_TIMEOUT)
        except TimeoutError as error:
            raise SettingsError(
                f"The scheduler has no workers. Start one with `dask worker {address}`."
            ) from error
        try:
            running = as_completed(submitted(_QUEUED))
            for future in running:
                yield future.result()
                threads = max(sum(client.nthreads().values()), 1)  # workers come and go
                running.update(submitted(_QUEUED * threads - running.count()))
        except (CancelledError, OSError, RuntimeError, KilledWorker) as error:
            raise LatentiaError(f"The cluster at {address} failed: {error!r}. {_RESUME}") from error
        except ImportError as error:
            raise SettingsError(f"Install Latentia on every worker: {error}.") from error


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise SettingsError("A scheduler needs Dask: pip install distributed.") from error
    require(address.strip(), "The scheduler's address is empty.")
    try:
        return Client(address, timeout=_TIMEOUT)
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` "
            "prints, such as tcp://127.0.0.1:8786."
        ) from error


def _run(batch: Batch, seed: int, version: str) -> tuple[int, Floats]:
    require(
        version == __version__,
        f"A worker has Latentia {__version__}, not {version}. Install the same version on all.",
    )
    return batch.number, batch.cell.run(seed, batch.repeats)
