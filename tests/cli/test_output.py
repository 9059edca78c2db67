"""Commands replace their own output and nothing else, and say so when they cannot write."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

COUNTS = "duration,yes,trials\n1,1,20\n2,5,20\n3,15,20\n4,19,20\n"
GENERATE = ["tracking", "generate", "--problem", "hazard", "--trials", "60"]
SIMULATE = ["threshold", "simulate", "--trials", "10"]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_report_never_replaces_data(run, tmp_path):
    (tmp_path / "a.csv").write_text(COUNTS)
    assert run(*SIMULATE, "--out", "b.csv").status == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for files in (["a.csv", "b.csv"], ["b.csv", "a.csv"], ["a.csv", "a.csv"]):
        finished = run("threshold", "fit", "--report", *files)
        assert (finished.status, files[0] in finished.err) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_own_output_is_replaced_until_it_is_edited(run, tmp_path):
    path = tmp_path / "out.csv"
    path.touch()
    contents = set()
    for seed in (1, 2, 1):
        assert run(*SIMULATE, "--seed", seed, "--out", path).status == 0
        contents.add(path.read_text())
    assert len(contents) == 2
    assert run(*GENERATE, "--out", path).status == 2
    path.write_text(edited := path.read_text() + "1,11,2,1,3\n")
    assert (run(*SIMULATE, "--out", path).status, path.read_text()) == (2, edited)


def test_a_study_leaves_the_users_results_alone(run, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/results.csv").write_text(COUNTS)
    study = Path(__file__).parents[2] / "examples/threshold_study.toml"
    finished = run("study", "run", study, "--out", "mine")
    assert (finished.status, "results.csv exists" in finished.err) == (2, True)
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == [COUNTS]


def test_stimuli_get_a_new_seed_that_repeats_them(run):
    first, second = run(*GENERATE), run(*GENERATE)
    assert first.out != second.out
    assert run(*GENERATE, "--seed", re.search(r"--seed (\d+)", first.err)[1]) == (0, first.out, "")


@pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and names that are not text")
@pytest.mark.parametrize(
    ("words", "redirect", "message"),
    [
        (["--version"], ">/dev/full", "No space left"),
        (["--version"], ">&-", "it is closed"),
        ([os.fsdecode(b"caf\xe9")], "", "invalid choice"),
    ],
)
def test_output_that_cannot_be_written(words, redirect, message):
    line = ["sh", "-c", f'"$@" {redirect}', "sh", sys.executable, "-m", "latentia", *words]
    finished = subprocess.run(line, capture_output=True, text=True)
    assert (finished.returncode, finished.stderr.count("\n")) == (2, 1)
    assert message in finished.stderr
