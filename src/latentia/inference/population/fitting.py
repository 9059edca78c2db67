"""Fitting the population model: warming up, then sampling until the chains have converged."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from latentia.arrays import Floats, Integers
from latentia.inference.convergence import Convergence, worst
from latentia.inference.parallel import with_progress
from latentia.inference.population.fixed_effects import FixedEffects
from latentia.inference.population.formula import Formula
from latentia.inference.population.likelihoods import Likelihood, NormalLikelihood
from latentia.inference.population.random_effects import FREEDOM, T_HALF_WIDTH, random_effects
from latentia.inference.population.result import PopulationFit
from latentia.inference.population.sampler import Sampler
from latentia.inference.population.summaries import USABLE, Quantities, Row, Rows, Summaries
from latentia.inference.priors import Priors
from latentia.results import Estimate, Labels, long_table

# Of every contrast and effect, and of the main typical values.
WANTED = Convergence(r_hat=1.02, ess=400)

_WARM_UP = (10, 15, 25)  # sweeps between fits of the quadratics
_FIRST_SWEEPS, _MOST_SWEEPS = 200, 5000
_MOST_OF_ALL_CELLS = 400_000  # sweeps times cells, so that a small study may run longer
_SLOW = 600  # sweeps, after which every second one is varied
_WORTH_WAITING = 3  # times as long, for a minor quantity's effect to go from usable to wanted
_KEPT_OF_CELLS = 300  # sweeps whose cells are kept, which bounds the memory


def fit_population(
    labels: Sequence[Labels],
    likelihood: Likelihood | NormalLikelihood,
    priors: Priors,
    *,
    formula: Formula | None = None,
    quantities: Quantities | None = None,
    seed: int = 0,
) -> PopulationFit:
    """Fit one model to all cells of a study.

    Parameters
    ----------
    labels
        Each cell's `subject`, conditions and covariates.
    likelihood
        Of the cells in that order, with a parameter for each of the `priors`, on its link's scale.
    formula
        The fixed effects; by default all labels but `subject`, fully crossed.
    quantities
        What to report; by default the parameters.
    """
    columns = [name for name in labels[0] if name != "subject"]
    formula = formula.among(columns) if formula else Formula.crossed(columns)
    quantities = quantities or Quantities.parameters(priors)
    fixed = FixedEffects(tuple(labels), formula)
    random = random_effects(fixed)
    sampler = Sampler(fixed.matrix, random, likelihood, priors, np.random.default_rng(seed))
    run = _Run(sampler, [np.flatnonzero(fixed.cells_in(each)) for each in fixed.conditions])
    comparisons = fixed.typical_values(), fixed.contrasts(), fixed.effects()

    sweeps, most = (
        _FIRST_SWEEPS,
        int(np.clip(_MOST_OF_ALL_CELLS / len(labels), _MOST_SWEEPS, 4 * _MOST_SWEEPS)),
    )
    while True:
        run.extend_to(sweeps)
        summaries = Summaries(fixed, random, quantities, run.coefficients())
        typical, contrasts, effects = map(summaries.compared, comparisons)
        reached = _worst(typical + contrasts + effects)
        main = _shortfall(_worst(typical + contrasts + effects, quantities.minor), WANTED)
        minor = _shortfall(_worst(contrasts + effects), WANTED)
        usable = _shortfall(reached, USABLE)
        # A rate that trades against a tail can be far slower than the rest.
        shortfall = max(main, usable, minor if minor <= _WORTH_WAITING else 0)
        if shortfall <= 1 or sweeps >= most:
            # An SD of zero gets slower with every person added, so minor ones are not waited for.
            population = summaries.population(run.sds())
            minor_sds = [f"{name}_between_sd" for name in quantities.minor]
            shortfall = usable = max(usable, _shortfall(_worst(population, minor_sds), USABLE))
            if shortfall <= 1 or sweeps >= most:
                break
        sweeps = min(int(sweeps * np.clip(0.9 * shortfall, 1.15, 2)), most)

    people = summaries.people(run.cells(), population)
    if usable > 1:
        population, people, contrasts, effects = map(
            _withheld, (population, people, contrasts, effects)
        )
    points = [fixed.point(condition) for condition in fixed.conditions]
    values = np.array([summaries.values_at(point) for point in points])
    overall, within = (
        np.median(
            [summaries.between_scales(point, run.sds(), first) for point in points], (0, 1, 2)
        )
        for first in (0, 1)
    )
    return PopulationFit(
        formula=formula,
        conditions=tuple(fixed.conditions),
        priors=priors,
        people=long_table((where, [Estimate(*row[:6]) for row in rows]) for where, rows in people),
        population=_table(population).drop(columns="sign_probability"),
        contrasts=_table(contrasts),
        effects=_table(effects),
        typical_values=values,
        new_person=_new_person(priors, values, overall**2),
        between_sds=T_HALF_WIDTH * np.array([overall, within]),
        convergence=reached,
        notices=tuple(fixed.described()),
    )


class _Run:
    """A sampler that has warmed up, and its draws by chain and sweep."""

    def __init__(self, sampler: Sampler, alike: list[Integers]) -> None:
        self._sampler, self._stride = sampler, 1
        self._coefficients: list[Floats] = []
        self._sds: list[Floats] = []
        self._cells: list[Floats] = []
        refits = np.cumsum(_WARM_UP).tolist()
        total = refits[-1] + _WARM_UP[1]
        for sweep in with_progress(range(1, total + 1), "Warming up the study's model", total):
            sampler.sweep(tuning=0.5 if sweep <= refits[-1] else 0.25)
            if sweep in refits:
                sampler.refit(alike)

    def extend_to(self, sweeps: int) -> None:
        todo = range(len(self._sds), sweeps)
        for sweep in with_progress(todo, "Sampling the study's model", len(todo)):
            self._sampler.sweep(varied=sweep >= _SLOW and sweep % 2 == 1)
            self._coefficients.append(self._sampler.coefficients.copy())
            self._sds.append(self._sampler.sds.copy())
            if sweep % self._stride == 0:
                self._cells.append(self._sampler.values.copy())
            if len(self._cells) > _KEPT_OF_CELLS:
                self._cells, self._stride = self._cells[::2], 2 * self._stride

    def coefficients(self) -> Floats:
        return np.stack(self._coefficients, axis=1)

    def sds(self) -> Floats:
        return np.stack(self._sds, axis=1)

    def cells(self) -> Floats:
        return np.stack(self._cells, axis=1)


def _worst(rows: Rows, but: Collection[str] = ()) -> Convergence:
    judged = (r for _, own in rows for r in own if not math.isnan(r.ess) and r.quantity not in but)
    checks = [Convergence(row.r_hat, row.ess) for row in judged]
    return worst(checks or [Convergence(1.0, math.inf)])


def _shortfall(reached: Convergence, wanted: Convergence) -> float:
    """Return about how many times as long the chains must run."""
    return max((reached.r_hat - 1) / (wanted.r_hat - 1), wanted.ess / reached.ess)


def _withheld(rows: Rows) -> Rows:
    note = "the study's model did not converge"
    return [
        (labels, [Row(r.quantity, n=r.n, note=note, r_hat=r.r_hat, ess=r.ess) for r in own])
        for labels, own in rows
    ]


def _table(rows: Rows) -> pd.DataFrame:
    return long_table(rows, Row._fields)


def _new_person(priors: Priors, typical: Floats, between: Floats) -> Priors:
    centres, scales = typical.mean(axis=(0, 1, 2)), np.sqrt(typical.var(axis=(0, 1, 2)) + between)
    return Priors(
        {
            name: replace(prior, centre=float(centre), scale=float(scale), freedom=FREEDOM)
            for (name, prior), centre, scale in zip(priors.items(), centres, scales, strict=True)
        }
    )
