"""Real exports, against what pandas and json make of them when told their layout."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from latentia.errors import DataError
from latentia.tables import read_numbers
from latentia.threshold.data.reading import read_trials

PSYCHOPY = {
    "column": {"duration": "PrimerTime120", "response": "key_resp_Rating.keys"},
    "yes": 7,
    "blank": "skip",
    "frames": 120,
}


def only(data):
    ((_, trials),) = data.groups
    return trials


def test_masked_faces_as_recorded(public_data):
    recorded = read_trials(public_data / "masked-faces/as-recorded.csv", **PSYCHOPY)
    clean = pd.read_csv(public_data / "masked-faces/trials.csv")
    assert len(recorded.groups) == 20
    assert any("82 rows with no response" in notice for notice in recorded.notices)
    for labels, trials in recorded.groups:
        own = clean[clean.subject == labels["subject"]]
        assert_allclose(trials.stimulus, own.duration, atol=1e-6)
        assert_array_equal(trials.yes, own.response)


def test_psychopy(public_data):
    data = read_trials(public_data / "exports/psychopy", where="trials.thisN!=", **PSYCHOPY)
    clean = pd.read_csv(public_data / "masked-faces/trials.csv")
    assert_array_equal(only(data).yes, clean.response[clean.subject == "Emoconpilot029"])


def test_jspsych(public_data):
    path = public_data / "exports/jspsych/demo-simple-rt-task.json"
    trials = only(read_trials(path, column="duration=time_elapsed", where="task=response", yes="f"))
    records = [r for r in json.loads(path.read_text()) if r.get("task") == "response"]
    assert_array_equal(trials.time, [r["rt"] if r["response"] == "f" else np.nan for r in records])


def test_eprime(public_data):
    path = public_data / "exports/eprime/PILOT_cuetask_exported.txt"
    trials = only(read_trials(path, column=["duration=FixDur", "time=Crave.RT"]))
    rows = pd.read_csv(path, sep="\t", skiprows=3, lineterminator="\r").dropna(subset="FixDur")
    assert_array_equal(trials.stimulus, rows["FixDur"])
    assert_array_equal(trials.yes, rows["Crave.RT"] > 0)


def test_bids(public_data):
    (path,) = (public_data / "exports/bids").glob("*.tsv")
    data = read_trials(path, column="duration=StopSignalDelay", where="trial_type=STOP")
    rows = pd.read_csv(path, sep="\t").query("trial_type == 'STOP'")
    assert data.groups[0][0] == {"subject": "sub-10159"}
    assert_allclose(only(data).stimulus, rows.StopSignalDelay)
    assert_array_equal(only(data).yes, rows.SubjectResponseButton.notna())


def test_opensesame(tmp_path):
    (tmp_path / "subject-3.csv").write_text(
        '"correct","count_logger","response","response_time","soa","subject_nr","time_logger"\n'
        '"undefined","0","space","412.5","50","3","9000"\n'
        '"undefined","1","None","2000.4","17","3","12000"\n'
    )
    data = read_trials(tmp_path, column="duration=soa", yes="space", blank="no")
    assert data.groups[0][0] == {"subject": "3"}
    assert_array_equal(only(data).time, [412.5, np.nan])


def test_gorilla(tmp_path):
    (tmp_path / "data_exp.csv").write_text(
        "Event Index,Participant Public ID,Participant Private ID,Trial Number,Zone Type,"
        "Reaction Time,Response,Correct,gap\n"
        "1,BLIND,51,BEGIN TASK,,,,,\n"
        "2,BLIND,51,1,fixation,250.1,,0,40\n"
        "3,BLIND,51,1,response_keyboard,612.3,Seen,1,40\n"
        "4,BLIND,51,2,response_keyboard,800,Nothing,0,10\n"
        "END OF FILE\n"
    )
    data = read_trials(tmp_path, where="Zone Type=response_keyboard", yes="seen")
    assert data.groups[0][0] == {"subject": "51"}
    assert_array_equal(only(data).time, [612.3, np.nan])


def test_a_lone_column_of_decimal_commas(tmp_path):
    (tmp_path / "times.csv").write_text("Reaction time (s)\n0,31\nNA\n0,4\n")
    data = read_numbers(tmp_path / "times.csv", "rt", ["reaction_time"])
    assert (only(data).tolist(), data.unit) == ([0.31, 0.4], "s")


@pytest.mark.parametrize(
    ("name", "column", "people"),
    [
        ("signed-levels/trials.csv", "level=phase", 3),
        ("tactile-speed/counts.csv", ["level=speed", "yes=faster", "no=slower"], 9),
        ("stop-signal/trials.csv.gz", [], 24),
        ("masked-faces/trials.csv", [], 20),
    ],
)
def test_real_people_raise_a_question_only_when_their_column_is_unknown(
    public_data, name, column, people
):
    table = pd.read_csv(public_data / name)
    subject = table.columns[0]
    assert len(read_trials(public_data / name, column=column).groups) == people
    last = table[table[subject] == table[subject].iloc[-1]]
    assert len(read_trials(last.drop(columns=subject), column=column).groups) == 1
    with pytest.raises(DataError, match="--column subject=xq"):
        read_trials(table.rename(columns={subject: "xq"}), column=column)
