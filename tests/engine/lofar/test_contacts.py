from dataclasses import replace

import numpy as np
import pytest

import halocline
from halocline import io, lofar
from halocline.lofar.annotations.editing import merged, overlaid, split
from halocline.lofar.contacts.gathering import gather

TIMES_S = np.arange(600) + 0.5
SEA = io.SoundRecording.from_samples(np.zeros(600), 1)  # too slow for DEMON to be asked


def line(rng, sent_hz, pitch=1.0, level_db=0.0, noise_hz=0.03, **details):
    wander = np.convolve(rng.normal(size=604), np.ones(5) / 5**0.5, "valid")
    heard_hz = sent_hz * pitch + noise_hz * wander
    levels_db = level_db + rng.normal(0, 2, 600)
    return lofar.Annotation(
        start_s=0.0,
        end_s=600.0,
        low_hz=heard_hz.min() - 0.5,
        high_hz=heard_hz.max() + 0.5,
        times_s=TIMES_S,
        frequencies_hz=heard_hz,
        levels_dbfs=levels_db,
        level_dbfs=10 * np.log10(np.mean(10 ** (levels_db / 10))),
        **{"snr_db": 10.0, "source": "tracker", **details},
    )


def vessel(rng, closest_s, closest_m, speed_mps, shaft_hz, family=1, harmonics=(2, 3, 5, 8)):
    """A hunting shaft and a steady generator, heard along a straight path."""
    along_m = speed_mps * (TIMES_S - closest_s)
    range_m = np.hypot(closest_m, along_m)
    pitch, level_db = 1 - speed_mps * along_m / range_m / 1500, -20 * np.log10(range_m)
    hunting = 1 + 1e-3 * np.sin(TIMES_S / rng.uniform(4, 12) + rng.uniform(0, 6))
    named = {"family": family, "fundamental_hz": shaft_hz}
    shaft = [
        line(rng, n * shaft_hz, pitch * hunting, level_db, harmonic=n, **named) for n in harmonics
    ]
    return [*shaft, line(rng, rng.uniform(150, 300), pitch, level_db)]


def contacts_of(lines, **settings):
    return gather(lines, SEA, lofar.ContactSettings(**settings), cell_hz=1)


def test_two_vessels_are_two_contacts_and_the_mains_is_neither():
    rng = np.random.default_rng(0)
    first, second = vessel(rng, 170, 400, 6, 7.3), vessel(rng, 420, 300, 9, 9.1, family=2)
    lines, (early, late) = contacts_of([*first, *second, line(rng, 50)])
    assert [each.contact for each in lines] == [early.id] * 5 + [late.id] * 5 + [None]
    assert (early.closest_s, early.closest_m, early.speed_mps) == pytest.approx(
        (170, 400, 6), rel=0.05
    )
    assert (early.shaft_hz, late.shaft_hz) == pytest.approx((7.3, 9.1), rel=5e-4)
    assert early.blades is None
    assert early.times_s[early.levels_dbfs.argmax()] == pytest.approx(170, abs=50)


def test_a_line_that_was_numbered_into_another_vessels_family_goes_to_its_own():
    rng = np.random.default_rng(0)
    first, second = vessel(rng, 170, 400, 6, 7.3), vessel(rng, 420, 300, 9, 9.1, family=2)
    stray = vessel(rng, 170, 400, 6, 9.13, family=2, harmonics=(18,))[0]
    lines, (early, late) = contacts_of([*first, *second, stray])
    assert (lines[-1].contact, lines[-1].harmonic) == (early.id, None)
    assert (early.shaft_hz, late.shaft_hz) == pytest.approx((7.3, 9.1), rel=5e-4)


def test_two_shafts_that_chance_laid_on_one_comb_are_parted_and_numbered_again():
    rng = np.random.default_rng(0)
    first = vessel(rng, 160, 400, 6, 9.35, harmonics=(2, 3, 4, 7))
    second = vessel(rng, 450, 400, 6, 9.35 * 2, harmonics=(3, 4, 5, 7))
    second[:4] = [replace(h, harmonic=2 * h.harmonic, fundamental_hz=9.35) for h in second[:4]]
    heard = [split(h, [330])[0] for h in first[:4]] + [split(h, [200])[1] for h in second[:4]]
    lines, contacts = contacts_of([*heard, first[4], second[4]])
    assert [each.harmonic for each in lines[:8]] == [2, 3, 4, 7, 3, 4, 5, 7]
    assert [each.shaft_hz for each in contacts] == pytest.approx([9.35, 18.7], rel=2e-3)


