"""One table, saved in the ways that labs save it, reads as the values that went in."""

import csv
import gzip
import io
import json
import zipfile
from html import escape

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from latentia.errors import DataError
from latentia.threshold.data.reading import read_trials

HEADER = ["subject", "duration", "response", "time"]
ROWS = [["007", 0.5, 0, None], ["007", 1.25, 1, 1.502], ["Zoë", 2.5, 1, 2.1], ["NA", 0, 0, None]]

SUBJECTS = ["007", "7", "NA", "None", "Zoë", "Müller, K", "a;b", '"q"', "=1+1", "<script>", "1.0"]
NAMES = [
    ["subject", "Participant", " subject_id "],
    ["duration", "DURATION ", "Stimulus Duration", "stimDuration"],
    ["response", "Resp", "Seen?", "Response (0/1)"],
    ["time", "RT", "reaction_time", "Response Time"],
]
ANSWERS = [("0", "1"), ("no", "yes"), ("N", " Y "), ("FALSE", "TRUE"), ("0.0", "1.0")]
NO_TIME = ["", "NA", "n/a", "None", "null", "NULL", "NaN", "0", "-1", "-999", "[]", "#N/A"]

measures = st.integers(1, 99_999).map(lambda whole: whole / 10_000)
tables = st.lists(
    st.tuples(st.sampled_from(SUBJECTS), measures, st.none() | measures), min_size=1, max_size=12
).map(lambda rows: ROWS[:2] + [[s, d, int(bool(t)), t] for s, d, t in rows])


def assert_reads_as(source, rows, **options):
    groups = read_trials(source, labels="keep", **options).groups
    subjects = list(dict.fromkeys(row[0] for row in rows))
    assert [labels["subject"] for labels, _ in groups] == subjects
    for subject, (_, trials) in zip(subjects, groups, strict=True):
        expected = np.array([row[1:] for row in rows if row[0] == subject], dtype=float)
        assert_array_equal(np.c_[trials.stimulus, trials.yes, trials.time], expected)


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def ods(rows):
    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        if isinstance(value, str):
            kind, content = '"string"', f"<text:p>{escape(value)}</text:p>"
        else:
            kind, content = f'"float" office:value="{value}"', ""
        return f"<table:table-cell office:value-type={kind}>{content}</table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in rows)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{body}</table:table>')
    return stream.getvalue()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("forms") / "data"


@settings(max_examples=200)
@given(tables, st.data())
def test_text_in_any_style(path, rows, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    mark, answers, no_time = pick(".", ","), pick(*ANSWERS), pick(*NO_TIME)
    wrap = pick("{}", " {} ") if mark == "," else pick("{}", "[{}, 9.9]", "['{}']")

    def number(value):
        return wrap.format(str(value).replace(".", mark))

    cells = [[pick(*names) for names in NAMES]] + [
        [subject, number(duration), answers[yes], number(time) if yes else no_time]
        for subject, duration, yes, time in rows
    ]
    order = data.draw(st.permutations(range(4)))
    cells = [[row[i] for i in order] for row in cells]
    cells = pick(
        cells,
        [[*row, ""] for row in cells],
        [["", *row, "notes"] for row in cells],
        [[str(number or ""), *row] for number, row in enumerate(cells)],
        [cells[0], *([str(number), *row] for number, row in enumerate(cells[1:], 1))],
    )
    cells.insert(2, pick([], ["", "", ""], [" "]))
    titles = pick([], [["Duration and response data"], []], [["Subject", "all"], ["Date", "x"]])
    csv.writer(
        text := io.StringIO(),
        delimiter=pick(",", ";", "\t"),
        lineterminator=pick("\n", "\r\n", "\r"),
        quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
    ).writerows(titles + cells)
    content = text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    path.write_bytes(pick(bytes, gzip.compress)(content))
    assert_reads_as(path, rows)


def records(rows):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


SAVERS = {
    "xlsx": lambda rows: xlsx(notes=[["Pilot"]], empty=[], data=[["Title"], [], HEADER, *rows]),
    "ods": lambda rows: ods([HEADER, *rows]),
    "json": lambda rows: json.dumps([{"stimulus": "Hi"}, *records(rows)], indent=1).encode(),
    "json lines": lambda rows: "\n".join(map(json.dumps, records(rows))).encode("utf-8-sig"),
    "json arrays": lambda rows: "\n".join(json.dumps([r]) for r in records(rows)).encode("utf-16"),
    "json wrapped": lambda rows: json.dumps({"version": 1, "data": records(rows)}).encode(),
    "json rows": lambda rows: json.dumps([HEADER, *rows]).encode(),
    "json columns": lambda rows: pd.DataFrame(rows, columns=HEADER).to_json().encode(),
}


@pytest.mark.parametrize("form", SAVERS)
@settings(max_examples=10)
@given(rows=tables)
def test_workbooks_and_json(path, form, rows):
    path.write_bytes(SAVERS[form](rows))
    assert_reads_as(path, rows)


@given(tables)
def test_dataframes_of_any_dtype(rows):
    frame = pd.DataFrame(rows, columns=HEADER).astype({"time": float})
    before = frame.copy()
    for form in (
        frame,
        frame.convert_dtypes(),
        frame.astype(object),
        frame.astype({"subject": "category", "response": bool, "duration": np.float32}),
        frame.set_index("subject"),
    ):
        assert_reads_as(form, rows)
    pd.testing.assert_frame_equal(frame, before)


def test_spaces_as_r_writes_them(path):
    path.write_text(
        '"subject" "duration" "response" "time"\n"1" "007" 0.5 0 NA\n"2" "007"  1.25 1 1.502\n'
    )
    assert_reads_as(path, ROWS[:2])


@settings(max_examples=100)
@given(st.text("aëüµ–°\x1b#", min_size=1), st.sampled_from(["utf-8", "utf-16", "cp1252"]))
def test_the_encoding_is_found_however_odd_the_text(path, note, encoding):
    lines = f"subject,duration,response,note\nZoë,1,1,{note}\n" + "Zoë,2,0,\n" * len(note)
    path.write_bytes(lines.encode(encoding))
    assert read_trials(path).groups[0][0] == {"subject": "Zoë"}


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVERS["xlsx"](ROWS))))
    assert_reads_as("-", ROWS)


