"""The minutes of a recording that hold sound, and the mean spectrum of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from halocline.array_types import Float32s, Float64s, Indices, Int64s
from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.levels.bands import Rebanding, hybrid_millidecades
from halocline.lofar.levels.table import to_steps
from halocline.lofar.lofargram.baseband import Reader
from halocline.lofar.lofargram.clipping import FULL_SCALE
from halocline.lofar.lofargram.coverage import cells_touched, unbroken_runs

ROW_S = 60.0
_RATES_HZ = (4.0, 2.0**24)
_BLOCK_SAMPLES, _MOST_BLOCK_ROWS = 2**24, 60
_READ_SAMPLES = 2**21
_BATCH_SAMPLES, _LANES = 2**17, 4  # the transform works on four frames at once


@dataclass(frozen=True, eq=False)
class Minutes:
    starts_s: Float64s  # on the timeline; the first may begin before the recording does
    samples: Int64s  # [row, (start, stop)]
    blocks: list[slice]  # rows that are computed and stored together


def plan_minutes(recording: SoundRecording, *, on_clock: bool) -> Minutes:
    """Every minute that holds a whole second of unbroken sound."""
    rate_hz, runs = recording.rate_hz, unbroken_runs(recording)
    if not _RATES_HZ[0] <= rate_hz <= _RATES_HZ[1]:
        raise InputError(
            f"Levels need {_RATES_HZ[0]:g} to {_RATES_HZ[1]:,.0f} samples a second, and the "
            f"recording has {rate_hz:g}."
        )
    clock = recording.start_time if on_clock else None
    late_s = clock.second + clock.microsecond / 1e6 if clock else 0.0
    reach = round(rate_hz) - 0.5
    runs = runs[runs[:, 1] - runs[:, 0] > reach]
    if not len(runs):
        raise InputError(f"Levels need a second of unbroken sound, and {recording.name} has less.")
    inner = (runs + np.array([reach, -reach])) / rate_hz + late_s
    firsts, lasts = (inner // ROW_S).astype(np.int64).T
    numbers = cells_touched(firsts, lasts + 1)
    starts_s = numbers * ROW_S - late_s
    samples = np.rint(np.add.outer(starts_s, [0, ROW_S]) * rate_hz).astype(np.int64)

    # Blocks are counted from each file's first minute, so adding a file leaves the others alone.
    files = np.searchsorted([each.stop for each in recording.segments], samples[:, 0], "right")
    within = np.arange(len(files)) - np.searchsorted(files, files)
    size = min(max(int(_BLOCK_SAMPLES / (ROW_S * rate_hz)), 1), _MOST_BLOCK_ROWS)
    cuts = [*np.flatnonzero(within % size == 0).tolist(), len(files)]
    return Minutes(starts_s, samples, [slice(*pair) for pair in pairwise(cuts)])


@dataclass(frozen=True, eq=False)
class MeanSpectrum:
    density: Float64s  # [band], in full scale squared a hertz
    sound_s: float
    clipped_s: float

    @property
    def steps(self) -> NDArray[np.int16]:
        """The density as a `LevelTable` holds it."""
        return to_steps(10 * np.log10(np.maximum(self.density, np.finfo(float).tiny)))


class Welch:
    """Averages one-second Hann windows that overlap by half. Several threads may share it."""

    def __init__(self, recording: SoundRecording, channel: int) -> None:
        recording.read(0, 0, channel)  # refuses a channel that is not there
        self._recording, self._channel = recording, channel
        self._starts, self._stops = np.ascontiguousarray(unbroken_runs(recording).T)
        self.bands = hybrid_millidecades(recording.rate_hz / 2)
        length = self._length = round(recording.rate_hz)
        self._hop = length - length // 2
        self._window = (np.sin(np.pi * np.arange(length) / length) ** 2).astype(np.float32)
        bin_edges_hz = (np.arange(length // 2 + 2) - 0.5) * recording.rate_hz / length
        self._to_bands = Rebanding(bin_edges_hz, self.bands.edges_hz)
        energy = np.sum(self._window**2, dtype=float)
        self._scale = 2 / (recording.rate_hz * energy * self._to_bands.widths_hz)

    def spectra(self, spans: Sequence[Sequence[int]]) -> list[MeanSpectrum]:
        """Of spans in time order. Slow sound is read in one go: opening a file takes longer."""
        first, last = spans[0][0], spans[-1][1]
        read = partial(self._recording.read, channel=self._channel)
        if len(spans) == 1 or last - first > _READ_SAMPLES:
            return [self._spectrum(read, *span) for span in spans]
        held = read(first, last)
        return [self._spectrum(lambda a, b: held[a - first : b - first], *span) for span in spans]

    def _spectrum(self, read: Reader, start: int, stop: int) -> MeanSpectrum:
        """The sound between two samples, without its gaps, its digital silence and its offset."""
        from scipy import fft

        squares = np.zeros(2 * (self._length // 2 + 1))
        lowest, heard, clipped = [], 0, 0
        batch = max(_BATCH_SAMPLES // self._length // _LANES, 1) * _LANES
        for samples, counted_hops in self._reads(read, start, stop):
            usable, heard_hops, clipped_hops = self._inspect(samples, counted_hops)
            heard, clipped = heard + heard_hops, clipped + clipped_hops
            frames = sliding_window_view(samples, self._length)[:: self._hop]
            for first in range(0, len(usable), batch):
                some = usable[first : first + batch]
                together = some[-1] - some[0] < len(some)
                chosen = frames[some[0] : some[-1] + 1] if together else frames[some]
                spectra = fft.rfft(chosen * self._window, overwrite_x=True)
                lowest.append(spectra[:, :2].copy())
                parts = spectra.view(np.float32)
                squares += np.einsum("ij,ij->j", parts, parts)
        if not lowest:
            return MeanSpectrum(np.zeros(len(self.bands)), 0.0, 0.0)
        power = squares[::2] + squares[1::2]
        # Through a Hann window a steady offset reaches only the first two bins, as 1 to -1/2.
        bins = np.concatenate(lowest).astype(complex)
        power[:2] = np.sum(np.abs(bins - bins[:, 0].mean() * np.array([1, -0.5])) ** 2, axis=0)
        hop_s = self._hop / self._recording.rate_hz
        density = self._to_bands.power(power) * self._scale / len(bins)
        return MeanSpectrum(density, heard * hop_s, clipped * hop_s)

    def _reads(self, read: Reader, start: int, stop: int) -> Iterator[tuple[Float32s, int]]:
        """Whole frames of sound, each with how many of its hops the read before it held too."""
        step = max(_READ_SAMPLES // self._hop // _LANES, 1) * _LANES * self._hop
        overlap = self._length - self._hop
        first_run = np.searchsorted(self._stops, start, "right")
        for run in range(first_run, np.searchsorted(self._starts, stop)):
            low, high = max(start, int(self._starts[run])), min(stop, int(self._stops[run]))
            high -= (high - low - self._length) % self._hop
            for first in range(low, high - overlap, step):
                last = min(first + step + overlap, high)
                yield read(first, last), int(first > low)

    def _inspect(self, samples: Float32s, counted_hops: int) -> tuple[Indices, int, int]:
        """Return the frames that hold sound, and how many hops are heard and clipped."""
        hops = np.arange(0, len(samples), self._hop)
        highs, lows = np.maximum.reduceat(samples, hops), np.minimum.reduceat(samples, hops)
        peaks = np.maximum(highs, -lows)
        whole, varying = np.isfinite(peaks), highs > lows
        usable = whole[:-1] & whole[1:] & (varying[:-1] | varying[1:])
        heard = (varying & (np.append(usable, False) | np.append(False, usable)))[counted_hops:]
        railed = ((peaks >= FULL_SCALE[0]) & (peaks <= FULL_SCALE[1]))[counted_hops:]
        return np.flatnonzero(usable), int(heard.sum()), int((heard & railed).sum())
