import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from latentia import reports, tracking
from latentia.errors import SettingsError
from latentia.tracking.observers.rules import RULES
from latentia.tracking.observers.slider import Slider

TRUTH = {"rate": 0.2, "inverse_temperature": 1.5, "bias": 0.4, "stickiness": 0.7}
DESIGN = {"problem": "hazard", "trials": 300, "sessions": 5}
EVIDENCE = {"choice": logit, "value-choice": lambda belief: belief - (1 - belief)}


def chooser(rule, flashes):
    """Return the flashes with choices, and the chance of each; written without the package."""
    rng, choices, chances = np.random.default_rng(0), [], []
    for _, run in flashes.groupby("session"):
        belief, last = 0.5, 0
        for outcome in run["outcome"]:
            chance = expit(1.5 * EVIDENCE[rule](belief) + 0.4 + 0.7 * last)
            choices.append(int(rng.random() < chance))
            chances.append(chance if choices[-1] else 1 - chance)
            belief, last = belief + 0.2 * (outcome - belief), 2 * choices[-1] - 1
    return flashes.assign(choice=choices), np.array(chances)


@pytest.mark.parametrize("rule", EVIDENCE)
def test_the_likelihood_is_the_softmax_and_recovers_its_parameters(rule):
    runs, chances = chooser(rule, tracking.generate(**DESIGN))
    fixed = tracking.fit(runs, f"geometric+{rule}", parameters=TRUTH).table().set_index("quantity")
    assert fixed.loc["log_likelihood", "value"] == pytest.approx(np.log(chances).mean())
    free = tracking.fit(runs, f"geometric+{rule}").table()[:4]
    assert pd.Series(TRUTH.values()).between(free["low"], free["high"]).all()


@pytest.mark.parametrize("rule", EVIDENCE)
def test_derivatives_match_finite_differences(rule):
    def at(point):
        before, after = np.array([0, 0.5, 1]), np.array([1.0, 0, 0])
        return RULES[rule].likelihood(np.full(3, point[3]), before, after, point[:3], *Slider())

    point = np.array([1.5, 0.4, 0.7, 0.3])
    numeric = [(at(point + d)[0] - at(point - d)[0]) / 2e-6 for d in 1e-6 * np.eye(4)]
    np.testing.assert_allclose(at(point)[1:], numeric, atol=1e-7)


def test_the_expected_choice_is_the_mean_of_simulated_ones():
    arguments = np.array([0.5, 0.8, 0.3, 0.1, 0.6]), np.array([0, 3, 5]), np.array([1.5, 0.4, 0.7])
    simulated = RULES["choice"].simulate(*arguments, Slider(), 100_000, np.random.default_rng(0))
    np.testing.assert_allclose(RULES["choice"].mean(*arguments), simulated.mean(axis=0), atol=0.005)


def test_the_hgfs_likelihood_is_pyhgfs():
    outcome = np.array([1, 1, 0, 1, 1, 1, 0, 0, 0, 1] * 3)
    runs = pd.DataFrame({"outcome": outcome, "choice": np.roll(outcome, 2)})
    values = {"omega": -2.5, "inverse_temperature": 1.7, "bias": 0, "stickiness": 0}
    mean = tracking.fit(runs, "hgf", parameters=values).table()["value"].iloc[-1]
    assert 30 * mean == pytest.approx(
        -16.13996510
    )  # binary_softmax_inverse_temperature in pyhgf 0.3.2


def test_splitting_a_run_keeps_the_pull_of_the_previous_choice():
    runs, chances = chooser("choice", tracking.generate(**DESIGN))
    table = tracking.fit(runs.assign(cue=runs["trial"] % 2), parameters=TRUTH, by=["cue"]).table()
    means = table.query("quantity == 'log_likelihood'")["value"]
    assert means.mean() == pytest.approx(np.log(chances).mean())


def test_choices_recorded_after_their_outcome_get_a_notice():
    runs = tracking.simulate(None, "geometric+choice", TRUTH, **DESIGN)
    late = runs.assign(choice=runs["choice"].shift(-1))
    said = ["own row's" in "".join(tracking.fit(each).notices) for each in (runs, late)]
    assert said == [False, True]


def test_random_choices_are_not_said_to_be_predicted():
    flashes = tracking.generate(**DESIGN)
    result = tracking.fit(flashes.assign(choice=np.random.default_rng(0).integers(2, size=1500)))
    assert "no better than a constant" in result.headline()


def test_the_commands_simulate_and_fit_choices(run, tmp_path):
    file = tmp_path / "choices.csv"
    assert run("tracking", "simulate", "--model", "hgf+choice", "--out", file).status == 0
    table = run("tracking", "fit", file, "--model", "hgf", "--format", "csv").table()
    assert set(table["model"]) == {"hgf+choice"} and table["low"][0] < -3 < table["high"][0]
    assert "predicts the choices" in reports.report_html(tracking.fit(file))
    with pytest.raises(SettingsError, match="cannot be compared"):
        tracking.fit(file, ["hgf+choice", "hgf+smoothed"])
