from dataclasses import replace

import numpy as np
import pytest

from halocline import oawrs
from halocline.io import ArrayRecording
from halocline.oawrs.contacts.background import wide_background
from halocline.oawrs.contacts.listing import list_contacts
from halocline.oawrs.maps.levels import LevelScale


def contacts_of(recording, **settings):
    recipe = oawrs.Recipe().updated({"beams": 180} | settings)
    beams = oawrs.form_beams(recording, recipe)
    return list_contacts(beams, LevelScale.of(recording, beams, recipe.level), recipe)


def test_noise_gives_the_stated_number_of_false_echoes(echoes):
    quiet, rng, scores = echoes([], elements=24, seconds=1.5), np.random.default_rng(0), []
    for _ in range(8):
        noise = replace(quiet, samples=rng.normal(size=quiet.samples.shape))
        scores += [c.score for c in contacts_of(noise, false_contacts=8, side="left")]
    assert len(scores) == pytest.approx(64, abs=24)  # three standard deviations of a Poisson count
    assert np.sum(np.array(scores) > np.exp(-1)) == pytest.approx(8, abs=8)


@pytest.mark.parametrize("noise", [0.01, 8.0])
def test_an_echo_is_listed_once_on_each_side_at_its_own_level(echoes, at, noise):
    recording = echoes(at(700, 35), noise=noise, source_east_m=-200)
    left, right = contacts_of(recording, pulse_taper=0, false_contacts=0.01)
    assert (left.id, right.id, left.side, left.side_known) == (1, 1, "left", False)
    np.testing.assert_allclose([left.east_m, left.north_m], at(700, 35), atol=3.75)  # a range cell
    assert (left.distance_m, left.azimuth_deg) == pytest.approx((700, 35), abs=1)
    assert left.level_db == pytest.approx(10 * np.log10(1 / 2), abs=0.7)
    beam_rad = 1 / 16 / np.cos(np.radians(35))
    assert left.area_m2 == pytest.approx(3.75 * 700 * beam_rad, rel=0.15)


def test_the_direct_blast_and_its_sidelobes_are_no_contacts(echoes, at):
    place = {"source_east_m": 300.0, "source_north_m": 200.0}
    blast, echo = echoes([300, 200], noise=3e-3, **place), echoes(at(800, -20), **place)
    both = replace(blast, samples=blast.samples + 1e-3 * echo.samples)
    (contact,) = contacts_of(both, side="left", false_contacts=0.01)
    assert contact.distance_m == pytest.approx(800, abs=2)


def test_a_sparse_array_in_a_plane_lists_an_echo_on_its_own_side_only(echoes, at):
    places_m = np.random.default_rng(5).uniform(-4, 4, (20, 2))
    # Each element is the one element of an array that stands where it does.
    parts = [
        echoes(at(500, 200) - p, elements=1, source_east_m=-p[0], source_north_m=-p[1], seconds=1.2)
        for p in places_m - places_m.mean(axis=0)
    ]
    samples = np.concatenate([part.samples for part in parts], axis=2)
    samples += np.random.default_rng(6).normal(0, 0.1, samples.shape)
    setup = parts[0].setup.updated({"source_east_m": 0, "source_north_m": 0})
    recording = replace(parts[0], samples=samples, setup=setup, element_position_m=places_m)
    (contact,) = contacts_of(recording, beams=720, false_contacts=0.01)
    assert (contact.side, contact.side_known) == ("right", True)
    np.testing.assert_allclose([contact.east_m, contact.north_m], at(500, 200), atol=3.75)


def ships(bearings_deg, levels_db, seconds, seed=0):
    """Broadband sources at bearings [ship, second], on 32 elements in noise of unit power."""
    rng, hertz, blocks = np.random.default_rng(seed), np.fft.rfftfreq(600, 1 / 600)[:, None], []
    for second in range(seconds):
        block = rng.normal(size=(600, 32))
        for path_deg, level_db in zip(bearings_deg, levels_db, strict=True):
            lead_s = np.arange(-15.5, 16) * 3 * np.sin(np.radians(path_deg[second])) / 1500
            spectrum = np.fft.rfft(rng.normal(size=600))[:, None] * np.exp(
                2j * np.pi * hertz * lead_s
            )
            block += 10 ** (level_db / 20) * np.fft.irfft(spectrum, axis=0)
        blocks.append(block)
    values = {"sample_rate_hz": 600, "element_spacing_m": 3, "sound_speed_mps": 1500}
    return ArrayRecording.from_samples(np.concatenate(blocks), **values)


