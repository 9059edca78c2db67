"""The compiled likelihood against quadrature and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from latentia.threshold.data.trials import Trials
from latentia.threshold.model.density import Model
from latentia.threshold.model.parameters import Assumptions, Parametrisation
from latentia.threshold.model.posterior import Posterior


def posterior_at(
    name="lognormal",
    width=0.4,
    reaction=0.5,
    spread=0.2,
    skew=0.0,
    rates=(1e-9,) * 3,
    correlation=0.0,
):
    """A posterior with one draw, whose median threshold is 1."""
    scale = Parametrisation(Assumptions(name), reaction > 0, False, 0.0, 1.0)
    parameters = [1, width, *rates, reaction, spread, skew, correlation, 0, 1, -1, 0.5, 1]
    values = [scale.assumptions.link(c).unbounded(parameters[c]) for c in scale.form.free]
    return Posterior(scale, np.array([values]))


def density(posterior, duration, times):
    return posterior.time_density(np.full(len(times), duration), times)[0]


@pytest.mark.parametrize("correlation", [-0.6, 0.5])
@pytest.mark.parametrize("duration", [0.9, np.inf])
def test_correlated_times_follow_their_definition(correlation, duration):
    rng, half_width = np.random.default_rng(0), np.sinh(0.4)
    threshold = rng.lognormal(0, 0.4, 400_000)
    own = 0.5 * rng.lognormal(0, 0.2, len(threshold))
    log_coupling = correlation / np.sqrt(1 - correlation**2) * 0.1 / np.hypot(0.1, half_width)
    log_coupling /= np.hypot(1, log_coupling / np.log(3))
    reaction = own + np.expm1(log_coupling) * (threshold - 1)
    posterior, times = posterior_at(correlation=correlation), np.array([1.0, 1.2, 1.4, 2.0])
    expected = [np.mean((threshold < duration) & (threshold + reaction < time)) for time in times]
    np.testing.assert_allclose(
        posterior.chance_of_yes(np.full(4, duration), times)[0], expected, atol=0.006
    )
    values = posterior.quantities()
    assert values["reaction_sd"] == pytest.approx(reaction.std(), rel=0.02)
    assert values["reaction_correlation"] == pytest.approx(
        np.corrcoef(threshold, reaction)[0, 1], abs=0.02
    )


@pytest.mark.parametrize("blocked", [False, True])
def test_the_likelihood_of_responses_is_scipys(blocked):
    rng = np.random.default_rng(1)
    durations = rng.uniform(1, 3, 12 if blocked else 600)
    count = np.full(len(durations), 30.0 if blocked else 1.0)
    yes = rng.binomial(count.astype(int), stats.lognorm(0.3, scale=2).cdf(durations)).astype(float)
    trials = Trials(durations, yes, count, np.nan * count, np.inf * count)
    model = Model.of(trials, Assumptions("lognormal", guess_rate=0.02, lapse_rate=0.03))
    found, expected = [], []
    for median, width, dispersion in (2, 0.3, 0.1), (2.1, 0.36, 0.2):
        values = np.log([median / model.scale.unit, width, dispersion / (1 - dispersion)])
        found += [*model.log_likelihood(values[None, : 2 + blocked].copy())]
        chance, total = (
            0.02 + 0.95 * stats.lognorm(width, scale=median).cdf(durations),
            dispersion**-2 - 1,
        )
        expected.append(
            stats.betabinom.logpmf(yes, count, total * chance, total * (1 - chance)).sum()
        )
    assert np.diff(found) == pytest.approx(np.diff(expected), abs=0.12)


@pytest.mark.parametrize("reaction", [0.05, 0.5, 20])
@pytest.mark.parametrize("duration", [0.8, 3.0])
def test_the_density_of_times_is_the_truncated_convolution(reaction, duration):
    threshold, delay = stats.lognorm(0.4), stats.lognorm(0.2, scale=reaction)
    times = reaction * np.array([0.8, 1, 1, 1.2]) + np.array([0.55, 0.6, 0.75, 0.75])
    grid = np.linspace(1e-6, duration, 20001)
    expected = [np.trapezoid(threshold.pdf(grid) * delay.pdf(t - grid), grid) for t in times]
    found = density(posterior_at(reaction=reaction), duration, times)
    np.testing.assert_allclose(found, expected, rtol=0.05)


def test_a_constant_reaction_time_gives_equation_15():
    found = density(posterior_at(spread=3e-4), 1.0, np.array([1.2, 1.4, 1.495, 1.505]))
    np.testing.assert_allclose(found[:3], stats.lognorm(0.4).pdf([0.7, 0.9, 0.995]), rtol=0.03)
    assert found[3] < 1e-6  # what the least possible rates leave


@pytest.mark.parametrize(
    ("name", "family", "logarithmic"),
    [
        ("weibull", stats.gumbel_l, True),
        ("lognormal", stats.norm, True),
        ("normal", stats.norm, False),
        ("logistic", stats.logistic, False),
    ],
)
def test_each_curve_is_the_distribution_of_its_name(name, family, logarithmic):
    posterior = posterior_at(name, width=0.2, reaction=0.0, rates=(0.1, 0.05, 1e-9))
    scale = np.log if logarithmic else np.asarray
    middle, upper = scale([1.0, posterior.threshold_at(0.75)[0]])
    width = (upper - middle) / (family.ppf(0.75) - family.median())
    durations = np.linspace(0.3, 2, 30)
    expected = family.cdf((scale(durations) - middle) / width + family.median())
    found = posterior.chance_of_yes(durations)[0]
    np.testing.assert_allclose(found, 0.1 + 0.85 * expected, atol=0.002)


@given(
    width=st.floats(0.1, 0.9),
    reaction=st.floats(0.1, 5),
    spread=st.floats(0.02, 0.4),
    skew=st.floats(-0.1, 0.6),
    duration=st.floats(0.5, 3),
    window=st.floats(1, 8),
)
def test_the_density_adds_up_to_the_chance_of_a_yes_in_time(
    width, reaction, spread, skew, duration, window
):
    posterior = posterior_at("flexible", width, reaction, spread, skew, (0.05, 0.03, 0.04))
    times = np.linspace(0, window, 4001)
    total = integrate.simpson(density(posterior, duration, times), x=times)
    assert posterior.chance_of_yes(np.array([duration]), window)[0, 0] == pytest.approx(
        total, abs=0.012
    )


def test_the_reported_moments_are_those_of_the_densities():
    posterior = posterior_at(skew=0.3)
    values = {name: draws[0] for name, draws in posterior.quantities().items()}
    times = np.linspace(0, 3, 30001)
    mass = posterior.reaction_density(times)[0] * times[1]
    assert mass.sum() == pytest.approx(1, abs=1e-4)
    assert mass[times < values["reaction_median"]].sum() == pytest.approx(0.5, abs=0.002)
    sd = np.sqrt(mass @ times**2 - (mass @ times) ** 2)
    assert values["reaction_sd"] == pytest.approx(sd, rel=1e-3)
    assert values["threshold_sd"] == pytest.approx(stats.lognorm(0.4).std(), rel=0.02)


@pytest.mark.parametrize("shape", [(-10, -6, 2, 2), (3, -6, 2, -2), (0, 0, 0, 0)])
@pytest.mark.parametrize("duration", [0.9, 1.0, 1.04, np.inf])
def test_a_yes_and_a_no_add_up_to_one_for_any_shape(shape, duration):
    """Shapes with a spike beside the duration must gain nothing from the table's smoothing."""
    posterior = posterior_at("flexible", width=0.6)
    posterior.values[0, -4:] = shape
    times = np.linspace(-1, 60, 61_001)
    total = np.trapezoid(density(posterior, duration, times), times)
    assert total == pytest.approx(posterior.chance_of_yes(np.array([duration]))[0, 0], abs=1e-3)


@pytest.mark.parametrize(("reaction", "spread"), [(0.2, 7.0), (1e-9, 0.2)])
def test_values_whose_density_would_be_rounding_error_are_impossible(reaction, spread):
    ones = np.ones(30)
    trials = Trials.single(ones, ones, np.linspace(0.8, 1.5, 30))
    model = Model.of(trials, Assumptions("lognormal"))
    usual, absurd = posterior_at(), posterior_at(reaction=reaction, spread=spread, skew=-0.4)
    assert np.isfinite(model.log_likelihood(usual.values)[0])
    assert model.log_likelihood(absurd.values)[0] == -np.inf
