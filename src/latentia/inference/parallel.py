"""Working through many items on all cores, with progress on standard error."""

import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")


def with_progress(items: Iterable[_Item], label: str, total: int) -> Iterable[_Item]:
    """Yield the items, showing a progress bar once the work has taken two seconds."""
    from tqdm import tqdm

    refresh = 0.2 if sys.stderr.isatty() else 5.0
    return tqdm(items, desc=label, total=total, delay=2, mininterval=refresh, leave=False)


def parallel_map(
    function: Callable[[_Item], _Answer], items: Sequence[_Item], label: str, threads: bool = True
) -> list[_Answer]:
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
    from joblib import cpu_count

    return int(cpu_count())


@cache
def shared_threads() -> ThreadPoolExecutor:
    """Return threads that stay, for jobs too short to start their own."""
    return ThreadPoolExecutor(cores())
