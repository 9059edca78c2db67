"""Judging the conclusions of Wang et al.'s section 5, and its closing questions, by the numbers."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from latentia.threshold.simulation.people import TYPICAL_REACTION_SPREAD

_CLEAR = 3  # Monte Carlo errors; there are hundreds of comparisons
_SLOWEST_SLOPE = -0.35  # of log error on log N; -0.5 is the usual rate, and a bias flattens it
_USABLE = 0.1  # relative error, and share withheld, up to which a method counts as applicable
_MEDIANS = {"threshold_median": "the median threshold", "reaction_median": "the reaction time"}

_Verdict = tuple[str, str]


def conclusions(cells: pd.DataFrame, varying: pd.DataFrame) -> pd.DataFrame:
    """Return each conclusion with its verdict and the evidence.

    Parameters
    ----------
    cells
        The summary of the paper's study, by `family` and `sd`.
    varying
        The overall summary of the two-step fit under a random reaction time.
    """
    judged = {
        "The inferred median threshold converges to the true value, whatever the family.": (
            _converges(cells[cells.parameter == "threshold_median"])
        ),
        "The inferred reaction time converges to the true value, whatever the family.": (
            _converges(cells[cells.parameter == "reaction_median"])
        ),
        "The inferred SD converges to a wrong value when the threshold is not Weibull.": (
            _sd_stays_wrong(cells[cells.parameter == "threshold_sd"])
        ),
        "The method is applicable to real data for both medians, but impractical for the SD.": (
            _applicable(cells, varying)
        ),
        "Both errors fall as the threshold's SD is reduced.": _falls_with_sd(cells),
    }
    return pd.DataFrame(
        [(number, claim, *found) for number, (claim, found) in enumerate(judged.items(), 1)],
        columns=["number", "conclusion", "verdict", "evidence"],
    )


def _verdict(exceptions: Sequence[str], cases: int) -> str:
    if not exceptions:
        return "holds"
    return "holds only in part" if len(exceptions) < cases / 2 else "does not hold"


def _listed(introduction: str, exceptions: Sequence[str]) -> str:
    return f" {introduction}: {'; '.join(exceptions)}." if exceptions else ""


def _converges(rows: pd.DataFrame) -> _Verdict:
    slopes, exceptions = [], []
    for (family, sd), curve in rows.groupby(["family", "sd"], sort=False):
        slopes.append(np.polyfit(np.log(curve.trials), np.log(curve.rms_error), 1)[0])
        noise = np.linalg.norm((curve.rms_error_mc_error / curve.rms_error).iloc[[0, -1]])
        margin = _CLEAR * noise / math.log(curve.trials.max() / curve.trials.min())
        rises = curve.rms_error.diff() > _CLEAR * curve.rms_error_mc_error
        if slopes[-1] > _SLOWEST_SLOPE + margin or rises.any():
            exceptions.append(f"{family}, SD {sd:g} (N^{slopes[-1]:.2f})")
    first, last = (rows[rows.trials == n].rms_error for n in rows.trials.agg(["min", "max"]))
    return _verdict(exceptions, len(slopes)), (
        f"The RMS error falls as N^{max(slopes):.2f} to N^{min(slopes):.2f}: from at most "
        f"{first.max():.2g} at N = {rows.trials.min()} to at most {last.max():.2g} at "
        f"N = {rows.trials.max():,}." + _listed("It does not fall steadily for", exceptions)
    )


def _sd_stays_wrong(rows: pd.DataFrame) -> _Verdict:
    biases, exceptions = {}, []
    for (family, sd), curve in rows.groupby(["family", "sd"], sort=False):
        earlier, last = curve.iloc[-3], curve.iloc[-1]
        biases[family, sd] = last.bias / sd
        # A bias that only comes from the small sample would fall to a quarter in two doublings.
        lasting = abs(last.bias) > max(_CLEAR * last.bias_mc_error, abs(earlier.bias) / 2)
        if family != "weibull" and not lasting:
            exceptions.append(f"{family}, SD {sd:g} ({last.bias / sd:+.1%})")
    others = [bias for (family, _), bias in biases.items() if family != "weibull"]
    own = max(abs(bias) for (family, _), bias in biases.items() if family == "weibull")
    return _verdict(exceptions, len(others)), (
        f"At N = {rows.trials.max():,} its bias is {min(others):+.0%} to {max(others):+.0%} in the "
        f"other families, and at most {own:.1%} for the Weibull."
        + _listed("No lasting bias shows for", exceptions)
    )


def _applicable(cells: pd.DataFrame, varying: pd.DataFrame) -> _Verdict:
    sds = cells[(cells.parameter == "threshold_sd") & (cells.trials == cells.trials.max())]
    worst_sd = (sds.bias / sds.sd).abs().max()
    threshold, reaction = (varying[varying.parameter == name].iloc[-1] for name in _MEDIANS)
    failures = [
        name
        for name, row in zip(_MEDIANS.values(), (threshold, reaction), strict=True)
        if not (row.rms_error <= _USABLE and row.withheld <= _USABLE)
    ]
    verdict = f"does not hold for {' or '.join(failures)}" if failures else "holds"
    if not failures and worst_sd <= _USABLE:
        verdict = "holds only in part"
    return verdict, (
        f"The paper simulates a constant reaction time. With one that varies as real ones do (SD "
        f"{TYPICAL_REACTION_SPREAD:.0%} of the median; {reaction.repeats:,} simulated people, "
        f"N = {reaction.trials}), the RMS error of the median threshold is "
        f"{threshold.rms_error:.1%}. The reaction time has no estimate in {reaction.withheld:.0%} "
        f"of runs and is {reaction.rms_error:.0%} off in the rest. The SD is up to "
        f"{worst_sd:.0%} off even with a constant reaction time."
    )


def _falls_with_sd(cells: pd.DataFrame) -> _Verdict:
    pairs, within_noise, exceptions = 0, 0, []
    medians = cells[cells.parameter.isin(_MEDIANS)]
    for (name, family, trials), rows in medians.groupby(["parameter", "family", "trials"]):
        for narrow, wide in pairwise(rows.sort_values("sd").itertuples()):
            pairs += 1
            excess = narrow.rms_error - wide.rms_error
            if excess > _CLEAR * math.hypot(narrow.rms_error_mc_error, wide.rms_error_mc_error):
                exceptions.append(f"{name}, {family}, SD {narrow.sd:g}, N = {trials}")
            elif excess > 0:
                within_noise += 1
    return _verdict(exceptions, pairs), (
        f"The narrower of two neighbouring SDs has the smaller error in "
        f"{pairs - within_noise - len(exceptions)} of {pairs} comparisons."
        + (f" In {within_noise} it is larger, within Monte Carlo error." if within_noise else "")
        + _listed("It has clearly the larger error for", exceptions)
    )


def answers(extended: pd.DataFrame, placed: pd.DataFrame) -> pd.DataFrame:
    """Answer the paper's closing questions at the largest number of trials."""
    most = extended[extended.trials == extended.trials.max()]
    rows = most.set_index(["reaction", "design", "method", "parameter"])

    def change(before: tuple[str, ...], after: tuple[str, ...]) -> str:
        return "; ".join(
            _compared(label, rows.loc[(*before, name)], rows.loc[(*after, name)])
            for name, label in _MEDIANS.items()
        )

    def spread(design: str) -> str:
        low, high = placed[design].quantile([0.05, 0.95])
        return f"{low:.2f} to {high:.2f}"

    size = f"({most.repeats.iloc[0]} simulated people, N = {most.trials.iloc[0]})"
    constant, random = ("constant", "threshold"), ("random", "threshold")
    declared = (*constant, "joint-constant")
    found = {
        "Does a design aimed at both medians place its trials differently?": (
            f"The middle 90% of its durations span {spread('reaction')} times the true median, "
            f"against {spread('threshold')} under the paper's design."
        ),
        "Does that design improve accuracy?": (
            f"With a random reaction time and the joint fit {size}, the RMS error of "
            f"{change((*random, 'joint'), ('random', 'reaction', 'joint'))}. With a constant one, "
            f"that of {change(declared, ('constant', 'reaction', 'joint-constant'))}."
        ),
        "Is inferring both at once better than two steps?": (
            f"With the paper's design and constant reaction time {size}, the RMS error of "
            f"{change((*constant, 'two-step'), declared)}."
        ),
        "What if the reaction time is random?": (
            f"With the paper's design {size}, going from the two-step to the joint fit, the RMS "
            f"error of {change((*random, 'two-step'), (*random, 'joint'))}."
        ),
    }
    return pd.DataFrame(found.items(), columns=["question", "answer"])


def _compared(label: str, before: pd.Series, after: pd.Series) -> str:
    def figure(row: pd.Series) -> str:
        if math.isnan(row.rms_error):
            return "no estimate at all"
        return f"{row.rms_error:.2%}" + (f" ({row.withheld:.0%} withheld)" if row.withheld else "")

    gain = before.rms_error - after.rms_error
    if abs(gain) > 2 * math.hypot(before.rms_error_mc_error, after.rms_error_mc_error):
        return (
            f"{label} {'falls' if gain > 0 else 'rises'} from {figure(before)} to {figure(after)}"
        )
    remark = "" if math.isnan(gain) else ", within Monte Carlo error"
    return f"{label} goes from {figure(before)} to {figure(after)}{remark}"
