"""The likelihood of choices under the hierarchical Gaussian filter, beside pyhgf's.

python benchmarks/hgf_agreement.py
"""

from older_python import call

from latentia import tracking

RULE = {"inverse_temperature": 1.7, "bias": 0, "stickiness": 0}


if __name__ == "__main__":
    for belief, values in {"hgf": {"omega": -2.5}, "hgf3": {"omega": -2.5, "omega3": -4.0}}.items():
        runs = tracking.simulate(
            None, f"{belief}+choice", values | RULE, problem="hazard", trials=400
        )
        table = tracking.fit(runs, belief, parameters=values | RULE).table().set_index("quantity")
        ours = table.loc["log_likelihood", "value"] * table.loc["log_likelihood", "n"]
        data = runs["outcome"].tolist(), runs["choice"].tolist()
        gap = (
            call("hgf.log_likelihood", *data, RULE["inverse_temperature"], *values.values()) - ours
        )
        print(f"{belief}: {ours:.10f}; pyhgf differs by {gap:.1e}")
