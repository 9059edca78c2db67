"""The steps that a slider makes: how long it rests, and how far it then moves."""

import math
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats
from latentia.tracking.fitting.fitted_model import Case

_PATHS = 20


class SliderSteps(NamedTuple):
    """The share of flashes without a move, flashes between moves, and the size of each move."""

    still: float
    widths: Floats
    heights: Floats

    def summary(self) -> dict[str, float]:
        """Return the share still, and the median width and height."""
        width, height = (float(np.median(x)) if len(x) else math.nan for x in self[1:])
        return {"still": self.still, "width": width, "height": height}


def slider_steps(case: Case) -> tuple[SliderSteps, SliderSteps]:
    """Return the person's steps, and those of the model running free on the same slider."""
    folds, slider, rng = case.folds, case.folds.slider(), np.random.default_rng(case.seed)
    paths = slider.shown(case.model.paths(folds.flashes, case.values, slider, _PATHS, rng))
    unknown = np.isnan(folds.target - folds.before)
    return _measured(folds.target[None], unknown), _measured(paths, unknown)


def _measured(paths: Floats, unknown: np.ndarray) -> SliderSteps:
    """Measure the moves in all rows. No width spans a gap or the start of a run."""
    moves = np.where(unknown, np.nan, abs(np.diff(paths, prepend=np.nan))).ravel()
    known, moved = ~np.isnan(moves), np.flatnonzero(moves > 1e-9)
    unbroken = np.diff(np.cumsum(~known)[moved]) == 0
    still = 1 - len(moved) / known.sum() if known.any() else math.nan
    return SliderSteps(float(still), np.diff(moved)[unbroken].astype(float), moves[moved])
