import math
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from latentia import tracking
from latentia.reports import report_html
from latentia.tracking.data.runs import Runs
from latentia.tracking.scoring.step_measures import MEASURES, measure_steps
from latentia.tracking.scoring.survival import Survival

NAN = math.nan


def slow_measures(previous, level, slider, estimates):
    """Pages 17-19 read literally, in whole hundredths; None is a missing estimate."""
    seen = [(n, r) for n, r in enumerate(estimates, 1) if r is not None]
    if not seen:
        return [NAN] * 9
    rmse = math.sqrt(fmean((r - level) ** 2 for _, r in seen)) / 100
    known = slider is not None
    initial = known and abs(slider - level) <= 5
    sign = np.sign(level - previous)
    detection = next((n for n, r in seen if known and sign * (r - slider) >= 5), NAN)
    entry = 0 if initial else next((n for n, r in seen if abs(r - level) <= 5), NAN)
    errors = [r - level for n, r in seen if n > entry]
    after = [NAN] * 3
    if errors:
        inside = [True] + [abs(error) <= 5 for error in errors]
        exits = sum(inside[i] and not inside[i + 1] for i in range(len(errors)))
        after = [
            math.sqrt(fmean(e**2 for e in errors)) / 100,
            fmean(errors) / 100,
            exits / len(errors),
        ]
    timing = [
        detection,
        math.isnan(detection) if sign else NAN,
        NAN if initial else entry,
        math.isnan(entry),
        initial,
    ]
    return [*(map(float, timing) if known else [NAN] * 5), rmse, *after]


estimates = st.lists(
    st.none() | st.sampled_from([35, 40, 45, 50, 55, 56, 60, 65]), min_size=1, max_size=7
)
a_run = st.lists(
    st.tuples(st.sampled_from([40, 44, 50, 55, 60]), estimates),
    min_size=1,
    unique_by=lambda s: s[0],
)


@given(st.lists(a_run, min_size=4, max_size=12))
def test_measures_follow_the_thesis_definitions(runs):
    expected, rows, bounds = [], [], [0]
    for run in runs:
        previous = slider = 50
        for level, moves in run:
            expected.append(slow_measures(previous, level, slider, moves))
            previous, slider = level, next((r for r in moves[::-1] if r is not None), None)
            rows += [(level, r) for r in moves]
        bounds.append(len(rows))
    probability, estimate = np.array(rows, float).T / 100
    data = Runs(0 * estimate, estimate, probability, np.array(bounds), ({},) * len(runs), None)
    np.testing.assert_allclose(measure_steps(data)[list(MEASURES)], expected, atol=1e-12)


@pytest.fixture(scope="module")
def people():
    table = tracking.generate(flashes=["random", "constrained"], subjects=4, seed=2)
    return tracking.simulate(table, "step-hold", {"criterion": 0.12, "window": 12}, resolution=0.01)


def test_the_default_table_has_one_row_for_each_group_and_measure(people):
    result = tracking.score(people, by=["constraint"])
    table, steps = result.table(), result.table("steps")
    assert list(table) == ["subject", "constraint", "quantity", "value", "low", "high", "n", "note"]
    assert table["quantity"].tolist() == list(MEASURES) * 8
    own = steps.query("subject == '2' and constraint == 'random'")
    rows = table.query("subject == '2' and constraint == 'random'").set_index("quantity")
    assert rows["value"].tolist() == pytest.approx(own[list(MEASURES)].mean().tolist())
    student = stats.ttest_1samp(own["rmse"], 0).confidence_interval()
    assert rows.loc["rmse", ["low", "high"]].tolist() == pytest.approx(list(student))
    wilson = stats.binomtest(int(own["no_convergence"].sum()), 36).proportion_ci(method="wilson")
    assert rows.loc["no_convergence", ["low", "high"]].tolist() == pytest.approx(list(wilson))


def test_averaging_flashes_gives_the_plain_rms_error(people):
    value = (
        tracking.score(people, average="flashes", pool=True).table().set_index("quantity")["value"]
    )
    errors = people["estimate"] - people["probability"]
    assert value["rmse"] == pytest.approx(math.sqrt((errors**2).mean()))


def test_pooled_intervals_count_people_not_steps(people):
    apart = tracking.score(people)
    student = stats.ttest_1samp(apart.table().query("quantity == 'rmse'")["value"], 0)
    row = tracking.score(people, pool=True).table().set_index("quantity").loc["rmse"]
    assert [row["low"], row["high"]] == pytest.approx(list(student.confidence_interval()))


