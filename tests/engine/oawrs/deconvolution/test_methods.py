import math
import subprocess
import sys

import numpy as np
import pytest
from scipy.signal import windows

from halocline.oawrs import deconvolution as dc
from halocline.progress import Cancelled

SHARPENING = [name for name in dc.METHODS if name != "cbf"]
FROM_IMAGES = [name for name, method in dc.METHODS.items() if not method.needs_elements]


def degrees(sines):
    return np.degrees(np.arcsin(sines))


def test_cbf_is_the_mean_power_of_delay_and_sum(sea):
    snapshots = sea.noise(3, 40, 12)  # more looks than elements, so they are reduced first
    sines, taper = np.sin(np.radians([-70, -3, 0.5, 20, 88])), dc.taper_weights("hann", 12)
    found = dc.deconvolve_snapshots(
        snapshots, sin_bearing=sines, spacing_wavelengths=0.3, taper="hann", method="cbf"
    )
    np.testing.assert_allclose(found, sea.beamform(snapshots, 0.3, taper, sines), rtol=1e-9)


def test_taylor_taper_is_the_textbook_one():
    np.testing.assert_allclose(dc.taper_weights("taylor", 40), windows.taylor(40, 4, 30), atol=1e-5)


@pytest.mark.parametrize("method", FROM_IMAGES)
def test_a_flat_field_keeps_its_level(method):
    found = dc.deconvolve(np.full(640, 3.0), elements=32, looks=math.inf, method=method)
    assert np.abs(10 * np.log10(found / 3)).max() < 0.5


@pytest.mark.parametrize("method", SHARPENING)
def test_a_point_gets_sharper_and_stays_in_place(sea, method):
    snapshots = sea.record(sea.point(20, 20), rows=4, looks=30)
    cut = dc.deconvolve_snapshots(snapshots, cells=640, method=method).mean(0)
    axis = degrees(sea.sines)
    assert dc.peak_position(cut, axis) == pytest.approx(20, abs=0.3)
    assert dc.width_3db(cut, axis) < 0.6 * dc.width_3db(sea.beamform(snapshots).mean(0), axis)


@pytest.mark.parametrize(
    ("elements", "spacing"), [(8, 0.5), (9, 0.5), (50, 0.31), (96, 0.5), (256, 0.5), (16, 0.7)]
)
def test_any_array_is_served(sea, elements, spacing):
    field = sea.point(20, 25, elements)
    snapshots = sea.record(field, rows=3, elements=elements, spacing=spacing)
    found = dc.deconvolve_snapshots(snapshots, cells=640, spacing_wavelengths=spacing)
    assert dc.peak_position(found.mean(0), degrees(sea.sines)) == pytest.approx(20, abs=0.6)
    assert dc.gain_over_cbf(found, sea.beamform(snapshots, spacing), field) > 3


@pytest.mark.parametrize("taper", dc.TAPERS)
def test_any_taper_is_served(sea, taper):
    field = sea.point(-35, 25)
    image = sea.beamform(sea.record(field, rows=4), taper=dc.taper_weights(taper, 32))
    assert dc.gain_over_cbf(dc.deconvolve(image, elements=32, taper=taper), image, field) > 2.5


@pytest.mark.parametrize("name", dc.PRESETS)
def test_the_papers_scenes_reach_its_gains(sea, name):
    published = dict(zip(dc.PRESETS, (129, 7.0, 19.5, 9.3, 33.3, 5.9), strict=True))
    fields = np.array(
        [dc.preset_field(name, sea.sines, offset_deg=d) for d in np.arange(-2, 2, 0.5)]
    )
    image = sea.expected_image(fields)
    np.testing.assert_allclose(image.max(1), 100, rtol=1e-6)
    found = dc.deconvolve(image, elements=32, looks=math.inf)
    assert dc.gain_over_cbf(found, image, fields) > 0.85 * published[name]  # of eight scenes


@pytest.mark.parametrize("name", dc.PRESETS)
@pytest.mark.parametrize(("method", "gain"), [("richardson-lucy", 1.5), ("am-dcv", 4)])
def test_the_iterative_methods_beat_cbf_and_dig_no_holes(sea, name, method, gain):
    fields = np.array([dc.preset_field(name, sea.sines, offset_deg=d) for d in (-1.3, 0.2, 1.1)])
    image = sea.expected_image(fields)
    found = dc.deconvolve(image, elements=32, looks=math.inf, method=method)
    assert dc.gain_over_cbf(found, image, fields) > gain
    assert found.min() > 0.95


@pytest.mark.parametrize("method", [name for name in SHARPENING if name != "mvdr"])
def test_a_strong_point_comes_out_higher_than_its_beam(sea, method):
    snapshots = sea.record(sea.point(20, 40), rows=4)
    found = dc.deconvolve_snapshots(snapshots, cells=640, method=method)
    assert (found.max(1) > sea.beamform(snapshots).max(1)).all()


