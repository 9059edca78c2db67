import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betaln, expit, xlogy

from latentia.tracking.observers.beliefs.built_in import BELIEFS
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.scoring.ideal_filters import change_point_filter

OUTCOMES = (np.random.default_rng(1).random(240) < np.repeat([0.2, 0.9, 0.4, 0.1], 60)) * 1.0


def belief(name, values, outcomes=OUTCOMES, bounds=None):
    flashes = Flashes(np.array(outcomes, float), np.array(bounds or [0, len(outcomes)]))
    return BELIEFS[name].series(flashes, values)[:-1]


def geometric(rate):
    weights = rate * (1 - rate) ** np.arange(240)
    return 0.5 + np.convolve(OUTCOMES - 0.5, weights)[:240]


def window(length):
    return 0.5 + np.convolve(OUTCOMES - 0.5, np.ones(length) / length)[:240]


def pearce_hall(rate, weight):
    m = 0.5
    for x in OUTCOMES:
        m, rate = m + rate * (x - m), weight * abs(x - m) + (1 - weight) * rate
        yield m


def change_point(hazard, power):
    levels, posterior = np.linspace(1 / 64, 63 / 64, 32), np.full(32, 1 / 32)
    for x in OUTCOMES:
        posterior = ((1 - hazard) * np.eye(32) + hazard / 32) @ posterior
        posterior *= (levels if x else 1 - levels) ** power
        posterior /= posterior.sum()
        yield posterior @ levels


def reduced_bayesian(hazard):
    m, n = 0.5, 1
    for x in OUTCOMES:
        w = 1 / (1 + (1 - hazard) * (1 - abs(x - m)) / (0.5 * hazard))
        m, n = m + (1 + w * n) / (n + 1) * (x - m), (n + 1) * (1 - w) + w
        yield m


def mixture(hazard, shortest, ratio):
    lengths = shortest * ratio ** np.arange(3)
    onward = 1 / np.diff(lengths)
    transition = (1 - hazard) * (np.diag([*(1 - onward), 1]) + np.diag(onward, 1))
    transition[:, 0] += hazard
    means, weights = np.full(3, 0.5), np.array([1.0, 0, 0])
    for x in OUTCOMES:
        weights = weights @ transition * (means if x else 1 - means)
        weights /= weights.sum()
        means += (x - means) / (lengths + 2)
        yield weights @ means


def volatile_kalman(rate, v, omega):
    m, w = 0, omega
    for x in OUTCOMES:
        k = (w + v) / (w + v + omega)
        new_m, new_w = m + np.sqrt(w + v) * (x - expit(m)), (1 - k) * (w + v)
        v += rate * ((new_m - m) ** 2 + w + new_w - 2 * (1 - k) * w - v)
        m, w = new_m, new_w
        yield expit(m)


def hgf(omega, omega3=None):
    mu, pi, mu3, pi3 = 0, 1, 0, 1
    for x in OUTCOMES:
        expected, v = expit(mu), np.exp(mu3 + omega)
        predicted = 1 / (1 / pi + v)
        pi = predicted + expected * (1 - expected)
        mu += (x - expected) / pi
        if omega3 is not None:
            w, delta = v * predicted, (1 / pi + ((x - expected) / pi) ** 2) * predicted - 1
            pi3 = 1 / (1 / pi3 + np.exp(omega3)) + w * (w + (2 * w - 1) * delta) / 2
            mu3 += w * delta / (2 * pi3)
        yield expit(mu)


def two_stage(doubt, odds):
    """The authors' algorithm, with every evidence written out as a Beta function."""

    def counts(start, stop):
        return np.array([OUTCOMES[start:stop].sum(), (1 - OUTCOMES[start:stop]).sum()])

    def change(start, stop, prior):
        places = np.arange(start + 1, stop + 1)
        logs = [betaln(*prior + counts(start, i)) + betaln(*0.5 + counts(i, stop)) for i in places]
        weights, hazard = np.exp(np.array(logs) - logs[-1]), len(changes) / (stop + 1)
        posterior_odds = weights.mean() * len(places) * hazard / (1 - hazard)
        return int(np.average(places, weights=weights) + 0.5 + 1e-9), posterior_odds > odds

    beta, changes, priors, skip = np.full(2, 0.5), [0], [np.full(2, 0.5)], 0
    for stop in range(1, 241):
        seen = counts(changes[-1], stop)
        if stop != skip and xlogy(seen, seen / seen.sum() / (beta / beta.sum())).sum() > doubt:
            place, found = change(changes[-1], stop, beta)
            skip = stop + 1 if found or changes[1:] else 0
            if found:
                beta = 1 + counts(place, stop)
                changes, priors = [*changes, place], [*priors, beta]
            elif not changes[1:]:
                beta = 1 + seen
            elif (again := change(changes[-2], stop, 0.5))[1]:
                changes[-1], beta = again[0], 1 + counts(again[0], stop)
            else:
                del changes[-1], priors[-1]
                beta = priors[-1] + counts(changes[-1], stop)
        yield beta[0] / beta.sum()


@pytest.mark.parametrize(
    ("name", "oracle", "values"),
    [
        ("geometric", geometric, [0.13]),
        ("window", window, [7]),
        ("pearce-hall", pearce_hall, [0.2, 0.05]),
        ("change-point", change_point, [0.03, 1.4]),
        ("reduced-bayesian", reduced_bayesian, [0.04]),
        ("mixture", mixture, [0.03, 2.0, 4.0]),
        ("volatile-kalman", volatile_kalman, [0.2, 0.1, 0.3]),
        ("hgf", hgf, [-2.5]),
        ("hgf3", hgf, [-2.5, -3]),
        ("two-stage", two_stage, [0.6, 1.5]),
        ("two-stage", two_stage, [0.1, 5.0]),
    ],
)
def test_each_belief_matches_its_equations(name, oracle, values):
    np.testing.assert_allclose(belief(name, values), list(oracle(*values)), atol=1e-10)


@pytest.mark.parametrize("name", BELIEFS)
@given(outcomes=st.lists(st.sampled_from([0, 1, np.nan]), min_size=1, max_size=40))
def test_runs_restart_and_gaps_change_nothing(name, outcomes):
    values, size = [p.default for p in BELIEFS[name].parameters], len(outcomes)
    twice = belief(name, values, outcomes * 2, [0, size, 2 * size])
    seen = ~np.isnan(outcomes)
    without_gaps = np.r_[0.5, belief(name, values, [*np.array(outcomes)[seen], 1])]
    np.testing.assert_allclose(twice, np.tile(without_gaps[np.cumsum(seen)], 2), atol=1e-12)


def test_the_two_stage_model_survives_a_long_run():
    outcomes = np.repeat([0.0, 1.0, 0.0, 1.0], [3000, 3000, 1, 3000])
    assert belief("two-stage", [0.82, 200], outcomes)[-1] > 0.99


def test_the_change_point_filter_is_foucaults_ideal_observer(public_data):
    table = pd.read_csv(public_data / "foucault2024" / "tracking.csv.gz")
    outcome, bounds = table["outcome"].to_numpy(float), np.arange(0, len(table) + 1, 75)
    ideal = change_point_filter(outcome, bounds, 0.05, np.arange(2, 18) / 19, always_moves=True)
    np.testing.assert_allclose(ideal, table["ideal_estimate"], atol=1e-13, rtol=0)
