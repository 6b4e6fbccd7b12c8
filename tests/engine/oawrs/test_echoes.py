from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy.signal import find_peaks

from halocline import oawrs
from halocline.oawrs.deconvolution import sharpening
from halocline.oawrs.maps import measuring

HALF_DB = 10 * np.log10(0.5)  # the mean square of a sine of unit peak


def integrated_db(result, images):
    everywhere = [np.ones(images[0].shape, bool)] * len(images)
    return measuring.region_level(result.beams, images, everywhere, result.levels).integrated_db


def test_a_point_has_the_widths_of_its_aperture_and_its_bandwidth(echoes, at, peak_of):
    result = oawrs.image(echoes(at(600, 20)), method="cbf", looks=1, pulse_taper=0)
    range_m, bearing_deg, _ = peak_of(result)
    assert range_m == pytest.approx(600, abs=1.9)  # half a row
    assert bearing_deg == pytest.approx(20, abs=0.13)  # half a beam step
    cuts = measuring.cuts(result.beams, result.polar["cbf"], bearing_deg, range_m)
    assert cuts.bearing_width_deg == pytest.approx(
        np.degrees(0.886 / 16) / np.cos(np.radians(20)), rel=0.02
    )
    assert 0.886 * 3.75 <= cuts.row_width <= 2 * 3.75  # a sinc, seen through rows of one cell


@pytest.mark.parametrize(
    "settings", [{}, {"looks": 1}, {"taper": "hann"}, {"subaperture_elements": 16}]
)
def test_an_echo_integrates_to_its_own_mean_square(echoes, at, settings):
    result = oawrs.image(echoes(at(700, -12)), method="cbf", pulse_taper=0, **settings)
    # A sweep of 50 cycles leaves 0.15 dB outside its band.
    assert integrated_db(result, result.beams.cbf) == pytest.approx(HALF_DB, abs=0.25)


def test_deconvolution_narrows_a_point_and_keeps_its_level(echoes, at, peak_of):
    result = oawrs.image(echoes(at(700, -12), noise=3.0, seconds=3))
    range_m, bearing_deg, _ = peak_of(result, "deconvolved")
    assert (range_m, bearing_deg) == (pytest.approx(700, abs=19), pytest.approx(-12, abs=0.4))
    before, after = (
        measuring.cuts(result.beams, i, bearing_deg, range_m) for i in result.polar.values()
    )
    assert after.bearing_width_deg < before.bearing_width_deg / 3
    box = [(-18, 660), (-6, 660), (-6, 740), (-18, 740)]
    cells = measuring.region_cells(result.beams, box, on_map=False)
    intensity = 10 ** (result.polar["deconvolved"] / 10)
    level = measuring.region_level(result.beams, [intensity], cells, result.levels)
    assert level.integrated_db == pytest.approx(HALF_DB - 0.4, abs=1.5)  # less the replica's taper


def test_integer_samples_are_read_against_their_full_scale(echoes, at, peak_of):
    recording = echoes(at(700, 5))
    whole = replace(recording, samples=np.rint(recording.samples * 2**14).astype(np.int16))
    clean_db, half_scale_db = (peak_of(oawrs.image(r, method="cbf"))[2] for r in (recording, whole))
    assert half_scale_db == pytest.approx(clean_db - 6.02, abs=0.01)


def test_baseband_below_its_carrier_is_steered_with_the_carrier(echoes, at, peak_of):
    sonar = {"sample_rate_hz": 40e3, "centre_frequency_hz": 100e3, "bandwidth_hz": 30e3}
    sonar |= {"pulse_s": 0.004, "element_spacing_m": 0.0375, "start_s": 0.0301}
    recording = echoes(at(30, 5.6), seconds=0.02, baseband=True, noise=0.1, **sonar)
    result = oawrs.image(recording, method="cbf")
    assert peak_of(result)[:2] == (pytest.approx(30, abs=0.13), pytest.approx(5.6, abs=0.03))
    assert result.beams.bearing_edges_deg[-1] == pytest.approx(11.54, abs=0.01)
    assert "±11.5°" in " ".join(result.beams.notices)

    wide = oawrs.image(recording, method="cbf", show_aliased=True, beams=900)
    flags = sharpening.marks(wide.beams, wide.recipe.method, wide.beams.cbf[0])
    aliased = (flags[0] & oawrs.deconvolution.Mark.ALIASED) > 0
    np.testing.assert_array_equal(aliased, np.abs(wide.beams.bearing_deg) > 11.54)


