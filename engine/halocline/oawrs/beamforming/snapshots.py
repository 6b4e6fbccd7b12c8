"""Broadband element data as the narrowband snapshots that deconvolution expects.

True-delay beams over one period of bearing are transformed back to a virtual array, whose elements
are the same number of wavelengths apart at every frequency of the band.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.response import phasors
from halocline.oawrs.beamforming.bands import Band
from halocline.oawrs.beamforming.baseband import Baseband, Signals
from halocline.oawrs.deconvolution import taper_weights
from halocline.progress import Progress

_LEAST_VIRTUAL_GAIN = 0.85  # below this, restoring an element would mostly amplify its errors
_BAND_BELOW_REFERENCE = 0.03  # of its power
_NEIGHBOURS = 6  # on either side of a missing element
_PREDICTED_AT_ONCE = 16  # samples that share one predictor


class VirtualArray:
    def __init__(self, aperture: Aperture, band: Band) -> None:
        # Spaced as at the bottom of the band, it lies within the real array at all frequencies.
        offset_hz, power = band.power_response(32)
        power /= power.sum()
        lowest = np.searchsorted(np.cumsum(power), _BAND_BELOW_REFERENCE)
        reference_hz = max(band.centre_hz + offset_hz[lowest], 0.75 * band.centre_hz)
        self.spacing_wavelengths = aperture.spacing_wavelengths(reference_hz)
        beams = 2 * aperture.elements
        cycles = (np.arange(beams) + 0.5) / beams - 0.5
        self.sines = cycles / self.spacing_wavelengths

        # A hole in the array, and either end, moves along the virtual array with frequency.
        place = aperture.position_m / aperture.neighbour_m
        present = place[aperture.live | _predictable(aperture)]
        gain = np.zeros(aperture.elements)
        for stretch, share in zip((band.centre_hz + offset_hz) / reference_hz, power, strict=True):
            gain += share * np.sinc(place[:, None] - stretch * present).sum(axis=1)
        usual = reference_hz / band.centre_hz
        self.live: NDArray[np.bool_] = gain > _LEAST_VIRTUAL_GAIN * min(usual, gain.max())
        # A diffuse field then keeps the level that it has in the real array's beams.
        restore = self.live * usual**0.5 / (beams * np.maximum(gain, 1e-6))
        self._to_elements = phasors(np.outer(cycles, place)) * restore.astype(np.float32)

    def snapshots(self, beams: Signals) -> Signals:
        """From unweighted sums [..., beam] at `self.sines` to [..., element]."""
        return beams @ self._to_elements


def completed(signals: Baseband, aperture: Aperture) -> Baseband:
    """Equalised signals, with each missing element predicted from its neighbours.

    A hole would smear over several virtual elements, and scatter ghosts of every strong echo.
    The predictor is the best linear one for the bearing spectrum of the moment.
    """
    length, elements = signals.samples.shape
    samples = signals.samples * aperture.gain.astype(np.float32)
    missing = np.flatnonzero(_predictable(aperture))
    if not len(missing):
        return replace(signals, samples=samples)
    blocks = np.pad(samples, ((0, -length % _PREDICTED_AT_ONCE), (0, 0)))
    blocks = blocks.reshape(-1, _PREDICTED_AT_ONCE, elements)
    window = taper_weights("hann", elements).astype(np.float32)
    spectra = np.abs(np.fft.fft(blocks * window, 2 * elements, norm="ortho")).astype(float) ** 2
    lags = np.fft.ifft(spectra.sum(axis=1))
    lags /= np.maximum(lags[:, :1].real, 1e-300)
    live = np.flatnonzero(aperture.live)
    for element in missing:
        near = live[np.abs(live - element) <= _NEIGHBOURS]
        among = lags[:, near[:, None] - near] + 1e-4 * np.eye(len(near))
        predictor = np.linalg.solve(among, lags[:, near - element, None]).conj()
        samples[:, element] = (blocks[..., near] @ predictor).ravel()[:length]
    return replace(signals, samples=samples)


def _predictable(aperture: Aperture) -> NDArray[np.bool_]:
    """Missing elements next to a live one."""
    padded = np.pad(aperture.live, 1)
    return ~aperture.live & (padded[:-2] | padded[2:])


@dataclass(frozen=True, kw_only=True, eq=False)
class Looks:
    snapshots: Signals  # [row, look, element]; their mean outer product is the row's covariance
    live: NDArray[np.bool_]
    independent: float
    spacing_wavelengths: float
    steadiness: Float64s | None = None  # [row]: the share of them that a row's background has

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
        steadiness = self.steadiness
        if steadiness is not None and other.steadiness is not None:
            steadiness = np.minimum(steadiness, other.steadiness)
        return replace(
            self,
            snapshots=compacted(snapshots),
            live=live,
            independent=independent,
            steadiness=steadiness,
        )

    def by_subaperture(
        self, parts: list[slice], rows: NDArray[np.intp]
    ) -> tuple[Signals, NDArray[np.bool_]]:
        """Snapshots with each sub-aperture as further looks, and their live [look, element]."""
        snapshots = np.concatenate([self.snapshots[rows, :, part] for part in parts], axis=1)
        live = np.repeat([self.live[part] for part in parts], self.snapshots.shape[1], axis=0)
        return snapshots, live

    def independent_over(self, parts: list[slice]) -> float:
        """Independent looks in all sub-apertures. An element that they share counts once."""
        covered = len({element for part in parts for element in range(part.start, part.stop)})
        return self.independent * covered / (parts[0].stop - parts[0].start)


@dataclass(kw_only=True, eq=False)
class DeferredLooks:
    """The looks of an array that is not an even line. They take work, so they wait to be needed."""

    work: Callable[[Progress], Looks]
    scale: Callable[[], Float64s]  # [side, bearing]: from that line's field to the image's
    independent: float
    elements: int  # of the even line that stands in for the array
    # [side, bearing] of the image: the sine at which that line sees it. Sides are averaged.
    sines: Float64s
    _done: Looks | None = None

    def __call__(self, progress: Progress) -> Looks:
        if self._done is None:
            self._done = self.work(progress)
        return self._done


def stacked(pieces: Sequence[Looks]) -> Looks:
    """The looks of consecutive runs of rows, as one."""
    shares = [piece.steadiness for piece in pieces if piece.steadiness is not None]
    return replace(
        pieces[0],
        snapshots=np.concatenate([piece.snapshots for piece in pieces]),
        steadiness=np.concatenate(shares) if shares else None,
    )


def compacted(snapshots: Signals) -> Signals:
    """The same covariance from no more looks than elements, so that memory stops growing."""
    _, looks, elements = snapshots.shape
    if looks <= elements:
        return snapshots
    return np.asarray(np.linalg.qr(snapshots, mode="r") * (elements / looks) ** 0.5, np.complex64)
