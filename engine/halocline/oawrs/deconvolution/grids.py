"""Between the user's bearings and the phase grid."""

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.oawrs.deconvolution.pattern import phase_cells, positive

_LARGEST_SINE = 25.0  # a whole period of phase reaches far beyond end-fire at close spacings
_FLOOR_QUANTILE = 0.25
_WRAPPED_NODES = 6  # beyond these, a spline no longer feels its ends


def even_sines(cells: int) -> Float64s:
    """The default grid of u = sin(bearing)."""
    return -1 + 2 * np.arange(cells) / cells


def checked_sines(sin_bearing: ArrayLike | None, cells: int | None) -> Float64s:
    if sin_bearing is None:
        if cells is None or cells < 2 or cells != int(cells):
            raise InputError(f"Give sin_bearing, or a whole number of cells above 1, not {cells}.")
        return even_sines(int(cells))
    sines = np.asarray(sin_bearing, dtype=float)
    if sines.ndim != 1 or len(sines) < 2 or cells not in (None, len(sines)):
        raise InputError("The bearings must be a list with one value for each cell of the image.")
    if np.abs(sines).max() > _LARGEST_SINE:
        raise InputError("sin_bearing takes the sines of the bearings, not degrees.")
    steps = np.diff(sines)
    if not np.isfinite(sines).all() or not ((steps > 0).all() or (steps < 0).all()):
        raise InputError(
            "The bearings must rise or fall steadily between -90° and 90°. A line array cannot "
            "tell its two sides apart: give one of them."
        )
    return sines


class BearingGrid:
    """Maps rows on `sines` to one period of element phase and back. Positions are in its cells."""

    def __init__(self, sines: Float64s, elements: int, spacing_wavelengths: float) -> None:
        self.cells, self.spacing_wavelengths = phase_cells(elements), spacing_wavelengths
        self.positions = sines * spacing_wavelengths * self.cells

    def resampled(self, field: Float64s) -> Float64s:
        """A field on the user's cells. A cell that covers several takes their mean intensity."""
        widths = np.abs(np.gradient(self.positions))
        counts = np.ceil(np.minimum(widths, self.cells) - 0.01).clip(1).astype(int)
        starts = np.cumsum(counts) - counts
        owner = np.repeat(np.arange(len(counts)), counts)
        within = (np.arange(len(owner)) - starts[owner] + 0.5) / counts[owner] - 0.5
        points = np.round(self.positions[owner] + within * widths[owner], 9)
        below = np.floor(points).astype(int)
        share = points - below
        values = field[:, below % self.cells] * (1 - share)
        values += field[:, (below + 1) % self.cells] * share
        return np.add.reduceat(values, starts, axis=1) / counts

    def beams(self, lags: np.ndarray) -> Float64s:
        """The image that has these lags, evaluated exactly at the user's bearings."""
        steering = np.exp(-2j * np.pi / self.cells * np.outer(range(lags.shape[1]), self.positions))
        return positive(2 * (lags @ steering).real - lags[:, :1].real)


class ImageReader:
    """Brings a beamformed image to the phase grid, and fills the sector that it lacks."""

    def __init__(self, grid: BearingGrid, elements: int) -> None:
        cells, positions, beam = grid.cells, grid.positions, grid.cells / elements
        self._cells, self._elements = cells, elements
        step = np.median(np.abs(np.diff(positions)))
        if step > 1.2 * beam:
            raise InputError(
                f"The image has {beam / step:.2g} cells to a beam of {elements} elements, too few "
                "to deconvolve. Check the element count and spacing, or beamform more finely."
            )
        self.keeps_detail = step < 0.45 * beam
        # Of several periods, take the one nearest to broadside.
        low, high = positions.min(), positions.max()
        start = max(low, min(-cells / 2, high - cells)) - 1e-6
        inside = np.flatnonzero((positions >= start) & (positions < start + cells))
        inside = inside[np.argsort(positions[inside])]
        whole = positions[inside[0]] + cells * np.arange(len(inside)) / len(inside)
        self.is_exact = (
            len(inside) >= 2 * elements and np.abs(positions[inside] - whole).max() < 1e-6
        )
        if not self.is_exact:  # crowded nodes, as near end-fire, would make a spline ring
            inside = _thinned(inside, positions, cells)
        self._columns, nodes = inside, positions[inside]
        gap = np.arange(nodes[-1] + 1.5 * beam, nodes[0] + cells - 1.5 * beam, beam / 2)
        self._filled, self._first = len(gap), nodes[0]
        nodes = np.concatenate([nodes, gap])
        self._order = np.arange(-_WRAPPED_NODES, len(nodes) + _WRAPPED_NODES)
        self._nodes = nodes[self._order % len(nodes)] + cells * (self._order // len(nodes))
        self._targets = (np.arange(cells) - self._first) % cells + self._first
        self._below = np.searchsorted(self._nodes, self._targets, "right") - 1
        spans = np.diff(self._nodes)[self._below]
        self._share = (self._targets - self._nodes[self._below]) / spans
        self.seen = (self._targets <= positions[inside[-1]]) | (spans < 1.3 * beam) & (not len(gap))

    def is_band_limited(self, image: Float64s) -> bool:
        """Whether the image could be an exact convolution, with nothing finer than the beam."""
        if not self.is_exact:
            return False
        lags = np.abs(np.fft.rfft(image[:, self._columns]))
        return bool((lags[:, self._elements :].max(1) < 1e-6 * lags[:, 0]).all())

    def __call__(self, image: Float64s) -> Float64s:
        """`image` [row, user's cell] must be above zero."""
        values = image[:, self._columns]
        if self.is_exact:
            count = (values.shape[1] + 1) // 2
            lags = np.fft.rfft(values, norm="forward")[:, : min(count, self._cells // 2)]
            lags *= np.exp(-2j * np.pi * self._first / self._cells * np.arange(lags.shape[1]))
            smooth = np.fft.irfft(lags, self._cells, norm="forward")
            return smooth if smooth.min() > 0 else np.where(smooth > 0, smooth, self._plain(values))
        from scipy.interpolate import make_interp_spline

        floor = np.quantile(values, _FLOOR_QUANTILE, axis=1, keepdims=True)
        values = np.hstack([values, np.repeat(floor, self._filled, axis=1)])
        wrapped = values[:, self._order % values.shape[1]]
        smooth, plain = make_interp_spline(self._nodes, wrapped, axis=1), self._plain(values)
        return np.where(self.seen, smooth(self._targets).clip(plain / 4, plain * 4), plain)

    def _plain(self, values: Float64s) -> Float64s:
        """Straight lines in decibels: coarse, but they never ring."""
        levels = np.log(values)[:, self._order % values.shape[1]]
        below, above = levels[:, self._below], levels[:, self._below + 1]
        return np.exp(below + (above - below) * self._share)


def _thinned(columns: np.ndarray, positions: Float64s, cells: int) -> np.ndarray:
    kept = [columns[0]]
    for column in columns[1:]:
        position = positions[column]
        if position - positions[kept[-1]] >= 0.5 and positions[kept[0]] + cells - position >= 0.5:
            kept.append(column)
    return np.array(kept)
