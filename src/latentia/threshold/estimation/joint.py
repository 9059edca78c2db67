"""The joint fit of one group: one likelihood over responses and times, or responses alone."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.inference.convergence import Convergence, convergence, worst
from latentia.inference.priors import Priors
from latentia.results import Estimate
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation import time_checks, withholding
from latentia.threshold.estimation.diagnostics import diagnose, noted
from latentia.threshold.estimation.evidence import STRONG, Evidence, evidence
from latentia.threshold.estimation.quantities import OF_TIMES, OF_WIDTH, Questions, fixed
from latentia.threshold.model.density import Model
from latentia.threshold.model.landmarks import Landmarks
from latentia.threshold.model.parameters import MEDIAN, REACTION, Assumptions
from latentia.threshold.model.posterior import Posterior
from latentia.threshold.model.sampling import Chains

# Chains, warm-up steps and kept steps; with times and without.
_EFFORT = {True: (8, 225, 400), False: (4, 150, 500)}
_WANTED, _USABLE = Convergence(r_hat=1.04, ess=200), Convergence(r_hat=1.1, ess=100)
_LONGER_RUNS = 8  # each makes the chains half as long again
_JUDGED = 200  # draws of each chain
_SUMMARISED, _KEPT = 1600, 600  # draws
_KEPT_CHAINS = 4  # more are laid end to end in pairs, so that all groups' draws have one shape


@dataclass(frozen=True, eq=False)
class JointFit:
    """One group's fit.

    Attributes
    ----------
    estimates, checks
        The rows of the default table, and of `diagnostics`.
    trials
        As the fit took them: late responses censored, unusable times dropped.
    trusted
        The same, but keeping times that are merely too few or too vague to be fitted alone.
    posterior, chains, priors
        Unless everything is withheld: the draws, chain after chain; the number of chains; and the
        priors in the user's unit.
    """

    estimates: dict[str, Estimate]
    trials: Trials
    trusted: Trials
    evidence: Evidence
    posterior: Posterior | None = None
    chains: int = 0
    priors: Priors | None = None
    checks: tuple[Estimate, ...] = ()


class _Sample(NamedTuple):
    model: Model
    walk: Floats  # by chain, step and parameter
    convergence: Convergence
    peak: float

    @property
    def converged(self) -> bool:
        return _meets(self.convergence, _USABLE)

    def posterior(self, count: int) -> Posterior:
        """Keep `count` evenly spaced draws, as many from each chain, or all if there are fewer."""
        chains, steps, size = self.walk.shape
        kept = self.walk.take(
            np.linspace(0, steps - 1, min(count // chains, steps)).astype(int), axis=1
        ).reshape(-1, size)
        return Posterior(self.model.scale, kept, self.model.falling, self.model.stray_span)


def fit_joint(
    trials: Trials,
    known: Assumptions,
    questions: Questions = Questions(),  # noqa: B008 (it is frozen)
    seed: int = 0,
    rough: bool = False,
) -> JointFit:
    """Fit one group. If its times are unusable, the threshold comes from its responses alone.

    A `rough` fit has short chains and no checks of fit. Its values are good to a fifth of their
    standard error, which is enough to simulate a method's error.
    """
    names = questions.names(
        known, bool(trials.timed.any()), known.overdispersion and trials.blocked
    )
    # Whatever the stimulus did after the window closed cannot have mattered.
    trials = replace(trials, stimulus=np.minimum(trials.stimulus, trials.window))
    found = evidence(trials, known)
    mistake = time_checks.mistaken_times(trials, known)
    trusted = trials.without_times() if mistake else trials.censored()

    def withheld(reason: str) -> JointFit:
        estimates = {name: Estimate(name, n=trials.size, note=reason) for name in names}
        return JointFit(estimates, trials, trusted, found)

    if reason := withholding.unusable_responses(trials, known.axis):
        return withheld(reason)
    if found.falls and known.axis == "duration":
        return withheld(withholding.SWAPPED)

    time_fault = mistake or time_checks.missing_times(trusted)
    if not time_fault:
        sample = _sample(Model.of(trusted, known), seed, rough)
        few = sample.posterior(200)
        mistake = "" if rough else time_checks.better_explanation(trusted, known, sample.peak)
        if sample.converged:
            growing, shrinking = time_checks.times_follow_duration(trusted, few)
            mistake = mistake or growing
            time_fault = mistake or shrinking or time_checks.unsupported_reaction(few)
        else:
            time_fault = mistake or "the fit to the times did not converge"
        trusted = trials.without_times() if mistake else trusted
    seen = trials.without_times() if time_fault else trusted
    if time_fault:
        sample = _sample(Model.of(seen, known, found.falls), seed, rough)
        if not sample.converged:
            return withheld(
                "the fit did not converge" if max(found) > STRONG else withholding.NO_DEPENDENCE
            )

    posterior = sample.posterior(_SUMMARISED // (1 + 3 * rough))
    estimates = _estimates(seen, posterior, questions, found)
    if math.isnan(estimates["threshold_median"].value):
        return withheld(estimates["threshold_median"].note)
    for name in OF_TIMES if time_fault else ():
        estimates[name] = Estimate(name, n=0, note=time_fault)
    checks = [] if rough else diagnose(seen, posterior.thinned(64))
    sampling = map(Estimate, Convergence._fields, sample.convergence, strict=True)
    return JointFit(
        noted({name: estimates[name] for name in names}, checks),
        seen,
        trusted,
        found,
        sample.posterior(_KEPT),
        min(len(sample.walk), _KEPT_CHAINS),
        sample.model.priors,
        (*checks, *(row._replace(n=sample.walk[..., 0].size) for row in sampling)),
    )


def _sample(model: Model, seed: int, rough: bool) -> _Sample:
    """Run the chains until the medians have converged, or it is clear that they will not."""
    mode, rng = model.mode(), np.random.default_rng(seed)
    model, (count, warm_up, steps) = model.coarsened(mode), _EFFORT[model.scale.timed]
    if rough:
        chains = Chains(model, mode, count // 2, warm_up // 2, rng)
        return _Sample(model, chains.run(steps // 3), _WANTED, mode.density)
    medians = np.flatnonzero(np.isin(model.scale.form.free, [MEDIAN, REACTION]))
    chains = Chains(model, mode, count, warm_up, rng)
    walk = chains.run(steps)
    for longer in range(_LONGER_RUNS + 1):
        length = walk.shape[1]
        reached = worst([convergence(walk[:, :: length // _JUDGED, place]) for place in medians])
        if _meets(reached, _WANTED) or longer == _LONGER_RUNS:
            break
        if _meets(reached, _USABLE):
            walk = np.hstack([walk, chains.run(length // 2)])
        else:  # the proposals fit badly, so what was drawn serves as more warm-up
            chains.adapt(walk)
            walk = chains.run(length + length // 2)
    return _Sample(model, walk, reached, max(mode.density, chains.density.max()))


def _meets(reached: Convergence, wanted: Convergence) -> bool:
    return reached.r_hat <= wanted.r_hat and reached.ess >= wanted.ess


def _estimates(
    trials: Trials, posterior: Posterior, questions: Questions, found: Evidence
) -> dict[str, Estimate]:
    known, draws = posterior.scale.assumptions, questions.draws(posterior)
    ordered = np.sort(list(draws.values()), axis=1)
    places = np.rint(np.array([0.5, 0.025, 0.975]) * (ordered.shape[1] + 1) - 1).astype(int)
    times = int(trials.timed.sum())
    estimates = {
        name: Estimate(name, value, low, high, times if name in OF_TIMES else trials.size)
        for name, (value, low, high) in zip(draws, ordered[:, places].tolist(), strict=True)
    }
    if known.constant_reaction and posterior.scale.timed:
        # The posterior of a constant R is one-sided, and its median falls short of its mean.
        reaction = estimates["reaction_median"]
        mean = np.clip(draws["reaction_median"], reaction.low, None).mean()
        estimates["reaction_median"] = reaction._replace(value=min(float(mean), reaction.high))
    for name, (value, note) in fixed(known).items():
        estimates[name] = Estimate(
            name, value, value, value, times if name in OF_TIMES else trials.size, note
        )

    marks, median = Landmarks.of(trials, known, posterior.falling), estimates["threshold_median"]
    sd, easy = estimates["threshold_sd"], withholding.easy_trials(trials, posterior)
    estimates["threshold_sd"] = sd._replace(note=withholding.assumed_width(easy))
    faults = dict.fromkeys(OF_WIDTH, withholding.unsupported_width(trials, posterior, sd, easy))
    # Times show the threshold below the shortest trial, and stimuli that stay on show all of it.
    reach = marks
    if posterior.scale.timed:
        reach = marks._replace(lowest=1e-9 * marks.lowest, highest=float(trials.stimulus.max()))
    faults |= {
        name: withholding.unlocated(estimates[name], reach, known.axis) for name in questions.points
    }
    bracketed = posterior.scale.timed and trials.stimulus.min() == 0
    tested = reach if bracketed else marks._replace(highest=reach.highest)
    expected = tested
    if prior := known.prior_of("threshold_median"):
        low, high = prior.interval()
        expected = tested._replace(
            lowest=min(low, tested.lowest), highest=max(high, tested.highest)
        )
    fault = withholding.no_dependence(trials, found, known)
    faults["threshold_median"] = fault or withholding.unlocated(median, expected, known.axis)
    if not posterior.scale.timed and withholding.window_is_tight(trials, median.value):
        faults["threshold_median"] = (
            "the response window is short, and without usable times late responses look like noes"
        )
    if not tested.lowest <= median.value <= tested.highest:
        estimates["threshold_median"] = median._replace(note="at the edge of the tested range")
    elif max(found) < 0:
        estimates["threshold_median"] = median._replace(
            note="these trials alone do not show that responses depend on the stimulus"
        )
    for name, fault in faults.items():
        if fault and name in estimates:
            estimates[name] = Estimate(name, n=trials.size, note=fault)
    return estimates
