"""The options of every command that reads data."""

from argparse import ArgumentParser

_ROLES = {
    "threshold": "duration or level, response, time, window, subject, session, trial; for counts, "
    "yes, no, proportion, trials",
    "tracking": "outcome, estimate or choice, probability, subject, session, run, trial",
}


def add_reading_options(parser: ArgumentParser, paradigm: str, files: str = "+") -> None:
    """Add the positional `files` and the `ReadOptions` of "threshold" or "tracking" data.

    `files` is argparse's `nargs`: "*" where a command can do without any.
    """
    parser.add_argument(
        "files",
        nargs=files,
        metavar="FILE",
        help="text, JSON, a workbook, or a MATLAB, SPSS, R or Parquet file; a folder or wildcard; "
        "or - for standard input",
    )
    add = parser.add_argument_group("reading").add_argument
    answer = "response" if paradigm == "threshold" else "outcome"
    add(
        "--column",
        action="append",
        metavar="ROLE=NAME",
        help="the column that takes a role, by name or number, or ROLE= for none. "
        f"Roles: {_ROLES[paradigm]}",
    )
    add(
        "--yes",
        action="append",
        metavar="VALUE",
        help=f"the {answer} that means yes; every other means no. May be repeated",
    )
    add("--blank", choices=["no", "skip"], help=f"count a blank {answer} as no, or skip its row")
    add(
        "--where",
        action="append",
        metavar="CONDITION",
        help="keep only such rows: phase=test, block=2,3, 'subject!=P07' or 'trial>10'",
    )
    add("--by", nargs="+", action="extend", metavar="COLUMN", help="split each subject by these")
    add("--pool", action="store_true", help="merge the subjects")
    add(
        "--merge",
        action="append",
        metavar="COLUMN",
        help="merge the values of a column that would be asked about or kept apart",
    )
    add("--labels", choices=["merge", "keep"], help="whether labels such as 01 and 1 are the same")
    add(
        "--missing",
        action="append",
        metavar="CODE",
        help="a code for a missing value, or none; by default those like -999 are recognised",
    )
    add("--sheet", metavar="NAME", help="a sheet or variable: its name, its number, or all")
    add("--decimal", choices=["comma", "point"], help="the decimal mark, where 1,250 is unclear")
    if paradigm == "threshold":
        units = ["s", "ms", "us", "min", "frames"]
        add("--duration-unit", choices=units, help="the unit of durations, and so of the results")
        add("--time-unit", choices=units, help="the unit of response times and windows")
        add("--frames", type=float, metavar="HZ", help="durations are in frames at this rate")
    else:
        add(
            "--slider",
            nargs=2,
            type=float,
            metavar=("LOW", "HIGH"),
            help="the ends of the estimates' scale, unless they are 0 to 1 or 0 to 100",
        )
