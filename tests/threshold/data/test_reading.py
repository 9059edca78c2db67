import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from latentia.errors import DataError
from latentia.files import csv_text
from latentia.threshold.data.reading import read_trials

PEOPLE = "Subj,Sess,cond,duration,response\n007,1,a,1,0\n007,2,b,2,1\n7,1,b,3,1\n7,1,,4,0\n"


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def trials_of(text, **options):
    ((_, trials),) = read_trials(frame(text), **options).groups
    return trials


def test_times_on_yes_and_no():
    trials = trials_of("duration,response,rt\n0,0,0\n1,0,timeout\n1,0,2\n1,1,\n1,1,0\n1,1,-0.2\n")
    assert trials.stimulus[0] == 0
    assert_array_equal(trials.yes, [0, 0, 0, 1, 1, 1])
    assert_array_equal(trials.time, [*[np.nan] * 5, -0.2])


def test_a_time_implies_a_yes():
    assert_array_equal(trials_of("duration,rt\n1,NA\n1,0\n1,-1\n1,0.4\n").yes, [0, 0, 0, 1])


@pytest.mark.parametrize(("blank", "expected"), [("no", [1, 0, 1, 0, 0]), ("skip", [1, 0, 1])])
def test_yes_and_blank(blank, expected):
    text = "duration,response\n1,\"['7', '9']\"\n1,\"['9', '7']\"\n1,7.0\n1,None\n1,[]\n"
    assert_array_equal(trials_of(text, yes=7, blank=blank).yes, expected)


def test_counts_and_percentages():
    trials = trials_of("duration,yes,trials\n0,2,84\n1,0,0\n2,66.7%,12\n")
    assert (trials.yes.tolist(), trials.count.tolist()) == ([2, 8], [84, 12])
    assert trials_of("duration,yes (%),n\n1,25,12\n").yes.tolist() == [3]
    for text in (
        "duration,yes,no\n1,3,9\n2,0,0\n3,12,0",
        "duration,proportion,n\n1,0.25,12\n3,1,12",
        "duration,% correct,n\n1,25,12\n3,100,12",
    ):
        trials = trials_of(text)
        assert (trials.yes.tolist(), trials.count.tolist()) == ([3, 12], [12, 12])


def test_labels_that_only_look_different_and_a_row_identifier():
    spaced = "subject,duration,response\nAnn Lee,1,1\nAnn\xa0Lee ,2,0\nAnn  Lee\0,3,1"
    numbered = pd.DataFrame({"id": range(12), "duration": 1, "response": 1})
    assert trials_of(spaced).size == 3
    assert [(labels, t.size) for labels, t in read_trials(numbered).groups] == [({}, 12)]


@pytest.mark.parametrize(
    ("text", "options", "expected", "unit"),
    [
        ("duration,response,rt,window\n5,1,9,20", {}, [5, 9, 20], ""),
        ("duration,response,rt,window\n5,1,9,", {}, [5, 9, np.inf], ""),
        ("duration (s),response,RT (ms),window\n0.5,1,900,2000", {}, [0.5, 0.9, 2], "s"),
        ("duration_ms,response,rt [s],window (ms)\n500,1,0.9,2000", {}, [500, 900, 2000], "ms"),
        ("duration,response,rtMs,window (s)\n500,1,900,2", {}, [500, 900, 2000], "ms"),
        ("duration,response,rt,window\n30,1,0.9,2", {"frames": 60}, [0.5, 0.9, 2], "s"),
        ("frames,response,RT (ms),window\n30,1,900,2000", {"frames": 60}, [500, 900, 2000], "ms"),
        (
            "duration,response,rt,window\n0.5,1,900,2000",
            {"duration_unit": "s", "time_unit": "ms"},
            [0.5, 0.9, 2],
            "s",
        ),
    ],
)
def test_units(text, options, expected, unit):
    data = read_trials(frame(text), **options)
    trials = data.groups[0][1]
    assert_allclose(np.r_[trials.stimulus, trials.time, trials.window], expected)
    assert data.unit == unit


def test_units_across_files():
    ms, s, bare = (frame(f"duration{unit},response\n2,1") for unit in ("_ms", " (s)", ""))
    assert [trials.stimulus[0] for _, trials in read_trials([ms, s]).groups] == [2, 2000]
    with pytest.raises(DataError, match="--duration-unit ms"):
        read_trials([ms, bare])
    with pytest.raises(DataError, match="disagrees"):
        read_trials(ms, duration_unit="s")


