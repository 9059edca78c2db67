"""A fitted group's posterior: its quantities, distributions and predictions, in the user's unit."""

from dataclasses import dataclass

import numpy as np

from latentia.arrays import Floats
from latentia.threshold.data.trials import Trials
from latentia.threshold.model.curves import LEVELS, SCORES
from latentia.threshold.model.density import Draws, Model
from latentia.threshold.model.likelihood import DISPERSION, GUESS, LAPSE, MEDIAN, REACTION, STRAY

_TAIL = int(np.abs(LEVELS - 0.95).argmin())


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws from a model's posterior. Each method returns one row, or one value, for each draw."""

    model: Model
    draws: Draws

    def thinned(self, count: int) -> "Posterior":
        """Keep about `count` draws, spread over all chains."""
        stride = len(self.draws.parameters) // count | 1
        return Posterior(self.model, self.draws.take(slice(None, None, stride)))

    def quantities(self) -> dict[str, Floats]:
        """Return the draws of each quantity."""
        parameters, quantiles, corners, heights = self.draws
        unit, quantiles = self.model.unit, _tamed(quantiles)
        middles, masses = (quantiles[:, 1:] + quantiles[:, :-1]) / 2, np.diff(LEVELS)
        values = {
            "threshold_median": parameters[:, MEDIAN] * unit,
            "threshold_sd": _sd(middles, masses, np.diff(quantiles) ** 2 / 12) * unit,
            "lapse_rate": parameters[:, LAPSE],
            "guess_rate": parameters[:, GUESS],
        }
        if self.model.timed:
            # The density is a sum of triangles, one standing at each inner corner.
            left, peak, right = corners[:, :-2], corners[:, 1:-1], corners[:, 2:]
            inner = ((right - left) ** 2 - (peak - left) * (right - peak)) / 18
            masses = heights[:, 1:-1] * (right - left) / 2
            values["reaction_median"] = parameters[:, REACTION] * unit
            values["reaction_sd"] = _sd((left + peak + right) / 3, masses, inner) * unit
            values["stray_rate"] = parameters[:, STRAY]
        if self.model.blocked:
            values["overdispersion"] = np.sqrt(parameters[:, DISPERSION])
        return values

    def threshold_at(self, level: float) -> Floats:
        """Return the quantile of the threshold at a level between 0 and 1."""
        cell = int(np.searchsorted(LEVELS, level)) - 1
        within = (level - LEVELS[cell]) / (LEVELS[cell + 1] - LEVELS[cell])
        return self.draws.quantiles[:, cell : cell + 2] @ [1 - within, within] * self.model.unit

    def threshold_density(self, durations: Floats) -> Floats:
        """Return the threshold's density at these durations."""
        quantiles = self.draws.quantiles * self.model.unit
        middles = (quantiles[:, 1:] + quantiles[:, :-1]) / 2
        return _resampled(durations, middles, np.diff(LEVELS) / (np.diff(quantiles) + 1e-300))

    def reaction_density(self, times: Floats) -> Floats:
        """Return the reaction time's density at these times."""
        unit = self.model.unit
        return _resampled(times, self.draws.corners * unit, self.draws.heights / unit)

    def chance_of_yes(self, durations: Floats, by: Floats | float = np.inf) -> Floats:
        """Return the chance of a yes, lapses and guesses included, `by` a time after onset."""
        return self.model.chance(self.draws, durations, by)

    def time_ranks(self, timed: Trials) -> Floats:
        """Return each time's rank in its predicted distribution; a good fit spreads them evenly."""
        few = self.thinned(24)
        earlier = few.chance_of_yes(timed.stimulus, timed.time).mean(axis=0)
        return np.clip(earlier / few.chance_of_yes(timed.stimulus, timed.window).mean(axis=0), 0, 1)


def _tamed(quantiles: Floats) -> Floats:
    """Limit the tail beyond the 95th percentile to 1.3 times a log-normal's, on the log scale.

    No session shows that tail, and the prior's wildest draws of it would decide the SD's interval.
    """
    median = quantiles[:, len(LEVELS) // 2, None]
    reach = 1.3 * SCORES[_TAIL + 1 :] / SCORES[_TAIL]
    limits = median * (quantiles[:, _TAIL, None] / median) ** reach
    return np.hstack([quantiles[:, : _TAIL + 1], np.minimum(quantiles[:, _TAIL + 1 :], limits)])


def _sd(means: Floats, masses: Floats, variances: Floats) -> Floats:
    """Return the SD of mixtures whose components have these means, masses and variances."""
    deviations = means - (means * masses).sum(axis=1, keepdims=True)
    return np.sqrt(((deviations**2 + variances) * masses).sum(axis=1))


def _resampled(at: Floats, places: Floats, heights: Floats) -> Floats:
    return np.array([np.interp(at, x, y, 0, 0) for x, y in zip(places, heights, strict=True)])
