import numpy as np
import pytest
import soundfile
import torch

from halocline.io import open_recording
from halocline.learning.task import TrainingSettings
from halocline.learning.trainer import train
from halocline.lofar import Annotation, Report
from halocline.lofar.detection import DetectionSettings, DRNetSettings, detect_recording
from halocline.lofar.detection.drnet.examples import own_examples, simulated_example
from halocline.lofar.detection.drnet.labels import LabelledRecording, read_labels
from halocline.lofar.detection.drnet.network import DRNet
from halocline.lofar.detection.drnet.training import DRNetTask
from halocline.lofar.simulation.simulator import SceneSettings, simulate


@pytest.fixture(scope="module")
def labelled():
    recording = simulate(SceneSettings(lines=1, msnr_db=-15, duration_s=64))
    track = recording.truth["line_times_s"], recording.truth["line_frequencies_hz"][0]
    return LabelledRecording(recording, DetectionSettings(band_hz=(0, 127)), [track], [(0, 20)])


def test_masks_lie_on_the_lines_of_their_lofargrams():
    pictures, masks = map(np.stack, zip(*map(simulated_example, range(12)), strict=True))
    assert np.isfinite(pictures).all()
    assert np.median(pictures[masks == 0]) == pytest.approx(0.85, abs=0.05)
    assert np.median(pictures[masks == 1]) > 1.1


def test_a_users_labels_vouch_only_for_what_they_marked(labelled):
    (_, noise), (picture, mask) = own_examples(labelled)
    assert not noise.any()
    assert (mask == 1).sum() == 64
    assert (mask == -1).mean() > 0.9
    assert picture[mask == 1].mean() > 10


def test_labels_come_back_from_an_export_and_follow_a_moved_recording(labelled, tmp_path):
    (folder := tmp_path / "before").mkdir()
    soundfile.write(folder / "a.wav", labelled.recording.read(0, 64_000), 1000, "FLOAT")
    box = {"start_s": 0, "end_s": 20, "low_hz": 0, "high_hz": 100}
    path = {"times_s": np.array([1.0, 9.0]), "frequencies_hz": np.array([50.0, 51.0])}
    marks = [Annotation(**box, **path, decision=word) for word in ("accepted", "rejected", "")]
    marks.append(Annotation(**box, decision="noise"))
    Report(recording=open_recording(folder / "a.wav"), annotations=marks).write_json(
        folder / "a.json"
    )
    found = read_labels(folder.rename(tmp_path / "after") / "a.json")
    assert (found.noise_s, found.recording.length) == ([(0, 20)], 64_000)
    assert np.array(found.tracks).tolist() == [[[1, 9], [50, 51]]]
    with pytest.raises(ValueError, match="export of lines"):
        read_labels(tmp_path / "after" / "a.wav")


def test_the_loss_weighs_each_task_by_its_uncertainty():
    model, masks = DRNet(4).eval(), torch.zeros(2, 128, 128)
    masks[0, :, 5] = 1
    for layer in (model.detector, model.final[-1]):
        torch.nn.init.zeros_(layer.weight)
        torch.nn.init.zeros_(layer.bias)
    # Both tasks guess evenly, at a loss of log 2, and both log variances start at log 2.
    assert model.loss(torch.ones(2, 128, 128), masks).item() == pytest.approx(4 * np.log(2))


def test_trained_weights_carry_their_thresholds_and_detect(labelled, tmp_path):
    task = DRNetTask(DRNetSettings(width=4, validation_examples=8), labelled=[labelled])
    path = tmp_path / "own.safetensors"
    assert "threshold_at_0.01" in train(task, path, TrainingSettings(minutes=0.001)).validation
    settings = DetectionSettings(method="drnet", weights=str(path))
    assert detect_recording(labelled.recording, settings).probability.shape == (64, 201)
