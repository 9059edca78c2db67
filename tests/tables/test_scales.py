"""Units, scales and codes for missing values are read rightly or asked about."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from latentia.errors import DataError
from latentia.threshold.data.reading import read_trials
from latentia.tracking.data.reading import read_runs

RNG = np.random.default_rng(0)
TRIALS = pd.DataFrame(
    {
        "session": np.repeat([1, 2], 30),
        "duration": np.resize([0.1, 0.2, 0.4, 0.8], 60),
        "response": 1,
        "time": RNG.uniform(0.3, 1.6, 60).round(3),
    }
)
CHANCE = np.tile(np.repeat([0.85, 0.2, 0.8], [30, 10, 20]), 2)
RUNS = pd.DataFrame(
    {
        "session": np.repeat([1, 2], 60),
        "outcome": (RNG.random(120) < CHANCE) * 1,
        "estimate": (CHANCE + RNG.uniform(-0.1, 0.1, 120)).round(2),
    }
)


def only(data):
    ((_, group),) = data.groups
    return group


@pytest.mark.parametrize("name", ["frames", "nFrames", "frame_count", "stim_flips", "durInFrames"])
@pytest.mark.parametrize(("factor", "unit"), [(1, "s"), (1000, "ms")])
def test_frames_beside_another_unit(name, factor, unit):
    table = TRIALS.assign(time=TRIALS.time * factor, **{name: TRIALS.duration * 60})
    with pytest.raises(DataError, match="--frames HZ"):
        read_trials(table, column={"duration": name})
    data = read_trials(table, column={"duration": name}, frames=60)
    assert data.unit == unit
    assert_allclose(np.c_[only(data).stimulus, only(data).time], TRIALS.iloc[:, 1::2] * factor)


def test_times_in_frames_too():
    table = TRIALS.assign(time=TRIALS.time * 60, duration=TRIALS.duration * 60)
    table = table.rename(columns={"duration": "frames"})
    with pytest.raises(DataError, match="--time-unit frames"):
        read_trials(table, frames=60)
    assert read_trials(table, time_unit="frames").unit == "frames"
    assert_allclose(only(read_trials(table, frames=60, time_unit="frames")).time, TRIALS.time)


@pytest.mark.parametrize("role", ["duration", "time"])
@pytest.mark.parametrize("form", ["sessions", "files", "unmarked"])
def test_seconds_in_one_session_and_milliseconds_in_another(role, form):
    table = TRIALS.assign(**{role: TRIALS[role] * np.repeat([1, 1000], 30)})
    bare = table.drop(columns="session")
    source = {"sessions": table, "files": [bare[:30], bare[30:]], "unmarked": bare}[form]
    with pytest.raises(DataError, match=f"column '{role}'.*another unit"):
        read_trials(source)
    assert read_trials(source, duration_unit="ms", time_unit="ms").unit == "ms"


@pytest.mark.parametrize(
    ("code", "factor"), [(-999, 1), (-1, 1), (99, 1), (-99.9, 1), (9999, 1000), (999, 1000)]
)
def test_codes_for_a_missing_time(code, factor):
    time = (TRIALS.time * factor).mask(np.arange(60) % 5 == 0)
    data = read_trials(TRIALS.assign(time=time.fillna(code)))
    assert_array_equal(only(data).time, time)
    assert any(f"Took {code} for a missing time in 12 rows" in n for n in data.notices)
    implied = read_trials(TRIALS.assign(time=time.fillna(code)).drop(columns="response"))
    assert_array_equal(only(implied).yes, time.notna())


def test_real_values_that_look_like_codes_and_codes_that_do_not():
    time = [999, -99, -120, 1234, *TRIALS.time[4:] * 1000]
    table = TRIALS.assign(time=time)
    assert_array_equal(only(read_trials(table)).time, time)
    assert_array_equal(only(read_trials(table, missing=1234)).timed, np.arange(60) != 3)
    assert only(read_trials(TRIALS.assign(time=-999), missing="none")).timed.all()


@pytest.mark.parametrize(("role", "code"), [("duration", 9999), ("level", -999)])
def test_a_code_for_a_stimulus_is_asked_about(role, code):
    table = pd.DataFrame({role: [1, 2, 4, code], "response": [0, 1, 1, 0]})
    with pytest.raises(DataError, match=f"--missing {code}"):
        read_trials(table)
    assert only(read_trials(table, missing=code)).stimulus.tolist() == [1, 2, 4]


def test_a_code_for_a_response_is_not_a_no():
    table = pd.DataFrame({"duration": 1, "response": [1, 2, -999]})
    with pytest.raises(DataError, match="--blank"):
        read_trials(table, yes=1)
    assert only(read_trials(table, yes=1, blank="skip")).yes.tolist() == [1, 0]


@pytest.mark.parametrize(("code", "top"), [(-999, 1), (99, 1), (-1, 100), (999, 100)])
def test_codes_for_a_missing_estimate(code, top):
    estimate = RUNS.estimate.mask(np.arange(120) % 7 == 0)
    table = RUNS.assign(estimate=(estimate * top).fillna(code))
    assert_allclose(only(read_runs(table)).estimate, estimate)


@pytest.mark.parametrize("top", [7, 12, 20, 50, 64, 255])
def test_a_slider_with_another_end(top):
    table = RUNS.assign(estimate=RUNS.estimate * top)
    with pytest.raises(DataError, match="--slider LOW HIGH"):
        read_runs(table)
    assert_allclose(only(read_runs(table, slider=(0, top))).estimate, RUNS.estimate)
    stated = table.rename(columns={"estimate": f"Slider (0-{top})"})
    assert_allclose(only(read_runs(stated)).estimate, RUNS.estimate)


def test_sliders_that_differ_between_sessions():
    def scaled(*tops):
        return RUNS.assign(estimate=RUNS.estimate * np.repeat(tops, 60))

    for table in (scaled(1, 100), scaled(100, 1), scaled(100, 100)):
        assert_allclose(only(read_runs(table)).estimate, RUNS.estimate)
    for table, options in (
        (scaled(100, 20), {}),
        (scaled(10, 100), {}),
        (scaled(1, 100), {"slider": (0, 100)}),
        (scaled(1, 100).drop(columns="session"), {}),
    ):
        with pytest.raises(DataError, match="scale"):
            read_runs(table, **options)