def test_harmonics_whose_tracks_stray_do_not_make_a_second_vessel():
    rng, named = np.random.default_rng(0), {"family": 1, "fundamental_hz": 1.73}
    astray = np.where(TIMES_S < 300, 1, 1.02)
    lines = [line(rng, n * 1.73, harmonic=n, **named) for n in (6, 9, 10, 27, 28)]
    lines += [line(rng, n * 1.73, astray, harmonic=n, **named) for n in (30, 48)]
    lines, contacts = contacts_of(lines)
    assert [each.contact for each in lines[:5]] == [contacts[0].id] * 5
    assert sum(each.fundamental_hz is not None for each in contacts) == 1


def test_harmonics_that_may_be_the_blades_are_not_called_a_shaft():
    lines = vessel(np.random.default_rng(0), 300, 400, 6, 18.1, harmonics=(1, 2, 3, 4))
    (contact,) = contacts_of(lines)[1]
    assert (contact.fundamental_hz, contact.shaft_hz) == (pytest.approx(18.1, rel=1e-3), None)


def test_one_high_harmonic_does_not_cut_the_shaft_rate_to_a_third():
    lines = vessel(np.random.default_rng(0), 300, 400, 6, 3, harmonics=(12, 18, 27, 36, 48, 52))
    renumbered, (contact,) = contacts_of(lines)
    assert [each.harmonic for each in renumbered] == [4, 6, 9, 12, 16, None, None]
    assert contact.shaft_hz == pytest.approx(9, rel=1e-3)


def test_demon_counts_the_blades_of_the_shaft_that_the_lines_show():
    rng, time_s = np.random.default_rng(0), np.arange(600_000) / 1000
    sound = (1 + 0.3 * np.cos(2 * np.pi * 5 * 7.3 * time_s)) * rng.normal(size=len(time_s))
    sea = io.SoundRecording.from_samples(sound, 1000)
    (contact,) = gather(vessel(rng, 300, 400, 6, 7.3), sea, lofar.ContactSettings(), cell_hz=1)[1]
    assert (contact.blades, contact.blade_hz) == pytest.approx((5, 36.5), rel=1e-3)


def test_the_uncertainties_cover_the_truth_even_when_the_lines_are_noisy():
    rng, misses = np.random.default_rng(1), []
    for _ in range(12):
        truth = rng.uniform((200, 250, 4, 6), (400, 600, 9, 11))
        noisy = [
            replace(each, frequencies_hz=each.frequencies_hz + rng.normal(0, 0.15, 40).repeat(15))
            for each in vessel(rng, *truth)
        ]
        found = max(contacts_of(noisy)[1], key=lambda each: each.closest_m or 0)
        told = found.closest_s, found.closest_m, found.speed_mps, found.shaft_hz
        sds = found.closest_sd_s, found.closest_sd_m, found.speed_sd_mps, found.shaft_sd_hz
        misses.append((np.array(told, float) - truth) / np.array(sds, float))
    assert np.isfinite(misses).mean() > 0.9
    spreads = np.sqrt(np.nanmean(np.square(misses), axis=0))
    assert (spreads > 0.4).all() and (spreads < 1.6).all()  # twelve draws fix each to 20 %


def test_an_engine_that_slows_down_has_no_closest_point():
    rng, slowing = np.random.default_rng(2), np.tanh((TIMES_S - 300) / 60)
    named = {"family": 1, "fundamental_hz": 9.0}
    lines = [
        line(rng, 9.0 * n, 1 - 0.004 * slowing, -3 * slowing, harmonic=n, **named)
        for n in (4, 7, 12, 20)
    ]
    (contact,) = contacts_of(lines)[1]
    assert contact.shaft_hz == pytest.approx(9, abs=2 * contact.shaft_sd_hz)
    assert (contact.closest_s, contact.closest_m, contact.speed_mps) == (None, None, None)


def test_a_vessel_that_is_only_heard_coming_has_no_range():
    (contact,) = contacts_of(vessel(np.random.default_rng(3), 720, 400, 6, 7.3))[1]
    assert (contact.closest_s, contact.closest_m) == (None, None)
    assert contact.shaft_hz == pytest.approx(7.3, abs=2 * contact.shaft_sd_hz)


