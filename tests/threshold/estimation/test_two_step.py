import numpy as np
import pytest
from scipy import optimize, stats

from latentia.threshold.data.trials import Trials
from latentia.threshold.estimation.two_step import fit_two_step, two_step_values
from latentia.threshold.model.families import Distribution
from latentia.threshold.simulation.people import Person
from latentia.threshold.simulation.sessions import DesignSettings, run_trials

PAPER = DesignSettings(shortest=0.1, longest=8)
LADDER = DesignSettings(design="ladder", durations=(1, 2, 3, 6))


def session(family="weibull", sd=1.0, count=80, seed=0, design=PAPER, **person):
    someone = Person(Distribution(family, 2, sd), 1.0, **person)
    return run_trials(someone, design, count, np.random.default_rng(seed))


def weibull(median, shape):
    return stats.weibull_min(shape, scale=median / np.log(2) ** (1 / shape))


def equation_23(trials, median, delay, shape):
    timed = trials[trials.timed]
    delay, shape = np.asarray(delay)[..., None], np.asarray(shape)[..., None]
    model = weibull(median, shape)
    return (model.logpdf(timed.time - delay) - model.logcdf(timed.stimulus)).sum(-1)


@pytest.mark.parametrize(
    ("family", "sd", "expected"),
    [  # median at N = 80 and 320, then R, from an independent implementation with 1,000 repeats
        ("weibull", 1, [0.147, 0.074, 0.048, 0.0118]),
        ("weibull", 0.5, [0.084, 0.040, 0.022, 0.0058]),
        ("lognormal", 1, [0.123, 0.061, 0.044, 0.0099]),
        ("uniform", 1, [0.205, 0.104, 0.060, 0.0157]),
    ],
)
def test_rms_errors_match_the_reference_within_monte_carlo_error(family, sd, expected):
    errors = []
    for seed in range(2000):
        trials = session(family, sd, 320, seed)
        fits = [fit_two_step(trials[:count]).estimates for count in (80, 320)]
        errors.append(
            [fit["threshold_median"].value - 2 for fit in fits]
            + [fit["reaction_median"].value - 1 for fit in fits]
        )
    squares = np.square(errors)
    rms = np.sqrt(squares.mean(0))
    both_errors = squares.std(0) / (2 * rms) * np.sqrt(1 / 1000 + 1 / 2000)
    assert (abs(rms - expected) < 3 * both_errors).all(), rms


@pytest.mark.parametrize("design", [PAPER, LADDER])
@pytest.mark.parametrize(("family", "sd"), [("weibull", 1.5), ("gamma", 0.25), ("uniform", 1)])
@pytest.mark.parametrize("count", [20, 150])
def test_both_steps_reach_the_maximum_of_the_likelihood(design, family, sd, count):
    for seed in range(4):
        trials = session(family, sd, count, seed, design)
        fit = fit_two_step(trials)

        def misfit(median, trials=trials):
            hazard = np.log(2) * (trials.stimulus / median) ** 2.5
            return np.where(trials.yes == 1, -np.log(-np.expm1(-hazard)), hazard).sum()

        best = optimize.minimize_scalar(misfit, bounds=(0.5, 8), options={"xatol": 1e-9})
        assert fit.median == pytest.approx(best.x, rel=1e-6)

        lowest = max(np.nanmax(trials.time - trials.stimulus), 0)
        delays = np.linspace(lowest, np.nanmin(trials.time), 40)[:, None]
        if "no peak" in fit.estimates["reaction_median"].note:
            delays = delays[:1]
        with np.errstate(divide="ignore"):
            grid = equation_23(trials, fit.median, delays, np.geomspace(1.2, 30, 60))
        delay = np.nan_to_num(fit.estimates["reaction_median"].value)
        assert equation_23(trials, fit.median, delay, fit.shape) >= grid.max() - 1e-7
        sd_found = fit.estimates["threshold_sd"].value
        assert sd_found == pytest.approx(weibull(fit.median, fit.shape).std())


def test_the_values_for_studies_are_those_of_the_fit():
    trials, counts = session(count=400, reaction_sd=0.2), (1, 5, 30, 400)
    expected = [[e.value for e in fit_two_step(trials[:n]).estimates.values()] for n in counts]
    np.testing.assert_array_equal(two_step_values(trials, counts), expected)


def test_varying_reaction_times_leave_only_the_threshold():
    estimates = fit_two_step(session(count=1000, reaction_sd=0.3)).estimates
    assert estimates["threshold_median"].value == pytest.approx(2, rel=0.06)
    assert np.isnan(estimates["reaction_median"].value)
    assert "reaction times vary" in estimates["reaction_median"].note


def test_counts_give_the_median_of_the_trials_that_they_count():
    trials = session(design=LADDER)
    rungs = np.array(LADDER.durations, float)
    yes = np.array([trials.yes[trials.stimulus == rung].sum() for rung in rungs])
    counts = Trials(rungs, yes, np.full(4, 20.0), np.full(4, np.nan), np.full(4, np.inf))
    fit = fit_two_step(counts)
    assert fit.median == pytest.approx(fit_two_step(trials).median)
    assert "cluster" in fit.estimates["threshold_median"].note
    assert fit.estimates["reaction_median"].note == "no response times"


def test_catch_trials_are_left_out_even_with_false_alarms():
    trials = session()
    caught = Trials.single(
        np.r_[0, 0, trials.stimulus], np.r_[1, 0, trials.yes], np.r_[0.2, np.nan, trials.time]
    )
    plain, fit = fit_two_step(trials), fit_two_step(caught)
    assert fit.median == plain.median
    assert fit.estimates["reaction_median"] == plain.estimates["reaction_median"]
    assert "2 catch trials" in fit.estimates["threshold_median"].note


def test_a_yes_without_a_time_counts_in_step_one_only():
    trials = session()
    before = fit_two_step(trials)
    trials.time[np.flatnonzero(trials.yes)[:5]] = np.nan
    after = fit_two_step(trials)
    assert after.median == before.median
    assert after.estimates["reaction_median"].n == before.estimates["reaction_median"].n - 5


@pytest.mark.parametrize(
    ("yes", "reason"),
    [([1] * 30, "was yes"), ([0] * 30, "was no"), ([0] * 29 + [1], "outside the tested range")],
)
def test_undetermined_thresholds_are_withheld(yes, reason):
    fit = fit_two_step(Trials.single(np.linspace(1, 2, 30), np.array(yes)))
    assert all(np.isnan(e.value) and reason in e.note for e in fit.estimates.values())


@pytest.mark.parametrize("unit", [1e-6, 1e3])
def test_results_follow_the_unit(unit):
    trials = session()
    scaled = Trials.single(trials.stimulus * unit, trials.yes, trials.time * unit)
    for name, estimate in fit_two_step(trials).estimates.items():
        assert fit_two_step(scaled).estimates[name].value == pytest.approx(estimate.value * unit)
