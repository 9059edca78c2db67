import math

import numpy as np
import pandas as pd
import pytest

from latentia import tracking
from latentia.errors import SettingsError
from latentia.tracking.scoring.ideal_filters import change_point_filter, problem_filter
from latentia.tracking.sequences.problems import PROBLEMS, Problem


def efficiency(table, **options):
    return tracking.score(table, **options).table("efficiency").set_index("quantity")


def test_the_filter_matches_a_sum_over_every_history():
    problem = Problem((0.1, 0.5, 0.7, 0.9), 0.4, (2, 3, 3))
    outcome = np.array([1, 0, 0, math.nan, 1, 1, 0, 1])

    def histories(path, level, chance):
        onward = [p for p in problem.levels if 0 < abs(p - level) < 0.41]
        for new in onward:
            for length in problem.lengths:
                longer, weight = path + [new] * length, chance / len(onward) / 3
                if len(longer) >= len(outcome):
                    yield longer[: len(outcome)], weight
                else:
                    yield from histories(longer, new, weight)

    paths, prior = map(np.array, zip(*histories([], 0.5, 1), strict=True))
    likelihood = np.where(np.isnan(outcome), 1, np.where(outcome == 1, paths, 1 - paths))
    posterior = prior[:, None] * likelihood.cumprod(axis=1)
    expected = (posterior * paths).sum(axis=0) / posterior.sum(axis=0)
    twice = problem_filter(np.tile(outcome, 2), np.array([0, 8, 16]), problem)
    assert twice == pytest.approx(np.tile(expected, 2))


@pytest.mark.parametrize(
    ("problem", "rmse", "within"), [("large", 0.1038, 0.0025), ("small", 0.0792, 0.0013)]
)
def test_its_error_on_robinsons_problems(problem, rmse, within):
    table = tracking.generate(problem, runs=100)
    bounds = np.linspace(0, len(table), 101).astype(int)
    estimate = problem_filter(table["outcome"].to_numpy(float), bounds, PROBLEMS[problem])
    assert np.sqrt(np.mean((estimate - table["probability"]) ** 2)) == pytest.approx(
        rmse, abs=within
    )


def test_someone_who_answers_as_the_ideal_observer_has_efficiency_one():
    table = tracking.generate("small")
    ideal = problem_filter(table["outcome"].to_numpy(float), np.array([0, 3000]), PROBLEMS["small"])
    assert efficiency(table.assign(estimate=ideal))["value"]["efficiency"] == pytest.approx(1)
    half_as_wrong = table["probability"] + (ideal - table["probability"]) / 2
    assert efficiency(table.assign(estimate=half_as_wrong))["value"]["efficiency"] == pytest.approx(
        4
    )


@pytest.mark.parametrize(
    ("design", "options", "knows"),
    [
        ({"flashes": "constrained"}, {}, "large-step problem in blocks"),
        (
            {"problem": "schedule"},
            {},
            "large-step problem; the large-step problem in blocks of 17; the small",
        ),
        (
            {"problem": "hazard", "trials": 20_000, "hazard": 0.1},
            {},
            "hazard of 0.(?:1|09).* 0.1 to 0.9",
        ),
        (
            {"levels": [0.2, 0.8], "lengths": [30]},
            {"levels": [0.2, 0.8], "lengths": [30]},
            "you described",
        ),
    ],
)
def test_the_observer_suits_the_design(design, options, knows):
    rows = efficiency(tracking.simulate(model="geometric", **design), **options)
    assert rows["note"].str.contains(knows)["efficiency"]
    assert rows["value"]["efficiency"] < 1


def test_an_observer_of_another_problem_is_refused():
    with pytest.raises(SettingsError, match="do not follow the small-step problem"):
        efficiency(tracking.simulate(problem="large"), ideal="small")


def test_miscoded_outcomes_give_no_efficiency():
    table = tracking.simulate()
    rows = efficiency(table.assign(outcome=1 - table["outcome"]))
    assert math.isnan(rows["value"]["efficiency"])
    assert "coded" in rows["note"]["efficiency"]


def test_the_change_point_observer_is_that_of_the_public_data(public_data):
    table = pd.read_csv(public_data / "foucault2024/tracking.csv.gz").query("subject <= 5")
    flashes = tracking.score(table, hazard=0.05, limits=(0.1, 0.9), grid=20).table("flashes")
    np.testing.assert_allclose(flashes["ideal_estimate"], table["ideal_estimate"], atol=1e-12)


def test_a_change_that_always_moves_never_redraws_its_level():
    after = change_point_filter(np.array([1.0, 1.0]), np.array([0, 2]), 0.25, [0.2, 0.8], True)
    high = 0.8 * 0.75 + 0.2 * 0.25  # the chance of the upper level before the second flash
    assert after[1] == pytest.approx(np.average([0.2, 0.8], weights=[(1 - high) * 0.2, high * 0.8]))


def test_a_persons_scores_do_not_depend_on_who_else_is_in_the_data():
    alone = tracking.simulate(problem="hazard", hazard=0.02, trials=400, limits=(0.3, 0.7))
    others = tracking.simulate(problem="hazard", hazard=0.2, subjects=3, seed=1).query(
        "subject > 1"
    )
    first, together = tracking.score(alone), tracking.score(pd.concat([alone, others]))
    for name in ("measures", "efficiency", "survival", "step_size", "learning_rate", "flashes"):
        pd.testing.assert_frame_equal(
            together.table(name).query("subject == '1'"), first.table(name)
        )
