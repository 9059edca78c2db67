"""The joint fit of one group: one likelihood over responses and times, or responses alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from latentia.arrays import Floats
from latentia.results import Estimate, rounded
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation import withholding
from latentia.threshold.model.density import Assumptions, Model
from latentia.threshold.model.posterior import Posterior
from latentia.threshold.model.sampling import draw, find_mode

QUANTITIES = (
    "threshold_median",
    "threshold_sd",
    "reaction_median",
    "reaction_sd",
    "lapse_rate",
    "guess_rate",
)

_EFFORT = {True: (48, 216), False: (128, 54)}  # chains and steps, with times and without
_AGREEING = 1.3  # R-hat; the chains are short, so even well-mixed ones give 1.05
_EDGE_MARGIN = 1.15
# Real reaction times are lumpier than the model's, so their median strays from that of the best
# smooth shape by about this many of their SDs. The interval allows for it.
_SHAPE_ERROR = 0.07


@dataclass(frozen=True, eq=False)
class JointFit:
    """The estimates by name and, unless all are withheld, the posterior and the trials it saw."""

    estimates: dict[str, Estimate]
    posterior: Posterior | None
    trials: Trials


def percentile_name(percentile: float) -> str:
    """Name the threshold at a percentile, such as `threshold_p75`."""
    return f"threshold_p{percentile:g}"


def fit_joint(
    trials: Trials,
    assumptions: Assumptions,
    curve_without_times: str = "weibull",
    percentiles: Sequence[float] = (),
    seed: int = 0,
) -> JointFit:
    """Fit one group. If its times are unusable, the threshold comes from its responses alone."""

    def withheld(reason: str) -> JointFit:
        names = [*QUANTITIES, *map(percentile_name, percentiles)]
        return JointFit({q: Estimate(q, n=trials.size, note=reason) for q in names}, None, trials)

    # Whatever the stimulus did after the window closed cannot have mattered.
    trials = replace(trials, stimulus=np.minimum(trials.stimulus, trials.window))
    if reason := withholding.unusable_responses(trials):
        return withheld(reason)
    posterior = None
    time_fault = withholding.unusable_times(trials, assumptions.guess_rate)
    if not time_fault:
        censored = _censored(trials)
        posterior, time_fault = _fit_with_times(censored, assumptions, seed)
    if posterior is None:
        trials = replace(trials, time=np.full(len(trials.time), np.nan))
        posterior, _ = _sample(Model(trials, replace(assumptions, curve=curve_without_times)), seed)
        if posterior is None:
            return withheld("the fit did not converge")
    else:
        trials = censored

    estimates = _estimates(trials, posterior, time_fault, percentiles)
    if np.isnan(estimates["threshold_median"].value):
        return withheld(estimates["threshold_median"].note)
    return JointFit(estimates, posterior.thinned(200), trials)


def _censored(trials: Trials) -> Trials:
    """Count a response after the window as missed, as it is on the trials where none was kept."""
    late = trials.time > trials.window
    return replace(
        trials, yes=np.where(late, 0, trials.yes), time=np.where(late, np.nan, trials.time)
    )


def _fit_with_times(
    trials: Trials, assumptions: Assumptions, seed: int
) -> tuple[Posterior | None, str]:
    if trials.timed.sum() < withholding.FEWEST_TIMES:
        return None, "the times lie beyond the response window. Is it in the same unit?"
    posterior, peak = _sample(Model(trials, assumptions), seed)
    if fault := withholding.better_explanation(trials, assumptions, peak):
        return None, fault
    if posterior is None:
        return None, "the fit to the times did not converge"
    fault = withholding.misfitting_times(trials, posterior)
    return (None if fault else posterior), fault


def _sample(model: Model, seed: int) -> tuple[Posterior | None, float]:
    """Return the posterior, unless the chains disagree, and the highest log density found."""
    mode = find_mode(model)
    chains, steps = _EFFORT[model.timed]
    for patience in 1, 5:
        sample = draw(model, mode, chains, steps * patience, np.random.default_rng(seed))
        if sample.disagreement < _AGREEING:
            kept = sample.scores[:: len(sample.scores) // 2000 | 1]
            return Posterior(model, model.draws(kept)), sample.peak
    return None, sample.peak


def _estimates(
    trials: Trials, posterior: Posterior, time_fault: str, percentiles: Sequence[float]
) -> dict[str, Estimate]:
    values, known = posterior.quantities(), posterior.model.assumptions
    size, times = trials.size, int(trials.timed.sum())
    shown = trials.stimulus[trials.stimulus > 0]
    tested = f"the tested range, {rounded(shown.min())} to {rounded(shown.max())}"

    def within_range(name: str, draws: Floats, floor: float) -> Estimate:
        estimate = _summary(name, draws, size)
        if floor <= estimate.value <= shown.max():
            return estimate
        # An adaptive run may close in from one side and never quite reach the threshold.
        close = floor / _EDGE_MARGIN <= estimate.value <= shown.max() * _EDGE_MARGIN
        if close and np.mean((floor <= draws) & (draws <= shown.max())) > 0.1:
            return estimate._replace(note=f"at the edge of {tested}")
        side = "below" if estimate.value < floor else "above"
        return Estimate(name, n=size, note=f"the threshold lies {side} {tested}")

    median = within_range("threshold_median", values["threshold_median"], shown.min())
    if not posterior.model.timed and withholding.window_is_tight(trials, median.value):
        note = (
            "the response window is short, and without usable times late responses look like noes"
        )
        median = Estimate(median.quantity, n=size, note=note)
    sd = _summary("threshold_sd", values["threshold_sd"], size)
    if fault := withholding.unusable_sd(trials, posterior, sd):
        sd = Estimate(sd.quantity, n=size, note=fault)
    estimates = [median, sd]

    if not time_fault:
        lumps = np.random.default_rng(0).normal(0, _SHAPE_ERROR, len(values["reaction_sd"]))
        values["reaction_median"] += lumps * values["reaction_sd"]
    for name in "reaction_median", "reaction_sd":
        if time_fault:
            estimates.append(Estimate(name, n=times, note=time_fault))
        elif name == "reaction_sd" and known.constant_reaction:
            estimates.append(Estimate(name, 0.0, 0.0, 0.0, times, "declared constant"))
        else:
            # The posterior of a constant R is one-sided, and its median falls short of its mean.
            estimates.append(_summary(name, values[name], times, mean=known.constant_reaction))
    for name, fixed in ("lapse_rate", known.lapse_rate), ("guess_rate", known.guess_rate):
        if fixed is None:
            estimates.append(_summary(name, values[name], size))
        else:
            estimates.append(Estimate(name, fixed, fixed, fixed, size, "fixed"))
    if posterior.model.blocked:
        estimates.append(_summary("overdispersion", values["overdispersion"], size))
    # Times show the threshold below the shortest trial; responses alone do not.
    floor = 0 if posterior.model.timed else shown.min()
    estimates += [
        within_range(percentile_name(p), posterior.threshold_at(p / 100), floor)
        for p in percentiles
    ]
    return {estimate.quantity: estimate for estimate in estimates}


def _summary(name: str, draws: Floats, n: int, mean: bool = False) -> Estimate:
    value, low, high = np.quantile(draws, [0.5, 0.025, 0.975]).tolist()
    if mean:
        value = float(np.clip(draws, low, None).mean().clip(low, high))
    return Estimate(name, value, low, high, n)
