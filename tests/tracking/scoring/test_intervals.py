import numpy as np
import pandas as pd
import pytest
from scipy import stats

from latentia import tracking
from latentia.tracking.scoring.cell_means import Cells
from latentia.tracking.scoring.survival import Survival


def waits(wait, length):
    missed = wait > length
    steps = {"detection": np.where(missed, np.nan, wait), "no_detection": missed, "watched": length}
    return Survival.of(pd.DataFrame(steps), "detection")


def test_the_interval_of_a_wait_is_symmetric_in_its_logarithm():
    result = tracking.score(tracking.simulate())
    each, row = result.table("steps")["detection"].dropna(), result.table().iloc[0]
    factor = np.exp(stats.t.ppf(0.975, len(each) - 1) * each.sem() / each.mean())
    assert [row["low"], row["high"]] == pytest.approx([each.mean() / factor, each.mean() * factor])


def test_a_pooled_share_counts_people_who_repeat_themselves_once():
    rows = pd.DataFrame({"group": 0, "person": np.repeat(np.arange(40), 25)})
    share = Cells(rows, ["group"], "person").ratio((rows["person"] < 10) * 1.0, share=True).iloc[0]
    wilson = stats.binomtest(10, 40).proportion_ci(method="wilson")
    assert [share["low"], share["high"]] == pytest.approx(list(wilson), abs=0.01)


def test_the_medians_interval_is_read_from_scipys_log_log_band():
    rng = np.random.default_rng(1)
    wait, length = rng.geometric(0.02, 80), rng.integers(60, 400, 80)
    curve = stats.ecdf(stats.CensoredData(wait[wait <= length], right=length[wait > length])).sf
    with pytest.warns(RuntimeWarning):  # where the curve is 0 or 1
        band = curve.confidence_interval(method="log-log")
    ends = [side.quantiles[np.argmax(side.probabilities <= 0.5)] for side in (band.low, band.high)]
    median = waits(wait, length).median()
    assert [median.low, median.high] == ends


def test_without_censoring_the_restricted_mean_is_a_plain_mean():
    wait = np.random.default_rng(0).geometric(0.3, 12)
    capped, mean = np.minimum(wait, 6), waits(wait, np.full(12, 50)).restricted_mean(6)
    factor = np.exp(stats.t.ppf(0.975, 11) * capped.std() / np.sqrt(12) / capped.mean())
    assert mean[1:4] == pytest.approx(capped.mean() * np.array([1, 1 / factor, factor]))


def test_a_curve_stays_level_after_the_last_step_that_was_waiting():
    steps = pd.DataFrame({"detection": [1, np.nan], "no_detection": [0, 1], "watched": [20, 3]})
    assert Survival.of(steps, "detection").restricted_mean(10).value == (1 + 10) / 2
