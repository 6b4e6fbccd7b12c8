"""One band's beams: their weights, their true pattern, and the rows that they give."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Float64s
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.response import Response
from halocline.oawrs.beamforming.bands import Band
from halocline.oawrs.beamforming.baseband import Baseband, Signals
from halocline.oawrs.beamforming.corrections.doppler import Doppler
from halocline.oawrs.beamforming.snapshots import Looks, VirtualArray, compacted
from halocline.oawrs.beamforming.steering import advance_and_sum, arrival_delays_s
from halocline.oawrs.settings import BeamSettings

_MOST_PATTERN_FREQUENCIES = 16


class Beamformer:
    """In its methods, `rows` holds each row's first sample, and `distance_m` each beam's focus."""

    def __init__(
        self, aperture: Aperture, band: Band, settings: BeamSettings, doppler: Doppler | None = None
    ) -> None:
        self.aperture, self.band, self.doppler = aperture, band, doppler
        self.parts = aperture.subapertures(settings)
        self.elements = self.parts[0].stop - self.parts[0].start
        self.shadings = np.array(
            [aperture.shading(settings.taper, band.centre_hz, part) for part in self.parts]
        )
        self.noise_gain = float((self.shadings**2).sum(axis=1).mean())

    @cached_property
    def virtual(self) -> VirtualArray:
        return VirtualArray(self.aperture, self.band)

    def steered(
        self,
        signals: Baseband,
        rows: range,
        bearing_deg: Float64s,
        distance_m: ArrayLike,
        shading: Float64s,
    ) -> Signals:
        """Complex beams [sample, bearing]."""
        weights = (shading * self.aperture.gain)[:, None]
        delays_s = self.aperture.delays_s(bearing_deg, distance_m)
        shaping = self.doppler.shaping(np.sin(np.radians(bearing_deg))) if self.doppler else None
        return advance_and_sum(signals, delays_s, weights, rows.start, rows.stop, shaping)

    def image(
        self, signals: Baseband, rows: range, bearing_deg: Float64s, distance_m: ArrayLike
    ) -> NDArray[np.float32]:
        """Intensity [row, bearing]."""
        total = np.zeros((len(rows), 2 * len(bearing_deg)), np.float32)
        for shading in self.shadings:
            beams = self.steered(signals, rows, bearing_deg, distance_m, shading)
            parts = beams.view(np.float32).reshape(len(rows), rows.step, -1)
            total += np.einsum("rsb,rsb->rb", parts, parts)
        return (total[:, ::2] + total[:, 1::2]) / np.float32(rows.step * len(self.shadings))

    def looks(self, signals: Baseband, rows: range, distance_m: ArrayLike) -> Looks:
        """Of an even line, from `completed` signals, with a focus for each `virtual.sines`."""
        aperture, sines = self.aperture, self.virtual.sines
        delays_s = arrival_delays_s(
            aperture.position_m, sines, aperture.sound_speed_mps, distance_m
        )
        shaping = self.doppler.shaping(np.clip(sines, -1, 1)) if self.doppler else None
        beams = advance_and_sum(signals, delays_s, np.ones(1), rows.start, rows.stop, shaping)
        snapshots = self.virtual.snapshots(beams).reshape(len(rows), rows.step, -1)
        return Looks(
            snapshots=compacted(snapshots * np.float32(self.noise_gain**0.5)),
            live=self.virtual.live,
            independent=self.band.independent_looks(rows.step, signals.rate_hz),
            spacing_wavelengths=self.virtual.spacing_wavelengths,
        )


def response_of(
    aperture: Aperture, bands: Sequence[Band], shadings: Sequence[Float64s], powers: ArrayLike
) -> Response:
    """The pattern of these bands together, each with its power and its [part, element] weights."""
    terms = []
    for band, parts, band_power in zip(bands, shadings, np.atleast_1d(powers), strict=True):
        # Enough frequencies to smooth the furthest sidelobes as the band does.
        turns = 2 * band.width_hz * aperture.length_m / aperture.sound_speed_mps
        count = min(2 + math.ceil(turns), _MOST_PATTERN_FREQUENCIES)
        offset_hz, power = (v.reshape(count, -1) for v in band.power_response(16 * count))
        shares = power.sum(axis=1) / power.sum() * band_power / len(parts)
        hertz = band.centre_hz + (offset_hz * power).sum(axis=1) / (power.sum(axis=1) + 1e-300)
        terms += [(f, s, part) for f, s in zip(hertz, shares, strict=True) for part in parts]
    hertz, shares, shading = map(np.array, zip(*terms, strict=True))
    return Response(
        element_m=aperture.place_m,
        wavelength_m=aperture.sound_speed_mps / hertz,
        share=shares / shares.sum(),
        shading=shading,
    )
