"""From a file's samples to each element's filtered complex envelope, at a low rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.beamforming.bands import Band, carrier_of, tukey
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

Signals = NDArray[np.complex64]
MOST_VALUES_AT_ONCE = 1 << 29
_OVERSAMPLING = 1.24  # leaves the steering filters room to roll off
_CHANNELS_AT_ONCE = 16
_FILL_VALUES_FROM = np.float32(1e15)  # no sample is so large, but netCDF marks a gap with 1e37
_VALUES_READ_AT_ONCE = 1 << 18


@dataclass(frozen=True, kw_only=True, eq=False)
class Baseband:
    samples: Signals  # [time, element]; the squared magnitude is a mean square
    rate_hz: float
    carrier_hz: float
    occupied_hz: float

    @property
    def power(self) -> Float64s:
        return np.asarray((np.abs(self.samples) ** 2).mean(axis=0, dtype=float))

    def of_elements(self, chosen: NDArray[np.integer]) -> Self:
        return replace(self, samples=self.samples[:, chosen])

    def spectra(self, starts: NDArray[np.integer], size: int, slopes: float) -> Signals:
        """[frequency, window, element] of Tukey windows, in the FFT's order."""
        index, share = starts + np.arange(size)[:, None], (np.arange(size)[:, None] + 0.5) / size
        window = tukey(share, slopes) * ((index >= 0) & (index < len(self.samples)))
        windows = self.samples.take(index, axis=0, mode="clip")
        windows *= window.astype(np.float32)[..., None]
        return np.asarray(np.fft.fft(windows, axis=0, norm="ortho"), np.complex64)


