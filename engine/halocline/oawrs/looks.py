"""Broadband element data as the narrowband snapshots that deconvolution expects.

True-delay beams over one period of bearing are transformed back to a virtual array, whose elements
are the same number of wavelengths apart at every frequency of the band.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from halocline.oawrs.bands import Band
from halocline.oawrs.baseband import Signals
from halocline.oawrs.channels import Aperture
from halocline.oawrs.steering import phasors

_LEAST_VIRTUAL_GAIN = 0.7  # below this, restoring an element would mostly amplify its errors


class VirtualArray:
    def __init__(self, aperture: Aperture, band: Band) -> None:
        self.spacing_wavelengths = aperture.spacing_wavelengths(band.centre_hz)
        beams = 2 * aperture.elements
        cycles = (np.arange(beams) + 0.5) / beams - 0.5
        self.sines = cycles / self.spacing_wavelengths
        place = aperture.position_m / aperture.spacing_m

        # A gap in the array, and either end, moves along the virtual array with frequency.
        offset_hz, power = band.power_response(32)
        gain = np.zeros(aperture.elements)
        for stretch, share in zip(1 + offset_hz / band.centre_hz, power / power.sum(), strict=True):
            gain += share * np.sinc(place[:, None] - stretch * place[aperture.live]).sum(axis=1)
        self.live: NDArray[np.bool_] = gain > _LEAST_VIRTUAL_GAIN * np.median(gain[aperture.live])
        restore = np.where(self.live, 1 / (beams * np.maximum(gain, 1e-6)), 0).astype(np.float32)
        self._to_elements = phasors(np.outer(cycles, place)) * restore

    def snapshots(self, beams: Signals) -> Signals:
        """From unweighted sums [..., beam] at `self.sines` to [..., element]."""
        return beams @ self._to_elements


@dataclass(frozen=True, kw_only=True, eq=False)
class Looks:
    snapshots: Signals  # [row, look, element]; their mean outer product is the row's covariance
    live: NDArray[np.bool_]
    independent: float
    spacing_wavelengths: float

    def pooled(self, other: Self) -> Self:
        """The looks of both at the same rows, weighted by how many are independent."""
        independent = self.independent + other.independent
        count = self.snapshots.shape[1] + other.snapshots.shape[1]
        parts = [
            part.snapshots
            * (part.independent / independent * count / part.snapshots.shape[1]) ** 0.5
            for part in (self, other)
        ]
        live = self.live & other.live
        snapshots = np.concatenate(parts, axis=1) * live
        return replace(self, snapshots=compacted(snapshots), live=live, independent=independent)

    def by_subaperture(self, parts: list[slice], rows: slice) -> tuple[Signals, NDArray[np.bool_]]:
        """Snapshots with each sub-aperture as further looks, and their live [look, element]."""
        snapshots = np.concatenate([self.snapshots[rows, :, part] for part in parts], axis=1)
        live = np.repeat([self.live[part] for part in parts], self.snapshots.shape[1], axis=0)
        return snapshots, live

    def independent_over(self, parts: list[slice]) -> float:
        """Independent looks in all sub-apertures. An element that they share counts once."""
        covered = len({element for part in parts for element in range(part.start, part.stop)})
        return self.independent * covered / (parts[0].stop - parts[0].start)


def compacted(snapshots: Signals) -> Signals:
    """The same covariance from no more looks than elements, so that memory stops growing."""
    _, looks, elements = snapshots.shape
    if looks <= elements:
        return snapshots
    return np.asarray(np.linalg.qr(snapshots, mode="r") * (elements / looks) ** 0.5, np.complex64)
