import json

import numpy as np
import pytest
import soundfile

from halocline.io.recordings import SoundRecording
from halocline.lofar import DemonSettings, demon, excerpt
from halocline.lofar.lofargram.listening import OUTPUT_RATE_HZ, write_wav

RATE_HZ = 8000
TIME_S = np.arange(40 * RATE_HZ) / RATE_HZ


def cavitation(shaft_hz, depths, seed=0):
    envelope = 1 + sum(m * np.cos(2 * np.pi * h * shaft_hz * TIME_S) for h, m in depths.items())
    samples = envelope * np.random.default_rng(seed).normal(size=len(TIME_S)) + 5
    return SoundRecording.from_samples(samples.astype(np.float32), RATE_HZ)


@pytest.mark.parametrize(("shaft_hz", "blades"), [(2.3, 4), (3.7, 5), (1.9, 7), (8.1, 3)])
def test_demon_finds_shaft_and_blade_rate(shaft_hz, blades):
    depths = {1: 0.06, 2: 0.05, 3: 0.04, blades: 0.2, 2 * blades: 0.08}
    propeller = demon(cavitation(shaft_hz, depths)).propeller
    assert propeller.shaft_hz == pytest.approx(shaft_hz, abs=0.02)  # a tenth of a bin
    assert propeller.blades == blades
    assert propeller.blade_hz == pytest.approx(blades * shaft_hz, rel=0.01)


def test_demon_claims_no_blades_from_a_plain_comb_and_nothing_from_noise():
    propeller = demon(cavitation(6.0, {1: 0.2, 2: 0.12, 3: 0.08, 4: 0.05})).propeller
    assert (propeller.shaft_hz, propeller.blades) == (pytest.approx(6, abs=0.02), None)
    assert demon(cavitation(1, {})).propeller is None


def test_demon_refuses_a_band_too_narrow_for_the_modulation():
    with pytest.raises(ValueError, match="Widen the band"):
        demon(cavitation(1, {}), DemonSettings(cavitation_band_hz=(1000, 1020)))


@pytest.mark.parametrize(("speed", "heard_hz"), [(None, 50 * 16), (4, 200), (0.5, 25)])
def test_an_excerpt_is_band_passed_and_shifted_by_its_speed(speed, heard_hz):
    samples = 1e-3 * np.sin(2 * np.pi * 50 * TIME_S) + np.sin(2 * np.pi * 150 * TIME_S) + 3
    recording = SoundRecording.from_samples(samples, RATE_HZ)
    made = excerpt(recording, span_s=(8, 24), band_hz=(40, 100), speed=speed)
    seconds = len(made.samples) / OUTPUT_RATE_HZ
    assert seconds == pytest.approx(16 * 50 / heard_hz)
    assert np.abs(np.fft.rfft(made.samples)).argmax() / seconds == pytest.approx(heard_hz)
    assert 0.2 < np.abs(made.samples).max() <= 0.5


def test_a_saved_excerpt_says_where_it_came_from(tmp_path):
    made = excerpt(cavitation(1, {}), span_s=(8, 9), band_hz=(40, 100), speed=4)
    write_wav(tmp_path / "part.wav", made)
    with soundfile.SoundFile(tmp_path / "part.wav") as file:
        assert file.read() == pytest.approx(made.samples, abs=1e-4)
        settings = json.loads(file.comment)["settings"]
    assert settings == {"span_s": [8, 9], "band_hz": [40, 100], "speed": 4}


def test_silence_cannot_be_heard():
    recording = SoundRecording.from_samples(np.zeros(8000), RATE_HZ)
    with pytest.raises(ValueError, match="no sound"):
        excerpt(recording, span_s=(0, 1), band_hz=(0, 3000))
