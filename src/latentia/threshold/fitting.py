"""Fitting every person in a table of trials."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from latentia.errors import DataError, require, require_choice, require_seed
from latentia.inference.parallel import parallel_map
from latentia.inference.population.study import parse_effects
from latentia.results import Estimate, Labels
from latentia.tables import Dataset, ReadOptions, Source
from latentia.threshold.data.reading import read_trials
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation import sensitivity
from latentia.threshold.estimation.evidence import evidence, level_off_at_a_half
from latentia.threshold.estimation.joint import JointFit, fit_joint
from latentia.threshold.estimation.quantities import Questions
from latentia.threshold.estimation.two_step import TwoStepFit
from latentia.threshold.estimation.two_step_checks import checked_two_step
from latentia.threshold.model.curves import CURVES
from latentia.threshold.model.parameters import Assumptions, guess_rate_of
from latentia.threshold.model.priors import GivenPrior, given_priors
from latentia.threshold.result import Group, ThresholdFit

METHODS = ("joint", "two-step")


def fit(
    trials: Source,
    *,
    method: str = "joint",
    reaction: str = "random",
    curve: str | None = None,
    axis: str | None = None,
    alternatives: int | None = None,
    guess_rate: float | None = None,
    lapse_rate: float | None = None,
    prior: GivenPrior | None = None,
    effects: str | None = None,
    percentiles: Sequence[float] = (),
    correct: Sequence[float] = (),
    standard: float | None = None,
    window: float | None = None,
    lag: float = 0.0,
    persistence: float = 0.0,
    ignore_times: bool = False,
    overdispersion: bool = True,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> ThresholdFit:
    """Estimate each person's threshold and hidden reaction time, and compare conditions.

    Parameters
    ----------
    trials
        A DataFrame, a path or several, with `duration` or `level`, and `response` (or the counts
        `yes` and `trials`). Durations may come with `time`, from stimulus onset.
    method
        `joint`, or `two-step` for equations 17 to 26 of Wang et al. 2022.
    reaction
        `random`, or `constant` where the reaction time is known not to vary.
    curve
        The threshold's distribution: `flexible`, `weibull`, `lognormal`, `normal` or `logistic`.
        The default is `flexible` with times, `normal` for yes/no on a linear axis, else `weibull`.
    axis
        Of levels: `linear` (the default, also for decibels) or `log`, on which 0 is a catch trial.
        Durations given an axis are fitted as levels.
    alternatives
        The number of choices in a forced-choice task, whose responses are then correct or not.
        1 declares a yes/no task.
    guess_rate, lapse_rate
        Fix the share of yeses without a stimulus, or of noes to any. By default both are estimated.
    prior
        Replaces default priors: the 95% range by parameter, as `{"threshold_median": (-26, -14)}`,
        or what `population_prior()` of a pilot's fit returns.
    effects
        The study's fixed effects, as `"light * group + age"`; by default `by`, fully crossed.
    percentiles
        Also report the threshold at these percentiles, as `threshold_p75` and so on.
    correct
        Also report where these percentages of responses are yes or correct, lapses and guesses
        included, as `threshold_at_75` and so on.
    standard
        The level of the standard stimulus, for `weber_fraction`.
    window
        When waiting for a response ended, for rows that do not say.
    lag
        The display's and keyboard's known delay, which is taken off every time.
    persistence
        How long evidence goes on arriving after a stimulus ends. It is added to every duration,
        and so moves from the reaction time to the threshold.
    ignore_times
        Fit the responses alone, as when the times are not detection times.
    overdispersion
        Let blocks of counts scatter more than a binomial does.
    seed
        Of the samplers that explore the posterior.
    **reading
        How to read the table, as on the command line: `column`, `yes`, `by` and so on.
    """
    require_choice("method", method, METHODS)
    require_choice("reaction", reaction, ["random", "constant"])
    require_choice("curve", curve or "flexible", CURVES)
    require_choice("axis", axis or "linear", ["linear", "log"])
    require(window is None or window > 0, "window must be above 0.")
    for name, delay in ("lag", lag), ("persistence", persistence):
        require(0 <= delay < math.inf, f"{name} must be 0 or more, in the unit of the durations.")
    require_seed(seed)
    questions = Questions.checked(percentiles, correct, standard)
    guessing = guess_rate_of(alternatives, guess_rate, lapse_rate)
    formula = parse_effects(effects, reading)

    dataset = read_trials(trials, **reading)
    require(
        not (lag and dataset.lag),
        f"This export already has a lag of {dataset.lag:g} s taken off its times. Leave lag out.",
    )
    if dataset.choice_axis:
        axis = axis or dataset.choice_axis
        if alternatives is None and guess_rate is None:
            alternatives, guessing = 2, guess_rate_of(2, None, lapse_rate)
    known = Assumptions(curve, reaction == "constant", guessing, lapse_rate, overdispersion)
    known = replace(known, axis=_axis(dataset, axis, known), alternatives=alternatives)
    known = replace(known, prior=given_priors(prior, known))
    timing = {"window": window, "lag": lag, "persistence": persistence}
    _require_suited(method, known, questions, timing)
    if alternatives is None and guess_rate is None and method == "joint":
        _ask_about_alternatives(dataset, known.axis)
    notices = dataset.notices + _notices(dataset, known, axis)

    def fitted(group: tuple[Labels, Trials]) -> Group:
        labels, rows = group
        if known.axis == "duration":
            rows = _retimed(
                rows.without_times() if ignore_times else rows, window, lag, persistence
            )
        else:
            rows = replace(rows.without_times(), window=np.full(len(rows.time), np.inf))
        return Group(labels, rows, _fit_group(rows, method, known, questions, seed))

    options: dict[str, Any] = {
        "method": method,
        "reaction": reaction,
        "curve": curve,
        "axis": None if known.axis == "duration" else known.axis,
        "alternatives": alternatives,
        "guess_rate": guess_rate,
        "lapse_rate": lapse_rate,
        "prior": known.prior and {name: p.interval() for name, p in known.prior.items()},
        "effects": effects,
        **vars(questions),
        "overdispersion": overdispersion,
    }
    costly = any(trials.timed.any() or trials.blocked for _, trials in dataset.groups)
    return ThresholdFit(
        groups=tuple(parallel_map(fitted, dataset.groups, "Fitting", threads=costly)),
        assumptions=known,
        questions=questions,
        formula=formula and formula.among(dataset.groups[0][0]),
        stimulus=dataset.columns.get("level") or dataset.columns.get("duration", "duration"),
        unit=dataset.unit,
        settings={**options, **timing, "ignore_times": ignore_times, **dataset.settings},
        seed=seed,
        notices=notices,
        sources=dataset.sources,
    )


def _fit_group(
    trials: Trials, method: str, known: Assumptions, questions: Questions, seed: int
) -> JointFit | TwoStepFit:
    if method == "two-step":
        return checked_two_step(trials)
    fitted = fit_joint(trials, known, questions, seed)
    if known.axis == "duration" or known.forced_choice or not sensitivity.has_catch_trials(trials):
        return fitted
    detection: dict[str, Estimate] = {row.quantity: row for row in sensitivity.overall(trials)}
    return replace(fitted, estimates=fitted.estimates | detection)


def _retimed(trials: Trials, window: float | None, lag: float, persistence: float) -> Trials:
    closes = np.where(np.isinf(trials.window), window or np.inf, trials.window)
    require(lag < closes.min(), "lag must be shorter than the response window.")
    felt = trials.stimulus + persistence * (trials.stimulus > 0)
    return replace(trials, stimulus=felt, time=trials.time - lag, window=closes - lag)


def _axis(dataset: Dataset[Trials], given: str | None, known: Assumptions) -> str:
    axis = given or ("linear" if "level" in dataset.columns else "duration")
    groups = [trials for _, trials in dataset.groups]
    if axis == "duration":
        # Single responses that fall are more likely miscoded, which their note then says.
        if not (groups[0].blocked and all(evidence(trials, known).falls for trials in groups)):
            return axis
        axis = "linear" if known.curve in ("normal", "logistic") else "log"
    if any(np.isinf(trials.stimulus).any() for trials in groups):
        raise DataError("A stimulus that stays on has no place on a level axis. Leave --axis out.")
    if axis == "log" and (lowest := min(trials.stimulus.min() for trials in groups)) < 0:
        raise DataError(
            f"--axis log takes levels of 0 or more, and one is {lowest:g}. Levels that are "
            "logarithms already, as decibels are, belong on the default linear axis."
        )
    return axis


def _require_suited(
    method: str, known: Assumptions, questions: Questions, timing: dict[str, float | None]
) -> None:
    extras = questions != Questions() or known.guess_rate or known.lapse_rate or known.prior
    require(
        method == "joint" or not (extras or known.curve not in (None, "weibull")),
        "The two-step method has a Weibull curve, and no priors, further points of the curve, "
        "guesses or lapses. Use --method joint for those.",
    )
    if known.axis != "duration":
        given = [f"--{name}" for name, value in timing.items() if value]
        given += ["--method two-step"] * (method != "joint") + [
            "--reaction"
        ] * known.constant_reaction
        require(not given, f"{' and '.join(given)} is for durations, not levels. Leave it out.")
        require(
            known.curve != "lognormal" or known.axis == "log",
            "A log-normal curve needs --axis log.",
        )


def _ask_about_alternatives(dataset: Dataset[Trials], axis: str) -> None:
    """Fitted as yes/no, forced choice gives a threshold far too low."""
    column = "".join(dataset.columns.get(role, "") for role in ("response", "yes", "proportion"))
    word = "".join(filter(str.isalpha, column.casefold()))
    if word.endswith(("correct", "accuracy")):
        sign = f"The column {column!r} suggests forced choice"
    elif level_off_at_a_half([trials for _, trials in dataset.groups], axis):
        sign = "The responses level off near one half, as in a choice of two"
    else:
        return
    raise DataError(
        f"{sign}. Say how many alternatives there were, as with --alternatives 2. For a yes/no "
        "task, give --alternatives 1."
    )


def _notices(
    dataset: Dataset[Trials], known: Assumptions, given_axis: str | None
) -> tuple[str, ...]:
    if known.axis == "duration" or "level" in dataset.columns:
        return ()
    if given_axis is None:
        return ("The counts fall with duration, so they are fitted as a falling curve of levels.",)
    timed = any(trials.timed.any() for _, trials in dataset.groups)
    return ("Durations are fitted as levels, so the response times are ignored.",) * timed
