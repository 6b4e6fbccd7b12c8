"""Own-ship Doppler: a still scatterer's echo is shifted by an amount that follows its bearing."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.oawrs.beamforming.bands import Band, tukey
from halocline.oawrs.beamforming.steering import Shaping

_SMALL_SHIFT = (
    0.05  # of the band: so little of the echo leaves it that only the phase needs mending
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Doppler:
    """Gives each beam the matched filter of the pulse as that beam hears it."""

    band: Band
    mach: float  # the speeds ahead of the array and of the source, together, over that of sound

    @property
    def _shift_hz(self) -> float:
        return abs(self.mach) * (self.band.centre_hz + self.band.width_hz / 2)

    @property
    def _is_small(self) -> bool:
        return self._shift_hz < _SMALL_SHIFT * self.band.width_hz

    @property
    def reach_s(self) -> float:
        """How far in time a beam's own filter reads. A shifted sweep compresses early or late."""
        share = 2 * self._shift_hz / self.band.width_hz if self._is_small else 0.6
        return share * self.band.length_s

    @property
    def element_band(self) -> Band:
        """The filter for the elements. With a large shift, it passes every beam's band."""
        band = self.band
        if self._is_small:
            return band
        width_hz = band.occupied_hz + 2 * self._shift_hz

        def response(hz: Float64s) -> NDArray[np.inexact]:
            passed = tukey((hz - band.centre_hz) / (1.2 * width_hz) + 0.5, 1 / 6)
            return np.asarray(passed * np.exp(1j * np.pi * (hz - band.centre_hz) * band.length_s))

        return replace(band, width_hz=width_hz, skirt_hz=0.1 * width_hz, response=response)

    def shaping(self, sines: Float64s) -> Shaping:
        band = self.band

        def response(hz: Float64s) -> NDArray[np.inexact]:
            wanted = band.response(hz[:, None] / (1 + self.mach * sines))
            wanted = wanted * self.element_band.response(hz).conj()[:, None]
            return np.exp(1j * np.angle(wanted)) if self._is_small else wanted

        return Shaping(response, self.reach_s)
