"""Half-overlapping frames that can be edited and put together again, and running medians."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from halocline.array_types import Complexes, Floats, Mask


@lru_cache(maxsize=64)
def sine_window(size: int) -> NDArray[np.float32]:
    """Its square is the Hann window, so that half-overlapping squares sum to one."""
    window = np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size).astype(np.float32)
    window.flags.writeable = False
    return window


def split(signal: NDArray[Any], size: int) -> NDArray[Any]:
    """Sine-windowed frames [..., frame, size]; frame k is centred on sample k * size / 2."""
    hop, (*outer, length) = size // 2, signal.shape
    padded = np.zeros((*outer, -(-length // hop) + 2, hop), signal.dtype)
    padded.reshape(*outer, -1)[..., hop : hop + length] = signal
    return np.concatenate([padded[..., :-1, :], padded[..., 1:, :]], axis=-1) * sine_window(size)


def join(frames: NDArray[Any], length: int) -> NDArray[Any]:
    """The inverse of `split`."""
    hop = frames.shape[1] // 2
    window = sine_window(2 * hop)
    return (frames[:-1, hop:] * window[hop:] + frames[1:, :hop] * window[:hop]).ravel()[:length]


def spectrogram(samples: Complexes, size: int, points_per_bin: int = 1) -> Floats:
    """Hann power [..., frame, point] in `split`'s frames. White noise reads as its variance."""
    spectra = fft.fft(split(samples, size) * sine_window(size), points_per_bin * size)
    return (np.square(spectra.real) + np.square(spectra.imag)) / np.float32(0.375 * size)


def middle(values: Floats) -> Floats:
    """The median along the last axis. Sorting is vectorised, and so beats `np.median`."""
    return np.sort(values)[..., values.shape[-1] // 2]


def running_median(values: Floats, width: int, *, keep_ends: bool = False) -> Floats:
    """Over an odd `width`. With `keep_ends`, a slope that runs up to an end is left whole."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(width // 2,) * 2], "symmetric")
    if keep_ends:
        padded[..., : width // 2], padded[..., -(width // 2) :] = values[..., :1], values[..., -1:]
    return middle(sliding_window_view(padded, width, axis=-1))


def runs(mask: Mask) -> list[tuple[int, int]]:
    """The start and stop of each run of true values."""
    padded = np.concatenate([[False], mask, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
