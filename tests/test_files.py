import os

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia.errors import OutputError
from latentia.files import csv_text, protect_inputs, write_output, write_whole


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(tmp_path, monkeypatch):
    path = write_whole(tmp_path / "new" / "result.csv", "old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OutputError, match="No space"):
        write_whole(path, "new")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_an_input_is_recognised_under_another_name(tmp_path):
    source = write_whole(tmp_path / "trials.csv", "data")
    (tmp_path / "alias.html").hardlink_to(source)
    with pytest.raises(OutputError, match="is an input"):
        protect_inputs(tmp_path / "alias.html", [source])


@pytest.mark.parametrize(
    ("cell", "written"),
    [("=1+1", "'=1+1"), ("@a", "'@a"), ("-2+3", "'-2+3"), (" +x", "' +x"), ("-0.5", "-0.5")],
)
def test_text_that_a_spreadsheet_would_evaluate_stays_text(cell, written):
    assert csv_text(pd.DataFrame({cell: [cell]})) == f"{written}\n{written}\n"


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_numbers_keep_full_precision(values):
    _, *cells = csv_text(pd.DataFrame({"value": values})).split()
    assert list(map(float, cells)) == values


def test_a_report_of_the_first_release_may_be_replaced(tmp_path):
    old = "<p>Made by Latentia 0.1.0: <code>threshold fit</code>.\n</p>\n</footer>\n</html>"
    path = write_whole(tmp_path / "report.html", old)
    with pytest.raises(OutputError, match="exists"):
        write_output(path, "new", "table")
    assert write_output(path, "caf\udce9", "report").read_text() == r"caf\udce9"
