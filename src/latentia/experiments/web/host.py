"""A run in progress: who may write to it, what is accepted, and what comes next."""

import asyncio
import hashlib
import secrets
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import numpy as np
from starlette.concurrency import run_in_threadpool

from latentia.experiments.records import Presented, Refusal, not_due
from latentia.experiments.settings import Experiment
from latentia.experiments.storage.committer import Committer
from latentia.experiments.storage.run import Run
from latentia.experiments.storage.store import Store
from latentia.experiments.tasks.task import Task
from latentia.experiments.web.admission import Admission
from latentia.experiments.web.messages import Batch, Claim

_MOST_EVENTS = 10_000  # in one run
_KEPT_TASKS = 500  # others are rebuilt from their logs
_SOUND_TRIES = 3  # failed sound checks in an hour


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


class Host:
    """Conducts the runs. Whatever it answers has been committed.

    Methods that are not coroutines run in the committer's thread.

    Attributes
    ----------
    settings
        The number of the settings that new runs get.
    stimuli
        The text of every stored stimulus file, by the name under which it is served.
    """

    def __init__(self, experiment: Experiment, store: Store, new_links: bool = False) -> None:
        self.experiment = experiment
        self.store = store
        self.settings = store.adopt(experiment, new_links)
        self.token, self.join_code = store.fact("token"), store.fact("join")
        self.stimuli = {
            _served_name(text): text
            for version in store.versions().values()
            for text in version.stimulus_files.values()
        }
        self.admission = Admission(experiment, store)
        self.committer = Committer(store)
        self._live: dict[tuple[int, int | None, int | None], _Live] = {}

    async def claim(self, request: Claim) -> dict[str, Any]:
        """Hand a run to a tab, which shuts out every other, and say how to present it."""
        run = await self.committer.do(lambda: self.admission.run(request.key))
        fresh = None
        if not run.trials and run.settings != self.settings:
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
        run, now = self.admission.run(request.key), time.time()
        self.admission.check_room(run)
        if fresh and not run.trials:
            agreed_to = run.settings and self.store.settings(run.settings).text.consent
            if agreed_to != self.experiment.text.consent:
                run = self.store.update(run, consented=None)
            run = self.store.assign(run, self.settings, *fresh)
        self.store.update(run, tab=request.tab, seen=now, active=now, page_open=True)
        experiment, task = self.store.settings(run.settings), self._task(run).task
        return task.presentation() | {
            "task": task.name,
            "title": experiment.title,
            "subject": run.subject,
            "general": run.link == "general",
            "preview": run.link == "preview",
            "warning": task.warning(),
            "length": task.length(),
            "consent": None if run.consented or run.finished else experiment.text.consent,
            "own_instructions": experiment.text.instructions,
            "leaving": experiment.text.leaving,
            "display": experiment.display.model_dump(),
            "stimulus_files": {
                name: _served_name(text) for name, text in experiment.stimulus_files.items()
            },
            "begun": run.trials > 0,
            "since_last_trial": now - (run.presented or now),
            "sound_tries": self._sound_tries(run, now),
            "saved": run.saved,
        }

    def _sound_tries(self, run: Run, now: float) -> int:
        recent = [event for event in self.store.events(run) if now - event["received"] < 3600]
        return _SOUND_TRIES - sum(event.get("sound_failed", False) for event in recent)

    async def save(self, batch: Batch) -> dict[str, Any]:
        """Store the records that are new, and answer with how many the run has."""
        run, live, trials = await self.committer.do(lambda: self._save(batch))
        if not batch.next:
            return {"saved": run.saved}
        async with live.lock:
            step = await run_in_threadpool(live.step, trials)
            if step["kind"] == "done":
                step |= await self.committer.do(lambda: self._finish(batch.key))
            elif step["place"] != run.place:
                await self.committer.do(lambda: self._skip(batch.key, live.taken, step["place"]))
        return {"saved": run.saved, "step": step}

    def _save(self, batch: Batch) -> tuple[Run, _Live, list[Presented]]:
        run = self.admission.run(batch.key)
        if run.tab != batch.tab:
            raise Refusal(409, "This experiment has been opened in another tab or window.")
        if batch.first > run.saved:
            raise Refusal(409, "This page is ahead of the server's copy. Please reload it.")
        live = self._task(run)
        records = batch.records[run.saved - batch.first :]
        place, trials, agreed = run.place, run.trials, bool(run.consented)
        for record in records:
            agreed |= record.kind == "consent"
            if not agreed:
                raise Refusal(403, "Nothing is stored before you have agreed to take part.")
            if isinstance(record, Presented):
                if run.finished or record.number != trials or type(record) is not live.task.Record:
                    raise not_due()
                place, trials = live.task.place_after(record, place), trials + 1
        if run.saved + len(records) - trials > _MOST_EVENTS:
            raise Refusal(422, "This run has been paused too often. Please tell the researcher.")
        run = self.store.append(
            run,
            records,
            place=place,
            between_sessions=live.task.is_between_sessions(place),
            page_open=not batch.closing,
        )
        return run, live, self.store.trials(run, live.taken) if batch.next else []

    def _skip(self, key: str, trials: int, place: int) -> None:
        """Pass over the slots of conditions that have finished, so that the next one is due."""
        if (run := self.admission.run(key)).trials == trials:
            self.store.update(run, place=place)

    def _finish(self, key: str) -> dict[str, Any]:
        run = self.admission.run(key)
        run = self.store.update(run, finished=run.finished or time.time())
        self._live.pop((run.id, run.settings, run.seed), None)
        experiment = self.store.settings(run.settings)
        code, redirect = run.completion_code(experiment) or "", experiment.completion.redirect
        if redirect:
            for name, value in (("{code}", code), ("{participant}", run.subject)):
                redirect = redirect.replace(name, quote(value, safe=""))
        return {"thanks": experiment.text.thanks, "code": code, "redirect": redirect}

    def _task(self, run: Run) -> _Live:
        identity = (run.id, run.settings, run.seed)
        live = self._live.pop(identity, None) or _Live(self.store.task(run))
        self._live[identity] = live
        if len(self._live) > _KEPT_TASKS:
            del self._live[next(iter(self._live))]
        return live


def _served_name(text: str) -> str:
    return f"{hashlib.sha256(text.encode()).hexdigest()}.js"
