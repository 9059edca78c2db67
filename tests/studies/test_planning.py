import math

import numpy as np
import pytest

from latentia import studies, threshold
from latentia.errors import LatentiaError
from latentia.studies.planning.power import SessionInformation
from latentia.studies.planning.sample_size import (
    fewest_people,
    people_for_precision,
    trials_needed,
)
from latentia.threshold.model.families import Distribution

COUNTS = np.array([40.0, 80, 160, 320])
QUICK = {"method": "two-step", "reaction": "constant", "workers": 1}


@pytest.mark.parametrize(
    ("effect", "groups", "people"),
    [(0.5, 2, 64), (0.8, 2, 26), (0.5, 1, 34), (0.2, 1, 199), (-0.5, 2, 64)],
)
def test_people_match_the_usual_tables_for_a_t_test(effect, groups, people):
    """With exact estimates and wide priors, the study's model is all but a t test."""
    exact, paired = SessionInformation.of_error("x", 1e-6), groups == 1
    sds = {"x": 0.1 / math.sqrt(1 + paired)}
    needed = fewest_people(lambda n: exact.power("x", 0.1 * effect, sds, n, paired, 0.05) >= 0.8)
    assert needed == pytest.approx(people, abs=1)


def test_people_for_a_mean_use_the_t_distribution():
    assert people_for_precision(1, 0.5) == 18  # t = 2.110 with 17 degrees of freedom
    assert math.isnan(people_for_precision(1, -0.1))


@pytest.mark.parametrize(("wanted", "trials"), [(0.1, 100), (0.04, 625), (0.5, 40), (0.01, np.nan)])
def test_trials_invert_a_square_root_law(wanted, trials):
    assert trials_needed(COUNTS, COUNTS**-0.5, wanted) == pytest.approx(trials, nan_ok=True)


def test_trials_are_not_promised_where_the_error_stalls_or_estimates_fail():
    assert math.isnan(trials_needed(COUNTS, np.array([0.3, 0.2, 0.2, 0.2]), 0.15))
    assert math.isnan(trials_needed(COUNTS, np.array([0.1, 0.1, 0.1, np.inf]), 0.15))
    assert trials_needed(COUNTS, np.array([np.inf, 0.1, 0.1, 0.1]), 0.15) == 80


def test_planned_trials_agree_with_the_closed_form():
    table = studies.plan(precision=0.1, relative_sd=0.5, repeats=600, **QUICK).table()
    needed = table.query("quantity == 'trials_for_precision'").iloc[0]
    density = Distribution("weibull", 1, 0.5).density(1)
    assert needed.value == pytest.approx((1.96 / 0.1 / 2 / density) ** 2, rel=0.2)
    assert needed.low < needed.value < needed.high


def test_the_command_plans_people_and_draws_the_curves(run, tmp_path):
    words = (
        "--method two-step --reaction constant --difference 0.2 --between-sd 0.3646 --format csv"
    )
    report = tmp_path / "plan.html"
    table = run("threshold", "plan", *words.split(), "--report", report).table()
    people = table.query("parameter == 'reaction_median' and trials == 640").set_index("quantity")
    assert list(people.value[["people_paired", "people_per_group"]]) == pytest.approx(
        [34, 64], abs=2
    )  # d = 0.5
    assert report.read_text(encoding="utf-8").count("<img") == 2


def test_a_method_that_withholds_gets_no_number():
    table = studies.plan(method="two-step", workers=1).table()
    needed = table.query("parameter == 'reaction_median'").iloc[0]
    assert math.isnan(needed.value)
    assert "withheld" in needed.note


def test_a_pilot_supplies_what_is_not_assumed():
    pilot = threshold.simulate(
        subjects=4, trials=140, threshold_median=300, durations=[150, 220, 270, 330, 400, 900]
    )
    settings = studies.plan(pilot, lapse_rate=0, **QUICK).settings
    assert settings["threshold_median"] == pytest.approx(300, rel=0.1)
    assert settings["threshold_sd"] == pytest.approx(75, rel=0.3)
    assert settings["reaction_median"] == pytest.approx(150, rel=0.2)
    assert settings["lapse_rate"] == 0


@pytest.mark.parametrize(
    "options",
    [{"precision": 5}, {"difference": 0}, {"power": 80}, {"familly": "gamma"}, {"trials": [0]}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(LatentiaError, match=next(iter(options))):
        studies.plan(**options)


def test_a_pilot_with_conditions_supplies_how_much_people_differ_in_the_effect():
    people = {"axis": "linear", "subjects": 12, "trials": 210, "levels": np.linspace(-4, 8, 7)}
    pilot = threshold.simulate(between_sd=1.5, effect_sd=0.1, difference=0.3, **people)
    options = {
        "difference": 0.5,
        "trials": [210],
        "repeats": 10,
        "levels": list(people["levels"]),
        "workers": 1,
    }
    own, assumed = (
        studies.plan(pilot, by="condition", **options, **more)
        for more in ({}, {"correlation": 0.5})
    )
    assert own.settings["between_sd"]["threshold_median"] == pytest.approx(1.5, rel=0.4)
    assert own.settings["effect_sd"]["threshold_median"] < 0.35
    assert own.power(8, 210) > 0.8 > 0.3 > assumed.power(8, 210)
    assert own.power(8, 210, paired=False) == assumed.power(8, 210, paired=False)
    given = studies.plan(pilot, by="condition", effect_sd=0.7, **options)
    assert given.settings["effect_sd"] == {"threshold_median": 0.7}


def test_an_uncertain_shape_costs_power():
    """Where the trials confuse two parameters, the contrast of each is poorly known."""
    scales = np.ones(2), np.full(2, 0.5)
    apart, confused = (
        SessionInformation(["x", "y"], 100 * np.array([[1, r], [r, 1]]), *scales) for r in (0, 0.95)
    )
    assert (
        apart.power("x", 0.1, {}, 30, True, 0.05)
        > 0.9
        > 0.3
        > confused.power("x", 0.1, {}, 30, True, 0.05)
    )
