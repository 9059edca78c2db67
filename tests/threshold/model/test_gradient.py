from dataclasses import replace

import numpy as np
import pytest

from latentia import threshold
from latentia.threshold.data.reading import read_trials
from latentia.threshold.model import cells
from latentia.threshold.model.cells import CellLikelihoods
from latentia.threshold.model.density import Model
from latentia.threshold.model.parameters import Assumptions


def trials(**options):
    table = threshold.simulate(trials=120, lapse_rate=0.05, guess_rate=0.05, **options)
    return read_trials(table).groups[0][1]


def blocks():
    rows = trials()[:5].without_times()
    return replace(
        rows, stimulus=np.arange(1.0, 6), yes=np.array([1.0, 9, 20, 33, 39]), count=np.full(5, 40.0)
    )


MODELS = {
    "times": lambda: Model.of(trials(), Assumptions()),
    "a window": lambda: Model.of(trials(window=3.2), Assumptions()),
    "stimuli that stay on": lambda: Model.of(
        trials(durations=(0, 1.5, 2.5, np.inf)), Assumptions()
    ),
    "normal durations": lambda: Model.of(trials().without_times(), Assumptions("normal")),
    "falling levels": lambda: Model.of(
        trials(axis="linear"), Assumptions("flexible", axis="linear"), True
    ),
    "counts": lambda: Model.of(blocks(), Assumptions()),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_gradient_is_that_of_finite_differences(name):
    model = MODELS[name]()
    likelihood = CellLikelihoods([model])
    values = model.mode().values + np.random.default_rng(0).normal(
        0, 0.15, (40, 1, len(model.priors))
    )
    gradients = np.empty_like(values)
    totals = likelihood.log_likelihoods(values, gradients)
    np.testing.assert_allclose(totals[:, 0], model.log_likelihood(values[:, 0].copy()))
    steps = 1e-5 * np.eye(values.shape[2])
    changes = [
        likelihood.log_likelihoods(values + s) - likelihood.log_likelihoods(values - s)
        for s in steps
    ]
    expected = np.stack(changes, axis=-1) / 2e-5
    errors = np.sqrt(
        ((gradients - expected) ** 2).sum(axis=(0, 1)) / (expected**2).sum(axis=(0, 1))
    )
    assert (errors < 0.01).all(), dict(zip(model.scale.names, errors, strict=True))


def test_threads_give_what_one_does(monkeypatch):
    models = [MODELS["times"]()] * 5
    values = models[0].start() + np.random.default_rng(0).normal(
        0, 0.1, (2, 5, len(models[0].priors))
    )
    alone = CellLikelihoods(models).log_likelihoods(values)
    monkeypatch.setattr(cells, "_ROWS_WORTH_A_THREAD", 1)
    monkeypatch.setattr(cells, "cores", lambda: 3)
    np.testing.assert_array_equal(CellLikelihoods(models).log_likelihoods(values), alone)


def test_some_cells_give_what_all_do():
    likelihood, among = CellLikelihoods([MODELS["times"]()] * 3), np.array([True, False, True])
    start = MODELS["times"]().start()
    values = start + np.random.default_rng(0).normal(0, 0.1, (2, 3, len(start)))
    every = likelihood.log_likelihoods(values)
    np.testing.assert_array_equal(likelihood.log_likelihoods(values, among=among), every * among)
