"""The priors: the defaults, of which only centres and units come from the data, and the user's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from latentia.errors import require, require_choice
from latentia.inference.priors import Prior, Priors
from latentia.threshold.model.landmarks import Landmarks
from latentia.threshold.model.parameters import NAMES, Assumptions, Parametrisation

# Guesses, lapses and stray times all come from inattention, so one person's are correlated.
SLIP_CORRELATION = 0.5

# With these tails a prior gives way to data that contradict it.
_FREEDOM = 4.0

GivenPrior = Mapping[str, Sequence[float]] | Priors


def priors_for(scale: Parametrisation, marks: Landmarks) -> Priors:
    """Return each free parameter's prior, in the user's unit: the user's own, or the default."""
    known = scale.assumptions
    rate = 0.004, 1.7, math.inf, 1.0
    # The typical value; the scale and degrees of freedom about it; the scale of SDs between people.
    table: Mapping[str, tuple[float, float, float, float]] = {
        "threshold_median": (marks.threshold, 1.5, _FREEDOM, 0.7),
        "threshold_width": (0.4, 0.65, _FREEDOM, 0.4),
        **dict.fromkeys(["guess_rate", "lapse_rate", "stray_rate"], rate),
        "reaction_median": (0.4 * marks.time, 1.2, math.inf, 0.4),
        # These two span the simple reaction times of 75 people (Ribeiro and Castelo-Branco 2019),
        # and the wider ones of harder tasks.
        "reaction_spread": (0.22, 0.7, 8.0, 0.3),
        "reaction_skew": (0.25, 0.6, math.inf, 0.2),
        "reaction_correlation": (0.0, 0.7, _FREEDOM, 0.4),
        "overdispersion": (0.05, 1.0, math.inf, 0.5),
    }
    if known.forced_choice:  # every trial needs a key press, and some go astray
        table = {**table, "lapse_rate": (0.012, 0.8, _FREEDOM, 1.0)}
    if known.axis == "linear":
        table = {
            **table,
            "threshold_median": (marks.threshold, marks.span, _FREEDOM, marks.span / 3),
            "threshold_width": (marks.span / 5, 0.8, _FREEDOM, 0.4),
        }
    priors = {}
    for column in scale.form.free:
        name, link = NAMES[column], known.link(column)
        typical, *scales = table.get(name, (0.0, 1.0, math.inf, 0.4))  # the shape's terms
        priors[name] = Prior(link, float(link.unbounded(typical)), *scales)
        if own := known.prior_of(name):
            priors[name] = replace(own, between=priors[name].between)
    return Priors(priors)


def given_priors(given: GivenPrior | None, known: Assumptions) -> Priors | None:
    """Check a user's 95% ranges, or the priors from a pilot."""
    if not given:
        return None
    require(
        isinstance(given, Mapping),
        'A prior is a 95% range by parameter, as {"threshold_median": (1, 3)}, or the '
        "population_prior() of a pilot's fit.",
    )
    priors = {}
    for name, prior in given.items():
        require_choice("parameter of the prior", name, NAMES)
        link = known.link(NAMES.index(name))
        if isinstance(prior, Prior):
            require(prior.link == link, "The pilot had another axis or number of alternatives.")
            priors[name] = prior
        else:
            ends = np.ravel(prior)
            require(
                len(ends) == 2 and ends.dtype.kind in "if",
                f"The prior of {name} is two numbers: the range that holds 95% of it.",
            )
            priors[name] = Prior(link, 0, 1, _FREEDOM).within(name, *ends.tolist())
    return Priors(priors)
