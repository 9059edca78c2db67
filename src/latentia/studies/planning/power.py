"""The power of the population model's contrast, from the information in one session.

The model is taken as linear and normal about the typical person. The contrast of one parameter then
inherits the uncertainty of all the others, since each may differ between conditions too.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from latentia.arrays import Floats
from latentia.inference.population.random_effects import INTERACTION_SCALE, T_HALF_WIDTH
from latentia.studies.scenarios.threshold import ThresholdScenario
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.density import Model
from latentia.threshold.simulation.sessions import run_trials

_TRIALS_FOR_INFORMATION = 6000
_SDS = np.geomspace(1e-3, 6, 120)[:, None]  # in scales of their priors
_STREAM = 2022  # keeps these sessions apart from the plan's others


@dataclass(frozen=True, eq=False)
class SessionInformation:
    """What one session says of each parameter, and the priors' scales, in the user's unit."""

    names: list[str]
    information: Floats
    prior_scale: Floats
    between_scale: Floats

    @classmethod
    def of_error(cls, name: str, error: float) -> "SessionInformation":
        """For a method that the study takes as an estimate with this error."""
        return cls([name], np.array([[error**-2]]), np.array([1.5]), np.array([0.7]))

    @classmethod
    def simulated(
        cls, scenario: ThresholdScenario, method: str, counts: list[int], seed: int
    ) -> list["SessionInformation"]:
        """Return the information in sessions of each length, from those of the typical person."""
        rng, person = np.random.default_rng([seed, _STREAM]), scenario.population.typical()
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
            _, _, information = model.slopes(model.mode().values)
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
        believed = self._believed_variances(noise, true, scale, (people - 1) * (2 - paired))
        weight = np.linalg.inv(noise + np.diag(believed)) * people / 2
        posterior = np.linalg.inv(weight + np.diag(0.5 / self.prior_scale**2))
        place = self.names.index(name)
        gain = posterior[place] @ weight
        spread = math.sqrt(gain @ (noise + np.diag(true)) @ gain * 2 / people)
        needed = NormalDist().inv_cdf(1 - alpha / 2) * math.sqrt(posterior[place, place])
        return NormalDist().cdf((gain[place] * abs(difference) - needed) / spread)

    @staticmethod
    def _believed_variances(noise: Floats, true: Floats, scale: Floats, freedom: int) -> Floats:
        """Return the posterior mean of each variance between people, in a typical study."""
        believed, variances = scale**2, (_SDS * scale) ** 2
        for _ in range(3):
            # Each parameter's error in one person, with the others known as well as the study does.
            error = 1 / np.linalg.inv(noise + np.diag(believed)).diagonal() - believed
            total = variances + error
            logs = (
                np.log(_SDS) - _SDS**2 / 2 - freedom / 2 * (np.log(total) + (true + error) / total)
            )
            mass = np.exp(logs - logs.max(axis=0))
            believed = (mass * variances).sum(axis=0) / mass.sum(axis=0)
        return believed
