"""From people to a study: population estimates, and differences between conditions."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from latentia.inference.intervals import Z95
from latentia.inference.pooling import population
from latentia.results import Estimate, Labels

Fits = Sequence[tuple[Labels, Mapping[str, Estimate]]]
Rows = list[tuple[Labels, list[Estimate]]]
_People = dict[str, Mapping[str, Estimate]]

_MOST_LEVELS_IN_PAIRS = 8  # with more, each level is compared with the first only

# Everyone's fit leans on the same priors, so part of each error does not average out over people.
# These shares of a person's standard error bound the bias seen in any simulated family.
_SHARED_ERROR = {"reaction_median": 0.3, "threshold_sd": 0.6, "reaction_sd": 0.6}


def populations(fits: Fits) -> Rows:
    """Return, for each condition, the geometric mean over people of each length of time."""
    return [
        (dict(condition), [_typical(name, people) for name in _lengths(people)])
        for condition, people in _by_condition(fits).items()
    ]


def contrasts(fits: Fits) -> Rows:
    """Compare the levels of each `by` column within each level of the others."""
    conditions = _by_condition(fits)
    rows: Rows = []
    for column in dict(next(iter(conditions))):
        strata: dict[tuple[tuple[str, str], ...], dict[str, _People]] = defaultdict(dict)
        for condition, people in conditions.items():
            others = tuple(pair for pair in condition if pair[0] != column)
            strata[others][dict(condition)[column]] = people
        for others, levels in strata.items():
            for first, second in _pairs(list(levels)):
                labels = dict(next(iter(conditions))) | dict(others)
                labels[column] = f"{second} vs {first}"
                before, after = levels[first], levels[second]
                estimates = [
                    _contrast(name, before, after, ratio)
                    for name in _lengths(before)
                    for ratio in (False, True)
                ]
                rows.append((labels, estimates))
    return rows


def _pairs(levels: list[str]) -> Iterator[tuple[str, str]]:
    if len(levels) > _MOST_LEVELS_IN_PAIRS:
        return ((levels[0], level) for level in levels[1:])
    return combinations(levels, 2)


def _by_condition(fits: Fits) -> dict[tuple[tuple[str, str], ...], _People]:
    conditions: dict[tuple[tuple[str, str], ...], _People] = defaultdict(dict)
    for labels, estimates in fits:
        condition = tuple(pair for pair in labels.items() if pair[0] != "subject")
        conditions[condition][labels.get("subject", "")] = estimates
    return conditions


def _lengths(people: _People) -> list[str]:
    return [q for q in next(iter(people.values())) if q.startswith(("threshold", "reaction"))]


def _measured(name: str, people: _People, logarithm: bool) -> dict[str, tuple[float, float]]:
    """Return each person's value and standard error, which is 0 if the method gives none."""
    measured = {}
    for subject, estimates in people.items():
        _, value, low, high, *_ = estimates[name]
        if value > 0:
            error = math.log(high / low) / (2 * Z95) if low > 0 else 0.0
            measured[subject] = (math.log(value), error) if logarithm else (value, value * error)
    return measured


def _left_out(used: int, everyone: int) -> str:
    return f"{everyone - used} of {everyone} people left out" if used < everyone else ""


def _typical(name: str, people: _People) -> Estimate:
    measured = _measured(name, people, logarithm=True)
    if len(measured) < 2:
        return Estimate(name, n=len(measured), note="needs estimates from two people or more")
    values, errors = np.transpose(list(measured.values()))
    mean, _, high, between = population(values, errors)
    margin = math.hypot(high - mean, Z95 * _SHARED_ERROR.get(name, 0) * float(np.median(errors)))
    notes = f"people differ by {between:.0%} (SD of logs)", _left_out(len(values), len(people))
    value, low, high = map(math.exp, (mean, mean - margin, mean + margin))
    return Estimate(name, value, low, high, len(values), "; ".join(filter(None, notes)))


def _contrast(name: str, before: _People, after: _People, ratio: bool) -> Estimate:
    quantity = f"{name}_ratio" if ratio else name
    first, second = _measured(name, before, ratio), _measured(name, after, ratio)
    both = [subject for subject in first if subject in second]
    everyone = len(before.keys() | after.keys())
    if both and (len(both) > 1 or everyone == 1):
        changes = [second[s][0] - first[s][0] for s in both]
        errors = [math.hypot(first[s][1], second[s][1]) for s in both]
        if everyone == 1:
            change, margin, used, how = changes[0], Z95 * errors[0] or math.nan, 1, "one person"
        else:
            change, _, high, _ = population(changes, errors)
            margin, used, how = high - change, len(both), "paired"
    elif min(len(first), len(second)) > 1:
        one, other = (population(*np.transpose(list(side.values()))) for side in (first, second))
        # Combining the two t margins (Banerjee's interval) holds for unequal variances.
        margin = math.hypot(one.high - one.mean, other.high - other.mean)
        change, used, how = other.mean - one.mean, len(first.keys() | second.keys()), "unpaired"
    else:
        return Estimate(quantity, note="too few people have an estimate in these conditions")
    value, low, high = (
        math.exp(limit) if ratio else limit for limit in (change, change - margin, change + margin)
    )
    note = "; ".join(filter(None, (how, _left_out(used, everyone))))
    return Estimate(quantity, value, low, high, used, note)
