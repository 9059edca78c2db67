import numpy as np
import pandas as pd
import pytest

from latentia import tracking
from latentia.tracking.data.reading import read_runs
from latentia.tracking.fitting.folds import Folds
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
        assert (rows["high"] - rows["low"]).median() <= (1 if name == "lag" else 0.25 * true)
    steps = result.table("steps")
    np.testing.assert_allclose(steps["model_still"], steps["still"], atol=0.03)


def test_the_heldout_likelihood_is_that_of_values_fitted_to_the_other_sessions():
    runs = tracking.simulate(None, "geometric+choice", problem="hazard", trials=100, sessions=3)

    def fitted(rows, **options):
        return tracking.fit(rows, "geometric", **options).table().set_index("quantity")["value"]

    expected = [
        fitted(held, parameters=dict(fitted(runs.drop(held.index))[:4]))["log_likelihood"]
        for _, held in runs.groupby("session")
    ]
    heldout = fitted(runs, cross_validate=True)["heldout_log_likelihood"]
    assert heldout == pytest.approx(np.mean(expected), abs=0.003)


def test_no_move_from_a_heldout_estimate_is_learnt_from():
    runs = read_runs(tracking.simulate(problem="hazard", trials=50)).groups[0][1]
    assert Folds.of(runs).training_moves(1).tolist() == [*range(1, 10), *range(21, 50)]


def test_one_wild_jump_leaves_the_likelihood_finite():
    certain = np.array([0.1, 0.6, 0.002, 1, 0.001, 0, 1])
    assert np.isfinite(terms(certain, after=np.array([0.0]))).all()


def test_the_sliders_step_and_ends_are_read_from_the_estimates():
    assert Slider.seen_in(np.r_[PLACES[2:-2], np.nan]) == pytest.approx((0.1, 0.9, 0.05))
