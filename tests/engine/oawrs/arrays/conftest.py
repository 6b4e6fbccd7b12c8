"""Arrays of any shape, and waves worked out from each element's own distance to their source."""

import numpy as np
import pytest

from halocline import oawrs
from halocline.io import ArrayRecording

SPEED_MPS, RATE_HZ, CENTRE_HZ, BANDWIDTH_HZ, PULSE_S = 1500.0, 1200.0, 415.0, 50.0, 0.5


class Bench:
    """Places are x + jy. The axis points east, so a bearing is also a compass direction."""

    def __init__(self):
        self.rng = np.random.default_rng(3)

    def shape(self, name, elements=32):
        steps = np.arange(float(elements))
        if name == "nested":
            steps = np.unique([scale * np.arange(-8, 8) for scale in (0.5, 1, 2)])
        elif name == "sparse":
            steps = np.cumsum(np.exp(self.rng.uniform(-0.5, 1.5, 20)))
        elif name == "bowed":
            steps = np.append(0, np.cumsum(np.exp(-0.5j * np.linspace(-1, 1, elements - 1))))
        elif name == "ring":
            steps = self.rng.uniform(5, 6, 20) * np.exp(2j * np.pi * np.arange(20) / 20)
        return 1.5 * (steps - steps.mean()) + 0j

    def at(self, distance_m, bearing_deg):
        return distance_m * np.exp(1j * np.radians(90 - bearing_deg))

    def _recording(self, samples, places, given, **setup):
        where = {"element_position_m": np.c_[places.real, places.imag]}
        where = where if given else {"element_spacing_m": 1.5}
        setup = {"sample_rate_hz": RATE_HZ, "sound_speed_mps": SPEED_MPS} | where | setup
        return ArrayRecording.from_samples(samples.astype(np.float32), **setup)

    def ping(self, places, targets, *, source=0j, blast=0.0, sweep="up", mach=0.0, **options):
        """Square pulses of unit peak. The array and the source move east at `mach`."""
        given, noise = options.pop("given", True), options.pop("noise", 0.5)
        rate_hz = options.get("sample_rate_hz", RATE_HZ)
        time_s = np.arange(round(options.pop("seconds", 4) * rate_hz))[:, None] / rate_hz
        samples = self.rng.normal(0, noise, (len(time_s), len(places)))
        for target, peak in [*((target, 1.0) for target in targets), (source, blast)]:
            t = time_s - (abs(target - source) + abs(target - places)) / SPEED_MPS
            t = t * (1 + 2 * mach * np.cos(np.angle(target)))
            on, t = (t > 0) & (t < PULSE_S), t.clip(0, PULSE_S)
            rise_hz = {"up": 1, "down": -1, "cw": 0}[sweep.removeprefix("hfm-")] * BANDWIDTH_HZ
            first_hz, last_hz = CENTRE_HZ - rise_hz / 2, CENTRE_HZ + rise_hz / 2
            cycles = first_hz * t + rise_hz / PULSE_S * t**2 / 2
            if sweep.startswith("hfm"):
                fall = (1 / first_hz - 1 / last_hz) / PULSE_S
                cycles = -np.log(1 - first_hz * fall * t) / fall
            samples += peak * on * np.cos(2 * np.pi * cycles)
        pulse = {"centre_frequency_hz": CENTRE_HZ, "bandwidth_hz": BANDWIDTH_HZ, "pulse_s": PULSE_S}
        origin = {"source_east_m": source.real, "source_north_m": source.imag}
        return self._recording(samples, places, given, **pulse | origin | options)

    def noise(self, places, sources, *, seconds=4, given=True, **setup):
        """Each source is its place, its RMS, and optionally its slowness and its seconds."""
        count = round(seconds * RATE_HZ)
        hz, samples = (
            np.fft.rfftfreq(count, 1 / RATE_HZ),
            self.rng.normal(size=(count, len(places))),
        )
        for place, rms, *more in sources:
            slowness, heard = [*more, *(1.0, (0, seconds))[len(more) :]]
            sound = self.rng.normal(0, rms, count)
            sound[: round(heard[0] * RATE_HZ)] = sound[round(heard[1] * RATE_HZ) :] = 0
            late_s = slowness * (abs(place - places) - abs(place)) / SPEED_MPS
            spectra = np.fft.rfft(sound)[:, None] * np.exp(-2j * np.pi * np.outer(hz, late_s))
            samples += np.fft.irfft(spectra, count, axis=0)
        return self._recording(samples, places, given, **setup)

    def beams(self, recording, **settings):
        return oawrs.form_beams(recording, oawrs.Recipe().updated({"pulse_taper": 0} | settings))

    def sharp(self, beams, method="unrolled"):
        return oawrs.deconvolve_beams(beams, oawrs.Recipe().updated({"method": method}).method)[0]

    def peak(self, beams, image=None, beyond=0):
        """Row, bearing and level in dB of the highest cell."""
        image = np.where(beams.rows[:, None] > beyond, beams.cbf[0] if image is None else image, 0)
        row, column = np.unravel_index(np.nanargmax(image), image.shape)
        return beams.rows[row], beams.bearing_deg[column], 10 * np.log10(image[row, column])


@pytest.fixture
def bench():
    return Bench()
