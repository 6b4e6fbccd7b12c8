"""Any part of a lofargram as an image of bounded size that hides no line and no impulse."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Int64s
from halocline.lofar.lofargram.coverage import cells_touched
from halocline.lofar.lofargram.grid import Span
from halocline.lofar.lofargram.spectra import Lofargram
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

MOST_CELLS = 2**23
_BLOCK_BYTES = 2**24


@dataclass(frozen=True, kw_only=True, eq=False)
class Picture:
    """Cells of a lofargram. Where several share a pixel, the pixel holds their peak.

    A long gap has only its first and last row of pixels, so take the times from `centres`.

    Examples
    --------
    >>> tone = 0.1 * np.sin(2 * np.pi * 50 * np.arange(60_000) / 1000)
    >>> picture = lofar.draw(lofar.Lofargram(io.SoundRecording.from_samples(tone, 1000)))
    >>> round(picture.band_level_db((45, 55)), 1)
    -23.0
    """

    levels_db: NDArray[np.float32]  # [time, frequency]; NaN in gaps and in digital silence
    unit: str
    span_s: Span  # outer edges of the pixels
    band_hz: Span
    places: Int64s  # of each row of pixels, counted from the start of the span
    pixel_s: float
    pooling: tuple[int, int]  # rows and bins in a pixel
    frequencies_hz: NDArray[np.float64]  # of every bin, unpooled
    bin_hz: float
    density_sums: NDArray[np.float32]  # [slab of time, bin]; calibrated and never normalised
    slab_rows: NDArray[np.int64]  # how many rows each slab sums
    slab_places: Int64s  # as `places`
    slab_s: float

    def centres(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the frequencies and the times of the pixels' centres."""
        return (
            np.linspace(*self.band_hz, 2 * self.levels_db.shape[1] + 1)[1::2],
            self.span_s[0] + (self.places + 0.5) * self.pixel_s,
        )

    def thumbnail(self, most_rows: int, most_columns: int) -> Self:
        """Return the same picture with fewer pixels, each the peak of those that it covers."""
        (start_s, end_s), (low_hz, high_hz) = self.span_s, self.band_hz
        rows, columns = round((end_s - start_s) / self.pixel_s), self.levels_db.shape[1]
        down, across = math.ceil(rows / most_rows), math.ceil(columns / most_columns)
        dense = np.full((math.ceil(rows / down), columns), np.nan, np.float32)
        cuts = self.places.searchsorted(np.arange(len(dense) + 1) * down)
        for row in np.flatnonzero(np.diff(cuts)).tolist():
            dense[row] = np.fmax.reduce(self.levels_db[cuts[row] : cuts[row + 1]])
        peaks = _grouped(np.fmax, dense.T, 0, across).T
        return replace(
            self,
            levels_db=peaks,
            places=np.arange(len(peaks)),
            pixel_s=self.pixel_s * down,
            span_s=(start_s, start_s + len(peaks) * down * self.pixel_s),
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
        slabs = slice(*self.slab_places.searchsorted([first, last]))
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
    """Compute a span and band of a lofargram, by default all of it. Gaps cost nothing.

    Parameters
    ----------
    span_s
        Seconds from the recording's first sample.
    most_cells
        The most pixels in the picture, which is what its memory follows.

    Examples
    --------
    >>> lofargram = lofar.Lofargram(lofar.simulate(lofar.SceneSettings()))
    >>> lofar.draw(lofargram, span_s=(0, 60), most_cells=1000).levels_db.size <= 1000
    True
    """
    grid = lofargram.grid
    rows, bins = grid.rows_in(span_s), grid.bins_in(band_hz)
    columns, sounding = slice(bins.start, bins.stop), lofargram.sounding(rows) - rows.start
    row_pool, bin_pool = pooling(lofargram, rows, len(bins), most_cells)
    slab = _least_pool(sounding, len(rows), max(most_cells // len(bins), 1))
    places, slab_places = (_places(sounding, len(rows), pool) for pool in (row_pool, slab))
    peaks = np.full((len(places), math.ceil(len(bins) / bin_pool)), np.nan, np.float32)
    sums = np.zeros((len(slab_places), len(bins)), np.float32)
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

    done, total = 0, np.diff(sounding).sum()
    for block, pooled, slab_sums, slab_rows in map_blocks(reduced, lofargram.blocks(rows)):
        first = block.start - rows.start
        target = peaks[places.searchsorted(first // row_pool) :][: len(pooled)]
        np.fmax(target, pooled, out=target)
        first_slab = slab_places.searchsorted(first // slab)
        sums[first_slab:][: len(slab_sums)] += slab_sums
        counts[first_slab:][: len(slab_sums)] += slab_rows
        done += len(block)
        progress(done / total)

    drawn_rows = math.ceil(len(rows) / row_pool) * row_pool
    low_hz = (grid.first_bin + bins.start - 0.5) * grid.bin_hz
    return Picture(
        levels_db=np.asarray(decibels(peaks), np.float32),
        unit=lofargram.unit,
        span_s=(rows.start * grid.step_s, (rows.start + drawn_rows) * grid.step_s),
        band_hz=(low_hz, low_hz + peaks.shape[1] * bin_pool * grid.bin_hz),
        places=places,
        pixel_s=row_pool * grid.step_s,
        pooling=(row_pool, bin_pool),
        frequencies_hz=grid.frequencies_hz[columns],
        bin_hz=grid.bin_hz,
        density_sums=sums,
        slab_rows=counts,
        slab_places=slab_places,
        slab_s=slab * grid.step_s,
    )


def pooling(lofargram: Lofargram, rows: range, bins: int, most_cells: int) -> tuple[int, int]:
    """Return how many rows and bins must share a pixel; the longer axis gives way first."""
    sounding = lofargram.sounding(rows) - rows.start
    heard_rows = max(int(np.diff(sounding).sum()), 1)
    kept_bins = min(bins, max(math.isqrt(most_cells), most_cells // heard_rows))
    bin_pool = math.ceil(bins / kept_bins)
    return _least_pool(sounding, len(rows), most_cells // math.ceil(bins / bin_pool)), bin_pool


def _least_pool(sounding: Int64s, rows: int, most_places: int) -> int:
    pool = max(math.ceil(np.diff(sounding).sum() / most_places), 1)
    while len(_places(sounding, rows, pool)) > most_places:
        pool = math.ceil(1.1 * pool)
    return pool


def _places(sounding: Int64s, rows: int, pool: int) -> Int64s:
    """The pools of rows that hold sound, and a blank one on either side to give them an edge."""
    firsts, lasts = sounding[:, 0] // pool - 1, (sounding[:, 1] - 1) // pool + 1
    places = cells_touched(np.maximum(firsts, 0), np.minimum(lasts, (rows - 1) // pool) + 1)
    return places if len(places) else np.zeros(1, np.int64)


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
