"""Fitting the population model: warming up, then sampling until the chains have converged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from latentia.arrays import Floats
from latentia.inference.population.fixed_effects import FixedEffects
from latentia.inference.population.formula import Formula
from latentia.inference.population.likelihoods import Likelihood, NormalLikelihood
from latentia.inference.population.random_effects import FREEDOM, T_HALF_WIDTH, random_effects
from latentia.inference.population.result import PopulationFit
from latentia.inference.population.run import Run
from latentia.inference.population.sampler import Sampler
from latentia.inference.population.stopping import Tables
from latentia.inference.population.summaries import Quantities, Row, Rows, Summaries
from latentia.inference.priors import Priors
from latentia.results import Estimate, Labels, long_table

_FIRST_SWEEPS, _MOST_SWEEPS = 200, 5000
_MOST_OF_ALL_CELLS = 400_000  # sweeps times cells, so that a small study may run longer
_MOST_FOR_PEOPLE = 50_000  # the same, beyond which a study does not wait for its slowest person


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
    run = Run(sampler, [np.flatnonzero(fixed.cells_in(each)) for each in fixed.conditions])

    sweeps = _FIRST_SWEEPS
    most = int(np.clip(_MOST_OF_ALL_CELLS / len(labels), _MOST_SWEEPS, 4 * _MOST_SWEEPS))
    while True:
        run.extend_to(sweeps)
        summaries = Summaries(fixed, random, quantities, run.coefficients())
        tables = Tables(summaries, fixed, run, quantities.minor)
        shortfall = tables.shortfall(wait_for_people=sweeps * len(labels) < _MOST_FOR_PEOPLE)
        if shortfall <= 1 or sweeps >= most:
            break
        sweeps = min(int(sweeps * np.clip(0.9 * shortfall, 1.15, 2)), most)

    found = tables.population, tables.people, tables.contrasts, tables.effects
    population, people, contrasts, effects = found if tables.usable else map(_withheld, found)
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
        convergence=tables.convergence,
        notices=tuple(fixed.described()),
    )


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
