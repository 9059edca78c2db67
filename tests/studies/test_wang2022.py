import numpy as np
import pandas as pd
import pytest

from latentia.studies.papers import wang2022
from latentia.studies.papers.wang2022_claims import conclusions


@pytest.fixture(scope="module")
def result():
    return wang2022.reproduce(repeats=30, workers=1)


def test_the_command_writes_every_cell_and_figure(run, tmp_path, result, monkeypatch):
    monkeypatch.setattr(wang2022, "reproduce", lambda: result)
    assert run("reproduce", "wang2022", "--out", tmp_path).status == 0
    table = pd.read_csv(tmp_path / "results.csv")
    assert ",".join(table) == "family,sd,trials,repeats,threshold_rms,reaction_rms"
    assert len(table.drop_duplicates(["family", "sd", "trials"])) == len(table) == 23 * 6
    figures = sorted(path.stem for path in (tmp_path / "figures").glob("figure*"))
    assert figures == [f"figure-{number:02}" for number in (3, *range(5, 14))]
    assert (tmp_path / "wang2022.html").read_text(encoding="utf-8").count("<img") == 10


def test_errors_follow_the_closed_forms(result):
    uniform = result.table().query("family == 'uniform' and trials >= 320")
    density = 1 / (2 * np.sqrt(3) * uniform.sd)
    of_median = uniform.threshold_rms * 2 * density * np.sqrt(uniform.trials)
    of_reaction = uniform.reaction_rms * uniform.trials * density / np.sqrt(2)
    assert [of_median.mean(), of_reaction.mean()] == pytest.approx([1, 1], abs=0.2)


def test_the_claim_about_real_data_is_found_false(result):
    verdicts = result.table("conclusions").verdict
    assert list(verdicts[[0, 1, 3]]) == ["holds", "holds", "does not hold for the reaction time"]


@pytest.mark.parametrize(
    ("number", "parameter", "change"),
    [
        (1, "threshold_median", lambda cells: {"rms_error": 0.1}),
        (2, "reaction_median", lambda cells: {"rms_error": 0.1}),
        (3, "threshold_sd", lambda cells: {"bias": 1 / cells.trials}),
        (5, "reaction_median", lambda cells: {"rms_error": 1 / cells.sd / cells.trials}),
    ],
)
def test_verdicts_follow_the_numbers(result, number, parameter, change):
    cells = result.table("cells")
    chosen = cells.parameter == parameter
    changed = cells[chosen].assign(rms_error_mc_error=1e-6, **change(cells[chosen]))
    verdicts = conclusions(pd.concat([changed, cells[~chosen]]), result.varying.summary())
    assert verdicts.verdict[number - 1] != "holds"
