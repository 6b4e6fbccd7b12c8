"""Where an echo of a given path and bearing lies on the map, and the reverse."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Float64s

SIDES = {"both": (-1, 1), "left": (-1,), "right": (1,)}


def towards(compass_deg: ArrayLike) -> tuple[Float64s, Float64s]:
    """East and north parts of the unit vector."""
    angle = np.radians(compass_deg)
    return np.sin(angle), np.cos(angle)


@dataclass(frozen=True, kw_only=True)
class Pose:
    """The array and the source as a ping is sent, in metres east and north of the map's origin.

    An array that moves hears each echo from further along its path, and further round its turn.
    """

    axis_deg: float = 90.0
    east_m: float = 0.0
    north_m: float = 0.0
    source_east_m: float = 0.0
    source_north_m: float = 0.0
    east_mps: float = 0.0
    north_mps: float = 0.0
    source_east_mps: float = 0.0
    source_north_mps: float = 0.0
    turn_deg_per_s: float = 0.0
    sound_speed_mps: float = 1500.0

    @property
    def baseline_m(self) -> float:
        return float(np.hypot(self.source_east_m - self.east_m, self.source_north_m - self.north_m))

    @property
    def direct_m(self) -> float:
        """Half the path of the direct sound, which has to catch up with a moving array."""
        to_source_m = np.array(
            [self.source_east_m - self.east_m, self.source_north_m - self.north_m]
        )
        mach = np.array([self.east_mps, self.north_mps]) / self.sound_speed_mps
        closing_m, spare = to_source_m @ mach, max(1 - mach @ mach, 1e-9)
        return float((np.sqrt(closing_m**2 + spare * self.baseline_m**2) - closing_m) / spare / 2)

    def compass_deg(self, bearing_deg: ArrayLike, side: int, range_m: ArrayLike = 0.0) -> Float64s:
        """`side` is 1 on the right, looking along the axis, and -1 on the left."""
        true_deg = np.add(bearing_deg, self._aberration_deg(bearing_deg))
        return np.asarray((self._axis_deg(range_m) + side * (90 - true_deg)) % 360)

    def _aberration_deg(self, bearing_deg: ArrayLike) -> Float64s | float:
        """A wave from ahead crosses a moving line sooner, and so seems to come from further aft."""
        if not (self.east_mps or self.north_mps):
            return 0.0
        mach = (
            np.dot(towards(self.axis_deg), (self.east_mps, self.north_mps)) / self.sound_speed_mps
        )
        sine, cosine = towards(bearing_deg)
        # At end-fire, where this would have no bound, a beam is far wider than it.
        return np.asarray(np.degrees(mach * sine**2 * cosine / (cosine**2 + 0.01)))

    def _axis_deg(self, range_m: ArrayLike) -> Float64s | float:
        if not self.turn_deg_per_s:
            return self.axis_deg
        travel_s = 2 * np.asarray(range_m, float) / self.sound_speed_mps
        return self.axis_deg + travel_s * self.turn_deg_per_s

    def array_m(self, range_m: ArrayLike) -> tuple[Float64s | float, Float64s | float]:
        """Where the array is when an echo of this range arrives."""
        if not (self.east_mps or self.north_mps):
            return self.east_m, self.north_m
        travel_s = 2 * np.asarray(range_m, float) / self.sound_speed_mps
        return self.east_m + travel_s * self.east_mps, self.north_m + travel_s * self.north_mps

    def distance_m(self, range_m: ArrayLike, bearing_deg: ArrayLike, side: int) -> Float64s:
        """Distance from the array, for `range_m` of half the path; NaN before the direct sound."""
        east, north = towards(self.compass_deg(bearing_deg, side, range_m))
        east_m, north_m = self.array_m(range_m)
        east_m, north_m = self.source_east_m - east_m, self.source_north_m - north_m
        path_m, baseline_m = 2 * np.asarray(range_m, float), np.hypot(east_m, north_m)
        path_m = np.where(path_m > baseline_m, path_m, np.nan)
        to_source_m = east * east_m + north * north_m
        return np.asarray((path_m**2 - baseline_m**2) / (2 * (path_m - to_source_m)))

    def to_map(
        self, range_m: ArrayLike, bearing_deg: ArrayLike, side: int
    ) -> tuple[Float64s, Float64s]:
        distance_m = self.distance_m(range_m, bearing_deg, side)
        east, north = towards(self.compass_deg(bearing_deg, side, range_m))
        east_m, north_m = self.array_m(range_m)
        return east_m + distance_m * east, north_m + distance_m * north

    def to_polar(
        self, east_m: ArrayLike, north_m: ArrayLike
    ) -> tuple[Float64s, Float64s, Float64s]:
        """Range (half the path), bearing and side of map positions, which broadcast together."""
        outward = np.subtract(east_m, self.source_east_m) ** 2
        outward_m = np.sqrt(outward + np.subtract(north_m, self.source_north_m) ** 2)
        range_m = np.zeros(())
        for _ in range(2 if self.east_mps or self.north_mps else 1):
            array_east_m, array_north_m = self.array_m(range_m)
            east, north = np.subtract(east_m, array_east_m), np.subtract(north_m, array_north_m)
            range_m = (outward_m + np.sqrt(east**2 + north**2)) / 2
        axis_east, axis_north = towards(self._axis_deg(range_m))
        along = east * axis_east + north * axis_north
        right = east * axis_north - north * axis_east
        true_deg = np.degrees(np.arctan2(along, np.abs(right)))
        return range_m, true_deg - self._aberration_deg(true_deg), np.where(right < 0, -1.0, 1.0)


def rebin(
    amounts: NDArray[np.floating], edges: Float64s, new_edges: Float64s, axis: int
) -> Float64s:
    """Share the `amounts` in cells between rising `edges` among other cells, keeping the total."""
    amounts = np.moveaxis(amounts, axis, -1)
    totals = np.zeros((*amounts.shape[:-1], len(edges)))
    np.cumsum(amounts, axis=-1, dtype=float, out=totals[..., 1:])
    place = np.interp(new_edges, edges, np.arange(len(edges)))
    cell = np.minimum(place.astype(int), len(edges) - 2)
    reached = totals[..., cell] + (place - cell) * amounts[..., cell]
    return np.moveaxis(np.maximum(np.diff(reached), 0), -1, axis)
