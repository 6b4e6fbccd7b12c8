"""How far away to focus echoes, and over which ranges one focus will do."""

import math
from collections.abc import Iterator

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.maps.geometry import Pose

_ZONE_PHASE_RAD = np.pi / 8  # change of wavefront curvature, at the array's ends, within one focus


def zone_keys(range_m: Float64s, pose: Pose, length_m: float, wavelength_m: float) -> Float64s:
    """A number for each range, which stays the same for as long as one focus will do."""
    nearest_m = np.maximum(range_m - pose.baseline_m / 2, length_m / 4)
    phase_rad = np.pi * (length_m / 2) ** 2 / (wavelength_m * nearest_m)
    return np.where(2 * range_m > pose.baseline_m, np.floor(phase_rad / _ZONE_PHASE_RAD), -1.0)


def runs(keys: Float64s, longest: int) -> Iterator[slice]:
    """Stretches of equal keys, none longer than `longest`."""
    starts = [0, *(np.flatnonzero(np.diff(keys)) + 1).tolist()]
    for start, stop in zip(starts, [*starts[1:], len(keys)], strict=True):
        step = math.ceil((stop - start) / math.ceil((stop - start) / longest))
        yield from (slice(low, min(low + step, stop)) for low in range(start, stop, step))


def echo_distance_m(pose: Pose, range_m: Float64s, sines: Float64s, length_m: float) -> Float64s:
    """One focus for each of a line's bearings, halfway in curvature between its two sides."""
    bearing_deg = np.degrees(np.arcsin(np.clip(sines, -1, 1)))
    return mean_distance_m(pose, range_m, bearing_deg, length_m, sides=(-1, 1))


def mean_distance_m(
    pose: Pose, range_m: Float64s, bearing_deg: Float64s, length_m: float, sides: tuple[int, ...]
) -> Float64s:
    """For each bearing, halfway in curvature between the ends of these ranges, on these sides."""
    distances_m = [pose.distance_m(range_m[[0, -1], None], bearing_deg, side) for side in sides]
    nearness = np.nan_to_num(1 / np.maximum(distances_m, length_m / 4)).mean(axis=(0, 1))
    return np.asarray(1 / np.maximum(nearness, 1e-30))
