"""The likelihood of choices under the hierarchical Gaussian filter, beside pyhgf's.

python benchmarks/hgf_agreement.py
"""

import jax
from pyhgf.model import Network
from pyhgf.response import binary_softmax_inverse_temperature

from latentia import tracking

RULE = {"inverse_temperature": 1.7, "bias": 0, "stickiness": 0}


def pyhgf_log_likelihood(runs, omega, omega3=None):
    # These two options select the updates that Mathys et al. (2011) published.
    network = Network(volatility_updates="standard", mean_field_updates=True)
    network.add_nodes(kind="binary-state")
    network.add_nodes(value_children=0, mean=0.0, precision=1.0, tonic_volatility=omega)
    if omega3 is not None:
        network.add_nodes(volatility_children=1, mean=0.0, precision=1.0, tonic_volatility=omega3)
    surprise = network.input_data(runs["outcome"].to_numpy(float)).surprise(
        response_function=binary_softmax_inverse_temperature,
        response_function_inputs=runs["choice"].to_numpy(float),
        response_function_parameters=RULE["inverse_temperature"],
    )
    return -float(surprise.sum())


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    for belief, values in {"hgf": {"omega": -2.5}, "hgf3": {"omega": -2.5, "omega3": -4.0}}.items():
        runs = tracking.simulate(
            None, f"{belief}+choice", values | RULE, problem="hazard", trials=400
        )
        table = tracking.fit(runs, belief, parameters=values | RULE).table().set_index("quantity")
        ours = table.loc["log_likelihood", "value"] * table.loc["log_likelihood", "n"]
        gap = pyhgf_log_likelihood(runs, **values) - ours
        print(f"{belief}: {ours:.10f}; pyhgf differs by {gap:.1e}")
