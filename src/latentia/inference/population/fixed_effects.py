"""A study's fixed effects: its conditions, its design matrix, and what is compared with what."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats, Mask
from latentia.errors import DataError, LimitError
from latentia.inference.population.formula import Formula
from latentia.results import Labels, group_name, rounded

MOST_CONDITIONS = 64
_MOST_LEVELS_IN_PAIRS = 8  # with more, each level is compared with the first only

Point = Mapping[str, str | float]  # a level of each factor and a value of each covariate


class Comparison(NamedTuple):
    """A weighted sum of typical values.

    Attributes
    ----------
    sides
        Sets of cells, each of which must hold people for the sum to mean anything.
    """

    labels: Labels
    points: Sequence[Point]
    weights: Floats
    sides: list[Mask]


@dataclass(frozen=True, eq=False)
class FixedEffects:
    """A formula applied to each cell's labels. Numbers with over two values are a covariate."""

    labels: tuple[Labels, ...]
    formula: Formula

    @cached_property
    def covariates(self) -> dict[str, Floats]:
        """Each covariate's value in each cell."""
        found = {}
        for name in self.formula.variables:
            numbers = np.array([_number(labels[name]) for labels in self.labels])
            known = np.isfinite(numbers)
            if name in self.formula.factors or len(set(numbers[known])) < 3:
                continue
            if not known.all():
                labels = self.labels[int(known.argmin())]
                raise DataError(
                    f"The covariate {name} is not a number for {group_name(labels)}. Fill it in, "
                    f"leave those rows out with --where, or make it a factor with C({name})."
                )
            found[name] = numbers
        return found

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Each factor's levels, in the order of the cells."""
        names = [name for name in self.formula.variables if name not in self.covariates]
        levels = {name: list(dict.fromkeys(cell[name] for cell in self.labels)) for name in names}
        if (count := math.prod(map(len, levels.values()))) > MOST_CONDITIONS:
            raise LimitError(
                f"{' and '.join(names)} make {count:,} conditions, and a study's model takes "
                f"{MOST_CONDITIONS}. Split by fewer columns, or name a covariate in --effects."
            )
        return levels

    @cached_property
    def conditions(self) -> list[Labels]:
        """The combinations of levels that have data."""
        every = (dict(zip(self.levels, row, strict=True)) for row in product(*self.levels.values()))
        return [condition for condition in every if self.cells_in(condition).any()]

    @cached_property
    def matrix(self) -> Floats:
        """A row for each cell: 1, then orthonormal columns, so that no level is special."""
        return self.rows(self._cell_points)

    def rows(self, points: Sequence[Point]) -> Floats:
        """Return the rows of the design matrix at these points."""
        centre, basis, spreads = self._orthogonal
        coded = (self._coded(points) - centre) @ basis.T / spreads
        return np.column_stack([np.ones(len(points)), coded])

    def estimable(self, comparison: Comparison) -> bool:
        """Whether the data's conditions determine a comparison; confounded effects are not."""
        centre, basis, _ = self._orthogonal
        wanted = comparison.weights @ (self._coded(comparison.points) - centre)
        return bool(
            np.abs(wanted - basis.T @ (basis @ wanted)).sum() <= 1e-6 * (1 + np.abs(wanted).sum())
        )

    def cells_in(self, condition: Labels) -> Mask:
        """Return which cells have these levels."""
        return np.array([condition.items() <= labels.items() for labels in self.labels])

    def point(self, condition: Labels) -> Point:
        """Return a condition's point, with each covariate at its mean."""
        return {**condition, **{name: float(x.mean()) for name, x in self.covariates.items()}}

    def typical_values(self) -> list[Comparison]:
        """Return each condition's typical value."""
        return [
            Comparison(each, [self.point(each)], np.ones(1), [self.cells_in(each)])
            for each in self.conditions
        ]

    def contrasts(self) -> list[Comparison]:
        """Compare the levels of each factor within each level of the others."""
        found = []
        for name, levels in self.levels.items():
            strata = {tuple({**c, name: ""}.items()): c for c in self.conditions}.values()
            for stratum, (first, second) in product(strata, _pairs(levels)):
                both = [{**stratum, name: level} for level in (first, second)]
                if all(each in self.conditions for each in both):
                    labels = {**stratum, name: f"{second} vs {first}"}
                    points, sides = list(map(self.point, both)), list(map(self.cells_in, both))
                    found.append(Comparison(labels, points, np.array([-1.0, 1.0]), sides))
        return found

    def effects(self) -> list[Comparison]:
        """Return each term's effects, averaged over the levels of the factors outside it."""
        found = []
        for term in self.formula.terms:
            for steps in product(*map(self._steps, term)):
                inside = dict(zip(term, steps, strict=True))
                axes = [
                    inside[name][1] if name in inside else self._average(name)
                    for name in self.formula.variables
                ]
                points = [
                    dict(zip(self.formula.variables, row, strict=True)) for row in product(*axes)
                ]
                weights = np.prod(list(product(*(axis.values() for axis in axes))), axis=1)
                factors = [name for name in term if name in self.levels]
                sides = [
                    self.cells_in(dict(zip(factors, map(str, row), strict=True)))
                    for row in product(*(inside[name][1] for name in factors))
                ]
                labels = {"term": ":".join(term), "comparison": " × ".join(s[0] for s in steps)}
                found.append(Comparison(labels, points, weights, sides))
        return found

    def described(self) -> list[str]:
        """Say which variables were taken as covariates."""
        return [
            f"{name} is a covariate; conditions are compared at its mean, {rounded(x.mean())}. "
            f"To make it a factor, write C({name})."
            for name, x in self.covariates.items()
        ]

    def _steps(self, name: str) -> list[tuple[str, dict[str | float, float]]]:
        if name in self.covariates:
            mean, sd = float(self.covariates[name].mean()), float(self.covariates[name].std())
            return [(f"per unit of {name}", {mean - sd / 2: -1 / sd, mean + sd / 2: 1 / sd})]
        return [(f"{b} vs {a}", {a: -1.0, b: 1.0}) for a, b in _pairs(self.levels[name])]

    def _average(self, name: str) -> dict[str | float, float]:
        if name in self.covariates:
            return {float(self.covariates[name].mean()): 1.0}
        return dict.fromkeys(self.levels[name], 1 / len(self.levels[name]))

    @cached_property
    def _cell_points(self) -> list[Point]:
        return [
            {**labels, **{name: values[cell] for name, values in self.covariates.items()}}
            for cell, labels in enumerate(self.labels)
        ]

    def _coded(self, points: Sequence[Point]) -> Floats:
        coded = {}
        for name, values in self.covariates.items():
            coded[name] = (np.array([[p[name]] for p in points]) - values.mean()) / values.std()
        for name, levels in self.levels.items():
            indicators = np.array([[p[name] == level for level in levels] for p in points])
            coded[name] = (indicators - 1 / len(levels))[:, 1:]

        def crossed(left: Floats, right: Floats) -> Floats:
            return (left[:, :, None] * right[:, None]).reshape(len(points), -1)

        terms = [reduce(crossed, (coded[name] for name in term)) for term in self.formula.terms]
        return np.hstack([np.empty((len(points), 0)), *terms])

    @cached_property
    def _orthogonal(self) -> tuple[Floats, Floats, Floats]:
        distinct = np.array(list({tuple(row) for row in self._coded(self._cell_points)}))
        distinct = distinct[np.lexsort(distinct.T)] if distinct.size else distinct
        centre = distinct.mean(axis=0)
        _, sizes, basis = np.linalg.svd(distinct - centre, full_matrices=False)
        kept = sizes > 1e-8
        return centre, basis[kept], sizes[kept] / math.sqrt(len(distinct))


def _pairs(levels: list[str]) -> Iterator[tuple[str, str]]:
    if len(levels) > _MOST_LEVELS_IN_PAIRS:
        return ((levels[0], level) for level in levels[1:])
    return combinations(levels, 2)


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
