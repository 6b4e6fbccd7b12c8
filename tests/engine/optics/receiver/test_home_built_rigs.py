"""Rigs that are loose, shaken and snowed on."""

import json

import cv2
import numpy as np
import pytest

from halocline import InputError, load, optics
from halocline.optics.simulation.mount import Mount

BACKDROP_MM = 1520  # the simulator's stones


def scene(**faults):
    plain = {"message": "A", "width_px": 128, "plant": False, "turbidity_per_mm": 0.002}
    return optics.LinkScene(**plain | faults)


@pytest.fixture(scope="module")
def loose():
    made = optics.simulate(scene(message="Hi", loose_rig=True, shake_px=1.5))
    frames, rig = made.frames[:], optics.Rig(**made.setup.values(), backdrop_mm=BACKDROP_MM)
    return frames, rig, optics.decode(frames, rig)


def test_a_loose_shaking_rig_measures_itself_and_gives_the_true_depth(loose):
    found, mount = loose[2], Mount(np.random.default_rng([1, 0, 1]), 128, True, 1.5)
    assert ([message.text for message in found.messages], found.doubts) == (["Hi"], [])
    assert found.depth_mm == pytest.approx(1300, rel=0.02)
    assert not found.source.blocked.any()
    fit = found.rig_fit
    assert fit.start_frames == pytest.approx(mount.start_frames, abs=0.3)
    assert fit.rolls_deg == pytest.approx(mount.rolls_deg, abs=0.4)
    assert fit.shake_px == pytest.approx(1.5, rel=0.25)


def test_its_pictures_show_the_lamp_where_and_when_the_message_says(loose):
    found = loose[2]
    (message,), array = found.messages, found.aligned_array()
    frames = message.trace_frames.astype(int)
    lit, dark = (array.views(int(frames[n])) for n in np.argsort(message.trace)[[-1, 0]])
    change = optics.refocus(lit - dark.astype(np.float32), found.source.disparity_px)
    peak = np.unravel_index(change.argmax(), change.shape)
    assert peak == pytest.approx((found.source.y_px, found.source.x_px), abs=1.5)


def test_without_a_known_distance_its_depth_is_unsure_or_withheld(loose):
    unknown = loose[1].updated({"backdrop_mm": None})
    near = optics.decode(loose[0][:100], unknown).source
    assert 20 < abs(near.depth_mm - 1300) < 2 * near.depth_uncertainty_mm
    far = optics.decode(loose[0][:100, 1:], unknown.updated({"disparity_offset_px": 15}))
    assert far.present and far.depth_mm is None
    assert "backdrop" in far.summary()["doubts"]


def test_a_saved_rig_gives_a_later_take_its_depths(loose, tmp_path):
    frames, rig, found = loose
    found.save(path := tmp_path / "a.rig.json")
    later = rig.updated({"backdrop_mm": None, "saved_rig": str(path)})
    fit = optics.measure_rig(frames[0], later)
    assert not fit.loose
    assert rig.depth_mm(np.mean(fit.scene_disparities_px)) == pytest.approx(BACKDROP_MM, rel=0.03)
    with pytest.raises(InputError, match="not for 2 x 3 cameras"):
        optics.measure_rig(frames[0, :2], later)
    path.write_text(json.dumps({"rig": {"size_px": "wide"}}))
    with pytest.raises(InputError, match=r"a\.rig\.json"):
        optics.measure_rig(frames[0], later)


def test_what_it_measured_is_stored_with_the_result(loose, tmp_path):
    loose[2].save(tmp_path / "a.json")
    for name, value in load(tmp_path / "a.json").rig_fit.values().items():
        np.testing.assert_array_equal(value, getattr(loose[2].rig_fit, name))


