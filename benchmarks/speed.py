"""Time every feature through Python and the command line, beside its peer where it has one.

Usage: python benchmarks/speed.py [DATA_FOLDER] [--only FILE] [--job WORD] [--seed N]

Run it on a quiet machine, in an environment that also holds the peers (docs/validation.md). Each
`speed_*.py` yields its jobs. Times are the best wall times of alternating runs after a warm-up.
Memory is the peak resident size of this process, or of the command that the job starts.
"""

import argparse
import secrets
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

BUDGET = 3.0  # seconds spent repeating one job
MOST_REPEATS = 7


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def warm_up(job):
    """Run a job once; return the time that it took and its peak memory in MB."""
    me, finished = psutil.Process(), threading.Event()
    earlier = set(me.children(recursive=True))
    own, started = [me.memory_info().rss], []

    def watch():
        while not finished.wait(0.01):
            with suppress(psutil.Error):
                own.append(me.memory_info().rss)
                children = set(me.children(recursive=True)) - earlier
                started.extend(child.memory_info().rss for child in children)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        took = seconds(job)
    finally:
        finished.set()
        watcher.join()
    return took, max(started or own) / 1e6


def measure(name, ours, peer, target):
    """Print one job's line, and return whether it missed its target.

    A `peer` that has just timed itself, in another Python, is its number of seconds.
    """
    sides = [ours, peer] if callable(peer) else [ours]
    warm = [warm_up(side) for side in sides]
    repeats = min(MOST_REPEATS, int(BUDGET / sum(took for took, _ in warm)) + 1)
    rounds = [[seconds(side) for side in sides] for _ in range(repeats)]
    best = [min(times) for times in zip(*rounds, strict=True)] + [peer]
    line = f"{name:62} {best[0]:9.4f} s {warm[0][1]:6.0f} MB"
    missed = peer is not None and target is not None and best[1] / best[0] < target
    if peer is not None:
        line += f"  peer {best[1]:8.4f} s  ratio {best[1] / best[0]:7.2f}"
    if target is not None:
        line += f"  target {target:.3g}: {'MISSED' if missed else 'met'}"
    print(line, flush=True)
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder of public data sets")
    parser.add_argument("--only", default="", help="run one file of jobs, such as threshold")
    parser.add_argument("--job", default="", help="run only the jobs with this in their name")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_args()
    print(f"seed {options.seed}")
    misses = 0
    for path in sorted(Path(__file__).parent.glob(f"speed_{options.only}*.py")):
        with tempfile.TemporaryDirectory() as folder:
            for job in import_module(path.stem).jobs(options.seed, Path(folder), options.data):
                if options.job in job[0]:
                    misses += measure(*job)
    sys.exit(f"{misses} targets missed" if misses else 0)


if __name__ == "__main__":
    main()
