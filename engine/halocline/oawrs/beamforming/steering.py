"""Delay and sum with true delays, for plane or curved wavefronts."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Float64s
from halocline.oawrs.array.response import phasors
from halocline.oawrs.beamforming.baseband import Baseband, Signals, fast_size

__all__ = ["FILTER_TAIL", "Shaping", "advance_and_sum", "arrival_delays_s", "phasors"]

FILTER_TAIL = 16  # samples after which a delay filter has fallen about 60 dB


class Shaping(NamedTuple):
    """A further filter for each beam."""

    response: Callable[[Float64s], NDArray[np.inexact]]  # [frequency, beam]
    reach_s: float


def arrival_delays_s(
    position_m: Float64s, sines: Float64s, sound_speed_mps: float, distance_m: ArrayLike = math.inf
) -> Float64s:
    """[element, beam]: how much later than its centre each element of a line hears a source.

    `distance_m` is one value, or one for each beam. A sine beyond 1 is a wave slower than sound.
    """
    x, real_sines = position_m[:, None], np.clip(sines, -1, 1)
    nearness = 1 / np.asarray(distance_m, float)
    extra_m = -x * sines
    if nearness.any():
        # sqrt(r^2 - 2 r x u + x^2) - r, in a form that keeps its digits at any distance.
        lead = x * (x * nearness - 2 * real_sines)
        extra_m += lead / (1 + np.sqrt(np.maximum(1 + lead * nearness, 0))) + x * real_sines
    return extra_m / sound_speed_mps


def advance_and_sum(
    signals: Baseband,
    advance_s: Float64s,
    weights: NDArray[np.floating],
    start: int,
    stop: int,
    shaping: Shaping | None = None,
) -> Signals:
    """out[t, j] = sum over i of weights[i, j] * signals[t + advance_s[i, j], i], start <= t < stop.

    Short overlapping blocks share one steering matrix for each frequency, so the work is a few
    dozen matrix products. Inputs whose weights are all zero cost nothing.
    """
    weights = np.broadcast_to(weights, advance_s.shape)
    used = np.flatnonzero(weights.any(axis=1))
    advance_s, count = advance_s[used], stop - start
    reach_s = np.abs(advance_s).max(initial=0) + (shaping.reach_s if shaping else 0)
    guard = FILTER_TAIL + math.ceil(reach_s * signals.rate_hz)
    size = fast_size(min(count + 2 * guard, 8 * guard))
    hop = size - 2 * guard
    blocks = -(-count // hop)

    padded = np.zeros((blocks * hop + 2 * guard, len(used)), np.complex64)
    first = start - guard
    low, high = max(first, 0), min(first + len(padded), len(signals.samples))
    padded[low - first : high - first] = signals.samples[low:high, used]
    windows = sliding_window_view(padded, size, axis=0)[::hop].transpose(2, 0, 1)
    spectra = np.ascontiguousarray(np.fft.fft(windows, axis=0, norm="ortho"))
    offset_hz = np.fft.fftfreq(size, 1 / signals.rate_hz)
    # Falling smoothly to zero outside the band keeps each delay's impulse response short.
    spare = (signals.rate_hz - 2 * np.abs(offset_hz)) / (signals.rate_hz - signals.occupied_hz)
    spectra *= (np.sin(np.pi / 2 * np.clip(spare, 0, 1)) ** 2).astype(np.float32)[:, None, None]

    rising = np.argsort(offset_hz)
    steering = phasors((signals.carrier_hz + offset_hz[rising[0]]) * advance_s)
    steering *= weights[used].astype(np.float32)
    turn = phasors(signals.rate_hz / size * advance_s)
    beams = np.empty((size, blocks, advance_s.shape[1]), np.complex64)
    for frequency in rising:
        np.matmul(spectra[frequency], steering, out=beams[frequency])
        steering *= turn
    if shaping:
        beams *= shaping.response(signals.carrier_hz + offset_hz).astype(np.complex64)[:, None]
    np.fft.ifft(beams, axis=0, norm="ortho", out=beams)
    return beams[guard : guard + hop].swapaxes(0, 1).reshape(blocks * hop, -1)[:count]
