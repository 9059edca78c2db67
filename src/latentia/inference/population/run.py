"""A sampler's run: warming up, keeping draws, and helping the cells that fall behind."""

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.parallel import with_progress
from latentia.inference.population.sampler import Sampler

_WARM_UP = (10, 15, 25)  # sweeps between fits of the quadratics
_LONG = 600  # sweeps, after which every second one is varied
_WATCHED = 25  # sweeps, over which a cell's speed is judged
_SLOW = 0.02  # of the mean squared jump of independent draws
_KEPT_OF_CELLS = 300  # sweeps whose cells are kept, which bounds the memory


class Run:
    """A sampler that has warmed up, and its draws by chain and sweep.

    `alike` lists the cells of each condition.
    """

    def __init__(self, sampler: Sampler, alike: list[Integers]) -> None:
        self._sampler, self._stride = sampler, 1
        self._coefficients: list[Floats] = []
        self._sds: list[Floats] = []
        self._cells: list[Floats] = []
        self._recent: list[Floats] = []
        self._slow = np.zeros(sampler.values.shape[1], bool)
        refits = np.cumsum(_WARM_UP).tolist()
        total = refits[-1] + _WARM_UP[1]
        for sweep in with_progress(range(1, total + 1), "Warming up the study's model", total):
            sampler.sweep(tuning=0.5 if sweep <= refits[-1] else 0.25)
            if sweep in refits:
                sampler.refit(alike)

    def extend_to(self, sweeps: int) -> None:
        """Sample until each chain has this many draws."""
        todo = range(len(self._sds), sweeps)
        for sweep in with_progress(todo, "Sampling the study's model", len(todo)):
            self._sampler.sweep(varied=sweep >= _LONG and sweep % 2 == 1, slow=self._slow)
            values = self._sampler.values.copy()
            self._watch(values)
            self._coefficients.append(self._sampler.coefficients.copy())
            self._sds.append(self._sampler.sds.copy())
            if sweep % self._stride == 0:
                self._cells.append(values)
            if len(self._cells) > _KEPT_OF_CELLS:
                self._cells, self._stride = self._cells[::2], 2 * self._stride

    def coefficients(self) -> Floats:
        """Return the draws of the fixed effects."""
        return np.stack(self._coefficients, axis=1)

    def sds(self) -> Floats:
        """Return the draws of the random effects' scales."""
        return np.stack(self._sds, axis=1)

    def cells(self) -> Floats:
        """Return evenly spaced draws of each cell's values."""
        return np.stack(self._cells, axis=1)

    def _watch(self, values: Floats) -> None:
        """Mark the cells in which some chain hardly moves, beside the spread of all chains.

        A mark stays, since moves that came and went with the state would bias the draws.
        """
        self._recent.append(values)
        if len(self._recent) == _WATCHED:
            recent, self._recent = np.array(self._recent), []
            jumps = (np.diff(recent, axis=0) ** 2).mean(axis=0).min(axis=0)
            self._slow |= (jumps < _SLOW * 2 * recent.var(axis=(0, 1))).any(axis=1)
