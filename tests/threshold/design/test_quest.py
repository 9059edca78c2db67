import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia.errors import SettingsError
from latentia.threshold.design.quest import Quest
from latentia.threshold.model.families import Distribution


def plain_quantiles(history, levels, guess=0.01, lapse=0.01):
    medians = np.geomspace(0.1, 8, 4000)
    log_mass = np.zeros(len(medians))
    for duration, response in history:
        yes = guess + (1 - guess - lapse) * (1 - 0.5 ** ((duration / medians) ** 2.5))
        log_mass += np.log(yes if response else 1 - yes)
    mass = np.exp(log_mass - log_mass.max())
    return np.interp(levels, np.cumsum(mass) / mass.sum(), medians)


@given(st.lists(st.tuples(st.sampled_from([0, 0.05, 0.7, 1, 1.6, 30]), st.booleans()), max_size=6))
def test_quantiles_match_a_plain_grid_after_any_start(history):
    quest, rng = Quest(0.1, 8), np.random.default_rng(0)
    for trial in history:
        quest.record(*trial)
    history = list(history)
    for threshold in Distribution("gamma", 2, 1).draw(rng, 150):
        duration = quest.quantile(0.5)
        history.append((duration, threshold < duration))
        quest.record(*history[-1])
    levels = [0.025, 0.5, 0.975]
    expected = plain_quantiles(history, levels)
    assert [quest.quantile(p) for p in levels] == pytest.approx(expected, rel=0.004)


def test_guess_and_lapse_rates_enter_the_likelihood():
    quest, history = Quest(0.1, 8, 0.5, 0.04), [(1, True), (1, False), (2, True)] * 20
    for trial in history:
        quest.record(*trial)
    assert quest.quantile(0.5) == pytest.approx(plain_quantiles(history, 0.5, 0.5, 0.04), rel=0.005)


def test_the_compiled_loop_equals_single_steps():
    thresholds = Distribution("weibull", 2, 1).draw(np.random.default_rng(0), 500)
    quest, durations = Quest(0.1, 8), []
    for threshold in thresholds:
        durations.append(quest.quantile(0.5))
        quest.record(durations[-1], threshold < durations[-1])
    assert Quest(0.1, 8).run(thresholds) == pytest.approx(durations, rel=1e-12)


@pytest.mark.parametrize(("median", "slip"), [(0.3, np.inf), (5, -np.inf)])
def test_it_recovers_from_three_slips_at_the_start(median, slip):
    ends = []
    for seed in range(50):
        thresholds = Distribution("weibull", median, median / 4).draw(
            np.random.default_rng(seed), 80
        )
        thresholds[:3] = slip
        ends.append(Quest(0.1, 8).run(thresholds)[-1])
    assert np.median(ends) == pytest.approx(median, rel=0.04)


def test_it_follows_a_threshold_that_moves_to_where_the_posterior_had_underflowed():
    draw = Distribution("weibull", 1, 0.3).draw
    rng = np.random.default_rng(0)
    durations = Quest(0.1, 8).run(np.r_[0.2 * draw(rng, 2000), 5 * draw(rng, 30_000)])
    assert durations[1999] == pytest.approx(0.2, rel=0.03)
    assert durations[-1] == pytest.approx(5, rel=0.05)


@pytest.mark.parametrize(("threshold", "edge"), [(0.0, 0.1), (np.inf, 8)])
def test_it_stays_in_range_through_10_000_equal_responses(threshold, edge):
    durations = Quest(0.1, 8).run(np.full(10_000, threshold))
    assert ((durations >= 0.1) & (durations <= 8)).all()
    assert durations[-1] == pytest.approx(edge, rel=0.01)


@pytest.mark.parametrize("settings", [(0, 1), (2, 1), (1, np.inf), (1, 2, 0.6, 0.5), (1, 2, -1)])
def test_bad_settings_are_refused(settings):
    with pytest.raises(SettingsError):
        Quest(*settings)
