"""Finds the direct arrivals of the pulse in a continuous recording."""

import math

import numpy as np

from halocline.array_types import Complexes, Float64s, Indices
from halocline.io.recordings import ArrayRecording, full_scale
from halocline.oawrs.beamforming.bands import Band
from halocline.oawrs.beamforming.baseband import fast_size, nearest_row_samples, to_baseband
from halocline.parallel import map_blocks
from halocline.progress import Progress

_SAMPLES_AT_ONCE = 1 << 18
_CELLS_TO_A_TICK = 2
_LEAST_CONTRAST = 100.0  # of a blast over the median of the compressed sound
_PEERS = 0.25  # the power, over the strongest's, of the arrivals that tell the pings' rhythm
_MOST_FADING = 1 / 16  # of a blast's power, from one ping to the next
_MULTIPATH_S = 0.1  # an arrival this much earlier, and nearly as strong, is the direct one


def find_blasts(
    recording: ArrayRecording, ping: int, channels: Indices, band: Band, progress: Progress
) -> Float64s:
    """The times at which the pulse reached these channels, in seconds from the first sample.

    A blast is an arrival that outshines those round it, so the source may come and go.
    """
    from scipy.ndimage import maximum_filter1d

    power, rate_hz = _compressed_power(recording, ping, channels, band, progress)
    least = _LEAST_CONTRAST * np.median(power[power > 0]) if power.any() else math.inf

    def highest_within(reach_s: float) -> Float64s:
        return np.asarray(maximum_filter1d(power, 2 * math.ceil(reach_s * rate_hz) + 1))

    apart_s = 2 * band.length_s + 20 / band.width_hz
    peaks = np.flatnonzero((power == highest_within(apart_s)) & (power > least))
    if len(peaks) > 1:
        # The second strongest sets the measure, so that one bang does not hide the rhythm.
        second = np.sort(power[peaks])[-2]
        measure = second if np.count_nonzero(power[peaks] > _PEERS * second) > 3 else power.max()
        leading = peaks[power[peaks] > _PEERS * measure]
        interval_s = (
            np.median(np.diff(leading)) / rate_hz if len(leading) > 1 else len(power) / rate_hz
        )
        alone = power[peaks] == highest_within(0.3 * interval_s)[peaks]
        strong = power[peaks] > _MOST_FADING * np.minimum(
            highest_within(1.2 * interval_s)[peaks], measure
        )
        peaks = peaks[alone & strong]
    reach = math.ceil(min(_MULTIPATH_S, band.length_s) * rate_hz)
    return np.array([_first_arrival(power, peak, reach) for peak in peaks.tolist()]) / rate_hz


def lean_of_blast(
    recording: ArrayRecording, ping: int, time_s: float, channels: Indices, band: Band
) -> float:
    """From -1 to 1: the cosine of the angle between the array's axis and a blast's direction."""
    rate_hz, tick = recording.setup.sample_rate_hz, _tick(recording, band)
    x_m = recording.positions_m[channels, 0]
    reach_s = np.ptp(x_m) / recording.setup.sound_speed_mps + 4 / band.width_hz
    start = round((time_s - reach_s) * rate_hz)
    ticks = fast_size(math.ceil((2 * reach_s + band.length_s) * rate_hz / tick) + 1)
    signals, own_hz, carrier_hz = _compressed(recording, ping, channels, band, start, ticks)
    spectra = np.fft.fft(signals[: math.ceil(2 * reach_s * own_hz)], axis=0)
    frequency_hz = carrier_hz + np.fft.fftfreq(len(spectra), 1 / own_hz)
    cosines, power = np.linspace(-1, 1, 801), np.zeros(801)
    for hz, spectrum in zip(frequency_hz, spectra, strict=True):
        turns = np.outer(cosines, x_m) * hz / recording.setup.sound_speed_mps
        power += np.abs(np.exp(-2j * np.pi * turns) @ spectrum) ** 2
    return float(cosines[power.argmax()])


def _first_arrival(power: Float64s, peak: int, reach: int) -> float:
    """Its place between samples."""
    low = max(peak - reach, 0)
    peak = low + int(np.argmax(power[low : peak + 1] > _PEERS * power[peak]))
    while peak + 1 < len(power) and power[peak + 1] > power[peak]:
        peak += 1
    if not 0 < peak < len(power) - 1:
        return peak
    before, at, after = np.sqrt(power[peak - 1 : peak + 2])
    return peak + float((after - before) / (2 * (2 * at - before - after) + 1e-30))


def _compressed_power(
    recording: ArrayRecording, ping: int, channels: Indices, band: Band, progress: Progress
) -> tuple[Float64s, float]:
    """The median over the channels, which a dead or a roaring one does not move, and its rate."""
    tick, length = _tick(recording, band), recording.samples.shape[1]
    margin = math.ceil(band.length_s * recording.setup.sample_rate_hz / tick) + 8
    whole = math.ceil(length / tick)
    ticks = fast_size(min(max(_SAMPLES_AT_ONCE // tick, 4 * margin), whole + 2 * margin))
    firsts = range(0, whole, ticks - 2 * margin)

    def listen(first: int) -> tuple[Float64s, float]:
        signals, rate_hz, _ = _compressed(
            recording, ping, channels, band, (first - margin) * tick, ticks
        )
        spare = len(signals) // ticks * margin
        return np.median(np.abs(signals[spare:-spare]) ** 2, axis=1), rate_hz

    pieces = []
    for piece in map_blocks(listen, firsts):
        pieces.append(piece)
        progress(len(pieces) / len(firsts))
    return np.concatenate([power for power, _ in pieces]), pieces[0][1]


def _tick(recording: ArrayRecording, band: Band) -> int:
    """The samples that become a whole number of compressed ones."""
    return nearest_row_samples(_CELLS_TO_A_TICK * recording.setup.sample_rate_hz / band.width_hz)


def _compressed(
    recording: ArrayRecording, ping: int, channels: Indices, band: Band, start: int, ticks: int
) -> tuple[Complexes, float, float]:
    """Matched-filtered [time, channel] from a sample on, with its rate and its carrier."""
    tick, stored = _tick(recording, band), recording.samples
    samples = np.zeros((len(channels), ticks * tick), "c8" if stored.dtype.kind == "c" else "f4")
    low, high = max(start, 0), min(start + ticks * tick, stored.shape[1])
    lowest = int(channels.min())
    block = np.asarray(stored[ping, low:high, lowest : channels.max() + 1])[:, channels - lowest]
    samples[:, low - start : high - start] = block.T - np.float32(full_scale(stored.dtype)[0])
    samples[~(np.abs(samples) < 1e15)] = 0
    (signals,) = to_baseband(samples, recording, [band], tick)
    return signals.samples, signals.rate_hz, signals.carrier_hz
