"""The two kinds of response rule. To add a rule, make one of either and list it in `RULES`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.tracking.observers.flashes import Flashes
from latentia.tracking.observers.parameters import Parameter
from latentia.tracking.observers.slider import Slider

GAIN = Parameter(
    "gain",
    1,
    -4,
    4,
    (-1, 0.6, 1, 1.6),
    (-100, 100),
    meaning="the slider's distance from 0.5 over the belief's",
)
# A negative lag uses outcomes that have not been shown, so only the user can ask for one.
LAG = Parameter(
    "lag",
    0,
    0,
    12,
    (0, 1, 2, 3, 4, 8),
    (-1000, 1000),
    "grid",
    whole=True,
    meaning="the flashes by which the slider trails the belief",
)


@dataclass(frozen=True)
class DeterministicRule:
    """A rule without noise, which is fitted by least squares.

    Attributes
    ----------
    lag
        Robinson's k4, if the rule has one. It delays the whole response, so `respond` never sees
        it.
    respond
        Takes one belief, the bounds of its runs, and a column for each set of values to try.
        Returns a column of responses for each set, with the extra row of `Flashes`.
    discontinuous
        Whether the error is a step function of every parameter, so that it has no gradient.
    check
        Refuses ranges of the parameters, given by name, that contradict each other.
    """

    name: str
    parameters: tuple[Parameter, ...]
    lag: Parameter | None
    respond: Callable[[Floats, Integers, Floats], Floats]
    discontinuous: bool = False
    check: Callable[[Mapping[str, Parameter]], None] | None = None
    response: ClassVar[str] = "estimate"

    def paths(
        self,
        belief: Floats,
        flashes: Flashes,
        values: Floats,
        lag: float,
        slider: Slider,
        count: int,
        rng: np.random.Generator,
    ) -> Floats:
        """Return the response at each flash, as one row."""
        return flashes.delayed(self.respond(belief, flashes.bounds, values[:, None]), lag).T


@dataclass(frozen=True)
class RandomRule:
    """A rule with noise, which is fitted by the likelihood of each response given the one before.

    Its functions take the belief after the `lag`.

    Attributes
    ----------
    simulate
        Takes the belief, the bounds of its runs, the values, the slider, a count and a random
        generator. Returns that many rows of responses.
    likelihood
        Takes the belief, the previous and the new responses, the values and the slider's fields.
        Returns rows: each response's log probability, its derivative by each value, and by the
        belief.
    summarise
        Takes the belief, the previous and the new responses, each one's fold and the number of
        folds. Returns a row of sums for each fold.
    guess
        Takes such sums, a row for each belief. Returns each belief's rough log likelihood and, by
        parameter, a row of starting values for each.
    mean
        Takes the belief, the bounds of its runs and the values. Returns the expected response.
        Without it, the mean of many simulations is used.
    response
        The column that it describes. A `choice` is made before its row's outcome is shown.
    """

    name: str
    parameters: tuple[Parameter, ...]
    lag: Parameter | None
    simulate: Callable[[Floats, Integers, Floats, Slider, int, np.random.Generator], Floats]
    likelihood: Callable[[Floats, Floats, Floats, Floats, float, float, float], Floats]
    summarise: Callable[[Floats, Floats, Floats, Integers, int], Floats]
    guess: Callable[[Floats], tuple[Floats, Mapping[str, Floats]]]
    mean: Callable[[Floats, Integers, Floats], Floats] | None = None
    response: str = "estimate"

    def paths(
        self,
        belief: Floats,
        flashes: Flashes,
        values: Floats,
        lag: float,
        slider: Slider,
        count: int,
        rng: np.random.Generator,
    ) -> Floats:
        """Return `count` rows of simulated responses."""
        delayed = flashes.delayed(belief, lag)
        return self.simulate(delayed, flashes.bounds, values, slider, count, rng)


Rule = DeterministicRule | RandomRule
