import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from latentia.errors import DataError
from latentia.tracking.data.reading import read_runs, read_sequences

CLEAN = pd.DataFrame(
    {
        "subject": "a",
        "session": [1, 1, 1, 1, 1, 2, 2, 2],
        "run": [1, 1, 1, 2, 2, 1, 1, 1],
        "trial": [1, 2, 3, 1, 2, 1, 2, 3],
        "outcome": [0, 1, 1, 0, 1, 0, 0, 1],
        "estimate": np.arange(1, 9) / 10,
        "rate": list("xyxxxyyy"),
    }
)


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def runs_of(source, **options):
    ((_, runs),) = read_runs(frame(source) if isinstance(source, str) else source, **options).groups
    return runs


@given(st.permutations(range(8)))
def test_rows_in_any_order(order):
    runs = runs_of(CLEAN.iloc[order])
    assert_array_equal(runs.estimate, CLEAN.estimate)
    assert (runs.bounds.tolist(), runs.session.tolist()) == ([0, 3, 5, 8], [0, 0, 1])
    assert runs.labels[1] == {"session": "1", "run": "2"}


def test_pooling_keeps_each_persons_runs_apart():
    runs = runs_of(pd.concat([CLEAN, CLEAN.assign(subject="b")]), pool=True)
    assert runs.session.tolist() == [0, 0, 1, 2, 2, 3]
    assert [labels["subject"] for labels in runs.labels] == list("aaabbb")


