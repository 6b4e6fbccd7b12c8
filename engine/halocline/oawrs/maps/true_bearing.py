"""A bearing-time record turned to north, so that a ship keeps its place while the array turns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float32s, Float64s, Floats
from halocline.oawrs.array.track import TowTrack
from halocline.oawrs.beamforming.beams import Beams
from halocline.oawrs.maps.geometry import SIDES
from halocline.oawrs.maps.placing import Placing

_MOST_COLUMNS = 2880


@dataclass(frozen=True, kw_only=True, eq=False)
class TrueBearings:
    beams: Beams
    placing: Placing
    axis_deg: Float64s  # at each row; NaN where the log has no fix

    @classmethod
    def of(cls, beams: Beams, track: TowTrack | None, side: str = "both") -> Self:
        axis_deg = np.full(len(beams.rows), beams.frames[0].pose.axis_deg)
        if track is not None and np.isfinite(track.time_s).all():
            # The first pose also holds any angle between the array's line and its stated axis.
            axis_deg += (
                track.axis_at_deg(beams.rows) - track.axis_deg[np.isfinite(track.axis_deg)][0]
            )
        return cls(beams=beams, placing=Placing.of(beams, side), axis_deg=axis_deg)

    @property
    def azimuth_deg(self) -> Float64s:
        """The columns of a turned image."""
        count = min(round(360 / float(np.diff(self.beams.bearing_deg[:2])[0])), _MOST_COLUMNS)
        return (np.arange(count) + 0.5) * 360 / count

    def to_true(self, bearing_deg: ArrayLike, time_s: ArrayLike) -> list[Float64s]:
        """One for each side that the bearings may lie on."""
        from_axis_deg = 90 - np.asarray(bearing_deg)
        return [(self._axis_at(time_s) + sign * from_axis_deg) % 360 for sign in self.placing.signs]

    def to_bearing(self, azimuth_deg: ArrayLike, time_s: ArrayLike) -> Float64s:
        """NaN on a side that is not shown."""
        right_deg = (np.asarray(azimuth_deg, float) - self._axis_at(time_s) + 180) % 360 - 180
        if self.beams.full_circle:
            return self.placing.wrapped(90 + right_deg)
        shown = np.isin(np.where(right_deg < 0, -1, 1), SIDES[self.placing.side])
        return np.where(shown, 90 - np.abs(right_deg), np.nan)

    def turned(self, image: Floats) -> Float32s:
        """[row, bearing] as [row, `azimuth_deg`], by the nearest cell."""
        edges_deg, out = self.beams.bearing_edges_deg, []
        for values, time_s in zip(image, self.beams.rows, strict=True):
            after = np.searchsorted(edges_deg, self.to_bearing(self.azimuth_deg, time_s), "right")
            out.append(np.r_[np.nan, values, np.nan][after].astype(np.float32))
        return np.array(out)

    def _axis_at(self, time_s: ArrayLike) -> Float64s:
        row = np.searchsorted(self.beams.row_edges[1:-1], np.asarray(time_s, float))
        return np.asarray(self.axis_deg[row])
