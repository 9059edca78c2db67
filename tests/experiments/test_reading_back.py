"""Today's exports read back with no options."""

import pytest

from latentia.threshold.data.reading import read_trials
from latentia.tracking.data.reading import read_runs

THRESHOLD = """
[threshold]
shortest = 0.2
longest = 5
trials = 6
practice = 2
lag = 0.05
conditions = [{name = "left"}, {name = "right"}]
"""
TRACKING = "[tracking]\nblocks = [{length = 20, practice = true}, {length = 40}]"


@pytest.mark.parametrize("format", ["csv", "bids"])
def test_threshold(serve, tab, run, tmp_path, format):
    site, client = serve(THRESHOLD)
    tab(site, client, "ann").finish()
    step = (person := tab(site, client, "bo")).send()
    for _ in range(3):
        step = person.send(tab.trial(step, time=0.5))
    assert run("export", tmp_path / "study.toml", "--format", format).status == 0
    folder = tmp_path / f"study-{format}"
    data = read_trials(folder)
    assert (data.unit, data.lag, data.settings["by"]) == ("s", 0.05, ["condition"])
    assert sorted(trials.size for _, trials in data.groups) == [1, 6, 6]
    assert [t.time[0] for _, t in data.groups if t.size == 1] == [pytest.approx(0.45)]
    assert sum("--where finished=1" in notice for notice in data.notices) == 1
    assert len(read_trials(folder, where="finished=1").groups) == 2
    twice = run("threshold", "fit", folder, "--lag", 0.05)
    assert (twice.status, "already" in twice.err) == (2, True)


@pytest.mark.parametrize("format", ["csv", "bids"])
def test_tracking(serve, tab, run, tmp_path, format):
    tab(*serve(TRACKING)).finish()
    assert run("export", tmp_path / "study.toml", "--format", format).status == 0
    ((_, runs),) = read_runs(tmp_path / f"study-{format}").groups
    assert runs.bounds.tolist() == [0, 40]
