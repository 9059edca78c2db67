"""What a study's tables say, for designs whose answers are known."""

import numpy as np
import pandas as pd
import pytest

from latentia.errors import DataError
from latentia.inference.convergence import Convergence
from latentia.inference.population import (
    Formula,
    NormalLikelihood,
    fit_population,
    fitting,
    summaries,
)
from latentia.inference.population.study import Study
from latentia.inference.priors import LINEAR, LOG, Prior, Priors


def fitted(cells, effects=None, link=LINEAR, error=0.02, seed=0):
    labels = cells.drop(columns="x").astype(str).to_dict("records")
    variances = np.broadcast_to(np.square(error), len(cells))[:, None, None]
    return fit_population(
        labels,
        NormalLikelihood(cells[["x"]].to_numpy(), variances),
        Priors({"x": Prior(link, 0, 5)}),
        formula=effects and Formula.parse(effects),
        seed=seed,
    )


def paired(people=12, change=0.3, seed=1):
    rng = np.random.default_rng(seed)
    level = rng.normal(0, 1, people)
    rows = [
        (person, light, level[person] + change * (light == "dim") + rng.normal(0, 0.05))
        for person in range(people)
        for light in ("bright", "dim")
    ]
    return pd.DataFrame(rows, columns=["subject", "light", "x"])


def test_a_mixed_design_with_a_covariate_gives_each_effect():
    cells = paired(24, change=0)
    rng = np.random.default_rng(2)
    cells["group"] = np.where(cells.subject < 16, "young", "old")
    cells["age"] = rng.integers(20, 70, 24)[cells.subject]
    dim, old = cells.light == "dim", cells.group == "old"
    cells["x"] = 0.4 * dim - old + 0.6 * (dim & old) + 0.02 * cells.age + rng.normal(0, 0.03, 48)
    fit = fitted(cells, "light * group + age")
    effects = fit.effects.set_index("term")
    # A main effect is the mean over the other factor's levels, however many people each has.
    truth = {"light": 0.7, "group": -0.7, "age": 0.02, "light:group": 0.6}
    assert effects.value.to_dict() == pytest.approx(truth, rel=0.07)
    assert effects.comparison["light:group"] == "dim vs bright × old vs young"
    contrasts = fit.contrasts.set_index(["light", "group"])
    assert contrasts.value["dim vs bright", "old"] == pytest.approx(1.0, abs=0.05)
    assert contrasts.note["dim vs bright", "old"] == "paired"
    assert contrasts.note["dim", "old vs young"] == "unpaired"
    assert "age is a covariate" in fit.notices[0]


def test_pairing_removes_what_people_share():
    cells = paired()
    within = fitted(cells).contrasts.iloc[0]
    apart = fitted(cells.assign(subject=range(24))).contrasts.iloc[0]
    assert within.low < 0.3 < within.high < within.low + 0.15
    assert apart.high - apart.low > 5 * (within.high - within.low)


def test_a_missing_cell_does_not_bias_the_contrast():
    cells = paired(16)
    highest = cells.groupby("subject").x.transform("mean") > 0.3
    kept = cells[~(highest & (cells.light == "dim"))]
    assert kept.groupby("light").x.mean().diff().iloc[1] < 0
    assert fitted(kept).contrasts.value[0] == pytest.approx(0.3, abs=0.06)


def test_one_person_far_from_the_rest_does_not_drag_them():
    cells = paired()
    cells.loc[1, "x"] += 3
    assert fitted(cells).contrasts.value[0] == pytest.approx(0.3, abs=0.06)


def test_a_vague_estimate_is_drawn_to_the_persons_other_condition():
    cells = paired()
    truth, cells.loc[1, "x"] = cells.x[1], 4.0
    row = fitted(cells, error=np.where(cells.index == 1, 10, 0.02)).people.iloc[1]
    assert row.low < truth < row.high < row.low + 0.6


def test_groups_have_spreads_of_their_own():
    scores = np.linspace(-1.5, 1.5, 12)
    cells = pd.DataFrame({"subject": range(24), "group": np.repeat(["a", "b"], 12)})
    population = fitted(cells.assign(x=np.r_[0.1 * scores, scores])).population
    narrow, wide = population.query("quantity == 'x_between_sd'").value
    assert wide / narrow == pytest.approx(10, rel=0.3)


def test_positive_quantities_are_also_compared_as_ratios():
    fit = fitted(paired(change=np.log(1.25)), link=LOG)
    assert fit.contrasts.set_index("quantity").value["x_ratio"] == pytest.approx(1.25, abs=0.04)
    assert fit.headline({"x": "the wait"}).startswith(
        "With light dim rather than bright, the wait changes by +2"
    )


def test_confounded_effects_are_withheld():
    cells = paired()
    effects = fitted(cells.assign(room=cells.light + " room"), "light + room").effects
    assert effects.value.isna().all()
    assert set(effects.note) == {"this design cannot tell it from other effects"}


def test_a_group_of_one_is_not_compared():
    cells = pd.DataFrame({"subject": range(5), "group": list("aaaab"), "x": [0, 1, 2, 1, 9.0]})
    row = fitted(cells).contrasts.iloc[0]
    assert np.isnan(row.value)
    assert row.note == "needs two people or more in each condition"


def test_a_covariate_with_a_gap_is_refused():
    cells = paired(4).assign(age=["20", "20", "31", "31", "44", "44", "", ""])
    with pytest.raises(DataError, match="age is not a number for subject 3"):
        fitted(cells, "light + age")


def test_chains_run_until_they_have_converged(monkeypatch):
    monkeypatch.setattr(fitting, "_FIRST_SWEEPS", 30)
    fit = fitted(paired())
    assert (fit.contrasts.ess >= 400).all() and (fit.contrasts.r_hat <= 1.02).all()


def test_chains_that_never_converge_report_nothing(monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_SWEEPS", 50)
    monkeypatch.setattr(summaries, "convergence", lambda _: Convergence(r_hat=1.3, ess=20))
    fit = fitted(paired())
    for table in fit.people, fit.population, fit.contrasts, fit.effects:
        assert table.value.isna().all()
        assert set(table.note) == {"the study's model did not converge"}


def test_a_small_study_waits_for_its_slowest_person(monkeypatch):
    def withheld():
        first_look = iter([1.3])
        monkeypatch.setattr(summaries, "r_hat", lambda _: next(first_look, 1.0))
        return fitted(paired()).people.value.isna().sum()

    assert withheld() == 0
    monkeypatch.setattr(fitting, "_MOST_FOR_PEOPLE", 0)
    assert withheld() == 1


def test_a_seed_gives_one_result():
    first, again, other = (fitted(paired(), seed=seed).contrasts for seed in (3, 3, 4))
    assert first.equals(again) and not first.equals(other)


def test_too_many_conditions_leave_a_reason_in_place_of_a_model():
    cells = pd.DataFrame({"subject": 1, "block": range(65), "x": 0.0})
    assert "65 conditions" in Study.of(65, lambda: fitted(cells)).reason
