"""The lofargram of a recording, computed a block of rows at a time."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from halocline.array_types import Int64s
from halocline.io.recordings import SoundRecording
from halocline.lofar.calibration import Calibration
from halocline.lofar.detection import read_suppressed
from halocline.lofar.lofargram.baseband import CHUNK_SAMPLES, PHASES, BandFilter
from halocline.lofar.lofargram.clipping import seconds_clipped_in
from halocline.lofar.lofargram.coverage import unbroken_runs
from halocline.lofar.lofargram.grid import COSINE_TERMS, LofargramSettings, plan_grid

_BATCH_INPUT_SAMPLES = 2**22
_BATCH_FRAME_SAMPLES = 2**20
_BRIDGED_FRAMES = 8  # to compute a gap this short is quicker than to begin a new block


class Lofargram:
    """One-sided spectral density against time. Nothing is read until rows are asked for.

    It may be used from several threads at once, and `draw` makes a picture of it.

    Parameters
    ----------
    suppression
        How impulses are suppressed first: a choice of `DetectionSettings.suppression`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 0.1, 60_000)
    >>> lofargram = lofar.Lofargram(io.SoundRecording.from_samples(noise, 1000))
    >>> round(500 * float(lofargram.density(range(100)).mean()), 3)  # the noise's mean square
    0.01
    """

    def __init__(
        self,
        recording: SoundRecording,
        settings: LofargramSettings | None = None,
        calibration: Calibration | None = None,
        *,
        suppression: str = "off",
    ) -> None:
        self.recording = recording
        self.settings = settings or LofargramSettings()
        self.calibration = calibration or Calibration()
        self.suppression = suppression
        recording.read(0, 0, self.settings.channel)  # refuses a channel that is not there
        self.grid = grid = plan_grid(recording, self.settings)
        self._runs = unbroken_runs(recording)
        self._clipped_seconds: set[int] = set()
        self._filter = None
        if grid.factor > 1:
            centre_hz = grid.centre_bin * grid.bin_hz
            self._filter = BandFilter(
                rate_hz=recording.rate_hz, factor=grid.factor, centre_hz=centre_hz
            )
        self._rate_hz = recording.rate_hz / grid.factor
        angle = 2 * np.pi * np.arange(grid.transform_length) / grid.transform_length
        terms = enumerate(COSINE_TERMS[self.settings.window])
        self._window = np.asarray(sum(a * np.cos(k * angle) for k, a in terms), np.float32)
        self._scale = self._density_scale()
        # Long windows go several at a time, or most of each read would be margin.
        self._batch_frames = min(
            max(2 * _BATCH_INPUT_SAMPLES // (grid.factor * grid.transform_length), 16),
            max(_BATCH_FRAME_SAMPLES // grid.transform_length, 2),
        )

    @property
    def unit(self) -> str:
        """The unit of `shown` in decibels."""
        return "dB over background" if self.settings.normalise else self.calibration.density_unit

    @property
    def clipped_seconds(self) -> list[int]:
        """The seconds of the timeline, among those read so far, in which the recording clips."""
        return sorted(self._clipped_seconds.copy())

    def sounding(self, rows: range) -> Int64s:
        """Return [stretch, (first, stop)]: the rows that remain when gaps are left out."""
        places = self._runs / (self.grid.step_s * self.recording.rate_hz)
        firsts = np.maximum(np.floor(places[:, 0]), rows.start).astype(np.int64)
        stops = np.minimum(np.ceil(places[:, 1]), rows.stop).astype(np.int64)
        firsts, stops = firsts[firsts < stops], stops[firsts < stops]
        apart = np.flatnonzero(firsts[1:] - stops[:-1] > _BRIDGED_FRAMES / self.grid.frames_per_row)
        return np.column_stack(
            [np.append(firsts[:1], firsts[apart + 1]), np.append(stops[apart], stops[-1:])]
        )

    def blocks(self, rows: range) -> Iterator[range]:
        """Cut rows into blocks of a good size for `density`, leaving out those inside a gap."""
        size = max(self._batch_frames // self.grid.frames_per_row, 1)
        for first, stop in self.sounding(rows).tolist():
            yield from (range(row, min(row + size, stop)) for row in range(first, stop, size))

    def density(self, rows: range) -> NDArray[np.float32]:
        """Return [row, bin] in µPa²/Hz, or full scale²/Hz if uncalibrated. A gap's rows are NaN."""
        per_row, step = self.grid.frames_per_row, self.grid.step_s * self._rate_hz

        def summed(first: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
            within = (np.arange(first, min(first + self._batch_frames, per_row)) + 0.5) / per_row
            centres = np.add.outer(np.arange(rows.start, rows.stop), within) * step
            if self._in_a_gap(centres[0, 0], centres[-1, -1]):
                silence = np.zeros((len(rows), self.grid.bins), np.float32)
                return silence, np.zeros(len(rows), np.int64)
            power, heard = self._frame_power(np.rint(centres).astype(np.int64).ravel())
            if len(within) > 1:
                power = power.reshape(*centres.shape, -1).sum(axis=1)
            return power, heard.reshape(centres.shape).sum(axis=1)

        # A block has either many rows of few frames, or one row that takes many batches.
        sums, counts = summed(0)
        for more, heard in map(summed, range(self._batch_frames, per_row, self._batch_frames)):
            sums += more
            counts += heard
        sums *= self._scale
        if (counts != 1).any():
            sums /= np.where(counts, counts, np.nan).astype(np.float32)[:, None]
        return sums

    def shown(self, density: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the density itself, or its ratio to the background if the settings say so."""
        if not self.settings.normalise:
            return density
        from halocline.lofar.lofargram.background import normalised

        return normalised(density, side_bins=self.settings.background_bins)

    def _in_a_gap(self, first: float, last: float) -> bool:
        """Whether no sound lies between two decimated samples."""
        factor = self.grid.factor
        following = bisect_right(self._runs, (first - 1) * factor, key=lambda run: run[1])
        return following == len(self._runs) or self._runs[following, 0] > (last + 1) * factor

    def _density_scale(self) -> NDArray[np.float32]:
        grid = self.grid
        scale = 10 ** (self.calibration.offset_db(grid.frequencies_hz) / 10)
        # Every bin but zero and Nyquist stands for a negative frequency too.
        doubled = 2 * np.arange(grid.first_bin, grid.first_bin + grid.bins)
        scale[doubled % (grid.factor * grid.transform_length) != 0] *= 2
        energy = np.sum(self._window**2, dtype=float)
        return np.asarray(scale / (self._rate_hz * energy), np.float32)

    def _frame_power(
        self, centres: NDArray[np.int64]
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Return the squared spectra [frame, bin], and which frames had sound; the rest are 0."""
        from scipy import fft

        grid, length = self.grid, self.grid.transform_length
        signal, starts, heard = self._place_frames(centres)
        frames = sliding_window_view(signal, length)[starts]
        frames[~heard] = 0
        if grid.centre_bin == 0:
            frames -= frames.mean(axis=1, keepdims=True)  # an offset would swamp the lowest bins
        frames *= self._window
        if grid.centre_bin == 0:
            spectra = fft.rfft(frames)[:, grid.first_bin : grid.first_bin + grid.bins]
        else:
            columns = np.arange(grid.bins) + grid.first_bin - grid.centre_bin
            spectra = fft.fft(frames, overwrite_x=True)[:, columns]
        power = np.abs(spectra)
        return np.square(power, out=power), heard

    def _place_frames(
        self, centres: NDArray[np.int64]
    ) -> tuple[NDArray[np.inexact], NDArray[np.int64], NDArray[np.bool_]]:
        """Return a stretch of signal, where each frame starts in it, and which frames fit.

        A window that would hang over an end or into a gap slides inwards. Padding it instead would
        lower its level and smear strong lines across the row.
        """
        length = self.grid.transform_length
        if self._filter is not None:  # which has no output at the very ends
            last = self.recording.length // self.grid.factor
            inside = np.clip(centres, PHASES // 2, last - PHASES // 2)
            centres = np.where(centres <= last, inside, centres)
        first = int(centres[0]) - length // 2
        signal = self._signal(first, int(centres[-1]) - length // 2 + length)
        if np.isfinite(signal).all():
            return signal, centres - centres[0], np.ones(len(centres), bool)

        before = self._signal(first - length // 2 - 1, first)
        after = self._signal(first + len(signal), first + len(signal) + length // 2 + 1)
        signal = np.concatenate([before, signal, after])
        centres = centres - first + len(before)
        missing = np.concatenate([[-1], np.flatnonzero(~np.isfinite(signal)), [len(signal)]])
        following = np.searchsorted(missing, centres)
        run_start, run_stop = missing[following - 1] + 1, missing[following]
        heard = (run_stop > centres) & (run_stop - run_start >= length)
        starts = np.clip(centres - length // 2, run_start, run_stop - length)
        return signal, np.where(heard, starts, 0), heard

    def _signal(self, start: int, stop: int) -> NDArray[np.inexact]:
        if self._filter is None:
            return self._samples(start, stop)
        # Suppression works on long blocks of its own, which short reads would compute twice.
        chunk = CHUNK_SAMPLES if self.suppression == "off" else 2 * _BATCH_INPUT_SAMPLES
        return self._filter.read(self._samples, start, stop, chunk)

    def _samples(self, start: int, stop: int) -> NDArray[np.float32]:
        channel = self.settings.channel
        samples = self.recording.read(start, stop, channel)
        self._clipped_seconds.update(seconds_clipped_in(samples, start, self.recording.rate_hz))
        if self.suppression == "off":
            return samples
        return read_suppressed(self.recording, start, stop, channel, self.suppression)
