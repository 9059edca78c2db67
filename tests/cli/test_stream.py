"""`threshold next --stream`, and the rigs' clients, as separate processes."""

import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from latentia import threshold

RIGS = Path(__file__).parents[2] / "examples" / "rigs"
PROGRAM = Path(sys.executable).with_name("latentia")
DURATIONS = "--shortest", 0.1, "--longest", 8, "--seed", 3


@pytest.fixture
def stream(run, monkeypatch):
    def replies(typed, *words):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed)))
        return run("threshold", "next", "--stream", *words)

    return replies


def test_replies_are_the_designs_and_a_restart_resumes(stream, tmp_path):
    path, design = tmp_path / "trials.csv", threshold.Design(0.1, 8, seed=3)
    wanted = [design.next_duration()]
    for trial in (1.5, True, 2.25), (0.7, False), (1.1, True):
        design.record(*trial)
        wanted.append(design.next_duration())
    first = stream(b"\xef\xbb\xbf1.5 1 2.25\r\n0.7 0 0\n", path, *DURATIONS)
    second = stream(b"1.1 yes None\n", path, *DURATIONS)
    assert list(map(float, (first.out + second.out).split())) == [*wanted[:3], *wanted[2:]]
    assert path.read_text() == "duration,response,time\n1.5,1,2.25\n0.7,0,\n1.1,1,\n"


def test_a_bad_line_is_answered_and_not_saved(stream, tmp_path):
    bad = [b"", b"1.5", b"1.5 maybe", b"-1 1", b"nan 1", b"\xff\xfe 1", b"1 1 2 3"]
    finished = stream(b"\n".join([*bad, b"1 0\n"]), path := tmp_path / "t.csv", *DURATIONS)
    replies = finished.out.splitlines()
    assert [reply.startswith("error: ") for reply in replies] == [False, *[True] * len(bad), False]
    assert len(pd.read_csv(path)) == 1 and finished.status == 0


def test_a_file_of_other_columns_is_left_alone(stream, tmp_path):
    (path := tmp_path / "t.csv").write_text("subject,duration,response\n1,2,1\n")
    assert stream(b"1 1\n", path, *DURATIONS).status == 2
    assert path.read_text() == "subject,duration,response\n1,2,1\n"


def test_a_finished_design_answers_done(stream, tmp_path):
    staircase = "--lowest", 0, "--highest", 9, "--step", 1, "--down", 1, "--reversals", 2
    finished = stream(b"9 1\n8 0\n9 1\n", tmp_path / "t.csv", *staircase)
    assert finished.out.split() == ["9.0", "8.0", "9.0", "done"]


def test_the_python_client_needs_only_the_standard_library(tmp_path):
    script = f"""
import sys
sys.path.append({str(RIGS)!r})
from latentia_client import Client

options = "--lowest", -9, "--highest", 9, "--precision", 0.5
design = Client("t.csv", *options, program={str(PROGRAM)!r})
for trial in range(1, 2000):
    design.record(design.next, design.next > 2 + (trial % 5 - 2) / 2)
    assert len(open("t.csv").readlines()) == 1 + trial  # saved before the reply
    if design.next is None:
        break
design.close()
sys.exit(design.next is not None)
"""
    subprocess.run([sys.executable, "-I", "-S", "-B", "-c", script], cwd=tmp_path, check=True)
    assert threshold.fit(tmp_path / "t.csv").table().value[0] == pytest.approx(2, abs=0.3)


def test_the_matlab_client_runs_in_octave(program, tmp_path):
    script = f"""
addpath('{RIGS}');
design = LatentiaClient('{PROGRAM}', 't.csv', '--lowest', 0, '--highest', 9.5, '--step', 1, ...
                        '--down', 1, '--reversals', 3);
try, design.record(NaN, true); catch fault, disp(fault.identifier); end
while ~isempty(design.next), design.record(design.next, design.next > 7); end
design.close();
"""
    line = [program("octave-cli", "octave"), "--norc", "--no-history", "--eval", script]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert "latentia:trial" in done.stdout, done.stderr
    assert pd.read_csv(tmp_path / "t.csv").level.tolist() == [9.5, 8.5, 7.5, 6.5, 7.5, 6.5]
