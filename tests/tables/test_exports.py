"""The exports of version 1 read back with no options."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from latentia.threshold.data.reading import read_trials
from latentia.tracking.data.reading import read_runs

STORED = Path(__file__).parents[1] / "released" / "experiments"


def counted(task):
    return pd.concat(map(pd.read_csv, sorted((STORED / f"{task}-csv").glob("trials*.csv"))))


def rows(table):
    return sorted(np.nan_to_num(np.asarray(table, dtype=float), nan=-1).tolist())


@pytest.mark.parametrize("source", ["threshold-csv", "threshold-csv/*", "threshold-bids"])
def test_threshold(source):
    data, expected = read_trials(STORED / source), counted("threshold")
    assert (data.unit, data.lag) == ("s", expected.lag.max())
    assert len(data.groups) == expected.groupby(["subject", "condition"]).ngroups
    for condition, own in expected.groupby("condition"):
        found = [t for labels, t in data.groups if labels["condition"] == condition]
        read = np.vstack([np.c_[t.stimulus, t.yes, t.time, t.window] for t in found])
        assert np.allclose(rows(read), rows(own[["duration", "response", "time", "window"]]))
    assert sum("Not finished" in notice and "Sim" in notice for notice in data.notices) == 1
    assert len(read_trials(STORED / source, merge="condition").groups) == 2


@pytest.mark.parametrize("source", ["tracking-csv", "tracking-csv/*", "tracking-bids"])
def test_tracking(source):
    data = read_runs(STORED / source)
    assert [list(labels) for labels, _ in data.groups] == [["subject"]] * 2
    outcomes = np.concatenate([runs.outcome for _, runs in data.groups])
    assert_array_equal(outcomes, counted("tracking").outcome)
    assert all(said in " ".join(data.notices) for said in ("Not finished", "stopped early"))


def test_a_file_that_was_copied_alone_and_practice_on_request(tmp_path):
    path = shutil.copy(next(STORED.glob("threshold-bids/sub-P001/beh/*.tsv")), tmp_path / "a.tsv")
    statuses = pd.read_csv(path, sep="\t").status.value_counts()
    for options, status in (({}, "counted"), ({"where": "status=practice"}, "practice")):
        data = read_trials(path, **options)
        assert (data.unit, sum(t.size for _, t in data.groups)) == ("s", statuses[status])


def test_ids_that_the_server_kept_apart_stay_apart():
    one = counted("threshold").query("subject == 'P001'")
    table = pd.concat(one.assign(subject=name) for name in ("01", "1", "A b", "A  b"))
    names = [labels["subject"] for labels, _ in read_trials(table, merge="condition").groups]
    assert names == ["01", "1", "A b", "A b (2)"]
