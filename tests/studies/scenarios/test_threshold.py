"""Study files whose repeats are whole threshold experiments."""

import tomllib
from pathlib import Path

import pytest

from latentia import studies
from latentia.errors import SettingsError

EXAMPLE = Path(__file__).parents[3] / "examples" / "threshold_experiment.toml"
SPEC = tomllib.loads(EXAMPLE.read_text(encoding="utf-8"))


def test_a_whole_experiment_is_judged_on_its_contrast():
    conditions = {"subjects": 5, "difference": 3, "between_sd": 1, "second_threshold_sd": 2}
    result = studies.run(SPEC | {"repeats": 2, "conditions": conditions}, workers=1)
    cells = result.table("cells").set_index("parameter")
    assert abs(cells.bias["threshold_median"]) < 0.6
    assert (cells.power["threshold_median"], cells.power["threshold_sd_ratio"]) == (1, 0)


@pytest.mark.parametrize("change", [{"methods": "two-step"}, {"conditions": {"subjects": 1}}])
def test_what_the_studys_model_cannot_take_is_refused(change):
    with pytest.raises(SettingsError):
        studies.run(SPEC | change)