def test_choice_of_sheet(path):
    path.write_bytes(xlsx(Ann=[HEADER, *ROWS[:2]], Bo=[HEADER, *ROWS[2:]]))
    with pytest.raises(DataError, match=r"'Ann', 'Bo'.*--sheet"):
        read_trials(path)
    with pytest.raises(DataError, match="no sheet 'Cy'"):
        read_trials(path, sheet="Cy")
    assert_reads_as(path, ROWS[2:], sheet="bo")
    assert_reads_as(path, ROWS[:2], sheet=1)
    named = read_trials(path, sheet="all", column="subject=")
    assert [labels["subject"] for labels, _ in named.groups] == ["Ann", "Bo"]


def test_merged_cells_and_errors_in_a_sheet(path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in ([], [], HEADER, ROWS[0], [None, *ROWS[1][1:]], ROWS[2]):
        sheet.append([None, *row])
    sheet.merge_cells("B4:B5")
    sheet["E4"] = "#N/A"
    book.save(path)
    assert_reads_as(path, ROWS[:3])
    sheet["C6"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(DataError, match="row 6, column 'duration': '#DIV/0!'"):
        read_trials(path)


def test_rows_that_are_not_trials_are_left_out_and_counted(path):
    path.write_text(
        "subject,duration,response,time\n,s,,s\n007,,1,9\n007,0.5,0,\n"
        "subject,duration,response,time\n007,1.25,1,1.502\nTotal,1.75,1,1.502\n"
    )
    assert_reads_as(path, ROWS[:2])
    data = read_trials(path)
    account = " ".join(data.notices)
    assert data.unit == "s"
    for said in ("1 row with no duration (row 3)", "1 repeated header", "row 7", "row 2"):
        assert said in account


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1,250", "0,5"], None, [1.25, 0.5]),
        (["1,250", "2,000.5"], None, [1250, 2000.5]),
        (["1.250", "2.000,5"], None, [1250, 2000.5]),
        (["1 250,5", "1e3"], None, [1250.5, 1000]),
        (["1.250", "2.500"], None, [1.25, 2.5]),
        (["1,250", "900"], "point", [1250, 900]),
        (["1,250", "2,500"], "comma", [1.25, 2.5]),
        (["1.250", "900", "850"], "comma", [1250, 900, 850]),
        (["1,250", "900"], None, None),
        (["1.250", "900", "850"], None, None),
    ],
)
def test_decimal_marks(path, cells, decimal, expected):
    path.write_text("duration;response\n" + "".join(f"{cell};1\n" for cell in cells))
    if expected is None:
        with pytest.raises(DataError, match=r"row 2, column 'duration'.*--decimal"):
            read_trials(path)
    else:
        assert read_trials(path, decimal=decimal).groups[0][1].stimulus.tolist() == expected


def test_one_file_a_person(tmp_path):
    (tmp_path / "p10.csv").write_text("duration,response\n1,1\n")
    (tmp_path / "p2.TSV").write_text("Response\tDuration\nno\t2\n")
    (tmp_path / "007.csv.gz").write_bytes(gzip.compress(b"duration;response\n3;y\n"))
    for other in ("README.txt", "~$p2.xlsx", ".p2.csv", "report.html"):
        (tmp_path / other).write_text("not data")
    for source in (tmp_path, [tmp_path / "0*", tmp_path / "p*", tmp_path / "p2.TSV"]):
        data = read_trials(source)
        found = [(labels["subject"], t.stimulus[0], t.yes[0]) for labels, t in data.groups]
        assert found == [("007", 3, 1), ("p2", 2, 0), ("p10", 1, 1)]
        assert len(data.sources) == 3


def test_files_of_one_name_stay_apart(tmp_path):
    for person in ("ann", "bo"):
        (tmp_path / person).mkdir()
        (tmp_path / person / "data.csv").write_text("duration,response\n1,1\n")
    assert len(read_trials(tmp_path).groups) == 2


def test_bids_folder(tmp_path):
    (tmp_path / "dataset_description.json").write_text("{}")
    (tmp_path / "participants.tsv").write_text("participant_id\nsub-01\n")
    for session in ("1", "2"):
        folder = tmp_path / "sub-01" / f"ses-{session}" / "beh"
        folder.mkdir(parents=True)
        (folder / f"sub-01_ses-{session}_task-x_beh.tsv").write_text("duration\trt\n1\tn/a\n2\t1\n")
    assert [labels for labels, _ in read_trials(tmp_path, by="session").groups] == [
        {"subject": "sub-01", "session": "ses-1"},
        {"subject": "sub-01", "session": "ses-2"},
    ]


def test_a_copied_file_is_not_counted_twice(tmp_path):
    rows = [["a", number, number % 2, None] for number in range(30)]
    (tmp_path / "a.json").write_bytes(SAVERS["json"](rows))
    (tmp_path / "a.xlsx").write_bytes(SAVERS["xlsx"](rows))
    with pytest.raises(DataError, match="count twice"):
        read_trials(tmp_path)
