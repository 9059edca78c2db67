"""`threshold plan`: how many trials, and how many people."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from latentia.errors import SettingsError, require, require_choice
from latentia.results import rounded
from latentia.studies.planning.pilot import Pilot, read_pilot
from latentia.studies.planning.power import SessionInformation
from latentia.studies.planning.result import NAMES, Plan
from latentia.studies.running import run
from latentia.studies.scenarios.threshold import ThresholdScenario
from latentia.studies.study_file import keys_of, read_study
from latentia.threshold.simulation.table import usual_family

_BETWEEN_SD, _CORRELATION = 0.25, 0.5


def plan(
    pilot: Any = None,
    *,
    precision: float | None = None,
    difference: float | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
    between_sd: float | None = None,
    correlation: float | None = None,
    effect_sd: float | None = None,
    method: str | None = None,
    trials: Sequence[int] = (40, 80, 160, 320, 640),
    repeats: int = 100,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Plan:
    """Simulate an experiment to find how many trials and people it needs.

    On a linear axis, all sizes are in the levels' unit and none is relative.

    Parameters
    ----------
    pilot
        Trials as `threshold.fit` takes them. Their fit supplies whatever is not assumed.
    precision
        Half the width of the 95% range of errors, relative to the value; by default 0.1 unless a
        `difference` is given.
    difference, power, alpha
        A relative difference between two conditions, and the two-sided test that should find it.
    between_sd
        The SD of the log medians between people; by default the pilot's, or else 0.25.
    correlation
        Of people's true values between the two conditions of a paired study; by default what a
        pilot with conditions shows, or else 0.5.
    effect_sd
        In place of the correlation: the SD between people of the log difference.
    method
        As in a study file; by default `joint`, or `responses-only` for a pilot without times.
    trials, repeats
        The numbers of trials to simulate, and the simulated people at each.
    **options
        The person and the design, as in `threshold.simulate`, and how to read the pilot.
    """
    require(0 < alpha < power < 1, "alpha and power must satisfy 0 < alpha < power < 1.")
    require(correlation is None or effect_sd is None, "Give correlation or effect_sd, not both.")
    require(correlation is None or -1 <= correlation <= 1, "correlation must be from -1 to 1.")
    require(repeats >= 10, "repeats must be at least 10.")
    person, design = (
        {key: options.pop(key) for key in keys_of("threshold", section) if key in options}
        for section in ("people", "design")
    )
    require(
        not any(isinstance(value, list | tuple | Mapping) for value in person.values()),
        "A plan assumes one typical person: give single numbers, and between_sd for the rest.",
    )
    if "reaction_file" in person:
        person["reaction_file"] = str(person["reaction_file"])

    found = Pilot({}, {}, {}, (), ())
    if pilot is not None:
        told = {key: person[key] for key in ("guess_rate", "axis", "alternatives") if key in person}
        found = read_pilot(pilot, **told, **options)
        person = _with_pilot(person, found.person)
    elif options:
        known = [*keys_of("threshold", "people"), *keys_of("threshold", "design")]
        require_choice("option for a plan without a pilot:", next(iter(options)), known)
    if {"levels", "lowest", "highest"} & set(design):
        person.setdefault("axis", "linear")
    axis = person.get("axis", "duration")
    if axis != "duration":
        person.setdefault("family", usual_family(axis, person.get("alternatives")))
    precision = _checked_sizes(axis, precision, difference, between_sd, effect_sd)

    untimed = axis != "duration" or (
        pilot is not None and not {"reaction_median", "reaction_ratio"} & set(person)
    )
    constant = person.get("reaction") == "constant"
    method = method or ("responses-only" if untimed else "joint-constant" if constant else "joint")
    timed = method != "responses-only" and axis == "duration"
    usual = "reaction" if timed and method.startswith("joint") else "threshold"
    design.setdefault("design", "ladder" if {"durations", "levels"} & set(design) else usual)
    spec = {"paradigm": "threshold", "seed": seed, "repeats": repeats, "rough": True}
    spec |= {
        "trials": np.ravel(trials).tolist(),
        "methods": method,
        "people": person,
        "design": design,
    }
    study = run(spec, workers=workers, scheduler=scheduler)
    scenario = read_study(spec).cells[0].scenario
    assert isinstance(scenario, ThresholdScenario)

    usual_sd = scenario.population.typical().threshold.sd if axis == "linear" else _BETWEEN_SD
    between, effects = {}, {}
    for name in list(NAMES)[: 1 + timed]:
        between[name] = found.between_sd.get(name, usual_sd) if between_sd is None else between_sd
        unshared = between[name] * math.sqrt(
            2 - 2 * (_CORRELATION if correlation is None else correlation)
        )
        of_pilot = found.effect_sd.get(name, unshared) if correlation is None else unshared
        effects[name] = of_pilot if effect_sd is None else effect_sd
    counts, information = study.settings["trials"], []
    if difference and method in ("joint", "responses-only"):
        information = SessionInformation.simulated(scenario, method, counts, seed)
    settings = {
        "precision": precision,
        "difference": difference,
        "power": power,
        "alpha": alpha,
        "between_sd": between,
        "correlation": correlation,
        "effect_sd": effects,
        "method": method,
        "trials": counts,
        "repeats": repeats,
    }
    return Plan(
        study=study,
        information=tuple(information),
        settings=settings | person | design,
        seed=seed,
        sources=(*found.sources, *study.sources),
        notices=(*found.notices, _assumptions(scenario, settings)),
    )


def _checked_sizes(
    axis: str, precision: float | None, difference: float | None, *sds: float | None
) -> float | None:
    """Refuse sizes that make no sense on this axis, and return the precision to plan for."""
    if axis == "linear":
        require(
            precision or difference,
            "On a linear axis, give a precision or a difference in the levels' unit.",
        )
        sizes = [size for size in (precision, *sds) if size is not None]
        require(
            all(0 <= size < math.inf for size in sizes), "A precision and an SD must be 0 or more."
        )
        return precision
    require(
        precision is None or 0 < precision < 1,
        "precision is a share of the value, between 0 and 1: 0.1 means ±10%.",
    )
    require(
        difference is None or (-1 < difference <= 3 and difference != 0),
        "difference is a share of the value, from -1 to 3 and not 0: 0.2 means 20% longer.",
    )
    require(
        all(sd is None or 0 <= sd <= 3 for sd in sds),
        "between_sd and effect_sd must be from 0 to 3.",
    )
    return 0.1 if precision is None and difference is None else precision


def _with_pilot(assumed: dict[str, Any], fitted: Mapping[str, Any]) -> dict[str, Any]:
    """Add the pilot's values wherever the user has not assumed the same thing another way."""
    rivals = {
        "threshold_sd": {"relative_sd"},
        "reaction_median": {"reaction_ratio"},
        "reaction_sd": {"reaction_file"},
    }
    kept = {k: v for k, v in fitted.items() if not rivals.get(k, set()) & set(assumed)}
    if assumed.get("reaction") == "constant":
        kept.pop("reaction_sd", None)
    person = kept | assumed
    if not {"threshold_sd", "relative_sd"} & set(person):
        raise SettingsError(
            "The pilot does not show the threshold's SD, on which a plan depends. Assume one with "
            "--relative-sd, such as 0.25 or 0.5."
        )
    return person


