"""One beam as sound, over the whole recorded band."""

import math
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache

import numpy as np

from halocline.array_types import Complexes, Floats
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording, SoundRecording
from halocline.oawrs.array.response import phasors
from halocline.oawrs.array.towing import towed
from halocline.oawrs.beamforming.bands import carrier_of
from halocline.oawrs.beamforming.baseband import fast_size, read_elements, recorded_band_hz
from halocline.oawrs.beamforming.beams import refuse_huge
from halocline.oawrs.beamforming.forming import aperture_of, checked_aperture, chosen_pings
from halocline.oawrs.contacts.contact import BearingContact
from halocline.oawrs.settings import Recipe
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

MOST_SAMPLES = 1 << 29
_FILTER_TAIL = 256
_LEAST_BLOCK = 1 << 14
_MOST_SWING_DEG = 0.25  # between two beams that one fades into the other


def extract_beam(
    recording: ArrayRecording,
    bearing_deg: float | BearingContact,
    recipe: Recipe | None = None,
    *,
    focus_m: float = math.inf,
    progress: Progress = silent,
) -> SoundRecording:
    """Listen in one direction, or follow a contact.

    Parameters
    ----------
    bearing_deg
        From broadside, positive towards the last element; or a contact of the passive record.
    recipe
        Its ping, channels and taper apply.

    Returns
    -------
    One channel, with its start in UTC if that is known. A wave from that bearing keeps its own
    level. Baseband and band-pass samples are shifted back up, so that frequencies stay true.

    Examples
    --------
    >>> ships = oawrs.simulate(oawrs.SceneSettings(scene="ships", elements=16, duration_s=2))
    >>> oawrs.extract_beam(ships, bearing_deg=20).name
    'Simulated ships, beam +20.0°'
    """
    recipe = recipe or Recipe()
    recording = towed(recording, recipe)
    ping, length = chosen_pings(recording, recipe)[0], recording.samples.shape[1]
    rate_hz, real = recording.setup.sample_rate_hz, recording.samples.dtype.kind != "c"
    factor = math.ceil(2 * recorded_band_hz(recording)[1] / rate_hz - 1e-9)
    if length * factor > MOST_SAMPLES:
        raise InputError(f"A beam may hold {MOST_SAMPLES:,} samples at most. Split the recording.")
    aperture = checked_aperture(recording, recipe, ping)
    margin = _FILTER_TAIL + math.ceil(aperture.length_m / aperture.sound_speed_mps * rate_hz / 2)
    size = fast_size(max(_LEAST_BLOCK, 8 * margin))
    bearing_at: Callable[[float], float]
    if isinstance(bearing_deg, BearingContact):
        bearing_at, first_deg, last_deg = (
            bearing_deg.bearing_at,
            *np.take(bearing_deg.bearings_deg, [0, -1]),
        )
        called = f"contact {bearing_deg.id}, {first_deg:+.1f}° to {last_deg:+.1f}°"
        size = fast_size(
            int(np.clip(_steady_s(bearing_deg) * rate_hz + 2 * margin, 4 * margin, size))
        )
    else:
        fixed_deg, called = float(bearing_deg), f"beam {bearing_deg:+.1f}°"
        if not abs(fixed_deg) <= (
            360 if aperture.full_circle or not aperture_of(recording, recipe).is_line else 90
        ):
            raise InputError(f"A line's bearings lie between -90 and 90°, not at {fixed_deg:g}°.")
        bearing_at = lambda _: fixed_deg  # noqa: E731
    refuse_huge(aperture.elements, size, "Check the element spacing and the speed of sound.")
    spectrum, weights = _Spectrum(recording, size, factor), aperture.weights(recipe.beam.taper)
    sound, hop = np.empty(length * factor, np.float32), size - 2 * margin
    fade = np.clip((np.arange(size * factor, dtype=np.float32) / factor - margin) / hop, 0, 1)

    @lru_cache(maxsize=4)
    def steering(towards_deg: float) -> Complexes:
        turns = aperture.delays_s(np.array([towards_deg]), focus_m) * spectrum.signed_hz
        return phasors(turns) * weights[:, None].astype(np.float32)

    def fill(start: int) -> None:
        first = start - margin
        samples, recorded = read_elements(
            recording, aperture, ping, first, first + size, centred=False
        )
        spectra = (np.fft.rfft if real else np.fft.fft)(samples, norm="ortho")
        block, *later = (
            spectrum.as_sound(np.einsum("ef,ef->f", spectra, steering(towards_deg)), first)
            for towards_deg in dict.fromkeys(
                bearing_at(at / rate_hz) for at in (start, start + hop)
            )
        )
        if later:
            block += fade * (later[0] - block)
        block[~recorded.repeat(factor)] = np.nan
        own = sound[start * factor : (start + hop) * factor]
        own[:] = block[margin * factor :][: len(own)]

    starts = range(0, length, hop)
    for done, _ in enumerate(map_blocks(fill, starts), 1):
        progress(done / len(starts))
    after_s = recording.navigation.get("time_s", np.array([0.0] + [math.nan] * ping))[ping]
    start = recording.start_time if math.isfinite(after_s) else None
    return SoundRecording.from_samples(
        sound,
        rate_hz * factor,
        name=f"{recording.name}, {called}",
        start_time=start and start + timedelta(seconds=float(after_s)),
        paths=recording.paths,
        simulation=recording.simulation,
    )


def _steady_s(contact: BearingContact) -> float:
    """For how long one beam can stand for the contact."""
    turned_deg = np.abs(np.diff(np.unwrap(contact.bearings_deg, period=360)))
    return _MOST_SWING_DEG / float(np.max(turned_deg / np.diff(contact.times_s), initial=1e-9))


class _Spectrum:
    """The true frequencies of a block's transform, and the sound that it stands for."""

    def __init__(self, recording: ArrayRecording, size: int, factor: int) -> None:
        self._rate_hz, self._size, self._factor = recording.setup.sample_rate_hz, size, factor
        self._carrier_hz: float | None = None
        if recording.samples.dtype.kind == "c":
            self._carrier_hz = carrier_of(recording.setup)
            self._bins = np.rint(np.fft.fftfreq(size) * size).astype(int)
        else:
            # Every other zone is sampled in mirror image, as negative frequencies.
            zone = recording.setup.nyquist_zone
            self._bins = np.arange(size // 2 + 1) + zone // 2 * size * (1 if zone % 2 else -1)
        self.signed_hz = (self._carrier_hz or 0) + self._bins * self._rate_hz / size

    def as_sound(self, beam: Complexes, first: int) -> Floats:
        length = self._size * self._factor
        wide = np.zeros(length if self._carrier_hz else length // 2 + 1, np.complex64)
        if not self._carrier_hz:
            wide[np.abs(self._bins)] = beam.conj() if self._bins[0] < 0 else beam
            return np.fft.irfft(wide, length, norm="ortho") * np.float32(self._factor**0.5)
        wide[self._bins] = beam
        time_s = (first + np.arange(length) / self._factor) / self._rate_hz
        envelope = np.fft.ifft(wide, norm="ortho") * np.sqrt(2 * self._factor)
        return np.asarray((envelope * phasors(self._carrier_hz * time_s)).real)
