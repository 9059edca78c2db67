"""`reproduce robinson1962`: the thesis's numbers recomputed, and its experiment simulated."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia import tracking
from latentia.errors import require_count, require_seed
from latentia.inference.parallel import with_progress
from latentia.results import Result
from latentia.studies.papers import robinson1962_printed as printed
from latentia.studies.papers.robinson1962_observers import (
    PEOPLE,
    STEP_HOLD,
    as_whole_problems,
    run_sessions,
)
from latentia.tracking.linear_theory.closed_forms import Constants, Geometric, Window, step_response
from latentia.tracking.scoring.ideal_filters import problem_filter
from latentia.tracking.scoring.result import Scores
from latentia.tracking.scoring.step_measures import BAND
from latentia.tracking.sequences.problems import PROBLEMS

AGREES, ERRATUM, DIFFERS, STAND_IN = "agrees", "erratum", "differs", "not comparable"

_MIDDLE_STEPS = {"large": (0.32, 0.48), "small": (0.12, 0.18)}  # around Table II's 0.40 and 0.15
_ROUNDED_TERMS = 0.004  # what the rounding of Table I's terms can do to a correlation
_SEARCHED = 20  # problems on which the normative set is sought


class Check(NamedTuple):
    """A printed number beside its recomputation."""

    part: str
    problem: str
    model: str
    quantity: str
    printed: float
    recomputed: float
    tolerance: float
    verdict: str
    note: str


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Reproduction(Result):
    """The result of `reproduce`.

    Attributes
    ----------
    checks
        One row for each printed number.
    benchmarks
        The RMS error of the thesis's models and of later ones, on the same problems.
    sessions, scores
        The simulated observers' flashes, and their scores by problem, constraint and rate.
    fits
        Table I for the simulated S-2.
    """

    command = "reproduce robinson1962"

    checks: pd.DataFrame
    benchmarks: pd.DataFrame
    sessions: pd.DataFrame
    scores: Scores
    fits: pd.DataFrame

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        return {
            "checks": lambda: self.checks,
            "errata": lambda: pd.DataFrame(
                printed.ERRATA, columns=["place", "printed", "should_be", "why"]
            ),
            "benchmarks": lambda: self.benchmarks,
            "schedule": self._schedule,
            "observers": lambda: pd.DataFrame(PEOPLE),
            "steps": lambda: self.scores.table("steps"),
            "fits": lambda: self.fits,
        }

    def headline(self) -> str:
        count = self.checks["verdict"].value_counts()
        differing = self.checks.loc[self.checks["verdict"] == DIFFERS, "part"].value_counts()
        where = ", ".join(f"{n} in {part}" for part, n in differing.items())
        return (
            f"Of {count.drop(STAND_IN).sum()} printed numbers, {count.get(AGREES, 0)} agree with "
            f"their recomputation, {count.get(ERRATUM, 0)} are explained slips, and "
            f"{count.get(DIFFERS, 0)} differ{f' ({where})' if where else ''}. The human records "
            f"are not available, so Figures 2 to 28 show {len(PEOPLE)} simulated observers."
        )

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        parts = self.checks.groupby("part", sort=False)
        return [(part, rows.drop(columns="part")) for part, rows in parts]

    def _schedule(self) -> pd.DataFrame:
        one = self.sessions[self.sessions["subject"] == PEOPLE[0].subject]
        keys = ["session", "name", "problem", "constraint", "part", "rate"]
        runs = one.groupby(keys, sort=False).size().reset_index(name="flashes")
        return runs.assign(minutes=(runs["flashes"] / runs["rate"] / 60).round(1))


def reproduce(seed: int = 0, problems: int = 200) -> Reproduction:
    """Recompute the thesis's models and tables, and run its design on simulated observers.

    Parameters
    ----------
    problems
        How many problems of each type are drawn for the numbers that need simulation.
    """
    require_seed(seed)
    require_count("number of problems", problems, 2000, least=10)
    sessions = run_sessions(seed)
    whole = as_whole_problems(sessions)
    scores = tracking.score(whole, by=["problem", "constraint", "rate"], ideal="none")
    checks = [*_closed_forms(len(scores.steps)), *_linear_rows()]
    benchmarks: list[tuple[str, str, float]] = []
    for name in with_progress(PROBLEMS, "Simulating problems", len(PROBLEMS)):
        flashes = tracking.generate(name, seed=seed, runs=problems)
        checks += [*_descriptive_rows(name, flashes), _normative(name, flashes)]
        checks += [*_table_one(name, flashes), *_subject_rows(name, scores.table("steps"))]
        benchmarks += _benchmarks(name, flashes)
    table = pd.DataFrame(checks)
    order = {part: place for place, part in enumerate(table["part"].unique())}
    return Reproduction(
        checks=table.sort_values(
            "part", key=lambda p: p.map(order), kind="stable", ignore_index=True
        ),
        benchmarks=pd.DataFrame(benchmarks, columns=["problem", "model", "rmse"]),
        sessions=sessions,
        scores=scores,
        fits=_fits(whole),
        settings={"problems": problems},
        seed=seed,
    )


def _check(
    labels: tuple[str, str, str, str], stated: float, found: float, tolerance: float, slip: str = ""
) -> Check:
    close = abs(found - stated) <= tolerance + 1e-12
    verdict = AGREES if close else ERRATUM if slip else DIFFERS
    return Check(*labels, float(stated), float(found), tolerance, verdict, slip)


def _closed_forms(scored_steps: int) -> Iterator[Check]:
    def digits(part: str, name: str, quantity: str, text: str, found: float) -> Check:
        # One unit of the last printed digit, since the thesis truncates as often as it rounds.
        unit = 10.0 ** int(Decimal(text).as_tuple().exponent) if "." in text else 0.0
        slip = printed.SLIPS.get((name, quantity), "")
        return _check((part, name, "", quantity), float(text), found, unit, slip)

    yield digits("Design", "pooled", "scored_steps", printed.SCORED_STEPS, scored_steps)
    for name, stated in printed.OPTIMA.items():
        problem = Constants.of([PROBLEMS[name]] if name in PROBLEMS else [*PROBLEMS.values()])
        for quantity, text in printed.DESIGN[name].items():
            yield digits("Design", name, quantity, text, getattr(problem, quantity))
        found = [problem.change, problem.variance]
        for model in (Geometric.best(problem), Window.best(problem)):
            found += [model.value, model.mse(problem)]
        for row in zip(printed.OPTIMA_COLUMNS, stated, found, strict=True):
            yield digits("Optimal models", name, *row)


def _linear_rows() -> Iterator[Check]:
    for (name, model), stated in printed.TABLE_II.items():
        variance = Constants.of([PROBLEMS[name]]).variance
        step, label = printed.TABLE_II_STEP[name], f"{model.name} {model.value:g}"
        row = step_response(model, step, printed.TABLE_II_LENGTH, variance, BAND)
        for quantity, value, within in zip(row, stated, printed.TABLE_II_TOLERANCES, strict=True):
            yield _check(("Table II", name, label, quantity), value, row[quantity], within)


def step_hold(flashes: pd.DataFrame, values: Sequence[float]) -> pd.DataFrame:
    """Run the descriptive model with k1 to k4 through the flashes."""
    return tracking.simulate(flashes, "step-hold", dict(zip(STEP_HOLD, values, strict=True)))


def _label(values: Sequence[float]) -> str:
    return f"step-hold ({', '.join(f'{value:g}' for value in values)})"


def _squared_errors(tracked: pd.DataFrame) -> pd.Series:
    """Return the mean squared error on each problem."""
    return ((tracked["estimate"] - tracked["probability"]) ** 2).groupby(tracked["run"]).mean()


def _simulated(
    labels: tuple[str, str, str, str], stated: float, each: pd.Series, spread: int = 2
) -> Check:
    """Allow `spread` SDs between problems, since the printed figure comes from a single one."""
    return _check(labels, stated, each.mean(), spread * each.std())


def _descriptive_rows(name: str, flashes: pd.DataFrame) -> Iterator[Check]:
    values = printed.DESCRIPTIVE[name]
    steps = tracking.score(step_hold(flashes, values), ideal="none").table("steps")
    middle = steps[steps["step_size"].isin(_MIDDLE_STEPS[name])].groupby("run")
    for quantity, stated in printed.TABLE_II_DESCRIPTIVE[name].items():
        labels = ("Table II", name, _label(values), quantity)
        yield _simulated(labels, stated, middle[quantity].mean())


def _subject_rows(name: str, steps: pd.DataFrame) -> Iterator[Check]:
    alike = (steps["problem"] == name) & (steps["constraint"] == "random")
    steps = steps[alike & (steps["rate"].astype(float) == 1)]
    middle = steps[steps["step_size"].isin(_MIDDLE_STEPS[name])]
    for quantity, stated in printed.TABLE_II_SUBJECTS[name].items():
        labels = ("Table II", name, "subjects, 1 flash a second", quantity)
        note = "people in the thesis; simulated observers here"
        yield Check(*labels, stated, middle[quantity].mean(), math.nan, STAND_IN, note)


def _normative(name: str, flashes: pd.DataFrame) -> Check:
    values, stated = printed.NORMATIVE[name], printed.NORMATIVE_RMSE[name]
    rmse = np.sqrt(_squared_errors(step_hold(flashes, values)))
    labels = ("Normative variation", name, _label(values), "rmse")
    meant = printed.NORMATIVE_MEANT.get(name, stated)
    check = _simulated(labels, meant, rmse)
    if meant != stated and check.verdict == AGREES:
        check = check._replace(verdict=ERRATUM, note=f"a decimal slip for {meant}")
    return check._replace(printed=stated)


def _table_one(name: str, flashes: pd.DataFrame) -> Iterator[Check]:
    for problem, rate, values, between, own, cross, correlation in printed.TABLE_I:
        if problem == name:
            labels = ("Table I", name, f"{_label(values)} at {rate} a second")
            errors = _squared_errors(step_hold(flashes, values))
            yield _simulated((*labels, "model_mse"), own, errors, spread=3)
            implied = cross / 2 / math.sqrt(between * own)
            yield _check((*labels, "correlation"), correlation, implied, _ROUNDED_TERMS)


def _benchmarks(name: str, flashes: pd.DataFrame) -> Iterator[tuple[str, str, float]]:
    """Compare the printed normative set with the best of its grid, and with other models."""
    search = tracking.fit(
        flashes[flashes["run"] <= _SEARCHED], "step-hold", grid="thesis", target="probability"
    )
    best = search.table().set_index("quantity")["value"].reindex(STEP_HOLD, fill_value=0).tolist()
    problem = Constants.of([PROBLEMS[name]])
    ratio, window = Geometric.best(problem).ratio, round(Window.best(problem).size)
    bounds = np.append(0, flashes.groupby("run").size().cumsum())
    ideal = problem_filter(flashes["outcome"].to_numpy(float), bounds, PROBLEMS[name])
    tracked = {
        f"{_label(printed.NORMATIVE[name])}: printed": step_hold(flashes, printed.NORMATIVE[name]),
        f"{_label(best)}: best of the grid": step_hold(flashes, best),
        f"geometric {ratio:.3f}": tracking.simulate(flashes, "geometric", {"rate": 1 - ratio}),
        f"window {window}": tracking.simulate(flashes, "window", {"window": window}),
        "ideal observer": flashes.assign(estimate=ideal),
        "slider left at 0.5": flashes.assign(estimate=0.5),
    }
    for model, table in tracked.items():
        yield name, model, math.sqrt(_squared_errors(table).mean())


def _fits(whole: pd.DataFrame) -> pd.DataFrame:
    """Search the thesis's grid on S-2's random problems at 1 and 4 flashes a second."""
    chosen = whole.query("subject == 'S-2' and constraint == 'random' and rate in [1, 4]")
    ties = tracking.fit(chosen, "step-hold", grid="thesis", by=["problem", "rate"]).table("ties")
    best = ties.groupby(["problem", "rate"]).head(5).reset_index(drop=True)
    return best[["problem", "rate", *STEP_HOLD, "mse", "model_mse", "cross_term", "correlation"]]
