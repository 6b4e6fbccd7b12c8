"""Square cells on the map. A place is a complex number: metres east + j metres north."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from halocline.array_types import Complex128s, Complexes, Float64s, Floats


@dataclass(frozen=True, kw_only=True)
class MapGrid:
    first: complex  # the centre of the south-western cell
    cell_m: float
    shape: tuple[int, int]  # north, east

    @classmethod
    def around(cls, places: Complexes, reach_m: float, cell_m: float) -> Self:
        low, high = (
            np.rint((end([places.imag, places.real], axis=1) + sign * reach_m) / cell_m) + sign
            for end, sign in ((np.min, -1), (np.max, 1))
        )
        rows, columns = (high - low + 1).astype(int).tolist()
        return cls(first=complex(low[1], low[0]) * cell_m, cell_m=cell_m, shape=(rows, columns))

    @property
    def east_m(self) -> Float64s:
        return self.first.real + self.cell_m * np.arange(self.shape[1])

    @property
    def north_m(self) -> Float64s:
        return self.first.imag + self.cell_m * np.arange(self.shape[0])

    @cached_property
    def places(self) -> Complex128s:
        return self.east_m + 1j * self.north_m[:, None]

    def indices(self, places: Complexes) -> tuple[Floats, Floats]:
        """The fractional row and column of each place."""
        steps = (places - self.first) / self.cell_m
        return steps.imag, steps.real

    def sample(self, values: Floats, places: Complexes) -> Floats:
        """Linear interpolation. Places outside take the nearest edge's value."""
        from scipy.ndimage import map_coordinates

        return map_coordinates(values, self.indices(places), order=1, mode="nearest")
