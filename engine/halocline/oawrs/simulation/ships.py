"""The simulator's passive scene: distant ships that cross in bearing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.setups import ArraySetup
from halocline.oawrs.beamforming.steering import arrival_delays_s, phasors
from halocline.oawrs.simulation.scenes import SceneSettings
from halocline.parallel import map_blocks
from halocline.progress import Progress

_AMBIENT_RMS = 0.01
_HOP = 2048
_QUICKEST_PASS_S = 40.0  # any faster, a ship would jump by a beam from one hop to the next
# Bearing at the start and the end, level under the loudest, and shaft rate in Hz.
_SHIPS = (
    (-48, -30, 0, 13.1),
    (-8, 22, -5, 17.3),
    (14, 6, -8, 9.7),
    (47, 52, -6, 21.4),
    (52, 53, -9, 11.9),
)
_HARMONICS = range(3, 9)
_LINE_PEAK = 0.25  # of the broadband noise's RMS


def ship_noise(
    settings: SceneSettings,
    setup: ArraySetup,
    length: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[NDArray[np.float32], dict[str, NDArray[Any]]]:
    """Samples [time, element], and the truth: each ship's track and spectrum."""
    rate_hz, elements = setup.sample_rate_hz, settings.elements
    frames = length // _HOP + 2
    padded = (frames + 1) * _HOP
    time_s = np.arange(frames) * _HOP / rate_hz
    first_deg, last_deg, level_db, shaft_hz = np.array(_SHIPS).T
    progress_share = time_s / max(time_s[-1], _QUICKEST_PASS_S)
    bearing_deg = (first_deg + rng.uniform(-1, 1, len(_SHIPS)))[:, None]
    bearing_deg = bearing_deg + np.outer(last_deg - first_deg, progress_share)

    # Above the design frequency a ship is quiet, so that it shows no grating lobes.
    design_hz = setup.sound_speed_mps / (2 * settings.element_spacing_m)
    frequency_hz = np.fft.rfftfreq(2 * _HOP, 1 / rate_hz)
    frequency_hz = frequency_hz[frequency_hz < 1.1 * design_hz]
    rms = _AMBIENT_RMS * 10 ** ((settings.snr_db + level_db) / 20) / np.sqrt(elements)
    radiated = rng.standard_normal((len(_SHIPS), padded))
    for sound, shaft in zip(radiated, shaft_hz, strict=True):
        for harmonic in _HARMONICS:
            cycles = harmonic * shaft * np.arange(padded) / rate_hz + rng.random()
            sound += _LINE_PEAK * phasors(cycles).real
    radiated = (radiated * rms[:, None]).astype(np.float32)

    position_m = (np.arange(elements) - (elements - 1) / 2) * settings.element_spacing_m
    window = np.hanning(2 * _HOP + 1)[:-1].astype(np.float32)
    samples = rng.standard_normal((padded, elements), np.float32)
    samples *= np.float32(_AMBIENT_RMS)

    def heard_in(frame: int) -> NDArray[np.floating]:
        span = slice(frame * _HOP, (frame + 2) * _HOP)
        spectra = np.fft.rfft(radiated[:, span] * window, norm="ortho")[:, : len(frequency_hz)]
        sines = np.sin(np.radians(bearing_deg[:, frame]))
        delays_s = arrival_delays_s(position_m, sines, setup.sound_speed_mps)
        cycles = -delays_s[..., None].astype(np.float32) * frequency_hz.astype(np.float32)
        heard = np.einsum("esf,sf->ef", phasors(cycles), spectra)
        return np.fft.irfft(heard, 2 * _HOP, norm="ortho").T

    for frame, heard in enumerate(map_blocks(heard_in, range(frames))):
        samples[frame * _HOP : (frame + 2) * _HOP] += heard
        progress((frame + 1) / frames)
    truth = {
        "track_time_s": time_s,
        "track_bearing_deg": bearing_deg,
        "shaft_hz": shaft_hz,
        "ship_per_hz": rms**2 / (rate_hz / 2),
        "ship_highest_hz": np.array(frequency_hz[-1]),
        "line_hz": np.outer(shaft_hz, _HARMONICS),
        "line_mean_square": (_LINE_PEAK * rms) ** 2 / 2,
        "noise_per_hz": np.array(_AMBIENT_RMS**2 / (rate_hz / 2)),
    }
    return samples[_HOP : _HOP + length], truth
