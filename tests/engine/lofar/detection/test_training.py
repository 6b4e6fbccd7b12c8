import numpy as np
import pytest
import torch

from halocline.learning.task import TrainingSettings
from halocline.learning.trainer import train
from halocline.lofar.detection import DetectionSettings, DRNetSettings, detect_recording
from halocline.lofar.detection.examples import LabelledRecording, own_examples, simulated_example
from halocline.lofar.detection.network import DRNet
from halocline.lofar.detection.training import DRNetTask
from halocline.lofar.simulator import SceneSettings, simulate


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