def test_two_ships_keep_their_own_tracks_through_a_crossing():
    paths_deg = np.linspace([-20, 15], [25, -10], 70).T
    found = contacts_of(ships(paths_deg, (-4, -12), 70), time_step_s=1)
    assert len(found) == 2
    for contact, path_deg in zip(found, paths_deg, strict=True):
        assert len(contact.times_s) > 65
        truth_deg = np.interp(contact.times_s, np.arange(70) + 0.5, path_deg)
        np.testing.assert_allclose(contact.bearings_deg, truth_deg, atol=1.5)  # a beam is 6° wide
        assert contact.azimuths_deg is None
    assert not all(found[1].resolved)


def test_a_loud_tone_is_one_contact_and_noise_is_none(tones):
    (contact,) = contacts_of(tones(25, [1500], noise=0.01), time_step_s=0.05, side="right")
    assert np.median(contact.azimuths_deg) == pytest.approx(90 + 90 - 25, abs=0.3)
    assert not contacts_of(ships([], [], 100), time_step_s=1)


def test_a_beam_that_follows_a_contact_keeps_its_level_and_a_fixed_one_does_not():
    recording = ships([np.linspace(-20, 20, 40)], [10], 40)
    (contact,) = contacts_of(recording, time_step_s=1)
    followed, fixed = (oawrs.extract_beam(recording, to).read(0, 24_000) for to in (contact, 0))
    assert 10 * np.log10(np.var(followed)) == pytest.approx(10, abs=0.4)
    assert np.var(fixed) < np.var(followed) / 2


def test_a_beam_of_band_pass_samples_has_its_true_frequency(tones):
    sampled = tones(30, [1700])
    for zone, step in ((2, 4), (3, 6)):
        setup = sampled.setup.updated({"sample_rate_hz": 8000 / step, "nyquist_zone": zone})
        sound = oawrs.extract_beam(
            replace(sampled, samples=sampled.samples[:, ::step], setup=setup), 30
        )
        time_s = np.arange(1000, 5000) / sound.rate_hz
        expected = 0.1 * np.cos(2 * np.pi * 1700 * time_s + 1700)
        np.testing.assert_allclose(sound.read(1000, 5000), expected, atol=3e-3)


def test_a_blast_100_db_over_the_noise_leaves_no_ghost_later_in_a_long_ping():
    time_s = np.arange(40 * 1200)[:, None] / 1200 - 0.2
    blast = (abs(time_s - 0.5) < 0.5) * np.cos(2 * np.pi * (390 + 25 * time_s) * time_s)
    samples = 0.1 * blast + np.random.default_rng(0).normal(0, 1e-5, (len(time_s), 8))
    pulse = {"centre_frequency_hz": 415, "bandwidth_hz": 50, "pulse_s": 1, "source_north_m": 300}
    recording = ArrayRecording.from_samples(
        samples, sample_rate_hz=1200, element_spacing_m=1.5, sound_speed_mps=1500, **pulse
    )
    result = oawrs.image(recording, method="cbf", beams=32, pixel_m=1000, false_contacts=0.01)
    level_db = result.polar["cbf"].max(axis=1)
    assert level_db.max() > np.median(level_db) + 95
    assert level_db[result.beams.rows > 4000].max() < np.median(level_db) + 4
    assert result.contacts == ()


def test_a_target_that_the_modes_spread_in_range_is_listed_once():
    ping = oawrs.simulate(oawrs.SceneSettings(scene="survey", seed=3, pings=1))
    listed = oawrs.find(ping, survey="off", beams=64).contacts
    places = np.array([complex(contact.east_m, contact.north_m) for contact in listed])
    targets = ping.truth["target_east_m"] + 1j * ping.truth["target_north_m"]
    assert (abs(places[:, None] - targets) < 200).sum(axis=0).tolist() == [1, 1, 1]
    assert len({contact.id for contact in listed}) <= 4  # its shoals are no contacts


@pytest.mark.parametrize("reverberation", [0, 0.5, 1])
def test_the_background_follows_an_even_seabed_into_end_fire(reverberation):
    beam_area = 1 / np.sqrt(1.01 - np.linspace(-1, 1, 160) ** 2)
    level = 1 + reverberation * (beam_area / np.median(beam_area) - 1)
    field = (np.random.default_rng(0).exponential(size=(1200, 160)) * level).astype(np.float32)
    found = wide_background(field, (2.5, 3), beam_area, circle=False)
    np.testing.assert_allclose(found.blocks.mean(axis=0), level, rtol=0.06)
