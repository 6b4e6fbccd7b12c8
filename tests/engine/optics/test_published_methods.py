import numpy as np
import pytest

from halocline.io import write_recording
from halocline.learning.task import TrainingSettings
from halocline.learning.trainer import train
from halocline.optics import LinkScene, Rig, decode, simulate
from halocline.optics.decoders.cnn_bilstm.clips import IDLE, ClipSettings, recorded_clips
from halocline.optics.decoders.cnn_bilstm.training import CnnBiLstmTask
from halocline.optics.decoders.window_scores import bit_starts, signed_score
from halocline.optics.decoders.windows import exposures
from halocline.optics.receiver import Framing, bits_to_text, text_to_bits


def read(scene, **options):
    made = simulate(scene)
    framing = Framing.from_values(scene.values()).values()
    return made, decode(made.frames[:], Rig.of(made.setup), **framing | options)


@pytest.mark.parametrize("method", ["cnn-bilstm", "correlation"])
def test_each_message_is_read_from_its_true_start(method):
    scene = LinkScene(message="Hi", checksum="crc-8", preamble="1110", repeats=2, width_px=96)
    made, found = read(scene, method=method)
    assert [bits_to_text(message.bits) for message in found.messages] == ["Hi", "Hi"]
    for message, edges in zip(found.messages, made.truth["bit_edges"], strict=True):
        np.testing.assert_allclose(message.edges, edges, atol=0.5)
        assert message.checksum_ok
        assert message.preamble_ok


def test_the_network_reads_a_halo_that_defeats_correlation():
    scene = LinkScene(message="Sea", turbidity_per_mm=0.03, lamp_brightness=1, width_px=96)
    known = {"message_bits": 24, "frames_per_chip": 1}
    sent = np.array(text_to_bits("Sea"))
    assert (read(scene, method="cnn-bilstm", **known)[1].bits != sent).sum() == 0
    (misread,) = read(scene, method="correlation", **known)[1].messages
    assert (misread.bits != sent).sum() > 2
    assert misread.overall_confidence < 1e-3


def test_a_dark_lamp_gives_no_message():
    assert not read(LinkScene(message="H", lamp_brightness=0, width_px=80), method="correlation")[
        1
    ].present


def test_weights_are_never_applied_to_another_code():
    with pytest.raises(ValueError, match="know the code 1100101, not 1110010"):
        decode(np.zeros((20, 3, 3, 8, 8), np.uint8), method="cnn-bilstm", code="1110010")


def test_the_score_is_the_larger_class_signed():
    assert signed_score(np.array([[0.7, 0.2], [0.1, 0.3]])).tolist() == [-0.7, 0.3]


def test_the_start_is_the_most_prominent_comb_not_the_highest_peak():
    signed = np.zeros(60)
    signed[[10, 17, 24, 31]] = 0.5, -0.5, -0.5, 0.5
    signed[47] = 1
    assert bit_starts(signed, 4, 7).tolist() == [10, 17, 24, 31]


def test_an_exposure_weights_each_frame_by_its_overlap():
    video = np.arange(6, dtype=np.float32).reshape(6, 1, 1)
    assert exposures(video, np.array([0.5]), 2.0).item() == pytest.approx(
        (0.5 * 0 + 1 + 0.5 * 2) / 2
    )


@pytest.fixture(scope="module")
def own_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "tank.h5"
    write_recording(path, simulate(LinkScene(message="ok", code="11101", width_px=96)))
    return path


def test_a_users_recording_is_labelled_at_each_bits_first_chip(own_file):
    (clip,) = recorded_clips(own_file, ClipSettings(code="11101", known_text="ok"))
    starts = np.flatnonzero(clip.labels != IDLE)
    assert clip.labels[starts].tolist() == text_to_bits("ok")
    light = np.tensordot(clip.video - clip.video[0], clip.footprint) / np.sum(clip.footprint**2)
    chips = Framing(code="11101").spread(text_to_bits("ok"))
    np.testing.assert_allclose(light[starts[0] :][: len(chips)], chips, atol=0.25)


def test_wrong_known_bits_are_not_learnt(own_file):
    with pytest.raises(ValueError, match=r"tank\.h5 holds no message"):
        recorded_clips(own_file, ClipSettings(code="11101", known_bits="10" * 8))


def test_weights_trained_on_a_users_recording_serve_its_code(own_file, tmp_path, monkeypatch):
    monkeypatch.setattr("halocline.optics.decoders.cnn_bilstm.training.VALIDATION_SCENES", 1)
    task = CnnBiLstmTask(ClipSettings(code="11101", recordings=(str(own_file),), scenes=0))
    card = train(task, weights := tmp_path / "own.safetensors", TrainingSettings(minutes=0.001))
    assert card.valid_for == {"code": "11101"}
    scene = LinkScene(message="ok", code="11101", width_px=96)
    assert len(read(scene, method="cnn-bilstm", weights=str(weights))[1].bits) == 16
