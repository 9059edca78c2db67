import numpy as np
import pandas as pd
import pytest

from latentia import reports, tracking
from latentia.errors import SettingsError
from latentia.tracking.data.reading import read_runs
from latentia.tracking.fitting import least_squares
from latentia.tracking.fitting.folds import Folds
from latentia.tracking.observers.models import find_model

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
        ("change-point+delayed", {"hazard": 0.04, "power": 0.7, "lag": 0.6}),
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
        ahead = {"lag": (-1, 3)}
        result = tracking.fit(runs, "geometric+delayed", parameters=ahead, estimate_timing=timing)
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


def test_steps_are_counted_within_runs():
    staircase = np.repeat([0.5, 0.6, 0.4, 0.7], [3, 4, 4, 9])
    runs = pd.DataFrame({"outcome": [0, 1] * 20, "estimate": np.tile(staircase, 2)})
    steps = tracking.fit(runs.assign(session=runs.index // 20), "geometric").table("steps").iloc[0]
    assert list(steps[["still", "width", "height"]]) == pytest.approx([16 / 19, 4, 0.2])


def test_published_scores(public_data):
    file = public_data / "foucault2024" / "tracking.csv.gz"
    result = tracking.fit(file, ["geometric", "change-point+delayed"])
    heldout = result.table("comparison").set_index("model")["heldout_mse"]
    assert heldout["geometric"] == pytest.approx(0.01673, abs=2e-5)  # CCN 2025, the delta rule
    assert heldout["change-point+delayed"] <= 0.0125
    assert result.reliability(["change-point+delayed"])["value"].min() >= 0.8


def test_no_model_looks_ahead_unless_asked():
    runs = tracking.simulate(None, "step-hold", {"lag": -1}, **SHORT)
    for model in (None, "geometric+smoothed", "step-hold", "stochastic-hold"):
        assert not values(runs, model)["lag"] < 0
    assert values(runs, "step-hold", grid="thesis")["lag"] == -1
    assert values(runs, "step-hold", parameters={"lag": (-2, 2)})["lag"] == -1


def centred(outcomes, rate=(0.01, 1.0)):
    return leaky(outcomes, rate) + 0.1 * (outcomes.mean() - 0.5)


def peeking_when_slow(outcomes, rate=(0.01, 1.0)):
    return leaky(outcomes, rate) + 0.001 * np.roll(outcomes, -1) * (rate < 0.3)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (centred, "looks ahead"),
        (peeking_when_slow, "looks ahead"),
        (lambda outcomes: np.random.default_rng().random(len(outcomes)), "randomness"),
    ],
)
def test_a_belief_that_uses_later_outcomes_is_refused(function, message):
    with pytest.raises(SettingsError, match=message):
        tracking.fit(tracking.simulate(model="geometric", **SHORT), function)


def test_cross_validated_predictions_are_the_heldout_ones():
    result = tracking.fit(tracking.simulate(model="stochastic-hold", **SHORT), "geometric", True)
    table = result.table("predictions")
    error = ((table["prediction"] - table["estimate"]) ** 2).mean()
    assert error == pytest.approx(rows(result).loc["heldout_mse", "value"])
    assert error > rows(result).loc["mse", "value"] * (1 + 1e-4)


@pytest.mark.parametrize("model", ["hgf", "geometric+smoothed"])
def test_responses_that_their_mean_describes_as_well_get_no_fit(model):
    flashes = tracking.generate(**SHORT)
    speeds = np.random.default_rng(0).normal(0.003, 0.0001, len(flashes))
    result = tracking.fit(flashes.assign(estimate=speeds), model)
    assert rows(result)["value"].drop("mse").isna().all()
    assert "follows" not in result.headline() and "no model does better" in result.notices[-1]
    assert "belief" not in result.table("trials")


def test_near_ties_are_ties_with_the_fit_itself():
    runs = tracking.simulate(parameters={"window": 11, "criterion": 0.135, "fraction": 0.45})
    for model in ("step-hold", None):
        result = tracking.fit(runs, model)
        assert result.table("ties")["mse"].tolist() == [rows(result).loc["mse", "value"]]
    assert "Near-ties" not in reports.report_html(result)


def test_several_starts_escape_a_local_minimum(monkeypatch):
    runs = tracking.simulate(
        None, "stochastic-hold", {"window": 3, "fraction": 0.3}, subjects=6, **SHORT
    )
    model, losses = find_model("change-point+smoothed"), []
    for starts in (least_squares._STARTS, 1):
        monkeypatch.setattr(least_squares, "_STARTS", starts)
        searches = [
            least_squares.LeastSquares(model, Folds.of(r)) for _, r in read_runs(runs).groups
        ]
        losses.append([search.loss(search.best()) for search in searches])
    assert np.divide(*losses).max() < 1.001 and np.divide(*losses).min() < 0.99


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
