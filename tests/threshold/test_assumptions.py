"""The fit of durations where people depart from the plain model, or say nothing at all."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from latentia import reports, threshold
from latentia.errors import DataError
from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation import evidence as grid
from latentia.threshold.estimation.withholding import no_dependence
from latentia.threshold.model.parameters import Assumptions


def fitted(table, **options):
    return threshold.fit(table, **options).table().set_index("quantity")


def covers(table, quantity, truth):
    return table.low[quantity] <= truth <= table.high[quantity]


@pytest.mark.parametrize("correlation", [-0.6, 0.6])
def test_a_correlation_is_estimated_and_leaves_the_median_right(correlation):
    durations = (1.2, 1.6, 2, 2.4, 3, np.inf)
    trials = threshold.simulate(trials=1800, durations=durations, reaction_correlation=correlation)
    table = fitted(trials)
    assert table.value["reaction_correlation"] == pytest.approx(correlation, abs=0.2)
    assert covers(table, "reaction_median", 1)


def test_a_stimulus_that_stays_on_is_one_that_outlasts_every_threshold():
    trials = threshold.simulate(trials=400, durations=(1.5, 2, 2.5, np.inf))
    table, long = fitted(trials), fitted(trials.replace(np.inf, 8))
    assert table.n["threshold_median"] == 400
    assert table.value.iloc[:4].tolist() == pytest.approx(long.value.iloc[:4].tolist(), rel=0.04)


def test_persistence_passes_for_reaction_time_until_it_is_declared():
    trials = threshold.simulate(trials=500, durations=(1, 1.4, 1.8, 2.2, 3.5), persistence=0.4)
    untold, told = fitted(trials), fitted(trials, persistence=0.4)
    assert covers(untold, "threshold_median", 1.6) and covers(untold, "reaction_median", 1.4)
    assert covers(told, "threshold_median", 2) and covers(told, "reaction_median", 1)


def test_a_wide_spread_is_not_pulled_to_the_usual_one():
    trials = threshold.simulate(trials=800, design="reaction", reaction_sd=0.5)
    assert fitted(trials).value["reaction_sd"] == pytest.approx(0.5, rel=0.15)


@pytest.mark.parametrize("ends", [(0.99, 1.01), (0.25, 4)])
def test_coin_flippers_get_no_threshold(ends):
    rng = np.random.default_rng(0)
    durations = np.tile(np.geomspace(*ends, 7), 20 * 40)
    trials = pd.DataFrame({"duration": durations, "response": rng.integers(2, size=len(durations))})
    table = fitted(trials.assign(subject=trials.index // 140))
    assert table.value["threshold_median"].count() <= 1


def test_the_bayes_factor_matches_a_sum_over_curves():
    levels, yes = np.arange(5.0), np.array([1.0, 2, 6, 5, 9])
    trials = Trials.joined(
        Trials.single(np.full(10, level), np.arange(10) < k)
        for level, k in zip(levels, yes, strict=True)
    )
    likelihoods = [
        weight * np.prod(chance**yes * (1 - chance) ** (10 - yes))
        for middle in grid._MIDDLES
        for scale in grid._SCALES
        for guess, lapse, weight in grid._SLIPS
        for chance in [guess + (1 - guess - lapse) * stats.logistic.cdf(levels / 4, middle, scale)]
    ]
    coin, _ = integrate.quad(lambda rate: rate**23 * (1 - rate) ** 27, 0, 1, epsabs=0)
    found = grid.evidence(trials, Assumptions(axis="linear"))
    assert found.rising == pytest.approx(np.log(len(grid._SLIPS) * np.mean(likelihoods) / coin))
    assert found.falling < 0


def test_rows_sorted_by_time_give_the_same_values():
    trials = threshold.simulate(threshold_median=0.02, reaction_median=0.35, trials=200)
    trials = trials[["duration", "response", "time"]]
    assert fitted(trials.sort_values("time")).value.equals(fitted(trials).value)


def test_misfit_reaches_the_note_the_display_and_the_top_of_the_report():
    fit = threshold.fit(threshold.simulate(trials=400, durations=(1.2, 1.6, 2, 2.6), drift=-0.4))
    assert "yes responses grew" in fit.table().note[0]
    assert "Warning: Yes responses grew" in repr(fit)
    page = reports.report_html(fit)
    assert page.index("Yes responses grew over the trials, so") < page.index("<table")
    assert "is not motor time" in page


def test_stop_trials_alone_give_what_go_trials_imply(public_data):
    folder = public_data / "stop-signal"
    reference = pd.read_csv(folder / "reference.csv", index_col="subject").iloc[:8, 0]
    trials = pd.read_csv(folder / "trials.csv.gz").query(
        "duration < inf and subject in @reference.index"
    )
    errors = fitted(trials).value["reaction_median"] - reference.to_numpy()
    assert errors.count() >= 7 and (errors**2).mean() ** 0.5 < 25


def test_timed_forced_choice_is_asked_about_but_a_run_that_stays_near_a_half_is_not():
    with pytest.raises(DataError, match="level off"):
        threshold.fit(
            threshold.simulate(durations=(0.7, 1.2, 1.7, 2.2, 3, 4), guess_rate=0.5, trials=240)
        )
    yeses = [8, 10, 11, 11, 10, 11, 9, 12, 15, 16, 17, 22, 21, 23]  # of a simulated adaptive run
    durations = np.repeat(
        [0.7, 0.89, 0.94, 0.99, 1.03, 1.06, 1.1, 1.14, 1.19, 1.26, 1.32, 1.39, 1.5, 1.9], 23
    )
    yes = (np.arange(23) < np.c_[yeses]).ravel()
    trials = Trials.single(durations, yes, np.where(yes, 1.5, np.nan))
    assert not grid.level_off_at_a_half([trials], "duration")


@pytest.mark.parametrize("limits", [(0.1, 16), (1, 4)])
def test_short_adaptive_runs_keep_their_threshold(limits):
    options = {"family": "uniform", "relative_sd": 0.5, "subjects": 400, "trials": 80}
    trials, known = (
        threshold.simulate(shortest=limits[0], longest=limits[1], **options),
        Assumptions(),
    )
    runs = [
        Trials.single(t.duration.to_numpy(), t.response.to_numpy())
        for _, t in trials.groupby("subject")
    ]
    lost = [no_dependence(run, grid.evidence(run, known), known) != "" for run in runs]
    assert np.mean(lost) < (0.01 if limits[0] < 1 else 0.15)


def test_coin_flippers_on_stimuli_that_thin_out_towards_the_ends_get_no_threshold():
    rng, known = np.random.default_rng(0), Assumptions()
    runs = [Trials.single(rng.lognormal(0, 0.6, 80), rng.random(80) < 0.5) for _ in range(300)]
    assert (
        np.mean([not no_dependence(run, grid.evidence(run, known), known) for run in runs]) <= 0.02
    )


def test_an_sd_from_the_papers_design_says_what_it_rests_on():
    notes = [
        fitted(threshold.simulate(design=goal)).note["threshold_sd"]
        for goal in ("threshold", "reaction")
    ]
    assert "assumed shape" in notes[0] and notes[1] == ""
