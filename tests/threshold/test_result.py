"""A threshold fit in a notebook: predictions, draws, figures, and saving."""

import json
import zipfile

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import latentia
from latentia import reports, threshold
from latentia.errors import DataError, SettingsError


@pytest.fixture(scope="module")
def study():
    people = {"threshold_median": 0, "threshold_sd": 1, "lapse_rate": 0.1, "difference": 1}
    trials = threshold.simulate(levels=range(-4, 6), subjects=3, trials=400, **people)
    return threshold.fit(trials, by="condition")


@pytest.fixture(scope="module")
def person():
    return threshold.fit(threshold.simulate(design="reaction", trials=100))


def test_bands_hold_the_true_curve_with_its_lapses(study):
    bands = study.predict([-1, 0.5, 2, 5], population=True)
    truth = 0.9 * stats.norm.cdf(bands.level - (bands.condition == "b"))
    assert bands.value.to_numpy() == pytest.approx(truth, abs=0.06)
    assert ((bands.low < truth) & (truth < bands.high)).all()
    assert len(study.predict()) == 6 * 100


def test_draws_are_those_behind_the_tables(study, person):
    draws, table = person.draws(), person.table().set_index("quantity")
    for name in "threshold_median", "reaction_median":
        assert draws[name].quantile([0.5, 0.025, 0.975]).tolist() == pytest.approx(
            table.loc[name, ["value", "low", "high"]].tolist(), rel=0.04
        )
    medians = study.to_arviz(population=True).threshold_median
    difference = medians.sel(condition="b") - medians.sel(condition="a")
    assert difference.dims == ("chain", "draw")
    assert float(difference.median()) == pytest.approx(study.table("contrasts").value[0])


def test_what_a_table_withholds_has_no_draws():
    draws = threshold.fit(threshold.simulate(durations=(1.5, 1.8, 2.0, 2.15), trials=240)).draws()
    assert draws.threshold_sd.isna().all() and draws.threshold_median.notna().all()


def test_each_figure_is_drawn_on_the_users_axes(study, person):
    for result in study, person:
        for name in result.figures():
            figure = Figure()
            beside, place = figure.subplots(1, 2)
            drawn = np.ravel(result.plot(name, ax=place))
            assert all(axes.get_figure(root=True) is figure for axes in drawn)
            assert drawn[0].has_data() and not beside.has_data()
    with pytest.raises(SettingsError, match="curve"):
        person.plot("kurve")


def test_a_saved_fit_opens_as_it_was(study, person, tmp_path):
    two_step = threshold.fit(threshold.simulate(reaction="constant"), method="two-step")
    for number, fit in enumerate([study, person, two_step]):
        opened = latentia.load(fit.save(tmp_path / f"{number}.zip"))
        assert repr(opened) == repr(fit)
        assert opened.to_json("people") == fit.to_json("people")
    assert reports.report_html(opened) == reports.report_html(two_step)
    assert (
        latentia.load(tmp_path / "0.zip")
        .draws(population=True)
        .equals(study.draws(population=True))
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 99}, "Upgrade"), ({"result": ["os.system", {}]}, "damaged"), (None, "damaged")],
)
def test_other_files_are_refused(person, tmp_path, change, message):
    path = person.save(tmp_path / "fit.zip")
    if change:
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read("result.json")) | change
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("result.json", json.dumps(document))
    else:
        path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(DataError, match=message):
        latentia.load(path)


def test_numpy_options_are_stored_as_numbers(tmp_path):
    trials = threshold.simulate(levels=range(5), alternatives=2)
    fit = threshold.fit(
        trials, alternatives=np.int64(2), seed=np.int64(3), correct=range(70, 81, 10)
    )
    stored = json.loads(latentia.load(fit.save(tmp_path / "fit.zip")).to_json())
    assert stored == json.loads(fit.to_json())
    assert (stored["settings"]["alternatives"], stored["seed"]) == (2, 3)
