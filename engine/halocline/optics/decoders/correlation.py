"""Nonlinear (k-th law) correlation in space and time with a sharp spot that blinks the code."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from halocline.array_types import Float32s
from halocline.io.recordings import LazyArray
from halocline.optics.cameras.rig import Rig
from halocline.optics.decoders.window_scores import read_with
from halocline.optics.decoders.windows import CROP_CELLS
from halocline.optics.receiver import DecodeSettings, Decoding
from halocline.progress import Progress

POWER_LAW = 0.3  # 1 is a linear matched filter, and 0 keeps the phase alone.
SPOT_CELLS = 0.6


class Correlator:
    def __init__(self, code_chips: NDArray[np.int64]) -> None:
        profile = np.exp(-0.5 * (fft.fftfreq(CROP_CELLS, 1 / CROP_CELLS) / SPOT_CELLS) ** 2)
        template = code_chips[:, None, None] * np.outer(profile, profile)
        self._filter = _compressed_spectrum(template[None].astype(np.float32)).conj()

    def scores(self, blocks: Iterable[Float32s]) -> Iterator[Float32s]:
        for windows in blocks:
            # Summing over temporal frequency gives the plane at zero delay.
            spectrum = (_compressed_spectrum(windows) * self._filter).sum(axis=1)
            plane = fft.irfft2(spectrum).reshape(len(windows), -1)
            # Without its mean, the complement of the code is the code negated.
            yield np.stack([-plane.min(axis=1), plane.max(axis=1)], axis=1)

    def confidence(self, scores: Float32s) -> NDArray[np.float64]:
        """Fit two opposite Gaussians to the margins by their second and fourth moments."""
        margin = np.abs(np.diff(scores.astype(np.float64))[:, 0])
        power = np.mean(margin**2)
        mean = max(1.5 * power**2 - 0.5 * np.mean(margin**4), 0) ** 0.25
        return np.asarray(special.expit(2 * mean * margin / max(power - mean**2, 1e-30)))


def decode_recording(
    frames: LazyArray,
    rig: Rig,
    settings: DecodeSettings,
    cameras: NDArray[np.bool_],
    progress: Progress,
) -> Decoding:
    return read_with(Correlator(settings.code_chips), frames, rig, settings, cameras, progress)


def _compressed_spectrum(windows: Float32s) -> NDArray[np.complex64]:
    spectrum = fft.rfftn(windows, axes=(1, 2, 3))[:, 1:]  # What does not change is background.
    return np.asarray(spectrum * np.maximum(np.abs(spectrum), 1e-12) ** (POWER_LAW - 1))
