"""The Monte Carlo study of Wang et al. (2022), and the questions that the paper leaves open."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from latentia.errors import require
from latentia.results import Result
from latentia.studies.engine.summary import StudyResult
from latentia.studies.papers.wang2022_claims import answers, conclusions
from latentia.studies.running import run
from latentia.threshold.model.families import FAMILIES
from latentia.threshold.simulation.people import Population
from latentia.threshold.simulation.sessions import DesignSettings, run_trials

# Section 4.3.1.
MEDIAN, REACTION = 2.0, 1.0
SDS = (0.25, 0.5, 1.0, 1.5)
TRIALS = (80, 160, 320, 640, 1280, 2560)
REPEATS = 1000

_LIMITS: dict[str, Any] = {"shortest": 0.1, "longest": 8.0}
_PEOPLE = {"threshold_median": MEDIAN, "reaction_median": REACTION}
_SMALLER: dict[str, Any] = {
    "trials": [80, 320],
    "people": _PEOPLE | {"family": list(FAMILIES), "threshold_sd": [0.5, 1.0]},
}
_PLACED_PEOPLE = 12  # whose durations are shown for each design


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class WangResult(Result):
    """The paper's study, rerun.

    Attributes
    ----------
    study
        The paper's own 23 distributions, with errors in its units.
    varying
        The two-step fit on people whose reaction time varies.
    extended
        Both designs and the joint fit, for a constant and a random reaction time, or None.
    placed
        The durations that each design chose, over the true median, or None.
    """

    command = "reproduce wang2022"

    study: StudyResult
    varying: StudyResult
    extended: Mapping[str, StudyResult] | None = None
    placed: pd.DataFrame | None = None

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        """Return the RMS errors, the verdicts, every measure, and any extension."""
        tables = {
            "results": self._results,
            "conclusions": lambda: conclusions(self.cells, self.varying.summary()),
            "cells": lambda: self.cells,
        }
        if self.extended is None:
            return tables
        return tables | {
            "extended": self._extended,
            "answers": lambda: answers(self._extended(), self.placed),
        }

    def headline(self) -> str:
        """Say how many of the paper's conclusions hold."""
        verdicts = self.table("conclusions")
        doubted = verdicts[verdicts.verdict != "holds"]
        return " ".join(
            [
                f"In {self.study.settings['repeats']:,} simulated repeats of each of the paper's "
                f"23 distributions, {len(verdicts) - len(doubted)} of its {len(verdicts)} "
                "conclusions hold in full.",
                *(f"Conclusion {row.number} {row.verdict}." for row in doubted.itertuples()),
            ]
        )

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        """Return the errors at one SD; the verdicts are prose, which `findings` gives."""
        results = self._results()
        shown = results[(results.sd == 1) & results.trials.isin([80, 320, 2560])]
        return [("RMS errors at SD 1 (table `results` has every cell)", shown)]

    def findings(self) -> list[str]:
        """Return a paragraph for each conclusion, and for each open question that was studied."""
        paragraphs = [
            f"{row.number}. {row.conclusion} This {row.verdict.upper()}. {row.evidence}"
            for row in self.table("conclusions").itertuples()
        ]
        if self.extended is not None:
            paragraphs += [f"{r.question} {r.answer}" for r in self.table("answers").itertuples()]
        return paragraphs

    def __repr__(self) -> str:
        return "\n\n".join([super().__repr__(), *self.findings()])

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every measure of the paper's study, with the SD as a number."""
        cells = self.study.table("cells").rename(columns={"threshold_sd": "sd"})
        return cells.astype({"sd": float}).drop(columns=["design", "method"])

    def _results(self) -> pd.DataFrame:
        threshold, reaction = (
            self.cells[self.cells.parameter == name].reset_index(drop=True)
            for name in ("threshold_median", "reaction_median")
        )
        return threshold[["family", "sd", "trials", "repeats"]].assign(
            threshold_rms=threshold.rms_error, reaction_rms=reaction.rms_error
        )

    def _extended(self) -> pd.DataFrame:
        summaries = {name: study.summary() for name, study in (self.extended or {}).items()}
        return pd.concat(summaries).droplevel(1).reset_index(names="reaction")


def reproduce(
    seed: int = 0,
    *,
    repeats: int = REPEATS,
    extended: bool = False,
    extended_repeats: int = 20,
    workers: int | None = None,
    scheduler: str | None = None,
) -> WangResult:
    """Run the paper's study with its own design and two-step fit.

    Parameters
    ----------
    repeats
        For each of the 23 distributions; the paper has 1,000.
    extended
        Also try the joint fit, the joint design and a random reaction time.
    extended_repeats
        People for each of 12 distributions in that extension.
    workers, scheduler
        As in `studies.run`.
    """
    require(repeats >= 20, "repeats must be at least 20, or no conclusion can be judged.")
    require(extended_repeats >= 2, "extended_repeats must be at least 2.")

    def study(**spec: Any) -> StudyResult:
        shared = {"paradigm": "threshold", "seed": seed, "design": _LIMITS, "methods": "two-step"}
        return run(shared | spec, workers=workers, scheduler=scheduler)

    people = [
        _PEOPLE
        | {
            "family": family,
            "threshold_sd": list(SDS[:-1] if family == "uniform" else SDS),
            "reaction": "constant",
        }
        for family in FAMILIES
    ]
    paper = study(repeats=repeats, trials=list(TRIALS), people=people, errors="absolute")
    varying = study(repeats=max(repeats // 10, 20), **_SMALLER)
    extension = {
        reaction: study(
            repeats=extended_repeats,
            trials=_SMALLER["trials"],
            people=_SMALLER["people"] | {"reaction": reaction},
            design=_LIMITS | {"design": ["threshold", "reaction"]},
            methods=["two-step", joint],
        )
        for reaction, joint in (("constant", "joint-constant"), ("random", "joint"))
        if extended
    }
    return WangResult(
        study=paper,
        varying=varying,
        extended=extension or None,
        placed=_placed_durations(seed) if extended else None,
        seed=seed,
        settings={"repeats": repeats, "extended": extended}
        | ({"extended_repeats": extended_repeats} if extended else {})
        | _LIMITS,
    )


def _placed_durations(seed: int) -> pd.DataFrame:
    placed: dict[str, list[float]] = {"threshold": [], "reaction": []}
    for design, durations in placed.items():
        for index in range(_PLACED_PEOPLE):
            rng = np.random.default_rng([seed, index])
            person = Population(
                family=FAMILIES[index % len(FAMILIES)],
                threshold_median=MEDIAN,
                threshold_sd=(0.5, 1.0)[index // len(FAMILIES) % 2],
                reaction_median=REACTION,
            ).draw(rng)
            trials = run_trials(person, DesignSettings(design=design, **_LIMITS), 320, rng)
            durations.extend(trials.stimulus / MEDIAN)
    return pd.DataFrame(placed)
