"""Random-effects Bayesian model selection, in which people may differ in their model."""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax, xlogy

from latentia.arrays import Floats

_MOST_STEPS = 10_000
_QUANTILES = (np.arange(2000) + 0.5) / 2000


class Selection(NamedTuple):
    """For each model: its expected share of people, and the chance that it is the commonest."""

    frequency: Floats
    protected_exceedance: Floats


def select_models(log_evidence: Floats) -> Selection:
    """Compare models, given a row of log evidences for each person.

    The frequencies have a flat Dirichlet prior and the variational posterior of Stephan et al.
    (2009). Exceedance probabilities are protected as by Rigoux et al. (2014): they shrink towards
    equality by the posterior probability that all models are equally frequent.
    """
    evidence = log_evidence - log_evidence.max(axis=1, keepdims=True)
    count = evidence.shape[1]
    alpha = np.ones(count)
    for _ in range(_MOST_STEPS):
        shares = softmax(evidence + digamma(alpha), axis=1)
        before, alpha = alpha, 1 + shares.sum(axis=0)
        if abs(alpha - before).max() < 1e-8:
            break
    # With alpha updated last, the free energy's terms in the expected log frequencies cancel.
    free_energy = (shares * evidence - xlogy(shares, shares)).sum()
    free_energy += gammaln(alpha).sum() - gammaln(alpha.sum()) + gammaln(count)
    if_equal = (logsumexp(evidence, axis=1) - np.log(count)).sum()
    omnibus_risk = expit(if_equal - free_energy)
    protected = (1 - omnibus_risk) * _exceedance(alpha) + omnibus_risk / count
    return Selection(alpha / alpha.sum(), protected)


def _exceedance(alpha: Floats) -> Floats:
    """Return the chance that each share of a Dirichlet is the largest, through its gamma parts."""
    chances = np.empty(len(alpha))
    for model, own in enumerate(alpha):
        rivals = gammainc(np.delete(alpha, model)[:, None], gammaincinv(own, _QUANTILES))
        chances[model] = rivals.prod(axis=0).mean()
    return chances / chances.sum()
