"""Checks the array against its own sound: the polarity of its channels, and a towed line's bow."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.calibration import bow
from halocline.oawrs.array.calibration.polarity import reversed_elements
from halocline.oawrs.array.calibration.spectra import Moment
from halocline.oawrs.beamforming.baseband import Baseband, Signals, fast_size
from halocline.oawrs.maps.geometry import Pose
from halocline.oawrs.settings import Recipe

_FREQUENCIES = 16
_LOOKS = 12
_STRETCHES = 8  # of a passive recording
_ECHOES = 6
_BLAST_OVER_ECHOES = 10.0
_BLAST_WITHIN = 0.2  # of its travel time


def loud_spectra(
    bands: Sequence[Baseband],
    spans: Sequence[range],
    aperture: Aperture,
    looks: int = _LOOKS,
    steps: list[int] | slice = slice(None),
) -> tuple[Float64s, Signals]:
    """The loudest frequencies and moments of each step of the spans: [f, step, look, element]."""
    hertz, values = [], []
    sizes = [_window(signals, aperture) for signals in bands]
    looks = min(looks, *(max(1, 2 * span.step // n) for span, n in zip(spans, sizes, strict=True)))
    for signals, span, size in zip(bands, spans, sizes, strict=True):
        running = np.append(0, np.cumsum(_power(signals, aperture)))
        count = max(looks, 2 * span.step // size)
        middles = np.array(span)[steps, None] + (
            (np.arange(count) + 0.5) * span.step / count
        ).astype(int)
        ends = np.clip([middles - size // 4, middles + size // 4], 0, len(running) - 1)
        loudest = np.argsort(running[ends[0]] - running[ends[1]], axis=1)[:, :looks]
        starts = np.take_along_axis(middles, loudest, axis=1).ravel() - size // 2
        spectra = signals.spectra(starts, size, 1.0) * aperture.gain.astype(np.float32)
        power = (np.abs(spectra) ** 2).sum(axis=(1, 2))
        kept = np.argsort(-power)[: math.ceil(_FREQUENCIES / len(bands))]
        hertz.append(signals.carrier_hz + np.fft.fftfreq(size, 1 / signals.rate_hz)[kept])
        values.append(spectra[kept].reshape(len(kept), len(middles), looks, -1))
    together = np.concatenate(values)
    return np.concatenate(hertz), together / max(np.abs(together).max(), 1e-37)


def _window(signals: Baseband, aperture: Aperture) -> int:
    """Samples enough for a wave to cross the array in a small part of them."""
    return fast_size(
        max(16, round(4 * aperture.length_m / aperture.sound_speed_mps * signals.rate_hz))
    )


def _power(signals: Baseband, aperture: Aperture) -> Float64s:
    parts = signals.samples.view(np.float32)
    return np.asarray(np.square(parts) @ aperture.gain.repeat(2).astype(np.float32) ** 2, float)


def _moment(hz: Float64s, values: Signals) -> Moment:
    return Moment(hz, values, looks=max(1.0, values.shape[0] * values.shape[1] / 2))


def _with_polarity(aperture: Aperture, moments: list[Moment], recipe: Recipe) -> Aperture:
    """Turns reversed channels, in the `moments` as well."""
    if not recipe.channels.find_reversed:
        return aperture
    signs = np.where(reversed_elements(aperture, moments), -1, 1).astype(np.float32)
    for moment in moments:
        moment.values[...] *= signs
    return replace(aperture, gain=aperture.gain * signs)


def _may_bow(aperture: Aperture, frequency_hz: float, recipe: Recipe) -> bool:
    return recipe.beam.array_shape == "auto" and bow.can_bow(aperture, frequency_hz)


def by_noise(
    aperture: Aperture, probes: Sequence[tuple[Sequence[Baseband], Sequence[range]]], recipe: Recipe
) -> Aperture:
    """From stretches of passive data, each its bands and their spans."""
    moments = []
    for bands, spans in probes:
        ticks = min(len(spans[0]), max(_LOOKS // 2, len(spans[0]) * len(probes) // _STRETCHES))
        whole = [span[: len(span) // ticks * ticks : ticks] for span in spans]
        hz, values = loud_spectra(bands, whole, aperture)
        moments += [_moment(hz, one) for one in values.swapaxes(0, 1) if one.any()]
    aperture = _with_polarity(aperture, moments, recipe)
    if not moments or not _may_bow(aperture, probes[0][0][-1].carrier_hz, recipe):
        return aperture
    moments.sort(key=lambda moment: -moment.element_power)
    second = [_without_loudest(moment) for moment in moments if moment.values.shape[1] >= 4]
    focus_m = recipe.beam.fixed_focus_m
    return bow.from_sources(aperture, [(one, focus_m) for one in moments[:4] + second[:2]])


def _without_loudest(moment: Moment) -> Moment:
    """Without each frequency's strongest wavefront, whatever its shape."""
    loudest = np.linalg.svd(moment.values, full_matrices=False).Vh[:, :1]
    return replace(moment, values=moment.values - moment.values @ loudest.conj().mT @ loudest)


