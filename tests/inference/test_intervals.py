import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from latentia.inference.intervals import mean_interval, wilson_interval


@given(st.integers(0, 50), st.integers(0, 50).map(lambda n: n + 1))
def test_wilsons_interval_is_scipys(yeses, noes):
    for hits in yeses, noes:
        expected = stats.binomtest(hits, yeses + noes).proportion_ci(method="wilson")
        assert_allclose(wilson_interval(hits / (yeses + noes), yeses + noes), expected, atol=1e-12)


def test_the_interval_of_a_mean_is_students():
    values = np.array([1.0, 4.0, 2.5, 3.0])
    assert_allclose(mean_interval(values)[1:], stats.ttest_1samp(values, 0).confidence_interval())
    assert np.isnan(mean_interval(values[:1])[1])
