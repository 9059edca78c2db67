"""The population model of the scores, from each group's own values and number of steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from latentia.arrays import Floats, Mask
from latentia.inference.intervals import Z95
from latentia.inference.population import Formula, PopulationFit, Quantities, fit_population
from latentia.inference.population.likelihoods import Quadratic
from latentia.inference.population.study import Study
from latentia.inference.priors import LINEAR, LOG, LOGIT, Prior, Priors
from latentia.results import Labels
from latentia.tracking.scoring.step_measures import SHARES

_WAIT = Prior(LOG, math.log(8), 1.5, between=0.5)
_SHARE = Prior(LOGIT, -1.5, 2.5, between=0.8)
_ERROR = Prior(LOG, math.log(0.15), 1.5, between=0.4)
_PRIORS = {
    "detection": _WAIT,
    "no_detection": _SHARE,
    "convergence": _WAIT,
    "no_convergence": _SHARE,
    "initial_convergence": _SHARE,
    "rmse": _ERROR,
    "rmse_converged": _ERROR,
    "mean_error_converged": Prior(LINEAR, 0, 0.1, between=0.03),
    "false_alarm_rate": _SHARE,
    "detection_restricted_mean": _WAIT,
    "convergence_restricted_mean": _WAIT,
    "overall_rmse": _ERROR,
    "ideal_rmse": _ERROR,
    "efficiency": Prior(LOG, math.log(0.6), 1.5, between=0.5),
}

# A few steps can agree by chance, so each variance is mixed with this many steps of the pooled one.
_BORROWED_STEPS = 4
_LEAST_VARIANCE = 1e-4  # of one step, on a link's scale


@dataclass(frozen=True, eq=False)
class ScoreLikelihood:
    """Each measure's own likelihood: binomial for a share, and otherwise normal on its link.

    A share of 0 is common, and has no normal approximation. Measures are taken one by one, since
    a few dozen steps cannot tell the covariances among so many.

    Attributes
    ----------
    values, weights
        By group and measure: a share with its effective count, or else an estimate with its
        precision. A weight of 0 stands for no value.
    """

    values: Floats
    weights: Floats
    binomial: Mask

    def log_likelihoods(
        self, values: Floats, gradients: Floats | None = None, among: Mask | None = None
    ) -> Floats:
        residuals, odds = self.values - values, values[..., self.binomial]
        terms = -(residuals**2) / 2
        terms[..., self.binomial] = self.values[:, self.binomial] * odds - np.logaddexp(0, odds)
        if gradients is not None:
            residuals[..., self.binomial] = self.values[:, self.binomial] - expit(odds)
            gradients[...] = self.weights * residuals
        return (self.weights * terms).sum(axis=-1)

    def approximation(self) -> tuple[Floats, Quadratic]:
        typical = (self.weights * self.values).sum(axis=0) / self.weights.sum(axis=0)
        start, precision = np.where(self.weights > 0, self.values, typical), self.weights.copy()
        counts = self.weights[:, self.binomial]
        shares = (start[:, self.binomial] * counts + 0.5) / (counts + 1)
        start[:, self.binomial] = logit(shares)
        precision[:, self.binomial] *= shares * (1 - shares)
        matrices = precision[:, None] * np.eye(len(self.binomial))
        return start, Quadratic.about(start, np.zeros_like(start), matrices)


def fit_study(
    labels: Sequence[Labels], own: pd.DataFrame, formula: Formula | None, seed: int
) -> Study:
    """Fit the measures in `own`, a long table whose `group` numbers the `labels`."""
    evidence = {
        name: _evidence(name, rows.set_index("group").reindex(range(len(labels))))
        for name, rows in own.groupby("quantity", sort=False)
    }
    evidence = {name: pair for name, pair in evidence.items() if pair[1].any()}
    if not evidence:
        return Study(None, "no step could be scored")
    values, weights = np.array(list(evidence.values())).transpose(1, 2, 0)
    kept = weights.any(axis=1)
    priors = Priors({name: _PRIORS[name] for name in evidence})

    def fit() -> PopulationFit:
        binomial = np.array([prior.link == LOGIT for prior in priors.values()])
        informative = dict(zip(priors, weights[kept].T > 0, strict=True))
        return fit_population(
            list(compress(labels, kept)),
            ScoreLikelihood(values[kept], weights[kept], binomial),
            priors,
            formula=formula,
            quantities=Quantities.parameters(priors, informative),
            seed=seed,
        )

    return Study.of(int(kept.sum()), fit)


def _evidence(name: str, rows: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return each group's value and weight for `ScoreLikelihood`, as its interval implies them."""
    value, low, high, count = rows[["value", "low", "high", "n"]].to_numpy(float).T
    link = _PRIORS[name].link
    with np.errstate(divide="ignore", invalid="ignore"):
        if name in SHARES:  # Wilson's interval, solved for its count
            end = np.where(value < 0.5, high, low)
            weight = Z95**2 * end * (1 - end) / (value - end) ** 2
        else:
            margin = high - value if link == LINEAR else np.log(high / low) / 2
            margin = np.where(np.isinf(margin), high / value - 1, margin)
            variance = count * (margin / stdtrit(count - 1, 0.975)) ** 2
            if link == LOGIT:  # as a multiple of the binomial variance
                variance *= value / (1 - value)
            weight = count / _moderated(variance, count)
        if link == LOG:  # the second term takes out the bias of a mean's logarithm
            value = np.log(value) + 1 / (2 * weight)
    # A lone step has no variance, and is usually one that the person broke off.
    known = np.isfinite(value + weight) & (count > 1)
    return np.where(known, value, 0), np.where(known, weight, 0)


def _moderated(variance: Floats, count: Floats) -> Floats:
    """Draw each group's variance of one step towards everyone's."""
    freedom = np.where(np.isfinite(variance), count - 1, 0)
    squares = np.where(freedom > 0, variance * freedom, 0)
    moderated = (squares + _BORROWED_STEPS * squares.sum() / freedom.sum()) / (
        freedom + _BORROWED_STEPS
    )
    return np.maximum(moderated, _LEAST_VARIANCE)
