"""The even line that stands in for any other array.

Bearing is warped until the main lobe is equally wide everywhere. Strong waves are peeled from the
elements and put back with the even line's pattern. What remains is weak, and its beams only need
the share that leaked in through sidelobes taken off.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Float64s
from halocline.oawrs import deconvolution
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.response import Response, phasors
from halocline.oawrs.beamforming.baseband import Baseband, Signals, fast_size
from halocline.oawrs.beamforming.beamformer import Beamformer, response_of
from halocline.oawrs.beamforming.snapshots import DeferredLooks, Looks, compacted
from halocline.oawrs.beamforming.uneven.peeling import Peeler, Wave
from halocline.oawrs.deconvolution.pattern import FEWEST_ELEMENTS
from halocline.progress import Progress

_POINTS_PER_BEAM = 3
_LINE_SPACING = 0.45  # wavelengths: leaves a gap, so that one end-fire does not run into the other
_SLOPE = 4  # samples over which a window fades
_MOST_WAVES = 40
_CHANNELS_COUNTED = 8
_VALUES_AT_ONCE = 1 << 22


class StandIn:
    """`formers` made the image `cbf` on `bearing_deg`, and `powers` holds each one's sound."""

    def __init__(
        self,
        formers: Sequence[Beamformer],
        powers: ArrayLike,
        cbf: NDArray[np.float32],
        bearing_deg: Float64s,
    ) -> None:
        self._formers, self._powers = formers, np.atleast_1d(powers)
        self._cbf, self._shown_deg = cbf, bearing_deg
        self._aperture = aperture = formers[0].aperture
        self._bands = bands = [former.band for former in formers]
        self._shading = _even_density(aperture, bands[-1].centre_hz)
        self._response = response_of(aperture, bands, [self._shading[None]] * len(bands), powers)
        if aperture.is_line:
            self._spacing = _LINE_SPACING
            self._visible = deconvolution.unambiguous_sine(
                aperture.spacing_wavelengths(bands[-1].centre_hz)
            )
            beams = self._response.wavelengths_long * self._visible / _LINE_SPACING
        else:
            self._spacing, self._round_deg = 0.5, np.linspace(0, 360, 1441)
            density = self._response.beams_per_radian(self._round_deg[1:] - 0.125)
            passed = np.append(0, np.cumsum(density)) * math.radians(0.25)
            beams, self._round_sines = passed[-1], 2 * passed / passed[-1] - 1
        self.elements = max(round(beams), FEWEST_ELEMENTS) | 1
        # Among few beams or elements, a further wave would only patch the errors of the first.
        self._most_waves = int(max(1, min(_MOST_WAVES, beams / 2 - 2, aperture.live.sum() * 2 / 3)))
        count = _POINTS_PER_BEAM * self.elements
        cycles = (np.arange(count) + 0.5) / count - 0.5
        self._cycles = cycles[np.abs(cycles) < self._spacing]  # of phase between neighbours

    def deferred(self, work: Callable[[Progress], Looks], independent: float) -> DeferredLooks:
        """The promise of the looks that `work` gathers from `looks`."""
        sides_deg = np.array(self._aperture.sides_deg(self._shown_deg))
        if self._aperture.is_line:
            sines = np.sin(np.radians(sides_deg)) / self._visible
            sines = np.where(np.abs(sines) > 1, (sines + 1) % 2 - 1, sines)  # aliased bearings
            density = np.full(sines.shape, self.elements * _LINE_SPACING / self._visible)
        else:
            sines = np.interp(sides_deg % 360, self._round_deg, self._round_sines)
            slope = np.gradient(self._round_sines, np.radians(self._round_deg))
            density = np.interp(sides_deg % 360, self._round_deg, slope) * self.elements / 2

        def scale() -> Float64s:
            return density * self._shown.area(self._shown_deg) * self._background(sides_deg)

        return DeferredLooks(
            work=work, scale=scale, independent=independent, elements=self.elements, sines=sines
        )

    @cached_property
    def _shown(self) -> Response:
        shadings = [former.shadings for former in self._formers]
        return response_of(self._aperture, self._bands, shadings, self._powers)

    def _background(self, bearing_deg: Float64s) -> Float64s:
        """The even line sees the field divided by this, so that its end-fire is not a ridge."""
        return np.asarray(self._response.beams_per_radian(bearing_deg) ** -self._diffuseness)

    @cached_property
    def _diffuseness(self) -> float:
        """1 if the background grows with a beam's width, as a seabed's does; 0 if it is flat."""
        some = slice(None, None, max(1, len(self._shown_deg) // 90))
        rows = self._cbf[:, some][(self._cbf[:, some] > 0).all(axis=1)]
        if not len(rows):
            return 0.0
        usual = np.median(np.log(rows / np.median(rows, axis=1, keepdims=True)), axis=0)
        source_deg, tried = self._bearing_deg(self._cycles), np.linspace(0, 1, 11)
        fields = self._response.beams_per_radian(source_deg)[:, None] ** -tried
        misfit = usual[:, None] - np.log(
            self._shown.matrix(self._shown_deg[some], source_deg) @ fields
        )
        return float(tried[np.abs(misfit - np.median(misfit, axis=0)).mean(axis=0).argmin()])

    def independent(self, signals: Sequence[Baseband], samples: Sequence[int]) -> float:
        """The looks in so many samples of each band. A loud band leaves the others little say."""
        each = [
            band.independent_looks(count, one.rate_hz)
            for band, one, count in zip(self._bands, signals, samples, strict=True)
        ]
        return float(self._powers.sum() ** 2 / (self._powers**2 / each).sum())

    def looks(
        self,
        signals: Sequence[Baseband],
        spans: Sequence[range],
        pieces: int,
        distance_m: Callable[[Float64s], ArrayLike],
    ) -> Looks:
        """Each band's span steps through pieces of rows, and `pieces` of them make a row."""
        aperture = self._aperture

        def delays_s(place: Float64s) -> Float64s:
            bearing_deg = self._bearing_deg(self._cycles_at(place))
            return aperture.delays_s(bearing_deg, distance_m(bearing_deg))

        cuts = [_Cut(*each) for each in zip(self._formers, signals, spans, strict=True)]
        hz = np.concatenate([cut.hz for cut in cuts])
        peeler = Peeler(hz, self._shading, delays_s, self._usual, wraps=not aperture.is_line)
        widest = max(len(self._cycles), aperture.elements)
        step = pieces * max(1, _VALUES_AT_ONCE // (len(hz) * widest * pieces))
        snapshots, counted = [], []
        for first in range(0, len(spans[0]), step):
            spectra = np.concatenate([cut.spectra(slice(first, first + step)) for cut in cuts])
            spectra = spectra.reshape(len(hz), -1, pieces, aperture.elements)
            waves, rest = peeler.peel(
                spectra, lambda values: _looks_in(values, cuts), self._most_waves
            )
            snapshots.append(compacted(self._restored(waves, rest, cuts)))
            counted.append(_looks_in(rest, cuts))
        steady = self.independent(signals, [pieces * cut.size for cut in cuts])
        return Looks(
            snapshots=np.concatenate(snapshots),
            live=np.ones(self.elements, bool),
            independent=self.independent(signals, [pieces * cut.step for cut in cuts]),
            spacing_wavelengths=self._spacing,
            steadiness=np.concatenate(counted) / steady,
        )

    def _restored(self, waves: list[Wave], beams: Signals, cuts: Sequence["_Cut"]) -> Signals:
        """Snapshots [row, look, element] of the even line."""
        rest = _in_time(beams, cuts, self._bearing_deg(self._cycles)[None])
        flat = (_POINTS_PER_BEAM / self._usual).astype(np.float32)
        level = np.median(_power(rest) * flat, axis=1)
        rest *= np.sqrt(flat)
        snapshots = rest @ self._waves(self._cycles)
        wanted = _power(rest).sum(axis=1) / _POINTS_PER_BEAM
        snapshots *= np.sqrt(wanted / np.maximum(_power(snapshots).mean(1), 1e-37))[:, None, None]
        for wave in waves:
            cycles = self._cycles_at(wave.place)
            sound = _in_time(wave.spectra[..., None], cuts, self._bearing_deg(cycles)[:, None])
            # The wave was taken with the background of its beam, of which only a share is its own.
            usual = np.interp(wave.place, np.arange(len(flat)), 1 / flat)
            tilt, heard = self._background(self._bearing_deg(cycles)), _power(sound)[:, 0]
            background = np.minimum(level[wave.rows] * usual / np.maximum(heard, 1e-37), 1)
            sound *= np.sqrt((1 - background) / tilt + background / usual)[:, None, None]
            snapshots[wave.rows] += sound * self._waves(cycles)[:, None]
        return snapshots / np.float32(self.elements**0.5)

    @cached_property
    def _usual(self) -> Float64s:
        """What each beam hears of the background, through its main lobe and its sidelobes."""
        bearing_deg = self._bearing_deg(self._cycles)
        return self._response.matrix(bearing_deg, bearing_deg) @ self._background(bearing_deg)

    def _waves(self, cycles: Float64s) -> Signals:
        return phasors(np.outer(cycles, np.arange(self.elements) - self.elements // 2))

    def _cycles_at(self, place: Float64s) -> Float64s:
        return np.asarray(self._cycles[0] + place / (_POINTS_PER_BEAM * self.elements))

    def _bearing_deg(self, cycles: Float64s) -> Float64s:
        if self._aperture.is_line:
            return np.degrees(np.arcsin(np.clip(cycles / _LINE_SPACING * self._visible, -1, 1)))
        return np.interp((2 * cycles + 1) % 2 - 1, self._round_sines, self._round_deg)


class _Cut:
    """One band in overlapping windows, each a piece of a row with room for the delays round it."""

    def __init__(self, former: Beamformer, signals: Baseband, span: range) -> None:
        aperture, self._doppler = former.aperture, former.doppler
        self._signals, self._span, self._gain = signals, span, aperture.gain.astype(np.float32)
        reach_s = 1.5 * aperture.length_m / aperture.sound_speed_mps
        reach_s += self._doppler.reach_s if self._doppler else 0
        self.step = span.step
        self.size = fast_size(span.step + 2 * (math.ceil(reach_s * signals.rate_hz) + _SLOPE + 2))
        self._guard = (self.size - span.step) // 2
        self.hz = signals.carrier_hz + np.fft.fftfreq(self.size, 1 / signals.rate_hz)

    def spectra(self, pieces: slice) -> Signals:
        starts = np.array(self._span[pieces]) - self._guard
        return self._signals.spectra(starts, self.size, 2 * _SLOPE / self.size) * self._gain

    def in_time(self, spectra: Signals, bearing_deg: Float64s) -> Signals:
        """From [frequency, row, piece, beam] to the rows' own samples [row, sample, beam]."""
        if self._doppler:
            shaping = self._doppler.shaping(np.sin(np.radians(bearing_deg.ravel())))
            response = shaping.response(self.hz).astype(np.complex64)
            spectra = spectra * response.reshape(self.size, len(bearing_deg), 1, -1)
        samples = np.fft.ifft(spectra, axis=0, norm="ortho")[self._guard :][: self.step]
        by_row = np.asarray(samples.transpose(1, 2, 0, 3), np.complex64)
        return by_row.reshape(len(by_row), -1, spectra.shape[3])


def _in_time(spectra: Signals, cuts: Sequence[_Cut], bearing_deg: Float64s) -> Signals:
    """All bands as looks [row, look, beam], whose mean power is the sum of the bands'."""
    bands = np.split(spectra, np.cumsum([cut.size for cut in cuts])[:-1])
    total = sum(cut.step for cut in cuts)
    scaled = [
        cut.in_time(band, bearing_deg) * np.float32((total / cut.step) ** 0.5)
        for cut, band in zip(cuts, bands, strict=True)
    ]
    return np.concatenate(scaled, axis=1)


def _looks_in(spectra: Signals, cuts: Sequence[_Cut]) -> Float64s:
    """Independent looks [row]. A transient or a tone holds few, however long the row."""
    some = spectra[..., :: max(1, spectra.shape[-1] // _CHANNELS_COUNTED)].astype(complex)
    total, scatter = np.zeros((2, spectra.shape[1]))
    for band in np.split(some, np.cumsum([cut.size for cut in cuts])[:-1]):
        in_time = (np.abs(np.fft.ifft(band, axis=0, norm="ortho")) ** 2).sum(axis=3)
        by_frequency = (np.abs(band) ** 2).sum(axis=(2, 3))
        power = by_frequency.sum(axis=0) + 1e-150
        total += power
        scatter += (in_time**2).sum(axis=(0, 2)) * len(band) * ((by_frequency / power) ** 2).sum(0)
    return np.maximum(total**2 / (scatter + 1e-280), 1)


def _power(looks: Signals) -> NDArray[np.float32]:
    return np.asarray((looks.real**2 + looks.imag**2).mean(axis=1))


def _even_density(aperture: Aperture, frequency_hz: float) -> Float64s:
    """Weights that count crowded elements as one for each half wavelength that they fill."""
    half_m = aperture.sound_speed_mps / frequency_hz / 2
    live = aperture.live
    crowd = [np.maximum(1 - aperture.apart_m(p)[live] / half_m, 0).sum() for p in aperture.place_m]
    shading = live / np.maximum(crowd, 1)
    return np.asarray(shading / shading.sum())
