"""The tracking task on the server: its blocks, what comes next, the pay, and its rows."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import ceil
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from latentia import tracking
from latentia.experiments.records import Presented, not_due
from latentia.experiments.tasks.task import Column, Plan, Task, about
from latentia.experiments.tasks.tracking.pay import pay_slip, total_pay
from latentia.experiments.tasks.tracking.settings import Block, Tracking
from latentia.results import Result
from latentia.tracking.sequences.problems import START, usual_flashes
from latentia.tracking.sequences.schedule import draw_schedule

_INSTRUCTIONS = """\
You will see two lights. At each flash, either the left or the right one lights up, as if a ball \
were drawn from a jar of left and right balls.

Keep the slider at your best guess of the percentage of right balls in the jar: 0 if all are left, \
100 if all are right. If you think that 7 flashes in 10 will be on the right, set it to 70.

The mix in the jar changes without warning, by a little or by a lot. Follow it as closely as you \
can. When you have no idea, 50 is the safest answer."""
_PAY = """

You earn up to {currency}{rate} a minute, less an amount that grows with the square of your error, \
so large errors cost the most. Leaving the slider at 50 earns nothing."""

# About 45 minutes, as Robinson gave before his 15 sessions.
_PRESET_PRACTICE = (Block(problem="large", practice=True), Block(problem="small", practice=True))
_SHORTEST_PROBLEM = 1000  # flashes; a longer block joins several problems

_COLUMNS = {
    "session": Column("The session; 0 is a preset's practice."),
    "run": Column("The block within its session; practice blocks are numbered apart."),
    "trial": Column("The flash within its run, from 1."),
    "outcome": Column("1 for the right light, 0 for the left."),
    "estimate": Column("The slider, from 0 to 1, as the next flash appeared."),
    "probability": Column("The true probability of the right light."),
    "problem": Column("The type of problem: large, small or hazard."),
    "constraint": Column("How flashes were drawn: random, constrained or independent."),
    "rate": Column("Flashes a second."),
    "status": Column("counted or practice."),
    "duration": Column("How long the flash was really shown.", "s"),
    "touched": Column("1 once the slider has been touched in this run."),
    "resumed": Column("1 on the first flash after a pause or a reload."),
    "interrupted": Column("1 throughout a run that was paused or reloaded."),
    "complete": Column("1 throughout a run that reached its last flash."),
}


class Flash(Presented):
    """One flash, with the slider as it stood when the next one appeared."""

    kind: Literal["flash"]
    estimate: float = Field(ge=0, le=1)
    touched: bool
    resumed: bool


class TrackingTask(Task):
    """One run of the tracking task. Flashes are numbered from 0 through all its blocks."""

    name, row, Settings, Record = "tracking", "flash", Tracking, Flash
    columns = _COLUMNS

    def __init__(self, settings: Tracking, seed: int, plan: Plan | None = None) -> None:
        self.settings = settings
        self.pays, self.currency = settings.pay_per_minute > 0, settings.currency
        self.plan = plan or _draw_plan(settings, seed)
        self._bounds = [0, *accumulate(len(block["outcome"]) for block in self.plan)]
        self.size = self._bounds[-1]
        self._estimates: list[float] = []
        self._touched = False
        self._sessions = list(dict.fromkeys(block["session"] for block in self.plan))

    @staticmethod
    def shares_seed(settings: Tracking) -> bool:
        """Tell whether everyone sees the same flashes."""
        return settings.same_sequences

    def warning(self) -> str:
        """Warn of the lights."""
        return "Two small lights will flash, and may do so quickly."

    def session_minutes(self) -> list[float]:
        """Return the minutes of flashing and resting in each session."""
        seconds = dict.fromkeys(self._sessions, -self.settings.rest)
        for block in self.plan:
            seconds[block["session"]] += self.settings.rest + len(block["outcome"]) / block["rate"]
        return [each / 60 for each in seconds.values()]

    def is_between_sessions(self, place: int) -> bool:
        """Tell whether the next flash opens a later session."""
        if place not in self._bounds[1:-1]:
            return False
        index = self._bounds.index(place)
        return self.plan[index - 1]["session"] != self.plan[index]["session"]

    def _session_name(self, block: int) -> str:
        numbered = [session for session in self._sessions if session]
        if not (session := self.plan[block]["session"]):
            return "The practice session"
        return f"Session {numbered.index(session) + 1} of {len(numbered)}"

    def presentation(self) -> dict[str, Any]:
        """Return what the page must know of the settings."""
        settings = self.settings
        rate = np.format_float_positional(settings.pay_per_minute, min_digits=2)
        pay = _PAY.format(currency=settings.currency, rate=rate)
        return {
            "instructions": _INSTRUCTIONS + (pay if self.pays else ""),
            "sound": settings.masking_noise,
            "flash_duration": settings.flash_duration,
            "rest": settings.rest,
        }

    def place_after(self, record: Flash, place: int) -> int:
        """Return how many flashes are behind once this one is stored."""
        if place >= self.size:
            raise not_due()
        return place + 1

    def take(self, record: Flash) -> None:
        """Learn of the next stored flash."""
        self._estimates.append(record.estimate)
        self._touched = record.touched

    def step(self) -> dict[str, Any]:
        """Return the rest of the current block, without its probabilities, or else the end."""
        done = len(self._estimates)
        index = bisect_right(self._bounds, done) - 1
        if done == self.size:
            return {"kind": "done", "place": done, "pay": self._pay_slip()}
        block, offset = self.plan[index], done - self._bounds[index]
        follows = index > 0 and offset == 0
        session = [n for n, other in enumerate(self.plan) if other["session"] == block["session"]]
        minutes = self.session_minutes()[self._sessions.index(block["session"])]
        several = len(self._sessions) > 1
        return {
            "kind": "block",
            "place": done,
            "number": done,
            "outcomes": block["outcome"][offset:],
            "rate": block["rate"],
            "practice": block["practice"],
            "block": session.index(index) + 1,
            "blocks": len(session),
            "block_length": about(len(block["outcome"]) / block["rate"] / 60),
            "session": self._session_name(index) if several else None,
            "session_length": about(minutes),
            "ended": self._session_name(index - 1) if self.is_between_sessions(done) else None,
            "resumed": offset > 0,
            "slider": self._estimates[-1] if offset else START,
            "touched": offset > 0 and self._touched,
            "rest": follows,
            "pay": self._pay_slip() if follows else None,
        }

    def pay(self, records: Sequence[Flash]) -> float:
        """Return what the participant has earned."""
        return total_pay(self.plan, [record.estimate for record in records], self.settings)

    def _pay_slip(self) -> list[tuple[str, str]] | None:
        return pay_slip(self.plan, self._estimates, self.settings) if self.pays else None

    def table(self, records: Sequence[Flash]) -> pd.DataFrame:
        """Return one row a stored flash, with what was shown and what lay behind it."""
        shown = pd.DataFrame([vars(record) for record in records])
        blocks = [
            pd.DataFrame(
                {**block, "trial": np.arange(1, len(block["outcome"]) + 1), "block": index}
            )
            for index, block in enumerate(self.plan)
        ]
        planned = pd.concat(blocks, ignore_index=True)[: len(shown)]
        broken = (shown["interrupted"] | shown["resumed"]).groupby(planned["block"])
        return planned[["session", "run", "trial", "outcome"]].assign(
            estimate=shown["estimate"],
            **planned[["probability", "problem", "constraint", "rate"]],
            status=np.where(planned["practice"], "practice", "counted"),
            onset=shown["onset"],
            duration=shown["duration"],
            onset_error=shown["onset"] - shown["target"],
            dropped_frames=shown["dropped"],
            touched=shown["touched"].astype(int),
            resumed=shown["resumed"].astype(int),
            interrupted=broken.transform("any").astype(int),
            complete=(np.take(self._bounds, planned["block"] + 1) <= len(shown)).astype(int),
        )

    def plot(self, records: Sequence[Flash]) -> dict[str, Any]:
        """Return the researcher's live plot of these flashes."""
        truth = [p for block in self.plan for p in block["probability"]]
        series = [
            ("true probability", "line", [(r.number + 1, 100 * truth[r.number]) for r in records]),
            ("slider", "line", [(r.number + 1, 100 * r.estimate) for r in records]),
        ]
        return {"x": "flash", "y": "per cent right", "top": 100, "series": series}

    def recordings(self, rows: pd.DataFrame) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
        """Yield each block as a run of its session."""
        for (session, status, run), part in rows.groupby(["session", "status", "run"]):
            task = "practice" if status == "practice" else self.name
            yield {"ses": f"{session:02d}", "task": task, "run": str(run)}, part

    def concerns(self, counted: pd.DataFrame) -> list[str]:
        """Point out interruptions, and a slider that was never touched."""
        found = {
            "Some run was interrupted (`--where interrupted=0` leaves those out)": (
                counted["interrupted"].any()
            ),
            "Never touched the slider in some run": (
                not counted.groupby(["session", "run"])["touched"].max().all()
            ),
        }
        return [concern for concern, holds in found.items() if holds]

    def analysis(self) -> dict[str, Any]:
        """Ask for scores."""
        return {"command": "tracking score"}

    def analyse(self, counted: pd.DataFrame) -> Result:
        """Score the tracking."""
        return tracking.score(counted)


