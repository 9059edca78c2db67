"""The rules of a live experiment: who may start a run, who may write to it, and what comes next."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import numpy as np
from starlette.concurrency import run_in_threadpool

from latentia.experiments.records import Presented, Refusal
from latentia.experiments.settings import Experiment
from latentia.experiments.storage.committer import Committer
from latentia.experiments.storage.store import Run, Store
from latentia.experiments.tasks.task import Task
from latentia.experiments.web.messages import Batch, Claim, Join

_MOST_EVENTS = 10_000  # in one run
_KEPT_TASKS = 500  # others are rebuilt from their logs


@dataclass
class _Live:
    """A run's task in memory, which has taken its first `taken` stored trials."""

    task: Task
    taken: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def step(self, trials: list[Presented]) -> dict[str, Any]:
        for record in trials:
            if record.number == self.taken:
                self.task.take(record)
                self.taken += 1
        return self.task.step()


def same_secret(given: str, secret: str) -> bool:
    """Compare in constant time."""
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class Host:
    """All that requests may do to the store. Whatever it answers has been committed.

    Methods that are not coroutines run in the committer's thread.
    """

    def __init__(self, experiment: Experiment, store: Store, new_links: bool = False) -> None:
        self.experiment = experiment
        self.store = store
        self._settings = store.adopt(experiment, new_links)
        self.token, self.join_code = store.fact("token"), store.fact("join")
        self.committer = Committer(store)
        self._live: dict[tuple[int, int | None, int | None], _Live] = {}

    def welcome(self, code: str) -> dict[str, Any]:
        """Return what the general link shows before anything is stored."""
        if not (self.experiment.server.general_link and same_secret(code, self.join_code)):
            raise Refusal(403, "This link is not valid. Please ask the researcher for a new one.")
        return {
            "title": self.experiment.title,
            "consent": self.experiment.text.consent,
            "id_parameter": self.experiment.server.id_parameter,
        }

    async def join(self, request: Join) -> dict[str, Any]:
        """Start a run from the general link."""
        self.welcome(request.code)
        await self.committer.do(lambda: self._join(request))
        return {}

    def _join(self, request: Join) -> None:
        limits = self.experiment.server
        if self.store.find(key=request.key):
            return
        if request.subject and self.store.find(subject=request.subject):
            # Ids are easy to guess, so knowing one must not open its run.
            raise Refusal(
                409,
                "This participant id is in use. Continue in the browser where you began, or ask "
                "the researcher for your personal link.",
            )
        if self.store.joined_since(0) >= limits.max_runs:
            raise Refusal(403, "This experiment is full.")
        if self.store.joined_since(time.time() - 60) >= limits.new_runs_per_minute:
            raise Refusal(429, "Many people are starting just now. Please wait a moment.")
        self.store.add_run("general", request.subject, request.key)

    async def invite(self, subjects: list[str]) -> list[str]:
        """Return the key of each subject's run, adding those that are new."""

        def key(subject: str) -> str:
            run = self.store.find(subject=subject)
            return run.key if run else self.store.add_run("personal", subject)

        return await self.committer.do(lambda: [key(subject) for subject in subjects])

    async def preview(self) -> str:
        """Return the key of a new run that exports leave out."""
        return await self.committer.do(lambda: self.store.add_run("preview"))

    async def claim(self, request: Claim) -> dict[str, Any]:
        """Hand a run to a tab, which shuts out every other, and say how to present it."""
        run = await self.committer.do(lambda: self._run(request.key))
        fresh = None
        if not run.saved and run.settings != self._settings:
            seed = self._seed(run)
            fresh = seed, await run_in_threadpool(self.experiment.start_task, seed)
        return await self.committer.do(lambda: self._claim(request, fresh))

    def _seed(self, run: Run) -> int:
        seed, settings = self.experiment.seed, self.experiment.task_settings
        if seed is None:
            return secrets.randbits(63)
        person = 0 if self.experiment.task.shares_seed(settings) else run.id
        return int(np.random.default_rng([seed, person]).integers(2**63))

    def _claim(self, request: Claim, fresh: tuple[int, Task] | None) -> dict[str, Any]:
        run = self._run(request.key)
        if fresh and not run.saved:
            seed, task = fresh
            self.store.assign(run, self._settings, seed, task.plan, task.size)
            run = self._run(request.key)
        self.store.update(run, tab=request.tab, seen=time.time())
        experiment = self.store.settings(run)
        presentation = self._task(run).task.presentation()
        kinds = {event["kind"] for event in self.store.events(run)}
        return presentation | {
            "task": experiment.task.name,
            "title": experiment.title,
            "consent": None if "consent" in kinds else experiment.text.consent,
            "instructions": experiment.text.instructions or presentation["instructions"],
            "instructed": "instructed" in kinds,
            "display": experiment.display.model_dump(),
            "preview": run.link == "preview",
            "saved": run.saved,
        }

    async def save(self, batch: Batch) -> dict[str, Any]:
        """Store the records that are new, and answer with how many the run has."""
        saved, live, trials = await self.committer.do(lambda: self._save(batch))
        if not batch.next:
            return {"saved": saved}
        async with live.lock:
            step = await run_in_threadpool(live.step, trials)
        if step["kind"] == "done":
            step |= await self.committer.do(lambda: self._finish(batch.key))
        return {"saved": saved, "step": step}

    def _save(self, batch: Batch) -> tuple[int, _Live, list[Presented]]:
        run = self._run(batch.key)
        if run.tab != batch.tab:
            raise Refusal(409, "This experiment has been opened in another tab or window.")
        if batch.first > run.saved:
            raise Refusal(409, "This page is ahead of the server's copy. Please reload it.")
        live = self._task(run)
        records = batch.records[run.saved - batch.first :]
        place, trials = run.place, run.trials
        for record in records:
            if isinstance(record, Presented):
                if not isinstance(record, live.task.Record):
                    raise Refusal(422, "That record is no part of this run.")
                if record.number != trials or run.finished:
                    raise Refusal(422, "That record is out of order.")
                place, trials = live.task.place_after(record, place), trials + 1
        saved = run.saved + len(records)
        if saved - trials > _MOST_EVENTS:
            raise Refusal(422, "This run has been paused too often. Please tell the researcher.")
        self.store.append(run, records, place)
        return saved, live, self.store.trials(run, live.taken) if batch.next else []

    def _finish(self, key: str) -> dict[str, Any]:
        run = self._run(key)
        self.store.update(run, finished=run.finished or time.time())
        self._live.pop((run.id, run.settings, run.seed), None)
        experiment = self.store.settings(run)
        code, redirect = experiment.completion.code or run.code, experiment.completion.redirect
        if redirect:
            for name, value in (("{code}", code), ("{participant}", run.subject)):
                redirect = redirect.replace(name, quote(value, safe=""))
        return {"thanks": experiment.text.thanks, "code": code, "redirect": redirect}

    def _run(self, key: str) -> Run:
        if run := self.store.find(key=key):
            return run
        raise Refusal(404, "This link is not valid. Please ask the researcher for a new one.")

    def _task(self, run: Run) -> _Live:
        identity = (run.id, run.settings, run.seed)
        live = self._live.pop(identity, None) or _Live(self.store.task(run))
        self._live[identity] = live
        if len(self._live) > _KEPT_TASKS:
            del self._live[next(iter(self._live))]
        return live
