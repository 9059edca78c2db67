"""The measured learning rate, at each flash around a change of probability.

It is the slope of the slider's move on the prediction error, which is the outcome minus the slider
before it. A delta rule has the same rate everywhere, and a person who notices changes has a peak
some flashes after them.
"""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from latentia.results import Estimate
from latentia.tracking.data.runs import Runs
from latentia.tracking.scoring.cell_means import Cells
from latentia.tracking.scoring.step_measures import whole_slider

OFFSET = "flash_after_change"  # 1 is the first flash at the new probability

_OFFSETS = np.arange(-2, 21)


def learning_rates(
    groups: Sequence[Runs], steps: pd.DataFrame, drifting: Collection[int]
) -> pd.DataFrame:
    """Return each group's rate at each offset, from the steps that do not open a run."""
    parts = [
        _moves(groups[group], own).assign(group=group)
        for group, own in steps.groupby("group")
        if group not in drifting
    ]
    if not any(map(len, parts)):
        return pd.DataFrame(columns=["group", OFFSET, *Estimate._fields]).astype({"group": int})
    rows = pd.concat(parts, ignore_index=True)
    cells = Cells(rows, ["group", OFFSET], "person" if rows["person"].any() else None)
    move, error = rows["move"].to_numpy(), rows["error"].to_numpy()
    return cells.stack({"learning_rate": cells.ratio(move * error, error**2)})


def _moves(runs: Runs, steps: pd.DataFrame) -> pd.DataFrame:
    """Return the move and the prediction error at each flash within the steps beside a change."""
    before = np.roll(whole_slider(runs), 1)
    before[runs.bounds[:-1]] = np.nan
    start, length = steps["start"].to_numpy(), steps["length"].to_numpy()
    reached = (length[:, None] >= _OFFSETS) & (-np.roll(length, 1)[:, None] < _OFFSETS)
    step, place = np.nonzero(reached & ~np.isin(start, runs.bounds)[:, None])
    row = start[step] + _OFFSETS[place] - 1
    columns = {
        OFFSET: _OFFSETS[place],
        "person": steps["person"].to_numpy()[step],
        "move": (runs.estimate - before)[row],
        "error": (runs.outcome - before)[row],
    }
    return pd.DataFrame(columns).dropna()
