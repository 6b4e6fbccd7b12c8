"""From a recording to tiles: where they lie, and their sound at baseband."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, floor, log2

import numpy as np
from scipy import fft

from halocline.array_types import Complexes, Floats, Indices
from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.detection.drawing import covering
from halocline.lofar.detection.frontend.listener import Listener
from halocline.lofar.detection.frontend.rumble import rumble_in
from halocline.lofar.detection.frontend.suppression import centred, silent_stretches
from halocline.lofar.detection.settings import METHODS, DetectionSettings
from halocline.lofar.detection.tile import TILE_STEPS, Tile
from halocline.progress import Progress, silent

DEFAULT_TOP_HZ = 200.0
MOST_CELLS = (
    250_000_000  # of sound in the result: 1 GB at worst, though cells far from lines cost nothing
)
_WIDEST_BAND_CELLS = 50_000
_STEP_SAMPLES = (32, 2**24)
_FEWEST_STEPS = 2
_LOWEST_CELL = 3  # below it, a line cannot be told from the noise that rises towards 0 Hz
_OVERLAP_STEPS, _OVERLAP_CELLS = 16, 16
_MARGIN_CELLS, _SKIRT_CELLS = 16, 4  # beside the searched band: all of it, and the filter's part
_TRANSFORM_SAMPLES = 2**20
# Rounding turns a clean tone into many faint ones. Noise this far below the sound's own power, and
# so at least 80 dB below it in any one cell, hides them.
_DITHER = 5e-6


@dataclass(frozen=True)
class Stretch:
    """A range that is analysed, and the core of it for which that analysis answers."""

    start: int
    stop: int
    core: tuple[float, float]


def overlapping(start: int, stop: int, length: int, overlap: int) -> list[Stretch]:
    """Evenly spaced stretches whose cores cover `start` to `stop` exactly once."""
    count = max(1, ceil((stop - start - overlap) / (length - overlap)))
    starts = np.linspace(start, max(start, stop - length), count).round().astype(int).tolist()
    joins = [start, *((a + length + b) // 2 for a, b in pairwise(starts)), stop]
    return [
        Stretch(first, min(first + length, stop), core)
        for first, core in zip(starts, pairwise(joins), strict=True)
    ]


class FrontEnd:
    """Cuts one channel of a recording into tiles. It is safe to use from several threads."""

    def __init__(self, recording: SoundRecording, settings: DetectionSettings) -> None:
        self.recording, self.settings = recording, settings
        nyquist_hz = recording.rate_hz / 2
        resolution_hz = self.resolution_hz = settings.resolution_hz or _usual_resolution_hz(
            recording
        )
        low_hz, high_hz = settings.band_hz or (0.0, min(DEFAULT_TOP_HZ, nyquist_hz))
        self.band_hz = low_hz, high_hz
        self.time_step_s = settings.time_step_s or 1 / resolution_hz
        self.shape = (
            ceil(recording.duration_s / self.time_step_s - 1e-9),
            floor((high_hz - low_hz) / resolution_hz + 1e-9) + 1,
        )
        self._check()
        # The methods' own cell is as near the one that was asked as a fast transform allows.
        self._step_samples = fft.next_fast_len(round(recording.rate_hz / resolution_hz))
        self.cell_hz = recording.rate_hz / self._step_samples
        self.step_s = 1 / self.cell_hz
        self._top_cell = self._step_samples // 2 - 1
        first = min(round(low_hz / self.cell_hz), self._top_cell - 1)
        last = min(max(round(high_hz / self.cell_hz), _LOWEST_CELL + 1), self._top_cell)
        tile_cells = METHODS[settings.method].tile_cells
        self.bands = overlapping(first, last + 1, tile_cells, _OVERLAP_CELLS)
        origin, width = self._layout(self.bands[-1])
        self._listener = Listener(
            recording, settings.channel, settings.suppressor, self._step_samples, origin + width
        )

    def rows(self) -> Indices:
        """Those of the result's grid that some tile covers."""
        row_steps = self.time_step_s / self.step_s
        parts = [covering(*each.core, row_steps, self.shape[0]) for each in self.stretches()]
        return np.unique(np.r_[(slice(0), *parts)]).astype(np.intp)

    def stretches(self, start_s: float = 0, end_s: float = np.inf) -> list[Stretch]:
        """The tiles' places in time, in steps. Long gaps are left out."""
        step = self._step_samples
        spans: list[list[int]] = []
        for segment in self.recording.segments:
            start = max(segment.start // step, ceil(start_s / self.step_s))
            stop = int(min(ceil(segment.stop / step), end_s / self.step_s))
            if start >= stop:
                continue
            if spans and start - spans[-1][1] < _OVERLAP_STEPS:
                spans[-1][1] = stop
            else:
                spans.append([start, stop])
        return [part for a, b in spans for part in overlapping(a, b, TILE_STEPS, _OVERLAP_STEPS)]

    def tiles(
        self, stretch: Stretch, progress: Progress = silent
    ) -> tuple[list[Tile], list[Tile], list[float]]:
        """A tile for each band, suppressed and as recorded, and the noise's fitted alphas."""
        sound, step = self._listener.sound(stretch.start, stretch.stop)
        steps, fits = stretch.stop - stretch.start, []
        layouts = [self._layout(band) for band in self.bands]
        outputs = [np.zeros((2, steps, width), np.complex64) for _, width in layouts]
        present, loudness = np.zeros((2, steps))
        chunk, lowest_heard = max(_TRANSFORM_SAMPLES // step - 2, 2), 1
        for first in range(0, steps, chunk):
            progress(first / steps)
            own = slice(first, min(first + chunk, steps))
            # A step on each side takes the transform's wrap-around.
            span = (stretch.start + own.start - 1) * step, (stretch.start + own.stop + 1) * step
            suppressed, raw = sound.read(*span)
            fits += sound.fits(*span)
            valid = np.isfinite(raw) & ~silent_stretches(raw)
            if not valid.any():
                continue
            both = np.stack([centred(suppressed, valid), centred(raw, valid)])
            if (rumble := rumble_in(both, valid, step)) is not None:
                both -= rumble
                lowest_heard = _LOWEST_CELL  # the cells below have lost their noise too
            present[own] = valid.reshape(-1, step).mean(axis=1)[1:-1]
            loudness[own] = np.abs(both[0]).reshape(-1, step).mean(axis=1)[1:-1]
            size = fft.next_fast_len(len(raw) // step)
            spectra = fft.rfft(both, size * step)
            for (origin, width), out in zip(layouts, outputs, strict=True):
                cut = _baseband(spectra, origin * size, width, size) * (width / step)
                out[:, own] = cut.reshape(2, size, width)[:, 1 : 1 + own.stop - own.start]
        unit, rng = float(loudness.max()) or 1.0, np.random.default_rng(stretch.start)
        made, fit = [], fits[len(fits) // 2] if fits else None
        for band, out in zip(self.bands, outputs, strict=True):
            out /= unit
            dither = np.sqrt(_DITHER * out.shape[2] / max(step, 1000)) * loudness[:, None] / unit
            noise = rng.standard_normal((steps, 2 * out.shape[2]), np.float32)
            out[0] += (noise * dither.astype(np.float32)).view(np.complex64)
            tile = self._tile(band, out[0].ravel(), present, unit, lowest_heard)
            if fit is not None:
                cycles = (tile.origin + np.arange(tile.width)) / step
                tile = replace(tile, log_colour=fit.log_colour(cycles))
            made.append((tile, replace(tile, samples=out[1].ravel())))
        return [pair[0] for pair in made], [pair[1] for pair in made], [fit.alpha for fit in fits]

    def _layout(self, band: Stretch) -> tuple[int, int]:
        """The origin and width of a band's tiles."""
        cells = band.stop - band.start
        width = 32 * fft.next_fast_len(max(3, ceil((cells + 2 * _MARGIN_CELLS) / 32)))
        return band.start - (width - cells) // 2, width

    def _tile(
        self,
        band: Stretch,
        samples: Complexes,
        present: Floats,
        unit: float,
        lowest_heard: int,
    ) -> Tile:
        origin, width = self._layout(band)
        low = max(_SKIRT_CELLS + 1, lowest_heard - origin)
        high = min(width - _SKIRT_CELLS, self._top_cell + 1 - origin)
        return Tile(
            samples=samples,
            width=width,
            origin=origin,
            heard=slice(low, high),
            searched=slice(max(band.start, _LOWEST_CELL) - origin, band.stop - origin),
            present=present,
            unit=unit,
        )

    def _check(self) -> None:
        recording, resolution_hz = self.recording, self.resolution_hz
        recording.read(0, 0, self.settings.channel)
        rate_hz, (fewest, most) = recording.rate_hz, _STEP_SAMPLES
        if self.band_hz[1] > rate_hz / 2 * (1 + 1e-4):
            raise InputError(
                f"The band ends at {self.band_hz[1]:g} Hz, above half the sample rate. "
                f"End it at {rate_hz / 2:g} Hz or lower."
            )
        if not fewest <= rate_hz / resolution_hz <= most:
            raise InputError(
                f"A resolution of {resolution_hz:g} Hz does not suit {rate_hz:g} samples a second. "
                f"Choose one from {rate_hz / most:.2g} to {rate_hz / fewest:.2g} Hz."
            )
        if recording.duration_s * resolution_hz < _FEWEST_STEPS:
            raise InputError(
                f"The recording lasts {recording.duration_s:.3g} s, too short to find lines at a "
                f"resolution of {resolution_hz:g} Hz, which needs "
                f"{_FEWEST_STEPS / resolution_hz:.3g} s. Choose a coarser resolution."
            )
        lengths = (segment.stop - segment.start for segment in recording.segments)
        rows = sum(ceil(length / rate_hz / self.time_step_s) for length in lengths)
        if rows * self.shape[1] > MOST_CELLS or self.shape[1] > _WIDEST_BAND_CELLS:
            raise InputError(
                f"The search would cover {rows:,} by {self.shape[1]:,} cells; the limits "
                f"are {_WIDEST_BAND_CELLS:,} across and {MOST_CELLS:,} in all. Narrow the band, "
                "or lengthen the time step."
            )


def _usual_resolution_hz(recording: SoundRecording) -> float:
    """1 Hz, or the nearest power of two that gives at least 50 cells and 4 steps."""
    coarsest = floor(log2(recording.rate_hz / 100))
    finest = ceil(log2(4 * recording.rate_hz / max(recording.length, 1)))
    return 2.0 ** min(max(0, finest), coarsest)


def _baseband(spectra: Complexes, first_bin: int, width: int, bins_per_cell: int) -> Complexes:
    """The analytic signal of `width` cells, scaled so that a sine keeps its mean square."""
    count = width * bins_per_cell
    band = np.zeros((len(spectra), count), np.complex64)
    low, high = max(first_bin, 1), min(first_bin + count, spectra.shape[1])
    band[:, low - first_bin : high - first_bin] = spectra[:, low:high]
    from_edge = np.minimum(np.arange(count), count - np.arange(count)) / bins_per_cell
    skirts = np.sin(np.pi / 2 * np.minimum(from_edge / _SKIRT_CELLS, 1)) ** 2
    return fft.ifft(band * (np.sqrt(2) * skirts).astype(np.float32))