@pytest.mark.parametrize(
    "bearing_deg", [np.arange(-90, 91.0), np.arange(60, -20, -0.3)], ids=["whole", "falling sector"]
)
def test_an_image_may_lie_on_even_degrees(sea, bearing_deg):
    sines = np.sin(np.radians(bearing_deg))
    image = sea.beamform(sea.record(sea.point(20, 20)), sines=sines)
    cut = dc.deconvolve(image, elements=32, sin_bearing=sines).mean(0)
    assert dc.peak_position(cut, bearing_deg) == pytest.approx(20, abs=0.5)
    assert dc.width_3db(cut, bearing_deg) < 1.6  # CBF's is 3.4
    assert abs(10 * np.log10(np.median(cut))) < 1


def test_coarse_cells_keep_a_points_energy(sea):
    snapshots = sea.record(sea.point(11.3, 25), rows=2)
    fine, coarse = (dc.deconvolve_snapshots(snapshots, cells=n).mean(1) for n in (640, 50))
    np.testing.assert_allclose(coarse, fine, rtol=0.05)


def test_neighbouring_ranges_keep_a_weak_extended_feature(sea):
    field = 1 + 1.0 * (np.abs(sea.sines - 0.3) < 0.08)
    snapshots = sea.record(field, rows=30, looks=4)
    alone, together = (
        dc.deconvolve_snapshots(snapshots, cells=640, neighbour_gap=gap) for gap in (None, 1)
    )
    assert dc.gain_over_cbf(together, alone, field) > 1.3
    assert together[:, field > 1].mean() > alone[:, field > 1].mean()


def test_a_point_does_not_leak_into_neighbouring_ranges(sea):
    snapshots = sea.noise(13, 10, 32)
    snapshots[6] = sea.record(sea.point(20, 30), rows=1)
    found = dc.deconvolve_snapshots(snapshots, cells=640, neighbour_gap=1)
    assert found[6].max() > 1000
    assert np.delete(found, 6, axis=0).max() < 3


def test_unrelated_ranges_lend_nothing(sea):
    fields = np.array([sea.point(bearing, 25) for bearing in sea.rng.uniform(-60, 60, 14)])
    fields *= 10 ** np.cos(np.pi * sea.sines + sea.rng.uniform(0, 6.3, (14, 1)))
    snapshots = sea.record(fields[:, None], rows=14)
    alone, together = (
        dc.deconvolve_snapshots(snapshots, cells=640, neighbour_gap=gap) for gap in (None, 1)
    )
    assert dc.gain_over_cbf(together, alone, fields) > 0.9


def test_ranges_that_share_samples_invent_no_peaks(sea):
    samples = sea.noise(40, 32)
    sliding = np.stack([samples[start : start + 10] for start in range(30)])
    found = dc.deconvolve_snapshots(sliding, cells=640, neighbour_gap=1)
    assert np.mean(found > 1.6) < np.mean(sea.beamform(sliding) > 1.6) / 5


def test_blocks_arrive_in_order_and_can_be_cancelled(sea):
    image, blocks = sea.beamform(sea.noise(150, 4, 32)), []
    found = dc.deconvolve(
        image, elements=32, method="am-dcv", on_rows=lambda rows, block: blocks.append(block)
    )
    assert len(blocks) > 1
    np.testing.assert_array_equal(np.concatenate(blocks), found)

    def stop(fraction):
        if fraction > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        dc.deconvolve(image, elements=32, method="am-dcv", progress=stop)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        ({"elements": 96}, "32 elements, not 96"),
        ({"elements": 32, "taper": "hann"}, "rect taper"),
        ({"elements": 32, "spacing_wavelengths": 2.5}, "spacing"),
    ],
)
def test_the_unet_is_refused_for_another_beam_pattern(array, cause):
    assert dc.refusal("unrolled", **array) is None
    with pytest.raises(ValueError, match=cause):
        dc.deconvolve(np.ones((2, 640)), method="unet", **array)


def test_the_unet_is_refused_when_a_channel_is_dead(sea):
    snapshots = sea.noise(4, 10, 32)
    snapshots[..., 5] = 0
    with pytest.raises(ValueError, match="dead channels"):
        dc.deconvolve_snapshots(snapshots, cells=640, method="unet")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image": np.full((2, 640), -30.0)}, "not decibels"),
        ({"image": np.ones((2, 640), complex)}, "linear intensity"),
        ({"image": np.ones((2, 3, 640))}, r"\[row, cell\]"),
        ({"image": np.ones((2, 16))}, "too few"),
        ({"elements": 4}, "8 to 256"),
        ({"elements": 300}, "sub-apertures"),
        ({"elements": 32.5}, "whole number"),
        ({"looks": 0}, "at least 1"),
        ({"looks": math.nan}, "at least 1"),
        ({"iterations": 2.5, "method": "am-dcv"}, "whole number"),
        ({"spacing_wavelengths": 0}, "above zero"),
        ({"taper": "kaiser"}, "one of rect"),
        ({"taper": np.ones(5)}, "32 finite weights"),
        ({"method": "music"}, "one of unrolled"),
        ({"sin_bearing": np.zeros(640)}, "rise or fall"),
        ({"sin_bearing": np.arange(640.0)}, "sines"),
        ({"weights": __file__}, "not a weights file"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        dc.deconvolve(**{"image": np.ones((2, 640)), "elements": 32} | change)


def test_the_method_table_needs_no_torch():
    script = (
        "import sys; from halocline.oawrs import deconvolution as dc;"
        "import halocline.oawrs.deconvolution.evaluation.sweep;"
        "assert dc.refusal('unet', elements=32) is None and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
