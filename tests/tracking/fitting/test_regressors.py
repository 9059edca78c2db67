import numpy as np
import pandas as pd
import pytest
from scipy import stats

from latentia import tracking

DESIGN = {"problem": "hazard", "trials": 60, "sessions": 2}


def trials(model, **values):
    runs = tracking.simulate(None, model, values, **DESIGN)
    return tracking.fit(runs, model, parameters=values).table("trials")


def test_a_delta_rules_regressors():
    table = trials("geometric+delayed", rate=0.2, lag=3)
    before = table.groupby("session")["belief"].shift(fill_value=0.5)
    np.testing.assert_allclose(table["prior_belief"], before)
    np.testing.assert_allclose(table["prediction_error"], table["outcome"] - before)
    np.testing.assert_allclose(table["learning_rate"], 0.2)
    outcome = stats.bernoulli(before)
    np.testing.assert_allclose(table["surprise"], -np.log2(outcome.pmf(table["outcome"])))
    np.testing.assert_allclose(table["uncertainty"], outcome.entropy() / np.log(2))


def test_the_change_point_filters_states_obey_bayes_rule():
    table = trials("change-point", hazard=0.1, power=1).query("session == '1'")
    expected = 0.9 * table["prior_belief"] + 0.05
    chance = np.where(table["outcome"] == 1, expected, 1 - expected)
    np.testing.assert_allclose(table["change_probability"], 0.05 / chance)
    # After one outcome the posterior is Beta(2, 1), up to the grid's coarseness.
    assert table["belief_variance"].iloc[0] == pytest.approx(1 / 18, rel=0.002)


@pytest.mark.parametrize(("model", "variance"), [("reduced-bayesian", 1 / 16), ("mixture", 1 / 18)])
def test_the_approximations_states_start_as_a_betas(model, variance):
    nodes = {"shortest": 1, "ratio": 1e3} if model == "mixture" else {}
    first = trials(model, hazard=1e-9 if model != "mixture" else 0.3, **nodes).iloc[0]
    assert first["belief_variance"] == pytest.approx(variance, rel=0.01)
    assert first["change_probability"] == pytest.approx(0.3 * bool(nodes), abs=1e-6)


@pytest.mark.parametrize("model", ["hgf", "hgf3"])
def test_the_hgf_moves_by_its_variance_times_the_error(model):
    table = trials(model, omega=-2, **{"omega3": -3} if model == "hgf3" else {})
    moves = np.diff(stats.logistic.ppf(table[["prior_belief", "belief"]]))[:, 0]
    np.testing.assert_allclose(moves, table["log_odds_variance"] * table["prediction_error"])
    if model == "hgf3":
        one = table.query("session == '1'")
        predicted = (one["log_odds_variance"] + one["volatility"]).shift()
        precision = 1 / predicted + one["prior_belief"] * (1 - one["prior_belief"])
        np.testing.assert_allclose(one["log_odds_variance"][1:], 1 / precision[1:])


def test_each_flash_is_listed_once_under_its_own_trial_number():
    runs = tracking.simulate(model="geometric", noise=0.01, **DESIGN)
    runs = runs.assign(trial=runs["trial"] + 100, cue=runs["trial"] % 2)
    runs.loc[5, "outcome"] = np.nan
    table = tracking.fit(runs, "geometric", by=["cue"]).table("trials")
    table = table.sort_values(["session", "flash"], ignore_index=True)
    pd.testing.assert_series_equal(table["trial"], runs["trial"], check_dtype=False)
    assert np.isnan(table["surprise"][5]) and table["belief"][5] == table["prior_belief"][5]
