"""Turning a pilot file into the assumptions of a plan."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia import threshold
from latentia.errors import DataError
from latentia.inference.intervals import Z95
from latentia.inference.pooling import population

_FEWEST_PEOPLE = 3  # to say anything about how people differ
_ENOUGH_PEOPLE = 12
_WIDTH = 2 * Z95  # of a 95% interval, in standard errors


@dataclass(frozen=True)
class Pilot:
    """The typical person of a pilot, and how much each median differs between its people."""

    person: dict[str, float]
    between_sd: dict[str, float]
    notices: tuple[str, ...]
    sources: tuple[str, ...]


def read_pilot(source: Any, **reading: Any) -> Pilot:
    """Fit a pilot. `person` lacks whatever it could not determine."""
    fit = threshold.fit(source, **reading)
    table = fit.table()
    rows = {str(name): group.reset_index(drop=True) for name, group in table.groupby("quantity")}
    medians = rows["threshold_median"]
    if medians.value.isna().all():
        raise DataError(
            f"The pilot gives no threshold: {medians.note[0]}. Give assumed values instead."
        )
    values = pd.DataFrame({name: group.value for name, group in rows.items()})
    typical = values.median()
    # Ratios within a person are steadier than ratios of medians over different people.
    for name in {"threshold", "reaction"} & {n.removesuffix("_sd") for n in rows}:
        ratio = (values[f"{name}_sd"] / values[f"{name}_median"]).median()
        typical[f"{name}_sd"] = ratio * typical[f"{name}_median"]
    known = ("threshold_median", "threshold_sd", "reaction_median", "reaction_sd")
    person = typical.reindex([*known, "lapse_rate", "guess_rate"]).dropna().to_dict()

    between = {}
    for name in {"threshold_median", "reaction_median"} & set(rows):
        fitted = rows[name][rows[name].low > 0]
        if len(fitted) >= _FEWEST_PEOPLE:
            errors = np.log(fitted.high / fitted.low).to_numpy() / _WIDTH
            logs = np.log(fitted.value.to_numpy())
            # A spread of 0 only means that the pilot cannot see it, and would promise too much.
            between[name] = float(population(logs, errors)[3] or logs.std(ddof=1))
    used = f"The pilot gave a threshold for {medians.value.count()} of {len(medians)} groups."
    if between and medians.value.count() < _ENOUGH_PEOPLE:
        used += (
            " So few show the spread between people only roughly; try a larger --between-sd too."
        )
    return Pilot(person, between, (*fit.notices, used), fit.sources)
