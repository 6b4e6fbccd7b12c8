"""Recordings worked out sample by sample in the time domain, sharing nothing with the simulator."""

import numpy as np
import pytest

from halocline.io.recordings import ArrayRecording
from halocline.io.setups import ArraySetup

SONAR = {
    "sample_rate_hz": 8000.0,
    "element_spacing_m": 1500 / 3600,
    "sound_speed_mps": 1500.0,
    "centre_frequency_hz": 1800.0,
    "bandwidth_hz": 200.0,
    "pulse_s": 0.25,
}


def positions_m(setup, elements):
    return (np.arange(elements) - (elements - 1) / 2) * setup.element_spacing_m


def towards(compass_deg):
    return np.array([np.sin(np.radians(compass_deg)), np.cos(np.radians(compass_deg))])


@pytest.fixture
def small_maps(monkeypatch):
    """Charting a screenful would be most of a test's time."""
    monkeypatch.setattr("halocline.oawrs.maps.charting._AUTOMATIC_PIXELS", 200)


@pytest.fixture
def echoes(small_maps):
    """Square LFM echoes of unit peak from points (east, north), in white noise."""

    def make(targets, *, elements=32, seconds=2.0, noise=0.0, baseband=False, down=False, **setup):
        setup = ArraySetup(**(SONAR | setup))
        time_s = (
            setup.start_s + np.arange(round(seconds * setup.sample_rate_hz)) / setup.sample_rate_hz
        )
        places = np.outer(positions_m(setup, elements), towards(setup.axis_deg))
        samples = np.zeros((len(time_s), elements), complex)
        for target in np.reshape(targets, (-1, 2)):
            path_m = np.linalg.norm(target - [setup.source_east_m, setup.source_north_m])
            path_m += np.linalg.norm(target - places, axis=1)
            t = time_s[:, None] - path_m / setup.sound_speed_mps - setup.pulse_s / 2
            rate_hz_per_s = (-1 if down else 1) * setup.bandwidth_hz / setup.pulse_s
            cycles = setup.centre_frequency_hz * t + rate_hz_per_s * t**2 / 2
            samples += (np.abs(t) < setup.pulse_s / 2) * np.exp(2j * np.pi * cycles)
        rng = np.random.default_rng(1)
        if baseband:
            samples *= np.exp(-2j * np.pi * setup.centre_frequency_hz * time_s)[:, None]
            samples += 1j * rng.normal(0, noise, samples.shape)
        samples = (samples if baseband else samples.real) + rng.normal(0, noise, samples.shape)
        return ArrayRecording(name="echoes", samples=samples[None], setup=setup)

    return make


@pytest.fixture
def tones():
    """Passive data: sines of one `peak` from one place, in white noise."""

    def make(
        bearing_deg,
        frequencies_hz,
        *,
        elements=16,
        seconds=2.0,
        peak=0.1,
        noise=0.0,
        distance_m=1e9,
    ):
        setup = ArraySetup(sample_rate_hz=8000, element_spacing_m=1500 / 3600, sound_speed_mps=1500)
        x, sine = positions_m(setup, elements), np.sin(np.radians(bearing_deg))
        extra_m = np.sqrt(distance_m**2 - 2 * distance_m * x * sine + x**2) - distance_m
        t = np.arange(round(seconds * 8000))[:, None] / 8000 - extra_m / 1500
        samples = sum(peak * np.cos(2 * np.pi * hz * t + hz) for hz in frequencies_hz)
        samples += np.random.default_rng(2).normal(0, noise, samples.shape)
        return ArrayRecording(name="tones", samples=samples[None], setup=setup)

    return make


@pytest.fixture
def peak_of():
    """Row, bearing and level of a result's highest polar cell."""

    def find(result, name="cbf"):
        image = result.polar[name]
        row, column = np.unravel_index(np.nanargmax(image), image.shape)
        return result.beams.rows[row], result.beams.bearing_deg[column], image[row, column]

    return find


@pytest.fixture
def at():
    """The map position of a distance and a bearing, north of an array that points east."""
    return lambda distance_m, bearing_deg: distance_m * towards(bearing_deg)
