"""Where an image's cells lie on the map, whether its bearings cover one side or the full circle."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s
from halocline.oawrs.beamforming.beams import Beams
from halocline.oawrs.maps.geometry import SIDES, Pose


@dataclass(frozen=True, kw_only=True)
class Placing:
    pose: Pose
    side: str = "both"  # to show
    circle_from_deg: float | None = None  # where the bearings begin, if they cover 360 degrees

    @classmethod
    def of(cls, beams: Beams, side: str = "both", pose: Pose | None = None) -> Self:
        """By default, as seen from the first ping."""
        first_deg = float(beams.bearing_edges_deg[0]) if beams.full_circle else None
        return cls(pose=pose or beams.frames[0].pose, side=side, circle_from_deg=first_deg)

    @property
    def signs(self) -> tuple[int, ...]:
        """One for each place that a bearing may mean, as the `side` that `Pose` takes."""
        return SIDES[self.side] if self.circle_from_deg is None else (-1,)

    def to_map(self, range_m: ArrayLike, bearing_deg: ArrayLike) -> list[tuple[Float64s, Float64s]]:
        return [self.pose.to_map(range_m, bearing_deg, sign) for sign in self.signs]

    def compass_deg(self, bearing_deg: ArrayLike, range_m: ArrayLike = 0.0) -> list[Float64s]:
        return [self.pose.compass_deg(bearing_deg, sign, range_m) for sign in self.signs]

    def to_polar(
        self, east_m: ArrayLike, north_m: ArrayLike
    ) -> tuple[Float64s, Float64s, Float64s]:
        """Range (half the path), the image's bearing, and the side: 1 on the right."""
        range_m, bearing_deg, sides = self.pose.to_polar(east_m, north_m)
        if self.circle_from_deg is not None:
            bearing_deg = self.wrapped(np.where(sides < 0, bearing_deg, 180 - bearing_deg))
        return range_m, bearing_deg, sides

    def wrapped(self, bearing_deg: ArrayLike) -> Float64s:
        """The same directions, within the image's bearings."""
        if self.circle_from_deg is None:
            return np.asarray(bearing_deg, float)
        return (np.subtract(bearing_deg, self.circle_from_deg)) % 360 + self.circle_from_deg
