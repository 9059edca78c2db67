"""What a fitted observer expected and learnt at each flash."""

import numpy as np
from scipy.special import entr

from latentia.arrays import Floats
from latentia.tracking.fitting.fitted_model import Case


def regressors(case: Case) -> dict[str, Floats]:
    """Return each series by name. They belong to the belief, so no lag is applied to them."""
    flashes, belief = case.folds.flashes, case.model.belief
    values = case.model.split(case.values)[0]
    after = belief.series(flashes, values)
    before, after = flashes.delayed(after, 1), after[:-1]
    error = flashes.outcome - before
    expected = before.clip(0, 1)  # a user's belief may stray outside
    with np.errstate(divide="ignore", invalid="ignore"):
        surprise = np.log2(1 / (1 - abs(flashes.outcome - expected)))
        learning_rate = np.where(error == 0, np.nan, (after - before) / error)
    return {
        "prior_belief": before,
        "belief": after,
        "uncertainty": (entr(expected) + entr(1 - expected)) / np.log(2),
        "prediction_error": error,
        "surprise": surprise,
        "learning_rate": learning_rate,
        **belief.other_states(flashes, values),
    }
