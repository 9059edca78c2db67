import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from latentia import tracking
from latentia.tracking.scoring.study import ScoreLikelihood, _evidence


def observers(window, seed):
    return tracking.simulate(None, "stochastic-hold", {"window": window}, subjects=6, seed=seed)


def test_a_longer_memory_shows_as_a_longer_wait(run, tmp_path):
    runs = pd.concat([observers(8, 0).assign(rate="a"), observers(24, 1).assign(rate="b", run=2)])
    result = tracking.score(runs, effects="rate")
    own = result.table().query("quantity == 'detection'").pivot_table("value", "subject", "rate")
    row = result.table("contrasts").set_index("quantity").loc["detection_ratio"]
    assert row["rate"] == "b vs a" and row["low"] > 1 and row["note"] == "paired"
    assert row["value"] == pytest.approx(stats.gmean(own["b"] / own["a"]), rel=0.04)
    assert result.headline().startswith("With rate b rather than a, the wait for detection")
    assert set(result.table("effects")["term"]) == {"rate"}
    people = result.table("people").query("quantity == 'detection'")
    assert people.groupby("rate")["value"].std().lt(own.std()).all()


def test_people_who_quit_at_once_do_not_move_the_population():
    runs = observers(12, 0)
    stayed = runs[runs["subject"] <= 2]
    with_quitters = tracking.score(pd.concat([stayed, runs.query("subject > 2 and trial < 5")]))
    expected = tracking.score(stayed, horizon=with_quitters.horizon)
    assert with_quitters.headline().replace("6", "2", 1) == expected.headline()


def test_the_likelihood_is_binomial_for_shares_and_normal_otherwise():
    likelihood = ScoreLikelihood(
        np.array([[0.15, 2.0]]), np.array([[20, 4.0]]), np.array([True, False])
    )
    points, gradients = np.random.default_rng(0).normal(size=(5, 1, 2)), np.empty((5, 1, 2))

    def exact(at):
        return stats.binom.logpmf(3, 20, expit(at[..., 0])) + stats.norm.logpdf(2, at[..., 1], 0.5)

    assert np.ptp(likelihood.log_likelihoods(points, gradients) - exact(points)) < 1e-9
    numeric = [(exact(points + d) - exact(points - d)) / 2e-6 for d in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(gradients, np.stack(numeric, axis=-1), atol=1e-6)


def test_each_group_weighs_as_its_steps_do():
    result = tracking.score(observers(12, 0))
    table, steps = result.table().set_index("quantity"), result.table("steps").groupby("subject")
    np.testing.assert_allclose(_evidence("no_convergence", table.loc["no_convergence"])[1], 36)
    mean, error = steps["detection"].mean(), steps["detection"].sem()
    value, weight = _evidence("detection", table.loc["detection"])
    count = steps["detection"].count()
    squares = (count - 1) * count * (error / mean) ** 2
    variance = (squares + 4 * squares.sum() / (count - 1).sum()) / (count + 3)
    np.testing.assert_allclose(weight, count / variance)
    np.testing.assert_allclose(value, np.log(mean) + variance / count / 2)
