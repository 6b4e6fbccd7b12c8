"""The makings of a simulated recording: noise, lines, slow changes and a recorder."""

import numpy as np

from halocline.array_types import Floats


def stable_noise(rng: np.random.Generator, alpha: float, count: int) -> Floats:
    """Samples with the characteristic function exp(-|t|^alpha), after Chambers, Mallows, Stuck."""
    angle = np.pi * (rng.random(count) - 0.5)
    cosines = np.abs(
        np.cos(np.float32(1 - alpha) * angle.astype(np.float32))
    )  # rounding may flip it
    spread = (rng.standard_exponential(count) / cosines) ** (1 - 1 / alpha)
    return np.sin((alpha * angle).astype(np.float32)) * spread / np.cos(angle) ** (1 / alpha)


def add_line(
    rng: np.random.Generator,
    samples: Floats,
    rate_hz: float,
    times_s: Floats,
    path_hz: Floats,
    variance: Floats,
) -> None:
    """Add a phase-continuous line whose frequency and variance are given at `times_s`."""
    now_s = np.arange(len(samples)) / rate_hz
    cycles = np.cumsum(np.interp(now_s, times_s, path_hz)) / rate_hz + rng.random()
    phase = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    samples += np.interp(now_s, times_s, np.sqrt(2 * variance)) * np.sin(phase)


def random_walk(
    rng: np.random.Generator, count: int, step: float, limits: tuple[float, float]
) -> Floats:
    """It starts away from its limits, and is mirrored when it meets one."""
    low, width = limits[0], limits[1] - limits[0]
    free = width * rng.uniform(0.1, 0.95) + np.cumsum(rng.normal(0, step, count))
    return low + width - np.abs(free % (2 * width) - width)


def slow_drift(rng: np.random.Generator, count: int, period: float) -> Floats:
    """Random values of about unit RMS, `period` samples apart, joined by straight lines."""
    knots = rng.normal(0, 1.22, int(count / period) + 2)
    return np.interp(np.arange(count) / period, np.arange(len(knots)), knots)


def through_recorder(rng: np.random.Generator, samples: Floats) -> Floats:
    """After a falling response with one resonance, a drifting gain and an offset."""
    from scipy.signal import lfilter

    resonance = rng.uniform(0.8, 0.93) * np.exp(2j * np.pi * rng.uniform(0.02, 0.3))
    poles = np.poly([rng.uniform(0.5, 0.98), resonance, np.conj(resonance)]).real
    coloured = lfilter([1.0], poles, samples)
    coloured /= np.median(np.abs(coloured[::16]))
    drift_db = 3 * slow_drift(rng, len(samples), len(samples) / rng.uniform(2, 6))
    return coloured * np.exp(drift_db * (np.log(10) / 20)) + rng.uniform(-12, 12)
