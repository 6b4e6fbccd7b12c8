"""Any part of a lofargram as an image of bounded size that hides no line and no impulse."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from halocline.lofar.grid import Span
from halocline.lofar.lofargram import Lofargram
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

MOST_CELLS = 2**23
_MOST_SPECTRUM_CELLS = 2**21


@dataclass(frozen=True, kw_only=True, eq=False)
class Picture:
    """Cells of a lofargram. Where several share a pixel, the pixel holds their peak."""

    levels_db: NDArray[np.float32]  # [time, frequency]; NaN in gaps and in digital silence
    unit: str
    span_s: Span  # outer edges of the pixels
    band_hz: Span
    pooling: tuple[int, int]  # rows and bins in a pixel
    frequencies_hz: NDArray[np.float64]  # of every bin, unpooled
    density_sums: NDArray[np.float32]  # [slab of time, bin]; calibrated and never normalised
    slab_rows: NDArray[np.int64]  # how many rows each slab sums
    slab_s: float

    def centres(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the frequencies and the times of the pixels' centres."""
        rows, columns = self.levels_db.shape
        return (
            np.linspace(*self.band_hz, 2 * columns + 1)[1::2],
            np.linspace(*self.span_s, 2 * rows + 1)[1::2],
        )

    def thumbnail(self, most_rows: int, most_columns: int) -> Self:
        """Return the same picture with fewer pixels, each the peak of those that it covers."""
        rows, columns = self.levels_db.shape
        down, across = math.ceil(rows / most_rows), math.ceil(columns / most_columns)
        peaks = np.fmax.reduceat(self.levels_db, np.arange(0, columns, across), axis=1)
        peaks = np.fmax.reduceat(peaks, np.arange(0, rows, down))
        (start_s, end_s), (low_hz, high_hz) = self.span_s, self.band_hz
        return replace(
            self,
            levels_db=peaks,
            span_s=(start_s, start_s + (end_s - start_s) * peaks.shape[0] * down / rows),
            band_hz=(low_hz, low_hz + (high_hz - low_hz) * peaks.shape[1] * across / columns),
            pooling=(self.pooling[0] * down, self.pooling[1] * across),
        )

    def average_spectrum_db(self, span_s: Span | None = None) -> NDArray[np.float64]:
        """Return the mean spectral density over a span, at `frequencies_hz`, averaged in power."""
        start_s, end_s = np.subtract(span_s or self.span_s, self.span_s[0])
        first, last = math.floor(start_s / self.slab_s), math.ceil(end_s / self.slab_s)
        slabs = slice(max(first, 0), max(last, 0))
        with np.errstate(invalid="ignore"):
            mean = self.density_sums[slabs].sum(axis=0) / self.slab_rows[slabs].sum()
        return np.asarray(decibels(mean), np.float64)


def decibels(power: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return 10 log10 of a power, and NaN where there is none."""
    levels = np.full_like(power, np.nan)
    np.log10(power, out=levels, where=power > 0)
    levels *= 10
    return levels


def draw(
    lofargram: Lofargram,
    *,
    span_s: Span | None = None,
    band_hz: Span | None = None,
    most_cells: int = MOST_CELLS,
    progress: Progress = silent,
) -> Picture:
    """Compute a span and band (by default, everything). Memory follows `most_cells` alone."""
    grid = lofargram.grid
    rows, bins = grid.rows_in(span_s), grid.bins_in(band_hz)
    columns = slice(bins.start, bins.stop)
    row_pool, bin_pool = pooling(len(rows), len(bins), most_cells)
    slab = math.ceil(len(rows) / min(max(_MOST_SPECTRUM_CELLS // len(bins), 1), 1024))
    shape = (math.ceil(len(rows) / row_pool), math.ceil(len(bins) / bin_pool))
    peaks = np.full(shape, np.nan, np.float32)
    sums = np.zeros((math.ceil(len(rows) / slab), len(bins)), np.float32)
    counts = np.zeros(len(sums), np.int64)

    def compute(block: range) -> tuple[range, NDArray[np.float32], NDArray[np.float32]]:
        density = lofargram.density(block)
        shown = lofargram.shown(density)[:, columns]
        return block, density[:, columns], shown

    for block, density, shown in map_blocks(compute, lofargram.blocks(rows)):
        first = block.start - rows.start
        pooled = np.array([np.fmax.reduce(part) for _, part in _groups(shown, first, row_pool)])
        if bin_pool > 1:
            pooled = np.fmax.reduceat(pooled, np.arange(0, len(bins), bin_pool), axis=1)
        target = peaks[first // row_pool :][: len(pooled)]
        np.fmax(target, pooled, out=target)
        for index, part in _groups(density, first, slab):
            heard = ~np.isnan(part[:, 0])
            sums[index] += (part if heard.all() else part[heard]).sum(axis=0)
            counts[index] += np.count_nonzero(heard)
        progress((block.stop - rows.start) / len(rows))

    low_hz = (grid.first_bin + bins.start - 0.5) * grid.bin_hz
    return Picture(
        levels_db=np.asarray(decibels(peaks), np.float32),
        unit=lofargram.unit,
        span_s=(rows.start * grid.step_s, (rows.start + shape[0] * row_pool) * grid.step_s),
        band_hz=(low_hz, low_hz + shape[1] * bin_pool * grid.bin_hz),
        pooling=(row_pool, bin_pool),
        frequencies_hz=grid.frequencies_hz[columns],
        density_sums=sums,
        slab_rows=counts,
        slab_s=slab * grid.step_s,
    )


def pooling(rows: int, bins: int, most_cells: int) -> tuple[int, int]:
    """Return how many rows and bins must share a pixel; the longer axis gives way first."""
    kept_bins = min(bins, max(math.isqrt(most_cells), most_cells // rows))
    bin_pool = math.ceil(bins / kept_bins)
    return math.ceil(rows / (most_cells // math.ceil(bins / bin_pool))), bin_pool


def _groups(
    block: NDArray[np.float32], first_row: int, size: int
) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Cut a block that begins at `first_row` wherever the row number is a multiple of `size`."""
    for index in range(first_row // size, math.ceil((first_row + len(block)) / size)):
        start = index * size - first_row
        yield index, block[max(start, 0) : start + size]
