"""The study's posterior against numerical integration of the same model."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from latentia.inference.population import NormalLikelihood, fit_population, fitting, run
from latentia.inference.population.likelihoods import Quadratic
from latentia.inference.priors import LINEAR, Prior, Priors

T = stats.t(4)


@pytest.fixture(autouse=True)
def long_chains(monkeypatch):
    monkeypatch.setattr(fitting, "_FIRST_SWEEPS", 1500)


def quantiles(grid, density, shares=(0.025, 0.5, 0.975)):
    return np.interp(shares, (np.cumsum(density) - density / 2) / density.sum(), grid)


def interval(table, quantity):
    return table.set_index("quantity").loc[quantity, ["low", "value", "high"]].to_numpy(float)


class Counts:
    """Few binomial trials, far from normal, with quadratics and gradients that may mislead."""

    yes, trials = np.array([0, 0, 1, 2, 5, 6, 1, 0]), 6

    def __init__(self, gradient_error):
        self.gradient_error = gradient_error

    def log_likelihoods(self, values, gradients=None, among=None):
        if gradients is not None:
            slopes = self.yes[:, None] - self.trials * expit(values)
            gradients[...] = slopes * self.gradient_error
        exact = self.yes * values[..., 0] - self.trials * np.logaddexp(0, values[..., 0])
        return exact if among is None else exact * among

    def approximation(self):
        start = logit((self.yes[:, None] + 1) / (self.trials + 2))
        return start, Quadratic.about(start, 0 * start, np.ones((len(start), 1, 1)))


@pytest.mark.parametrize(("gradient_error", "slow"), [(1.0, []), (0.6, []), (1.0, [0, 5])])
def test_the_posterior_is_exact_whatever_guides_the_proposals(gradient_error, slow, monkeypatch):
    monkeypatch.setattr(run.Run, "_watch", lambda self, _: self._slow.put(slow, True))
    likelihood = Counts(gradient_error)
    mean, sd = np.linspace(-7, 5, 121), np.linspace(0.025, 5.975, 120)
    values = mean[:, None, None] + sd[:, None] * T.ppf((np.arange(300) + 0.5) / 300)
    each = [stats.binom.pmf(yes, 6, expit(values)) for yes in likelihood.yes]
    joint = np.prod([own.mean(axis=2) for own in each], axis=0)
    joint *= stats.t.pdf(mean[:, None], 5, 1.5, 0.8) * stats.norm.pdf(sd, 0, 1.5)
    weights = (joint[..., None] * each[5] / each[5].sum(axis=2, keepdims=True)).ravel()
    order = values.ravel().argsort()

    labels = [{"subject": str(person)} for person in range(8)]
    fit = fit_population(labels, likelihood, Priors({"x": Prior(LINEAR, 1.5, 0.8, 5, 1.5)}))
    assert interval(fit.population, "x") == pytest.approx(quantiles(mean, joint.sum(1)), abs=0.13)
    assert interval(fit.population, "x_between_sd") == pytest.approx(
        T.ppf(stats.norm.cdf(1)) * quantiles(sd, joint.sum(0)),
        rel=0.08,
        abs=0.22,  # three Monte Carlo errors of the lower end
    )
    assert interval(fit.people.query("subject == '5'"), "x")[:2] == pytest.approx(
        quantiles(values.ravel()[order], weights[order])[:2], abs=0.3
    )


def test_a_paired_contrast_is_exact():
    first = np.array([-1.4, 0.3, 0.9, 2.1, -0.6, 1.2])
    second = first + np.array([0.55, 0.2, 0.75, 0.4, 0.1, 0.6])
    mean, change = np.linspace(-2.5, 3.5, 21), np.linspace(-0.3, 1.2, 41)
    between, within = np.linspace(0.1, 3.1, 16), np.geomspace(0.05, 0.9, 16)
    joint = stats.norm.pdf(between[:, None], 0, 1) * stats.norm.pdf(within, 0, 0.5) * within
    for one, other in zip(first, second, strict=True):
        level = (one + other) / 2 + np.linspace(-1.5, 1.5, 81)
        shift, own = change[:, None, None] / 2, level[:, None]
        cells = T.pdf((one - own + shift) / within) * T.pdf((other - own - shift) / within)
        person = T.pdf((own - mean[:, None, None]) / between) / between
        joint = joint * np.einsum("clw,mlb->cmbw", cells / within**2, person)

    labels = [{"subject": str(s), "light": light} for light in "ab" for s in range(6)]
    exact = NormalLikelihood(np.r_[first, second][:, None], np.zeros((12, 1, 1)))
    fit = fit_population(labels, exact, Priors({"x": Prior(LINEAR, 0, 100)}))
    density = joint.sum(axis=(1, 2, 3))
    assert interval(fit.contrasts, "x") == pytest.approx(quantiles(change, density), abs=0.025)
    assert fit.contrasts.sign_probability[0] == pytest.approx(
        density[change > 0.01].sum() / density.sum(), abs=0.008
    )


def test_correlated_estimates_of_one_person_combine_with_the_prior_in_closed_form():
    estimate, covariance = np.array([1.0, -2.0]), np.array([[1.0, 0.8], [0.8, 1.0]])
    priors = Priors({"a": Prior(LINEAR, 0, 0.5), "b": Prior(LINEAR, 1, 2)})
    fit = fit_population([{}], NormalLikelihood(estimate[None], covariance[None]), priors)
    spread = np.linalg.inv(np.linalg.inv(covariance) + np.diag([4, 0.25]))
    centre = spread @ (np.linalg.solve(covariance, estimate) + np.array([0, 0.25]))
    draws = fit.typical_values.reshape(-1, 2)
    assert draws.mean(axis=0) == pytest.approx(centre, abs=0.03)
    assert np.cov(draws.T) == pytest.approx(spread, abs=0.025)


def test_only_a_cell_with_a_stuck_chain_gets_extra_moves():
    class Scripted:
        values, coefficients, sds = np.zeros((4, 3, 2)), np.zeros(1), np.zeros(1)
        rng, helped = np.random.default_rng(0), None

        def sweep(self, slow=None, **_):
            self.values, self.helped = self.rng.standard_normal((4, 3, 2)), slow
            self.values[2, 1, 0] = 0.5

        def refit(self, alike):
            pass

    sampler = Scripted()
    run.Run(sampler, []).extend_to(100)
    assert sampler.helped.tolist() == [False, True, False]
