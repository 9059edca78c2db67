import subprocess
import sys

import pytest

GROUPS = ["demo", "threshold", "tracking", "study", "reproduce", "serve", "export", "remove"]


@pytest.mark.parametrize("words", [[], *([group] for group in GROUPS)], ids=str)
def test_help_loads_no_numeric_library(words):
    line = [sys.executable, "-X", "importtime", "-m", "latentia", *words, "--help"]
    finished = subprocess.run(line, capture_output=True, text=True, check=True)
    loaded = {row.rpartition("|")[2].strip() for row in finished.stderr.splitlines()}
    assert "latentia.errors" in loaded
    assert not loaded & {"numpy", "pandas", "scipy", "numba", "matplotlib"}


@pytest.mark.parametrize(
    "words", [["fit"], ["threshold"], ["threshold", "fit", "absent.csv"], ["demo", "--seed", "x"]]
)
def test_a_mistake_gets_one_message(run, words):
    finished = run(*words)
    assert (finished.status, finished.out, finished.err.count("\n")) == (2, "", 1)


def test_the_demo_writes_its_reports(run, tmp_path):
    finished = run("demo", "--out", tmp_path)
    assert "simulated" in finished.out
    assert ["<figure>" in page.read_text("utf-8") for page in tmp_path.glob("*.html")] == [True] * 3
