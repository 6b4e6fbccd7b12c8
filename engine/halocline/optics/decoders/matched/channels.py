"""The channels in which a source may show: sharp cells, coarse cells and refocused blurs.

Positions and sizes here are in cells, the pixels of the binned views.
"""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s, Float64s

CELLS_PER_VIEW = 8_000
CELLS_IN_ALL = 72_000
COARSE = 4  # cells across a coarse cell
SURROUND_CELLS = 1.2  # Subtracting this blur leaves a spot, and takes out caustics and flicker.


@dataclass(frozen=True)
class Blob:
    """A Gaussian patch of light, seen from every view."""

    x: float
    y: float
    disparity: float
    sigma: float


@dataclass(frozen=True)
class _Layer:
    """The views refocused at one disparity and blurred by one width, sampled at `xs` and `ys`."""

    disparity: float
    sigma: float
    xs: Float64s
    ys: Float64s
    across: Float32s  # [col and coarse x, xs]
    down: Float32s  # [ys, row and coarse y]
    channels: slice


def binning_factor(height_px: int, width_px: int, views: int) -> int:
    cells = min(CELLS_PER_VIEW, CELLS_IN_ALL / views)
    return min(math.ceil(math.sqrt(height_px * width_px / cells)), height_px, width_px)


class Channels:
    """Lays one binned frame out as a vector. White noise is equally strong in every channel."""

    def __init__(
        self,
        row_offsets: Float64s,
        col_offsets: Float64s,
        size: tuple[int, int],
        disparities: tuple[float, float],
    ) -> None:
        self.row_offsets, self.col_offsets = row_offsets, col_offsets  # grid steps from the centre
        self.grid, self.size = (len(row_offsets), len(col_offsets)), size
        self.steps = (col_offsets + 1j * row_offsets[:, None]).ravel()  # the same, for each view
        self.disparities = disparities
        self.coarse_size = (-(-size[0] // COARSE), -(-size[1] // COARSE))
        self.sharp = slice(0, math.prod(self.grid + size))
        self.coarse = slice(
            self.sharp.stop, self.sharp.stop + math.prod(self.grid + self.coarse_size)
        )
        self.blurred = slice(self.coarse.start, None)  # coarse and refocused
        sigmas = [COARSE * 2.0**n for n in range(3) if n == 0 or 2**n <= min(size) / 16]
        self._layers: list[_Layer] = []
        self.blurs: list[slice] = []  # the refocused channels of each width
        self.count = self.coarse.stop
        for sigma in sigmas:
            first = self.count
            for disparity in _spaced(*disparities, _spacing(sigma)):
                self._add_layer(float(disparity), sigma)
            self.blurs.append(slice(first, self.count))
        self._pool_y, self._pool_x = (
            (np.arange(n) // COARSE == np.arange(m)[:, None]).astype(np.float32) / math.sqrt(COARSE)
            for n, m in zip(size, self.coarse_size, strict=True)
        )

    def fill(self, views: Float32s, out: Float32s) -> None:
        """Write the channels of binned views [row, col, y, x] into `out`."""
        sharp = self.sharp_views(out)
        for at in np.ndindex(self.grid):
            np.subtract(views[at], cv2.GaussianBlur(views[at], (7, 7), SURROUND_CELLS), sharp[at])
        self.coarse_views(out)[:] = self._pool_y @ views @ self._pool_x.T
        self.refocus(out)

    def weights_like(self, picture: Float32s) -> Float32s:
        """Weights on the sharp and coarse channels that act much as `picture` does on the views."""
        coarse = self._pool_y @ picture @ self._pool_x.T
        return np.append(picture - self._pool_y.T @ coarse @ self._pool_x, coarse)

    def refocus(self, vector: Float32s) -> None:
        """Bring the refocused channels into line with the coarse ones."""
        mosaic = self.mosaic(vector)
        for layer in self._layers:
            vector[layer.channels] = (layer.down @ mosaic @ layer.across).ravel()

    def sharp_views(self, vectors: NDArray[Any]) -> NDArray[Any]:
        return vectors[..., self.sharp].reshape(vectors.shape[:-1] + self.grid + self.size)

    def coarse_views(self, vectors: NDArray[Any]) -> NDArray[Any]:
        return vectors[..., self.coarse].reshape(vectors.shape[:-1] + self.grid + self.coarse_size)

    def mosaic(self, vector: Float32s) -> Float32s:
        """The coarse views as one picture, on which refocusing is two matrix products."""
        return (
            self.coarse_views(vector).swapaxes(1, 2).reshape(self.grid[0] * self.coarse_size[0], -1)
        )

    def brightest_blob(self, vector: Float32s) -> Blob:
        layer = max(self._layers, key=lambda layer: vector[layer.channels].max())
        y, x = divmod(int(vector[layer.channels].argmax()), len(layer.xs))
        return Blob(layer.xs[x], layer.ys[y], layer.disparity, layer.sigma)

    def profiles(
        self, xs: Float64s, ys: Float64s, disparity: float, sigma: float, cell: int = COARSE
    ) -> tuple[Float32s, Float32s]:
        """Unit-norm blobs at each of `ys` and `xs`, as [ys, row, y] and [xs, col, x]."""
        height, width = self.coarse_size if cell == COARSE else self.size
        return (
            _profiles(ys[:, None] - disparity * self.row_offsets, sigma, height, cell),
            _profiles(xs[:, None] - disparity * self.col_offsets, sigma, width, cell),
        )

    def template(self, blob: Blob, cell: int = COARSE) -> Float32s:
        """A blob as the views [row, col, y, x] see it, with unit norm."""
        centre = np.array([blob.x]), np.array([blob.y])
        down, across = self.profiles(*centre, blob.disparity, blob.sigma, cell)
        return down[0, :, None, :, None] * across[0, None, :, None, :]

    def _add_layer(self, disparity: float, sigma: float) -> None:
        ys, xs = (_spaced(0, n - 1, _spacing(sigma)) for n in self.size)
        down, across = self.profiles(xs, ys, disparity, sigma)
        channels = slice(self.count, self.count + len(xs) * len(ys))
        self.count = channels.stop
        across, down = across.reshape(len(xs), -1).T.copy(), down.reshape(len(ys), -1)
        self._layers.append(_Layer(disparity, sigma, xs, ys, across, down, channels))


class History:
    """The channels of the latest frames, in one block of fixed size."""

    KEPT = 512
    _SPARE = 128

    def __init__(self, channels: int) -> None:
        self._rows = np.empty((self.KEPT + self._SPARE, channels), np.float32)
        self._first = 0
        self.stop = 0

    @property
    def start(self) -> int:
        return max(0, self.stop - self.KEPT)

    def append(self) -> Float32s:
        """Return the next frame's row, to be filled."""
        if self.stop - self._first == len(self._rows):
            for at in range(0, self.KEPT, self._SPARE):  # In pieces, so that NumPy makes no copy.
                self._rows[at : at + self._SPARE] = self._rows[at + self._SPARE :][: self._SPARE]
            self._first += self._SPARE
        self.stop += 1
        return self._rows[self.stop - 1 - self._first]

    def rows(self, start: int, stop: int) -> Float32s:
        return self._rows[start - self._first : stop - self._first]


def _spacing(sigma: float) -> float:
    """Wide halos are the faint ones, and few, so they are sampled more closely for their width."""
    return max(COARSE, 0.7 * sigma)


def _spaced(low: float, high: float, step: float) -> Float64s:
    return np.linspace(low, high, math.ceil((high - low) / step) + 1, dtype=np.float64)


def _profiles(centres: Float64s, sigma: float, length: int, cell: int) -> Float32s:
    distance = (cell * np.arange(length) + (cell - 1) / 2 - centres[..., None]) / sigma
    profiles = np.exp(-0.5 * distance**2) * (abs(distance) < 5)
    norms = np.sqrt(np.sum(profiles**2, axis=(1, 2), keepdims=True))
    return (profiles / np.maximum(norms, 1e-9)).astype(np.float32)
