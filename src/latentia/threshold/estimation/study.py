"""A threshold study under the population model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from latentia.arrays import Floats, Mask
from latentia.inference.intervals import Z95
from latentia.inference.population import (
    Formula,
    NormalLikelihood,
    PopulationFit,
    Quantities,
    fit_population,
)
from latentia.inference.population.study import Study
from latentia.inference.priors import LOG, Prior, Priors
from latentia.results import Estimate, Labels, group_name, listed
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation import time_checks, withholding
from latentia.threshold.estimation.evidence import AT_CHANCE, STRONG, evidence
from latentia.threshold.estimation.joint import JointFit
from latentia.threshold.estimation.quantities import OF_TIMES, OF_WIDTH, Questions
from latentia.threshold.model.cells import CellLikelihoods
from latentia.threshold.model.density import Model, parametrised
from latentia.threshold.model.parameters import Assumptions, Parametrisation
from latentia.threshold.model.posterior import Posterior

_MINOR = "lapse_rate", "guess_rate", "reaction_correlation", "overdispersion"


@dataclass(frozen=True, eq=False)
class ThresholdStudy(Study):
    """A study, with what turns its values into curves where it has them."""

    scale: Parametrisation | None = None
    falling: bool = False

    def typical(self, condition: int) -> Posterior:
        """Return the posterior of the typical person in one of `fit.conditions`."""
        assert self.scale is not None
        values = self.fitted.typical_values[condition]
        return Posterior(self.scale, values.reshape(-1, values.shape[-1]), self.falling)

    def sds_between_people(self) -> dict[str, list[float]]:
        """Return `fit.between_sds` of the medians that were estimated, in the user's unit."""
        sds = self.fitted.between_sds * (self.scale.to_users_unit()[1] if self.scale else 1)
        estimated = set(self.fitted.population.dropna(subset="value")["quantity"])
        named = zip(self.fitted.priors, sds.T.tolist(), strict=True)
        return {name: own for name, own in named if name.endswith("_median") and name in estimated}

    def in_users_unit(self, priors: Priors) -> Priors:
        """Convert `fit.priors` or `fit.new_person` from the model's unit."""
        return _converted(priors, *self.scale.to_users_unit()) if self.scale else priors


_NO_STUDY = ThresholdStudy(None, "needs a threshold from two people or conditions")


def fit_study(
    groups: Sequence[tuple[Labels, JointFit]],
    known: Assumptions,
    questions: Questions,
    formula: Formula | None,
    seed: int,
) -> ThresholdStudy:
    """Fit all groups' trials together, unless too few say anything about a threshold."""
    aside = [_set_aside(fit) for _, fit in groups]
    kept = [group for group, out in zip(groups, aside, strict=True) if not out]
    located = np.array([_may_locate(fit) for _, fit in kept], bool)
    if located.sum() < 2:
        return _NO_STUDY
    labels, fits = zip(*kept, strict=True)
    trials = [fit.trusted for fit in fits]
    pooled = Trials.joined(trials)
    if time_checks.mistaken_times(pooled, known) or time_checks.missing_times(pooled):
        trials, pooled = [each.without_times() for each in trials], pooled.without_times()
    overall = evidence(pooled, known)
    if not any(fit.posterior for fit in fits) and (
        withholding.unusable_responses(pooled, known.axis)
        or (overall.rising if known.axis == "duration" else max(overall)) < STRONG
    ):
        return _NO_STUDY

    falling = (
        known.axis != "duration"
        and sum(f.evidence.falling - f.evidence.rising for f in fits) > STRONG
    )
    falls = [
        fit.evidence.falls
        or (falling and fit.evidence.rising < max(fit.evidence.falling, 0) + STRONG)
        for fit in fits
    ]
    scale, priors = parametrised(pooled, known, falling)
    models = [Model(each, scale, priors, down) for each, down in zip(trials, falls, strict=True)]
    informative: dict[str, Mask] = dict.fromkeys(
        ["threshold_median", "lapse_rate", "guess_rate"], located
    )
    informative |= dict.fromkeys(OF_TIMES, located & [each.timed.any() for each in trials])
    for name in *OF_WIDTH, *questions.points:
        informative[name] = located & [not (fit.posterior and _withheld(fit, name)) for fit in fits]

    def draws(values: Floats, cell: int) -> Mapping[str, Floats]:
        return questions.draws(Posterior(scale, values, falls[cell]))

    offset, factor = scale.to_users_unit()
    notices = []
    if names := [group_name(where) for (where, _), out in zip(groups, aside, strict=True) if out]:
        fault = "rise with" if known.axis == "duration" else "depend on"
        notices.append(
            f"The study's model leaves out {listed(names)}: responses do not {fault} the stimulus."
        )

    def fit() -> PopulationFit:
        fitted = fit_population(
            labels,
            CellLikelihoods(models),
            _converted(priors, -offset / factor, 1 / factor),
            formula=formula,
            quantities=Quantities(draws, questions.positive(known.axis), informative, _MINOR),
            seed=seed,
        )
        return replace(fitted, notices=(*fitted.notices, *notices))

    study = ThresholdStudy.of(len(kept), fit)
    return replace(study, scale=scale, falling=falling) if study.fit else study


