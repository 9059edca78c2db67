"""`latentia tracking simulate`."""

from argparse import ArgumentParser
from typing import Any

from latentia import tracking
from latentia.cli.output import tell, write_data
from latentia.cli.reading import add_reading_options
from latentia.cli.tracking import generate
from latentia.cli.tracking.fit import HelpWithModels, add_parameter_option


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.epilog = "The model tracks the outcomes in FILE, or else newly generated ones."
    parser.formatter_class = HelpWithModels
    add = parser.add_argument
    add("--model", metavar="BELIEF[+RULE]", help="see below; default: step-hold")
    add_parameter_option(parser, "a parameter's value; may be repeated")
    add("--noise", type=float, metavar="SD", help="of error in each recorded estimate; default: 0")
    add("--resolution", type=float, metavar="STEP", help="round estimates to this, such as 0.01")
    generate.configure(parser)
    add_reading_options(parser, "tracking", files="*")
    parser.set_defaults(handler=_simulate)


def _simulate(
    files: list[str] | None = None, parameters: Any = (), out: str | None = None, **options: Any
) -> None:
    table = tracking.simulate(files or None, parameters=dict(parameters), **options)
    tell(*table.attrs.get("notices", ()))
    write_data(table, out, table.attrs.get("sources", ()))
