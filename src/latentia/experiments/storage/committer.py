"""Group commit: requests that arrive while the disk is busy share its next flush."""

import asyncio
import sqlite3
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, TypeVar

from latentia.experiments.records import Refusal
from latentia.experiments.storage.store import Store

_Answer = TypeVar("_Answer")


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
        self._waiting: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._thread = ThreadPoolExecutor(1)

    async def do(self, job: Callable[[], _Answer]) -> _Answer:
        """Run `job` wholly or not at all."""
        answer: Future[_Answer] = Future()
        answer.set_running_or_notify_cancel()  # a client that hangs up does not cancel it
        self._waiting.put((job, answer))
        self._thread.submit(self._flush)
        return await asyncio.wrap_future(answer)

    def close(self) -> None:
        """Finish the waiting jobs."""
        self._thread.shutdown()

    def _flush(self) -> None:
        batch = [self._waiting.get() for _ in range(self._waiting.qsize())]
        if not batch:
            return
        outcomes = self._commit([job for job, _ in batch])
        for (_, answer), outcome in zip(batch, outcomes, strict=True):
            (answer.set_exception if isinstance(outcome, Exception) else answer.set_result)(outcome)

    def _commit(self, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        changes = self._store.connection.total_changes
        try:
            with self._store.transaction():
                outcomes = [self._attempt(job) for job in jobs]
        except sqlite3.Error as error:
            if not self.trouble:
                print(f"latentia: cannot save to {self._store.path}: {error}.", file=sys.stderr)
            self.trouble = str(error)
            return [Refusal(507, "The server cannot save: its disk may be full.") for _ in jobs]
        if self._store.connection.total_changes > changes:
            self.trouble = ""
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
