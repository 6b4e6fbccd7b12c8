"""Vessels that pass one hydrophone: their broadband noise, their shafts and their generators."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from halocline.array_types import Floats
from halocline.lofar.detection.frontend.frames import join, split
from halocline.lofar.simulation.shallow_water import Passage, interference
from halocline.lofar.simulation.signals import add_line

_SEA_VARIANCE = 2.0  # of stable noise of unit dispersion, where that is Gaussian
_TOP_HZ = 195.0  # the lines lie in the band that is searched by default
_FRAME_S = 2.0  # longer than any echo, and shorter than the changes of the striations
_BLOCK_SAMPLES = 2**17


@dataclass(frozen=True, kw_only=True)
class _Vessel:
    course: Passage
    shaft_hz: float
    blades: int


def add_vessels(
    rng: np.random.Generator,
    samples: Floats,
    rate_hz: float,
    times_s: Floats,
    count: int,
    level_db: float,
) -> dict[str, NDArray[Any]]:
    """Add `count` passages, evenly spread in time, to sea noise. Returns their truth."""
    top_hz, share_s = min(_TOP_HZ, 0.45 * rate_hz), times_s[-1] / count
    vessels = [_vessel(rng, index * share_s, share_s, top_hz) for index in range(count)]
    variance, lines = _SEA_VARIANCE * 10 ** (level_db / 10), []
    for index, vessel in enumerate(vessels):
        delays_s, amplitudes = vessel.course.paths(times_s)
        doppler = 1 - np.gradient(delays_s[0], times_s, edge_order=2)
        swings = rng.uniform((20, 0), (150, 1), (4, 2))
        hunting = sum(np.sin(2 * np.pi * (times_s / period + phase)) for period, phase in swings)
        shaft_hz = vessel.shaft_hz * (1 + 10 ** rng.uniform(-3.7, -3) * hunting) * doppler
        turns = np.cumsum(np.interp(np.arange(len(samples)) / rate_hz, times_s, shaft_hz)) / rate_hz
        samples += variance**0.5 * _broadband(rng, vessel, 2 * np.pi * turns, rate_hz)
        for harmonic, over_db in _tones(rng, vessel, top_hz):
            heard_hz = harmonic * shaft_hz if harmonic else rng.uniform(0.6, 1) * top_hz * doppler
            gain = np.square(np.abs(interference(delays_s, amplitudes, heard_hz[:, None])[:, 0]))
            power = variance / (rate_hz / 2) * 10 ** (over_db / 10) * gain
            add_line(rng, samples, rate_hz, times_s, heard_hz, power)
            lines.append((heard_hz, index, harmonic))
    of_lines = ("line_frequencies_hz", "line_vessel", "line_harmonic")
    truth = dict(zip(of_lines, map(np.array, zip(*lines, strict=True)), strict=True))
    for name in ("closest_s", "closest_m", "speed_mps"):
        truth[name] = np.array([getattr(vessel.course, name) for vessel in vessels])
    for name in ("shaft_hz", "blades"):
        truth[name] = np.array([getattr(vessel, name) for vessel in vessels])
    return truth


def _vessel(rng: np.random.Generator, start_s: float, span_s: float, top_hz: float) -> _Vessel:
    """It passes near enough for its whole Doppler curve to fit the span."""
    water_m, speed_mps = rng.uniform(40, 120), rng.uniform(5, 10)
    course = Passage(
        closest_s=start_s + span_s * rng.uniform(0.42, 0.58),
        closest_m=speed_mps * float(np.clip(span_s, 150, 600)) * rng.uniform(0.11, 0.18),
        speed_mps=speed_mps,
        water_m=water_m,
        source_m=rng.uniform(5, 9),
        hydrophone_m=water_m * rng.uniform(0.5, 0.98),
        seabed_reflection=rng.uniform(0.5, 0.8),
    )
    shaft_hz = rng.uniform(5.5, 11) * top_hz / _TOP_HZ
    return _Vessel(course=course, shaft_hz=shaft_hz, blades=int(rng.integers(3, 6)))


def _tones(rng: np.random.Generator, vessel: _Vessel, top_hz: float) -> Iterator[tuple[int, float]]:
    """Each line's harmonic number, and its level over the vessel's own noise in one hertz."""
    for harmonic in range(2, min(int(top_hz / vessel.shaft_hz), 16) + 1):
        if harmonic % vessel.blades == 0:
            yield harmonic, rng.uniform(8, 14)
        elif rng.random() < 0.4:
            yield harmonic, rng.uniform(-2, 6)
    for _ in range(2):
        yield 0, rng.uniform(9, 15)


def _broadband(rng: np.random.Generator, vessel: _Vessel, angle: Floats, rate_hz: float) -> Floats:
    """Cavitation, which beats with the shaft's `angle` and the blades, after all the paths."""
    beat = 1 + 0.15 * np.cos(angle) + 0.3 * np.cos(vessel.blades * angle)
    sent = (beat * rng.standard_normal(len(angle))).astype(np.float32)
    size = 2 * round(_FRAME_S * rate_hz / 2)
    frames, frequencies_hz = split(sent, size), fft.rfftfreq(size, 1 / rate_hz)
    block = max(1, _BLOCK_SAMPLES // size)
    for first in range(0, len(frames), block):
        rows = frames[first : first + block]
        paths = vessel.course.paths((first + np.arange(len(rows))) * size / 2 / rate_hz)
        rows[:] = fft.irfft(fft.rfft(rows) * interference(*paths, frequencies_hz))
    return join(frames, len(sent))
