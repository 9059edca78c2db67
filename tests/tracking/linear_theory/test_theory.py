import math

import numpy as np
import pytest
from scipy.signal import lfilter

from latentia import tracking
from latentia.errors import SettingsError
from latentia.tracking.linear_theory.closed_forms import Constants, Geometric, Window, step_response
from latentia.tracking.linear_theory.exact_error import Expectation
from latentia.tracking.sequences.problems import PROBLEMS, Hazard, Problem, draw_flashes

# Printed in the thesis, pp. 46-52, each with the tolerance that its arithmetic slips need.
OPTIMA = {
    "large": [
        (0.00251, 5e-6),
        (0.162, 5e-4),
        (0.883, 5e-4),
        (0.019, 1e-4),
        (14.1, 0.2),
        (0.022, 1e-4),
    ],
    "small": [
        (0.000465, 1e-6),
        (0.194, 1e-3),
        (0.953, 1e-3),
        (0.00931, 1e-4),
        (35.3, 0.1),
        (0.0107, 1e-4),
    ],
    "pooled": [
        (0.00134, 5e-6),
        (0.181, 1e-3),
        (0.915, 3e-3),
        (0.0147, 2.5e-4),
        (20.1, 0.1),
        (0.0172, 1.5e-4),
    ],
}
TABLE_II = [
    ("large", Geometric(0.883), [1.1, 16.7, 0.143, 0.101, 0.087]),
    ("large", Geometric(0.915), [1.5, 23.4, 0.148, 0.086, 0.067]),
    ("large", Window(14), [1.8, 12.2, 0.155, 0.108, 0.093]),
    ("large", Window(20), [2.5, 17.5, 0.161, 0.090, 0.072]),
    ("small", Geometric(0.953), [8.4, 22.8, 0.094, 0.073, 0.042]),
    ("small", Geometric(0.915), [4.6, 12.4, 0.103, 0.094, 0.073]),
    ("small", Window(35), [11.7, 23.3, 0.100, 0.076, 0.048]),
    ("small", Window(20), [6.7, 13.3, 0.110, 0.099, 0.079]),
]


@pytest.fixture(scope="module")
def default():
    return tracking.theory()


def values(result):
    return result.table().set_index(["problem", "model", "method", "quantity"])["value"].to_dict()


@pytest.mark.parametrize("problem", OPTIMA)
def test_the_optima_are_those_printed(default, problem):
    constants = default.table("constants").set_index(["problem", "quantity"])["value"]
    found = [constants[problem, "k"], constants[problem, "v"]] + [
        values(default)[problem, model, "thesis", quantity]
        for model, setting in (("geometric", "ratio"), ("window", "window"))
        for quantity in (setting, "mse")
    ]
    assert found == [pytest.approx(printed, abs=within) for printed, within in OPTIMA[problem]]


@pytest.mark.parametrize(("problem", "model", "printed"), TABLE_II)
def test_the_linear_rows_of_table_two(problem, model, printed):
    variance = Constants.of([PROBLEMS[problem]]).variance
    row = step_response(model, {"large": 0.4, "small": 0.15}[problem], 55, variance, 0.05)
    tolerances = [0.06, 0.06, 0.0015, 0.0015, 0.002]
    assert list(row.values()) == list(
        map(pytest.approx, printed, [None] * 5, tolerances, strict=True)
    )


@pytest.mark.parametrize(("model", "within"), [(Geometric(0.883), 2e-4), (Window(14), 1e-12)])
def test_one_sub_problem_matches_a_direct_sum(model, within):
    geometric = isinstance(model, Geometric)
    weights = 0.117 * 0.883 ** np.arange(400) if geometric else np.full(14, 1 / 14)
    p = np.repeat([0.18, 0.5], [400, 51])
    errors = (lfilter(weights, 1, p) - p) ** 2 + lfilter(weights**2, 1, p * (1 - p))
    assert model.step_mse(0.32, 0.18 * 0.82, 0.25, 51) == pytest.approx(
        errors[400:].mean(), rel=within
    )


def test_a_window_as_long_as_its_population_has_no_noise():
    assert Window(17).finite_noise(17) == 0
    assert Window(5).finite_noise(20) == pytest.approx((20 - 5) / (20 - 1) / 5)


@pytest.mark.parametrize(
    ("design", "flashes"),
    [
        (Problem((0.1, 0.5, 0.8), 1, (9, 25)), "random"),
        (Problem((0.1, 0.5, 0.8), 1, (9, 25)), "constrained"),
        (Hazard(trials=75), "independent"),
    ],
)
def test_the_exact_error_matches_simulation_even_for_a_long_memory(design, flashes):
    expectation, rng = Expectation(design, flashes, 7, seed=0), np.random.default_rng(5)
    truth = np.array([np.repeat(*steps) for steps in expectation.series])
    outcome = np.array([draw_flashes(steps, flashes, rng, 7) for steps in expectation.series])
    filters = {Geometric(0.8): ([0.2], [1, -0.8]), Window(30): (np.full(30, 1 / 30), 1)}
    for model, coefficients in filters.items():
        simulated = np.mean((0.5 + lfilter(*coefficients, outcome - 0.5) - truth) ** 2)
        assert expectation.mse(model) == pytest.approx(simulated, rel=0.015)


def test_shuffled_populations_favour_a_shorter_memory(default):
    # From separate simulations of 200 problems: r = .949 and N = 33, with RMSE .084 and .090.
    found = values(default)
    assert found["small", "geometric", "exact", "ratio"] == pytest.approx(0.949, abs=0.002)
    assert found["small", "window", "exact", "window"] == pytest.approx(33, abs=1)
    assert found["small", "geometric", "exact", "rmse"] == pytest.approx(0.0839, abs=0.0012)
    assert found["large", "window", "exact", "rmse"] == pytest.approx(0.1409, abs=0.0021)


def test_what_the_formulas_cannot_give_is_withheld():
    table = tracking.theory("small", ratio=0.99, window=3, step=0.15, length=35).table()
    row = (
        table.set_index(["model", "quantity"])
        .sort_index()
        .loc["geometric", "rmse_converged_finite"]
    )
    assert math.isnan(row["value"])
    assert "too long" in row["note"]


@pytest.mark.parametrize("options", [{"ratio": 1}, {"window": 0}, {"step": 2}, {"band": 5}])
def test_impossible_settings_are_refused(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        tracking.theory(**options)


def test_the_command_takes_a_problem_of_ones_own(run, tmp_path):
    words = ["--levels", 0.2, 0.8, "--lengths", 50, "--report", tmp_path / "theory.html"]
    table = run("tracking", "theory", *words, "--format", "csv").table()
    window = table.query("method == 'thesis' and quantity == 'window'")["value"].item()
    assert window == pytest.approx(math.sqrt(3 * 0.16 / (0.36 / 50) + 0.5))
    assert (tmp_path / "theory.html").read_text(encoding="utf-8").count("<img") == 2
