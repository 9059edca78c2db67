"""The output options that commands share, and printing and saving by them."""

import secrets
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

lazy import pandas as pd

from latentia.files import FilePath, csv_text, protect_user_file, write_output
lazy from latentia import reports
lazy from latentia.results import Result, plain_text


def add_output_options(parser: ArgumentParser, tables: str = "") -> None:
    """Add the options that `present` takes; `tables` lists the command's other tables."""
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=["table", "csv", "json"], help="default: table")
    if tables:
        group.add_argument("--table", metavar="NAME", help=f"print another table: {tables}")
    group.add_argument("--report", metavar="FILE.html", help="write a self-contained report")
    group.add_argument("--figures", metavar="DIR", help="save the report's figures here")
    group.add_argument("--figure-format", choices=["svg", "pdf", "png"], help="default: svg")


def present(
    analysis: Callable[..., Result],
    *inputs: Any,
    format: str = "table",
    table: str | None = None,
    report: str | None = None,
    figures: str | None = None,
    figure_format: str = "svg",
    **options: Any,
) -> None:
    """Call `analysis(*inputs, **options)`, then print and save its result as asked."""
    if report:  # before the work, and before `--report data/*.csv` is taken to lack a file
        protect_user_file(report, "report")
    result = analysis(*inputs, **options)
    if format == "csv":
        text = csv_text(result.table(table))
    elif format == "json":
        text = result.to_json(table)
    else:
        text = (repr(result) if table is None else plain_text(result.table(table))) + "\n"
    if report or figures:
        if report:
            reports.write_report(result, report)
        if figures:
            reports.save_figures(result, figures, figure_format)
    tell(*result.notices, *([] if format == "table" and table is None else result.warnings()))
    sys.stdout.write(text)


def write_data(
    table: pd.DataFrame,
    out: str | None,
    inputs: Iterable[FilePath] = (),
    kind: str = "simulation",
) -> None:
    """Write generated rows as CSV to the file `out`, or to standard output."""
    if out is None:
        sys.stdout.write(csv_text(table))
        return
    tell(f"Wrote {len(table):,} rows to {write_output(out, csv_text(table), kind, inputs)}.")


@contextmanager
def seed_for_people(seed: int | None) -> Iterator[int]:
    """Give the seed of stimuli for real people: if none was given, draw one and then print it."""
    drawn = secrets.randbelow(2**31)
    yield drawn if seed is None else seed
    if seed is None:
        tell(f"Drew the seed {drawn}. Give --seed {drawn} to get the same again.")


def tell(*notices: str) -> None:
    """Print notices on standard error, clear of the results."""
    if sys.stderr is not None:  # `print` would fall back on standard output
        with suppress(OSError):
            print(*notices, sep="\n", end="\n" * bool(notices), file=sys.stderr)
