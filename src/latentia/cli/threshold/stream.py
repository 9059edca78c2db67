"""`latentia threshold next --stream`: one process that answers a rig's trials, a line each."""

import math
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from latentia.cli.output import tell
from latentia.errors import DataError, OutputError, require
from latentia.threshold import Design
from latentia.threshold.design.session import Session

_RESPONSES = {"1": True, "yes": True, "true": True, "0": False, "no": False, "false": False}
_NO_TIME = ("nan", "none", "na")


def serve_trials(design: Session, path: str | None, window: float | None) -> None:
    """Print a proposal, then answer each line of standard input until that ends."""
    timed = isinstance(design, Design)
    require(window is None or (timed and window > 0), "--window is a time above 0, for durations.")
    columns = ["duration", "response", "time"] if timed else ["level", "response"]
    # A fit that judges the precision runs beside the replies, and must not hold them up.
    sys.setswitchinterval(0.0005)
    with (
        _trial_file(path, design, columns + ["window"] * bool(window)) as append,
        ThreadPoolExecutor(1) as pool,
    ):
        stopping, advice = _Stopping(design, pool), ""
        print(stopping.reply(), flush=True)
        for line in sys.stdin.buffer:
            try:
                trial = _parsed(line.decode("utf-8-sig", "replace"), timed) + [window] * bool(
                    window
                )
                design.record(*trial)
            except DataError as error:
                print(f"error: {error}", flush=True)
                continue
            append(trial)
            print(stopping.reply(), flush=True)
            if advice != (advice := design.advice()) and advice:
                tell(advice)


class _Stopping:
    """Judges the precision in the background, so `done` comes a trial after it is reached."""

    def __init__(self, design: Session, pool: ThreadPoolExecutor) -> None:
        self._design, self._pool = design, pool
        self._done, self._judged = design.finished, design.last_judged
        self._verdict: Future[bool] | None = None

    def reply(self) -> str:
        design = self._design
        if design.precision is None:
            self._done |= design.finished
        elif self._verdict is None or self._verdict.done():
            self._done |= self._verdict is not None and self._verdict.result()
            if design.last_judged > self._judged and not self._done:
                self._judged, self._verdict = design.last_judged, self._pool.submit(design.judge())
        return "done" if self._done else repr(design.propose())


def _parsed(line: str, timed: bool) -> list[Any]:
    form = "DURATION RESPONSE [TIME]" if timed else "LEVEL RESPONSE"
    fault = DataError(f"Expected {form}, with a response of 1 or 0, not {line.strip()[:60]!a}.")
    words = line.lower().split()
    if len(words) not in (2, 3) or words[1] not in _RESPONSES:
        raise fault
    try:
        stimulus, response = float(words[0]), _RESPONSES[words[1]]
        time = float(words[2]) if words[2:] and words[2] not in _NO_TIME else math.nan
    except ValueError:
        raise fault from None
    # Rigs write 0 where they have no time, and the reader takes it so too.
    return [stimulus, int(response), *[time if response and time else math.nan] * timed]


@contextmanager
def _trial_file(
    path: str | None, design: Session, columns: list[str]
) -> Iterator[Callable[[list[Any]], None]]:
    """Resume the design from the file, and give a function that appends a trial to it."""
    if path is None:
        tell("No FILE was given, so the trials are not saved.")
        yield lambda _: None
        return
    header = ",".join(columns).encode()
    try:
        with Path(path).open("a+b", buffering=0) as file:
            file.seek(0)
            if held := file.read():
                if held.removeprefix(b"\xef\xbb\xbf").splitlines()[0].strip() != header:
                    raise DataError(
                        f"--stream appends rows of {header.decode()}, and {path} has other "
                        "columns. Name a new file, or give the options that began this one."
                    )
                tell(*design.resume(path))
            file.write(b"\n" * (not held.endswith(b"\n")) if held else header + b"\n")

            def append(trial: list[Any]) -> None:
                cells = ("" if math.isnan(value) else repr(value) for value in trial)
                row = (",".join(cells) + "\n").encode()
                while row:  # a full disk takes part of a row before it refuses
                    row = row[file.write(row) :]

            yield append
            os.fsync(file.fileno())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot append to {path}: {error.strerror}.") from error
