"""The `latentia` command. Each command group is a module with a `configure(parser)`."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn, TextIO

from latentia.cli.output import tell
from latentia.errors import LatentiaError, OutputError, SettingsError
from latentia.inference.process import tune_process
from latentia.version import __version__

_GROUPS = {
    "demo": "run both analyses on simulated data and write their reports",
    "threshold": "thresholds and reaction times: fit, simulate, next, plan",
    "tracking": "probability tracking: score, fit, generate, simulate, theory",
    "study": "run a simulation study",
    "reproduce": "reproduce Wang et al. 2022 or Robinson 1962",
    "serve": "run an experiment in the browser",
    "export": "write an experiment's data as CSV or BIDS",
    "remove": "delete a participant's run from an experiment, for good",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Options that were not given stay absent, so defaults live only in the Python interface.
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if arguments is None:
        _prepare_process()
    words = sys.argv[1:] if arguments is None else list(arguments)
    try:
        try:
            options = vars(_parser(words).parse_args(words or ["--help"]))
            options.pop("handler")(**options)
        finally:
            sys.stdout.flush()
    except LatentiaError as error:
        tell(f"latentia: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        pass
    return 0


class _StandardOutput(io.RawIOBase):
    """Standard output, whose first failure is a message and not a traceback."""

    def __init__(self, stream: TextIO | None) -> None:
        self._raw: Any = getattr(stream.buffer, "raw", stream.buffer) if stream else None
        self._failed = False

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return bool(self._raw and self._raw.isatty())

    def fileno(self) -> int:
        return self._raw.fileno() if self._raw else super().fileno()

    def write(self, data: Any) -> int | None:
        if self._failed:  # what is still in the buffer must not fail again at exit
            return len(data)
        self._failed = True
        if not self._raw:
            raise OutputError("Cannot write to standard output: it is closed.")
        try:
            written = self._raw.write(data)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise OutputError(f"Cannot write to standard output: {error.strerror}.") from error
        self._failed = False
        return written


def _prepare_process() -> None:
    # Windows would write a redirect as cp1252, and a file's name need not be valid text.
    output = io.BufferedWriter(_StandardOutput(sys.stdout))
    sys.stdout = io.TextIOWrapper(output, "utf-8", "backslashreplace", line_buffering=True)
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    tune_process()


def add_commands(parser: argparse.ArgumentParser, package: str, summaries: dict[str, str]) -> None:
    """Add a group's commands, each configured by the module of its name in `package`."""
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in summaries.items():
        command = commands.add_parser(name, help=summary, description=summary)
        import_module(f"{package}.{name}").configure(command)


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="latentia", description="Measure what a response hides.")
    parser.add_argument("--version", action="version", version=__version__)
    groups = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in _GROUPS.items():
        group = groups.add_parser(name, help=summary, description=summary)
        if name in words[:1]:
            import_module(f"{__name__}.{name}").configure(group)
    return parser
