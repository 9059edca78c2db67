import numpy as np
import pandas as pd
import pytest

from latentia import tracking


def test_a_delta_rule_has_its_rate_at_every_flash():
    runs = tracking.simulate(None, "geometric", {"rate": 0.23}, problem="hazard", sessions=2)
    table = tracking.score(runs).table("learning_rate")
    assert table["flash_after_change"].tolist() == list(range(-2, 21))
    np.testing.assert_allclose(table["value"], 0.23)


def test_flashes_are_counted_from_each_change_but_not_from_the_start_of_a_run():
    probability, rates = [0.2] * 2 + [0.8] * 3, [0.9, 0.1, 0.2, 0.5, 0.3]
    outcomes, slider = [1, 0, 1, 1, 0], [0.5]
    for outcome, rate in zip(outcomes, rates, strict=True):
        slider.append(slider[-1] + rate * (outcome - slider[-1]))
    run = pd.DataFrame({"outcome": outcomes, "probability": probability, "estimate": slider[1:]})
    table = tracking.score(pd.concat([run.assign(run=1), run.assign(run=2)])).table("learning_rate")
    found = dict(zip(table["flash_after_change"], table["value"], strict=True))
    assert found == pytest.approx({0: 0.1, 1: 0.2, 2: 0.5, 3: 0.3}) and set(table["n"]) == {2}


def test_a_bayesian_observer_learns_fastest_after_a_change():
    runs = tracking.simulate(model="change-point", subjects=5, flashes="independent")
    rates = tracking.score(runs).learning_curves.set_index("flash_after_change")["value"]
    assert 2 <= rates.idxmax() <= 10 and rates.max() > 1.1 * rates[0]
