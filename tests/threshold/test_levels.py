"""`threshold.fit` on any stimulus axis."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from latentia import threshold
from latentia.errors import DataError, SettingsError


def counts(levels, chance, trials=40):
    """Counts without noise."""
    levels = np.asarray(levels, float)
    return pd.DataFrame(
        {"level": levels, "yes": np.round(trials * chance(levels)), "trials": trials}
    )


def fitted(table, **options):
    return threshold.fit(table, **options).table().set_index("quantity")


def covers(table, quantity, truth):
    return table.low[quantity] <= truth <= table.high[quantity]


@pytest.mark.parametrize(
    ("levels", "median", "sd"), [(np.linspace(990, 1010, 9), 1000, 4), (range(-6, 7, 2), 0.6, 2)]
)
def test_a_linear_axis_agrees_with_probit_analysis(levels, median, sd):
    data = counts(levels, stats.norm(median, sd).cdf)

    def misfit(values):
        return -stats.binom.logpmf(data.yes, 40, stats.norm.cdf(data.level, *values)).sum()

    probit = optimize.minimize(misfit, [median, sd])
    table = fitted(data, guess_rate=0, lapse_rate=0, overdispersion=False)
    assert table.value.iloc[:2].to_numpy() == pytest.approx(probit.x, abs=0.04 * sd)
    assert (table.high - table.low).iloc[0] == pytest.approx(
        3.92 * probit.hess_inv[0, 0] ** 0.5, rel=0.2
    )


@settings(max_examples=6)
@given(shift=st.floats(-1e4, 1e4), unit=st.floats(1e-2, 1e3))
def test_a_linear_axis_has_no_origin_and_no_unit(shift, unit):
    data = counts(range(-6, 7, 2), stats.norm(0.6, 2).cdf, 20)
    before, after = fitted(data), fitted(data.assign(level=(data.level + shift) * unit))
    factors = {"threshold_median": unit, "threshold_sd": unit, "jnd": unit, "slope": 1 / unit}
    back = after.value[list(factors)] / pd.Series(factors) - [shift, 0, 0, 0]
    assert back.to_numpy() == pytest.approx(before.value[list(factors)].to_numpy(), abs=1e-4)


def test_what_papers_report_matches_closed_forms():
    curve = stats.norm(50, 8)
    data = counts(range(10, 95, 5), lambda x: 0.05 + 0.85 * curve.cdf(x), 20000)
    values = fitted(data, correct=[75], standard=48).value
    assert values.drop("overdispersion").to_dict() == pytest.approx(
        {
            "threshold_median": 50,
            "threshold_sd": 8,
            "jnd": 0.6745 * 8,
            "slope": 0.85 * curve.pdf(50),
            "lapse_rate": 0.1,
            "guess_rate": 0.05,
            "weber_fraction": 0.6745 * 8 / 48,
            "threshold_at_75": curve.ppf(0.7 / 0.85),
        },
        rel=0.015,
    )


def test_a_falling_curve_mirrors_a_rising_one():
    rising = counts(range(1, 8), stats.norm(3.5, 1).cdf)
    up, down = (
        fitted(rising, correct=[75]).value,
        fitted(rising.eval("level = -level"), correct=[75]).value,
    )
    for name, sign in ("threshold_median", -1), ("threshold_at_75", -1), ("slope", -1), ("jnd", 1):
        assert down[name] == pytest.approx(sign * up[name], rel=0.03)


def test_a_log_axis_takes_zero_as_a_catch_trial():
    curve = stats.lognorm(0.5, scale=0.02)
    data = counts(
        [0, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16], lambda x: 0.1 + 0.9 * curve.cdf(x), 4000
    )
    fit = threshold.fit(data.rename(columns={"level": "contrast"}), axis="log", curve="normal")
    values = fit.table().set_index("quantity").value
    assert values[["threshold_median", "guess_rate"]].tolist() == pytest.approx(
        [0.02, 0.1], rel=0.03
    )
    at_median = fit.table("sensitivity").query("contrast == '0.02'").set_index("quantity").value
    hit, false_alarm = stats.norm.ppf([0.55, 0.1])
    assert at_median.to_dict() == pytest.approx(
        {"d_prime": hit - false_alarm, "criterion": -(hit + false_alarm) / 2}, abs=0.003
    )
    assert "median threshold in contrast" in fit.headline()
    with pytest.raises(DataError, match="decibels"):
        threshold.fit(data.eval("level = level - 1"), axis="log")


@pytest.mark.parametrize("column", ["n_correct", "yes"])
def test_forced_choice_is_asked_about_by_its_name_or_its_floor(column):
    data = counts(range(10, 90, 10), lambda x: 0.5 + 0.5 * stats.norm.cdf(x, 45, 10), 80)
    data = data.rename(columns={"yes": column})
    with pytest.raises(DataError, match="--alternatives 2"):
        threshold.fit(data)
    assert fitted(data, alternatives=2).value["threshold_median"] == pytest.approx(45, abs=1.5)


def test_priors_yield_to_a_quarter_of_lapses():
    table = fitted(counts(range(10, 130, 10), lambda x: 0.75 * stats.norm.cdf(x, 45, 10)))
    assert covers(table, "threshold_median", 45)
    assert covers(table, "lapse_rate", 0.25)


def test_a_million_trials_a_row_give_what_a_thousand_do():
    data = counts([1, 2, 3, 4], stats.norm(2.5, 0.6).cdf, 10**6).rename(
        columns={"level": "duration"}
    )
    assert fitted(data).value["threshold_median"] == pytest.approx(2.5, abs=0.06)


def test_a_typed_prior_combines_with_the_trials():
    data = counts([-3, -1, 1, 3], stats.norm(0, 2).cdf, 5)
    alone, told = (
        fitted(data, prior=prior).loc["threshold_median"]
        for prior in (None, {"threshold_median": (0.3, 0.9)})
    )
    assert alone.value + 0.3 < told.value < 0.6
    assert told.high - told.low < (alone.high - alone.low) / 3
    with pytest.raises(SettingsError):
        threshold.fit(data, prior={"threshold_median": (2, 1)})


@pytest.mark.parametrize(
    ("name", "curve"), [("weibull", stats.gumbel_l()), ("normal", stats.norm())]
)
def test_leave_one_out_prefers_the_true_curve(name, curve):
    data = counts(np.linspace(-4, 3, 15), curve.cdf, 600)
    scores = (
        threshold.fit(data).table("curves").query("quantity == 'elpd_loo'").set_index("model").value
    )
    assert scores.drop("flexible").idxmax() == name
    # Each free parameter costs about a half or one, from the log likelihood of the true curve.
    chance = curve.cdf(data.level)
    best = (data.yes * np.log(chance) + (600 - data.yes) * np.log1p(-chance)).sum()
    assert best - 6 < scores[name] < best - 1


def test_times_are_ignored_with_a_notice():
    trials = threshold.simulate(lowest=-6, highest=6, threshold_median=1, threshold_sd=1, trials=60)
    fit = threshold.fit(trials.assign(time=0.5))
    assert fit.table().equals(threshold.fit(trials).table())
    assert any("times" in notice for notice in fit.notices)