def test_a_subjects_files_are_sessions():
    one = CLEAN[:3].drop(columns=["session", "run"])
    runs = runs_of([one, one])
    assert (runs.bounds.tolist(), runs.session.tolist()) == ([0, 3, 6], [0, 1])


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("slider", ["1", "NA", "75"], {}),
        ("estimate", ["1%", "", "75 %"], {}),
        ("Estimate (%)", ["1", "null", "75"], {}),
        ("estimate", ["-0.98", "", "0.5"], {"slider": (-1, 1)}),
    ],
)
def test_scales_and_missing_estimates(header, cells, options):
    runs = runs_of(pd.DataFrame({"outcome": ["1", "0", ""], header: cells}), **options)
    assert_allclose(runs.estimate, [0.01, np.nan, 0.75])
    assert_array_equal(runs.outcome, [1, 0, np.nan])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("outcome,estimate\n1,0.5\n2,0.5", "row 2, column 'outcome'.*--yes"),
        ("outcome,estimate\n1,0.5\n0,0.4\n0,55", "row 3, column 'estimate'.*0 to 1"),
        ("outcome,estimate\n1,3\n0,7", "--slider LOW HIGH"),
        ("outcome,estimate\n1,30\n0,170", "row 2.*0 to 100"),
        ("outcome,estimate\n1,\n0,", "--column estimate=NAME"),
        ("subject,outcome,estimate\na,1,30\na,1,40\nb,0,0.4", "row 3.*one scale"),
        ("block,trial,outcome,estimate\n1,1,1,0.5\n2,1,0,0.5", "row 2.*--column run='block'"),
        ("run,outcome,estimate\na,1,0.5\nb,0,0.5\na,0,0.5", "row 3, column 'run'.*resumes"),
        ("session,outcome,estimate\n1,1,0.5\n,0,0.5", "row 2.*without a session"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(DataError, match=message):
        runs_of(text)


def test_a_column_that_is_not_needed_never_stops_the_reading():
    for text in (
        "outcome,estimate,probability\n1,0.5,high",
        "outcome,estimate,probability,prob\n1,0.5,0.1,0.9",
    ):
        assert runs_of(text).probability is None
        with pytest.raises(DataError):
            runs_of(text, need=("outcome", "estimate", "probability"))


def test_by_within_a_run_keeps_the_run_whole():
    (_, x), (labels, y) = read_runs(CLEAN, by="rate").groups
    assert labels == {"subject": "a", "rate": "y"}
    assert_array_equal(x.estimate, [0.1, np.nan, 0.3, 0.4, 0.5])
    assert_array_equal(y.estimate, [np.nan, 0.2, np.nan, 0.6, 0.7, 0.8])
    assert_array_equal(y.slider, [0.1, 0.2, 0.3, 0.6, 0.7, 0.8])
    assert_array_equal(y.outcome, [0, 1, 1, 0, 0, 1])


def test_by_tells_runs_apart_when_trials_are_numbered_afresh():
    groups = read_runs(frame("c,trial,outcome,estimate\na,1,1,0.1\nb,1,0,0.2"), by="c").groups
    assert [runs.estimate.tolist() for _, runs in groups] == [[0.1], [0.2]]


@pytest.mark.parametrize(
    ("where", "estimate"),
    [
        ("session=2", [0.6, 0.7, 0.8]),
        ("rate=x", [0.1, np.nan, 0.3, 0.4, 0.5]),
        ("trial>2", [np.nan, np.nan, 0.3, np.nan, np.nan, 0.8]),
    ],
)
def test_where_never_closes_a_gap(where, estimate):
    assert_array_equal(runs_of(CLEAN, where=where).estimate, estimate)


def test_where_keeps_the_slider_unless_it_is_unreadable():
    assert_array_equal(runs_of(CLEAN, where="trial>2").slider, [0.1, 0.2, 0.3, 0.6, 0.7, 0.8])
    runs = runs_of("outcome,estimate\n1,0.2\n0,-999\n1,0.4", where="estimate>=0")
    assert_array_equal(runs.slider, [0.2, np.nan, 0.4])


def test_where_drops_practice_and_other_screens():
    text = (
        "screen,trial,outcome,estimate\npractice,0,1,0.9\nslider,1,0,0.1\nfixation,2,1,\n"
        "confidence,2,1,0.7\nslider,2,1,0.2\n"
    )
    assert_array_equal(runs_of(text, where="screen=slider").estimate, [0.1, 0.2])


def test_sequences_keep_the_other_columns():
    table, data = read_sequences(CLEAN[::-1])
    assert table.astype(str).equals(CLEAN.drop(columns="estimate").astype(str))
    assert data.groups[0][1].bounds.tolist() == [0, 3, 5, 8]


EITHER = ("outcome", ("estimate", "choice"))


def test_choices():
    runs = runs_of("outcome,prediction\nred,red\nblue,\nred,blue", need=EITHER, yes="red")
    assert_array_equal(runs.choice, [1, np.nan, 0])
    assert np.isnan(runs.estimate).all()
    assert runs_of("outcome,choice\n1,1\n2,0", need=EITHER, yes=2).choice.tolist() == [1, 0]
    both = CLEAN.assign(choice=1)
    assert runs_of(both, need=EITHER).choice is None
    assert runs_of(both, need=("outcome", "choice")).choice.all()
    part = runs_of(both, need=EITHER, column="choice=choice", where="rate=x")
    assert_array_equal(part.choice, [1, np.nan, 1, 1, 1])
    assert part.every_choice.all()
    with pytest.raises(DataError, match="one of two options"):
        runs_of("outcome,choice\n1,1\n0,0\n1,-1", need=EITHER)


def test_zeros_and_ones_are_asked_about():
    text = "outcome,response\n1,0\n0,1"
    with pytest.raises(DataError, match=r"--column choice='response'.*--slider 0 1"):
        runs_of(text, need=EITHER)
    assert runs_of(text, need=EITHER, column="choice=response").choice.tolist() == [0, 1]
    assert runs_of(text, need=EITHER, slider=(0, 1)).estimate.tolist() == [0, 1]


def test_outcomes_that_are_not_binary():
    with pytest.raises(DataError, match="must be binary"):
        runs_of("outcome,estimate\n112,0.5\n140,0.4\n98,0.6")
