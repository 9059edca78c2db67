"""A study's result: bias, RMS error, coverage and withheld estimates, with Monte Carlo errors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.arrays import Floats
from latentia.errors import require_choice
from latentia.inference.intervals import Z95, wilson_interval
from latentia.results import Result, rounded
from latentia.studies.engine.cells import CHOSEN, FIELDS, Cell
from latentia.studies.engine.model_recovery import recovery_table

# Each measure, with the column that counts what it is taken among. Only contrasts have a power.
_MEASURES = {
    "bias": "answered",
    "rms_error": "answered",
    "coverage": "intervals",
    "withheld": "repeats",
    "power": "repeats",
}
_OF_SHARES = ("coverage", "withheld", "power")

_WITHIN = ("trials", "method", "parameter")
_SHARES = ("lapse_rate", "guess_rate")  # often 0, so their errors are never relative
_LONGEST_OVERVIEW = 60  # rows
_SUMS = (
    *("repeats", "answered", "intervals", "covered", "not_positive"),
    *("beside_zero", "beside_one"),
    *(f"{kind}_{power}" for kind in ("absolute", "relative") for power in (1, 2, 4)),
    *("truth", "truth_2", "product"),
)


class CellRecords(NamedTuple):
    """A cell's sums over all repeats, and the records of its first repeats."""

    cell: Cell
    sums: Floats
    first: Floats


