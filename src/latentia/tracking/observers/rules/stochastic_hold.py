"""The stochastic hold: when a person moves the slider, and how far.

The person aims at 0.5 + `gain` (belief - 0.5). With g the gap from the slider to that aim, they
look with probability `attention`, and move if |g| passes a criterion drawn from
Normal(`criterion`, `criterion_sd`). The move is Normal(`fraction` g, `move_sd`). Real moves have
long tails, so a share `slip_rate` of them have four times that SD.
"""

import math
from dataclasses import replace

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.compiled import kernel
from latentia.tracking.observers.parameters import Parameter
from latentia.tracking.observers.rules.rule import GAIN, LAG, RandomRule
from latentia.tracking.observers.slider import Slider
from latentia.tracking.sequences.problems import SLACK, START

_SLIP = 4.0
_STRAY = 1e-6  # the chance of a jump to anywhere, so that no position is impossible
_GAP_EDGES = np.array([0.025, 0.05, 0.08, 0.12, 0.17, 0.25, 0.35])


def hold_paths(
    belief: Floats,
    bounds: Integers,
    values: Floats,
    slider: Slider,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Simulate the slider `count` times; return one row for each."""
    shape = (count, len(belief))
    draws = rng.random(shape), rng.standard_normal(shape), rng.standard_normal(shape)
    return slider.shown(
        _paths(belief, bounds, values, float(slider.low), float(slider.high), *draws)
    )


@kernel
def _paths(
    belief: Floats,
    bounds: Integers,
    values: Floats,
    low: float,
    high: float,
    chance: Floats,
    criterion_noise: Floats,
    move_noise: Floats,
) -> Floats:
    criterion, fraction, criterion_sd, attention, move_sd, slip_rate, gain = values
    paths = np.empty(chance.shape)
    for path in range(len(paths)):
        for run in range(len(bounds) - 1):
            position = START
            for t in range(bounds[run], bounds[run + 1]):
                gap, draw = 0.5 + gain * (belief[t] - 0.5) - position, chance[path, t]
                needed = criterion + criterion_sd * criterion_noise[path, t] + SLACK
                if draw < attention and abs(gap) > needed:
                    spread = move_sd * (_SLIP if draw < attention * slip_rate else 1.0)
                    position += fraction * gap + spread * move_noise[path, t]
                    position = min(max(position, low), high)
                paths[path, t] = position
    return paths


@kernel
def move_likelihood(
    belief: Floats,
    before: Floats,
    after: Floats,
    values: Floats,
    low: float,
    high: float,
    step: float,
) -> Floats:
    """Return each position's log probability given the one before, and its derivatives.

    Row 0 is the log probability, rows 1 to 7 its derivatives by `values`, row 8 by the belief. A
    move that is too small to record, or that pushes against an end, counts as holding still.
    """
    criterion, fraction, criterion_sd, attention, move_sd, slip_rate, gain = values
    criterion_sd, move_sd = max(criterion_sd, 1e-9), max(move_sd, 1e-9)  # either may be fixed at 0
    anywhere = _STRAY * step / (high - low + step)
    terms = np.empty((9, len(belief)))
    for t in range(len(belief)):
        gap, move = 0.5 + gain * (belief[t] - 0.5) - before[t], after[t] - before[t]
        z = (abs(gap) - criterion) / criterion_sd
        passes, slope = _normal(z)
        below = move - step / 2 - fraction * gap if after[t] > low + step / 2 else -1e3
        above = move + step / 2 - fraction * gap if after[t] < high - step / 2 else 1e3
        usual, usual_by_mean, usual_by_sd = _between(below, above, move_sd)
        slip, slip_by_mean, slip_by_sd = _between(below, above, _SLIP * move_sd)
        still = 1.0 if abs(move) < step / 2 else 0.0
        change = usual + slip_rate * (slip - usual) - still  # what moving does to this position
        probability = still + attention * passes * change + anywhere
        moving = attention * passes / probability
        by_gap = attention * slope * change / (criterion_sd * probability)
        by_mean = moving * (usual_by_mean + slip_rate * (slip_by_mean - usual_by_mean))
        terms[0, t] = math.log(probability)
        terms[1, t] = -by_gap
        terms[2, t] = by_mean * gap
        terms[3, t] = -by_gap * z
        terms[4, t] = passes * change / probability
        terms[5, t] = moving * (usual_by_sd + slip_rate * (_SLIP * slip_by_sd - usual_by_sd))
        terms[6, t] = moving * (slip - usual)
        by_aim = by_gap * math.copysign(1.0, gap) + by_mean * fraction
        terms[7, t] = by_aim * (belief[t] - 0.5)
        terms[8, t] = by_aim * gain
    return terms


@kernel
def _between(below: float, above: float, sd: float) -> tuple[float, float, float]:
    """Return the chance of a normal error within limits, and its derivatives by mean and SD."""
    middle, width = (below + above) / (2 * sd), (above - below) / sd
    if width < 0.1:  # the midpoint rule with its first correction, which is far quicker
        density = width * math.exp(-middle * middle / 2) / math.sqrt(2 * math.pi)
        chance = density * (1 + width**2 * (middle**2 - 1) / 24)
        return chance, chance * middle / sd, chance * (middle**2 - 1) / sd
    (under, at_below), (over, at_above) = _normal(below / sd), _normal(above / sd)
    return over - under, (at_below - at_above) / sd, (at_below * below - at_above * above) / sd**2


@kernel
def _normal(z: float) -> tuple[float, float]:
    """Return the standard normal distribution function and density."""
    if abs(z) > 8:
        return (1.0 if z > 0 else 0.0), 0.0
    return 0.5 * math.erfc(-z / math.sqrt(2)), math.exp(-z * z / 2) / math.sqrt(2 * math.pi)


@kernel
def _move_sums(belief: Floats, before: Floats, after: Floats, fold: Integers, count: int) -> Floats:
    """For each fold: sums of squares and products of moves, then moves and holds by size of gap."""
    gap, move, bins = belief - before, after - before, len(_GAP_EDGES) + 1
    sums = np.zeros((count, 3 + 2 * bins))
    for t in range(len(gap)):
        place = 3
        for edge in _GAP_EDGES:
            place += abs(gap[t]) > edge
        if abs(move[t]) > 1e-9:
            sums[fold[t], 0] += gap[t] ** 2
            sums[fold[t], 1] += gap[t] * move[t]
            sums[fold[t], 2] += move[t] ** 2
        else:
            place += bins
        sums[fold[t], place] += 1
    return sums


def _guess(sums: Floats) -> tuple[Floats, dict[str, Floats]]:
    """Regress moves on gaps, and take the chance of moving as constant within each size of gap."""
    gaps, products, moves = sums[:, :3].T
    moved, held = np.split(sums[:, 3:] + 1e-9, 2, axis=1)
    count, rate = moved.sum(axis=1), moved / (moved + held)
    fraction = (products / (gaps + 1e-12)).clip(0, 1.5)
    variance = (moves - 2 * fraction * products + fraction**2 * gaps) / count + 1e-6
    score = (moved * np.log(rate) + held * np.log(held / (moved + held))).sum(axis=1)
    share_moved = count / (count + held.sum(axis=1))
    return score - count / 2 * np.log(variance), {
        "criterion": np.tile([0.03, 0.1, 0.25], (len(sums), 1)),
        "fraction": fraction[:, None],
        "attention": np.outer(share_moved, [1.2, 3]).clip(max=0.95),
        "move_sd": np.sqrt(variance)[:, None],
    }


STOCHASTIC_HOLD = RandomRule(
    "stochastic-hold",
    (
        Parameter(
            "criterion", 0.12, 0, 0.8, (0.1,), meaning="the typical gap that it takes to move"
        ),
        Parameter(
            "fraction",
            0.6,
            0,
            1.5,
            (0.4,),
            (0, 2),
            meaning="the share of the gap that a move closes",
        ),
        Parameter(
            "criterion_sd",
            0.03,
            0.002,
            1,
            (0.05,),
            (0, 10),
            log=True,
            meaning="how much the criterion varies between flashes",
        ),
        Parameter(
            "attention",
            0.5,
            0.001,
            1,
            (0.5,),
            meaning="the chance of considering a move at a flash",
        ),
        Parameter(
            "move_sd", 0.05, 0.001, 0.5, (0.05,), log=True, meaning="the SD of the error in a move"
        ),
        Parameter(
            "slip_rate", 0, 0, 0.5, (0.1,), meaning="the share of moves with four times that error"
        ),
        replace(GAIN, starts=(1, -1)),
    ),
    LAG,
    hold_paths,
    move_likelihood,
    _move_sums,
    _guess,
)
