"""From the sampler's draws to the rows of a study's tables."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats, Mask
from latentia.inference.convergence import Convergence, convergence, r_hat
from latentia.inference.population.fixed_effects import Comparison, FixedEffects, Point
from latentia.inference.population.random_effects import T_HALF_WIDTH, RandomEffects
from latentia.inference.priors import Priors
from latentia.results import Labels

# Nothing is reported from chains that fall short of this.
USABLE = Convergence(r_hat=1.05, ess=100)
_LEVELS = np.array([0.5, 0.025, 0.975])
_STUCK = 1.2  # R-hat
_UNDETERMINED = "the data do not determine it"


@dataclass(frozen=True)
class Quantities:
    """What a study reports.

    Attributes
    ----------
    of
        Takes rows of unbounded values and the number of a cell that they describe or resemble.
        Returns each quantity's value for each row.
    positive
        The quantities that are also compared as ratios.
    informative
        For any quantity, which cells say something about it; by default all do.
    minor
        Those for which a smaller effective sample size will do: in typical values, and in effects
        if a full one would take long. Nor do the chains wait for their SDs between people.
    """

    of: Callable[[Floats, int], Mapping[str, Floats]]
    positive: Collection[str] = ()
    informative: Mapping[str, Mask] = field(default_factory=dict)
    minor: Collection[str] = ()

    @classmethod
    def parameters(
        cls, priors: Priors, informative: Mapping[str, Mask] | None = None
    ) -> Quantities:
        """Report the parameters themselves."""

        def of(values: Floats, _: int) -> dict[str, Floats]:
            return {
                name: p.link.bounded(values[:, i]) for i, (name, p) in enumerate(priors.items())
            }

        return cls(of, [name for name, p in priors.items() if p.link.low == 0], informative or {})


class Row(NamedTuple):
    """An `Estimate`, with the posterior probability of its sign and its chains' convergence."""

    quantity: str
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    n: int = 0
    note: str = ""
    sign_probability: float = math.nan
    r_hat: float = math.nan
    ess: float = math.nan


Rows = list[tuple[Labels, list[Row]]]


