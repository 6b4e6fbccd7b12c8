"""The levels that one or more images share."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline_app.shell.value import Value

Levels = tuple[float, float]
_SAMPLED_CELLS = 60_000
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class ColourScale:
    """Levels follow the images until the user sets them."""

    def __init__(self, percentiles: tuple[float, float] = (5, 99.9), least_span: float = 0) -> None:
        self.levels: Value[Levels] = Value((0.0, 1.0))
        self.automatic = True
        self._percentiles, self._least_span = percentiles, least_span
        self._wanted: dict[int, Levels] = {}

    def propose(self, pane: object, levels: Levels | None) -> None:
        """Record the levels that suit one pane's image. The scale spans those of all its panes."""
        if levels is None:
            self._wanted.pop(id(pane), None)
        else:
            self._wanted[id(pane)] = levels
        if self.automatic:
            self.set_automatic()

    def robust_levels(self, values: NDArray[Any]) -> Levels | None:
        rows, columns = values.shape
        # Golden-ratio steps spread the sample evenly without locking on to a periodic pattern.
        steps = np.arange(min(_SAMPLED_CELLS, values.size))
        across = (steps * _GOLDEN_RATIO % 1 * columns).astype(np.intp)
        sample = values if values.size == len(steps) else values[steps * rows // len(steps), across]
        sample = sample[np.isfinite(sample)].astype(float)
        if sample.size == 0:
            return None
        low, high = np.percentile(sample, self._percentiles)
        return float(low), float(high if high > low else sample.max())

    def set_automatic(self) -> None:
        self.automatic = True
        if self._wanted:
            lows, highs = zip(*self._wanted.values(), strict=True)
            low, high = min(lows), max(*highs, min(lows) + self._least_span)
            self.levels.set((low, high if high > low else low + max(1.0, abs(low) * 1e-3)))

    def set_manual(self, low: float, high: float) -> None:
        if high > low:
            self.automatic = False
            self.levels.set((float(low), float(high)))
