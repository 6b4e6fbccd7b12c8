"""An array's beam pattern for sound that arrives at an angle to the level, as steep modes do."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from halocline.array_types import Float32s
from halocline.oawrs.survey.hearing import HeardPing


class Patterns:
    """Directions are bearings over the whole circle. A straight array's fold onto one side."""

    def __init__(self, ping: HeardPing, least_directions: int) -> None:
        response, beams_deg = ping.response, ping.bearing_deg
        half = max(least_directions // 2, round(2 * np.pi * response.wavelengths_long))
        self.direction_deg = (np.arange(2 * half) + 0.5) * 180 / half - 90
        self.folded = response.is_line
        from_deg = self.direction_deg[: half if self.folded else None]
        self._sloping = cache(lambda cosine: response.matrix(beams_deg, from_deg, cosine).T)
        # Beams that overlap share their speckle, so each counts for less than one.
        self.independence = 1 / response.matrix(beams_deg, beams_deg).sum(axis=0)
        self.tells_sides = bool(
            np.median(np.diag(response.matrix(beams_deg, 180 - beams_deg))) < 0.5
        )

    def mixed(self, shares: Mapping[float, float]) -> Float32s:
        """[direction, beam], for arrivals whose power is shared among these cosines."""
        used = {cosine: share for cosine, share in shares.items() if share > 1e-4}
        return np.sum([np.float32(s) * self._sloping(c) for c, s in used.items()], axis=0)
