"""One group's panel in each figure of the threshold report; None where it has nothing to show."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from latentia.arrays import Floats, Integers
from latentia.inference.intervals import Z95
from latentia.reports.gallery import Mark, Panel
from latentia.reports.style import BLUE, GREY, INK, VERMILION
from latentia.results import group_name
from latentia.threshold.estimation.diagnostics import expected_yeses, stimulus_bins
from latentia.threshold.estimation.two_step import TwoStepFit
from latentia.threshold.model.landmarks import graded
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.result import Group

_Series = list[tuple[Mark, ArrayLike, ArrayLike]]

_MOST_POINTS = 1500

_FIT = Mark("line", "fit", BLUE, 1.5)
_FIT_BAND = Mark("band", "95% band", BLUE, opacity=0.2)
_SHARE = Mark("points", "observed", INK, 4.5)
_MEDIAN = Mark("line", "median threshold", GREY, 1.0)
_YES = Mark("points", "yes", BLUE, 3, opacity=0.8)
_NO = Mark("points", "no", VERMILION, 3.4, "^", opacity=0.8)
_TIME = Mark("points", "response", INK, 2.6, opacity=0.55)
_TIME_BAND = Mark("band", "predicted 10th to 90th percentile", BLUE, opacity=0.2)
_TIME_MIDDLE = Mark("line", "predicted median", BLUE, 1.5)
_TIME_LIMIT = Mark("line", "duration + reaction time", BLUE, 1.5)
_OBSERVED = Mark("band", "observed", GREY, opacity=0.45)
_THRESHOLD = Mark("line", "threshold", BLUE, 1.5), Mark("band", "", BLUE, opacity=0.2)
_REACTION = Mark("line", "reaction time", VERMILION, 1.5), Mark("band", "", VERMILION, opacity=0.2)
_RESPONSE_DRIFT = Mark("line", "responses", BLUE)
_TIME_DRIFT = Mark("line", "times", VERMILION, 2.0)
_CHANCE = Mark("band", "within chance (95%)", GREY, opacity=0.2)


def curve(group: Group, known: Assumptions) -> Panel:
    """The share of yeses against the stimulus, with the fitted curve."""
    trials, fit = group.trials[np.isfinite(group.trials.stimulus)], group.fit
    axis = known.axis
    shown = graded(trials, "log" if axis == "log" else "linear").stimulus
    lowest, highest = (shown.min(), shown.max()) if len(shown) else (1.0, 1.0)
    log_x = axis == "log" or bool(axis == "duration" and highest > 10 * lowest > 0)
    if log_x:
        limits, trials = (lowest / 1.2, highest * 1.2), trials[trials.stimulus > 0]
    else:
        lowest = lowest if axis == "linear" else 0
        margin = 0.04 * (highest - lowest) or 1.0
        limits = lowest - margin, highest + margin
    x = (np.geomspace if log_x else np.linspace)(*limits, 80).clip(
        -np.inf if axis == "linear" else 0
    )
    series: _Series = []
    if isinstance(fit, TwoStepFit):
        series.append((_FIT, x, 1 - np.exp2(-(np.minimum(x / fit.median, 9) ** fit.shape))))
    elif group.posterior is not None:
        window = float(np.sort(trials.window)[len(trials.window) // 2])
        series += _banded((_FIT, _FIT_BAND), x, group.posterior.chance_of_yes(x, window))
    if trials.size:
        _, stimuli, yeses, count = stimulus_bins(trials)
        series.append((_SHARE, stimuli, yeses / count))
    return Panel(_title(group), limits, (-0.04, 1.04), series, log_x)


def sequence(group: Group, known: Assumptions) -> Panel | None:
    """Each trial's stimulus and response, in order."""
    trials = group.trials
    if (trials.count > 1).any():
        return None
    rows = _some(np.arange(trials.size))
    yes, no = rows[trials.yes[rows] == 1], rows[trials.yes[rows] == 0]
    median = group.fit.estimates["threshold_median"].value
    series: _Series = [
        (
            replace(_YES, label="correct") if known.forced_choice else _YES,
            yes + 1,
            trials.stimulus[yes],
        ),
        (replace(_NO, label="wrong") if known.forced_choice else _NO, no + 1, trials.stimulus[no]),
        (_MEDIAN, [0, trials.size], [median, median]),
    ]
    return Panel(_title(group), (0, trials.size + 1), _around(trials.stimulus), series)


def times(group: Group) -> Panel | None:
    """Each response's time against the trial's duration."""
    ended = group.trials.timed & np.isfinite(group.trials.stimulus)
    timed, fit = group.trials[_some(np.flatnonzero(ended))], group.fit
    if not timed.size:
        return None
    ylim = _from_zero(timed.time[timed.time <= 2 * np.quantile(timed.time, 0.95)])
    x = np.linspace(np.quantile(timed.stimulus, 0.03), timed.stimulus.max(), 12)
    series: _Series = []
    if isinstance(fit, TwoStepFit):
        series.append((_TIME_LIMIT, x, x + fit.estimates["reaction_median"].value))
    elif (posterior := group.timed_posterior) is not None:
        moments = np.linspace(0, 1.5 * ylim[1], 90)
        by = posterior.thinned(12).chance_of_yes(np.repeat(x, 90), np.tile(moments, len(x)))
        so_far = by.mean(axis=0).reshape(len(x), -1)
        early, middle, late = np.transpose(
            [np.interp([0.1, 0.5, 0.9], row / row[-1], moments) for row in so_far]
        )
        series += [(_TIME_BAND, x, np.array([early, late])), (_TIME_MIDDLE, x, middle)]
    series.append((_TIME, timed.stimulus, timed.time))
    return Panel(_title(group), _from_zero(timed.stimulus), ylim, series)


