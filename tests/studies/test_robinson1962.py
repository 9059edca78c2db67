import pytest

from latentia.reports.studies.robinson1962 import page
from latentia.studies.papers.robinson1962 import reproduce


@pytest.fixture(scope="module")
def result():
    return reproduce(seed=1)


def test_only_table_one_has_unexplained_differences(result):
    checks = result.table()
    assert set(checks.query("verdict == 'differs'")["part"]) == {"Table I"}
    assert set(checks.query("part == 'Table II'")["verdict"]) == {"agrees", "not comparable"}
    slips = checks.query("verdict == 'erratum'").set_index(["problem", "quantity"])["recomputed"]
    assert slips["large", "mean_step"] == pytest.approx(0.3556, abs=1e-4)
    assert slips["large", "rmse"] == pytest.approx(0.130, abs=0.003)


def test_the_experiment_has_every_transition_once_in_each_cell(result):
    steps = result.table("steps")
    cells = ["subject", "problem", "constraint", "rate", "previous", "probability"]
    assert len(steps) == len(steps.drop_duplicates(cells)) == 3440
    assert result.table("schedule")["session"].nunique() == 15


def test_the_observers_delay_shows_as_later_detection_at_higher_rates(result):
    large = result.table("steps").astype({"rate": float}).query("problem == 'large'")
    by_rate = large.groupby("rate")["detection"].mean()
    assert by_rate[0.5] < by_rate[2] < by_rate[8]


def test_no_model_beats_the_ideal_observer(result):
    best = result.table("benchmarks").sort_values("rmse").groupby("problem").first()
    assert best["model"].tolist() == ["ideal observer"] * 2


def test_every_figure_is_drawn_and_labelled_as_simulated(result):
    charts = list(page(result).charts())
    assert [chart.name for chart in charts] == [f"figure-{n:02}" for n in range(2, 29)]
    for chart in charts:
        figure = chart.draw()
        assert "simulated" in figure.get_suptitle()
        assert all(axes.lines for axes in figure.axes)
