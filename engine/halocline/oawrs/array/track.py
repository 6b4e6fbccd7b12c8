"""Where the array and the source were, and how the array lay, as time went by."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s


@dataclass(frozen=True, kw_only=True, eq=False)
class TowTrack:
    """Places are in metres east and north of the map's origin."""

    time_s: Float64s  # from the recording's start; NaN if its pings have no times
    east_m: Float64s  # of the array's centre
    north_m: Float64s
    axis_deg: Float64s
    source_east_m: Float64s
    source_north_m: Float64s

    def axis_at_deg(self, time_s: ArrayLike) -> Float64s:
        """NaN where the log has no fix."""
        known, unwrapped_deg = np.isfinite(self.axis_deg), self.axis_deg.copy()
        unwrapped_deg[known] = np.unwrap(self.axis_deg[known], period=360)
        return np.asarray(np.interp(np.asarray(time_s, float), self.time_s, unwrapped_deg) % 360)
