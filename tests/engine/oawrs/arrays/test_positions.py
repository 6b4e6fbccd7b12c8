from dataclasses import replace

import numpy as np
import pytest

import halocline
from halocline import InputError, oawrs
from halocline.oawrs.deconvolution import sharpening, width_3db


def db(ratio):
    return 10 * np.log10(ratio)


@pytest.mark.parametrize(
    ("shape", "bearing_deg"), [("nested", -35), ("sparse", 20), ("bowed", 200), ("ring", 290)]
)
def test_an_echo_is_sharpened_in_place_with_its_energy_and_no_ghost(bench, shape, bearing_deg):
    beams = bench.beams(bench.ping(bench.shape(shape), [bench.at(1575, bearing_deg)]))
    sharp = bench.sharp(beams)
    assert beams.full_circle == (shape in ("bowed", "ring"))
    for image in (beams.cbf[0], sharp):
        assert bench.peak(beams, image)[:2] == pytest.approx((1575, bearing_deg), abs=20)
        assert bench.peak(beams, image)[1] == pytest.approx(bearing_deg, abs=0.5)
        # A unit sine has a mean square of a half. Its band leaves out 0.5 dB, and noise adds some.
        energy = (image[9:12] @ beams.cell_weights).sum() / beams.echo_rows
        assert db(energy / 0.5) == pytest.approx(0, abs=1)
    before, after = (width_3db(image[10], beams.bearing_deg) for image in (beams.cbf[0], sharp))
    assert after < before / 3
    far = np.abs(beams.bearing_deg - bearing_deg) > 2 * beams.width_deg(bearing_deg)
    assert db(sharp[:, far].max() / sharp.max()) < -25


@pytest.mark.parametrize("method", ["richardson-lucy", "am-dcv", "mvdr"])
def test_the_methods_that_learn_nothing_serve_a_ring(bench, method):
    beams = bench.beams(bench.ping(bench.shape("ring"), [bench.at(1575, 110)], noise=0.1))
    sharp = bench.sharp(beams, method)
    assert bench.peak(beams, sharp)[1] == pytest.approx(110, abs=1)
    far = np.abs(beams.bearing_deg - 110) > 25
    assert sharp[10, far].max() / sharp.max() < beams.cbf[0][10, far].max() / beams.cbf[0].max() / 4


def test_the_pattern_is_the_image_of_a_plane_wave(bench):
    beams = bench.beams(
        bench.noise(bench.shape("ring"), [(bench.at(1e7, 75), 100)]),
        time_step_s=4,
        band_hz=(300, 500),
    )
    np.testing.assert_allclose(beams.cbf[0][0] / beams.cbf[0].max(), beams.pattern(75), atol=0.01)


def test_many_empty_places_leave_an_even_background_even(bench):
    kept = np.sort(np.r_[0, 63, 1 + bench.rng.choice(62, 14, replace=False)])
    order = ", ".join(str(np.searchsorted(kept, n)) if n in kept else "x" for n in range(64))
    recording = bench.ping(1.5 * (kept - 31.5) + 0j, [], given=False)
    beams = bench.beams(recording, channel_map=order)
    level_db = db(bench.sharp(beams)[1:-4].mean(axis=0) / beams.cbf[0][1:-4].mean())
    assert np.abs(level_db[np.abs(beams.bearing_deg) < 70]).max() < 1


@pytest.mark.parametrize(("band_hz", "length_m"), [((200, 240), 45), ((400, 480), 24)])
def test_a_nested_array_uses_the_longest_part_that_does_not_alias(bench, band_hz, length_m):
    beams = bench.beams(bench.noise(bench.shape("nested"), []), band_hz=band_hz)
    used_m = beams.element_m[beams.pattern_shading[0] > 0, 0]
    assert np.ptp(used_m) == pytest.approx(length_m) and np.ptp(np.diff(used_m)) < 1e-9


def test_positions_in_an_even_line_are_served_as_one_whatever_their_order(bench):
    line = bench.shape("straight")
    plain = bench.ping(line, [bench.at(1575, 20)], given=False)
    order = np.r_[0, 1 + bench.rng.permutation(30), 31]
    north_m = np.c_[np.full(32, 7.0), line.real[order] + 100]
    surveyed = replace(plain, samples=plain.samples[..., order], element_position_m=north_m)
    expected, found = bench.beams(plain), bench.beams(surveyed)
    assert (found.elements, found.frames[0].pose.axis_deg) == (32, pytest.approx(0))
    np.testing.assert_allclose(found.cbf[0], expected.cbf[0], rtol=1e-3)


def test_height_delays_no_level_wave(bench):
    flat = bench.noise(bench.shape("ring"), [(bench.at(1e7, 200), 1)], seconds=2)
    heights_m = bench.rng.uniform(0, 5, (20, 1))
    tall = replace(flat, element_position_m=np.hstack([flat.element_position_m[:, :2], heights_m]))
    assert bench.peak(bench.beams(tall, band_hz=(300, 500)))[1] == pytest.approx(200, abs=1)


def test_a_result_keeps_its_pattern_but_cannot_be_deconvolved_anew(bench, tmp_path, small_maps):
    result = oawrs.image(bench.ping(bench.shape("ring"), [], seconds=2), method="richardson-lucy")
    result.save(tmp_path / "ring.h5")
    beams = halocline.load(tmp_path / "ring.h5").beams
    np.testing.assert_allclose(beams.pattern(10), result.beams.pattern(10))
    assert "Open its recording" in sharpening.refusal(beams, result.recipe.method)


def test_what_cannot_serve_an_array_says_so(bench):
    with pytest.raises(InputError, match="only a straight, even line"):
        bench.sharp(bench.beams(bench.ping(bench.shape("ring"), [], seconds=2)), "unet")
    with pytest.raises(InputError, match="same position"):
        bench.beams(bench.noise(np.array([0j, 0, 1]), []), left_out="2")
