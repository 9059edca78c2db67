"""Thresholds and reaction times under the population model."""

import numpy as np
import pandas as pd
import pytest

from latentia import reports, threshold
from latentia.errors import SettingsError

LEVELS = {"levels": (-4, -2, -1, 0, 1, 2, 4), "threshold_median": 0, "threshold_sd": 1.2}


@pytest.fixture(scope="module")
def trials():
    return threshold.simulate(
        **LEVELS, subjects=6, trials=140, difference=0.8, between_sd=0.5, conditions=["off", "on"]
    ).rename(columns={"condition": "noise", "level": "level (dB)"})


@pytest.fixture(scope="module")
def fit(trials):
    return threshold.fit(trials, by="noise")


def contrast(fit, quantity="threshold_median"):
    return fit.table("contrasts").set_index("quantity").loc[quantity]


def test_a_change_of_spread_is_not_taken_for_a_slowing():
    people = {"family": "gamma", "relative_sd": 0.35, "trials": 80, "subjects": 12}
    trials = threshold.simulate(
        **people, reaction_sd=0.15, second={"reaction_sd": 0.42}, between_sd=0.25
    )
    fit = threshold.fit(trials, by="condition")
    median, spread = contrast(fit, "reaction_median_ratio"), contrast(fit, "reaction_sd_ratio")
    assert median.low < 1 < median.high < 1.3 * median.low
    assert 1.4 < spread.low < 2.8 < spread.high
    own, within = (
        np.log(fit.table(name).query("quantity == 'reaction_median'").value).std()
        for name in (None, "people")
    )
    assert within < own / 2  # everyone's is 1


def test_the_contrast_leads_the_headline_and_the_report(fit):
    row = contrast(fit)
    assert row.low < 0.8 < row.high < row.low + 0.7
    assert row.sign_probability > 0.99 and row.ess >= 400
    assert fit.headline().startswith("With noise on rather than off, the point of subjective")
    assert fit.figures()[0] == "study"
    page = reports.report_html(fit)
    assert "The priors of the overall means were: threshold median" in page


def test_a_persons_own_fit_does_not_depend_on_the_others(trials, fit):
    alone = threshold.fit(trials[trials.subject == 1], by="noise").table()
    assert alone.equals(fit.table()[: len(alone)])


def test_a_short_session_counts_and_a_coin_flipper_does_not(trials, fit):
    short = trials[(trials.subject == 1) & (trials.trial <= 7)].assign(subject=7)
    coin = trials[trials.subject == 1].assign(subject=8)
    coin["response"] = np.random.default_rng(0).integers(2, size=len(coin))
    more = threshold.fit(pd.concat([trials, short, coin]), by="noise")
    own, people = (
        more.table(name).query("quantity == 'threshold_median'").groupby("subject").value.count()
        for name in (None, "people")
    )
    assert (own["7"], own["8"], people["7"], people["8"]) == (0, 0, 2, 0)
    assert contrast(more).value == pytest.approx(contrast(fit).value, abs=0.08)
    assert "leaves out subject 8" in " ".join(more.warnings())


def test_a_pilot_predicts_a_new_person(trials, fit):
    low, high = fit.population_prior()["threshold_median"].interval()
    truths = trials.true_threshold_median
    assert truths.mean() - 3.5 < low < truths.min() and truths.max() < high < truths.mean() + 3.5
    with pytest.raises(SettingsError, match="three people"):
        threshold.fit(trials[trials.subject < 3], by="noise").population_prior()


def test_the_two_step_method_has_contrasts_too():
    trials = threshold.simulate(subjects=6, reaction="constant", reaction_difference=0.3)
    row = contrast(
        threshold.fit(trials, by="condition", method="two-step"), "reaction_median_ratio"
    )
    assert row.value == pytest.approx(1.3, abs=0.04)


def test_the_command_takes_a_formula_and_runs_none_of_it(trials, run, tmp_path):
    trials.query("subject < 4").to_csv(path := tmp_path / "trials.csv", index=False)
    words = "threshold", "fit", path, "--table", "effects", "--format", "csv", "--effects"
    assert set(run(*words, "noise").table().term) == {"noise"}
    assert run(*words, f"noise + open({str(tmp_path / 'made')!r}, 'w')").status == 2
    assert not (tmp_path / "made").exists()
