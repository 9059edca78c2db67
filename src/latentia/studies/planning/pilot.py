"""Turning a pilot file into the assumptions of a plan."""

import math
from dataclasses import dataclass
from typing import Any

from latentia import threshold
from latentia.errors import DataError

_FEWEST_PEOPLE = 3  # to say anything about how people differ
_ENOUGH_PEOPLE = 12
_OF_A_PERSON = (
    "threshold_median",
    "threshold_sd",
    "reaction_median",
    "reaction_sd",
    "lapse_rate",
    "guess_rate",
)


@dataclass(frozen=True)
class Pilot:
    """A pilot's typical person, and for each median the SDs of people's values and effects."""

    person: dict[str, Any]
    between_sd: dict[str, float]
    effect_sd: dict[str, float]
    notices: tuple[str, ...]
    sources: tuple[str, ...]


def read_pilot(source: Any, **options: Any) -> Pilot:
    """Fit a pilot. `person` lacks whatever it could not determine."""
    fit = threshold.fit(source, **options)
    table, known = fit.table(), fit.assumptions
    values = table.assign(group=table.groupby("quantity").cumcount()).pivot(
        index="group", columns="quantity", values="value"
    )
    fitted = int(values["threshold_median"].count())
    if not fitted:
        raise DataError(
            f"The pilot gives no threshold: {table['note'].iloc[0]}. Give assumed values instead."
        )
    typical = values.median()
    # Ratios within a person are steadier than ratios of medians over different people.
    for name in ("threshold", "reaction") if known.axis == "duration" else ():
        ratio = (values[f"{name}_sd"] / values[f"{name}_median"]).median()
        typical[f"{name}_sd"] = ratio * typical[f"{name}_median"]
    person = typical.reindex(_OF_A_PERSON).dropna().to_dict()
    if known.axis != "duration":
        family = known.curve_for(timed=False)
        family = (
            {"normal": "lognormal", "logistic": "log-logistic"}.get(family, family)
            if known.axis == "log"
            else family
        )
        person |= {"axis": known.axis, "family": family}
    if (known.alternatives or 1) > 1:
        person["alternatives"] = known.alternatives
        del person["guess_rate"]

    between, effect = {}, {}
    people = len({group.labels.get("subject") for group in fit.groups})
    if people >= _FEWEST_PEOPLE and fit.study.has_values:
        for name, (overall, within) in fit.study.sds_between_people().items():
            between[name] = overall
            if within:
                effect[name] = math.sqrt(2) * within
    used = f"The pilot gave a threshold for {fitted} of {len(values)} groups."
    if between and people < _ENOUGH_PEOPLE:
        used += " So few people show their spread only roughly; try a larger --between-sd too."
    return Pilot(person, between, effect, (*fit.notices, *fit.warnings(), used), fit.sources)