def sums_of(records: Floats) -> Floats:
    """Reduce records to the `_SUMS`, which add up across batches and cells."""
    truth, value, low, high = np.moveaxis(records, -1, 0)
    asked = ~np.isnan(truth)
    answered = asked & np.isfinite(value)
    error = np.where(answered, value - truth, 0)
    relative = error / np.where(truth > 0, truth, 1)
    bounded = answered & ~np.isnan(low)
    known = np.where(answered, truth, 0)
    terms = [asked, answered, bounded, bounded & (low <= truth) & (truth <= high), truth <= 0]
    terms += [bounded & ((low > null) | (high < null)) for null in (0, 1)]
    for errors in error, relative:
        squares = errors * errors
        terms += [errors, squares, squares * squares]
    terms += [known, known * known, known * error]
    return np.stack([term.sum(axis=0, dtype=np.float64) for term in terms], axis=-1)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StudyResult(Result):
    """How well each method recovered each parameter of simulated people."""

    command = "study run"

    cells: tuple[CellRecords, ...]
    relative: bool

    @property
    def people_keys(self) -> list[str]:
        """The settings in which kinds of people differ."""
        return list(self.cells[0].cell.people)

    @property
    def unpooled_keys(self) -> list[str]:
        """What no summary pools: the design's settings, and an observer's model."""
        return [*({"model"} & set(self.people_keys)), *self.cells[0].cell.design]

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        """Return the long table, the summaries by cell, overall and by each key, and estimates."""
        return {
            "measures": self._long,
            "cells": partial(self.summary, *self.people_keys),
            "overall": self.summary,
            **{key: partial(self.summary, key) for key in self.people_keys},
            "estimates": self._estimates,
            **({"recovery": self._recovery} if self.settings.get("model_recovery") else {}),
        }

    def summary(self, *by: str) -> pd.DataFrame:
        """Pool the kinds of people that share the keys `by`; designs and methods stay apart.

        Bias and RMS error are taken among the estimates that were given, and coverage among those
        with an interval. `correlation` is that of estimate with truth, where the truth varies.
        """
        for key in by:
            require_choice("key of the people", key, self.people_keys)
        keys = list(dict.fromkeys([*by, *self.unpooled_keys, *_WITHIN]))
        sums = self._sums.groupby(keys, sort=False)[list(_SUMS)].sum().reset_index()
        relative = self.relative & (sums.not_positive == 0) & ~sums.parameter.isin(_SHARES)
        answered = sums.answered.where(sums.answered > 0)
        bias, square, fourth = (
            sums[f"relative_{power}"].where(relative, sums[f"absolute_{power}"]) / answered
            for power in (1, 2, 4)
        )
        spare = (answered - 1).where(answered > 1)
        rms_variance = (fourth - square**2).clip(lower=0) / spare / (4 * square.clip(lower=1e-300))
        coverage = sums.covered / sums.intervals.where(sums.intervals > 0)
        withheld = 1 - sums.answered / sums.repeats
        table = sums[keys].assign(
            errors=np.where(relative, "relative", "absolute"),
            repeats=sums.repeats.astype(int),
            bias=bias,
            bias_mc_error=np.sqrt((square - bias**2).clip(lower=0) / spare),
            rms_error=np.sqrt(square),
            rms_error_mc_error=np.sqrt(rms_variance),
            coverage=coverage,
            coverage_mc_error=np.sqrt(coverage * (1 - coverage) / sums.intervals),
            withheld=withheld,
            withheld_mc_error=np.sqrt(withheld * (1 - withheld) / sums.repeats),
            answered=sums.answered.astype(int),
            intervals=sums.intervals.astype(int),
            correlation=_correlation(sums, answered),
        )
        if not self.settings.get("conditions"):
            return table
        ratios = sums.parameter.str.endswith("_ratio")
        power = sums.beside_one.where(ratios, sums.beside_zero) / sums.repeats
        return table.assign(power=power, power_mc_error=np.sqrt(power * (1 - power) / sums.repeats))

    def headline(self) -> str:
        """Say what was simulated, and how each method did at the most trials."""
        overall = self.summary()
        people = len({cell.stream for cell, _, _ in self.cells}) * self.settings["repeats"]
        most = overall[overall.trials == overall.trials.max()]
        medians = most[most.parameter.str.contains("_median")]
        clauses = []
        for parameter, rows in (medians if len(medians) else most).groupby("parameter", sort=False):
            errors = rows.rms_error.dropna()
            style = "{:.1%}" if (rows.errors == "relative").all() else "{:.3g}"
            ends = dict.fromkeys(map(style.format, (errors.min(), errors.max())))
            figure = " to ".join(ends) if len(errors) else "unknown"
            if rows.withheld.max() > 0:
                figure += f" (up to {rows.withheld.max():.1%} withheld)"
            clauses.append(f"{figure} for {parameter}")
        what = "experiments" if self.settings.get("conditions") else "people"
        return (
            f"Over {people:,} simulated {what}, the RMS error after {most.trials.max():,} trials "
            f"was {', '.join(clauses)}"
            + (", depending on design and method." if most.parameter.duplicated().any() else ".")
        )

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        """Return every cell if there are few, and the summary over all kinds of people."""
        cells, overall = self.table("cells"), self.summary()
        tables = []
        if len(cells) == len(overall) or len(cells) <= _LONGEST_OVERVIEW:
            tables.append(("Each cell (± Monte Carlo error)", readable(cells)))
        if len(cells) > len(overall):
            pooled = "All kinds of people together (± Monte Carlo error; table `cells` has each)"
            tables.append((pooled, readable(overall)))
        if "recovery" in self.tables():
            tables.append(("The share of people for whom each model won", self._recovery()))
        return tables

    def _recovery(self) -> pd.DataFrame:
        return recovery_table(self._every_sum[self._every_sum.parameter == CHOSEN])

    @cached_property
    def _sums(self) -> pd.DataFrame:
        return self._every_sum[self._every_sum.parameter != CHOSEN]

    @cached_property
    def _every_sum(self) -> pd.DataFrame:
        table = pd.DataFrame(np.concatenate([s.reshape(-1, len(_SUMS)) for _, s, _ in self.cells]))
        table = pd.concat([self._labels, table.set_axis(_SUMS, axis=1)], axis=1)
        return table[table.repeats > 0]

    @cached_property
    def _labels(self) -> pd.DataFrame:
        rows = [
            (*cell.people.values(), *cell.design.values(), *within)
            for cell, _, _ in self.cells
            for within in product(cell.trials, cell.methods, cell.parameters)
        ]
        return pd.DataFrame(rows, columns=[*self.people_keys, *self.cells[0].cell.design, *_WITHIN])

    def _estimates(self) -> pd.DataFrame:
        kept = len(self.cells[0].first)
        records = [np.moveaxis(first, 0, -2).reshape(-1, len(FIELDS)) for _, _, first in self.cells]
        table = self._labels.loc[self._labels.index.repeat(kept)].reset_index(drop=True)
        table["repeat"] = np.tile(np.arange(1, kept + 1), len(self._labels))
        table[list(FIELDS)] = np.concatenate(records)
        return table[table.parameter != CHOSEN].dropna(subset="truth").reset_index(drop=True)

    def _long(self) -> pd.DataFrame:
        cells = self.table("cells")
        labels = cells.loc[:, :"parameter"]
        parts = []
        for measure, counted in (pair for pair in _MEASURES.items() if pair[0] in cells):
            value, error, n = cells[measure], cells[f"{measure}_mc_error"], cells[counted]
            if measure in _OF_SHARES:
                (low, high), note = wilson_interval(value, n), ""
            else:
                low, high, note = value - Z95 * error, value + Z95 * error, cells.errors
            reason = np.where(cells.answered > 0, "no intervals", "every estimate was withheld")
            parts.append(
                labels.assign(
                    quantity=measure,
                    value=value,
                    low=low if measure == "bias" else np.maximum(low, 0),
                    high=high,
                    n=n,
                    note=np.where(value.isna(), reason, note),
                    mc_error=error,
                )
            )
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """Write each measure with its Monte Carlo error, for people; relative errors as percentages."""
    table = summary.loc[:, :"repeats"].drop(columns="errors")
    for measure in filter(summary.columns.__contains__, _MEASURES):
        as_share = (summary.errors == "relative") | (measure in _OF_SHARES)
        table[measure] = list(
            map(_text, summary[measure], summary[f"{measure}_mc_error"], as_share, strict=True)
        )
    return table.assign(correlation=summary.correlation.round(3))


def _text(value: float, error: float, as_share: bool) -> str:
    if np.isnan(value):
        return ""
    scale, unit = (100, "%") if as_share else (1, "")
    spread = f" ± {rounded(scale * error, 2)}" if error > 0 else ""
    return f"{rounded(scale * value, 3)}{spread}{unit}"


def _correlation(sums: pd.DataFrame, answered: pd.Series) -> pd.Series:
    truth, error = sums.truth / answered, sums.absolute_1 / answered
    spread = sums.truth_2 / answered - truth**2
    spread = spread.where(spread > 1e-9 * truth**2)
    shared = sums["product"] / answered - truth * error
    of_estimates = spread + 2 * shared + sums.absolute_2 / answered - error**2
    of_estimates = of_estimates.where(of_estimates > 1e-9 * spread)
    return ((spread + shared) / np.sqrt(spread * of_estimates)).clip(-1, 1)
