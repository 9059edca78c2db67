import io
import json
import subprocess
import sysconfig
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia.experiments.export.bids import labels

TRACKING = """
seed = 1
[tracking]
pay_per_minute = 1
blocks = [{length = 20, practice = true}, {length = 300}, {length = 100, rate = 8, session = 2}]
"""
THRESHOLD = """
seed = 1
[threshold]
shortest = 0.2
longest = 5
trials = 30
practice = 1
lag = 0.05
conditions = [{name = "../left"}, {name = "left"}]
"""
SUBJECTS = ["007", "P_01", "p-01", '=1+1,"<b>"', "../é"]


def read(path):
    return pd.read_csv(path, dtype={"subject": str})


def test_tracking_csv_is_read_with_no_options(serve, tab, run, tmp_path):
    site, client = serve(TRACKING)
    assert "no participant's trials" in run("export", tmp_path / "study.toml").err
    for subject in SUBJECTS:
        tab(site, client, subject).finish()
    preview = client.post(f"/researcher/preview?token={site.host.token}").json()["key"]
    tab(site, client, key=preview).finish()
    tab(site, client, "left early").send(*(tab.flash(n, touched=False) for n in range(25)))
    tab(site, client, "only agreed").send({"kind": "consent", "at": 1.8e9})

    finished = run("export", tmp_path / "study.toml")
    assert "Not finished: left early, only agreed." in finished.err
    assert "Never touched the slider in some run: left early." in finished.err
    file = Path(finished.out.strip())
    rows = read(file)
    names = [name.replace("=", "'=") for name in SUBJECTS]
    sizes = dict.fromkeys(names, 400) | {"left early": 5}
    assert rows["subject"].value_counts().to_dict() == sizes
    assert rows.groupby("subject")["complete"].max().sum() == len(SUBJECTS)
    assert set(read(file.with_name("excluded.csv"))["status"]) == {"practice"}

    scores = run("tracking", "score", file, "--format", "csv").table()
    mine = rows[rows["subject"] == "007"]
    assert set(scores["subject"]) == set(sizes)
    error = (mine["estimate"] - mine["probability"]) ** 2
    rmse = scores.set_index(["subject", "quantity"])["value"]["007", "rmse"]
    assert rmse == pytest.approx(error.mean() ** 0.5, rel=0.2)
    at_rest = (0.5 - mine["probability"]) ** 2
    share = 1 - error.groupby(mine["session"]).sum() / at_rest.groupby(mine["session"]).sum()
    pay = read(file.with_name("participants.csv"))["pay"][0]
    assert pay == pytest.approx(share.clip(0) @ [300 / 2 / 60, 100 / 8 / 60], abs=0.005)


def test_threshold_conditions_are_kept_apart_and_lag_is_taken_off(
    serve, tab, run, tmp_path, stored
):
    person = tab(*serve(THRESHOLD))
    person.send(tab.trial(person.send(), time=-0.3))
    person.finish()
    files = run("export", tmp_path / "study.sqlite", "--out", tmp_path / "out").out.splitlines()
    assert [len(read(file)) for file in files] == [30, 30]
    assert list(read(tmp_path / "out/excluded.csv")["status"]) == ["early", "practice"]
    answered = read(files[0]).dropna(subset="time").iloc[0]
    assert answered["time"] == pytest.approx(stored()[answered["trial"] - 1].time - 0.05)
    fits = run("threshold", "fit", *files, "--by", "condition", "--format", "csv").table()
    assert set(fits["condition"]) == {"../left", "left"}


def test_an_export_replaces_only_its_own_files(serve, tab, run, tmp_path):
    person = tab(*serve(THRESHOLD))
    step = person.send(tab.trial(person.send()))
    person.send(tab.trial(step))
    (tmp_path / "trials.csv").write_text("mine")
    assert run("export", tmp_path / "study.toml", "--out", tmp_path).status == 2
    assert (tmp_path / "trials.csv").read_text() == "mine"
    assert run("export", tmp_path / "study.toml").out.endswith("trials.csv\n")
    (tmp_path / "study-csv/notes.txt").write_text("mine")
    person.finish()
    assert "trials.csv" not in run("export", tmp_path / "study.toml").out
    assert (tmp_path / "study-csv/notes.txt").exists()


@pytest.mark.parametrize("settings", [TRACKING, THRESHOLD], ids=["tracking", "threshold"])
def test_bids_passes_the_official_validator(serve, tab, run, tmp_path, settings, monkeypatch):
    site, client = serve(settings.replace("trials = 30", "trials = 4"))
    for subject in SUBJECTS:
        tab(site, client, subject).finish()
    folder = Path(run("export", tmp_path / "study.toml", "--format", "bids").out.strip())
    people = pd.read_csv(folder / "participants.tsv", sep="\t", dtype=str)
    assert list(people["participant_id"]) == ["sub-007", "sub-P01", "sub-p01x2", "sub-11b", "sub-x"]
    assert list(people["original_id"].str.lstrip("'")) == SUBJECTS
    monkeypatch.setenv("DENO_NO_UPDATE_CHECK", "1")
    validator = Path(sysconfig.get_path("scripts"), "bids-validator-deno")
    done = subprocess.run([validator, folder, "--json"], capture_output=True)
    report = json.loads(done.stdout)
    assert [issue for issue in report["issues"]["issues"] if issue["severity"] == "error"] == []
    assert (done.returncode, len(report["summary"]["subjects"])) == (0, len(SUBJECTS))


@pytest.mark.parametrize("settings", [TRACKING, THRESHOLD], ids=["tracking", "threshold"])
def test_reports_and_downloads(serve, tab, settings):
    site, client = serve(settings)
    tab(site, client, "<i>Ann</i>").finish()
    token = {"token": site.host.token}
    page = client.get("/researcher/report/1", params=token)
    assert page.status_code == 200, page.text
    assert "&lt;i&gt;Ann" in page.text
    assert "<i>" not in page.text
    with zipfile.ZipFile(
        io.BytesIO(client.get("/researcher/download/csv", params=token).content)
    ) as packed:
        assert read(packed.open("participants.csv"))["subject"][0] == "<i>Ann</i>"


@given(st.lists(st.text("aA2x_é/", max_size=4), unique=True))
def test_labels_are_distinct_and_plain(names):
    chosen = labels(names).values()
    assert len({label.lower() for label in chosen}) == len(names)
    assert all(label.isascii() and label.isalnum() for label in chosen)


@pytest.mark.parametrize("name", ["trials.csv", "participants.csv", "export.json"])
def test_edits_to_an_export_are_never_discarded(serve, tab, run, tmp_path, name):
    person = tab(*serve(TRACKING))
    person.send(*map(tab.flash, range(30)))
    assert [run("export", tmp_path / "study.toml").status for _ in range(2)] == [0, 0]
    file = tmp_path / "study-csv" / name
    edited = file.read_text().replace("1", "7", 1)
    file.write_text(edited)
    person.finish()
    refused = run("export", tmp_path / "study.toml")
    assert (refused.status, file.read_text()) == (2, edited)
    assert name in refused.err
    assert len(read(file.with_name("trials.csv"))) == 10
    if name != "export.json":
        file.rename(file.with_name("mine.csv"))
        assert len(read(run("export", tmp_path / "study.toml").out.strip())) == 400
        assert file.with_name("mine.csv").read_text() == edited
