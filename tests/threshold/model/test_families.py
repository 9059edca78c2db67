import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from latentia.errors import SettingsError
from latentia.threshold.model.families import FAMILIES, Distribution


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("sd", [0.01, 0.5, 1.1])
def test_density_and_draws_have_the_median_and_sd_asked_for(family, sd):
    distribution = Distribution(family, 2, sd)
    time = np.linspace(max(2 - 9 * sd, 0), 2 + 40 * sd, 100_001)
    density = distribution.density(time)
    mean = integrate.trapezoid(time * density, time) / integrate.trapezoid(density, time)
    assert integrate.trapezoid((time - mean) ** 2 * density, time) == pytest.approx(sd**2, rel=2e-3)
    assert distribution.cdf(2) == pytest.approx(0.5)
    values = distribution.draw(np.random.default_rng(1), 5000)
    assert stats.kstest(values, distribution.cdf).pvalue > 1e-3


@given(st.sampled_from(FAMILIES), st.floats(1e-4, 1e4), st.floats(1.001e-3, 10))
def test_every_pair_is_refused_or_met(family, median, ratio):
    try:
        distribution = Distribution(family, median, ratio * median)
    except SettingsError:
        assert ratio > 0.577
    else:
        assert distribution.cdf([0, median]) == pytest.approx([0, 0.5], abs=1e-6)


@pytest.mark.parametrize(
    ("family", "sd", "reason"),
    [
        ("uniform", 1.5, "below zero"),
        ("triangular", 1.7, "at most 0.805"),
        ("truncated-normal", 3, "exponential"),
        ("gamma", 0, "at least"),
        ("gamma", np.nan, "at least"),
        ("wiebull", 1, "Did you mean 'weibull'"),
    ],
)
def test_impossible_pairs_are_refused_with_the_reason(family, sd, reason):
    with pytest.raises(SettingsError, match=reason):
        Distribution(family, 2, sd)
