"""Running simulated people through a design."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from latentia.arrays import Floats
from latentia.errors import LimitError, require, require_choice, require_seed
from latentia.files import FilePath
from latentia.inference.parallel import parallel_map
from latentia.threshold.data.trials import Trials
from latentia.threshold.design.quest import Quest
from latentia.threshold.estimation.withholding import is_forced_choice
from latentia.threshold.simulation.people import (
    Person,
    Population,
    Range,
    Value,
    limits,
    read_reaction_times,
)

DESIGNS = ("threshold", "reaction", "ladder")
MOST_ROWS = 5_000_000
MOST_SUBJECTS = 100_000

_LADDER = (0.5, 0.7, 0.85, 1.0, 1.2, 1.45, 2.0)  # times the population's typical median


@dataclass(frozen=True, kw_only=True)
class DesignSettings:
    """How a simulated session chooses its durations.

    Attributes
    ----------
    design
        `threshold` or `reaction`, the goals of `Design`, or `ladder`.
    shortest, longest
        The limits of an adaptive design.
    durations
        The rungs of a ladder, each shown once in every block, in random order.
    catch_rate
        The share of trials without a stimulus.
    window
        How long after onset a response still counts.
    known_guess_rate
        A guess rate that the design and the fit are told, as in forced choice.
    """

    design: str = "threshold"
    shortest: float | None = None
    longest: float | None = None
    durations: tuple[float, ...] = ()
    catch_rate: float = 0.0
    window: float = math.inf
    known_guess_rate: float | None = None

    def __post_init__(self) -> None:
        require_choice("design", self.design, DESIGNS)
        require(0 <= self.catch_rate < 1, "catch_rate is a share of trials, from 0 to below 1.")
        require(self.window > 0, "window must be above 0.")
        require(0 <= (self.known_guess_rate or 0) < 0.9, "A known guess rate must be below 0.9.")
        if self.design == "ladder":
            require(
                self.shortest is None and self.longest is None,
                "A ladder takes durations, not shortest and longest.",
            )
            require(
                all(0 <= duration < math.inf for duration in self.durations),
                "A ladder's durations must be finite and 0 or more.",
            )
        else:
            require(not self.durations, "durations are for the ladder design. Choose that design.")

    def suited_to(self, population: Population) -> "DesignSettings":
        """Fill in missing limits as the paper has them (0.1 and 8 for a median of 2), or rungs."""
        if self.known_guess_rate is None and is_forced_choice(population.guess_rate):
            return replace(self, known_guess_rate=population.guess_rate).suited_to(population)
        low, high = limits(population.threshold_median)
        if self.design == "ladder":
            rungs = tuple(rung * math.sqrt(low * high) for rung in _LADDER)
            return replace(self, durations=self.durations or rungs)
        shortest = low / 20 if self.shortest is None else self.shortest
        longest = high * 4 if self.longest is None else self.longest
        Quest(shortest, longest)  # refuses a bad range before any work starts
        return replace(self, shortest=shortest, longest=longest)


def run_trials(
    person: Person, settings: DesignSettings, count: int, rng: np.random.Generator
) -> Trials:
    """Return one simulated session. Its first trials are a shorter session of the same design."""
    needed, time = person.draw(rng, count, settings.window)
    if settings.design == "reaction":
        duration = _place_for_reaction(settings, needed, time, rng)
    elif settings.catch_rate:
        shown = rng.random(count) >= settings.catch_rate
        duration = np.zeros(count)
        duration[shown] = _place(settings, needed[shown], rng)
    else:
        duration = _place(settings, needed, rng)
    response = needed < duration
    time = np.where(response, time, np.nan)
    return Trials.single(duration, response, time, np.full(count, settings.window))


def _place(settings: DesignSettings, needed: Floats, rng: np.random.Generator) -> Floats:
    if settings.design == "threshold":
        return Quest(*_range(settings), settings.known_guess_rate or 0).run(needed)
    require(settings.durations, "A ladder needs durations.")
    blocks = np.tile(settings.durations, (len(needed) // len(settings.durations) + 1, 1))
    return rng.permuted(blocks, axis=1).ravel()[: len(needed)].astype(np.float64)


def _place_for_reaction(
    settings: DesignSettings, needed: Floats, time: Floats, rng: np.random.Generator
) -> Floats:
    from latentia.threshold.design.durations import Design

    seed = int(rng.integers(2**31))
    design = Design(
        *_range(settings),
        seed=seed,
        catch_rate=settings.catch_rate,
        guess_rate=settings.known_guess_rate,
    )
    durations = []
    for threshold, moment in zip(needed.tolist(), time.tolist(), strict=True):
        duration = design.next_duration()
        response = threshold < duration
        design.record(duration, response, moment if response else None)
        durations.append(duration)
    return np.array(durations)


def _range(settings: DesignSettings) -> tuple[float, float]:
    return settings.shortest or math.nan, settings.longest or math.nan


def simulate(
    *,
    family: str = "weibull",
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
    catch_rate: float = 0.0,
    window: float = math.inf,
    subjects: int = 1,
    trials: int = 160,
    seed: int = 0,
) -> pd.DataFrame:
    """Simulate people's trials, as a table that `fit` reads.

    Parameters
    ----------
    family, threshold_median, threshold_sd, relative_sd, lapse_rate, guess_rate
        The people, as in `Population`. A pair (low, high) in place of a number makes it differ
        between people, log-uniformly.
    reaction, reaction_median, reaction_ratio, reaction_sd
        Their reaction times, likewise.
    reaction_file
        A table of real reaction times (`rt`, by `subject`) to resample.
    design, shortest, longest, durations, catch_rate, window
        As in `DesignSettings`. The design is `ladder` if durations are given, else `threshold`.

    Returns
    -------
    DataFrame
        `subject`, `trial`, `duration`, `response`, `time`, `window` if there is one, and each
        person's true medians and SDs in columns that start with `true_`.
    """
    population = Population(
        family=family,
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
    )
    settings = DesignSettings(
        design=design or ("ladder" if len(durations) else "threshold"),
        shortest=shortest,
        longest=longest,
        durations=tuple(durations),
        catch_rate=catch_rate,
        window=window,
    ).suited_to(population)
    require(subjects >= 1 and trials >= 1, "subjects and trials must be at least 1.")
    require_seed(seed)
    if subjects * trials > MOST_ROWS or subjects > MOST_SUBJECTS:
        raise LimitError(
            f"One simulation holds at most {MOST_ROWS:,} trials and {MOST_SUBJECTS:,} subjects. "
            "Ask for fewer, or use `latentia study run`."
        )

    def session(subject: int) -> tuple[Person, Trials]:
        rng = np.random.default_rng([seed, subject])
        person = population.draw(rng)
        return person, run_trials(person, settings, trials, rng)

    people, sessions = zip(*parallel_map(session, range(subjects), "Simulating"), strict=True)
    table = pd.DataFrame(
        {
            "subject": np.repeat(np.arange(1, subjects + 1), trials),
            "trial": np.tile(np.arange(1, trials + 1), subjects),
            "duration": np.concatenate([s.stimulus for s in sessions]),
            "response": np.concatenate([s.yes for s in sessions]).astype(np.int64),
            "time": np.concatenate([s.time for s in sessions]),
        }
    )
    if window < math.inf:
        table["window"] = window
    for name in "threshold_median", "threshold_sd", "reaction_median", "reaction_sd":
        table[f"true_{name}"] = np.repeat([person.truth()[name] for person in people], trials)
    return table


def as_value(name: str, given: float | Sequence[float] | None) -> Value | None:
    """Read one number as itself and two as a range."""
    if given is None:
        return None
    numbers = np.atleast_1d(np.asarray(given, float)).tolist()
    require(len(numbers) in (1, 2), f"{name} takes one number, or two for a range.")
    return numbers[0] if len(numbers) == 1 else Range(*numbers)