def test_only_whole_names_match_and_unused_columns_do_not_matter():
    trials = trials_of("duration,mask_duration,response,correct,key.rt,x,x\n1,9,0,1,5,1,2\n")
    assert (trials.stimulus[0], trials.yes[0], trials.timed[0]) == (1, 0, False)
    assert trials_of("duration,time,response\n1,2,1", column={"duration": "time"}).stimulus == [2]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {("007",): [1, 2], ("7",): [3, 4]}),
        ({"pool": True}, {(): [1, 2, 3, 4]}),
        ({"by": "Subj"}, {("007",): [1, 2], ("7",): [3, 4]}),
        ({"by": "session"}, {("007", "1"): [1], ("007", "2"): [2], ("7", "1"): [3, 4]}),
        ({"by": ["cond"], "pool": True}, {("a",): [1], ("b",): [2, 3], ("",): [4]}),
        ({"where": "subject=7"}, {("7",): [3, 4]}),
        ({"where": ["cond!=", "duration>=2"]}, {("007",): [2], ("7",): [3]}),
        ({"where": "COND = A,c"}, {("007",): [1]}),
        ({"where": {"duration": [1, 4.0]}}, {("007",): [1], ("7",): [4]}),
    ],
)
def test_groups(options, expected):
    groups = read_trials(frame(PEOPLE), labels="keep", **options).groups
    assert {tuple(labels.values()): t.stimulus.tolist() for labels, t in groups} == expected


def test_a_column_named_like_a_result_is_renamed():
    data = read_trials(frame("method,duration,response\nladder,1,1"), by="method")
    assert data.groups[0][0] == {"by_method": "ladder"}


def test_trial_numbers_give_the_order():
    shuffled = "session,trial,duration,response\n10,1,3,0\n2,2,2,0\n2,1,1,1\n"
    in_blocks = "block,trial,duration,response\n1,1,1,0\n1,2,2,0\n2,1,3,1\n"
    assert trials_of(shuffled).stimulus.tolist() == [1, 2, 3]
    assert trials_of(in_blocks).stimulus.tolist() == [1, 2, 3]


def test_a_session_under_way():
    assert trials_of("subject,trial,duration,response,time\n", allow_empty=True).size == 0
    assert trials_of("duration,response\n1,j", allow_empty=True, yes="f").yes == [0]
    assert trials_of("duration,time\n1,2", allow_empty=True).yes == [1]


def test_formulas_and_markup_stay_text(tmp_path, run):
    names = ["=1+1", "<script>alert(1)</script>"]
    rows = [(name, d, 2 * d, 10) for name in names for d in range(6)]
    table = pd.DataFrame(rows, columns=["subject", "duration", "yes", "trials"])
    (tmp_path / "in.csv").write_text(csv_text(table))
    assert [labels["subject"] for labels, _ in read_trials(tmp_path / "in.csv").groups] == names
    report = tmp_path / "report.html"
    finished = run("threshold", "fit", tmp_path / "in.csv", "--format", "csv", "--report", report)
    assert set(finished.table().subject) == {"'=1+1", names[1]}
    assert "<script>alert" not in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("endless", ["inf", "Inf", "infinity", "∞", "+∞"])
def test_a_stimulus_that_stays_on(endless):
    rows = f"{endless},1,400\n" * 3 + "50,1,380\n100,0,"
    trials = trials_of(f"duration,response,RT (ms)\n{rows}")
    assert trials.stimulus.tolist() == [np.inf] * 3 + [50, 100]
    with pytest.raises(DataError, match="--duration-unit"):
        trials_of(f"duration,response,RT (ms)\n{rows.replace('50,', '0.05,')}")


@pytest.mark.parametrize(
    ("header", "options", "name", "unit"),
    [
        ("level", {}, "level", ""),
        ("Contrast (log units)", {}, "Contrast", "log units"),
        ("intensity_db", {}, "intensity", "dB"),
        ("Coherence %", {}, "Coherence", "%"),
        ("tiltDeg", {}, "tilt", "deg"),
        ("speed cm/s", {"column": "level=speed"}, "speed", "cm/s"),
        ("SOA [ms]", {"column": "level=soa", "time_unit": "s"}, "SOA", "ms"),
    ],
)
def test_levels(header, options, name, unit):
    data = read_trials(frame(f"{header},Correct,rt\n-150,0,1\n0.5,1,2"), **options)
    trials = data.groups[0][1]
    assert (trials.stimulus.tolist(), trials.timed.any()) == ([-150, 0.5], False)
    assert (data.columns, data.unit) == ({"level": name, "response": "Correct"}, unit)
    assert any("times are ignored" in notice for notice in data.notices)


def test_a_duration_comes_before_a_level():
    counts = "level,duration,yes,trials\n-3,2,1,4"
    assert trials_of(counts).stimulus == [2]
    assert trials_of(counts, column="level=level").stimulus == [-3]


def test_a_named_person_may_count_trials_afresh_but_not_copy_them():
    block = pd.DataFrame({"subject": "a", "trial": range(8), "duration": range(8), "response": 1})
    again = block.assign(duration=block.duration + 8)
    assert read_trials(pd.concat([block, again])).groups[0][1].stimulus.tolist() == [*range(16)]
    for copied in (block, block[-1:]):
        with pytest.raises(DataError, match="repeats the trial number"):
            read_trials(pd.concat([block, copied]))
