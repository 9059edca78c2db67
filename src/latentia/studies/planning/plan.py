"""`threshold plan`: how many trials, and how many people."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from latentia.errors import SettingsError, require, require_choice
from latentia.inference.intervals import Z95
from latentia.results import Estimate, Labels, Result, long_table, rounded
from latentia.studies.engine.summary import StudyResult
from latentia.studies.planning import sample_size
from latentia.studies.running import run
from latentia.studies.study_file import keys_of
from latentia.threshold.simulation.people import Population

_MOST_WITHHELD = 0.1  # with more, a number of trials is too small to plan on
_BETWEEN_SD = 0.25
_NAMES = {"threshold_median": "the median threshold", "reaction_median": "the median reaction time"}
_HEADINGS = {
    "precision": "precision for one person",
    "people_for_precision": "people for the mean",
    "people_paired": "people, paired",
    "people_per_group": "people in each of two groups",
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Plan(Result):
    """Trials and people for a precision or a difference. Intervals are Monte Carlo intervals."""

    command = "threshold plan"

    study: StudyResult

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        """Return the plan, and the simulated errors behind it."""
        return {"plan": lambda: self._plan, "errors": partial(self.study.table, "cells")}

    def headline(self) -> str:
        """Say how many trials one person needs, and how many people a study needs."""
        precision, difference = self.settings["precision"], self.settings["difference"]
        sentences = []
        for name, rows in self._plan.groupby("parameter", sort=False):
            found = dict(list(rows.groupby("quantity")))
            if precision:
                sentences.append(
                    f"Measuring {_NAMES[name]} of one person to ±{precision:.1%} (95%) takes "
                    f"{_trials_in_words(found['trials_for_precision'].iloc[0])}."
                )
            if difference:
                paired, apart = (found[q].dropna(subset="value") for q in list(_HEADINGS)[2:])
                opening = (
                    f"Detecting a difference of {difference:.1%} in {_NAMES[name]} with "
                    f"{self.settings['power']:.0%} power takes"
                )
                if apart.empty or paired.empty:
                    sentences.append(f"{opening} more trials or people than were considered.")
                    continue
                trials = apart.trials.iloc[len(apart) // 2]
                sentences.append(
                    f"{opening}, at {trials} trials a condition, "
                    f"{paired.set_index('trials').value.get(trials, math.nan):.0f} people who do "
                    f"both conditions, or {apart.value.iloc[len(apart) // 2]:.0f} in each of two "
                    "groups."
                )
            else:
                people = found["people_for_precision"].dropna(subset="value")
                for row in people.iloc[len(people) // 2 :][:1].itertuples():
                    sentences.append(
                        f"Its mean over people takes {row.value:.0f} people of {row.trials} trials."
                    )
        return " ".join(sentences).replace(".0%", "%")

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        """Return the trials that one person needs, and the people by trials."""
        plan = self._plan
        style = np.where(plan.quantity == "precision", "±{:.1%}", "{:.0f}")
        text = [
            "–" if math.isnan(value) else form.format(value)
            for form, value in zip(style, plan.value, strict=True)
        ]
        curve = plan.assign(text=text)[plan.trials != ""]
        wide = curve.pivot_table(
            "text", ["parameter", "trials"], "quantity", aggfunc="first", sort=False
        )
        return [
            (
                "Trials for one person (low to high: Monte Carlo interval)",
                plan[plan.trials == ""].drop(columns=["trials", "n"]),
            ),
            ("By trials for each person", wide.rename(columns=_HEADINGS).reset_index()),
        ]

    @cached_property
    def _plan(self) -> pd.DataFrame:
        cells = self.study.table("cells")
        return long_table(
            group
            for name in self.settings["between_sd"]
            for group in self._groups(name, cells[cells.parameter == name])
        )

    def _groups(self, name: str, curve: pd.DataFrame) -> Iterator[tuple[Labels, list[Estimate]]]:
        counts = curve.trials.to_numpy(float)
        usable = (curve.withheld <= _MOST_WITHHELD).to_numpy()
        noise = np.exp(np.outer([0, -Z95, Z95], curve.rms_error_mc_error / curve.rms_error))
        errors = np.where(usable, curve.rms_error.to_numpy() * noise, np.inf)  # value, low, high
        repeats, settings = self.study.settings["repeats"], self.settings

        wanted = {}
        if settings["precision"]:
            wanted["trials_for_precision"] = settings["precision"] / Z95
        if settings["difference"]:
            quantile = NormalDist().inv_cdf
            reach = quantile(1 - settings["alpha"] / 2) + quantile(settings["power"])
            wanted["trials_for_difference"] = (
                abs(math.log1p(settings["difference"])) / reach / math.sqrt(2)
            )
        yield (
            {"parameter": name, "trials": ""},
            [_trials(quantity, counts, errors, e, repeats) for quantity, e in wanted.items()],
        )
        for row, spread in zip(curve.itertuples(), errors.T, strict=True):
            lasting = max(abs(row.bias) - Z95 * row.bias_mc_error, 0)
            estimates = []
            for quantity, needed in self._formulas(name, lasting).items():
                value, low, high = map(needed, spread) if spread[0] < np.inf else [math.nan] * 3
                if spread[0] == np.inf:
                    note = f"{row.withheld:.0%} of estimates were withheld"
                elif math.isnan(value):
                    note = f"out of reach of {sample_size.MOST_PEOPLE:,} people"
                    note += f", with a bias of {row.bias:.1%}" * bool(lasting)
                else:
                    note = ""
                bounds = (math.nan, math.nan) if note else (low, high)
                estimates.append(Estimate(quantity, value, *bounds, repeats, note))
            yield {"parameter": name, "trials": str(row.trials)}, estimates

    def _formulas(self, name: str, bias: float) -> dict[str, Callable[[float], float]]:
        """Return each quantity as a function of the RMS error of one person's estimate."""
        settings = self.settings
        between = settings["between_sd"][name]
        formulas: dict[str, Callable[[float], float]] = {"precision": lambda error: Z95 * error}
        if settings["precision"]:
            # Adding people does not shrink a bias, so it uses up part of the precision.
            left = math.sqrt(max(settings["precision"] ** 2 - (Z95 * bias) ** 2, 0))
            formulas["people_for_precision"] = lambda error: sample_size.people_for_precision(
                math.hypot(between, error), left
            )
        if settings["difference"]:
            test = math.log1p(settings["difference"]), settings["power"], settings["alpha"]
            unshared = between * math.sqrt(1 - settings["correlation"])
            formulas["people_paired"] = lambda error: sample_size.people_for_power(
                math.sqrt(2) * math.hypot(unshared, error), *test, groups=1
            )
            formulas["people_per_group"] = lambda error: sample_size.people_for_power(
                math.hypot(between, error), *test, groups=2
            )
        return formulas


