import json
import sqlite3
import subprocess
import sys
import time
import tracemalloc
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from latentia import studies
from latentia.errors import LatentiaError
from latentia.studies import running as engine
from latentia.studies.engine import workers
from latentia.studies.engine.cells import Cell

STUDY = """
paradigm = "threshold"
seed = 3
repeats = {repeats}
trials = [40, 640]
methods = "two-step"

[people]
family = ["weibull", "uniform"]
threshold_median = {{ low = 1, high = 4 }}
reaction_sd = 0.2
"""
SMALL = {"paradigm": "threshold", "repeats": 5, "trials": 20, "methods": "two-step"}


def study_file(folder, repeats=60):
    path = folder / "study.toml"
    path.write_text(STUDY.format(repeats=repeats))
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return study_file(tmp_path_factory.mktemp("study"), 300)


@pytest.fixture(scope="module")
def result(path):
    return studies.run(path, workers=1)


@pytest.mark.parametrize("by", [(), ("family",)])
def test_summaries_equal_those_of_the_estimates(result, by):
    estimates = result.table("estimates")
    estimates["error"] = estimates.value / estimates.truth - 1
    keys = [*by, "trials", "parameter"]
    summary = result.summary(*by).set_index(keys)
    assert summary.withheld.max() > 0.1
    for key, rows in estimates.groupby(keys):
        row, errors = summary.loc[key], rows.error.dropna()
        assert row.bias == pytest.approx(errors.mean())
        assert row.bias_mc_error == pytest.approx(errors.sem())
        assert row.rms_error == pytest.approx(np.sqrt((errors**2).mean()))
        assert row.rms_error_mc_error == pytest.approx((errors**2).sem() / 2 / row.rms_error)
        assert row.withheld == pytest.approx(rows.value.isna().mean())
        assert row.correlation == pytest.approx(rows.truth.corr(rows.value))


def test_coverage_counts_the_intervals_that_hold_the_truth():
    result = studies.run(SMALL | {"repeats": 8, "trials": 40, "methods": "joint"}, workers=1)
    estimates = result.table("estimates").dropna(subset="low")
    inside = estimates.truth.between(estimates.low, estimates.high)
    summary = result.summary().set_index("parameter")
    for name, share in inside.groupby(estimates.parameter).mean().items():
        assert summary.coverage[name] == pytest.approx(share)
    assert summary.errors["lapse_rate"] == "absolute"
    table = result.table().dropna(subset="low")
    assert table.value.between(table.low, table.high).all()


def test_designs_see_the_same_people():
    spec = SMALL | {
        "people": {"threshold_median": {"low": 1, "high": 4}},
        "design": [{"design": "threshold"}, {"design": "ladder", "durations": [1, 2, 4]}],
    }
    truth = studies.run(spec).table("estimates").groupby("design").truth.agg(list)
    assert truth["ladder"] == truth["threshold"]


@pytest.mark.parametrize("worth_processes", [0, 1e9], ids=["processes", "threads"])
def test_two_workers_give_identical_results(path, result, monkeypatch, worth_processes):
    monkeypatch.setattr(engine, "_WORTH_PROCESSES", worth_processes)
    assert studies.run(path, workers=2).to_json("cells") == result.to_json("cells")


