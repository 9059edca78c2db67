"""The staircase that a slider draws: how long it rests, and how far it then moves."""

import math
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.tracking.fitting.fitted_model import Observer

_PATHS = 20


class Staircase(NamedTuple):
    """The share of flashes without a move, flashes between moves, and the size of each move."""

    still: float
    widths: Floats
    heights: Floats

    def summary(self) -> dict[str, float]:
        """Return the share still, and the median width and height."""
        width, height = (float(np.median(x)) if len(x) else math.nan for x in self[1:])
        return {"still": self.still, "width": width, "height": height}


def staircases(observer: Observer, seed: int) -> tuple[Staircase, Staircase]:
    """Return the person's staircase, and that of the model running free on the same slider."""
    folds, slider = observer.folds, observer.folds.slider()
    assert observer.values is not None
    rng = np.random.default_rng(seed)
    paths = slider.shown(observer.model.paths(folds.flashes, observer.values, slider, _PATHS, rng))
    unknown = np.isnan(folds.target - folds.previous())
    return _staircase(folds.target[None], unknown), _staircase(paths, unknown)


def _staircase(paths: Floats, unknown: np.ndarray) -> Staircase:
    """Measure the moves in all rows. No width spans a gap or the start of a run."""
    moves = np.where(unknown, np.nan, abs(np.diff(paths, prepend=np.nan))).ravel()
    known, moved = ~np.isnan(moves), np.flatnonzero(moves > 1e-9)
    unbroken = np.diff(np.cumsum(~known)[moved]) == 0
    still = 1 - len(moved) / known.sum() if known.any() else math.nan
    return Staircase(float(still), np.diff(moved)[unbroken].astype(float), moves[moved])