def _draw_plan(settings: Tracking, seed: int) -> Plan:
    listed = _PRESET_PRACTICE if settings.preset else settings.blocks
    seeds = np.random.default_rng(seed).integers(2**31, size=len(listed)).tolist()
    parts = [_draw_block(block, each) for block, each in zip(listed, seeds, strict=True)]
    if settings.preset:
        parts = [part.assign(session=0) for part in parts]
        schedule = draw_schedule(seed).assign(practice=False)
        parts += [part for _, part in schedule.groupby(["session", "run"])]
    plan: Plan = []
    for part in parts:
        [block] = part[["session", "practice", "problem", "constraint", "rate"]][:1].to_dict(
            "records"
        )
        earlier = [(b["session"], b["practice"]) for b in plan]
        block["run"] = 1 + earlier.count((block["session"], block["practice"]))
        plan.append(block | part[["outcome", "probability"]].to_dict("list"))
    return plan


def _draw_block(block: Block, seed: int) -> pd.DataFrame:
    flashes = block.flashes or usual_flashes(block.problem)
    if block.problem == "hazard":
        length: dict[str, Any] = {"trials": block.length} if block.length else {}
    else:
        length = {"runs": ceil((block.length or 1) / _SHORTEST_PROBLEM)}
    return tracking.generate(block.problem, flashes, seed=seed, **length)[: block.length].assign(
        session=block.session,
        practice=block.practice,
        problem=block.problem,
        constraint=flashes,
        rate=block.rate,
    )
