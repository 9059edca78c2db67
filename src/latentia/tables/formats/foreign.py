"""Files that labs have but that cannot be read: what each is, and how to get a table from it."""

import re

from latentia.tables.formats.grid import NotATable

_EPRIME = "Open the .edat or .emrg file in E-DataAid, and export it as tab-delimited text."
_MATLAB = "Load it in MATLAB or Octave, and save it again with save('data.mat', '-v7')."
_CSV = "Export the trials as CSV from the program that made it."

# What a file is, a pattern for the end of its name, a pattern for its start, and the remedy.
_KINDS = (
    ("an E-Prime data file", r"edat\d?|emrg\d?", rb"", _EPRIME),
    ("an E-Prime log", r"", rb".{0,3}\*\*\* Header Start \*\*\*", _EPRIME),
    (
        "PsychoPy's own copy of a session, which could run code if it were opened",
        r"psydat",
        rb"",
        "Use the .csv file that PsychoPy saved with it, or make one in PsychoPy with "
        "fromFile(path).saveAsWideText('data.csv').",
    ),
    (
        "a PsychoPy log",
        r"",
        rb"[\d.]+ \t(?:WARNING|EXP|DATA|INFO|DEBUG|ERROR) \t",
        "Use the .csv file that PsychoPy saved with it.",
    ),
    (
        "a Python pickle, which could run code if it were opened",
        r"pkl|pickle",
        rb"\x80[\2-\5]",
        "If you trust it, load it in Python and save the trials with DataFrame.to_csv.",
    ),
    ("a NumPy array", r"np[yz]", rb"\x93NUMPY", "Save it as text with numpy.savetxt."),
    ("a MATLAB 7.3 file", r"", rb"MATLAB 7\.3 MAT-file", _MATLAB),
    ("an Octave file", r"", rb"# Created by Octave.*\n# name:|Octave-1-[LB]", _MATLAB),
    (
        "a database",
        r"",
        rb"SQLite format 3",
        "If it is a Latentia experiment, run `latentia export` on it. Otherwise export it as CSV.",
    ),
    ("an EyeLink recording", r"", rb"SR_RESEARCH", "Export a trial report from Data Viewer."),
    ("a Stata file", r"dta", rb"<stata_dta>", "Save it as CSV with `export delimited`."),
    ("a SAS file", r"sas7bdat|xpt", rb"", "Save it as CSV with PROC EXPORT."),
    ("a JASP or jamovi file", r"jasp|omv", rb"", _CSV),
    ("an Apple Numbers file", r"numbers", rb"", _CSV),
    ("a Feather file", r"", rb"ARROW1|FEA1", "Save it as Parquet or CSV."),
    ("an HDF5 file", r"", rb"\x89HDF", _CSV),
    ("a document", r"docx?|odt|pptx?", rb"%PDF-|\{\\rtf", _CSV),
    ("a web page or XML", r"", rb"(?i:.{0,3}\s*<(?:!doctype|html|\?xml))", _CSV),
    ("a picture", r"", rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", _CSV),
)


def refuse_foreign(data: bytes, name: str) -> None:
    """Refuse a file of a known kind that cannot be read, saying what to do with it."""
    start = data[:400].replace(b"\0", b"")
    extension = name.lower().rpartition(".")[2] if "." in name else "?"
    for kind, extensions, signature, remedy in _KINDS:
        if re.fullmatch(extensions, extension) or (signature and re.match(signature, start)):
            raise NotATable(f"{name} is {kind}. {remedy}")
    if extension == "mat" and b"\0" in data[:20]:
        raise NotATable(f"{name} is a MATLAB 4 file, or a damaged one. {_MATLAB}")
