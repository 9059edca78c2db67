import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from latentia.inference.convergence import Convergence, convergence, worst


@given(
    memory=st.floats(0, 0.97),
    length=st.integers(200, 500),
    offset=st.floats(0, 1),
    stretch=st.floats(1, 3),
    digits=st.sampled_from([0, 9]),
)
def test_both_equal_arvizs(memory, length, offset, stretch, digits):
    draws = lfilter([1], [1, -memory], np.random.default_rng(length).standard_t(3, (4, length)))
    draws[0] = offset + stretch * draws[0]
    draws = draws.round(digits)  # Metropolis chains repeat values
    r_hat, ess = convergence(draws)
    assert r_hat == pytest.approx(array_stats.rhat(draws, method="rank"), rel=1e-9)
    assert ess == pytest.approx(array_stats.ess(draws, method="bulk"), rel=1e-3)


def test_chains_that_never_move_agree_only_if_they_are_equal():
    assert convergence(np.ones((4, 50))) == (1, 200)
    assert convergence(np.arange(4.0)[:, None] * np.ones(50)).r_hat == np.inf


def test_the_worst_takes_each_measure_from_where_it_is_worst():
    assert worst([Convergence(1.2, 500), Convergence(1.0, 30)]) == (1.2, 30)
