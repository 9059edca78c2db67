"""`latentia reproduce`."""

from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from latentia.cli.output import tell
from latentia.cli.study import add_worker_options
from latentia.files import csv_text, write_output
lazy from latentia import reports
lazy from latentia.results import Result
lazy from latentia.studies.engine.store import make_folder

_PAPERS = {
    "wang2022": "rerun the paper's simulation study, draw its figures and check its conclusions",
    "robinson1962": "recompute the thesis's theory, and run its design on simulated observers",
}


def configure(parser: ArgumentParser) -> None:
    """Add a command for each paper."""
    papers = parser.add_subparsers(metavar="PAPER", required=True)
    for name, summary in _PAPERS.items():
        paper = papers.add_parser(name, help=summary, description=summary)
        paper.add_argument("--out", required=True, metavar="DIR", help="for the report and tables")
        paper.add_argument("--seed", type=int, metavar="N", help="default: 0")
        paper.add_argument(
            "--figure-format",
            choices=["svg", "pdf", "png"],
            help="of the files in DIR/figures; default: svg",
        )
        paper.set_defaults(handler=_reproduce, paper=name)
    wang = papers.choices["wang2022"]
    wang.add_argument("--repeats", type=int, metavar="N", help="default: the paper's 1000")
    wang.add_argument(
        "--extended",
        action="store_true",
        help="also answer the paper's closing questions, which takes some minutes",
    )
    wang.add_argument(
        "--extended-repeats",
        type=int,
        metavar="N",
        help="for each of 12 distributions; default: 20",
    )
    add_worker_options(wang)


def _reproduce(paper: str, out: str, figure_format: str = "svg", **options: Any) -> None:
    folder = make_folder(out)
    result: Result = import_module(f"latentia.studies.papers.{paper}").reproduce(**options)

    for name in result.tables():
        write_output(folder / f"{name}.csv", csv_text(result.table(name)), "table")
    report = reports.write_report(result, folder / f"{paper}.html")
    reports.save_figures(result, folder / "figures", figure_format)
    tell(*result.notices, f"Wrote {report}, with its tables and figures beside it.")
    print(repr(result))
