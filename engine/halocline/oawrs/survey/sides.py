"""Where a run of pings can tell left from right: where a place's mirror image moves as it turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import binary_dilation, zoom

from halocline.array_types import Complexes, Float32s, Floats, Mask
from halocline.oawrs.sea.grid import MapGrid
from halocline.oawrs.survey.hearing import HeardPing
from halocline.oawrs.survey.patches import Patch

_COARSENESS = 3
_LEAST_BEAMS, _LEAST_CELLS = 3, 6  # that a mirror image must move, to be told from the real thing


@dataclass(frozen=True, kw_only=True, eq=False)
class Mirrors:
    grid: MapGrid
    places: Complexes  # [north, east]: each cell's mean mirror image, over the pings that hear it
    travel_m: Floats  # the extent of those images

    @classmethod
    def of(cls, pings: Sequence[HeardPing], grid: MapGrid) -> Self:
        shape = tuple(size // _COARSENESS + 2 for size in grid.shape)
        north_m, east_m = (
            np.linspace(axis[0], axis[-1], size)
            for axis, size in zip((grid.north_m, grid.east_m), shape, strict=True)
        )
        count, total, squares = np.zeros(shape), np.zeros(shape, complex), np.zeros(shape)
        for ping in pings:
            range_m, bearing_deg, side = ping.pose.to_polar(east_m, north_m[:, None])
            east, north = ping.pose.to_map(
                range_m, np.where(side > 0, bearing_deg, 180 - bearing_deg), -1
            )
            rows = np.searchsorted(ping.row_edges_m, range_m)
            heard = np.pad(np.isfinite(ping.intensity[:, 0]), 1)[rows] + 1e-9
            mirror = np.nan_to_num(east + 1j * north)
            count, total = count + heard, total + heard * mirror
            squares += heard * np.abs(mirror) ** 2
        places, travel_m = (
            zoom(values, np.divide(grid.shape, shape), order=1, mode="nearest")
            for values in (
                total / count,
                2 * np.sqrt(squares / count - np.abs(total / count) ** 2 + 1),
            )
        )
        return cls(grid=grid, places=places, travel_m=travel_m)

    def unknown(self, beam_m: Floats, patches: Sequence[Patch]) -> Mask:
        """The cells whose images move little beside a beam, or beside the patch they hold."""
        unknown = self.travel_m < np.maximum(_LEAST_BEAMS * beam_m, _LEAST_CELLS * self.grid.cell_m)
        wide = np.zeros_like(unknown)
        for patch in patches:
            radius_m = self.grid.cell_m * np.sqrt(len(patch.core[0]) / np.pi)
            wide[patch.cells] |= np.median(self.travel_m[patch.core]) < radius_m
        return unknown | binary_dilation(wide | self._mirrored(wide), iterations=2)

    def evened(self, strength: Float32s, unknown: Mask) -> Float32s:
        """Share each echo between its two places. The prior alone would pick one by chance."""
        mean = (strength + self.grid.sample(strength, self.places)) / 2
        return np.where(unknown & self._mirrored(unknown), mean, strength)

    def _mirrored(self, cells: Mask) -> Mask:
        return self.grid.sample(cells.astype(np.float32), self.places) > 0.5
