"""The files that MATLAB, SPSS, R and others write, and tables without a header."""

import gzip
import json
import os
import pickle
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from numpy.testing import assert_array_equal
from scipy.io import savemat

from latentia.errors import DataError, LimitError
from latentia.tables import limits
from latentia.threshold.data.reading import read_trials
from latentia.tracking.data.reading import read_runs

TABLE = pd.DataFrame(
    {
        "duration": [0.1, 0.2, 0.4, 0.8, 1.6],
        "response": [0.0, 0, 1, 0, 1],
        "rt": [np.nan, np.nan, 0.5, np.nan, 0.7],
    }
)
VECTORS = {name: TABLE[name].to_numpy() for name in TABLE}
POSITIONS = {"column": {"duration": 1, "response": 2, "time": 3}}
NAMES = np.array(list(TABLE), dtype=object)


def struct_array(records):
    array = np.empty(len(records), dtype=[(key, object) for key in records[0]])
    for index, record in enumerate(records):
        array[index] = tuple([] if pd.isna(v) is True else v for v in record.values())
    return array


def assert_reads(source, subjects=(None,), **options):
    groups = read_trials(source, **options).groups
    assert [labels.get("subject") for labels, _ in groups] == list(subjects)
    for _, trials in groups:
        assert_array_equal(np.c_[trials.stimulus, trials.yes, trials.time], TABLE)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        (VECTORS, {}),
        (VECTORS | {"time": 0.3, "trial": 5, "rect": [0, 0, 800, 600], "gamma": np.eye(3)}, {}),
        ({"data": VECTORS, "params": {"duration": 1, "response": 1}}, {}),
        ({"exp": {"results": {k: v[:, None] for k, v in VECTORS.items()}}}, {}),
        ({"trial": struct_array(TABLE.to_dict("records"))}, {}),
        ({"m": TABLE.to_numpy(), "rect": [0, 0, 800, 600]}, POSITIONS),
        ({"m": TABLE.to_numpy().T}, POSITIONS),
        ({"m": TABLE.to_numpy(), "colNames": NAMES}, {}),
        ({"m": TABLE.to_numpy(), "gamma": np.eye(4)}, POSITIONS | {"sheet": "m"}),
        ({"c": np.vstack([NAMES, TABLE.to_numpy(object)])}, {}),
    ],
)
def test_matlab(path, variables, options):
    savemat(path, variables, appendmat=False, do_compression=True)
    assert_reads(path, **options)
    savemat(path, variables | {"subjectID": "007"}, appendmat=False)
    assert_reads(path, ["007"], **options)


def test_matlab_with_several_people_or_tables(path):
    def save(**variables):
        savemat(path, variables, appendmat=False)

    save(data=struct_array([VECTORS | {"subject": name} for name in "ab"]))
    assert_reads(path, "ab")
    save(data=struct_array([VECTORS, VECTORS]))
    with pytest.raises(DataError, match="subject=data_index"):
        read_trials(path)
    assert_reads(path, "12", column="subject=data_index")
    save(practice=VECTORS, main=VECTORS)
    with pytest.raises(DataError, match=r"'practice', 'main'.*--sheet"):
        read_trials(path)
    save(duration=[1, 2, 3], response=VECTORS["response"])
    with pytest.raises(DataError, match="another length"):
        read_trials(path)


def test_matlab_matrices_of_blocks_by_trials_and_rows_that_were_never_run(path):
    for turn in (np.array, np.transpose):
        savemat(path, {k: turn([v, v]) for k, v in VECTORS.items()}, appendmat=False)
        assert_reads(path, "12", column="subject=row_index")
    savemat(path, {"m": np.vstack([TABLE, np.zeros((9, 3))])}, appendmat=False)
    with pytest.raises(DataError, match=r"row 6.*9 closing rows of zeros"):
        read_trials(path, **POSITIONS)


SAVERS = {
    "sav": lambda table, path: pyreadstat.write_sav(table, path),
    "zsav": lambda table, path: pyreadstat.write_sav(table, path, compress=True),
    "parquet": lambda table, path: table.to_parquet(path),
    "rds": lambda table, path: rdata.write_rds(path, table),
    "rda": lambda table, path: rdata.write_rda(path, {"d": table, "x": 1}, compression="xz"),
    "mat": lambda table, path: savemat(path, table.to_dict("list"), do_compression=True),
}