def fast_size(least: int) -> int:
    """The smallest length from `least` up that the FFT takes quickly."""
    best, fives = 1 << max(0, least - 1).bit_length(), 1
    while fives < best:
        odd = fives
        while odd < best:
            best = min(best, odd << (-(-least // odd) - 1).bit_length())
            odd *= 3
        fives *= 5
    return best


def nearest_row_samples(wanted: float) -> int:
    """The whole number nearest `wanted` with no large prime factor, which would slow the FFT."""
    nearest = max(1, round(wanted))
    for distance in range(nearest):
        for candidate in (nearest + distance, nearest - distance):
            rest = candidate
            while (common := math.gcd(rest, 30030)) > 1:
                rest //= common
            if rest == 1:
                return candidate
    return 1


def samples_per_row(band: Band, row_s: float) -> int:
    return math.ceil(_OVERSAMPLING * band.occupied_hz * row_s)


def recorded_band_hz(recording: ArrayRecording) -> tuple[float, float]:
    half_hz = recording.setup.sample_rate_hz / 2
    if recording.samples.dtype.kind != "c":
        zone = recording.setup.nyquist_zone
        return (zone - 1) * half_hz, zone * half_hz
    carrier_hz = carrier_of(recording.setup)
    return max(0.0, carrier_hz - half_hz), carrier_hz + half_hz


def read_elements(
    recording: ArrayRecording,
    aperture: Aperture,
    ping: int,
    start: int,
    stop: int,
    *,
    centred: bool = True,
) -> tuple[NDArray[np.inexact], NDArray[np.bool_]]:
    """Samples [element, time] in shares of full scale, and which moments were recorded.

    They are zero where a value is missing, and beyond either end of the ping. Real samples are
    `centred` on zero, since an offset would step, and so ring, at every edge.
    """
    if (stop - start) * aperture.elements > MOST_VALUES_AT_ONCE:
        raise InputError(
            f"That takes {stop - start:,} samples of {aperture.elements} channels at once, and the "
            f"limit is {MOST_VALUES_AT_ONCE:,} values. Choose fewer ranges, or check the set-up."
        )
    stored, (_, length, channels) = recording.samples.dtype, recording.samples.shape
    out = np.zeros((aperture.elements, stop - start), "c8" if stored.kind == "c" else "f4")
    recorded = np.zeros(stop - start, bool)
    first, last = max(start, 0), min(stop, length)
    in_order = np.array_equal(aperture.channel, np.arange(channels))
    step = max(1, _VALUES_READ_AT_ONCE // channels)
    has_gaps = False
    for low in range(first, last, step):
        high = min(low + step, last)
        block = np.asarray(recording.samples[ping, low:high])
        block = block if in_order else block[:, aperture.channel]
        recorded[low - start : high - start] = True
        if stored.kind in "fc" and not (finite := np.abs(block) < _FILL_VALUES_FROM).all():
            block = np.where(finite, block, np.nan)
            recorded[low - start : high - start] = finite[:, aperture.live].mean(axis=1) >= 0.5
            has_gaps = True
        out[:, low - start : high - start] = block.T
    full_scale = 2.0 ** (8 * stored.itemsize - 1) if stored.kind in "iu" else 1.0
    for held, live in zip(out[:, first - start : last - start], aperture.live, strict=True):
        known = np.isfinite(held) if has_gaps else slice(None)
        if not live or not held[known].size:
            held[:] = 0
            continue
        if centred and stored.kind != "c":
            held -= held[known].mean()
        if has_gaps:
            held[~np.isfinite(held)] = 0
        if full_scale != 1:
            held *= 1 / full_scale
    return out, recorded


def to_baseband(
    samples: NDArray[np.inexact],
    recording: ArrayRecording,
    bands: Sequence[Band],
    row_samples: int,
    progress: Progress = silent,
) -> list[Baseband]:
    """Filter [element, time] samples, a whole number of rows long, through each band."""
    elements, length = samples.shape
    rate_hz, real = recording.setup.sample_rate_hz, samples.dtype.kind != "c"
    shift_hz, bin_hz = 0.0 if real else carrier_of(recording.setup), rate_hz / length
    zone = recording.setup.nyquist_zone if real else 1
    outputs, picks = [], []
    for band in bands:
        size = length // row_samples * samples_per_row(band, row_samples / rate_hz)
        centre = round((band.centre_hz - shift_hz) / bin_hz)
        reach = min(int(band.occupied_hz / 2 / bin_hz), (size - 1) // 2)
        lowest, highest = -((length - 1) // 2), (length - 1) // 2
        if real:  # the bins of the recorded zone, which sampling folded down into the first
            lowest, highest = (zone - 1) * length // 2 + 1, (zone * length - 1) // 2
        bins = np.arange(max(centre - reach, lowest), min(centre + reach, highest) + 1)
        response = band.response(shift_hz + bins * bin_hz) * np.sqrt((1 + real) * size / length)
        folded = np.minimum(bins % length, -bins % length) if real else bins
        picks.append((folded, bins - centre, response.astype(np.complex64)))
        outputs.append(
            Baseband(
                samples=np.empty((size, elements), np.complex64),
                rate_hz=size * bin_hz,
                carrier_hz=shift_hz + centre * bin_hz,
                occupied_hz=band.occupied_hz,
            )
        )

    def filter_channels(first: int) -> None:
        part = slice(first, first + _CHANNELS_AT_ONCE)
        # NumPy keeps single precision, at four times the speed, only when it normalises.
        spectrum = (np.fft.rfft if real else np.fft.fft)(samples[part], norm="ortho")
        if zone % 2 == 0:
            np.conjugate(spectrum, out=spectrum)
        for output, (bins, places, response) in zip(outputs, picks, strict=True):
            narrow = np.zeros((len(spectrum), len(output.samples)), np.complex64)
            narrow[:, places] = spectrum[:, bins] * response
            output.samples[:, part] = np.fft.ifft(narrow, norm="ortho").T

    firsts = range(0, elements, _CHANNELS_AT_ONCE)
    for done, _ in enumerate(map_blocks(filter_channels, firsts), 1):
        progress(done / len(firsts))
    return outputs
