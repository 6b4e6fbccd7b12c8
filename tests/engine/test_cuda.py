"""Every network gives the CPU's results on a GPU, and trains there. Skipped without one."""

import math

import numpy as np
import pytest
import torch

from halocline import lofar, oawrs, optics
from halocline.learning import networks
from halocline.learning.task import TrainingSettings
from halocline.learning.trainer import train
from halocline.lofar.detection import DRNetSettings
from halocline.lofar.detection.drnet.training import DRNetTask
from halocline.oawrs.deconvolution.networks.training import UNetTask, UnrolledTask
from halocline.oawrs.deconvolution.networks.training_settings import UNetSettings, UnrolledSettings
from halocline.optics.decoders.cnn_bilstm.clips import ClipSettings
from halocline.optics.decoders.cnn_bilstm.training import CnnBiLstmTask

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture
def on_both(monkeypatch):
    def run(work):
        networks._load.cache_clear()
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        on_gpu = work()
        assert torch.cuda.max_memory_allocated() > before
        networks._load.cache_clear()
        with monkeypatch.context() as patch:
            patch.setattr(torch.cuda, "is_available", lambda: False)
            on_cpu = work()
        networks._load.cache_clear()
        return on_gpu, on_cpu

    return run


def snapshots():
    rng = np.random.default_rng(0)
    waves = rng.normal(size=(200, 10, 33, 2)) @ [1, 1j]
    steering = np.exp(1j * np.pi * rng.uniform(-1, 1, (200, 1, 1)) * np.arange(32))
    return waves[..., 1:] + 2 * waves[..., :1] * steering


def assert_alike_in_db(first, second, rms_db):
    assert np.sqrt(np.mean((10 * np.log10(first / second)) ** 2)) < rms_db


@pytest.mark.parametrize("method", ["unrolled", "unet"])
def test_element_data_deconvolve_alike(on_both, method):
    found = on_both(lambda: oawrs.deconvolve_snapshots(snapshots(), cells=640, method=method))
    assert_alike_in_db(*found, 0.03)


def test_a_speckled_image_deconvolves_alike(on_both):
    image = oawrs.deconvolve_snapshots(snapshots(), cells=640, method="cbf")
    assert_alike_in_db(*on_both(lambda: oawrs.deconvolve(image, elements=32)), 0.03)


def test_an_exact_convolution_deconvolves_alike(on_both):
    field = 1 + 100 * (np.abs(np.arange(640) - np.arange(200, 400, 10)[:, None]) < 8)
    window = (1 - np.arange(321) / 32).clip(0)
    image = np.fft.irfft(np.fft.rfft(field) * window)
    assert_alike_in_db(*on_both(lambda: oawrs.deconvolve(image, elements=32, looks=math.inf)), 0.1)


def test_drnet_finds_the_same_lines(on_both):
    recording = lofar.simulate(lofar.SceneSettings(duration_s=128))
    settings = lofar.DetectionSettings(method="drnet")
    on_gpu, on_cpu = on_both(lambda: lofar.detect_recording(recording, settings))
    assert len(on_gpu.tracks) == len(on_cpu.tracks) > 0
    np.testing.assert_allclose(on_gpu.probability, on_cpu.probability, atol=0.02)


def test_the_cnn_bilstm_reads_the_same_bits(on_both):
    made = optics.simulate(optics.LinkScene(message="Hi", width_px=96))
    frames, rig = made.frames[:], optics.Rig.of(made.setup)
    on_gpu, on_cpu = on_both(lambda: optics.decode(frames, rig, method="cnn-bilstm"))
    assert on_gpu.bits == on_cpu.bits == optics.receiver.text_to_bits("Hi")


@pytest.mark.parametrize(
    ("make_task", "score", "least"),
    [
        (lambda: UnrolledTask(UnrolledSettings(elements=32)), "gain from elements", 5),
        (lambda: UNetTask(UNetSettings()), "gain from an image", 3),
        (lambda: DRNetTask(DRNetSettings(validation_examples=128)), "mean_iou", 0.55),
        (lambda: CnnBiLstmTask(ClipSettings(scenes=12)), "bits right at SNR 30", 0.9),
    ],
    ids=["unrolled", "unet", "drnet", "cnn-bilstm"],
)
def test_fine_tuning_keeps_what_was_learned(make_task, score, least, tmp_path, monkeypatch):
    monkeypatch.setenv("HALOCLINE_THREADS", "2")
    settings = TrainingSettings(minutes=0.03, start_from="shipped", learning_rate=1e-4)
    card = train(make_task(), tmp_path / "tuned.safetensors", settings)
    assert card.training["device"] == torch.cuda.get_device_name()
    assert card.validation[score] > least
