"""One participant's way through the experiment, and the state that it is in."""

from dataclasses import dataclass

from latentia.experiments.identity import identity
from latentia.experiments.settings import Experiment

_LONGEST_SILENCE = 30  # seconds; an open page reports every 10
_LONGEST_IDLE = 10 * 60  # seconds on an open page without a trial or a press of Continue
_LONGEST_BREAK = 7 * 24 * 3600  # seconds between sessions for which a place is kept


@dataclass(frozen=True)
class Run:
    """A row of the table `runs`. Moments are on the server's clock."""

    id: int
    key: str  # the secret in the personal link
    subject: str  # the id that was given, or else a number such as P001
    link: str  # general, personal or preview
    code: str
    created: float
    seen: float | None  # the page's latest request
    finished: float | None
    settings: int | None  # fixed, with the seed and plan, by the first trial
    seed: int | None
    version: str | None
    tab: str | None  # the only tab that may write
    device: str | None
    size: int  # flashes or slots in the plan
    place: int  # how many of them are behind
    saved: int  # records of any kind
    trials: int
    late: int
    dropped: int
    interrupted: int
    identity: str | None  # None for the later of two spellings that schema 1 let in
    pseudonym: str  # the same as `subject` where that is a number of ours
    consented: float | None
    stopped: str | None  # declined, failed check or left
    active: float | None  # the latest record or visit
    presented: float | None  # the latest trial
    page_open: int
    between_sessions: int

    @property
    def progress(self) -> float:
        """The share of the plan that is behind."""
        return 1 if self.finished else self.place / max(self.size, 1)

    def has_own_id(self, subject: str) -> bool:
        """Tell whether this is the id that the run was given, and not a name of our making."""
        return self.subject != self.pseudonym and self.identity == identity(subject)

    def completion_code(self, experiment: Experiment) -> str | None:
        """Return the code that the participant was shown, if they have finished."""
        return (experiment.completion.code or self.code) if self.finished else None

    def state(self, now: float) -> str:
        """Return the word for the run on the researcher's page and in exports."""
        if self.finished:
            return "done"
        if self.stopped:
            return self.stopped
        if not self.trials:
            return "not started"
        if self.between_sessions:
            return "between sessions"
        return "running" if self._is_here(now) else "away"

    def holds_a_place(self, now: float) -> bool:
        """Tell whether the run counts towards `max_runs`."""
        expected = self.between_sessions and now - (self.active or 0) < _LONGEST_BREAK
        return bool(self.finished or (not self.stopped and (expected or self._is_here(now))))

    def was_just_active(self, now: float) -> bool:
        """Tell whether the participant did something in the last few minutes."""
        return now - (self.active or 0) < _LONGEST_IDLE

    def _is_here(self, now: float) -> bool:
        heard = now - (self.seen or 0) < _LONGEST_SILENCE
        return bool(self.page_open) and heard and self.was_just_active(now)
