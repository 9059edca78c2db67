"""Working through many items on all cores, with progress on standard error."""

import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

lazy from joblib import cpu_count
lazy from tqdm import tqdm


def with_progress[Item](items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
    """Yield the items, showing a progress bar once the work has taken two seconds."""
    refresh = 0.2 if sys.stderr.isatty() else 5.0
    return tqdm(items, desc=label, total=total, delay=2, mininterval=refresh, leave=False)


def parallel_map[Item, Answer](
    function: Callable[[Item], Answer], items: Sequence[Item], label: str, threads: bool = True
) -> list[Answer]:
    """Apply `function` to each item, in order. Threads suffice because kernels release the GIL.

    Work that is mostly outside kernels is quicker without `threads`.
    """
    if len(items) < 2:
        return [function(item) for item in items]
    if not threads:
        return list(with_progress(map(function, items), label, len(items)))
    pool = ThreadPoolExecutor(cores())
    try:
        return list(with_progress(pool.map(function, items), label, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def cores() -> int:
    """Return the cores that may be used, which on a cluster are fewer than the computer has."""
    return int(cpu_count())


@cache
def shared_threads() -> ThreadPoolExecutor:
    """Return threads that stay, for jobs too short to start their own."""
    return ThreadPoolExecutor(cores())
