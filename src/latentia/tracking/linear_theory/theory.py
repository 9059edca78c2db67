"""`tracking theory`: the best linear models for a problem, and how well they do."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

import pandas as pd

from latentia.errors import require, require_count, require_seed
from latentia.results import Estimate, Result, long_table, side_by_side
from latentia.tracking.linear_theory.closed_forms import (
    Constants,
    Geometric,
    LinearModel,
    Window,
    step_response,
)
from latentia.tracking.linear_theory.exact_error import Expectation
from latentia.tracking.scoring.step_measures import BAND, require_band
from latentia.tracking.sequences.problems import (
    BLOCK,
    PROBLEMS,
    DesignOptions,
    Problem,
    find_design,
    usual_flashes,
)

_MOST_LEFT = 0.05  # of a step, at the next one, for the thesis's formulas to count as valid


@dataclass(frozen=True, eq=False)
class Analysis:
    """One problem's models: by the thesis's formulas and, unless it is pooled, exactly."""

    name: str
    constants: Constants
    step: float
    length: float
    thesis: tuple[LinearModel, ...]
    expectation: Expectation | None = None
    exact: tuple[tuple[LinearModel, float], ...] = ()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Theory(Result):
    """The result of `theory`. Its tables are `models` and `constants`."""

    command = "tracking theory"

    analyses: tuple[Analysis, ...]

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        return {"models": self._models, "constants": self._constants}

    def headline(self) -> str:
        given = self.settings["ratio"] is not None or self.settings["window"] is not None
        sentences = []
        for analysis in (each for each in self.analyses if each.exact):
            (geometric, geometric_mse), (window, window_mse) = analysis.exact
            sentences.append(
                f"On the {analysis.name} problem with {self.settings['flashes']} flashes, "
                f"{'a' if given else 'the best'} geometric model (ratio {geometric.value:.3f}) "
                f"has an RMS error of {math.sqrt(geometric_mse):.3f}, and "
                f"{'a' if given else 'the best'} window ({window.value:g} flashes) has "
                f"{math.sqrt(window_mse):.3f}."
            )
        return " ".join(sentences)

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        table = self._models()
        table["quantity"] = table["quantity"].replace(["ratio", "window"], "memory")
        overall = table["quantity"].isin(["memory", "mse", "rmse"])
        noted = table.loc[table["note"] != "", ["problem", "model", "method", "note"]]
        return [
            ("The problem", side_by_side(self._constants(), 4)),
            (
                "Over the whole problem (memory: the ratio or the window)",
                side_by_side(table[overall], 4),
            ),
            ("After one step", side_by_side(table[~overall])),
            *([("Notes", noted.drop_duplicates())] if len(noted) else []),
        ]

    def _constants(self) -> pd.DataFrame:
        names = ("steps", "flashes", "k", "v", "mean_step", "rms_step")
        return long_table(
            ({"problem": each.name}, map(Estimate, names, map(float, each.constants), strict=True))
            for each in self.analyses
        )

    def _models(self) -> pd.DataFrame:
        groups = []
        for each in self.analyses:
            for place, model in enumerate(each.thesis):
                labels = {"problem": each.name, "model": model.name}
                groups.append((labels | {"method": "thesis"}, list(self._by_formula(each, model))))
                if each.exact:
                    groups.append((labels | {"method": "exact"}, _errors(*each.exact[place])))
        return long_table(groups)

    def _by_formula(self, each: Analysis, model: LinearModel) -> Iterator[Estimate]:
        typical = each.constants.flashes / each.constants.steps
        overlap = each.name == "hazard" or model.time_to(_MOST_LEFT) > 1.5 * typical
        note = "rough, since the memory outlasts many steps; see method exact" if overlap else ""
        yield from _errors(model, model.mse(each.constants), note)
        yield from (Estimate("step", each.step), Estimate("length", each.length))
        band = self.settings["band"]
        row = step_response(model, each.step, each.length, each.constants.variance, band)
        why = "the step lies within the band" if each.step <= band else "the memory is too long"
        for name, value in row.items():
            yield Estimate(name, value, note=why if math.isnan(value) else note)


def _errors(model: LinearModel, mse: float, note: str = "") -> list[Estimate]:
    values = {model.parameter: model.value, "mse": mse, "rmse": math.sqrt(mse)}
    return [Estimate(name, value, note=note) for name, value in values.items()]


def theory(
    problem: str | Sequence[str] | None = None,
    flashes: str | None = None,
    *,
    ratio: float | None = None,
    window: int | None = None,
    step: float | None = None,
    length: float | None = None,
    band: float = BAND,
    block: int = BLOCK,
    seed: int = 0,
    **design: Unpack[DesignOptions],
) -> Theory:
    """Find the best geometric and constant-weight models for a problem, and their errors.

    Method `thesis` uses Robinson's closed forms. Method `exact` drops their assumptions of
    independent flashes and a short memory, and averages over problems drawn with `seed`.

    Parameters
    ----------
    problem, flashes, block, **design
        As for `generate`. Given both `large` and `small`, as by default, it adds the `pooled`
        problem of his nondiscriminating models.
    ratio, window
        Evaluate this r or N in place of the best one.
    step, length
        The sub-problem of Table II's measures; by default the problem's mean step and length.
    band
        The criterion for detection and convergence.
    seed
        Of the problems over which method `exact` averages.

    Returns
    -------
    The result. `table()` has each model's best value and errors, and `table("constants")` has k and
    v.
    """
    own = any(value is not None for value in design.values())
    if problem is None:
        problem = "hazard" if design.get("hazard") is not None else "large" if own else [*PROBLEMS]
    names = [problem] if isinstance(problem, str) else list(dict.fromkeys(problem))
    require(names, "Name at least one problem.")
    require(len(names) == 1 or "hazard" not in names, "Analyse the hazard problem by itself.")
    require(len(names) == 1 or not own, "Your own levels or lengths replace one problem: name one.")
    flashes = flashes or usual_flashes(names[0])
    require(ratio is None or 0 <= ratio < 1, "The ratio must be at least 0 and under 1.")
    require(step is None or 0 < step <= 1, "The step must be above 0 and at most 1.")
    require(length is None or 1 <= length < math.inf, "The length must be at least 1 flash.")
    require_band(band)
    require_seed(seed)
    if window is not None:
        require_count("window", window)
    designs = {name: find_design(name, flashes, block, design) for name in names}

    def analyse(name: str, constants: Constants, expectation: Expectation | None) -> Analysis:
        geometric = None if ratio is None else Geometric(ratio)
        mean = None if window is None else Window(window)
        exact: list[tuple[LinearModel, float]] = []
        if expectation:
            models = (geometric or expectation.best_geometric(), mean or expectation.best_window())
            exact = [(model, expectation.mse(model)) for model in models]
        return Analysis(
            name,
            constants,
            step or constants.mean_step,
            float(length or constants.flashes / constants.steps),
            (geometric or Geometric.best(constants), mean or Window.best(constants)),
            expectation,
            tuple(exact),
        )

    analyses = []
    for name, each in designs.items():
        drawn = Expectation(each, flashes, block, seed)
        constants = Constants.of([each]) if isinstance(each, Problem) else drawn.constants()
        analyses.append(analyse("custom" if own and name in PROBLEMS else name, constants, drawn))
    if len(problems := [each for each in designs.values() if isinstance(each, Problem)]) > 1:
        analyses.append(analyse("pooled", Constants.of(problems), None))
    chosen = {"ratio": ratio, "window": window, "step": step, "length": length, "band": band}
    settings = {"problem": names, "flashes": flashes, "block": block, **chosen, **design}
    return Theory(analyses=tuple(analyses), settings=settings, seed=seed)