def test_a_checkerboard_of_known_squares_makes_depth_absolute():
    rig = optics.Rig(focal_length_px=400, camera_pitch_mm=30, checkerboard=(6, 4), square_mm=50)
    board = np.pad(255 * (np.indices((100, 140)) // 20).sum(0).astype("u1") % 2, 60)
    board = cv2.GaussianBlur(np.where(board, 20, 220).astype("u1"), (0, 0), 1)  # 1000 mm away
    errors = np.random.default_rng(0).uniform(-8, 8, (2, 2, 2))
    views = np.empty((2, 2, 180, 220), np.uint8)
    for at in np.ndindex(2, 2):
        centre = np.array([130, 110]) + 12 * (np.array(at[::-1]) - 0.5) - errors[at]
        views[at] = cv2.getRectSubPix(board, (220, 180), tuple(centre))
    fit = optics.measure_rig(views, rig)
    assert fit.scene_disparities_px == pytest.approx((12, 12), abs=0.3)
    assert fit.offsets_px - fit.offsets_px[0, 0] == pytest.approx(errors - errors[0, 0], abs=0.5)
    with pytest.raises(InputError, match="shows in only 0 of the 4"):
        optics.measure_rig(views[..., :100], rig)


def test_two_transmitters_are_read_at_once_among_snow():
    made = optics.simulate(scene(message="Hi", second_message="no", snow_flecks=25, width_px=96))
    found = optics.decode(made)
    assert {m.text: round(m.source.depth_mm, -2) for m in found.messages} == {
        "Hi": 1300,
        "no": 1400,
    }
    assert {message.transmitter for message in found.messages} == {1, 2}


def test_two_beacons_whose_messages_are_nearly_alike_are_told_apart(link):
    first, second = (optics.text_to_bits(name) for name in ("ID1", "ID3"))
    later = link.exposures(57, second, 25)[:, None, None, None, None] * link.lamp(right_px=-9)
    found = optics.decode(link.record(link.exposures(20, first, 62), extra=30 * later)[:, 1:2])
    assert [message.text for message in found.messages] == ["ID1", "ID3"]


def test_glare_that_turns_from_bright_to_dark_is_no_second_transmitter(link):
    bits = link.bits(24)
    exposures = link.exposures(20, bits, 25)
    glare = np.where(np.arange(len(exposures)) < 104, 12, -12) * exposures
    frames = link.record(exposures, extra=glare[:, None, None, None, None] * link.lamp(1, -12))
    assert [message.bits for message in optics.decode(frames[:, 1:2, 1:2]).messages] == [bits]


def test_a_faint_lamp_is_read_among_flecks_that_outshine_it(link):
    bits, rng = link.bits(12), np.random.default_rng(0)
    exposures = link.exposures(12, bits, 22, frames_per_chip=2)
    flecks = 120.0 * (rng.random((len(exposures), 3, 3, 36, 48)) < 0.01)
    assert optics.decode(link.record(exposures, peak=8, extra=flecks)).bits == bits


def test_a_swift_lamp_is_followed_along_its_track(link):
    bits = link.bits(16)
    exposures = link.exposures(10, bits, 22, frames_per_chip=2)
    light = [40 * lit * link.lamp(right_px=0.1 * n - 15) for n, lit in enumerate(exposures)]
    (message,) = optics.decode(link.record(0 * exposures, extra=np.array(light))[:, 1:2]).messages
    frames, xs_px, _ = message.source.track.T
    assert message.bits == bits
    assert xs_px == pytest.approx(link.x_px + 0.1 * frames - 15, abs=1)


@pytest.mark.parametrize("grid", [np.s_[:, 1:2, :2], np.s_[:, :2, 1:2], np.s_[:, :2, :]])
def test_any_grid_from_two_cameras_up_gives_the_disparity(link, grid):
    bits = link.bits(8)
    found = optics.decode(link.record(link.exposures(20, bits, 25))[grid])
    assert found.bits == bits
    assert found.source.disparity_px == pytest.approx(link.disparity_px, abs=0.15)


def test_a_featureless_picture_does_not_shake():
    noise = np.random.default_rng(0).standard_normal((60, 1, 1, 18, 20))
    assert optics.decode(50 + noise).rig_fit.shake_px == 0


def test_a_codec_that_holds_views_still_is_no_fault(link):
    frames = link.record(link.exposures(20, link.bits(8), 25))[:, 1:2]
    for n in range(1, len(frames)):  # Only what changes much is sent again.
        frames[n] = np.where(
            abs(frames[n] - frames[n - 1].astype(int)) > 9, frames[n], frames[n - 1]
        )
    assert optics.decode(frames).faults == ()
