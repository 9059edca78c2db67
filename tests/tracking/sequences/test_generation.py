from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from latentia import tracking
from latentia.errors import LatentiaError
from latentia.tracking.sequences.problems import PROBLEMS, Problem
from latentia.tracking.sequences.schedule import RATES, SESSIONS


def stretches(table):
    step = (table["probability"].diff() != 0).cumsum()
    return table.groupby(step).agg(
        level=("probability", "first"), length=("outcome", "size"), ones=("outcome", "sum")
    )


# The counts are those of the thesis, pp. 46-47; the constrained totals are inferred from p. 71.
@pytest.mark.parametrize(
    ("problem", "totals", "sizes", "distances"),
    [
        ("large", (2241, 2142), {16: 12, 32: 10, 48: 8, 64: 6}, {0: 6, 16: 12, 32: 10, 48: 8}),
        (
            "small",
            (3000, 2975),
            {6: 12, 12: 10, 18: 16, 24: 12},
            {0: 6, 6: 10, 18: 12, 24: 10, 36: 6, 42: 6},
        ),
    ],
)
@given(seed=st.integers(0, 2**40))
def test_a_problem_has_the_thesis_counts(problem, totals, sizes, distances, seed):
    random, constrained = (
        tracking.generate(problem, f, seed=seed) for f in ("random", "constrained")
    )
    assert (len(random), len(constrained)) == totals
    path = [50, *(stretches(random)["level"] * 100).round().astype(int)]
    assert path[-1] == 50
    assert len(set(pairwise(path))) == len(path) - 1
    assert Counter(abs(a - b) for a, b in pairwise(path)) == sizes
    assert Counter(abs(level - 50) for level in path[1:]) == distances
    assert stretches(constrained)["level"].tolist() == stretches(random)["level"].tolist()


@pytest.mark.parametrize("flashes", ["random", "constrained"])
def test_populations_hold_the_nearest_whole_number_of_ones(flashes):
    steps = stretches(tracking.generate("large", flashes, seed=3))
    assert (steps["ones"] - steps["level"] * steps["length"]).abs().max() <= 0.5 + 1e-9


def test_each_block_of_17_is_balanced_only_when_constrained():
    table = tracking.generate("large", "constrained", runs=5)
    surplus = (table["outcome"] - table["probability"]).to_numpy().reshape(-1, 17).sum(axis=1)
    assert np.abs(surplus).max() < 1
    loose = tracking.generate("large", "random", runs=5, lengths=[34, 68])
    surplus = (loose["outcome"] - loose["probability"]).to_numpy().reshape(-1, 17).sum(axis=1)
    assert np.abs(surplus).max() > 2


def test_ones_fall_anywhere_in_a_population_and_halves_round_both_ways():
    table = tracking.generate(levels=[0.2, 0.5], lengths=[5], runs=1500)
    by_place = table.groupby("trial")["outcome"].mean()
    assert by_place.to_numpy() == pytest.approx(np.repeat([0.2, 0.5], 5), abs=0.04)


def test_all_circuits_are_equally_likely():
    def circuits(path, left):
        onward = [edge for edge in left if edge[0] == path[-1]]
        if not left:
            yield tuple(path[1:])
        for edge in onward:
            yield from circuits([*path, edge[1]], left - {edge})

    problem, rng = Problem((0.3, 0.5, 0.6, 0.8), 0.3, (5,)), np.random.default_rng(1)
    every = set(circuits([0.5], set(zip(*problem.transitions(), strict=True))))
    drawn = Counter(tuple(problem.draw(rng).probability) for _ in range(12 * len(every)))
    assert set(drawn) <= every
    assert chisquare([drawn[circuit] for circuit in every]).pvalue > 0.001


def test_own_levels_without_a_half_lose_no_transition():
    steps = stretches(tracking.generate(levels=[0.9, 0.1, 0.4], lengths=[10, 20]))
    assert len(set(pairwise(steps["level"]))) == 6 == len(steps) - 1
    assert set(steps["length"]) == {10, 20}


def test_subjects_share_sequences_only_when_yoked():
    def outcomes(**options):
        return tracking.generate(**options).pivot(index="trial", columns="subject")["outcome"]

    yoked, apart = outcomes(subjects=2, yoked=True), outcomes(subjects=2)
    assert yoked[1].equals(yoked[2])
    assert not apart[1].equals(apart[2])
    assert outcomes(subjects=3)[2].equals(apart[2])


def test_a_hazard_design_changes_at_its_rate_within_its_limits():
    steps = stretches(tracking.generate("hazard", hazard=0.1, trials=100_000, limits=(0.2, 0.6)))
    assert steps["length"].mean() == pytest.approx(10, rel=0.03)
    assert steps["level"].quantile([0, 0.5, 1]).tolist() == pytest.approx([0.2, 0.4, 0.6], abs=0.01)
    spaced = stretches(tracking.generate("hazard", trials=20_000, shortest=6, smallest_step=0.3))
    assert spaced["length"].iloc[:-1].min() == 6
    assert spaced["level"].diff().abs().min() >= 0.3


def test_the_schedule_crosses_problem_constraint_and_rate():
    runs = [run for session in SESSIONS for run in session]
    assert len(SESSIONS) == 15
    assert sorted((r.problem, r.flashes, r.rate, r.part) for r in runs) == [
        (problem, flashes, rate, part + 1)
        for problem in PROBLEMS
        for flashes in ("constrained", "random")
        for rate in RATES
        for part in range({0.5: 4, 1: 2}.get(rate, 1))
    ]
    table = tracking.generate("schedule").sort_values("part", kind="stable")
    for (problem, _), rows in table.groupby(["problem", "rate"]):
        one, other = (stretches(kind)["level"].tolist() for _, kind in rows.groupby("constraint"))
        assert one == other
        assert len(one) == {"large": 36, "small": 50}[problem]
    minutes = (1 / table["rate"] / 60).groupby([table["session"], table["run"]]).sum()
    assert minutes.max() < 28


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"problem": "larg"}, "Did you mean 'large'"),
        ({"levels": [20, 80]}, "0.18 for 18%"),
        ({"levels": [0.1, 0.9], "largest_step": 0.2}, "cannot cross"),
        ({"lengths": [0]}, "whole number"),
        ({"hazard": 0.1}, "belongs to the problem hazard"),
        ({"problem": "hazard", "smallest_step": 0.5}, "nowhere to go"),
        ({"problem": "schedule", "runs": 2}, "fixes its own"),
        ({"subjects": 99_999}, "limit"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_settings_are_refused(options, words):
    with pytest.raises(LatentiaError, match=words):
        tracking.generate(**options)


def test_the_command_writes_what_python_returns(run):
    written = run("tracking", "generate", "--flashes", "random", "constrained", "--seed", 4).table()
    expected = tracking.generate(flashes=["random", "constrained"], seed=4)
    pd.testing.assert_frame_equal(written.astype({"subject": int}), expected)
