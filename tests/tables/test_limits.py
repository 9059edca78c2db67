"""Input beyond the real limits is refused quickly, in a process with little memory."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from latentia.errors import LimitError
from latentia.tables import limits
from latentia.threshold.data.reading import read_trials
from latentia.tracking.data.reading import read_runs

CAPPED = """
import resource, sys
from latentia.errors import LimitError
from latentia.threshold.data.reading import read_trials

resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_DATA, (450_000_000, 450_000_000))
for path in sys.argv[1:]:
    try:
        read_trials(path)
    except LimitError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_oversized_files_under_a_cap_on_memory_and_time(tmp_path, monkeypatch):
    header, megabyte = b"duration,response\n", b"0" * 10**6
    with (tmp_path / "bytes").open("wb") as sparse:
        sparse.truncate(limits.FILE_BYTES.most + 1)
    (tmp_path / "bytes once unpacked").write_bytes(gzip.compress(megabyte) * 5000)
    (tmp_path / "rows").write_bytes(header + b"1,1\n" * (limits.ROWS.most + 1000))
    (tmp_path / "columns").write_bytes(b"x," * limits.COLUMNS.most + header)
    (tmp_path / "bytes in a line").write_bytes(header + b"," * (limits.LINE_BYTES.most + 1))
    people = b"".join(b"%d,1,1\n" % number for number in range(limits.GROUPS.most + 1))
    (tmp_path / "groups").write_bytes(b"subject," + header + people)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "duration", "stray"
    book.save(tmp_path / "cells in a sheet")

    paths = sorted(tmp_path.iterdir())
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    child = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    for path, message in zip(paths, child.stdout.splitlines(), strict=True):
        assert f"000 {path.name}." in message


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.UNPACKED_BYTES._replace(most=1000))
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 1001)
    with pytest.raises(LimitError, match="once unpacked"):
        read_trials(tmp_path / "big.xlsx")


def test_an_ods_file_counts_its_repeated_cells(tmp_path):
    with zipfile.ZipFile(tmp_path / "far.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            '<table:table><table:table-row table:number-rows-repeated="1000000">'
            '<table:table-cell table:number-columns-repeated="99" office:value-type="float"/>',
        )
    with pytest.raises(LimitError, match="cells in a sheet"):
        read_trials(tmp_path / "far.ods")


def test_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILES", limits.FILES._replace(most=2))
    for name in "abc":
        (tmp_path / f"{name}.csv").touch()
    with pytest.raises(LimitError, match="2 files"):
        read_trials(tmp_path)


def test_a_run_is_not_repeated_without_end():
    frame = pd.DataFrame({"trial": np.arange(9000), "outcome": 1, "estimate": 0.5})
    with pytest.raises(LimitError, match="--by"):
        read_runs(frame, by="trial")