def test_breakdowns_split_the_steps(people):
    table = tracking.score(people).table("step_size").query("subject == '1' and quantity == 'rmse'")
    assert dict(zip(table["step_size"], table["n"], strict=True)) == {
        0.16: 24,
        0.32: 20,
        0.48: 16,
        0.64: 12,
    }
    assert table["value"].iloc[-1] > table["value"].iloc[0]


def test_kaplan_meier_agrees_with_scipy_and_recovers_what_the_mean_misses():
    rng = np.random.default_rng(0)
    wait, length = rng.geometric(0.1, 3000), rng.integers(1, 40, 3000)
    missed = wait > length
    steps = pd.DataFrame(
        {"detection": np.where(missed, NAN, wait), "no_detection": missed, "watched": length}
    )
    survival = Survival.of(steps, "detection")
    reference = stats.ecdf(stats.CensoredData(wait[~missed], right=length[missed])).sf
    flashes = np.arange(1, len(survival.curve()) + 1)
    assert survival.curve() == pytest.approx(reference.evaluate(flashes))
    assert survival.median().low <= 7 <= survival.median().high
    mean = survival.restricted_mean(30)
    assert steps["detection"].mean() < mean.low < (1 - 0.9**30) / 0.1 < mean.high
    assert math.isnan(survival.restricted_mean(60).value)


def test_an_untouched_slider_is_scored_and_says_what_it_lacks(people):
    still = people.assign(estimate=people["estimate"].mask(people["subject"] == 1, 0.5))
    result = tracking.score(still)
    rows = result.table().query("subject == '1'").set_index("quantity")
    assert rows.loc["no_detection", "value"] == 1
    assert math.isnan(rows.loc["detection", "value"])
    assert rows.loc["detection", "note"] == "no step was detected"
    assert result.table("population")["n"].tolist()[:2] == [3, 4]


def test_a_drifting_probability_gets_no_step_measures():
    drift = 0.5 + 0.4 * np.sin(np.arange(200) / 20)
    table = pd.DataFrame({"outcome": drift.round(), "probability": drift, "estimate": drift[::-1]})
    result = tracking.score(table)
    assert result.table()["value"].isna().all()
    assert "no steps" in result.headline()
    overall = result.table("efficiency")["value"].iloc[0]
    assert overall == pytest.approx(np.sqrt(np.mean((drift - drift[::-1]) ** 2)))


def test_a_reversed_slider_is_flagged(people):
    assert not any("against" in notice for notice in tracking.score(people).notices)
    mirrored = people.assign(estimate=1 - people["estimate"])
    assert any("against" in notice for notice in tracking.score(mirrored).notices)


def test_the_report_keeps_labels_as_text(people):
    named = people.assign(subject=people["subject"].map("<b>${}$".format))
    page = report_html(tracking.score(named, by=["constraint"]))
    assert "<b>" not in page
    assert "&lt;b&gt;$1$" in page
    assert page.count("<img") == 7


def test_the_nine_means_of_the_public_data(run, public_data):
    table = run(
        "tracking", "score", public_data / "foucault2024/tracking.csv.gz", "--format", "csv"
    )
    means = table.table().groupby("quantity", sort=False)["value"].mean()
    # From a separate implementation of the measures.
    expected = [3.5968, 0.0851, 8.3598, 0.4172, 0.0455, 0.2137, 0.1043, 0.0001, 0.1257]
    assert means.tolist() == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("timing", ["after", "before"])
def test_a_column_that_changes_within_runs_does_not_restart_them(people, timing):
    whole = tracking.score(people, estimate_timing=timing)
    expected = whole.table("probability").query("probability == 0.82")
    marked = people.assign(chosen=np.where(people["probability"] == 0.82, "yes", "no"))
    split = tracking.score(marked, by=["chosen"], estimate_timing=timing)
    assert split.table().query("chosen == 'yes'")["value"].tolist() == pytest.approx(
        expected["value"].tolist(), nan_ok=True
    )
    assert len(split.table("steps")) == len(whole.table("steps"))


def test_a_gap_in_the_probability_makes_no_step(people):
    gap = people["trial"] == 20
    steps = tracking.score(people.assign(probability=people["probability"].mask(gap))).table(
        "steps"
    )
    unseen = tracking.score(people.assign(estimate=people["estimate"].mask(gap))).table("steps")
    pd.testing.assert_frame_equal(steps, unseen)


def test_steps_with_no_known_starting_point_are_counted_in_a_notice():
    table = pd.DataFrame(
        {"outcome": 1, "probability": [0.2, 0.2, 0.8, 0.8], "estimate": [NAN, NAN, 0.6, 0.8]}
    )
    result = tracking.score(table)
    assert result.table("steps")["detection"].isna().all()
    assert any("without estimates (1)" in notice for notice in result.notices)
