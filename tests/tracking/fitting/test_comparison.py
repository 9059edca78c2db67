import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import gammaln, logsumexp

from latentia import tracking
from latentia.tracking.fitting.model_selection import select_models

SHORT = {"problem": "hazard", "trials": 150, "sessions": 4}
HOLDS = ["geometric+stochastic-hold", "stochastic-hold"]


def test_comparison_and_recovery_find_the_true_model():
    runs = tracking.simulate(model="window", noise=0.03, subjects=3, **SHORT)
    result = tracking.fit(runs, ["geometric", "window"], recovery=3)
    ranking = result.table("comparison").set_index("model")
    heldout = result.table().query("quantity == 'heldout_mse'").groupby("model")["value"].mean()
    assert list(ranking.index) == ["window", "geometric"] and ranking["best_for"].iloc[0] == 3
    assert ranking.loc["geometric", "excess"] == pytest.approx(-heldout.diff().iloc[1])
    assert ranking.loc["geometric", "low"] > 0 and set(result.table("winners")["best"]) == {
        "window"
    }
    np.testing.assert_array_equal(result.table("recovery")[["geometric", "window"]], np.eye(2))
    assert pickle.loads(pickle.dumps(result)).table().equals(result.table())


def test_each_person_counts_once_however_many_groups_they_have():
    runs = tracking.simulate(model="window", noise=0.03, subjects=3, **SHORT)
    runs["part"] = np.where((runs["subject"] == 1) & (runs["session"] > 2), "b", "a")
    result = tracking.fit(runs, ["geometric", "window"], by=["part"])
    errors = result.table().query("quantity == 'heldout_mse'")
    people = errors.pivot_table("value", "subject", "model")
    student = stats.ttest_rel(people["geometric"], people["window"]).confidence_interval()
    assert result.table("comparison").loc[1, ["low", "high"]].tolist() == pytest.approx(student)


@pytest.mark.parametrize(("rule", "score"), [("direct", "mse"), ("choice", "log_likelihood")])
def test_one_groups_excess_is_the_difference_in_its_scores(rule, score):
    runs = tracking.simulate(model=f"geometric+{rule}", **SHORT).iloc[:-120]
    ranking = tracking.fit(runs, ["geometric", "window"]).table("comparison")
    assert ranking["excess"][1] == pytest.approx(abs(ranking[f"heldout_{score}"].diff()[1]))


def test_likelihood_models_are_ranked_by_likelihood_and_the_best_meets_the_others():
    runs = tracking.simulate(model="stochastic-hold", resolution=0.01, subjects=2, **SHORT)
    result = tracking.fit(runs, ["geometric", *HOLDS], parameters={"lag": 0, "slip_rate": 0})
    rankings = dict(list(result.table("comparison").groupby("ranked_by")))
    assert rankings["heldout_log_likelihood"]["model"].tolist() == HOLDS[::-1]
    assert rankings["heldout_log_likelihood"]["heldout_log_likelihood"].is_monotonic_decreasing
    assert set(rankings["heldout_mse"]["model"]) == {"geometric", "stochastic-hold"}
    winners = result.table("winners").query("ranked_by == 'heldout_log_likelihood'")
    assert winners["best"].tolist() == ["stochastic-hold"] * 2


def test_choices_are_recovered_by_their_likelihood():
    runs = tracking.simulate(None, "window+choice", {"window": 3}, **SHORT)
    matrix = tracking.fit(runs, ["window", "reduced-bayesian"], recovery=3).table("recovery")
    assert matrix.set_index("simulated").loc["window+choice", "window+choice"] == 1


def exact_selection(evidence):
    """Sum over every assignment of people to models."""
    people, models = evidence.shape
    logs, alphas = [], []
    for assignment in product(range(models), repeat=people):
        alphas.append(1 + np.bincount(assignment, minlength=models))
        prior = gammaln(alphas[-1]).sum() - gammaln(people + models) + gammaln(models)
        logs.append(prior + evidence[range(people), assignment].sum())
    weights = np.exp(logs - logsumexp(logs))
    gammas = np.random.default_rng(0).gamma(alphas[weights.argmax()], size=(100_000, models))
    exceedance = np.bincount(gammas.argmax(axis=1), minlength=models) / len(gammas)
    equal = (logsumexp(evidence, axis=1) - np.log(models)).sum()
    risk = 1 / (1 + np.exp(logsumexp(logs) - equal))
    return weights @ alphas / (people + models), (1 - risk) * exceedance + risk / models


@pytest.mark.parametrize("best", [[0] * 6, [0, 0, 0, 0, 1, 2], [0, 0, 1, 1, 2, 2]])
def test_model_selection_is_exact_where_each_person_is_clear(best):
    evidence = 12.0 * np.eye(3)[best] - 300 * np.arange(6)[:, None]
    np.testing.assert_allclose(select_models(evidence), exact_selection(evidence), atol=0.004)


def test_one_extreme_person_does_not_decide_the_selection():
    evidence = np.array([[3.0, 0]] * 14 + [[0, 900]])
    assert select_models(evidence).protected_exceedance[0] > 0.9
    np.testing.assert_allclose(select_models(np.zeros((20, 4))), 0.25)


def test_a_ranking_by_error_takes_a_normal_likelihood_of_the_effective_count():
    runs = tracking.simulate(model="stochastic-hold", subjects=4, **SHORT)
    result = tracking.fit(runs, ["geometric", "hgf"])
    evidence = []
    for group in result.groups:
        fits = [group.fits[name] for name in result.models]
        errors = np.array([fit.estimates["heldout_mse"].value for fit in fits])
        evidence.append(-fits[errors.argmin()].effective_count / 2 * np.log(errors))
    expected = select_models(np.array(evidence)).protected_exceedance
    np.testing.assert_allclose(result.table("comparison")["protected_exceedance"], expected)


def test_persistent_errors_count_as_fewer_observations():
    runs = tracking.simulate(model="geometric", **SHORT)
    errors = pd.Series(np.random.default_rng(0).normal(0, 0.1, 600)).ewm(alpha=0.2).mean()
    runs["estimate"] = (runs["estimate"] + errors).clip(0, 1)
    fitted = tracking.fit(runs, "geometric").groups[0].fits["geometric"]
    assert fitted.effective_count == pytest.approx(600 * 0.2 / 1.8, rel=0.3)
