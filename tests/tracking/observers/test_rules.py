import numpy as np
import pandas as pd
import pytest

from latentia import tracking
from latentia.errors import SettingsError

FLASHES = tracking.generate(seed=3)


def slider(model, sequences=FLASHES, **parameters):
    return tracking.simulate(sequences, model, parameters)["estimate"].to_numpy()


@pytest.mark.parametrize("lag", [-2, 0, 3])
def test_step_hold_follows_the_thesis_in_exact_arithmetic(lag):
    # With these values the gap often equals the criterion, where plain floats go either way.
    recent, tenths, expected = [0.5] * 10, 5.0, []
    for outcome in FLASHES["outcome"]:
        recent = [*recent[1:], outcome]
        tenths = sum(recent) if abs(sum(recent) - tenths) > 1 else tenths
        expected.append(tenths / 10)
    late = pd.Series(expected).shift(lag).fillna(0.5 if lag > 0 else expected[-1])
    actual = slider("step-hold", criterion=0.1, fraction=1, window=10, lag=lag)
    np.testing.assert_allclose(actual, late, atol=1e-12)


def test_the_rules_contain_the_linear_models():
    geometric = slider("geometric", rate=0.2)
    for same in (
        slider("step-hold", criterion=0, fraction=0.2, window=1),
        slider("window+smoothed", window=1, smoothing=0.8),
        slider("geometric+smoothed", rate=0.2, smoothing=0),
    ):
        np.testing.assert_allclose(same, geometric, atol=1e-8)


def test_smoothed_rescales_limits_and_delays():
    aim = (0.55 + 1.5 * (slider("geometric") - 0.5)).clip(0.2, 0.7)
    shape = {"smoothing": 0, "gain": 1.5, "offset": 0.05, "floor": 0.2, "ceiling": 0.7}
    actual = slider("geometric+smoothed", lag=0.25, **shape)
    np.testing.assert_allclose(actual, 0.75 * aim + 0.25 * np.r_[0.5, aim[:-1]])


def test_catching_up_closes_large_gaps_faster():
    ones = pd.DataFrame({"outcome": [1, 1]})
    actual = slider("window+smoothed", ones, window=1, smoothing=0.9, catch_up=0.8)
    np.testing.assert_allclose(actual, [0.5 + 0.5 * 0.5, 0.75 + 0.25 * 0.3])


def test_a_stochastic_hold_without_noise_is_step_hold():
    certain = slider("stochastic-hold", criterion_sd=0, attention=1, move_sd=0)
    np.testing.assert_allclose(certain, slider("step-hold"), atol=1e-12)


def test_simulating_keeps_the_users_table_and_restarts_each_run():
    table = tracking.generate(sessions=2, seed=1).assign(note="=x")
    shuffled = table.sample(frac=1, random_state=0)
    tracked = tracking.simulate(shuffled)
    pd.testing.assert_frame_equal(tracked.drop(columns="estimate"), shuffled)
    alone = slider("step-hold", table.query("session == 2"))
    np.testing.assert_array_equal(tracked.sort_index().query("session == 2")["estimate"], alone)


def test_noise_and_resolution_are_seeded():
    first, again, other = (
        tracking.simulate(FLASHES, noise=0.02, resolution=0.01, seed=seed)["estimate"]
        for seed in (1, 1, 2)
    )
    assert first.equals(again) and not first.equals(other)
    assert first.equals(first.round(2))
    assert np.std(first - slider("step-hold")) == pytest.approx(0.02, rel=0.1)


@pytest.mark.parametrize(
    ("model", "parameters", "message"),
    [
        ("geometrc", {}, "Did you mean 'geometric'"),
        ("window+smooth", {}, "Did you mean 'smoothed'"),
        ("step-hold+smoothed", {}, "already has a response rule"),
        ("step-hold", {"criterium": 0.1}, "Did you mean 'criterion'"),
        ("step-hold", {"window": 2.5}, "whole number"),
        ("geometric", {"rate": float("nan")}, "number from 0 to 1"),
        ("hgf+smoothed", {"floor": 0.8, "ceiling": 0.6}, "above the ceiling"),
        ("hgf3+step-hold", {"omega": 2, "omega3": 3}, "diverges"),
        ("absent.py:f", {}, "Cannot load"),
    ],
)
def test_unusable_models_are_refused(model, parameters, message):
    with pytest.raises(SettingsError, match=message):
        tracking.simulate(FLASHES, model, parameters)
