import pickle

import numpy as np
import pandas as pd
import pytest

from latentia import reports, tracking
from latentia.errors import SettingsError

SHORT = {"problem": "hazard", "trials": 150, "sessions": 4}


def rows(result):
    return result.table().set_index("quantity")


def values(*arguments, **options):
    return rows(tracking.fit(*arguments, **options))["value"]


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        ("geometric", {"rate": 0.137}),
        ("window", {"window": 17}),
        ("step-hold", {"window": 12, "criterion": 0.12, "fraction": 0.6, "lag": 1}),
        ("hgf", {"omega": -2.3}),
        ("pearce-hall", {"first_rate": 0.07, "weight": 0.004}),
        ("change-point+smoothed", {"hazard": 0.03, "smoothing": 0.6, "gain": 0.8, "lag": 1.4}),
    ],
)
def test_noiseless_observers_are_recovered(model, truth):
    fitted = values(tracking.simulate(None, model, truth), model)
    assert fitted["mse"] < 1e-7
    assert fitted[list(truth)].to_dict() == pytest.approx(truth, rel=0.03)


def test_the_narrow_minimum_of_step_hold_is_found():
    truth = {"window": 21, "criterion": 0.1795, "fraction": 0.625}
    runs = tracking.simulate(None, "step-hold", truth, noise=0.02, problem="hazard", sessions=6)
    assert values(runs, "step-hold")[list(truth)].to_dict() == pytest.approx(truth, rel=0.05)


def test_refinement_beats_the_grid():
    runs = tracking.simulate(parameters={"window": 11, "criterion": 0.135, "fraction": 0.45})
    refined, coarse = (values(runs, "step-hold", grid=grid) for grid in ("wide", "thesis"))
    assert refined["window"] == 11 and refined["mse"] < coarse["mse"] / 2


@pytest.mark.parametrize("model", ["geometric", "step-hold"])
def test_heldout_error_is_that_of_fitting_the_other_sessions(model):
    runs = tracking.simulate(model="stochastic-hold", **SHORT).iloc[:-40]
    runs.loc[::9, "estimate"] = np.nan
    errors = []
    for session, held in runs.groupby("session"):
        fitted = values(runs[runs["session"] != session], model).drop("mse").to_dict()
        errors.append(tracking.simulate(held, model, fitted)["estimate"] - held["estimate"])
    heldout = values(runs, model, cross_validate=True)["heldout_mse"]
    assert heldout == pytest.approx((pd.concat(errors) ** 2).mean(), rel=1e-6)


def test_one_session_is_held_out_in_blocks():
    result = tracking.fit(tracking.simulate(model="geometric", noise=0.03), "geometric", True)
    scores = rows(result)["value"]
    assert scores["mse"] < scores["heldout_mse"] == pytest.approx(0.03**2, rel=0.15)
    assert "blocks in time" in result.notices[-1]


def test_a_run_with_an_untouched_slider_is_named():
    runs = tracking.simulate(**SHORT)
    runs.loc[runs["session"] == 3, "estimate"] = 0.5
    assert "never moves in subject 1, session 3" in tracking.fit(runs, "geometric").notices[-1]


def test_choices_fix_bound_and_list_parameters():
    runs = tracking.simulate()
    choices = {"lag": 0, "window": [3, 11, 40], "fraction": (0.1, 0.3)}
    table = rows(tracking.fit(runs, "step-hold", parameters=choices))
    assert table.loc["lag", "note"] == "fixed" and table.loc["window", "value"] == 11
    assert 0.1 <= table.loc["fraction", "value"] <= 0.3
    slow = rows(tracking.fit(runs, "geometric", parameters={"rate": (0.001, 0.01)}))
    assert "upper bound" in slow.loc["rate", "note"]


def test_the_error_decomposition_and_ties():
    runs = tracking.simulate(noise=0.1)
    result = tracking.fit(runs, "step-hold")
    errors, prediction = result.table("errors").iloc[0], result.table("predictions")["prediction"]
    own, residual = prediction - runs["probability"], runs["estimate"] - prediction
    assert errors["subject_mse"] == pytest.approx(errors[["model_mse", "mse", "cross_term"]].sum())
    assert errors["subject_mse"] == pytest.approx(((own + residual) ** 2).mean())
    assert errors["correlation"] == pytest.approx(
        own @ residual / np.sqrt(own @ own * (residual @ residual))
    )
    tied = tracking.fit(runs, "geometric", parameters={"rate": [0.02, 0.1, 0.1001]})
    assert sorted(tied.table("ties")["rate"]) == [0.1, 0.1001]
    assert rows(tied).loc["mse", "note"].endswith(": 1")


def test_the_normative_fit_finds_robinsons_optimum_and_cannot_see_ahead():
    flashes = tracking.generate("large", "independent", sessions=10)
    assert values(flashes, "geometric", target="probability")["rate"] == pytest.approx(
        0.117, abs=0.01
    )
    assert values(flashes.head(2241), "step-hold", target="probability")["lag"] == 0


def leaky(outcomes, rate=(0.01, 1.0)):
    return pd.Series(np.r_[0.5, outcomes]).ewm(alpha=rate, adjust=False).mean()[1:]


