"""What the researcher's page shows of every run."""

import json
import time
from itertools import pairwise
from typing import Any, NamedTuple

from latentia.experiments.storage.run import Run
from latentia.experiments.storage.store import Store
from latentia.experiments.web.admission import places_taken

_PAY_SECONDS = 0.03  # of each request; pay is worked out from whole logs, and trials come first
_SHOWN = ("id", "key", "subject", "pseudonym", "link", "progress")
_TALLIES = ("trials", "late", "dropped", "interrupted")


class _Pay(NamedTuple):
    trials: int = 0
    text: str | None = None
    when: float = 0


class Status:
    """Summarises the database, and remembers the pay that it has worked out."""

    def __init__(self, current_settings: int) -> None:
        self._current = current_settings
        self._pay: dict[int, _Pay] = {}

    def of(self, store: Store) -> dict[str, Any]:
        """Return the runs, the departures, the edits to the settings, and recruitment."""
        runs, now = store.runs(), time.time()
        self._update_pay(store, runs, now)
        used = sorted({self._current, *(run.settings or 0 for run in runs if run.trials)})
        return {
            "recruiting": not store.fact("closed"),
            "places_taken": places_taken(runs),
            "runs": [self._summary(store, run, now) for run in runs],
            "departures": [{"state": why, "silent": now - at} for why, at in store.departures()],
            "settings": self._current,
            "edits": [
                {"from": a, "to": b, "changes": store.settings(b).changes_since(store.settings(a))}
                for a, b in pairwise(used)
            ],
        }

    def _update_pay(self, store: Store, runs: list[Run], now: float) -> None:
        known = {run.id: self._pay.get(run.id, _Pay()) for run in runs}
        stale = [run for run in runs if run.trials != known[run.id].trials]
        stale.sort(key=lambda run: (run.state(now) == "running", known[run.id].when))
        deadline = time.monotonic() + _PAY_SECONDS
        for run in stale:
            task = store.task(run)
            amount = task.pay(store.trials(run)) if task.pays else None
            text = None if amount is None else f"{task.currency}{amount:.2f}"
            known[run.id] = _Pay(run.trials, text, now)
            if time.monotonic() > deadline:
                break
        self._pay = known

    def _summary(self, store: Store, run: Run, now: float) -> dict[str, Any]:
        state, pay = run.state(now), self._pay.get(run.id, _Pay())
        return {name: getattr(run, name) for name in (*_SHOWN, *_TALLIES)} | {
            "state": state,
            "silent": None if run.seen is None else max(0.0, now - run.seen),
            "device": json.loads(run.device or "null"),
            "settings": run.settings if run.trials else None,
            "code": run.finished and run.completion_code(store.settings(run.settings)),
            "pay": pay.text if pay.trials == run.trials or state == "running" else None,
        }
