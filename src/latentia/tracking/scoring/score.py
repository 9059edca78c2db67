"""`tracking score`: Robinson's measures, their censoring-aware versions, and efficiency."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Literal, Unpack

import numpy as np
import pandas as pd

from latentia.errors import require_choice, require_count, require_seed
from latentia.inference.population.study import parse_effects
from latentia.results import group_name, listed
from latentia.tables import ReadOptions, Source
from latentia.tracking.data.reading import RunParts, read_runs
from latentia.tracking.data.runs import Runs, aligned
from latentia.tracking.scoring.ideal_observer import IdealOptions
from latentia.tracking.scoring.result import Scores
from latentia.tracking.scoring.step_measures import (
    BAND,
    MEASURES,
    measure_steps,
    require_band,
    true_probability,
    whole_slider,
)
from latentia.tracking.scoring.tables import own_horizons
from latentia.tracking.sequences.problems import START

_FEWEST_TO_DRIFT = 20  # steps; fewer could be a hand-made example
_DRIFTING = 0.9  # the share of steps that last one flash


def score(
    source: Source,
    *,
    effects: str | None = None,
    band: float = BAND,
    average: Literal["steps", "flashes"] = "steps",
    horizon: int | None = None,
    estimate_timing: Literal["after", "before"] = "after",
    ideal: Literal["auto", "large", "small", "change-point", "none"] = "auto",
    levels: Sequence[float] | None = None,
    lengths: Sequence[int] | None = None,
    largest_step: float | None = None,
    hazard: float | None = None,
    limits: Sequence[float] | None = None,
    grid: int | None = None,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> Scores:
    """Score how each person follows the steps in the true probability.

    Parameters
    ----------
    source
        A DataFrame, a path or several, with `outcome`, `estimate` and `probability`.
    effects
        The effects of the study, as `"light * group + age"`: factors within or between people, and
        covariates. Its columns are added to `by`. By default the `by` columns are fully crossed.
    band
        The movement that counts as detection, and the distance that counts as convergence.
    average
        Whether `steps` or `flashes` count equally in the errors and the false-alarm rate.
    horizon
        The longest wait in Kaplan-Meier means. By default it is the length that a quarter of
        the steps reach: a subject's own steps in their rows, and everyone's in the population.
    estimate_timing
        Whether the slider was recorded `after` or `before` its row's outcome.
    ideal
        The observer behind efficiency: `large` or `small` knows that problem of Robinson's,
        `change-point` knows a constant hazard, `auto` chooses by the data, and `none` skips it.
    levels, lengths, largest_step
        A problem of your own, as in `generate`.
    hazard, limits, grid
        What the change-point observer knows; by default, the hazard and range in each group's own
        data. `grid` spreads that many points from 0 to 1 and keeps those within `limits`.
    seed
        Of the sampling of the study's model.
    **reading
        How to read the table: `column`, `where`, `by`, `pool` and so on. See `ReadOptions`.

    Returns
    -------
    The result. `table()` has each group's nine measures, and `tables()` names the other tables.
    """
    require_band(band)
    require_choice("average", average, ["steps", "flashes"])
    if horizon is not None:
        require_count("horizon", horizon)
    known = (np.asarray(v).tolist() for v in (levels, lengths, largest_step, hazard, limits, grid))
    ideal_options = IdealOptions(ideal, *known)  # in Python's own numbers, which can be saved
    require_seed(seed)
    formula = parse_effects(effects, reading)
    data = read_runs(source, need=("outcome", "estimate", "probability"), **reading)
    notices = list(data.notices)
    if any(np.isnan(true_probability(runs)).any() for _, runs in data.groups):
        notices.append("Estimates on flashes without a probability are not scored.")
    groups = tuple((labels, _prepared(runs, estimate_timing)) for labels, runs in data.groups)

    steps = pd.concat(
        [_measured(runs, band).assign(group=number) for number, (_, runs) in enumerate(groups)],
        ignore_index=True,
    )
    if blind := int((steps["slider_before"].isna() & (steps["scored"] > 0)).sum()):
        notices.append(
            f"Detection and convergence leave out the steps that follow one without estimates "
            f"({blind:,}), since the slider's starting point is unknown. To compare parts of runs, "
            "use --by or --table probability in place of --where."
        )
    brief = (steps["length"] == 1).groupby(steps["group"]).agg(["mean", "size"])
    drifting = brief.index[(brief["mean"] > _DRIFTING) & (brief["size"] >= _FEWEST_TO_DRIFT)]
    steps.loc[steps["group"].isin(drifting), list(MEASURES)] = np.nan
    if reversed_groups := [group_name(labels) for labels, runs in groups if _is_reversed(runs)]:
        notices.append(
            f"The slider moves against the probability for {listed(reversed_groups)}. "
            "It is scored as recorded: check whether the scale was reversed."
        )

    chosen = {name: value for name, value in asdict(ideal_options).items() if value is not None}
    scores = Scores(
        groups=groups,
        steps=steps,
        drifting=tuple(drifting.tolist()),
        ideal_options=ideal_options,
        formula=formula and formula.among(groups[0][0]),
        seed=seed,
        settings={
            **data.settings,
            "effects": effects,
            "band": band,
            "average": average,
            "horizon": horizon,
            "estimate_timing": estimate_timing,
            **chosen,
        },
        notices=tuple(notices),
        sources=data.sources,
    )
    return replace(scores, notices=(*notices, *_comparability_notices(scores)))


def _comparability_notices(scores: Scores) -> list[str]:
    """Say where people's own tables rest on different horizons."""
    if scores.settings["horizon"] or np.ptp(horizons := own_horizons(scores)) == 0:
        return []
    return [
        f"Each subject's restricted means end at their own horizon, from {horizons.min()} to "
        f"{horizons.max()} flashes; the population's end at {scores.horizon}. Give --horizon to "
        "use one for all."
    ]


def _prepared(runs: Runs, estimate_timing: str) -> Runs:
    """Line estimates up with outcomes, and carry the probability over rows that lack it."""
    slider = aligned(replace(runs, estimate=whole_slider(runs)), estimate_timing).estimate
    known = pd.Series(runs.probability)
    if known.hasnans:
        filled = known.groupby(runs.run).ffill().groupby(runs.run).bfill().fillna(START)
        runs = replace(runs, probability=filled.to_numpy())
        slider = np.where(known.isna(), np.nan, slider)
    if isinstance(runs, RunParts):
        own = np.where(np.isnan(runs.estimate), np.nan, slider)
        return replace(runs, slider=slider, estimate=own)
    return replace(runs, estimate=slider)


def _measured(runs: Runs, band: float) -> pd.DataFrame:
    """Return the steps, each with the number of its subject within the group."""
    steps = measure_steps(runs, band, whole_slider(runs))
    subjects = [labels.get("subject", "") for labels in runs.labels]
    return steps.assign(person=np.unique(subjects, return_inverse=True)[1][steps["run"]])


def _is_reversed(runs: Runs) -> bool:
    seen = ~np.isnan(runs.estimate)
    slider, truth = runs.estimate[seen], true_probability(runs)[seen]
    if len(np.unique(truth)) < 5 or np.ptp(slider) == 0:
        return False
    return bool(np.corrcoef(slider, truth)[0, 1] < -0.3)