@pytest.mark.parametrize("form", SAVERS)
def test_a_programs_own_format_and_its_limits(tmp_path, monkeypatch, form):
    path = tmp_path / f"data.{form}"
    SAVERS[form](TABLE.assign(subject="007").astype({"subject": object}), path)
    assert_reads(tmp_path, ["007"])
    for name, most in (("ROWS", 4), ("COLUMNS", 3), ("FILE_BYTES", 9)):
        with monkeypatch.context() as patch:
            patch.setattr(limits.Limit, "check", lowered(getattr(limits, name), most))
            with pytest.raises(LimitError):
                read_trials(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(DataError, match="damaged"):
        read_trials(path)


def lowered(limit, most, check=limits.Limit.check):
    return lambda self, *args: check(self._replace(most=most) if self is limit else self, *args)


def test_a_matlab_file_is_measured_before_it_is_unpacked(path, monkeypatch):
    savemat(path, {"x": np.zeros(10**5)}, appendmat=False, do_compression=True)
    monkeypatch.setattr(limits.Limit, "check", lowered(limits.UNPACKED_BYTES, 10**5))
    with pytest.raises(LimitError, match="once unpacked"):
        read_trials(path)


def test_spss_knows_its_own_missing_values(path):
    pyreadstat.write_sav(TABLE.fillna(-2).assign(response=1), path, missing_ranges={"rt": [-2]})
    assert_array_equal(read_trials(path).groups[0][1].time, TABLE.rt)


def test_an_absent_library_is_named(path, monkeypatch):
    SAVERS["sav"](TABLE, path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(DataError, match=r"SPSS.*latentia\[formats\]"):
        read_trials(path)


def test_a_folder_prefers_text_to_copies_and_analyses(tmp_path):
    for name in "ab":
        TABLE.to_csv(tmp_path / f"{name}.csv", index=False)
        SAVERS["mat"](TABLE, tmp_path / f"{name}.mat")
    SAVERS["rda"](TABLE, tmp_path / "analysis.RData")
    assert_reads(tmp_path, "ab")
    assert "analysis.RData" in " ".join(read_trials(tmp_path).notices)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "*** Header Start ***\r\nSubject: 1\r\n".encode("utf-16"), "E-Prime.*E-DataAid"),
        ("a.edat2", b"\xd0\xcf\x11\xe0", "E-Prime.*E-DataAid"),
        ("a.psydat", pickle.dumps(TABLE), "PsychoPy.*csv"),
        ("a.csv", gzip.compress(pickle.dumps(TABLE), mtime=0), "pickle.*to_csv"),
        ("a.log", b"1.5221 \tEXP \tCreated window\n", "PsychoPy log"),
        ("a.mat", b"MATLAB 7.3 MAT-file, Platform: GLNXA64", "-v7"),
        ("a.mat", b"# Created by Octave 8.4.0\n# name: x\n", "Octave.*-v7"),
        ("a.sqlite", b"SQLite format 3\0", "latentia export"),
        ("a.xls", b"<!DOCTYPE html><table>", "web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_trials(tmp_path / name)


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"sep": " ", "na_rep": "NaN"}])
@pytest.mark.parametrize("above", ["", "% Gap detection\n\n", "x{0}y{0}z\n"])
def test_columns_by_position(path, style, above):
    rows = TABLE.to_csv(index=False, header=False, **style)
    path.write_text(above.format(style.get("sep", ",")) + rows)
    assert_reads(path, **POSITIONS)


def test_rows_without_a_header_may_leave_off_their_last_cell(path):
    path.write_text(TABLE.to_csv(index=False, header=False).replace(",\n", "\n"))
    assert_reads(path, **POSITIONS)


def test_words_without_a_header_and_numbers_as_names(path):
    path.write_text("red,red\nblue,red\nred,blue\n")
    data = read_runs(path, ("outcome", "choice"), column=["outcome=1", "choice=2"], yes="red")
    assert data.groups[0][1].outcome.tolist() == [1, 0, 1]
    pd.DataFrame(TABLE.to_numpy()).to_csv(path, index=False)
    assert_reads(path, column={"duration": 0, "response": 1, "time": 2})


@pytest.mark.parametrize(
    ("under", "closing"),
    [
        ("Stimulus duration,Seen?,Reaction time\n", ""),
        ('Shown (s),Answer,Latency (s)\n"{""id"":""a""}","{""id"":""b""}",\n', ""),
        ("", "\nMean,0.4,0.6\nSD,0.5,0.1\nN,5,2\n"),
        ("", "Min,0,0\nAverage,1,1\nSpread,0,0\n"),
    ],
)
def test_rows_that_describe_or_sum_up(path, under, closing):
    header, _, rows = TABLE.to_csv(index=False).partition("\n")
    path.write_text(f"{header}\n{under}{rows}{closing}")
    assert_reads(path)


def test_a_person_called_max_is_no_summary(path):
    path.write_text(TABLE.assign(subject="Max").iloc[:, ::-1].to_csv(index=False) + "Mean,1,1,1")
    assert_reads(path, ["Max"])


def test_nested_json_keeps_its_tables_and_people_apart(path):
    trials = json.loads(TABLE.to_json(orient="records"))
    path.write_text(
        json.dumps([{"subject": s, "practice": trials[:2], "main": trials} for s in "ab"])
    )
    with pytest.raises(DataError, match="--sheet"):
        read_trials(path)
    assert_reads(path, "ab", sheet="main")
    path.write_text(f"{json.dumps(trials)}\n" * 2)
    with pytest.raises(DataError, match="subject=entry_index"):
        read_trials(path)
    path.write_text(json.dumps([t | {"x": [1, 2, 3], "y": [4, 5, 6]} for t in trials]))
    assert_reads(path)
    for orient in ("split", "index"):
        TABLE.to_json(path, orient=orient)
        assert_reads(path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only names that are text")
def test_a_name_that_is_not_text(tmp_path):
    for name in (b"caf\xe9.csv", b"zoe.csv"):
        (tmp_path / os.fsdecode(name)).write_text(TABLE.to_csv(index=False))
    assert_reads(tmp_path, [r"caf\xe9", "zoe"])
