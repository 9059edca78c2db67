"""What Latentia 0.1.0 stored of an experiment opens whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from latentia import tracking
from latentia.errors import LatentiaError

STORED = Path(__file__).parents[2] / "released" / "experiments"
pytestmark = pytest.mark.parametrize("task", ["threshold", "tracking"])


def read(path):
    return pd.read_csv(path, sep="\t" if path.suffix == ".tsv" else ",", dtype={"subject": str})


def test_a_database_gives_all_that_its_export_held(task, run, tmp_path):
    database = shutil.copy(STORED / f"{task}.sqlite", tmp_path)
    assert run("export", database, "--keep-ids").status == 0
    assert Path(database).read_bytes() == (STORED / f"{task}.sqlite").read_bytes()
    for file in (STORED / f"{task}-csv").glob("*.csv"):
        before, now = read(file), read(tmp_path / f"{task}-csv" / file.name)
        now = now[now["subject"].isin(before["subject"])].reset_index(drop=True)
        pd.testing.assert_frame_equal(now[before.columns], before, check_dtype=False)


@pytest.mark.parametrize("format", ["csv", "bids"])
def test_an_export_is_read_whole(task, format, run):
    folder = STORED / f"{task}-{format}"
    words = ["threshold", "fit", "--by", "condition"] if task == "threshold" else [task, "score"]
    words[2:2] = sorted(folder.glob("trials*.csv")) or [folder, "--where", "status=counted"]
    table = run(*words, "--format", "csv").table()
    counted = table[table["quantity"].isin(["threshold_median", "rmse"])]
    assert counted["subject"].nunique() == 2
    if task == "threshold":
        assert counted["n"].sum() == 40 + 22
    else:
        rows = read(STORED / "tracking-csv/trials.csv")
        expected = tracking.score(rows).table().query("quantity == 'rmse'")
        assert len(rows) == 110 + 15
        assert list(counted["value"]) == pytest.approx(list(expected["value"]))


def test_runs_go_on_where_they_were(task, serve, tab, tmp_path):
    shutil.copy(STORED / f"{task}.sqlite", tmp_path / "study.sqlite")
    site, client = serve((STORED / f"{task}.toml").read_text())
    people = json.loads((STORED / "next-steps.json").read_text())[task]
    done = tab(site, client, key=people["P001"]["key"]).send()
    assert (done["kind"], done["code"]) == ("done", people["P001"]["step"]["code"])
    for name in ("Sim One", "Sim  One"):
        person, before = tab(site, client, key=people[name]["key"]), people[name]["step"]
        assert person.run["consent"] is None
        step = person.send()
        for key in before.keys() & {"number", "wait", "ramp", "outcomes"}:
            assert step[key] == before[key]
        assert step.get("slider") == before.get("dial")
        assert step["place"] == before.get("slot", before["number"])
        assert person.run.get("update_rate", 0) == 0  # the stimulus does not change in mid-run
        assert person.finish()["kind"] == "done"
    assert tab(site, client).run["subject"] == "P005"
    states = client.states()[0]
    assert (states["small-screen"], states["invited"]) == ("failed check", "not started")
    assert ("update_rate from 0.0 to 30.0" in "".join(site.notices)) == (task == "threshold")


def test_pseudonyms_are_the_same_before_and_after_the_migration(task, serve, run, tmp_path):
    database = shutil.copy(STORED / f"{task}.sqlite", tmp_path / "study.sqlite")

    def names():
        assert run("export", database).status == 0
        return list(read(tmp_path / "study-csv/participants.csv")["subject"])

    before = names()
    with closing(sqlite3.connect(database)) as older_server:
        older_server.execute("SELECT * FROM runs").fetchall()
        with pytest.raises(LatentiaError, match="another program has it open"):
            serve((STORED / f"{task}.toml").read_text())
    serve((STORED / f"{task}.toml").read_text())
    assert names() == before
    assert (before[0], len(set(before))) == ("P001", 4)


def test_an_export_that_may_have_been_edited_is_kept(task, run, tmp_path):
    database = shutil.copy(STORED / f"{task}.sqlite", tmp_path)
    folder = shutil.copytree(STORED / f"{task}-csv", tmp_path / f"{task}-csv")
    (folder / "participants.csv").write_text("mine")
    assert f"{task}-csv-earlier-1" in run("export", database).err
    assert (tmp_path / f"{task}-csv-earlier-1/participants.csv").read_text() == "mine"
    assert "earlier" not in run("export", database).err
