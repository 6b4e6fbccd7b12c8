"""Test recordings for weak-line detection in symmetric alpha-stable noise, and their scores.

A recording is SECONDS long at RATE_HZ. Lines are judged on a grid of one second by one hertz.
MSNR is the variance of each line over the noise's dispersion, which is 1 (variance 2 at alpha 2).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
RATE_HZ, SECONDS, BINS = 1000, 128, 128
# Random-walk step of the highest line, in Hz per square root of a second (log-uniform range).
WANDER = {"wandering": (0.6, 1.5), "steady": (0.002, 0.05), "unrelated": (0.005, 1.0)}


@dataclass(frozen=True)
class Recording:
    samples: Floats
    mask: Mask  # [second, hertz], true on a line
    alpha: float


def make(suite: str, msnr_db: float | None, seed: int) -> Recording:
    """One to five phase-continuous lines below 100 Hz, or noise alone if `msnr_db` is None.

    `wandering` and `steady` lines are harmonics that last throughout. `unrelated` lines each
    have their own frequency and wander, and may start late or stop early.
    """
    rng = np.random.default_rng(seed)
    alpha = rng.uniform(1.3, 2.0)
    samples = stable_noise(rng, alpha, RATE_HZ * SECONDS)
    mask = np.zeros((SECONDS, BINS), dtype=bool)
    if msnr_db is None:
        return Recording(samples, mask, alpha)
    top_hz, lines, second = _walk(rng, suite), rng.integers(1, 6), np.arange(SECONDS)
    for harmonic in range(1, lines + 1):
        track_hz, alive = top_hz * harmonic / lines, second >= 0
        if suite == "unrelated":
            track_hz = _walk(rng, suite)
            alive = (second >= rng.uniform(-40, 40)) & (second < rng.uniform(88, 168))
        cycles = np.cumsum(np.repeat(track_hz, RATE_HZ // 10)) / RATE_HZ + rng.random()
        amplitude = np.sqrt(2 * 10 ** (msnr_db / 10)) * np.repeat(alive, RATE_HZ)
        samples += amplitude * np.sin(2 * np.pi * cycles)
        mask[second[alive], track_hz.reshape(-1, 10).mean(1).round().astype(int)[alive]] = True
    return Recording(samples, mask, alpha)


def as_recorded(samples: Floats, seed: int) -> Floats:
    """The same sound after a sloping, humped response, a drifting gain and a DC offset."""
    rng = np.random.default_rng(seed)
    hump = 0.9 * np.exp(2j * np.pi * rng.uniform(20, 200) / RATE_HZ)
    poles = np.poly([rng.uniform(0.7, 0.98), hump, hump.conjugate()]).real
    gain_db = 5 * np.sin(np.linspace(0, rng.uniform(2, 10), len(samples)) + rng.uniform(0, 7))
    coloured = lfilter([1], poles, samples) * 10 ** (gain_db / 20)
    return 1e-3 * (coloured / np.median(np.abs(coloured)) + 10)


def _walk(rng: np.random.Generator, suite: str) -> Floats:
    """Frequency every tenth of a second, reflected at 15 and 100 Hz."""
    step = np.exp(rng.uniform(*np.log(WANDER[suite])))
    walk = rng.uniform(25, 95) + np.cumsum(rng.normal(0, step / np.sqrt(10), 10 * SECONDS))
    return 100 - np.abs(100 - (15 + np.abs(walk - 15)))


def stable_noise(rng: np.random.Generator, alpha: float, count: int) -> Floats:
    """Chambers-Mallows-Stuck sampler; the characteristic function is exp(-|t|^alpha)."""
    angle, rate = rng.uniform(-np.pi / 2, np.pi / 2, count), rng.exponential(size=count)
    tail = (np.cos((1 - alpha) * angle) / rate) ** ((1 - alpha) / alpha)
    return np.sin(alpha * angle) / np.cos(angle) ** (1 / alpha) * tail


def detection_rate(signal_scores: Floats, noise_scores: Floats, false_alarm: float) -> float:
    return float(np.mean(signal_scores > np.quantile(noise_scores, 1 - false_alarm)))


def mean_iou(found: Mask, truth: Mask) -> float:
    """Mean of the line and background intersection over union, for one recording."""
    pairs = ((found, truth), (~found, ~truth))
    return float(np.mean([(a & b).sum() / max((a | b).sum(), 1) for a, b in pairs]))
