"""Saving, loading, plotting and draws, for fits and for scores."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import latentia
from latentia import reports, tracking
from latentia.errors import SettingsError
from latentia.reports.page import Chart


def people(model="geometric", subjects=3, **options):
    design = {"problem": "hazard", "trials": 40, "sessions": 2, "subjects": subjects}
    return pd.concat(
        tracking.simulate(model=model, seed=seed, **design, **options).assign(task=task)
        for seed, task in enumerate("ab")
    )


def shrunk(outcomes, shrink=(0.0, 1.0)):
    return 0.5 + shrink * (outcomes - 0.5)


SLIDERS = people(noise=0.03)
ONE = SLIDERS.query("subject == 1 and task == 'a'")
RESULTS = {
    "study": lambda: tracking.fit(SLIDERS, "geometric", by="task"),
    "models": lambda: tracking.fit(
        ONE,
        ["geometric", "window+delayed"],
        parameters={"window": range(4, 12), "lag": np.int64(0), "rate": (0.01, np.float32(0.5))},
        recovery=1,
    ),
    "choices": lambda: tracking.fit(people("geometric+choice", 1).query("task == 'a'")),
    "scores": lambda: tracking.score(SLIDERS, by="task", limits=np.array([0.1, 0.9])),
    "parts of runs": lambda: tracking.score(ONE.assign(late=ONE.trial > 20), by="late"),
    "own problem": lambda: tracking.score(
        tracking.simulate(levels=(0.2, 0.8), lengths=range(20, 40, 10)),
        levels=(0.2, 0.8),
        lengths=range(20, 40, 10),
    ),
}


@pytest.fixture(scope="module")
def made():
    results = {}
    return lambda name: results.get(name) or results.setdefault(name, RESULTS[name]())


def all_tables(result):
    tables = {}
    for name in result.tables():
        try:
            tables[name] = result.table(name)
        except SettingsError as refusal:  # such as a comparison of one model
            tables[name] = pd.DataFrame([str(refusal)])
    return tables


def assert_same(loaded, result, monkeypatch):
    for (name, found), expected in zip(
        all_tables(loaded).items(), all_tables(result).values(), strict=True
    ):
        pd.testing.assert_frame_equal(found, expected, check_exact=True, obj=name)
    assert (loaded.headline(), loaded.to_json()) == (result.headline(), result.to_json())
    monkeypatch.setattr(Chart, "address", lambda chart: chart.name)  # drawing is slow
    assert reports.report_html(loaded) == reports.report_html(result)


@pytest.mark.parametrize("name", RESULTS)
def test_a_loaded_result_is_the_saved_one(name, made, tmp_path, monkeypatch):
    result = made(name)
    result.figures()  # computes all that a report needs, some of which is then saved too
    assert_same(latentia.load(result.save(tmp_path / "result")), result, monkeypatch)


def test_a_loaded_fit_takes_back_only_the_belief_that_was_fitted(tmp_path, monkeypatch):
    result = tracking.fit(people(shrunk, 1, noise=0.02).query("task == 'a'"), shrunk)
    loaded = latentia.load(result.save(tmp_path / "result"))
    assert loaded.headline() == result.headline()
    with pytest.raises(SettingsError, match=r"with_beliefs\(shrunk\)"):
        loaded.predict()
    assert_same(loaded.with_beliefs(shrunk), result, monkeypatch)

    for changed in (
        lambda outcomes, shrink=(0.0, 1.0): 0.4 + shrink * (outcomes - 0.5),
        lambda outcomes, shrink=(0.0, 1.0), bias=0.5: bias + shrink * (outcomes - 0.5),
    ):
        with pytest.raises(SettingsError, match="Unknown belief '<lambda>'"):
            loaded.with_beliefs(changed)
        changed.__name__ = "shrunk"
        with pytest.raises(SettingsError, match=r"The function shrunk .* fitted"):
            loaded.with_beliefs(changed)


@pytest.mark.parametrize(("name", "quantity"), [("study", "rate"), ("scores", "rmse")])
def test_draws_are_those_behind_the_population_table(name, quantity, made):
    result = made(name)
    typical = result.table("population").query("quantity == @quantity").set_index("task")
    medians = result.to_arviz()[quantity].median(["chain", "draw"]).to_series()
    assert medians.to_numpy() == pytest.approx(typical.loc[medians.index, "value"], rel=0.01)
    assert list(result.draws())[:3] == ["task", "chain", "draw"]


def test_a_run_is_drawn_on_the_users_axes_in_the_datas_coordinates(made):
    result, axes = made("models"), Figure().subplots()
    assert result.plot("model-against-person", ax=axes) is axes
    [model] = [lines for lines in axes.collections if lines.get_label() == "model"]
    drawn = model.get_paths()[0].vertices[:, 1]
    assert drawn[~np.isnan(drawn)] == pytest.approx(result.predict()["prediction"])


def test_outcomes_to_predict_may_be_true_false_or_missing(made):
    result = made("models")
    rate = result.table().query("quantity == 'rate'")["value"].item()
    up = 0.5 + rate / 2
    for outcomes in [1, np.nan, 0], (True, None, False), pd.Series([1, None, 0], dtype="Int64"):
        found = result.predict(outcomes, model="geometric")["prediction"]
        assert found.to_numpy() == pytest.approx([up, up, up * (1 - rate)])
