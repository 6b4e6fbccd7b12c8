"""A part of a recording made audible: band-passed, shifted in speed and brought to a safe level."""

import json
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.io.writing.output import atomic_path, plain, provenance
from halocline.lofar.lofargram.baseband import BandFilter, without_offset
from halocline.lofar.lofargram.grid import Span, usable_band
from halocline.progress import Progress, silent
from halocline.settings import Settings, setting

OUTPUT_RATE_HZ = 48_000
LONGEST_PLAY_S = 120.0
_MOST_SAMPLES = 2**24
_BLOCK_SAMPLES = 2**22
_PEAK = 0.5
_FADE_S = 0.01


@dataclass(frozen=True, kw_only=True)
class ListeningSettings(Settings, key="listening"):
    speed: float | None = setting(
        None,
        help="Speed and pitch of playback. Automatic moves the band to where hearing is good.",
        low=1 / 64,
        high=1000,
        unit="\N{MULTIPLICATION SIGN}",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Excerpt:
    samples: NDArray[np.float32]  # at OUTPUT_RATE_HZ
    span_s: Span  # what it covers; a long request is cut short
    band_hz: Span
    speed: float


def audible_speed(band_hz: Span) -> float:
    """A power of two that raises a low band to about 1.5 kHz, or lowers ultrasound below 24."""
    if band_hz[1] > OUTPUT_RATE_HZ / 2:
        return 2.0 ** math.floor(math.log2(OUTPUT_RATE_HZ / 2 / band_hz[1]))
    return 2.0 ** min(max(round(math.log2(1500 / band_hz[1])), 0), 9)


def excerpt(
    recording: SoundRecording,
    *,
    span_s: Span,
    band_hz: Span,
    channel: int = 0,
    speed: float | None = None,
    progress: Progress = silent,
) -> Excerpt:
    """Make the sound in a span and band audible, at a safe level.

    Parameters
    ----------
    speed
        Multiplies every frequency. By default it moves the band to where hearing is good.

    Returns
    -------
    Up to two minutes of `samples` at 48 kHz, with the `span_s` that they cover. Gaps are silent.

    Examples
    --------
    >>> scene = lofar.simulate(lofar.SceneSettings())
    >>> len(lofar.excerpt(scene, span_s=(0, 16), band_hz=(10, 200), speed=8).samples)
    96000
    """
    from scipy import fft

    low_hz, high_hz = usable_band(band_hz, recording.rate_hz)
    speed = speed or audible_speed((low_hz, high_hz))
    if low_hz * speed >= OUTPUT_RATE_HZ / 2:
        raise InputError("At this speed the band lies above hearing. Choose a lower speed.")
    factor = min(max(int(recording.rate_hz / (4 * high_hz)), 1), 4096)
    rate_hz = recording.rate_hz / factor
    start_s = max(span_s[0], 0)
    longest_s = min(LONGEST_PLAY_S * speed, _MOST_SAMPLES / rate_hz)
    end_s = min(span_s[1], recording.duration_s, start_s + longest_s)
    if (end_s - start_s) / speed < 4 * _FADE_S or (end_s - start_s) * rate_hz < 4:
        raise InputError("The selection is too short to hear. Select more, or lower the speed.")
    outputs = range(round(start_s * rate_hz), round(end_s * rate_hz))
    samples = without_offset(_decimated(recording, channel, factor, outputs, progress))

    length = fft.next_fast_len(len(samples), real=True)
    spectrum = fft.rfft(samples, length)
    frequency_hz = fft.rfftfreq(length, 1 / rate_hz)
    # Sloping edges keep clicks from ringing.
    inside_hz = np.minimum(frequency_hz - low_hz, high_hz - frequency_hz)
    spectrum *= np.clip(inside_hz / (0.02 * (high_hz - low_hz)) + 1, 0, 1).astype(np.float32)
    stretch = OUTPUT_RATE_HZ / (rate_hz * speed)
    sound = fft.irfft(spectrum, round(length * stretch))[: round(len(samples) * stretch)]
    return Excerpt(
        samples=_levelled(sound), span_s=(start_s, end_s), band_hz=(low_hz, high_hz), speed=speed
    )


def write_wav(path: Path, sound: Excerpt) -> None:
    import soundfile

    record = provenance()
    record["settings"] = {"span_s": sound.span_s, "band_hz": sound.band_hz, "speed": sound.speed}
    with (
        atomic_path(path) as scratch,
        soundfile.SoundFile(scratch, "w", OUTPUT_RATE_HZ, 1, "PCM_16", format="WAV") as file,
    ):
        file.software = "Halocline"  # so that a folder opens without the sounds exported into it
        file.comment = json.dumps(plain(record))
        file.write(sound.samples)


def _decimated(
    recording: SoundRecording, channel: int, factor: int, outputs: range, progress: Progress
) -> NDArray[np.inexact]:
    read = partial(recording.read, channel=channel)
    if factor == 1:
        return read(outputs.start, outputs.stop)
    low_pass, parts = BandFilter(rate_hz=recording.rate_hz, factor=factor), []
    size = _BLOCK_SAMPLES // factor
    for first in outputs[::size]:
        progress((first - outputs.start) / len(outputs))
        parts.append(low_pass.read(read, first, min(first + size, outputs.stop)))
    return np.concatenate(parts)


def _levelled(sound: NDArray[np.float32]) -> NDArray[np.float32]:
    """Set the level by the bulk of the sound, so that one snap neither deafens nor mutes it."""
    loud = np.quantile(np.abs(sound), 0.999) or np.abs(sound).max()
    if loud == 0:
        raise InputError("There is no sound in the selection.")
    edge = np.arange(len(sound), dtype=np.float32) / (_FADE_S * OUTPUT_RATE_HZ)
    fade = np.minimum(np.minimum(edge, edge[::-1]), 1)
    return np.asarray(np.clip(sound / loud, -1.5, 1.5) * fade * (_PEAK / 1.5), np.float32)
