"""`threshold simulate`: simulated people's trials as a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from latentia.errors import LimitError, require, require_choice, require_seed
from latentia.files import FilePath
from latentia.inference.parallel import parallel_map
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.simulation.conditions import Conditions
from latentia.threshold.simulation.people import Population, Range, Value, read_reaction_times
from latentia.threshold.simulation.responses import Departures, Person
from latentia.threshold.simulation.sessions import DesignSettings, run_trials

MOST_ROWS = 5_000_000
MOST_SUBJECTS = 100_000


def simulate(
    *,
    axis: str | None = None,
    alternatives: int | None = None,
    family: str | None = None,
    threshold_median: float | Sequence[float] = 2.0,
    threshold_sd: float | Sequence[float] | None = None,
    relative_sd: float | Sequence[float] | None = None,
    reaction: str = "random",
    reaction_median: float | Sequence[float] | None = None,
    reaction_ratio: float | Sequence[float] | None = None,
    reaction_sd: float | Sequence[float] | None = None,
    reaction_file: FilePath | None = None,
    lapse_rate: float = 0.0,
    guess_rate: float = 0.0,
    design: str | None = None,
    shortest: float | None = None,
    longest: float | None = None,
    durations: Sequence[float] = (),
    lowest: float | None = None,
    highest: float | None = None,
    levels: Sequence[float] = (),
    step: float | None = None,
    down: int = 2,
    catch_rate: float = 0.0,
    window: float = math.inf,
    subjects: int = 1,
    trials: int = 160,
    conditions: Sequence[str] = (),
    seed: int = 0,
    **others: Any,
) -> pd.DataFrame:
    """Simulate people's trials, as a table that `fit` reads.

    Parameters
    ----------
    axis, alternatives
        By default the stimulus is a duration. `linear` or `log` makes it a level, without times,
        and `alternatives` makes the task forced choice.
    family, threshold_median, threshold_sd, relative_sd, lapse_rate, guess_rate
        The people, as in `Population`. A pair (low, high) in place of a number makes it differ
        between people, log-uniformly.
    reaction, reaction_median, reaction_ratio, reaction_sd
        Their reaction times, likewise.
    reaction_file
        A table of real reaction times (`rt`, by `subject`) to resample.
    design, shortest, longest, durations, lowest, highest, levels, step, down, catch_rate, window
        As in `DesignSettings`. The design is `ladder` if durations or levels are given, else
        `threshold`.
    subjects, trials
        The people, and the trials of each; both are for each condition.
    conditions
        The names of two conditions, which makes a study of them.
    **others
        The fields of `Departures`, for people who break the model, and those of `Conditions`:
        `difference`, `between_sd`, `effect_sd`, `paired` and so on.

    Returns
    -------
    DataFrame
        `subject`, any `condition`, `trial`, `duration` or `level`, `response`, `time`, any
        `window`, and each person's true medians and SDs in columns that start with `true_`.
    """
    departures, study = (
        {f.name: others.pop(f.name) for f in fields(kind) if f.name in others}
        for kind in (Departures, Conditions)
    )
    for name in others:
        require_choice("option", name, [f.name for f in (*fields(Departures), *fields(Conditions))])
    if axis is None:
        axis = "linear" if len(levels) or (lowest, highest) != (None, None) else "duration"
    population = Population(
        axis=axis,
        alternatives=alternatives,
        family=family or usual_family(axis, alternatives),
        threshold_median=as_value("threshold_median", threshold_median) or 0,
        threshold_sd=as_value("threshold_sd", threshold_sd),
        relative_sd=as_value("relative_sd", relative_sd),
        reaction=reaction,
        reaction_median=as_value("reaction_median", reaction_median),
        reaction_ratio=as_value("reaction_ratio", reaction_ratio),
        reaction_sd=as_value("reaction_sd", reaction_sd),
        recorded=() if reaction_file is None else read_reaction_times(reaction_file),
        lapse_rate=lapse_rate,
        guess_rate=guess_rate,
        **departures,
    )
    settings = DesignSettings(
        design=design or ("ladder" if len(durations) + len(levels) else "threshold"),
        shortest=shortest,
        longest=longest,
        durations=tuple(durations),
        lowest=lowest,
        highest=highest,
        levels=tuple(levels),
        step=step,
        down=down,
        catch_rate=catch_rate,
        window=window,
    ).suited_to(population)
    require(subjects >= 1 and trials >= 1, "subjects and trials must be at least 1.")
    require_seed(seed)
    names = list(conditions) or ["a", "b"] * bool(study)
    require(
        not names or len(set(names)) == len(names) == 2, "conditions takes two different names."
    )
    if subjects * trials * (len(names) or 1) > MOST_ROWS or subjects > MOST_SUBJECTS:
        raise LimitError(
            f"One simulation holds at most {MOST_ROWS:,} trials and {MOST_SUBJECTS:,} subjects. "
            "Ask for fewer, or use `latentia study run`."
        )

    if names:
        drawn = list(Conditions(**study).people(population, subjects, np.random.default_rng(seed)))
        labels: dict[str, Sequence[object]] = {
            "subject": [s for s, _, _ in drawn],
            "condition": [names[c] for _, c, _ in drawn],
        }
    else:
        labels = {"subject": list(range(1, subjects + 1))}

    def session(index: int) -> tuple[Person, Trials]:
        rng = np.random.default_rng([seed, index, *[1] * bool(names)])
        person = drawn[index][2] if names else population.draw(rng)
        return person, run_trials(person, settings, trials, rng)

    return _table(labels, parallel_map(session, range(len(labels["subject"])), "Simulating"), axis)


def usual_family(axis: str, alternatives: int | None) -> str:
    """Return the family that the fit assumes by default for responses alone."""
    return Assumptions(axis=axis, alternatives=alternatives).curve_for(timed=False)


def _table(
    labels: Mapping[str, Sequence[object]], sessions: Sequence[tuple[Person, Trials]], axis: str
) -> pd.DataFrame:
    count, rows = sessions[0][1].size, Trials.joined(trials for _, trials in sessions)
    table = pd.DataFrame({name: np.repeat(np.array(each), count) for name, each in labels.items()})
    table["trial"] = np.tile(np.arange(1, count + 1), len(sessions))
    table["duration" if axis == "duration" else "level"] = rows.stimulus
    table["response"], truths = rows.yes.astype(np.int64), ["threshold_median", "threshold_sd"]
    if axis == "duration":
        table["time"] = rows.time
        truths += ["reaction_median", "reaction_sd"]
    if rows.window[0] < math.inf:
        table["window"] = rows.window
    for name in truths:
        table[f"true_{name}"] = np.repeat([person.truth()[name] for person, _ in sessions], count)
    return table


def as_value(name: str, given: float | Sequence[float] | None) -> Value | None:
    """Read one number as itself and two as a range."""
    if given is None:
        return None
    numbers = np.atleast_1d(np.asarray(given, float)).tolist()
    require(len(numbers) in (1, 2), f"{name} takes one number, or two for a range.")
    return numbers[0] if len(numbers) == 1 else Range(*numbers)