def by_echoes(
    aperture: Aperture, signals: Baseband, range_m: Float64s, pose: Pose, recipe: Recipe
) -> Aperture:
    """From one ping, whose samples lie at `range_m`."""
    power, size = _power(signals, aperture), _window(signals, aperture)

    def around(sample: int) -> Moment:
        spectra = signals.spectra(np.array([sample - size // 2]), size, 1.0)
        kept = np.argsort(-(np.abs(spectra) ** 2).sum(axis=(1, 2)))[:_FREQUENCIES]
        values = spectra[kept] * (aperture.gain / math.sqrt(power[sample] + 1e-70)).astype(
            np.float32
        )
        return _moment(signals.carrier_hz + np.fft.fftfreq(size, 1 / signals.rate_hz)[kept], values)

    # Echoes that stand out from their own range, and are far enough to focus by that range.
    padded = np.pad(power, (0, -len(power) % (4 * size)), "edge").reshape(-1, 4 * size)
    standing = padded.max(axis=1) / (np.median(padded, axis=1) + 1e-6 * power.mean() + 1e-300)
    peaks = (padded.argmax(axis=1) + 4 * size * np.arange(len(padded)))[np.argsort(-standing)]
    peaks = peaks[(peaks < len(power))]
    peaks = peaks[range_m[peaks] > pose.baseline_m + 4 * aperture.length_m][:_ECHOES]
    peaks = peaks[power[peaks] > 0]
    due = np.abs(2 * range_m - pose.baseline_m) < _BLAST_WITHIN * pose.baseline_m
    blast = int(np.where(due, power, 0).argmax())
    has_blast = due[blast] and power[blast] > _BLAST_OVER_ECHOES * np.median(power[blast:])
    moments = [around(int(sample)) for sample in [blast if has_blast else power.argmax(), *peaks]]
    aperture = _with_polarity(aperture, moments, recipe)
    if not _may_bow(aperture, signals.carrier_hz, recipe):
        return aperture
    if has_blast and pose.baseline_m > aperture.length_m:
        east_m, north_m = pose.source_east_m - pose.east_m, pose.source_north_m - pose.north_m
        bearing_deg = math.degrees(math.atan2(east_m, north_m)) - pose.axis_deg + 90
        if shaped := bow.from_blast(aperture, moments[0], bearing_deg, pose.baseline_m):
            return shaped
    if len(peaks) < 2:
        return aperture
    return bow.from_sources(aperture, list(zip(moments[1:], range_m[peaks].tolist(), strict=True)))


def bow_notices(aperture: Aperture) -> list[str]:
    if not aperture.bowed:
        return []
    across_m = aperture.place_m[:, 1] - aperture.place_m[0, 1]
    most_m = across_m[np.abs(across_m).argmax()]
    if not aperture.side_known:
        return [f"Loud sources show a bow of {abs(most_m):.2g} m, which is allowed for."]
    side = "left" if most_m > 0 else "right"
    return [
        f"The direct blast shows a bow of {abs(most_m):.2g} m to the {side}, which is allowed for."
    ]
