"""Who gets a run, which run is theirs, and how they leave. All run in the committer's thread."""

import secrets
import time
from typing import Any
from urllib.parse import parse_qsl

from latentia.errors import SettingsError
from latentia.experiments.identity import identity, participant_id
from latentia.experiments.records import Refusal
from latentia.experiments.settings import Experiment
from latentia.experiments.storage.run import Run
from latentia.experiments.storage.store import Store
from latentia.experiments.web.messages import Arrival, Departure, Join

_MOST_INVITED = 500  # at once
_INVALID = "This link is not valid. Please ask the researcher for a new one."
_CLOSED = "This experiment is not taking new participants just now."
_FULL = "This experiment is full."
_IN_USE = (
    "This participant id is in use. Continue in the browser where you began, or ask the "
    "researcher for your personal link."
)
_GONE = {
    "declined": "You chose not to take part, and nothing about you is stored.",
    "withdrew": "You have withdrawn from this experiment, and your data have been deleted.",
    "removed": "The researcher has ended this run, and its data have been deleted.",
    "moved": "This participant id has since been used in another browser. Please go on there.",
}


def same_secret(given: str, secret: str) -> bool:
    """Compare in constant time."""
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class Admission:
    """The rules of the general link, personal links, declining and withdrawal."""

    def __init__(self, experiment: Experiment, store: Store) -> None:
        self._limits = experiment.server
        self._store = store
        task = experiment.start_task(seed=0)
        self._invitation = {
            "title": experiment.title,
            "consent": experiment.text.consent,
            "warning": task.warning(),
            "length": task.length(),
            "id_parameter": self._limits.id_parameter,
        }

    def run(self, key: str) -> Run:
        """Return the run that a key opens, or say why there is none."""
        if run := self._store.find(key=key):
            return run
        if reason := self._store.departure(key):
            raise Refusal(410, _GONE[reason])
        raise Refusal(404, _INVALID)

    def welcome(self, arrival: Arrival) -> dict[str, Any]:
        """Return what the general link shows before anything is stored.

        That is the visitor's `own` run if their id shows it. Otherwise it is the `earlier` runs of
        this browser, and the `refusal` or `id_problem` that a new participant would meet.
        """
        query = {name.casefold(): value for name, value in parse_qsl(arrival.query, True)}
        given = query.get(self._limits.id_parameter.casefold())
        earlier = [run for key in set(arrival.keys) if (run := self._store.find(key=key))]
        subject, id_problem = self._subject(given)
        if subject:
            spelt = [run for run in earlier if identity(run.subject) == identity(subject)]
            if spelt:
                return {"own": min(spelt, key=lambda run: run.subject != given).key}
            earlier = []
        refusal = None
        try:
            self._check_code(query.get("join", ""))
            self._admit(subject)
        except Refusal as error:
            if not earlier:
                raise
            refusal = str(error)
        earlier.sort(key=lambda run: -run.created)
        return self._invitation | {
            "subject": subject,
            "id_problem": id_problem,
            "refusal": refusal,
            "earlier": [_recognisable(run) for run in earlier],
        }

    def _subject(self, given: str | None) -> tuple[str | None, str | None]:
        """Return the id in a link, or else what is wrong with it."""
        if given is None and not self._limits.needs_id:
            return None, None
        # A recruiting service leaves a mark such as {{%PROLIFIC_PID%}} where it filled nothing in.
        if not given or not given.strip() or given.startswith(("{", "${", "%", "[%")):
            return None, "Your link did not bring your participant id."
        try:
            return participant_id(given), None
        except SettingsError as error:
            return None, str(error)

    def join(self, request: Join) -> dict[str, Any]:
        """Start a run from the general link."""
        if self._store.find(key=request.key) or self._store.departure(request.key):
            return {}
        self._check_code(request.code)
        subject, id_problem = self._subject(request.subject)
        if id_problem:
            raise Refusal(422, id_problem)
        run = self._admit(subject)
        self._check_pace()
        if run:
            self._store.retire(run.key, run.link, "moved")
        else:
            run = self._store.add_run("general", subject, request.key)
        now = time.time()
        self._store.update(
            run, key=request.key, tab=None, stopped=None, seen=now, active=now, page_open=True
        )
        return {}

    def _admit(self, subject: str | None) -> Run | None:
        """Refuse a newcomer, or return the run that they take over if there is one."""
        run = self._store.named(subject) if subject else None
        # Ids are easy to guess, so one opens only a run that it made and that holds no trials.
        if run and (run.trials or run.link != "general" or not run.has_own_id(subject or "")):
            raise Refusal(409, _IN_USE)
        self.check_room(run)
        return run

    def check_room(self, run: Run | None) -> None:
        """Refuse to let a run from the general link begin if recruitment is closed or full."""
        now = time.time()
        if run and (run.trials or run.link != "general" or run.holds_a_place(now)):
            return
        if self._store.fact("closed") and not (run and run.was_just_active(now)):
            raise Refusal(403, _CLOSED)
        most = self._limits.max_runs
        if int(self._store.fact("runs made")) >= most and places_taken(self._store.runs()) >= most:
            raise Refusal(403, _FULL)

    def _check_code(self, code: str) -> None:
        if not (self._limits.general_link and same_secret(code, self._store.fact("join"))):
            raise Refusal(403, _INVALID)

    def _check_pace(self) -> None:
        if self._store.arrivals_since(time.time() - 60) >= self._limits.new_runs_per_minute:
            raise Refusal(429, "Many people are starting just now. Please wait a moment.")

    def depart(self, request: Departure) -> dict[str, Any]:
        """Record a refusal or delete a run, whether or not an earlier request is yet to arrive."""
        run = self._store.find(key=request.key)
        if run is None:
            if not self._store.departure(request.key):
                self._check_code(request.code)
                self._check_pace()
                self._store.retire(request.key, "general", "declined")
        elif request.reason == "withdrew":
            self._store.remove(run, "withdrew")
        elif run.trials:
            pass  # a late copy of a refusal, from someone who has since agreed
        elif run.link == "general":
            self._store.remove(run, "declined")
        else:
            self._store.clear_log(run)
            self._store.update(run, stopped="declined")
        return {}

    def invite(self, lines: list[str]) -> list[dict[str, Any]]:
        """Make a personal link for each id. One that exists gets no link to anybody's data."""
        subjects = []
        for number, line in enumerate(lines, 1):
            try:
                subjects += [participant_id(line)] if line.strip() else []
            except SettingsError as error:
                raise Refusal(422, f"No links were made. Line {number}: {error}") from error
        if not 0 < len(subjects) <= _MOST_INVITED:
            raise Refusal(422, f"Enter from 1 to {_MOST_INVITED} ids, one on each line.")
        return [{"subject": subject} | self._personal_link(subject) for subject in subjects]

    def _personal_link(self, subject: str) -> dict[str, Any]:
        run = self._store.named(subject)
        if run is None:
            return {"key": self._store.add_run("personal", subject).key, "exists": False}
        unused = run.link == "personal" and run.subject == subject and not run.saved
        return {"key": run.key if unused else None, "exists": True}


def places_taken(runs: list[Run]) -> int:
    """Count the runs that fill `max_runs`."""
    now = time.time()
    return sum(run.link == "general" and run.holds_a_place(now) for run in runs)


def _recognisable(run: Run) -> dict[str, Any]:
    """Describe a run so that its owner knows it, without showing a whole id to the next person."""
    numbered = run.subject == run.pseudonym
    return {
        "key": run.key,
        "name": run.subject if numbered else f"the id that ends in {run.subject[-4:]}",
        "began": run.created,
        "finished": bool(run.finished),
        "progress": run.progress,
    }
