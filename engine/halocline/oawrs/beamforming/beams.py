"""Conventional beams in rows of range or time, with all that later stages need to know of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Float64s
from halocline.cells import cell_edges
from halocline.errors import InputError
from halocline.oawrs import deconvolution
from halocline.oawrs.array.channels import Aperture
from halocline.oawrs.beamforming.bands import Band
from halocline.oawrs.beamforming.baseband import Baseband
from halocline.oawrs.beamforming.snapshots import Looks, VirtualArray, compacted
from halocline.oawrs.beamforming.steering import advance_and_sum, arrival_delays_s
from halocline.oawrs.maps.geometry import Pose
from halocline.oawrs.settings import BeamSettings

Image = NDArray[np.float32]  # intensity [row, bearing], NaN where nothing is known
MOST_CELLS = 100_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    """One ping, or several from the same place and heading."""

    pose: Pose
    cbf: Image
    looks: tuple[Looks, ...] = ()  # one for each band; none if the image came beamformed
    pings: int = 1
    recorded: Float64s | float = 1.0  # share of each row's echo, or time, that is in the recording

    def pooled(self, other: Self) -> Self:
        both, pings = (self, other), self.pings + other.pings
        looks = tuple(a.pooled(b) for a, b in zip(self.looks, other.looks, strict=True))
        # A row in a gap has empty looks, which must not thin out those of the other frame.
        known = sum(frame.pings * ~np.isnan(frame.cbf[:, :1, None]) for frame in both)
        for band in looks:
            band.snapshots[...] *= np.sqrt(pings / np.maximum(known, 1))
        return replace(
            self,
            cbf=average([self.cbf, other.cbf], [self.pings, other.pings]),
            looks=looks,
            pings=pings,
            recorded=(self.recorded * self.pings + other.recorded * other.pings) / pings,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Beams:
    """A plane wave reads its own mean square, in squared full scale, at its beam's peak."""

    active: bool
    rows: Float64s  # centres: half the path in metres if active, else seconds
    row_step: float
    bearing_deg: Float64s
    frames: tuple[Frame, ...]
    taper: str
    elements: int | None  # behind each beam; None if the beam pattern is not known
    spacing_wavelengths: float  # at the centre of the highest band
    looks: float | None  # independent ones in a row of the first frame
    subapertures: tuple[slice, ...] = ()
    dead_channels: tuple[int, ...] = ()
    missing_elements: tuple[int, ...] = ()  # places that are dead, left out or without a channel
    noise_gain: float = 1.0  # a beam's power over an element's, for noise that no two share
    noise_width_hz: float | None = None
    band_hz: tuple[float, float] | None = None  # of passive beams
    echo_rows: float | None = None  # a compressed echo's energy over its peak, in rows
    focus_m: float = math.inf  # of passive beams
    origin_deg: tuple[float, float] | None = None
    notices: tuple[str, ...] = ()

    @cached_property
    def row_edges(self) -> Float64s:
        return self.rows[0] + (np.arange(len(self.rows) + 1) - 0.5) * self.row_step

    @cached_property
    def bearing_edges_deg(self) -> Float64s:
        return np.clip(cell_edges(self.bearing_deg), -90, 90)

    @property
    def sines(self) -> Float64s:
        return np.sin(np.radians(self.bearing_deg))

    @property
    def sine_edges(self) -> Float64s:
        return np.sin(np.radians(self.bearing_edges_deg))

    @property
    def beam_width_sine(self) -> float:
        """The beam pattern's area over its peak."""
        return self.noise_gain / self.spacing_wavelengths

    @property
    def unambiguous_deg(self) -> float:
        return unambiguous_deg(self.spacing_wavelengths)

    @property
    def cbf(self) -> list[Image]:
        return [frame.cbf for frame in self.frames]

    def polar(self, images: Sequence[Image]) -> Image:
        """The mean of one image for each frame, with bearing relative to the array."""
        return average(images, [frame.pings for frame in self.frames])


