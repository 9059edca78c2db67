"""Running a simulated person through a design, as a live session would."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from latentia.arrays import Floats
from latentia.errors import require, require_choice
from latentia.threshold.data.trials import Trials
from latentia.threshold.design.durations import Design
from latentia.threshold.design.levels import LevelDesign
from latentia.threshold.design.quest import Quest
from latentia.threshold.design.session import Session
from latentia.threshold.design.staircase import Staircase
from latentia.threshold.model.parameters import Assumptions
from latentia.threshold.simulation.people import Population, limits
from latentia.threshold.simulation.responses import Dispositions, Person

DESIGNS = ("threshold", "reaction", "ladder")
LEVEL_DESIGNS = ("threshold", "slope", "staircase", "ladder")

_LADDER = (0.5, 0.7, 0.85, 1.0, 1.2, 1.45, 2.0)  # times the population's typical median
_LINEAR_LADDER = (-2.4, -1.4, -0.6, 0.0, 0.6, 1.4, 2.4)  # SDs from it


@dataclass(frozen=True, kw_only=True)
class DesignSettings:
    """How a simulated session chooses its stimuli.

    Attributes
    ----------
    design
        A goal of `Design` or `LevelDesign`; `staircase`, on levels; or `ladder`.
    shortest, longest, lowest, highest
        The limits of an adaptive design, on durations or on levels.
    durations, levels
        The rungs of a ladder, each shown once in every block, in random order.
    step, down
        As in `Staircase`.
    catch_rate
        The share of trials without a stimulus.
    window
        How long after onset a response still counts.
    known_guess_rate
        A guess rate that the design and the fit are told, as in forced choice.
    known
        All that they are told; `suited_to` fills it in.
    """

    design: str = "threshold"
    shortest: float | None = None
    longest: float | None = None
    durations: tuple[float, ...] = ()
    lowest: float | None = None
    highest: float | None = None
    levels: tuple[float, ...] = ()
    step: float | None = None
    down: int = 2
    catch_rate: float = 0.0
    window: float = math.inf
    known_guess_rate: float | None = None
    known: Assumptions = field(default_factory=Assumptions)

    def __post_init__(self) -> None:
        require_choice("design", self.design, dict.fromkeys(DESIGNS + LEVEL_DESIGNS))
        require(0 <= self.catch_rate < 1, "catch_rate is a share of trials, from 0 to below 1.")
        require(self.window > 0, "window must be above 0.")
        require(0 <= (self.known_guess_rate or 0) < 0.9, "A known guess rate must be below 0.9.")
        if self.design == "ladder":
            require(
                {self.shortest, self.longest, self.lowest, self.highest} == {None},
                "A ladder takes durations or levels, not the limits of an adaptive design.",
            )
            require(
                all(duration >= 0 for duration in self.durations)
                and np.isfinite(self.levels).all(),
                "A ladder's durations must be 0 or more, and its levels finite.",
            )
        else:
            require(
                not (self.durations or self.levels),
                "durations and levels are for the ladder design. Choose that design.",
            )

    def suited_to(self, population: Population) -> DesignSettings:
        """Fill in missing limits (as the paper has them: 0.1 and 8 for a median of 2) or rungs."""
        guess_rate, axis = self.known_guess_rate, population.axis
        known = Assumptions(
            guess_rate=population.guessing, axis=axis, alternatives=population.alternatives
        )
        if guess_rate is not None or not known.forced_choice:
            known = replace(known, guess_rate=guess_rate)
        of_durations = (
            self.shortest,
            self.longest,
            self.durations or None,
            self.window < math.inf or None,
        )
        of_levels = self.lowest, self.highest, self.levels or None, self.step
        require_choice(
            f"design on the {axis} axis:",
            self.design,
            DESIGNS if axis == "duration" else LEVEL_DESIGNS,
        )
        require(
            set(of_levels if axis == "duration" else of_durations) == {None},
            "shortest, longest, durations and window are for durations. lowest, highest, levels "
            "and step are for levels, and need an axis.",
        )
        require(axis != "linear" or not self.catch_rate, "Catch trials need the log axis.")
        require(
            axis == "duration" or known.guess_rate in (None, 1 / (population.alternatives or 1)),
            "On a level axis, give forced choice as a number of alternatives.",
        )
        (low, high), typical = limits(population.threshold_median), population.typical().threshold
        if self.design == "ladder":
            rungs = [rung * typical.median for rung in _LADDER]
            if axis == "linear":
                rungs = [typical.median + rung * typical.sd for rung in _LINEAR_LADDER]
            if axis == "duration":
                return replace(self, known=known, durations=self.durations or tuple(rungs))
            return replace(self, known=known, levels=self.levels or tuple(rungs))
        ends = (
            (low - 6 * typical.sd, high + 6 * typical.sd)
            if axis == "linear"
            else (low / 20, high * 4)
        )
        names = ("shortest", "longest") if axis == "duration" else ("lowest", "highest")
        filled: dict[str, Any] = {
            n: end for n, end in zip(names, ends, strict=True) if getattr(self, n) is None
        }
        if self.design == "staircase" and self.step is None:
            filled["step"] = (
                typical.sd / 2 if axis == "linear" else 1 + typical.sd / typical.median / 2
            )
        suited = replace(self, known=known, **filled)
        suited.session(0)  # refuses a bad range before any work starts
        return suited

    def session(self, seed: int) -> Session:
        """Return the adaptive design that a live run would use."""
        known = self.known
        options: dict[str, Any] = {"seed": seed, "catch_rate": self.catch_rate}
        if known.axis == "duration":
            return Design(*self.ends, goal=self.design, guess_rate=known.guess_rate, **options)
        options |= {"alternatives": known.alternatives, "axis": known.axis}
        if self.design == "staircase":
            return Staircase(*self.ends, step=self.step or math.nan, down=self.down, **options)
        return LevelDesign(*self.ends, goal=self.design, **options)

    @property
    def ends(self) -> tuple[float, float]:
        """The limits of an adaptive design, on whichever axis it has."""
        timed = self.known.axis == "duration"
        low, high = (self.shortest, self.longest) if timed else (self.lowest, self.highest)
        return math.nan if low is None else low, math.nan if high is None else high


def run_trials(
    person: Person, settings: DesignSettings, count: int, rng: np.random.Generator
) -> Trials:
    """Return one simulated session. Its first trials are a shorter session of the same design."""
    disposed = person.draw(rng, count, settings.window)
    timed = settings.known.axis == "duration"
    if settings.design == "ladder":
        stimuli = _ladder(settings, count, rng)
    elif (
        timed
        and settings.design == "threshold"
        and not (settings.catch_rate or disposed.afterwards or settings.window < math.inf)
    ):
        # The same trials as `Design` would give, in one compiled loop.
        stimuli = Quest(*settings.ends, settings.known.guess_rate or 0).run(disposed.needed)
    else:
        stimuli = _adaptive(settings.session(int(rng.integers(2**31))), disposed)
    if disposed.afterwards:
        time = np.array([disposed.respond(*trial) for trial in enumerate(stimuli)])
    else:
        time = np.where(disposed.needed_in_time() < stimuli, disposed.time, np.nan)
    trials = Trials.single(stimuli, ~np.isnan(time), time, np.full(count, settings.window))
    return trials if timed else trials.without_times()


def _ladder(settings: DesignSettings, count: int, rng: np.random.Generator) -> Floats:
    rungs = settings.durations or settings.levels
    require(rungs, "A ladder needs durations or levels.")
    shown = (
        rng.random(count) >= settings.catch_rate if settings.catch_rate else np.ones(count, bool)
    )
    blocks = np.tile(np.array(rungs), (int(shown.sum()) // len(rungs) + 1, 1))
    stimuli = np.zeros(count)
    stimuli[shown] = rng.permuted(blocks, axis=1).ravel()[: shown.sum()]
    return stimuli


def _adaptive(design: Session, disposed: Dispositions) -> Floats:
    stimuli = []
    for trial in range(len(disposed.needed)):
        stimuli.append(stimulus := design.propose())
        time = disposed.respond(trial, stimulus)
        if isinstance(design, Design):
            design.record(stimulus, not math.isnan(time), time, disposed.window)
        else:
            design.record(stimulus, not math.isnan(time))
    return np.array(stimuli)
