from dataclasses import replace

import numpy as np
import pytest


def turned(recording, channels):
    signs = np.where(np.isin(range(recording.samples.shape[2]), channels), -1, 1)
    return replace(recording, samples=recording.samples * signs.astype(np.float32))


def bowed_ping(bench, side=1, shape="bowed", **options):
    places = bench.shape(shape)
    places = places.real + side * 1j * places.imag
    options = {"source": bench.at(400, 160), "blast": 100, "given": False} | options
    return places, bench.ping(places, [bench.at(1800, 200)], **options)


@pytest.mark.parametrize(("side", "range_m"), [(1, None), (-1, None), (1, (1000, 2500))])
def test_the_direct_blast_gives_the_bow_and_so_the_side(bench, side, range_m):
    places, recording = bowed_ping(bench, side)
    beams = bench.beams(recording, range_m=range_m)
    np.testing.assert_allclose(beams.element_m[:, :2] @ [1, 1j], places, atol=0.1)  # of 3.6 m
    assert bench.peak(beams, beyond=1000)[1] == pytest.approx(200, abs=0.3)
    assert ("left" if side > 0 else "right") in beams.notices[0]


def test_a_straight_line_and_a_given_shape_are_left_alone(bench):
    assert not bench.beams(bowed_ping(bench, shape="straight")[1]).bowed
    assert not bench.beams(bowed_ping(bench)[1], array_shape="given").bowed


def test_a_straight_ping_shares_the_bearings_of_a_bowed_one(bench):
    straight, bowed = (bowed_ping(bench, shape=shape)[1] for shape in ("straight", "bowed"))
    both = replace(bowed, samples=np.concatenate([straight.samples, bowed.samples]))
    beams = bench.beams(both, pings_averaged=2)
    first = bench.sharp(beams, "richardson-lucy")
    np.testing.assert_allclose(first, first[:, ::-1], rtol=1e-3)
    assert bench.peak(beams, beams.cbf[1], beyond=1000)[1] == pytest.approx(200, abs=0.3)


@pytest.mark.parametrize("active", [False, True])
def test_loud_sources_give_the_bow_but_not_its_side(bench, active):
    places = bench.shape("bowed")
    if active:
        targets = [bench.at(1200, 200), bench.at(2100, 25), bench.at(3000, 0)]
        recording = bench.ping(places, targets, given=False, seconds=6)
    else:
        ships = [(bench.at(1e6, 200), 2), (bench.at(1e6, 25), 1)]
        recording = bench.noise(places, ships, given=False)
    beams = bench.beams(recording, time_step_s=2)
    assert beams.bowed and not beams.full_circle
    bow_m, true_m = (np.abs(y - y[0]) for y in (beams.element_m[:, 1], places.imag))
    np.testing.assert_allclose(bow_m, true_m, atol=0.4)
    row = bench.sharp(beams)[: 9 if active else 1].max(axis=0)
    assert beams.bearing_deg[row.argmax()] == pytest.approx(-20, abs=1)


def test_one_near_source_is_not_taken_for_a_bow(bench):
    ships = [(bench.at(80, 10), 3), (bench.at(1e6, -40), 1)]
    assert not bench.beams(bench.noise(bench.shape("straight"), ships, given=False)).bowed


@pytest.mark.parametrize("channels", [(), (0,), (5, 20), (8, 9, 10, 11)])
def test_reversed_channels_of_a_line_are_found_and_turned(bench, channels):
    clean = bench.noise(bench.shape("straight"), [(bench.at(1e6, 30), 2)], given=False, seconds=2)
    found = bench.beams(turned(clean, channels))
    assert found.reversed_channels == channels
    np.testing.assert_allclose(found.cbf[0], bench.beams(clean).cbf[0], rtol=1e-3)


def test_a_reversed_channel_is_found_among_six_and_on_a_bowed_line(bench):
    six = bench.noise(bench.shape("ring")[::3][:6] / 3, [(bench.at(1e6, 65), 2)])
    assert bench.beams(turned(six, [1])).reversed_channels == (1,)
    beams = bench.beams(turned(bowed_ping(bench)[1], [9]))
    assert beams.bowed and beams.reversed_channels == (9,)


@pytest.mark.parametrize("apart_deg", [0, 4, 9, 25, 60])
def test_noise_and_the_nulls_between_two_echoes_reverse_nothing(bench, apart_deg):
    targets = [bench.at(1500, -10), bench.at(1500, apart_deg - 10)] if apart_deg else []
    recording = bench.ping(bench.shape("straight"), targets, given=False, noise=0.05)
    assert bench.beams(recording).reversed_channels == ()
