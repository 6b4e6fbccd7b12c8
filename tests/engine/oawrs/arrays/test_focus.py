from dataclasses import replace

import numpy as np
import pytest

from halocline import oawrs
from halocline.oawrs.deconvolution import Mark, deconvolve_snapshots, sharpening


def test_a_passing_boat_is_focused_and_nothing_else_is(bench):
    ship, boat = (bench.at(1e6, -30), 0.5), (bench.at(60, 15), 3, 1.0, (2, 4))
    recording = bench.noise(bench.shape("straight"), [ship, boat], seconds=6, given=False)
    found, plain = (bench.beams(recording, time_step_s=1, near_field=on) for on in (True, False))
    frame, at_ship = found.frames[0], np.abs(found.bearing_deg + 30).argmin()
    assert frame.focus_m[2:4] == pytest.approx(60, rel=0.05)
    assert frame.focus_deg[2:4] == pytest.approx(15, abs=0.3)
    assert np.isnan(frame.focus_m[[0, 5]]).all()
    np.testing.assert_allclose(frame.cbf[[0, 5]], plain.cbf[0][[0, 5]], rtol=1e-3)
    assert frame.cbf[2].max() == pytest.approx(9 * 375 / 600, rel=0.2)  # its power in the band
    assert frame.cbf[2, at_ship] == pytest.approx(frame.cbf[0, at_ship], rel=0.3)
    assert (found.focus_at(15), found.focus_at(-30)) == (pytest.approx(60, rel=0.05), np.inf)


@pytest.mark.parametrize("slowness", [0.3, 0.7])
def test_a_steep_wave_shows_on_its_own_bearing(bench, slowness):
    recording = bench.noise(bench.shape("ring"), [(bench.at(1e7, 306), 1, slowness)], seconds=2)
    beams = bench.beams(recording, time_step_s=1, band_hz=(200, 500))
    assert beams.frames[0].apparent_speed_mps == pytest.approx(1500 / slowness, rel=0.03)
    assert bench.peak(beams)[1] == pytest.approx(306, abs=1)


def test_an_echo_on_a_bent_array_falls_back_to_cbf_and_is_marked(bench):
    recording = bench.ping(bench.shape("bowed"), [bench.at(1575, 10)], given=False, noise=0.2)
    beams = bench.beams(recording)
    found = sharpening.sharpen(beams, oawrs.Recipe().method)
    marked = found.marks[0] & Mark.FELL_BACK > 0
    assert marked[10, np.abs(beams.bearing_deg - 10) < 20].all()
    assert not marked[:8].any() and not marked[13:].any()
    middle = np.abs(beams.bearing_deg - 10) < 20
    assert np.abs(10 * np.log10(found.images[0] / beams.cbf[0])[10, middle]).max() < 2


@pytest.mark.parametrize("looks", [10, 100])
def test_only_one_wave_that_is_drawn_as_several_falls_back(bench, looks):
    def random(*shape):
        return bench.rng.normal(0, 0.5**0.5, (*shape, 2)) @ [1, 1j]

    n = np.arange(32) - 15.5
    plane = np.exp(1j * np.pi * np.outer(np.arange(-16, 17) / 80, n))  # over six beams
    snapshots = random(4, looks, 32)
    snapshots[0] += 5 * random(looks, 1) * np.exp(2j * (n / 15.5) ** 2)  # out of focus
    snapshots[1] += 5 * random(looks, 1) * plane[3]
    snapshots[2] += 5 * random(looks, 1) * (plane[3] + 1j * plane[13])  # a coherent pair
    snapshots[3] += random(looks, 33) @ plane  # a shoal
    fell_back = np.zeros((4, 640), bool)
    deconvolve_snapshots(snapshots, cells=640, on_fall_back=fell_back.__setitem__)
    assert fell_back.any(axis=1).tolist() == [True, False, False, False]


def test_mvdr_keeps_the_levels_of_cbf_and_nulls_a_loud_neighbour(bench):
    ships = [(bench.at(1e6, 0), 10), (bench.at(1e6, 12), 0.5)]
    recording = bench.noise(bench.shape("straight"), ships, given=False)
    beams = bench.beams(recording, time_step_s=4, band_hz=(400, 480))
    row = bench.sharp(beams, "mvdr")[0]
    loud, weak, between = (row[np.abs(beams.bearing_deg - b) < 1].max() for b in (0, 12, 6))
    share = 80 / 600
    assert 10 * np.log10([loud / 100, weak / 0.25]) == pytest.approx(10 * np.log10(share), abs=2)
    assert between < weak / 3
    assert np.median(row) == pytest.approx(share / 32, rel=0.3)


def test_a_line_that_bends_for_a_while_keeps_its_sources_on_both_sides_sharp(bench):
    ships = [(bench.at(1e6, 200), 2), (bench.at(1e6, 25), 1)]
    straight, bent = (
        bench.noise(bench.shape(name), ships, seconds=3, given=False)
        for name in ("straight", "bowed")
    )
    turn = replace(bent, samples=np.concatenate([straight.samples, bent.samples], axis=1))
    beams = bench.beams(turn, time_step_s=1)
    assert not beams.bowed and "as on a bent array" in " ".join(beams.notices)
    for bearing_deg in (-20, 25):
        near = beams.cbf[0][:, np.abs(beams.bearing_deg - bearing_deg) < 1.5].max(axis=1)
        assert near[4] == pytest.approx(near[1], rel=0.3)


def test_snapshots_with_most_places_empty_fall_back_and_stay_even(bench):
    live = np.isin(range(128), bench.rng.choice(128, 28, replace=False))
    snapshots, fell_back = (
        bench.rng.normal(size=(8, 10, 128, 2)) @ [1, 1j],
        np.zeros((8, 256), bool),
    )
    found = deconvolve_snapshots(
        snapshots, cells=256, live=live, on_fall_back=fell_back.__setitem__
    )
    assert fell_back.all()
    assert found.reshape(8, 8, 32).mean(axis=(0, 2)) == pytest.approx(2, rel=0.15)
