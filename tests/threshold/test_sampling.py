import numpy as np
import pytest

from latentia.threshold.data.trials import Trials
from latentia.threshold.model.density import Assumptions, Model
from latentia.threshold.model.sampling import draw, find_mode


@pytest.mark.parametrize("yeses", [[1, 3, 6, 9], [0, 0, 10, 10]])
def test_chains_match_a_posterior_summed_over_a_grid(yeses):
    blocks = Trials(
        np.array([1.0, 1.5, 2.2, 3.3]),
        np.array(yeses, float),
        np.full(4, 10.0),
        np.full(4, np.nan),
        np.full(4, np.inf),
    )
    model = Model(blocks, Assumptions("weibull", False, 0.0, 0.0, overdispersion=False))
    axes = np.linspace(-1, 1, 301), np.linspace(-6, 5, 201)
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    mass = np.exp(model.log_density(grid))
    mean = mass @ grid / mass.sum()
    sd = np.sqrt(mass @ (grid - mean) ** 2 / mass.sum())

    scores = draw(model, find_mode(model), 128, 180, np.random.default_rng(1)).scores
    np.testing.assert_allclose((scores.mean(axis=0) - mean) / sd, 0, atol=0.06)
    np.testing.assert_allclose(scores.std(axis=0), sd, rtol=0.06)
