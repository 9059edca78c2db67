"""Averages of per-step values within cells, and of subjects' values, with 95% intervals."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from latentia.arrays import Floats
from latentia.inference.intervals import Z95, wilson_interval
from latentia.tracking.scoring.step_measures import MEASURES, SHARES

_SKEWED = ("detection", "convergence", "false_alarm_rate")
_SIGNED = {"mean_error_converged": -1, "learning_rate": -np.inf}  # with their lowest values
_NEVER_SETTLED = "no step has estimates after convergence"
_WHY_EMPTY = {
    "detection": "no step was detected",
    "no_detection": "no step with estimates changes the probability",
    "convergence": "no step converged from outside the band",
    "learning_rate": "the slider already matched every outcome",
    "rmse_converged": _NEVER_SETTLED,
    "mean_error_converged": _NEVER_SETTLED,
    "false_alarm_rate": _NEVER_SETTLED,
}


class Cells:
    """The rows of a table, sorted into cells by the columns `keys`.

    Rows are independent, except where `cluster` ties them: the steps of a pooled subject.
    """

    def __init__(self, rows: pd.DataFrame, keys: Sequence[str], cluster: str | None = None) -> None:
        grouped = rows.groupby(list(keys), sort=True)
        self.labels = grouped.size().index.to_frame(index=False)
        self._cell = grouped.ngroup().to_numpy()
        if cluster is None:
            self._unit = np.arange(len(rows))
        else:
            self._unit = rows.groupby([*keys, cluster]).ngroup().to_numpy()
        self._cell_of_unit = np.zeros(self._unit.max() + 1, np.int64)
        self._cell_of_unit[self._unit] = self._cell

    def ratio(self, top: Floats, bottom: Floats | float = 1.0, share: bool = False) -> pd.DataFrame:
        """Return sum(top) / sum(bottom) in each cell, over the rows where `top` is not NaN.

        The interval is Student's, on the linearised variance between independent units. For a
        `share` it is Wilson's, on the effective number of rows that this variance implies.
        """
        used = ~np.isnan(top)
        tops, bottoms, rows = (
            np.bincount(self._unit, np.where(used, part, 0)) for part in (top, bottom, 1)
        )
        total = partial(np.bincount, self._cell_of_unit)
        count, units, size = total(rows), total(rows > 0), total(bottoms)
        with np.errstate(divide="ignore", invalid="ignore"):
            value = np.where(size > 0, total(tops) / size, np.nan)
            squares = total((tops - value[self._cell_of_unit] * bottoms) ** 2)
            variance = squares * units / (units - 1) / size**2
            reach = stdtrit(units - 1, 0.975)
            margin = np.where(variance > 1e-24, reach * np.sqrt(variance), np.nan)
            low, high = value - margin, value + margin
            if share:
                alone = units == count
                effective = np.where(alone, count, np.fmin(count, value * (1 - value) / variance))
                low, high = wilson_interval(value, effective, np.where(alone, Z95, reach))
        return pd.DataFrame({"value": value, "low": low, "high": high, "n": count.astype(np.int64)})

    def root(self, squares: Floats, count: Floats) -> pd.DataFrame:
        """Return the root of a pooled mean square."""
        rows = self.ratio(squares, count)
        bounded = ["value", "low", "high"]
        rows[bounded] = np.sqrt(rows[bounded].clip(lower=0))
        return rows

    def stack(self, quantities: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """Return one long table: each cell's keys, then its quantities in the order given."""
        parts = [
            pd.concat([self.labels.assign(quantity=name), rows], axis=1)
            for name, rows in quantities.items()
        ]
        table = _within_range(pd.concat(parts).sort_index(kind="stable").reset_index(drop=True))
        why = table["quantity"].map(_WHY_EMPTY).fillna("there are no estimates")
        return table.assign(note=why.where(table["value"].isna(), ""))


def average_measures(cells: Cells, steps: pd.DataFrame, average: str) -> pd.DataFrame:
    """Average the nine measures; the last four weigh either `steps` or `flashes` equally."""
    quantities = {}
    for name in MEASURES:
        values = steps[name].to_numpy()
        if average == "steps" or name not in MEASURES[5:]:
            mean = cells.ratio(values, share=name in SHARES)
            quantities[name] = _on_log_scale(mean) if name in _SKEWED else mean
            continue
        flashes = steps["scored" if name == "rmse" else "scored_converged"].to_numpy()
        if name.startswith("rmse"):
            quantities[name] = cells.root(values**2 * flashes, flashes)
        else:
            quantities[name] = cells.ratio(values * flashes, flashes)
    return cells.stack(quantities)


def across_subjects(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Average a long table's values within `keys`, each subject counting once.

    The result keeps the table's order of quantities, and `n` is the number of subjects.
    """
    order = pd.Categorical(table["quantity"], table["quantity"].unique())
    coded = table.assign(quantity=order.codes)
    cells = Cells(coded, [*keys, "quantity"])
    means = pd.concat([cells.labels, cells.ratio(table["value"].to_numpy())], axis=1)
    means["quantity"] = order.categories[means["quantity"]]
    lacking = coded.groupby([*keys, "quantity"]).size().to_numpy() - means["n"]
    notes = [f"leaves out {count} without a value" if count else "" for count in lacking]
    return _within_range(means).assign(note=notes)


def _on_log_scale(means: pd.DataFrame) -> pd.DataFrame:
    """Shift intervals towards the long tail, unless they are too wide for a logarithm."""
    relative = means["high"] / means["value"] - 1
    narrow = relative < 1
    factor = np.exp(relative.where(narrow))
    return means.assign(
        low=means["low"].mask(narrow, means["value"] / factor),
        high=means["high"].mask(narrow, means["value"] * factor),
    )


def _within_range(table: pd.DataFrame) -> pd.DataFrame:
    """Cut intervals at the values that their quantity can take."""
    lowest = table["quantity"].map(_SIGNED).astype(float).fillna(0)
    return table.assign(
        low=table["low"].clip(lower=lowest),
        high=table["high"].clip(upper=np.where(table["quantity"].isin(SHARES), 1, np.inf)),
    )
