"""Running a benchmark's simulated repeats on all cores, and choosing its cases."""

import argparse

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm


def options(description, repeats, data=False, short=False):
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", help="the folder of public data")
    if short:
        parser.add_argument("--short", action="store_true", help="use short chains")
    parser.add_argument("--only", nargs="+", default=[""], help="the cases with one of these words")
    parser.add_argument("--repeats", type=int, default=repeats)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=-1)
    return parser.parse_args()


def chosen(cases, given):
    return {name: case for name, case in cases.items() if any(word in name for word in given.only)}


def repeated(repeat, name, given, count=None):
    """Return a table of the rows that `repeat(seed)` returns: one dict, or a list of them."""
    seeds = [given.seed * 10**6 + number for number in range(count or given.repeats)]
    results = Parallel(given.workers, return_as="generator")(delayed(repeat)(s) for s in seeds)
    rows = tqdm(results, name, len(seeds), leave=False, mininterval=10)
    return pd.DataFrame(
        [row for each in rows for row in (each if isinstance(each, list) else [each])]
    )
