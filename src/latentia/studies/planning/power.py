"""The power of the population model's contrast, from the information in one session.

The model is taken as linear and normal about the typical person. The contrast of one parameter then
inherits the uncertainty of all the others, since each may differ between conditions too.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, ndtr

from latentia.arrays import Floats
from latentia.inference.population.random_effects import INTERACTION_SCALE, T_HALF_WIDTH
from latentia.studies.scenarios.threshold import ThresholdScenario
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.density import Model
from latentia.threshold.simulation.sessions import run_trials

_TRIALS_FOR_INFORMATION = 6000
_SDS = np.geomspace(1e-3, 6, 120)[:, None]  # in scales of their priors
_STUDIES = (np.arange(20) + 0.5) / 20  # quantiles of what a study observes
# About the prior's mean. At a rate of 0 the linear model would miss that lapses, which the fit
# cannot rule out, trade against the threshold.
_LEAST_LAPSE_RATE = 0.015
_STREAM = 2022  # keeps these sessions apart from the plan's others


@dataclass(frozen=True, eq=False)
class SessionInformation:
    """What one session says of each parameter, and the priors' scales, in the user's unit."""

    names: list[str]
    information: Floats
    prior_scale: Floats
    between_scale: Floats

    @classmethod
    def of_error(cls, name: str, error: float) -> SessionInformation:
        """For a method that the study takes as an estimate with this error."""
        return cls([name], np.array([[error**-2]]), np.array([1.5]), np.array([0.7]))

    @classmethod
    def simulated(
        cls, scenario: ThresholdScenario, method: str, counts: list[int], seed: int
    ) -> list[SessionInformation]:
        """Return the information in sessions of each length, from those of the typical person."""
        rng, person = np.random.default_rng([seed, _STREAM]), scenario.population.typical()
        person = replace(person, lapse_rate=max(person.lapse_rate, _LEAST_LAPSE_RATE))
        lengths = [
            max(c for c in counts if c * i < _TRIALS_FOR_INFORMATION)
            for i in range(math.ceil(_TRIALS_FOR_INFORMATION / max(min(counts), 100)))
        ]
        sessions = [run_trials(person, scenario.design, length, rng) for length in lengths]
        found = []
        for count in counts:
            long_enough = [session[:count] for session in sessions if session.size >= count]
            trials = Trials.joined(long_enough)
            trials = trials.without_times() if method == "responses-only" else trials
            model = Model.of(trials, scenario.assumptions(method))
            values, lapse = model.mode().values, model.scale.names.index("lapse_rate")
            values[lapse] = model.priors["lapse_rate"].link.unbounded(min(person.lapse_rate, 0.3))
            _, _, information = model.slopes(values)
            factor = model.scale.to_users_unit()[1]
            scales = np.transpose([(prior.scale, prior.between) for prior in model.priors.values()])
            found.append(
                cls(
                    model.scale.names,
                    information / len(long_enough) / np.outer(factor, factor),
                    *scales,
                )
            )
        return found

    def power(
        self,
        name: str,
        difference: float,
        sds: dict[str, float],
        people: int,
        paired: bool,
        alpha: float,
    ) -> float:
        """Return the chance that the contrast's interval excludes zero on the right side.

        `sds` are the true SDs of what a person's two conditions do not share. `people` do each
        condition.
        """
        true = np.array([sds.get(each, 0.0) for each in self.names]) ** 2
        scale = self.between_scale * T_HALF_WIDTH * (INTERACTION_SCALE if paired else 1)
        noise = np.linalg.inv(self.information + np.diag(1e-4 / self.prior_scale**2)).astype(float)
        freedom, believed = (people - 1) * (2 - paired), scale**2
        variances = (_SDS * scale) ** 2
        for _ in range(3):
            # Each parameter's error in one person, with the others known as well as the study does.
            error = 1 / np.linalg.inv(noise + np.diag(believed)).diagonal() - believed
            believed = (_sd_posterior(variances + error, true + error, freedom) * variances).sum(0)
        weight = np.linalg.inv(noise + np.diag(believed)) * people / 2
        posterior = np.linalg.inv(weight + np.diag(0.5 / self.prior_scale**2))
        place = self.names.index(name)
        gain = posterior[place] @ weight
        spread = math.sqrt(gain @ (noise + np.diag(true)) @ gain * 2 / people)

        # As in a t test, the people's observed variance differs from study to study. The posterior
        # is a mixture of normals, one for each SD that they may have.
        observed = (true + error)[place] * chdtri(freedom, _STUDIES) / freedom
        own = variances[:, place, None]
        mass = _sd_posterior(own + error[place], observed, freedom)
        sds_of_mean = np.sqrt(
            posterior[place, place] + gain[place] ** 2 * (own - believed[place]) * 2 / people
        )
        margins = np.linspace(0, 12, 240) * math.sqrt(posterior[place, place])
        wrong_sign = mass.T @ ndtr(-margins / sds_of_mean)
        needed = np.array([np.interp(-alpha / 2, -chances, margins) for chances in wrong_sign])
        return float(ndtr((gain[place] * abs(difference) - needed) / spread).mean())


def _sd_posterior(totals: Floats, observed: Floats, freedom: int) -> Floats:
    """Return the mass on each of `_SDS`, given the total variance that it implies and that seen."""
    logs = np.log(_SDS) - _SDS**2 / 2 - freedom / 2 * (np.log(totals) + observed / totals)
    mass = np.exp(logs - logs.max(axis=0))
    return mass / mass.sum(axis=0)
