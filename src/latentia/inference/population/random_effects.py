"""Which random effects a study has: how people differ, overall and between conditions."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.population.fixed_effects import FixedEffects

FREEDOM = 4.0  # of the effects' Student's t, whose tails keep one odd person from dragging the rest
T_HALF_WIDTH = 1.1416  # that t's 84th percentile, which turns its scale into a robust SD

_FEWEST_FOR_AN_SD = 6  # people in each group, for groups to have SDs of their own
INTERACTION_SCALE = 0.5  # people differ less in their effects than in their levels


class RandomEffects(NamedTuple):
    """Every cell has one effect from each component. The last component is the cell's own.

    Attributes
    ----------
    person
        Of each cell.
    effect, loading
        By component and cell: the number of the effect, and what it is multiplied by.
    sd
        For each effect, the number of its SD.
    prior_scale
        For each SD, the scale of its prior as a share of `Prior.between`.
    """

    person: Integers
    effect: Integers
    loading: Floats
    sd: Integers
    prior_scale: Floats


def random_effects(fixed: FixedEffects) -> RandomEffects:
    """Give people an intercept, an effect of each term that varies within them, and a residual."""
    count = len(fixed.labels)
    person = _numbered(labels.get("subject", "") for labels in fixed.labels)
    people = int(person.max()) + 1
    within = {
        name
        for name in fixed.formula.variables
        if _numbered(zip(person, (c[name] for c in fixed.labels), strict=True)).max() >= people
    }
    components = []
    if 1 < people < count:
        for term in (), *(term for term in fixed.formula.terms if set(term) <= within):
            levels = [[c[name] for c in fixed.labels] for name in term if name in fixed.levels]
            groups, loading = _numbered(zip(person, *levels, strict=True)), np.ones(count)
            for values in (fixed.covariates[name] for name in term if name in fixed.covariates):
                loading = loading * (values - values.mean()) / values.std()
            if groups.max() + 1 < count:
                components.append((groups, loading))
    if count > fixed.matrix.shape[1]:
        components.append((np.arange(count), np.ones(count)))

    # Patients often differ more than controls do, which matters most where they are fewer.
    between = [name for name in fixed.levels if name not in within]
    stratum = _numbered(tuple(labels[name] for name in between) for labels in fixed.labels)
    if np.bincount(stratum[np.unique(person, return_index=True)[1]]).min() < _FEWEST_FOR_AN_SD:
        stratum = np.zeros(count, np.int64)
    effects, sds, scales = [], [np.empty(0, np.int64)], list[float]()
    for groups, _ in components:
        effects.append(groups + sum(map(len, sds)))
        sds.append(len(scales) + stratum[np.unique(groups, return_index=True)[1]])
        scales += [INTERACTION_SCALE if scales else 1.0] * (int(stratum.max()) + 1)
    return RandomEffects(
        person,
        np.array(effects, np.int64).reshape(-1, count),
        np.array([loading for _, loading in components]).reshape(-1, count),
        np.concatenate(sds),
        np.array(scales),
    )


def _numbered(keys: Iterable[Hashable]) -> Integers:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
