"""Robinson's nine response measures (pp. 17-19), for each step."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.arrays import Floats, Integers, Mask
from latentia.errors import require
from latentia.tracking.data.reading import RunParts
from latentia.tracking.data.runs import Runs
from latentia.tracking.sequences.problems import SLACK, START

BAND = 0.05

MEASURES = (
    "detection",
    "no_detection",
    "convergence",
    "no_convergence",
    "initial_convergence",
    "rmse",
    "rmse_converged",
    "mean_error_converged",
    "false_alarm_rate",
)
SHARES = ("no_detection", "no_convergence", "initial_convergence")


def require_band(band: float) -> None:
    """Refuse a criterion for detection and convergence that is not a small probability."""
    require(0.001 <= band < 0.5, "The band is a probability from 0.001 to under 0.5, such as 0.05.")


def true_probability(runs: Runs) -> Floats:
    """Return the probability at each flash, which runs must hold to be scored."""
    assert runs.probability is not None
    return runs.probability


def whole_slider(runs: Runs) -> Floats:
    """Return the estimate after every flash, even where a group has only some of them."""
    return runs.slider if isinstance(runs, RunParts) else runs.estimate


def step_starts(runs: Runs) -> Integers:
    """Return the first row of each step: where a run begins or the probability changes."""
    changed = np.abs(np.diff(true_probability(runs), prepend=START)) > SLACK
    changed[runs.bounds[:-1]] = True
    return np.flatnonzero(changed)


def measure_steps(runs: Runs, band: float = BAND, slider: Floats | None = None) -> pd.DataFrame:
    """Score every step.

    A run's first stretch is a step from 0.5 with the slider at 0.5. A flash without an estimate
    counts towards time but not towards error.

    Parameters
    ----------
    band
        The movement that counts as detection, and the distance that counts as convergence.
    slider
        Every estimate, where `runs` holds only those of one group. Errors then cover the group's
        flashes, and detection and convergence the steps that open with one of them.

    Returns
    -------
    One row a step, with the nine measures (NaN where one does not apply) and: `run`, its index;
    `start`, its first row; `length` (M); `previous` and `probability` (P1 and P2); `slider_before`
    (R0); `watched`, its last flash with an estimate; `scored` and `scored_converged`, the flashes
    in each mean.
    """
    start = step_starts(runs)
    length = np.diff(start, append=len(runs.estimate))
    run = np.searchsorted(runs.bounds, start, side="right") - 1
    opens_run = start == runs.bounds[run]
    probability = true_probability(runs)[start]
    previous = np.where(opens_run, START, np.roll(probability, 1))
    direction = np.sign(probability - previous) * (np.abs(probability - previous) > SLACK)

    def each_flash(of_step: NDArray[np.generic]) -> Floats:
        return np.repeat(of_step, length).astype(float, copy=False)

    def first(happened: Mask) -> Floats:
        return np.fmin.reduceat(np.where(happened, flash, np.nan), start)

    def mean(values: Floats | Mask, among: Mask) -> Floats:
        count = np.add.reduceat(among, start)
        return np.add.reduceat(np.where(among, values, 0), start) / np.where(count, count, np.nan)

    slider = runs.estimate if slider is None else slider
    row = np.arange(len(slider))
    flash = row + 1 - each_flash(start)
    seen, own = ~np.isnan(slider), ~np.isnan(runs.estimate)
    watched = np.maximum.reduceat(flash * seen, start).astype(np.int64)
    last_estimate = np.where(watched > 0, slider[start + watched - 1], np.nan)
    slider_before = np.where(opens_run, START, np.roll(last_estimate, 1))  # R0
    timed = (first(own) == first(seen)) & ~np.isnan(slider_before)

    detection = first(each_flash(direction) * (slider - each_flash(slider_before)) >= band - SLACK)
    error = slider - each_flash(probability)
    inside = np.abs(error) <= band + SLACK
    initial = np.abs(slider_before - probability) <= band + SLACK
    entry = np.where(initial, 0, first(inside))
    settled = own & (flash > each_flash(entry))

    # Across a gap in the estimates, the slider stays where it was last seen in that step.
    last_seen = np.roll(np.maximum.accumulate(row * seen), 1)
    within_step = (flash > 1) & (last_seen > row - flash) & seen[last_seen]
    was_inside = np.where(within_step, inside[last_seen], each_flash(initial) > 0)

    return pd.DataFrame(
        {
            "run": run,
            "start": start,
            "length": length,
            "previous": previous,
            "probability": probability,
            "slider_before": slider_before,
            "watched": watched,
            "scored": np.add.reduceat(own, start),
            "scored_converged": np.add.reduceat(settled, start),
            "detection": np.where(timed, detection, np.nan),
            "no_detection": np.where(timed & (direction != 0), np.isnan(detection), np.nan),
            "convergence": np.where(timed & ~initial, entry, np.nan),
            "no_convergence": np.where(timed, np.isnan(entry), np.nan),
            "initial_convergence": np.where(timed, initial, np.nan),
            "rmse": np.sqrt(mean(error**2, own)),
            "rmse_converged": np.sqrt(mean(error**2, settled)),
            "mean_error_converged": mean(error, settled),
            "false_alarm_rate": mean(was_inside & ~inside, settled),
        }
    )
