import numpy as np
import pytest

from halocline import oawrs
from halocline.io import open_recording, write_recording
from halocline.oawrs.maps import measuring
from halocline.oawrs.simulation import scoring
from halocline.oawrs.simulation.scenes import SCENES

SMALL = {"elements": 32, "duration_s": 3.0, "pulse_s": 0.25, "baseline_m": 300.0}


def simulated(**settings):
    return oawrs.simulate(oawrs.SceneSettings(**SMALL | settings))


@pytest.mark.parametrize("noise_db", [-30.0, 30.0])
def test_the_image_has_the_energy_of_its_truth(noise_db):
    recording = simulated(noise_db=noise_db, snr_db=10, pings=2)
    beams = oawrs.form_beams(recording, oawrs.Recipe().updated({"ping": 2}))
    rows, widths = scoring.whole_echoes(recording, beams), np.diff(beams.sine_edges)
    found, true = (
        images[0][rows] @ widths for images in (beams.cbf, scoring.true_images(recording, beams))
    )
    assert 10 * np.log10(found.sum() / true.sum()) == pytest.approx(0, abs=0.25)


def test_point_targets_lie_where_the_truth_says_with_their_snr():
    recording = simulated(scene="points", snr_db=30, noise_db=-40, pings=3)
    result = oawrs.image(recording, method="cbf", ping=3)
    beams, level_db = result.beams, result.polar["cbf"]
    places = beams.frames[0].pose.to_polar(
        recording.truth["target_east_m"], recording.truth["target_north_m"]
    )
    for range_m, bearing_deg in np.transpose(places)[:4, :2]:
        row, _ = measuring.cell_at(beams, bearing_deg, range_m)
        assert beams.bearing_deg[level_db[row].argmax()] == pytest.approx(bearing_deg, abs=0.4)
        assert 26.5 < level_db[row].max() - np.median(level_db) < 30.7  # it may straddle two rows


def test_deconvolving_32_elements_beats_cbf_with_96_on_the_papers_square():
    recording = oawrs.simulate(oawrs.SceneSettings(scene="square", duration_s=13))
    recipe = oawrs.Recipe().updated({"subaperture_elements": 32, "range_m": (39000, 42000)})
    beams = oawrs.form_beams(recording, recipe)
    truth = scoring.true_images(recording, beams)
    deconvolved, whole = (
        scoring.score(recording, beams, images, truth)
        for images in (
            oawrs.deconvolve_beams(beams, recipe.method),
            scoring.whole_array_cbf(recording, recipe, beams),
        )
    )
    assert deconvolved.nmse < whole.nmse
    assert whole.gain > 1.5  # three times the aperture
    assert deconvolved.gain > 3


def test_ranges_that_miss_the_square_have_no_score():
    recording = simulated(scene="square", duration_s=22, elements=8)
    recipe = oawrs.Recipe().updated({"range_m": (50_000, 50_500)})
    beams = oawrs.form_beams(recording, recipe)
    truth = scoring.true_images(recording, beams)
    assert scoring.score(recording, beams, beams.cbf, truth) is None


@pytest.mark.parametrize("band_hz", [None, (100, 190), (1500, 2100)], ids=str)
def test_a_bearing_time_record_has_the_energy_of_its_truth(band_hz):
    recording = simulated(scene="ships", duration_s=2, snr_db=25, elements=64, channel_error_db=0)
    beams = oawrs.form_beams(recording, oawrs.Recipe().updated({"band_hz": band_hz}))
    (truth,), widths = scoring.true_images(recording, beams), np.diff(beams.sine_edges)
    found, true = ((image @ widths).sum() for image in (beams.cbf[0], truth))
    # At the lowest band, part of each broad beam falls beyond end-fire.
    assert 10 * np.log10(found / true) == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("scene", [name for name in SCENES if "broadside" in name])
def test_a_preset_has_its_snr_in_the_image_of_32_elements(scene):
    beams = oawrs.form_beams(simulated(scene=scene, noise_db=-40), oawrs.Recipe())
    mean = beams.cbf[0][3:-6].mean(axis=0)
    floor = 1e-3 * beams.echo_rows * 0.05 * beams.beam_width_sine
    assert 10 * np.log10(mean.max() / floor) == pytest.approx(20, abs=0.6)


def test_ships_follow_their_tracks_and_carry_their_lines():
    recording = simulated(scene="ships", duration_s=4, elements=16, snr_db=25)
    beams = oawrs.form_beams(recording, oawrs.Recipe().updated({"time_step_s": 0.5}))
    track_deg = np.interp(
        beams.rows, recording.truth["track_time_s"], recording.truth["track_bearing_deg"][0]
    )
    np.testing.assert_allclose(beams.bearing_deg[beams.cbf[0].argmax(axis=1)], track_deg, atol=1.0)
    spectrum = np.abs(np.fft.rfft(oawrs.extract_beam(recording, -47).read(0, 32000)))
    harmonic = spectrum.argmax() / 4 / recording.truth["shaft_hz"][0]
    assert harmonic == pytest.approx(round(harmonic), abs=0.02)


def test_a_saved_scene_keeps_its_samples_navigation_and_truth(tmp_path):
    recording = simulated(pings=2, duration_s=1, dead_channels=2, seed=4)
    write_recording(tmp_path / "scene.h5", recording)
    opened, recipe = open_recording(tmp_path / "scene.h5"), oawrs.Recipe().updated({"ping": 2})
    before, after = (oawrs.form_beams(r, recipe) for r in (recording, opened))
    np.testing.assert_array_equal(after.cbf[0], before.cbf[0])
    np.testing.assert_allclose(
        scoring.true_images(opened, after), scoring.true_images(recording, before)
    )
    assert len(after.dead_channels) == 2
    assert not np.array_equal(simulated(duration_s=1, seed=5).samples[0], recording.samples[0])
