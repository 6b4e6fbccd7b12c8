"""The true beam pattern of any array, over a band."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Float64s
from halocline.oawrs.array.aperture import extra_paths_m

_POINTS_PER_BEAM = 3
_END_FIRE = 0.5  # times sqrt(length / wavelength): the beams to a radian along a line


def phasors(cycles: NDArray[np.floating]) -> NDArray[np.complex64]:
    """exp(2 pi j cycles), several times quicker than `np.exp`."""
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    out = np.empty(angle.shape, np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out


@dataclass(frozen=True, kw_only=True, eq=False)
class Response:
    """A mixture of narrowband patterns: one term for each frequency and sub-aperture."""

    element_m: Float64s  # [element, 3]
    wavelength_m: Float64s  # [term]
    share: Float64s  # [term] of the power; they sum to one
    shading: Float64s  # [term, element]; each term's sums to one

    @property
    def is_line(self) -> bool:
        return not self.element_m[:, 1:].any()

    def matrix(
        self, steered_deg: ArrayLike, source_deg: ArrayLike, slowness: ArrayLike = 1.0
    ) -> NDArray[np.float32]:
        """[steered, source]: the intensity of each beam for a plane wave of unit mean square.

        `slowness` is the cosine of the wave's elevation. The beams are level.
        """
        steered_m = extra_paths_m(self.element_m, steered_deg)
        source_m = extra_paths_m(self.element_m, source_deg, slowness=slowness)
        total = np.zeros((steered_m.shape[1], source_m.shape[1]), np.float32)
        for wavelength_m, share, shading in zip(
            self.wavelength_m, self.share, self.shading, strict=True
        ):
            heard = phasors(-source_m / wavelength_m) * shading.astype(np.float32)[:, None]
            beams = phasors(steered_m.T / wavelength_m) @ heard
            total += np.float32(share) * (beams.real**2 + beams.imag**2)
        return total

    def beams_per_radian(self, bearing_deg: ArrayLike) -> Float64s:
        """One over the main lobe's width: that of an even line whose elements spread as far."""
        radians = np.radians(bearing_deg)
        across = np.stack([np.cos(radians), -np.sin(radians)], axis=-1)
        spread = self._spread()
        squared = np.einsum("...i,ij,...j->...", across, spread, across)
        return np.asarray(np.sqrt(squared + _END_FIRE**2 * np.sqrt(np.trace(spread))))

    @property
    def wavelengths_long(self) -> float:
        """The length of the even line whose main lobe is as narrow."""
        return float(np.sqrt(np.linalg.eigvalsh(self._spread())[-1]))

    def _spread(self) -> Float64s:
        """[2, 2]: twelve times the covariance of the weighted places, in wavelengths."""
        offset_m = self.element_m[:, :2] - (self.shading @ self.element_m[:, :2])[:, None]
        weights = self.shading * (self.share / self.wavelength_m**2)[:, None]
        return np.asarray(12 * np.einsum("te,tei,tej->ij", weights, offset_m, offset_m))

    def horizon(self, points_per_beam: float) -> tuple[Float64s, float]:
        """Bearings in even steps of a line's sine, or else of radians, and that step."""
        count = int(np.clip(points_per_beam * 2 * self.wavelengths_long, 32, 1024))
        if self.is_line:
            return np.degrees(np.arcsin((2 * np.arange(count) + 1) / count - 1)), 2 / count
        return np.arange(3 * count) * 120 / count, 2 * np.pi / (3 * count)

    def area(self, bearing_deg: Float64s) -> Float64s:
        """The pattern's area over its peak: in sine of bearing for a line, or else in radians."""
        points_deg, step = self.horizon(_POINTS_PER_BEAM)
        if self.is_line:
            middle = self.matrix(points_deg, np.linspace(-50, 50, 21)).sum(axis=0)
            return np.full(len(bearing_deg), step * float(np.median(middle)))
        some_deg = np.arange(0, 360, 2.0)
        areas = step * self.matrix(points_deg, some_deg).sum(axis=0, dtype=float)
        return np.interp(bearing_deg, some_deg, areas, period=360)
