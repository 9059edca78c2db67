"""The slider as a device: how far it travels, and how finely it is recorded."""

from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats

_FINEST = 1e-4  # a finer slider is treated as having steps of this size


class Slider(NamedTuple):
    """The ends of a slider's travel, and its smallest step (0 if it is continuous)."""

    low: float = 0.0
    high: float = 1.0
    step: float = 0.0

    @classmethod
    def seen_in(cls, estimates: Floats) -> Slider:
        """Infer the slider from the estimates that it recorded."""
        places = np.unique(estimates[~np.isnan(estimates)].round(9))
        step = float(np.diff(places).min()) if len(places) > 1 else 0.0
        # A handful of positions cannot show that the slider has nothing between them.
        step = step if len(places) > 4 else min(step, 0.01)
        return cls(float(places[0]), float(places[-1]), max(step, _FINEST))

    def shown(self, positions: Floats) -> Floats:
        """Return positions as the slider would record them."""
        if self.step:
            positions = (self.low + self.step * np.rint((positions - self.low) / self.step)).round(
                12
            )
        return positions.clip(self.low, self.high)
