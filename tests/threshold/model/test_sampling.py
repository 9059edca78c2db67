import numpy as np
import pytest
from scipy import stats

from latentia.threshold.data.trials import Trials
from latentia.threshold.model.density import Model
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.model.sampling import Chains

DURATIONS = np.array([1.0, 1.5, 2.2, 3.3])


def counts(yeses):
    return Trials(DURATIONS, np.array(yeses, float), *np.full((3, 4), [[10.0], [np.nan], [np.inf]]))


@pytest.mark.parametrize("yeses", [[1, 3, 6, 9], [0, 0, 10, 10]])
def test_chains_match_a_posterior_summed_over_a_grid(yeses):
    """The grid uses SciPy's distributions and the printed priors, and none of the kernels."""
    model = Model.of(counts(yeses), Assumptions("lognormal", False, 0.0, 0.0, overdispersion=False))
    grid = np.stack(np.meshgrid(np.linspace(-0.7, 2, 301), np.linspace(-22, 2, 601)), -1).reshape(
        -1, 2
    )
    chance = stats.norm.cdf((np.log(DURATIONS) - grid[:, :1]) / np.exp(grid[:, 1:]))
    mass = (chance**yeses * (1 - chance) ** (10 - np.array(yeses))).prod(axis=1)
    for places, prior in zip(grid.T, model.priors.values(), strict=True):
        mass *= stats.t.pdf(places, prior.freedom, prior.centre, prior.scale)
    mean = mass @ grid / mass.sum()
    sd = np.sqrt(mass @ (grid - mean) ** 2 / mass.sum())

    walk = Chains(model, model.mode(), 8, 500, np.random.default_rng(1)).run(5000).reshape(-1, 2)
    walk += model.scale.to_users_unit()[0]
    np.testing.assert_allclose((walk.mean(axis=0) - mean) / sd, 0, atol=0.06)
    np.testing.assert_allclose(walk.std(axis=0), sd, rtol=0.08)


def test_the_prior_of_every_parameter_is_the_one_that_prints():
    duration = np.linspace(1, 3, 20)
    trials = Trials.single(duration, duration > 2, np.where(duration > 2, duration + 1, np.nan))
    model = Model.of(trials, Assumptions())
    values = model.prior.centre + np.random.default_rng(0).normal(0, 0.3, (20, len(model.priors)))
    centre, scale, freedom = np.transpose(
        [(p.centre, p.scale, p.freedom) for p in model.priors.values()]
    )
    scores = (values + model.scale.to_users_unit()[0] - centre) / scale
    slips = np.char.endswith(list(model.priors), "_rate")
    expected = stats.t.logpdf(scores[:, ~slips], freedom[~slips]).sum(axis=1)
    expected += stats.multivariate_normal(cov=0.5 + 0.5 * np.eye(3)).logpdf(scores[:, slips])
    found = model.log_density(values) - model.log_likelihood(values)
    assert np.ptp(found - expected) < 1e-5
