import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter

from latentia import tracking
from latentia.errors import SettingsError

SESSIONS = {"problem": "hazard", "trials": 80, "sessions": 12}


def table(*arguments, **options):
    return tracking.fit(*arguments, **options).table().set_index("quantity")


def line(outcomes, slope=(-1.0, 1.0), shift=(-0.5, 0.5)):
    return 0.5 + shift + slope * (outcomes - 0.2)


@pytest.fixture(scope="module")
def regression():
    """A linear model with session effects, its least-squares fit and its clustered covariance."""
    runs, rng = tracking.generate(**SESSIONS), np.random.default_rng(0)
    x = np.column_stack([runs["outcome"] - 0.2, np.ones(len(runs))])
    effects = rng.normal([0.2, 0], 0.03, (12, 2))[runs["session"] - 1]
    y = (x * effects).sum(axis=1) + rng.normal(0, 0.02, len(runs))
    bread = np.linalg.inv(x.T @ x)
    best = bread @ x.T @ y
    scores = (x * (y - x @ best)[:, None]).reshape(12, 80, 2).sum(axis=1)
    covariance = bread @ scores.T @ scores @ bread * 12 / 11
    return tracking.fit(runs.assign(estimate=0.5 + y), line), best, covariance, bread


def test_a_linear_models_intervals_are_the_cluster_robust_t_intervals(regression):
    result, best, covariance, _ = regression
    rows = result.table()[:2]
    margins = stats.t.ppf(0.975, 11) * np.sqrt(covariance.diagonal())
    np.testing.assert_allclose([best - rows["low"], rows["high"] - best], [margins] * 2, rtol=0.03)


def test_the_kept_covariance_gives_those_intervals_back(regression):
    result, _, _, bread = regression
    kept, rows = result.groups[0].fits["line"].covariance, result.table()[:2]
    errors = np.sqrt(kept.diagonal())
    np.testing.assert_allclose(2 * 1.96 * errors, rows["high"] - rows["low"], rtol=0.03)
    expected = bread[0, 1] / np.sqrt(bread.diagonal().prod())
    assert kept[0, 1] / errors.prod() == pytest.approx(expected, rel=0.01)


def test_a_linear_models_band_is_the_cluster_robust_one(regression):
    result, best, covariance, _ = regression
    band, x = result.predict([0, 1]), np.array([[-0.2, 1], [0.8, 1]])
    np.testing.assert_allclose(band["prediction"], 0.5 + x @ best, atol=1e-4)
    margins = stats.t.ppf(0.975, 11) * np.sqrt((x @ covariance * x).sum(axis=1))
    np.testing.assert_allclose((band["high"] - band["low"]) / 2, margins, rtol=0.03)


def test_a_band_covers_both_of_two_sessions_that_differ():
    flashes = tracking.generate("hazard", trials=300)
    parts = [tracking.simulate(flashes, "geometric", {"rate": rate}) for rate in (0.1, 0.2)]
    runs = pd.concat([parts[0], parts[1].assign(session=2)])
    band = tracking.fit(runs, "geometric").predict([1]).iloc[0]
    assert band["low"] < 0.5 + 0.1 / 2 and band["high"] > 0.5 + 0.2 / 2


def test_predictions_of_new_flashes_follow_the_subject_column():
    runs = tracking.simulate(model="geometric", noise=0.02, subjects=2, **SESSIONS)
    result = tracking.fit(runs, "geometric")
    own, again = result.predict(), result.predict(runs.drop(columns="estimate"))
    columns = ["subject", "flash", "prediction", "low", "high"]
    pd.testing.assert_frame_equal(own[columns], again[columns])
    assert result.predict([1, 1, 0])["subject"].tolist() == ["1"] * 3 + ["2"] * 3
    with pytest.raises(SettingsError, match="No fitted group is subject 7"):
        result.predict(runs.assign(subject=7)[:80])


def test_intervals_cover_when_errors_persist_within_one_session():
    runs = tracking.simulate(model="geometric", problem="hazard", trials=600, subjects=60)
    errors = lfilter([0.03], [1, -0.9], np.random.default_rng(1).standard_normal(len(runs)))
    rows = table(runs.assign(estimate=(runs["estimate"] + errors).clip(0, 1)), "geometric")
    rates = rows.loc["rate"]
    assert 0.87 <= ((rates["low"] <= 0.1) & (rates["high"] >= 0.1)).mean() < 1


