import numpy as np
import pandas as pd
import pytest

from latentia.threshold import Design
from latentia.threshold.model.families import Distribution
from latentia.threshold.simulation.responses import Person
from latentia.threshold.simulation.sessions import DesignSettings, run_trials
from latentia.threshold.simulation.table import simulate


def test_a_ladder_shows_each_rung_equally_and_follows_the_curve():
    table = simulate(durations=[0, 1.5, 2, 9], trials=40_000, guess_rate=0.1, lapse_rate=0.05)
    shares = table.groupby("duration").response.agg(["mean", "size"])
    expected = 0.1 + 0.85 * Distribution("weibull", 2, 0.5).cdf(shares.index)
    assert shares["mean"].to_numpy() == pytest.approx(expected, abs=0.015)
    assert (shares["size"] == 10_000).all()
    assert (table.time.notna() == (table.response == 1)).all()


@pytest.mark.parametrize(
    ("options", "sd"), [({"reaction": "constant"}, 0), ({}, 0.11), ({"reaction_sd": 0.3}, 0.3)]
)
def test_a_time_is_the_threshold_plus_the_reaction(options, sd):
    table = simulate(
        durations=[9], trials=20_000, threshold_sd=0.002, reaction_median=0.5, **options
    )
    assert table.time.median() == pytest.approx(2.5, abs=0.01)
    assert table.time.std() == pytest.approx(sd, abs=0.01)


def test_each_person_resamples_one_real_person(tmp_path):
    file = tmp_path / "times.csv"
    real = {"subject": ["a"] * 15 + ["b"] * 15, "rt": [200, 300, 600] * 5 + [90, 100, 110] * 5}
    pd.DataFrame(real).to_csv(file, index=False)
    table = simulate(subjects=12, durations=[9], threshold_sd=0.002, reaction_file=file)
    delays = (table.time - 2).round(1).groupby(table.subject).agg(frozenset)
    assert set(delays) == {frozenset({0.7, 1, 2}), frozenset({0.9, 1, 1.1})}


def test_late_responses_count_as_no():
    table = simulate(durations=[9], trials=4000, reaction="constant", window=3)
    assert table.time.max() <= 3
    assert table.response.mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("design", ["threshold", "reaction"])
def test_adaptive_designs_find_each_persons_median_and_add_catch_trials(design):
    table = simulate(design=design, subjects=3, threshold_median=(1, 4), catch_rate=0.2)
    shown = table[table.duration > 0]
    assert len(shown) / len(table) == pytest.approx(0.8, abs=0.06)
    ratios = (shown.duration / shown.true_threshold_median).groupby(shown.subject).median()
    assert ratios.between(0.7, 1.4).all()
    assert table.true_threshold_median.nunique() == 3


def test_forced_choice_converges_on_the_median_and_not_on_half_correct():
    table = simulate(guess_rate=0.5, trials=2000)
    assert table.duration.iloc[-1] == pytest.approx(2, rel=0.08)


def test_a_subject_depends_on_the_seed_and_not_on_the_others(run):
    one, two, other = (
        run("threshold", "simulate", *words).table()
        for words in ([], ["--subjects", 2], ["--seed", 1])
    )
    pd.testing.assert_frame_equal(one, two[:160])
    assert not np.array_equal(one.duration, other.duration)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--family uniform --threshold-sd 1.5", "below zero"),
        ("--threshold-sd 1 --relative-sd 1", "not both"),
        ("--threshold-median 1 2 3", "two for a range"),
        ("--threshold-median nan", "above 0"),
        ("--reaction constant --reaction-sd 1", "constant"),
        ("--lapse-rate 5", "shares"),
        ("--design threshold --durations 1 2", "ladder"),
        ("--trials 1000000000", "at most"),
        ("--seed -1", "seed"),
    ],
)
def test_bad_options_get_one_message(run, words, message):
    finished = run("threshold", "simulate", *words.split())
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err


def test_two_conditions_differ_as_asked():
    sizes = {"difference": 0.2, "between_sd": 0.3, "effect_sd": 0.1, "reaction_difference": -0.1}
    people = simulate(subjects=1500, trials=1, **sizes).set_index(["condition", "subject"])
    first, second = (np.log(people.true_threshold_median[name]) for name in "ab")
    assert (second - first).agg(["mean", "std"]).tolist() == pytest.approx(
        [np.log(1.2), 0.1], abs=0.008
    )
    assert first.cov(second) == pytest.approx(0.3**2, rel=0.1)
    assert people.true_reaction_median["b"].to_numpy() == pytest.approx(0.9)


def test_a_diffusion_whose_noise_runs_on_matches_a_random_walk():
    options = {"family": "inverse-gaussian", "threshold_median": 1, "threshold_sd": 0.5}
    trials = simulate(**options, durations=[0.7], noise_persistence=0.3, trials=20000)
    threshold_of = Distribution("inverse-gaussian", 1, 0.5)
    bound, step = threshold_of.distance_to_bound(), 0.001
    drift = bound / threshold_of.draw(np.random.default_rng(0), 10**5).mean()
    moves = np.random.default_rng(0).normal(0, step**0.5, (6000, 1000))
    moves[:, :700] += drift * step
    # A walk in steps misses crossings between them, as if the bound were this much further.
    crossed = moves.cumsum(axis=1).max(axis=1) > bound - 0.5826 * step**0.5
    assert trials.response.mean() == pytest.approx(crossed.mean(), abs=0.02)


def test_an_offset_that_is_a_cue_is_answered_a_reaction_time_later():
    trials = simulate(durations=[0.1], offset_cue=0.3, reaction="constant", trials=4000)
    assert trials.response.mean() == pytest.approx(0.3, abs=0.025)
    assert trials.time.dropna().to_numpy() == pytest.approx(1.1)


@pytest.mark.parametrize("goal", ["threshold", "reaction"])
def test_a_simulated_session_is_what_a_live_design_would_show(goal):
    person = Person(Distribution("gamma", 2, 0.6), 1, 0.2)
    settings = DesignSettings(design=goal, shortest=0.1, longest=8, window=3.2)
    trials, rng = (
        run_trials(person, settings, 40, np.random.default_rng(0)),
        np.random.default_rng(0),
    )
    person.draw(rng, 40)
    live = Design(0.1, 8, goal=goal, seed=int(rng.integers(2**31)))
    for duration, yes, time in zip(trials.stimulus, trials.yes, trials.time, strict=True):
        assert live.next_duration() == duration
        live.record(duration, yes, time, window=3.2)
