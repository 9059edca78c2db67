"""Bayesian placement and staircases on a level axis."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from latentia.errors import DataError, SettingsError
from latentia.threshold import LevelDesign, Staircase


def session(design, chance, count, seed=0):
    rng, levels = np.random.default_rng(seed), []
    for _ in range(count):
        levels.append(design.next_level())
        design.record(levels[-1], rng.random() < chance(levels[-1]))
    return np.array(levels)


def two_choice(median):
    return lambda level: 0.5 + 0.49 * stats.gumbel_l.cdf((level - median) / 2.5 + np.log(np.log(2)))


def test_each_level_is_the_one_that_a_plain_search_finds_most_informative():
    medians, widths = np.linspace(-10, 10, 201)[:, None], np.geomspace(0.1, 10, 11)
    mass = np.ones_like(medians) * stats.t.pdf(np.log(widths), 4, np.log(2), 0.5)

    def chance(level):
        return 0.02 + 0.96 * stats.norm.cdf(level, medians, widths)

    def variance_explained(level):
        yes = (mass * chance(level)).sum()
        return (
            (mass * chance(level) * (medians - (mass * medians).sum())).sum() ** 2 / yes / (1 - yes)
        )

    design, rng = LevelDesign(-10, 10), np.random.default_rng(1)
    for _ in range(30):
        mass /= mass.sum()
        best = max(map(variance_explained, np.linspace(-10, 10, 81)))
        assert variance_explained(design.next_level()) > 0.93 * best
        shown = round(design.next_level()) + 0.5  # a rig that cannot show what was asked
        design.record(shown, yes := rng.normal(3, 1.5) < shown)
        mass = mass * (chance(shown) if yes else 1 - chance(shown))


def test_two_choice_thresholds_are_found_as_well_as_by_quest_plus():
    errors = []
    for seed, median in enumerate(np.linspace(-32, -8, 40)):
        design = LevelDesign(-40, 0, alternatives=2)
        session(design, two_choice(median), 60, seed)
        errors.append(design.estimate()["threshold_median"].value - median)
    assert np.sqrt(np.mean(np.square(errors))) < 1.4  # its error is 1.1 dB


@given(history=st.lists(st.tuples(st.floats(0, 1e6), st.booleans()), max_size=40))
def test_no_history_moves_a_proposal_off_the_allowed_levels(history):
    free = LevelDesign(0.01, 1, axis="log")
    listed = LevelDesign(0.01, 1, axis="log", allowed=[0.001, 0.02, 0.1, 0.5, 2])
    for design in free, listed:
        for trial in history:
            design.record(*trial)
    assert 0.01 <= free.next_level() <= 1
    assert listed.next_level() in (0.02, 0.1, 0.5)


def test_it_recovers_from_early_lapses():
    design = LevelDesign(-40, 0, alternatives=2)
    session(design, lambda _: 0, 3)
    assert np.median(session(design, two_choice(-30), 90)[-20:]) == pytest.approx(-29, abs=2.5)


def test_the_slope_goal_spreads_its_trials():
    spreads = [
        session(LevelDesign(-10, 10, goal=goal), stats.norm(1, 2).cdf, 200)[100:].std()
        for goal in ("threshold", "slope")
    ]
    assert spreads[0] < 1 < 1.4 < spreads[1]  # the curve's SD is 2


def test_a_falling_curve_and_a_prior_place_the_trials():
    falling = session(LevelDesign(-10, 10, falling=True), stats.norm(-4, 1).sf, 60)
    assert falling[-1] == pytest.approx(-4, abs=0.6)
    assert LevelDesign(-10, 10, prior={"threshold_median": (5, 7)}).next_level() == pytest.approx(
        6, abs=0.5
    )


def test_it_stops_at_the_requested_precision():
    design = LevelDesign(-10, 10, precision=0.5)
    while not design.finished:
        session(design, stats.norm(1, 2).cdf, 10, seed=len(design))
    found = design.estimate()["threshold_median"]
    assert found.high - found.low <= 1
    assert 50 <= len(design) <= 200  # a probit fit at the median needs 97


def test_a_file_resumes_the_same_design(run, tmp_path):
    design, levels = LevelDesign(-40, 0, alternatives=2), [-10, -20, -30, -25]
    for level in levels:
        design.record(level, level > -28)
    pd.DataFrame({"level": levels, "response": [1, 1, 0, 1]}).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    finished = run("threshold", "next", path, "--lowest", -40, "--highest", 0, "--alternatives", 2)
    assert float(finished.out) == design.next_level()


def test_a_staircase_follows_its_rule_step_by_step():
    staircase, shown = Staircase(0, 20, start=16, step=[4, 2, 1], down=2, reversals=4), []
    for response in 1, 1, 1, 1, 0, 1, 0, 1, 1, 1, 1, 0, 1, 1:
        assert not staircase.finished
        shown.append(staircase.next_level())
        staircase.record(shown[-1], response)
    assert shown == [16, 16, 12, 12, 8, 10, 10, 12, 12, 11, 11, 10, 11, 11]
    assert staircase.reversals == [8, 12, 10, 11] and staircase.finished
    assert staircase.estimate()["reversal_mean"].value == 10.5


@pytest.mark.parametrize(("down", "up", "share"), [(2, 1, 0.707), (3, 1, 0.794), (1, 2, 0.293)])
def test_a_staircase_settles_where_levitt_says(down, up, share):
    staircase = Staircase(0.01, 100, step=1.05, down=down, up=up, start=1, axis="log")
    levels = session(staircase, lambda level: level / (1 + level), 20000)
    assert np.median(levels / (1 + levels)) == pytest.approx(share, abs=0.015)


@pytest.mark.parametrize(
    "make",
    [
        lambda: LevelDesign(0, -40),
        lambda: LevelDesign(-40, 0, axis="log"),
        lambda: LevelDesign(-40, 0, catch_rate=0.1),
        lambda: LevelDesign(-40, 0, allowed=[5, 6]),
        lambda: Staircase(1, 10, step=0.5, axis="log"),
        lambda: Staircase(1, 10, step=1, start=11),
    ],
)
def test_impossible_settings_are_refused(make):
    with pytest.raises(SettingsError):
        make()


def test_a_bad_trial_leaves_no_trace():
    design = LevelDesign(-40, 0)
    for trial in (np.nan, True), (-20, "yes"):
        with pytest.raises(DataError):
            design.record(*trial)
    assert len(design) == 0 and design.next_level() == LevelDesign(-40, 0).next_level()