class Summaries:
    """The rows that follow from draws of the coefficients, by chain, draw, column and parameter."""

    def __init__(
        self,
        fixed: FixedEffects,
        random: RandomEffects,
        quantities: Quantities,
        coefficients: Floats,
    ) -> None:
        self._fixed, self._random, self._quantities = fixed, random, quantities
        self._coefficients = coefficients
        self._typical: dict[frozenset[tuple[str, str | float]], Mapping[str, Floats]] = {}

    def values_at(self, point: Point) -> Floats:
        """Return the typical person's unbounded values at a point, by chain and draw."""
        return self._fixed.rows([point])[0] @ self._coefficients

    def typical(self, point: Point) -> Mapping[str, Floats]:
        """Return the typical person's quantities at a point, by chain and draw."""
        key = frozenset(point.items())
        if key not in self._typical:
            self._typical[key] = self._of(self.values_at(point), self._cell_like(point))
        return self._typical[key]

    def compared(self, comparisons: Sequence[Comparison]) -> Rows:
        """Return each quantity's weighted sum and, where it is positive, its ratio."""
        return [(each.labels, list(self._rows(each))) for each in comparisons]

    def population(self, sds: Floats) -> Rows:
        """Return each condition's typical values, then how far people differ from them."""
        rows = []
        for each in self._fixed.typical_values():
            typical = list(self._rows(each))
            rows.append((each.labels, typical + self._between(each.points[0], typical, sds)))
        return rows

    def people(self, values: Floats, population: Rows) -> Rows:
        """Return each cell's estimates, from values by chain, draw, cell and parameter."""
        rows = []
        for cell, labels in enumerate(self._fixed.labels):
            typical = next(own for where, own in population if where.items() <= labels.items())
            draws = self._of(values[:, :, cell], cell)
            own = [
                Row(name, note=row.note)
                if row.note == _UNDETERMINED
                else self._own(name, draws[name], cell, typical[0].quantity)
                for name, row in zip(draws, typical, strict=False)
            ]
            rows.append((labels, own))
        return rows

    def between_scales(self, point: Point, sds: Floats, first: int = 0) -> Floats:
        """Return the joint scale of components from `first` on, by chain, draw and parameter."""
        random, cell = self._random, self._cell_like(point)
        intercepts = (random.loading == 1).all(axis=1)  # slopes vanish at a covariate's mean
        intercepts[:first] = False
        return np.sqrt((sds[:, :, random.sd[random.effect[intercepts, cell]]] ** 2).sum(axis=2))

    def _own(self, name: str, draws: Floats, cell: int, first: str) -> Row:
        informs = self._quantities.informative.get(name)
        borrowed = informs is not None and not informs[cell]
        row = summarised(name, draws, note="rests on other people's data" * borrowed, checked=False)
        # The study as a whole can converge while one person's chains sit in different modes.
        watched = (name in self._quantities.positive or name == first) and not math.isnan(row.value)
        reached = r_hat(_finite(draws)) if watched else math.nan
        row = Row(name, note="the chains did not converge") if reached > _STUCK else row
        return row._replace(r_hat=reached)

    def _of(self, values: Floats, cell: int) -> Mapping[str, Floats]:
        found = self._quantities.of(values.reshape(-1, values.shape[-1]).copy(), cell)
        return {name: draws.reshape(values.shape[:-1]) for name, draws in found.items()}

    def _cell_like(self, point: Point) -> int:
        return int(self._fixed.cells_in({k: str(point[k]) for k in self._fixed.levels}).argmax())

    def _rows(self, comparison: Comparison) -> Iterator[Row]:
        typical = [self.typical(point) for point in comparison.points]
        compares, estimable = len(typical) > 1, self._fixed.estimable(comparison)
        for name in typical[0]:
            count, fault, note = self._support(name, comparison)
            fault = fault if estimable else "this design cannot tell it from other effects"
            draws = np.stack([each[name] for each in typical], axis=-1)
            as_ratio = [False] + [True] * (compares and name in self._quantities.positive)
            for ratio in as_ratio:
                quantity = name + "_ratio" * ratio
                if fault:
                    yield Row(quantity, n=count, note=fault)
                    continue
                with np.errstate(all="ignore"):
                    total = (np.log(draws) if ratio else draws) @ comparison.weights
                    shown = np.exp(total) if ratio else total
                row = summarised(quantity, shown, count, note)
                if compares and not math.isnan(row.value):
                    row = row._replace(
                        sign_probability=(1 + abs(float(np.sign(np.nan_to_num(total)).mean()))) / 2
                    )
                yield row

    def _support(self, name: str, comparison: Comparison) -> tuple[int, str, str]:
        """Return the people behind a comparison, why they are too few if they are, and a note."""
        person = self._random.person
        informs = self._quantities.informative.get(name, True)
        sides = [set(person[cells & informs].tolist()) for cells in comparison.sides]
        count, fewest = len(set().union(*sides)), min(map(len, sides))
        if not fewest:
            return count, _UNDETERMINED + " in every condition" * (len(sides) > 1), ""
        if person.max() == 0 and len(comparison.points) > 1:
            return count, "", "one person"
        if fewest < 2:
            return count, "needs two people or more" + " in each condition" * (len(sides) > 1), ""
        pairing = "paired" if len(sides[0] & sides[-1]) > 1 else "unpaired"
        return count, "", pairing * (len(sides) == 2)

    def _between(self, point: Point, typical: list[Row], sds: Floats) -> list[Row]:
        """Carry each parameter's SD between people through to each quantity, to first order."""
        some = slice(None, None, max(sds.shape[1] // 150, 1))
        values, scales = self.values_at(point)[:, some], self.between_scales(point, sds[:, some])
        steps = np.eye(values.shape[-1])[:, None, None] * T_HALF_WIDTH * scales
        around = self._of(np.stack([values + steps, values - steps]), self._cell_like(point))
        rows = []
        for row in typical:
            name, of_logs = f"{row.quantity}_between_sd", row.quantity in self._quantities.positive
            if math.isnan(row.value):
                rows.append(Row(name, n=row.n, note=row.note))
                continue
            with np.errstate(all="ignore"):
                up, down = np.log(around[row.quantity]) if of_logs else around[row.quantity]
                spread = np.sqrt(((up - down) ** 2).sum(axis=0)) / 2
            rows.append(summarised(name, spread, row.n, "SD of logs" * of_logs))
        return rows


def summarised(
    quantity: str, draws: Floats, n: int = 0, note: str = "", checked: bool = True
) -> Row:
    """Return the median and 95% interval of draws by chain, unless they cannot be trusted."""
    if np.isfinite(draws).mean() < 0.98:
        return Row(quantity, n=n, note="it may never be reached")
    draws = _finite(draws)
    places = _LEVELS * (draws.size - 1)
    value, low, high = np.interp(places, np.arange(draws.size), np.sort(draws, None)).tolist()
    if not checked:
        return Row(quantity, value, low, high, n, note)
    reached = convergence(draws)
    if reached.r_hat > USABLE.r_hat or reached.ess < USABLE.ess:
        return Row(quantity, n=n, note="the chains did not converge", **reached._asdict())
    return Row(quantity, value, low, high, n, note, **reached._asdict())


def _finite(draws: Floats) -> Floats:
    return np.where(draws == draws, draws, 0.0).clip(-1e300, 1e300)
