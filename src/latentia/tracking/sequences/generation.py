"""`tracking generate`: tables of flashes for experiments and simulations."""

from collections.abc import Sequence
from itertools import product
from typing import Unpack

import numpy as np
import pandas as pd

from latentia.errors import LimitError, require, require_choice, require_count, require_seed
from latentia.tracking.sequences.problems import (
    BLOCK,
    FLASHES,
    PROBLEMS,
    DesignOptions,
    Hazard,
    Problem,
    draw_flashes,
    find_design,
    usual_flashes,
)
from latentia.tracking.sequences.schedule import draw_schedule

MOST_FLASHES = 10_000_000
MOST_RUNS = 100_000
_SCHEDULE_FLASHES = 52_000  # for one person, near enough to apply the limit


class GenerateOptions(DesignOptions, total=False):
    """The options of `generate`, other than its seed."""

    problem: str
    flashes: str | Sequence[str] | None
    subjects: int
    sessions: int
    runs: int
    yoked: bool
    block: int


def generate(
    problem: str = "large",
    flashes: str | Sequence[str] | None = None,
    *,
    seed: int = 0,
    subjects: int = 1,
    sessions: int = 1,
    runs: int = 1,
    yoked: bool = False,
    block: int = BLOCK,
    **design: Unpack[DesignOptions],
) -> pd.DataFrame:
    """Draw sequences of flashes.

    Parameters
    ----------
    problem
        `large` or `small` (Robinson's Appendix B), `hazard` (a constant chance of change), or
        `schedule` (the 15 sessions of Appendix D).
    flashes
        `random`, `constrained` or `independent`; by default `random`, or `independent` for
        `hazard`. Several kinds give a run each, with the same steps, and a `constraint` column.
    seed
        A run's steps depend only on this and on its subject, session and run numbers.
    subjects, sessions, runs
        The number of people, of sessions for each, and of problems in each session.
    yoked
        Give every subject the same sequences, as Robinson did.
    block
        The size of each population of constrained flashes.
    **design
        For `large` and `small`: `levels`, `lengths` and `largest_step`, to replace Robinson's.
        For `hazard`: `hazard`, `trials`, `limits` or `levels`, `shortest` and `smallest_step`.
        `DesignOptions` explains each.

    Returns
    -------
    One row a flash: subject, session, run, trial, outcome and probability.
    """
    require_choice("problem", problem, [*PROBLEMS, "hazard", "schedule"])
    require_seed(seed)
    for what, count in {"subjects": subjects, "sessions": sessions, "runs": runs}.items():
        require_count(f"number of {what}", count, MOST_RUNS)
    people = [0] * subjects if yoked else range(subjects)

    if problem == "schedule":
        require(
            (flashes, sessions, runs, block, design) == (None, 1, 1, BLOCK, {}),
            "The schedule fixes its own design. Give only subjects, a seed, and yoked or not.",
        )
        _check_size(subjects * _SCHEDULE_FLASHES, subjects)
        drawn = {person: draw_schedule(seed, person) for person in set(people)}
        table = pd.concat([drawn[person] for person in people], keys=range(1, subjects + 1))
        return table.droplevel(1).reset_index(names="subject")

    flashes = usual_flashes(problem) if flashes is None else flashes
    kinds = [flashes] if isinstance(flashes, str) else flashes
    types = {kind: find_design(problem, kind, block, design) for kind in kinds}
    require(types, "Give at least one kind of flashes.")
    problems = subjects * sessions * runs
    _check_size(problems * sum(each.trials for each in types.values()), problems * len(types))
    return _draw_runs(types, seed, people, sessions, runs, block)


def _draw_runs(
    types: dict[str, Problem | Hazard],
    seed: int,
    people: Sequence[int],
    sessions: int,
    runs: int,
    block: int,
) -> pd.DataFrame:
    labels, outcomes, probabilities = [], [], []
    for (subject, person), session, run in product(enumerate(people), range(sessions), range(runs)):
        series = [seed, person, session, run]
        for place, (kind, design) in enumerate(types.items()):
            steps = design.draw(np.random.default_rng(series))
            flash_rng = np.random.default_rng([*series, 1 + FLASHES.index(kind)])
            outcomes.append(draw_flashes(steps, kind, flash_rng, block))
            probabilities.append(np.repeat(steps.probability, steps.length))
            labels.append((subject + 1, session + 1, run * len(types) + place + 1))
    sizes = [len(outcome) for outcome in outcomes]
    table = pd.DataFrame(np.repeat(labels, sizes, axis=0), columns=["subject", "session", "run"])
    table["trial"] = np.concatenate([np.arange(1, size + 1) for size in sizes])
    table["outcome"] = np.concatenate(outcomes)
    table["probability"] = np.concatenate(probabilities)
    if len(types) > 1:
        table["constraint"] = np.take(list(types), (table["run"].to_numpy() - 1) % len(types))
    return table


def _check_size(flashes: float, runs: int) -> None:
    if flashes > MOST_FLASHES or runs > MOST_RUNS:
        raise LimitError(
            f"That is about {flashes:,.0f} flashes, and the limit is {MOST_FLASHES:,} in at most "
            f"{MOST_RUNS:,} runs. Generate fewer at a time, with different seeds."
        )
