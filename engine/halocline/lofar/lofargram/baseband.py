"""One band of a fast recording as a slow signal, so that later steps cost almost nothing."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Reader = Callable[[int, int], NDArray[np.float32]]
"""Gives the samples from a start to a stop; NaN where there are none."""

PHASES = 16
"""The filter's length in output samples."""
_KAISER_BETA = 12.0  # about 117 dB of rejection and 0.00002 dB of ripple
CHUNK_SAMPLES = 2**19  # stays in the cache


class BandFilter:
    """Shift `centre_hz` to zero, low-pass and keep every `factor`-th sample, with no delay.

    The response is flat within a quarter of the output rate on either side of the centre, and
    nothing aliases into that span. With a centre of zero the output is real. Otherwise it is
    complex, and a sine of amplitude A leaves as a phasor of amplitude A / 2.
    """

    def __init__(self, *, rate_hz: float, factor: int, centre_hz: float = 0.0) -> None:
        self.factor = factor
        self.rate_hz = rate_hz / factor
        self._cycles_per_output = centre_hz / self.rate_hz
        lag = np.arange(PHASES * factor) / factor - PHASES // 2
        taps = np.sinc(lag) * np.kaiser(len(lag) + 1, _KAISER_BETA)[:-1]
        shifted = taps / taps.sum() * np.exp(-2j * np.pi * self._cycles_per_output * lag)
        parts = [shifted.real, shifted.imag] if centre_hz else [shifted.real]
        self._taps = np.concatenate(parts).reshape(-1, factor).astype(np.float32)

    def input_span(self, start: int, stop: int) -> tuple[int, int]:
        """Return the input samples that outputs `start` to `stop` need."""
        return (start - PHASES // 2) * self.factor, (stop + PHASES // 2 - 1) * self.factor

    def apply(self, samples: NDArray[np.float32], start: int) -> NDArray[np.inexact]:
        """Return the outputs from `start` on, given the samples of their `input_span`.

        Output m lies at input sample m * factor, so blocks join exactly. A NaN spoils only the
        `PHASES` outputs around it.
        """
        with np.errstate(invalid="ignore", over="ignore"):
            # One matrix product does every multiplication of the polyphase filter.
            products = self._taps @ samples.reshape(-1, self.factor).T
            parts = products.reshape(-1, PHASES, products.shape[1])
            count = parts.shape[2] - PHASES + 1
            sums = parts[:, 0, :count].copy()
            for phase in range(1, PHASES):
                sums += parts[:, phase, phase : phase + count]
            if len(sums) == 1:
                return np.asarray(sums[0])
            cycles = self._cycles_per_output * np.arange(start, start + count) % 1
            shifted = (sums[0] + 1j * sums[1]) * np.exp(-2j * np.pi * cycles)
        return np.asarray(shifted, np.complex64)

    def read(
        self, source: Reader, start: int, stop: int, chunk_samples: int = CHUNK_SAMPLES
    ) -> NDArray[np.inexact]:
        """Return outputs `start` to `stop`, holding only a chunk of the input at a time."""
        step = max(chunk_samples // self.factor, 8 * PHASES)
        chunks = ((first, min(first + step, stop)) for first in range(start, stop, step))
        return np.concatenate([self.apply(source(*self.input_span(a, b)), a) for a, b in chunks])


def without_offset(samples: NDArray[np.inexact]) -> NDArray[np.inexact]:
    """Return the samples less their mean, with silence in the gaps."""
    heard = np.isfinite(samples)
    return np.where(heard, samples - (samples[heard].mean() if heard.any() else 0), 0)
