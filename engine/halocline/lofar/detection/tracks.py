"""A line through time, as the user gets it."""

from dataclasses import dataclass, field

import numpy as np

from halocline.array_types import Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Track:
    """One tonal line, from its birth to its death.

    Attributes
    ----------
    times_s, frequencies_hz
        Its path. Through a fade, the path is filled in.
    snr_db
        Its power over the noise in one cell, after impulses are suppressed.
    level_db, levels_db
        Its mean square as recorded, in dB re one sample unit squared: over its whole life, and
        lightly smoothed at each of `times_s`.
    score
        Its own evidence, on the scale of `Detection.score`. A harmonic may lie below the
        threshold, and be shown on the word of its family.
    family, harmonic, fundamental_hz
        Set where tracks keep whole-number ratios beyond chance. The fundamental may be silent.
    resolution_hz
        The width of the bins in which it was followed for most of its life.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 60 * np.arange(30_000) / 1000)
    >>> noise = np.random.default_rng(0).normal(size=len(tone))
    >>> (track,) = lofar.detect(tone + noise, 1000).tracks
    >>> round(track.frequency_hz), round(track.level_db)
    (60, -3)
    """

    times_s: Floats
    frequencies_hz: Floats
    start_s: float
    end_s: float
    snr_db: float
    level_db: float
    score: float = 0.0
    family: int | None = None
    harmonic: int | None = None
    fundamental_hz: float | None = None
    channel: int = 0
    resolution_hz: float | None = None
    levels_db: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def frequency_hz(self) -> float:
        return float(np.median(self.frequencies_hz))

    @property
    def drift_hz_per_s(self) -> float:
        """The slope of the straight line that fits the path best."""
        times_s = self.times_s - self.times_s.mean()
        return float(times_s @ self.frequencies_hz / max(times_s @ times_s, 1e-30))
