"""A source that passes a hydrophone in shallow water, heard through its mirror images."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from halocline.array_types import Complexes, Floats

SOUND_SPEED_MPS = 1500.0
_BOUNCES = np.array([0, -1, 1, -2, 2, -3, 3])  # off the seabed; the sign says which way it set out
_SURFACE_REFLECTION = -0.9


@dataclass(frozen=True, kw_only=True)
class Passage:
    """A straight course at a steady speed, over a flat seabed."""

    closest_s: float
    closest_m: float
    speed_mps: float
    water_m: float
    source_m: float  # depths
    hydrophone_m: float
    seabed_reflection: float

    @cached_property
    def _images(self) -> tuple[Floats, Floats]:
        """Each image's height over the hydrophone, and what its reflections leave of it."""
        middles_m = 2 * self.water_m * _BOUNCES - self.hydrophone_m
        kept = (_SURFACE_REFLECTION * self.seabed_reflection) ** abs(_BOUNCES)
        heights_m = np.r_[middles_m + self.source_m, middles_m - self.source_m]
        return heights_m, np.r_[kept, _SURFACE_REFLECTION * kept]

    def paths(self, times_s: Floats) -> tuple[Floats, Floats]:
        """Delays and amplitudes [path, time]. The direct path is first, and the powers of all
        add up to one at the closest point."""
        heights_m, kept = self._images
        range_m = np.hypot(self.closest_m, self.speed_mps * (times_s - self.closest_s))
        lengths_m = np.hypot(range_m, heights_m[:, None])
        at_closest = np.linalg.norm(kept / np.hypot(self.closest_m, heights_m))
        return lengths_m / SOUND_SPEED_MPS, kept[:, None] / lengths_m / at_closest


def interference(delays_s: Floats, amplitudes: Floats, frequencies_hz: Floats) -> Complexes:
    """The sum over paths [path, time] at frequencies [time, frequency], in the first's phase."""
    lags_s = (delays_s - delays_s[0]).astype(np.float32)
    angles = lags_s[..., None] * (-2 * np.pi * frequencies_hz).astype(np.float32)
    sizes = amplitudes[..., None].astype(np.float32)
    return (sizes * np.cos(angles)).sum(axis=0) + 1j * (sizes * np.sin(angles)).sum(axis=0)
