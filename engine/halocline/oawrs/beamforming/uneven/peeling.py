"""Takes strong waves out of the element data one by one, and their sidelobes with them.

A sparse or bent array has sidelobes only 10 to 15 dB down. Subtracted as intensity, they leave
their beats with the background behind, as ghosts. Subtracted as waves, they leave nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from halocline.array_types import Float64s, Indices, Mask
from halocline.oawrs.array.response import phasors
from halocline.oawrs.beamforming.baseband import Signals

_KEPT_STEERING = 1 << 24  # values; beyond this they are worked out again for each wave


@dataclass(frozen=True, eq=False)
class Wave:
    """One wave from each of several rows."""

    rows: Indices
    place: Float64s  # [row]: fractional index among the directions searched
    spectra: Signals  # [frequency, row, piece], at the array's centre


class Peeler:
    """`usual` holds the background's relative level in each of the directions that are searched.

    `delays_s` gives [element, direction] at fractional indices among them.
    """

    def __init__(
        self,
        hz: Float64s,
        shading: Float64s,
        delays_s: Callable[[Float64s], Float64s],
        usual: Float64s,
        *,
        wraps: bool,
    ) -> None:
        self._hz, self._shading, self._usual = hz, shading.astype(np.float32), usual
        directions = len(usual)
        self._delays_s, self._directions, self._wraps = delays_s, directions, wraps
        self._searched_s = delays_s(np.arange(directions, dtype=float))
        small = len(hz) * self._searched_s.size <= _KEPT_STEERING
        self._kept: Sequence[Signals] = list(self._steering()) if small else []

    def _steering(self) -> Iterable[Signals]:
        return (phasors(hz * self._searched_s) * self._shading[:, None] for hz in self._hz)

    def beams(self, spectra: Signals) -> Signals:
        """From [frequency, row, piece, element] to [frequency, row, piece, direction]."""
        flat = spectra.reshape(len(spectra), -1, spectra.shape[-1])
        beams = np.empty((*flat.shape[:2], self._directions), np.complex64)
        for values, steering, out in zip(flat, self._kept or self._steering(), beams, strict=True):
            np.matmul(values, steering, out=out)
        return beams.reshape(*spectra.shape[:-1], -1)

    def peel(
        self, spectra: Signals, looks_in: Callable[[Signals], Float64s], most: int
    ) -> tuple[list[Wave], Signals]:
        """The waves that stand clear of their row's background, and the beams of what is left.

        `spectra` [frequency, row, piece, element] is used up. `looks_in` counts the independent
        looks in each row of such spectra.
        """
        rows, waves = np.arange(spectra.shape[1]), list[Wave]()
        rest = beams = self.beams(spectra)
        for _ in range(most):
            parts = beams.view(np.float32)
            power = np.einsum("frpd,frpd->rd", parts, parts).reshape(len(rows), -1, 2).sum(axis=2)
            looks = looks_in(spectra)[:, None]
            clear, standing = 1.3 + 4 / np.sqrt(looks) + 2 / looks, power / self._usual
            standing = standing > clear * np.median(standing, axis=1, keepdims=True)
            strong = standing.any(axis=1)
            if not strong.any():
                break
            rows, spectra = rows[strong], spectra[:, strong]
            place = self._peak(power[strong], standing[strong])
            heard = phasors(-self._hz[:, None, None] * self._delays_s(place).T)
            wave = spectra @ (heard.conj() * self._shading)[..., None]
            spectra -= wave * heard[:, :, None]
            waves.append(Wave(rows, place, wave[..., 0]))
            rest[:, rows] = beams = self.beams(spectra)
        return waves, rest

    def _peak(self, power: Float64s, standing: Mask) -> Float64s:
        """The top of a parabola through the three highest beams' levels."""
        top = (power * standing).argmax(axis=1)
        if not self._wraps:
            top = top.clip(1, self._directions - 2)
        around = (top[:, None] + [-1, 0, 1]) % self._directions
        levels = np.log(np.take_along_axis(power, around, axis=1).astype(float) + 1e-300)
        before, middle, after = levels.T
        bend = np.minimum(before - 2 * middle + after, -1e-9)
        return np.asarray(top + np.clip((before - after) / (2 * bend), -1.5, 1.5))
