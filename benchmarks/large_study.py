"""CPU time and peak memory of `threshold fit` with the study's model, as the people multiply.

Usage: python benchmarks/large_study.py [PEOPLE...]

Everyone does two conditions of 80 trials. Each size runs in a process of its own.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import command
from population import EFFECTS, PEOPLE, SPREADS

from latentia import threshold

with tempfile.TemporaryDirectory() as folder:
    for people in map(int, sys.argv[1:] or (100, 1000)):
        path = Path(folder, f"{people}.csv")
        threshold.simulate(subjects=people, **PEOPLE, **SPREADS, **EFFECTS).to_csv(
            path, index=False
        )
        line = command("threshold", "fit", path, "--by", "condition", "--table", "contrasts").args[
            0
        ]
        _, _, usage = os.wait4(subprocess.Popen(line).pid, 0)
        seconds, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3
        print(f"{people} people: {seconds:.0f} CPU s, {memory:.0f} MB", flush=True)
