"""The hierarchical Gaussian filter in pyhgf."""

import timeit

import jax
import numpy as np
from pyhgf import model, rshgf
from pyhgf.response import binary_softmax_inverse_temperature
from scipy.optimize import minimize_scalar


def log_likelihood(outcomes, choices, inverse_temperature, omega, omega3=None):
    jax.config.update("jax_enable_x64", True)
    # These two options select the updates that Mathys et al. (2011) published.
    network = model.Network(volatility_updates="standard", mean_field_updates=True)
    network.add_nodes(kind="binary-state")
    network.add_nodes(value_children=0, mean=0.0, precision=1.0, tonic_volatility=omega)
    if omega3 is not None:
        network.add_nodes(volatility_children=1, mean=0.0, precision=1.0, tonic_volatility=omega3)
    surprise = network.input_data(np.array(outcomes, float)).surprise(
        response_function=binary_softmax_inverse_temperature,
        response_function_inputs=np.array(choices, float),
        response_function_parameters=inverse_temperature,
    )
    return -float(surprise.sum())


def _beliefs(outcomes, omega):
    """Return the belief after each outcome, from the Rust backend."""
    network = rshgf.Network().add_nodes(kind="binary-state")
    network.add_nodes(value_children=0, mean=0.0, precision=1.0, tonic_volatility=omega)
    network.input_data(outcomes)
    return 1 / (1 + np.exp(-np.asarray(network.node_trajectories[1]["mean"])))


def timed(outcomes, estimates, omega):
    """Return the beliefs under `omega`, and the best seconds of one filtering and of one fit."""
    estimates = np.array(estimates)

    def error(omega):
        return np.mean((_beliefs(outcomes, omega) - estimates) ** 2)

    jobs = (
        lambda: _beliefs(outcomes, omega),
        lambda: minimize_scalar(error, bounds=(-12, 2), method="bounded", options={"xatol": 0.01}),
    )
    seconds = [min(timeit.repeat(job, number=1, repeat=8)) for job in jobs]
    return _beliefs(outcomes, omega).tolist(), *seconds
