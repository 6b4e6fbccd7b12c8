"""Fit an image to the screen so that zooming out never hides a one-cell line or target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Indices
from halocline.cells import cell_edges
from halocline.errors import InputError


@dataclass(frozen=True, eq=False)
class Sheet:
    values: NDArray[Any]  # [y, x], or uint8 [y, x, RGB or RGBA]
    x: NDArray[np.float64]  # centres of the cells, rising; they need not be evenly spaced
    y: NDArray[np.float64]

    @classmethod
    def of(cls, values: NDArray[Any], x: Any = None, y: Any = None) -> Self:
        """Axes may rise or fall; without them, cells are numbered from 0."""
        x = np.arange(values.shape[1], dtype=float) if x is None else np.asarray(x, float)
        y = np.arange(values.shape[0], dtype=float) if y is None else np.asarray(y, float)
        if values.shape[:2] != (len(y), len(x)) or values.size == 0:
            raise InputError(f"An image of {values.shape} does not fit {len(y)} x {len(x)} axes.")
        if x[0] > x[-1]:
            values, x = values[:, ::-1], x[::-1]
        if y[0] > y[-1]:
            values, y = values[::-1], y[::-1]
        return cls(values, x, y)

    @cached_property
    def x_edges(self) -> NDArray[np.float64]:
        return cell_edges(self.x)

    @cached_property
    def y_edges(self) -> NDArray[np.float64]:
        return cell_edges(self.y)

    def at(self, x: float, y: float) -> Any:
        """The value of the cell that holds a point, or None outside the image."""
        column = np.searchsorted(self.x_edges, x, "right") - 1
        row = np.searchsorted(self.y_edges, y, "right") - 1
        inside = 0 <= row < len(self.y) and 0 <= column < len(self.x)
        return self.values[row, column] if inside else None

    def under_pixels(
        self, x_edges: NDArray[np.float64], y_edges: NDArray[np.float64], *, peak: bool
    ) -> tuple[NDArray[Any], Indices, Indices]:
        """The peak of the cells under each screen pixel, whose edges are given.

        Pixels that share a cell are worked out once: the full image is `values[rows][:, columns]`.
        """
        first_x, last_x, columns = _covered(self.x, self.x_edges, x_edges, peak)
        first_y, last_y, rows = _covered(self.y, self.y_edges, y_edges, peak)
        left = first_x.min()
        values = _peaks(self.values[:, left : last_x.max() + 1], first_y, last_y, axis=0)
        return _peaks(values, first_x - left, last_x - left, axis=1), rows, columns


def _covered(
    centres: NDArray[np.float64],
    edges: NDArray[np.float64],
    pixels: NDArray[np.float64],
    peak: bool,
) -> tuple[Indices, Indices, Indices]:
    """Distinct runs of cells, first to last, and which run each pixel shows."""
    low, high = np.minimum(pixels[:-1], pixels[1:]), np.maximum(pixels[:-1], pixels[1:])
    first = last = np.clip(np.searchsorted(edges, (low + high) / 2) - 1, 0, len(centres) - 1)
    if peak:  # each cell belongs to the one pixel that holds its centre
        start, stop = np.searchsorted(centres, low), np.searchsorted(centres, high)
        first, last = np.where(stop > start, start, first), np.where(stop > start, stop - 1, last)
    fresh = np.concatenate([[True], (first[1:] != first[:-1]) | (last[1:] != last[:-1])])
    return first[fresh], last[fresh], np.cumsum(fresh) - 1


def _peaks(values: NDArray[Any], first: Indices, last: Indices, axis: int) -> NDArray[Any]:
    def pick(indices: Indices) -> NDArray[Any]:
        return values[indices] if axis == 0 else values[:, indices]

    peaks = pick(first)
    for step in range(1, int((last - first).max()) + 1):
        np.fmax(peaks, pick(np.minimum(first + step, last)), out=peaks)
    return peaks
