import numpy as np
import pytest

from latentia import tracking
from latentia.tracking.data.reading import read_runs
from latentia.tracking.fitting.dependence import clustered_variance, nested_clusters


@pytest.mark.parametrize(
    ("subjects", "sessions", "counts"),
    [(1, 1, [10]), (1, 3, [12, 3]), (1, 12, [12]), (3, 4, [12, 3])],
)
def test_few_sessions_are_cut_into_blocks_and_pooled_people_are_clusters(
    subjects, sessions, counts
):
    design = {"problem": "hazard", "trials": 40, "subjects": subjects, "sessions": sessions}
    runs = read_runs(tracking.simulate(**design), pool=True).groups[0][1]
    levels = nested_clusters(runs, np.arange(len(runs.outcome)))
    assert [level.max() + 1 for level in levels] == counts
    assert all((np.diff(level) >= 0).all() for level in levels)


def test_the_variance_is_that_of_the_level_that_shows_most():
    cluster = np.repeat(np.arange(6), 200)
    shared, alternating = np.array([1.0, 4, 2, 8, 5, 7])[cluster], np.tile([1.0, -1], 600)
    variance, freedom = clustered_variance(np.array([shared, alternating]), [cluster])
    assert variance[0] == pytest.approx(6 * (200 * shared[::200]).var(ddof=1))
    assert variance[1] == pytest.approx(1200 * alternating.var(ddof=1))
    assert freedom == pytest.approx([5, 1199], rel=1e-3)
