import numpy as np
import pandas as pd
import pytest
from scipy import stats

from latentia import reports, tracking
from latentia.tracking.fitting.study import SplitNormalLikelihood

DESIGN = {"problem": "hazard", "trials": 100, "sessions": 3}


@pytest.fixture(scope="module")
def study():
    """Twelve people, whose rate is 1.5 times as high in condition b and rises 2% a year."""
    rng, parts = np.random.default_rng(0), []
    for person, age in enumerate(range(20, 68, 4)):
        own = 0.05 * 1.02**age * rng.lognormal(0, 0.05)
        for light, factor in (("a", 1), ("b", 1.5)):
            values = {"rate": own * factor * rng.lognormal(0, 0.05)}
            runs = tracking.simulate(
                None, "geometric", values, noise=0.03, seed=len(parts), **DESIGN
            )
            parts.append(runs.assign(subject=person, light=light, age=age))
    return pd.concat(parts, ignore_index=True)


def test_the_effects_of_a_factor_and_a_covariate_are_recovered(study):
    result = tracking.fit(study, "geometric", effects="light + age")
    ratios = result.table("effects").query("quantity == 'rate_ratio'").set_index("term")
    assert pd.Series({"light": 1.5, "age": 1.02}).between(ratios["low"], ratios["high"]).all()
    assert ratios["low"].min() > 1 and set(ratios["model"]) == {"geometric"}
    assert result.table("reliability")[["light", "n"]].to_numpy().tolist() == [["a", 12], ["b", 12]]
    assert result.headline().startswith("With light b rather than a, the rate changes by +")
    assert "age is a covariate" in reports.report_html(result)


def test_a_paired_contrast_is_near_the_paired_t_interval(study, run, tmp_path):
    study.to_csv(tmp_path / "study.csv", index=False)
    command = ("tracking", "fit", tmp_path / "study.csv", "--model", "geometric", "--format", "csv")
    own = run(*command, "--by", "light").table().query("quantity == 'rate'")
    logs = np.log(own.pivot_table("value", "subject", "light"))
    student = np.exp(stats.ttest_rel(logs["b"], logs["a"]).confidence_interval())
    row = run(*command, "--effects", "light", "--table", "contrasts").table().iloc[1]
    assert row[["light", "quantity"]].tolist() == ["b vs a", "rate_ratio"]
    assert [row["low"], row["high"]] == pytest.approx(student, rel=0.025)


def test_the_default_table_is_the_same_alone_and_in_a_study(study):
    alone = tracking.fit(study.query("subject == 0"), "geometric", by=["light"])
    together = tracking.fit(study.query("subject < 4"), "geometric", by=["light"])
    pd.testing.assert_frame_equal(together.table()[:4], alone.table())
    people = together.table("people")
    pd.testing.assert_frame_equal(people.iloc[:, :4], together.table().iloc[:, :4])
    assert (people["value"] != together.table()["value"]).tolist() == [True, False] * 8


def test_a_persons_likelihood_falls_as_their_interval_says_on_each_side():
    runs = tracking.simulate(None, "geometric+choice", {"rate": 0.05}, **DESIGN)
    fixed = {"inverse_temperature": 2, "bias": 0, "stickiness": 0}
    result = tracking.fit(runs, parameters=fixed)
    likelihood = SplitNormalLikelihood.of(result.fitted("geometric+choice"), [0])
    ends = np.log(result.table().loc[0, ["low", "high"]].to_numpy(float))
    assert abs(ends.mean() - likelihood.estimates[0, 0]) > 0.01
    np.testing.assert_allclose(likelihood.log_likelihoods(ends[:, None, None]), -1.92, rtol=1e-3)


def test_the_split_normal_is_a_normal_where_its_sides_agree():
    correlation, errors = np.array([[1, 0.6], [0.6, 1]]), np.array([0.5, 2])
    likelihood = SplitNormalLikelihood(
        np.ones((1, 2)), np.tile(errors, (2, 1, 1)), np.linalg.inv(correlation)[None]
    )
    normal = stats.multivariate_normal([1, 1], correlation * np.outer(errors, errors))
    points, gradients = np.random.default_rng(0).normal(size=(5, 1, 2)), np.empty((5, 1, 2))
    assert (
        np.ptp(likelihood.log_likelihoods(points, gradients)[:, 0] - normal.logpdf(points)) < 1e-9
    )
    np.testing.assert_allclose(gradients, (1 - points) @ np.linalg.inv(normal.cov))