def test_a_dask_cluster_gives_identical_results(path, result):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        on_cluster = studies.run(path, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == 2
    assert on_cluster.to_json("cells") == result.to_json("cells")


def test_a_scheduler_without_workers_is_refused(path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_TIMEOUT", 1)
    cluster = distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, pytest.raises(LatentiaError, match="no workers"):
        studies.run(path, scheduler=cluster.scheduler_address)


def test_a_killed_run_resumes_without_redoing_work(tmp_path, monkeypatch):
    path, out = study_file(tmp_path, 6000), tmp_path / "out"
    line = [sys.executable, "-m", "latentia", "study", "run", path, "--out", out, "--workers", "1"]
    log = out / "progress.sqlite-wal"
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (log.exists() and log.stat().st_size > 400_000):
            time.sleep(0.01)
        process.kill()
    with closing(sqlite3.connect(out / "progress.sqlite")) as database:
        (kept,) = database.execute("SELECT sum(length(records)) / 192 FROM batches").fetchone()
    assert 0 < kept < 12_000

    counted, run_cell = [], Cell.run
    monkeypatch.setattr(Cell, "run", lambda *args: counted.extend(args[2]) or run_cell(*args))
    resumed = studies.run(path, out=out, workers=1)
    assert len(counted) == 12_000 - kept
    pd.testing.assert_frame_equal(
        resumed.table(), studies.run(path, workers=1).table(), check_exact=True
    )


def test_it_refuses_to_resume_another_study(run, tmp_path):
    words = "study", "run", tmp_path / "study.toml", "--out", tmp_path / "out", "--format", "json"
    study_file(tmp_path)
    assert run(*words).status == 0
    before = (tmp_path / "out" / "results.csv").read_text()
    study_file(tmp_path, 61)
    refused = run(*words)
    assert refused.status == 2
    assert "differs in repeats" in refused.err
    assert (tmp_path / "out" / "results.csv").read_text() == before
    assert json.loads(run(*words, "--restart").out)["settings"]["repeats"] == 61


def test_changed_reaction_times_make_another_study(tmp_path):
    times = tmp_path / "times.csv"
    spec = SMALL | {"people": {"reaction_file": str(times)}}
    pd.DataFrame({"rt": np.linspace(0.2, 0.4, 20)}).to_csv(times, index=False)
    studies.run(spec, out=tmp_path)
    pd.DataFrame({"rt": np.linspace(0.2, 0.9, 20)}).to_csv(times, index=False)
    with pytest.raises(LatentiaError, match="reaction_file"):
        studies.run(spec, out=tmp_path)


def test_memory_does_not_grow_with_repeats(monkeypatch):
    monkeypatch.setattr(
        Cell, "run", lambda cell, _, repeats: np.ones((len(repeats), *cell.shape()))
    )
    peaks = []
    for repeats in 20_000, 20_000, 200_000:  # the first run loads modules
        tracemalloc.start()
        studies.run(SMALL | {"repeats": repeats}, workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"repeat": 5}, "repeats"),
        ({"repeats": 10**9}, "repeats"),
        ({"trials": []}, "trials"),
        ({"methods": "twostep"}, "Did you mean 'two-step'"),
        ({"people": {"familly": "gamma"}}, "Did you mean 'family'"),
        ({"people": {"family": "uniform", "relative_sd": [0.2, 0.7]}}, "below zero"),
        ({"people": {"threshold_median": "2"}}, "must be a number"),
        ({"people": {"threshold_median": {"low": 4, "high": 1}}}, "low to high"),
        ({"people": {"family": ["gamma", "gamma"]}}, "twice"),
        (
            {"people": dict.fromkeys(["threshold_median", "reaction_sd"], tuple(range(1, 99)))},
            "Split",
        ),
        ({"design": {"shortest": 9, "longest": 1}}, "shortest < longest"),
        ({"paradigm": "tracking", "methods": "same", "people": {"windw": 3}}, "'window'"),
        ({"paradigm": "tracking", "methods": "geometric"}, "shares no parameter"),
        ({"paradigm": "tracking", "methods": "mine.py:belief"}, "cannot run code"),
    ],
)
def test_bad_studies_are_refused_before_any_work(change, message):
    with pytest.raises(LatentiaError, match=message):
        studies.run(SMALL | change)


def test_a_tracking_study_recovers_a_learning_rate():
    people = {"model": "geometric", "rate": {"low": 0.05, "high": 0.3}, "noise": [0, 0.1]}
    spec = {"paradigm": "tracking", "repeats": 4, "trials": [100, 400], "people": people}
    errors = studies.run(spec, workers=1).table("cells").set_index(["noise", "trials"]).rms_error
    assert errors["0"].max() < 1e-3 < errors["0.1", 400] < 0.2


def test_the_report_draws_each_parameter(run, tmp_path):
    report = tmp_path / "report.html"
    words = "--out", tmp_path, "--report", report, "--workers", 1, "--format", "csv"
    table = run("study", "run", study_file(tmp_path), *words).table()
    assert set(table.quantity) == {"bias", "rms_error", "coverage", "withheld"}
    assert report.read_text(encoding="utf-8").count("<img") == 9