def test_near_targets_are_focused_at_their_own_range(echoes, at, peak_of):
    recording = echoes(at(120, 25), elements=64, seconds=0.6)
    far_db = peak_of(
        oawrs.image(echoes(at(1620, 25), elements=64, seconds=0.6, start_s=2.0), method="cbf")
    )[2]
    automatic, fixed, unfocused = (
        peak_of(oawrs.image(recording, method="cbf", looks=10, **settings))
        for settings in ({}, {"focus_m": 120}, {"near_field": False})
    )
    assert automatic[1:] == (pytest.approx(25, abs=0.15), pytest.approx(far_db, abs=0.5))
    assert fixed[2] == pytest.approx(far_db, abs=0.2)
    assert unfocused[2] < far_db - 5


def test_a_falling_sweep_needs_its_own_filter(echoes, at, peak_of):
    recording = echoes(at(700, 0), down=True)
    right, wrong = (peak_of(oawrs.image(recording, method="cbf", sweep=s)) for s in ("down", "up"))
    assert right[0] == pytest.approx(700, abs=19)
    assert right[2] > wrong[2] + 7  # the echo spreads over ten rows


def test_a_recorded_replica_at_another_rate_stands_in_for_the_sweep(echoes, at, peak_of, tmp_path):
    t = np.arange(11025) / 44100 - 0.125
    soundfile.write(
        tmp_path / "pulse.wav", 0.3 * np.cos(2 * np.pi * (1800 * t - 400 * t**2)), 44100
    )
    recording = echoes(at(700, 30), down=True)
    unlabelled = replace(recording, setup=replace(recording.setup, pulse_s=None, bandwidth_hz=None))
    result = oawrs.image(unlabelled, method="cbf", looks=2, replica=str(tmp_path / "pulse.wav"))
    assert peak_of(result)[:2] == (pytest.approx(700, abs=4), pytest.approx(30, abs=0.15))
    assert integrated_db(result, result.beams.cbf) == pytest.approx(HALF_DB, abs=0.3)


def test_a_range_window_gives_the_same_rows_as_the_whole_ping(echoes, at):
    recording = echoes(at(700, 10), noise=1.0)
    whole = oawrs.image(recording, method="cbf", near_field=False)
    part = oawrs.image(recording, method="cbf", near_field=False, range_m=(500, 900))
    kept = np.isin(whole.beams.rows, part.beams.rows)
    assert kept.sum() == len(part.beams.rows) == 11
    np.testing.assert_allclose(part.polar["cbf"], whole.polar["cbf"][kept], atol=0.1)


def test_time_varying_gain_and_calibration_add_their_decibels(echoes, at):
    recording = echoes(at(700, 10), noise=1.0)
    plain = oawrs.image(recording, method="cbf")
    gained = oawrs.image(
        recording, method="cbf", spreading_db=20, absorption_db_per_km=3, full_scale_db=170
    )
    range_m = plain.beams.rows
    added_db = 170 + 20 * np.log10(range_m) + 3 * 2 * range_m / 1000
    np.testing.assert_allclose(
        gained.polar["cbf"], plain.polar["cbf"] + added_db[:, None], atol=1e-3
    )
    assert (plain.levels.unit, gained.levels.unit) == ("dBFS", "dB re 1 µPa + TVG")