def test_a_function_is_a_belief():
    runs = tracking.simulate(None, "geometric", {"rate": 0.23}, **SHORT)
    assert values(runs, leaky)["rate"] == pytest.approx(0.23, rel=1e-3)
    assert tracking.fit(runs, [(leaky, "direct"), "window"]).models == ["leaky", "window"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda outcomes, rate: outcomes, "give rate a range"),
        (lambda outcomes: outcomes[1:], "one number for each"),
        (lambda outcomes: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_function_is_named(function, message):
    with pytest.raises(SettingsError, match=message):
        tracking.fit(tracking.simulate(**SHORT), function)


def test_what_cannot_be_fitted_is_withheld_with_its_reason():
    runs = tracking.simulate(subjects=3, **SHORT)
    runs.loc[runs["subject"] == 2, "estimate"] = 0.5
    runs.loc[::50, "outcome"] = np.nan
    result = tracking.fit(runs.iloc[:1203], ["geometric", "stochastic-hold"], recovery=1)
    table = result.table().set_index("subject")
    assert table.loc["1", "value"].notna().all() and table.loc[["2", "3"], "value"].isna().all()
    assert table.loc["2", "note"].str.contains("never moves").all()
    assert table.loc["3", "note"].str.contains("too few").all()
    assert "2 of the 3 groups could not be fitted" in reports.report_html(result)
    diverged = rows(tracking.fit(tracking.simulate(), "hgf3", parameters={"omega": 2, "omega3": 3}))
    assert diverged["value"].isna().all() and diverged["note"].str.contains("diverges").all()


def test_timing_is_declared_checked_and_absorbed():
    after = tracking.simulate(model="geometric", noise=0.01, **SHORT)
    before = after.assign(estimate=after.groupby("session")["estimate"].shift(fill_value=0.5))
    for runs, timing, lag, advice in [
        (after, "after", 0, ""),
        (before, "before", 0, ""),
        (before, "after", 1, "--estimate-timing before"),
        (after, "before", -1, "--estimate-timing after"),
    ]:
        result = tracking.fit(runs, estimate_timing=timing)
        notices = "".join(notice for notice in result.notices if "as declared" in notice)
        assert advice in notices and bool(notices) == bool(advice)
        assert rows(result).loc["lag", "value"] == pytest.approx(lag, abs=0.15)
        assert rows(result).loc["mse", "value"] < 2e-4


def test_a_mirror_image_stretch_is_flagged_but_a_neglected_slider_is_not():
    runs = tracking.simulate(model="stochastic-hold", subjects=3)
    mirrored = (runs["subject"] == 2) & (runs["trial"] < 1680)  # three quarters, as in Appendix G
    runs.loc[mirrored, "estimate"] = 1 - runs["estimate"]
    runs.loc[(runs["subject"] == 3) & (runs["trial"] > 500), "estimate"] = 0.95
    table = tracking.fit(runs, "geometric").table()
    assert list(table.loc[table["note"].str.contains("mirror"), "subject"]) == ["2"]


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


def test_steps_are_counted_within_runs():
    staircase = np.repeat([0.5, 0.6, 0.4, 0.7], [3, 4, 4, 9])
    runs = pd.DataFrame({"outcome": [0, 1] * 20, "estimate": np.tile(staircase, 2)})
    steps = tracking.fit(runs.assign(session=runs.index // 20), "geometric").table("steps").iloc[0]
    assert list(steps[["still", "width", "height"]]) == pytest.approx([16 / 19, 4, 0.2])


def test_published_scores(public_data):
    file = public_data / "foucault2024" / "tracking.csv.gz"
    result = tracking.fit(file, ["geometric", "recommended"])
    heldout = result.table("comparison").set_index("model")["heldout_mse"]
    assert heldout["geometric"] == pytest.approx(0.01673, abs=2e-5)  # CCN 2025, the delta rule
    assert heldout["change-point+smoothed"] <= 0.0117


def test_the_commands_simulate_fit_and_report(run, tmp_path):
    flashes, tracked, report = (tmp_path / name for name in ("a.csv", "b.csv", "r.html"))
    own = tmp_path / "own.py"
    own.write_text(
        "def last(outcomes, shrink=(0.0, 1.0)):\n    return 0.5 + shrink * (outcomes - 0.5)"
    )
    tracking.generate(**SHORT).assign(subject="007", rate="fast").to_csv(flashes, index=False)
    simulate = ("tracking", "simulate", flashes, "--model", "geometric", "--set", "rate=0.2")
    assert run(*simulate, "--out", flashes).status == 2
    assert run(*simulate, "--out", tracked).status == 0
    fit = ("tracking", "fit", tracked, "--model", "geometric", "--model", f"{own}:last")
    table = run(*fit, "--by", "rate", "--format", "csv", "--report", report).table()
    assert list(table.iloc[0, :5]) == ["007", "fast", "geometric", "rate", pytest.approx(0.2, 1e-3)]
    assert report.read_text(encoding="utf-8").count("<img") == 4
    assert len(run("tracking", "simulate", "--problem", "small").table()) == 3000
    assert "lag=0" in run(*fit, "--set", "rate").err
