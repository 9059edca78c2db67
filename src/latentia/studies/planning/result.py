"""A plan: the trials and people that simulated errors imply, as tables and in words."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from latentia.errors import require, require_choice
from latentia.inference.intervals import Z95
from latentia.results import Estimate, Labels, Result, long_table, rounded
from latentia.studies.engine.summary import StudyResult
from latentia.studies.planning import sample_size
from latentia.studies.planning.power import SessionInformation

_MOST_WITHHELD = 0.1  # with more, a number of trials is too small to plan on
NAMES = {"threshold_median": "the median threshold", "reaction_median": "the median reaction time"}
_DESIGNS = ("people_paired", True), ("people_per_group", False)
_HEADINGS = {
    "precision": "precision for one person",
    "people_for_precision": "people for the mean",
    "people_paired": "people, paired",
    "people_per_group": "people in each of two groups",
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Plan(Result):
    """Trials and people for a precision or a difference. Intervals are Monte Carlo intervals.

    Attributes
    ----------
    information
        For each number of trials, where a difference is planned for the joint model.
    """

    command = "threshold plan"

    study: StudyResult
    information: tuple[SessionInformation, ...] = ()

    @property
    def linear(self) -> bool:
        """Whether sizes are in the levels' unit. Otherwise they are shares of the value."""
        return self.settings.get("axis") == "linear"

    def power(
        self, people: int, trials: int, *, paired: bool = True, parameter: str = "threshold_median"
    ) -> float:
        """Return the chance of detecting the planned difference, with `people` in each condition.

        `trials` is one of the simulated numbers, and `parameter` one of the planned medians.
        """
        settings = self.settings
        require(settings["difference"], "Power needs a plan with a difference.")
        require_choice("number of trials", str(trials), map(str, settings["trials"]))
        require_choice("parameter", parameter, settings["between_sd"])
        if self.information:
            known = self.information[settings["trials"].index(trials)]
        else:
            cells = self._cells[
                (self._cells.trials == trials) & (self._cells.parameter == parameter)
            ]
            known = SessionInformation.of_error(parameter, float(cells.rms_error.iloc[0]))
        sds = (
            {name: sd / math.sqrt(2) for name, sd in settings["effect_sd"].items()}
            if paired
            else settings["between_sd"]
        )
        return known.power(parameter, self._difference, sds, people, paired, settings["alpha"])

    def size(self, value: float) -> str:
        """Write a precision or a difference."""
        return rounded(value, 3) if self.linear else f"{value:.1%}".replace(".0%", "%")

    @property
    def _difference(self) -> float:
        return float(
            self.settings["difference"] if self.linear else math.log1p(self.settings["difference"])
        )

    @cached_property
    def _cells(self) -> pd.DataFrame:
        return self.study.table("cells")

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
                    f"Measuring {NAMES[name]} of one person to ±{self.size(precision)} (95%) takes "
                    f"{_trials_in_words(found['trials_for_precision'].iloc[0])}."
                )
            if difference:
                paired, apart = (found[q].dropna(subset="value") for q, _ in _DESIGNS)
                opening = (
                    f"Detecting a difference of {self.size(difference)} in {NAMES[name]} with "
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
        return " ".join(sentences)

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        """Return the trials that one person needs, and the people by trials."""
        plan = self._plan
        text = [
            "–"
            if math.isnan(value)
            else f"±{self.size(value)}"
            if quantity == "precision"
            else f"{value:.0f}"
            for quantity, value in zip(plan.quantity, plan.value, strict=True)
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
        cells = self._cells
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
            wanted["trials_for_difference"] = abs(self._difference) / reach / math.sqrt(2)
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
                    note += f", with a bias of {self.size(row.bias)}" * bool(lasting)
                else:
                    note = ""
                bounds = (math.nan, math.nan) if note else (low, high)
                estimates.append(Estimate(quantity, value, *bounds, repeats, note))
            for quantity, paired in _DESIGNS if settings["difference"] else ():
                enough_trials = spread[0] < np.inf
                people = (
                    self._people_for_power(name, row.trials, paired) if enough_trials else math.nan
                )
                why = (
                    f"out of reach of {sample_size.MOST_PEOPLE:,} people"
                    if enough_trials
                    else estimates[0].note
                )
                estimates.append(
                    Estimate(quantity, people, n=repeats, note=why * math.isnan(people))
                )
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
        return formulas

    def _people_for_power(self, name: str, trials: int, paired: bool) -> float:
        def enough(people: int) -> bool:
            return (
                self.power(people, trials, paired=paired, parameter=name) >= self.settings["power"]
            )

        return sample_size.fewest_people(enough)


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
