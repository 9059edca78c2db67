"""The population model of an observer's parameters, from each group's own estimates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Mask
from latentia.inference.intervals import Z95, mean_interval
from latentia.inference.population import (
    Formula,
    PopulationFit,
    Quantities,
    fit_population,
)
from latentia.inference.population.likelihoods import Quadratic
from latentia.inference.population.study import Study
from latentia.inference.priors import LINEAR, LOG, Prior, Priors
from latentia.results import Estimate, Labels, long_table
from latentia.tracking.fitting.fitted_model import Case
from latentia.tracking.observers.parameters import Parameter

_FINEST = 1e-4  # error, as a share of the range; noiseless data would otherwise have none


@dataclass(frozen=True, eq=False)
class SplitNormalLikelihood:
    """Each group's estimates with their correlations, and a standard error on either side.

    Profiles are lopsided: noisy data may rule out a high hazard and hardly any low one. With one
    error for both sides, a condition with noisier data would seem to have a higher hazard.

    Attributes
    ----------
    estimates
        By group and parameter, on the scale of `Parameter.unbounded`.
    errors
        By side (below, then above), group and parameter; infinite where nothing is known.
    inverse_correlations
        By group, and twice by parameter.
    """

    estimates: Floats
    errors: Floats
    inverse_correlations: Floats

    @classmethod
    def of(cls, cases: Sequence[Case], places: list[int]) -> SplitNormalLikelihood:
        """Collect the parameters at these places from fits of one model."""
        free = [cases[0].model.parameters[place] for place in places]
        rows = [[(p, case.fit.estimates[p.name]) for p in free] for case in cases]
        estimates = np.array([[p.unbounded(row.value) for p, row in own] for own in rows])
        errors = np.array([[_errors(*pair) for pair in own] for own in rows]).transpose(2, 0, 1)
        covariances = np.array([case.fit.covariance for case in cases])[:, places][:, :, places]
        sds = np.sqrt(np.einsum("cii->ci", covariances))
        scale = np.where(np.isfinite(errors[0]) & (sds > 0), 1 / np.maximum(sds, 1e-300), 0)
        identity = np.eye(len(places))
        correlations = covariances * scale[:, None] * scale[:, :, None] * (1 - identity) + identity
        return cls(estimates, errors, np.linalg.inv(correlations + 1e-6 * identity))

    def log_likelihoods(
        self, values: Floats, gradients: Floats | None = None, among: Mask | None = None
    ) -> Floats:
        errors = np.where(values < self.estimates, *self.errors)
        distances = (values - self.estimates) / errors
        pulls = np.einsum("cij,kcj->kci", self.inverse_correlations, distances)
        if gradients is not None:
            gradients[...] = -pulls / errors
        return -(distances * pulls).sum(axis=-1) / 2

    def approximation(self) -> tuple[Floats, Quadratic]:
        scale = 1 / self.errors.mean(axis=0)
        precision = self.inverse_correlations * scale[:, None] * scale[:, :, None]
        return self.estimates, Quadratic.about(self.estimates, 0 * self.estimates, precision)


def fit_study(cases: Sequence[Case], formula: Formula | None, seed: int) -> Study:
    """Fit one model's parameters, over the groups that it describes."""
    cases = [case for case in cases if case.fit.beats_mean]
    if cases and not any(parameter.free for parameter in cases[0].model.parameters):
        return Study(None, "the model has no free parameter")
    return Study.of(len(cases), lambda: _population(cases, formula, seed))


def mean_scores(own: pd.DataFrame, conditions: Sequence[Labels]) -> pd.DataFrame:
    """Average errors and likelihoods in each condition. They judge the model, not the person."""
    groups = []
    for condition in conditions:
        rows = own[(own[list(condition)] == dict(condition)).all(axis=1)]
        means = []
        for name, each in rows.groupby("quantity", sort=False):
            each = each.dropna(subset="value")
            people = each.groupby("subject")["value"].mean() if "subject" in each else each["value"]
            ends = (0, math.inf) if name.endswith("mse") else (-math.inf, 0)
            value, low, high = np.clip(mean_interval(people.to_numpy()), *ends)
            means.append(Estimate(name, value, low, high, len(people), "a plain mean"))
        groups.append((condition, means))
    return long_table(groups)


def _population(cases: Sequence[Case], formula: Formula | None, seed: int) -> PopulationFit:
    places = [place for place, p in enumerate(cases[0].model.parameters) if p.free]
    free = [cases[0].model.parameters[place] for place in places]
    likelihood = SplitNormalLikelihood.of(cases, places)
    priors = Priors({p.name: _prior(p) for p in free})

    def reported(values: Floats, cell: int) -> dict[str, Floats]:
        # The likelihood can stray past a limit, such as a lag of 0, that no person can pass.
        return {
            p.name: priors[p.name].link.bounded(values[:, i]).clip(*limits(p))
            for i, p in enumerate(free)
        }

    informative = dict(zip(priors, np.isfinite(likelihood.errors[0]).T, strict=True))
    return fit_population(
        [{key: text for key, text in case.labels.items() if key != "model"} for case in cases],
        likelihood,
        priors,
        formula=formula,
        quantities=Quantities(reported, [p.name for p in free if p.log], informative),
        seed=seed,
    )


def limits(parameter: Parameter) -> tuple[float, float]:
    """Return the values that no person can pass."""
    low = parameter.low if parameter.cannot_pass(upper=False) else -math.inf
    return low, parameter.high if parameter.cannot_pass(upper=True) else math.inf


def _errors(parameter: Parameter, row: Estimate) -> Floats:
    """Return the standard errors below and above an estimate, as its interval implies them."""
    value, low, high = map(parameter.unbounded, (row.value, row.low, row.high))
    errors = np.array([value - low, high - value]) / Z95
    cut = np.array(parameter.reaches_ends(row.low, row.high))
    if cut.all():
        return np.full(2, math.inf)
    # Towards a bound that the interval reaches, the likelihood may never fall at all.
    whole_range = parameter.unbounded(parameter.high) - parameter.unbounded(parameter.low)
    reach = np.where(np.isfinite(limits(parameter)), errors.max(), whole_range)
    return np.where(cut, reach, errors).clip(min=_FINEST * whole_range)


def _prior(parameter: Parameter) -> Prior:
    """Put 95% of the typical value's prior in the range, and let people spread over all of it."""
    low, high = parameter.unbounded(parameter.low), parameter.unbounded(parameter.high)
    link = LOG if parameter.log else LINEAR
    return Prior(link, (low + high) / 2, (high - low) / 4, between=(high - low) / 8)