def _trials(quantity: str, counts: Any, errors: Any, wanted: float, repeats: int) -> Estimate:
    value, low, high = (sample_size.trials_needed(counts, curve, wanted) for curve in errors)
    if math.isnan(value):
        note = f"not reached by the {counts[-1]:.0f} trials simulated, nor soon after"
        if np.isinf(errors[0, -1]):
            note = f"too many estimates were withheld, even at {counts[-1]:.0f} trials"
        return Estimate(quantity, n=repeats, note=note)
    note = "extrapolated" if value > counts[-1] else "or fewer" if value == counts[0] else ""
    return Estimate(quantity, value, np.fmin(low, value), np.maximum(high, value), repeats, note)


def _trials_in_words(row: pd.Series) -> str:
    if math.isnan(row.value):
        return f"an unknown number of trials ({row.note})"
    if row.note == "or fewer":
        return f"{row.value:.0f} trials or fewer"
    return f"about {row.value:,.0f} trials" + (f" ({row.note})" if row.note else "")


def plan(
    pilot: Any = None,
    *,
    precision: float | None = None,
    difference: float | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
    between_sd: float | None = None,
    correlation: float = 0.5,
    method: str | None = None,
    trials: Sequence[int] = (40, 80, 160, 320, 640),
    repeats: int = 100,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Plan:
    """Simulate an experiment to find how many trials and people it needs.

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
        Of people's true values between the two conditions of a paired study.
    method
        As in a study file; by default `joint`, or `responses-only` for a pilot without times.
    trials, repeats
        The numbers of trials to simulate, and the simulated people at each.
    **options
        The person and the design, as in `threshold.simulate`, and how to read the pilot.
    """
    precision = 0.1 if precision is None and difference is None else precision
    require(
        precision is None or 0 < precision < 1,
        "precision is a share of the value, between 0 and 1: 0.1 means ±10%.",
    )
    require(
        difference is None or (-1 < difference <= 3 and difference != 0),
        "difference is a share of the value, from -1 to 3 and not 0: 0.2 means 20% longer.",
    )
    require(0 < alpha < power < 1, "alpha and power must satisfy 0 < alpha < power < 1.")
    require(between_sd is None or 0 <= between_sd <= 3, "between_sd must be from 0 to 3.")
    require(-1 <= correlation <= 1, "correlation must be from -1 to 1.")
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

    spreads: dict[str, float] = {}
    notices: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    if pilot is not None:
        from latentia.studies.planning.pilot import read_pilot

        found = read_pilot(pilot, guess_rate=person.get("guess_rate"), **options)
        person = _with_pilot(person, found.person)
        spreads, notices, sources = found.between_sd, found.notices, found.sources
        if not {"reaction_median", "reaction_ratio"} & set(person):
            method = method or "responses-only"
    elif options:
        known = [*keys_of("threshold", "people"), *keys_of("threshold", "design")]
        require_choice("option for a plan without a pilot:", next(iter(options)), known)

    method = method or ("joint-constant" if person.get("reaction") == "constant" else "joint")
    timed = method != "responses-only"
    usual = "reaction" if method.startswith("joint") else "threshold"
    design.setdefault("design", "ladder" if "durations" in design else usual)
    spec = {"seed": seed, "repeats": repeats, "trials": np.ravel(trials).tolist()}
    study = run(
        spec | {"paradigm": "threshold", "methods": method, "people": person, "design": design},
        workers=workers,
        scheduler=scheduler,
    )
    between = {
        name: spreads.get(name, _BETWEEN_SD) if between_sd is None else between_sd
        for name in list(_NAMES)[: 1 + timed]
    }
    settings = {
        "precision": precision,
        "difference": difference,
        "power": power,
        "alpha": alpha,
        "between_sd": between,
        "correlation": correlation,
        "method": method,
        "trials": study.settings["trials"],
        "repeats": repeats,
    }
    return Plan(
        study=study,
        settings=settings | person | design,
        seed=seed,
        sources=(*sources, *study.sources),
        notices=(*notices, _assumptions(person, design["design"], settings)),
    )


def _with_pilot(assumed: dict[str, Any], fitted: Mapping[str, float]) -> dict[str, Any]:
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


def _assumptions(person: Mapping[str, Any], design: str, settings: Mapping[str, Any]) -> str:
    own = {key: value for key, value in person.items() if key != "reaction_file"}
    typical = Population(**own).draw(np.random.default_rng(0))
    truth = typical.truth()
    if "reaction_file" in person:
        del truth["reaction_sd"]
    if settings["method"] == "responses-only":
        truth = {name: value for name, value in truth.items() if not name.startswith("reaction")}
    between = " and ".join(f"{sd:.2g} for {name}" for name, sd in settings["between_sd"].items())
    return (
        f"The plan rests on {settings['repeats']} simulated sessions of the {design} design and "
        f"the {settings['method']} fit. It assumes a {typical.threshold.family} threshold, "
        f"{', '.join(f'{name} {rounded(value, 3)}' for name, value in truth.items())}, a relative "
        f"SD between people of {between}"
        + f", and a correlation of {settings['correlation']:g} between paired conditions"
        * bool(settings["difference"])
        + "."
    )