def test_lines_that_swell_together_are_one_contact_and_steady_strangers_are_none():
    rng = np.random.default_rng(4)
    swell_db = np.interp(TIMES_S, np.arange(0, 601, 30), rng.normal(0, 4, 21))
    lines = [line(rng, hz, level_db=swell_db) for hz in (31, 77)]
    gathered, (contact,) = contacts_of([*lines, *(line(rng, hz) for hz in (43, 101, 163))])
    assert [each.contact for each in gathered] == [contact.id] * 2 + [None] * 3
    assert contact.shaft_hz is None


def test_blades_are_told_by_three_strong_multiples():
    lines = vessel(np.random.default_rng(5), 300, 400, 6, 7.3, harmonics=(3, 4, 7, 8, 12))
    strong = [replace(each, snr_db=18.0) if each.harmonic in (4, 8, 12) else each for each in lines]
    assert contacts_of(lines)[1][0].blades is None
    (contact,) = contacts_of(strong)[1]
    assert (contact.blades, contact.blade_hz) == pytest.approx((4, 29.2), rel=1e-3)


def test_a_known_line_is_ignored_but_a_vessel_that_crosses_it_is_not():
    rng = np.random.default_rng(6)
    crossing = vessel(rng, 300, 400, 8, 25, harmonics=(4,))[0]
    lines, _ = contacts_of([line(rng, 100), crossing], ignore_hz=(100,))
    assert [each.decision for each in lines] == ["ignored", ""]


@pytest.mark.parametrize("pings_hz", [0.7, 1, 2.5, 4, 10])
@pytest.mark.parametrize("strength", [3, 30])
def test_an_echo_sounder_is_no_propeller(pings_hz, strength):
    time_s = np.arange(40 * 4000) / 4000
    pings = (time_s * pings_hz % 1 < 0.006 * pings_hz) * np.sin(2 * np.pi * 1200 * time_s)
    sound = strength * pings + np.random.default_rng(7).normal(size=len(time_s))
    heard = lofar.demon(io.SoundRecording.from_samples(sound, 4000))
    assert heard.propeller is None
    assert strength < 30 or heard.pulses_hz == pytest.approx(pings_hz, rel=0.02)


@pytest.mark.parametrize("sharpness", [1, 4])
def test_blades_that_beat_sharply_are_still_a_propeller(sharpness):
    turns = 2 * np.pi * 2.1 * np.arange(40 * 4000) / 4000
    beat = 1 + 0.15 * np.cos(turns) + np.cos(5 * turns / 2) ** (2 * sharpness)
    sound = beat * np.random.default_rng(8).normal(size=len(turns))
    propeller = lofar.demon(io.SoundRecording.from_samples(sound, 4000)).propeller
    assert (propeller.shaft_hz, propeller.blades) == pytest.approx((2.1, 5), rel=0.01)


def test_contacts_are_in_every_export(tmp_path):
    lines, (contact,) = contacts_of(vessel(np.random.default_rng(9), 300, 400, 6, 7.3))
    named = replace(contact, label="Ferry")
    report = lofar.Report(recording=SEA, annotations=lines, contacts=[named])
    for suffix in (".json", ".csv", ".contacts.csv", ".txt", ".labels.txt"):
        report.save(tmp_path / f"a{suffix}")
        assert "Ferry" in (tmp_path / f"a{suffix}").read_text("utf-8")
    loaded = halocline.load(tmp_path / "a.json")
    assert loaded.contact_rows() == report.contact_rows()
    assert len(loaded.lines_of(loaded.contacts[0])) == 5


def test_splitting_and_merging_undo_each_other():
    whole = line(np.random.default_rng(10), 50, level_db=np.where(TIMES_S < 200, -10, 0))
    quiet, loud = split(whole, [200, 900])
    assert (quiet.end_s, loud.start_s, loud.id) == (200, 200, whole.id)
    assert loud.level_dbfs - quiet.level_dbfs == pytest.approx(10, abs=0.5)
    again = merged([quiet, loud])
    assert np.array_equal(again.frequencies_hz, whole.frequencies_hz)
    assert (again.id, again.level_dbfs) == (whole.id, pytest.approx(whole.level_dbfs))


def test_new_lines_of_a_later_search_join_the_contact_that_was_kept():
    rng = np.random.default_rng(11)
    every = vessel(rng, 300, 400, 6, 7.3)
    kept_lines, (kept,) = contacts_of(every[:3])
    later = contacts_of([replace(each, id=f"new {n}") for n, each in enumerate(every)])
    lines, contacts = overlaid([*later[0], *later[1]], [kept, *kept_lines], tolerance_hz=1)
    assert contacts == [kept]
    assert [each.contact for each in lines] == [kept.id] * 5
