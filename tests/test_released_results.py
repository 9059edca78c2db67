"""Studies and results that earlier versions stored, from simulated people, still open whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import latentia
from latentia import reports, studies, threshold
from latentia.errors import SettingsError
from latentia.studies.engine.cells import Cell

RELEASED = Path(__file__).with_name("released")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(Cell, "run", lambda *_: pytest.fail("a stored study was run again"))
    return shutil.copytree(RELEASED / "studies", tmp_path / "studies")


@pytest.mark.parametrize("name", ["threshold", "tracking"])
def test_a_finished_study_gives_the_results_that_it_stored(folder, name):
    stored = pd.read_csv(folder / name / "results.csv")
    result = studies.run(folder / f"{name}.toml", out=folder / name)
    pd.testing.assert_frame_equal(pd.read_csv(folder / name / "results.csv")[list(stored)], stored)
    assert "0.1.0" in result.notices[0]


def test_an_unfinished_study_is_kept_and_not_mixed_with_new_fits(folder):
    path = folder / "threshold" / "progress.sqlite"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM batches WHERE number = 0")
        kept = database.execute("SELECT * FROM batches").fetchall()
    with pytest.raises(SettingsError, match="must not be mixed"):
        studies.run(folder / "threshold.toml", out=path.parent)
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT * FROM batches").fetchall() == kept


def test_a_json_result_keeps_its_form_and_its_settings_repeat_the_analysis():
    stored = json.loads((RELEASED / "threshold-fit.json").read_text(encoding="utf-8"))
    fit = threshold.fit(
        RELEASED / "simulated-trials.csv", seed=stored["seed"], **stored["settings"]
    )
    fresh = json.loads(fit.to_json())
    assert (fresh["format"], list(fresh)) == (stored["format"], list(stored))
    rows = {row["quantity"]: row for row in fresh["rows"]}
    assert all(list(rows[row["quantity"]]) == list(row) for row in stored["rows"])
    median = stored["rows"][0]
    assert median["low"] < rows["threshold_median"]["value"] < median["high"]


@pytest.mark.parametrize("name", ["threshold", "timed", "tracking"])
def test_a_result_saved_at_format_1_gives_its_table_and_its_report(name):
    fit = latentia.load(RELEASED / "saved" / f"{name}.latentia")
    stored = pd.read_csv(RELEASED / "saved" / f"{name}.csv")
    columns = ["quantity", "value", "low", "high", "n"]
    pd.testing.assert_frame_equal(fit.table("people")[columns], stored[columns])
    assert "<figure>" in reports.report_html(fit)
