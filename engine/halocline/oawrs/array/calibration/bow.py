"""A towed line's bow, from the direct blast or from loud sources.

The cable keeps its length, and its heading along that length is a short Legendre series. The
chord stays on the stated axis: a turn of the whole array cannot be told from a source elsewhere.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.calibration.spectra import Moment

_CLEAR_GAIN = 10**0.1  # what a bow must add to a beam before it is used
_TERMS = 3
_MOST_HEADING_RAD = 0.7  # at the ends
_FEWEST_ELEMENTS = 12
_LEAST_ACROSS = 0.3  # cosine of the blast's bearing: from ahead, a sideways offset adds no path
_BLAST_COHERENCE = 0.6
_BLAST_WITHIN = 0.2  # in sine of bearing, of where the source is said to be
_OTHER_SOURCE_DEG = 8.0


def can_bow(aperture: Aperture, frequency_hz: float) -> bool:
    """Whether it is a line whose neighbours are close enough to follow a wave's phase along it."""
    close = aperture.neighbour_m * frequency_hz < 0.505 * aperture.sound_speed_mps
    return aperture.is_line and close and aperture.live.sum() >= _FEWEST_ELEMENTS


def bent(aperture: Aperture, series: Float64s) -> Aperture:
    """The line with its heading given by `series`, from the first degree up, in radians."""
    along_m = aperture.position_m
    middles = (along_m[1:] + along_m[:-1] - along_m[0] - along_m[-1]) / np.ptp(along_m)
    heading_rad = np.polynomial.legendre.legval(middles, [0, *series])
    place_m = np.append(0, np.cumsum(np.diff(along_m) * np.exp(1j * heading_rad)))
    place_m *= np.exp(-1j * np.angle(place_m[-1]))
    place_m -= place_m.mean()
    return replace(aperture, place_m=np.c_[place_m.real, place_m.imag, 0 * along_m], bowed=True)


def from_blast(
    aperture: Aperture, blast: Moment, bearing_deg: float, distance_m: float
) -> Aperture | None:
    """The shape that the blast shows, bowed or not; None if it shows nothing.

    `bearing_deg` goes all the way round, and so gives the source's side.
    """
    if abs(math.cos(math.radians(bearing_deg))) < _LEAST_ACROSS:
        return None
    live, speed_mps = aperture.live, aperture.sound_speed_mps
    power = (np.abs(blast.values) ** 2).sum(axis=(1, 2))
    radians_per_s = 2 * np.pi * float(np.average(blast.hz, weights=power))

    def delays_s(values: Float64s) -> Float64s:
        """The last value is an error in sine of bearing, as a steep path or a wrong axis gives."""
        shaped = bent(aperture, values[:-1]).delays_s(bearing_deg, distance_m)[:, 0]
        return np.asarray(shaped + values[-1] * aperture.position_m / speed_mps)

    def fitted(free: slice) -> tuple[Float64s, float]:
        values = np.zeros(_TERMS + 1)
        for _ in range(5):
            now_s = delays_s(values)
            wave = np.linalg.svd(blast.aligned(now_s)[:, live], full_matrices=False).Vh[0]
            late_s = -np.unwrap(np.angle(wave)) / radians_per_s
            nudged_s = [delays_s(values + 1e-4 * unit) for unit in np.eye(len(values))[free]]
            slopes = np.c_[(np.transpose(nudged_s) - now_s[:, None]) / 1e-4, np.ones(len(now_s))]
            values[free] += np.linalg.lstsq(slopes[live], late_s)[0][:-1]
        return values, float(blast.beam_power(delays_s(values)[:, None])[0] / blast.element_power)

    (values, bowed), (_, straight) = fitted(slice(None)), fitted(slice(-1, None))
    if bowed < _BLAST_COHERENCE or abs(values[-1]) > _BLAST_WITHIN:
        return None
    return bent(aperture, values[:-1]) if bowed > _CLEAR_GAIN * straight else aperture


