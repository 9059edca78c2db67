import numpy as np
import pytest
from scipy import stats

from latentia import threshold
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


@pytest.mark.parametrize("reaction_sd", [0.01, 0.2, 0.6])
def test_merging_times_leaves_the_posterior_as_it_was(reaction_sd):
    table = threshold.simulate(trials=3000, reaction_sd=reaction_sd, seed=1)
    trials = Trials.single(*(table[c].to_numpy() for c in ("duration", "response", "time")))
    exact = Model.of(trials, Assumptions())
    coarse = exact.coarsened(mode := exact.mode())
    walk = Chains(coarse, mode, 4, 200, np.random.default_rng(0)).run(400)
    draws = walk[:, ::10].reshape(-1, len(mode.values))
    # No mean can move by more posterior SDs than the SD of this log ratio.
    assert np.std(exact.log_likelihood(draws) - coarse.log_likelihood(draws)) < 0.15
    assert coarse.rows[1:3].sum() == 3000
    assert reaction_sd < 0.1 or coarse.rows.shape[1] < 700


@pytest.mark.parametrize("seed", [1, 3, 7])
def test_thousands_of_trials_at_one_duration_give_the_reaction_time(seed):
    trials = threshold.simulate(family="gamma", threshold_sd=0.7, trials=3200, seed=seed)
    reaction = threshold.fit(trials).table().set_index("quantity").loc["reaction_median"]
    assert reaction.value == pytest.approx(1, abs=0.06)