def test_an_interval_of_independent_choices_ends_near_the_usual_drop():
    runs = tracking.simulate(model="geometric+choice", problem="hazard", trials=60, sessions=40)
    free, drops = table(runs), []
    for name in ("rate", "inverse_temperature", "bias"):
        for end in ("low", "high"):
            fixed = table(runs, parameters={name: free.loc[name, end]}).loc["log_likelihood"]
            drops.append((free.loc["log_likelihood", "value"] - fixed["value"]) * fixed["n"])
    assert min(drops) == pytest.approx(1.92, abs=0.1) and max(drops) < 3


def test_a_window_that_differs_between_sessions_gets_a_wide_interval():
    model, flashes = "window", tracking.generate(**SESSIONS)

    def interval(windows):
        runs = pd.concat(
            tracking.simulate(rows, model, {"window": windows[session % 2]}, seed=session)
            for session, rows in flashes.groupby("session")
        )
        return table(runs, model).loc["window", ["low", "high"]].tolist()

    assert interval([8, 8]) == [7.5, 8.5]
    low, high = interval([4, 16])
    assert high / low > 2.5


def test_a_rugged_errors_interval_holds_every_value_that_the_sessions_cannot_rule_out():
    runs = tracking.simulate(model="geometric", subjects=6, **SESSIONS)
    errors = lfilter([0.05], [1, -0.95], np.random.default_rng(0).standard_normal(len(runs)))
    runs["estimate"] = (runs["estimate"] + errors).clip(0, 1)
    fitted = table(runs, "window").loc["window"]
    for (_, own), row in zip(runs.groupby("subject"), fitted.itertuples(), strict=True):

        def model(window, own=own):
            return tracking.simulate(own, "window", {"window": window})["estimate"]

        best = model(int(row.value))
        for window in (10, 12, 14, 16, 20, 24):  # among those that the search starts from
            residual, change = best - own["estimate"], model(window) - best
            rise = ((residual + change) ** 2 - residual**2).sum()
            error = 12 * (2 * residual * change).groupby(own["session"]).sum().sem()
            assert row.low < window < row.high or 2 * rise > stats.t.ppf(0.975, 11) * error * 0.9


def test_a_lags_interval_spans_the_ridges_at_whole_lags():
    values = {"attention": 0.1, "fraction": 0.8, "rate": 0.15, "criterion": 0.05}
    runs = tracking.simulate(None, "geometric+stochastic-hold", values, subjects=4, **SESSIONS)
    for _, own in runs.groupby("subject"):
        free = table(own, "geometric+delayed")
        lags = np.arange(12) + 0.5
        errors = [
            table(own, "geometric+delayed", parameters={"lag": lag})["value"]["mse"] for lag in lags
        ]
        assert free["value"]["mse"] <= min(errors) * 1.001
        close = lags[errors < free["value"]["mse"] * 1.005]
        assert (free["low"]["lag"] < close).all() and (close < free["high"]["lag"]).all()


def test_what_the_data_do_not_determine_is_marked():
    runs = tracking.simulate(None, "pearce-hall", {"weight": 0}, noise=0.05, **SESSIONS)
    result = tracking.fit(runs, "pearce-hall")
    notes = result.table().set_index("quantity")["note"]
    assert "only an upper limit" in notes["weight"] and notes["first_rate"] == ""
    assert "? not determined" in repr(result)


def test_reliability_is_the_rank_correlation_of_separate_fits():
    flashes, rng = (
        tracking.generate(subjects=10, **SESSIONS | {"sessions": 2}),
        np.random.default_rng(0),
    )
    runs = pd.concat(
        tracking.simulate(rows, "geometric", {"rate": 0.05 + 0.01 * person + 0.05 * rng.random()})
        for (person, _), rows in flashes.groupby(["subject", "session"])
    )
    halves = [table(rows, "geometric").loc["rate", "value"] for _, rows in runs.groupby("session")]
    result = tracking.fit(runs, "geometric")
    (row,) = result.table("reliability").itertuples()
    assert row.value == pytest.approx(stats.spearmanr(*halves).statistic) and row.value < 0.95
    margin = 1.96 * np.sqrt((1 + row.value**2 / 2) / 7)
    assert np.arctanh(row.value) - np.arctanh(row.low) == pytest.approx(margin, rel=1e-3)
    too_few = tracking.fit(runs[runs["subject"] > 1], "geometric").table("reliability")
    assert too_few["value"].isna().all()