def average(images: Sequence[Image], weights: Sequence[float]) -> Image:
    """The weighted mean of what is known at each cell."""
    if len(images) == 1:
        return images[0]
    total, weight = np.zeros((2, *images[0].shape), np.float32)
    for image, share in zip(images, weights, strict=True):
        known = ~np.isnan(image)
        total += np.where(known, image * np.float32(share), 0)
        weight += known * np.float32(share)
    return np.asarray(total / np.where(weight > 0, weight, np.nan), np.float32)


def unambiguous_deg(spacing_wavelengths: float) -> float:
    # Spacings are quoted to a few digits, and the arcsine would magnify that near end-fire.
    if spacing_wavelengths < 0.505:
        return 90.0
    return float(np.degrees(np.arcsin(deconvolution.unambiguous_sine(spacing_wavelengths))))


def bearing_grid(settings: BeamSettings, spacing_wavelengths: float, automatic: int) -> Float64s:
    """Centres of equal steps of bearing; `automatic` of them across the unambiguous sector."""
    limit_deg = unambiguous_deg(spacing_wavelengths)
    if settings.show_aliased:
        automatic, limit_deg = round(automatic * 90 / limit_deg), 90.0
    count = settings.beams or min(automatic, 4096)
    return (2 * (np.arange(count) + 0.5) / count - 1) * limit_deg


def refuse_huge(rows: int, columns: int, remedy: str) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"That makes {rows:,} rows of {columns:,} values, and the limit is {MOST_CELLS:,} "
            f"values. {remedy}"
        )


class Beamformer:
    """Forms one band's image rows and their looks."""

    def __init__(
        self, aperture: Aperture, band: Band, settings: BeamSettings, bearing_deg: Float64s
    ) -> None:
        self.aperture, self.band = aperture, band
        self.parts = aperture.subapertures(settings)
        self.elements = self.parts[0].stop - self.parts[0].start
        self.sines = np.sin(np.radians(bearing_deg))
        self.virtual = VirtualArray(aperture, band)
        self._weights = np.zeros((len(self.parts), aperture.elements))
        for weights, part in zip(self._weights, self.parts, strict=True):
            weights[part] = deconvolution.taper_weights(settings.taper, self.elements)
            weights *= aperture.live / (weights @ aperture.live)
        self.noise_gain = float((self._weights**2).sum(axis=1).mean())
        self._weights *= aperture.gain

    def image(self, signals: Baseband, rows: range, distance_m: ArrayLike) -> Image:
        """`rows` holds each row's first sample, and `distance_m` the focus of each beam."""
        delays_s = self._delays_s(self.sines, distance_m)
        total = np.zeros((len(rows), 2 * len(self.sines)), np.float32)
        for weights in self._weights:
            beams = advance_and_sum(signals, delays_s, weights[:, None], rows.start, rows.stop)
            parts = beams.view(np.float32).reshape(len(rows), rows.step, -1)
            total += np.einsum("rsb,rsb->rb", parts, parts)
        return (total[:, ::2] + total[:, 1::2]) / np.float32(rows.step * len(self._weights))

    def looks(self, signals: Baseband, rows: range, distance_m: ArrayLike) -> Looks:
        """As `image`, from `completed` signals, with a focus for each of `self.virtual.sines`."""
        delays_s = self._delays_s(self.virtual.sines, distance_m)
        beams = advance_and_sum(signals, delays_s, np.ones(1), rows.start, rows.stop)
        snapshots = self.virtual.snapshots(beams).reshape(len(rows), rows.step, -1)
        return Looks(
            snapshots=compacted(snapshots * np.float32(self.noise_gain**0.5)),
            live=self.virtual.live,
            independent=self.band.independent_looks(rows.step, signals.rate_hz),
            spacing_wavelengths=self.virtual.spacing_wavelengths,
        )

    def _delays_s(self, sines: Float64s, distance_m: ArrayLike) -> Float64s:
        aperture = self.aperture
        return arrival_delays_s(aperture.position_m, sines, aperture.sound_speed_mps, distance_m)


def stacked(pieces: Sequence[Looks]) -> Looks:
    """The looks of consecutive runs of rows, as one."""
    return replace(pieces[0], snapshots=np.concatenate([piece.snapshots for piece in pieces]))
