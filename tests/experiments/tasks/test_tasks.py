import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia.experiments.tasks.threshold.settings import Condition, Threshold
from latentia.experiments.tasks.threshold.task import ThresholdTask, Trial
from latentia.experiments.tasks.tracking.pay import block_pay
from latentia.experiments.tasks.tracking.settings import Block, Tracking
from latentia.experiments.tasks.tracking.task import Flash, TrackingTask
from latentia.threshold import Design


def test_pay_follows_robinsons_rule():
    truth = [0.9] * 120 + [0.3] * 120  # two minutes
    assert block_pay(truth, truth, 2, 0.25) == pytest.approx(0.5)
    assert block_pay([0.5] * 240, truth, 2, 0.25) == 0
    halfway = [(p + 0.5) / 2 for p in truth]  # a quarter of the squared error
    assert block_pay(halfway, truth, 2, 0.25) == pytest.approx(0.375)
    assert block_pay([1 - p for p in truth], truth, 2, 0.25) == 0


def test_the_preset_is_practice_and_appendix_d():
    plan = TrackingTask(Tracking(preset="robinson1962"), seed=1).plan
    practice = [block for block in plan if block["practice"]]
    assert 40 < sum(len(b["outcome"]) / b["rate"] for b in practice) / 60 < 50
    assert {b["session"] for b in plan[len(practice) :]} == set(range(1, 16))
    second = [
        (b["run"], b["problem"], b["constraint"], b["rate"]) for b in plan if b["session"] == 2
    ]
    assert second == [
        (1, "small", "constrained", 4),
        (2, "small", "random", 8),
        (3, "large", "constrained", 0.5),
    ]
    assert json.loads(json.dumps(plan)) == plan


@pytest.mark.parametrize("problem", ["large", "small", "hazard"])
def test_a_block_has_the_length_asked_for(problem):
    blocks = [Block(problem=problem, length=length) for length in (7, 7000)]
    assert TrackingTask(Tracking(blocks=blocks), seed=0).size == 7007


def test_conditions_are_interleaved_and_waits_vary(tab):
    conditions = [
        Condition(name=name, ramp=ramp) for name, ramp in zip("abc", (1, 2, 3), strict=True)
    ]
    settings = Threshold(
        shortest=0.2, longest=5, trials=20, practice=0, goal="threshold", conditions=conditions
    )
    task, steps = ThresholdTask(settings, seed=3), []
    while (step := task.step())["kind"] == "trial":
        steps.append(step)
        task.take(Trial(**tab.trial(step)))
    assert Counter(step["ramp"] for step in steps[:30]) == {1: 10, 2: 10, 3: 10}
    assert [s["ramp"] for s in steps[:30]] != [s["ramp"] for s in steps[30:]]
    waits = np.array([step["wait"] for step in steps])
    assert 1 <= waits.min() < 1.2 < 2.2 < waits.max() <= 3


def test_the_design_learns_only_from_counted_trials_as_they_were_shown(tab):
    settings = Threshold(
        shortest=0.2, longest=5, practice=1, goal="threshold", catch_rate=0, lag=0.05
    )
    task = ThresholdTask(settings, seed=3)
    for changes in ({"time": 1}, {"time": -0.2}, {"time": 0.04}, {"interrupted": True}):
        task.take(Trial(**tab.trial(task.step(), **changes)))
        assert task.step()["place"] == 1
    task.take(Trial(**tab.trial(task.step(), duration=2.345)))
    reference = Design(0.2, 5, goal="threshold")
    reference.record(2.345, False)
    assert task.step()["duration"] == reference.next_duration()


LIVE_RUN = """
import gc, numba
from latentia.experiments.tasks.threshold.task import Trial
from latentia.experiments.tasks.threshold.settings import Threshold
from latentia.experiments.tasks.threshold.task import ThresholdTask

def compiled():
    kind = numba.core.registry.CPUDispatcher
    return sum(len(each.signatures) for each in gc.get_objects() if type(each) is kind)

settings = Threshold(shortest=0.2, longest=5, trials=200, precision=0.3)
ThresholdTask(settings, 0).rehearse()
before, task = compiled(), ThresholdTask(settings, 1)
while (step := task.step())["kind"] == "trial":
    n, duration = step["number"], step["duration"]
    noticed = 0.6 + 0.09 * (7 * n % 11)
    task.take(Trial(
        kind="trial", number=n, slot=step["place"], target=0, onset=0, frame=0.01, dropped=0,
        wait=1, interrupted=False, asked=duration, duration=duration, window=duration + 3,
        time=noticed + 0.3 + 0.01 * (n % 5) if duration > noticed else None,
    ))
print(before, compiled(), n)
"""


def test_a_live_run_compiles_nothing_and_stops_at_its_precision():
    done = subprocess.run([sys.executable, "-c", LIVE_RUN], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    before, after, trials = map(int, done.stdout.split())
    assert 0 < before == after
    assert 60 <= trials < 200


@given(st.integers(0, 1000), st.lists(st.integers(1, 3), min_size=2, max_size=8).map(sorted))
def test_the_lines_of_a_pay_slip_add_up_to_the_pay(seed, sessions):
    blocks = [Block(problem="hazard", length=7, session=session) for session in sessions]
    task = TrackingTask(Tracking(blocks=blocks, pay_per_minute=0.25), seed)
    truth = [p for block in task.plan for p in block["probability"]]
    flashes = [Flash.model_construct(estimate=p, touched=True) for p in truth]
    for flash in flashes:
        task.take(flash)
    *lines, total = (round(100 * float(amount[1:])) for _, amount in task.step()["pay"])
    assert sum(lines) == total == round(100 * task.pay(flashes))
    assert total == pytest.approx(25 * len(truth) / 2 / 60, abs=0.5001)


def test_each_stimulus_has_its_own_lag(tab):
    conditions = [Condition(name="seen"), Condition(name="heard", stimulus="tone", lag=0.2)]
    section = {"shortest": 0.2, "longest": 5, "practice": 2, "goal": "threshold", "lag": 0.05}
    task, records = ThresholdTask(Threshold(conditions=conditions, **section), seed=1), []
    for time in (0.1, 0.1, 0.5):
        records.append(Trial(**tab.trial(task.step(), time)))
        task.take(records[-1])
    rows = task.table(records)
    assert list(rows["status"]) == ["practice", "early", "practice"]
    assert list(rows["time"]) == pytest.approx([0.05, -0.1, 0.3])
    assert list(rows["window"]) == pytest.approx([7.95, 7.8, 7.8])
    assert not task.advice()
    shared = [conditions[0], Condition(name="heard", stimulus="tone")]
    assert ThresholdTask(Threshold(conditions=shared, **section), seed=1).advice()
