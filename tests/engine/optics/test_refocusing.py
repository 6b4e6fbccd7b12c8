import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from halocline.optics import Rig, focus_curve, refocus
from halocline.optics.cameras import refocusing

PAPER = {"focal_length_mm": 20, "pixel_pitch_um": 4.5, "camera_pitch_mm": 80}


def shifted_views(views, disparity_px):
    """The definition, view by view, with NaN where a view does not cover a pixel."""
    rows, cols = views.shape[:2]
    steps = np.argwhere(np.ones((rows, cols))) - (np.array([rows, cols]) - 1) / 2
    flat = views.reshape(-1, *views.shape[2:]).astype(float)
    return np.array(
        [
            ndimage.shift(view, step * disparity_px, order=1, cval=np.nan)
            for view, step in zip(flat, steps, strict=True)
        ]
    )


def plane_views(disparity_px, size=96, seed=0):
    texture = ndimage.gaussian_filter(np.random.default_rng(seed).random((size + 80,) * 2), 1.2)
    views = shifted_views(np.broadcast_to(texture, (3, 3, *texture.shape)), -disparity_px)
    return (1000 * views[:, 40:-40, 40:-40]).reshape(3, 3, size, size).astype(np.float32)


@pytest.mark.filterwarnings("ignore:.*(empty|All-NaN) slice")
@pytest.mark.parametrize(("method", "combine"), [("mean", np.nanmean), ("median", np.nanmedian)])
@given(
    eighths=st.integers(-200, 200),
    on=st.lists(st.booleans(), min_size=9, max_size=9).filter(any),
    grid=st.sampled_from([(3, 3), (1, 9)]),
)
def test_a_pixel_combines_the_views_that_are_on_and_cover_it(method, combine, eighths, on, grid):
    views = np.random.default_rng(0).integers(0, 256, (*grid, 11, 17), np.uint8)
    expected = np.nan_to_num(combine(shifted_views(views, eighths / 8)[on], axis=0))
    got = refocus(views, eighths / 8, method=method, cameras=np.reshape(on, grid))
    np.testing.assert_allclose(got, expected, atol=1e-3)  # single precision on levels up to 255


def test_colours_are_refocused_apart_and_keep_sixteen_bits():
    views = np.random.default_rng(1).integers(0, 65536, (3, 3, 9, 12, 3), np.uint16)
    for channel in range(3):
        expected = np.nanmean(shifted_views(views[..., channel], 2.25), axis=0)
        np.testing.assert_allclose(refocus(views, 2.25)[..., channel], expected, rtol=1e-5)


@pytest.mark.parametrize(("method", "combine"), [("mean", np.nanmean), ("median", np.nanmedian)])
def test_threads_share_a_wide_picture_without_a_seam(method, combine, monkeypatch):
    monkeypatch.setenv("HALOCLINE_THREADS", "3")
    monkeypatch.setattr(refocusing, "_SAMPLES_A_THREAD", 1000)
    views = np.random.default_rng(2).integers(0, 256, (2, 4, 20, 1100), np.uint8)
    expected = combine(shifted_views(views, 3.3), axis=0)
    np.testing.assert_allclose(refocus(views, 3.3, method=method), expected, atol=1e-3)


def test_a_value_that_is_not_a_number_spoils_only_the_pixels_that_it_falls_on():
    views = np.ones((3, 3, 20, 20), np.float32)
    views[0, 0, 5, 5] = np.nan
    assert np.argwhere(np.isnan(refocus(views, 2.5))).tolist() == [[2, 2], [2, 3], [3, 2], [3, 3]]


def test_the_callers_array_stays_writable():
    views = np.zeros((3, 3, 4, 4), np.uint8)
    refocus(views, 1.0)
    assert views.flags.writeable


@pytest.mark.parametrize(
    ("views", "options", "cause"),
    [
        (np.zeros((9, 4, 4)), {}, "row, col, y, x"),
        (np.zeros((40, 50, 3, 3)), {}, "past the limit"),
        (np.zeros((3, 3, 4, 4)), {"method": "mode"}, "mean, median"),
        (np.zeros((3, 3, 4, 4)), {"cameras": np.zeros((3, 3))}, "turned off"),
        (np.zeros((3, 3, 4, 4)), {"disparity_px": math.nan}, "finite"),
    ],
)
def test_bad_input_is_named(views, options, cause):
    with pytest.raises(ValueError, match=cause):
        refocus(views, **{"disparity_px": 1.0} | options)


def test_disparity_is_focal_length_times_pitch_over_pixel_and_depth():
    assert Rig(**PAPER).disparity_px(1300) == pytest.approx(20 * 80 / (0.0045 * 1300))


def test_a_flat_wall_follows_snells_law_near_the_axis():
    wall_mm, water_mm, angle = 500.0, 800.0, 0.02
    pitch_mm = wall_mm * math.tan(angle) + water_mm * math.tan(math.asin(math.sin(angle) / 1.333))
    rig = Rig(**PAPER | {"camera_pitch_mm": pitch_mm}, wall_distance_mm=wall_mm)
    seen_px = rig.focal_px * math.tan(angle)
    assert rig.depth_mm(seen_px) == pytest.approx(wall_mm + water_mm, rel=1e-3)  # order angle²


@given(st.floats(10, 1e5), st.floats(-50, 50), st.none() | st.floats(0, 2000))
def test_depth_and_disparity_are_inverses(depth_mm, offset_px, wall_mm):
    rig = Rig(**PAPER, disparity_offset_px=offset_px, wall_distance_mm=wall_mm)
    assert rig.depth_mm(rig.disparity_px(depth_mm)) == pytest.approx(depth_mm)


def test_depth_needs_geometry():
    with pytest.raises(ValueError, match="camera pitch"):
        Rig(focal_length_mm=20, pixel_pitch_um=4.5).depth_mm(3.0)


@pytest.mark.parametrize("disparity_px", [-5.25, 0.0, 1.7, 23.4])
def test_a_click_finds_a_planes_disparity_though_two_views_are_blocked(disparity_px):
    views = plane_views(disparity_px)
    views[0, 0], views[2, 1] = 900, cv2.flip(views[2, 1], 0) * 5
    curve = focus_curve(views, Rig(), x_px=48, y_px=45)
    assert curve.best_disparity_px == pytest.approx(disparity_px, abs=0.11)  # two fine steps


def test_a_click_on_nothing_says_so():
    with pytest.raises(ValueError, match="no detail"):
        focus_curve(np.full((3, 3, 40, 40), 77, np.uint8), Rig(), x_px=20, y_px=20)