def _curved_from_deg(aperture: Aperture, moment: Moment, distance_m: float) -> float | None:
    """A quick test: the wave's bearing, if that turns evenly from one quarter to the next."""
    wavelengths = aperture.length_m * moment.hz.mean() / aperture.sound_speed_mps
    sines = np.linspace(-1, 1, max(16, math.ceil(2 * wavelengths)))
    delays_s, peaks = aperture.delays_s(np.degrees(np.arcsin(sines)), distance_m), []
    for part in np.array_split(np.arange(aperture.elements), 4):
        power = replace(moment, values=moment.values[..., part]).beam_power(delays_s[part])
        top = int(power.argmax().clip(1, len(sines) - 2))
        before, middle, after = power[top - 1 : top + 2]
        peaks.append(top + (before - after) / min(2 * (before - 2 * middle + after), -1e-300))
    turns = np.diff(peaks) * (sines[1] - sines[0]) * wavelengths  # in beams of the whole line
    if abs(turns.sum()) > 1 and np.abs(turns - turns.mean()).max() < abs(turns.mean()):
        return math.degrees(math.asin(np.interp(np.mean(peaks), range(len(sines)), sines)))
    return None


def from_sources(aperture: Aperture, sources: Sequence[tuple[Moment, float]]) -> Aperture:
    """The bow that sharpens sources on different bearings, each a moment and its distance.

    One source cannot tell a bow from its own nearness, and none tells the bow's side.
    """
    curved_deg = [b for one in sources if (b := _curved_from_deg(aperture, *one)) is not None]
    if not curved_deg or np.ptp(curved_deg) < _OTHER_SOURCE_DEG:
        return aperture
    top_hz = max(float(moment.hz.max()) for moment, _ in sources)
    wavelengths = aperture.length_m * top_hz / aperture.sound_speed_mps
    count = math.ceil(4 * wavelengths)
    half_deg = np.degrees(np.arcsin((2 * np.arange(count) + 1) / count - 1))
    bearing_deg, step = np.append(half_deg, 180 - half_deg), 1.2 / wavelengths

    def peak(source: tuple[Moment, float], series: Sequence[float]) -> tuple[float, float]:
        """The share of the sound in the best beam, and its bearing from broadside."""
        moment, distance_m = source
        power = moment.beam_power(
            bent(aperture, np.array(series)).delays_s(bearing_deg, distance_m)
        )
        return power.max() / moment.element_power, half_deg[power.argmax() % count]

    ladder, heard, tables = np.arange(0, _MOST_HEADING_RAD, step), [], []
    for source in sources:
        table = np.array([peak(source, [rung]) for rung in ladder]).T
        share = table[0].max()
        clear = share * aperture.live.sum() > 2 + 12 / math.sqrt(source[0].looks)
        if clear:
            heard.append(source)
            tables.append(table)
    if len(heard) < 2:
        return aperture
    shares, bearings_deg = np.swapaxes(tables, 0, 1)
    tops = shares.max(axis=1, keepdims=True)
    rung = (shares / tops).sum(axis=0).argmax()
    gains = shares[:, rung] / shares[:, 0]
    helped = gains > _CLEAR_GAIN
    if gains[tops[:, 0] > tops.max() / 3].min() < 0.9 or helped.mean() < 0.5:
        return aperture
    if np.ptp(bearings_deg[helped, rung]) < _OTHER_SOURCE_DEG:
        return aperture

    def sharpness(series: Float64s) -> float:
        return float(
            sum(
                peak(one, series.tolist())[0] / top
                for one, (top,) in zip(heard[:4], tops, strict=False)
            )
        )

    series = np.array([ladder[rung], 0, 0])
    best = sharpness(series)
    for reach in step * 0.5 ** np.arange(4):
        for unit in reach * np.eye(_TERMS):
            for move in (unit, -unit):
                while (tried := sharpness(series + move)) > best:
                    series, best = series + move, tried
    return replace(bent(aperture, series), side_known=False)
