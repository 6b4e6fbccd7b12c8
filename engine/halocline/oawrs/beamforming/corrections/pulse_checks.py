"""Two faults of a ping that would otherwise pass unseen: the wrong sweep, and clipping."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Indices, Mask
from halocline.oawrs.beamforming.bands import Band
from halocline.oawrs.beamforming.baseband import Baseband

_CHANNELS = 6
_CLEARLY_SHARPER = 1.5
_LEAST_CLIPPED = 8  # samples of one channel; a peak that is not clipped is reached once or twice


def _some(live: Mask) -> Indices:
    return np.flatnonzero(live)[:: max(1, int(live.sum()) // _CHANNELS)]


def sharper_sweep(signals: Baseband, live: Mask, used: Band, rivals: Mapping[str, Band]) -> str:
    """The rival under whose matched filter the ping has clearly sharper peaks, or ""."""
    spectra = np.fft.fft(signals.samples[:, _some(live)].astype(complex), axis=0)
    hz = signals.carrier_hz + np.fft.fftfreq(len(spectra), 1 / signals.rate_hz)
    undone = used.response(hz).conj()

    def sharpness(band: Band) -> float:
        turn = np.exp(1j * np.angle(band.response(hz) * undone))
        return float((np.abs(np.fft.ifft(spectra * turn[:, None], axis=0)) ** 4).sum())

    scores = {"": _CLEARLY_SHARPER * sharpness(used)}
    scores |= {name: sharpness(band) for name, band in rivals.items()}
    return max(scores, key=scores.__getitem__)


def clipped_samples(samples: NDArray[np.inexact], live: Mask) -> Indices:
    """The times at which several channels of `samples` [element, time] sit at their limit.

    The limit is wherever the peaks were cut flat, so that it need not be full scale. A clean tone
    also reaches its peak again and again, but spends little of its time there.
    """
    found = []
    for channel in samples[_some(live)]:
        values = channel.real
        for sign in (1, -1):
            top = sign * values.max() if sign > 0 else -values.min()
            near = np.flatnonzero(sign * values > 0.8 * top)
            flat = near[sign * values[near] == top]
            piled = len(flat) >= max(_LEAST_CLIPPED, 0.45 * len(near))
            if top > 0 and piled and len(np.unique(values[near])) > 3:  # not just coarse steps
                found.append(flat)
    return np.unique(np.concatenate(found)) if len(found) > 2 else np.zeros(0, np.intp)
