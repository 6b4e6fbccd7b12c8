from dataclasses import replace

import av
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from halocline.optics import AlignedArray, Decoding, Message, Mounting, Rig, Source, refocus
from halocline.optics import exports as files
from halocline.optics.cameras.probe import brightness_trace
from halocline.optics.evaluation.metrics import KnownMessage, score_bits
from halocline.optics.evaluation.sweep import comparison_charts
from halocline.optics.evaluation.takes import errors_against_snr
from halocline.progress import Cancelled
from halocline.roc import area_under_roc

RIG = Rig(focal_length_mm=20, pixel_pitch_um=100, camera_pitch_mm=50, frame_rate_hz=25)


def message(*scores):
    return Message(
        bits=[int(score > 0) for score in scores],
        scores=np.array(scores, float),
        confidence=np.full(len(scores), 0.9),
        edges=50 + 7.0 * np.arange(len(scores) + 1),
        frames_per_chip=1.0,
        source=Source(x_px=3, y_px=4, depth_mm=1200, view_weights=1 - np.eye(3)),
    )


@pytest.fixture
def array():
    frames = np.random.default_rng(0).integers(0, 4096, (5, 3, 3, 21, 31), np.uint16)
    return AlignedArray(frames, RIG, Mounting())


@given(st.lists(st.integers(-3, 3), min_size=1), st.lists(st.integers(-3, 3), min_size=1))
def test_auc_is_the_chance_that_a_one_outscores_a_zero(ones, zeros):
    wins = np.mean(np.sign(np.subtract.outer(ones, zeros))) / 2 + 0.5
    assert area_under_roc(ones, zeros) == pytest.approx(wins)


def test_wrong_missing_and_extra_bits_are_counted_apart():
    score = score_bits([message(1, 1), message(1, -1, 1, 1)], [1, 0, 1], sent=3)
    assert (score.errors, score.missing, score.extra) == (1, 4, 1)


def test_a_lost_bit_spoils_none_after_it():
    known = KnownMessage(known_text="Halocline")
    score = known.score([message(*np.delete(2 * np.array(known.payload) - 1, 30))])
    assert (score.errors, score.missing, score.extra) == (0, 1, 0)


def test_a_repeated_pattern_may_be_joined_anywhere():
    known = KnownMessage(known_bits="1110010", known_repeats=True)
    heard = np.tile(2 * np.array(known.payload) - 1, 6)[3:]
    heard[20] *= -1
    score = known.score([message(*heard)])
    assert (score.errors, score.missing, len(score.sent)) == (1, 0, 39)


def test_takes_are_pooled_by_their_snr():
    takes = [
        Decoding(messages=(replace(message(*scores), snr_db=snr_db),))
        for scores, snr_db in (((1, -1, 1, 1), 4.2), ((1, 1, 1, 1), 5.0), ((1, -1, 1, 1), 9.0))
    ]
    measured, ideal = errors_against_snr(takes, KnownMessage(known_bits="1011")).curves
    assert (measured.x, measured.y) == (pytest.approx([4.6, 9]), [1 / 8, 0])
    assert np.interp(6, ideal.x, ideal.y) == pytest.approx(0.023, rel=0.02)  # 2 standard deviations


def test_known_text_is_utf8_and_excludes_known_bits():
    assert KnownMessage(known_text="A").payload == [0, 1, 0, 0, 0, 0, 0, 1]
    with pytest.raises(ValueError, match="not both"):
        KnownMessage(known_text="A", known_bits="01")


def test_a_lost_message_counts_as_a_guess():
    right, lost = ({"m": score_bits(found, [1, 0])} for found in ([message(1, -1)], []))
    auc, errors = (
        chart.curves[0] for chart in comparison_charts({0: [right] * 2, 1: [right, lost]})
    )
    assert (auc.y, errors.y) == ([1, 0.875], [0, 25])
    assert errors.interval == ([0, 0], [0, 50])


def test_a_points_trace_follows_it_through_the_views():
    frames = np.zeros((3, 3, 3, 30, 40), np.uint8)
    for row, col in np.ndindex(3, 3):
        frames[:, row, col, 15 - 6 * (row - 1), 20 - 6 * (col - 1)] = 90, 0, 180
    trace = brightness_trace(
        AlignedArray(frames, RIG, Mounting()), x_px=20, y_px=15, disparity_px=6
    )
    assert trace.tolist() == [10, 0, 20]  # one lit pixel in a patch of nine


def test_a_focal_stack_lists_the_depth_of_each_plane(tmp_path, array):
    focusing = files.Focusing(disparity_px=5.0, stack_planes=3, stack_reach_px=1.0, picture_frame=2)
    Decoding(array=array, settings=(focusing,)).save(tmp_path / "a.stack.tif")
    with tifffile.TiffFile(tmp_path / "a.stack.tif") as stack:
        assert stack.shaped_metadata[0]["depth_mm"] == pytest.approx([2500, 2000, 1e4 / 6])
        np.testing.assert_array_equal(stack.asarray()[2], refocus(array.views(2), 6.0))


def test_refocused_frames_keep_their_grey_levels(tmp_path, array):
    focusing = files.Focusing(disparity_px=1.5, combine="median")
    Decoding(array=array, settings=(focusing,)).save(tmp_path / "a.tif")
    expected = [refocus(array.views(index), 1.5, method="median") for index in range(5)]
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), expected)


@pytest.mark.parametrize("colour", [(), (3,)])
def test_the_video_has_the_rate_length_and_levels_asked_for(tmp_path, colour):
    frames = np.ones((4, 3, 3, 21, 31, *colour), np.uint16)
    frames *= np.array([0, 1000, 2000, 4000], np.uint16).reshape(4, *[1] * (frames.ndim - 1))
    array, path = AlignedArray(frames, RIG, Mounting()), tmp_path / "南海 é.mp4"
    Decoding(array=array, settings=(files.Focusing(grey_levels=(0, 2000)),)).save(path)
    with av.open(str(path)) as video:
        assert video.streams.video[0].average_rate == 25
        levels = [frame.to_ndarray(format="rgb24").mean() for frame in video.decode(video=0)]
    assert levels == pytest.approx([0, 128, 255, 255], abs=3)  # the codec is lossy


@pytest.mark.parametrize("name", ["a.mp4", "a.tif"])
def test_a_cancelled_export_leaves_the_earlier_file(tmp_path, array, name):
    def cancel(done):
        if done > 0.5:
            raise Cancelled

    (path := tmp_path / name).write_bytes(b"earlier")
    with pytest.raises(Cancelled):
        Decoding.formats().for_path(path).write(Decoding(array=array), path, cancel)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
