"""Speed jobs for simulating and fitting observers, against NumPy baselines and pyhgf."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from commands import command
from older_python import call
from scipy.optimize import least_squares

from latentia import tracking
from latentia.tracking.data.reading import read_runs
from latentia.tracking.fitting.folds import Folds
from latentia.tracking.fitting.least_squares import LeastSquares
from latentia.tracking.observers.beliefs.built_in import hgf
from latentia.tracking.observers.models import find_model
from latentia.tracking.observers.rules.deterministic import THESIS_GRID

LEVELS = (np.arange(32) + 0.5) / 32


def our_grid(runs):
    model = find_model("step-hold").restricted(THESIS_GRID)
    axes = [parameter.starts for parameter in model.parameters]
    return LeastSquares(model, Folds.of(runs)).grid(axes).sum(axis=0)


def numpy_grid(runs):
    """Robinson's 3,024 sets, vectorised across sets, with each run reused for every lag."""
    size, axes = len(runs.outcome), [THESIS_GRID[n] for n in ("window", "criterion", "fraction")]
    window, criterion, fraction = np.array(list(product(*axes))).T
    totals = np.r_[0, np.cumsum(np.r_[np.full(28, 0.5), runs.outcome])]
    ends, windows = np.arange(29, size + 29)[:, None], np.array(axes[0])
    means = ((totals[ends] - totals[ends - windows]) / windows).repeat(42, axis=1)
    responses = np.full((size + 6, len(window)), 0.5)
    for t in range(size):
        gap = means[t] - responses[t + 3]
        responses[t + 4] = responses[t + 3] + fraction * gap * (abs(gap) > criterion + 1e-9)
    responses[-2:] = responses[-3]
    errors = (responses[4 - lag :][:size] - runs.estimate[:, None] for lag in THESIS_GRID["lag"])
    return np.stack([np.einsum("ts,ts->s", error, error) for error in errors], axis=1)


def numpy_smoothed(values, outcomes):
    """The model change-point+smoothed, vectorised across sessions (rows) and levels."""
    log_hazard, log_power, smoothing, catch_up, gain, offset, floor, ceiling, lag = values
    hazard, likelihood = np.exp(log_hazard), np.array([1 - LEVELS, LEVELS]) ** np.exp(log_power)
    weights, state = np.full((len(outcomes), 32), 1 / 32), np.full(len(outcomes), 0.5)
    responses = np.full((len(outcomes), outcomes.shape[1] + 1), 0.5)
    for t, seen in enumerate(outcomes.T):
        weights = ((1 - hazard) * weights + hazard / 32) * likelihood[seen]
        weights /= weights.sum(axis=1, keepdims=True)
        gap = 0.5 + offset + gain * (weights @ LEVELS - 0.5) - state
        state = responses[:, t + 1] = state + gap * np.minimum(
            1 - smoothing + catch_up * abs(gap), 1
        )
    responses[:, 1:] = responses[:, 1:].clip(floor, ceiling)
    flashes = np.arange(responses.shape[1])
    return np.array([np.interp(flashes[1:] - lag, flashes, row) for row in responses])


def scipy_cross_validation(table):
    """Return the mean held-out error of that model under SciPy, from one start and no grid."""
    start = [np.log(0.05), 0, 0.5, 0.1, 1, 0, 0.1, 0.9, 0.01]
    low = [np.log(1e-5), np.log(0.05), 0, 0, -4, -0.5, 0, 0.5, 0]
    high = [np.log(0.9), np.log(12), 0.995, 3, 4, 0.5, 0.5, 1, 12]

    def residuals(values, outcomes, estimates):
        return (numpy_smoothed(values, outcomes) - estimates).ravel()

    errors = []
    for _, rows in table.groupby("subject"):
        sessions = rows["session"].nunique()
        arrays = [rows[name].to_numpy().reshape(sessions, -1) for name in ("outcome", "estimate")]
        for held in np.eye(sessions, dtype=bool):
            training = [array[~held] for array in arrays]
            fit = least_squares(residuals, start, bounds=(low, high), ftol=5e-5, args=training)
            errors.append(np.mean(residuals(fit.x, *(array[held] for array in arrays)) ** 2))
    return np.mean(errors)


def our_fit(runs):
    return LeastSquares(find_model("hgf"), Folds.of(runs)).best()


def jobs(seed, folder, data):
    """Yield (name, ours, peer, target ratio)."""
    simulate = partial(tracking.simulate, model="stochastic-hold", seed=seed, resolution=0.01)
    one, small = simulate(), folder / "observers-small.csv"
    one.to_csv(small, index=False)
    runs = read_runs(one).groups[0][1]
    np.testing.assert_allclose(our_grid(runs).ravel(), numpy_grid(runs).ravel())
    yield "Robinson's 3,024-set grid", partial(our_grid, runs), partial(numpy_grid, runs), 10

    long = tracking.simulate(model="hgf", problem="hazard", trials=3000, noise=0.05, seed=seed)
    outcomes, estimates = long["outcome"].to_numpy(float, copy=True), long["estimate"].to_numpy()
    ours = partial(hgf, outcomes, np.array([0, 3000]), -3.0)
    beliefs, filtering, fitting = call("hgf.timed", outcomes.tolist(), estimates.tolist(), -3.0)
    np.testing.assert_allclose(ours()[0], beliefs, atol=1e-12)
    yield "two-level HGF filter, 3,000 flashes", ours, filtering, 2
    ours = partial(our_fit, read_runs(long).groups[0][1])
    yield "two-level HGF fit, 3,000 flashes", ours, fitting, 2

    timed = {
        "simulate, one problem": simulate,
        "simulate, 500 people": partial(simulate, subjects=500),
        "simulate command": command(
            "tracking", "simulate", small, "--out", folder / "simulated.csv"
        ),
        "fit hgf, with reading and checks": partial(tracking.fit, long, "hgf"),
        "fit the default model, one problem": partial(tracking.fit, one),
        "fit step-hold, one problem": partial(tracking.fit, one, "step-hold"),
        "fit stochastic hold with intervals": partial(tracking.fit, one, "stochastic-hold"),
        "compare all models, one problem": partial(tracking.fit, one, "all"),
        "fit command, one problem": command("tracking", "fit", small),
    }
    if data:
        file = data / "foucault2024" / "tracking.csv.gz"
        few = pd.read_csv(file).query("subject <= 4")
        ours, peer = (
            partial(tracking.fit, few, "change-point+smoothed", cross_validate=True),
            partial(scipy_cross_validation, few),
        )
        yield "best predictor cross-validated, with intervals, 4 people", ours, peer, 10
        timed["fit command cross-validated, 96 people"] = command(
            "tracking", "fit", file, "--cross-validate"
        )
        timed["fit command with report, 96 people"] = command(
            "tracking", "fit", file, "--report", folder / "observers.html"
        )
    for name, job in timed.items():
        yield f"tracking {name}", job, None, None
