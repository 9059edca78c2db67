"""Time and peak memory of reading simulated tables of 100,000 and 1,000,000 rows.

Usage: python benchmarks/reading_scale.py [--formats csv jsonl ...] [--rows N ...]

It exits with status 1 if the cost of a row grows by more than half between the two sizes.
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from latentia.threshold.data.reading import read_trials
from latentia.tracking.data.reading import read_runs

READERS = {"threshold": read_trials, "tracking": read_runs}
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "csv.gz": lambda table, path: table.to_csv(
        path, index=False, compression={"method": "gzip", "compresslevel": 1}
    ),
    "german.csv": lambda table, path: table.to_csv(
        path, index=False, sep=";", decimal=",", na_rep="NA", encoding="utf-16"
    ),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
}
TOLERATED_GROWTH = 1.5


def simulated(paradigm, rows, seed=0):
    """Return a table with 1,000 rows a subject, whose measured values hardly ever repeat."""
    rng = np.random.default_rng(seed)
    row = np.arange(rows)
    share, yes = rng.random(rows), rng.random(rows) < 0.5
    table = pd.DataFrame(
        {"subject": row // 1000, "session": row // 200 % 5, "trial": row % 200 + 1}
    )
    if paradigm == "threshold":
        time_taken = np.where(yes, share + rng.random(rows), np.nan)
        return table.assign(duration=share, response=yes.astype(int), time=time_taken)
    return table.assign(outcome=yes.astype(int), estimate=share, probability=row // 25 % 9 / 10)


def cost(read, path):
    """Return CPU seconds, then peak megabytes of Python and NumPy in a second, traced pass."""
    start = time.process_time()
    read(path)
    seconds = time.process_time() - start
    tracemalloc.start()
    read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak / 1e6])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=["csv"])
    parser.add_argument("--rows", nargs=2, type=int, default=[100_000, 1_000_000])
    options = parser.parse_args()
    linear = True
    with tempfile.TemporaryDirectory() as folder:
        for paradigm, read in READERS.items():
            for form in options.formats:
                path = Path(folder, f"table.{form}")
                each_row = []
                for rows in options.rows:
                    WRITERS[form](simulated(paradigm, rows), path)
                    seconds, megabytes = spent = cost(read, path)
                    each_row.append(spent / rows)
                    print(
                        f"{paradigm} {form}: {rows:,} rows ({path.stat().st_size / 1e6:.0f} MB) "
                        f"take {seconds:.2f} s and {megabytes:.0f} MB",
                        flush=True,
                    )
                growth = each_row[1] / each_row[0]
                print(f"  a row costs {growth[0]:.2f} times the time, {growth[1]:.2f} the memory")
                linear &= bool((growth <= TOLERATED_GROWTH).all())
    return 0 if linear else 1


if __name__ == "__main__":
    sys.exit(main())
