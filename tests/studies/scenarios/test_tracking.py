import pytest

from latentia import __version__, studies
from latentia.errors import SettingsError
from latentia.studies.engine.workers import Batch, _processes, _run
from latentia.studies.study_file import read_study

BELIEF = "def last(outcomes, shrink=(0.1, 0.9)):\n    return 0.5 + shrink * (outcomes - 0.5)\n"
STUDY = """
paradigm = "tracking"
repeats = 3
trials = [3, 200]
model_recovery = true
[people]
model = ["last", "geometric"]
noise = 0.02
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "own.py").write_text(BELIEF)
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml", f"{tmp_path / 'own.py'}:last"


def test_a_users_model_and_its_parameter_are_recovered(run, files, tmp_path):
    command = ("study", "run", files[0], "--belief", files[1], "--out", tmp_path, "--format", "csv")
    shares = run(*command, "--table", "recovery").table().set_index("trials")
    assert shares.loc[200, "share"].tolist() == [1, 0, 0, 1] and not shares.loc[3, "n"].any()
    errors = run(*command, "--table", "cells").table().query("trials == 200")
    assert errors["parameter"].tolist() == ["shrink", "rate"] and errors["rms_error"].max() < 0.1
    (tmp_path / "own.py").write_text(BELIEF.replace("0.9", "0.8"))
    assert "differs in beliefs" in run(*command).err


def test_a_users_model_reaches_another_process(files):
    batch = Batch(0, read_study(files[0], [files[1]]).cells[0], range(1))
    here, there = _run(batch, 0, __version__), _processes(1).submit(_run, batch, 0, __version__)
    assert there.result()[1] == pytest.approx(here[1], nan_ok=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"methods": ["hgf", "window"]}, "geometric among them"),
        ({"methods": ["geometric", "same"]}, "different methods"),
        ({"methods": ["geometric", "hgf+choice"]}, "the other choices"),
        ({"paradigm": "threshold", "people": {}}, "belong to tracking"),
    ],
)
def test_a_recovery_that_could_show_nothing_is_refused(change, message):
    study = {"paradigm": "tracking", "repeats": 2, "trials": 50, "model_recovery": True}
    with pytest.raises(SettingsError, match=message):
        studies.run(study | {"people": {"model": "geometric"}} | change)
