"""The latest stretch of a stream's trace and bit scores."""

import math

import numpy as np

from halocline.array_types import Float64s
from halocline.optics.link.runs import Modem

KEPT_FRAMES = 1 << 16


class Series:
    """Each change makes new arrays, so that snapshots keep the ones that they were given."""

    def __init__(self, modem: Modem) -> None:
        self.values, self.start = np.zeros((2, 0), np.float32), 0
        self.rate = modem.rate or 1.0
        self._modem = modem

    @property
    def stop(self) -> int:
        return self.start + int(self.values.shape[1])

    def record(self, start: int, trace: Float64s) -> None:
        """Replace both from a frame on."""
        kept = self.values[:, : max(start - self.start, 0)]
        if not self.start <= start <= self.stop:
            kept, self.start = kept[:, :0], start
        lead = min(kept.shape[1], math.ceil(self._modem.longest_chips * self.rate))
        trace = np.append(kept[0, kept.shape[1] - lead :], trace)
        fresh = [trace, self._modem.bit_scores(trace, self.rate)]
        values = np.hstack([kept[:, : kept.shape[1] - lead], fresh], dtype=np.float32)
        self.values = values[:, -KEPT_FRAMES:]
        self.start += values.shape[1] - self.values.shape[1]
