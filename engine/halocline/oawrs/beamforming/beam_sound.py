"""One beam as sound, over the whole recorded band."""

import math

import numpy as np

from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording, SoundRecording
from halocline.oawrs import deconvolution
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.beamforming.bands import carrier_of
from halocline.oawrs.beamforming.baseband import fast_size, read_elements, recorded_band_hz
from halocline.oawrs.beamforming.beams import refuse_huge
from halocline.oawrs.beamforming.forming import aperture_of, chosen_pings
from halocline.oawrs.beamforming.steering import arrival_delays_s, phasors
from halocline.oawrs.settings import Recipe
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

MOST_SAMPLES = 1 << 29
_FILTER_TAIL = 256
_LEAST_BLOCK = 1 << 14


def extract_beam(
    recording: ArrayRecording,
    bearing_deg: float,
    recipe: Recipe | None = None,
    *,
    focus_m: float = math.inf,
    progress: Progress = silent,
) -> SoundRecording:
    """A wave from `bearing_deg` as the array's centre hears it, at its own level.

    Complex baseband is shifted back up to its carrier, so that frequencies stay true.
    """
    recipe, setup = recipe or Recipe(), recording.setup
    ping, length = chosen_pings(recording, recipe)[0], recording.samples.shape[1]
    if not abs(bearing_deg) <= 90:
        raise InputError(f"A bearing lies between -90 and 90°, not at {bearing_deg:g}°.")
    real, rate_hz = recording.samples.dtype.kind != "c", setup.sample_rate_hz
    carrier_hz = 0.0 if real else carrier_of(setup)
    factor = math.ceil(2 * recorded_band_hz(recording)[1] / rate_hz)
    if length * factor > MOST_SAMPLES:
        raise InputError(f"A beam may hold {MOST_SAMPLES:,} samples at most. Split the recording.")

    aperture = _checked(recording, recipe, ping)
    weights = deconvolution.taper_weights(recipe.beam.taper, aperture.elements)
    weights = weights * aperture.gain / (weights @ aperture.live)
    sine = np.sin(np.radians([bearing_deg]))
    delays_s = arrival_delays_s(aperture.position_m, sine, setup.sound_speed_mps, focus_m)
    margin = _FILTER_TAIL + math.ceil(np.abs(delays_s).max() * rate_hz)
    size = fast_size(max(_LEAST_BLOCK, 8 * margin))
    refuse_huge(aperture.elements, size, "Check the element spacing and the speed of sound.")
    offset_hz = (np.fft.rfftfreq if real else np.fft.fftfreq)(size, 1 / rate_hz)
    steering = phasors(delays_s * (carrier_hz + offset_hz)) * weights[:, None].astype(np.float32)
    sound = np.empty(length * factor, np.float32)

    def fill(start: int) -> None:
        first = start - margin
        samples, recorded = read_elements(
            recording, aperture, ping, first, first + size, centred=False
        )
        spectra = (np.fft.rfft if real else np.fft.fft)(samples, norm="ortho")
        beam = np.einsum("ef,ef->f", spectra, steering)
        if real:
            block = np.fft.irfft(beam, size, norm="ortho")
        else:
            wide = np.zeros(size * factor, np.complex64)
            wide[np.rint(offset_hz * size / rate_hz).astype(int)] = beam
            time_s = (first + np.arange(len(wide)) / factor) / rate_hz
            envelope = np.fft.ifft(wide, norm="ortho") * np.sqrt(2 * factor)
            block = (envelope * phasors(carrier_hz * time_s)).real
        block[~recorded.repeat(factor)] = np.nan
        own = sound[start * factor : (start + size - 2 * margin) * factor]
        own[:] = block[margin * factor :][: len(own)]

    starts = range(0, length, size - 2 * margin)
    for done, _ in enumerate(map_blocks(fill, starts), 1):
        progress(done / len(starts))
    return SoundRecording.from_samples(
        sound,
        rate_hz * factor,
        name=f"{recording.name}, beam {bearing_deg:+.1f}°",
        paths=recording.paths,
        simulation=recording.simulation,
    )


def _checked(recording: ArrayRecording, recipe: Recipe, ping: int) -> Aperture:
    """The aperture after judging its channels on a few stretches of the ping."""
    aperture, length = aperture_of(recording, recipe), recording.samples.shape[1]
    power = np.zeros(aperture.elements)
    for start in np.linspace(0, max(length - _LEAST_BLOCK, 0), 8).astype(int).tolist():
        samples, _ = read_elements(recording, aperture, ping, start, start + _LEAST_BLOCK)
        power += (np.abs(samples) ** 2).mean(axis=1)
    return aperture.checked(power, recipe.channels) if power.any() else aperture
