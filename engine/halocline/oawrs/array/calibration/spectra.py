"""Short spectra of a loud moment, on which guesses about a wave or the array are tried."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.oawrs.array.response import phasors

_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Moment:
    hz: Float64s
    values: NDArray[np.complex64]  # [frequency, look, element], with the gains applied
    looks: float  # independent ones

    @property
    def element_power(self) -> float:
        """What a wave that explained everything would give, as `beam_power` has it."""
        return float(np.vdot(self.values, self.values).real) * np.count_nonzero(self.live)

    @property
    def live(self) -> NDArray[np.bool_]:
        return np.asarray(self.values.any(axis=(0, 1)))

    def beam_power(self, delays_s: Float64s) -> Float64s:
        """The power [guess] of the elements' sum, for `delays_s` [element, guess].

        `values` with a further axis after the first give one row of powers for each of its items.
        """
        flat = self.values.reshape(len(self.hz), -1, self.values.shape[-1])
        power = np.zeros((flat.shape[1], delays_s.shape[1]))
        step = max(1, _VALUES_AT_ONCE // max(delays_s.size, power.size))
        for low in range(0, len(self.hz), step):
            part = slice(low, low + step)
            beams = flat[part] @ phasors(self.hz[part, None, None] * delays_s)
            power += (beams.real**2 + beams.imag**2).sum(axis=0)
        return np.asarray(power.reshape(*self.values.shape[1:-1], -1).sum(axis=-2))

    def aligned(self, delays_s: Float64s) -> NDArray[np.complex64]:
        """[look, element] with these `delays_s` [element] taken out."""
        aligned = self.values * phasors(self.hz[:, None, None] * delays_s)
        return aligned.reshape(-1, len(delays_s))
