"""Fitting every person in a table of trials."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from latentia.errors import require, require_choice, require_seed
from latentia.inference.parallel import parallel_map
from latentia.results import Estimate, Labels
from latentia.tables import ReadOptions, Source
from latentia.threshold.data.reading import read_trials
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation import withholding
from latentia.threshold.estimation.joint import JointFit, fit_joint
from latentia.threshold.estimation.two_step import TwoStepFit, fit_two_step
from latentia.threshold.model.curves import CURVES
from latentia.threshold.model.density import Assumptions
from latentia.threshold.model.families import PAPER_SHAPE
from latentia.threshold.result import Group, ThresholdFit

METHODS = ("joint", "two-step")


def fit(
    trials: Source,
    *,
    method: str = "joint",
    reaction: str = "random",
    curve: str | None = None,
    guess_rate: float | None = None,
    lapse_rate: float | None = None,
    percentiles: Sequence[float] = (),
    window: float | None = None,
    lag: float = 0.0,
    ignore_times: bool = False,
    overdispersion: bool = True,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> ThresholdFit:
    """Estimate each person's threshold and hidden reaction time.

    Parameters
    ----------
    trials
        A DataFrame, a path or several, with `duration` and `response` (or the counts `yes` and
        `trials`), and `time` from stimulus onset where it was measured.
    method
        `joint`, or `two-step` for equations 17 to 26 of Wang et al. 2022.
    reaction
        `random`, or `constant` where the reaction time is known not to vary.
    curve
        The threshold's distribution: `flexible` (the default with times), `weibull` (the default
        without), `lognormal`, `normal` or `logistic`.
    guess_rate, lapse_rate
        Fix the share of yeses without a stimulus, or of noes to any. By default both are estimated.
    percentiles
        Also report the threshold at these percentiles, as `threshold_p75` and so on.
    window
        When waiting for a response ended, for rows that do not say.
    lag
        The display's and keyboard's known delay, which is taken off every time.
    ignore_times
        Fit the responses alone, as when the times are not detection times.
    overdispersion
        Let blocks of counts scatter more than a binomial does.
    seed
        Of the sampler that explores the posterior.
    **reading
        How to read the table, as on the command line: `column`, `yes`, `by` and so on.
    """
    require_choice("method", method, METHODS)
    require_choice("reaction", reaction, ["random", "constant"])
    require_choice("curve", curve or "flexible", CURVES)
    rates = guess_rate or 0.0, lapse_rate or 0.0
    require(
        0 <= rates[0] < 0.9 and 0 <= rates[1] < 0.5 and sum(rates) < 0.9,
        "guess_rate and lapse_rate are shares of trials, such as 0.5 and 0.02.",
    )
    percentiles = tuple(dict.fromkeys(np.atleast_1d(percentiles).astype(float).tolist()))
    require(all(1 <= p <= 99 for p in percentiles), "Percentiles run from 1 to 99, such as 75.")
    require(window is None or window > 0, "window must be above 0.")
    require(0 <= lag < math.inf, "lag must be 0 or more, in the unit of the durations.")
    require_seed(seed)
    require(
        method == "joint" or not (percentiles or any(rates) or curve not in (None, "weibull")),
        "The two-step method has a Weibull curve and no percentiles, guesses or lapses. "
        "Use --method joint for those.",
    )
    options: dict[str, Any] = {
        "method": method,
        "reaction": reaction,
        "curve": curve,
        "guess_rate": guess_rate,
        "lapse_rate": lapse_rate,
        "percentiles": percentiles,
        "overdispersion": overdispersion,
    }
    dataset = read_trials(trials, **reading)
    require(
        not (lag and dataset.lag),
        f"This export already has a lag of {dataset.lag:g} s taken off its times. Leave lag out.",
    )

    def fitted(group: tuple[Labels, Trials]) -> Group:
        labels, rows = group
        closes = np.where(np.isinf(rows.window), window or np.inf, rows.window)
        require(lag < closes.min(), "lag must be shorter than the response window.")
        times = rows.time - (np.nan if ignore_times else lag)
        rows = replace(rows, time=times, window=closes - lag)
        return Group(labels, rows, fit_trials(rows, seed=seed, **options))

    timing = {"window": window, "lag": lag, "ignore_times": ignore_times}
    return ThresholdFit(
        groups=tuple(parallel_map(fitted, dataset.groups, "Fitting")),
        unit=dataset.unit,
        settings={**options, **timing, **dataset.settings},
        seed=seed,
        notices=dataset.notices,
        sources=dataset.sources,
    )


def fit_trials(
    trials: Trials,
    method: str = "joint",
    reaction: str = "random",
    *,
    curve: str | None = None,
    guess_rate: float | None = None,
    lapse_rate: float | None = None,
    percentiles: Sequence[float] = (),
    overdispersion: bool = True,
    seed: int = 0,
) -> JointFit | TwoStepFit:
    """Fit one group, with options that `fit` describes and checks."""
    if method == "two-step":
        return _supported_two_step(trials)
    assumptions = Assumptions(
        curve or "flexible", reaction == "constant", guess_rate, lapse_rate, overdispersion
    )
    return fit_joint(trials, assumptions, curve or "weibull", percentiles, seed)


def _supported_two_step(trials: Trials) -> TwoStepFit:
    """Apply the paper's method, but withhold what the joint fit would on sight of the data."""
    fitted = fit_two_step(trials)
    doubted = list(fitted.estimates)
    fault = withholding.unusable_responses(trials)
    if not fault and trials.timed.any():
        fault, doubted = withholding.unusable_times(trials, None), doubted[1:]
    if not fault:
        return fitted
    withheld = {name: Estimate(name, n=fitted.estimates[name].n, note=fault) for name in doubted}
    estimates = fitted.estimates | withheld
    return TwoStepFit(estimates, estimates["threshold_median"].value, PAPER_SHAPE)
