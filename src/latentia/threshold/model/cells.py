"""The likelihood of every person in every condition, as the population model takes it."""

from collections.abc import Sequence

import numpy as np

from latentia.arrays import Floats, Mask
from latentia.inference.parallel import cores, shared_threads
from latentia.inference.population.likelihoods import Quadratic
from latentia.threshold.model.density import Model
from latentia.threshold.model.gradient import fill_cells
from latentia.threshold.model.likelihood import workspace

_NO_GRADIENTS = np.empty((0, 0, 0))
_ROWS_WORTH_A_THREAD = 4000


class CellLikelihoods:
    """Models that share one parametrisation. A large study's cells are shared among the cores."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models, self._form = models, models[0].scale.form
        self._data = np.concatenate([model.rows.ravel() for model in models])
        self._bounds = np.cumsum([0, *(model.rows.size for model in models)])
        self._falling = np.array([model.falling for model in models])
        rows = [model.rows.shape[1] for model in models]
        wanted = sum(rows) // _ROWS_WORTH_A_THREAD
        parts = np.array_split(np.arange(len(models)), min(wanted, cores()) if wanted > 1 else 1)
        self._parts = [(cells, workspace(max(rows)), workspace(max(rows))) for cells in parts]

    def log_likelihoods(
        self, values: Floats, gradients: Floats | None = None, among: Mask | None = None
    ) -> Floats:
        """See `Likelihood`."""
        totals, slopes = (
            np.zeros(values.shape[:2]),
            _NO_GRADIENTS if gradients is None else gradients,
        )

        def fill(part: int) -> None:
            data = self._data, self._bounds, self._falling
            cells, work, by = self._parts[part]
            cells = cells if among is None else cells[among[cells]]
            fill_cells(self._form, values, *data, cells, work, by, totals, slopes)

        others = [shared_threads().submit(fill, part) for part in range(1, len(self._parts))]
        fill(0)
        for other in others:
            other.result()
        return totals

    def approximation(self) -> tuple[Floats, Quadratic]:
        """Return each cell's own mode, and the slope and information there."""
        modes = np.array([model.mode(iterations=8).values for model in self._models])
        found = [model.slopes(mode) for model, mode in zip(self._models, modes, strict=True)]
        _, gradients, information = map(np.array, zip(*found, strict=True))
        return modes, Quadratic.about(modes, gradients, information)
