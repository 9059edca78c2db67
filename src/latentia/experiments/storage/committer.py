"""Group commit: requests that arrive while the disk is busy share its next flush."""

import asyncio
import sqlite3
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import Any

from latentia.experiments.records import Refusal
from latentia.experiments.storage.store import Store

_Job = tuple[Callable[[], Any], Future[Any]]

_SETTLE_AFTER = 1  # second


class Committer:
    """Runs jobs on a store in one thread, and answers each only after its commit.

    Attributes
    ----------
    trouble
        Why the latest commit failed; empty once a commit has written something again.
    """

    def __init__(self, store: Store) -> None:
        self.trouble = ""
        self._store = store
        self._waiting: SimpleQueue[_Job | None] = SimpleQueue()
        self._unsettled: float | None = 0  # since when the file itself has lacked some commits
        self._thread = Thread(target=self._work, daemon=True)
        self._thread.start()

    async def do[Answer](self, job: Callable[[], Answer]) -> Answer:
        """Run `job` wholly or not at all."""
        answer: Future[Answer] = Future()
        answer.set_running_or_notify_cancel()  # a client that hangs up does not cancel it
        self._waiting.put((job, answer))
        return await asyncio.wrap_future(answer)

    def close(self) -> None:
        """Finish the waiting jobs."""
        self._waiting.put(None)
        self._thread.join()

    def _work(self) -> None:
        batch: list[_Job | None] = []
        while None not in batch:
            try:
                batch = [self._waiting.get(timeout=_SETTLE_AFTER / 2)]
            except Empty:
                batch = []
            batch += [self._waiting.get() for _ in range(self._waiting.qsize())]
            if jobs := [job for job in batch if job]:
                outcomes = self._commit([job for job, _ in jobs])
                for (_, answer), outcome in zip(jobs, outcomes, strict=True):
                    failed = isinstance(outcome, Exception)
                    (answer.set_exception if failed else answer.set_result)(outcome)
            if self._unsettled is not None and monotonic() - self._unsettled > _SETTLE_AFTER:
                self._settle()

    def _settle(self) -> None:
        """Keep the file whole as it goes, so that even a crash leaves little in the -wal file."""
        self._unsettled = monotonic()
        with suppress(sqlite3.Error):  # the next commit reports a full disk
            if self._store.settle():
                self._unsettled = None

    def _commit(self, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        changes = self._store.connection.total_changes
        try:
            with self._store.transaction():
                outcomes = [self._attempt(job) for job in jobs]
                removed = self._store.fact("removed bytes")
        except sqlite3.Error as error:
            if not self.trouble:
                with suppress(OSError):  # the terminal may be gone
                    print(f"latentia: cannot save to {self._store.path}: {error}.", file=sys.stderr)
            self.trouble = str(error)
            return [Refusal(507, "The server cannot save: its disk may be full.") for _ in jobs]
        if self._store.connection.total_changes > changes:
            self.trouble = ""
            if removed:  # before the participant is told that their data are gone
                self._settle()
            elif self._unsettled is None:
                self._unsettled = monotonic()
        return outcomes

    def _attempt(self, job: Callable[[], Any]) -> Any:
        self._store.connection.execute("SAVEPOINT job")
        try:
            outcome = job()
        except sqlite3.Error:
            raise
        except Exception as error:  # one bad request must not undo the others
            self._store.connection.execute("ROLLBACK TO job")
            outcome = error
        self._store.connection.execute("RELEASE job")
        return outcome