def distributions(group: Group) -> Panel | None:
    """The inferred densities of the threshold and the reaction time."""
    posterior, estimates = group.posterior, group.fit.estimates
    if posterior is None or "reaction_median" not in estimates:
        return None
    ends = np.median([posterior.threshold_at(0.002), posterior.threshold_at(0.985)], axis=1)
    x = np.linspace(max(ends[0], 0), ends[1], 70)
    series = _banded(_THRESHOLD, x, posterior.threshold_density(x))
    top, right = np.asarray(series[0][2]).max(), ends[1]
    reaction, spread = estimates["reaction_median"].value, estimates["reaction_sd"].value
    if spread > 0.04 * reaction:
        x = np.linspace(max(reaction - 3 * spread, 0), reaction + 4 * spread, 70)
        series += _banded(_REACTION, x, posterior.reaction_density(x))
        top, right = max(top, 1.7 * np.asarray(series[-1][2]).max()), max(right, x[-1])
    elif not math.isnan(reaction):
        series.append((_REACTION[0], [reaction, reaction], [0, top]))
        right = max(right, reaction)
    return Panel(_title(group), (0, 1.03 * right), (0, 1.05 * top), series)


def predicted_times(group: Group) -> Panel | None:
    """The histogram of response times, with the density that the fit predicts for these trials."""
    posterior, trials = group.timed_posterior, group.seen
    if posterior is None:
        return None
    observed = trials.time[trials.timed]
    early, late = np.quantile(observed, [0.05, 0.95])
    limits = max(early - 0.4 * (late - early), 0), late + 0.6 * (late - early)
    counts, edges = np.histogram(observed, min(int(1.5 * len(observed) ** 0.5), 40), limits)
    heights = counts / len(observed) / np.diff(edges)
    durations = np.quantile(trials.stimulus, np.linspace(0.02, 0.98, 25), method="nearest")
    x, few = np.linspace(*limits, 50), posterior.thinned(40)
    density = few.time_density(np.repeat(durations, 50), np.tile(x, 25))
    density = density.reshape(-1, 25, 50).sum(axis=1) / few.chance_of_yes(durations).sum(1)[:, None]
    outline = np.repeat(heights, 2)
    series: _Series = [(_OBSERVED, np.repeat(edges, 2)[1:-1], np.array([0 * outline, outline]))]
    series += _banded((_FIT, _FIT_BAND), x, density)
    return Panel(_title(group), limits, _from_zero(np.append(heights, density.mean(0))), series)


def drift(group: Group) -> Panel | None:
    """Running means of the residuals, scaled so that chance keeps them within 2."""
    posterior, trials = group.posterior, group.seen
    if posterior is None or (trials.count > 1).any():
        return None
    order = np.arange(1.0, trials.size + 1)
    series: _Series = [
        (_CHANCE, [0, trials.size], [[-Z95, -Z95], [Z95, Z95]]),
        (_RESPONSE_DRIFT, *_running(order, trials.yes - expected_yeses(trials, posterior))),
    ]
    if posterior.scale.timed:
        ranks = posterior.time_ranks(trials[trials.timed])
        series.append((_TIME_DRIFT, *_running(order[trials.timed], ranks - 0.5)))
    top = max(4.0, *(1.05 * np.abs(y).max() for _, _, y in series))
    return Panel(_title(group), (0, trials.size), (-top, top), series)


def _running(order: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    span = max(len(order) // 5, 2)
    starts = _some(np.arange(len(order) - span + 1))
    sums = np.append(0, np.cumsum(residuals))
    scale = math.sqrt(span * np.mean(residuals**2)) or 1.0
    return order[starts + span // 2], (sums[starts + span] - sums[starts]) / scale


def _banded(marks: tuple[Mark, Mark], x: Floats, draws: Floats) -> _Series:
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return [(marks[1], x, np.array([low, high])), (marks[0], x, draws.mean(axis=0))]


def _some(rows: Integers) -> Integers:
    return rows[:: len(rows) // _MOST_POINTS + 1]


def _from_zero(values: Floats) -> tuple[float, float]:
    low, high = values.min(initial=0), values.max(initial=0)
    margin = 0.04 * (high - low) or 1.0
    return low - margin / 2, high + margin


def _around(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    margin = 0.04 * (high - low) or 1.0
    return low - margin, high + margin


def _title(group: Group) -> str:
    return ", ".join(group.labels.values()) if len(group.labels) > 1 else group_name(group.labels)