@pytest.mark.parametrize(
    "settings", [{}, {"subaperture_elements": 16, "subaperture_overlap": 0.9}, {"looks": 1}]
)
def test_noise_alone_gains_no_peaks_from_overlap_or_oversampling(echoes, settings):
    result = oawrs.image(
        echoes([], noise=1.0, seconds=1.0 if "looks" in settings else 4.0), **settings
    )
    floor_db = 10 * np.log10(np.mean(result.beams.cbf[0][: -len(result.beams.rows) // 4]))
    # Every row counts, also the last ones, which hold only part of a pulse.
    cbf, deconvolved = (
        len(find_peaks(image.ravel(), floor_db + 3, prominence=1.5)[0])
        for image in result.polar.values()
    )
    assert deconvolved <= cbf


def test_the_counted_looks_match_the_speckle(echoes):
    beams = oawrs.form_beams(
        echoes([], noise=1.0, seconds=8.0), oawrs.Recipe().updated({"near_field": False})
    )
    cbf = beams.cbf[0][2:-6, np.abs(beams.bearing_deg) < 50]
    assert beams.looks == pytest.approx(cbf.mean() ** 2 / cbf.var(), rel=0.08)


def test_a_gap_stays_local(echoes, at, peak_of):
    recording = echoes(at(1200, 10), noise=1.0)
    recording.samples[0, 2000:6000] = np.nan  # 187 to 562 m
    recording.samples[0, 9000, 3:5] = np.inf, 9.97e36  # the second is netCDF's fill value
    result = oawrs.image(recording)
    for image in result.polar.values():
        unknown_m = result.beams.rows[np.isnan(image).any(axis=1)]
        assert (
            80 < unknown_m.min() < unknown_m.max() < 500
        )  # where most of an echo falls in the gap
    assert peak_of(result, "deconvolved")[:2] == (
        pytest.approx(1200, abs=38),
        pytest.approx(10, abs=0.5),
    )
    assert np.isfinite(result.map.images["deconvolved"]).mean() > 0.6


@pytest.mark.parametrize(
    ("setup", "settings", "cause"),
    [
        ({"pulse_s": 5.0}, {}, "shorter than the pulse"),
        ({"centre_frequency_hz": 5000.0}, {}, "outside the recorded band"),
        ({"bandwidth_hz": None}, {}, "centre frequency and bandwidth"),
        ({"source_east_m": 1e5}, {}, "before sound from the source"),
        ({"element_spacing_m": 1e4, "sound_speed_mps": 1.0}, {}, "limit"),
        ({}, {"ping": 2}, "no ping 2"),
        ({}, {"range_m": (5000, 6000)}, "No row lies between"),
        ({}, {"looks": 1000}, "shorter than 1000 looks"),
        ({}, {"pixel_m": 0.01}, "Choose 0.41 m or more"),
        ({}, {"subaperture_elements": 33}, "does not fit"),
        ({}, {"method": "unet", "taper": "hann"}, "rect taper"),
        ({}, {"tapper": "hann"}, "no setting called tapper"),
    ],
)
def test_what_cannot_be_imaged_is_refused_with_its_cause(echoes, setup, settings, cause):
    recording = echoes([], noise=1.0)
    with pytest.raises(ValueError, match=cause):
        oawrs.image(
            replace(recording, setup=replace(recording.setup, **setup)),
            **{"method": "cbf"} | settings,
        )


def test_silence_is_refused_with_its_cause(echoes, tones):
    for recording in (echoes([]), tones(0, [1000], peak=0)):
        with pytest.raises(ValueError, match="any sound"):
            oawrs.image(recording)


def test_an_impulse_with_no_stated_bandwidth_is_imaged_in_the_near_field(echoes, at, peak_of):
    probe = {"sample_rate_hz": 25e6, "centre_frequency_hz": 5e6, "sound_speed_mps": 6300.0}
    probe |= {"element_spacing_m": 3e-4, "bandwidth_hz": 1.0, "pulse_s": 4e-7, "start_s": 5.2e-6}
    burst = echoes(at(0.02, 18), elements=64, seconds=4e-6, noise=0.01, **probe)
    # Time is counted from the middle of an impulse.
    setup = replace(burst.setup, pulse_s=0.0, bandwidth_hz=None, start_s=5e-6)
    result = oawrs.image(replace(burst, setup=setup), method="cbf", looks=1)
    assert peak_of(result)[:2] == (pytest.approx(0.02, abs=4e-4), pytest.approx(18, abs=0.3))
    assert "4,000,000 Hz" in result.beams.notices[0]
