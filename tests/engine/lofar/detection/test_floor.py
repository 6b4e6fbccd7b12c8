import numpy as np
import pytest
import torch

from halocline.io.recordings import SoundRecording
from halocline.learning.networks import load_network
from halocline.learning.task import TrainingSettings
from halocline.learning.trainer import train
from halocline.lofar.detection import DetectionSettings
from halocline.lofar.detection.floor import relief, relief_training
from halocline.lofar.detection.floor.flattening import noise_floor
from halocline.lofar.detection.floor.relief_scenes import scene
from halocline.lofar.detection.frontend.frames import spectrogram
from halocline.lofar.detection.frontend.tiling import FrontEnd


def tile_of(samples):
    front = FrontEnd(SoundRecording.from_samples(samples, 400), DetectionSettings(band_hz=(0, 127)))
    return front.tiles(front.stretches()[0])[0][0]


def test_numpy_runs_the_network_as_torch_does():
    sound, _ = scene(3, 27, 50)  # sizes that the network's strides do not divide
    spectrograms = [spectrogram(sound, steps * 50)[1:-1] for steps in (2, 8)]
    seen = relief.sight(*spectrograms)
    model, _ = load_network(relief_training.ReliefNet, relief.NETWORK)
    device = next(model.parameters()).device
    inputs = (
        torch.tensor(part[None]).to(device) for part in (seen.features, seen.brief, seen.gain)
    )
    expected = (model(*inputs)[0][0].cpu().numpy() + seen.base).reshape(-1, 100)
    assert relief.relief(*spectrograms)[0] == pytest.approx(expected[:26], abs=0.02)


def test_the_floor_of_an_echo_is_the_closed_form_and_that_of_calm_noise_is_smooth():
    noise = np.random.default_rng(0).normal(size=100 * 400)
    assert not noise_floor(tile_of(noise)).learned
    tile = tile_of(noise + 0.6 * np.roll(noise, 40))
    floor = noise_floor(tile)
    frequencies_hz = np.arange(10, 120, 0.5)
    drawn = floor.levels[50, (2 * (frequencies_hz - tile.origin)).astype(int)]
    error_db = 10 * np.log10(drawn / (1.36 + 1.2 * np.cos(2 * np.pi * frequencies_hz * 0.1)))
    assert error_db.std() < 0.8  # of a ripple of 12 dB
    assert floor.flattened(tile).spectrogram()[:, tile.searched].mean() == pytest.approx(1, abs=0.2)


def test_a_moments_training_gives_weights_that_the_shipped_ones_beat(tmp_path, monkeypatch):
    monkeypatch.setattr(relief_training, "_HELD_OUT", 2)
    task = relief_training.FloorTask()
    card = train(task, tmp_path / "floor.safetensors", TrainingSettings(minutes=0.001))
    shipped, _ = load_network(relief_training.ReliefNet, relief.NETWORK)
    best = task.validate(shipped, next(shipped.parameters()).device)
    assert card.training["steps"] > 0
    assert best["mean_error_db"] < card.validation["mean_error_db"] < 10
