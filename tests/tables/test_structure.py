"""People, runs and tasks are never merged unasked, and one person's blocks raise no question."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from latentia import threshold, tracking
from latentia.errors import DataError
from latentia.threshold.data.reading import read_trials
from latentia.tracking.data.reading import read_runs


def person(median, seed=0, trials=140):
    rng = np.random.default_rng(seed)
    duration = rng.permutation(np.resize(np.arange(1, 8), trials))
    return pd.DataFrame(
        {"duration": duration, "response": (duration > rng.normal(median, 1, trials)) * 1}
    )


def joined(name, labels, tables):
    parts = (table.assign(**{name: label}) for label, table in zip(labels, tables, strict=True))
    return pd.concat(parts, ignore_index=True)


def learner(outcome, restart=()):
    estimate, values = 0.5, []
    for index, seen in enumerate(outcome):
        estimate = 0.5 if index in restart else estimate
        values.append(estimate := estimate + 0.2 * (seen - estimate))
    return pd.DataFrame({"outcome": outcome, "estimate": values})


def sizes(data):
    return {tuple(labels.values()): trials.size for labels, trials in data.groups}


DIFFERENT = [person(2.5, 1), person(5.5, 2)]
ALIKE = [person(4, 1), person(4, 2)]
OUTCOMES = (np.random.default_rng(3).random(120) < np.repeat([0.9, 0.1, 0.85], 40)) * 1


@pytest.mark.parametrize(
    "name", ["NSub", "Name", "VP", "VPNr", "kdo", "被试", "code", "file", "run_id"]
)
@pytest.mark.parametrize("labels", [(1, 2), ("ann", "bo")])
@pytest.mark.parametrize(
    ("tables", "order"), [(DIFFERENT, None), (ALIKE, None), (DIFFERENT, "duration")]
)
def test_people_under_any_name_are_asked_about(name, labels, tables, order):
    table = joined(name, labels, tables)
    table = table.sort_values(order, kind="stable") if order else table
    with pytest.raises(DataError, match=f"--column subject={name}.*--merge {name}"):
        read_trials(table)
    assert list(sizes(read_trials(table, column={"subject": name})).values()) == [140, 140]


@pytest.mark.parametrize("option", [{"merge": "kdo"}, {"pool": True}, {"column": "subject="}])
def test_one_option_merges_them(option):
    table = joined("kdo", "ab", [t.assign(trial=range(140)) for t in DIFFERENT])
    assert sizes(read_trials(table.assign(age=np.repeat([21, 34], 140)), **option)) == {(): 280}


def test_people_who_return_or_share_a_rigs_default_name():
    table = joined("kdo", "abab", ALIKE * 2)
    with pytest.raises(DataError, match="subject=kdo"):
        read_trials(table)
    with pytest.raises(DataError, match="subject=VP"):
        read_trials(joined("VP", "ab", ALIKE).assign(participant="pilot"))


def test_sessions_whose_runs_share_a_number():
    table = learner(OUTCOMES).assign(run=1, sess_idx=np.repeat([0, 1], 60))
    with pytest.raises(DataError, match="session=sess_idx"):
        read_runs(table)


def test_the_products_own_simulations_raise_no_question():
    assert read_trials(
        threshold.simulate(trials=40, design="ladder").drop(columns="subject")
    ).groups
    assert read_runs(tracking.generate("schedule").assign(estimate=0.5)).groups


def test_by_and_where_settle_it_too():
    table = joined("kdo", "ab", DIFFERENT)
    assert sizes(read_trials(table, by="kdo")) == {("a",): 140, ("b",): 140}
    assert sizes(read_trials(table, where="kdo=a")) == {(): 140}


def test_people_in_counts_in_an_unnamed_column_or_named_once(tmp_path):
    table = joined("Name", "ab", DIFFERENT)
    counts = table.groupby(["Name", "duration"]).response.agg(yes="sum", trials="size")
    with pytest.raises(DataError, match="subject=kdo"):
        read_trials(counts.rename_axis(["kdo", "duration"]))
    with pytest.raises(DataError, match="subject=Name"):
        read_trials(table.assign(Name=table.Name.mask(table.Name.duplicated())))
    table.set_index("Name").rename_axis(None).to_csv(path := tmp_path / "lab.csv")
    with pytest.raises(DataError, match="subject=1"):
        read_trials(path)
    assert sizes(read_trials(path, column="subject=1")) == {("a",): 140, ("b",): 140}


@pytest.mark.parametrize(
    "name", ["block", "Blocknummer", "blocks.thisN", "condition", "session_idx", "true_threshold"]
)
def test_one_persons_blocks_and_conditions_are_not(name):
    assert sizes(read_trials(joined(name, (1, 2), DIFFERENT))) == {(): 280}


def test_nor_are_other_columns_of_one_person():
    table = joined("Teil", (1, 2), ALIKE).assign(trial=range(280))
    rng = np.random.default_rng(0)
    table = table.assign(
        rank=table.duration + 10,
        pressed=table.response.map({0: "f", 1: "j"}),
        sure=np.clip(table.response * 2 + rng.integers(1, 3, 280), 1, 4),
        where=rng.integers(1, 5, 280),
        jitter=np.repeat([0.25, 0.5], 140),
        comment=["sneezed"] + [""] * 200 + ["tired"] + [""] * 78,
    )
    assert sizes(read_trials(table)) == {(): 280}
    ordered = table.drop(columns="trial").sort_values(["duration", "Teil"])
    assert sizes(read_trials(ordered)) == {(): 280}
    assert len(read_trials([joined("Teil", (1, 2), ALIKE)] * 2).groups) == 2


def test_a_session_under_way_is_not_stopped_on_suspicion():
    assert sizes(read_trials(joined("kdo", "ab", DIFFERENT), allow_empty=True)) == {(): 280}


@pytest.mark.parametrize("name", ["session_idx", "SeqNr", "kdo", "block"])
def test_runs_under_any_name_are_asked_about(name):
    table = learner(OUTCOMES, restart=(40, 80)).assign(**{name: np.repeat([0, 1, 2], 40)})
    with pytest.raises(DataError, match=f"--column (run|session)={name}.*--merge {name}"):
        read_runs(table)
    assert read_runs(table, column={"run": name}).groups[0][1].bounds.tolist() == [0, 40, 80, 120]
    for option in ({"merge": name}, {"column": "run="}):
        assert read_runs(table, **option).groups[0][1].bounds.tolist() == [0, 120]


@pytest.mark.parametrize("name", ["block", "condition", "true_state"])
def test_blocks_of_one_unbroken_run_are_not(name):
    table = learner(OUTCOMES).assign(**{name: np.repeat([0, 1, 2], 40)})
    assert read_runs(table).groups[0][1].bounds.tolist() == [0, 120]


def test_files_joined_end_to_end(tmp_path):
    path = tmp_path / "all.csv"
    first, second = (table.assign(subject=s) for table, s in zip(DIFFERENT, "ab", strict=True))
    second = second.assign(duration=second.duration * 1000, note="x").iloc[:, ::-1]
    path.write_text(
        f"Pilot study\n{first.rename(columns={'duration': 'duration (s)'}).to_csv(index=False)}"
        f"\ufeffPilot study\n{second.rename(columns={'duration': 'dur_ms'}).to_csv(index=False)}",
        encoding="utf-8",
    )
    for (_, trials), table in zip(read_trials(path).groups, DIFFERENT, strict=True):
        assert_allclose(np.c_[trials.stimulus, trials.yes], table)

    path.write_text("".join(table.to_csv(index=False) for table in DIFFERENT))
    with pytest.raises(DataError, match=r"above row 143.*subject=joined_file"):
        read_trials(path)
    assert sizes(read_trials(path, column="subject=joined_file")) == {("1",): 140, ("2",): 140}
    path.write_text("".join(table.to_csv(index=False) for table in ALIKE))
    assert sizes(read_trials(path)) == {(): 280}
    path.write_text(first.to_csv(index=False) * 2)
    with pytest.raises(DataError, match="count twice"):
        read_trials(path)


def test_runs_joined_end_to_end(tmp_path):
    path = tmp_path / "all.csv"
    path.write_text("".join(learner(run).to_csv(index=False) for run in np.split(OUTCOMES, 3)))
    with pytest.raises(DataError, match="run=joined_file"):
        read_runs(path)
    assert len(read_runs(path, column="run=joined_file").groups[0][1].labels) == 3


def test_bids_entities_are_columns_and_tasks_stay_apart(tmp_path):
    folder = tmp_path / "sub-01/ses-1/beh"
    folder.mkdir(parents=True)
    for task, table in zip(("easy", "hard"), DIFFERENT, strict=True):
        for run in (1, 2):
            path = folder / f"sub-01_ses-1_task-{task}_run-{run}_events.tsv"
            table.rename(columns={"duration": "soa"}).to_csv(path, sep="\t", index=False)
        (tmp_path / f"task-{task}_events.json").write_text(json.dumps({"soa": {"Units": "msec"}}))

    def read(**options):
        return read_trials(tmp_path, column="duration=soa", **options)

    assert sizes(read()) == {("sub-01", "easy"): 280, ("sub-01", "hard"): 280}
    assert (read().unit, read().settings["by"]) == ("ms", ["task"])
    assert sizes(read(merge="task")) == {("sub-01",): 560}
    (folder / "sub-01_ses-1_task-other_events.tsv").write_text("onset\tresponse\n1\t1\n")
    assert sizes(read(where="task=hard", by="run")) == {("sub-01", "1"): 140, ("sub-01", "2"): 140}


@pytest.mark.parametrize("labels", [("01", "1"), ("2", "2.0"), ("P01", "p1"), ("s-3", "S03")])
def test_labels_that_differ_only_in_spelling(labels):
    table = joined("subject", labels, DIFFERENT)
    with pytest.raises(DataError, match=r"row 141, column 'subject'.*--labels merge"):
        read_trials(table)
    assert len(read_trials(table, labels="keep").groups) == 2
    merged = read_trials(table, labels="merge", where={"subject": labels[1]})
    assert sizes(merged) == {labels[:1]: 280}


@pytest.mark.parametrize("labels", [("10", "1"), ("1.5", "15"), ("1" * 20, "1" * 19 + "2")])
def test_labels_that_really_differ(labels):
    assert len(read_trials(joined("subject", labels, DIFFERENT)).groups) == 2


def test_one_odd_file_does_not_stop_a_study(tmp_path):
    files = {
        "a.csv": "duration,key.keys,key.rt\n1,None,\n2,space,0.5\n",
        "b.csv": "duration,key.keys\n1,None\n2,None\n",
        "c.csv": "",
        "d.csv": "key.rt\n",
        "d.psydat": "",
        "people.csv": "name,age,sex,hand\na,20,f,l\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    keys = {"column": ["response=key.keys", "time=key.rt"], "yes": "space", "blank": "no"}
    for options in (keys, {"column": "time=key.rt"}):
        data = read_trials(tmp_path / "*", **options)
        assert [trials.yes.tolist() for _, trials in data.groups] == [[0, 1], [0, 0]]
        assert all(name in " ".join(data.notices) for name in files)
    with pytest.raises(DataError, match=r"no column 'key\.rt'"):
        read_trials(tmp_path / "b.csv", **keys)
    (tmp_path / "e.csv").write_text("Dauer,Taste,RZ\n1,space,0.4\n")
    with pytest.raises(DataError, match=r"e\.csv has no"):
        read_trials(tmp_path, **keys)


def test_unnamed_columns_that_hold_data(tmp_path):
    path = tmp_path / "summary.csv"
    path.write_text("level,n,r_mean,r_raw,,,,order\n1,4,0.25,0,0,0,1,0\n2,4,0.75,0,1,1,1,1\n")
    with pytest.raises(DataError, match="--column proportion=r_mean"):
        read_trials(path, column="response=r_raw")
    data = read_trials(path, column="proportion=r_mean")
    assert data.groups[0][1].yes.tolist() == [1, 3]
    assert any("columns 5, 6, 7" in notice for notice in data.notices)
    path.write_text("duration,seen,,\n1,no,no,yes\n2,yes,no,yes\n")
    for source in (path, pd.read_csv(path)):
        with pytest.raises(DataError, match="row of its own"):
            read_trials(source)
