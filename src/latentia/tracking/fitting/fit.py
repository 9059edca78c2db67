"""`tracking.fit`: observer models fitted to each person's slider or choices."""

from collections.abc import Mapping
from typing import Literal, Unpack

from latentia.errors import require, require_choice, require_count, require_seed
from latentia.inference.parallel import parallel_map
from latentia.inference.population.study import parse_effects
from latentia.results import Labels, group_name, listed
from latentia.tracking.data.reading import read_runs
from latentia.tracking.data.runs import Runs, aligned
from latentia.tracking.fitting.estimation import fit_model
from latentia.tracking.fitting.fitted_model import FittedModel
from latentia.tracking.fitting.folds import BLOCKS, MOST_FOLDS, Folds
from latentia.tracking.fitting.response_checks import (
    choice_timing_notices,
    mirrored_stretch,
    timing_notices,
    untouched_runs,
)
from latentia.tracking.fitting.result import FittedGroup, TrackingFit
from latentia.tracking.observers.models import (
    DEFAULT_MODELS,
    Model,
    ModelName,
    ModelRecord,
    find_models,
    listed_names,
    responses_named,
)
from latentia.tracking.observers.parameters import Restriction
from latentia.tracking.observers.rules.deterministic import THESIS_GRID
lazy from latentia.tables import ReadOptions, Source

_MIRROR = "mirror-image tracking"


