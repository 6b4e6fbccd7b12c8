"""A raw bistatic ping on a 96-element towed array, with point targets at known map positions."""

from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.signal.windows import tukey

RATE_HZ, SECONDS, ELEMENTS, SPACING_M, SPEED_MPS = 8000, 8, 96, 0.4167, 1500.0
CENTRE_HZ, BANDWIDTH_HZ, PULSE_S, START_S = 1800.0, 200.0, 1.0, 0.5


def write(path: Path, seed: int) -> NDArray[np.float64]:
    """Return the targets' (east, north) in metres from the array's centre. One channel is dead."""
    rng = np.random.default_rng(seed)
    axis_deg = rng.uniform(0, 360)
    source = _towards(rng.uniform(0, 360)) * rng.uniform(600, 1200)
    bearings = rng.permutation([-55, -25, 5, 35]) + rng.uniform(-8, 8, 4)
    sides, ranges = rng.choice([-1, 1], 4), np.array([1800, 2500, 3200, 3900])
    targets = (_towards(axis_deg + sides * (90 - bearings)) * ranges).T
    elements = np.outer((np.arange(ELEMENTS) - (ELEMENTS - 1) / 2) * SPACING_M, _towards(axis_deg))

    t = np.arange(int(PULSE_S * RATE_HZ)) / RATE_HZ
    cycles = (CENTRE_HZ - BANDWIDTH_HZ / 2) * t + BANDWIDTH_HZ / (2 * PULSE_S) * t**2
    count = SECONDS * RATE_HZ
    pulse = np.fft.rfft(tukey(len(t), 0.25) * np.cos(2 * np.pi * cycles), count)
    frequency = np.fft.rfftfreq(count, 1 / RATE_HZ)[:, None]
    spectrum = np.zeros((len(pulse), ELEMENTS), complex)
    for target in targets:
        path_m = np.linalg.norm(target - source) + np.linalg.norm(target - elements, axis=1)
        spectrum += pulse[:, None] * np.exp(
            -2j * np.pi * frequency * (path_m / SPEED_MPS - START_S)
        )
    samples = np.fft.irfft(spectrum, count, axis=0) + rng.normal(0, 4, (count, ELEMENTS))
    samples[:, rng.integers(10, 86)] = 0

    with h5py.File(path, "w") as file:
        file["samples"] = np.rint(500 * samples).astype(np.int16)
        file.attrs.update(
            sample_rate_hz=RATE_HZ,
            element_spacing_m=SPACING_M,
            sound_speed_mps=SPEED_MPS,
            centre_frequency_hz=CENTRE_HZ,
            bandwidth_hz=BANDWIDTH_HZ,
            pulse_s=PULSE_S,
            start_s=START_S,
            axis_deg=axis_deg,
            source_east_m=source[0],
            source_north_m=source[1],
        )
    return targets


def _towards(compass_deg: float | NDArray[np.float64]) -> NDArray[np.float64]:
    return np.array([np.sin(np.radians(compass_deg)), np.cos(np.radians(compass_deg))])
