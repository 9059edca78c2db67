"""Thresholds of public data beside psignifit's 95% intervals, under matching settings.

Usage: python benchmarks/psychometric_agreement.py DATA_FOLDER
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import psignifit

from latentia import threshold

WIDTH_IN_SDS = 3.2897  # from 5% to 95% of a normal curve


def compare(name, counts, curve):
    """Both tools estimate the guess rate, the lapse rate and the overdispersion."""
    logarithmic, stimulus = curve == "weibull", counts.columns[0]
    counts = counts[counts[stimulus] > 0] if logarithmic else counts  # psignifit takes logs
    level = np.log(counts[stimulus]) if logarithmic else counts[stimulus]
    peer = psignifit.psignifit(
        np.c_[level, counts.yes, counts.trials],
        experiment_type="yes/no",
        sigmoid={"normal": "norm"}.get(curve, curve),
    ).confidence_intervals
    median = np.array(peer["threshold"]["0.95"])
    limits = {"threshold_median": np.exp(median) if logarithmic else median}
    if curve == "normal":
        limits["threshold_sd"] = np.array(peer["width"]["0.95"]) / WIDTH_IN_SDS
    ours, inside = threshold.fit(counts, curve=curve).table().set_index("quantity").value, []
    for quantity, (low, high) in limits.items():
        inside.append(low <= ours[quantity] <= high)
        verdict = "inside" if inside[-1] else "OUTSIDE"
        print(
            f"{name} {curve} {quantity} {ours[quantity]:.4g} {verdict} [{low:.4g}, {high:.4g}]",
            flush=True,
        )
    return inside


def counted(trials, stimulus):
    return trials.groupby(stimulus).response.agg(yes="sum", trials="size").reset_index()


def cases(data):
    gaps = pd.read_csv(data / "gap-detection" / "counts.csv")[["duration", "yes", "trials"]]
    yield from (("gap detection", gaps, curve) for curve in ("weibull", "normal", "logistic"))
    for subject, trials in pd.read_csv(data / "masked-faces" / "trials.csv").groupby("subject"):
        yield subject, counted(trials, "duration"), "weibull"
    signed = pd.read_csv(data / "signed-levels" / "trials.csv").eval(
        "level = phase\nresponse = resp"
    )
    for name, trials in signed.groupby(["participant", "cond"]):
        yield name, counted(trials, "level"), "normal"
    tactile = pd.read_csv(data / "tactile-speed" / "counts.csv")
    tactile = tactile.eval("level = speed\nyes = faster\ntrials = faster + slower")
    for name, counts in tactile.groupby(["subject", "vibration"]):
        yield name, counts[["level", "yes", "trials"]], "normal"


def main():
    warnings.filterwarnings("ignore", module="psignifit")
    inside = [each for case in cases(Path(sys.argv[1])) for each in compare(*case)]
    print(f"{sum(inside)} of {len(inside)} inside")


if __name__ == "__main__":
    main()
