"""Whether the responses line up with the outcomes: in time, and in direction."""

from collections.abc import Sequence

import numpy as np

from latentia.arrays import Floats
from latentia.results import Labels, group_name, listed
from latentia.tracking.data.runs import Runs
from latentia.tracking.fitting.folds import Folds
from latentia.tracking.observers.beliefs.built_in import BELIEFS
from latentia.tracking.observers.flashes import Flashes

_LAGS = (-1, 0, 1, 2, 3)  # of the outcomes on which each move is regressed
_CLEAR = 4.0  # standard errors
_SHORTEST_STRETCH = 50  # flashes, for a notice about the slider
_MIRROR_SPANS = (6, 20, 60)  # flashes over which changes of slider and belief are compared


def timing_notices(groups: Sequence[tuple[Labels, Runs, Folds]], declared: str) -> list[str]:
    """Say so if the moves follow another outcome than the declared timing implies."""
    moments = [_move_moments(folds.flashes, folds.before, folds.target) for _, _, folds in groups]
    shift, who = _shift(np.sum(moments, axis=0)), "The slider"
    if not shift:
        shifts = [_shift(each) for each in moments]
        shift = min(shifts) or max(shifts)
        names = [group_name(g[0]) for g, s in zip(groups, shifts, strict=True) if s == shift]
        who = f"For {listed(names)}, the slider"
    if not shift:
        return []
    finding, other = (
        ("moves one outcome late, as if it was recorded before its row's outcome", "before")
        if shift > 0
        else ("moves with an outcome that has not been shown yet", "after")
    )
    remedy = (
        "Check that the columns line up"
        if other == declared
        else f"If it was recorded {other} the outcome, use --estimate-timing {other}"
    )
    return [f"{who} {finding}. It is fitted as declared ({declared}). {remedy}."]


def choice_timing_notices(groups: Sequence[tuple[Labels, Runs, Folds]]) -> list[str]:
    """Say so if choices seem to follow their own row's outcome, which they should precede."""
    moments = np.sum([_choice_moments(folds) for _, _, folds in groups], axis=0)
    if _shift(moments) >= 0:
        return []
    return [
        "The choices follow their own row's outcome more closely than a prediction could. They are "
        "fitted as made before it. If each was made after it, move the column down one row."
    ]


def mirrored_stretch(runs: Runs, folds: Folds) -> str:
    """Describe any stretch where the slider is the mirror image of the evidence (Appendix G)."""
    rows = np.flatnonzero(~np.isnan(runs.estimate))
    if len(rows) < _SHORTEST_STRETCH:
        return ""
    evidence = BELIEFS["geometric"].series(folds.flashes, [0.1])
    # The stretch over which 1 - evidence fits the slider better than the evidence, by the most.
    against = np.r_[0, np.cumsum((runs.estimate[rows] - 0.5) * (0.5 - evidence[rows]))]
    stop = int((against - np.minimum.accumulate(against)).argmax())
    rows = rows[int(against[: stop + 1].argmin()) : stop]
    if len(rows) < _SHORTEST_STRETCH:
        return ""
    # A slider that was merely left on the wrong side does not also move against the evidence.
    both = np.column_stack([np.r_[runs.estimate, 0.5], evidence])
    contrary = any(
        _correlation(both[rows] - both[folds.flashes.rows(span)[rows]])
        < -max(2 * np.sqrt(span / len(rows)), 0.15)  # about three standard errors
        for span in _MIRROR_SPANS
    )
    if not (contrary and _correlation(both[rows]) < -0.5):
        return ""
    return f"from {_place(runs, rows[0])} to {_place(runs, rows[-1])}"


def untouched_runs(labels: Labels, runs: Runs) -> list[str]:
    """Name the runs in which the slider stays put, if it moves in others."""
    ranges = np.fmax.reduceat(runs.estimate, runs.bounds[:-1])
    ranges -= np.fmin.reduceat(runs.estimate, runs.bounds[:-1])
    untouched = (ranges == 0) & (np.diff(runs.bounds) >= _SHORTEST_STRETCH) & (ranges > 0).any()
    return [group_name({**labels, **runs.labels[run]}) for run in np.flatnonzero(untouched)]


def _move_moments(flashes: Flashes, before: Floats, after: Floats) -> Floats:
    """Return the cross-products of nearby outcomes, older ones, the response, 1 and the move."""
    outcome = np.r_[flashes.outcome, np.nan]
    nearby = [outcome[flashes.rows(lag)] for lag in _LAGS]
    nearby[0][flashes.bounds[1:] - 1] = np.nan
    # Without these, the coming outcome would stand in for the older ones that a slow person uses.
    older = [
        flashes.delayed(BELIEFS["geometric"].series(flashes, [rate]), _LAGS[-1] + 1)
        for rate in (0.1, 0.02)
    ]
    columns = np.array([*nearby, *older, before, np.ones(len(before)), after - before])
    columns = columns.compress(~np.isnan(columns.sum(axis=0)), axis=1)
    return np.inner(columns, columns)


def _choice_moments(folds: Folds) -> Floats:
    """Return `_move_moments` for choices, taking each as the response to the previous row."""
    following = np.roll(folds.target, -1)
    following[folds.flashes.bounds[1:] - 1] = np.nan
    return _move_moments(folds.flashes, folds.target, following)


def _shift(moments: Floats) -> int:
    """Return 1 if moves start one outcome late, -1 if one early, and otherwise 0."""
    count, ones = moments[-2, -2], moments[0, -2]
    if min(ones, count - ones) < 15:
        return 0
    inverse = np.linalg.pinv(moments[:-1, :-1])
    slopes = np.dot(inverse, moments[:-1, -1])
    variance = max(moments[-1, -1] - slopes @ moments[:-1, -1], 0) / (count - len(slopes))
    margin = _CLEAR * np.sqrt(variance * abs(inverse.diagonal()[1])) + 1e-9
    coming, current, last = slopes[:3] * np.sign(slopes[:3].sum())  # a mirror image counts too
    if coming > max(margin, current / 2, last / 2):
        return -1
    return int(last - current > margin and current < last / 4)


def _correlation(pairs: Floats) -> float:
    pairs = pairs[~np.isnan(pairs).any(axis=1)]
    if len(pairs) < 3 or pairs.std(axis=0).min() < 1e-9:
        return 0.0
    return float(np.cov(pairs.T, ddof=0).flat[1] / pairs.std(axis=0).prod())


def _place(runs: Runs, row: int) -> str:
    run = int(np.searchsorted(runs.bounds, row, side="right")) - 1
    where = f" of {group_name(runs.labels[run])}" if runs.labels[run] else ""
    return f"flash {row - runs.bounds[run] + 1}{where}"
