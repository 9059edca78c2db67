import json
import re
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia.experiments.export.tables import labels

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
CHOICE = "[choice]\nlowest = 0.01\nhighest = 0.8\ntrials = 4"
SUBJECTS = ["007", "P_01", "p-01", '=1+1,"<b>"', "../é"]


def read(path):
    return pd.read_csv(path, dtype={"subject": str, "id": str})


def test_tracking_csv_is_read_with_no_options(serve, tab, run, tmp_path):
    site, client = serve(TRACKING)
    assert "no participant's trials" in run("export", tmp_path / "study.toml").err
    for subject in SUBJECTS:
        tab(site, client, subject).finish()
    preview = client.post(f"/researcher/preview?token={site.host.token}").json()["key"]
    tab(site, client, key=preview).finish()
    tab(site, client, "left early").send(*(tab.flash(n, touched=False) for n in range(25)))
    tab(site, client, "only agreed")

    finished = run("export", tmp_path / "study.toml", "--keep-ids")
    assert "Not finished: left early, only agreed." in finished.err
    assert "Never touched the slider in some run: left early." in finished.err
    file = Path(finished.out.strip())
    rows = read(file)
    names = [name.replace("=", "'=") for name in SUBJECTS]
    sizes = dict.fromkeys(names, 400) | {"left early": 5}
    assert rows["subject"].value_counts().to_dict() == sizes
    assert rows.groupby("subject")["complete"].max().sum() == len(SUBJECTS)
    assert set(read(file.with_name("excluded.csv"))["status"]) == {"practice"}

    scores = run("tracking", "score", file.parent, "--format", "csv").table()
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
    fits = run("threshold", "fit", tmp_path / "out", "--format", "csv").table()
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


@pytest.mark.parametrize(
    "settings", [TRACKING, THRESHOLD, CHOICE], ids=["tracking", "threshold", "choice"]
)
def test_bids_passes_the_official_validator(serve, tab, run, tmp_path, settings, monkeypatch):
    site, client = serve(settings.replace("trials = 30", "trials = 4"))
    for subject in SUBJECTS:
        tab(site, client, subject).finish()
    folder = Path(run("export", tmp_path / "study.toml", "--format", "bids").out.strip())
    people = pd.read_csv(folder / "participants.tsv", sep="\t", dtype=str)
    key = read(tmp_path / "study-private.csv")
    assert list(people["participant_id"]) == list("sub-" + key["subject"])
    assert list(key["id"].str.lstrip("'")) == SUBJECTS
    monkeypatch.setenv("DENO_NO_UPDATE_CHECK", "1")
    validator = Path(sysconfig.get_path("scripts"), "bids-validator-deno")
    done = subprocess.run([validator, folder, "--json"], capture_output=True)
    report = json.loads(done.stdout)
    assert [issue for issue in report["issues"]["issues"] if issue["severity"] == "error"] == []
    assert (done.returncode, len(report["summary"]["subjects"])) == (0, len(SUBJECTS))


@pytest.mark.parametrize("format", ["csv", "bids"])
def test_an_export_holds_no_ids_codes_or_pay_and_its_names_last(serve, tab, run, tmp_path, format):
    site, client = serve(
        TRACKING + '[completion]\ncode = "C0DE42"\nredirect = "https://x.org/C0DE42"'
    )
    for subject in ["ann_lee", "annlee", "5f3a9c0b2d", None]:
        tab(site, client, subject).finish()

    def export(*options):
        finished = run("export", tmp_path / "study.toml", "--format", format, *options)
        assert finished.status == 0, finished.err
        paths = list((tmp_path / f"study-{format}").rglob("*"))
        texts = [str(path.relative_to(tmp_path)) for path in paths]
        texts += [path.read_text() for path in paths if path.is_file()]
        return "\n".join(texts), read(tmp_path / "study-private.csv").set_index("id")

    shared, key = export()
    assert not re.search("ann_?lee|5f3a9c0b2d|C0DE42|[,\t]pay[,\t]", shared)
    assert all(name in shared for name in key["subject"])
    assert (key["subject"]["P001"], set(key["code"])) == ("P001", {"C0DE42"})
    assert key["pay"].notna().all()
    assert (tmp_path / "study-private.csv").stat().st_mode & 0o077 == 0

    assert run("remove", tmp_path / "study.toml", "ann_lee", "--yes").status == 0
    shared, later = export()
    assert later["subject"].to_dict() == key["subject"].drop("ann_lee").to_dict()
    assert key["subject"]["ann_lee"] not in shared
    assert "1 removed" in shared
    assert "5f3a9c0b2d" in export("--keep-ids")[0]


def test_an_edited_private_file_is_kept(serve, tab, run, tmp_path):
    tab(*serve(TRACKING)).finish()
    assert run("export", tmp_path / "study.toml").status == 0
    (tmp_path / "study-private.csv").write_text("P001,paid")
    assert "--private" in run("export", tmp_path / "study.toml").err
    assert run("export", tmp_path / "study.toml", "--private", tmp_path / "new.csv").status == 0
    assert (tmp_path / "study-private.csv").read_text() == "P001,paid"


@pytest.mark.parametrize("settings", [TRACKING, THRESHOLD], ids=["tracking", "threshold"])
def test_no_accepted_record_breaks_the_export(serve, tab, run, tmp_path, settings):
    site, client = serve(settings.replace("trials = 30", "trials = 12"))
    tab(site, client).finish()
    odd = tab(site, client)
    step = odd.send(*({"kind": "blur", "at": at} for at in (0, 1e10)), tab.device(at=1e10))
    rng = np.random.default_rng(0)
    while step["kind"] != "done" and step["number"] < 60:
        record = tab.trial(step) if "wait" in step else tab.flash(step["number"])
        record |= {name: rng.choice([0, 1e10]) for name in ("onset", "target")}
        record |= {"duration": rng.choice([0, 1e-9, 6, 1e5]), "dropped": 10**7}
        if "wait" in step:
            record |= {"window": max(record["duration"], rng.choice([1, 121, 121, 1e5]))}
            record |= {"time": rng.choice([None, -1e5, 0.050001, record["window"]])}
        step = odd.send(record)
    assert run("export", tmp_path / "study.toml", "--format", "bids").status == 0
    files = run("export", tmp_path / "study.toml").out.splitlines()
    assert read(tmp_path / "study-csv/log.csv")["at"].max().startswith("2286-11-20")
    words = ["threshold", "fit"] if settings == THRESHOLD else ["tracking", "score"]
    assert "P001" in set(run(*words, *files, "--format", "csv").table()["subject"])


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
    edited = file.read_text().replace("subject", "person", 1)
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
