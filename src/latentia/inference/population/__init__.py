"""One hierarchical model for a whole study, on any likelihood of one person in one condition.

On its link's scale, each parameter of a cell (a person in a condition) is the sum of the fixed
effects and of that person's random effects, which follow Student's t distributions.
"""

from latentia.inference.population.fitting import fit_population
from latentia.inference.population.formula import Formula
from latentia.inference.population.likelihoods import Likelihood, NormalLikelihood
from latentia.inference.population.result import PopulationFit
from latentia.inference.population.summaries import Quantities

__all__ = [
    "Formula",
    "Likelihood",
    "NormalLikelihood",
    "PopulationFit",
    "Quantities",
    "fit_population",
]
