"""What one ping's beams should show for a given map, and the adjoint of that.

Map cells go to cells of travel time and direction, weighted by area and by both propagation gains.
The modes and the compressed pulse then blur time, and the beam pattern blurs direction. A straight
array's two sides land in the same direction, so left and right need no special case.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammainc

from halocline.array_types import Complexes, Float32s, Float64s, Floats
from halocline.oawrs.beamforming.bands import Band
from halocline.oawrs.sea.grid import MapGrid
from halocline.oawrs.sea.paths import TwoWay
from halocline.oawrs.sea.propagation import COSINES
from halocline.oawrs.survey.hearing import HeardPing
from halocline.oawrs.survey.patterns import Patterns

_STEPS_A_ROW = 2
_ZONES = 4  # of range, each with its own mixture of the modes' angles


@dataclass(frozen=True, kw_only=True, eq=False)
class PingModel:
    """Each row is in units of its own mean over an even seabed, which keeps single precision."""

    heard: Float32s  # [row, beam]
    noise: Float32s
    looks: Float32s  # independent ones; 0 where nothing was heard
    range_m: Float64s  # half the path of each row
    to_polar: Any  # sparse [step * direction, cell]
    to_rows: Float32s  # [row, step]
    zones: tuple[tuple[slice, Float32s], ...]  # rows, and their pattern [direction, beam]

    def predict(self, strength: Float32s) -> Float32s:
        """The echo [row, beam] of a map [cell]."""
        rows = self.to_rows @ (self.to_polar @ strength).reshape(self.to_rows.shape[1], -1)
        return np.concatenate([rows[zone] @ pattern for zone, pattern in self.zones])

    def spread(self, values: Float32s) -> Float32s:
        """The adjoint of `predict`."""
        rows = np.concatenate([values[zone] @ pattern.T for zone, pattern in self.zones])
        return self.to_polar.T @ (self.to_rows.T @ rows).ravel()


def model_ping(ping: HeardPing, patterns: Patterns, paths: TwoWay, grid: MapGrid) -> PingModel:
    pose, row_edges_m = ping.pose, ping.row_edges_m
    edges_m = np.linspace(
        row_edges_m[0], row_edges_m[-1], _STEPS_A_ROW * (len(row_edges_m) - 1) + 1
    )
    centre = complex(pose.east_m, pose.north_m)

    def place(range_m: Floats) -> Complexes:
        nearest_m = np.maximum(range_m, pose.direct_m + 1e-6 * edges_m[-1])
        east_m, north_m = pose.to_map(nearest_m, patterns.direction_deg, -1)
        return (east_m + 1j * north_m).astype(np.complex64)

    # Steep modes arrive late, so an echo comes from nearer than its travel time says.
    lag_m, variance_m2 = paths.lag(place(edges_m[:, None]))
    corners = place(edges_m[:, None] - lag_m / 2)
    distance_m, places = np.abs(corners - centre), (corners[1:] + corners[:-1]) / 2
    area_m2 = np.diff(distance_m**2, axis=0).clip(0) * np.float32(np.pi / corners.shape[1])
    gain = area_m2 * paths.gain(places)
    unit = float(np.median(gain[gain > 0]))

    lag_m, variance_m2 = (
        (a[1:] + a[:-1]).mean(axis=1, dtype=float) / 2 for a in (lag_m, variance_m2)
    )
    to_rows = _late_arrivals(row_edges_m, edges_m, lag_m / 2, variance_m2 / 4)
    to_rows = to_rows @ _compressed_pulse(
        ping.band, 2 * np.diff(edges_m)[0] / ping.speed_mps, len(lag_m)
    )
    row_distance_m = distance_m[1::_STEPS_A_ROW].mean(axis=1)
    ends = np.rint(np.linspace(0, 1, _ZONES + 1) ** 1.3 * len(to_rows)).astype(int)
    zones = []
    for zone in map(slice, np.unique(ends)[:-1], np.unique(ends)[1:]):
        shares = paths.cosine_shares(float(row_distance_m[zone].mean()))
        zones.append((zone, patterns.mixed(dict(zip(COSINES, shares, strict=True)))))

    even = to_rows @ (gain / unit).sum(axis=1) * zones[-1][1].mean()
    even = np.maximum(even, 1e-9 * even.max())[:, None]
    scale = even * unit * ping.unit_echo
    known = np.isfinite(ping.intensity) & (ping.intensity > 0)
    return PingModel(
        heard=np.where(known, ping.intensity / scale, 1).astype(np.float32),
        noise=(ping.noise / scale).astype(np.float32),
        looks=(known * ping.looks * patterns.independence).astype(np.float32),
        range_m=(row_edges_m[1:] + row_edges_m[:-1]) / 2,
        to_polar=_sampling(grid, places, gain / np.float32(unit), folded=patterns.folded),
        to_rows=np.where(to_rows > 1e-9, to_rows / even, 0).astype(np.float32),
        zones=tuple(zones),
    )


def _sampling(grid: MapGrid, places: Complexes, gain: Floats, *, folded: bool) -> Any:
    """Linear interpolation of the map at each place [step, direction], times its gain."""
    if folded:
        half = np.arange(places.shape[1] // 2)
        pairs = np.c_[half, -1 - half]
        places, gain = places[:, pairs], gain[:, pairs]
    # SciPy does not check the cells' numbers, so none may lie off the map.
    north, east = map(np.clip, grid.indices(places), (0, 0), np.subtract(grid.shape, 1.01).tolist())
    row, column = north.astype(np.int32), east.astype(np.int32)
    up, right, width = north - np.floor(north), east - np.floor(east), grid.shape[1]
    cells = (row * width + column)[..., None] + np.array([0, 1, width, width + 1], np.int32)
    corners = [(1 - up) * (1 - right), (1 - up) * right, up * (1 - right), up * right]
    weights = np.stack([corner * gain for corner in corners], axis=-1, dtype=np.float32)
    starts = np.arange(0, weights.size + 1, 8 if folded else 4, dtype=np.int32)
    shape = len(starts) - 1, grid.shape[0] * width
    return csr_array((weights.ravel(), cells.ravel(), starts), shape=shape)


def _late_arrivals(
    row_edges_m: Float64s, edges_m: Float64s, mean_m: Float64s, variance_m2: Float64s
) -> Float64s:
    """[row, step]: a gamma law with the modes' mean and variance, about each step's own time."""
    least_m = np.diff(edges_m)[0] / 20
    deviation_m = np.sqrt(variance_m2 + least_m**2)
    mean_m = np.maximum(mean_m, deviation_m / 2)
    since_first_m = row_edges_m[:, None] - (edges_m[1:] + edges_m[:-1]) / 2 + mean_m
    reached = gammainc((mean_m / deviation_m) ** 2, since_first_m.clip(0) * mean_m / deviation_m**2)
    return np.diff(reached, axis=0)


def _compressed_pulse(band: Band, step_s: float, steps: int) -> Float64s:
    """[step, step]: the share of an echo's energy that the matched filter puts at each time."""
    _, power = band.power_response()
    envelope = np.abs(np.fft.rfft(power, 8 * len(power))) ** 2
    envelope[0] /= 2  # the other half belongs to the earlier side
    offset = np.arange(len(envelope)) / (8 * band.occupied_hz * step_s)
    near, past = offset.astype(int), offset % 1
    shares = np.bincount(
        np.r_[near, near + 1], np.r_[envelope * (1 - past), envelope * past], steps
    )
    shares[0] *= 2
    index = np.arange(steps)
    return shares[np.abs(index[:, None] - index)] / (2 * envelope.sum())
