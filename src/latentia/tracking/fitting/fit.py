"""`tracking.fit`: observer models fitted to each person's slider."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Unpack

from latentia.errors import require, require_choice, require_count, require_seed
from latentia.inference.parallel import parallel_map
from latentia.results import group_name, listed
from latentia.tracking.data.reading import read_runs
from latentia.tracking.data.runs import aligned
from latentia.tracking.fitting.fitted_model import FittedModel, fit_model
from latentia.tracking.fitting.folds import BLOCKS, MOST_FOLDS, Folds
from latentia.tracking.fitting.result import FittedGroup, TrackingFit
from latentia.tracking.fitting.slider_checks import (
    mirrored_stretch,
    timing_notices,
    untouched_runs,
)
from latentia.tracking.observers.models import RECOMMENDED, Model, ModelName, find_models
from latentia.tracking.observers.parameters import Restriction
from latentia.tracking.observers.rules.deterministic import THESIS_GRID

if TYPE_CHECKING:
    from latentia.tables import ReadOptions, Source

_MIRROR = "mirror-image tracking"


def fit(
    source: "Source",
    model: ModelName | list[ModelName] = RECOMMENDED,
    cross_validate: bool = False,
    *,
    parameters: Mapping[str, Restriction] | None = None,
    grid: str = "wide",
    target: str = "estimate",
    estimate_timing: str = "after",
    recovery: int | None = None,
    seed: int = 0,
    **reading: Unpack["ReadOptions"],
) -> TrackingFit:
    """Fit observer models to each group.

    Parameters
    ----------
    source
        A DataFrame, a path, or several.
    model
        `BELIEF[+RULE]`, `step-hold`, `stochastic-hold` or `all`; a function of your own, alone or
        as a pair `(function, rule)`; or a list of any of these.
    cross_validate
        Also score each session with values fitted to the others. Comparing models always does.
    parameters
        By name: a number fixes a parameter, a tuple `(low, high)` sets its range, and a list gives
        the only values to try.
    grid
        `thesis` limits the step-hold model to Robinson's 3,024 sets of k1 to k4.
    target
        `probability` fits the true probability instead of the slider: the normative variation.
    estimate_timing
        Whether the slider was recorded `after` or `before` its row's outcome.
    recovery
        People simulated from each model for the `recovery` table; by default 3 to 20.
    seed
        Of the simulations that predict and check random models.
    **reading
        How to read and group the rows.
    """
    require_choice("grid", grid, ["wide", "thesis"])
    require_choice("target", target, ["estimate", "probability"])
    require_seed(seed)
    if recovery is not None:
        require_count("number of simulated people for recovery", recovery, 10_000, least=0)
    models = _models(model, parameters or {}, grid, normative=target == "probability")
    cross_validate = cross_validate or len(models) > 1
    data = read_runs(source, need=("outcome", target), **reading)

    groups = []
    for labels, recorded in data.groups:
        runs = aligned(recorded, estimate_timing)
        groups.append((labels, runs, Folds.of(runs, getattr(runs, target))))
    mirrors, notices = [""] * len(groups), list(data.notices)
    if target == "estimate":
        mirrors = [mirrored_stretch(runs, folds) for _, runs, folds in groups]
        notices += timing_notices(groups, estimate_timing)
        if idle := [name for labels, runs, _ in groups for name in untouched_runs(labels, runs)]:
            notices.append(
                f"The slider never moves in {listed(idle)}. Such runs are fitted as recorded; "
                "--where leaves them out."
            )
    if found := [f"{group_name(g[0])}, {m}" for g, m in zip(groups, mirrors, strict=True) if m]:
        notices.append(
            f"Possible {_MIRROR}, with the slider moving against the outcomes: {listed(found)}. "
            "It is fitted as recorded. Check which outcome counts as 1 (--yes), or leave those "
            "rows out (--where)."
        )
    if cross_validate and any(runs.session.max() >= MOST_FOLDS for _, runs, _ in groups):
        notices.append(
            f"Sessions are held out in {MOST_FOLDS} sets, since there are more than that."
        )

    if cross_validate and not all(folds.by_session for _, _, folds in groups):
        notices.append(f"Where there is only one session, {BLOCKS} blocks in time are held out.")

    def fit_one(job: tuple[int, Model]) -> FittedModel:
        index, each = job
        return fit_model(each, groups[index][2], cross_validate, seed, mirrors[index] and _MIRROR)

    jobs = [(index, each) for index in range(len(groups)) for each in models]
    fits = iter(parallel_map(fit_one, jobs, "Fitting"))
    return TrackingFit(
        groups=tuple(
            FittedGroup(labels, runs, {each.name: next(fits) for each in models})
            for labels, runs, _ in groups
        ),
        settings={
            "model": [each.name for each in models],
            "cross_validate": cross_validate,
            "parameters": dict(parameters) if parameters else None,
            "grid": grid,
            "target": target,
            "estimate_timing": estimate_timing,
            "recovery": recovery,
            **data.settings,
        },
        seed=seed,
        notices=tuple(notices),
        sources=data.sources,
    )


def _models(
    names: ModelName | list[ModelName],
    parameters: Mapping[str, Restriction],
    grid: str,
    normative: bool,
) -> list[Model]:
    models = find_models(names)
    known = dict.fromkeys(name for model in models for name in model.names)
    for name in parameters:
        require_choice("parameter", name, known)
    require(
        grid == "wide" or any(model.name == "step-hold" for model in models),
        "The thesis's grid belongs to the step-hold model. Add --model step-hold.",
    )
    if normative:
        models = [model for model in models if not (model.random and names in ("all", ["all"]))]
        require(
            not any(model.random for model in models),
            "The stochastic hold describes a person's moves, so it cannot be fitted to the "
            "probability. Choose another rule.",
        )
    # A negative lag would let a normative model see flashes before they are shown.
    lag = {"lag": 0} if normative else {}
    thesis = THESIS_GRID if grid == "thesis" else {}
    return [
        model.restricted({**(thesis if model.name == "step-hold" else {}), **lag, **parameters})
        for model in models
    ]
