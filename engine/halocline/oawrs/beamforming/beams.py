"""Conventional beams in rows of range or time, with all that later stages need to know of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Float64s, Mask
from halocline.cells import cell_edges
from halocline.errors import InputError
from halocline.oawrs import deconvolution
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.response import Response
from halocline.oawrs.beamforming.beamformer import Beamformer, response_of
from halocline.oawrs.beamforming.echoes import Echoes
from halocline.oawrs.beamforming.snapshots import DeferredLooks, Looks
from halocline.oawrs.maps.geometry import Pose
from halocline.oawrs.settings import BeamSettings

Image = NDArray[np.float32]  # intensity [row, bearing], NaN where nothing is known
MOST_CELLS = 100_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    """One ping, or several from the same place and heading."""

    pose: Pose
    cbf: Image
    looks: tuple[Looks, ...] = ()  # an even line's, one for each band
    deferred: tuple[DeferredLooks, ...] = ()  # any other array's, one for each ping
    echoes: tuple[Echoes, ...] = ()  # one for each active ping
    pings: int = 1
    recorded: Float64s | float = 1.0  # share of each row's echo, or time, that is in the recording
    clipped: Mask | None = None  # [row]
    # For each row of passive data, the source that was focused on; NaN where there was none.
    focus_deg: Float64s | None = None
    focus_m: Float64s | None = None
    apparent_speed_mps: Float64s | None = None

    def pooled(self, other: Self) -> Self:
        both, pings = (self, other), self.pings + other.pings
        looks = tuple(a.pooled(b) for a, b in zip(self.looks, other.looks, strict=True))
        # A row in a gap has empty looks, which must not thin out those of the other frame.
        known = sum(frame.pings * ~np.isnan(frame.cbf[:, :1, None]) for frame in both)
        for band in looks:
            band.snapshots[...] *= np.sqrt(pings / np.maximum(known, 1))
        clipped = [frame.clipped for frame in both if frame.clipped is not None]
        return replace(
            self,
            cbf=average([self.cbf, other.cbf], [self.pings, other.pings]),
            looks=looks,
            deferred=self.deferred + other.deferred,
            echoes=self.echoes + other.echoes,
            clipped=np.any(clipped, axis=0) if clipped else None,
            pings=pings,
            recorded=(self.recorded * self.pings + other.recorded * other.pings) / pings,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Beams:
    """Conventional beams, and the array that formed them.

    A plane wave reads its own mean square, in squared full scale, at its beam's peak.

    Attributes
    ----------
    rows
        Centres of the rows: half the path in metres for echoes, and seconds for passive data.
    bearing_deg
        From broadside towards the last element. With `full_circle`, they go on clockwise all the
        way round: 0° is to the left of the axis and 180° to its right.
    cbf
        Linear intensity [row, bearing] for each frame: a ping, or several from one place.
    element_m
        The positions in use [element, 3]. They were estimated if `bowed` is true.

    Examples
    --------
    >>> ships = oawrs.simulate(oawrs.SceneSettings(scene="ships", elements=16, duration_s=4))
    >>> beams = oawrs.form_beams(ships, oawrs.Recipe())
    >>> beams.full_circle, beams.element_m.shape, round(float(beams.pattern(20).max()), 2)
    (False, (16, 3), 1.0)
    """

    active: bool
    rows: Float64s  # centres: half the path in metres if active, else seconds
    row_step: float
    bearing_deg: Float64s
    frames: tuple[Frame, ...]
    taper: str
    elements: int | None  # behind each beam; None unless they are known to be an even line
    spacing_wavelengths: float  # at the centre of the highest band
    looks: float | None  # independent ones in a row of the first frame
    subapertures: tuple[slice, ...] = ()
    dead_channels: tuple[int, ...] = ()
    missing_elements: tuple[int, ...] = ()  # places that are dead, left out or without a channel
    noise_gain: float = 1.0  # a beam's power over an element's, for noise that no two share
    noise_width_hz: float | None = None
    band_hz: tuple[float, float] | None = None  # of passive beams
    echo_rows: float | None = None  # a compressed echo's energy over its peak, in rows
    focus_m: float = math.inf  # of all passive beams, if the user fixed it
    full_circle: bool = False  # whether the array tells its sides apart
    bowed: bool = False
    reversed_channels: tuple[int, ...] = ()
    # The fields of `response`, of the first frame.
    element_m: Float64s | None = None
    pattern_wavelength_m: Float64s | None = None
    pattern_share: Float64s | None = None
    pattern_shading: Float64s | None = None
    origin_deg: tuple[float, float] | None = None
    notices: tuple[str, ...] = ()

    @cached_property
    def row_edges(self) -> Float64s:
        return self.rows[0] + (np.arange(len(self.rows) + 1) - 0.5) * self.row_step

    @cached_property
    def bearing_edges_deg(self) -> Float64s:
        edges_deg = cell_edges(self.bearing_deg)
        return edges_deg if self.full_circle else np.clip(edges_deg, -90, 90)

    @property
    def sines(self) -> Float64s:
        return np.sin(np.radians(self.bearing_deg))

    @property
    def sine_edges(self) -> Float64s:
        return np.sin(np.radians(self.bearing_edges_deg))

    @property
    def beam_width_sine(self) -> float:
        """A line's beam pattern's area over its peak."""
        if self.elements is None and self.response is not None:
            return float(self.response.area(np.zeros(1))[0])
        return self.noise_gain / self.spacing_wavelengths

    @cached_property
    def response(self) -> Response | None:
        """The true beam pattern, unless the image came beamformed without a record of it."""
        given = self.element_m, self.pattern_wavelength_m, self.pattern_share, self.pattern_shading
        element_m, wavelength_m, share, shading = given
        if element_m is None or wavelength_m is None or share is None or shading is None:
            if self.elements is None:
                return None
            places = np.arange(self.elements)
            element_m = np.outer(places - places.mean(), [self.spacing_wavelengths, 0, 0])
            shading = deconvolution.taper_weights(self.taper, self.elements)[None]
            shading = shading * ~np.isin(places, self.missing_elements)
            wavelength_m, share, shading = np.ones(1), np.ones(1), shading / shading.sum()
        return Response(
            element_m=element_m, wavelength_m=wavelength_m, share=share, shading=shading
        )

    def pattern(self, bearing_deg: float) -> Float64s:
        """The intensity over `self.bearing_deg` of a unit plane wave; NaN if it is not known."""
        if self.response is None:
            return np.full(len(self.bearing_deg), np.nan)
        sides = (
            [self.bearing_deg] if self.full_circle else [self.bearing_deg, 180 - self.bearing_deg]
        )
        return np.max([self.response.matrix(b, bearing_deg)[:, 0] for b in sides], 0).astype(float)

    def width_deg(self, bearing_deg: ArrayLike) -> Float64s:
        """The width of the main lobe at these bearings."""
        if self.response is None:
            return np.full(np.shape(bearing_deg), math.degrees(self.beam_width_sine))
        return np.asarray(np.degrees(1 / self.response.beams_per_radian(bearing_deg)))

    @cached_property
    def cell_weights(self) -> Float64s:
        """Each bearing's width in beams. A plane wave's row, summed with these, is its level."""
        if self.response is None or self.response.is_line:
            radians = np.radians(self.bearing_edges_deg)
            in_sine = np.abs(np.diff(np.sin(radians))) / (2 if self.full_circle else 1)
            return np.asarray(in_sine / self.beam_width_sine)
        widths = np.diff(np.radians(self.bearing_edges_deg)) * (1 if self.full_circle else 2)
        return widths / self.response.area(self.bearing_deg)

    def focus_at(self, bearing_deg: float) -> float:
        """The distance at which a passive source on this bearing was mostly focused, or inf."""
        frame = self.frames[0]
        if frame.focus_deg is None or frame.focus_m is None:
            return self.focus_m
        off_deg = np.abs((frame.focus_deg - bearing_deg + 180) % 360 - 180)
        here = off_deg < self.width_deg(bearing_deg)
        power = np.nan_to_num(frame.cbf[:, np.abs(self.bearing_deg - bearing_deg).argmin()])
        if power[here].sum() <= power.sum() / 2:
            return self.focus_m
        return float(np.median(frame.focus_m[here]))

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


def bearing_grid(
    settings: BeamSettings, aperture: Aperture, frequency_hz: float, fineness: float
) -> Float64s:
    """Centres of equal steps of bearing, over all that the array as given can tell apart."""
    elements: float = settings.subaperture_elements or aperture.elements
    if aperture.spacing_m is None:
        elements = 2 * aperture.length_m * frequency_hz / aperture.sound_speed_mps
    automatic = int(fineness * max(720, 15 * elements))
    if not aperture.is_line:
        count = settings.beams or min(2 * automatic, 4096)
        return (np.arange(count) + 0.5) * 360 / count
    limit_deg = unambiguous_deg(aperture.spacing_wavelengths(frequency_hz))
    if settings.show_aliased:
        automatic, limit_deg = round(automatic * 90 / limit_deg), 90.0
    count = settings.beams or min(automatic, 4096)
    return (2 * (np.arange(count) + 0.5) / count - 1) * limit_deg


def both_sides(bearing_deg: Float64s) -> Float64s:
    """A line's bearings, and then those that they mirror."""
    return np.concatenate([bearing_deg, 180 - bearing_deg[::-1]])


def array_facts(formers: Sequence[Beamformer], powers: ArrayLike = 1.0) -> dict[str, Any]:
    """The fields of `Beams` that describe the array. `powers` holds one for each band."""
    first = formers[0]
    aperture, bands = first.aperture, [former.band for former in formers]
    response = response_of(aperture, bands, [former.shadings for former in formers], powers)
    return {
        "elements": first.elements if aperture.is_even else None,
        "spacing_wavelengths": aperture.spacing_wavelengths(bands[-1].centre_hz),
        "subapertures": tuple(first.parts),
        "dead_channels": aperture.dead_channels,
        "reversed_channels": aperture.reversed_channels,
        "missing_elements": aperture.missing,
        "noise_gain": first.noise_gain,
        "full_circle": aperture.full_circle,
        "bowed": aperture.bowed,
        "element_m": response.element_m,
        "pattern_wavelength_m": response.wavelength_m,
        "pattern_share": response.share,
        "pattern_shading": response.shading,
    }


def refuse_huge(rows: int, columns: int, remedy: str) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"That makes {rows:,} rows of {columns:,} values, and the limit is {MOST_CELLS:,} "
            f"values. {remedy}"
        )
