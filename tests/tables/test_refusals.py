"""Bad and ambiguous input gets one message with the place and the remedy."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia.errors import DataError, LatentiaError, SettingsError
from latentia.threshold.data.reading import read_trials
from latentia.tracking.data.reading import read_runs

GOOD = "duration,response\n1,0\n2,1\n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("refusals") / "lab.csv"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("[]", "is empty"),
        ("duration,response\n", "no trials, only column names"),
        ("duration,response\n,1\n", "only 1 row with no duration"),
        ("1,0\n2,1\n", "no row of column names"),
        ("duraton,response\n1,0\n", "Did you mean 'duraton'.*--column duration=NAME"),
        ("Title\n\nduration,response\n1,0\nabc,1\n", "row 5, column 'duration': 'abc'.*Correct"),
        ("level,response\n1,0\ninf,1\n", "row 3, column 'level': 'inf' is not a number"),
        ("duration,response\n-1,0\n", "row 2, column 'duration': '-1' is negative"),
        ("duration,response\n1,1\n2,2\n", "row 3, column 'response'.*'1', '2'.*--yes"),
        ("duration,response\n1,1\n2,None\n", "row 3, column 'response'.*--blank no.*--blank skip"),
        ("duration,response,rt\n1,1,1\n2,,\n", "row 3.*an empty cell.*--blank"),
        ("duration,response,rt,time\n1,1,2,3\n", "'rt', 'time'.*--column time=NAME"),
        ("duration,duration,response\n1,2,1\n", "Rename or delete"),
        ("duration,key,rt\n1,f,1\n2,j,1\n", "every trial has a time.*--column response="),
        ("subject,duration,response\na,1,0\n,2,1\n", "row 3, column 'subject'.*Fill"),
        ("trial,duration,response\n1,1,0\n1,2,1\n", "row 3, column 'trial'.*row 2.*--column"),
        ("duration,response\n0,5,1\n0,7,0\n", "row 2: there are 3 cells under 2"),
        ('duration,response,note\n1,0,"a\n2,1,b\n', "row 2: a quotation mark"),
        ("duration,yes,trials\n1,5,4\n", "row 2, column 'yes'"),
        ("duration,yes,trials\n1,0.5,4\n", "row 2, column 'yes'"),
        ("duration,yes,trials\n1,1,\n", "row 2, column 'trials'"),
        ("duration,response,window\n1,1,0\n", "row 2, column 'window'"),
        ("duration,response,RT (ms)\n0.5,1,900\n", "--duration-unit"),
        ("duration (ms),response,rt\n4,1,0.6\n", "--time-unit"),
        ("duration (frames),response,rt\n4,1,0.6\n", "--frames HZ"),
        ('[{"duration": 1,\n"response": }]', "not valid JSON.*line 2"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "is a picture"),
        (b"\1\2\3\0\0\4", "not (a table of )?text"),
        (b"PK\3\4 broken", "not a workbook"),
        (gzip.compress(GOOD.encode(), mtime=0)[:-9], "damaged gzip"),
    ],
)
def test_bad_files(path, content, message):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(DataError, match=rf"lab\.csv.*{message}") as caught:
        read_trials(path)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"colum": "a=b"}, SettingsError, "Did you mean 'column'"),
        ({"column": "respnse=b"}, SettingsError, "Did you mean 'response'"),
        ({"column": "response"}, SettingsError, "ROLE=NAME"),
        ({"column": "time=rt"}, DataError, "no column 'rt' for --column time"),
        ({"where": "duration"}, SettingsError, "Write it like"),
        ({"where": "duration>long"}, SettingsError, "needs a number"),
        ({"where": "duration=3"}, DataError, "no row with duration=3.*'1', '2'"),
        ({"by": "respons"}, DataError, "Did you mean 'response'"),
        ({"by": "session"}, DataError, "no column 'session' for --by"),
        ({"yes": "y"}, DataError, "no response equal to --yes 'y'"),
        ({"blank": "yes"}, SettingsError, "--blank"),
        ({"frames": 0}, SettingsError, "rate in Hz"),
    ],
)
def test_bad_options(path, options, error, message):
    path.write_text(GOOD)
    with pytest.raises(error, match=message):
        read_trials(path, **options)


def test_bad_sources(tmp_path):
    for source, message in (
        (tmp_path / "absent.csv", "does not exist"),
        (tmp_path / "*.csv", "matches no file"),
        (tmp_path, "holds no data files"),
        ("", "No data"),
        ([], "No data"),
        ({"duration": [1]}, "Pass a DataFrame"),
    ):
        with pytest.raises(LatentiaError, match=message):
            read_trials(source)


NAMES = ["subject", "session", "run", "trial", "block", "duration", "response", "rt", "window"]
NAMES += ["yes", "trials", "probability"]
CELLS = ["", " ", "0", "1", "1", "0.5", "1,5", "1,250", "1.250", "500", "-1", "NA", "x", "50%", "["]


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(NAMES), max_size=4),
    st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=4),
    st.sampled_from([{}, {"blank": "skip"}, {"by": "session"}, {"where": "trial>0"}, {"yes": 1}]),
)
def test_any_table_is_read_or_refused(path, names, rows, options):
    for read, start in ((read_trials, "duration;seen"), (read_runs, "outcome;estimate")):
        lines = [";".join([start, *names]), *(";".join(["1;1", *r[: len(names)]]) for r in rows)]
        path.write_text("\n".join(lines))
        try:
            assert read(path, **options).groups
        except LatentiaError as error:
            assert "lab.csv" in str(error)
