import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia.errors import DataError, SettingsError
from latentia.threshold import Design


def play(design, trials, median=2.0, guess=0.0, seed=0):
    """Run a simulated person (log SD 0.3, reaction time 1) and return their trials."""
    rng = np.random.default_rng(seed)
    rows = []
    while len(rows) < trials and not design.finished:
        duration, needed = design.next_duration(), median * rng.lognormal(0, 0.3)
        time = needed + rng.lognormal(0, 0.2) if needed < duration else None
        rows.append((duration, time is not None or rng.random() < guess, None if guess else time))
        design.record(*rows[-1])
    return pd.DataFrame(rows, columns=["duration", "response", "time"])


def test_the_reaction_design_measures_both_medians_and_the_sd():
    design = Design(0.1, 16, seed=3)
    late = play(design, 300).duration[60:]
    estimates = design.estimate()
    for name, truth in {"threshold_median": 2, "reaction_median": 1, "threshold_sd": 0.64}.items():
        assert estimates[name].low < truth < estimates[name].high
    assert 0.05 < np.mean(late > 2 * np.exp(0.3)) < 0.5
    assert abs(late.autocorr()) < 0.25


@settings(max_examples=12)
@given(
    goal=st.sampled_from(["reaction", "threshold"]),
    history=st.lists(
        st.tuples(st.floats(0, 1e3), st.booleans(), st.none() | st.floats(-10, 1e6)),
        min_size=24,
        max_size=45,
    ),
)
def test_no_history_moves_a_proposal_out_of_range(goal, history):
    design = Design(0.5, 4, goal=goal, seed=0)
    for trial in history:
        design.record(*trial)
        assert 0.5 <= design.next_duration() <= 4


def test_proposals_keep_to_frames_or_a_list_and_include_catch_trials():
    frames = play(Design(0.11, 8, frame_rate=60, catch_rate=0.2, seed=0), 150).duration * 60
    np.testing.assert_allclose(frames, frames.round())
    assert frames[frames > 0].min() >= 7
    assert 15 < (frames == 0).sum() < 45
    listed = play(Design(1, 4, allowed=[0.5, 1, 1.5, 2, 3, 9], seed=0), 60).duration
    assert {1.5, 2, 3} <= set(listed) <= {1, 1.5, 2, 3}


@pytest.mark.parametrize("goal", ["reaction", "threshold"])
@pytest.mark.parametrize("slip", [True, False])
def test_it_recovers_from_early_slips(goal, slip):
    design = Design(0.1, 16, goal=goal, seed=0)
    for _ in range(3):
        design.record(design.next_duration(), slip, 0.3)
    assert play(design, 120).duration[-40:].median() == pytest.approx(2, rel=0.3)


def test_forced_choice_aims_above_chance():
    design = Design(0.1, 16, guess_rate=0.5, seed=0)
    assert play(design, 300, guess=0.5).response[100:].mean() > 0.7
    assert design.estimate()["threshold_median"].value == pytest.approx(2, rel=0.12)


@pytest.mark.parametrize(("median", "remedy"), [(9, "raise `longest`"), (0.2, "lower `shortest`")])
def test_a_threshold_out_of_range_is_not_reported_as_the_edge(median, remedy):
    design = Design(0.5, 4, seed=0)
    play(design, 80, median)
    estimate = design.estimate()["threshold_median"]
    assert np.isnan(estimate.value)
    assert remedy in estimate.note


def test_a_low_cap_withholds_the_sd():
    design = Design(0.5, 2.3, seed=0)
    play(design, 200)
    assert np.isnan(design.estimate()["threshold_sd"].value)
    assert "raise `longest`" in design.estimate()["threshold_sd"].note


def test_it_stops_at_the_requested_precision():
    design = Design(0.1, 16, precision=0.2, seed=0)
    assert 60 <= len(play(design, 400)) < 400
    reaction = design.estimate()["reaction_median"]
    assert reaction.high - reaction.low <= 0.4 * reaction.value


def test_it_stays_finite_after_ten_thousand_trials():
    design, rng = Design(0.1, 16, seed=0), np.random.default_rng(0)
    for duration, needed in 2 * rng.lognormal(0, 0.3, (10_000, 2)):
        design.record(duration, needed < duration, needed + rng.lognormal(0, 0.2))
    assert play(design, 30).duration.between(0.8, 6).all()


def test_a_file_resumes_the_same_design(run, tmp_path):
    path, options = tmp_path / "trials.csv", ("--shortest", 0.1, "--longest", 8, "--seed", 5)
    design = Design(0.1, 8, seed=5)
    path.write_text("duration,response,time\n")
    assert float(run("threshold", "next", path, *options).out) == design.next_duration()
    play(design, 47).to_csv(path, index=False)
    assert float(run("threshold", "next", path, *options).out) == design.next_duration()
    assert run("threshold", "next", path).status == 2


@pytest.mark.parametrize(
    "options",
    [{"longest": 0.1}, {"goal": "both"}, {"frame_rate": 0.1}, {"allowed": [9]}, {"catch_rate": 1}],
)
def test_impossible_settings_are_refused(options):
    with pytest.raises(SettingsError):
        Design(**{"shortest": 0.5, "longest": 4} | options)


@pytest.mark.parametrize("trial", [(np.nan, True), (-1, True), (1, "no"), (1, True, np.inf)])
def test_a_bad_trial_is_refused_and_leaves_no_trace(trial):
    design = Design(0.5, 4)
    with pytest.raises(DataError):
        design.record(*trial)
    assert len(design) == 0
