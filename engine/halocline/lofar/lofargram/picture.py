"""Any part of a lofargram as an image of bounded size that hides no line and no impulse."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from halocline.lofar.lofargram.grid import Span
from halocline.lofar.lofargram.spectra import Lofargram
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

MOST_CELLS = 2**23
_BLOCK_BYTES = 2**24


@dataclass(frozen=True, kw_only=True, eq=False)
class Picture:
    """Cells of a lofargram. Where several share a pixel, the pixel holds their peak."""

    levels_db: NDArray[np.float32]  # [time, frequency]; NaN in gaps and in digital silence
    unit: str
    span_s: Span  # outer edges of the pixels
    band_hz: Span
    pooling: tuple[int, int]  # rows and bins in a pixel
    frequencies_hz: NDArray[np.float64]  # of every bin, unpooled
    bin_hz: float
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
        peaks = _grouped(np.fmax, _grouped(np.fmax, self.levels_db, 0, down).T, 0, across).T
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
        return np.asarray(decibels(self._mean_density(span_s)), np.float64)

    def band_level_db(self, band_hz: Span, span_s: Span | None = None) -> float:
        """Return the mean-square level of the bins in a band, in the calibration's `level_unit`."""
        frequencies_hz = self.frequencies_hz
        inside = (frequencies_hz >= band_hz[0]) & (frequencies_hz <= band_hz[1])
        power = self._mean_density(span_s)[inside].sum() * self.bin_hz
        return 10 * math.log10(power) if power > 0 else math.nan

    def _mean_density(self, span_s: Span | None) -> NDArray[np.float64]:
        start_s, end_s = np.subtract(span_s or self.span_s, self.span_s[0])
        first, last = math.floor(start_s / self.slab_s), math.ceil(end_s / self.slab_s)
        slabs = slice(max(first, 0), max(last, 0))
        with np.errstate(invalid="ignore"):
            return self.density_sums[slabs].sum(axis=0, dtype=float) / self.slab_rows[slabs].sum()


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
    slab = math.ceil(len(rows) / max(most_cells // len(bins), 1))
    shape = (math.ceil(len(rows) / row_pool), math.ceil(len(bins) / bin_pool))
    peaks = np.full(shape, np.nan, np.float32)
    sums = np.zeros((math.ceil(len(rows) / slab), len(bins)), np.float32)
    counts = np.zeros(len(sums), np.int64)

    # Once glibc has freed an array this large, it keeps a block's memory for the next block. Until
    # then it hands that back each time, and fetching it again takes longer than the transforms.
    np.empty(_BLOCK_BYTES, np.uint8)

    def reduced(block: range) -> tuple[range, NDArray[Any], NDArray[Any], NDArray[Any]]:
        first, density = block.start - rows.start, lofargram.density(block)
        pooled = _grouped(np.fmax, lofargram.shown(density)[:, columns], first, row_pool)
        if bin_pool > 1:
            pooled = _grouped(np.fmax, pooled.T, 0, bin_pool).T
        heard = ~np.isnan(density[:, :1])
        known = density[:, columns] if heard.all() else np.where(heard, density[:, columns], 0)
        slab_rows = _grouped(np.add, heard[:, 0].astype(np.int64), first, slab)
        return block, pooled, _grouped(np.add, known, first, slab), slab_rows

    for block, pooled, slab_sums, slab_rows in map_blocks(reduced, lofargram.blocks(rows)):
        first = block.start - rows.start
        target = peaks[first // row_pool :][: len(pooled)]
        np.fmax(target, pooled, out=target)
        sums[first // slab :][: len(slab_sums)] += slab_sums
        counts[first // slab :][: len(slab_sums)] += slab_rows
        progress((block.stop - rows.start) / len(rows))

    low_hz = (grid.first_bin + bins.start - 0.5) * grid.bin_hz
    return Picture(
        levels_db=np.asarray(decibels(peaks), np.float32),
        unit=lofargram.unit,
        span_s=(rows.start * grid.step_s, (rows.start + shape[0] * row_pool) * grid.step_s),
        band_hz=(low_hz, low_hz + shape[1] * bin_pool * grid.bin_hz),
        pooling=(row_pool, bin_pool),
        frequencies_hz=grid.frequencies_hz[columns],
        bin_hz=grid.bin_hz,
        density_sums=sums,
        slab_rows=counts,
        slab_s=slab * grid.step_s,
    )


def pooling(rows: int, bins: int, most_cells: int) -> tuple[int, int]:
    """Return how many rows and bins must share a pixel; the longer axis gives way first."""
    kept_bins = min(bins, max(math.isqrt(most_cells), most_cells // rows))
    bin_pool = math.ceil(bins / kept_bins)
    return math.ceil(rows / (most_cells // math.ceil(bins / bin_pool))), bin_pool


def _grouped(combine: np.ufunc, block: NDArray[Any], first_row: int, size: int) -> NDArray[Any]:
    """Combine the rows of a block that begins at `first_row`, in groups that begin at multiples
    of `size`. `combine.reduceat` does the same, several times more slowly."""
    if size == 1:
        return block
    head = min(-first_row % size, len(block))
    tail = len(block) - (len(block) - head) % size
    groups = [combine.reduce(block[:head], keepdims=True)] if head else []
    if tail > head and size < (tail - head) // size:
        groups.append(reduce(combine, (block[head + n : tail : size] for n in range(size))))
    elif tail > head:
        groups.append(combine.reduce(block[head:tail].reshape(-1, size, *block.shape[1:]), axis=1))
    if tail < len(block):
        groups.append(combine.reduce(block[tail:], keepdims=True))
    return np.concatenate(groups)
