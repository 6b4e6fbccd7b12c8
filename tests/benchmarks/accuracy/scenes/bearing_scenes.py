"""Test scenes for beam-pattern deconvolution on a half-wavelength line array.

Intensity lives on CELLS equal steps of u = sin(bearing) over [-1, 1). Element n sees a plane
wave as exp(+j pi n u). Levels are scaled so that a flat field S beamforms to S.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
CELLS = 640
U = -1 + 2 * np.arange(CELLS) / CELLS
BEARING_DEG = np.degrees(np.arcsin(U))

# name: (centre, [(from, to, relative dB)]) in degrees, after the method's published test cases
CASES = {
    "narrow-broadside": (0, [(-0.5, 0.5, 0)]),
    "narrow-endfire": (65, [(-0.5, 0.5, 0)]),
    "wide-broadside": (0, [(-10, 0, 0), (0, 10, -10)]),
    "wide-endfire": (65, [(-10, 0, 0), (0, 10, -10)]),
    "pair-broadside": (0, [(-1.5, -0.5, 0), (0.5, 1.5, 0)]),
    "pair-endfire": (65, [(-2.25, -1.25, 0), (1.25, 2.25, 0)]),
}


@dataclass(frozen=True)
class Scenes:
    truth: Floats  # [scene, cell] expected intensity
    image: Floats  # [scene, cell] conventional beamformer output
    snapshots: NDArray[np.complex128] | None = None  # [scene, look, element]


def blur(field: Floats, elements: int) -> Floats:
    """Expected output of an untapered beamformer."""
    pattern = np.abs(np.fft.fft(np.ones(elements), CELLS)) ** 2
    return np.fft.irfft(np.fft.rfft(field) * np.fft.rfft(pattern / pattern.sum()), CELLS)


def published_case(name: str, seed: int, count: int = 50) -> Scenes:
    """Box targets on a flat floor, 20 dB above it in the 32-element image, free of noise."""
    rng = np.random.default_rng(seed)
    centre, boxes = CASES[name]
    offset = BEARING_DEG - centre - rng.uniform(-2, 2, (count, 1))
    shape = sum(((offset >= a) & (offset < b)) * 10 ** (db / 10) for a, b, db in boxes)
    truth = 1 + 99 * shape / blur(shape, 32).max(axis=1, keepdims=True)
    return Scenes(truth, blur(truth, 32))


def ideal(seed: int, count: int = 500, elements: int = 32) -> Scenes:
    """The published training model: a ten-look speckled field, convolved exactly."""
    rng = np.random.default_rng(seed)
    truth = np.stack([_random_field(rng) for _ in range(count)])
    return Scenes(truth, blur(truth * rng.gamma(10, 0.1, truth.shape), elements))


def measured(seed: int, looks: int, count: int = 500, elements: int = 32) -> Scenes:
    """What an array records: a few coherent looks through 0.5 dB and 3 degree channel errors."""
    rng = np.random.default_rng(seed)
    truth = np.stack([_random_field(rng) for _ in range(count)])
    steering = np.exp(1j * np.pi * np.outer(U, np.arange(elements)))
    waves = rng.normal(size=(count, looks, CELLS, 2)) @ np.array([1, 1j])
    snapshots = (waves * np.sqrt(truth[:, None] / (2 * CELLS))) @ steering
    gain_db = rng.normal(0, 0.5, (count, 1, elements))
    phase = rng.normal(0, np.radians(3), (count, 1, elements))
    snapshots *= 10 ** (gain_db / 20) * np.exp(1j * phase)
    image = np.mean(np.abs(snapshots @ steering.conj().T) ** 2, axis=1) / elements
    return Scenes(truth, image, snapshots)


def mse_db(estimate: Floats, truth: Floats) -> float:
    """Mean squared error in dB squared; gain over CBF is mse_db(image) / mse_db(estimate)."""
    return float(np.mean((10 * np.log10(np.maximum(estimate, 1e-12) / truth)) ** 2))


def _random_field(rng: np.random.Generator) -> Floats:
    floor = 10 ** (_ambient_db(rng) / 10)
    field = floor.copy()
    for _ in range(rng.integers(1, 5)):
        centre, kind = rng.uniform(-90, 90), rng.random()
        if kind < 0.4:
            parts = [(centre, rng.uniform(0, 3))]
        elif kind < 0.6:
            parts = [(centre, rng.uniform(3, 10))]
        elif kind < 0.8:
            parts = [(centre + rng.uniform(-8, 8), rng.uniform(3, 10)) for _ in range(3)]
        else:
            left, right, gap = rng.uniform(0, 3), rng.uniform(0, 3), rng.uniform(0.5, 4)
            parts = [(centre - left - gap / 2, left), (centre + right + gap / 2, right)]
        for middle, half_width in parts:
            edge = np.maximum(np.abs(BEARING_DEG - middle) - half_width, 0)
            softness = 10 ** rng.uniform(-0.7, 0.8)
            field += floor * 10 ** rng.uniform(0, 3) * np.exp(-0.5 * (edge / softness) ** 2)
    return field


def _ambient_db(rng: np.random.Generator) -> Floats:
    """Midpoint displacement between -40 and -10 dB, smoothed over ten cells."""
    level, spread = np.full(2, rng.uniform(-40, -10)), 20.0
    for _ in range(10):
        middle = (level[:-1] + level[1:]) / 2 + rng.uniform(-0.5, 0.5, len(level) - 1) * spread
        level = np.insert(level, np.arange(1, len(level)), np.clip(middle, -40, -10))
        spread *= 0.45
    level = np.interp(U, np.linspace(-1, 1, len(level)), level)
    return np.mean([np.roll(level, shift) for shift in range(-5, 5)], axis=0)
