"""The sound that tiles are cut from, at the lowest rate at which its impulses can be suppressed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.recordings import Segment, SoundRecording
from halocline.lofar.detection.frontend.suppression import SuppressedSound
from halocline.lofar.lofargram.baseband import BandFilter

_FEWEST_STEP_SAMPLES = 1200  # keeps an impulse brief beside a step
_LEAST_FACTOR = 4  # less saves no time
# Slowing the sound smears an impulse. That costs up to 0.5 dB at this alpha, and more below it.
_IMPULSIVE_ALPHA = 1.85


class Listener:
    """One channel, for a search that reaches `top_cell`. It is safe to use from several threads."""

    def __init__(
        self,
        recording: SoundRecording,
        channel: int,
        suppression: str,
        step_samples: int,
        top_cell: int,
    ) -> None:
        self._step_samples, self._suppression = step_samples, suppression
        self._full = SuppressedSound(recording, channel, suppression)
        self._slow: SuppressedSound | None = None
        most = step_samples // max(_FEWEST_STEP_SAMPLES, 4 * top_cell)
        self._factor = next(_divisors(step_samples, most), 1)
        if self._factor > 1:
            samples = _Slowed(recording, channel, self._factor)
            slowed = SoundRecording(
                name=recording.name,
                segments=(Segment(start=0, samples=samples),),
                rate_hz=recording.rate_hz / self._factor,
            )
            self._slow = SuppressedSound(slowed, 0, suppression)

    def sound(self, start: int, stop: int) -> tuple[SuppressedSound, int]:
        """The sound that suits these steps, and how many of its samples make a step."""
        if self._slow is not None:
            step = self._step_samples // self._factor
            fits = self._slow.fits(start * step, stop * step)
            if self._suppression == "off" or all(fit.alpha > _IMPULSIVE_ALPHA for fit in fits):
                return self._slow, step
        return self._full, self._step_samples


def _divisors(number: int, most: int) -> Iterator[int]:
    return (factor for factor in range(most, _LEAST_FACTOR - 1, -1) if number % factor == 0)


class _Slowed:
    """One channel, low-passed and decimated, as a lazy array [time, 1]."""

    dtype: np.dtype[Any] = np.dtype(np.float32)

    def __init__(self, recording: SoundRecording, channel: int, factor: int) -> None:
        self._recording, self._channel = recording, channel
        self._filter = BandFilter(rate_hz=recording.rate_hz, factor=factor)
        self.shape = (-(-recording.length // factor), 1)

    def __getitem__(self, index: tuple[slice, int], /) -> NDArray[np.inexact]:
        return self._filter.read(self._read, index[0].start, index[0].stop)

    def _read(self, start: int, stop: int) -> NDArray[np.float32]:
        return self._recording.read(start, stop, self._channel)