def _assumptions(scenario: ThresholdScenario, settings: Mapping[str, Any]) -> str:
    population = scenario.population
    truth = population.typical().truth()
    if population.recorded:
        del truth["reaction_sd"]
    if "reaction_median" not in settings["between_sd"]:
        truth = {name: value for name, value in truth.items() if not name.startswith("reaction")}
    between, effects = (
        " and ".join(f"{sd:.2g} for {name}" for name, sd in settings[key].items())
        for key in ("between_sd", "effect_sd")
    )
    correlations = " and ".join(
        f"{1 - (settings['effect_sd'][name] / sd) ** 2 / 2:.2f}"
        for name, sd in settings["between_sd"].items()
        if sd
    )
    paired = (
        f", and an SD of their effects of {effects}"
        + f" (a correlation between conditions of {correlations})" * bool(correlations)
    )
    return (
        f"The plan rests on {settings['repeats']} simulated sessions of the "
        f"{scenario.design.design} design and the {settings['method']} fit. It assumes a "
        f"{population.family} threshold, "
        f"{', '.join(f'{name} {rounded(value, 3)}' for name, value in truth.items())}, "
        f"{'an' if population.axis == 'linear' else 'a relative'} SD between people of {between}"
        f"{paired * bool(settings['difference'])}."
    )
