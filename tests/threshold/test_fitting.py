"""`threshold.fit` as a user calls it."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from latentia import threshold
from latentia.errors import SettingsError
from latentia.threshold.model.sampling import Chains

LADDER = (1.0, 1.4, 1.8, 2.2, 2.8, 4.5)


def person(trials=240, durations=LADDER, **options):
    """A simulated person with a median threshold of 2 (SD 0.5) and reaction time of 1."""
    table = threshold.simulate(trials=trials, durations=durations, **options)
    return table[[name for name in ("duration", "response", "time", "window") if name in table]]


def fitted(table, **options):
    return threshold.fit(table, **options).table().set_index("quantity")


def covers(table, quantity, truth):
    return table.loc[quantity, "low"] <= truth <= table.loc[quantity, "high"]


def test_every_quantity_is_recovered_with_an_interval():
    table = fitted(person(900, (0, *LADDER), family="gamma", lapse_rate=0.05, guess_rate=0.04))
    truth = {"threshold_median": 2, "threshold_sd": 0.5, "reaction_median": 1, "reaction_sd": 0.22}
    truth |= {"lapse_rate": 0.05, "guess_rate": 0.04, "reaction_correlation": 0}
    assert list(table.index) == list(truth)
    assert all(covers(table, quantity, value) for quantity, value in truth.items())
    assert table.loc["reaction_median", "high"] - table.loc["reaction_median", "low"] < 0.2


@settings(max_examples=4)
@given(unit=st.floats(1e-3, 1e4), seed=st.integers(0, 99))
def test_neither_the_unit_nor_the_order_of_rows_matters(unit, seed):
    trials = person(80, seed=seed)
    other = trials.assign(duration=trials.duration * unit, time=trials.time * unit)
    before, after = fitted(trials), fitted(other.sample(frac=1, random_state=seed))
    limits = ["value", "low", "high"]
    np.testing.assert_allclose(after[limits][:4] / unit, before[limits][:4], rtol=1e-6)
    assert before.dropna().eval("low <= value <= high").all()


def test_a_declared_constant_reaction_time_lies_just_above_the_latest_response():
    trials = person(320, (), reaction="constant")
    table = fitted(trials, reaction="constant")
    assert (trials.time - trials.duration).max() < table.loc["reaction_median", "value"] < 1.02
    assert table.loc["reaction_sd", "value"] == 0
    assert fitted(trials).loc["reaction_median", "value"] == pytest.approx(1, abs=0.04)


def test_late_responses_are_censored_not_missed():
    trials = person(700, window=3.3)
    table = fitted(trials)
    assert covers(table, "threshold_median", 2)
    assert covers(table, "reaction_median", 1)
    assert table.equals(fitted(trials.drop(columns="window"), window=3.3))
    assert fitted(trials.drop(columns="window")).loc["lapse_rate", "low"] > 0.1
    assert "window is short" in fitted(trials, ignore_times=True).loc["threshold_median", "note"]


def test_a_device_lag_comes_off_the_reaction_time():
    trials = person(120)
    lagged = fitted(trials.assign(time=trials.time + 0.25), lag=0.25)
    np.testing.assert_allclose(lagged["value"], fitted(trials)["value"], rtol=1e-6)


def test_absurd_and_missing_times_are_ordinary_data():
    trials = person(400)
    clean = fitted(trials)
    rows = trials.index[trials.response == 1][:9]
    trials.loc[rows, "time"] = [9999, 1e7, 0.001, -0.4, 60, np.nan, np.nan, np.nan, np.nan]
    for quantity in "threshold_median", "reaction_median":
        assert fitted(trials).value[quantity] == pytest.approx(clean.value[quantity], rel=0.03)


@pytest.mark.parametrize(
    ("curve", "truth"),
    [
        ("weibull", stats.weibull_min(3, scale=2)),
        ("lognormal", stats.lognorm(0.3, scale=2)),
        ("normal", stats.norm(2, 0.5)),
        ("logistic", stats.logistic(2, 0.3)),
    ],
)
def test_noiseless_forced_choice_counts_give_back_their_curve(curve, truth):
    durations = np.linspace(0.6, 4.5, 12)
    yes = np.round(20000 * (0.5 + 0.47 * truth.cdf(durations)))
    counts = pd.DataFrame({"duration": durations, "yes": yes, "trials": 20000})
    table = fitted(counts, curve=curve, guess_rate=0.5, percentiles=[75])["value"]
    assert table["threshold_median"] == pytest.approx(truth.median(), rel=0.004)
    assert table["threshold_p75"] == pytest.approx(truth.ppf(0.75), rel=0.004)
    assert table["threshold_sd"] == pytest.approx(truth.std(), rel=0.02)
    assert table["lapse_rate"] == pytest.approx(0.03, abs=0.002)


def test_without_times_the_fit_agrees_with_maximum_likelihood():
    trials = person(1200).drop(columns="time")

    def misfit(logs):
        chance = 1 - 0.5 ** (trials.duration / np.exp(logs[0])) ** np.exp(logs[1])
        return -stats.bernoulli.logpmf(trials.response, chance.clip(1e-12, 1 - 1e-12)).sum()

    best = optimize.minimize(misfit, [0.6, 1.4])
    _, value, low, high, *_ = fitted(trials, guess_rate=0, lapse_rate=0).iloc[0]
    assert value == pytest.approx(np.exp(best.x[0]), rel=0.003)
    assert np.log(high / low) == pytest.approx(3.92 * best.hess_inv[0, 0] ** 0.5, rel=0.15)


def test_scattered_blocks_widen_the_interval():
    durations = np.tile(LADDER, 8)
    chance = stats.weibull_min(4, scale=2.2).cdf(durations).clip(0.01, 0.99)
    yes = stats.betabinom.rvs(60, 8 * chance, 8 * (1 - chance), random_state=1)
    counts = pd.DataFrame({"duration": durations, "yes": yes, "trials": 60})
    rates = {"guess_rate": 0.01, "lapse_rate": 0.01}
    wide, narrow = fitted(counts, **rates), fitted(counts, overdispersion=False, **rates)
    assert covers(wide, "overdispersion", 1 / 3)
    assert (wide.high - wide.low).iloc[0] > 1.8 * (narrow.high - narrow.low).iloc[0]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda t: t.assign(response=1), "every response was yes"),
        (lambda t: t.assign(response=0), "every response was no"),
        (lambda t: t[:8], "too few trials"),
        (lambda t: t.assign(response=1 - t.response), "fall with duration"),
        (lambda t: t.assign(response=np.arange(len(t)) // 6 % 2), "no evidence"),
        (lambda t: t[t.duration < 1.5], "above the tested range"),
        (lambda t: t[t.duration > 2.5], "below the tested range"),
        (lambda t: t[t.duration == 2.2], "only one duration"),
    ],
)
def test_unusable_responses_give_no_numbers(spoil, reason):
    table = fitted(spoil(person(600, threshold_sd=0.7)).drop(columns="time"))
    assert table["value"].isna().all()
    assert table["note"].str.contains(reason).all()


@pytest.mark.parametrize(
    ("times", "reason"),
    [
        (lambda t: t.time * 1000, "another unit"),
        (lambda t: t.time / 1000, "another unit"),
        (lambda t: t.time - t.duration, "onset"),
        (lambda t: t.time - t.duration + 2, "onset"),
        (lambda t: t.duration + t.time / 4, "onset"),
        (lambda t: t.time + 6 * np.arange(len(t)), "clock"),
        (lambda t: t.time.where(t.index < 8), "too few response times"),
    ],
)
def test_unusable_times_leave_the_threshold_standing(times, reason):
    trials = person()
    table = fitted(trials.assign(time=times(trials)))
    assert table.loc["reaction_median":"reaction_sd", "value"].isna().all()
    assert reason in table.loc["reaction_median", "note"]
    assert table.value.iloc[0] == fitted(trials, ignore_times=True).value.iloc[0]


def test_a_varying_reaction_time_is_not_reported_as_constant():
    assert "vary" in fitted(person(400), reaction="constant").loc["reaction_median", "note"]


def test_the_sd_needs_a_long_trial():
    table = fitted(person(durations=(1.5, 1.8, 2.0, 2.15)), percentiles=[95])
    assert "long enough" in table.loc["threshold_sd", "note"]
    assert table.value[["threshold_sd", "threshold_p95"]].isna().all()
    assert covers(table, "threshold_median", 2)


def test_a_jump_from_no_to_yes_shows_the_median_but_not_the_sd():
    table = fitted(person(durations=(0.5, 1, 3, 4), threshold_sd=0.1).drop(columns="time"))
    assert covers(table, "threshold_median", 2)
    assert "too far apart" in table.loc["threshold_sd", "note"]


def test_forced_choice_gives_no_reaction_time():
    table = fitted(person(500, guess_rate=0.5), guess_rate=0.5)
    assert covers(table, "threshold_median", 2)
    assert "forced choice" in table.loc["reaction_median", "note"]


def test_chains_that_disagree_are_not_a_fit(monkeypatch):
    run = Chains.run

    def apart(chains, steps):
        walk = run(chains, steps)
        return walk + np.arange(len(walk))[:, None, None] / 10

    monkeypatch.setattr(Chains, "run", apart)
    monkeypatch.setattr(Chains, "adapt", lambda *_: None)
    table = fitted(person(60).drop(columns="time"))
    assert table["value"].isna().all()
    assert table["note"].str.contains("did not converge").all()


def test_drift_is_found_where_there_is_one():
    halves = person(200, reaction_median=0.8), person(200, reaction_median=1.2, seed=1)
    checks = threshold.fit(pd.concat(halves)).table("diagnostics").set_index("quantity")
    assert checks.loc["time_drift", "note"] == "times grew over the trials"
    assert covers(checks, "response_drift", 0)
    assert (threshold.fit(halves[0]).table("diagnostics")["note"] == "").all()


@pytest.mark.parametrize(
    "options",
    [{"method": "jiont"}, {"guess_rate": 50}, {"percentiles": [0.75]}, {"lag": -1}, {"window": 0}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(SettingsError):
        threshold.fit(person(30), **options)


def test_the_command_keeps_people_apart_and_writes_a_report(run, tmp_path):
    people = [person(90).assign(subject="<b>$1$"), person(9).assign(subject="=1+1")]
    pd.concat(people).to_csv(path := tmp_path / "trials.csv", index=False)
    table = run("threshold", "fit", path, "--format", "csv").table()
    assert list(table) == ["subject", "method", "quantity", "value", "low", "high", "n", "note"]
    assert table.groupby("subject")["value"].count().to_dict() == {"<b>$1$": 7, "'=1+1": 0}
    for method in "joint", "two-step":
        options = "--method", method, "--report", tmp_path / "report.html", "--format", "json"
        assert json.loads(run("threshold", "fit", path, *options).out)["format"] == 1
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert "&lt;b&gt;$1$" in page
        assert "<b>" not in page
        assert page.count("<figure>") == (8 if method == "joint" else 4)
    before = path.read_bytes()
    assert run("threshold", "fit", path, "--report", path).status == 2
    assert path.read_bytes() == before


def test_each_person_who_rated_masked_faces_has_a_threshold(public_data):
    table = fitted(public_data / "masked-faces" / "trials.csv").loc["threshold_median"]
    assert table["value"].between(0.008, 0.05).sum() == 20
