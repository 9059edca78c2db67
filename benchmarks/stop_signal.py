"""The hidden reaction time of real people, from stop trials alone, beside the integration method.

Usage: python benchmarks/stop_signal.py DATA

The data are those of Bissett, Jones, Poldrack and Logan (2020). The reference uses the go trials,
which the fit never sees.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from latentia import threshold


def reaction_times(table):
    rows = table[table.quantity == "reaction_median"]
    return rows.set_index(rows.subject.astype(int))


def main(data):
    trials = pd.read_csv(Path(data, "stop-signal", "trials.csv.gz"))
    reference = pd.read_csv(
        Path(data, "stop-signal", "reference.csv"), index_col="subject"
    ).reaction
    stops = trials[np.isfinite(trials.duration)]
    alone = threshold.fit(stops)
    tables = {
        "stop trials, the study's model": alone.table("people"),
        "stop trials, each person alone": alone.table(),
        "with the go trials, each person alone": threshold.fit(trials).table(),
    }
    for name, table in tables.items():
        found = reaction_times(table)
        difference = found.value - reference
        print(
            f"{name}: {found.value.count()} answers, RMS difference "
            f"{np.sqrt((difference**2).mean()):.1f} ms, mean {difference.mean():+.1f} ms, "
            f"r = {found.value.corr(reference):.3f}, "
            f"{reference.between(found.low, found.high).sum()} intervals hold the reference"
        )
    flagged = sum(any(check.note for check in group.checks) for group in alone.groups)
    print(f"{flagged} people fail a check")

    halves = reaction_times(
        threshold.fit(stops.assign(half=stops.groupby("subject").cumcount() % 2), by="half").table()
    )
    odd, even = (halves[halves.half == half] for half in "01")
    margin = np.hypot(odd.high - odd.low, even.high - even.low) / 2
    agree = (odd.value - even.value).abs() <= margin
    print(f"odd and even trials agree for {agree.sum()} of {len(odd)}")


if __name__ == "__main__":
    main(sys.argv[1])