def fit(
    source: Source,
    model: ModelName | list[ModelName] | None = None,
    cross_validate: bool = False,
    *,
    effects: str | None = None,
    parameters: Mapping[str, Restriction] | None = None,
    grid: Literal["wide", "thesis"] = "wide",
    target: Literal["estimate", "choice", "probability"] | None = None,
    estimate_timing: Literal["after", "before"] = "after",
    recovery: int | None = None,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> TrackingFit:
    """Fit observer models to each person's slider or choices.

    Parameters
    ----------
    source
        A DataFrame, a path, or several. It needs an `outcome` column, and `estimate` or `choice`.
    model
        `BELIEF[+RULE]`, `step-hold`, `stochastic-hold` or `all`; a function of your own, alone or
        as a pair `(function, rule)`; or a list of any of these, to compare them. The default is
        `change-point+delayed` for a slider, and `geometric+choice` for choices.
    cross_validate
        Also predict and score each session with values fitted to the others. Comparing models
        always does.
    effects
        The effects of the study, as `"light * group + age"`: factors within or between people, and
        covariates. Its columns are added to `by`. By default the `by` columns are fully crossed.
    parameters
        By name: a number fixes a parameter, a tuple `(low, high)` sets its range, and a list gives
        the only values to try.
    grid
        `thesis` limits the step-hold model to Robinson's 3,024 sets of k1 to k4. Those include
        negative lags, which use outcomes before they are shown.
    target
        The column to fit. By default it is the one that the models' rules describe, or else the one
        that the data have. `probability` is Robinson's normative variation.
    estimate_timing
        Whether the slider was recorded `after` or `before` its row's outcome.
    recovery
        People simulated from each model for the `recovery` table; by default 3 to 20.
    seed
        Of the simulations that predict and check random models, and of the study's model.
    **reading
        How to read and group the rows: `column`, `where`, `by`, `pool` and so on. See
        `ReadOptions`.

    Returns
    -------
    The result. `table()` has each group's parameters with 95% intervals, `tables()` names the other
    tables, and `predict()` gives expected responses.
    """
    require_choice("grid", grid, ["wide", "thesis"])
    require_seed(seed)
    if recovery is not None:
        require_count("number of simulated people for recovery", recovery, 10_000, least=0)
    names = [] if model is None else listed_names(model)
    targets = _possible_targets(names, target)
    formula = parse_effects(effects, reading)
    data = read_runs(
        source, need=("outcome", targets[0] if targets[1:] == () else targets), **reading
    )
    fitted = next(role for role in targets if role in data.columns or role == targets[-1])
    require(
        fitted != "choice" or estimate_timing == "after",
        "A choice is always taken as made before its row's outcome. Leave out --estimate-timing.",
    )
    formula = formula and formula.among(data.groups[0][0])
    models = _models(names, fitted, parameters or {}, grid)
    cross_validate = cross_validate or len(models) > 1

    groups = []
    for labels, recorded in data.groups:
        runs = aligned(recorded, estimate_timing)
        groups.append((labels, runs, Folds.of(runs, fitted)))
    mirrors, notices = [""] * len(groups), list(data.notices)
    if fitted == "estimate":
        mirrors = [mirrored_stretch(runs, folds) for _, runs, folds in groups]
        notices += _slider_notices(groups, mirrors, estimate_timing)
    elif fitted == "choice":
        notices += choice_timing_notices(groups)
    if cross_validate and any(runs.session.max() >= MOST_FOLDS for _, runs, _ in groups):
        notices.append(
            f"Sessions are held out in {MOST_FOLDS} sets, since there are more than that."
        )
    if cross_validate and not all(folds.by_session for _, _, folds in groups):
        notices.append(f"Where there is only one session, {BLOCKS} blocks in time are held out.")

    def fit_one(job: tuple[int, Model]) -> FittedModel:
        index, each = job
        return fit_model(each, *groups[index][1:], cross_validate, seed, mirrors[index] and _MIRROR)

    jobs = [(index, each) for index in range(len(groups)) for each in models]
    fits = iter(parallel_map(fit_one, jobs, "Fitting"))
    results = tuple(
        FittedGroup(labels, runs, {each.name: next(fits) for each in models})
        for labels, runs, _ in groups
    )
    return TrackingFit(
        groups=results,
        records=tuple(map(ModelRecord.of, models)),
        formula=formula,
        own_beliefs={m.belief.name: m.belief.function for m in models if m.belief.function},
        settings={
            "model": [each.name for each in models],
            "cross_validate": cross_validate,
            "effects": effects,
            "parameters": dict(parameters) if parameters else None,
            "grid": grid,
            "target": fitted,
            "estimate_timing": estimate_timing,
            "recovery": recovery,
            **data.settings,
        },
        seed=seed,
        notices=(*notices, *_undescribed(results, fitted)),
        sources=data.sources,
    )


def _possible_targets(names: list[ModelName], target: str | None) -> tuple[str, ...]:
    described = responses_named(names)
    require(len(described) < 2, "Models of a slider and models of choices cannot be compared.")
    if target is None:
        return tuple(described) or ("estimate", "choice")
    require_choice("target", target, ["estimate", "choice", "probability"])
    require(
        described <= {"choice" if target == "choice" else "estimate"},
        f"That response rule cannot be fitted to the {target}. Choose another, or another target.",
    )
    return (target,)


def _models(
    names: list[ModelName], target: str, parameters: Mapping[str, Restriction], grid: str
) -> list[Model]:
    response = "choice" if target == "choice" else "estimate"
    models = find_models(names or [DEFAULT_MODELS[response]], response)
    known = dict.fromkeys(name for model in models for name in model.names)
    for name in parameters:
        require_choice("parameter", name, known)
    require(
        grid == "wide" or any(model.name == "step-hold" for model in models),
        "The thesis's grid belongs to the step-hold model. Add --model step-hold.",
    )
    if target == "probability":
        models = [model for model in models if not (model.random and names == ["all"])]
        require(
            not any(model.random for model in models),
            "The stochastic hold describes a person's moves, so it cannot be fitted to the "
            "probability. Choose another rule.",
        )
    lag = {"lag": 0} if target == "probability" else {}
    thesis = THESIS_GRID if grid == "thesis" else {}
    return [
        model.restricted({**(thesis if model.name == "step-hold" else {}), **lag, **parameters})
        for model in models
    ]


def _slider_notices(
    groups: list[tuple[Labels, Runs, Folds]], mirrors: list[str], timing: str
) -> list[str]:
    notices = timing_notices(groups, timing)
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
    return notices


def _undescribed(groups: tuple[FittedGroup, ...], target: str) -> list[str]:
    """Name the groups that were fitted, but that no model describes better than their mean."""
    names = [
        group_name(group.labels)
        for group in groups
        if any(fit.values is not None for fit in group.fits.values())
        and not any(fit.beats_mean for fit in group.fits.values())
    ]
    if not names:
        return []
    return [
        f"For {listed(names)}, no model does better than the mean {target}, so the parameters are "
        f"left empty. Check that the right column is read as the {target} (--column), and which "
        "outcome counts as 1 (--yes)."
    ]
