"""The compiled likelihood against quadrature and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from latentia.threshold.data.trials import Trials
from latentia.threshold.model import likelihood as kernels
from latentia.threshold.model.curves import LEVELS, curve
from latentia.threshold.model.density import Assumptions, Draws, Model
from latentia.threshold.model.posterior import Posterior


def posterior_at(name="lognormal", width=0.4, reaction=0.5, spread=0.2, skew=0.0, rates=(0, 0, 0)):
    """A posterior with one draw, whose median threshold is 1."""
    duration = np.linspace(0.5, 1.5, 21)
    yes = duration > 1.02
    model = Model(
        Trials.single(duration, yes, np.where(yes, duration + 0.5, np.nan)), Assumptions(name)
    )
    assert model.unit == 1
    parameters = np.array([[1, width, *rates, reaction, spread, skew, 0, 1, -1, 0.5, 0, 1]], float)
    draws = Draws(parameters, np.empty((1, len(LEVELS))), *np.zeros((2, 1, kernels.CORNERS)))
    shape = curve(name)
    kernels.distributions(parameters, shape.gaps, shape.bends, shape.logarithmic, *draws[1:])
    return Posterior(model, draws)


def density(posterior, duration, times):
    return posterior.model.chance(posterior.draws, np.full(len(times), duration), time=times)[0]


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
    assert found[3] < 1e-9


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
    posterior = posterior_at(name, width=0.2, reaction=0.0, rates=(0.1, 0.05, 0))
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
