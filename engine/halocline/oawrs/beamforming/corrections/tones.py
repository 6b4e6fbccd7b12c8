"""Removes steady tones, such as a ship's own, which draw stripes across every range."""

import numpy as np

from halocline.oawrs.array.response import phasors
from halocline.oawrs.beamforming.baseband import Baseband

_WINDOW = 128  # samples, so a tone is narrower than about a hundredth of the band
_LAG = _WINDOW // 4
_FEWEST_WINDOWS = 4
_MOST_WINDOWS = 64
_CHANNELS = 8
_NEIGHBOURS = 12  # frequencies on either side, which give the background
_STANDS_OUT = 5.0
_MOST_TONES = 16


def remove_tones(signals: Baseband, span: range) -> list[float]:
    """Subtract, in place, the tones that last through `span`. Gives their frequencies in hertz."""
    offsets_hz = _found(signals, span)
    if not offsets_hz:
        return []
    from scipy.ndimage import uniform_filter1d

    # A notch would ring after the direct blast. So each tone is fitted where the ping is quiet.
    samples = signals.samples
    power = uniform_filter1d((np.abs(samples) ** 2).mean(axis=1, dtype=float), 8)
    usual = float(np.median(power[span.start : span.stop]))
    weight = np.minimum(power / usual, usual / np.maximum(power, 1e-300)) ** 2
    weight[: span.start] = weight[span.stop :] = 0
    weight = np.maximum(weight, 1e-12).astype(np.float32)[:, None]

    def smoothed(values: np.ndarray) -> np.ndarray:
        once = uniform_filter1d(values, 2 * _WINDOW, axis=0, mode="constant")
        return np.asarray(uniform_filter1d(once, 2 * _WINDOW, axis=0, mode="constant"))

    total, time_s = smoothed(weight) + 1e-6, np.arange(len(samples))[:, None] / signals.rate_hz
    for offset_hz in offsets_hz:
        carrier = phasors(offset_hz * time_s)
        samples -= carrier * smoothed(samples * carrier.conj() * weight) / total
    return sorted(signals.carrier_hz + offset_hz for offset_hz in offsets_hz)


def _found(signals: Baseband, span: range) -> list[float]:
    """Offsets from the carrier that stand over their neighbours most of the time."""
    count = min((span.stop - span.start) * 2 // _WINDOW - 1, _MOST_WINDOWS)
    if count < _FEWEST_WINDOWS:
        return []
    starts = np.linspace(span.start, span.stop - _WINDOW - _LAG, count).astype(int)
    live = np.flatnonzero(signals.samples[starts].any(axis=0))
    some = signals.of_elements(live[:: max(1, len(live) // _CHANNELS)])
    spectra, later = (some.spectra(starts + lag, _WINDOW, 1.0).astype(complex) for lag in (0, _LAG))
    power = (np.abs(spectra) ** 2).sum(axis=2)
    around = (np.arange(_WINDOW)[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)) % _WINDOW
    # The higher side is taken, so that the edge of the band is not mistaken for a tone.
    sides = np.median([power[around[:, : _NEIGHBOURS - 1]], power[around[:, 2 + _NEIGHBOURS :]]], 2)
    background = np.maximum(sides.max(axis=0), 1e-4 * power.mean(axis=0) + 1e-300)
    excess = np.quantile(power / background, 0.3, axis=1)
    cycles = np.fft.fftfreq(_WINDOW)
    # A loud blast rings at the very edges of the band, where its filter is cut off.
    inside = np.abs(cycles) < signals.occupied_hz / signals.rate_hz / 2 - 3 / _WINDOW
    highest = excess == excess[around[:, _NEIGHBOURS - 2 : _NEIGHBOURS + 3]].max(axis=1)
    peaks = np.flatnonzero(inside & highest & (excess > _STANDS_OUT))
    peaks = peaks[np.argsort(-excess[peaks])][:_MOST_TONES]
    turns = (later * spectra.conj()).sum(axis=2)[peaks] * phasors(-_LAG * cycles[peaks, None])
    finer = np.median(np.angle(turns), axis=1) / (2 * np.pi * _LAG)
    return [float(each * signals.rate_hz) for each in cycles[peaks] + finer]


def tone_notices(tones_hz: list[float]) -> list[str]:
    if len(tones_hz) > 3:
        return [f"{len(tones_hz)} steady tones removed."]
    listed = ", ".join(f"{hz:,.5g}" for hz in tones_hz)
    return [f"Steady tone{'s' * (len(tones_hz) > 1)} at {listed} Hz removed."] if tones_hz else []
