import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from latentia.inference.priors import LINEAR, LOG, LOGIT, Link, Prior, Priors


@given(st.sampled_from([LINEAR, LOG, LOGIT, Link(-1.0, 0.5)]), st.floats(-8, 8))
def test_a_link_inverts(link, place):
    assert link.unbounded(link.bounded(place)) == pytest.approx(place, abs=1e-9)


@pytest.mark.parametrize("freedom", [4, np.inf])
def test_a_typed_range_holds_95_percent(freedom):
    prior = Prior(LOG, 0, 1, freedom).within("threshold", 0.2, 0.8)
    reference = stats.t(freedom, prior.centre, prior.scale)
    assert reference.cdf(np.log([0.2, 0.8])) == pytest.approx([0.025, 0.975])
    places = np.array([-3.0, 0.5])
    assert np.diff(prior.log_density(places)) == pytest.approx(np.diff(reference.logpdf(places)))
    assert Priors({"a_b": prior}).in_words().endswith("on the log scale with 95% from 0.2 to 0.8")
