"""A quick look for strong lines in the bands and channels that a search leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d

from halocline.array_types import Floats
from halocline.io.recordings import SoundRecording
from halocline.lofar.detection.frontend.frames import middle, sine_window, split

_FRAME_CELLS, _FRAMES = 2, 9  # a bin is half a cell, and an excerpt lasts ten steps
_MOST_EXCERPTS, _STEPS_PER_EXCERPT, _MOST_SAMPLES = 8, 200, 2**24
_FLOOR_BINS = 32
_STRONG, _SHARP = 16.0, 5.0  # over the floor, and over the bins a cell away, as no ridge is
_MOST_LINES = 8


@dataclass(frozen=True, kw_only=True)
class Outlier:
    """A strong line in a band or a channel that was not searched."""

    frequency_hz: float
    snr_db: float  # over the noise in one cell
    channel: int


def outliers(
    recording: SoundRecording, band_hz: tuple[float, float], channels: Sequence[int], cell_hz: float
) -> tuple[Outlier, ...]:
    """The strongest first. Only a few excerpts are heard, so a brief line may be missed."""
    size = 2 * fft.next_fast_len(round(_FRAME_CELLS * recording.rate_hz / cell_hz / 2), real=True)
    length, bin_hz = (_FRAMES + 1) * size // 2, recording.rate_hz / size
    affordable = _MOST_SAMPLES // length
    others = [channel for channel in range(recording.channels) if channel not in channels]
    heard = [*channels, *others][: max(affordable, 1)]
    found: list[Outlier] = []
    for start in _excerpts(recording, length, size, max(affordable // len(heard), 1)):
        for channel in heard:
            for at, snr in _peaks(recording.read(start, start + length, channel), size):
                if (
                    channel in others
                    or not band_hz[0] - cell_hz <= at * bin_hz <= band_hz[1] + cell_hz
                ):
                    snr_db = float(10 * np.log10(snr * 1.5 * bin_hz / cell_hz))
                    found.append(Outlier(frequency_hz=at * bin_hz, snr_db=snr_db, channel=channel))
    kept: list[Outlier] = []
    for line in sorted(found, key=lambda line: -line.snr_db):
        same_hz = 2 * cell_hz + 0.01 * line.frequency_hz
        if len(kept) < _MOST_LINES and not any(
            other.channel == line.channel and abs(other.frequency_hz - line.frequency_hz) < same_hz
            for other in kept
        ):
            kept.append(line)
    return tuple(kept)


def _excerpts(recording: SoundRecording, length: int, size: int, most: int) -> list[int]:
    """Their starts, spread evenly over the sound that was recorded."""
    ends = np.cumsum([segment.stop - segment.start for segment in recording.segments])
    steps = ends[-1] * _FRAME_CELLS / size
    count = min(1 + int(steps / _STEPS_PER_EXCERPT), _MOST_EXCERPTS, most)
    places = (np.arange(count) + 0.5) * ends[-1] / count
    starts = []
    for place, index in zip(places, np.searchsorted(ends, places), strict=True):
        segment = recording.segments[index]
        centre = segment.stop - int(ends[index] - place)
        starts.append(max(min(centre - length // 2, segment.stop - length), segment.start))
    return starts


def _peaks(samples: Floats, size: int) -> list[tuple[int, float]]:
    """The bin and height of each narrow peak that most frames of an excerpt share."""
    frames = split(samples, size)[1:-1]
    frames = frames[np.isfinite(frames).all(axis=1)]
    if len(frames) < _FRAMES // 2 or size < 8 * _FLOOR_BINS:
        return []
    window = sine_window(size)
    frames -= frames.mean() / window.mean() * window
    power = middle(np.square(np.abs(fft.rfft(frames * window)[:, :-1]), dtype=float).T)
    whole = len(power) // _FLOOR_BINS * _FLOOR_BINS
    floors = maximum_filter1d(middle(power[:whole].reshape(-1, _FLOOR_BINS)), 2) / np.log(2)
    floor = np.repeat(floors, _FLOOR_BINS) + 1e-8 * power.max() + 1e-300  # over rounding's spurs
    bins = np.arange(3 * _FRAME_CELLS, whole - 2)
    peak = power[bins] == maximum_filter1d(power, 5)[bins]
    peak &= power[bins] > _STRONG * np.log(2) * floor[bins]
    peak &= power[bins] > _SHARP * np.sqrt(power[bins - 2] * power[bins + 2])
    return [(int(at), float(power[at] / floor[at])) for at in bins[peak]]