def fit_summaries(
    groups: Sequence[tuple[Labels, Mapping[str, Estimate]]], formula: Formula | None, seed: int
) -> ThresholdStudy:
    """Fit a study to each group's own estimates, for methods with a constant reaction time.

    Their likelihood is an edge, along which the study's chains cannot move, and the estimates are
    sharp enough to stand for it. One without an interval is taken as exact.
    """
    kept = [group for group in groups if group[1]["threshold_median"].value > 0]
    if len(kept) < 2:
        return _NO_STUDY
    lengths = (n for n in kept[0][1] if n.startswith(("threshold", "reaction")))
    names = [name for name in lengths if any(own[name].value > 0 for _, own in kept)]
    rows = np.array([[own[name][1:4] for name in names] for _, own in kept], float)
    value, low, high = np.log(np.where(rows > 0, rows, np.nan)).transpose(2, 0, 1)
    variances = np.nan_to_num((high - low) / (2 * Z95)) ** 2
    centres = np.nanmedian(value, axis=0)
    priors = Priors(
        {name: Prior(LOG, float(c), 1.5, 4.0, 0.7) for name, c in zip(names, centres, strict=True)}
    )
    fit = partial(
        fit_population,
        [labels for labels, _ in kept],
        NormalLikelihood(value, variances[:, None] * np.eye(len(names))),
        priors,
        formula=formula,
        quantities=Quantities.parameters(
            priors, dict(zip(names, np.isfinite(value).T, strict=True))
        ),
        seed=seed,
    )
    return ThresholdStudy.of(len(kept), fit)


def _set_aside(fit: JointFit) -> bool:
    note = fit.estimates["threshold_median"].note
    return note == withholding.SWAPPED or (
        note == withholding.NO_DEPENDENCE and max(fit.evidence) < AT_CHANCE
    )


def _may_locate(fit: JointFit) -> bool:
    """Whether a group's threshold is not known to lie beyond its trials. The others still count."""
    note = fit.estimates["threshold_median"].note
    return fit.posterior is not None or not ("threshold lies" in note or "window is short" in note)


def _withheld(fit: JointFit, name: str) -> bool:
    return name not in fit.estimates or math.isnan(fit.estimates[name].value)


def _converted(priors: Priors, offset: Floats, factor: Floats) -> Priors:
    """Shift and stretch each prior, rounding away digits that depend on the user's unit."""
    return Priors(
        {
            name: replace(
                prior,
                centre=round(shift + stretch * prior.centre, 8 + max(0, -int(math.log10(stretch)))),
                scale=float(f"{stretch * prior.scale:.8g}"),
                between=float(f"{stretch * prior.between:.8g}"),
            )
            for (name, prior), shift, stretch in zip(
                priors.items(), offset.tolist(), factor.tolist(), strict=True
            )
        }
    )
