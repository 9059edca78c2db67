import numpy as np
import pandas as pd
import pytest

from latentia import tracking
from latentia.tracking.observers.rules.stochastic_hold import hold_paths, move_likelihood
from latentia.tracking.observers.slider import Slider

VALUES = np.array([0.1, 0.6, 0.05, 0.7, 0.06, 0.2, 1.1])
PLACES = np.arange(21) / 20


def terms(values=VALUES, belief=0.8, before=0.5, after=PLACES, step=0.05):
    same = np.ones(len(after))
    return move_likelihood(belief * same, before * same, after, values, 0.0, 1.0, step)


@pytest.mark.parametrize("before", [0.0, 0.5, 0.75, 1.0])
def test_the_probabilities_of_all_positions_sum_to_one(before):
    for count in (20, 1000):
        places = np.arange(count + 1) / count
        total = np.exp(terms(before=before, after=places, step=1 / count)[0]).sum()
        assert total == pytest.approx(1, abs=1e-5)


def test_the_likelihood_is_that_of_the_simulation():
    rng = np.random.default_rng(0)
    paths = hold_paths(np.array([0.8]), np.array([0, 1]), VALUES, Slider(step=0.05), 200_000, rng)
    shares = np.bincount(np.rint(paths[:, 0] * 20).astype(int), minlength=21) / len(paths)
    np.testing.assert_allclose(shares, np.exp(terms()[0]), atol=0.003)


@pytest.mark.parametrize("step", [0.05, 0.001])
def test_derivatives_match_finite_differences(step):
    def at(point):
        return terms(point[:7], point[7], step=step)

    point = np.r_[VALUES, 0.62]
    numeric = [(at(point + d)[0] - at(point - d)[0]) / 2e-6 for d in 1e-6 * np.eye(8)]
    np.testing.assert_allclose(at(point)[1:], numeric, rtol=2e-3, atol=1e-3)


def slow_observer(flashes, rng):
    """Criterion 0.12, fraction 0.6, window 12 and lag 1, written without the package."""
    means = np.convolve(np.r_[np.full(12, 0.5), flashes["outcome"]], np.ones(12) / 12, "valid")
    slider, estimates = 0.5, []
    for mean in means[:-1]:
        if rng.random() < 0.5 and abs(mean - slider) > rng.normal(0.12, 0.03):
            slider = min(max(slider + 0.6 * (mean - slider) + rng.normal(0, 0.05), 0), 1)
        estimates.append(round(slider, 2))
    return flashes.assign(estimate=estimates)


def test_criterion_fraction_and_lag_are_recovered_with_intervals():
    rng, flashes = np.random.default_rng(2), tracking.generate(subjects=12)
    runs = pd.concat([slow_observer(rows, rng) for _, rows in flashes.groupby("subject")])
    result = tracking.fit(runs, "stochastic-hold")
    table = result.table().set_index("quantity")
    for name, true in {"criterion": 0.12, "fraction": 0.6, "window": 12, "lag": 1}.items():
        rows = table.loc[name]
        assert (abs(rows["value"] - true) <= 0.2 * true).all()
        assert ((rows["low"] <= true) & (true <= rows["high"])).sum() >= 10
        assert (rows["high"] - rows["low"] < 0.25 * true).all()
    steps = result.table("steps")
    np.testing.assert_allclose(steps["model_still"], steps["still"], atol=0.03)


def test_an_interval_ends_where_the_profile_has_dropped():
    runs = tracking.simulate(model="geometric+stochastic-hold", resolution=0.01)

    def fitted(**fixed):
        result = tracking.fit(runs, "geometric+stochastic-hold", parameters=fixed)
        return result.table().set_index("quantity")

    free = fitted()
    for name, end in (("criterion", "low"), ("rate", "high")):
        likelihood = fitted(**{name: free.loc[name, end]}).loc["log_likelihood"]
        drop = (free.loc["log_likelihood", "value"] - likelihood["value"]) * likelihood["n"]
        assert drop == pytest.approx(1.92, abs=0.2)
