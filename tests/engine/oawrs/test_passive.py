from dataclasses import replace

import numpy as np
import pytest

from halocline import oawrs
from halocline.oawrs.beamforming import passive
from halocline.oawrs.maps import measuring


@pytest.mark.parametrize("taper", ["rect", "hann"])
@pytest.mark.parametrize("frequency_hz", [900.0, 1234.5])  # the first is where two bands meet
def test_a_calibrated_sine_reads_its_level_on_its_beam(tones, taper, frequency_hz):
    result = oawrs.image(tones(20, [frequency_hz]), method="cbf", taper=taper, full_scale_db=170)
    row = result.polar["cbf"][2]
    assert result.beams.bearing_deg[row.argmax()] == pytest.approx(20, abs=0.26)
    assert row.max() == pytest.approx(146.99, abs=0.02)
    assert result.map is None


def test_a_broadband_record_is_sharpened_on_the_same_bearing(tones):
    recording = tones(-35, np.arange(503, 1800, 31.7), peak=0.01, noise=0.05)
    result = oawrs.image(recording, time_step_s=0.5)
    before, after = (
        measuring.cuts(result.beams, image, -35, 0.75) for image in result.polar.values()
    )
    assert result.beams.bearing_deg[after.along_bearing.argmax()] == pytest.approx(-35, abs=0.6)
    assert after.bearing_width_deg < before.bearing_width_deg / 3
    assert np.isnan(result.beams.frames[0].focus_m).all()


def test_a_source_one_array_length_away_is_found_and_focused(tones, peak_of):
    recording = tones(
        -22, np.arange(503, 1800, 61.7), elements=32, distance_m=14, noise=0.1, seconds=1
    )
    result = oawrs.image(recording, method="cbf")
    assert result.beams.frames[0].focus_m == pytest.approx(14, rel=0.05)
    assert peak_of(result)[1] == pytest.approx(-22, abs=0.3)


@pytest.mark.parametrize("time_step_s", [0.25, 6.0])
def test_the_record_does_not_depend_on_how_it_is_read(tones, monkeypatch, time_step_s):
    recording = tones(10, [1500], elements=8, seconds=12, noise=0.1)
    recipe = oawrs.Recipe().updated({"time_step_s": time_step_s, "band_hz": (1400, 1700)})
    monkeypatch.setattr(passive, "_SAMPLES_AT_ONCE", 10**6)
    at_once = oawrs.form_beams(recording, recipe)
    monkeypatch.setattr(passive, "_SAMPLES_AT_ONCE", 9000)
    in_blocks = oawrs.form_beams(recording, recipe)
    assert (len(in_blocks.rows), in_blocks.row_step) == (
        12 / time_step_s,
        pytest.approx(time_step_s),
    )
    assert in_blocks.looks == pytest.approx(at_once.looks, rel=0.01)
    np.testing.assert_allclose(in_blocks.cbf[0], at_once.cbf[0], rtol=0.01)


def test_an_impulse_and_a_gap_keep_their_times(tones):
    recording = tones(0, [1000], elements=8, seconds=8, peak=0, noise=0.01)
    recording.samples[0, round(5.05 * 8000)] += 5
    recording.samples[0, 8000:17000] = np.nan
    result = oawrs.image(recording, method="cbf", time_step_s=0.5)
    level_db = 10 * np.log10(result.beams.cbf[0].mean(axis=1))
    assert result.beams.rows[np.nanargmax(level_db)] == 5.25
    assert result.beams.rows[np.isnan(level_db)].tolist() == [1.25, 1.75]
    assert level_db[4] == pytest.approx(level_db[6], abs=0.4)  # a quarter of this row is missing


def test_a_beam_is_the_wave_at_the_centre_of_the_array(tones):
    wanted, other = tones(20, [77, 1510], seconds=5), tones(-40, [1300], seconds=5)
    recording = replace(wanted, samples=(wanted.samples + other.samples) * (np.arange(16) != 9))
    sound = oawrs.extract_beam(recording, 20, oawrs.Recipe().updated({"taper": "hann"}))
    time_s = np.arange(500, 39500) / 8000
    expected = sum(0.1 * np.cos(2 * np.pi * hz * time_s + hz) for hz in (77, 1510))
    # Through the hole that the dead element leaves, the other tone comes in at -17 dB.
    assert np.abs(sound.read(500, 39500) - expected).max() < 0.015
    clean = oawrs.extract_beam(wanted, 20)
    assert np.abs(clean.read(500, 39500) - expected).max() < 1e-4


def test_a_baseband_beam_comes_back_at_its_true_frequency(tones):
    time_s, position_m = np.arange(40000)[:, None] / 500, (np.arange(8) - 3.5) * 1500 / 3600
    early_s = position_m * np.sin(np.radians(25)) / 1500
    samples = 0.1 * np.exp(2j * np.pi * (40 * time_s + 1840 * early_s))
    real = tones(0, [1], seconds=0.01)
    setup = replace(real.setup, sample_rate_hz=500, centre_frequency_hz=1800)
    sound = oawrs.extract_beam(replace(real, samples=samples[None], setup=setup), 25)
    inner = np.arange(5000, sound.length - 5000)
    expected = 0.1 * np.sqrt(2) * np.cos(2 * np.pi * 1840 * inner / sound.rate_hz)
    np.testing.assert_allclose(sound.read(inner[0], inner[-1] + 1), expected, atol=2e-4)


@pytest.mark.parametrize(
    ("band_hz", "cause"),
    [((5000, 6000), "within the recorded"), ((900, 800), "must rise"), ((100, 100.1), "too short")],
)
def test_a_band_that_cannot_be_heard_is_refused(tones, band_hz, cause):
    with pytest.raises(ValueError, match=cause):
        oawrs.image(tones(0, [1000]), band_hz=band_hz)
