"""Folders of a recorder that wakes once an hour.

`python tests/benchmarks/duty_cycles.py FOLDER` writes the month that the manual shows (830 MB).
"""

import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile

START = datetime(2024, 3, 1)


def write_hours(folder, sounds, rate_hz):
    """Each item of `sounds` is an hour's samples, or None for an hour that was lost."""
    folder.mkdir(parents=True, exist_ok=True)
    for hour, samples in enumerate(sounds):
        if samples is not None:
            name = f"site_{START + timedelta(hours=hour):%Y%m%d_%H%M%S}.wav"
            soundfile.write(folder / name, samples, rate_hz, "PCM_16")
    return folder


def plain_hours(folder, hours, seconds, rate_hz):
    noise = np.random.default_rng(0).normal(0, 300, seconds * rate_hz + hours).astype(np.int16)
    return write_hours(folder, (noise[n : n + seconds * rate_hz] for n in range(hours)), rate_hz)


def month_at_sea(folder, days=30, seconds=600, rate_hz=1000):
    """Wind, a chorus at dusk, flow noise on the tides, a lost day, and five passing ships."""
    from scipy import fft
    from scipy.ndimage import gaussian_filter1d

    from halocline import lofar

    rng, hours, count = np.random.default_rng(3), np.arange(24 * days), seconds * rate_hz
    wind = gaussian_filter1d(rng.normal(size=len(hours)), 14)
    wind_db, ships = 4 * wind / wind.std(), rng.choice(hours, 5, replace=False).tolist()
    hz = np.maximum(fft.rfftfreq(count, 1 / rate_hz), 1).astype(np.float32)
    shapes = np.array([1 / (1 + hz / 30), hz / (hz + 200) / 3, 400 / hz**3])
    shapes = np.vstack([shapes, np.exp(-(((hz - 320) / 45) ** 2))])

    def sound(hour):
        if 0.6 * len(hours) <= hour < 0.6 * len(hours) + 30:
            return None
        tide, dusk = np.sin(np.pi * hour / 6.21) ** 4, np.exp(-(((hour % 24 - 19) / 1.5) ** 2))
        gains = np.array([1, 10 ** (wind_db[hour] / 10), tide, 3 * dusk], np.float32)
        white = rng.standard_normal(2 * len(hz), np.float32).view(np.complex64)
        samples = fft.irfft(white * np.sqrt(gains @ shapes * count / 2), count) * 1e-3
        if hour in ships:
            scene = lofar.SceneSettings(
                scene="passage", alpha=2, duration_s=seconds, sample_rate_hz=rate_hz, seed=hour
            )
            samples += 0.3 * lofar.simulate(scene).read(0, count)
        return samples

    return write_hours(folder, map(sound, hours.tolist()), rate_hz)


if __name__ == "__main__":
    month_at_sea(Path(sys.argv[1]))
