"""Frames as cameras really deliver them."""

import numpy as np
import pytest

from halocline.optics import Rig, decode
from halocline.optics.receiver.binning import bin_view
from halocline.optics.receiver.timing import view_ahead

RIG = Rig(focal_length_mm=20, pixel_pitch_um=200, camera_pitch_mm=80)


@pytest.fixture
def bits(link):
    return link.bits(14)


@pytest.fixture
def frames(link, bits):
    return link.record(link.exposures(20, bits, 25))


def faults(found):
    return [(fault.row, fault.col, fault.kind) for fault in found.faults]


def test_binning_is_the_block_mean_over_pixels_and_colours():
    view = np.random.default_rng(0).integers(0, 1 << 16, (11, 14, 3), np.uint16)
    bin_view(view, 3, binned := np.empty((3, 4), np.float32))
    assert binned == pytest.approx(view[:9, :12].reshape(3, 3, 4, 9).mean(axis=(1, 3)), rel=1e-6)


@pytest.mark.parametrize("form", ["rgb", "16-bit", "float"])
def test_a_red_lamp_gives_the_same_bits_in_every_form(link, frames, bits, form):
    unlit = link.record(np.zeros(len(frames)), seed=1)
    stored = {
        "rgb": lambda: np.stack([frames, unlit, unlit], axis=-1),
        "16-bit": lambda: (257 * frames.astype(np.uint16)).astype(">u2"),
        "float": lambda: frames / 255e3,
    }[form]()
    found = decode(stored, RIG)
    assert (found.bits, found.faults) == (bits, ())


@pytest.mark.parametrize(
    ("when", "value"),
    [(slice(None), 0), (slice(60, None), 0), (slice(60, 61), np.nan), (slice(0, 60), np.nan)],
)
def test_a_blank_camera_is_flagged_and_the_bits_stay_right(frames, bits, when, value):
    frames = frames.astype(np.float32)
    frames[when, 0, 2] = value
    found = decode(frames, RIG, frames_per_chip=1)
    assert (found.bits, faults(found)) == (bits, [(0, 2, "blank")])
    assert found.faults[0].frame == (when.start or 0)


@pytest.mark.parametrize(("frame", "count"), [(64, 1), (64, 2)])
def test_a_camera_that_drops_frames_is_flagged_and_put_back_in_step(link, bits, frame, count):
    brightest_of_four = [[0.6, 0, 0], [0, 0, 1.0], [0.6, 0.6, 0]]
    frames = link.record(link.exposures(20, bits, 25), open_views=brightest_of_four)
    frames[frame:-count, 1, 2] = frames[frame + count :, 1, 2]
    found = decode(frames[:-count], RIG, frames_per_chip=1)
    assert (found.bits, faults(found)) == (bits, [(1, 2, "dropped a frame")])
    assert not found.source.blocked[1, 2]


def test_a_repeated_frame_is_flagged(frames, bits):
    frames[64, 2, 0] = frames[63, 2, 0]
    found = decode(frames, RIG)
    assert (found.bits, faults(found)) == (bits, [(2, 0, "repeated a frame")])


def test_a_camera_that_is_off_is_never_read(link, frames, bits):
    frames[:, 0] = link.record(link.exposures(20, link.bits(14, 9), 25), peak=150)[:, 0]
    found = decode(frames, RIG, cameras=np.arange(9).reshape(3, 3) > 2)
    assert found.bits == bits
    assert (found.source.view_weights[0] == 0).all()
    assert found.source.y_px == pytest.approx(link.y_px, abs=0.2)


def test_one_camera_gives_bits_but_no_depth(link, frames, bits):
    for found in decode(frames[:, 1:2, 1:2]), decode(frames, RIG, views="centre"):
        assert (found.bits, found.depth_mm) == (bits, None)
        assert found.source.x_px == pytest.approx(link.x_px, abs=0.2)


def test_a_mirrored_rig_has_negative_disparity_and_no_false_depth(link, frames, bits):
    mirrored = frames[:, ::-1, ::-1]
    assert decode(mirrored).source.disparity_px == pytest.approx(-link.disparity_px, abs=0.1)
    found = decode(mirrored, RIG)
    assert (found.bits, found.depth_mm) == (bits, None)


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (5, 7), (90, 130)])
def test_noiseless_frames_of_any_size(link, bits, size):
    exposures = link.exposures(20, bits, 25)
    frames = np.zeros((len(exposures), 1, 1, *size), np.uint8)
    frames[:, 0, 0, size[0] // 2, size[1] // 2] = 255 * exposures
    found = decode(frames)
    assert (found.bits, found.faults) == (bits, ())


def test_a_flash_that_lights_the_whole_picture(link, bits):
    exposures = link.exposures(20, bits, 25)
    frames = link.record(exposures, peak=400, sigma_px=100)
    assert decode(frames[:, 1:2, 1:2]).bits == bits


@pytest.mark.parametrize("length", [0, 1, 70])
@pytest.mark.parametrize("value", [0, 255, np.nan])
def test_frames_with_nothing_in_them_are_no_signal(length, value):
    assert not decode(np.full((length, 3, 3, 12, 16), value), RIG).present


def test_an_upside_down_view_is_not_taken_to_run_ahead(link):
    traces = np.tile(link.exposures([1] * 20)[:, None, None], (1, 3, 3))
    traces[:, 0, 2] *= -1  # as in the ring of a saturated spot
    assert view_ahead(traces.reshape(-1, 9)) is None
