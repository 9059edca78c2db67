"""The result of `tracking.fit`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import pandas as pd

from latentia.errors import require
from latentia.results import Labels, Result, long_table
from latentia.tracking.data.runs import Runs
from latentia.tracking.fitting import comparison, summary, tables
from latentia.tracking.fitting.fitted_model import FittedModel


class FittedGroup(NamedTuple):
    """One group's data, with each fitted model by name."""

    labels: Labels
    runs: Runs
    fits: Mapping[str, FittedModel]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TrackingFit(Result):
    """Observer models fitted to each group."""

    command: ClassVar[str] = "tracking fit"

    groups: tuple[FittedGroup, ...]

    def tables(self) -> Mapping[str, Callable[[], pd.DataFrame]]:
        return {
            "estimates": lambda: self.estimates,
            "population": partial(tables.population, self),
            "ties": lambda: tables.ties(self, self.models),
            "errors": lambda: tables.errors(self, self.models),
            "steps": lambda: tables.steps(self, self.models),
            "predictions": partial(tables.predictions, self),
            "comparison": lambda: self.ranking,
            "winners": partial(tables.winners, self),
            "recovery": lambda: self._recovery,
        }

    @cached_property
    def models(self) -> list[str]:
        """The names of the models, best first."""
        names = list(self.groups[0].fits)
        return names if len(names) == 1 else list(self.ranking["model"])

    @property
    def normative(self) -> bool:
        """Whether the models were fitted to the true probability."""
        return bool(self.settings["target"] == "probability")

    def fitted(self, *models: str) -> Iterator[tuple[Labels, Runs, FittedModel]]:
        """Yield each successful fit, of these models, with the model among its labels."""
        for labels, runs, fits in self.groups:
            for name, fit in fits.items():
                if fit.values is not None and name in models:
                    yield {**labels, "model": name}, runs, fit

    def headline(self) -> str:
        return summary.headline(self)

    def overview(self) -> Sequence[tuple[str, pd.DataFrame]]:
        return summary.overview(self)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        return long_table(
            ({**labels, "model": name}, fit.estimates.values())
            for labels, _, fits in self.groups
            for name, fit in fits.items()
        )

    def compared(self) -> list[comparison.Fits]:
        require(
            len(self.groups[0].fits) > 1,
            "This table compares models. Give --model more than once, or --model all.",
        )
        return [group.fits for group in self.groups]

    @cached_property
    def ranking(self) -> pd.DataFrame:
        subjects = [g.labels.get("subject", str(i)) for i, g in enumerate(self.groups)]
        return comparison.ranking(self.compared(), subjects)

    @cached_property
    def _recovery(self) -> pd.DataFrame:
        require(not self.normative, "Recovery simulates people. Leave out --target probability.")
        return comparison.recovery(self.compared(), self.settings["recovery"], self.seed or 0)
